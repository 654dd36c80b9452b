# SPDX-License-Identifier: GPL-2.0-or-later
"""Build blktrace's binary files, as linux/blktrace_api.h lays them out.

    t = Trace()
    t.process(0, 100, "app")
    t.io(1000, 9000, "R", sector=2048, size=4096, pid=100)
    t.event(9500, "Q", "FWS", sector=0, size=0, cpu=1)
    t.write_set(tmp_path / "sda")

Actions are blkparse's letters. So are the flags, but that U stands for FUA and P for passthrough.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

SDA = 8 << 20
CODES = dict(Q=1, M=2, F=3, G=4, S=5, R=6, D=7, C=8, P=9, U=10, I=12, X=13, A=15)
CATEGORIES = dict(R=0, W=1, F=2, S=3, P=9, A=11, M=12, D=13, U=15)
ACTION_CATEGORIES = dict(R=5, D=6, C=7)  # every other action is one of queueing, 4
FILE_SYSTEM, NOTIFY, CGROUP = 1 << 16 + 8, 1 << 16 + 10, 1 << 8


@dataclass
class Record:
    time: int
    action: int
    cpu: int = 0
    dev: int = SDA
    sector: int = 0
    size: int = 0
    pid: int = 0
    error: int = 0
    payload: bytes = b""
    sequence: int = 0


@dataclass
class Trace:
    version: int = 7
    order: str = "<"
    cgroup: int | None = None
    start: int = 5_000_000_000  # added to every time
    records: list[Record] = field(default_factory=list)

    # fmt: off

    def event(self, time: int, action: str, flags: str, *, sector: int = 0, size: int = 0,
              pid: int = 0, cpu: int = 0, dev: int = SDA, error: int = 0,
              payload: bytes = b"") -> None:
        word = CODES[action] | 1 << 16 + ACTION_CATEGORIES.get(action, 4)
        word |= sum(1 << 16 + CATEGORIES[flag] for flag in flags) | FILE_SYSTEM * ("P" not in flags)
        self.records.append(Record(time, word, cpu, dev, sector, size, pid, -error, payload))

    def io(self, queue: int, complete: int | None, flags: str, *, sector: int, size: int,
           issue: int | None = None, pid: int = 100, cpu: int = 0, complete_cpu: int | None = None,
           dev: int = SDA, error: int = 0) -> None:
        """One bio in one request: Q and G, D (a nanosecond later by default) and C."""
        for action, time in ("Q", queue), ("G", queue), ("D", issue or queue + 1):
            self.event(time, action, flags, sector=sector, size=size, pid=pid, cpu=cpu, dev=dev)
        if complete is not None:
            self.event(complete, "C", flags, sector=sector, size=size, dev=dev, error=error,
                       cpu=cpu if complete_cpu is None else complete_cpu)

    def remap(self, time: int, flags: str, *, sector: int, size: int, source: int,
              source_sector: int, to: int, dev: int = SDA, pid: int = 100) -> None:
        self.event(time, "A", flags, sector=sector, size=size, pid=pid, dev=dev,
                   payload=struct.pack(">IIQ", source, to, source_sector))

    def split(self, time: int, flags: str, *, sector: int, size: int, at: int) -> None:
        self.event(time, "X", flags, sector=sector, size=size, payload=struct.pack(">Q", at))

    # fmt: on

    def process(self, time: int, pid: int, comm: str, cpu: int = 0) -> None:
        name = (comm.encode() + b"\0").ljust(16, b"\xa5")
        self.records.append(Record(time, NOTIFY, cpu, pid=pid, payload=name))

    def clock(self, time: int, seconds: int, nanoseconds: int = 0, dev: int = SDA) -> None:
        payload = struct.pack(self.order + "II", seconds, nanoseconds)
        self.records.append(Record(time, NOTIFY | 1, dev=dev, payload=payload))

    def message(self, time: int, text: str, cpu: int = 0) -> None:
        self.records.append(Record(time, NOTIFY | 2, cpu, payload=text.encode()))

    def numbered(self) -> list[Record]:
        """In time order. Events are numbered by device and CPU; a note's number is junk."""
        counts: Counter[tuple[int, int]] = Counter()
        records = sorted(self.records, key=lambda r: r.time)
        for r in records:
            counts[r.dev, r.cpu] += not r.action & NOTIFY
            r.sequence = 0xDEAD if r.action & NOTIFY else counts[r.dev, r.cpu]
        return records

    def pack(self, records: Iterable[Record]) -> bytes:
        return b"".join(map(self._pack, records))

    def _pack(self, r: Record) -> bytes:
        action, payload = r.action, r.payload
        if self.cgroup is not None and (not action & NOTIFY or action & 0xFF == 2):
            action, payload = action | CGROUP, struct.pack(self.order + "Q", self.cgroup) + payload
        head = (0x65617400 | self.version, r.sequence, self.start + r.time, r.sector, r.size)
        tail = (r.dev, r.cpu, r.error & 0xFFFF, len(payload))
        if self.version == 8:
            fixed = struct.pack(self.order + "IIQQIIQIIHH", *head, r.pid, action, *tail)
            return fixed + b"\x5a" * 12 + payload
        return struct.pack(self.order + "IIQQIIIIIHH", *head, action, r.pid, *tail) + payload

    def __bytes__(self) -> bytes:
        """One merged file."""
        return self.pack(self.numbered())

    def write_set(self, prefix: Path, cpus: int = 0, dev: int = SDA) -> list[Path]:
        """PREFIX.blktrace.N for each CPU, which is an empty file if the CPU was idle."""
        records = [r for r in self.numbered() if r.dev == dev]
        paths = []
        for cpu in range(max(cpus, *(r.cpu + 1 for r in records))):
            paths.append(Path(f"{prefix}.blktrace.{cpu}"))
            paths[-1].write_bytes(self.pack(r for r in records if r.cpu == cpu))
        return paths
