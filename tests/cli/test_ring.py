# SPDX-License-Identifier: GPL-2.0-or-later
"""A flight recorder's file is a whole capture of a shorter time, and says what triggered it."""

import pytest
from lib import summary
from lib.capture import CALLS, CONTROL, DISK, Capture, File, Kind, Record, Task, join
from lib.scene_builder import MS, SECOND

RING = 8
SWEEP = 250 * MS
TASK, FILE = Task(100), File(12)


def recording(cause=1, subject=CALLS.index("fsync"), start=SECOND + MS, ended=1):
    """A write every 10 ms for 2 s, on two CPUs in turn. Names come again after each sweep."""
    c = Capture(flags=RING, resumes=True, frame_bytes=256)
    for time in range(MS, 2 * SECOND, 10 * MS):
        cpu = time // (10 * MS) % 2
        if time % SWEEP == MS:
            c.thread(time, TASK, "db", cpu=cpu)
            c.file_name(time, FILE, "/log", cpu=cpu)
        c.call(time, time + MS, TASK, "write", FILE, size=10, cpu=cpu)
    fields = cause, subject, c.start_monotonic + start, 900 * MS, ended, 100, b"d\x1bb"
    c.saved = Record(Kind.SAVED, 0, CONTROL, fields, text=b"/log")
    return c


def after(frames, time):
    """From the first frame that starts then."""
    first = next(i for i, frame in enumerate(frames) if frame.records[0].time >= time)
    return frames[first:]


@pytest.fixture
def ask(stap2chakra):
    def run(data, command="summary", *options):
        done = stap2chakra(command, *options, "-", input=data)
        return summary.parse(done.stdout) if command == "summary" else done.stdout.decode()

    return run


@pytest.mark.parametrize("cut_bytes", [0, 30])
def test_it_starts_where_it_has_every_record_and_name(ask, cut_bytes):
    data = b"Triggered by words\n" + join(after(recording().frames(), 600 * MS))[cut_bytes:]
    whole = ask(data, "summary", "--strict")
    assert whole["capture"]["from_ns"] == 3 * SWEEP and whole["loss"]["complete"]
    assert whole["loss"]["records_made"] == whole["loss"]["records_received"]
    assert [(f["path"], f["writes"]) for f in whole["files"]] == [("/log", 125)]
    assert whole["capture"]["trigger"] == {
        "cause": "call", "syscall": "fsync", "dev": None, "path": "/log", "pid": 100,
        "comm": "d\x1bb", "start_ns": SECOND + MS, "duration_ns": 900 * MS, "ended": True,
    }  # fmt: skip


@pytest.mark.parametrize(
    "facts, words",
    [
        ({}, r"fsync of /log by d\x1bb (pid 100), which took 900 ms from 1.001000s."),
        ({"cause": 2, "subject": DISK, "ended": 0}, "a request on device 254,0"),
        ({"cause": 0}, "a signal."),
    ],
)
def test_the_reports_first_line_says_why(ask, facts, words):
    data = join(after(recording(**facts).frames(), 600 * MS))
    first, second = ask(data, "report").splitlines()[:2]
    assert first.startswith(f"Triggered by {words}") and "is complete" in second
    assert "/log" not in ask(data, "report", "--anonymize")


def test_a_ring_too_small_for_its_stall_says_so(ask):
    frames = recording().frames()
    assert "larger --ring" not in ask(join(after(frames, 600 * MS)), "report")
    assert "249 ms before the ring's" in ask(join(after(frames, 1100 * MS)), "report")


def test_real_loss_still_shows(ask):
    frames = after(recording().frames(), 600 * MS)
    first_owed = next(f for f in frames if f.cpu != CONTROL and f.records[0].time > 3 * SWEEP)
    assert ask(join([f for f in frames if f is not first_owed]))["loss"]["missing_frames"] == 1
    cut = ask(join(frames[:-1]))
    assert cut["loss"]["missing_end"] and cut["capture"]["trigger"] is None


def test_a_capture_that_is_no_ring_still_misses_its_start(ask):
    c = recording()
    c.flags = 0
    assert ask(join(after(c.frames(), 600 * MS)))["loss"]["missing_start"]
