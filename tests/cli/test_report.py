# SPDX-License-Identifier: GPL-2.0-or-later
"""The text of report, and of convert's short one."""

import re

import pytest
from lib.capture import ALL_HOOKS, Layer, Opf
from lib.scene_builder import MIB, MS, US, Scene


def row(report, name):
    """The cells of the first row that has this one."""
    return next(c for line in report.splitlines() if name in (c := re.split(" {2,}", line.strip())))


@pytest.fixture
def capture(tmp_path):
    s = Scene()
    app, data, log = s.process("app"), s.file("/srv/data"), s.file("/srv/log")
    s.miss(app, data, 0, MIB, wait=4 * MS)
    for _ in range(3):
        s.call(app, "pread64", data, 2 * MS, offset=0, size=MIB)
    s.write(app, log, 0, 2 * MIB)
    s.fsync(app, log, size=2 * MIB, data=6 * MS, journal=3 * MS, flush=MS, commit_bytes=MIB)
    return s.save(tmp_path)


def test_completeness_comes_first_and_then_the_sums(stap2chakra, capture):
    lines = stap2chakra("report", capture).stdout.splitlines()
    assert lines[0] == "The capture is complete."
    assert lines[1].endswith("on testhost, Linux 6.1.0-test, from 2023-11-14T22:13:20Z")
    assert lines[3:7] == [
        "Calls:   6, which read 4.00 MiB (75% from the cache) and wrote 2.00 MiB",
        "Time:    20.0 ms in calls: data 50%, unexplained 30%, journal 15%, flush 5%",
        "Disks:   read 1.00 MiB and wrote 3.00 MiB",
        "Causes:  syscall 3.00 MiB, journal 1.00 MiB",
    ]


def test_tables_hold_the_workloads_figures(stap2chakra, capture):
    text = stap2chakra("report", capture).stdout
    assert row(text, "read") == ["sda", "read", "1", "1.00 MiB", *["4.00 ms"] * 3, "0"]
    assert row(text, "fsync") == ["fsync", "1", "-", *["10.0 ms"] * 4, "0", "data"]
    assert row(text, "/srv/data")[:-1] == [
        "4.00 MiB",
        "75%",
        "0",
        "1.00 MiB",
        "0",
        "10.0 ms",
        "unexplained",
    ]
    assert row(text, "/srv/log")[:-1] == ["0", "-", "2.00 MiB", "0", "2.00 MiB", "10.0 ms", "data"]
    assert row(text, "app (pid 100)")[2:5] == ["2.00 MiB", "1.00 MiB", "3.00 MiB"]


def test_a_filter_is_announced_and_applied(stap2chakra, capture):
    text = " ".join(stap2chakra("report", "--path", "/srv/log", capture).stdout.split())
    assert "Only what passes the filters" in text and "/srv/data" not in text


def test_convert_prints_a_short_report(stap2chakra, capture, tmp_path):
    text = stap2chakra(capture, cwd=tmp_path).stdout
    assert text.startswith("The capture is complete.\n") and "Nothing was found" in text


def test_a_busy_host_still_fits_a_screen(stap2chakra, tmp_path):
    s = Scene()
    for i in range(100):
        s.miss(s.process(f"worker{i}"), s.file(f"/srv{i}/f"), 0, MIB + i * 4096)
    lines = stap2chakra("report", s.save(tmp_path)).stdout.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert lines.count("and 95 more") == 2
    assert next(line for line in lines if "/srv" in line).endswith("/srv99/f")


def test_what_the_input_cannot_tell_is_a_dash_and_not_zero(stap2chakra, tmp_path):
    s = Scene(layers=Layer.SYSCALL | Layer.VFS)
    s.call(s.process("app"), "pread64", s.file("/srv/data"), 5 * US, offset=0, size=MIB)
    text = stap2chakra("report", s.save(tmp_path)).stdout
    assert row(text, "/srv/data")[:5] == ["1.00 MiB", "-", "0", "-", "-"]
    assert "Disks:" not in text and "This input has no requests" in text


@pytest.mark.parametrize("written", ["jbd2", "xfs", None])
@pytest.mark.parametrize("unarmed, bit", [("jbd2", 15), ("xfs", 16)])
def test_a_journal_in_use_without_its_hook_is_named(stap2chakra, tmp_path, written, unarmed, bit):
    s = Scene(hooks=ALL_HOOKS & ~(1 << bit))
    app = s.process("app")
    if written == "xfs":
        s.capture.request(s.now, s.now + MS, app, sector=64, size=4096, opf=Opf.WRITE, owner="log")
    s.fsync(app, s.file("/srv/log"), data=MS, journal=MS if written == "jbd2" else 0)
    text = stap2chakra("report", s.save(tmp_path)).stdout
    assert ("Waits for a journal could not be observed" in text) == (written == unarmed)
