# SPDX-License-Identifier: GPL-2.0-or-later
"""How stap-iotrace record chooses what to capture, where to put it and when to stop."""

import pytest
from lib.launcher import PRELUDE, Recordings

pytestmark = pytest.mark.first_guest

SCRIPT = r"""
    make_fs ext4 "$DISK1" /mnt
    cd /mnt
    mkfifo /tmp/go /tmp/done

    attempt duration record -o "$OUT/duration.iot" --duration 0.5s -- sh -c '
        until grep -q lost "$OUT/duration.err"; do sleep 0.3; done; sleep 0.5; exit 4'

    (read -r </tmp/go; put child 3; :) &
    attempt pid record -o "$OUT/pid.iot" --pid $! &
    wait_for armed pid
    put other 5
    echo >/tmp/go
    wait

    (read -r </tmp/go; put all 2; echo >/tmp/done) &
    attempt all record -o "$OUT/all.iot" --all -- sh -c 'echo >/tmp/go; read -r _ </tmp/done'

    echo , | sfdisk -q "$DISK2"
    wait_for test -b "${DISK2}1"
    attempt device record -o "$OUT/device.iot" --layers block --device "${DISK2#/dev/}1" -- sh -c '
        for disk in ${DISK2}1 $NVME; do dd if=/dev/zero of=$disk bs=4k count=7 oflag=direct; done'

    attempt piped record -o - -- bash -c 'put piped 4; echo noise'
    cp "$OUT/piped.out" "$OUT/piped.iot"

    # Each rank waits for the other, so both tracers are loaded at once.
    OMPI_COMM_WORLD_RANK=0 SLURM_PROCID=9 attempt rank0 record -o "$OUT/%h-%r%%.iot" -- \
        bash -c 'echo >/tmp/go; put rank0 1' &
    SLURM_PROCID=1 attempt rank1 record -o "$OUT/%h-%r%%.iot" -- \
        bash -c 'read -r </tmp/go; put rank1 2'
    wait

    # With job control, a job has its own process group and SIGINT, as at a terminal.
    set -m
    for shell in dash bash; do
        attempt "interrupt-$shell" $shell "$(type -P stap-iotrace)" record -m "$MODULE" \
            -o "$OUT/interrupt-$shell.iot" -- bash -c '
                trap "put first 6; exit 3" INT; echo >/tmp/go; while :; do sleep 0.2; done' &
        read -r </tmp/go
        kill -INT -- "-$!"
        wait
    done
    set +m

    for name in term kill stapio; do
        stap-iotrace record -m "$MODULE" -o "$OUT/$name.iot" 2>"$OUT/$name.err" &
        wait_for armed $name
        put other 1
        case $name in
        term) kill -TERM $! ;;
        kill) kill -KILL $! ;;
        stapio) sleep 2; kill -KILL "$(pgrep -x stapio)" ;;
        esac
        wait $! && echo 0 >"$OUT/$name.status" || echo $? >"$OUT/$name.status"
        wait_for eval '! compgen -G "/tmp/stap-iotrace.*" >/dev/null'
    done

    echo 'tracer:x:1000:1000::/tmp:/bin/sh' >>/etc/passwd
    chmod 777 /mnt "$OUT"
    # As its package has it; a kit's may not.
    chgrp stapusr "$(type -P staprun)"
    chmod 4110 "$(type -P staprun)"
    attempt outsider setpriv --reuid 1000 --regid 1000 --clear-groups \
        stap-iotrace record -m "$MODULE" -o "$OUT/outsider.iot" -- put outsider 1
    attempt user setpriv --reuid 1000 --regid 1000 --groups stapusr,stapdev \
        stap-iotrace record -m "$MODULE" -o "$OUT/user.iot" -- put user 2
    leftovers
"""


@pytest.fixture(scope="module")
def runs(guest, stap2chakra):
    return Recordings(guest.run(PRELUDE + SCRIPT, timeout_s=1800), stap2chakra)


def test_a_duration_ends_the_recording_and_the_command_runs_on(runs):
    summary = runs.summary("duration")
    assert runs.status("duration") == 4 and summary["loss"]["complete"]
    assert summary["capture"]["duration_ns"] >= 500_000_000
    assert "sh is still running, and is no longer recorded" in runs.err("duration")


def test_a_pid_is_followed_with_its_children_until_it_exits(runs):
    assert runs.status("pid") == 0
    assert runs.written("pid") == {"/mnt/child": 3 * 4096}


def test_all_records_other_processes_while_the_command_runs(runs):
    assert runs.written("all")["/mnt/all"] == 2 * 4096


def test_layers_and_devices_are_chosen_without_a_rebuild(runs):
    summary = runs.summary("device")
    assert summary["capture"]["layers"] == ["block"] and not summary["syscalls"]
    assert [device["write"]["bytes"] for device in summary["devices"]] == [7 * 4096]


def test_a_capture_on_standard_output_is_free_of_the_commands(runs):
    assert "noise\n" in runs.err("piped") and runs.summary("piped")["loss"]["complete"]
    assert runs.written("piped")["/mnt/piped"] == 4 * 4096


def test_ranks_on_one_host_each_get_their_own_capture(runs):
    assert runs.written("guest-0%") == {"/mnt/rank0": 4096}
    assert runs.written("guest-1%") == {"/mnt/rank1": 2 * 4096}


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_ctrl_c_reaches_the_command_and_its_clean_up_is_recorded(runs, shell):
    name = f"interrupt-{shell}"
    assert runs.status(name) == 3 and runs.summary(name)["loss"]["complete"]
    assert runs.written(name)["/mnt/first"] == 6 * 4096
    assert [line.split()[1] for line in runs.err(name).splitlines()] == ["recorded", "lost"]


@pytest.mark.parametrize("name, status", [("term", 0), ("kill", 128 + 9)])
def test_a_signal_to_the_launcher_leaves_a_whole_capture(runs, name, status):
    assert runs.status(name) == status and runs.summary(name)["loss"]["complete"]
    assert runs.written(name)["/mnt/other"] == 4096


def test_a_killed_reader_is_reported(runs):
    assert runs.status("stapio") == 1 and "cut short" in runs.err("stapio")


def test_a_member_of_systemtaps_groups_can_record(runs):
    assert runs.status("user") == 0, runs.err("user")
    assert runs.written("user") == {"/mnt/user": 2 * 4096}
    assert "left kprobe optimisation off" in runs.err("user")


def test_anyone_else_is_sent_to_the_doctor_and_changes_nothing(runs):
    assert runs.status("outsider") == 1 and "doctor" in runs.err("outsider")
    assert "optimisation" not in runs.err("outsider")
    assert not (runs.home / "outsider.iot").exists()


def test_no_module_process_or_file_is_left_behind(runs):
    assert runs.text("leftovers") == ""
