# SPDX-License-Identifier: GPL-2.0-or-later
"""What stap-iotrace must do on every kernel and SystemTap."""

import re

import pytest
from lib.launcher import PRELUDE, Recordings

SCRIPT = r"""
    attempt doctor stap-iotrace doctor

    # Undo what the guest's SystemTap was given, and let the doctor put it back.
    runtime=/usr/share/systemtap/runtime
    if [ "$(type -P stap)" = /usr/bin/stap ]; then
        files="$runtime/stp_task_work.c $runtime/linux/kprobes.c /root/.systemtap/rc"
        cat $files >"$OUT/before" 2>/dev/null || :
        sed -i 's/\([&"]task_work_cancel\)_func/\1/' $runtime/stp_task_work.c
        grep -qi module_mutex $runtime/linux/kprobes.c ||
            echo 'mutex_lock(&module_mutex);' >>$runtime/linux/kprobes.c
        rm -f /root/.systemtap/rc
        attempt mismatched stap-iotrace doctor
        sed -n 's/^ *fix: //p' "$OUT/mismatched.out" | sh -e
        cat $files >"$OUT/after" 2>/dev/null || :
    fi

    # From here on, this is a production host: the runtime, a module and one script.
    cp "$IOTRACE_SRC/stap/stap-iotrace" /usr/local/sbin
    rm -r "$IOTRACE_SRC" "$(type -P stap)"
    hash -r
    make_fs xfs "$DISK1" /mnt
    cd /mnt

    cat /proc/sys/debug/kprobes-optimization >"$OUT/optimization" || :
    echo earlier >"$OUT/command.iot"
    echo typed | attempt command record -o "$OUT/command.iot" -- sh -c '
        dd if=/dev/zero of=first bs=4k count=25 conv=fsync status=none
        cat; printf "[%s]\n" "$@"; echo inherited >&7; exit 7' \
        sh 'two words' '$HOME' "it's \"so\"" '' '*' 7>"$OUT/descriptor"
    stat -c %a "$OUT/command.iot" >"$OUT/mode"
    cat /proc/sys/debug/kprobes-optimization >>"$OUT/optimization" || :

    attempt ring record -o "$OUT/ring.iot" --ring 128K -- sh -c '
        echo >early; dd if=/dev/zero of=middle bs=1 count=30000 status=none; sleep 2.5
        dd if=/dev/zero of=late bs=4k count=3 status=none'

    mkdir /small
    mount -t tmpfs -o size=64k none /small
    attempt full record -o /small/full.iot -- sh -c '
        for round in $(seq 100); do
            dd if=/dev/zero of=middle bs=1 count=3000 status=none
            grep -q "cut short" "$OUT/full.err" && echo finished && exit
            sleep 0.3
        done'
    cp /small/full.iot "$OUT"
    leftovers
"""


@pytest.fixture(scope="module")
def runs(guest, stap2chakra):
    return Recordings(guest.run(PRELUDE + SCRIPT), stap2chakra)


def test_doctor_passes_a_working_host(runs):
    assert runs.status("doctor") == 0, runs.out("doctor")


def test_doctor_finds_each_debian_mismatch_and_its_fix_mends_it(guest, runs):
    causes = {
        "bullseye": ["module_mutex"],
        "bookworm": ["task_work_cancel"],
        "trixie": ["find no tracepoint", "uprobe_unregister"],
    }.get(guest.name)
    if not causes:
        pytest.skip("these mismatches are between Debian's packages")
    found = re.findall("^FAIL  mismatch: (.*)", runs.out("mismatched"), re.MULTILINE)
    assert len(found) == len(causes) and all(c in line for c, line in zip(causes, found)), found
    assert runs.text("after") == runs.text("before")


def test_the_command_keeps_its_arguments_streams_and_status(runs):
    assert runs.out("command") == 'typed\n[two words]\n[$HOME]\n[it\'s "so"]\n[]\n[*]\n'
    assert runs.text("descriptor") == "inherited\n"
    assert runs.status("command") == 7


def test_the_commands_first_write_is_captured_and_its_output_is_not(runs):
    assert runs.written("command")["/mnt/first"] == 25 * 4096
    assert runs.summary("command")["loss"]["complete"]
    assert b"[two words]" not in (runs.home / "command.iot").read_bytes()


def test_the_capture_is_private_and_the_earlier_one_is_kept(runs):
    assert runs.text("mode") == "600\n"
    assert runs.text("command.iot.old") == "earlier\n"


def test_it_ends_by_saying_what_was_recorded_and_lost(runs):
    size = (runs.home / "command.iot").stat().st_size
    recorded, lost = runs.err("command").splitlines()[-2:]
    found = re.fullmatch(rf"stap-iotrace: recorded (\d+) records in .* \({size} bytes\)", recorded)
    assert found and int(found[1]) >= 2 * 25, recorded
    assert lost == (
        "stap-iotrace: lost 0 probe hits and 0 transport writes, by SystemTap's count, "
        "and 0 records to the tracer's limits"
    )


def test_kprobe_optimisation_is_left_as_it_was(runs):
    assert runs.text("optimization") == "1\n1\n"


def test_a_ring_keeps_only_the_newest_data(runs):
    assert runs.status("ring") == 0, runs.err("ring")
    assert (runs.home / "ring.iot").stat().st_size == 128 * 1024
    written = runs.written("ring")
    assert written["/mnt/late"] == 3 * 4096 and "/mnt/early" not in written


def test_a_full_disk_ends_the_recording_but_not_the_command(runs):
    assert runs.status("full") == 1 and runs.out("full") == "finished\n"
    assert runs.err("full").count("No space left") == 1, runs.err("full")
    assert runs.written("full")["/mnt/middle"] > 0
    assert not runs.summary("full")["loss"]["complete"]


def test_no_module_process_or_file_is_left_behind(runs):
    assert runs.text("leftovers") == ""
