# SPDX-License-Identifier: GPL-2.0-or-later
"""Small synthetic captures whose totals can be worked out by hand."""

from lib.capture import Capture, File, Mode, Opf, Range, Task, dev

MS = 1_000_000
KIB = 1024
READER, WRITER, CHILD = Task(100), Task(200), Task(201)
KWORKER, JBD2 = Task(7), Task(8)
TABLE, LOG, IMAGE = File(ino=11), File(ino=12), File(ino=13, dev=dev(254, 16))
VDB = IMAGE.dev


def named() -> Capture:
    """Threads, files and disks, and no I/O."""
    c = Capture()
    c.disk_name(1, "vda")
    c.disk_name(1, "vdb", VDB)
    c.thread(1, READER, "reader", parent_pid=50, namespace_pid=2)
    c.thread(1, WRITER, "writer")
    c.thread(1, KWORKER, "kworker/u4:0", parent_pid=2, kernel=True)
    c.thread(1, JBD2, "jbd2/vda-8", parent_pid=2, kernel=True)
    c.file_name(1, TABLE, "/srv/db/table")
    c.file_name(1, LOG, "/srv/db/log")
    c.file_name(1, IMAGE, "/vm/image")
    return c


def _reader(c: Capture) -> None:
    """Asks for 4 KiB and gets 16; uses 4 more, which reads 16 more ahead; 24 are never used."""
    c.open(1 * MS, 1 * MS + 5000, READER, TABLE, "/srv/db/table", flags=0o2000000)
    c.call(2 * MS, 4 * MS, READER, "read", TABLE, size=4 * KIB, offset=0)
    c.call(5 * MS, 5 * MS + 9000, READER, "pread64", TABLE, size=4 * KIB, offset=4 * KIB)
    for time, op, offset in (2 * MS, "sync", 0), (5 * MS, "async", 16 * KIB):
        c.page(time + 1000, READER, f"readahead_{op}", TABLE, offset=offset, size=16 * KIB)
        c.page(time + 2000, READER, "add", TABLE, offset=offset, size=16 * KIB)
        c.request(
            time + 3000,
            time + 3000 + MS,
            READER,
            issue=time + 103_000,
            sector=2048 + offset // 512,
            size=16 * KIB,
            ranges=[Range(TABLE, offset, 16 * KIB)],
        )
    c.call(7 * MS, 7 * MS + 1000, READER, "close", TABLE)
    c.open(8 * MS, 8 * MS + 2000, READER, None, "/srv/db/missing", result=-2)


def _writer(c: Capture) -> None:
    """Writes 8 KiB and syncs them with a 12 KiB commit; 4 KiB more are written back later."""
    write = Opf.WRITE | Opf.SYNC
    c.call(10 * MS, 10 * MS + 8000, WRITER, "write", LOG, fd=4, size=8 * KIB, offset=0)
    c.page(10 * MS + 1000, WRITER, "dirty", LOG, size=8 * KIB)
    c.call(11 * MS, 19 * MS, WRITER, "fsync", LOG, fd=4)
    data = [Range(LOG, 0, 8 * KIB)]
    c.request(12 * MS, 13 * MS, WRITER, sector=4096, size=8 * KIB, opf=write, ranges=data)
    c.commit_wait(13 * MS + 1000, WRITER, 5)
    c.commit_start(13 * MS + 2000, JBD2, 5)
    c.request(14 * MS, 16 * MS, JBD2, sector=9000, size=12 * KIB, opf=write, owner="kernel")
    c.commit_end(16 * MS + 1000, JBD2, 5)
    c.flush(17 * MS, 18 * MS, WRITER)
    c.call(20 * MS, 20 * MS + 3000, WRITER, "fdatasync", LOG, fd=4)
    c.call(21 * MS, 21 * MS + 4000, WRITER, "sync_file_range", LOG, fd=4, offset=0, flags=2)
    c.call(22 * MS, 22 * MS + 6000, WRITER, "pwrite64", LOG, fd=4, size=4 * KIB, offset=8 * KIB)
    c.page(22 * MS + 1000, WRITER, "dirty", LOG, offset=8 * KIB)
    late = [Range(LOG, 8 * KIB, 4 * KIB)]
    c.request(40 * MS, 41 * MS, KWORKER, sector=4112, size=4 * KIB, opf=Opf.WRITE, ranges=late)


def _child(c: Capture) -> None:
    """The writer's child reads 64 KiB from the other disk, directly."""
    c.fork(25 * MS, WRITER, CHILD)
    c.thread(25 * MS + 1, CHILD, "helper", parent_pid=WRITER.tid)
    c.call(26 * MS, 29 * MS, CHILD, "pread64", IMAGE, size=64 * KIB, offset=0, mode=Mode.DIRECT)
    c.request(27 * MS, 28 * MS, CHILD, sector=128, size=64 * KIB, disk=VDB)


def database() -> Capture:
    """Every operation of Chakra's storage schema, in 50 ms."""
    c = named()
    c.end_ns = 50 * MS
    _reader(c)
    _writer(c)
    _child(c)
    return c


def many_reads(count: int, step_ns: int = 10_000) -> Capture:
    """Cached reads of 100 bytes, one after another."""
    c = named()
    for i in range(count):
        start = 1000 + i * step_ns
        c.call(start, start + 500, READER, "pread64", TABLE, size=100, offset=100 * i)
    return c
