# SPDX-License-Identifier: GPL-2.0-or-later
"""Summaries and conversions of a running tracer, through a pipe and onto a full disk."""

import statistics
from collections import Counter
from datetime import datetime, timezone

import pytest
from lib import graph, summary

WRITES = 200

# The workload keeps to one CPU and then stops, so first the other CPU is idle and then both are.
SCRIPT = f"""
stamp() {{ while read -r _; do echo $EPOCHREALTIME; done; }}
has_lines() {{ mapfile seen <arrivals; [ ${{#seen[@]}} -ge $1 ]; }}
await_lines() {{ has_lines 0; wait_for has_lines $((${{#seen[@]}} + $1)); }}

make_fs ext4 $DISK1 /mnt/live
mkfifo capture copy
touch arrivals
stap2chakra - -o $OUT/stopped <copy >/dev/null 2>$OUT/warning &
converter=$!
tee -p $OUT/run.iot copy <capture | stap2chakra summary --interval 1s - | tee $OUT/lines |
    grep --line-buffered -o '^{{"schema"' | stamp >arrivals &
reader=$!
staprun $IOTRACE_KO >capture &
TRACE_PID=$!

await_lines 1
taskset -c 0 dd if=/dev/zero of=/mnt/live/data bs=4k count={WRITES} oflag=direct status=none
await_lines 4
cp arrivals $OUT
kill -INT $converter
wait $converter
trace_stop
wait $reader

mkdir small
mount -t tmpfs -o size=8m none small
stap2chakra $OUT/run.iot -o small/run >/dev/null
cp -r small $OUT/before
cat /dev/zero >small/filler 2>/dev/null || true
stap2chakra $OUT/run.iot -o small/run --block-events QC 2>$OUT/refusal || echo $? >$OUT/status
rm small/filler
cp -r small $OUT/after
"""


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


def intervals(out):
    return [summary.parse(line) for line in (out / "lines").read_text().splitlines()]


def lateness_s(out):
    """From each interval's end to its line's arrival, for those that came while tracing ran."""
    late = []
    for arrival, interval in zip((out / "arrivals").read_text().split(), intervals(out)):
        capture = interval["capture"]
        start = datetime.fromisoformat(capture["start_time"][:26]).replace(tzinfo=timezone.utc)
        end = start.timestamp() + (capture["from_ns"] + capture["duration_ns"]) / 1e9
        late.append(float(arrival) - end)
    assert len(late) >= 5 and min(late) > -0.1
    return late


def written(s):
    rows = [row for row in s["files"] if row["path"] == "/mnt/live/data"]
    return Counter({key: sum(r[key] for r in rows) for key in ("writes", "device_write_bytes")})


EXPECTED = {"writes": WRITES, "device_write_bytes": WRITES * 4096}


def test_lines_come_while_cpus_are_idle(out):
    # A busy host can stall this guest's CPUs while its clock runs on, so one line proves nothing.
    assert statistics.median(lateness_s(out)) < 2


@pytest.mark.first_guest
def test_every_line_comes_within_two_seconds(guest):
    # This guest's clock counts its instructions, whatever the host's load.
    assert max(lateness_s(guest.run(SCRIPT, count_instructions=True))) < 2


def test_intervals_add_up(out, stap2chakra):
    parts = intervals(out)
    assert sum(map(written, parts), Counter()) == EXPECTED
    whole = summary.parse(stap2chakra("summary", out / "run.iot").stdout)
    assert sum((Counter(summary.counters(s)) for s in parts), Counter()) == summary.counters(whole)


def test_ctrl_c_finishes_a_live_conversion(out):
    s = summary.parse((out / "stopped.0.summary.json").read_text())
    assert written(s) == EXPECTED and s["loss"]["missing_end"]
    calls = graph.read(out / "stopped.0.et").select("FS", op="WRITE", pathname="/mnt/live/data")
    assert len(calls) == WRITES
    assert "interrupted" in (out / "warning").read_text()


def test_a_full_disk_leaves_the_earlier_outputs(out):
    assert (out / "status").read_text() == "1\n"
    assert (out / "refusal").read_text().endswith("small/run.0.et: No space left on device\n")
    before, after = (
        {p.name: p.read_bytes() for p in (out / d).iterdir()} for d in ("before", "after")
    )
    assert len(before) == 2 and after == before
