# SPDX-License-Identifier: GPL-2.0-or-later
"""A file of the wrong kind is told what it is and what to do with it, by every command."""

import gzip
import json
import lzma
import shutil
import subprocess

import pytest
from lib.capture import varint
from lib.conversion import convert, refusal, write, zstd
from lib.foreign_graph import encode, node
from lib.training import small_job

CAPTURE = bytes(small_job().capture)
READERS = {
    "a capture": ["summary"],
    "a Chakra graph": ["check"],
    "a summary": ["merge"],
    "a PyTorch profile": ["summary", "good.iot", "--kineto"],
}


def field(number, value):
    """In the wire format of protocol buffers."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def messages(*bodies):
    return b"".join(varint(len(body)) + body for body in bodies)


# In Chakra's schema until October 2023, a node had strings as 5 to 10 and attributes as 11.
OLD_NODE = field(1, 0) + field(2, b"COMP_NODE") + field(3, 4)
OLD_ATTRIBUTE = field(1, b"runtime") + field(2, 3) + field(6, 5)
OLD_GRAPHS = {
    "no metadata": messages(OLD_NODE + field(7, 5), OLD_NODE),
    "attributes for a version": messages(field(1, OLD_ATTRIBUTE), OLD_NODE),
    "shapes for a time": messages(b"", OLD_NODE, OLD_NODE + field(5, b"[]") + field(6, b"[]")),
    "attributes for storage": messages(b"", OLD_NODE + field(11, OLD_ATTRIBUTE)),
}

EXECUTION_TRACE = {"schema": "1.1.1-chakra.0.0.4", "pid": 9, "nodes": [{"id": 2, "name": "x"}]}
PROFILE = small_job().profile()
RECORD = "stap-iotrace record"
FOREIGN = [
    ("a capture", "convert", CAPTURE),
    ("a capture", "convert", CAPTURE[100:] + CAPTURE),
    ("a Chakra graph", "check and dump", encode([node(1), node(2)])),
    ("a Chakra graph", "check and dump", encode([node(n) for n in range(10_000)])),
    ("a PyTorch profile", "--kineto", json.dumps(PROFILE, indent=2)),
    ("a PyTorch profile", "--kineto", json.dumps(PROFILE["traceEvents"])),
    ("a PyTorch profile", "--kineto", json.dumps({"distributedInfo": "x" * 50_000, **PROFILE})),
    ("PyTorch's JSON execution trace", "chakra_converter", json.dumps(EXECUTION_TRACE)),
    ("strace's text", RECORD, 'noise\n[pid  7] read(3, "", 9 <unfinished ...>\n'),
    ("strace's text", RECORD, "71  12:00:01 +++ exited with 0 +++\n"),
    ("ftrace's text", RECORD, "# tracer: nop\n#\n"),
    ("ftrace's text", RECORD, "  my app-71  [003] d..1.  51.000217: block_rq_issue: 8,0 W\n"),
    ("ftrace's text", RECORD, "  <idle>-0  (-------) [000] ..s.  9.000001: block_rq_complete:\n"),
    ("ftrace's text", RECORD, "    bash-132       1..... 11576128us!: block_touch_buffer:\n"),
    ("ftrace's text", RECORD, " 1) # 5603.040 us |  vfs_write();\n"),
    ("ftrace's text", RECORD, " 0)               |  vfs_write() {\n"),
    ("the text of perf script", RECORD, "  my app  71 [003]  51.000217: block:block_rq_issue:\n"),
    ("the text of perf script", RECORD, "dd 70/71  51.000217123:  250000 cpu-clock:\n\tff f+0x1\n"),
    ("blkparse's text in a custom format", "default text", "0.1 Q WS 8 8\n" * 3),
    ("perf's data", RECORD, b"PERFILE2" + bytes(200)),
]


@pytest.fixture
def refused(stap2chakra, tmp_path):
    """What is said of a file, which must be the same if it is compressed or piped."""
    (tmp_path / "good.iot").write_bytes(CAPTURE)

    def run(words, data):
        data = data.encode() if isinstance(data, str) else data
        (tmp_path / "given").write_bytes(data)
        (tmp_path / "packed").write_bytes(zstd(data))
        said = set()
        for name, piped in ("given", b""), ("packed", b""), ("-", gzip.compress(data)):
            done = stap2chakra(*words, name, cwd=tmp_path, input=piped, status=1)
            (line,) = done.stderr.decode().splitlines()
            prefix = f"stap2chakra: {'standard input' if piped else name}: "
            assert line.startswith(prefix) and not done.stdout
            said.add(line[len(prefix) :])
        (only,) = said
        return only

    return run


@pytest.mark.parametrize("what, advice, data", FOREIGN, ids=[row[0] for row in FOREIGN])
def test_every_other_reader_names_it(refused, what, advice, data):
    for wanted in READERS.keys() - {what}:
        kind, cure = refused(READERS[wanted], data).split("; ")
        assert kind.startswith(what) and kind.endswith(f", not {wanted}") and advice in cure


@pytest.mark.parametrize(
    "words, what",
    [
        (["summary"], "a summary"),
        (["export", "--format=perfetto", "-o", "-"], "an export for Perfetto"),
        (["export", "--format=fio", "-o", "-"], "an iolog"),
    ],
)
def test_our_own_outputs_are_known(stap2chakra, refused, words, what):
    data = stap2chakra(*words, "-", input=CAPTURE).stdout
    for command in "report", "explain", "dump", "convert":
        assert refused([command], data).startswith(f"{what}, not a capture; ")
    assert refused(["check"], data).startswith(f"{what}, not a Chakra graph; ")


@pytest.mark.parametrize("form", OLD_GRAPHS)
def test_a_graph_of_2023_is_not_read_as_a_current_one(refused, form):
    for command in "check", "dump", "summary", "merge":
        said = refused([command], OLD_GRAPHS[form])
        assert "2023" in said and "current Chakra" in said


def test_another_compression_is_named_by_every_reader(refused):
    for words in READERS.values():
        assert refused(words, lzma.compress(b"{}")).startswith("compressed with xz; ")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize(
    "options", ["", "-f", "-t", "-f -tt -T -y", "-ttt", "-r", "-f -r -t -i", "-c", "-f -c"]
)
def test_what_strace_writes(refused, tmp_path, options):
    argv = ["strace", *options.split(), "-e", "trace=read,close", "-o", "log", "cat", "good.iot"]
    if subprocess.run(argv, cwd=tmp_path, capture_output=True, check=False).returncode:
        pytest.skip("strace may not trace here")
    what = "the counts of strace -c" if "-c" in options else "strace's text"
    lines = (tmp_path / "log").read_text().splitlines(keepends=True)
    assert refused(["report"], "".join(lines[:3])).startswith(f"{what}, not a capture; ")


def test_a_small_graph_beside_a_capture_is_not_passed_over(tmp_path):
    capture, graph = write(tmp_path, capture=CAPTURE, graph=encode([node(1)]))
    assert f"{graph}: a Chakra graph, not a capture" in refusal(capture, graph)
    assert convert(tmp_path) == convert(capture)


def test_a_directory_without_a_capture_says_what_it_holds(tmp_path):
    (path,) = write(tmp_path, log=b"close(3)     = 0\n")
    assert f"holds no capture or blktrace file; {path}: strace's text" in refusal(tmp_path)


def test_a_capture_may_follow_a_commands_strace_text():
    text = b"close(3)     = 0\n" * 10_000
    assert convert("-", input=text + CAPTURE) == convert("-", input=CAPTURE)


def test_a_name_that_looks_like_another_kind_refuses_nothing(stap2chakra):
    name = '\n# tracer: nop\nclose(3) = 0\n{"traceEvents": [], "schema": "iotrace-summary/1"}'
    done = stap2chakra("check", "-", input=encode([node(1, name=name)]))
    assert b"1 node, 0 edges, 0 faults" in done.stdout
