# SPDX-License-Identifier: GPL-2.0-or-later
"""The tracer on a busy host, with too little buffer, and when it is killed.

A guest's run fails if anything is wrong in its kernel's log.
"""

import json
import re

import pytest
from lib.guest import diskstats_change
from lib.summary import row
from lib.traced import Traced

READS = 220_000  # whose 4 MB overflow the smallest buffer, and the backlog kept for SystemTap 4.4

SCRIPT = f"""
    make_fs ext4 $DISK1 /mnt/a
    cd /mnt/a
    stop() {{ kill "$@"; wait "$@" || true; }}

    trace_start $OUT/busy.iot
    diskstats before
    loops=()
    for n in 1 2 3; do dd if=/dev/zero of=loop$n bs=1 status=none & loops+=($!); done
    fio --name=busy --filename=$DISK2 --ioengine=libaio --iodepth=16 --direct=1 --rw=randrw \\
        --runtime=10 --time_based --output-format=json --output=$OUT/fio.json
    stop "${{loops[@]}}"
    diskstats after
    echo last >last
    trace_stop

    trace_start $OUT/small.iot -b 1 announce=1 2>$OUT/small.messages
    kill -STOP $TRACE_PID
    taskset 1 numbered numbered {READS}
    kill -CONT $TRACE_PID
    trace_catch_up $OUT/small.iot
    taskset 1 numbered later 1000
    trace_catch_up $OUT/small.iot
    trace_stop

    dd if=/dev/zero of=load bs=1 oflag=dsync status=none &
    load=$!
    trace_start $OUT/killed.iot
    echo before >killed
    wait_for grep -q /mnt/a/killed $OUT/killed.iot
    kill -KILL $TRACE_PID
    wait $TRACE_PID || true
    staprun -d iotrace
    test ! -d /sys/module/iotrace
    stop $load
"""


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT, timeout_s=900)


@pytest.fixture(scope="module")
def busy(out, stap2chakra):
    return Traced(stap2chakra, out / "busy.iot").summary


def test_a_busy_run_loses_nothing(out, busy):
    assert busy["loss"]["complete"], busy["loss"]
    change = diskstats_change(out, "vdb", "before", "after")
    disk = row(busy["devices"], name="vdb")
    for op in "read", "write":
        assert disk[op]["count"] == change[f"{op}s"] > 0
        assert disk[op]["bytes"] == change[f"{op}_sectors"] * 512


def test_every_request_of_a_busy_run_has_its_result(out, busy):
    (job,) = json.loads((out / "fio.json").read_text())["jobs"]
    requests = busy["syscalls"]["io_submit"]
    assert requests["count"] == job["read"]["total_ios"] + job["write"]["total_ios"]
    assert requests["bytes"] == 4096 * requests["count"]


def test_ctrl_c_keeps_the_last_events(busy):
    assert row(busy["files"], path="/mnt/a/last")["write_bytes"] == len("last\n")


def test_with_too_little_buffer_every_record_is_received_or_counted(out, stap2chakra):
    loss = Traced(stap2chakra, out / "small.iot").summary["loss"]
    made = int(re.search(r"records=(\d+)", (out / "small.messages").read_text())[1])
    assert not loss["complete"] and loss["missing_frames"] > 0
    assert loss["records_received"] + loss["missing_records"] + loss["dropped_records"] == made


def test_no_call_is_joined_wrongly_across_a_gap(out, stap2chakra):
    run = Traced(stap2chakra, out / "small.iot")
    reads = [
        op
        for op in run.operations.select("call", syscall="pread64", comm="numbered")
        if not op["incomplete"]
    ]
    assert all(op["result"] == op["size_bytes"] == 1 + op["offset"] % 251 for op in reads)
    assert 0 < sum(op["path"] == "/mnt/a/numbered" for op in reads) < READS
    assert [op["offset"] for op in reads if op["path"] == "/mnt/a/later"] == list(range(1000))


def test_a_killed_tracer_leaves_a_capture_that_says_it_has_no_end(out, stap2chakra):
    run = Traced(stap2chakra, out / "killed.iot")
    assert run.summary["loss"]["missing_end"] and not run.summary["loss"]["complete"]
    assert run.graph.select("FS", pathname="/mnt/a/killed")
