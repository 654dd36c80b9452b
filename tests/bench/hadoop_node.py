# SPDX-License-Identifier: GPL-2.0-or-later
"""Generate blktrace's files for a disk of a Hadoop node, in the shape of published traces.

39 CPUs, 400 threads that hop between them, and an elevator that writes messages. Readahead comes as
large bios, and writeback as runs of small ones that merge. Over half the completions are dropped,
with no hole in the sequence numbers, so their requests never end.
"""

from __future__ import annotations

import random
from pathlib import Path

from lib.blktrace import Trace

CPUS, THREADS, FLUSHER = 39, 400, 900
DROPPED = 0.56  # of the completions
SECTORS = 4 << 30


def submit(
    t: Trace, time: int, flags: str, sector: int, sizes: list[int], pid: int, cpu: int
) -> int:
    """Bios that merge into one request, which is then issued. Returns when."""
    at = sector
    for size in sizes:
        for action in "QG" if at == sector else "QM":
            time += 700
            t.event(time, action, flags, sector=at, size=size, pid=pid, cpu=cpu)
        at += size // 512
    t.event(time + 300, "P", "R", pid=pid, cpu=cpu)
    t.event(time + 900, "I", flags, sector=sector, size=sum(sizes), pid=pid, cpu=cpu)
    t.event(time + 1500, "U", "R", pid=pid, cpu=cpu, payload=(1).to_bytes(8, "big"))
    t.event(time + 9000, "D", flags, sector=sector, size=sum(sizes), pid=pid, cpu=cpu)
    return time + 9000


def write_set(prefix: Path, requests: int) -> None:
    t, choose = Trace(), random.Random(1)
    t.clock(0, 1_700_000_000)
    pids = [FLUSHER, *range(1000, 1000 + THREADS)]
    for pid in pids:
        t.process(0, pid, "kworker/u82:1" if pid == FLUSHER else "java")
    positions = {pid: choose.randrange(SECTORS // 8) * 8 for pid in pids}
    time = idle = 0
    for _ in range(requests):
        time += int(choose.expovariate(1 / 1_600_000))
        if choose.random() < 0.10:
            pid, flags, sizes = FLUSHER, "W", [32 << 10] * choose.randint(4, 16)
        else:
            pid, flags, sizes = (
                choose.choice(pids[1:]),
                "RA",
                [choose.choice((128, 256, 512)) << 10],
            )
        cpu, sector = choose.randrange(CPUS), positions[pid]
        positions[pid] += sum(sizes) // 512
        issue = submit(t, time, flags, sector, sizes, pid, cpu)
        t.message(issue - 500, f"cfq{pid}SN dispatched a request", cpu)
        idle = max(idle, issue) + int(choose.expovariate(1 / 1_200_000)) + 1
        if choose.random() > DROPPED:
            t.event(idle, "C", flags, sector=sector, size=sum(sizes), cpu=choose.randrange(CPUS))
    t.write_set(prefix)
