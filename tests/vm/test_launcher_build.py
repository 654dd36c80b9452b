# SPDX-License-Identifier: GPL-2.0-or-later
"""stap-iotrace build, on a host that has a kernel's headers but not the kernel."""

import shutil

import pytest
from vm.harness import module
from vm.harness.cache import CHECKOUT, HarnessError

pytestmark = pytest.mark.first_guest

# As RHEL 9's kernel-devel leaves it: a tree in /usr/src/kernels, and nothing in /lib/modules.
ONLY_KERNEL_DEVEL = """
    tree=$(readlink -f "/lib/modules/$1/build")
    mkdir /tmp/src
    mount --bind /usr/src /tmp/src
    mount -t tmpfs none /usr/src
    for name in $(ls /tmp/src); do
        if [ -h /tmp/src/$name ]; then
            cp -a /tmp/src/$name /usr/src
        else
            mkdir /usr/src/$name
            mount --bind /tmp/src/$name /usr/src/$name
        fi
    done
    mkdir -p /usr/src/kernels
    [ -e "/usr/src/kernels/$1" ] || ln -s "$tree" "/usr/src/kernels/$1"
    mount -t tmpfs none /lib/modules
    stap/stap-iotrace build -r "$2" -o built.ko
    modinfo ./built.ko >modinfo
"""


@pytest.fixture
def build(guest, tmp_path):
    """Builds a script with no tracepoints, which stap would take minutes to list for a new tree."""
    shutil.copytree(CHECKOUT / "stap", tmp_path / "stap")
    (tmp_path / "tapset").mkdir()
    (tmp_path / "iotrace.stp").write_text("probe begin { exit() }\n")
    argv = ["sh", "-ec", ONLY_KERNEL_DEVEL, "sh", guest.release]
    return lambda release: module.in_chroot(guest.built, tmp_path, *argv, release)


def test_the_headers_alone_are_enough(guest, build, tmp_path):
    build(guest.release)
    fields = dict(line.split()[:2] for line in (tmp_path / "modinfo").open() if line.split()[1:])
    assert fields["vermagic:"] == guest.release
    assert f"\0{fields['systemtap:']}/0.".encode() in (tmp_path / "built.ko").read_bytes()


def test_missing_headers_are_named(build, capsys):
    with pytest.raises(HarnessError):
        build("5.14.0-1.el9.x86_64")
    assert "5.14.0-1.el9.x86_64: its kernel-devel is not installed" in capsys.readouterr().err
