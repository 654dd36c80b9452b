# SPDX-License-Identifier: GPL-2.0-or-later
"""export --format csv: the rows of planted scenes, and sums that equal the summary's."""

import gzip
import json
import os
import re
import subprocess
from collections import Counter
from unittest.mock import ANY

import pytest
from lib import blktrace, scenes
from lib.capture import (
    ALL_HOOKS,
    RPC_HOOKS,
    SCHED_HOOKS,
    Kind,
    Layer,
    Opf,
    Range,
    dev,
    encode,
    join,
)
from lib.scene_builder import JOURNAL_THREAD, KIB, MIB, MS, PAGE, SECOND, US, Stage
from lib.tables import NAMES, TABLES, named_calls, rows, text
from vm.harness.cache import CHECKOUT

DATA = CHECKOUT / "tests/data"
EXAMPLE = DATA / "example.iot"


@pytest.fixture
def s():
    return Stage(layers=Layer.ALL | Layer.SCHED | Layer.METADATA, hooks=ALL_HOOKS | SCHED_HOOKS)


def pick(found, columns):
    return [tuple(row[column] for column in columns.split()) for row in found]


def with_calls(capture, columns, *args):
    """Some columns of each share, after the name and start of its call."""
    calls = {row["call_id"]: (row["syscall"], row["start_ns"]) for row in rows("calls", capture)}
    shares = rows("requests", capture, *args)
    return [(calls.get(r["call_id"]), *rest) for r, rest in zip(shares, pick(shares, columns))]


@pytest.mark.parametrize("table", TABLES)
def test_the_manual_has_each_column_and_no_other(table):
    page = (CHECKOUT / "man/iotrace-tables.5").read_text()
    sections = dict(re.findall(r"^\.SH (.*)\n((?:(?!\.SH).*\n)*)", page, re.M))
    tags = re.findall(
        r"^\.T[PQ]\n\.BR? (.*)", sections["EVERY TABLE"] + sections[table.upper()], re.M
    )
    header = text(table, EXAMPLE).split("\n")[0].split(",")
    assert sorted(header) == sorted(re.findall(r"\w+", " ".join(tags)))
    assert len(set(header)) == len(header)
    assert text(table, EXAMPLE, "--pid=99999", "--by=user") == ",".join(header) + "\n"


def test_calls(tmp_path):
    found = rows("calls", scenes.database().write(tmp_path / "c.iot"), "--comm=reader", "--rank=7")
    assert set(pick(found, "rank pid comm")) == {(7, 100, "reader")}
    columns = "syscall path file_offset size_bytes errno bytes cache_hit_bytes start_ns duration_ns"
    assert pick(found, columns) == [
        ("openat", "/srv/db/table", None, None, 0, None, None, MS, 5000),
        ("read", "/srv/db/table", 0, 4 * KIB, 0, 4 * KIB, 0, 2 * MS, 2 * MS),
        ("pread64", "/srv/db/table", 4 * KIB, 4 * KIB, 0, 4 * KIB, 4 * KIB, 5 * MS, 9000),
        ("close", "/srv/db/table", None, None, 0, None, None, 7 * MS, 1000),
        ("openat", "/srv/db/missing", None, None, 2, None, None, 8 * MS, 2000),
    ]
    # The scene has no sched layer, users or groups.
    assert pick(found, "reason_queued_ns reason_data_ns")[1] == (100 * US, 900 * US)
    assert set(pick(found, "reason_cpu_ns uid group_name")) == {(None, None, None)}


def test_requests_name_the_owner_and_its_call(tmp_path):
    capture = scenes.database().write(tmp_path / "c.iot")
    assert with_calls(capture, "comm op class bytes call_link background") == [
        (("read", 2 * MS), "reader", "read", "syscall", 4 * KIB, "exact", False),
        (("read", 2 * MS), "reader", "read", "syscall", 12 * KIB, "exact", False),
        (("pread64", 5 * MS), "reader", "read", "syscall", 16 * KIB, "exact", False),
        (("fsync", 11 * MS), "writer", "write", "syscall", 8 * KIB, "exact", False),
        (("fsync", 11 * MS), "writer", "write", "journal", 12 * KIB, "exact", False),
        (("fsync", 11 * MS), "writer", "flush", ANY, 0, "inferred", False),
        (("pread64", 26 * MS), "helper", "read", "syscall", 64 * KIB, "exact", False),
        (("pwrite64", 22 * MS), "writer", "write", "writeback", 4 * KIB, "exact", True),
    ]
    times = pick(rows("requests", capture), "queue_ns device_ns duration_ns readahead_bytes")
    assert times[:2] == [(100 * US, 900 * US, MS, ahead) for ahead in (0, 12 * KIB)]


def test_each_share_of_a_commit_has_its_own_waiter(s, tmp_path):
    c, tasks = s.capture, [(s.process(f"w{i}"), s.file(f"/log{i}")) for i in range(3)]
    for i, (task, file) in enumerate(tasks):
        c.call(2 * MS + i, 9 * MS + i, task, "fsync", file)
        c.commit_wait(3 * MS, task, 5)
    c.commit_start(4 * MS, JOURNAL_THREAD, 5)
    c.request(
        5 * MS, 6 * MS, JOURNAL_THREAD, sector=8, size=3 * PAGE, opf=Opf.WRITE, owner="kernel"
    )
    c.commit_end(7 * MS, JOURNAL_THREAD, 5)
    assert with_calls(s.save(tmp_path), "share_index comm path bytes request_bytes") == [
        (("fsync", 2 * MS + i), i, f"w{i}", f"/log{i}", PAGE, 3 * PAGE) for i in range(3)
    ]


@pytest.mark.parametrize("args", [[], ["--from=50ms"]])
def test_merged_writeback_finds_each_files_write_through_a_stack(s, tmp_path, args):
    c, dm, flusher = s.capture, dev(253, 0), s.process("kworker/u4:0", kernel=True)
    c.disk_name(1, "dm-0", dm, bio_based=True, stacked=True)
    files, starts = [s.file(name, dev=dm) for name in ("/a", "/b", "/old")], []
    for file in files[:2]:
        starts.append(s.now)
        s.write(s.app, file, 0)
    facts = {"size": 3 * PAGE, "opf": Opf.WRITE, "ranges": [Range(f, 0, PAGE) for f in files]}
    bio = c.bio_queue(60 * MS, flusher, sector=8, disk=dm, **facts)
    c.request(61 * MS, 62 * MS, flusher, sector=2056, **facts)
    c.bio_complete(63 * MS, id=bio, disk=dm)
    calls = [("pwrite64", starts[0]), ("pwrite64", starts[1]), None]
    assert with_calls(s.save(tmp_path), "device bottom path", *args) == [
        (call, device, device == "sda", path)
        for device in ("dm-0", "sda")
        for call, path in zip(calls, ("/a", "/b", "/old"))
    ]


def test_a_write_is_found_however_long_ago_it_was(s, stap2chakra, tmp_path):
    """The runs of pages between it and its request are more than memory keeps."""
    s.write(s.app, s.data, 0)
    other, file = s.process("other"), s.file("/other")
    s.capture.frame_bytes = 0
    s.capture.call(s.now, SECOND, other, "pwrite64", file, offset=0, size=PAGE)
    for batch in range(66):
        s.capture.page(s.now + 1 + batch, other, "dirty", file, offset=0)
    s.request(2 * SECOND, MS, s.process("kworker", kernel=True), s.data, 0, PAGE, opf=Opf.WRITE)
    frames, added, capture = s.capture.frames(), 0, tmp_path / "long.iot"
    batch = b"".join(encode(Kind.PAGE, 0, 2, 2 * page + 2, 1) for page in range(4096))
    for frame in frames:
        if frame.records[0].kind == Kind.PAGE and frame.records[0].task == other:
            frame.body, added = frame.body + batch, added + 4096
        frame.made += added * (frame.cpu == 0)
    capture.write_bytes(join(frames))
    assert with_calls(capture, "path") == [(("pwrite64", MS), "/srv/data")]
    words, out = ["export", "--format=csv", "--table=requests", capture], tmp_path / "out"
    done = stap2chakra(*words, "-o", out, status=1, env={**os.environ, "TMPDIR": "/no/such"})
    assert "/no/such: temporary file" in done.stderr and not out.exists()


def test_a_failed_and_an_unfinished_request_keep_their_owner(s, tmp_path):
    s.direct(s.app, "pread64", s.data, 0, error=5)
    s.capture.call_enter(s.now, s.app, "fsync", s.data)
    s.capture.request(s.now + US, None, s.app, sector=8, size=PAGE, opf=Opf.WRITE)
    found = rows("requests", s.save(tmp_path))
    assert pick(found, "comm bytes request_bytes errno duration_ns incomplete") == [
        ("app", 0, PAGE, 5, MS, False),
        ("app", 0, PAGE, None, None, True),
    ]


def test_an_rpc_is_a_request(tmp_path):
    s, fs = Stage(layers=Layer.ALL | Layer.NFS, hooks=ALL_HOOKS | RPC_HOOKS), dev(0, 50)
    s.capture.mount(2, "/data", fs, "nfs4", "filer:/x", client=1)
    shard = s.file("/data/shard", "nfs4", dev=fs)
    s.capture.rpc(
        MS + US, 4 * MS + US, s.app, "READ", shard, offset=0, size=MIB, done=PAGE, backlog=MS
    )
    s.call(s.app, "pread64", shard, 4 * MS, offset=0, size=PAGE)
    s.capture.rpc(s.now, s.now + MS, s.app, "LOOKUP", status=-2, transmissions=2)
    columns = "kind bottom mount op rpc bytes queue_ns device_ns errno retries"
    assert with_calls(s.save(tmp_path), columns) == [
        (("pread64", MS), "rpc", False, "/data", "read", "READ", PAGE, MS, 2 * MS, 0, 0),
        (None, "rpc", False, "/data", "other", "LOOKUP", 0, 0, MS, 2, 1),
    ]


def test_a_lock_names_its_holder_and_what_that_was_doing(s, tmp_path):
    holder, lock = s.process("logrotate"), "rwsem_down_write_slowpath ext4_buffered_write_iter"
    s.capture.call(MS, 90 * MS + US, holder, "ftruncate", s.data)
    s.capture.wake(90 * MS, holder, s.app, slept=80 * MS)
    s.capture.away(10 * MS, 90 * MS, s.app, lock)
    s.capture.call(9 * MS, 91 * MS, s.app, "write", s.data, size=PAGE, offset=0)
    found = rows("waits", s.save(tmp_path), "--comm=app", "--by=comm")
    assert pick(found, "kind reason obstacle wait_ns") == [("sleep", "lock", "inode_lock", 80 * MS)]
    assert pick(found, "holder_pid culprit_link culprit_syscall culprit_path culprit_group") == [
        (holder.tid, "exact", "ftruncate", "/srv/data", "logrotate")
    ]


def test_a_culprit_is_found_behind_a_kernel_thread(s, tmp_path):
    slow = s.process("slow")
    s.capture.wake(90 * MS, slow, JOURNAL_THREAD, slept=88 * MS)
    s.capture.away(2 * MS, 90 * MS, JOURNAL_THREAD, "jbd2_journal_wait_updates")
    s.capture.wake(95 * MS, JOURNAL_THREAD, s.app, slept=93 * MS)
    s.capture.away(2 * MS, 95 * MS, s.app, "jbd2_log_wait_commit")
    s.call(s.app, "fsync", s.data, 95 * MS)
    found = pick(rows("waits", s.save(tmp_path)), "reason wait_ns holder_comm culprit_comm")
    assert found == [("journal", 93 * MS, "jbd2/sda-8", "slow")]


@pytest.mark.parametrize("ahead, culprit", [(MIB, "hog"), (512, None)])
def test_io_ahead_is_blamed_only_if_it_is_a_crowd(tmp_path, ahead, culprit):
    s = Stage()
    s.behind(s.process("hog"), 1, wait=5 * MS, ahead=ahead)
    found = [row for row in rows("waits", s.save(tmp_path)) if row["kind"] == "bio"]
    assert set(pick(found, "culprit_comm culprit_link ahead_bytes")) == {
        (culprit, culprit and "inferred", ahead)
    }
    assert sum(row["wait_ns"] for row in found) == 5 * MS


def test_bios_that_overlap_divide_the_time(tmp_path):
    s = Stage()
    for offset, took in (0, 8 * MS), (MIB, 2 * MS):
        s.request(s.now + US, took, s.app, s.data, offset, PAGE, opf=Opf.WRITE, issue=s.now + US)
    s.call(s.app, "fsync", s.data, 10 * MS)
    assert sorted(pick(rows("waits", s.save(tmp_path)), "kind reason wait_ns")) == [
        ("bio", "data", pytest.approx(1600 * US, abs=1)),
        ("bio", "data", pytest.approx(6400 * US, abs=1)),
        ("rest", "unexplained", 2 * MS),
    ]


def test_a_call_that_hangs_has_waits_but_no_duration(tmp_path):
    s = Stage()
    s.capture.call_enter(MS, s.app, "fsync", s.data)
    s.capture.request(MS, None, s.app, sector=8, size=PAGE, opf=Opf.WRITE)
    s.capture.end_ns = 5 * SECOND + MS
    capture = s.save(tmp_path)
    assert pick(rows("calls", capture), "result duration_ns stuck_ns stuck_device incomplete") == [
        (None, None, 5 * SECOND, "sda", True)
    ]
    assert sum(row["wait_ns"] for row in rows("waits", capture)) == 5 * SECOND


def test_a_copy_has_its_time_once(s, tmp_path):
    s.capture.call_target(s.now + 1, s.app, s.file("/copy"))
    s.call(s.app, "copy_file_range", s.data, MS, size=PAGE, offset=0)
    assert pick(rows("calls", s.save(tmp_path)), "op path bytes duration_ns second_half") == [
        ("read", "/srv/data", PAGE, MS, False),
        ("write", "/copy", PAGE, None, True),
    ]


def group_sums(calls, requests):
    """What the tables give for the columns of the summary's groups."""
    sums = Counter()
    for row in calls:
        name = row["group_name"]
        sums[name, f"{row['op']}_bytes"] += row["bytes"] or 0
        sums[name, "fault_ns" if row["op"] == "fault" else "time_ns"] += row["duration_ns"] or 0
        sums[name, "errors"] += bool(row["errno"])
        for key in "cache_hit_bytes", "prefetched_bytes":
            sums[name, key] += row[key] or 0
    for row in requests:
        if row["bottom"] and row["op"] in ("read", "write"):
            sums[row["group_name"], f"device_{row['op']}_bytes"] += row["bytes"]
    return +sums


@pytest.mark.parametrize(
    "capture, options",
    [
        ("example.iot", "--by=comm"),
        ("example.iot", "--by=dir --group=db=*.db* --comm=sqlite3"),
        ("example.iot", "--by=thread --from=1s --to=3s"),
        ("el7.iot", "--by=dir:1"),
        ("el9.iot", "--by=comm"),
        ("pytorch/train.iot", "--by=mount"),
    ],
)
def test_sums_equal_the_summarys(stap2chakra, capture, options):
    args = DATA / capture, *options.split()
    summary = json.loads(stap2chakra("summary", *args).stdout)
    calls, requests, waits = (rows(table, *args) for table in TABLES)
    keys = """read_bytes write_bytes fault_ns time_ns errors cache_hit_bytes prefetched_bytes
        device_read_bytes device_write_bytes""".split()
    groups = {(g["name"], key): g[key] for g in summary["groups"] for key in keys if g[key]}
    assert groups and group_sums(calls, requests) == groups

    counted = Counter(
        (r["device"], r["op"]) for r in requests if not r["share_index"] and not r["incomplete"]
    )
    ops = "read", "write", "flush", "discard", "other"
    devices = {(d["name"], op): d[op]["count"] for d in summary["devices"] for op in ops}
    assert counted and counted == +Counter(devices)

    portions = Counter()
    for row in waits:
        portions[row["call_id"], f"reason_{row['reason']}_ns"] += row["wait_ns"] * (
            not row["incomplete"]
        )
    reasons = [key for key in calls[0] if key.startswith("reason_") and key != "reason_cpu_ns"]
    assert +portions == {(c["call_id"], key): c[key] for c in calls for key in reasons if c[key]}
    for reason in reasons:
        expected = sum((g["reasons_ns"] or {}).get(reason[7:-3]) or 0 for g in summary["groups"])
        assert sum(row[reason] or 0 for row in calls) == expected


@pytest.mark.parametrize("option", ["--comm=sqlite3", "--from=2s", "--anonymize"])
@pytest.mark.parametrize("table", TABLES)
def test_options_change_no_id(table, option):
    columns = "call_id pid ino" + (" request_id" if table == "requests" else " start_ns")
    some, everything = (set(pick(rows(table, EXAMPLE, *a), columns)) for a in ([option], []))
    assert some and some <= everything


def test_a_requests_call_is_one_that_the_dump_leads_to(stap2chakra):
    reached = {}
    for line in stap2chakra("dump", "--operations", EXAMPLE).stdout.splitlines():
        op = json.loads(line)
        own = {(op["id"], op["pid"])} if op["kind"] in ("call", "timed_fault") else set()
        reached[op["id"]] = own.union(*(reached[cause["id"]] for cause in op["causes"]))
    found = [row for row in rows("requests", EXAMPLE) if row["call_id"] or not row["background"]]
    assert len(found) > 500
    assert all((row["call_id"], row["pid"]) in reached[row["request_id"]] for row in found)


def test_names_stay_text_and_give_their_bytes_back(tmp_path):
    found = rows("calls", named_calls().save(tmp_path))
    assert [row["comm"] for row in found] == list(NAMES.values())

    def restored(cell):
        cell = cell.removeprefix("'").encode()
        return re.sub(rb"\\x([0-9a-f]{2})", lambda m: bytes.fromhex(m[1].decode()), cell)

    assert [restored(row["comm"]) for row in found] == list(NAMES)
    assert [restored(row["path"]) for row in found] == [b"/" + name for name in NAMES]
    assert all(row["path"].startswith("/") for row in found)


def test_blktrace_has_requests_and_says_that_it_has_no_calls(stap2chakra, tmp_path):
    trace, path = blktrace.Trace(), tmp_path / "sda.bin"
    trace.io(1000, 5000, "W", sector=8, size=PAGE)
    path.write_bytes(bytes(trace))
    columns = "device op bytes duration_ns host class path call_id background"
    assert pick(rows("requests", path), columns) == [("'8,0", "write", PAGE, 4000, *[None] * 5)]
    done = stap2chakra("export", "--format=csv", "--table=calls", "-o", "-", path)
    assert done.stdout.count("\n") == 1 and "calls were not recorded" in done.stderr


def test_loss_marks_rows_and_fails_under_strict(s, stap2chakra, tmp_path):
    s.capture.drop(s.now + US, 3)
    s.call(s.app, "fsync", s.data, MS)
    capture = s.save(tmp_path)
    assert pick(rows("calls", capture), "unsure") == [(True,)]
    stap2chakra("export", "--format=csv", "--table=calls", "--strict", "-o", "-", capture, status=3)


def test_the_suffix_chooses_the_compression(stap2chakra, tmp_path):
    for name in "t.csv.gz", "t.csv.zst":
        stap2chakra("export", "--format=csv", "--table=waits", EXAMPLE, "-o", tmp_path / name)
    unzstd = subprocess.check_output(["zstd", "-dc", "--format=zstd", tmp_path / "t.csv.zst"])
    assert gzip.decompress((tmp_path / "t.csv.gz").read_bytes()) == unzstd
    assert (tmp_path / "t.csv.zst").read_bytes()[:4] == b"\x28\xb5\x2f\xfd"
    assert unzstd.decode() == text("waits", EXAMPLE)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--format=csv", "needs --table"),
        ("--format=csv --table=files", "expected calls, requests or waits"),
        ("--format=fio --table=calls", "need --format csv"),
        ("--format=perfetto --by=comm", "need --format csv"),
    ],
)
def test_usage(stap2chakra, words, cause):
    assert cause in stap2chakra("export", "run.iot", "-o", "-", *words.split(), status=2).stderr
