# SPDX-License-Identifier: GPL-2.0-or-later
"""Names from a trace stay plain text in report, explain and export. test_html.py has the page."""

import json

import pytest
from lib.scene_builder import MIB, MS, Scene, findings

# As recorded, as a terminal shows it, and as JSON holds it.
NAMES = [
    (b"<script>\"'", "<script>\"'", "<script>\"'"),
    (b"a\n1. b\r", r"a\x0a1. b\x0d", "a\n1. b\r"),
    (b"\x1b]0;x\x07\x1b[2J", r"\x1b]0;x\x07\x1b[2J", "\x1b]0;x\x07\x1b[2J"),
    (b"\xff\xc3(\x9b", r"\xff\xc3(\x9b", r"\xff\xc3(\x9b"),
    ("\u202ex\u009b".encode(), r"\xe2\x80\xaex\xc2\x9b", "\u202ex\u009b"),
    (b"%s%n\n/etc/x add", r"%s%n\x0a/etc/x add", "%s%n\n/etc/x add"),
]


@pytest.fixture(params=NAMES, ids=range(len(NAMES)))
def name(request):
    return request.param


@pytest.fixture
def capture(name, tmp_path):
    """The name is that of the host, the disk, a file, and two processes that contend."""
    s = Scene(host=name[0])
    s.capture.disk_name(2, name[0])
    app, hog, file = s.process(name[0]), s.process(name[0]), s.file(b"/" + name[0])
    for i in range(8):
        s.request(s.now, 5 * MS, hog, file, (100 + i) * MIB, MIB, cached=False)
        s.direct(app, "pwrite64", file, i * MIB, wait=6 * MS)
    return s.save(tmp_path)


def is_plain(text):
    return all(line.isascii() and line.isprintable() for line in text.split("\n"))


def test_report(stap2chakra, capture, name):
    text, shown = stap2chakra("report", capture).stdout, name[1]
    assert is_plain(text)
    assert [f.title for f in findings(text)] == [
        f"Calls on /{shown} by {shown} (pid 100) waited behind {shown} (pid 101)"
    ]


def test_explain(stap2chakra, capture, name):
    text = stap2chakra("explain", capture).stdout
    assert is_plain(text) and text.startswith(f"pwrite64 /{name[1]}, 4.00 KiB")


def test_perfetto(stap2chakra, capture, name):
    text = stap2chakra("export", "--format", "perfetto", capture, "-o", "-").stdout
    events = json.loads(text)["traceEvents"]
    assert is_plain(text)
    assert {e["args"]["path"] for e in events if e.get("cat") == "call"} == {"/" + name[2]}
    assert {e["args"]["name"] for e in events if e["name"] == "process_name"} == {name[2]}


def test_iolog(stap2chakra, capture, name):
    done = stap2chakra("export", "--format", "fio", capture, "-o", "-")
    expected = "/" + name[1] if name[0].decode("latin-1") == name[1] else "stand-in-254-0-12"
    assert is_plain(done.stdout) and is_plain(done.stderr) and "/" + name[1] in done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()[1:]] == [expected] * 11
