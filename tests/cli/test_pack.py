# SPDX-License-Identifier: GPL-2.0-or-later
"""pack: what it writes, and the pieces that it cuts."""

import gzip
import json
import random
import signal
import subprocess

import pytest
from lib.blktrace import Trace
from lib.capture import Capture, File, Task, join
from lib.conversion import events, run, write, zstd
from lib.packed import ZSTD_MAGIC, operations, pack, unpacked
from lib.release import DATA
from lib.workload import Workload
from vm.harness.payload import converter

EXAMPLE = DATA / "example.iot"
SECOND = 10**9


def summary(*args):
    return json.loads(run("summary", *args).stdout)


def test_any_zstd_gives_the_capture_back_from_each_chunk_on(tmp_path):
    packed = pack(EXAMPLE, tmp_path / "run.iot.zst", chunk_kib=32)
    assert unpacked(packed) == EXAMPLE.read_bytes()
    data = packed.read_bytes()
    (rest,) = write(tmp_path, rest=data[data.index(ZSTD_MAGIC, 1) :])
    assert unpacked(rest) == EXAMPLE.read_bytes()[32 << 10 :]
    assert summary(packed) == summary(EXAMPLE)


@pytest.mark.parametrize("name", ["example.iot", "el7.iot", "el9.iot"])
def test_it_is_about_as_small_as_zstd_makes_it(stap2chakra, tmp_path, name):
    stap2chakra("pack", DATA / name, "-o", tmp_path / "out")
    assert (tmp_path / "out").stat().st_size <= 1.05 * len(zstd((DATA / name).read_bytes(), "-3"))


def test_a_pipe_gzip_and_any_number_of_jobs_give_the_same_bytes(stap2chakra, tmp_path):
    expected = pack(EXAMPLE, tmp_path / "out", "--jobs", 1).read_bytes()
    data = gzip.compress(EXAMPLE.read_bytes())
    assert stap2chakra("pack", "-", "--chunk=1", "-o-", "-j5", input=data).stdout == expected


def test_rotated_files_become_one_capture(tmp_path):
    data, parts = EXAMPLE.read_bytes(), tmp_path / "parts"
    parts.mkdir()
    write(parts, **{f"run.iot.{n}": data[n * 50_000 : (n + 1) * 50_000] for n in range(4)})
    assert summary(pack(parts, tmp_path / "out")) == summary(EXAMPLE)


def test_loss_is_kept_and_what_is_left_out_is_said(stap2chakra, tmp_path):
    frames = Workload(3, steps=300, cpus=3, span_ns=10 * SECOND).capture.frames()
    lost = next(n for n in range(40, len(frames)) if frames[n].cpu == 1)
    torn = bytes(frames[lost])[:60]
    data = join(frames[:lost]) + b"hello\n" + torn + join(frames[lost + 1 :])
    (source,) = write(tmp_path, source=data + b"\x89IOT\x01\x00\x38\x00stopped early\n")
    said = stap2chakra("pack", source, "--chunk=1", "-o", tmp_path / "out").stderr
    assert "left out, as no part of any whole frame: 66 B" in said
    loss = summary(tmp_path / "out")["loss"]
    assert loss == {**summary(source)["loss"], "foreign_bytes": 0, "damaged_bytes": 0}
    assert loss["missing_frames"] == 1 and loss["missing_end"]
    assert summary(tmp_path / "out", "--from=7", "--to=8")["loss"] == loss


@pytest.mark.parametrize(
    "option, words",
    [("--pid=1", "no filter but"), ("--anonymize", "no --anonymize"), ("--chunk=0", "from 1 to")],
)
def test_what_it_cannot_do_is_refused(stap2chakra, tmp_path, option, words):
    assert words in stap2chakra("pack", EXAMPLE, option, "-o", tmp_path / "out", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_blktrace_and_a_time_past_the_end_are_refused(stap2chakra, tmp_path):
    trace = Trace()
    trace.io(0, 10, "R", sector=8, size=512)
    (tmp_path / "sda").write_bytes(bytes(trace))
    said = stap2chakra("pack", tmp_path / "sda", "-o", tmp_path / "out", status=1).stderr
    assert "sda: is blktrace's, and only a capture can be packed" in said
    said = stap2chakra("pack", EXAMPLE, "--from=1h", "-o", tmp_path / "out", status=1).stderr
    assert "example.iot: ends at 7.36 s, before --from" in said
    assert [path.name for path in tmp_path.iterdir()] == ["sda"]


def named_once():
    """A minute of a call every 10 ms, each second on another file. All names come at the start."""
    c = Capture()
    c.disk_name(1, "sda")
    c.thread(1, Task(50), "sshd")
    c.thread(2, Task(60), "bash", parent_pid=50)
    c.thread(3, Task(70), "db", parent_pid=60, title="db: writer", uid=26, cgroup="/db.service")
    for second in range(60):
        c.file_name(10 + second, File(100 + second), f"/db/{'x' * 300}/second-{second}")
        for n in range(100):
            start = second * SECOND + n * 10**7 + 1000
            c.call(start, start + 500, Task(70), "pwrite64", File(100 + second), size=n, offset=0)
    return c


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    return named_once().write(tmp_path_factory.mktemp("minute") / "minute.iot")


@pytest.mark.parametrize("form", ["plain", "packed", "piped", "piece"])
def test_a_piece_stands_alone_with_its_names(stap2chakra, minute, tmp_path, form):
    source, window = minute, ("--from=40", "--to=42")
    if form in ("packed", "piece"):
        wider = ["--from=30", "--to=50"] * (form == "piece")
        source = pack(minute, tmp_path / "whole", *wider, chunk_kib=8)
    keywords = {"input": minute.read_bytes()} if form == "piped" else {}
    piece = tmp_path / "piece"
    stap2chakra("pack", "-" if keywords else source, *window, "-o", piece, **keywords)

    found, whole = summary("--strict", "--pid=50", piece), summary("--pid=50", minute, *window)
    assert found["loss"]["complete"] and found["syscalls"]["pwrite64"]["count"] == 200
    for key in "syscalls", "files", "processes":
        assert found[key] == whole[key]
    assert found["processes"][0]["comm"] == "db" and found["files"][0]["path"].endswith("-40")
    assert "It is a piece of a longer recording." in stap2chakra("report", piece).stdout
    times = [event["time_ns"] for event in events(piece)]
    assert 39 * SECOND <= min(times) and max(times) <= 43 * SECOND
    assert b"second-30" not in unpacked(piece) and b"second-50" not in unpacked(piece)


@pytest.mark.parametrize("window", [["--to=2"], ["--from=58"], ["--from=100ms", "--to=200ms"]])
def test_a_piece_may_have_the_captures_start_or_end(minute, tmp_path, window):
    piece = pack(minute, tmp_path / "piece", *window)
    assert len(unpacked(piece)) < minute.stat().st_size / 4
    assert summary(piece)["loss"]["complete"]
    assert summary(piece)["files"] == summary(minute, *window)["files"]


def test_a_piece_has_what_was_in_flight_at_both_of_its_ends(tmp_path):
    c = named_once()
    c.thread(5, Task(80), "early")
    c.call(20 * SECOND, 41 * SECOND, Task(80), "fsync", File(100))
    c.call(39 * SECOND, 50 * SECOND, Task(81), "fsync", File(101))
    source = c.write(tmp_path / "run.iot")
    piece = pack(source, tmp_path / "piece", "--from=40", "--to=42")
    syncs = [op for op in operations(piece) if op["op"] == "sync"]
    assert [(op["comm"], op["duration_ns"] // SECOND, op["incomplete"]) for op in syncs] == [
        ("early", 21, False),
        (None, 3, True),
    ]


def test_a_real_piece_reads_as_that_window_did(tmp_path):
    window = "--from=3s", "--to=4s"
    piece, whole = summary(pack(EXAMPLE, tmp_path / "piece", *window)), summary(EXAMPLE, *window)
    assert whole["syscalls"] and whole["devices"] and piece["loss"]["complete"]
    assert piece["syscalls"] == whole["syscalls"] and piece["devices"] == whole["devices"]
    assert piece["capture"]["events"] < whole["capture"]["events"]


def test_a_piece_from_after_the_last_header_keeps_its_host_and_times(tmp_path):
    frames = named_once().frames()
    cut = max(n for n, frame in enumerate(frames) if b"testhost" in bytes(frame))
    (source,) = write(tmp_path, cut=join(frames[:cut]))
    window = "--from=58600ms", "--to=58700ms"
    found = summary(pack(source, tmp_path / "piece", *window))
    assert found["capture"]["host"] == "testhost" and found["capture"]["from_ns"] == 58600 * 10**6
    assert min(call["start_ns"] for call in found["slowest"]) == 58600 * 10**6 + 1000
    assert found["syscalls"]["pwrite64"]["count"] == 10


def test_a_window_and_a_piece_keep_the_start_time_though_the_clock_is_set(tmp_path):
    before, after = named_once(), named_once()
    after.start_wall += 3600 * SECOND
    (source,) = write(tmp_path, source=join(before.frames()[:20] + after.frames()[20:]))
    window = "--from=40", "--to=42"
    packed, piece = pack(source, tmp_path / "packed"), pack(source, tmp_path / "piece", *window)
    for found in summary(packed, *window), summary(piece):
        assert found["capture"]["start_time"] == "2023-11-14T22:13:20.000000000Z"


@pytest.mark.parametrize("command", [["summary"], ["pack", "-o-"]])
def test_a_window_outside_a_piece_is_refused(stap2chakra, minute, tmp_path, command):
    piece = pack(minute, tmp_path / "piece", "--from=40", "--to=42")
    said = stap2chakra(*command, piece, "--from=4", "--to=5", status=1).stderr
    assert "piece: is a piece that starts at 40.0 s, after --to" in said
    said = stap2chakra(*command, piece, "--from=42100ms", status=1).stderr
    assert "piece: is a piece that ends at 42.0 s, before --from" in said


def test_a_piece_is_not_read_together_with_another_file(stap2chakra, minute, tmp_path):
    early = pack(minute, tmp_path / "early", "--from=10", "--to=12")
    late = pack(minute, tmp_path / "late", "--from=40", "--to=42")
    for files in (early, late), (minute, late), (late, minute):
        said = stap2chakra("summary", *files, status=1).stderr
        assert " is a piece, which cannot be read together with" in said


def test_a_signal_while_a_piece_is_written_is_told(tmp_path):
    c, noise = named_once(), random.Random(1)
    for n in range(3000):
        c.file_name(n * 10**7, File(1000 + n), f"/{noise.getrandbits(800):x}")
    argv = [converter(), "pack", c.write(tmp_path / "run.iot"), "--from=1", "--chunk=1", "-o-"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as p:
        first = p.stdout.read(1)  # the rest does not fit into the pipe
        p.send_signal(signal.SIGINT)
        rest, said = p.communicate(timeout=60)
    assert p.returncode == 0 and b"because cutting was interrupted" in said
    assert summary(*write(tmp_path, piece=first + rest))["loss"]["missing_end"]


@pytest.mark.parametrize(
    "start, words", [(1, b"because reading was interrupted"), (50, b"-: interrupted at")]
)
def test_a_signal_ends_the_pipe_that_a_piece_is_cut_from(minute, tmp_path, start, words):
    argv = [converter(), "pack", "-", f"--from={start}", "-o", tmp_path / "piece"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as p:
        p.stdin.write(minute.read_bytes()[:120_000] + bytes(1 << 20))  # more than the pipe holds
        p.send_signal(signal.SIGINT)
        assert words in p.stderr.read()
