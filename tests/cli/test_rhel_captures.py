# SPDX-License-Identifier: GPL-2.0-or-later
"""Captures from RHEL-family kernels, against tests/data/workload.sh and the kernels' counters."""

from pathlib import Path

import pytest
from lib import graph, summary
from lib.guest import diskstats_change
from lib.summary import row

DATA = Path(__file__).resolve().parents[1] / "data"
KIB, MIB = 1 << 10, 1 << 20

# The kernel's release, SystemTap's version, and the disk under ext4.
KERNELS = {
    "el7": ("3.10.0-1160.59.1.el7.x86_64", "4.0", "sda"),
    "el8": ("4.18.0-553.66.1.el8_10.x86_64", "4.9", "nvme0n1"),
    "el9": ("5.14.0-570.12.1.el9_6.x86_64", "5.2", "nvme0n1"),
    "el10": ("6.12.0-55.9.1.el10_0.x86_64", "5.6", "nvme0n1"),
}
on_each_file_system = pytest.mark.parametrize("directory", ["/mnt/xfs", "/mnt/ext4"])


@pytest.fixture(scope="module", params=KERNELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def prefix(name, stap2chakra, tmp_path_factory):
    prefix = tmp_path_factory.mktemp(name) / "run"
    stap2chakra("convert", "--strict", DATA / f"{name}.iot", "-o", prefix)
    return prefix


@pytest.fixture(scope="module")
def totals(prefix):
    return summary.parse(prefix.with_suffix(".0.summary.json").read_text())


@pytest.fixture(scope="module")
def nodes(prefix):
    return graph.read(prefix.with_suffix(".0.et"))


def moved(totals, path):
    """Bytes read and written by calls, and then by the disk."""
    file = row(totals["files"], path=path)
    return tuple(
        file[key]
        for key in ("read_bytes", "write_bytes", "device_read_bytes", "device_write_bytes")
    )


def test_names_its_kernel(name, totals):
    assert (totals["capture"]["kernel"], totals["capture"]["systemtap"]) == KERNELS[name][:2]


def test_journal_hooks_in_modules_were_armed(totals):
    assert {"jbd2_commit", "jbd2_wait", "xfs_log_force"} <= set(totals["capture"]["hooks"])


def test_devices_agree_with_diskstats(name, totals):
    def change(device):
        return diskstats_change(DATA, device, f"{name}.before", f"{name}.after")

    for device, stacked in ("dm-0", True), ("vda", False), (KERNELS[name][2], False):
        # RHEL 7's dm counts a write that begins with a flush twice. The disk under it does not.
        counted = change("vda" if (name, device) == ("el7", "dm-0") else device)
        traced = row(totals["devices"], name=device)
        assert traced["stacked"] == stacked
        for op in "read", "write":
            assert traced[op]["bytes"] == counted[f"{op}_sectors"] * 512, (device, op)
            assert traced[op]["errors"] == 0
        assert traced["read"]["count"] == change(device)["reads"], device


def test_every_byte_has_a_cause(totals):
    assert totals["attribution"]["unknown_bytes"] == 0
    assert totals["attribution"]["journal_bytes"] > 0


@on_each_file_system
def test_cold_file_comes_from_the_disk_once(totals, nodes, directory):
    path = f"{directory}/cold"
    assert moved(totals, path) == (8 * MIB, 0, 4 * MIB, 0)
    reads = nodes.select("FS", op="READ", pathname=path)
    assert [read.offset for read in reads] == 2 * list(range(0, 4 * MIB, 64 * KIB))
    assert nodes.descendants(reads[0], "BLOCK")
    assert not any(nodes.descendants(read, "BLOCK") for read in reads[64:])


@on_each_file_system
def test_fsync_writes_its_data_and_waits_for_the_journal(totals, nodes, directory):
    path = f"{directory}/synced"
    assert moved(totals, path) == (0, 80 * KIB, 0, 80 * KIB)
    syncs = nodes.select("FS", op="FSYNC", pathname=path)
    assert len(syncs) == 5
    assert all(nodes.descendants(sync, "BLOCK") for sync in syncs)
    assert row(totals["files"], path=path)["journal_bytes"] > 0


@on_each_file_system
def test_direct_io_reaches_the_disk_without_the_cache(totals, nodes, directory):
    path = f"{directory}/direct"
    assert moved(totals, path) == (MIB, MIB, MIB, MIB)
    assert row(totals["files"], path=path)["cache_hit_bytes"] == 0
    for op in "READ", "WRITE":
        calls = nodes.select("FS", op=op, pathname=path)
        assert [call.offset for call in calls] == list(range(0, MIB, 128 * KIB))
        assert all(nodes.descendants(call, "BLOCK") for call in calls)


def test_writeback_is_charged_to_the_writers(totals):
    for directory in "/mnt/xfs", "/mnt/ext4":
        assert moved(totals, f"{directory}/background") == (0, 2 * MIB, 0, 2 * MIB)
    assert totals["attribution"]["writeback_bytes"] == 4 * MIB
    writers = [process for process in totals["processes"] if process["write_bytes"] == 2 * MIB]
    assert [(p["comm"], p["device_write_bytes"]) for p in writers] == 2 * [("dd", 2 * MIB)]
