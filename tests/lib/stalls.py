# SPDX-License-Identifier: GPL-2.0-or-later
"""The stalls that tests/vm/stalls.sh plants, and what must be said of each.

The time that a stall added is the difference between two runs, by the program's own clock.
"""

from __future__ import annotations

from typing import Any, Optional

import pytest
from lib.marks import Marked

# Name: the reason, the culprit, and words of the finding.
Expected = dict[str, tuple[str, Optional[str], str]]
ON_ANY_FILE_SYSTEM: Expected = {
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
LIMITS: Expected = {
    f"io_max_{kind}{place}": ("io_limit", None, "io.max")
    for kind in ("direct", "buffered", "synced")
    for place in ("", "_below")
}
ON_THEIR_OWN: Expected = {
    "ext4_journal_full": ("journal", None, "journal"),
    "xfs_log_full": ("journal", None, "room in the journal"),
    "journal_buffer": ("journal", "syncer", "a buffer that a commit was writing"),
    "tags": ("queued", "fio", "fio"),
    "tags_under_lvm": ("queued", "fio", "fio"),
    "wbt": ("queued", None, "wbt_lat_usec"),
}
ALL = {**ON_ANY_FILE_SYSTEM, **LIMITS, **ON_THEIR_OWN}


class Planted(Marked):
    """A capture from plant, with what the programs said beside it in a file ending in .txt."""

    def said(self, name: str) -> list[list[str]]:
        lines = map(str.split, self.capture.with_suffix(".txt").read_text().splitlines())
        return [words[1:] for words in lines if words[0] == name]

    def lacks(self, name: str) -> str | None:
        """What the kernel would need for that stall, if it was not planted."""
        word, *rest = self.said(name)[0]
        return " ".join(rest) if word == "lacks" else None

    def times(self, name: str) -> list[list[int]]:
        """Of the calm run and the victim's: pid, elapsed, on a CPU and waiting for one."""
        if feature := self.lacks(name):
            pytest.skip(f"this kernel lacks {feature}")
        return [[int(word) for word in words[1:]] for words in self.said(name)]

    def victim(self, name: str) -> Any:
        pid = self.times(name)[1][0]
        return next(row for row in self.json(name, "summary")["processes"] if row["pid"] == pid)

    def check(self, name: str) -> Any:
        """Returns the first finding."""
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
