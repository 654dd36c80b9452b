# SPDX-License-Identifier: GPL-2.0-or-later
"""The summary's figures, against what each synthetic workload did."""

import json
import math
import random
import re
import statistics
from pathlib import Path

import jsonschema
import pytest
from lib import graph, scenes, summary
from lib.capture import Capture, File, Layer, Mode, Opf, Range, Task
from lib.scenes import KIB, LOG, MS, READER, TABLE
from lib.summary import row


@pytest.fixture(scope="module")
def summarize(stap2chakra):
    return lambda c: summary.parse(stap2chakra("summary", "-", input=bytes(c)).stdout.decode())


@pytest.fixture(scope="module")
def database(summarize):
    return summarize(scenes.database())


def pick(mapping, keys):
    return tuple(mapping[key] for key in keys.split())


def test_capture(database):
    capture = database["capture"]
    assert pick(capture, "host kernel duration_ns") == ("testhost", "6.1.0-test", 50 * MS)
    assert capture["start_time"] == "2023-11-14T22:13:20.000000000Z"
    assert capture["layers"] == ["syscall", "vfs", "page", "block", "journal"]
    assert capture["events"] == len(scenes.database().records)
    assert database["loss"]["complete"]


def test_calls(database):
    assert {k: pick(v, "count bytes errors") for k, v in database["syscalls"].items()} == {
        "openat": (2, 0, 1),
        "close": (1, 0, 0),
        "read": (1, 4 * KIB, 0),
        "write": (1, 8 * KIB, 0),
        "pread64": (2, 68 * KIB, 0),
        "pwrite64": (1, 4 * KIB, 0),
        "fsync": (1, 0, 0),
        "fdatasync": (1, 0, 0),
        "sync_file_range": (1, 0, 0),
    }
    assert pick(database["syscalls"]["openat"]["latency_ns"], "min max average") == (2e3, 5e3, 3500)
    nothing = database["syscalls"]["fsync"]["size_bytes"]
    assert {k: v for k, v in nothing.items() if v is not None} == dict(count=0, sum=0, histogram=[])


def test_devices(database):
    vda, vdb = database["devices"]
    assert pick(vda, "name dev stacked") == ("vda", "254,0", False)
    assert [pick(vda[op], "count bytes") for op in ("read", "write", "flush", "discard")] == [
        (2, 32 * KIB),
        (3, 24 * KIB),
        (1, 0),
        (0, 0),
    ]
    times = [vda["read"][key]["p50"] for key in ("queue_ns", "device_ns", "total_ns")]
    assert times == [100_000, 900_000, 1_000_000]
    assert vdb["events"] == dict(Q=1, G=1, I=1, D=1, C=1)


def test_files(database):
    table, log = (row(database["files"], ino=ino) for ino in (11, 12))
    assert pick(table, "path read_bytes cache_hit_bytes") == ("/srv/db/table", 8 * KIB, 4 * KIB)
    assert pick(table, "device_read_bytes read_amplification") == (32 * KIB, 4)
    assert pick(table, "readahead_bytes readahead_unused_bytes") == (28 * KIB, 24 * KIB)
    assert pick(log, "write_bytes device_write_bytes journal_bytes") == (12 * KIB,) * 3
    assert pick(log, "write_amplification read_amplification writes syncs") == (2, None, 2, 3)
    assert [f["ino"] for f in database["files"]] == [13, 11, 12]


def test_processes_have_all_that_they_caused(database):
    keys = "pid comm namespace_pid parent_pid read_bytes device_read_bytes device_write_bytes"
    assert [pick(p, keys) for p in database["processes"]] == [
        (201, "helper", 201, 200, 64 * KIB, 64 * KIB, 0),
        (100, "reader", 2, 50, 8 * KIB, 32 * KIB, 0),
        (200, "writer", 200, 1, 0, 0, 24 * KIB),
    ]


def test_attribution(database):
    assert {k: v // KIB for k, v in database["attribution"].items() if v} == dict(
        syscall_bytes=32 + 8 + 64, writeback_bytes=4, journal_bytes=12
    )


def test_slowest(database):
    assert [c["duration_ns"] for c in database["slowest"][:3]] == [8 * MS, 3 * MS, 2 * MS]
    fsync = database["slowest"][0]
    assert pick(fsync, "syscall path pid start_ns") == ("fsync", "/srv/db/log", 200, 11 * MS)
    assert pick(fsync["breakdown_ns"], "data flush") == (MS, MS)
    assert [pick(w, "part size_bytes") for w in fsync["waits"]] == [
        ("data", 8 * KIB),
        ("journal", 12 * KIB),
        ("flush", 0),
    ]


def test_statistics_match_the_sorted_sample(summarize):
    rng = random.Random(1)
    durations = [int(rng.lognormvariate(10, 2)) + 1 for _ in range(3000)]
    c, time = scenes.named(), 10
    for duration in durations:
        c.call(time, time + duration, READER, "read", TABLE, size=1, offset=0)
        time += duration + 1
    s = summarize(c)
    stat, durations = s["syscalls"]["read"]["latency_ns"], sorted(durations)
    assert pick(stat, "count sum min max") == (3000, sum(durations), durations[0], durations[-1])
    assert stat["standard_deviation"] == pytest.approx(statistics.pstdev(durations), rel=1e-9)
    for key, per_mille in dict(p50=500, p90=900, p99=990, p999=999).items():
        assert stat[key] == pytest.approx(durations[math.ceil(3 * per_mille) - 1], rel=0.008)
    assert sum(count for _, count in stat["histogram"]) == 3000
    assert [call["duration_ns"] for call in s["slowest"]] == durations[:-21:-1]


def test_what_never_ended_is_in_no_statistic(summarize):
    c = scenes.named()
    c.end_ns = 9000 * MS
    c.call_enter(MS, READER, "pread64", TABLE, size=4096, offset=0, mode=Mode.DIRECT)
    c.request(2 * MS, None, READER, sector=8, size=4096)
    s = summarize(c)
    call, read = s["syscalls"]["pread64"], s["devices"][0]["read"]
    assert pick(call, "count incomplete") == pick(read, "count incomplete") == (0, 1)
    assert call["latency_ns"]["count"] == read["queue_ns"]["count"] == 0 and s["slowest"] == []
    assert pick(s["loss"], "complete incomplete_calls incomplete_requests") == (True, 1, 1)


def test_a_failed_request_moves_no_bytes(summarize):
    c = scenes.named()
    c.request(MS, 2 * MS, READER, sector=8, size=4096, opf=Opf.WRITE, error=5)
    assert pick(summarize(c)["devices"][0]["write"], "count errors bytes") == (1, 1, 0)


def test_a_copy_is_one_call_and_two_files(summarize):
    c = scenes.named()
    c.call(MS, 2 * MS, READER, "copy_file_range", TABLE, size=1 << 62, offset=0, result=700)
    c.call_target(MS, READER, LOG, offset=0)
    s = summarize(c)
    assert pick(s["syscalls"]["copy_file_range"], "count bytes") == (1, 700)
    assert [pick(f, "read_bytes write_bytes") for f in s["files"]] == [(700, 0), (0, 700)]
    assert s["processes"][0]["time_ns"] == MS and len(s["slowest"]) == 1


def test_faults_are_not_read_amplification(summarize):
    c = scenes.many_reads(1)
    c.page(MS, READER, "fault", TABLE, offset=64 * KIB)
    c.page(MS + 1, READER, "add", TABLE, offset=64 * KIB, size=32 * KIB)
    mapped = [Range(TABLE, 64 * KIB, 32 * KIB)]
    c.request(MS + 2, 2 * MS, READER, sector=8, size=32 * KIB, ranges=mapped)
    s = summarize(c)
    assert s["faults"] == 1 and s["attribution"]["mmap_bytes"] == 32 * KIB
    assert pick(s["files"][0], "faults mmap_bytes read_amplification") == (1, 32 * KIB, 0)


def test_folded_rows_keep_every_column(stap2chakra, summarize):
    """A table holds 65,536 processes. The scene's are lighter than any of this crowd."""
    c, crowd = scenes.database(), 65_536
    c.page(42 * MS, READER, "fault", LOG)
    c.request(42 * MS, 43 * MS, READER, sector=8, size=8 * KIB, ranges=[Range(LOG, 0, 8 * KIB)])
    c.call(44 * MS, 46 * MS, READER, "read", TABLE, size=100)
    c.request(44 * MS, 45 * MS, READER, sector=80, size=KIB, opf=Opf.META, owner="kernel")
    scene = summarize(c)["processes"]
    for n in range(crowd):
        at = 50 * MS + n
        c.call(at, at, Task(1000 + n), "write", LOG, size=KIB * KIB, offset=0)
    *kept, other = json.loads(stap2chakra("summary", "-", input=bytes(c)).stdout)["processes"]
    assert other["other"] and min(process["pid"] for process in kept) >= 1000
    other["writes"] -= crowd - len(kept)
    other["write_bytes"] -= (crowd - len(kept)) * KIB * KIB
    columns = [key for key, value in other.items() if type(value) is int]
    assert "mmap_bytes" in columns and other["mmap_bytes"] == 8 * KIB
    for key in columns:
        assert other[key] == sum(process[key] for process in scene), key


def test_a_path_that_was_cut_short_says_so(summarize):
    c = scenes.many_reads(1)
    c.file_name(2, TABLE, "/db/table", truncated=True)
    assert pick(summarize(c)["files"][0], "path path_truncated") == ("/db/table", True)


def test_a_renamed_file_has_its_last_name(summarize):
    c = scenes.many_reads(1)
    c.file_name(MS, TABLE, "/srv/db/new", task=READER, renamed=True)
    assert [f["path"] for f in summarize(c)["files"]] == ["/srv/db/new"]


@pytest.mark.parametrize("counter", ["skipped_probes", "overflows", "unsupported_calls"])
def test_any_loss_makes_it_incomplete(summarize, counter):
    loss = summarize(Capture(**{counter: 3}))["loss"]
    assert (loss["complete"], loss[counter]) == (False, 3)


def test_a_layer_that_is_off_gives_null(summarize):
    c = scenes.many_reads(1)
    c.layers = Layer.SYSCALL
    s = summarize(c)
    assert pick(s, "devices attribution faults") == (None,) * 3
    assert pick(s["files"][0], "read_bytes cache_hit_bytes device_read_bytes") == (100, None, None)

    c = Capture(layers=Layer.BLOCK)
    c.request(MS, 2 * MS, READER, sector=8, size=4096)
    s = summarize(c)
    assert pick(s, "syscalls slowest") == (None, None) and s["devices"][0]["read"]["bytes"] == 4096


def test_what_a_narrowed_capture_did_not_watch_is_null(summarize):
    c = scenes.many_reads(1)
    c.flags, c.target_pid = 3, READER.tid  # some processes, some devices
    c.request(MS, 2 * MS, scenes.WRITER, sector=8, size=4096, disk=scenes.VDB)
    s = summarize(c)
    assert pick(row(s["processes"], pid=100), "read_bytes device_read_bytes") == (100, None)
    assert pick(row(s["processes"], pid=200), "read_bytes device_read_bytes") == (None, 4096)
    assert not s["capture"]["all_devices"]


def test_hostile_names_and_huge_inodes_survive(stap2chakra, tmp_path):
    names = [b"\xff", b"\xfe", b"\\xff", b'"\n\x1b[2J<script>', "é\u202e\x9b".encode(), b"x" * 4000]
    c, task = Capture(host=b"h\xff\x1b"), Task(5)
    c.thread(1, task, b"\x1b]0;\xc3")
    for i, name in enumerate(names, 1):
        c.open(i * MS, i * MS + 9, task, File(ino=2**64 - i), b"/" + name)
    done = stap2chakra(c.write(tmp_path / "e\x1b.iot"), cwd=tmp_path)
    assert not re.search("[\x1b\x9b\u202e]", done.stdout + done.stderr)

    def unescape(text):
        return re.sub(rb"\\x(..)", lambda m: bytes.fromhex(m[1].decode()), text.encode())

    s = summary.parse((tmp_path / "e\x1b.0.summary.json").read_text("ascii"))
    assert {f["ino"]: unescape(f["path"]) for f in s["files"]} == {
        2**64 - i: b"/" + name for i, name in enumerate(names, 1)
    }
    assert unescape(s["processes"][0]["comm"]) == b"\x1b]0;\xc3"
    nodes = graph.read(tmp_path / "e\x1b.0.et").nodes
    assert [unescape(n.pathname) for n in nodes] == [b"/" + name for name in names]


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_schema_and_manual_have_every_key(database):
    jsonschema.Draft7Validator.check_schema(summary.SCHEMA)
    keys = keys_of(database) - set(database["syscalls"])
    manual = (Path(__file__).parents[2] / "man/iotrace-summary.5").read_text()
    assert not keys - keys_of(summary.SCHEMA)
    assert not keys - set(re.findall(r"\w+", manual.replace(r"\fB", " ")))
    with pytest.raises(jsonschema.ValidationError):
        summary.parse(json.dumps({**database, "loss": {"complete": True}}))
