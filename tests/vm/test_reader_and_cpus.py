# SPDX-License-Identifier: GPL-2.0-or-later
"""The tracer when its reader dies or detaches, and when a CPU comes online under it."""

import re

import pytest
from lib.conversion import convert

pytestmark = pytest.mark.oldest_and_newest

WRITES = 100

SCRIPT = f"""
    write_to() {{ taskset -c "${{2:-0}}" dd if=/dev/zero of="$1" bs=1 count={WRITES} status=none; }}
    hooks() {{
        cat /sys/kernel/debug/kprobes/list >$OUT/$1.kprobes
        cat /sys/kernel/debug/tracing/enabled_functions >$OUT/$1.ftrace
    }}
    # Reads what the module still has, and ends it. A stapio that attaches starts its readers before
    # it takes over SIGINT, and they ignore one that comes while they are busy.
    attach() {{
        staprun -A -o $OUT/$1.iot iotrace & TRACE_PID=$!
        wait_for test -s $OUT/$1.iot
        while kill -INT $TRACE_PID 2>/dev/null; do sleep 5; done
        wait $TRACE_PID
    }}
    none_armed() {{ ! grep -qv DISABLED /sys/kernel/debug/kprobes/list; }}

    trace_start $OUT/killed.iot
    write_to before
    wait_for grep -q /tmp/before $OUT/killed.iot
    hooks alive
    kill -KILL $TRACE_PID
    wait $TRACE_PID || true
    for _ in $(seq 60); do none_armed || sleep 0.5; done
    hooks killed
    write_to after
    attach rest

    staprun -L $IOTRACE_KO
    sleep 3
    write_to detached
    attach detached

    echo 0 >/sys/devices/system/cpu/cpu1/online
    trace_start $OUT/late.iot announce=1 2>$OUT/late.messages
    echo 1 >/sys/devices/system/cpu/cpu1/online
    write_to late 1
    sleep 1
    trace_stop

    mkfifo go
    sh -c 'read -r _ <go; sleep 300 & echo $! >$OUT/daemon.pid' & parent=$!
    trace_start daemon.iot announce=1 target_pid=$parent 2>$OUT/daemon.messages
    echo >go
    wait $parent
    trace_stop
"""


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


def writes(result, path):
    return sum(row["writes"] for row in result.summary["files"] if row["path"] == path)


def armed(out, moment):
    """The kprobes that are not disabled, and the functions that call ftrace."""
    kprobes = (out / f"{moment}.kprobes").read_text().splitlines()
    functions = (out / f"{moment}.ftrace").read_text().splitlines()
    return [line for line in kprobes if "[DISABLED]" not in line] + functions


def test_a_module_that_has_lost_its_reader_disarms_its_kprobes_and_says_so(out):
    assert any("aio_complete" in line for line in armed(out, "alive"))
    assert armed(out, "killed") == []
    assert (out / "kernel.log").read_text().count("iotrace: lost its reader") == 1


def test_it_records_nothing_more_and_its_capture_reads_as_cut_short(out):
    result = convert(out / "killed.iot", out / "rest.iot")
    assert (writes(result, "/tmp/before"), writes(result, "/tmp/after")) == (WRITES, 0)
    assert result.loss["missing_end"]


def test_a_module_that_was_detached_on_purpose_goes_on_recording(out):
    result = convert(out / "detached.iot")
    assert writes(result, "/tmp/detached") == WRITES
    assert not result.loss["missing_end"]


def test_a_late_cpu_is_traced_or_else_named_once(out):
    result = convert(out / "late.iot")
    named = re.findall(
        r"CPU (\d+) came online after the start", (out / "late.messages").read_text()
    )
    found = named, writes(result, "/tmp/late"), result.loss["complete"]
    assert found in [([], WRITES, True), (["1"], 0, False)]


def test_the_totals_name_a_descendant_that_outlives_the_target(out):
    pid = (out / "daemon.pid").read_text().strip()
    assert f" running=1 running_pid={pid}\n" in (out / "daemon.messages").read_text()
