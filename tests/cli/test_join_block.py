# SPDX-License-Identifier: GPL-2.0-or-later
"""How requests find their bios, flushes their askers, and disks the devices stacked on them."""

import errno

import pytest
from lib.capture import DISK, Capture, File, Kind, Mode, Opf, Range, Task, dev, join
from lib.operations import Operations

K = 1024
ALICE, BOB, WORKER = Task(100), Task(200), Task(9)
A, B = File(11), File(12)
DM, SECOND, PARTITION = dev(253, 0), dev(254, 16), dev(254, 1)


@pytest.fixture
def c():
    capture = Capture()
    capture.thread(1, ALICE, "alice")
    capture.thread(1, BOB, "bob")
    capture.thread(1, WORKER, "kworker/0:1", kernel=True)
    capture.file_name(2, A, "/a")
    capture.file_name(2, B, "/b")
    capture.disk_name(3, "vda")
    capture.disk_name(3, "vdb", SECOND)
    return capture


@pytest.fixture
def joined(stap2chakra, tmp_path):
    return lambda capture: Operations(stap2chakra, capture.write(tmp_path / "run.iot"))


def owners(op):
    return [(s["path"], s["pid"], s["size_bytes"], s["link"]) for s in op["shares"]]


def askers(ops, op):
    return sorted((call["pid"], link) for call, link in ops.calls_above(op))


def direct(c, task, file, size, call="pread64", start=100, end=9000):
    c.call(start, end, task, call, file, size=size, offset=0, mode=Mode.DIRECT)


def test_a_merged_request_has_every_cause(c, joined):
    direct(c, ALICE, A, 8 * K)
    direct(c, BOB, B, 4 * K)
    back = c.bio_queue(200, ALICE, sector=108, size=8 * K)
    front = c.bio_queue(300, BOB, sector=100, size=4 * K)
    rq = c.rq_issue(400, sector=100, size=12 * K, bios=[front, back])
    c.rq_complete(900, id=rq, sector=100, size=12 * K)
    ops = joined(c)
    request = ops.one("block")
    assert owners(request) == [("/b", 200, 4 * K, "exact"), ("/a", 100, 8 * K, "exact")]
    assert askers(ops, request) == [(100, "exact"), (200, "exact")]
    assert request["stages_ns"]["Q"] == 200


def test_ids_tell_apart_two_reads_of_one_sector(c, joined):
    direct(c, ALICE, A, 4 * K)
    direct(c, BOB, A, 4 * K)
    first = c.bio_queue(200, ALICE, sector=8, size=4 * K)
    second = c.bio_queue(210, BOB, sector=8, size=4 * K)
    early = c.rq_issue(300, sector=8, size=4 * K, bios=[first])
    late = c.rq_issue(310, sector=8, size=4 * K, bios=[second])
    c.rq_complete(500, id=early, sector=8, size=4 * K)
    c.rq_complete(800, id=late, sector=8, size=4 * K)
    found = [(op["pid"], op["stages_ns"]["C"]) for op in joined(c).select("block")]
    assert found == [(100, 500), (200, 800)]


def test_pieces_of_a_split_may_be_issued_in_any_order(c, joined):
    c.call(100, 9000, ALICE, "pread64", A, size=12 * K, offset=0)
    bio = c.bio_queue(200, ALICE, sector=0, size=12 * K, ranges=[Range(A, 0, 12 * K)])
    c.block(Kind.BIO_SPLIT, 210, bio, sector=0, size=8 * K, id=77)
    rest = c.rq_issue(300, sector=16, size=4 * K, bios=[bio])
    front = c.rq_issue(400, sector=0, size=8 * K, bios=[77])
    c.rq_complete(500, id=rest, sector=16, size=4 * K)
    c.rq_complete(700, id=front, sector=0, size=8 * K)
    ops = joined(c)
    found = [(op["sector"], op["shares"][0]["file_offset"]) for op in ops.select("block")]
    assert sorted(found) == [(0, 0), (16, 8 * K)]
    assert ops.one("call")["breakdown_ns"]["data"] == 400


def test_a_requeued_request_may_grow_before_it_is_issued_again(c, joined):
    direct(c, ALICE, A, 4 * K)
    direct(c, BOB, B, 4 * K)
    first = c.bio_queue(200, ALICE, sector=8, size=4 * K)
    rq = c.rq_issue(300, sector=8, size=4 * K, bios=[first])
    c.block(Kind.RQ_REQUEUE, 350, sector=8, size=4 * K, id=rq)
    second = c.bio_queue(400, BOB, sector=0, size=4 * K)
    c.rq_issue(500, sector=0, size=8 * K, id=rq, bios=[second, first])
    c.rq_complete(900, id=rq, sector=0, size=8 * K)
    request = joined(c).one("block")
    assert (request["requeues"], request["stages_ns"]["D"], request["bytes_done"]) == (
        1,
        500,
        8 * K,
    )
    assert [share["path"] for share in request["shares"]] == ["/b", "/a"]


def test_a_request_that_fails_half_way_counts_what_was_done(c, joined):
    direct(c, ALICE, A, 12 * K)
    rq = c.rq_issue(
        300, sector=0, size=12 * K, bios=[c.bio_queue(200, ALICE, sector=0, size=12 * K)]
    )
    c.rq_complete(400, id=rq, sector=0, size=12 * K, left=8 * K)
    c.block(Kind.RQ_REQUEUE, 410, sector=8, size=8 * K, id=rq)
    c.rq_issue(420, sector=8, size=8 * K, id=rq)
    c.rq_complete(800, id=rq, sector=8, size=8 * K, error=errno.EIO)
    request = joined(c).one("block")
    assert (request["size_bytes"], request["bytes_done"], request["error"]) == (12 * K, 4 * K, 5)
    assert owners(request) == [("/a", 100, 4 * K, "exact")]


def test_a_bio_refused_before_it_is_a_request_leaves_nothing(c, joined):
    bio = c.bio_queue(200, ALICE, sector=0, size=4 * K, opf=Opf.NOWAIT)
    c.bio_complete(210, id=bio, size=4 * K, error=errno.EAGAIN)
    assert joined(c).select("block") == []


def empty_flush(c, time, task, disk=DISK, **more):
    opf = Opf.WRITE | Opf.PREFLUSH
    return c.bio_queue(time, task, sector=0, size=0, opf=opf, owner="unknown", disk=disk, **more)


def device_flush(c, issue, complete, ends=0):
    rq = c.rq_issue(issue, sector=0, size=0, opf=Opf.FLUSH | Opf.PREFLUSH)
    c.rq_complete(complete, id=rq, sector=0, size=0, opf=Opf.FLUSH | Opf.PREFLUSH)
    for _ in range(ends):
        c.rq_complete(complete, id=c.new_id(), sector=0, size=0, opf=Opf.WRITE)


def test_one_flush_serves_several_callers(c, joined):
    for task, file, time in (ALICE, A, 200), (BOB, B, 300):
        c.call(100, 2000, task, "fdatasync", file)
        empty_flush(c, time, task)
    device_flush(c, 400, 1400, ends=2)
    ops = joined(c)
    assert askers(ops, ops.one("block")) == [(100, "inferred"), (200, "inferred")]
    assert [call["breakdown_ns"]["flush"] for call in ops.select("call")] == [1200, 1100]


def test_a_caller_too_late_for_one_flush_waits_for_the_next(c, joined):
    for task, file, time in (ALICE, A, 200), (BOB, B, 300):
        c.call(100, 3000, task, "fdatasync", file)
        empty_flush(c, time, task)
    device_flush(c, 400, 1400, ends=1)
    device_flush(c, 1500, 2500, ends=1)
    ops = joined(c)
    assert askers(ops, ops.select("block")[1]) == [(200, "inferred")]
    assert ops.one("call", pid=200)["breakdown_ns"]["flush"] == 2200


def test_a_write_between_two_flushes_is_one_write(c, joined):
    direct(c, ALICE, A, 4 * K, "pwrite64")
    bio = c.bio_queue(200, ALICE, sector=8, size=4 * K, opf=Opf.WRITE | Opf.PREFLUSH | Opf.FUA)
    device_flush(c, 300, 1200)
    rq = c.rq_issue(1300, sector=8, size=4 * K, opf=Opf.WRITE, bios=[bio])
    c.rq_complete(1700, id=rq, sector=8, size=4 * K, opf=Opf.WRITE)
    device_flush(c, 1800, 3700)
    c.rq_complete(3700, id=rq, sector=8, size=0, opf=Opf.WRITE)
    ops = joined(c)
    write = ops.one("block", op="write")
    assert (write["bytes_done"], write["stages_ns"]["C"]) == (4 * K, 3700)
    assert [askers(ops, op) for op in ops.select("block", op="flush")] == [[(100, "inferred")]] * 2
    parts = ops.one("call")["breakdown_ns"]
    assert (parts["flush"], parts["data"], parts["queued"]) == (3000, 400, 100)


def passed_on(c, time, task, origin, sector, size, disk=DISK, opf=Opf.READ, **queue):
    """A bio from the stacked device, announced unless origin is None, to its completion."""
    bio = c.new_id()
    if origin is not None:
        where = dict(sector=sector, size=size, opf=opf, id=bio, disk=disk, task=task)
        c.block(Kind.BIO_REMAP, time, DM, origin, **where)
    c.bio_queue(time, task, sector=sector, size=size, opf=opf, id=bio, disk=disk, **queue)
    rq = c.rq_issue(time + 1, sector=sector, size=size, opf=opf, bios=[bio], disk=disk)
    c.rq_complete(time + 500, id=rq, sector=sector, size=size, opf=opf, disk=disk)


@pytest.fixture
def stacked(c):
    c.disk_name(4, "dm-0", DM, bio_based=True, stacked=True)
    return c


def test_a_stripe_gives_each_disk_its_part_of_the_file(stacked, joined):
    c = stacked
    c.call(100, 9000, ALICE, "pread64", A, size=8 * K, offset=0)
    bio = c.bio_queue(200, ALICE, sector=120, size=8 * K, ranges=[Range(A, 0, 8 * K)], disk=DM)
    passed_on(c, 210, ALICE, 120, 120, 4 * K)
    passed_on(c, 220, ALICE, 128, 0, 4 * K, SECOND)
    c.bio_complete(800, id=bio, sector=128, size=4 * K, disk=DM)
    ops = joined(c)
    upper = ops.one("block", device="dm-0")
    assert (upper["sector"], upper["bytes_done"], upper["bottom"]) == (120, 8 * K, False)
    for device, offset in ("vda", 0), ("vdb", 4 * K):
        lower = ops.one("block", device=device)
        assert lower["shares"][0]["file_offset"] == offset
        assert ops.causes(lower) == [(upper, "exact")]
    assert ops.one("call")["breakdown_ns"]["data"] == 600


def test_a_volume_on_a_partition_takes_two_remaps(stacked, joined):
    c = stacked
    direct(c, ALICE, A, 4 * K)
    bio = c.bio_queue(200, ALICE, sector=8, size=4 * K, disk=DM)
    c.block(Kind.BIO_REMAP, 210, DM, 8, sector=392, size=4 * K, id=5, task=ALICE)
    c.block(Kind.BIO_REMAP, 211, PARTITION, 392, sector=2440, size=4 * K, id=5, task=ALICE)
    c.bio_queue(212, ALICE, sector=2440, size=4 * K, id=5)
    c.rq_complete(
        700, id=c.rq_issue(220, sector=2440, size=4 * K, bios=[5]), sector=2440, size=4 * K
    )
    c.bio_complete(710, id=bio, disk=DM)
    ops = joined(c)
    assert ops.causes(ops.one("block", device="vda")) == [
        (ops.one("block", device="dm-0"), "exact")
    ]


def test_unannounced_children_find_their_parents_by_their_file_pages(stacked, joined):
    """As below dm-delay. The two are alike in size, and are passed on in the other order."""
    c = stacked
    for task, file, sector, time in (ALICE, A, 8, 2000), (BOB, B, 800, 1000):
        pages = [Range(file, 0, 4 * K)]
        c.call(100, 9000, task, "pread64", file, size=4 * K, offset=0)
        bio = c.bio_queue(200, task, sector=sector, size=4 * K, ranges=pages, disk=DM)
        passed_on(c, time, WORKER, None, 2048 + sector, 4 * K, ranges=pages)
        c.bio_complete(time + 600, id=bio, disk=DM)
    found = [owners(op) for op in joined(c).select("block", device="vda")]
    assert found == [[("/b", 200, 4 * K, "exact")], [("/a", 100, 4 * K, "exact")]]


@pytest.mark.parametrize("cached", [True, False])
def test_whoever_suspends_a_device_passes_on_the_bios_of_others(stacked, joined, cached):
    """As on dm-delay. None of them has a completion."""
    c, count = stacked, 600
    for n in range(count):
        pages = [Range(A, n * 4 * K, 4 * K)] if cached else []
        write = {"opf": Opf.WRITE, "ranges": pages}
        # A worker passes on the first while it is alone, which shows where the device lies.
        queued, released, by = (1000 + n, 10_000 + n * 1000, BOB) if n else (100, 101, WORKER)
        c.bio_queue(queued, ALICE, sector=8 * n, size=4 * K, disk=DM, **write)
        passed_on(c, released, by, None, 2048 + 8 * n, 4 * K, **write)
    ops = joined(c)
    assert [op["incomplete"] for op in ops.select("block", device="dm-0")] == [False] * count
    pairs = [(op, ops.causes(op)[0][0]) for op in ops.select("block", device="vda")]
    assert [lower["sector"] - upper["sector"] for lower, upper in pairs] == [2048] * count


def test_a_users_own_write_is_not_taken_for_one_that_a_device_held(stacked, joined):
    c = stacked
    for time, by, below in (100, WORKER, 2056), (2000, BOB, 90_000):
        direct(c, ALICE, A, 4 * K, "pwrite64", time, time + 1500)
        bio = c.bio_queue(time + 5, ALICE, sector=8, size=4 * K, opf=Opf.WRITE, disk=DM)
        passed_on(c, time + 100, by, None, below, 4 * K, opf=Opf.WRITE)
        c.bio_complete(time + 1400, id=bio, opf=Opf.WRITE, disk=DM)
    assert joined(c).one("block", sector=90_000)["causes"] == []


def test_a_remap_with_two_possible_parents_is_inferred(stacked, joined):
    c = stacked
    for task in ALICE, BOB:
        direct(c, task, A, 4 * K)
        bio = c.bio_queue(200, task, sector=8, size=4 * K, disk=DM)
        c.bio_complete(5000, id=bio, disk=DM)
    for time in 1000, 2000:
        passed_on(c, time, WORKER, 8, 2056, 4 * K)
    found = [owners(op) for op in joined(c).select("block", device="vda")]
    assert found == [[("/a", pid, 4 * K, "inferred")] for pid in (100, 200)]


def test_encrypted_writes_are_matched_by_position_once_that_is_known(stacked, joined):
    c = stacked
    later = [(1000, ALICE, A, 80), (1010, BOB, B, 160)]
    for time, task, file, sector in [(100, ALICE, A, 0), *later]:
        direct(c, task, file, 4 * K, "pwrite64", time, time + 850)
        bio = c.bio_queue(time + 5, task, sector=sector, size=4 * K, opf=Opf.WRITE, disk=DM)
        c.bio_complete(time + 800, id=bio, opf=Opf.WRITE, disk=DM)
    for time, sector in (200, 0), (1100, 160), (1110, 80):
        passed_on(c, time, WORKER, None, 4096 + sector, 4 * K, opf=Opf.WRITE, owner="kernel")
    found = [owners(op) for op in joined(c).select("block", device="vda")]
    a, b = [("/a", 100, 4 * K, "inferred")], [("/b", 200, 4 * K, "inferred")]
    assert found == [a, b, a]


def test_unrelated_io_is_not_taken_for_an_unannounced_child(stacked, joined):
    c = stacked
    direct(c, ALICE, A, 4 * K, "pwrite64")
    bio = c.bio_queue(200, ALICE, sector=0, size=4 * K, opf=Opf.WRITE, disk=DM)
    c.request(300, 400, WORKER, sector=8, size=4 * K, opf=Opf.WRITE, ranges=[Range(B, 0, 4 * K)])
    c.bio_complete(800, id=bio, opf=Opf.WRITE, disk=DM)
    request = joined(c).one("block", device="vda")
    assert (request["path"], request["causes"]) == ("/b", [])


def test_a_flush_below_a_stacked_write_is_flush_time(stacked, joined):
    c = stacked
    direct(c, ALICE, A, 4 * K, "pwrite64")
    bio = c.bio_queue(200, ALICE, sector=8, size=4 * K, opf=Opf.WRITE | Opf.PREFLUSH, disk=DM)
    empty_flush(c, 4000, WORKER)
    device_flush(c, 4100, 4200, ends=1)
    passed_on(c, 4300, WORKER, 8, 8, 4 * K, opf=Opf.WRITE)
    c.bio_complete(4900, id=bio, opf=Opf.WRITE, disk=DM)
    parts = joined(c).one("call")["breakdown_ns"]
    assert (parts["flush"], parts["data"]) == (4000, 700)


def test_multipath_passes_on_whole_requests(c, joined):
    c.disk_name(4, "dm-0", DM, stacked=True)
    direct(c, ALICE, A, 4 * K)
    bio = c.bio_queue(200, ALICE, sector=8, size=4 * K, disk=DM)
    upper = c.rq_issue(300, sector=8, size=4 * K, bios=[bio], disk=DM)
    c.block(Kind.RQ_REMAP, 310, DM, 8, sector=8, size=4 * K, id=66)
    c.rq_issue(320, sector=8, size=4 * K, id=66, bios=[67])
    c.rq_complete(700, id=66, sector=8, size=4 * K)
    c.rq_complete(710, id=upper, sector=8, size=4 * K, disk=DM)
    ops = joined(c)
    lower = ops.one("block", bottom=True)
    assert (lower["device"], owners(lower)) == ("vda", [("/a", 100, 4 * K, "exact")])
    assert askers(ops, lower) == [(100, "exact")]


def test_nothing_is_paired_across_lost_records(c, stap2chakra, tmp_path):
    """The end of one read and the start of its twin are lost: same sector, same ids."""
    c.frame_bytes = 0
    for start in 1000, 5000:
        direct(c, ALICE, A, 4 * K, start=start, end=start + 900)
        c.bio_queue(start + 100, ALICE, sector=8, size=4 * K, id=1)
        c.rq_issue(start + 200, sector=8, size=4 * K, id=2, bios=[1])
        c.rq_complete(start + 800, id=2, sector=8, size=4 * K)
    kept = [f for f in c.frames() if f.cpu or not 1500 < f.records[0].time < 5500]
    (tmp_path / "run.iot").write_bytes(join(kept))
    ops = Operations(stap2chakra, tmp_path / "run.iot")
    assert ops.one("call")["incomplete"]
    assert ops.one("block", incomplete=False)["stages_ns"] == dict.fromkeys("QGID") | {"C": 5800}
    assert all(link == "inferred" for op in ops.select("block") for _, link in ops.causes(op))


def test_a_device_may_stop_announcing_what_it_passes_on(stacked, joined):
    """As dm-delay does when a new table gives it a delay."""
    c = stacked
    for time, origin in (100, 8), (1000, None):
        direct(c, ALICE, A, 4 * K, start=time, end=time + 850)
        bio = c.bio_queue(time + 5, ALICE, sector=8, size=4 * K, disk=DM)
        passed_on(c, time + 100, WORKER, origin, 2056, 4 * K)
        c.bio_complete(time + 800, id=bio, disk=DM)
    found = [owners(op) for op in joined(c).select("block", device="vda")]
    assert found == [[("/a", 100, 4 * K, link)] for link in ("exact", "inferred")]


def test_a_chained_bio_without_a_completion_ends_with_its_last_child(stacked, joined):
    c = stacked
    direct(c, ALICE, A, 8 * K, "pwrite64")
    c.bio_queue(200, ALICE, sector=8, size=8 * K, opf=Opf.WRITE, disk=DM)
    passed_on(c, 210, ALICE, 8, 8, 4 * K, opf=Opf.WRITE)
    passed_on(c, 1000, ALICE, 16, 16, 4 * K, opf=Opf.WRITE)
    ops = joined(c)
    upper = ops.one("block", device="dm-0")
    assert (upper["incomplete"], upper["bytes_done"], upper["stages_ns"]["C"]) == (
        False,
        8 * K,
        1500,
    )
    assert ops.one("call")["breakdown_ns"]["data"] == 1300
