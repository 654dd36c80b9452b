# SPDX-License-Identifier: GPL-2.0-or-later
"""On a pipe that stays open, what a watermark has passed comes out without more input."""

import contextlib
import json
import signal
import subprocess
import threading
import zlib

import pytest
from lib.blktrace import Trace
from lib.capture import Capture, Task, join
from vm.harness.payload import converter


@contextlib.contextmanager
def live(data):
    """dump, with its input left open. A reader that waits for more is killed, which fails the test."""
    command = [converter(), "dump", "--json", "-"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        process.stdin.write(data)
        process.stdin.flush()
        try:
            yield process
        finally:
            watchdog.cancel()


def until(process, last):
    found = []
    while not found or found[-1] != last:
        found.append(json.loads(process.stdout.readline())["event"])
    return found


def frames():
    c = Capture(ended=False)
    for cpu in 0, 1:
        c.throttle(100 + cpu, Task(100), pause=1, cpu=cpu)
    return c.frames()


def flushed_gzip(data):
    packer = zlib.compressobj(wbits=31)
    return packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize("pack", [bytes, flushed_gzip])
def test_events_come_out_at_the_watermark(pack):
    with live(pack(join(frames()))) as process:
        assert until(process, "watermark") == ["header", "throttle", "throttle", "watermark"]


def test_a_frame_that_never_comes_is_not_waited_for_for_ever():
    with live(join([frame for frame in frames() if frame.cpu != 1])) as process:
        assert until(process, "watermark") == ["header", "gap", "throttle", "watermark"]


def test_a_torn_frame_does_not_wait_for_the_bytes_that_it_claims():
    header, first, second, watermark = frames()
    second.body += bytes(4000)
    with live(join([header, first]) + bytes(second)[:100] + bytes(watermark)) as process:
        assert until(process, "watermark") == ["header", "gap", "throttle", "watermark"]


def test_ctrl_c_keeps_what_no_watermark_has_passed():
    c = Capture(ended=False, sweep_ns=1000)
    for time in 100, 1100:
        c.throttle(time, Task(100), pause=1)
    header, first, watermark, second, _ = c.frames()
    with live(join([header, first, second, watermark])) as process:
        until(process, "watermark")
        process.send_signal(signal.SIGINT)
        assert [json.loads(line)["event"] for line in process.stdout] == ["gap", "throttle"]
        assert process.wait() == 0
        assert b"interrupted" in process.stderr.read()


def test_a_quiet_blktrace_pipe_gives_up_its_events():
    t = Trace()
    t.io(10, 20, "R", sector=8, size=4096)
    with live(bytes(t)) as process:
        found = until(process, "rq_complete")
        assert found == ["header", "bio_queue", "rq_get", "rq_issue", "rq_complete"]
