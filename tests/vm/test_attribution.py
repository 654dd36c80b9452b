# SPDX-License-Identifier: GPL-2.0-or-later
"""Ground truth: many processes at once, and every request checked against the files' extents."""

import collections
import json
import re

import pytest
from lib.extents import Extents, pages
from lib.guest import diskstats_change
from lib.operations import Operations

pytestmark = pytest.mark.every_architecture

MIB = 1 << 20

# Each is a process with a file of its own. "old" files exist before the capture.
JOBS = {
    "old-sequential": "rw=read bs=64k",
    "old-random": "rw=randread bs=4k io_size=512k",
    "old-mapped": "rw=randread bs=4k io_size=256k ioengine=mmap",
    "old-direct": "rw=randrw bs=16k direct=1",
    "old-libaio": "rw=randrw bs=16k direct=1 ioengine=libaio iodepth=8",
    "old-uring": "rw=randrw bs=16k direct=1 ioengine=io_uring iodepth=8",
    "old-uring-cached": "rw=randrw bs=16k ioengine=io_uring iodepth=4",
    "new-direct": "rw=write bs=1m direct=1",
    "new-synced": "rw=write bs=32k fsync=4",
    "new-dsync": "rw=write bs=64k sync=1",
    "new-left": "rw=randwrite bs=16k",
}

DISKS = "vda", "vdb", "nvme0n1", "sda"
PARTITION_START, VOLUME_START, CHUNK = 2048, 384, 128

# How each is made at $DEV, and the file system's sector for a sector of a bottom disk.
STACKS = {
    "disk": ("DEV=${SINGLE_QUEUE_DISK:-$NVME}", lambda disk, sector: sector),
    "linear": (
        f"""echo {PARTITION_START},, | sfdisk -q $DISK1
        wait_for test -b ${{DISK1}}1
        dm_linear volume ${{DISK1}}1 {VOLUME_START}""",
        lambda disk, sector: sector - PARTITION_START - VOLUME_START,
    ),
    "stripe": (
        "dm_stripe volume $DISK1 $DISK2",
        lambda disk, sector: (sector // CHUNK * 2 + (disk == "vdb")) * CHUNK + sector % CHUNK,
    ),
    "crypt": ("dm_crypt volume $DISK1", lambda disk, sector: sector),
    "multipath": ("dm_multipath volume $DISK1", lambda disk, sector: sector),
    # This kind of superblock is at the end of each disk.
    "raid1": (
        """modprobe raid1
        mdadm -q --create /dev/md0 --run --assume-clean --bitmap=none -e 1.0 -l1 -n2 $DISK1 $DISK2
        DEV=/dev/md0""",
        lambda disk, sector: sector,
    ),
}
CASES = """ext4-disk xfs-disk ext4-linear xfs-linear
    xfs-stripe ext4-crypt xfs-multipath ext4-raid1""".split()

PRELUDE = """
    echo 20 >/proc/sys/vm/dirty_writeback_centisecs
    echo 20 >/proc/sys/vm/dirty_expire_centisecs
    enable_io_uring || sed -i s/=io_uring/=libaio/ /tmp/jobs.fio
    head -c 2M /dev/urandom >/tmp/content
    clean() { awk '/^Dirty:/ { exit $2 > 512 }' /proc/meminfo; }
"""

CASE = """
    DEV=/dev/mapper/volume
    {stack}
    make_fs {fs} $DEV /mnt/t
    (cd /mnt/t && tee {old} </tmp/content >/dev/null)
    umount /mnt/t
    mount -t {fs} $DEV /mnt/t
    trace_start $OUT/{case}.iot
    diskstats {case}-before
    fio --directory=/mnt/t --output=$OUT/{case}.fio /tmp/jobs.fio
    wait_for clean
    sync
    fsfreeze -f /mnt/t
    diskstats {case}-after
    trace_stop
    fsfreeze -u /mnt/t
    filefrag -v -b512 /mnt/t/*-* >$OUT/{case}.extents
    umount /mnt/t
    [ ! -e /dev/mapper/volume ] || dmsetup remove volume
    rm -f /dev/mapper/volume
    [ ! -e ${{DISK1}}1 ] || wipefs -qa $DISK1
"""


@pytest.fixture(scope="module")
def out(guest):
    jobs = "[global] size=2m fallocate=none invalidate=0 "
    jobs += " ".join(f"[{name}] filename={name} {options}" for name, options in JOBS.items())
    script = f"tr ' ' '\\n' >/tmp/jobs.fio <<<'{jobs}'" + PRELUDE
    for case in CASES:
        fs, stack = case.split("-")
        old = " ".join(name for name in JOBS if name.startswith("old"))
        script += CASE.format(case=case, fs=fs, stack=STACKS[stack][0], old=old)
    return guest.run(script, timeout_s=1500)


class Run:
    def __init__(self, stap2chakra, out, case):
        self.out, self.case = out, case
        self.ops = Operations(stap2chakra, out / f"{case}.iot")
        self.summary = json.loads(stap2chakra("summary", out / f"{case}.iot").stdout)
        self.extents = Extents(out / f"{case}.extents")
        self.to_fs_sector = STACKS[case.split("-")[1]][1]
        jobs = re.findall(r"^(\S+): \(groupid.* pid=(\d+)", (out / f"{case}.fio").read_text(), re.M)
        self.pids = {f"/mnt/t/{name}": int(pid) for name, pid in jobs}
        assert len(self.pids) == len(JOBS)

    def bottom_requests(self):
        requests = self.ops.select("block", bottom=True)
        return [op for op in requests if op["device"] in DISKS and op["size_bytes"]]

    def bottom_pages(self):
        """Each 4 KiB that a disk moved: its request, its share, where that says it is, and truth."""
        for op in self.bottom_requests():
            for share in op["shares"]:
                start = op["sector"] + share["request_offset"] // 512
                for sector, offset, size in pages(start, share["size_bytes"]):
                    truth = self.extents.at(self.to_fs_sector(op["device"], sector))
                    claimed = share["file_offset"]
                    yield op, share, None if claimed is None else claimed + offset, size, truth


@pytest.fixture(scope="module", params=CASES)
def run(request, stap2chakra, out):
    return Run(stap2chakra, out, request.param)


def is_data(share):
    return share["class"] in ("syscall", "writeback", "mmap") and share["path"] is not None


def test_no_exact_share_is_wrong(run):
    checked = 0
    for op, share, offset, _, truth in run.bottom_pages():
        if share["link"] != "exact" or not (truth or is_data(share)):
            continue
        assert truth and is_data(share) and share["path"] == truth[0], (truth, op)
        assert offset in (None, truth[1]), (truth, op)
        assert share["pid"] == run.pids[truth[0]], op
        checked += 1
    assert checked > 500


def test_no_exact_cause_is_wrong(run):
    checked = 0
    for op in run.bottom_requests():
        paths = {share["path"] for share in op["shares"] if is_data(share)}
        if not all(map(is_data, op["shares"])):
            continue
        for call, link in run.ops.calls_above(op):
            if link == "exact" and call["syscall"] != "sync":
                assert call["path"] in paths and call["pid"] == run.pids[call["path"]], (call, op)
                assert call["start_ns"] <= op["start_ns"] + op["duration_ns"]
                checked += 1
    assert checked > 100


def test_file_data_has_the_right_file_and_process(run):
    moved, right = collections.Counter(), collections.Counter()
    for _, share, _, size, truth in run.bottom_pages():
        if truth:
            moved[truth[0]] += size
            if is_data(share) and (share["path"], share["pid"]) == (truth[0], run.pids[truth[0]]):
                right[truth[0]] += size
    assert set(moved) == set(run.pids)
    assert sum(right.values()) >= 0.99 * sum(moved.values()), moved - right


def test_attribution_adds_up_to_what_the_disks_moved(run):
    attribution = run.summary["attribution"]
    disks = [device for device in run.summary["devices"] if not device["stacked"]]
    total = sum(disk[op]["bytes"] for disk in disks for op in ("read", "write"))
    assert sum(attribution.values()) == total
    assert attribution["unknown_bytes"] <= 0.01 * total
    for kind in "syscall", "writeback", "journal", "mmap":
        assert attribution[f"{kind}_bytes"] > 0, kind
    if run.summary["loss"]["missing_frames"]:
        return
    for disk in (disk for disk in disks if disk["name"] in DISKS):
        change = diskstats_change(run.out, disk["name"], f"{run.case}-before", f"{run.case}-after")
        # The capture starts earlier and ends later, and md marks its mirrors clean when idle.
        for op in "read", "write":
            assert 0 <= disk[op]["bytes"] - change[f"{op}_sectors"] * 512 <= MIB // 4, disk["name"]


def test_asynchronous_requests_run_from_submission_to_completion(run):
    loss = run.summary["loss"]
    for name in "old-libaio", "old-uring":
        calls = run.ops.select("call", path=f"/mnt/t/{name}")
        calls = [op for op in calls if op["op"] in ("read", "write")]
        offsets, expected = sorted(op["offset"] for op in calls), list(range(0, 2 * MIB, 16384))
        assert offsets == expected or (loss["missing_frames"] and set(offsets) < set(expected))
        sure = [op for op in calls if not op["unsure"]]
        ended = [op for op in sure if not op["incomplete"]]
        # The kernel skips a kprobe that interrupts another.
        assert len(sure) - len(ended) <= loss["skipped_probes"]
        assert all(op["result"] == 16384 and op["breakdown_ns"]["data"] > 0 for op in ended)


def test_a_sync_waits_for_its_data_the_journal_and_a_flush(run):
    syncs = run.ops.select("call", path="/mnt/t/new-synced", syscall="fsync")
    writes = run.ops.select("call", path="/mnt/t/new-dsync", op="write")
    for calls in syncs, writes:
        assert len(calls) >= 15
        for part in "data", "flush":
            assert sum(call["breakdown_ns"][part] > 0 for call in calls) > len(calls) / 2, part
        assert any(call["breakdown_ns"]["journal"] for call in calls)
    # One job's commit also serves the other, which need not wait for it if it had no CPU meanwhile.
    both = syncs + writes
    assert sum(call["breakdown_ns"]["journal"] > 0 for call in both) > len(both) / 3
