# SPDX-License-Identifier: GPL-2.0-or-later
"""However a capture is brought, it gives the same result, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import os
import random
import resource
import struct
import subprocess
import tarfile

import pytest
from lib.capture import CONTROL, Capture, File, Task, join
from lib.conversion import convert, events, refusal, run, write, zstd
from lib.workload import Workload

FRAMES = Workload(seed=7).capture.frames()
DATA = join(FRAMES)

# What SystemTap puts before each flush in a bulk file.
BULK_HEADERS = {
    "4.4": lambda number, size: struct.pack("<II", number, size),
    "4.5": lambda number, size: b"",
    "5.0": lambda number, size: b"\xf0\x9f\xa9\xba" + struct.pack("<II", number, size),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    result = convert(*write(tmp_path_factory.mktemp("clean"), run=DATA))
    assert result.loss["complete"] and not result.warnings
    assert result.loss["records_made"] == result.loss["records_received"] > 1000
    return result


def bulk(frames, version="5.0", files=4):
    """A frame leaves by its own CPU's file, or by that of the CPU that sweeps."""
    choose = random.Random(1)
    contents = [b""] * files
    for number, frame in enumerate(frames):
        own = frame.cpu != CONTROL and choose.random() < 0.7
        data = bytes(frame)
        contents[frame.cpu if own else choose.randrange(files)] += (
            BULK_HEADERS[version](number, len(data)) + data
        )
    return contents


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def numbered(directory, pattern, contents):
    return write(directory, **{pattern % number: data for number, data in enumerate(contents)})


PACKINGS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "gzip members": lambda data: b"".join(map(gzip.compress, cut(data, 5000))),
    "gzip padded": lambda data: gzip.compress(data) + bytes(1000),
    "zstd": zstd,
    "zstd frames": lambda data: b"".join(map(zstd, cut(data, 20000))),
    "zstd skippable": lambda data: struct.pack("<III", 0x184D2A50, 4, 0) + zstd(data),
    "zstd long": lambda data: zstd(data, "--long=27"),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_compression_is_told_by_content_in_files_and_pipes(tmp_path, clean, packing):
    data = PACKINGS[packing](DATA)
    assert convert(*write(tmp_path, **{"misnamed.txt": data})) == clean
    assert convert("-", input=data) == clean


def test_a_pipe_may_deliver_any_amount_at_a_time(clean):
    for data in DATA, gzip.compress(DATA):
        with subprocess.Popen(["dd", "obs=3", "status=none"], stdin=-1, stdout=-1) as dd:
            dd.stdin.write(data)
            dd.stdin.close()
            assert convert("-", stdin=dd.stdout) == clean


def test_a_named_pipe_is_read(tmp_path, clean):
    (path,) = write(tmp_path, run=DATA)
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["cp", path, tmp_path / "fifo"]):
        assert convert(tmp_path / "fifo") == clean


@pytest.mark.parametrize("version", BULK_HEADERS)
def test_bulk_files_by_name_prefix_or_directory(tmp_path, clean, version):
    paths = numbered(tmp_path, "run.iot_%d", [*bulk(FRAMES, version), b""])
    assert convert(*reversed(paths)) == clean
    write(tmp_path, **{"notes.txt": b"on Tuesday\n", "run.0.et": clean.graph})
    assert convert(tmp_path / "run.iot") == clean
    assert convert(tmp_path) == clean


@pytest.mark.parametrize("size", [1500, 4096, len(DATA) - 30, len(DATA) - 70])
def test_rotated_files_in_any_order_though_cut_inside_frames(tmp_path, clean, size):
    paths = numbered(tmp_path, "run.iot.%d", cut(DATA, size))
    assert convert(tmp_path / "run.iot") == clean
    random.Random(size).shuffle(paths)
    assert convert(*paths) == clean


@pytest.mark.parametrize("into", [0, 1, 3, 4, 20, 56, 60])
def test_rotation_may_cut_a_frame_anywhere(tmp_path, clean, into):
    at = len(join(FRAMES[:20])) + into
    assert convert(*write(tmp_path, b=gzip.compress(DATA[at:]), a=DATA[:at])) == clean


def test_bulk_files_that_are_also_rotated_and_compressed(tmp_path, clean):
    for cpu, data in enumerate(bulk(FRAMES)):
        numbered(tmp_path, f"run.iot_cpu{cpu}.%d.zst", map(zstd, cut(data, 3000)))
    assert convert(tmp_path / "run.iot") == clean


def test_without_the_oldest_files_the_rest_is_read(tmp_path, clean):
    paths = numbered(tmp_path, "run.iot.%d", cut(DATA, 4096))
    whole, at, kept = events(*paths), 0, []
    for frame in FRAMES:
        if at >= 2 * 4096:
            kept.append(frame)
        at += len(bytes(frame))
    times = {record.time for frame in kept if frame.cpu != CONTROL for record in frame.records}

    result = convert(*paths[2:])
    assert result.loss["missing_start"] and not result.loss["complete"]
    assert result.loss["missing_frames"] == len(FRAMES) - len(kept)
    assert result.loss["records_made"] == clean.loss["records_made"]
    for key in "host", "start_time", "layers":
        assert result.summary["capture"][key] == clean.summary["capture"][key]
    found = [(e["time_ns"], e["event"]) for e in events(*paths[2:]) if e["event"] != "gap"]
    assert len(found) == sum(len(frame.records) for frame in kept if frame.cpu != CONTROL)
    assert set(found) <= {(e["time_ns"], e["event"]) for e in whole if e["time_ns"] in times}


def test_a_commands_output_may_stand_between_frames(tmp_path, clean):
    noise = [
        b"1+0 records in\n",
        bytes(300),
        b"\x89PNG\r\n",
        b"\x89IO",
        b"\x89IOTA",
        b"\xff" * 70000,
    ]
    data = b"starting\n" + b"".join(
        bytes(frame) + noise[number % 6] * (number < 30) for number, frame in enumerate(FRAMES)
    )
    data += b"done \x89"
    for result in convert(*write(tmp_path, run=data)), convert("-", input=data):
        assert result == clean
        assert result.loss["foreign_bytes"] == len(data) - len(DATA)


def test_a_host_with_64_kib_pages(tmp_path):
    c, app, file = Capture(page_size=65536, architecture="ppc64le"), Task(100), File(12)
    c.call(10, 90, app, "pread64", file, size=100, offset=70000)
    c.page(20, app, "add", file, offset=65536, size=65536)
    path = c.write(tmp_path / "run")
    assert convert(path).summary["capture"]["page_size"] == 65536
    assert [(e["offset"], e["size"]) for e in events(path) if e["event"] == "page"] == [
        (65536,) * 2
    ]


def test_more_files_than_may_be_open(tmp_path):
    c = Workload(seed=3, cpus=256).capture
    expected = convert(c.write(tmp_path / "single"))
    (tmp_path / "bulk").mkdir()
    numbered(tmp_path / "bulk", "stpd_cpu%d", bulk(c.frames(), files=256))

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    assert convert(tmp_path / "bulk", preexec_fn=limit) == expected


def test_two_captures_are_not_blended(tmp_path):
    a, b = write(tmp_path, a=DATA, b=bytes(Capture(id=99)))
    assert f"{a} and {b} are different captures" in refusal(a, b)
    assert "different captures" in refusal(tmp_path)
    assert "standard input: holds two different captures" in refusal(
        "-", input=DATA + b.read_bytes()
    )


def test_the_same_file_twice_is_not_counted_twice(tmp_path):
    a, copy = write(tmp_path, a=DATA, copy=gzip.compress(DATA))
    (tmp_path / "link").symlink_to(a)
    assert f"{a}: the same file is given twice" in refusal(a, a)
    assert f"given twice, first as {a}" in refusal(a, tmp_path / "link")
    assert f"{a} and {copy} hold the same records" in refusal(a, copy)


def tar():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        member = tarfile.TarInfo("run.iot_0")
        member.size = len(DATA)
        archive.addfile(member, io.BytesIO(DATA))
    return out.getvalue()


BAD = {
    "the file is empty": b"",
    "not a capture or a blktrace file": b"root:x:0:0\n" * 100,
    "not a capture or a": random.Random(1).randbytes(200000),
    "not a capture or": b"\x7fELF" + bytes(500),
    "not a capture": b"treat it as text\n",
    "capture format version 2; this program reads version 1": DATA.replace(b"IOT\1", b"IOT\2"),
    "cut short or damaged before its first frame ends": DATA[:70],
    "the compressed data is cut short": gzip.compress(DATA)[:20],
    "the compressed data is damaged": b"\x1f\x8b\x08" + b"\xff" * 100,
    "a tar archive": tar(),
    "compressed with xz": lzma.compress(DATA),
    "compressed with bzip2": bz2.compress(DATA),
    "compressed twice": gzip.compress(gzip.compress(DATA)),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, cause):
    (path,) = write(tmp_path, bad=BAD[cause])
    assert f"{path}: {cause}" in refusal(path)
    assert f"standard input: {cause}" in refusal("-", input=BAD[cause])


@pytest.mark.parametrize("content", [b"notes\n", b"\x7fELF" + bytes(500), bytes(100000)], ids=len)
def test_a_foreign_file_is_refused_beside_a_good_one(tmp_path, content):
    good, bad = write(tmp_path, good=DATA, bad=content)
    assert f"{bad}: not a capture" in refusal(good, bad)


def test_names_that_hold_nothing(tmp_path):
    assert f"{tmp_path}/absent: No such file or directory" in refusal(tmp_path / "absent")
    assert f"{tmp_path}: the directory is empty" in refusal(tmp_path)
    write(tmp_path, notes=b"text\n")
    assert f"{tmp_path}: holds no capture or blktrace file" in refusal(tmp_path)


def test_a_files_name_stays_plain_text(tmp_path):
    (path,) = write(tmp_path, **{"a\x1b[2J\nb": b"text\n"})
    assert "a\\x1b[2J\\x0ab: not a capture" in refusal(path)


def test_an_output_never_replaces_a_file_that_was_found_by_its_directory(tmp_path):
    (path,) = write(tmp_path, **{"run.0.et": DATA})
    assert run("convert", tmp_path, "-o", tmp_path / "run").returncode == 1
    assert path.read_bytes() == DATA
