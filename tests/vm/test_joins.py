# SPDX-License-Identifier: GPL-2.0-or-later
"""The rarer ways to cause I/O, on a real kernel: each call gets the bytes that it moved."""

import errno
import json

import pytest
from lib.guest import diskstats_change
from lib.operations import Operations

pytestmark = pytest.mark.oldest_and_newest

K = 1024
SIZE = 256 * K
FILE_SYSTEMS = "ext4", "xfs"

# Reads and writes take 50 ms, so that calls overlap with each other and with their readahead.
ON_EACH = """
    make_fs {fs} /dev/mapper/slow /{fs}
    cd /{fs}
    head -c 256k /dev/urandom | tee sent copied mapped ahead >/dev/null
    cd /; umount /{fs}; mount /dev/mapper/slow /{fs}; cd /{fs}
    slow 50
    xfs_io -f -c 'sendfile -i sent 0 256k' -c fsync received
    xfs_io -c 'mmap -w 0 256k' -c 'mwrite 0 256k' -c 'msync -s' mapped
    xfs_io -f -c 'pwrite 0 256k' -c 'sync_range -w 0 256k' -c 'sync_range -a 0 256k' ranged
    xfs_io -f -c 'pwrite 0 256k' -c syncfs whole
    dd if=ahead of=/dev/null bs=4k count=40
    [ {fs} = xfs ] || xfs_io -f -c 'copy_range -l 256k copied' copy 2>$OUT/copy-errors
    for n in 1 2 3 4; do commit_loop together-$n 4 & pids="$pids $!"; done
    wait $pids; pids=
    slow 0
    cd /; umount /{fs}
"""

SCRIPT = """
    dm_delay slow $DISK1 0 0
    slow() {{
        dmsetup reload slow --table "0 $(sectors $DISK1) delay $DISK1 0 $1"
        dmsetup resume --nolockfs slow
    }}
    make_fs ext4 $NVME /captures
    trace_start /captures/run.iot
    {on_each}

    echo 64 >/sys/block/$(dev_name $DISK2)/queue/max_sectors_kb
    dd if=$DISK2 of=/dev/null bs=256k skip=1 count=1 iflag=direct

    dm_create broken "0 2048 error"
    ! dd if=/dev/mapper/broken of=/dev/null bs=4k count=1 iflag=direct

    if mount -t cgroup2 none /sys/fs/cgroup; then
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        limit=memory.high
    else
        mount -t cgroup -o memory none /sys/fs/cgroup
        limit=memory.limit_in_bytes
    fi
    mkswap $DISK2 && swapon $DISK2
    mkdir /sys/fs/cgroup/small
    echo 4M >/sys/fs/cgroup/small/$limit
    diskstats before-swap
    (echo 0 >/sys/fs/cgroup/small/cgroup.procs; yes | head -c 6M >/tmp/swapped)
    sleep 0.5
    diskstats after-swap

    stat -c %s /captures/run.iot >$OUT/synced-bytes
    sync
    trace_stop
    cp /captures/run.iot $OUT
"""


@pytest.fixture(scope="module")
def out(guest):
    on_each = "".join(ON_EACH.format(fs=fs) for fs in FILE_SYSTEMS)
    return guest.run(SCRIPT.format(on_each=on_each))


@pytest.fixture(scope="module")
def ops(stap2chakra, out):
    return Operations(stap2chakra, out / "run.iot")


@pytest.fixture(scope="module")
def summary(stap2chakra, out):
    return json.loads(stap2chakra("summary", out / "run.iot").stdout)


def caused_bytes(ops, calls, path):
    """What the disks moved of the file's data because of these calls."""
    ids = {call["id"] for call in calls}
    return sum(
        share["size_bytes"]
        for op in ops.select("block", bottom=True)
        if any(call["id"] in ids for call, _ in ops.calls_above(op))
        for share in op["shares"]
        if (share["class"], share["path"]) == ("syscall", path)
    )


@pytest.mark.parametrize("fs", FILE_SYSTEMS)
@pytest.mark.parametrize(
    "syscall, name",
    [
        ("sendfile", "sent"),
        ("fsync", "received"),
        ("msync", "mapped"),
        ("sync_file_range", "ranged"),
        ("syncfs", "whole"),
    ],
)
def test_a_call_causes_and_waits_for_its_files_bytes(ops, fs, syscall, name):
    path = f"/{fs}/{name}"
    calls = ops.select("call", syscall=syscall, path=path)
    assert caused_bytes(ops, calls, path) == SIZE
    assert sum(call["breakdown_ns"]["data"] for call in calls) > 0


def test_copy_file_range_reads_its_source(out, ops):
    if "not implemented" in (out / "copy-errors").read_text():
        pytest.skip("this kernel has no copy_file_range")
    calls = ops.select("call", syscall="copy_file_range", op="read")
    assert caused_bytes(ops, calls, "/ext4/copied") == SIZE


@pytest.mark.parametrize("fs", FILE_SYSTEMS)
def test_a_later_read_waits_for_readahead_that_outlived_its_call(ops, summary, fs):
    path = f"/{fs}/ahead"
    reads = ops.select("call", op="read", path=path)
    waiting = [call for call in reads if call["foreign_wait_ns"]]
    assert waiting
    assert all(call["cache_hit_bytes"] == 0 for call in waiting)
    (row,) = (row for row in summary["files"] if row["path"] == path)
    assert row["readahead_unused_bytes"] == row["device_read_bytes"] - 40 * 4 * K > 0


@pytest.mark.parametrize("fs", FILE_SYSTEMS)
def test_callers_share_a_commit(ops, fs):
    sharers = [
        {call["pid"] for call, _ in ops.calls_above(op) if call["path"].startswith(f"/{fs}/tog")}
        for op in ops.select("block", bottom=True, op="write", comm="commit_loop")
        if op["shares"][0]["class"] == "journal"
    ]
    assert max(map(len, sharers)) > 1


def test_every_piece_of_a_split_bio_has_its_cause(ops):
    call = ops.one("call", op="read", comm="dd", path="/dev/vdb", size_bytes=SIZE)
    pieces = [op for op in ops.select("block") if (call, "exact") in ops.causes(op)]
    expected = [((SIZE + offset) // 512, 64 * K) for offset in range(0, SIZE, 64 * K)]
    assert sorted((op["sector"], op["size_bytes"]) for op in pieces) == expected


def test_failed_io_is_an_error_and_no_bytes(ops):
    call = ops.one("call", op="read", result=-errno.EIO)
    (bio,) = (op for op in ops.select("block") if (call, "exact") in ops.causes(op))
    assert (bio["error"], bio["size_bytes"], bio["bytes_done"]) == (errno.EIO, 4 * K, 0)


def test_swap_has_its_class(out, summary):
    change = diskstats_change(out, "vdb", "before-swap", "after-swap")
    assert summary["attribution"]["swap_bytes"] >= change["write_sectors"] * 512 > 0


def test_the_capture_file_has_its_class(out, summary):
    written = int((out / "synced-bytes").read_text())
    assert summary["attribution"]["tracer_bytes"] >= 0.9 * written
