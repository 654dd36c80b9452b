# SPDX-License-Identifier: GPL-2.0-or-later
"""Crowds in the block layer are joined rightly, or are unknown and name the cap that they met."""

import pytest
from lib.capture import Capture, File, Kind, Mode, Opf, Range, Task, dev
from lib.traced import Traced

K = 1024
ALICE, WORKER = Task(100), Task(9)
A = File(11)
DM = dev(253, 0)


@pytest.fixture
def c():
    capture = Capture()
    capture.thread(1, ALICE, "alice")
    capture.thread(1, WORKER, "kworker/0:1", kernel=True)
    capture.disk_name(3, "vda")
    capture.disk_name(3, "dm-0", DM, bio_based=True, stacked=True)
    return capture


@pytest.fixture
def traced(stap2chakra, tmp_path):
    return lambda capture: Traced(stap2chakra, capture.write(tmp_path / "run.iot"))


def caps(run):
    return set(run.summary["caps"])


def test_many_readers_of_one_sector_each_get_their_own_request(c, traced):
    tasks = [Task(1000 + n) for n in range(1500)]
    for n, task in enumerate(tasks):
        c.call(100, 90_000, task, "pread64", A, size=4 * K, offset=0, mode=Mode.DIRECT)
        bio = c.bio_queue(200 + n, task, sector=8, size=4 * K)
        rq = c.rq_issue(10_000 + n, sector=8, size=4 * K, bios=[bio])
        c.rq_complete(20_000 + n, id=rq, sector=8, size=4 * K)
    run = traced(c)
    found = [(op["pid"], op["stages_ns"]["C"]) for op in run.operations.select("block")]
    assert found == [(task.tid, 20_000 + n) for n, task in enumerate(tasks)]
    assert not caps(run) and run.summary["inferred_bytes"] == 0


@pytest.mark.parametrize("announced", [True, False])
def test_a_parent_behind_very_many_held_bios_is_found_or_unknown(c, traced, announced):
    """Only a child that comes unannounced is compared with them all."""
    for n in range(17_000):
        c.bio_queue(100 + n, Task(200), sector=8 * n, size=4 * K, opf=Opf.WRITE, disk=DM)
    c.bio_queue(20_000, ALICE, sector=10**6, size=8 * K, opf=Opf.WRITE, disk=DM)
    where = dict(sector=2 * 10**6, size=4 * K, opf=Opf.WRITE)
    if announced:
        c.block(Kind.BIO_REMAP, 30_000, DM, 10**6, id=7, task=WORKER, **where)
    c.bio_queue(30_000, WORKER, id=7, **where)
    c.rq_complete(30_100, id=c.rq_issue(30_001, bios=[7], **where), **where)
    run = traced(c)
    written = {p["comm"]: p["device_write_bytes"] for p in run.summary["processes"]}
    if announced:
        assert written["alice"] == 4 * K and not caps(run)
    else:
        assert run.summary["attribution"]["unknown_bytes"] == 4 * K and caps(run) == {"search"}


def test_a_request_with_too_many_owners_is_unknown_from_there_on(c, traced):
    count = 5000
    for n in range(count):
        c.bio_queue(100 + n, ALICE, sector=8 * n, size=4 * K, ranges=[Range(A, 8 * K * n, 4 * K)])
    rq = c.rq_issue(9000, sector=0, size=4 * K * count)
    c.rq_complete(9900, id=rq, sector=0, size=4 * K * count)
    run = traced(c)
    assert run.summary["attribution"]["unknown_bytes"] == 4 * K * (count - 4095)
    assert caps(run) == {"shares"}


def test_one_sync_of_very_many_requests_is_whole(c, traced):
    count = 400_000
    c.call(100, 1000 + 10 * count, ALICE, "fsync", A)
    for n in range(count):
        time, where = 1000 + 10 * n, dict(sector=16 * n, size=4 * K, opf=Opf.WRITE)
        bio = c.bio_queue(time, ALICE, ranges=[Range(A, 8 * K * n, 4 * K)], **where)
        c.rq_complete(time + 5, id=c.rq_issue(time, bios=[bio], **where), **where)
    run = traced(c)
    assert run.summary["loss"]["complete"] and not caps(run)
    assert run.summary["syscalls"]["fsync"]["breakdown_ns"]["data"] == 5 * count
