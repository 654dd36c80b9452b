# SPDX-License-Identifier: GPL-2.0-or-later
"""Write a fuzz target's first inputs: seeds.py TARGET DIRECTORY."""

import gzip
import json
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from lib.blktrace import SDA, Trace
from lib.capture import CONTROL, DISK, Capture, File, Kind, Opf, Range, Record, Task, dev, join
from lib.foreign_graph import encode, every_attribute
from lib.packed import ZSTD_MAGIC, index_start
from lib.timed import O_CREAT, O_RDWR, Script, every_call
from lib.training import Job, small_job
from lib.workload import Workload, every_kind
from vm.harness.payload import converter

DIVIDER = b"NEXTFILE"
COMMANDS = 25
BLKPARSE_TEXT = b"""Input file sda.blktrace.0 added
253,0    0        1     0.000000000   100  Q   R 8 + 16 [my app]
  8,1    0        1     0.000000001   100  A   R 16 + 16 <- (253,0) 8
  8,0    0        2     0.000000002   100  A   R 64 + 16 <- (8,1) 16
  8,0    0        3     0.000000003   100  Q   R 64 + 16 [my app]
  8,0    0        4     0.000000004   100  X   R 64 / 72 [my app]
  8,0    0        0     0.000000005     0  m   N dispatch
  8,0    0        5     0.000000006   100 UT   N [my app] 1
  8,0    0        6     0.000000007   100  D  RA 64 + 8 (       3) [my app]
  8,0    0        7 1266874889.709551615   0  D  FN [(null)]
  8,0    1        2     0.000000020     0  C  RA 64 + 8 [65531]
  8,0    1        3     0.000000021   100  D   R 36 (12 00 ..) [my app]
  8,0    1        1 1266874889.709551000   0  C FWFS 0 [0]
Events (sda): 1,012 entries
Skips: 1 forward (2 -   0.2%)
  Total:  14 events (dropped 3),  1 KiB data
"""


def with_each_command(*inputs: bytes) -> Iterator[bytes]:
    return (bytes([command]) + data for data in inputs for command in range(COMMANDS))


def stacked_capture() -> Capture:
    c, app, volume = Capture(), Task(100), dev(253, 0)
    file = File(12, volume)
    c.disk_name(1, "dm-0", volume, bio_based=True, stacked=True)
    c.call(10, 90, app, "pwrite64", file, size=4096, offset=0, mode=4)
    c.page(15, app, "dirty", file)
    c.log_force(16, app, fs=volume, disk=volume)
    opf, ranges = Opf.WRITE | Opf.FUA | Opf.PREFLUSH, [Range(file, 0, 4096)]
    bio = c.bio_queue(20, app, sector=8, size=4096, opf=opf, ranges=ranges, disk=volume)
    c.block(Kind.BIO_REMAP, 30, volume, 8, sector=2056, size=4096, opf=opf, disk=DISK, task=app)
    c.request(40, 60, app, sector=2056, size=4096, opf=opf, ranges=ranges)
    c.bio_complete(70, id=bio, disk=volume)
    c.page(95, app, "fault", file)
    c.drop(96, 3)
    return c


def saved_ring() -> bytes:
    c = Capture(flags=8, resumes=True, sweep_ns=100)
    c.saved = Record(Kind.SAVED, 0, CONTROL, (1, 16, 5, 9, 1, 100, b"db"), text=b"/db/1.log")
    for n in range(6):
        task, file = Task(100 + n, 100 + n % 4), File(12 + n)
        cgroup = f"/db.service/docker-{n % 2:064}.scope"
        c.thread(100 * n, task, "db", uid=n, cgroup=cgroup, title=f"db: w {n}", own_root=True)
        c.file_name(100 * n, file, f"/db/{n}.log")
        c.call(100 * n + 10, 100 * n + 90, task, "write", file, size=4096)
    return join(c.frames()[2:])


def packed(*window: str) -> bytes:
    """Its index is left uncompressed and without a checksum, so that it can be changed."""

    def output(*command: object, data: bytes) -> bytes:
        argv = list(map(str, command))
        return subprocess.run(argv, input=data, capture_output=True, check=True).stdout

    c = Workload(2, steps=60, cpus=2, span_ns=10**9).capture
    c.sweep_ns = 10**8
    data = output(converter(), "pack", "-", "--chunk=1", "-o-", *window, data=bytes(c))
    start = index_start(data)
    index = output("zstd", "-d", data=data[start + 8 : -12])
    raw = ZSTD_MAGIC + struct.pack("<BI", 0xA0, len(index))
    raw += struct.pack("<I", len(index) << 3 | 1)[:3] + index
    frame = struct.pack("<I", len(raw) + 12) + raw + struct.pack("<I", len(raw) + 20)
    return data[: start + 4] + frame + data[-8:]


def capture() -> Iterator[bytes]:
    busy = Workload(1, steps=16, cpus=2, span_ns=10**8).capture
    yield from with_each_command(bytes(every_kind()), bytes(stacked_capture()), bytes(busy))
    yield from with_each_command(bytes(small_job().capture), saved_ring())
    for data in packed(), packed("--from=500ms"):
        yield from (bytes([command]) + data for command in range(COMMANDS - 4, COMMANDS))
    frames = busy.frames()
    yield b"\0" + join(frames[::2]) + DIVIDER + join(frames[1::2])
    yield b"\0" + bytes(busy)[:700] + DIVIDER + bytes(busy)[700:]
    yield b"\0" + join(frames[2:] + frames[2:3])
    yield b"\0" + gzip.compress(bytes(every_kind()), mtime=0)


def block_trace(t: Trace) -> Trace:
    t.clock(0, 1_700_000_000)
    t.process(1, 100, "app")
    t.message(2, "dispatch")
    t.event(5, "Q", "R", sector=8, size=8192, pid=100, dev=253 << 20)
    t.remap(6, "R", sector=16, size=8192, source=253 << 20, source_sector=8, to=SDA + 1)
    t.remap(7, "R", sector=64, size=8192, source=SDA + 1, source_sector=16, to=SDA)
    t.event(8, "Q", "R", sector=64, size=8192, pid=100)
    t.split(9, "R", sector=64, size=4096, at=72)
    for time, action in enumerate("GIDRDC", 10):
        t.event(time, action, "R", sector=64, size=4096)
    t.io(20, 30, "FWUS", sector=128, size=4096, complete_cpu=1)
    t.event(31, "D", "FR")
    t.event(32, "C", "FR")
    t.event(33, "C", "WS", sector=128)
    t.io(40, 50, "WD", sector=256, size=65536, error=5)
    return t


def blktrace() -> Iterator[bytes]:
    t = block_trace(Trace())
    yield from with_each_command(bytes(t))
    yield b"\0" + bytes(block_trace(Trace(version=8, order=">", cgroup=7)))
    yield b"\0" + DIVIDER.join(t.pack(r for r in t.numbered() if r.cpu == cpu) for cpu in (0, 1))
    yield b"\0" + gzip.compress(bytes(t), mtime=0)
    yield from with_each_command(BLKPARSE_TEXT)
    yield b"\0" + BLKPARSE_TEXT.replace(b"\n  8,0    1", b"\n" + DIVIDER + b"  8,0    1", 1)


def run(*arguments: str) -> bytes:
    """Seeds are made in the directory that the target then runs in."""
    return subprocess.run([converter(), *arguments], stdout=subprocess.PIPE, check=True).stdout


def et() -> Iterator[bytes]:
    small_job().capture.write(Path("job.iot"))
    for options in ["--checkpoint=*.pt"], ["--gzip"], ["--profile=astra-sim-bandwidth"]:
        run("job.iot", *options)
        yield Path("job.0.et.gz" if "--gzip" in options else "job.0.et").read_bytes()
    yield encode(every_attribute())


def replay() -> Iterator[bytes]:
    small_job().capture.write(Path("job.iot"))
    run("job.iot", "--profile=timed", "--checkpoint=*.pt")
    yield Path("job.0.et").read_bytes()
    yield bytes(every_call())
    yield bytes(every_call("../../decoy", "a/../../../b"))
    s = Script()
    opened = s.call("openat", "/a/b", file=1, flags=O_RDWR | O_CREAT)
    for thread in 2, 3:
        s.pause(1, thread)
        s.call("write", "/a/b", file=1, size=9, thread=thread, after=[opened], append=thread == 2)
    s.call("symlink", "/c", second_path="../..")
    s.call("rename", "/a", second_path="/c/decoy")
    yield bytes(s)


def kineto() -> Iterator[bytes]:
    job = small_job()
    job.capture.write(Path("job.iot"))
    newer = job.profile(base=job.capture.start_wall)
    newer["distributedInfo"] = {"rank": 3}
    newer["traceEvents"][0].update(ts=1000.125, dur=1.2e-5, tid="100")
    newer["traceEvents"][1].update(name="sa\u00efve\n_model")
    for profile in job.profile(), newer, job.profile()["traceEvents"]:
        yield json.dumps(profile).encode()
    yield gzip.compress(json.dumps(newer).encode(), mtime=0)


def summary() -> Iterator[bytes]:
    job = Job()
    job.call(job.trainer, "write", job.file("/srv/a.pt"), 1000, offset=0, size=1)
    job.capture.write(Path("tiny.iot"))
    small_job().capture.write(Path("job.iot"))
    Path("other.json").write_bytes(run("summary", "--rank=1", "--checkpoint=*.pt", "job.iot"))
    Path("tiny.json").write_bytes(run("summary", "--checkpoint=*.pt", "tiny.iot"))
    for text in (
        Path("tiny.json").read_bytes(),
        run("merge", "tiny.json"),
        run("summary", "job.iot"),
    ):
        yield json.dumps(json.loads(text), separators=(",", ":")).encode()


if __name__ == "__main__":
    for number, seed in enumerate(globals()[sys.argv[1]]()):
        (Path(sys.argv[2]) / f"seed-{number}").write_bytes(seed)
