# SPDX-License-Identifier: GPL-2.0-or-later
"""On a real kernel: I/O that hangs, a file that is read once, and files that are not storage."""

import json
import subprocess

import pytest
from vm.harness.payload import converter

pytestmark = pytest.mark.oldest_and_newest

MIB, SECOND = 1 << 20, 10**9

SCRIPT = r"""
dm_linear disk "$DISK1"
make_fs ext4 /dev/mapper/disk /mnt noatime
dev_name /dev/mapper/disk >"$OUT/dm"
dd if=/dev/zero of=/mnt/table bs=1M count=16 conv=fsync status=none
dd if=/dev/zero of=/mnt/log bs=8k count=1 conv=fsync status=none
mkdir /tmp/ram /tmp/p
mount -t tmpfs none /tmp/ram
mount -t proc none /tmp/p
mkfifo /tmp/fifo
dd if=/mnt/table iflag=nocache count=0 status=none
fincore -nb -o RES /mnt/table >"$OUT/resident"

trace_start "$OUT/sources.iot"
dd if=/mnt/table of=/dev/null bs=64k status=none
echo hello >/tmp/ram/file
cat /tmp/p/uptime /sys/kernel/uevent_seqnum >/dev/null
timeout 3 cat /tmp/fifo || true
trace_stop

trace_start "$OUT/hang.iot"
dmsetup suspend --nolockfs disk
dd if=/dev/zero of=/mnt/log bs=8k count=1 conv=notrunc,nocreat oflag=direct status=none &
echo $! >"$OUT/writer"
wait_for grep -q '^State:.D' /proc/$!/status
sleep 4
trace_stop
dmsetup resume disk
wait
"""


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


def printed(*args):
    return subprocess.check_output([converter(), *map(str, args)], text=True)


def test_a_write_to_a_suspended_device_is_the_first_finding(out):
    first = json.loads(printed("report", "--json", out / "hang.iot"))["findings"][0]
    expected = (
        "stuck",
        "/mnt/log",
        (out / "dm").read_text().strip(),
        int((out / "writer").read_text()),
    )
    assert (first["kind"], first["path"], first["device"], first["pid"]) == expected
    assert first["cost_ns"] > 3 * SECOND and first["reason"] == "queued" and not first["unsure"]


def test_the_intervals_show_the_hang_from_its_second_second_on(out):
    lines = list(
        map(json.loads, printed("summary", "--interval", "1s", out / "hang.iot").splitlines())
    )
    start = lines[-1]["stuck"][0]["start_ns"]
    for line in lines:
        end = line["capture"]["from_ns"] + line["capture"]["duration_ns"]
        calls = [(row["syscall"], row["layer"]) for row in line["stuck"] if row["syscall"]]
        assert calls == [("write", "block")] * (end - start >= 2 * SECOND)


def test_a_capture_ends_when_its_probes_do(out):
    for name in "sources.iot", "hang.iot":
        events = list(map(json.loads, printed("dump", "--json", out / name).splitlines()))
        last = max(e["time_ns"] for e in events)
        assert last - max(e["time_ns"] for e in events if e["time_ns"] < last) <= SECOND // 2


@pytest.fixture(scope="module")
def files(out):
    return {
        row["path"]: row for row in json.loads(printed("summary", out / "sources.iot"))["files"]
    }


def test_each_file_has_the_type_of_its_mount(files):
    types = {"/mnt/table": "ext4", "/tmp/ram/file": "tmpfs", "/tmp/p/uptime": "proc"}
    types["/sys/kernel/uevent_seqnum"] = "sysfs"
    assert {path: files[path]["fs_type"] for path in types} == types


def test_a_file_that_was_not_resident_has_no_true_hits(out, files):
    table = files["/mnt/table"]
    assert int((out / "resident").read_text()) == 0
    assert (table["read_bytes"], table["cache_unknown_bytes"]) == (16 * MIB, 0)
    assert table["cache_hit_bytes"] == table["prefetched_bytes"]


def test_the_report_leaves_out_what_is_not_storage(out):
    text = printed("report", "--top", 1000, out / "sources.iot")
    assert "/mnt/table" in text and "/tmp/ram/file" in text
    assert not any(word in text for word in ("uptime", "uevent_seqnum", "[stuck"))
    assert "1 open waited for up to" in text
