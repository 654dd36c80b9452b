# SPDX-License-Identifier: GPL-2.0-or-later
"""dump shows every field of every record."""

import json

import pytest
from lib.capture import Capture, File, Kind, Opf, Range, Task, dev
from lib.conversion import events, run
from lib.workload import every_kind
from vm.harness.cache import CHECKOUT

# Written once in format 1, so that the builder and the reader cannot drift away from it together.
KEPT = CHECKOUT / "tests/data/format-1-every-kind.iot"
APP, DATA = Task(100), File(12)
FILE = "type=regular dev=254,0 ino=12 generation=7"
OTHER = "type=directory dev=254,0 ino=13 generation=0"
TASK, VDA = "tid=101 pid=100", "dev=254,0 devname=vda"

EVERY_KIND = f"""\
thread {TASK} comm=worker process_comm=app parent_pid=99 namespace_pid=5 flags=0
fork {TASK} child_tid=103 child_pid=102
exec tid=102 pid=102 old_tid=103
task_exit tid=102 pid=102 last=yes
file_name {TASK} flags=0x2 {FILE} path=/srv/data
disk_name dev=254,0 flags=0 devname=vda
call_enter {TASK} call=sendfile fd=3 size=8192 offset=4096 mode=0x1 flags=0x6 {FILE}
call_target {TASK} fd=4 offset=512 mode=0x2 {OTHER}
vfs {TASK} op=write size=2048 offset=1024 mode=0x4 {FILE}
page {TASK} op=readahead_async offset=8192 size=16384 duration_ns=1 {FILE}
throttle {TASK} pause_ns=5000
call_exit {TASK} result=-28 elapsed_ns=5 offset=77
async_submit {TASK} id=9 call=io_submit op=write fd=5 size=512 offset=1536 mode=0x1 {FILE}
async_done id=9 result=512
bio_remap {TASK} {VDA} id=21 sector=2064 size=8192 opf=0 from_dev=8,1 from_sector=16
bio_queue {TASK} {VDA} id=21 sector=2064 size=8192 opf=0 owner=cache ranges=[ \
{{ {FILE} offset=0 size=4096 bio_offset=0 }} {{ {OTHER} offset=8192 size=4096 bio_offset=4096 }} ]
bio_split {VDA} id=22 sector=2064 size=4096 opf=0 rest_id=21
rq_get {VDA} id=- sector=2064 size=4096 opf=0
bio_merge {VDA} id=21 sector=2072 size=4096 opf=0 front=yes
rq_insert {VDA} id=31 sector=2064 size=8192 opf=0
rq_requeue {VDA} id=31 sector=2064 size=8192 opf=0
rq_issue {VDA} id=31 sector=2064 size=8192 opf=0 bios=[ 22 21 ]
rq_remap {VDA} id=32 sector=8 size=512 opf=0 from_dev=253,0 from_sector=40
rq_complete {VDA} id=31 sector=2064 size=8192 opf=0 ino=- bytes_done=4096 error=0
bio_complete {VDA} id=41 sector=0 size=0 opf=0 ino=- bytes_done=0 error=5
commit_start tid=50 pid=50 dev=254,0 transaction=1001
commit_wait {TASK} dev=254,0 transaction=1002
commit_end tid=50 pid=50 dev=254,0 transaction=1003
log_force {TASK} dev=8,2 disk=8,0
""".splitlines()


def text(capture, *options):
    return run("dump", *options, "-", input=bytes(capture)).stdout.decode().splitlines()


@pytest.mark.parametrize("data", [bytes(every_kind()), KEPT.read_bytes()], ids=["built", "kept"])
def test_text_has_every_field_of_every_kind(data):
    lines = [line.split(None, 2) for line in text(data)[1:-1]]
    assert lines == [[f"0.{n:09}", "0", line] for n, line in enumerate(EVERY_KIND, 1)]


def test_json_has_the_same_fields():
    dumped = events("-", input=bytes(every_kind()))
    assert len(dumped) == len(EVERY_KIND)
    for event, line in zip(dumped, EVERY_KIND):
        kind, *words = line.split(" ranges=")[0].split(" bios=")[0].split()
        keys = [key for key in event if key not in ("ranges", "bios")]
        assert keys == ["time_ns", "cpu", "event", *(word.split("=")[0] for word in words)]
        assert event["event"] == kind


def test_the_header_comes_first():
    c = Capture(hooks=0b101, layers=9, target_pid=7, flags=1, options="a=1 b=2")
    header = json.loads(text(c, "--json")[0])
    assert header == {
        "time_ns": 0,
        "cpu": 0,
        "event": "header",
        "format": "iotrace",
        "start_time": "2023-11-14T22:13:20.000000000Z",
        "layers": ["syscall", "block"],
        "hooks": ["vfs_read", "vfs_fsync"],
        "host": "testhost",
        "kernel": "6.1.0-test",
        "architecture": "x86_64",
        "systemtap": "4.8",
        "page_size": 4096,
        "flags": 1,
        "target_pid": 7,
        "options": "a=1 b=2",
    }


def test_completions_have_true_values_on_disks_and_on_stacked_devices():
    c, volume, opf = Capture(), dev(253, 0), Opf.WRITE | Opf.SYNC
    ranges = [Range(File(12, volume), 0, 8192)]
    c.disk_name(1, "vda")
    c.disk_name(2, "dm-0", volume, bio_based=True, stacked=True)
    bio = c.bio_queue(10, APP, sector=8, size=8192, opf=opf, ranges=ranges, disk=volume)
    c.block(Kind.BIO_REMAP, 11, volume, 8, sector=2056, size=8192, opf=opf, task=APP)
    c.request(12, 50, APP, sector=2056, size=8192, opf=opf, ranges=ranges)
    c.bio_complete(51, id=bio, sector=24, size=0, opf=opf, disk=volume)
    keys = "devname", "sector", "size", "opf", "ino", "bytes_done", "error"
    assert [tuple(map(e.get, keys)) for e in events("-", input=bytes(c))[-2:]] == [
        ("vda", 2056, 8192, opf, 12, 8192, 0),
        ("dm-0", 8, 8192, opf, 12, 8192, 0),
    ]


def test_only_the_exit_of_an_open_has_a_file():
    c = Capture()
    c.open(10, 20, APP, DATA, "/a")
    c.call(30, 40, APP, "read", DATA, size=1)
    exits = [e for e in events("-", input=bytes(c)) if e["event"] == "call_exit"]
    assert [e.get("ino") for e in exits] == [12, None]


def test_a_name_cannot_pass_for_fields_or_reach_the_terminal():
    c = Capture()
    c.file_name(10, DATA, b'/a" ino=1\n\x1b[2J\xff')
    assert text(c)[1].endswith(r' path="/a\x22 ino=1\x0a\x1b[2J\xff"')


def test_a_long_path_is_put_together_and_an_overlong_one_cut():
    c = Capture(frame_bytes=8192)
    c.file_name(10, DATA, "/" + "abcdefg" * 585)
    c.file_name(20, DATA, "x" * 5000)
    assert [e["path"] for e in events("-", input=bytes(c))] == ["/" + "abcdefg" * 585, "x" * 4096]


def test_one_instant_is_ordered_by_cpu_and_then_as_recorded():
    c = Capture()
    for pause, cpu in enumerate([3, 1, 3, 0, 1]):
        c.throttle(10, APP, pause=pause, cpu=cpu)
    assert [e["pause_ns"] for e in events("-", input=bytes(c))] == [3, 1, 4, 0, 2]


def test_filters_choose_events():
    c = Capture()
    c.call(10, 20, APP, "read", DATA, size=1)
    c.call(30, 40, Task(200), "read", DATA, size=1)
    for options in ["--pid", "200"], ["--from", "25ns"]:
        assert [e["time_ns"] for e in events(*options, "-", input=bytes(c))] == [30, 40]
