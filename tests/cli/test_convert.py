# SPDX-License-Identifier: GPL-2.0-or-later
"""convert's files: both or neither, whole, and never in the place of an input."""

import os
import resource
import signal
import stat
import subprocess
import time

import pytest
from lib import graph, scenes, summary
from lib.capture import join
from lib.conversion import open_files
from vm.harness.payload import converter


@pytest.fixture
def capture(tmp_path):
    return scenes.database().write(tmp_path / "run.iot")


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def test_convert_is_the_default_and_names_its_files(stap2chakra, capture, tmp_path):
    done = stap2chakra(capture, cwd=tmp_path)
    assert set(contents(tmp_path)) == {"run.iot", "run.0.et", "run.0.summary.json"}
    assert "run.0.et" in done.stdout and "run.0.summary.json" in done.stdout
    assert done.stderr == ""
    assert (tmp_path / "run.0.summary.json").read_text() == stap2chakra("summary", capture).stdout


@pytest.mark.parametrize(
    "name, options, stem",
    [
        ("run.iot", ["-o", "job", "--rank", "3"], "job.3"),
        ("run.iot", ["--output=./"], "run.0"),
        ("run.v2.iot.gz", [], "run.v2.0"),
        ("trace", [], "trace.0"),
        (".iot", [], "iotrace.0"),
        ("-", [], "iotrace.0"),
    ],
)
def test_output_names(stap2chakra, tmp_path, name, options, stem):
    data = bytes(scenes.database())
    (tmp_path / name).write_bytes(data)
    stap2chakra("convert", name, *options, cwd=tmp_path, input=data)
    assert set(contents(tmp_path)) == {name, f"{stem}.et", f"{stem}.summary.json"}
    assert graph.read(tmp_path / f"{stem}.et").attr["rank"] == int(stem[-1])


def test_the_same_input_gives_the_same_bytes(stap2chakra, capture, tmp_path):
    for name, source in ("a", capture), ("b", "-"):
        (tmp_path / name).mkdir()
        stap2chakra(source, "-o", tmp_path / name / "out", input=capture.read_bytes())
    assert len(contents(tmp_path / "a")) == 2
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def newer_version():
    frames = scenes.database().frames()
    for frame in frames:
        frame.version = 2
    return join(frames)


@pytest.mark.parametrize(
    "data, cause",
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"hello\n" * 99, "not a"),
        (newer_version(), "version"),
    ],
    ids=["missing", "empty", "foreign", "newer"],
)
def test_bad_input_gets_one_line_and_no_output(stap2chakra, tmp_path, data, cause):
    if data is not None:
        (tmp_path / "bad.iot").write_bytes(data)
    before = contents(tmp_path)
    done = stap2chakra("bad.iot", cwd=tmp_path, status=1)
    (line,) = done.stderr.splitlines()
    assert line.startswith("stap2chakra: bad.iot: ") and cause in line
    assert done.stdout == "" and contents(tmp_path) == before


@pytest.mark.parametrize("options, status", [([], 0), (["--strict"], 3)])
def test_a_cut_capture_converts_with_one_warning(stap2chakra, tmp_path, options, status):
    data = bytes(scenes.many_reads(2000))
    (tmp_path / "cut.iot").write_bytes(data[: len(data) // 2])
    done = stap2chakra("cut.iot", *options, cwd=tmp_path, status=status)
    (line,) = done.stderr.splitlines()
    assert "warning: cut.iot" in line and "no end record" in line
    s = summary.parse((tmp_path / "cut.0.summary.json").read_text())
    assert not s["loss"]["complete"] and 800 < s["syscalls"]["pread64"]["count"] <= 1000
    last = graph.read(tmp_path / "cut.0.et").nodes[-1]
    assert (last.name, last.type, last.attr["missing_end"]) == ("loss", "METADATA_NODE", 1)


def test_strict_accepts_a_whole_capture(stap2chakra, capture):
    assert stap2chakra("summary", "--strict", capture).stderr == ""


@pytest.mark.parametrize("reads, full", [(5000, "run.0.et"), (1, "run.0.summary.json")])
def test_running_out_of_room_leaves_earlier_outputs(stap2chakra, capture, tmp_path, reads, full):
    stap2chakra("run.iot", cwd=tmp_path)
    scenes.many_reads(reads).write(capture)
    before = contents(tmp_path)
    done = stap2chakra(
        "run.iot",
        cwd=tmp_path,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert done.stderr == f"stap2chakra: {full}: File too large\n"
    assert contents(tmp_path) == before


@pytest.mark.parametrize("words", [["summary"], ["summary", "--interval", "1ms"], ["--help"]])
def test_a_full_standard_output_is_an_error(stap2chakra, capture, words):
    with open("/dev/full", "wb") as full:
        done = stap2chakra(*words, capture, stdout=full, status=1)
    assert done.stderr == "stap2chakra: standard output: No space left on device\n"


def test_a_closed_pipe_ends_it_quietly_and_cleanly(stap2chakra, capture, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words = "report", "run.iot", "--html", "page.html"
    done = stap2chakra(*words, cwd=tmp_path, stdout=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert done.stderr == "" and set(contents(tmp_path)) <= {"run.iot", "page.html"}


@pytest.mark.parametrize("output", ["out.0.et", "out.0.summary.json"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("operand", ["run.iot", "-"])
def test_an_input_is_never_replaced(stap2chakra, capture, tmp_path, output, link, operand):
    link(capture, tmp_path / output)
    before = contents(tmp_path)
    with capture.open("rb") as stdin:
        done = stap2chakra(operand, "-o", "out", cwd=tmp_path, stdin=stdin, status=1)
    assert f"{output}: is an input" in done.stderr
    assert contents(tmp_path) == before


def test_neither_file_is_written_if_one_cannot_be(stap2chakra, capture, tmp_path):
    (tmp_path / "run.0.summary.json").mkdir()
    done = stap2chakra("run.iot", cwd=tmp_path, status=1)
    assert done.stderr == "stap2chakra: run.0.summary.json: Is a directory\n"
    assert set(contents(tmp_path)) == {"run.iot"}


def test_replacing_keeps_a_link_and_a_private_mode(stap2chakra, capture, tmp_path):
    private = tmp_path / "private"
    private.touch(0o600)
    (tmp_path / "run.0.et").symlink_to(private)
    stap2chakra("run.iot", cwd=tmp_path)
    assert stat.S_IMODE(private.stat().st_mode) == 0o600 and graph.read(private).select("FS")
    assert set(contents(tmp_path)) == {"run.iot", "private", "run.0.et", "run.0.summary.json"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal_finishes_a_live_conversion(tmp_path, number):
    capture = scenes.many_reads(3000, step_ns=scenes.MS)
    capture.ended = False
    with subprocess.Popen(
        [converter(), "-"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            process.stdin.write(bytes(capture))
            process.stdin.flush()
            # On a pipe the graph's temporary file grows as nodes are written.
            deadline = time.monotonic() + 120
            while not any(open_files(process.pid, tmp_path)):
                assert time.monotonic() < deadline and process.poll() is None
                time.sleep(0.02)
            process.send_signal(number)
            assert process.wait(120) == 0
        finally:
            process.kill()
        assert b"interrupted" in process.stderr.read()
    assert set(contents(tmp_path)) == {"iotrace.0.et", "iotrace.0.summary.json"}
    s = summary.parse((tmp_path / "iotrace.0.summary.json").read_text())
    reads = graph.read(tmp_path / "iotrace.0.et").select("FS", result=100)
    assert s["loss"]["missing_end"] and s["syscalls"]["pread64"]["count"] == len(reads) > 0
