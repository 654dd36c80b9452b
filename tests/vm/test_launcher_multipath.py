# SPDX-License-Identifier: GPL-2.0-or-later
"""stap-iotrace record --device on an NVMe multipath disk, whose requests are on hidden disks."""

import pytest
from lib.launcher import PRELUDE, Recordings
from vm.harness.qemu import DUAL_PORT_NVME

pytestmark = pytest.mark.oldest_and_newest

SCRIPT = r"""
    has_nvme_multipath || exit 0
    subsystem=$(dirname $(grep -l dual /sys/class/nvme-subsystem/*/subsysnqn))
    paths() { echo $subsystem/nvme*/nvme*c*n*; }
    wait_for eval '[ $(paths | wc -w) = 2 ]'
    basename -a $(paths) >$OUT/paths
    head=/dev/$(basename $subsystem/nvme*n*)
    wait_for test -b $head
    echo round-robin >$subsystem/iopolicy
    diskstats now

    write='for disk; do dd if=/dev/zero of=$disk bs=4k count=8 oflag=direct status=none; done'
    attempt head record -o $OUT/head.iot --device $head -- sh -c "$write" sh $head $DISK1
"""


@pytest.fixture(scope="module")
def runs(guest, stap2chakra):
    out = guest.run(PRELUDE + SCRIPT, qemu_args=DUAL_PORT_NVME)
    if not (out / "paths").exists():
        pytest.skip("this kernel has no native NVMe multipath")
    return Recordings(out, stap2chakra)


@pytest.fixture(scope="module")
def written(runs):
    assert runs.status("head") == 0, runs.err("head")
    return {row["name"]: row["write"]["bytes"] for row in runs.summary("head")["devices"]}


def test_the_requests_of_both_paths_are_recorded(runs, written):
    assert [written.get(path) for path in runs.text("paths").split()] == [4 * 4096, 4 * 4096]


def test_other_disks_are_left_out_unless_the_kernel_hides_the_paths_numbers(runs, written):
    hidden = any(line.split()[0] == "0" for line in runs.text("now.diskstats").splitlines())
    assert ("vda" in written) == hidden
    assert ("every disk is recorded" in runs.err("head")) == hidden
