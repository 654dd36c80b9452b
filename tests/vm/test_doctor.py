# SPDX-License-Identifier: GPL-2.0-or-later
"""stap-iotrace doctor: break one thing at a time, and apply its own fix where that can be done."""

import re

import pytest
from vm.harness.roots import SUITES

pytestmark = pytest.mark.first_guest

# Bind mounts stand in for what only a package, a reboot or firmware could change.
SCRIPT = r"""
    release=$(uname -r)
    tree=/lib/modules/$release/build
    doctor() {
        local name=$1 status=0
        shift
        "$@" stap-iotrace doctor $options >"$OUT/$name" || status=$?
        echo "status $status" >>"$OUT/$name"
    }
    with() { # with FILE REPLACEMENT COMMAND...
        unshare -m sh -c 'mount --bind "$2" "$1" && shift 2 && exec "$@"' sh "$@"
    }
    mend() {
        sed -n 's/^ *fix: //p' "$OUT/$1" | sh -e
    }
    uninstall() {
        for program; do
            while path=$(type -P $program); do rm "$path"; hash -r; done
        done
    }

    as_nobody="setpriv --reuid nobody --regid 65534 --init-groups"
    doctor user $as_nobody
    ln -s /usr/bin/env /usr/local/bin/sudo
    mend user
    doctor member $as_nobody
    doctor container setpriv --bounding-set -sys_module

    printf '#!/bin/sh\necho "Systemtap translator/driver (version 3.3/0.172)" >&2\n' >old
    chmod +x old
    doctor old_stap with "$(command -v stap)" old

    mkdir empty
    doctor no_devel with "$tree/" empty
    echo '#define UTS_RELEASE "2.6.32"' >utsrelease.h
    doctor other_devel with "$tree/include/generated/utsrelease.h" utsrelease.h

    # stap does not look beyond a stub in the tree.
    echo 'ffffffffffffffff B The real System.map is elsewhere' >"$tree/System.map"
    doctor hidden_map
    mend hidden_map
    grep -q ' T vfs_read$' "$tree/System.map"
    rm "$tree/System.map"

    echo 'ffffffffffffffff B The real System.map is elsewhere' >"/boot/System.map-$release"
    echo 0 >/sys/kernel/debug/kprobes/enabled
    # As in Linux 7.3.
    sed -i --follow-symlinks /task_euid/d $(ls ${tree%/*}/*/include/linux/cred.h)
    doctor mendable
    mend mendable
    doctor mended

    mkdir -p firmware/efi/efivars
    printf '\6\0\0\0\1' >firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
    doctor secure_boot with /sys/firmware firmware

    uninstall stap gcc make
    doctor no_compiler
    options="--module $IOTRACE_KO" doctor runtime_only

    # None of these can be undone, so they go from the mildest up.
    options="--module $IOTRACE_KO"
    [ ! -e /sys/module/module/parameters/sig_enforce ] || {
        echo 1 >/sys/module/module/parameters/sig_enforce
        doctor sig_enforce
        echo earlier >run.iot
        stap-iotrace record -m "$IOTRACE_KO" -- touch ran 2>"$OUT/refused" || echo "status $?" >>"$OUT/refused"
        test ! -e ran
        test ! -e run.iot.old
        test "$(cat run.iot)" = earlier
    }
    if mount -t securityfs none /sys/kernel/security && [ -e /sys/kernel/security/lockdown ]; then
        for mode in integrity confidentiality; do
            echo $mode >/sys/kernel/security/lockdown || break # RHEL 8 only shows it
            doctor $mode
        done
    fi
    echo 1 >/proc/sys/kernel/modules_disabled
    mkdir -p /etc/sysctl.d
    echo 'kernel.modules_disabled = 1' >/etc/sysctl.d/hardening.conf
    doctor modules_disabled
    mend modules_disabled >"$OUT/setting" || :
    uninstall staprun
    doctor no_staprun

    # There is no network to install from, but each package that a fix names is one of this guest's.
    named=$(sed -n 's/.*fix: apt-get install \(--reinstall \)\?\([^ ]*\).*/\2/p' "$OUT"/*)
    dpkg-query -W -f '${Package}\n' $named >"$OUT/packages" || :
"""


@pytest.fixture(scope="module")
def results(guest):
    return guest.run(SCRIPT)


def read(results, name):
    if not (results / name).exists():
        pytest.skip(f"this kernel cannot be put in the state '{name}'")
    return (results / name).read_text()


@pytest.mark.parametrize(
    "name, finding, fix",
    [
        ("user", "privileges: neither root", "usermod -aG stapusr,stapdev nobody"),
        ("container", "privileges: root without CAP_SYS_MODULE", "on the host"),
        ("old_stap", "stap: version 3.3 is older than 4.0", "install systemtap"),
        ("no_devel", "kernel-devel: .* is missing", "install linux-headers-{release}"),
        ("other_devel", "kernel-devel: .* '2.6.32 .* '{release} ", "--reinstall"),
        ("hidden_map", "System.map: .*/build/System.map .* a stub", "/proc/kallsyms"),
        ("mendable", "System.map: .* a stub", "/proc/kallsyms"),
        ("mendable", "kprobes: switched off", "kprobes/enabled"),
        ("secure_boot", "module loading: Secure Boot", "sign-file"),
        ("no_compiler", "stap: not installed", "install systemtap"),
        ("no_compiler", "gcc: not installed", "install gcc"),
        ("no_compiler", "make: not installed", "install make"),
        ("sig_enforce", "module loading: module.sig_enforce", "sign-file"),
        ("integrity", "module loading: the kernel is locked down", "sign-file"),
        ("confidentiality", "module loading: .* forbids kprobes", "lockdown=integrity"),
        ("modules_disabled", "module loading: kernel.modules_disabled", "reboot"),
        ("no_staprun", "staprun: not installed", "install systemtap-runtime"),
    ],
)
def test_what_is_broken_is_named_with_its_fix(guest, results, name, finding, fix):
    text = read(results, name)
    pattern = f"^FAIL  {finding}.*\n      fix: .*{fix}".format(release=re.escape(guest.release))
    assert re.search(pattern, text, re.MULTILINE), text
    assert text.endswith("status 1\n")


@pytest.mark.parametrize("name", ["member", "mended", "runtime_only"])
def test_a_host_that_can_trace_is_passed(results, name):
    text = read(results, name)
    assert "FAIL" not in text and text.endswith("status 0\n"), text


def test_a_macro_that_the_kernel_has_dropped_is_named(guest, results):
    if guest.name not in SUITES:
        pytest.skip("a kit's SystemTap may do without it")
    assert "FAIL  mismatch: this kernel has no task_euid" in read(results, "mendable")


def test_the_fixes_name_real_packages_and_files(guest, results):
    names = {"systemtap", "systemtap-runtime", "gcc", "make"}
    if guest.name in SUITES:
        names.add(f"linux-headers-{guest.release}")
    assert set(read(results, "packages").split()) == names
    assert read(results, "setting") == "/etc/sysctl.d/hardening.conf\n"


def test_an_unprivileged_user_is_not_told_to_install_what_is_there(results):
    assert read(results, "user").count("FAIL") == 1


def test_the_command_does_not_run_when_the_kernel_refuses_the_module(results):
    text = read(results, "refused")
    assert "did not start; 'stap-iotrace doctor'" in text and text.endswith("status 1\n"), text
