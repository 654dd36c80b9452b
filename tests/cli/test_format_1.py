# SPDX-License-Identifier: GPL-2.0-or-later
"""A capture of format 1 stays readable. The totals are those of tests/data/format-1.sh."""

import pytest
from lib.conversion import convert
from lib.summary import row
from vm.harness.cache import CHECKOUT

KIB = 1024


@pytest.fixture(scope="module")
def summary():
    result = convert("--strict", CHECKOUT / "tests/data/format-1.iot")
    assert result.loss["records_received"] == result.loss["records_made"]
    return result.summary


def test_a_file_read_cold_and_then_warm(summary):
    file = row(summary["files"], path="/mnt/cold")
    assert (file["opens"], file["reads"], file["read_bytes"]) == (2, 32, 2048 * KIB)
    assert file["device_read_bytes"] == 1024 * KIB <= file["cache_hit_bytes"] < 2048 * KIB


def test_a_file_written_and_synced(summary):
    file = row(summary["files"], path="/mnt/synced")
    assert (file["writes"], file["syncs"]) == (25, 1)
    assert file["write_bytes"] == file["device_write_bytes"] == 200 * KIB
    assert summary["syscalls"]["fsync"]["count"] == 1 and file["journal_bytes"] > 0


@pytest.mark.parametrize(
    "name, op, count, size",
    [("nvme0n1", "read", 50, 4), ("dm-0", "write", 10, 16), ("vdb", "write", 10, 16)],
)
def test_direct_io(summary, name, op, count, size):
    totals = row(summary["devices"], name=name)[op]
    assert (totals["count"], totals["bytes"]) == (count, count * size * KIB)
