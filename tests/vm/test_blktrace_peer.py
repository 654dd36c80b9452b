# SPDX-License-Identifier: GPL-2.0-or-later
"""blktrace and our tracer watch one fio job. Both must agree with fio, and with btt."""

import json
import re
import subprocess

import pytest
from lib.conversion import convert
from lib.guest import diskstats_change

pytestmark = pytest.mark.first_guest

SCRIPT = """
    mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
    echo 2 >/sys/block/vda/queue/nomerges
    echo mq-deadline >/sys/block/vda/queue/scheduler
    job() {
        fio --name=job --filename="$1" --direct=1 --ioengine=libaio --output-format=json "${@:2}"
    }
    traced() {
        [ "$(cat /sys/block/{vda,vdb,dm-0}/trace/enable | tr -d '\\n')" = 111 ]
    }
    printf 'label: dos\\n,,83\\n' | sfdisk -q "$DISK2"
    dm_linear volume "${DISK2}1" 4096
    make_fs ext4 /dev/mapper/volume /mnt
    # A mounted ext4 reads its bitmaps at a time of its own, which one tracer might miss.
    umount /mnt

    mkdir set
    trace_start run.iot layers=block
    blktrace -D set -d "$DISK1" -d "$DISK2" -d /dev/dm-0 >/dev/null &
    blktrace=$!
    wait_for traced
    sleep 1
    diskstats before
    job "$DISK1" --rw=randrw --bsrange=4k-64k --iodepth=8 --number_ios=2000 >"$OUT/fio.json"
    mount /dev/mapper/volume /mnt
    job /mnt/file --rw=write --bs=2m --size=32m --fsync=2 >/dev/null
    umount /mnt
    diskstats after
    kill -TERM "$blktrace"
    wait "$blktrace"
    trace_stop
    cp -r set run.iot "$OUT"
"""


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


@pytest.fixture(scope="module")
def rows(out):
    """Each device's row from our capture, and its row from blktrace's files."""
    ours, theirs = convert(out / "run.iot"), convert(out / "set")
    assert ours.lost == theirs.lost == {}
    return {
        row["name"]: (row, theirs.device(row["dev"]))
        for row in ours.summary["devices"]
        if row["name"] in ("vda", "vdb", "dm-0")
    }


def test_both_count_what_fio_did(out, rows):
    (job,) = json.loads((out / "fio.json").read_text())["jobs"]
    for row in rows["vda"]:
        for op in "read", "write":
            assert (row[op]["count"], row[op]["bytes"]) == (
                job[op]["total_ios"],
                job[op]["io_bytes"],
            )


def flush_requests_shown(out, name):
    """RHEL 7's blktrace leaves them out."""
    argv = ["blkparse", "-q", "-D", "set", "-i", name, "-f", "%a %d\\n"]
    return b"D F" in subprocess.run(argv, cwd=out, check=True, capture_output=True).stdout


@pytest.mark.parametrize("name", ["vda", "vdb", "dm-0"])
def test_they_agree_also_on_a_volume_with_flushes_splits_and_merges(guest, out, rows, name):
    ours, theirs = rows[name]
    for op in "read", "write", "flush", "discard":
        for key in "count", "bytes", "incomplete":
            if (name, op, key) == ("vdb", "flush", "count") and not flush_requests_shown(out, name):
                assert 0 < theirs[op][key] <= ours[op][key]
            else:
                assert ours[op][key] == theirs[op][key], (op, key)
    assert ours["stacked"] == theirs["stacked"]
    # RHEL 7's dm counts a write that begins with a flush twice. The disk under it does not.
    disk = "vdb" if name == "dm-0" and ".el7" in guest.release else name
    written = diskstats_change(out, disk, "before", "after")["write_sectors"]
    assert theirs["write"]["bytes"] == 512 * written


def test_device_time_is_within_one_percent_of_btts(out, rows):
    subprocess.run(["blkparse", "-O", "-D", "set", "-i", "vda", "-d", "bin"], cwd=out, check=True)
    report = subprocess.run(["btt", "-i", "bin"], cwd=out, check=True, capture_output=True).stdout
    least, average, most, count = map(float, re.search(rb"^D2C (.*)", report, re.M)[1].split())
    stats = [rows["vda"][1][op]["device_ns"] for op in ("read", "write")]
    assert sum(stat["count"] for stat in stats) == count
    assert sum(stat["sum"] for stat in stats) / count == pytest.approx(average * 1e9, rel=0.01)
    assert min(stat["min"] for stat in stats) == pytest.approx(least * 1e9, rel=0.01)
    assert max(stat["max"] for stat in stats) == pytest.approx(most * 1e9, rel=0.01)
