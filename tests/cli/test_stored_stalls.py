# SPDX-License-Identifier: GPL-2.0-or-later
"""Stalls from kernels that CI does not boot, against what tests/data/make-stalls planted."""

from pathlib import Path

import pytest
from lib import summary
from lib.stalls import Planted

DATA = Path(__file__).resolve().parents[1] / "data"
KERNELS = {
    "el7": "3.10.0-1160.59.1.el7.x86_64",
    "el8": "4.18.0-553.66.1.el8_10.x86_64",
    "el9": "5.14.0-570.32.1.el9_6.x86_64",
    "el10": "6.12.0-55.24.1.el10_0.x86_64",
    "aarch64": "6.1.0-59-cloud-arm64",
}
STALLS = "inode_writer freeze io_max_direct io_max_synced_below cpu_hog journal_buffer".split()


@pytest.fixture(scope="module", params=KERNELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def planted(name):
    return Planted(DATA / f"{name}-stalls.iot")


@pytest.mark.parametrize("stall", STALLS)
def test_a_stall_has_its_reason_its_finding_and_its_culprit(planted, stall):
    assert not planted.lacks(stall)
    planted.check(stall)


def test_the_whole_capture_is_explained(name, planted, stap2chakra):
    whole = summary.parse(stap2chakra("summary", "--strict", planted.capture).stdout)
    assert whole["capture"]["kernel"] == KERNELS[name] and whole["stuck"] == []
    rows = whole["processes"]
    time_ns = sum(row["time_ns"] + row["fault_ns"] for row in rows)
    assert sum(row["reasons_ns"]["unexplained"] for row in rows) <= 0.05 * time_ns
    assert planted.capture.stat().st_size < 10**6
