# SPDX-License-Identifier: GPL-2.0-or-later
"""A real kernel is given one problem at a time, and the report's first finding names it.

Delays come from dm-delay and null_blk, and are many times the emulator's noise.
"""

import json
import re
from collections import Counter

import pytest
from lib.scene_builder import findings

pytestmark = pytest.mark.first_guest

SCRIPT = r"""
K=1024 M=$((1024 * 1024))
plant() {
    local name=$1

    shift
    trace_start /tmp/run.iot
    "$@"
    trace_stop
    mv /tmp/run.iot "$OUT/$name.iot"
}
forget() { dd if="$1" iflag=nocache count=0 status=none; }
# retable TARGET ARGUMENT...: gives the file system's device another table.
retable() {
    sync
    dmsetup reload disk --table "0 $(sectors "$DISK1") $*"
    dmsetup resume --nolockfs disk
}
delays() { retable delay "$DISK1" 0 "$1" "$DISK1" 0 "$2" ${FLUSHES:+"$DISK1" 0 "$3"}; }

can_delay_flushes && FLUSHES=1
dm_delay disk "$DISK1" 0 0
make_fs ext4 /dev/mapper/disk /mnt noatime,commit=600
pattern -we setup /mnt/table 64 $M $M
# Being first, this also brings the tools that plant runs into the cache.
plant hostile pattern -ws $'\e[2J<b>\n\xff' $'/mnt/<script>"\n\e[2J\xff' 1 100 100

healthy() {
    pattern -we copy /mnt/copy 8 $M $M
    pattern copy /mnt/copy 8 $M $M
    pattern scan /mnt/table 128 $((128 * K)) $((128 * K))
    pattern -d scan /mnt/table 8 $M $M
}
forget /mnt/table
plant healthy healthy

delays 0 50 0
plant sync-journal pattern -ws mail /mnt/spool 10 $((4 * K)) $((4 * K))
delays 0 0 100
[ -z "$FLUSHES" ] || plant sync-flush pattern -wS db /mnt/spool 10 $((4 * K)) $((4 * K))

delays 10 50 0
forget /mnt/table
plant cache-misses pattern -r lookup /mnt/table 50 $((8 * K)) $M
delays 1 0 0
forget /mnt/table
plant read-amplification pattern -r peek /mnt/table 300 100 $((64 * K))
delays 10 0 0
forget /mnt/table
blockdev --setra 4096 /dev/mapper/disk
plant wasted-readahead pattern -b 3 skim /mnt/table 16 $((64 * K)) $((4 * M))
blockdev --setra 256 /dev/mapper/disk

delays 0 200 0
pattern setup /mnt/table 8 $M $M
plant write-amplification pattern -we update /mnt/table 1000 600 $((4 * K))

delays 1 50 0
plant small-requests pattern -dr probe /mnt/table 300 $((4 * K)) $((64 * K))
plant tiny-calls pattern -w logger /mnt/log 20000 10 10

sync
sysctl -q vm.dirty_bytes=$((2 * M))
plant dirty-throttling pattern -w dump /mnt/dump 64 $((256 * K)) $((256 * K))
sysctl -q vm.dirty_ratio=20

# A disk that serves one request at a time, in 10 ms.
modprobe null_blk irqmode=2 completion_nsec=10000000 hw_queue_depth=1
echo mq-deadline >/sys/block/nullb0/queue/scheduler
echo 64 >/sys/block/nullb0/queue/nr_requests
echo 2 >/sys/block/nullb0/queue/nomerges
echo 1 >/sys/block/nullb0/queue/iosched/fifo_batch
echo 0 >/sys/block/nullb0/queue/iosched/read_expire
contend() {
    pattern -d -t 16 backup /dev/nullb0 10000 $((64 * K)) $M &
    local backup=$!
    pattern -d db /dev/nullb0 10 $((4 * K)) $M
    kill $backup
    wait $backup || :
}
plant contention contend

delays 0 0 0
work() {
    pattern -ws db /mnt/replayed 7 3000 5000
    pattern -wS db '/mnt/two words' 5 $((64 * K)) $((64 * K))
    pattern -r db /mnt/table 11 $((16 * K)) $M
    pattern -we db /mnt/replayed 3 100 100
}
plant replayed work
stap2chakra export --format fio --comm db --path /mnt "$OUT/replayed.iot" -o /tmp/iolog
rm /mnt/replayed
strace -fy -s 0 -e trace=pread64,pwrite64,fsync,fdatasync -o "$OUT/replay.strace" \
    fio --name=replay --read_iolog=/tmp/iolog --output-format=json >"$OUT/replay.json"

retable error
failing() { ! pattern -d victim /mnt/table 1 $((4 * K)) 0; }
plant io-errors failing
"""

# What the first finding's title holds.
PLANTED = {
    "sync-journal": "/mnt/spool by mail",
    "sync-flush": "/mnt/spool by db",
    "cache-misses": "/mnt/table by lookup",
    "read-amplification": "/mnt/table by peek",
    "wasted-readahead": "/mnt/table by skim",
    "write-amplification": "/mnt/table by update",
    "small-requests": "/mnt/table by probe",
    "tiny-calls": "/mnt/log by logger",
    "dirty-throttling": "/mnt/dump by dump",
    "contention": "waited behind backup",
    "io-errors": "/mnt/table by victim",
}


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


@pytest.mark.parametrize("kind", PLANTED)
def test_the_first_finding_names_the_problem(out, stap2chakra, kind):
    if kind == "sync-flush" and not (out / f"{kind}.iot").exists():
        pytest.skip("this kernel's dm-delay cannot tell flushes from writes")
    report = stap2chakra("report", "--strict", out / f"{kind}.iot").stdout
    assert [(f.kind, PLANTED[kind] in f.title) for f in findings(report)[:1]] == [
        (kind, True)
    ], report


def test_a_healthy_workload_has_no_findings(out, stap2chakra):
    report = stap2chakra("report", out / "healthy.iot").stdout
    assert "/mnt/copy" in report and "/mnt/table" in report and findings(report) == [], report


def test_explain_follows_an_fsync_through_the_journal_to_the_disk(out, stap2chakra):
    options = "--unfold", "--steps", 100, "--slowest", 1, "--comm", "mail"
    text = stap2chakra("explain", *options, out / "sync-journal.iot").stdout
    assert text.startswith("fsync /mnt/spool: ")
    for what in "write 4.00 KiB", "journal write":
        assert re.search(rf"- dm-0 {what}.*\[exact\]\n.* [|`]- vda {what}", text), text


def test_fio_replays_the_same_calls_and_bytes(out):
    pattern = r"(\w+)\(\d+<.*/(replayed|table|stand-in)[-\d]*>.*= (\d+)$"
    calls = Counter(re.findall(pattern, (out / "replay.strace").read_text(), re.MULTILINE))
    assert calls == {
        ("pwrite64", "replayed", "3000"): 7,
        ("pwrite64", "replayed", "100"): 3,
        ("fsync", "replayed", "0"): 7,
        ("fdatasync", "replayed", "0"): 1,
        ("pwrite64", "stand-in", "65536"): 5,
        ("fdatasync", "stand-in", "0"): 5,
        ("pread64", "table", "16384"): 11,
    }
    assert json.loads((out / "replay.json").read_text())["jobs"][0]["error"] == 0


def test_hostile_names_from_a_real_kernel_are_escaped(out, stap2chakra):
    text = stap2chakra("explain", "--path", "/mnt", out / "hostile.iot").stdout
    assert r'fsync /mnt/<script>"\x0a\x1b[2J\xff: ' in text and r"\x1b[2J<b>\x0a\xff (pid" in text
