# SPDX-License-Identifier: GPL-2.0-or-later
"""Stacks that hand bios down, split them, add I/O of their own, or keep their data in a file."""

import collections
import json

import pytest
from lib.capture import DISK, Capture, File, Kind, Mode, Opf, Range, Task, dev
from lib.summary import row
from lib.traced import Traced

K = 1024
ALICE, BOB, WORKER, RAID, JBD2 = Task(100), Task(200), Task(9), Task(10), Task(11)
A, B = File(11), File(12)
SECOND, THIRD = dev(254, 16), dev(254, 32)
DM, MD, NVME, LOOP = dev(253, 0), dev(9, 0), dev(259, 1), dev(7, 0)
STACKS = {DM: "dm-0", MD: "md0"}


@pytest.fixture
def c():
    capture = Capture()
    capture.thread(1, ALICE, "alice")
    capture.thread(1, BOB, "bob")
    for task, comm in (WORKER, "kworker/0:1"), (RAID, "md0_raid5"), (JBD2, "jbd2/vda-8"):
        capture.thread(1, task, comm, kernel=True)
    capture.file_name(2, A, "/a")
    capture.file_name(2, B, "/b")
    for disk, name in (DISK, "vda"), (SECOND, "vdb"), (THIRD, "vdc"), (LOOP, "loop0"):
        capture.disk_name(3, name, disk)
    for disk, name in STACKS.items():
        capture.disk_name(3, name, disk, bio_based=True, stacked=True, serial=5)
    capture.disk_name(3, "nvme0n1", NVME, bio_based=True)
    return capture


@pytest.fixture
def traced(stap2chakra, tmp_path):
    return lambda capture: Traced(stap2chakra, capture.write(tmp_path / "run.iot"))


def write(c, task, file, disk, sector, size, start=100, end=9000, completes=True, **queue):
    """A direct write, and its bio on the top device."""
    c.call(start, end + 10, task, "pwrite64", file, size=size, offset=0, mode=Mode.DIRECT)
    bio = c.bio_queue(start + 10, task, sector=sector, size=size, opf=Opf.WRITE, disk=disk, **queue)
    if completes:
        c.bio_complete(end, id=bio, opf=Opf.WRITE, disk=disk)
    return bio


def below(c, time, task, disk, sector, size, origin=None, opf=Opf.WRITE, queued=True, **queue):
    """A bio and its request of 100 ns. origin is the device and sector that a remap names."""
    bio = queue.pop("id", None) or c.new_id()
    where = dict(sector=sector, size=size, opf=opf, disk=disk)
    if origin:
        c.block(Kind.BIO_REMAP, time, *origin, id=bio, task=task, **where)
    if queued:
        c.bio_queue(time, task, id=bio, **where, **queue)
    c.block(Kind.RQ_GET, time, **where)
    c.rq_complete(time + 101, id=c.rq_issue(time + 1, bios=[bio], **where), **where)


def owned(run, op=None):
    """The disks' bytes, by process, file and the device that added them."""
    found = collections.Counter()
    for request in run.operations.select("block", bottom=True):
        for share in request["shares"] if op in (None, request["op"]) else ():
            found[share["comm"], share["path"], share["added_by"]] += share["size_bytes"]
    return +found


def totals(run, name):
    device = row(run.summary["devices"], name=name)
    return device["stacked"], *(device["write"][key] for key in ("count", "bytes", "incomplete"))


@pytest.mark.parametrize("disk, name", [(NVME, "nvme0n1"), (MD, "md0")])
def test_a_bio_that_is_handed_down_needs_no_queue_event_and_no_completion(c, traced, disk, name):
    bio = write(c, ALICE, A, disk, 8, 4 * K, completes=False)
    below(c, 200, ALICE, DISK, 2056, 4 * K, (disk, 8), queued=False, id=bio)
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 4 * K}
    assert totals(run, name) == (True, 1, 4 * K, 0)
    assert [(e["devname"], e["sector"]) for e in run.events("rq_complete")] == [("vda", 2056)]
    call = run.operations.one("call")
    assert (call["breakdown_ns"]["data"], len(call["waits"])) == (191, 1)


def test_the_pieces_of_a_bio_that_is_handed_down_are_bios_that_nothing_has_announced(c, traced):
    """As on RAID0 before Linux 5.14. The first is in its request before the rest shows its id."""
    bio = write(c, ALICE, A, MD, 0, 192 * K, completes=False)
    for n, disk in enumerate([DISK, SECOND, DISK]):
        own = bio if n == 2 else None
        below(c, 200 + n, ALICE, disk, n // 2 * 128, 64 * K, (MD, n * 128), queued=False, id=own)
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 192 * K}
    assert totals(run, "md0") == (True, 1, 192 * K, 0)


def test_a_bio_that_is_handed_down_and_queued_all_the_same_counts_once(c, traced):
    bio = write(c, ALICE, A, MD, 8, 4 * K)
    below(c, 200, ALICE, DISK, 8, 4 * K, (MD, 8), id=bio)
    run = traced(c)
    assert [totals(run, name) for name in ("md0", "vda")] == [(s, 1, 4 * K, 0) for s in (1, 0)]


@pytest.mark.parametrize("remapped", [250, 600], ids=["before-the-first-ends", "after"])
def test_a_bio_whose_last_piece_is_queued_ends_by_itself(c, traced, remapped):
    """As on RHEL 8's RAID0. Bob's bio, between the pieces, shows that md0 queues what it sends."""
    write(c, ALICE, A, MD, 0, 128 * K)
    write(c, BOB, B, MD, 1024, 4 * K, start=150)
    below(c, 200, ALICE, DISK, 0, 64 * K, (MD, 0), queued=False)
    below(c, 220, BOB, DISK, 512, 4 * K, (MD, 1024))
    last, where = c.new_id(), dict(sector=0, size=64 * K, opf=Opf.WRITE, disk=SECOND)
    c.block(Kind.BIO_REMAP, remapped, MD, 128, id=last, task=ALICE, **where)
    below(c, 600, ALICE, SECOND, 0, 64 * K, id=last)
    run = traced(c)
    assert totals(run, "md0") == (True, 2, 132 * K, 0)
    assert run.operations.one("block", device="md0", sector=0)["stages_ns"]["C"] == 9000


def test_a_bio_whose_path_fails_is_done_on_the_other(c, traced):
    bio = write(c, ALICE, A, NVME, 8, 4 * K, completes=False)
    c.block(Kind.BIO_REMAP, 200, NVME, 8, sector=8, size=4 * K, opf=Opf.WRITE, id=bio, task=ALICE)
    rq = c.rq_issue(210, sector=8, size=4 * K, opf=Opf.WRITE, bios=[bio])
    c.rq_complete(3000, id=rq, sector=8, size=0, opf=Opf.WRITE)
    below(c, 4000, WORKER, SECOND, 8, 4 * K, (NVME, 8), queued=False, id=bio)
    run = traced(c)
    found = [totals(run, name)[1:] for name in ("nvme0n1", "vda", "vdb")]
    assert found == [(1, 4 * K, 0), (1, 0, 0), (1, 4 * K, 0)]
    assert run.operations.one("block", device="nvme0n1")["stages_ns"]["C"] == 4101


def test_the_completion_of_a_piece_is_not_another_write(c, traced):
    write(c, ALICE, A, MD, 0, 128 * K)
    below(c, 200, ALICE, DISK, 0, 64 * K, (MD, 0))
    below(c, 210, ALICE, SECOND, 0, 64 * K, (MD, 128))
    c.bio_complete(400, id=c.new_id(), sector=0, size=64 * K, opf=Opf.WRITE, disk=MD)
    run = traced(c)
    assert totals(run, "md0") == (True, 1, 128 * K, 0)
    assert run.summary["loss"]["unmatched_completions"] == 0


def test_a_mirrors_second_copy_is_the_files_and_is_added_by_the_array(c, traced):
    write(c, ALICE, A, MD, 8, 4 * K)
    for disk in DISK, SECOND:
        below(c, 200, ALICE, disk, 8, 4 * K, (MD, 8))
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 4 * K, ("alice", "/a", "md0"): 4 * K}
    assert run.summary["stack_bytes"] == 4 * K


def test_a_dm_mirror_announces_neither_copy(c, traced):
    write(c, ALICE, A, DM, 8, 4 * K)
    for disk in DISK, SECOND:
        below(c, 200, WORKER, disk, 8, 4 * K)
    assert owned(traced(c)) == {("alice", "/a", None): 4 * K, ("alice", "/a", "dm-0"): 4 * K}


def stripe_page(c, time, disk, row_sector, origin, opf=Opf.WRITE):
    below(c, time, RAID, disk, row_sector, 4 * K, (MD, origin), opf, owner="kernel")


@pytest.mark.parametrize("parity_first", [False, True])
def test_parity_and_the_reads_for_it_belong_to_the_write_in_their_row(c, traced, parity_first):
    """Bob's write is at sector 0, where each parity page says that it comes from."""
    write(c, BOB, B, MD, 0, 4 * K)
    write(c, ALICE, A, MD, 80_000, 4 * K, start=150)
    for time, row_sector, sector in (1000, 0, 0), (3000, 40_000, 80_000):
        stripe_page(c, time, SECOND, row_sector, sector + 128, Opf.READ)
        stripe_page(c, time + 500, DISK, row_sector, sector)
        stripe_page(c, time + 500 + (-1 if parity_first and sector else 1), THIRD, row_sector, 0)
    run = traced(c)
    added = {(comm, None, "md0"): 4 * K for comm in ("alice", "bob")}
    assert owned(run, "read") == added
    assert owned(run, "write") == added | {("alice", "/a", None): 4 * K, ("bob", "/b", None): 4 * K}
    assert run.summary["attribution"]["syscall_bytes"] == 24 * K


def test_small_writes_share_a_stripes_page(c, traced):
    write(c, ALICE, A, MD, 800, K)
    write(c, BOB, B, MD, 802, 2 * K)
    stripe_page(c, 1000, DISK, 400, 800)
    assert owned(traced(c)) == {
        ("alice", "/a", None): K,
        ("bob", "/b", None): 2 * K,
        ("alice", None, "md0"): K,
    }


@pytest.mark.parametrize("stripe, into", [(4000, 8), (2, 64)], ids=["far off", "in another row"])
def test_a_resync_is_not_put_down_to_a_write_that_waits(c, traced, stripe, into):
    """Chunks have 128 sectors, and a stripe has two of data."""
    write(c, BOB, B, MD, 8, 4 * K)
    write(c, ALICE, A, MD, 264, 4 * K)
    stripe_page(c, 500, SECOND, 8, 136, Opf.READ)
    stripe_page(c, 600, DISK, 8, 8)
    start = 256 * stripe + into
    for n, (disk, origin) in enumerate([(DISK, start), (SECOND, start + 128), (THIRD, 0)]):
        stripe_page(c, 1000 + n, disk, 128 * stripe + into, origin, Opf.READ)
    assert owned(traced(c), "read") == {
        ("md0_raid5", None, None): 12 * K,
        ("bob", None, "md0"): 4 * K,
    }


def test_a_stripes_page_under_dm_is_not_taken_for_the_write_of_its_size(c, traced):
    """LVM's RAID5 makes no remap events, so nothing tells data from parity."""
    write(c, ALICE, A, DM, 8, 4 * K)
    below(c, 500, RAID, THIRD, 8, 4 * K, owner="kernel")
    assert owned(traced(c)) == {("md0_raid5", None, None): 4 * K}


def test_an_arrays_superblock_belongs_to_the_latest_write(c, traced):
    write(c, ALICE, A, MD, 8, 4 * K)
    below(c, 200, ALICE, DISK, 2056, 4 * K, (MD, 8))
    for time in 20_000, 60 * 10**9:
        below(c, time, RAID, DISK, 8, 512, opf=Opf.WRITE | Opf.META | Opf.FUA, owner="kernel")
    assert owned(traced(c)) == {
        ("alice", "/a", None): 4 * K,
        ("alice", None, "md0"): 512,
        ("md0_raid5", None, None): 512,
    }


def test_a_snapshots_copy_belongs_to_the_write_that_it_holds(c, traced):
    """Alice's chunk has been copied before. The copy's page begins like an XFS log buffer."""
    write(c, ALICE, A, DM, 8, 4 * K)
    write(c, BOB, B, DM, 80, 4 * K, start=150)
    below(c, 1000, WORKER, DISK, 80, 4 * K, opf=Opf.READ, owner="kernel")
    below(c, 2000, WORKER, SECOND, 16, 4 * K, owner="log")
    below(c, 3000, WORKER, DISK, 80, 4 * K)
    below(c, 4000, WORKER, DISK, 8, 4 * K)
    run = traced(c)
    assert owned(run) == {
        ("alice", "/a", None): 4 * K,
        ("bob", "/b", None): 4 * K,
        ("bob", None, "dm-0"): 8 * K,
    }
    assert row(run.summary["files"], path="/b")["device_write_bytes"] == 4 * K
    assert run.summary["attribution"]["journal_bytes"] == 0


def test_the_finding_of_amplification_names_the_stack(c, stap2chakra):
    for n in range(1, 33):
        time, sector = n * 10**8, n * 8000
        write(c, ALICE, A, DM, sector, 4 * K, start=time, end=time + 10**7)
        for at, disk, opf in (1000, DISK, Opf.READ), (4 * 10**6, SECOND, Opf.WRITE):
            facts = dict(sector=sector, size=64 * K, opf=opf, disk=disk, owner="kernel")
            c.request(time + at, time + at + 3 * 10**6, WORKER, **facts)
        below(c, time + 9 * 10**6, WORKER, DISK, sector, 4 * K)
    report = json.loads(stap2chakra("report", "--json", "-", input=bytes(c)).stdout)
    (found,) = report["findings"]
    assert (found["kind"], found["comm"]) == ("write-amplification", "alice")
    assert (
        "33.0 times" in found["evidence"] and "97% of that was added by dm-0" in found["evidence"]
    )
    assert "storage stack" in found["advice"]


def test_an_origin_and_its_snapshot_both_copy_from_one_disk_to_the_other(c, traced):
    snapshot = dev(253, 1)
    c.disk_name(3, "dm-1", snapshot, bio_based=True, stacked=True)
    steps = [(ALICE, A, DM, DISK), (BOB, B, snapshot, SECOND)] * 2
    for n, (task, file, volume, target) in enumerate(steps, 1):
        time, sector, chunk = 10_000 * n, 800 * n, 8 * n
        write(c, task, file, volume, sector, K, start=time, end=time + 5000)
        below(c, time + 1000, WORKER, DISK, sector, 4 * K, opf=Opf.READ, owner="kernel")
        below(c, time + 2000, WORKER, SECOND, chunk, 4 * K, owner="kernel")
        below(c, time + 3000, WORKER, target, sector if target == DISK else chunk, K)
    assert owned(traced(c)) == {
        ("alice", "/a", None): 2 * K,
        ("alice", None, "dm-0"): 16 * K,
        ("bob", "/b", None): 2 * K,
        ("bob", None, "dm-1"): 16 * K,
    }


def test_a_cleared_block_belongs_to_the_write_that_does_not_fill_it(c, traced):
    write(c, ALICE, A, DM, 0, 128 * K)
    write(c, BOB, B, DM, 1032, 4 * K, start=150)
    below(c, 1000, WORKER, DISK, 2048, 64 * K, owner="kernel")
    below(c, 2000, WORKER, DISK, 2056, 4 * K)
    for n, sector in enumerate([4096, 8192]):
        below(c, 3000 + n, WORKER, DISK, sector, 64 * K)
    assert owned(traced(c)) == {
        ("alice", "/a", None): 128 * K,
        ("bob", "/b", None): 4 * K,
        ("bob", None, "dm-0"): 64 * K,
    }


def test_direct_writes_that_are_alike_are_told_apart_by_their_memory(c, traced):
    for task, file, sector in (ALICE, A, 0), (BOB, B, 1024):
        write(c, task, file, DM, sector, 128 * K, memory=task.tid)
    for n, task in enumerate([BOB, ALICE, BOB, ALICE]):
        below(c, 1000 + n, WORKER, DISK, 4096 + 128 * n, 64 * K, memory=task.tid)
    requests = traced(c).operations.select("block", device="vda")
    assert [op["path"] for op in requests] == ["/b", "/a", "/b", "/a"]


def test_a_workers_io_on_a_disk_with_files_of_its_own_is_no_stacks(c, traced):
    c.request(10, 50, BOB, sector=0, size=4 * K, ranges=[Range(B, 0, 4 * K)], disk=SECOND)
    write(c, ALICE, A, DM, 8, 4 * K)
    below(c, 1000, WORKER, SECOND, 2048, 64 * K, owner="kernel")
    assert owned(traced(c), "write") == {("kworker/0:1", None, None): 64 * K}


def loop_write(c, time, task, file, sector, backing, shift=0):
    c.call(time, time + 900, task, "pwrite64", file, size=4 * K, offset=0, mode=Mode.DIRECT)
    c.request(time + 10, time + 800, task, sector=sector, size=4 * K, opf=Opf.WRITE, disk=LOOP)
    if backing:
        c.page(time + 100, WORKER, "dirty", backing, offset=shift + sector * 512)


@pytest.mark.parametrize("shift", [0, 1024 * K])
def test_a_backing_files_writeback_belongs_to_the_loop_devices_writers(c, traced, shift):
    image = File(99)
    c.file_name(2, image, "/image")
    c.request(10, 50, ALICE, sector=800, size=4 * K, disk=LOOP)  # before the file shows
    loop_write(c, 1000, ALICE, A, 800, image, shift)
    loop_write(c, 2000, ALICE, A, 8, image, shift)
    loop_write(c, 3000, BOB, B, 16, image, shift)
    pages = [Range(image, shift + 4 * K, 8 * K)]
    c.request(10**10, 10**10 + 99, WORKER, sector=64, size=8 * K, opf=Opf.WRITE, ranges=pages)
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 4 * K, ("bob", "/b", None): 4 * K}
    assert totals(run, "loop0") == (True, 3, 12 * K, 0)


@pytest.mark.parametrize("backing", [None, File(99, dev(0, 52))], ids=["tmpfs", "nfs"])
def test_a_loop_device_whose_file_is_on_no_disk_is_the_bottom(c, traced, backing):
    loop_write(c, 1000, ALICE, A, 8, backing)
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 4 * K}
    assert totals(run, "loop0") == (False, 1, 4 * K, 0)


@pytest.mark.parametrize("first_issue", [400, 1500])
def test_a_direct_loop_device_passes_requests_on_in_the_order_of_issue(c, traced, first_issue):
    write = dict(size=64 * K, opf=Opf.WRITE)
    c.request(100, 5000, ALICE, sector=8, issue=first_issue, disk=LOOP, **write)
    c.request(200, 5000, BOB, sector=8000, issue=300, disk=LOOP, **write)
    c.request(1000, 3000, WORKER, sector=50_001, **write)
    c.request(2000, 3000, WORKER, sector=90_001, **write)
    below = traced(c).operations.select("block", device="vda")
    assert {op["sector"]: op["comm"] for op in below} == {50_001: "bob", 90_001: "alice"}


def test_a_backing_files_reads_belong_to_the_loop_devices_reader(c, traced):
    image = File(99)
    c.file_name(2, image, "/image")
    c.call(100, 9000, ALICE, "pread64", A, size=4 * K, offset=0)
    c.request(200, 5000, ALICE, sector=8, size=4 * K, ranges=[Range(A, 0, 4 * K)], disk=LOOP)
    c.page(300, WORKER, "add", image, offset=4 * K, size=16 * K)
    c.request(400, 900, WORKER, sector=64, size=16 * K, ranges=[Range(image, 4 * K, 16 * K)])
    assert owned(traced(c)) == {("alice", "/a", None): 4 * K, ("alice", "/image", None): 12 * K}


def test_a_number_that_another_disk_takes_is_another_device(c, traced):
    write(c, ALICE, A, DM, 8, 4 * K, end=1000)
    c.disk_name(2000, "dm-0", DM, bio_based=True, stacked=True, serial=5)
    write(c, ALICE, A, DM, 8, 4 * K, start=3000, end=4000)
    c.disk_name(5000, "dm-0", DM, bio_based=True, stacked=True, serial=6)
    write(c, BOB, B, DM, 8, 4 * K, start=6000)
    run = traced(c)
    assert [totals(run, name)[1] for name in ("dm-0", "dm-0#2")] == [2, 1]


def tree(c, time, task, size=16 * K):
    opf = Opf.WRITE | Opf.META
    c.request(time, time + 50, task, sector=9000, size=size, opf=opf, owner="cache")


@pytest.mark.parametrize("fs_type", ["btrfs", ""], ids=["typed", "as released"])
def test_btrfs_trees_belong_to_the_syncer_or_to_the_transactions_writers(c, traced, fs_type):
    for time, task, ino, size in (100, ALICE, 1, 4 * K), (1000, BOB, 2, 12 * K):
        file = File(ino, dev(0, 31))
        c.file_name(2, file, f"/{ino}", fs_type=fs_type)
        c.call(time, time + 500, task, "pwrite64", file, size=size, offset=0, mode=Mode.DIRECT)
        c.request(time + 10, time + 99, task, sector=ino * 80, size=size, opf=Opf.WRITE)
    c.call(2000, 2900, ALICE, "fsync", File(1, dev(0, 31)))
    tree(c, 2100, ALICE, 32 * K)
    for n in range(8):
        tree(c, 5000 + 100 * n, WORKER)
    added = {key[0]: size for key, size in owned(traced(c)).items() if key[1:] == (None, "btrfs")}
    assert added == {"alice": 64 * K, "bob": 96 * K}


def test_btrfs_trees_that_no_data_changed_are_metadata(c, traced):
    tree(c, 100, WORKER)
    summary = traced(c).summary
    assert (summary["attribution"]["metadata_bytes"], summary["stack_bytes"]) == (16 * K, 0)


def test_rhel_7s_raid0_names_the_wrong_sector_as_the_origin(c, traced):
    """It is the new one, where another's bio may be."""
    ours = write(c, ALICE, A, MD, 1408, 4 * K, completes=False)
    theirs = write(c, BOB, B, MD, 640, 8 * K, start=101, completes=False)
    below(c, 200, ALICE, DISK, 640, 4 * K, origin=(MD, 640), queued=False, id=ours)
    below(c, 400, BOB, SECOND, 256, 8 * K, origin=(MD, 256), queued=False, id=theirs)
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 4 * K, ("bob", "/b", None): 8 * K}
    assert totals(run, "md0") == (True, 2, 12 * K, 0)


def test_rhel_7s_md_linear_hands_bios_down_with_no_remap(c, traced):
    ours = write(c, ALICE, A, MD, 1000, 4 * K, completes=False)
    theirs = write(c, BOB, B, MD, 1008, 8 * K, start=101, completes=False)
    merged = dict(sector=40, size=12 * K, opf=Opf.WRITE)
    c.rq_complete(300, id=c.rq_issue(200, bios=[ours, theirs], **merged), **merged)
    run = traced(c)
    assert owned(run) == {("alice", "/a", None): 4 * K, ("bob", "/b", None): 8 * K}
    assert totals(run, "md0") == (True, 2, 12 * K, 0)
