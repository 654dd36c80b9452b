# SPDX-License-Identifier: GPL-2.0-or-later
"""Damage costs only the frames that it touches, and is counted."""

import gzip
import itertools
import random
import struct
from dataclasses import replace

import pytest
from lib.capture import CONTROL, Capture, File, Kind, Task, join, seal
from lib.conversion import convert, events, run, write, zstd
from lib.workload import Workload

FRAMES = Workload(seed=11).capture.frames()
DATA = join(FRAMES)
STARTS = [0, *itertools.accumulate(len(bytes(frame)) for frame in FRAMES)]
BUSY = next(i for i, f in enumerate(FRAMES) if i > 20 and f.cpu == 1 and len(f.records) > 5)
APP = Task(100)


def records_in(index):
    frame = FRAMES[index]
    earlier = [f.made for f in FRAMES[:index] if f.cpu == frame.cpu]
    return frame.made - max(earlier, default=0)


def assert_holds(path, frames):
    """The events are exactly the records of these frames, in order."""
    records = [r for frame in frames if frame.cpu != CONTROL for r in frame.records]
    expected = [(r.time, r.cpu, Kind(r.kind).name.lower()) for r in records]
    found = [(e["time_ns"], e["cpu"], e["event"]) for e in events(path) if e["event"] != "gap"]
    assert found == sorted(expected, key=lambda event: event[:2])


def assert_warned_once(path):
    result = convert(path)
    (warning,) = result.warnings
    assert "warning" in warning and str(path) in warning
    assert not result.loss["complete"]
    assert run("summary", "--strict", path).returncode == 3
    return result


def without(*indexes):
    return [frame for index, frame in enumerate(FRAMES) if index not in indexes]


def gaps(path):
    return [(e["cpu"], e["time_ns"], e["until_ns"]) for e in events(path) if e["event"] == "gap"]


def ticks(*times, cpu=0, **settings):
    c = Capture(frame_bytes=0, cpu=cpu, **settings)
    for time in times:
        c.throttle(time, APP, pause=1)
    return c


def test_strict_passes_a_whole_capture(tmp_path):
    (path,) = write(tmp_path, run=DATA)
    assert run("summary", "--strict", path).returncode == 0
    assert_holds(path, FRAMES)


@pytest.mark.parametrize("offset", [0, 4, 6, 8, 9, 11, 12, 16, 24, 28, 32, 40, 48, 56, 80])
def test_a_flipped_bit_costs_one_frame(tmp_path, offset):
    data = bytearray(DATA)
    data[STARTS[BUSY] + offset] ^= 0x10
    (path,) = write(tmp_path, run=data)
    assert_holds(path, without(BUSY))
    result = assert_warned_once(path)
    assert result.loss["missing_frames"] == 1
    assert result.loss["missing_records"] == records_in(BUSY)
    assert result.loss["damaged_bytes" if offset else "foreign_bytes"] == len(bytes(FRAMES[BUSY]))
    assert not offset or f"offset {STARTS[BUSY]}" in result.warnings[0]


@pytest.mark.parametrize("seed", range(8))
def test_zeroed_ranges_cost_the_frames_that_they_change(tmp_path, seed):
    choose, data = random.Random(seed), bytearray(DATA)
    for _ in range(3):
        at, size = choose.randrange(STARTS[1], STARTS[-3] - 2000), choose.randrange(60, 2000)
        data[at : at + size] = bytes(size)
    hit = [i for i, f in enumerate(FRAMES) if data[STARTS[i] : STARTS[i + 1]] != bytes(f)]
    (path,) = write(tmp_path, run=data)
    assert_holds(path, without(*hit))
    loss = assert_warned_once(path).loss
    assert loss["missing_frames"] == len(hit)
    assert loss["missing_records"] == sum(map(records_in, hit))
    assert loss["records_received"] + loss["missing_records"] == loss["records_made"]


@pytest.mark.parametrize("into", [0, 2, 30, 100])
def test_a_capture_cut_short_converts_up_to_the_cut(tmp_path, into):
    (path,) = write(tmp_path, run=DATA[: STARTS[BUSY] + into])
    assert_holds(path, FRAMES[:BUSY])
    assert assert_warned_once(path).loss["missing_end"]


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda data: zstd(data[:9000]) + zstd(data[9000:])]
)
def test_a_compressed_file_cut_short_gives_what_it_holds(tmp_path, pack):
    packed = pack(DATA)
    (path,) = write(tmp_path, run=packed[: len(packed) * 3 // 4])
    result = assert_warned_once(path)
    assert "the compressed data is cut short" in result.warnings[0]
    assert result.summary["capture"]["events"] > 100


def test_a_length_of_4_gb_is_damage(tmp_path):
    data = bytearray(DATA)
    struct.pack_into("<I", data, STARTS[BUSY] + 8, 0xFFFFFFF8)
    assert_holds(*write(tmp_path, run=data), without(BUSY))


def test_repeated_frames_count_once(tmp_path):
    frames = FRAMES[: BUSY + 1] + FRAMES[BUSY:] + FRAMES[:3]
    (path,) = write(tmp_path, run=join(frames))
    assert_holds(path, FRAMES)
    assert assert_warned_once(path).lost == {
        "repeated_frames": 4,
        "repeated_records": sum(map(records_in, [BUSY, 0, 1, 2])),
    }


def test_frames_out_of_order_are_no_loss(tmp_path):
    frames = list(FRAMES)
    random.Random(1).shuffle(frames)
    shuffled, plain = write(tmp_path, shuffled=join(frames), plain=DATA)
    assert convert(shuffled) == convert(plain)


def test_lost_watermarks_lose_no_events(tmp_path):
    control = [i for i, frame in enumerate(FRAMES) if frame.cpu == CONTROL]
    (path,) = write(tmp_path, run=join(without(*control[2:6])))
    assert_holds(path, FRAMES)
    assert assert_warned_once(path).loss["missing_frames"] == 4
    assert not gaps(path)


def test_records_are_read_without_any_control_frame(tmp_path):
    frames = [frame for frame in FRAMES if frame.cpu != CONTROL]
    result = convert(*write(tmp_path, run=join(frames)))
    assert result.summary["capture"]["events"] == sum(len(frame.records) for frame in frames)
    assert result.summary["capture"]["host"] is None
    assert result.summary["capture"]["layers"] == ["syscall", "page", "block", "journal"]
    assert "no header was found" in result.warnings[0]
    assert result.summary["capture"]["format"] == "iotrace"


def test_a_gap_runs_from_the_cpus_last_good_record_to_its_next(tmp_path):
    c = ticks(100, 200, 300, cpu=2)
    c.throttle(150, APP, pause=1, cpu=0)
    frames = [f for f in c.frames() if (f.cpu, f.sequence) != (2, 1)]
    (path,) = write(tmp_path, run=join(frames))
    assert [(e["time_ns"], e["event"]) for e in events(path)] == [
        (100, "throttle"),
        (100, "gap"),
        (150, "throttle"),
        (300, "throttle"),
    ]
    assert gaps(path) == [(2, 100, 300)]


def test_a_lost_last_frame_shows_in_the_watermark(tmp_path):
    frames = ticks(100, 1500, sweep_ns=1000, end_ns=2000).frames()
    (path,) = write(tmp_path, run=join([f for f in frames if (f.cpu, f.sequence) != (0, 1)]))
    assert gaps(path) == [(0, 1000, 2000)]
    assert convert(path).lost == {"missing_frames": 1, "missing_records": 2}


@pytest.mark.parametrize("later, until", [((300,), 300), ((), 900)])
def test_dropped_records_leave_a_gap(tmp_path, later, until):
    c = ticks(100, *later, end_ns=900, sweep_ns=900)
    c.drop(200, 17)
    path = c.write(tmp_path / "run")
    assert gaps(path) == [(0, 100, until)]
    assert assert_warned_once(path).lost == {"dropped_records": 17}


def test_a_frame_that_comes_far_too_late_is_counted_and_not_passed_on(tmp_path):
    frames = ticks(*range(10**9, 30 * 10**9, 10**9)).frames()
    late = next(frame for frame in frames if (frame.cpu, frame.sequence) == (0, 1))
    frames.remove(late)
    (path,) = write(tmp_path, run=join([*frames, late]))
    assert_holds(path, frames)
    assert convert(path).lost == {"missing_frames": 1, "missing_records": 2, "late_records": 2}


def test_the_tracers_own_counts_are_reported(tmp_path):
    c = ticks(5, skipped_probes=3, overflows=4, unsupported_calls=5)
    lost = assert_warned_once(c.write(tmp_path / "run")).lost
    assert lost == {"skipped_probes": 3, "overflows": 4, "unsupported_calls": 5}


@pytest.mark.parametrize("base_time", [300 * 365 * 86400 * 10**9, 2**64 - 1])
def test_a_time_centuries_ahead_costs_one_frame(tmp_path, base_time):
    frames = list(FRAMES)
    frames[BUSY] = replace(frames[BUSY], base_time=base_time)
    (path,) = write(tmp_path, run=join(frames))
    assert_holds(path, without(BUSY))
    result = assert_warned_once(path)
    assert "30 days ahead" in result.warnings[0]
    assert result.summary["capture"]["duration_ns"] < 10**10


def test_a_newer_writer_may_add_kinds_fields_and_header_bytes(tmp_path):
    c = ticks(10)
    c.add(200, 20, 1, 2, 3, text="more")
    c.add(Kind.THROTTLE, 30, 7, 8, 9, task=APP)
    c.add(Kind.PAGE, 40, 99, 0, 1, task=APP)
    c.vfs(50, APP, 99, None)
    c.call_enter(60, APP, 999)
    c.bio_queue(70, APP, sector=0, size=512, owner=99)
    c.frame_bytes = 4096

    def widened(frame):
        data = bytearray(bytes(frame))
        struct.pack_into("<HI", data, 6, 64, len(data) + 8)
        return seal(bytes(data[:56] + b"\xff" * 8 + data[56:]))

    (path,) = write(tmp_path, run=b"".join(map(widened, c.frames())))
    first, second, call, bio = events(path)
    assert (first["time_ns"], second["time_ns"], second["pause_ns"]) == (10, 30, 7)
    assert (call["time_ns"], call["call"], bio["owner"]) == (60, "unknown", "unknown")
    assert convert(path).lost == {"unknown_records": 5}


@pytest.mark.parametrize(
    "record", [b"\x31\xff\0", b"\x31\x02\0\x80", b"\x31\x0c\0" + b"\xff" * 11, b"\x18\x04\0\0\x09a"]
)
def test_a_malformed_record_in_a_good_frame_is_damage(tmp_path, record):
    frames = ticks(10, 20).frames()
    frames[1].body += record
    (path,) = write(tmp_path, run=join(frames))
    assert [e["time_ns"] for e in events(path)] == [10, 20]
    assert list(convert(path).lost) == ["damaged_bytes"]


def test_a_record_from_before_what_has_been_passed_on_is_counted_as_late():
    c = Capture()
    for time in 1000, 2000, c.sweep_ns + 1000:
        c.task_exit(time, Task(time))
    frames = c.frames()
    last = [frame for frame in frames if frame.cpu != CONTROL][-1]
    last.base_time = c.start_monotonic + 1500
    assert [e["tid"] for e in events("-", input=join(frames))] == [1000, 2000]
    result = convert("-", input=join(frames))
    assert result.lost == {"late_records": 1} and not result.loss["complete"]


@pytest.mark.parametrize("number", [0, 200, 1 << 40])
def test_a_call_of_an_unknown_number_is_timed_and_moves_no_bytes(tmp_path, number):
    c = Capture()
    c.call_enter(10, APP, number, File(11), size=1 << 30)
    c.call_exit(30, APP, elapsed=20, result=1 << 30)
    c.async_submit(40, APP, "write", File(11), id=1, call=number, size=512)
    c.async_done(45, id=1, result=512)
    result = convert(c.write(tmp_path / "run.iot"))
    assert result.lost == {"unknown_records": 2} and not result.loss["complete"]
    assert list(result.summary["syscalls"]) == ["unknown"]
    unknown, (file,) = result.summary["syscalls"]["unknown"], result.summary["files"]
    assert (unknown["count"], unknown["latency_ns"]["sum"]) == (2, 25)
    assert (file["read_bytes"], file["write_bytes"]) == (0, 512)
    assert b"syscall" not in result.graph


def test_a_file_of_an_unknown_type_is_counted(tmp_path):
    c = Capture()
    c.call(10, 20, APP, "read", File(11, type=9), size=100)
    result = convert(c.write(tmp_path / "run.iot"))
    assert list(result.lost) == ["unknown_records"]
    assert result.summary["syscalls"]["read"]["bytes"] == 100


def test_a_tracer_that_stopped_before_its_command_leaves_no_complete_capture(tmp_path):
    (path,) = write(tmp_path, run=DATA + b"\x89IOT\x01\x00\x38\x00stopped early\n")
    result = assert_warned_once(path)
    assert result.lost == {"missing_end": 1}
    assert "stopped before its command" in result.warnings[0]
