# SPDX-License-Identifier: GPL-2.0-or-later
"""Each classic stall gets its reason, its finding and its culprit. stalls.sh plants them.

The time that a stall added is the difference between two runs, by the program's own clock.
"""

import json
import re
from pathlib import Path

import pytest
from lib.conversion import events, run
from lib.marks import Marked
from lib.page import check_examples

STALLS = Path(__file__).with_name("stalls.sh")

# Name: the reason, the culprit, and words of the finding.
ON_ANY_FILE_SYSTEM = {
    "inode_writer": ("lock", "writer", "inode lock, held by writer"),
    "inode_truncate": ("lock", "logrotate", "in truncate, which waited for writeback of the file"),
    "directory": ("lock", "maker", "directory's lock, held by maker"),
    "flock": ("lock", "locker", "a file lock"),
    "freeze": ("frozen", "fsfreeze", "frozen file system"),
    "suspend": ("frozen", "dmsetup", "frozen file system"),
    "suspend_unfrozen": ("queued", None, "suspended"),
    "stable_page": ("page_writeback", "flusher", "stable_writes"),
    "host_dirty": ("dirty_limit", None, "the host's limit on dirty pages"),
    "cgroup_dirty": ("dirty_limit", None, "its cgroup's limit on dirty pages"),
    "memory_max": ("reclaim", None, "memory.max"),
    "cpu_max": ("cpu_wait", None, "cpu.max"),
    "cpu_hog": ("cpu_wait", "sha256sum", "a CPU"),
}
LIMITS = {
    f"io_max_{kind}{place}": ("io_limit", None, "io.max")
    for kind in ("direct", "buffered", "synced")
    for place in ("", "_below")
}
ON_THEIR_OWN = {
    "ext4_journal_full": ("journal", None, "journal"),
    "xfs_log_full": ("journal", None, "room in the journal"),
    "journal_buffer": ("journal", "syncer", "a buffer that a commit was writing"),
    "tags": ("queued", "fio", "fio"),
    "tags_under_lvm": ("queued", "fio", "fio"),
    "wbt": ("queued", None, "wbt_lat_usec"),
}
ALL = {**ON_ANY_FILE_SYSTEM, **LIMITS, **ON_THEIR_OWN}


class Planted(Marked):
    def __init__(self, guest, cgroup_version, file_system, names):
        script = f". $IN/stalls.sh; plant {cgroup_version} {file_system} {' '.join(names)}"
        out = guest.run(script, files=[STALLS], count_instructions=True, timeout_s=900)
        super().__init__(out / "stalls.iot")

    def times(self, name):
        """Of the calm run and the victim's: pid, elapsed, on a CPU and waiting for one."""
        lines = (self.out / f"{name}.times").read_text().splitlines()
        return [[int(word) for word in line.split()[1:]] for line in lines]

    def victim(self, name):
        pid = self.times(name)[1][0]
        return next(row for row in self.json(name, "summary")["processes"] if row["pid"] == pid)

    def check(self, name):
        reason, culprit, words = ALL[name]
        (_, calm_ns, *_), (pid, stalled_ns, *_) = self.times(name)
        row = self.victim(name)
        assert stalled_ns > 1.2 * calm_ns, "the stall was not planted"
        assert row["reasons_ns"][reason] >= 0.9 * (stalled_ns - calm_ns), row["reasons_ns"]
        assert sum(row["reasons_ns"].values()) == row["time_ns"] + row["fault_ns"]
        first = self.findings(name)[0]
        assert (first["reason"], first["pid"]) == (reason, pid), first
        assert (first["culprit"] or {}).get("comm") == culprit, first
        assert words in f"{first['evidence']} {first['advice']} {first['culprit']}"
        return first


@pytest.fixture(scope="module")
def ext4(guest):
    return Planted(guest, 2, "ext4", [*ALL, "none", "never"])


@pytest.mark.parametrize("name", ALL)
def test_a_stall_is_named(ext4, name):
    ext4.check(name)


def test_the_page_has_each_findings_example(ext4, page):
    check_examples(page(ext4.capture))


@pytest.mark.first_guest
def test_the_same_on_xfs(guest):
    names = [*ON_ANY_FILE_SYSTEM, *LIMITS]
    planted = Planted(guest, 2, "xfs", names)
    for name in names:
        planted.check(name)


@pytest.mark.not_on("trixie")  # a second guest says enough, and each costs a boot
def test_io_limits_of_cgroup_v1(guest):
    planted = Planted(guest, 1, "ext4", LIMITS)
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


def test_a_healthy_workload_has_no_findings(ext4):
    assert ext4.json("none", "report", "--json") == {"findings": [], "blind_spots": []}


def test_a_call_that_never_wakes_has_its_function_and_its_holder(ext4):
    rows = json.loads(run("summary", ext4.capture).stdout)["stuck"]
    [row] = [row for row in rows if row["comm"] == "victim" and not row["ended"]]
    [sleep] = row["sleeps"]
    assert (sleep["obstacle"], sleep["holders"][0]["comm"]) == ("inode_lock", "writer")
    assert "write_iter" in sleep["function"]


def test_no_kernel_address_enters_a_capture(ext4):
    """As a word of either byte order, as a varint, or as text; in the kernel's half of memory."""
    data = ext4.capture.read_bytes()
    start, end = (int(line.split()[0], 16) for line in (ext4.out / "text").read_text().splitlines())
    assert start < end and start >> 32 == 0xFFFFFFFF
    for pattern in (
        rb"\xff\xff\xff\xff",
        rb"[\x80-\xff]{6}\xff\xff\xff\x01",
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
