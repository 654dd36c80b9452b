# SPDX-License-Identifier: GPL-2.0-or-later
"""The capture side, installed from the tarball, traces a host without BPF or debuginfo."""

import os

import pytest
from lib.launcher import Recordings
from vm.harness import module
from vm.harness.cache import call

pytestmark = pytest.mark.first_guest

PUT = "dd if=/dev/zero bs=4k conv=fsync status=none"
SCRIPT = r"""
    rm -r "$IOTRACE_SRC" /usr/local/bin/stap-iotrace
    tar -C / -xf "$IN/installed.tar"
    PATH=$PATH:/iotrace/bin
    make_fs ext4 "$DISK1" /mnt
    test ! -e /usr/lib/debug/boot
    test ! -e "/lib/modules/$(uname -r)/build/vmlinux"

    # No setting denies bpf(2) to root, so watch that nothing calls it but one control.
    sysctl -qe kernel.unprivileged_bpf_disabled=1
    tracing=/sys/kernel/debug/tracing
    echo 'id == 321' >$tracing/events/raw_syscalls/sys_enter/filter
    echo 1 >$tracing/events/raw_syscalls/sys_enter/enable
    perl -e 'syscall(321, 0, 0, 0)'

    cd /iotrace/share/stap2chakra
    stap -I tapset iotrace.stp -o "$OUT/literal.iot" -c "$put of=/mnt/literal count=11"
    cd /
    stap-iotrace record -o "$OUT/compiled.iot" -- $put of=/mnt/compiled count=12
    stap-iotrace record -o "$OUT/built.iot" -m /iotrace/iotrace-*.ko -- $put of=/mnt/built count=13
    grep -v '^#' $tracing/trace >"$OUT/bpf-calls"
"""


@pytest.fixture(scope="module")
def runs(guest, tarball, tmp_path_factory, stap2chakra):
    home = tmp_path_factory.mktemp("install")
    call("tar", "-C", home, "--strip-components=1", "-xf", tarball)
    install = 'cd "$1" && ./configure --disable-postproc --prefix=/iotrace && make install "$2"'
    call("sh", "-c", install, "sh", home, f"DESTDIR={home}/root")

    module.query_tracepoints(guest.built)
    build = ["bin/stap-iotrace", "build", "-r", guest.release]
    module.in_chroot(guest.built, home / "root/iotrace", *build)
    # The command is part of the cache's key, so the two ways use different ones.
    put = PUT
    if os.environ.get("IOTRACE_COMPILE_IN_GUEST"):
        put = f"env {PUT}"
    else:
        # The guest then finds gcc's work in the cache, which saves minutes of emulation.
        literal = 'cd share/stap2chakra && stap -p4 -r "$1" -I tapset iotrace.stp -c "$2"'
        argv = ["sh", "-c", literal, "sh", guest.release, f"{PUT} of=/mnt/literal count=11"]
        module.in_chroot(guest.built, home / "root/iotrace", *argv)
    call("tar", "-C", home / "root", "-cf", home / "installed.tar", "iotrace")
    files = [home / "installed.tar"]
    script = f"    put='{put}'{SCRIPT}"
    out = guest.run(script, files=files, tracer=False, stap_cache=True, timeout_s=2400)
    return Recordings(out, stap2chakra)


@pytest.mark.parametrize("name, blocks", [("literal", 11), ("compiled", 12), ("built", 13)])
def test_each_way_of_starting_the_tracer_captures_the_workload(runs, name, blocks):
    assert runs.written(name) == {f"/mnt/{name}": blocks * 4096}
    summary = runs.summary(name)
    assert summary["loss"]["complete"]
    (file,) = (file for file in summary["files"] if file["path"] == f"/mnt/{name}")
    assert file["device_write_bytes"] == blocks * 4096


def test_nothing_but_the_control_calls_bpf(runs):
    (line,) = runs.text("bpf-calls").splitlines()
    assert "perl" in line
