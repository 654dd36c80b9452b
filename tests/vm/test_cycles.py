# SPDX-License-Identifier: GPL-2.0-or-later
"""The tracer loaded and unloaded again and again, under a load that sleeps and wakes all the time.

A guest's run fails if anything is wrong in its kernel's log.
"""

import re

import pytest
from lib.traced import Traced

pytestmark = pytest.mark.first_guest

CYCLES = {False: 12, True: 3}  # by whether the CPUs run in parallel
PARALLEL_TRIES = 6

SCRIPT = """
    make_fs ext4 $DISK1 /mnt/a
    fio --filename=/mnt/a/load --size=4m --runtime=3000 --time_based --output=/dev/null \\
        --name=async --ioengine=libaio --iodepth=4 --rw=randrw --fsync=8 --thinktime=20000 \\
        --name=locks --numjobs=3 --rw=randwrite --bs=64k --fdatasync=4 --thinktime=5000 &
    load=$!
    wait_for test -s /mnt/a/load
    for cycle in $(seq $CYCLES); do
        # One that is asleep when the tracer goes, and one that ends while a sweep may look at it.
        flock /mnt/a/lock sleep 2 &
        trace_start $OUT/$cycle.iot
        timeout 1 flock /mnt/a/lock true || true &
        sleep 0.$((cycle % 3 * 4))
        trace_stop
    done
    kill $load
"""


def run_in_parallel(guest, script):
    """QEMU itself can go on running a breakpoint that the kernel has patched out again.

    That befalls about one load in twenty. The guest then dies of an int3, or spins on the no-op that
    is there now; and in silence, if interrupts are off.
    """
    options = dict(parallel=True, timeout_s=150, append="softlockup_panic=1")
    for _ in range(PARALLEL_TRIES - 1):
        try:
            return guest.run(script, **options)
        except pytest.fail.Exception as failure:
            if not re.search(
                r"int3|<0f> 1f 44 00 00|<66> 90|<e[9b]> |did not finish", str(failure)
            ):
                raise
    return guest.run(script, **options)


@pytest.mark.parametrize("parallel", [False, True])
def test_every_cycle_under_load_leaves_a_whole_capture(guest, stap2chakra, parallel):
    cycles = CYCLES[parallel]
    script = f"    CYCLES={cycles}{SCRIPT}"
    out = run_in_parallel(guest, script) if parallel else guest.run(script, timeout_s=1500)
    requests = sleeps = 0
    for cycle in range(1, cycles + 1):
        traced = Traced(stap2chakra, out / f"{cycle}.iot")
        assert traced.summary["loss"]["complete"], traced.summary["loss"]
        requests += traced.summary["syscalls"].get("io_submit", {"count": 0})["count"]
        sleeps += len(traced.events("away"))
    assert requests > cycles and sleeps > cycles
