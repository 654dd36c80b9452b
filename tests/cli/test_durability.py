# SPDX-License-Identifier: GPL-2.0-or-later
"""What makes a checkpoint durable depends on its file system."""

import re

import pytest
from lib import summary
from lib.capture import Mode, Task
from lib.scene_builder import KIB, MS, SECOND, US
from lib.training import O_WRONLY, Job

EIO, ENOSPC, ERESTARTSYS = 5, 28, 512


@pytest.fixture
def saved(stap2chakra, tmp_path):
    """Gives the only checkpoint, with the report's DURABLE as its "word"."""

    def run(job, *options):
        done = stap2chakra(job.save(tmp_path), "--checkpoint=*.pt", *options, cwd=tmp_path)
        (path,) = tmp_path.glob("*.summary.json")
        found = summary.parse(path.read_text())
        (op,), (total,) = found["data_ops"], found["data_op_totals"]
        assert (total["unsynced"], total["unsure"]) == (op["synced"] is False, op["unsure"])
        told = "A checkpoint was never synced" in done.stdout
        assert told == (op["synced"] is False)
        row = done.stdout.split("Checkpoints saved:\n")[1].splitlines()[1]
        return {**op, "word": re.split(r"  +", row)[-2]}

    return run


def verdict(op):
    return op["synced"], op["rename_synced"], op["unsure"], op["word"]


def written(fs, path="/mnt/a.pt", **facts):
    """A job that has opened a file as descriptor 3, and written to it once."""
    job = Job()
    file = job.file_on(fs, path)
    job.open(job.trainer, file, path, O_WRONLY)
    job.first_write = job.now
    job.call(job.trainer, "write", file, 5 * US, offset=0, size=KIB, **facts)
    return job, file


def careful(fs):
    """Write, fsync, close, rename, and fsync of the directory."""
    job, file = written(fs, "/mnt/a.tmp")
    job.call(job.trainer, "fsync", file, MS)
    job.close(job.trainer, file)
    job.rename(file, "/mnt/a.pt")
    job.call(job.trainer, "fsync", job.file("/mnt", fs, dev=file.dev, type="directory"), MS)
    return job


def careless(fs):
    job, file = written(fs, "/mnt/a.tmp")
    job.close(job.trainer, file)
    job.rename(file, "/mnt/a.pt")
    return job


YES, NEVER = (True, True, False, "yes"), (False, False, False, "NEVER SYNCED")
IN_RAM, UNKNOWN = (False, False, False, "NEVER: IN RAM"), (None, None, True, "unknown")
ON_CLOSE = True, True, False, "on close"


@pytest.mark.parametrize(
    "fs, with_syncs, without",
    [
        ("btrfs", YES, NEVER),
        ("tmpfs", IN_RAM, IN_RAM),
        ("ramfs", IN_RAM, IN_RAM),
        ("nfs", YES, ON_CLOSE),
        ("nfs4", YES, ON_CLOSE),
        ("lustre", YES, UNKNOWN),
        ("fuse", UNKNOWN, UNKNOWN),
        ("newfs", UNKNOWN, UNKNOWN),
        ("", UNKNOWN, UNKNOWN),
    ],
)
def test_each_file_system_has_its_own_promises(saved, fs, with_syncs, without):
    for job, expected in (careful(fs), with_syncs), (careless(fs), without):
        op = saved(job)
        assert verdict(op) == expected
        assert (op["durable_ns"] is not None) == (expected[0] is True)


def test_nothing_that_was_lost_could_have_made_memory_durable(saved):
    job = careful("tmpfs")
    assert verdict(saved(job, "--path=/mnt")) == IN_RAM
    job.capture.drop(job.now + SECOND, 2)
    job.now += 2 * SECOND
    job.store("/b.txt")
    assert verdict(saved(job)) == IN_RAM
    assert saved(written("tmpfs", mode=Mode.SYNC)[0])["synced"] is False


def test_on_nfs_it_is_durable_when_the_close_and_the_rename_have_returned(saved):
    job, file = written("nfs4")
    job.call(job.trainer, "close", file, 20 * MS)
    op = saved(job)
    assert op["durable_ns"] == op["duration_ns"] == job.now - US - job.first_write

    job = careless("nfs4")
    assert saved(job)["durable_ns"] == job.now - US - job.first_write


def stays_open(job, file):
    pass


def closed_by_a_reader(job, file):
    job.call(job.trainer, "close", file, US, fd=4)
    job.close(job.process("cat"), file)


def written_during_the_close(job, file):
    job.capture.call(job.now, job.now + MS, Task(101, 100), "close", file)
    job.now += US
    job.write(job.trainer, file, 4 * KIB)


def close_never_returns(job, file):
    job.capture.call_enter(job.now, job.trainer, "close", file)


def close_fails(job, file):
    job.call(job.trainer, "close", file, MS, result=-EIO)
    job.call(job.trainer, "fsync", file, MS, fd=4)


def a_write_takes_the_error(job, file):
    job.call(job.trainer, "write", file, US, offset=KIB, size=KIB, result=-ENOSPC)
    job.close(job.trainer, file)


@pytest.mark.parametrize(
    "then, synced",
    [
        (stays_open, None),
        (closed_by_a_reader, None),
        (written_during_the_close, None),
        (close_never_returns, None),
        (close_fails, False),
        (a_write_takes_the_error, False),
    ],
)
def test_on_nfs_only_the_writers_successful_close_is_a_promise(saved, then, synced):
    job, file = written("nfs")
    then(job, file)
    assert saved(job)["synced"] is synced


def test_a_sync_that_is_restarted_has_neither_failed_nor_promised(saved):
    job, file = written("btrfs")
    job.call(job.trainer, "fsync", file, MS, result=-ERESTARTSYS)
    assert saved(job)["synced"] is False
    job.call(job.trainer, "fsync", file, MS)
    op = saved(job)
    assert (op["synced"], op["errors"]) == (True, 0)


def test_on_nfs_a_direct_write_is_committed_when_it_returns(saved):
    op = saved(written("nfs", mode=Mode.DIRECT)[0])
    assert (op["synced"], op["durable_ns"]) == (True, 5 * US)


def test_a_sync_on_a_server_says_nothing_of_the_rename(saved):
    job, file = written("lustre", "/mnt/a.tmp")
    job.call(job.trainer, "fsync", file, MS)
    job.rename(file, "/mnt/a.pt")
    assert verdict(saved(job)) == (True, None, True, "data; rename unknown")


def test_without_a_type_data_that_reaches_a_disk_shows_where_the_file_is(saved):
    job, file = written("")
    job.fsync(job.trainer, file, data=MS, flush=MS)
    assert verdict(saved(job)) == (True, None, False, "yes")


def test_a_block_device_is_not_in_the_memory_that_holds_its_node(saved):
    job = Job()
    file = job.file_on("devtmpfs", "/dev/a.pt", type="block_device")
    job.store("/dev/a.pt", file=file)
    assert saved(job)["synced"] is True


@pytest.mark.parametrize("other, word", [("fuse", "unknown"), ("tmpfs", "NEVER: IN RAM")])
def test_a_directory_is_as_durable_as_its_weakest_file(saved, other, word):
    job = Job()
    job.store("/all.pt/disk")
    file = job.file_on(other, "/all.pt/mnt/x")
    job.call(job.trainer, "write", file, US, offset=0, size=KIB, mode=Mode.SYNC)
    assert saved(job)["word"] == word


def test_the_total_counts_what_is_unknown(stap2chakra, tmp_path):
    job = careless("fuse")
    job.store("/b.pt", sync=False)
    job.store("/c.pt")
    done = stap2chakra("report", job.save(tmp_path), "--checkpoint=*.pt")
    assert "1 not durable, 1 unknown  all 3" in done.stdout
