# SPDX-License-Identifier: GPL-2.0-or-later
"""Build a capture from whole calls, one after another, with the I/O that a kernel does for each."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lib.capture import Capture, File, Mode, Opf, Range, Task

US, MS, SECOND = 10**3, 10**6, 10**9
KIB, MIB, PAGE = 1 << 10, 1 << 20, 4096
FILE_SECTORS = 1 << 21  # each file has this stretch of the disk
JOURNAL_THREAD = Task(50)


def sector_of(file: File, offset: int) -> int:
    return file.ino * FILE_SECTORS + offset // 512


class Scene:
    """now is when the next call starts. A call spends 1 us before its I/O, and 1 us after it."""

    def __init__(self, **settings: Any) -> None:
        self.capture = Capture(**settings)
        self.now = MS
        self._last_pid, self._last_ino, self._transaction = 99, 11, 0
        self.capture.disk_name(1, "sda")
        self.capture.thread(1, JOURNAL_THREAD, "jbd2/sda-8", kernel=True)

    def process(self, comm: str | bytes, **facts: Any) -> Task:
        """Pids count from 100."""
        self._last_pid += 1
        self.capture.thread(self.now, Task(self._last_pid), comm, **facts)
        return Task(self._last_pid)

    def file(self, path: str | bytes, fs_type: str = "", **facts: Any) -> File:
        """Inodes count from 12."""
        self._last_ino += 1
        file = File(self._last_ino, **facts)
        self.capture.file_name(self.now, file, path, fs_type=fs_type)
        return file

    def call(self, task: Task, name: str, file: File | None, took: int, **facts: Any) -> None:
        self.capture.call(self.now, self.now + took, task, name, file, **facts)
        self.now += took + US

    def request(self, at: int, took: int, task: Task, file: File, offset: int, size: int,
                *, cached: bool = True, **facts: Any) -> None:  # fmt: skip
        ranges = [Range(file, offset, size)] if cached else []
        place: dict[str, Any] = {"sector": sector_of(file, offset), "size": size, "ranges": ranges}
        self.capture.request(at, at + took, task, **{**place, **facts})

    def miss(self, task: Task, file: File, offset: int, size: int = PAGE, *, wait: int = MS,
             fetch: int | None = None) -> None:  # fmt: skip
        """A buffered read that brings in fetch bytes; by default, the pages that it asks for."""
        first = offset // PAGE * PAGE
        fetch = fetch or -(-(offset + size - first) // PAGE) * PAGE
        self.capture.page(self.now + US // 2, task, "add", file, offset=first, size=fetch)
        self.request(self.now + US, wait, task, file, first, fetch)
        self.call(task, "pread64", file, wait + 2 * US, offset=offset, size=size)

    def direct(self, task: Task, name: str, file: File, offset: int, size: int = PAGE, *,
               wait: int = MS, error: int = 0) -> None:  # fmt: skip
        """A pread64 or pwrite64 under O_DIRECT."""
        facts: dict[str, Any] = {"opf": Opf.READ if name == "pread64" else Opf.WRITE | Opf.SYNC}
        self.request(
            self.now + US, wait, task, file, offset, size, cached=False, error=error, **facts
        )
        facts = {"offset": offset, "size": size, "result": -error or size, "mode": Mode.DIRECT}
        self.call(task, name, file, wait + 2 * US, **facts)

    def write(self, task: Task, file: File, offset: int, size: int = PAGE, pause: int = 0) -> None:
        """A buffered write to clean pages, which is then throttled for the pause."""
        first = offset // PAGE * PAGE
        pages = -(-(offset + size - first) // PAGE) * PAGE
        self.capture.page(self.now + US // 2, task, "dirty", file, offset=first, size=pages)
        if pause:
            self.capture.throttle(self.now + US, task, pause=pause)
        self.call(task, "pwrite64", file, pause + 2 * US, offset=offset, size=size)

    def fsync(self, task: Task, file: File | None, *, offset: int = 0, size: int = PAGE, data: int = 0,
              journal: int = 0, flush: int = 0, commit_bytes: int = PAGE,
              name: str = "fsync") -> None:  # fmt: skip
        """Writes a range, commits and flushes, each for as long as is given, if at all."""
        c, at = self.capture, self.now + US
        if data and file:
            self.request(at, data, task, file, offset, size, opf=Opf.WRITE | Opf.SYNC)
            at += data
        if journal:
            self._transaction += 1
            c.commit_wait(at, task, self._transaction)
            c.commit_start(at, JOURNAL_THREAD, self._transaction)
            blocks = [Range(File(0, type="block_device"), MIB, commit_bytes)]
            c.request(at, at + journal, JOURNAL_THREAD, sector=MIB // 512, size=commit_bytes,
                      opf=Opf.WRITE | Opf.SYNC, ranges=blocks)  # fmt: skip
            at += journal
            c.commit_end(at, JOURNAL_THREAD, self._transaction)
        if flush:
            c.flush(at, at + flush, task)
        self.call(task, name, file, data + journal + flush + 2 * US)

    def diagnosis(self, stap2chakra: Callable[..., Any], *args: object) -> Any:
        """What report --json prints."""
        done = stap2chakra("report", "--json", *args, "-", input=bytes(self.capture))
        return json.loads(done.stdout)

    def save(self, directory: Path) -> Path:
        return self.capture.write(directory / "scene.iot")


class AppScene(Scene):
    """A scene that begins with a process, pid 100, and a file, inode 12."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.app, self.data = self.process("app"), self.file("/srv/data")


class Stage(AppScene):
    """With the workloads that findings are about."""

    def commits(
        self, count: int, file: File | None = None, task: Task | None = None, **parts: Any
    ) -> None:
        for i in range(count):
            self.write(task or self.app, file or self.data, i * PAGE)
            self.fsync(task or self.app, file or self.data, offset=i * PAGE, **parts)

    def scattered(self, count: int, size: int = PAGE, **facts: Any) -> None:
        for i in range(count):
            self.miss(self.app, self.data, (count - i) * MIB, size, **facts)

    def behind(self, hog: Task, count: int, *, wait: int, ahead: int = MIB) -> None:
        """Direct reads, each queued just after a write of the hog's."""
        bulk = self.file("/srv/bulk")
        for i in range(count):
            self.request(self.now, wait, hog, bulk, i * MIB, ahead, opf=Opf.WRITE, cached=False)
            self.direct(self.app, "pread64", self.data, i * MIB, wait=wait)

    def take_turns(
        self, tasks: list[tuple[Task, File]], rounds: int, service: int = 5 * MS
    ) -> None:
        """Direct random reads, one in flight for each task, on a disk that serves one at a time."""
        start, count = self.now, len(tasks)
        for turn in range(rounds * count):
            task, file = tasks[turn % count]
            issue, offset = start + turn * service + 10 * US, (rounds * count - turn) * 64 * KIB
            begin = start + turn * 10 if turn < count else issue - (count - 1) * service + US
            self.request(begin + 5, issue + service - begin - 5, task, file, offset, PAGE,
                         cached=False, issue=max(issue, begin + 5))  # fmt: skip
            self.capture.call(begin, issue + service + 5, task, "pread64", file, offset=offset,
                              size=PAGE, mode=Mode.DIRECT)  # fmt: skip
        self.now = start + rounds * count * service + MS


@dataclass
class Finding:
    title: str
    kind: str
    cost: str
    text: str  # its further lines, as one


def findings(report: str) -> list[Finding]:
    """Those of a report's text, in order."""
    pattern = r"^\d+\. (.*) \[([a-z-]+), ([^]]+)\]\n((?:   .*\n)+)"
    found = [
        Finding(title, kind, cost, " ".join(text.split()))
        for title, kind, cost, text in re.findall(pattern, report, re.MULTILINE)
    ]
    assert bool(found) != bool(re.search("^(No findings|Nothing was found)", report, re.M)), report
    return found
