# SPDX-License-Identifier: GPL-2.0-or-later
"""The tracer loaded and unloaded again and again under load.

A guest's run fails if anything is wrong in its kernel's log.
"""

import pytest
from lib.traced import Traced

pytestmark = pytest.mark.first_guest

CYCLES = 20

SCRIPT = f"""
    make_fs ext4 $DISK1 /mnt/a
    fio --name=load --filename=/mnt/a/load --size=4m --ioengine=libaio --iodepth=4 --rw=randrw \\
        --fsync=8 --thinktime=20000 --runtime=3000 --time_based --output=/dev/null &
    load=$!
    wait_for test -s /mnt/a/load
    for cycle in $(seq {CYCLES}); do
        trace_start $OUT/$cycle.iot
        trace_stop
    done
    kill $load
"""


def test_every_cycle_under_load_leaves_a_whole_capture(guest, stap2chakra):
    out = guest.run(SCRIPT, timeout_s=1500)
    requests = 0
    for cycle in range(1, CYCLES + 1):
        summary = Traced(stap2chakra, out / f"{cycle}.iot").summary
        assert summary["loss"]["complete"], summary["loss"]
        requests += summary["syscalls"].get("io_submit", {"count": 0})["count"]
    assert requests > CYCLES
