# SPDX-License-Identifier: GPL-2.0-or-later
"""How calls are joined to the page cache and the journal, and how their time is split."""

import json

import pytest
from lib.capture import DISK, Capture, File, Layer, Mode, Opf, Range, Task, dev
from lib.operations import Operations

K = 1024
ALICE, BOB, FLUSHER, JBD2 = Task(100), Task(200), Task(9), Task(8)
A, B = File(11), File(12)
BUFFERS = File(0, DISK, type="block_device")
WAIT_BEFORE, WRITE, WAIT_AFTER = 1, 2, 4  # sync_file_range(2)


@pytest.fixture
def c():
    capture = Capture()
    capture.thread(1, ALICE, "alice")
    capture.thread(1, BOB, "bob")
    capture.thread(1, FLUSHER, "kworker/u4:1", kernel=True)
    capture.thread(1, JBD2, "jbd2/vda-8", kernel=True)
    capture.file_name(2, A, "/a")
    capture.file_name(2, B, "/b")
    return capture


@pytest.fixture
def joined(stap2chakra, tmp_path):
    return lambda capture: Operations(stap2chakra, capture.write(tmp_path / "run.iot"))


def cached(c, queue, complete, task, file, offset, size, opf=Opf.READ, **more):
    """A request for pages of a file that lies at sector 1000 times its inode number."""
    where = dict(sector=file.ino * 1000 + offset // 512, size=size, opf=opf)
    c.request(queue, complete, task, ranges=[Range(file, offset, size)], **where, **more)


def dirty(c, time, task, file, offset, size=4 * K):
    c.call(time, time + 20, task, "pwrite64", file, size=size, offset=offset)
    c.page(time + 10, task, "dirty", file, offset=offset, size=size)


def owners(op):
    return [(s["class"], s["path"], s["pid"], s["size_bytes"], s["link"]) for s in op["shares"]]


def parts(call):
    return {part: ns for part, ns in call["breakdown_ns"].items() if ns}


def test_readahead_is_its_causers_and_a_later_read_only_waits(c, joined, stap2chakra, tmp_path):
    c.call(100, 200, ALICE, "pread64", A, size=4 * K, offset=0)
    c.page(110, ALICE, "readahead_async", A, offset=16 * K, size=32 * K)
    c.page(120, ALICE, "add", A, offset=16 * K, size=32 * K)
    cached(c, 130, 5000, ALICE, A, 16 * K, 32 * K, Opf.RAHEAD)
    c.call(1000, 5100, BOB, "pread64", A, size=8 * K, offset=12 * K)
    ops = joined(c)
    first, second = ops.select("call")
    assert (first["cache_hit_bytes"], first["waits"]) == (4 * K, [])
    assert (second["cache_hit_bytes"], second["foreign_wait_ns"]) == (4 * K, 4000)
    assert parts(second) == {"data": 4000, "other": 100}
    causes = [(op["op"], op["pid"]) for op, _ in ops.causes(ops.one("block"))]
    assert sorted(causes) == [("add_to_cache", 100), ("read", 100), ("readahead_async", 100)]
    (row,) = json.loads(stap2chakra("summary", tmp_path / "run.iot").stdout)["files"]
    assert (row["readahead_bytes"], row["readahead_unused_bytes"]) == (32 * K, 28 * K)


def test_writeback_belongs_to_the_first_dirtier_of_each_page(c, joined):
    dirty(c, 100, ALICE, A, 0)
    dirty(c, 200, BOB, A, 4 * K)
    c.call(300, 320, BOB, "pwrite64", A, size=4 * K, offset=0)
    c.page(400, FLUSHER, "dirty", A, offset=0)
    cached(c, 500, 900, FLUSHER, A, 0, 12 * K, Opf.WRITE)
    request = joined(c).one("block")
    assert request["background"]
    assert owners(request) == [
        ("writeback", "/a", 100, 4 * K, "exact"),
        ("writeback", "/a", 200, 4 * K, "exact"),
        ("writeback", "/a", 200, 4 * K, "inferred"),
    ]


@pytest.mark.parametrize("lost_at, link", [(50, "exact"), (300, "inferred")])
def test_a_dirtier_is_only_inferred_across_lost_records(c, joined, lost_at, link):
    """In the gap, the page may have been written out, and dirtied again by another."""
    c.frame_bytes = 0
    dirty(c, 100, ALICE, A, 0)
    c.drop(lost_at, 3)
    c.file_name(lost_at + 1, B, "/b")
    cached(c, 500, 900, FLUSHER, A, 0, 4 * K, Opf.WRITE)
    ops = joined(c)
    assert owners(ops.one("block")) == [("writeback", "/a", 100, 4 * K, link)]
    assert ops.causes(ops.one("block")) == [(ops.one("page"), link)]


def test_writing_the_middle_of_a_dirty_range_leaves_both_ends_their_dirtier(c, joined):
    dirty(c, 100, ALICE, A, 0, 12 * K)
    dirty(c, 200, BOB, A, 64 * K)
    for time, offset in (1000, 4 * K), (2000, 0), (3000, 8 * K):
        cached(c, time, time + 500, FLUSHER, A, offset, 4 * K, Opf.WRITE)
    found = [owners(op) for op in joined(c).select("block")]
    assert found == [[("writeback", "/a", 100, 4 * K, "exact")]] * 3


def test_a_read_takes_its_offset_from_the_vfs(c, joined):
    """Another thread moved the file's position after the call's entry."""
    c.call(100, 2000, ALICE, "read", A, size=4 * K, offset=0)
    c.vfs(150, ALICE, "read", A, offset=8 * K, size=4 * K)
    cached(c, 200, 1200, ALICE, A, 8 * K, 4 * K)
    call = joined(c).one("call")
    assert (call["offset"], call["cache_hit_bytes"]) == (8 * K, 0)
    assert parts(call) == {"data": 1000, "other": 900}


def test_without_the_block_layer_the_pages_that_a_read_adds_are_its_misses(c, joined):
    c.layers = Layer.SYSCALL | Layer.PAGE
    c.call(100, 2000, ALICE, "pread64", A, size=12 * K, offset=0)
    c.page(200, ALICE, "add", A, offset=8 * K, size=32 * K)
    assert joined(c).one("call")["cache_hit_bytes"] == 8 * K


def test_pages_dirtied_before_the_capture_have_a_file_and_no_process(c, joined):
    cached(c, 500, 900, FLUSHER, A, 0, 4 * K, Opf.WRITE)
    assert owners(joined(c).one("block")) == [("writeback", "/a", None, 4 * K, "exact")]


def test_a_reused_inode_number_is_another_file(c, joined):
    reborn = File(A.ino, generation=1)
    dirty(c, 100, ALICE, A, 0)
    c.file_name(200, reborn, "/new")
    cached(c, 500, 900, FLUSHER, reborn, 0, 4 * K, Opf.WRITE)
    assert owners(joined(c).one("block")) == [("writeback", "/new", None, 4 * K, "exact")]


def test_two_syncs_share_a_commit_and_its_flush(c, joined):
    dirty(c, 50, ALICE, A, 0)
    c.call(100, 9100, ALICE, "fsync", A)
    cached(c, 200, 1000, ALICE, A, 0, 4 * K, Opf.WRITE, issue=300)
    c.commit_wait(1100, ALICE, 7)
    c.call(1150, 9200, BOB, "fsync", B)
    c.commit_wait(1200, BOB, 7)
    c.commit_start(2000, JBD2, 7)
    c.request(
        2100, 4000, JBD2, sector=8, size=8 * K, opf=Opf.WRITE, ranges=[Range(BUFFERS, 0, 8 * K)]
    )
    c.flush(5000, 8000, JBD2)
    c.commit_end(9000, JBD2, 7)
    ops = joined(c)
    alice, bob = ops.select("call", op="sync")
    assert parts(alice) == {
        "flush": 3000,
        "journal": 4900,
        "data": 700,
        "queued": 100,
        "other": 300,
    }
    assert parts(bob) == {"flush": 3000, "journal": 4800, "other": 250}
    commit = ops.one("block", sector=8)
    assert owners(commit) == [
        ("journal", "/a", 100, 4 * K, "exact"),
        ("journal", "/b", 200, 4 * K, "exact"),
    ]
    assert ops.causes(commit) == [(alice, "exact"), (bob, "exact")]
    assert ops.causes(ops.one("block", op="flush")) == [(alice, "inferred"), (bob, "inferred")]


def test_file_data_that_jbd2_writes_is_not_journal(c, joined):
    dirty(c, 50, BOB, B, 0)
    c.commit_start(100, JBD2, 7)
    cached(c, 200, 900, JBD2, B, 0, 4 * K, Opf.WRITE)
    c.commit_end(1000, JBD2, 7)
    assert owners(joined(c).one("block")) == [("writeback", "/b", 200, 4 * K, "exact")]


def test_waiting_for_a_commit_that_is_over_takes_no_journal_time(c, joined):
    c.call(100, 5000, ALICE, "fsync", A)
    c.commit_wait(200, ALICE, 6)
    c.commit_start(300, JBD2, 7)
    c.commit_end(4000, JBD2, 7)
    assert parts(joined(c).one("call")) == {"other": 4900}


@pytest.mark.parametrize("log_disk", [DISK, dev(254, 16)], ids=["internal", "external"])
def test_a_log_force_waits_for_the_log_write(c, joined, log_disk):
    c.call(
        10, 50, BOB, "pwrite64", File(0, log_disk, type="block_device"), size=K, mode=Mode.DIRECT
    )
    c.request(20, 40, BOB, sector=0, size=K, opf=Opf.WRITE, disk=log_disk)  # as mkfs does
    c.call(100, 5000, ALICE, "fsync", A)
    c.log_force(200, ALICE)
    opf = Opf.WRITE | Opf.META
    c.request(700, 4200, FLUSHER, sector=64, size=K, opf=opf, owner="log", disk=log_disk)
    ops = joined(c)
    assert parts(ops.one("call", op="sync")) == {"journal": 4000, "other": 900}
    assert owners(ops.one("block", sector=64)) == [("journal", "/a", 100, K, "inferred")]


@pytest.mark.parametrize(
    "task, disk, flush_ns", [(FLUSHER, DISK, 2000), (FLUSHER, dev(254, 16), 0), (BOB, DISK, 0)]
)
def test_a_log_force_waits_for_a_workers_flush_of_its_disk(c, joined, task, disk, flush_ns):
    c.call(100, 5000, ALICE, "fsync", A)
    c.log_force(200, ALICE)
    c.flush(300, 2300, task, disk=disk)
    c.request(2400, 4200, FLUSHER, sector=64, size=K, opf=Opf.WRITE | Opf.META, owner="log")
    found = parts(joined(c).one("call", op="sync"))
    assert (found.get("flush", 0), found["journal"]) == (flush_ns, 4000 - flush_ns)


def test_a_workers_flush_is_not_for_a_log_force_that_is_over(c, joined):
    c.call(100, 250, ALICE, "fsync", A)
    c.log_force(200, ALICE)
    c.flush(300, 2300, FLUSHER)
    ops = joined(c)
    assert "journal" not in [owner[0] for owner in owners(ops.one("block"))]


def test_fsync_waits_for_writeback_that_was_already_in_flight(c, joined):
    dirty(c, 50, BOB, A, 0)
    cached(c, 100, 3000, FLUSHER, A, 0, 4 * K, Opf.WRITE)
    c.call(1000, 3100, ALICE, "fsync", A)
    ops = joined(c)
    call = ops.one("call", op="sync")
    assert (parts(call), call["foreign_wait_ns"]) == ({"data": 2000, "other": 100}, 2000)
    assert ops.calls_above(ops.one("block")) == []


@pytest.mark.parametrize(
    "flags, waited", [(0, 0), (WRITE, 0), (WAIT_BEFORE, 2000), (WRITE | WAIT_AFTER, 2000)]
)
def test_sync_file_range_waits_only_with_a_wait_flag(c, joined, flags, waited):
    dirty(c, 50, BOB, A, 0)
    cached(c, 100, 3000, FLUSHER, A, 0, 4 * K, Opf.WRITE)
    c.call(1000, 3100, ALICE, "sync_file_range", A, size=4 * K, offset=0, flags=flags, result=0)
    call = joined(c).one("call", op="sync")
    assert (call["breakdown_ns"]["data"], len(call["waits"])) == (waited, bool(waited))


@pytest.mark.parametrize("name, file", [("sync", None), ("syncfs", B)])
def test_a_wide_sync_waits_for_writeback_in_flight_and_is_not_its_cause(c, joined, name, file):
    cached(c, 100, 3000, FLUSHER, A, 0, 4 * K, Opf.WRITE)
    c.call(1000, 3100, ALICE, name, file)
    call = joined(c).one("call")
    assert parts(call) == {"data": 2000, "other": 100}
    assert [(wait["link"], wait["caused"]) for wait in call["waits"]] == [("inferred", False)]


def test_syncfs_causes_the_writeback_of_its_own_file_system(c, joined):
    elsewhere = File(13, dev(254, 16))
    dirty(c, 50, BOB, B, 0)
    c.call(100, 5000, ALICE, "syncfs", A)
    cached(c, 200, 1200, FLUSHER, B, 0, 4 * K, Opf.WRITE)
    cached(c, 200, 4000, FLUSHER, elsewhere, 0, 4 * K, Opf.WRITE, disk=elsewhere.dev)
    ops = joined(c)
    call, request = ops.one("call", op="sync"), ops.one("block", ino=B.ino)
    assert parts(call) == {"data": 1000, "other": 3900}
    assert ops.calls_above(request) == [(call, "inferred")]
    assert owners(request) == [("syscall", "/b", 200, 4 * K, "exact")]
    assert ops.one("block", ino=13)["background"]


def test_msync_learns_its_file_from_the_vfs(c, joined):
    c.page(50, ALICE, "dirty", A)
    c.call(100, 2000, ALICE, "msync", None, fd=-1, size=4 * K, result=0)
    c.vfs(110, ALICE, "sync", A, size=4 * K)
    cached(c, 200, 1200, ALICE, A, 0, 4 * K, Opf.WRITE)
    call = joined(c).one("call")
    assert (call["path"], parts(call)) == ("/a", {"data": 1000, "other": 900})


def test_throttling_lasts_until_the_writer_runs_again(c, joined):
    c.call(100, 9_000_000, ALICE, "write", A, size=8 * K, offset=0)
    c.throttle(1000, ALICE, pause=4_000_000)
    c.page(4_501_000, ALICE, "dirty", A, offset=4 * K)
    assert joined(c).one("call")["breakdown_ns"]["throttled"] == 4_500_000


def test_each_asynchronous_request_gets_its_own_bio(c, joined):
    for id, file, time in (1, A, 100), (2, B, 200):
        c.async_submit(time, ALICE, "read", file, id=id, size=4 * K, mode=Mode.DIRECT)
        c.request(time + 10, 1000 * id, ALICE, sector=8 * id, size=4 * K)
        c.async_done(1000 * id + 5, id=id, result=4 * K)
    c.request(300, 400, ALICE, sector=800, size=4 * K)
    ops = joined(c)
    assert [op["path"] for op in ops.select("block")] == ["/a", "/b", None]
    assert [call["duration_ns"] for call in ops.select("call")] == [905, 1805]


def test_a_request_that_a_worker_retries_stays_its_submitters(c, joined):
    for time, task in (100, ALICE), (200, FLUSHER):
        c.async_submit(time, task, "write", A, id=1, size=4 * K, call="io_uring_enter")
    c.page(210, FLUSHER, "dirty", A)
    c.async_done(300, id=1, result=4 * K)
    cached(c, 500, 900, FLUSHER, A, 0, 4 * K, Opf.WRITE)
    ops = joined(c)
    assert ops.one("call")["duration_ns"] == 200
    assert owners(ops.one("block")) == [("writeback", "/a", 100, 4 * K, "exact")]


@pytest.mark.parametrize("lost, result", [(False, 512), (True, 0)])
def test_an_asynchronous_completion_is_not_paired_across_lost_records(c, joined, lost, result):
    """The gap may hold this request's end, and the start of another with its id."""
    c.frame_bytes = 0
    c.async_submit(100, ALICE, "read", A, id=1, size=4 * K, mode=Mode.DIRECT)
    if lost:
        c.drop(200, 2)
    c.file_name(300, B, "/b")
    c.async_done(1000, id=1, result=512)
    call = joined(c).one("call")
    assert (call["incomplete"], call["result"]) == (lost, result)


def test_an_id_that_comes_again_for_another_file_is_another_request(c, joined):
    c.async_submit(100, ALICE, "read", A, id=1, size=4 * K)
    c.async_submit(200, ALICE, "read", B, id=1, size=4 * K)
    c.async_done(300, id=1, result=4 * K)
    found = [(call["path"], call["incomplete"]) for call in joined(c).select("call")]
    assert found == [("/a", True), ("/b", False)]


def test_a_splice_from_a_pipe_is_a_write_to_its_target(c, joined):
    c.call(100, 2000, ALICE, "splice", None, fd=5, size=4 * K)
    c.call_target(100, ALICE, B, fd=6, offset=8 * K)
    call = joined(c).one("call")
    assert (call["op"], call["path"], call["fd"], call["offset"]) == ("write", "/b", 6, 8 * K)


def test_a_copy_reads_one_file_and_dirties_the_other(c, joined):
    c.call(100, 2000, ALICE, "copy_file_range", A, size=4 * K, offset=0)
    c.call_target(100, ALICE, B, offset=8 * K)
    cached(c, 200, 1200, ALICE, A, 0, 4 * K)
    c.page(1300, ALICE, "dirty", B, offset=8 * K)
    ops = joined(c)
    read, write = ops.one("call", op="read"), ops.one("call", op="write")
    assert (read["path"], write["path"], write["offset"]) == ("/a", "/b", 8 * K)
    assert ops.causes(ops.one("block")) == [(read, "exact")]
    assert ops.causes(ops.one("page")) == [(write, "exact")]


def test_a_fault_on_a_calls_buffer_is_not_the_calls_read(c, joined):
    c.call(100, 2000, ALICE, "write", A, size=4 * K, offset=0)
    c.page(150, ALICE, "fault", B)
    cached(c, 200, 1200, ALICE, B, 0, 4 * K)
    assert owners(joined(c).one("block")) == [("mmap", "/b", 100, 4 * K, "exact")]


def test_a_block_devices_cache_is_data_only_for_a_call_on_the_device(c, joined):
    c.open(100, 900, ALICE, A, "/a")
    cached(c, 200, 800, ALICE, BUFFERS, 0, 4 * K, Opf.META)
    c.call(1000, 2000, ALICE, "pread64", BUFFERS, size=4 * K, offset=4 * K)
    cached(c, 1100, 1900, ALICE, BUFFERS, 4 * K, 4 * K)
    classes = [op["shares"][0]["class"] for op in joined(c).select("block")]
    assert classes == ["metadata", "syscall"]


def test_swap_and_the_capture_file_have_classes_of_their_own(c, joined):
    stapio = Task(50)
    c.thread(5, stapio, "stapio", tracer=True)
    c.page(100, stapio, "dirty", B)
    cached(c, 200, 300, FLUSHER, B, 0, 4 * K, Opf.WRITE)
    c.request(400, 500, FLUSHER, sector=8, size=4 * K, opf=Opf.WRITE, owner="swap")
    assert [op["shares"][0]["class"] for op in joined(c).select("block")] == ["tracer", "swap"]


def test_a_read_names_the_process_that_was_in_its_way(c, joined):
    dirty(c, 50, BOB, B, 0, 64 * K)
    cached(c, 100, 5000, FLUSHER, B, 0, 64 * K, Opf.WRITE)
    c.call(200, 6000, ALICE, "pread64", A, size=4 * K, offset=0)
    cached(c, 300, 5500, ALICE, A, 0, 4 * K, issue=5000)
    assert [wait["behind_pid"] for wait in joined(c).one("call", op="read")["waits"]] == [200]


def test_a_read_is_not_behind_its_own_process_however_much_that_has_in_flight(c, joined):
    for task, file, size in (ALICE, A, 256 * K), (BOB, B, 64 * K):
        dirty(c, 50, task, file, 1024 * K, size)
        cached(c, 100, 5000, FLUSHER, file, 1024 * K, size, Opf.WRITE)
    c.call(200, 6000, ALICE, "pread64", A, size=4 * K, offset=0)
    cached(c, 300, 5500, ALICE, A, 0, 4 * K, issue=5000)
    assert [wait["behind_pid"] for wait in joined(c).one("call", op="read")["waits"]] == [200]


def test_a_sync_is_not_behind_its_own_process_when_it_waits_for_anothers_bio(c, joined):
    dirty(c, 50, ALICE, A, 0, 256 * K)
    dirty(c, 50, BOB, B, 0)
    cached(c, 100, 5000, FLUSHER, A, 0, 256 * K, Opf.WRITE)
    c.call(200, 6000, ALICE, "fsync", B)
    cached(c, 300, 5500, ALICE, B, 0, 4 * K, Opf.WRITE, issue=5000)
    (wait,) = joined(c).one("call", op="sync")["waits"]
    assert (wait["pid"], wait["behind_pid"]) == (200, None)


def test_what_is_handed_over_before_its_cause_to_save_memory_is_unsure(c, stap2chakra, tmp_path):
    """524,288 finished operations may wait for a cause. Past that only links are missing."""
    runs = 524_288 + 1000
    c.call(100, 1000 + runs, ALICE, "pwrite64", A, size=4 * K * runs, offset=0)
    for n in range(runs):
        c.page(1000 + n, ALICE, "add", A)  # one page again and again, so that each is a run
    path = c.write(tmp_path / "run.iot")
    early = stap2chakra("dump", "--operations", "--to=3us", path).stdout.splitlines()
    found = [(op["unsure"], len(op["causes"])) for op in map(json.loads, early)]
    summary = json.loads(stap2chakra("summary", path).stdout)
    forced = summary["caps"]["held"]["count"]
    assert 0 < forced <= 1000 and summary["loss"]["complete"]
    assert found == [(True, 0)] * forced + [(False, 1)] * (2000 - forced)


def test_a_call_that_hangs_on_a_quiet_host_lasts_until_the_captures_end(c, joined):
    c.call_enter(1000, ALICE, "fsync", A)
    c.end_ns = 2_000_001_000
    call = joined(c).one("call")
    assert (call["incomplete"], call["duration_ns"]) == (True, 2_000_000_000)
