# SPDX-License-Identifier: GPL-2.0-or-later
"""stap-iotrace record in a job's cgroup: confined to one CPU, terminated, and killed outright."""

import re

import pytest
from lib.launcher import PRELUDE, Recordings

pytestmark = pytest.mark.oldest_and_newest

SCRIPT = r"""
    make_fs ext4 "$DISK1" /mnt
    cd /mnt
    mkfifo /tmp/ready /tmp/go
    mkdir /run/cg
    if ! mount -t cgroup -o cpuset none /run/cg 2>/dev/null; then
        mount -t cgroup2 none /run/cg
        echo +cpuset >/run/cg/cgroup.subtree_control
    fi
    mkdir /run/cg/job
    echo 0 | tee /run/cg/job/cpuset.{cpus,mems} >/dev/null
    in_job() ( echo $BASHPID >/run/cg/job/cgroup.procs; "$@" )
    job_is_over() { ! read -r </run/cg/job/cgroup.procs; }
    signal_job() { kill -$1 $(</run/cg/job/cgroup.procs) 2>/dev/null || :; }
    kill_job() { signal_job STOP; signal_job KILL; job_is_over; }
    # host NAME: saves what recordings change on the host.
    host() {
        echo $(</proc/sys/debug/kprobes-optimization) $(lsmod | grep -o '^[^ ]*iotrace[^ ]*')
    } >"$OUT/$1.host"

    # The lock stands for another recording that is loading the first module since the boot.
    exec 8</sys/module
    flock 8
    attempt turn record -o "$OUT/turn.iot" -- true 8<&- &
    wait_for eval 'grep -q -- "-> FLOCK" /proc/locks || [ -e "$OUT/turn.status" ]'
    host waiting
    cp "$OUT/turn.err" "$OUT/waiting.err"
    exec 8<&-
    wait

    attempt cpuset in_job record -o "$OUT/cpuset.iot" -- put cpuset 3

    attempt reader record -o "$OUT/reader.iot" -- sh -c '
        put before 1; kill -TERM $(pgrep -x stapio)
        while pgrep -x stapio; do sleep 0.2; done; put after 1'

    attempt terminated in_job record -o "$OUT/terminated.iot" -- bash -c '
        trap "put checkpoint 1; exit" TERM; echo >/tmp/ready; read -r </tmp/go' &
    read -r </tmp/ready
    signal_job TERM
    wait
    wait_for job_is_over

    orphan() {
        attempt killed in_job record -o "$OUT/killed.iot" -- \
            bash -c 'echo >/tmp/ready; read -r </tmp/go' &
        read -r </tmp/ready
        wait_for kill_job
        wait $!
    }
    orphan
    host killed
    attempt doctor stap-iotrace doctor
    sed -n 's/^ *fix: //p' "$OUT/doctor.out" | sh -e
    attempt mended stap-iotrace doctor
    host mended
    rm -rf /tmp/stap-iotrace.*

    orphan
    attempt next record -o "$OUT/next.iot" -- true
    host next

    stap-iotrace record -m "$MODULE" -o "$OUT/live.iot" 2>"$OUT/live.err" &
    live=$!
    wait_for armed live
    host live
    orphan
    attempt beside record -o "$OUT/beside.iot" -- true
    attempt healthy stap-iotrace doctor
    host beside
    put live 2
    kill -TERM $live
    wait $live
    host end
    leftovers
"""


@pytest.fixture(scope="module")
def runs(guest, stap2chakra):
    return Recordings(guest.run(PRELUDE + SCRIPT, timeout_s=1200), stap2chakra)


def host(runs, name):
    """Whether kprobe optimisation was on, and the modules that `lsmod | grep iotrace` found."""
    optimization, *modules = runs.text(f"{name}.host").split()
    return optimization == "1", modules


def test_the_first_recordings_after_a_boot_load_one_at_a_time(runs):
    assert host(runs, "waiting") == (True, []) and "recorded" not in runs.text("waiting.err")
    assert runs.status("turn") == 0


def test_a_command_in_a_cpuset_is_recorded_without_complaint(runs):
    assert runs.status("cpuset") == 0, runs.err("cpuset")
    assert runs.written("cpuset") == {"/mnt/cpuset": 3 * 4096}
    assert [line.split()[1] for line in runs.err("cpuset").splitlines()] == ["recorded", "lost"]


def test_a_tracer_that_ends_before_its_command_leaves_an_incomplete_capture(runs):
    assert runs.status("reader") == 1 and "stopped before sh had exited" in runs.err("reader")
    assert runs.written("reader") == {"/mnt/before": 4096}
    assert not runs.summary("reader")["loss"]["complete"]


def test_so_does_one_that_is_terminated_along_with_its_command(runs):
    assert "stopped before bash had exited" in runs.err("terminated")
    assert not runs.summary("terminated")["loss"]["complete"]


def test_the_doctor_names_an_orphaned_module_and_its_fixes_remove_it(runs):
    optimized, (orphan,) = host(runs, "killed")
    assert not optimized and runs.status("doctor") == 1
    assert re.search(f"^FAIL .* {orphan} ", runs.out("doctor"), re.MULTILINE)
    assert runs.status("mended") == 0 and host(runs, "mended") == (True, [])


def test_the_next_recording_removes_an_orphan_and_restores_the_setting(runs):
    assert runs.status("next") == 0 and "removed stap_iotrace_" in runs.err("next")
    assert host(runs, "next") == (True, [])


def test_a_live_recording_is_not_taken_for_an_orphan(runs):
    optimized, modules = host(runs, "live")
    assert not optimized and len(modules) == 1
    assert "removed" in runs.err("beside") and host(runs, "beside") == (False, modules)
    assert runs.status("healthy") == 0, runs.out("healthy")
    assert runs.written("live") == {"/mnt/live": 2 * 4096}
    assert host(runs, "end") == (True, [])


def test_no_module_process_or_file_is_left_behind(runs):
    assert runs.text("leftovers") == ""
