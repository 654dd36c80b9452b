# SPDX-License-Identifier: GPL-2.0-or-later
"""Build synthetic captures, as iotrace-capture(5) describes them.

    c = Capture()
    app, data = Task(100), File(ino=12)
    c.thread(10, app, "app")
    c.file_name(20, data, "/srv/data")
    c.call(1000, 9000, app, "pread64", data, size=4096, offset=0)
    c.request(2000, 8000, app, sector=2048, size=4096, ranges=[Range(data, 0, 4096)])
    c.write(tmp_path / "run.iot")

Times are nanoseconds since the capture's start, and sizes are bytes. Records may be added in any
order; those of one CPU and one time keep the order in which they were added.
"""

from __future__ import annotations

import copy
import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Union

MAGIC = b"\x89IOT"
CONTROL = 0xFFFFFFFF
SHORT = 32  # added to the kind of a block record that repeats the sector, size and opf
MASK64 = (1 << 64) - 1

CALLS = """unknown open openat openat2 creat close read write pread64 pwrite64 readv writev preadv
    pwritev preadv2 pwritev2 fsync fdatasync sync_file_range sync syncfs msync sendfile splice
    copy_file_range io_submit io_uring_enter
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents
    getdents64 mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink
    symlinkat truncate ftruncate fallocate chmod fchmod fchmodat fchmodat2 chown lchown fchown
    fchownat utime utimes futimesat utimensat setxattr lsetxattr fsetxattr getxattr lgetxattr
    fgetxattr listxattr llistxattr flistxattr removexattr lremovexattr fremovexattr statfs
    fstatfs flock fcntl fadvise64 readahead mmap ioctl madvise""".split()
IO_OPS = "read write sync open close".split()
PAGE_OPS = "add delete dirty readahead_sync readahead_async fault".split()
OWNERS = "unknown cache user kernel swap log".split()
FILE_TYPES = "none regular directory block_device".split()
ALL_HOOKS = (1 << 17) - 1  # of the five layers that Layer.ALL has
SCHED_HOOKS = 7 << 17
RPC_HOOKS, COMMAND_HOOK = 3 << 20, 1 << 22


class Kind(IntEnum):
    TASK, FILE, DISK, RANGE, TEXT, CPU_STATE = range(1, 7)
    HEADER, WATERMARK, END, THREAD, FORK, EXEC, TASK_EXIT, FILE_NAME, DISK_NAME = range(16, 25)
    STACK, MOUNT, RESUME, SAVED, CUT = range(25, 30)
    CALL_ENTER, CALL_EXIT, VFS, CALL_TARGET, ASYNC_SUBMIT, ASYNC_DONE, CALL_PATH = range(32, 39)
    CALL_END = 39
    PAGE, THROTTLE, FAULT = range(48, 51)
    RPC_BEGIN, RPC_REPLY, RPC_END = range(56, 59)
    BIO_QUEUE, BIO_MERGE, BIO_SPLIT, BIO_REMAP, RQ_GET, RQ_INSERT = range(64, 70)
    RQ_ISSUE, RQ_REQUEUE, RQ_REMAP, RQ_COMPLETE, BIO_COMPLETE = range(70, 75)
    COMMIT_START, COMMIT_END, COMMIT_WAIT, LOG_FORCE, BIO_HOLD, COMMAND = range(80, 86)
    AWAY, WAKE, RECLAIM = range(88, 91)


class Layer(IntFlag):
    SYSCALL, VFS, PAGE, BLOCK, JOURNAL = 1, 2, 4, 8, 16
    ALL = 31
    SCHED, METADATA, NFS, DRIVER = 32, 64, 128, 256


class Mode(IntFlag):
    DIRECT, APPEND, SYNC, DATA_ONLY, BITS_32 = 1, 2, 4, 8, 16


class Opf(IntEnum):
    """An operation, to be ORed with flags."""

    READ, WRITE, FLUSH, DISCARD = range(4)
    SYNC, META, PRIO, IDLE, FUA = 1 << 11, 1 << 12, 1 << 13, 1 << 15, 1 << 17
    PREFLUSH, RAHEAD, BACKGROUND, NOWAIT = 1 << 18, 1 << 19, 1 << 20, 1 << 21


def dev(major: int, minor: int) -> int:
    return major << 20 | minor


DISK = dev(254, 0)


@dataclass(frozen=True)
class Task:
    tid: int
    pid: int = 0  # 0: the same as tid

    @property
    def process(self) -> int:
        return self.pid or self.tid


@dataclass(frozen=True)
class File:
    ino: int
    dev: int = DISK
    generation: int = 0
    type: str | int = "regular"


@dataclass(frozen=True)
class Range:
    """A file's bytes in a bio. Without bio_offset, it follows the range before it."""

    file: File
    offset: int
    size: int
    bio_offset: int | None = None


Field = Union[int, bytes]  # bytes are a str field


@dataclass
class Record:
    """A timed record, with the context that it needs and the records that belong to it."""

    kind: int
    time: int
    cpu: int
    fields: Sequence[Field]
    task: Task | None = None
    file: File | None = None
    uses_file: bool = False
    disk: int | None = None
    sector: int | None = None  # encoded before the fields, against the frame's last
    text: bytes = b""
    ranges: Sequence[Range] = ()


@dataclass
class Frame:
    cpu: int
    sequence: int
    base_time: int  # monotonic
    body: bytes
    made: int
    dropped: int = 0
    capture_id: int = 0
    version: int = 1
    records: list[Record] = field(default_factory=list)

    def __bytes__(self) -> bytes:
        body = self.body + bytes(-len(self.body) % 16)
        head = (MAGIC, self.version, 56, 56 + len(body), 0, self.capture_id)
        tail = (self.cpu, self.sequence, self.base_time, self.made, self.dropped)
        return seal(struct.pack("<4sHHIIQIIQQQ", *head, *tail) + body)


def seal(frame: bytes) -> bytes:
    """Returns the frame with the right checksum."""
    h = 0
    for (word,) in struct.iter_unpack("<Q", frame[:12] + bytes(4) + frame[16:]):
        h ^= word
        h = ((h << 29 | h >> 35) * 0x9E3779B97F4A7C15) & MASK64
    return frame[:12] + struct.pack("<I", (h ^ h >> 32) & 0xFFFFFFFF) + frame[16:]


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def zigzag(value: int) -> int:
    return (value << 1 ^ value >> 63) & MASK64


def encode(kind: int, *fields: Field) -> bytes:
    """One record, without its trailing zero fields."""
    parts = [varint(len(f)) + f if isinstance(f, bytes) else varint(f) for f in fields]
    while parts and parts[-1] == b"\0":
        parts.pop()
    body = b"".join(parts)
    return bytes([kind, len(body)]) + body


def _bytes(text: str | bytes) -> bytes:
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def _number(names: list[str], name: str | int) -> int:
    return names.index(name) if isinstance(name, str) else name


def _plus_one(value: int | None) -> int:
    return 0 if value is None else value + 1


@dataclass
class _Context:
    """What a frame's earlier records have set."""

    time: int
    task: Task | None = None
    file: File | None = None
    disk: int = 0
    sector: int = 0
    size_and_opf: Sequence[Field] = (0, 0)

    def use_file(self, file: File | None) -> Iterator[bytes]:
        if file != self.file:
            self.file = file
            if file:
                kind = _number(FILE_TYPES, file.type)
                yield encode(Kind.FILE, kind, file.dev, file.ino, file.generation)
            else:
                yield encode(Kind.FILE)

    def encode(self, r: Record) -> Iterator[bytes]:
        if r.task and r.task != self.task:
            self.task = r.task
            yield encode(Kind.TASK, r.task.tid, zigzag(r.task.tid - r.task.process))
        if r.uses_file:
            yield from self.use_file(r.file)
        if r.disk is not None and r.disk != self.disk:
            self.disk = r.disk
            yield encode(Kind.DISK, r.disk)
        lead = [r.time - self.time] if r.kind >= Kind.HEADER else []
        self.time = r.time
        kind, fields = r.kind, r.fields
        if r.sector == self.sector and fields[:2] == self.size_and_opf:
            kind, fields = kind + SHORT, fields[2:]
        elif r.sector is not None:
            lead.append(zigzag(r.sector - self.sector))
            self.sector, self.size_and_opf = r.sector, fields[:2]
        yield encode(kind, *lead, *fields)
        for start in range(0, len(r.text), 255):
            piece = r.text[start : start + 255]
            yield bytes([Kind.TEXT, len(piece)]) + piece
        at = 0
        for part in r.ranges:
            at = at if part.bio_offset is None else part.bio_offset
            yield from self.use_file(part.file)
            yield encode(Kind.RANGE, part.size, part.offset, at)
            at += part.size


@dataclass
class _Stream:
    """One CPU's running counts."""

    cpu: int
    sequence: int = 0
    made: int = 0
    dropped: int = 0


@dataclass
class Capture:
    """A capture under construction. Any field may be changed until it is written."""

    id: int = 0x1122334455667788
    start_wall: int = 1_700_000_000_000_000_000
    start_monotonic: int = 5_000_000_000
    page_size: int = 4096
    layers: int = Layer.ALL
    hooks: int = ALL_HOOKS
    flags: int = 0
    target_pid: int = 0
    host: str | bytes = "testhost"
    kernel: str | bytes = "6.1.0-test"
    architecture: str | bytes = "x86_64"
    systemtap: str | bytes = "4.8"
    options: str | bytes = ""
    skipped_probes: int = 0
    overflows: int = 0
    unsupported_calls: int = 0

    cpu: int = 0  # of the records that name none
    frame_bytes: int = 4096  # 0 gives each timed record a frame to itself
    sweep_ns: int = 250_000_000  # between watermarks; a sweep in which nothing happened is left out
    end_ns: int | None = None  # of the last watermark; just after the last record by default
    ended: bool = True  # whether there is an END record
    resumes: bool = False  # whether each sweep is followed by a place from which a ring can be read
    saved: Record | None = None  # takes the place of END

    records: list[Record] = field(default_factory=list)
    _ids: Iterator[int] = field(default_factory=lambda: itertools.count(0x1000))

    # fmt: off

    def add(self, kind: int, time: int, *fields: Field, cpu: int | None = None,
            task: Task | None = None, text: str | bytes = b"") -> Record:
        """Any record, of a known kind or not."""
        record = Record(kind, time, self.cpu if cpu is None else cpu, fields, task)
        record.text = _bytes(text)
        self.records.append(record)
        return record

    def drop(self, time: int, count: int, cpu: int | None = None) -> None:
        """The tracer had no room for some records."""
        self.add(0, time, count, cpu=cpu)

    def new_id(self) -> int:
        return next(self._ids)

    @staticmethod
    def _on(file: File | None, record: Record) -> None:
        record.file, record.uses_file = file, True

    # Threads and names

    def thread(self, time: int, task: Task, comm: str | bytes,
               process_comm: str | bytes | None = None, *, parent_pid: int = 1,
               namespace_pid: int | None = None, kernel: bool = False, tracer: bool = False,
               own_root: bool = False, uid: int | None = None, cgroup: str | bytes = "",
               title: str | bytes = "", cpu: int | None = None) -> None:
        added: list[Field] = [_plus_one(uid), _bytes(title)]
        self.add(Kind.THREAD, time, kernel | tracer << 1 | own_root << 2, parent_pid,
                 task.process if namespace_pid is None else namespace_pid, _bytes(comm),
                 _bytes(comm if process_comm is None else process_comm),
                 *added[: 2 if title else uid is not None], task=task, text=cgroup, cpu=cpu)

    def fork(self, time: int, parent: Task, child: Task, *, cpu: int | None = None) -> None:
        self.add(Kind.FORK, time, child.tid, child.process, task=parent, cpu=cpu)

    def exec(self, time: int, task: Task, *, old_tid: int | None = None,
             cpu: int | None = None) -> None:
        self.add(Kind.EXEC, time, old_tid or task.tid, task=task, cpu=cpu)

    def task_exit(self, time: int, task: Task, *, last: bool = True,
                  cpu: int | None = None) -> None:
        self.add(Kind.TASK_EXIT, time, last, task=task, cpu=cpu)

    def file_name(self, time: int, file: File, path: str | bytes, *, task: Task | None = None,
                  deleted: bool = False, renamed: bool = False, truncated: bool = False,
                  fs_type: str | bytes = "", cpu: int | None = None) -> None:
        flags = deleted | renamed << 1 | truncated << 2
        self._on(file, self.add(Kind.FILE_NAME, time, flags, _bytes(fs_type), task=task,
                                text=path, cpu=cpu))

    def disk_name(self, time: int, name: str | bytes, disk: int = DISK, *,
                  bio_based: bool = False, stacked: bool = False, serial: int = 0,
                  cpu: int | None = None) -> None:
        flags = bio_based | stacked << 1
        self.add(Kind.DISK_NAME, time, flags, _bytes(name), serial, cpu=cpu).disk = disk

    # Calls

    def call_enter(self, time: int, task: Task, call: str | int, file: File | None = None, *,
                   fd: int = 3, size: int = 0, offset: int | None = None, mode: int = 0,
                   flags: int = 0, path: str | bytes = "", cpu: int | None = None) -> None:
        self._on(file, self.add(Kind.CALL_ENTER, time, _number(CALLS, call), zigzag(fd), size,
                                _plus_one(offset), mode, flags, task=task, text=path, cpu=cpu))

    def call_exit(self, time: int, task: Task, *, elapsed: int, result: int = 0,
                  offset: int | None = None, file: File | None = None, path: str | bytes = "",
                  lingers: bool = False, cpu: int | None = None) -> None:
        self._on(file, self.add(Kind.CALL_EXIT, time, elapsed, zigzag(result), _plus_one(offset),
                                lingers, task=task, text=path, cpu=cpu))

    def call(self, start: int, end: int, task: Task, call: str, file: File | None = None, *,
             fd: int = 3, size: int = 0, offset: int | None = None, result: int | None = None,
             mode: int = 0, flags: int = 0, cpu: int | None = None) -> None:
        """A whole call but an open. The result is the size unless it is given."""
        self.call_enter(start, task, call, file, fd=fd, size=size, offset=offset, mode=mode,
                        flags=flags, cpu=cpu)
        self.call_exit(end, task, elapsed=end - start, result=size if result is None else result,
                       file=file, cpu=cpu)

    def open(self, start: int, end: int, task: Task, file: File | None, path: str | bytes, *,
             result: int = 3, flags: int = 0, call: str = "openat",
             cpu: int | None = None) -> None:
        """A whole open, which names its file. A failed one has no file and a negative result."""
        self.call_enter(start, task, call, fd=-1, flags=flags, path=path, cpu=cpu)
        if file:
            self.file_name(end, file, path, task=task, cpu=cpu)
        self.call_exit(end, task, elapsed=end - start, result=result, file=file, cpu=cpu)

    def vfs(self, time: int, task: Task, op: str | int, file: File, *, offset: int = 0,
            size: int = 0, mode: int = 0, cpu: int | None = None) -> None:
        self._on(file, self.add(Kind.VFS, time, _number(IO_OPS, op), offset, size, mode,
                                task=task, cpu=cpu))

    def call_target(self, time: int, task: Task, file: File | None, *, fd: int = 4,
                    offset: int | None = None, mode: int = 0, cpu: int | None = None) -> None:
        self._on(file, self.add(Kind.CALL_TARGET, time, zigzag(fd), _plus_one(offset), mode,
                                task=task, cpu=cpu))

    def async_submit(self, time: int, task: Task, op: str | int, file: File, *, id: int,
                     call: str | int = "io_submit", size: int = 0, offset: int = 0, mode: int = 0,
                     fd: int | None = None, cpu: int | None = None) -> None:
        self._on(file, self.add(Kind.ASYNC_SUBMIT, time, id, _number(CALLS, call),
                                _number(IO_OPS, op), size, offset, mode, _plus_one(fd),
                                task=task, cpu=cpu))

    def async_done(self, time: int, *, id: int, result: int, cpu: int | None = None) -> None:
        self.add(Kind.ASYNC_DONE, time, id, zigzag(result), cpu=cpu)

    # Pages

    def page(self, time: int, task: Task, op: str | int, file: File, *, offset: int = 0,
             size: int = 4096, duration: int = 0, cpu: int | None = None) -> None:
        self._on(file, self.add(Kind.PAGE, time, _number(PAGE_OPS, op), offset // 4096,
                                size // 4096, duration, task=task, cpu=cpu))

    def throttle(self, time: int, task: Task, *, pause: int, cpu: int | None = None) -> None:
        self.add(Kind.THROTTLE, time, pause, task=task, cpu=cpu)

    def call_path(self, time: int, task: Task, path: str | bytes, *, second: bool = False,
                  directory: File | None = None) -> None:
        self._on(directory, self.add(Kind.CALL_PATH, time, second, task=task, text=path))

    def call_end(self, time: int, task: Task) -> None:
        self.add(Kind.CALL_END, time, task=task)

    def fault(self, time: int, task: Task, file: File | None, *, executable: bool = False) -> None:
        self._on(file, self.add(Kind.FAULT, time, executable, task=task))

    # Mounts, RPCs and commands

    def mount(self, time: int, path: str, fs: int, fs_type: str, source: str, *, client: int = 0,
              flags: int = 3) -> None:
        self.add(Kind.MOUNT, time, fs, fs, client, flags, _bytes(fs_type), _bytes(source), text=path)

    def rpc(self, begin: int, reply: int | None, task: Task, procedure: str,
            file: File | None = None, *, client: int = 1, offset: int | None = None, size: int = 0,
            done: int | None = None, backlog: int = 0, transmissions: int = 1, status: int = 0,
            ends: bool = True) -> int:
        """Returns its id."""
        id = self.new_id()
        self._on(file, self.add(Kind.RPC_BEGIN, begin, id, client, 4, _bytes(procedure),
                                _plus_one(offset), size, task=task))
        if reply is not None:
            self.add(Kind.RPC_REPLY, reply, id, backlog, reply - begin - backlog, transmissions,
                     size if done is None else done, zigzag(status))
        if ends:
            self.add(Kind.RPC_END, reply or begin, id)
        return id

    def command(self, time: int, request: int, *, nvme: bool = False, opcode: int = 0x28,
                queue: int = 0, status: int = 0, sense: int = 0, timed_out: bool = False) -> None:
        self.add(Kind.COMMAND, time, request, nvme, opcode, queue, status, sense, timed_out)

    # Scheduler

    def stack(self, time: int, functions: str) -> int:
        """Returns the id of the stack, whose functions are separated by spaces here."""
        if not functions:
            return 0
        id = self.new_id() | 1 << 31
        self.add(Kind.STACK, time, id, text=functions.replace(" ", ";").replace(";[", " ["))
        return id

    def away(self, start: int, end: int, task: Task, functions: str = "", *, runnable: int = 0,
             flags: int = 0) -> None:
        self.add(Kind.AWAY, end, end - start, runnable, flags, self.stack(end, functions), task=task)

    def wake(self, time: int, waker: Task, sleeper: Task, *, slept: int,
             functions: str = "") -> None:
        self.add(Kind.WAKE, time, sleeper.tid, slept, self.stack(time, functions), task=waker)

    def reclaim(self, time: int, task: Task, kind: int) -> None:
        self.add(Kind.RECLAIM, time, kind, task=task)

    # Block

    def bio_hold(self, time: int, task: Task, *, sector: int, size: int, opf: int = Opf.READ,
                 id: int, disk: int = DISK) -> None:
        """Of direct I/O, or a flush."""
        owner = OWNERS.index("user" if size else "unknown")
        self.add(Kind.BIO_HOLD, time, sector, size // 512, opf, id, owner,
                 task=task).disk = disk

    def block(self, kind: int, time: int, *extra: int, sector: int, size: int,
              opf: int = Opf.READ, id: int = 0, disk: int = DISK, task: Task | None = None,
              cpu: int | None = None) -> Record:
        """Any block record. The extra fields are those of its kind, such as
        block(Kind.BIO_SPLIT, time, rest_id, ...) or block(Kind.BIO_REMAP, time, dev, sector, ...).
        """
        record = self.add(kind, time, size // 512, opf, id, *extra, task=task, cpu=cpu)
        record.disk, record.sector = disk, sector
        return record

    def bio_queue(self, time: int, task: Task, *, sector: int, size: int, opf: int = Opf.READ,
                  id: int | None = None, ranges: Sequence[Range] = (),
                  owner: str | int | None = None, memory: int = 0, disk: int = DISK,
                  cpu: int | None = None) -> int:
        """Returns the bio's id. The owner is the cache if there are ranges, or else the user."""
        id = self.new_id() if id is None else id
        owner = ("cache" if ranges else "user") if owner is None else owner
        self.block(Kind.BIO_QUEUE, time, _number(OWNERS, owner), memory, sector=sector, size=size,
                   opf=opf, id=id, disk=disk, task=task, cpu=cpu).ranges = ranges
        return id

    def rq_issue(self, time: int, *, sector: int, size: int, opf: int = Opf.READ,
                 id: int | None = None, bios: Sequence[int] = (), disk: int = DISK,
                 cpu: int | None = None) -> int:
        """Returns the request's id."""
        id = self.new_id() if id is None else id
        self.block(Kind.RQ_ISSUE, time, len(bios), *bios, sector=sector, size=size, opf=opf,
                   id=id, disk=disk, cpu=cpu)
        return id

    def rq_complete(self, time: int, *, id: int, sector: int, size: int, opf: int = Opf.READ,
                    left: int = 0, error: int = 0, disk: int = DISK,
                    cpu: int | None = None) -> None:
        self.block(Kind.RQ_COMPLETE, time, left // 512, error, sector=sector, size=size, opf=opf,
                   id=id, disk=disk, cpu=cpu)

    def bio_complete(self, time: int, *, id: int, sector: int = 0, size: int = 0,
                     opf: int = Opf.READ, error: int = 0, disk: int = DISK,
                     cpu: int | None = None) -> None:
        self.block(Kind.BIO_COMPLETE, time, error, sector=sector, size=size, opf=opf, id=id,
                   disk=disk, cpu=cpu)

    def request(self, queue: int, complete: int | None, task: Task, *, sector: int, size: int,
                opf: int = Opf.READ, issue: int | None = None, ranges: Sequence[Range] = (),
                owner: str | None = None, error: int = 0, disk: int = DISK,
                cpu: int | None = None) -> None:
        """One bio in one request: Q, G and I when it is queued, D (also then, by default) and C."""
        rq = self.new_id()
        bio = self.bio_queue(queue, task, sector=sector, size=size, opf=opf, ranges=ranges,
                             owner=owner, disk=disk, cpu=cpu)
        for kind, id in (Kind.RQ_GET, bio), (Kind.RQ_INSERT, rq):
            self.block(kind, queue, sector=sector, size=size, opf=opf, id=id, disk=disk, cpu=cpu)
        self.rq_issue(queue if issue is None else issue, sector=sector, size=size, opf=opf, id=rq,
                      bios=[bio], disk=disk, cpu=cpu)
        if complete is not None:
            self.rq_complete(complete, id=rq, sector=sector, size=size, opf=opf, error=error,
                             disk=disk, cpu=cpu)

    def flush(self, queue: int, complete: int, task: Task, *, disk: int = DISK,
              cpu: int | None = None) -> None:
        """An empty write that asks for a flush, and the flush request that serves it."""
        opf, own = Opf.WRITE | Opf.SYNC | Opf.PREFLUSH, Opf.FLUSH | Opf.PREFLUSH
        bio = self.bio_queue(queue, task, sector=0, size=0, opf=opf, owner="unknown", disk=disk,
                             cpu=cpu)
        self.block(Kind.RQ_GET, queue, sector=0, size=0, opf=opf, id=bio, disk=disk, cpu=cpu)
        rq = self.rq_issue(queue, sector=0, size=0, opf=own, disk=disk, cpu=cpu)
        self.rq_complete(complete, id=rq, sector=0, size=0, opf=own, disk=disk, cpu=cpu)
        self.rq_complete(complete, id=self.new_id(), sector=0, size=0, opf=Opf.WRITE | Opf.SYNC,
                         disk=disk, cpu=cpu)

    # Journals

    def commit_start(self, time: int, task: Task, transaction: int, *, fs: int = DISK,
                     cpu: int | None = None) -> None:
        self.add(Kind.COMMIT_START, time, fs, transaction, task=task, cpu=cpu)

    def commit_end(self, time: int, task: Task, transaction: int, *, fs: int = DISK,
                   cpu: int | None = None) -> None:
        self.add(Kind.COMMIT_END, time, fs, transaction, task=task, cpu=cpu)

    def commit_wait(self, time: int, task: Task, transaction: int, *, fs: int = DISK,
                    cpu: int | None = None) -> None:
        self.add(Kind.COMMIT_WAIT, time, fs, transaction, task=task, cpu=cpu)

    def log_force(self, time: int, task: Task, *, fs: int = DISK, disk: int = DISK,
                  cpu: int | None = None) -> None:
        self.add(Kind.LOG_FORCE, time, fs, disk, task=task, cpu=cpu)

    # Framing

    def _header(self, time: int) -> Record:
        texts = self.host, self.kernel, self.architecture, self.systemtap
        fields: tuple[Field, ...]
        fields = (self.start_wall + time, self.start_monotonic, self.page_size, self.layers,
                  self.hooks, self.flags, self.target_pid, *map(_bytes, texts))
        return Record(Kind.HEADER, time, CONTROL, fields, text=_bytes(self.options))

    # fmt: on

    def _pack(self, stream: _Stream, records: Sequence[Record]) -> Iterator[Frame]:
        frame, context = None, _Context(0)
        for record in records:
            if record.kind == 0:
                count = record.fields[0]
                assert isinstance(count, int)
                stream.made += count
                stream.dropped += count
                if frame:
                    yield frame
                frame = None
                continue
            if frame:
                size = sum(map(len, copy.copy(context).encode(record)))
                if 56 + len(frame.body) + size > self.frame_bytes:
                    yield frame
                    frame = None
            if not frame:
                context = _Context(record.time)
                base = self.start_monotonic + record.time
                frame = Frame(stream.cpu, stream.sequence, base, b"", 0, stream.dropped, self.id)
                stream.sequence += 1
            parts = list(context.encode(record))
            stream.made += len(parts)
            frame.body += b"".join(parts)
            frame.made = stream.made
            frame.records.append(record)
        if frame:
            yield frame

    def _sweep(self, time: int, streams: Sequence[_Stream]) -> list[Record]:
        totals = self.skipped_probes, self.overflows, self.unsupported_calls
        states = [(s.cpu, s.sequence, s.made, s.dropped) for s in streams]
        return [Record(Kind.CPU_STATE, time, CONTROL, state) for state in states] + [
            Record(Kind.WATERMARK, time, CONTROL, totals)
        ]

    def frames(self) -> list[Frame]:
        """The frames in the order of a single stream, for a test to lose, repeat or damage."""
        records = sorted(self.records, key=lambda r: r.time)
        end = max(self.end_ns or 0, records[-1].time + 1 if records else 0)
        control = _Stream(CONTROL)
        streams: dict[int, _Stream] = {}
        frames = list(self._pack(control, [self._header(0)]))
        time = announced = 0
        for index, group in itertools.groupby(records, lambda r: r.time // self.sweep_ns):
            by_cpu = sorted(group, key=lambda r: r.cpu)
            for cpu, own in itertools.groupby(by_cpu, lambda r: r.cpu):
                frames += self._pack(streams.setdefault(cpu, _Stream(cpu)), list(own))
            time = min((index + 1) * self.sweep_ns, end)
            sweep = self._sweep(time, list(streams.values()))
            if time - announced >= 1_000_000_000:
                sweep.append(self._header(time))
                announced = time
            frames += self._pack(control, sweep)
            if self.resumes and time < end:
                states = self._sweep(time, list(streams.values()))[:-1]
                resume = [self._header(time), Record(Kind.RESUME, time, CONTROL, ())]
                frames += self._pack(control, states + resume)
        last = self._sweep(end, list(streams.values())) if time < end or not records else []
        if self.saved:
            last.append(replace(self.saved, time=end))
        elif self.ended:
            last.append(Record(Kind.END, end, CONTROL, ()))
        return frames + list(self._pack(control, last))

    def __bytes__(self) -> bytes:
        return join(self.frames())

    def write(self, path: Path) -> Path:
        path.write_bytes(bytes(self))
        return path


def join(frames: Sequence[Frame]) -> bytes:
    return b"".join(map(bytes, frames))
