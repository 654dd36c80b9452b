# SPDX-License-Identifier: GPL-2.0-or-later
"""A seeded, random, valid capture that knows its own true totals."""

from __future__ import annotations

import random
from collections import Counter, defaultdict

from lib.capture import Capture, File, Kind, Mode, Opf, Range, Task

JOURNAL = Task(50)
FLUSHER = Task(51)


class Workload:
    """Threads that overlap in time, each with its own file. Only one of them syncs."""

    def __init__(self, seed: int, steps: int = 200, cpus: int = 4, span_ns: int = 3 * 10**9):
        self.capture = Capture(frame_bytes=512)
        self.latencies: dict[str, list[int]] = defaultdict(list)
        self.call_bytes: Counter[str] = Counter()
        self.device_ns: dict[str, list[int]] = defaultdict(list)
        self.device_bytes: Counter[str] = Counter()
        self._random = random.Random(seed)
        self._sector = 2048
        self._transaction = 0

        c = self.capture
        c.disk_name(1, "vda")
        c.thread(2, JOURNAL, "jbd2/vda-8", parent_pid=2, kernel=True)
        c.thread(3, FLUSHER, "kworker/u8:0", parent_pid=2, kernel=True)
        threads = self._random.randint(2, 5)
        for index in range(threads):
            self._now = 100 + index
            self._thread(index, steps // threads, span_ns * threads // steps)
        self.spread(seed, cpus)

    def spread(self, seed: int, cpus: int) -> None:
        """Moves the records to random CPUs. Those of one instant stay together, and so in order."""
        choose = random.Random(seed)
        cpu_at: dict[int, int] = defaultdict(lambda: choose.randrange(cpus))
        for record in self.capture.records:
            record.cpu = cpu_at[record.time]

    def _later(self, most_ns: int = 20_000) -> int:
        """Each thread's times leave their own remainder, so no two threads share an instant."""
        self._now += 8 * self._random.randint(1, most_ns // 8)
        return self._now

    def _request(self, task: Task, op: str, size: int, ranges: list[Range], owner: str) -> None:
        queue, issue = self._later(), self._later()
        complete = self._later(10 ** self._random.randint(4, 7))
        opf = Opf.READ if op == "read" else Opf.WRITE | Opf.SYNC
        self.capture.request(
            queue,
            complete,
            task,
            sector=self._sector,
            size=size,
            opf=opf,
            issue=issue,
            ranges=ranges,
            owner=owner,
        )
        self._sector += size // 512 + 8
        self.device_ns[op].append(complete - issue)
        self.device_bytes[op] += size

    def _commit(self, task: Task) -> None:
        c = self.capture
        self._transaction += 1
        c.commit_wait(self._later(), task, self._transaction)
        c.commit_start(self._later(), JOURNAL, self._transaction)
        self._request(JOURNAL, "write", 8192, [], "kernel")
        c.commit_end(self._later(), JOURNAL, self._transaction)
        c.flush(self._later(), self._later(10**6), task)

    def _thread(self, index: int, steps: int, pause_ns: int) -> None:
        c = self.capture
        task, file = Task(100 + index, 100 + index // 2 * 2), File(12 + index)
        dirty: list[Range] = []
        c.thread(self._now, task, f"worker-{index}", "app")
        start, end = self._later(), self._later()
        c.open(start, end, task, file, f"/srv/{'deep/' * 70 * (index == 1)}file-{index}")
        self.latencies["openat"].append(end - start)
        for step in range(steps):
            kinds = ["warm", "cold", "direct", "buffered", "failed"] + ["sync"] * (index == 0)
            kind = self._random.choice(kinds)
            call = {"direct": "pwrite64", "buffered": "write", "sync": "fsync"}.get(kind, "pread64")
            size = 0 if kind == "sync" else 4096 * self._random.randint(1, 32)
            offset, start = step << 20, self._later(2 * pause_ns)
            mode = Mode.DIRECT if kind == "direct" else 0
            c.call_enter(start, task, call, file, size=size, offset=offset, mode=mode)
            if kind == "cold":
                for op in "readahead_sync", "add":
                    c.page(self._later(), task, op, file, offset=offset, size=size)
                self._request(task, "read", size, [Range(file, offset, size)], "cache")
            elif kind == "direct":
                self._request(task, "write", size, [], "user")
            elif kind == "buffered":
                c.page(self._later(), task, "dirty", file, offset=offset, size=size)
                dirty.append(Range(file, offset, size))
            elif kind == "sync":
                while dirty:
                    self._request(task, "write", dirty[-1].size, [dirty.pop()], "cache")
                self._commit(task)
            end = self._later()
            c.call_exit(end, task, elapsed=end - start, result=-5 if kind == "failed" else size)
            self.latencies[call].append(end - start)
            self.call_bytes[call] += 0 if kind == "failed" else size
        for part in dirty:
            self._request(FLUSHER, "write", part.size, [part], "cache")


def every_kind() -> Capture:
    """One record of each kind that a CPU makes, with a different value in every field."""
    c = Capture(options="layers=all")
    task, file, other = Task(101, 100), File(12, generation=7), File(13, type="directory")
    c.thread(1, task, "worker", "app", parent_pid=99, namespace_pid=5)
    c.fork(2, task, Task(103, 102))
    c.exec(3, Task(102), old_tid=103)
    c.task_exit(4, Task(102))
    c.file_name(5, file, "/srv/data", task=task, renamed=True)
    c.disk_name(6, "vda")
    c.call_enter(7, task, "sendfile", file, fd=3, size=8192, offset=4096, mode=1, flags=6)
    c.call_target(8, task, other, fd=4, offset=512, mode=2)
    c.vfs(9, task, "write", file, offset=1024, size=2048, mode=4)
    c.page(10, task, "readahead_async", file, offset=8192, size=16384, duration=1)
    c.throttle(11, task, pause=5000)
    c.call_exit(12, task, elapsed=5, result=-28, offset=77)
    c.async_submit(13, task, "write", file, id=9, size=512, offset=1536, mode=1, fd=5)
    c.async_done(14, id=9, result=512)
    c.block(Kind.BIO_REMAP, 15, 8 << 20 | 1, 16, sector=2064, size=8192, id=21, task=task)
    ranges = [Range(file, 0, 4096), Range(other, 8192, 4096)]
    c.bio_queue(16, task, sector=2064, size=8192, id=21, ranges=ranges)
    c.block(Kind.BIO_SPLIT, 17, 21, sector=2064, size=4096, id=22)
    c.block(Kind.RQ_GET, 18, sector=2064, size=4096)
    c.block(Kind.BIO_MERGE, 19, 1, sector=2072, size=4096, id=21)
    c.block(Kind.RQ_INSERT, 20, sector=2064, size=8192, id=31)
    c.block(Kind.RQ_REQUEUE, 21, sector=2064, size=8192, id=31)
    c.rq_issue(22, sector=2064, size=8192, id=31, bios=[22, 21])
    c.block(Kind.RQ_REMAP, 23, 253 << 20, 40, sector=8, size=512, id=32)
    c.rq_complete(24, id=31, sector=2064, size=8192, left=4096)
    c.bio_complete(25, id=41, error=5)
    c.commit_start(26, JOURNAL, 1001)
    c.commit_wait(27, task, 1002)
    c.commit_end(28, JOURNAL, 1003)
    c.log_force(29, task, fs=8 << 20 | 2, disk=8 << 20)
    return c
