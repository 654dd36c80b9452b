# SPDX-License-Identifier: GPL-2.0-or-later
"""Each classic stall gets its reason, its finding and its culprit. stalls.sh plants them."""

import json
import re
from pathlib import Path

import pytest
from lib.conversion import events, run
from lib.page import check_examples
from lib.stalls import ALL, LIMITS, ON_ANY_FILE_SYSTEM, Planted

pytestmark = pytest.mark.every_architecture

STALLS = Path(__file__).with_name("stalls.sh")


def plant(guest, file_system, names, cgroup_version="$(usual_cgroups)"):
    script = f". $IN/stalls.sh; plant {cgroup_version} {file_system} {' '.join(names)}"
    out = guest.run(script, files=[STALLS], count_instructions=True, timeout_s=1800)
    return Planted(out / "stalls.iot")


@pytest.fixture(scope="module")
def ext4(guest):
    return plant(guest, "ext4", [*ALL, "compaction", "none", "never"])


@pytest.mark.parametrize("name", ALL)
def test_a_stall_is_named(ext4, name):
    ext4.check(name)


def test_the_page_has_each_findings_example(ext4, page):
    check_examples(page(ext4.capture))


@pytest.mark.first_guest
def test_the_same_on_xfs(guest):
    names = [*ON_ANY_FILE_SYSTEM, *LIMITS]
    planted = plant(guest, "xfs", names)
    for name in names:
        if not planted.lacks(name):
            planted.check(name)


@pytest.mark.not_on("trixie", "aarch64")  # a second guest says enough, and each costs a boot
def test_io_limits_of_cgroup_v1(guest):
    planted = plant(guest, "ext4", LIMITS, cgroup_version=1)
    for name in LIMITS:
        planted.check(name)


@pytest.mark.parametrize("name", LIMITS)
def test_io_that_a_limit_held_is_still_its_processes_own(ext4, name):
    whole, row = ext4.json(name, "summary"), ext4.victim(name)
    assert row["device_write_bytes" if "synced" in name else "device_read_bytes"] >= 8 * 4096
    assert whole["attribution"]["unknown_bytes"] == whole["attribution"]["writeback_bytes"] == 0


def test_the_culprit_of_a_freeze_is_who_froze(ext4):
    assert ext4.check("freeze")["culprit"]["pid"] == int((ext4.out / "freeze.culprit").read_text())


@pytest.mark.parametrize("name", ["cpu_hog", "cpu_max"])
def test_cpu_and_cpu_wait_agree_with_the_schedulers_own_count(ext4, name):
    _, elapsed_ns, ran_ns, waited_ns = ext4.times(name)[1]
    # The scheduler's figures are read after a short sleep, where it may find the quota used up. It
    # then counts up to one period's wait that is in no call.
    afterwards_ns = max(ran_ns + waited_ns - elapsed_ns, 0)
    assert afterwards_ns < 100e6
    reasons = ext4.victim(name)["reasons_ns"]
    assert reasons["cpu"] == pytest.approx(ran_ns, rel=0.05)
    assert reasons["cpu_wait"] == pytest.approx(waited_ns - afterwards_ns, rel=0.05)


def test_compaction_is_reclaim(guest, ext4):
    if guest.is_rhel7:
        pytest.skip("this kernel has no tracepoints for the start and end of compaction")
    calls = ext4.operations("compaction", "call", "--path", "/proc/sys/vm/compact_memory")
    [call] = (call for call in calls if call["op"] == "write")
    assert call["reasons_ns"]["reclaim"] > call["reasons_ns"]["cpu"] > 0


def test_a_healthy_workload_has_no_findings(ext4):
    assert ext4.json("none", "report", "--json") == {"findings": [], "blind_spots": []}


def test_a_call_that_never_wakes_has_its_function_and_its_holder(ext4):
    rows = json.loads(run("summary", ext4.capture).stdout)["stuck"]
    [row] = [row for row in rows if row["comm"] == "victim" and not row["ended"]]
    [sleep] = row["sleeps"]
    assert (sleep["obstacle"], sleep["holders"][0]["comm"]) == ("inode_lock", "writer")
    assert re.search("write_iter|aio_write", sleep["function"])


def test_no_kernel_address_enters_a_capture(ext4):
    """As a word of either byte order, as a varint, or as text; in the kernel's half of memory."""
    data = ext4.capture.read_bytes()
    start, end = (int(line.split()[0], 16) for line in (ext4.out / "text").read_text().splitlines())
    assert start < end and start >> 48 == 0xFFFF
    upper = (start >> 32).to_bytes(4, "big")
    for pattern in (
        re.escape(upper),
        re.escape(upper[::-1]),
        rb"[\x80-\xff]{7}\xff\xff\x01",
        rb"(?i)0x[0-9a-f]{8}|ffff[0-9a-f]{12}",
    ):
        # A control frame's header has a CPU number of all ones, 24 bytes in.
        found = [m.start() for m in re.finditer(pattern, data)]
        assert not [at for at in found if b"\x89IOT" not in data[max(at - 27, 0) : at]], pattern
    stacks = [e["functions"] for e in events(ext4.capture) if e["event"] == "stack"]
    names = {name for stack in stacks for name in stack.split(";")}
    assert len(names) > 100 and all(
        re.fullmatch(r"\?|[A-Za-z_][\w.]*( \[\w+\]?)?", n) for n in names
    )
