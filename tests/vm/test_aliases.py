# SPDX-License-Identifier: GPL-2.0-or-later
"""The aliases as people's own scripts use them: every variable, and the two examples."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EVERY_ALIAS = ROOT / "tests/vm/every_alias.stp"
DELAY_MS = 300
READS = 3000

SCRIPT = f"""
    READ_FILES='import os
    files = [os.open("/tmp/f" + "x" * n, os.O_CREAT) for n in range(37)]
    for n in range({READS}): os.pread(files[n * n % 37], n + 1, 0)'
    dm_delay slow $DISK1 0 0
    make_fs ext4 /dev/mapper/slow /mnt/a
    make_fs xfs $DISK2 /mnt/b
    dd if=/dev/zero of=/mnt/a/data bs=8k count=4 conv=fsync status=none
    dd if=/dev/zero of=/mnt/b/warm bs=8k count=1 status=none
    filefrag -ve -b512 /mnt/a/data >$OUT/extents
    stat -c %i /mnt/a/data >$OUT/ino
    dev_number $DISK2 >$OUT/xfs.dev
    dd if=/mnt/a/data iflag=nocache count=0 status=none
    dmsetup suspend slow
    dmsetup reload slow --table "0 $(sectors $DISK1) delay $DISK1 0 {DELAY_MS} $DISK1 0 0"
    dmsetup resume slow

    # One at a time: the first two modules after a boot would race to make /proc/systemtap.
    # The last to be loaded tells when it is armed, which the others are by then.
    staprun -o $OUT/slow $IN/slow_calls.ko min_ms={DELAY_MS // 2} & readers=($!)
    wait_for test -s $OUT/slow
    staprun -o $OUT/completions $IN/completions.ko & readers+=($!)
    wait_for test -s $OUT/completions
    staprun -o $OUT/aliases $IN/every_alias.ko & readers+=($!)
    wait_for grep -qs timer $OUT/aliases
    # By the third sweep, the recorder has disarmed whatever it is going to.
    wait_for awk '/^timer/ {{ n++ }} END {{ exit n < 3 }}' $OUT/aliases

    dd if=/mnt/a/data of=/dev/null bs=8k skip=3 count=1 iflag=direct status=none
    # Not every kernel announces the remap of a bio that is delayed, as that read is.
    dd if=/dev/zero of=/mnt/a/data bs=8k seek=3 count=1 oflag=direct conv=notrunc status=none
    dd if=/mnt/a/data of=/mnt/b/copy bs=4k count=1 oflag=dsync status=none
    mv /mnt/a/data /mnt/a/moved
    sync /mnt/a/moved
    # stapio can exit with lines still unread.
    wait_for grep -q 'task.exit comm=sync' $OUT/aliases
    kill -INT "${{readers[@]}}"
    wait "${{readers[@]}}"

    # With its reader stopped, a script's lines cross the end of a sub-buffer at every alignment.
    head -c 10 /dev/zero >/tmp/warm
    staprun -o $OUT/every_read $IN/slow_calls.ko min_ms=0 & reader=$!
    wait_for sh -c 'cat /tmp/warm >/dev/null; grep -qs /tmp/warm $OUT/every_read'
    kill -STOP $reader
    python3 -c "$READ_FILES"
    kill -CONT $reader
    wait_for sh -c 'cat /tmp/warm >/tmp/last; grep -q /tmp/last $OUT/every_read'
    kill -INT $reader
    wait $reader
"""


def documented_aliases():
    """Each alias of the tapset, with the variables that its own comment names."""
    text = "".join(path.read_text() for path in (ROOT / "tapset").glob("*.stp"))
    comments = re.findall(r"/\*\*\n \* probe (\S+) - (.*?)\*/", text, re.S)
    assert {name for name, _ in comments} == set(re.findall(r"^probe (iotrace\S+)", text, re.M))
    return {name: re.findall(r"@(\w+):", body) for name, body in comments}


def test_the_script_and_the_manual_have_every_alias_and_variable():
    script, manual = EVERY_ALIAS.read_text(), (ROOT / "man/iotrace.3stap").read_text()
    for alias, variables in documented_aliases().items():
        for word in alias, *variables:
            assert re.search(rf"\b{re.escape(word)}\b", script), word
            assert re.search(rf"\b{re.escape(word)}\b", manual), word


@pytest.fixture(scope="module")
def out(guest):
    scripts = EVERY_ALIAS, ROOT / "stap/slow-calls.stp", ROOT / "stap/completions.stp"
    modules = [guest.compile(script) for script in scripts]
    # One CPU: an emulated one can stop while it holds a script's global, and the other skips probes.
    return guest.run(SCRIPT, files=modules, tracer=False, append="maxcpus=1")


@pytest.fixture(scope="module")
def first_sector(out):
    return int(re.search(r"^ *0: +0\.\. *\d+: +(\d+)\.\.", (out / "extents").read_text(), re.M)[1])


def test_variables_have_the_workloads_values(out, first_sector):
    lines = [line.split() for line in (out / "aliases").read_text().splitlines()]
    ino = (out / "ino").read_text().strip()
    major, minor = map(int, (out / "xfs.dev").read_text().split(":"))
    data, xfs = "path=/mnt/a/data", major << 20 | minor
    direct = f"sector={first_sector + 48} size_bytes=8192"
    for expected in (
        f"syscall.enter name=read fd=0 target_fd=-1 offset=24576 size_bytes=8192 ino={ino} {data}",
        "syscall.exit comm=dd name=read result=8192",
        "task.exit comm=mv last=1",
        f"vfs.transfer write=0 offset=24576 size_bytes=8192 {data}",
        "vfs.transfer comm=dd write=1 size_bytes=8192",
        "vfs.sync data_only=1 offset=0 size_bytes=4096 path=/mnt/b/copy",
        f"vfs.rename ino={ino} old=/mnt/a/data new=/mnt/a/moved",
        f"page.readahead async=0 offset=0 size_bytes=4096 ino={ino} {data}",
        f"page.add offset=0 ino={ino} inode_{data}",
        "page.dirty offset=0 size_bytes=4096 inode_path=/mnt/b/copy",
        f"block.queue disk_name=dm-0 {direct} owner=user",
        f"block.queue disk_name=dm-0 sector={first_sector} owner=cache ino={ino}",
        f"block.remap disk_name=vda {direct} from_sector={first_sector + 48}",
        f"block.issue disk_name=vda {direct}",
        f"block.complete disk_name=vda {direct} done_bytes=8192 errno=0",
        "block.bio_complete disk_name=dm-0 errno=0",
        "journal.commit_end",
        f"journal.log_force comm=dd dev={xfs} disk_dev={xfs}",
    ):
        words = set(f"iotrace.{expected}".split())
        assert any(words <= set(line) for line in lines), expected


def test_a_read_of_unmapped_memory_gives_zero(out):
    assert set(re.findall(r" unmapped=(\S+)", (out / "aliases").read_text())) == {"0"}


def test_the_recorder_filters_nothing_from_a_scripts_own_probes(out):
    lines = (out / "aliases").read_text().splitlines()
    fired = [
        line.split()[0] for line in lines if re.search("write=0 .* offset=24576 .*/data$", line)
    ]
    # A kernel whose compiler inlined rw_verify_area() shows it for no read at all.
    verifies = any(re.match("iotrace.vfs.verify .* write=0 ", line) for line in lines)
    assert fired == ["iotrace.vfs.transfer"] + ["iotrace.vfs.verify"] * verifies


def test_slow_calls_shows_the_delayed_reads(out):
    rows = [line.split() for line in (out / "slow").read_text().splitlines()[1:]]
    assert all(float(row[0]) >= DELAY_MS / 2 for row in rows)
    assert [row[2:6] for row in rows if row[3] == "read" and row[6] == "/mnt/a/data"] == [
        ["dd", "read", "8192", "8192"],
        ["dd", "read", "4096", "4096"],
    ]


def test_slow_calls_prints_every_line_and_none_for_its_own_reader(out):
    rows = [line.split() for line in (out / "every_read").read_text().splitlines()[1:]]
    assert {len(row) for row in rows} == {7}
    assert [
        (int(row[4]), row[6]) for row in rows if row[3] == "pread64" and "/tmp/f" in row[6]
    ] == [(n + 1, "/tmp/f" + "x" * (n * n % 37)) for n in range(READS)]
    assert "stapio" not in {row[2] for row in rows}


def test_completions_shows_files_on_disks_and_stacked_devices(out, first_sector):
    rows = [line.split() for line in (out / "completions").read_text().splitlines()[1:]]
    assert ["dm-0", "read", str(first_sector + 48), "8192", "0", "/mnt/a/data"] in rows
    named = {(row[0], row[1], row[2], row[5]) for row in rows}
    assert ("dm-0", "read", str(first_sector), "/mnt/a/data") in named
    assert [row[:2] + row[3:5] for row in rows if row[5] == "/mnt/b/copy"] == [
        ["vdb", "write", "4096", "0"]
    ]
