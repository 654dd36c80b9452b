# SPDX-License-Identifier: GPL-2.0-or-later
"""Reading only what a question needs: windows on packed files, and stopping early on any.

That a part is not read is shown by spoiling it, or by never sending it.
"""

import json
import subprocess

import pytest
from lib.capture import Capture, File, Opf, Range, Task, join
from lib.conversion import run, write
from lib.packed import contradictions, index_start, operations, pack, spoil
from lib.release import DATA
from lib.workload import Workload
from vm.harness.payload import converter

SECOND, MS, K = 10**9, 10**6, 1024
WINDOW = "--from=30", "--to=31"
APP, OTHER, FLUSHER = Task(70), Task(80), Task(9)
LOG, TABLE = File(12), File(13)


def summary(*args):
    return json.loads(run("summary", *args).stdout)


def background():
    """A minute of a direct write every 20 ms. Names come only at the start."""
    c = Capture()
    c.disk_name(1, "sda")
    c.thread(1, APP, "app")
    c.thread(1, OTHER, "other")
    c.thread(1, FLUSHER, "kworker/0", kernel=True)
    c.file_name(2, LOG, "/db/log")
    c.file_name(2, TABLE, "/db/table")
    for n in range(3000):
        start = n * 20 * MS + 1000
        c.call(start, start + 900 + n, APP, "pwrite64", LOG, size=4 * K, offset=4 * K * n, mode=1)
        c.request(
            start + 10, start + 800, APP, sector=8 * n, size=4 * K, opf=Opf.WRITE, owner="user"
        )
    return c


@pytest.fixture
def both(tmp_path):
    """Writes a capture, and a packed one of which only this much can be read."""

    def make(c, start=0.4, end=0.6):
        plain = c.write(tmp_path / "run.iot")
        packed = pack(plain, tmp_path / "run.iot.zst", chunk_kib=2)
        return plain, spoil(packed, (start * 0.8, start), (end, 1))

    return make


@pytest.mark.parametrize(
    "command",
    [
        "summary",
        "summary --by comm --pid 70",
        "report --json",
        "explain",
        "dump",
        "dump --operations",
        "export --format perfetto -o -",
        "export --format csv --table requests -o -",
        "report --html -",
    ],
)
def test_a_window_reads_only_its_part_and_says_the_same(stap2chakra, both, command):
    plain, packed = both(background())
    found = stap2chakra(*command.split(), packed, *WINDOW)
    expected = stap2chakra(*command.split(), plain, *WINDOW).stdout
    assert found.stdout.replace(packed.name, plain.name) == expected
    assert len(found.stdout) > 25 and not found.stderr


def test_so_does_a_graph(stap2chakra, both, tmp_path):
    for name, path in zip("ab", both(background())):
        stap2chakra("convert", path, *WINDOW, "-o", tmp_path / name)
    assert (tmp_path / "a.0.et").read_bytes() == (tmp_path / "b.0.et").read_bytes()
    assert summary(path, *WINDOW)["syscalls"]["pwrite64"]["count"] == 50


@pytest.mark.parametrize("choice", ["--at=30000001500ns", "--id=3001"])
def test_explain_finds_a_call_by_its_time_or_its_id(stap2chakra, both, choice):
    plain, packed = both(background())
    found = stap2chakra("explain", packed, choice)
    assert found.stdout == stap2chakra("explain", plain, "--strict", choice).stdout
    assert "at byte 6144000" in found.stdout and not found.stderr


@pytest.mark.parametrize("option", ["--strict", "--interval=1s", "--device=sda", "--checkpoint=*"])
def test_what_needs_the_whole_capture_reads_it(stap2chakra, both, option):
    _, packed = both(background())
    said = stap2chakra("summary", packed, *WINDOW, option, status=None).stderr
    assert "the compressed data is damaged" in said


def test_damage_within_the_window_is_loss(stap2chakra, both):
    _, packed = both(background(), end=0.505)
    done = stap2chakra("summary", packed, *WINDOW)
    assert not json.loads(done.stdout)["loss"]["complete"] and "damaged" in done.stderr


@pytest.mark.parametrize("harm", ["cut in the index", "cut", "changed", "appended to"])
def test_without_its_index_a_file_reads_from_its_start(stap2chakra, tmp_path, harm):
    plain = background().write(tmp_path / "run.iot")
    data = pack(plain, tmp_path / "whole", chunk_kib=2).read_bytes()
    at = index_start(data) + 40
    (path,) = write(
        tmp_path,
        harmed={
            "cut in the index": data[:at],
            "cut": data[: at * 3 // 4],
            "changed": data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :],
            "appended to": data + data[index_start(data) :],
        }[harm],
    )
    done = stap2chakra("summary", path, *WINDOW)
    assert json.loads(done.stdout)["devices"] == summary(plain, *WINDOW)["devices"]
    assert ("cut short" if "cut" in harm else "its index is damaged") in done.stderr


def test_a_hang_across_the_window_is_stuck_in_it(both):
    c = background()
    c.call(20 * SECOND, 40 * SECOND, OTHER, "fsync", TABLE)
    plain, packed = both(c, start=0.29, end=0.75)
    found = summary(packed, *WINDOW)
    assert found == summary(plain, *WINDOW) and len(found["stuck"]) == 1


@pytest.mark.parametrize("end_ms", [29_900, 30_500, 59_000])
def test_a_long_wait_for_a_lock_costs_only_where_it_ends(both, end_ms):
    c = background()
    c.call(SECOND, end_ms * MS, OTHER, "flock", TABLE, flags=2)
    c.page(2 * SECOND, Task(90), "dirty", TABLE)
    c.task_exit(30_200 * MS, Task(90))
    plain, packed = both(c, start=0.4 * (end_ms == 59_000))
    assert operations(packed, *WINDOW) == operations(plain, *WINDOW)


def test_pages_dirtied_long_before_have_no_owner_and_a_warning_says_so(stap2chakra, both):
    c = background()
    for task, time, offset in (OTHER, 5 * SECOND, 0), (Task(81), 30 * SECOND, 4 * K):
        c.call(time + 5000, time + 6000, task, "pwrite64", TABLE, size=4 * K, offset=offset)
        c.page(time + 5500, task, "dirty", TABLE, offset=offset)
    where = dict(sector=10**6, size=8 * K, opf=Opf.WRITE, ranges=[Range(TABLE, 0, 8 * K)])
    c.request(30_505 * MS, 30_506 * MS, FLUSHER, **where)
    plain, packed = both(c)

    def owners(path):
        (op,) = [op for op in operations(path, *WINDOW) if op.get("sector") == 10**6]
        return [(share["pid"], share["class"], share["path"]) for share in op["shares"]]

    known = (81, "writeback", "/db/table")
    assert owners(plain) == [(80, "writeback", "/db/table"), known]
    assert owners(packed) == [(None, "unknown", "/db/table"), known]
    said = stap2chakra("report", packed, *WINDOW).stderr
    assert "unknown who dirtied 4.00 KiB that were written; --strict reads it all" in said
    # They are the bytes of this very process, and its filter cannot know it.
    assert stap2chakra("summary", packed, *WINDOW, "--pid=80").stderr.startswith(said)
    assert "dirtied" not in stap2chakra("summary", packed, *WINDOW, "--pid=70", "--path=log").stderr
    piece = pack(plain, plain.with_name("piece"), *WINDOW)
    for options in [], ["--pid=80"], ["--strict"]:
        said = stap2chakra("summary", piece, *options).stderr
        assert "piece of a longer recording, it is unknown who dirtied 4.00 KiB" in said


@pytest.mark.parametrize("fetched_ms, prefetched", [(5_005, None), (30_005, 4 * K)])
def test_a_hit_is_unknown_only_if_it_may_rest_on_old_readahead(both, fetched_ms, prefetched):
    c, time = background(), fetched_ms * MS
    c.call(time, time + 900, OTHER, "pread64", TABLE, size=4 * K, offset=0)
    c.request(
        time + 9, time + 800, OTHER, sector=10**6, size=8 * K, ranges=[Range(TABLE, 0, 8 * K)]
    )
    c.call(30_505 * MS, 30_506 * MS, OTHER, "pread64", TABLE, size=4 * K, offset=4 * K)
    plain, packed = (summary(path, *WINDOW, "--path=table")["files"][0] for path in both(c))
    assert plain["prefetched_bytes"] == 4 * K
    assert packed == plain if prefetched else packed["cache_unknown_bytes"] == 4 * K


def test_names_that_the_index_has_no_room_for_are_read_where_they_were_sent(both):
    c = background()
    for n in range(500):
        c.file_name(25 * SECOND + n, File(1000 + n), f"/samples/{n:0100}")
        time = 30 * SECOND + n * MS + 5000
        c.call(time, time + 10, OTHER, "pread64", File(1000 + n), size=1, offset=0)
    plain, packed = both(c, start=0.33, end=0.7)
    assert summary(packed, *WINDOW) == summary(plain, *WINDOW)


def test_a_rename_and_a_reused_pid_before_the_window_are_known_in_it(both):
    c = background()
    c.call(SECOND + 5000, SECOND + 6000, OTHER, "fsync", TABLE)
    c.file_name(3 * SECOND, TABLE, "/db/renamed", task=OTHER, renamed=True)
    c.task_exit(4 * SECOND, OTHER)
    c.fork(5 * SECOND, APP, OTHER)
    c.thread(6 * SECOND, OTHER, "orphan", parent_pid=1)
    c.call(30_505 * MS, 30_506 * MS, OTHER, "fsync", TABLE)
    _, packed = both(c)
    (op,) = operations(packed, *WINDOW, "--pid=70", "--comm=orphan")
    assert op["path"] == "/db/renamed"


def test_bios_of_a_request_that_began_before_the_capture_are_not_stuck(tmp_path):
    c, where = Capture(end_ns=5 * SECOND), dict(opf=Opf.WRITE)
    bio = c.bio_queue(10, APP, sector=16, size=4 * K, **where)
    request = c.rq_issue(20, sector=0, size=16 * K, bios=[1, 2, bio, 3], **where)
    c.rq_complete(30, id=request, sector=0, size=16 * K, **where)
    (op,) = operations(c.write(tmp_path / "run.iot"))
    assert not op["incomplete"] and op["bytes_done"] == 16 * K


def busy(tmp_path):
    frames = Workload(5, steps=1500, cpus=4, span_ns=8 * SECOND).capture.frames()
    del frames[len(frames) // 2]
    return write(tmp_path, busy=join(frames))[0]


@pytest.mark.parametrize("name", ["example.iot", "el7.iot", "el10.iot", "pytorch/train.iot", None])
def test_no_window_contradicts_a_whole_pass(tmp_path, name):
    plain = DATA / name if name else busy(tmp_path)
    packed = pack(plain, tmp_path / "packed")
    whole = operations(plain)
    ends = sorted(op["start_ns"] + op["duration_ns"] for op in whole)
    edges = [*ends[:: len(ends) // 9], ends[-1] + 1]
    for start, end in zip(edges, edges[1:]):
        found = operations(packed, f"--from={start}ns", f"--to={end}ns")
        expected = [op for op in whole if start <= op["start_ns"] + op["duration_ns"] < end]
        found = [op for op in found if op["start_ns"] + op["duration_ns"] < end]
        assert [op["id"] for op in found] == [op["id"] for op in expected]
        assert not list(contradictions(expected, found))


@pytest.mark.parametrize(
    "command", ["dump --to=1", "dump --operations --to=1", "explain --id=3", "explain --at=1100ns"]
)
def test_an_answer_that_is_complete_ends_the_reading(stap2chakra, tmp_path, command):
    c = background()
    argv = [converter(), *command.split(), "-"]
    with open(tmp_path / "out", "wb") as out:
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=out, bufsize=0) as reader:
            reader.stdin.write(bytes(c)[:30_000])
            assert reader.wait(60) == 0
    whole = stap2chakra(*command.split(), "--strict", c.write(tmp_path / "run.iot")).stdout
    assert (tmp_path / "out").read_text() == whole and len(whole.splitlines()) > 3


def test_explain_reads_on_until_the_calls_pages_have_been_written(stap2chakra, tmp_path):
    c = background()
    c.call(5000, 6000, OTHER, "pwrite64", TABLE, size=4 * K, offset=0)
    c.page(5500, OTHER, "dirty", TABLE)
    where = dict(sector=987654, size=4 * K, opf=Opf.WRITE, ranges=[Range(TABLE, 0, 4 * K)])
    c.request(30_505 * MS, 31_506 * MS, FLUSHER, **where)
    (path,) = write(tmp_path, cut=bytes(c)[: len(bytes(c)) * 2 // 3])
    done = stap2chakra("explain", "--at=5500ns", path)
    assert "987654" in done.stdout.replace(",", "") and not done.stderr
    assert "no end record" in stap2chakra("explain", path).stderr
