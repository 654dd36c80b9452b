# SPDX-License-Identifier: GPL-2.0-or-later
"""--checkpoint, --dataloader and --kv-transfer group calls by path."""

import gzip
import json
import re

import pytest
from lib import graph, summary
from lib.capture import Layer, Mode, Opf, Task
from lib.scene_builder import KIB, MS, SECOND, US
from lib.training import O_WRONLY, Job, small_job
from vm.harness.cache import CHECKOUT

PT = "--checkpoint=*.pt"


@pytest.fixture
def ops(stap2chakra, tmp_path):
    """Gives a job's data operations, having held the graph to the summary."""

    def run(job, *options):
        done = stap2chakra(job.save(tmp_path), "-o", tmp_path / "out", *options)
        run.stdout, run.stderr = done.stdout, done.stderr
        run.summary = summary.parse((tmp_path / "out.0.summary.json").read_text())
        run.graph = graph.read(tmp_path / "out.0.et")
        nodes = run.graph.select(type="DATA_OP_NODE")
        rows = run.summary["data_ops"]
        keys = "path", "start_ns", "duration_ns", "calls"
        assert sorted([n.attr[k] for k in keys] for n in nodes) == sorted(
            [row[k] for k in keys] for row in rows
        )
        assert all(len(run.graph.children(n, "FS")) == n.attr["calls"] for n in nodes)
        return rows

    return run


def test_a_checkpoint_runs_from_its_first_write_to_the_sync_of_its_rename(ops):
    job = Job()
    folder = job.directory("/ckpt")
    first_write = job.now + 3 * US
    file = job.store("/ckpt/.partial")
    job.rename(file, "/ckpt/a.pt")
    job.fsync(job.trainer, folder, journal=4 * MS)
    durable = job.now - US
    job.store("/ckpt/notes.txt")

    (op,) = ops(job, PT)
    assert (op["kind"], op["direction"], op["path"]) == ("checkpoint", "write", "/ckpt/a.pt")
    assert (op["start_ns"], op["duration_ns"]) == (first_write, durable - first_write)
    assert (op["synced"], op["rename_synced"]) == (True, True)
    assert op["durable_ns"] == durable - first_write
    assert op["write_bytes"] == op["device_write_bytes"] == 8 * KIB
    assert op["device_wait_ns"] == 7 * MS
    (node,) = ops.graph.select(op="CHECKPOINT")
    names = [call.name for call in ops.graph.children(node, "FS")]
    assert names == ["openat", "pwrite64", "pwrite64", "fsync", "close", "fsync"]
    assert len(ops.graph.descendants(node, "BLOCK", op="FLUSH")) == 1


def test_the_graph_is_otherwise_the_same(stap2chakra, ops, tmp_path):
    def shape(g):
        kept = [node for node in g.nodes if node.level]
        place = {node.id: index for index, node in enumerate(kept)}
        return [
            (
                str(node.detail),
                {k: v for k, v in node.attr.items() if k != "link" or node.level != "FS"},
                [place[id] for id in node.ctrl_deps if id in place],
                [place[id] for id in node.data_deps if id in place],
            )
            for node in kept
        ]

    assert len(ops(small_job(), PT, "--dataloader=samples")) == 3
    stap2chakra(tmp_path / "scene.iot", "-o", tmp_path / "plain")
    assert shape(ops.graph) == shape(graph.read(tmp_path / "plain.0.et"))


def nothing(job, file):
    pass


def writeback(job, file):
    job.request(job.now, MS, Task(7), file, 0, 8 * KIB, opf=Opf.WRITE)
    job.now += 2 * MS


def failed_then_retried(job, file):
    job.call(job.trainer, "fsync", file, US, result=-5)
    job.call(job.trainer, "fsync", file, US)


def written_during_the_sync(job, file):
    job.capture.call(job.now, job.now + MS, Task(101, 100), "fsync", file)
    job.now += US
    job.write(job.trainer, file, 8 * KIB)


def calling(name, on=lambda job, file: file):
    return lambda job, file: job.call(job.trainer, name, on(job, file), MS)


@pytest.mark.parametrize(
    "then, synced",
    [
        (nothing, False),
        (writeback, False),
        (failed_then_retried, False),
        (written_during_the_sync, False),
        (calling("sync_file_range"), False),
        (calling("fsync", lambda job, file: job.directory("/ckpt")), False),
        (calling("syncfs", lambda job, file: type(file)(2, dev=5)), False),
        (calling("syncfs", lambda job, file: job.directory("/")), True),
        (calling("fdatasync"), True),
        (calling("sync", lambda job, file: None), True),
    ],
)
def test_only_a_promise_makes_a_checkpoint_durable(ops, then, synced):
    job = Job()
    then(job, job.store("/ckpt/a.pt", sync=False))
    (op,) = ops(job, PT)
    assert op["synced"] is synced and (op["durable_ns"] is not None) == synced
    assert op["device_write_bytes"] == (8 * KIB if then is writeback else 0)
    assert ("NEVER SYNCED" in ops.stdout) != synced
    assert ops.summary["data_op_totals"][0]["unsynced"] == (not synced)


@pytest.mark.parametrize("mode, synced", [(Mode.SYNC, True), (Mode.DIRECT, False)])
def test_o_sync_is_a_promise_and_o_direct_is_not(ops, mode, synced):
    job = Job()
    job.call(job.trainer, "write", job.file("/a.pt"), MS, offset=0, size=KIB, mode=mode)
    assert ops(job, PT)[0]["synced"] is synced


def test_a_checkpoint_that_ran_out_of_space_does_not_pass_for_whole(ops):
    job = Job()
    file = job.store("/a.pt")
    job.call(job.trainer, "write", file, US, offset=8 * KIB, size=KIB, result=-28)
    assert ops(job, PT)[0]["errors"] == 1 and "/a.pt (FAILED CALLS: 1)" in ops.stdout


def test_a_hostile_name_stays_plain_text(ops):
    job = Job()
    job.store("/\x1b[2J\udcff\n.pt")
    assert ops(job, PT)[0]["path"] == "/\x1b[2J\\xff\n.pt"
    assert "\x1b" not in ops.stdout and r"yes      /\x1b[2J\xff\x0a.pt" in ops.stdout


def test_an_operation_is_unsure_if_records_were_lost_between_its_calls(ops):
    job = Job(frame_bytes=0)
    torn = job.file("/torn.pt")
    job.open(job.trainer, torn, "/torn.pt", O_WRONLY)
    job.write(job.trainer, torn, 0)
    job.capture.drop(job.now, 2)
    job.file("/ends-the-gap")
    job.now += MS
    job.fsync(job.trainer, torn, data=MS)
    job.close(job.trainer, torn)
    job.store("/whole.pt")
    found = {op["path"]: (op["synced"], op["unsure"]) for op in ops(job, PT)}
    assert found == {"/torn.pt": (True, True), "/whole.pt": (True, False)}


def test_a_sync_that_may_have_been_lost_is_not_denied(ops):
    job = Job()
    job.store("/a.pt", sync=False)
    job.capture.drop(job.now + SECOND, 2)
    job.now += 2 * SECOND
    job.store("/b.txt")
    (op,) = ops(job, PT)
    assert (op["synced"], op["unsure"]) == (None, True)
    assert "NEVER" not in ops.stdout and "unknown" in ops.stdout


def test_a_rename_needs_its_own_directory_synced(ops):
    job = Job()
    job.rename(job.store("/ckpt/a.tmp"), "/ckpt/a.pt")
    job.fsync(job.trainer, job.directory("/"), journal=MS)
    (op,) = ops(job, PT)
    assert (op["synced"], op["rename_synced"]) == (True, False)
    assert "data, not its rename" in ops.stdout


def test_a_directory_is_one_checkpoint_also_if_it_is_renamed_into_place(ops):
    job = Job()
    parent = job.directory("/ckpt")
    for step in 1, 2:
        folder = job.directory("/ckpt/tmp")
        for shard in range(3):
            job.store(f"/ckpt/tmp/{shard}.bin", sync=(step, shard) != (2, 1))
        job.rename(folder, f"/ckpt/step-{step}")
        job.fsync(job.trainer, parent, journal=MS)
    rows = ops(job, "--checkpoint=/ckpt/step-*")
    keys = "path", "files", "write_bytes", "synced", "rename_synced"
    assert [[row[key] for key in keys] for row in rows] == [
        ["/ckpt/step-1", 3, 24 * KIB, True, True],
        ["/ckpt/step-2", 3, 24 * KIB, False, True],
    ]


@pytest.mark.parametrize("glob", ["*.pt", "/ckpt", "ckpt/"])
@pytest.mark.parametrize("replaced", [False, True])
def test_saving_under_one_name_again_is_another_checkpoint(ops, glob, replaced):
    job = Job()
    file = None
    for number, sync in enumerate([False, True, True]):
        if replaced:
            job.rename(job.store(f"/ckpt/tmp{number}", sync=sync), "/ckpt/last.pt")
        else:
            file = job.store("/ckpt/last.pt", sync=sync, file=file)
    job.call(job.trainer, "sync", None, MS)
    rows = ops(job, "--checkpoint", glob)
    assert [(row["write_bytes"], row["synced"]) for row in rows] == [
        (8 * KIB, synced) for synced in (False, True, True)
    ]


def test_a_file_that_is_opened_again_to_add_to_it_is_one_checkpoint(ops):
    job = Job()
    file = job.store("/a.pt")
    job.open(job.trainer, file, "/a.pt", O_WRONLY)
    job.write(job.trainer, file, 8 * KIB)
    (op,) = ops(job, PT)
    assert (op["write_bytes"], op["synced"]) == (12 * KIB, False)


def test_putting_a_checkpoint_aside_is_no_part_of_it(ops):
    job = Job()
    file = job.store("/a.pt")
    job.now += SECOND
    job.rename(file, "/a.old")
    (op,) = ops(job, PT)
    assert (op["path"], op["rename_synced"]) == ("/a.pt", None) and op["duration_ns"] < 4 * MS


def test_a_restore_says_where_it_came_from(ops):
    job = Job()
    file = job.file("/a.pt")
    job.load(job.trainer, file, "/a.pt", cold=True)
    job.load(job.trainer, file, "/a.pt", cold=False)
    job.open(job.trainer, file, "/a.pt")
    job.call(job.trainer, "read", file, US, offset=0, size=8 * KIB)
    job.miss(job.trainer, file, 8 * KIB)
    keys = "direction", "read_from", "cache_hit_bytes", "device_read_bytes"
    assert [[row[key] for key in keys] for row in ops(job, PT)] == [
        ["read", "device", 0, 8 * KIB],
        ["read", "memory", 8 * KIB, 0],
        ["read", "mixed", 8 * KIB, 4 * KIB],
    ]
    assert re.findall(r"(\w+) +/a.pt$", ops.stdout.split("restored")[1], re.M)[:3] == [
        "disk",
        "RAM",
        "both",
    ]


def test_hits_on_what_readahead_fetched_did_not_come_from_memory(ops):
    job = Job()
    file = job.file("/a.pt")
    job.miss(job.trainer, file, 0, fetch=64 * KIB)
    job.call(job.trainer, "read", file, US, offset=4 * KIB, size=60 * KIB)
    (op,) = ops(job, PT)
    assert (op["cache_hit_bytes"], op["read_from"]) == (60 * KIB, "device")
    assert re.search(r" 0% +64.0 KiB +disk +/a.pt", ops.stdout)


def test_what_was_read_ahead_for_another_is_no_hit(ops):
    job = Job()
    file = job.file("/a.pt")
    job.miss(job.trainer, file, 0, fetch=64 * KIB)
    for _ in range(2):
        job.call(job.worker(), "read", file, US, offset=4 * KIB, size=60 * KIB)
    assert [row["prefetched_bytes"] for row in ops(job, PT)] == [0, 60 * KIB, 0]
    assert ops.summary["data_op_totals"][0]["prefetched_bytes"] == 60 * KIB
    assert re.findall(r"(\d+)% .* (\w+) +(?:/a.pt|all 3)$", ops.stdout, re.M)[-4:] == [
        ("48", "both"),  # 60 of 124 KiB
        ("0", "disk"),
        ("0", "readahead"),
        ("100", "RAM"),
    ]


@pytest.mark.parametrize("fs", ["nfs4", "fuse", ""])
def test_reads_whose_source_is_not_seen_claim_no_hits(ops, fs):
    job = Job()
    job.load(job.trainer, job.file_on(fs, "/a.pt"), "/a.pt", cold=False)
    job.load(job.trainer, job.file("/b.pt"), "/b.pt", cold=True)
    unseen, _ = ops(job, PT)
    for row in unseen, *ops.summary["data_op_totals"]:
        assert row["cache_hit_bytes"] is row["prefetched_bytes"] is row.get("read_from") is None
    rows = ops.stdout.split("restored:\n")[1].splitlines()[1:4]
    assert [re.split(r"  +", row.strip())[3] for row in rows] == ["0%", "-", "0%"]


@pytest.mark.parametrize("settings", [{"layers": Layer.SYSCALL | Layer.VFS}, {"flags": 2}])
def test_what_the_capture_cannot_tell_is_null(ops, settings):
    job = Job(**settings)
    job.load(job.trainer, job.file("/a.pt"), "/a.pt", cold=False)
    (op,) = ops(job, PT)
    assert (op["read_bytes"], op["read_from"], op["device_read_bytes"]) == (8 * KIB, None, None)


def test_a_loader_is_an_operation_for_each_file_or_for_each_process_in_a_directory(ops):
    job = Job()
    workers = job.worker(), job.worker()
    job.store("/data/index.bin")
    for number in range(6):
        path = f"/data/{number}.bin"
        job.load(workers[number % 2], job.file(path), path, cold=number < 4)
    assert [row["path"] for row in ops(job, "--dataloader=/data/*.bin")] == [
        f"/data/{number}.bin" for number in range(6)
    ]
    assert len(ops.graph.select(op="DATALOADER")) == 6
    keys = "pid", "files", "read_bytes", "cache_hit_bytes", "device_read_bytes"
    assert [[row[key] for key in keys] for row in ops(job, "--dataloader=/data")] == [
        [worker.tid, 3, 24 * KIB, 8 * KIB, 16 * KIB] for worker in workers
    ]


def test_a_pause_ends_a_directorys_operation(ops):
    job = Job()
    for name, pause in ("a", 29), ("b", 31), ("c", 0):
        job.store(f"/ckpt/{name}")
        job.now += pause * SECOND
    assert [row["files"] for row in ops(job, "--checkpoint=/ckpt")] == [2, 1]


def test_a_kv_cache_is_moved_both_ways_and_need_not_be_synced(ops):
    job = Job()
    job.load(job.trainer, job.store("/kv/1", sync=False), "/kv/1", cold=False)
    rows = ops(job, "--kv-transfer=/kv/*", "--dataloader=/kv")
    assert [(row["kind"], row["direction"], row["synced"]) for row in rows] == [
        ("kv-transfer", "write", None),
        ("kv-transfer", "read", None),
    ]
    assert len(ops.graph.select(op="KV_TRANSFER")) == 2
    assert "--dataloader matches no file" in ops.stderr


def test_a_checkpoint_whose_writes_were_not_seen_is_told_of(ops):
    job = Job()
    job.rename(job.file("/a.tmp"), "/a.pt")
    assert ops(job, PT) == [] and "no write to them was seen: 1" in ops.stderr


def test_totals_hold_past_the_limits_and_a_loader_does_not_crowd_out_a_checkpoint(
    stap2chakra, tmp_path
):
    count = 21_000
    job = Job()
    file = job.store("/a.tmp", sync=False)
    for number in range(count):
        job.call(job.trainer, "read", job.file(f"/data/{number}"), US + number, offset=0, size=10)
    job.call(job.trainer, "fsync", file, US)
    job.rename(file, "/a.pt")
    done = stap2chakra("summary", job.save(tmp_path), PT, "--dataloader=/data/*")
    found = json.loads(done.stdout)
    total = summary.row(found["data_op_totals"], kind="dataloader")
    assert (total["count"], total["read_bytes"]) == (count, 10 * count)
    assert total["omitted"] == count - 10_000
    checkpoint, *listed = found["data_ops"]
    assert [row["path"] for row in listed] == [f"/data/{n}" for n in range(count - 10_000, count)]
    assert (checkpoint["write_bytes"], checkpoint["synced"]) == (8 * KIB, True)


def test_a_real_write_then_rename(stap2chakra):
    """tests/data/make-example wrote 48 MiB, synced them and renamed the file."""
    done = stap2chakra(
        "summary", CHECKOUT / "tests/data/example-1.0.iot", "--checkpoint=checkpoint.bin"
    )
    op = summary.row(summary.parse(done.stdout)["data_ops"], direction="write")
    assert op["write_bytes"] == op["device_write_bytes"] == 48 << 20
    assert (op["path"], op["synced"]) == ("/srv/checkpoint.bin", True)


def test_the_report_and_its_page_list_them(stap2chakra, tmp_path):
    done = stap2chakra("report", small_job().save(tmp_path), PT, "--html", tmp_path / "page")
    for text in done.stdout, (tmp_path / "page").read_text():
        assert "Checkpoints saved" in text and "Checkpoints restored" in text


@pytest.mark.parametrize("options", [[], [PT]])
def test_gzip_changes_nothing_but_the_name_and_the_size(stap2chakra, tmp_path, options):
    for more in [], ["--gzip"]:
        stap2chakra(small_job().save(tmp_path), *options, *more, cwd=tmp_path)
    packed = (tmp_path / "scene.0.et.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "scene.0.et").read_bytes()
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["summary", PT, "--interval=1s"], 2, "whole capture"),
        (["summary", "--kineto-span=checkpoint=save"], 2, "need --kineto"),
        (["summary", "--kineto=p", "--kineto-span=save"], 2, "checkpoint=GLOB"),
        (["summary", PT], 1, "has no calls"),
    ],
)
def test_what_cannot_be_done_is_refused(stap2chakra, tmp_path, arguments, status, cause):
    capture = Job(layers=Layer.BLOCK).save(tmp_path)
    assert cause in stap2chakra(*arguments, capture, status=status).stderr
