# SPDX-License-Identifier: GPL-2.0-or-later
"""summary --interval: a line for each interval, promptly, that add up to the whole."""

import select
import subprocess
from collections import Counter

import pytest
from lib import scenes, summary
from lib.capture import join
from lib.scenes import MS, READER, TABLE
from vm.harness.payload import converter


@pytest.fixture
def lines(stap2chakra):
    def run(capture, *options):
        out = stap2chakra("summary", "-", *options, input=bytes(capture)).stdout.decode()
        return list(map(summary.parse, out.splitlines() if "--interval" in options else [out]))

    return run


def spans(intervals):
    return [(s["capture"]["from_ns"], s["capture"]["duration_ns"]) for s in intervals]


def reads(s):
    return s["syscalls"].get("pread64", {"count": 0})["count"]


@pytest.mark.parametrize("filters", [[], ["--pid", "200"], ["--from", "3ms", "--to", "18.5ms"]])
def test_intervals_add_up_to_the_whole(lines, filters):
    c = scenes.database()
    c.drop(30 * MS, 7)
    (whole,) = lines(c, *filters)
    parts = lines(c, "--interval", "7ms", *filters)
    assert len(parts) > 2 and whole["loss"]["dropped_records"] == 7
    assert sum((Counter(summary.counters(s)) for s in parts), Counter()) == summary.counters(whole)


def test_a_call_counts_where_it_returns_and_idle_intervals_have_lines(lines):
    c = scenes.named()
    c.end_ns = 45 * MS
    for start, end in (1, 2), (3, 4), (9, 10), (38, 39):
        c.call(start * MS, end * MS, READER, "pread64", TABLE, size=1, offset=0)
    parts = lines(c, "--interval", "10ms")
    assert list(map(reads, parts)) == [2, 1, 0, 1, 0]
    assert spans(parts) == [(i * 10 * MS, 10 * MS) for i in range(4)] + [(40 * MS, 5 * MS)]
    assert parts[1]["syscalls"]["pread64"]["latency_ns"]["count"] == 1


def test_loss_is_in_the_interval_that_met_it(lines):
    c = scenes.many_reads(30, step_ns=100 * MS)
    c.drop(1400 * MS, 5)
    parts = lines(c, "--interval", "1s")
    assert [s["loss"]["dropped_records"] for s in parts] == [0, 5, 0]
    assert [s["loss"]["complete"] for s in parts] == [True, False, True]


def test_a_long_silence_is_one_line(lines):
    parts = lines(scenes.many_reads(2, step_ns=3600_000 * MS), "--interval", "1s")
    assert spans(parts)[:2] == [(0, 1000 * MS), (1000 * MS, 3599_000 * MS)]
    assert list(map(reads, parts)) == [1, 0, 1]


def test_a_line_comes_while_the_pipe_is_open():
    c = scenes.many_reads(13, step_ns=100 * MS)
    c.ended = False
    command = [converter(), "summary", "--interval", "1s", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdin.write(join(c.frames()))
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 120)[0]
            assert reads(summary.parse(process.stdout.readline())) == 10
        finally:
            process.kill()
