# SPDX-License-Identifier: GPL-2.0-or-later
"""Under Secure Boot and the lockdown that it brings, the doctor's fix leads to a capture."""

import pytest
from lib.launcher import PRELUDE, Recordings
from vm.harness import module, payload

pytestmark = pytest.mark.first_guest

SCRIPT = r"""
    mount -t securityfs none /sys/kernel/security
    modprobe efivarfs
    mount -t efivarfs none /sys/firmware/efi/efivars
    grep -qsE '\[integrity\]|^1$' /sys/kernel/security/{lockdown,securelevel}
    make_fs ext4 "$DISK1" /mnt
    cd "$IN"
    ! on_rhel7 || { mv "$MODULE" /tmp/a.ko && MODULE=/tmp/a.ko; } # its sign-file takes no spaces
    mend() { sed -n 's/^ *fix: //p' "$OUT/$1.out" | sh -e; }

    attempt unsigned record -o "$OUT/unsigned.iot" -- put /mnt/unsigned 1
    attempt unsigned-doctor stap-iotrace doctor --module "$MODULE"
    mend unsigned-doctor
    attempt signed record -o "$OUT/signed.iot" -- put /mnt/signed 2

    attempt doctor stap-iotrace doctor
    ! grep -q 'on another host' "$OUT/doctor.out" || exit 0
    mend doctor
    MODULE=$IN/iotrace-$(uname -r).ko
    attempt mended stap-iotrace doctor --module "$MODULE"
    attempt built record -o "$OUT/built.iot" -- put /mnt/built 3

    stap-iotrace record -m "$MODULE" -o "$OUT/killed.iot" 2>"$OUT/killed.err" &
    wait_for armed killed
    attempt second record -o "$OUT/second.iot" -- true
    kill -KILL $(pgrep -f 'stap-iotrace record') $(pgrep -x stapio)
    wait_for eval '[ $(</sys/module/stap_iotrace/refcnt) = 0 ]'
    attempt next record -o "$OUT/next.iot" -- put /mnt/next 4
"""


@pytest.fixture(scope="module")
def runs(guest, tmp_path_factory, stap2chakra):
    # The guest's build then finds gcc's work in the cache, which saves minutes of emulation.
    home = tmp_path_factory.mktemp("build")
    payload.copy_capture_side(home)
    module.query_tracepoints(guest.built)
    module.in_chroot(guest.built, home, "stap/stap-iotrace", "build", "-r", guest.release)
    out = guest.run(PRELUDE + SCRIPT, secure_boot=True, stap_cache=True, timeout_s=1800)
    return Recordings(out, stap2chakra)


def test_an_unsigned_module_is_refused_until_it_is_signed_as_the_doctor_says(runs):
    assert runs.status("unsigned") == 1 and "did not start" in runs.err("unsigned")
    assert runs.written("signed") == {"/mnt/signed": 2 * 4096}


def need_a_build(runs):
    if "on another host" in runs.out("doctor"):
        pytest.skip("SystemTap before 4.5 does not compile under Secure Boot")


def test_the_doctors_fix_builds_a_module_that_records(runs):
    assert "FAIL  module loading: Secure Boot is on" in runs.out("doctor")
    need_a_build(runs)
    assert runs.status("mended") == 0, runs.out("mended")
    summary = runs.summary("built")
    (file,) = (file for file in summary["files"] if file["path"] == "/mnt/built")
    assert file["write_bytes"] == file["device_write_bytes"] == 3 * 4096
    assert summary["loss"]["complete"] and "vfs_fsync" in summary["capture"]["hooks"]


def test_a_signed_module_runs_once_at_a_time_and_again_after_a_kill(runs):
    need_a_build(runs)
    assert runs.status("second") == 1 and "one recording at a time" in runs.err("second")
    assert "removed stap_iotrace," in runs.err("next")
    assert runs.written("next") == {"/mnt/next": 4 * 4096}
