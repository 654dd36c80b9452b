# SPDX-License-Identifier: GPL-2.0-or-later
"""Block requests, against the files' extents and the kernel's own counters."""

import re

import pytest
from lib.guest import diskstats_change
from lib.summary import row
from lib.traced import Traced

pytestmark = pytest.mark.oldest_and_newest

SCRIPT = """
    make_fs ext4 $DISK1 /mnt/a
    for name in cached direct; do
        head -c 1M /dev/urandom >/mnt/a/$name
        filefrag -sve -b512 /mnt/a/$name >$OUT/$name.extents
        dd if=/mnt/a/$name iflag=nocache count=0 status=none
    done
    stat -c %i /mnt/a/direct >$OUT/direct.ino
    sync

    trace_start $OUT/files.iot
    dd if=/mnt/a/cached of=/dev/null bs=32k count=32 status=none
    dd if=/mnt/a/cached of=/dev/null bs=64k count=16 status=none
    dd if=/mnt/a/direct of=/dev/null bs=128k count=8 iflag=direct status=none
    umount /mnt/a
    dm_linear linear $DISK2 2048
    make_fs xfs /dev/mapper/linear /mnt/b
    dd if=/dev/zero of=/mnt/b/logged bs=4k count=1 conv=fsync status=none
    dev_number /dev/mapper/linear >$OUT/linear.dev
    umount /mnt/b
    trace_stop

    dm_create broken "0 2048 error"
    trace_start $OUT/disks.iot
    diskstats before
    for disk in $DISK1 $NVME /dev/mapper/linear; do
        dd if=/dev/zero of=$disk bs=16k seek=100 count=20 oflag=direct conv=notrunc status=none
        dd if=$disk of=/dev/null bs=4k skip=7 count=30 iflag=direct status=none
    done
    diskstats after
    dd if=/dev/mapper/broken of=/dev/null bs=4k count=1 iflag=direct 2>/dev/null || true
    trace_stop
"""

EIO = 5


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


@pytest.fixture(scope="module")
def files(out, stap2chakra):
    return Traced(stap2chakra, out / "files.iot")


@pytest.fixture(scope="module")
def disks(out, stap2chakra):
    return Traced(stap2chakra, out / "disks.iot")


def extent_sectors(path):
    """From filefrag's table, which is FIEMAP's."""
    extents = re.findall(r"^ *\d+: +\d+\.\. *\d+: +(\d+)\.\. *(\d+):", path.read_text(), re.M)
    sectors = sorted(s for first, last in extents for s in range(int(first), int(last) + 1))
    assert len(sectors) == 2048
    return sectors


def caused_by_reads(run, name, size):
    reads = run.graph.select("FS", op="READ", pathname=f"/mnt/a/{name}", size_bytes=size)
    assert len(reads) == 2**20 // size
    nodes = {node.id: node for read in reads for node in run.graph.descendants(read)}
    return list(nodes.values())


def sectors_of(nodes):
    blocks = [node for node in nodes if node.level == "BLOCK"]
    return sorted(s for node in blocks for s in range(node.lba, node.lba + node.nr_sectors))


def test_a_cold_read_fetches_the_files_extents_through_the_cache(out, files):
    caused = caused_by_reads(files, "cached", 32768)
    assert {n.op for n in caused if n.level == "PAGE"} == {
        "READAHEAD_SYNC",
        "READAHEAD_ASYNC",
        "ADD_TO_CACHE",
    }
    added = [n for n in caused if n.op == "ADD_TO_CACHE"]
    pages = sorted(p for n in added for p in range(n.page_index, n.page_index + n.nr_pages))
    assert pages == list(range(256))
    assert sectors_of(caused) == extent_sectors(out / "cached.extents")


def test_a_warm_read_causes_nothing(files):
    assert caused_by_reads(files, "cached", 65536) == []


def test_a_direct_read_has_requests_and_no_pages(out, files):
    caused = caused_by_reads(files, "direct", 131072)
    ino = int((out / "direct.ino").read_text())
    assert {(node.level, node.attr["inode"]) for node in caused} == {("BLOCK", ino)}
    assert sectors_of(caused) == extent_sectors(out / "direct.extents")
    dumped = files.events("rq_complete", ino=ino, devname="vda")
    assert sum(event["bytes_done"] for event in dumped) == 2**20


def test_a_file_system_that_is_loaded_later_is_hooked(out, files):
    dev = (out / "linear.dev").read_text().strip().replace(":", ",")
    assert "xfs_log_force" in files.events("header")[-1]["hooks"]
    assert files.events("log_force", dev=dev)
    assert files.events("bio_queue", dev=dev, owner="log")


@pytest.mark.parametrize("name", ["vda", "nvme0n1", "dm-0", "vdb"])
def test_a_devices_totals_are_those_of_diskstats(out, disks, name):
    change = diskstats_change(out, name, "before", "after")
    device = row(disks.summary["devices"], name=name)
    assert (change["reads"], change["writes"]) == (30, 20)
    for op in "read", "write":
        assert device[op]["count"] == change[f"{op}s"]
        assert device[op]["bytes"] == change[f"{op}_sectors"] * 512


@pytest.mark.parametrize(
    "name, event, start",
    [
        ("vda", "rq_complete", 0),
        ("nvme0n1", "rq_complete", 0),
        ("dm-0", "bio_complete", 0),
        ("vdb", "rq_complete", 2048),
    ],
)
def test_dump_shows_every_completion_with_true_values(disks, name, event, start):
    done = disks.events(event, devname=name)
    assert [(e["opf"] & 0xFF, e["sector"], e["size"], e["bytes_done"]) for e in done] == [
        *((1, start + 32 * n, 16384, 16384) for n in range(100, 120)),
        *((0, start + 8 * n, 4096, 4096) for n in range(7, 37)),
    ]
    assert {e["error"] for e in done} == {0}


def test_a_failed_bio_has_its_errno(disks):
    assert [e["error"] for e in disks.events("bio_complete", devname="dm-1")] == [EIO]
