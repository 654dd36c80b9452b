# SPDX-License-Identifier: GPL-2.0-or-later
"""A known delay in one place shows up in the right part of a call's time."""

import statistics

import pytest
from lib.operations import Operations

pytestmark = pytest.mark.oldest_and_newest

DELAY_MS = 200
COMMITS = 6

# The delays of writes and of flushes, on the data device and on the journal's.
DELAYS = {
    "none": ("0 0", "0 0"),
    "data": (f"{DELAY_MS} 0", "0 0"),
    "journal": ("0 0", f"{DELAY_MS} 0"),
    "flush": (f"0 {DELAY_MS}", f"0 {DELAY_MS}"),
}

FILE_SYSTEMS = {
    "ext4": """
        mke2fs -qF -O journal_dev -b 4096 -E nodiscard /dev/mapper/log
        MKFS_OPTIONS='-b 4096 -J device=/dev/mapper/log' \
            make_fs ext4 /dev/mapper/data /mnt/t journal_path=/dev/mapper/log""",
    "xfs": """
        MKFS_OPTIONS='-l logdev=/dev/mapper/log' \
            make_fs xfs /dev/mapper/data /mnt/t logdev=/dev/mapper/log""",
}

PRELUDE = """
    can_delay_flushes && FLUSHES=1 && touch $OUT/flushes
    # table DISK SECTORS WRITE_MS FLUSH_MS
    table() { echo "0 $2 delay $1 0 0 $1 0 $3${FLUSHES:+ $1 0 $4}"; }
    delay() { dmsetup reload $1 --table "$(table "${@:2}")"; dmsetup resume --nolockfs $1; }
    dm_create data "$(table $DISK1 2000000 0 0)"
    dm_create log "$(table $DISK2 131072 0 0)"
"""

THROTTLED = """
    make_fs ext4 /dev/mapper/data /mnt/t
    delay data $DISK1 2000000 200 0
    echo $((1 << 19)) >/proc/sys/vm/dirty_background_bytes
    echo $((1 << 20)) >/proc/sys/vm/dirty_bytes
    dd if=/dev/zero of=/mnt/t/throttled bs=256k count=24 status=none
"""


@pytest.fixture(scope="module")
def out(guest):
    script = PRELUDE + "trace_start $OUT/run.iot\n"
    for fs, setup in FILE_SYSTEMS.items():
        script += setup + "\n"
        for name, (data, log) in DELAYS.items():
            script += f"""
                delay data $DISK1 2000000 {data}
                delay log $DISK2 131072 {log}
                commit_loop /mnt/t/{fs}-{name} {COMMITS} >$OUT/{fs}-{name}
            """
        script += "delay data $DISK1 2000000 0 0; delay log $DISK2 131072 0 0; umount /mnt/t\n"
    return guest.run(script + THROTTLED + "trace_stop")


@pytest.fixture(scope="module")
def ops(stap2chakra, out):
    return Operations(stap2chakra, out / "run.iot")


def syncs(ops, name):
    calls = ops.select("call", path=f"/mnt/t/{name}", syscall="fsync", unsure=False)
    assert len(calls) > COMMITS / 2
    return calls


@pytest.mark.parametrize("part", ["data", "journal", "flush"])
@pytest.mark.parametrize("fs", FILE_SYSTEMS)
def test_added_time_is_in_the_right_part(out, ops, fs, part):
    if part == "flush" and not (out / "flushes").exists():
        pytest.skip("this kernel's dm-delay cannot tell flushes from writes")
    quick, slow = syncs(ops, f"{fs}-none"), syncs(ops, f"{fs}-{part}")

    def growth(time_of):
        """In delays."""
        medians = [statistics.median(map(time_of, calls)) for calls in (quick, slow)]
        return (medians[1] - medians[0]) / (DELAY_MS * 1e6)

    # What is over a whole number of delays was added by a busy host, not by the device.
    added = growth(lambda call: call["duration_ns"])
    assert round(added) >= 1
    assert growth(lambda call: call["breakdown_ns"][part]) >= 0.9 * min(added, round(added))


@pytest.mark.parametrize("fs", FILE_SYSTEMS)
def test_durations_are_those_that_the_program_measured(out, ops, fs):
    measured = [int(line) for line in (out / f"{fs}-data").read_text().split()]
    traced = [call["duration_ns"] for call in syncs(ops, f"{fs}-data")]
    assert statistics.median(traced) == pytest.approx(statistics.median(measured), rel=0.1)


def test_a_writer_held_back_for_dirty_pages_is_throttled(ops):
    writes = ops.select("call", path="/mnt/t/throttled", op="write", unsure=False)
    throttled = sum(call["breakdown_ns"]["throttled"] for call in writes)
    assert throttled > 0.5 * sum(call["duration_ns"] for call in writes)
