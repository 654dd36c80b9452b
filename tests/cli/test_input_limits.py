# SPDX-License-Identifier: GPL-2.0-or-later
"""Past a stated limit comes a refusal or a counted eviction, within 1 GB of address space."""

import gzip
import resource
import struct

import pytest
from lib.blktrace import Trace
from lib.capture import CONTROL, Capture, Frame, Task, join
from lib.conversion import convert, refusal, write, zstd
from vm.harness.payload import converter

APP = Task(100)
MIB = 1 << 20


def confine():
    """AddressSanitizer needs terabytes of address space."""
    if b"__asan_init" not in converter().read_bytes():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def on_cpus(*cpus):
    c = Capture()
    for cpu in cpus:
        c.throttle(10, APP, pause=1, cpu=cpu)
    return c


def one_read():
    t = Trace()
    t.io(10, 20, "R", sector=8, size=4096)
    return bytes(t)


def test_8192_cpus_are_read_and_one_more_is_refused():
    result = convert("-", input=bytes(on_cpus(*range(8192))), preexec_fn=confine)
    assert result.loss["complete"] and result.summary["capture"]["events"] == 8192
    assert "CPU 8192 is past the limit of 8192" in refusal("-", input=bytes(on_cpus(8192)))
    frames = [frame for frame in on_cpus(2**32 - 2).frames() if frame.cpu == CONTROL]
    assert "past the limit of 8192" in refusal("-", input=join(frames))


@pytest.mark.parametrize("length, whole", [(65528, True), (65544, False)])
def test_a_frame_may_have_64_kib(length, whole):
    frames = on_cpus(0).frames()
    frames[1].body = frames[1].body.ljust(length - 56, b"\0")
    assert convert("-", input=join(frames)).loss["complete"] == whole


def repeated(piece, pack=zstd, mib=100_000):
    """A small file that inflates to about this many MiB."""
    return pack(piece * (16 * MIB // len(piece))) * (mib // 16)


BOMBS = {
    "zeros": lambda: repeated(b"\0"),
    "zeros in gzip": lambda: repeated(b"\0", gzip.compress, 4096),
    "zeros after a frame": lambda: zstd(bytes(on_cpus(0))) + repeated(b"\0"),
    "one frame": lambda: zstd(bytes(on_cpus(0)))
    + repeated(bytes(Frame(0, 0, 0, bytes(4000), 0, 0, Capture.id))),
    "false headers": lambda: zstd(bytes(on_cpus(0))) + repeated(b"\x89IOT\1\0\x38\0\0\0\1\0"),
    "zeros after a record": lambda: zstd(one_read()) + repeated(b"\0"),
    "one request": lambda: repeated(one_read()),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_compression_bomb_is_refused(tmp_path, bomb):
    (path,) = write(tmp_path, bomb=BOMBS[bomb]())
    message = refusal(path, preexec_fn=confine)
    assert str(path) in message and ("64 MiB" in message or "1 GiB" in message)


def test_a_zstd_window_of_2_gib_is_refused(tmp_path):
    data = bytearray(zstd(bytes(on_cpus(0))))
    data[5] = (31 - 10) << 3
    assert "window is over the limit of 128 MiB" in refusal(*write(tmp_path, wide=data))


def test_requests_that_never_complete_are_evicted_and_counted(tmp_path):
    count, record = 300_000, struct.Struct("<IIQQIIIIIHH")
    issue = 7 | 1 << 16 | 1 << 22
    data = b"".join(
        record.pack(0x65617407, n + 1, n, 8 * n, 4096, issue, 0, 8 << 20, 0, 0, 0)
        for n in range(count)
    )
    result = convert(*write(tmp_path, issues=data), preexec_fn=confine)
    assert result.loss["incomplete_requests"] == count
    assert result.lost == {"evicted_operations": count - 131072}


def test_a_last_blktrace_record_centuries_ahead_is_damage():
    t = Trace()
    t.io(10, 300 * 365 * 86400 * 10**9, "R", sector=8, size=4096)
    result = convert("-", input=bytes(t))
    assert result.lost == {"damaged_bytes": 48} and result.summary["capture"]["duration_ns"] == 1
    assert "30 days ahead" in result.warnings[0]
