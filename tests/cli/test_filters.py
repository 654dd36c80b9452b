# SPDX-License-Identifier: GPL-2.0-or-later
"""The filters that every command shares."""

import json

import pytest
from lib import graph, scenes, summary
from lib.capture import DISK, Kind, Opf, Range, dev
from lib.scenes import KIB, KWORKER, LOG, MS, READER, TABLE, WRITER


@pytest.fixture
def summarize(stap2chakra):
    def run(capture, *options):
        done = stap2chakra("summary", "-", *options, input=bytes(capture))
        return summary.parse(done.stdout.decode())

    return run


@pytest.mark.parametrize(
    "options, calls, device_kib",
    [
        ("--pid 100", 5, 32),
        ("--pid 200", 6, 24 + 64),  # with its child, its commit and its writeback
        ("--pid 201", 1, 64),
        ("--pid 50", 5, 32),  # known only as a parent
        ("--pid 100,201", 6, 96),
        ("--comm writer", 5, 24),
        ("--comm read* --comm helper", 6, 96),
        ("--path /srv/db", 10, 56),
        ("--path /srv/db/", 10, 56),
        ("--path */log", 5, 24),
        ("--path /srv/d", 0, 0),
        ("--path /db", 0, 0),
        ("--path /", 11, 120),
        ("--path log", 5, 24),
        ("--path og", 0, 0),
        ("--path ./d?/", 10, 56),
        ("--path db/t*", 4, 32),
        ("--device vdb", 1, 64),
        ("--device /dev/vda", 9, 56),  # a failed open is on no device
        ("--device 254,16", 1, 64),
        ("--from 20ms", 4, 68),
        ("--to 4ms", 1, 16),
        ("--from 4ms --to 0.006", 2, 0),
        ("--pid 200 --device vda --from 30ms", 0, 4),
    ],
)
def test_what_is_kept(summarize, options, calls, device_kib):
    s = summarize(scenes.database(), *options.split())
    assert sum(call["count"] for call in s["syscalls"].values()) == calls
    assert sum(d[op]["bytes"] for d in s["devices"] for op in ("read", "write")) == device_kib * KIB
    assert sum(s["attribution"].values()) == device_kib * KIB
    assert s["capture"]["filtered"]


@pytest.mark.parametrize("options", [["--pid", "200"], ["--path", "/srv/db/log"]])
def test_a_shared_request_is_narrowed(stap2chakra, tmp_path, options):
    c = scenes.named()
    for task, file, size in (READER, TABLE, 4 * KIB), (WRITER, LOG, 8 * KIB):
        c.call(MS, 2 * MS, task, "write", file, size=size, offset=0)
        c.page(MS + 1, task, "dirty", file, size=size)
    ranges = [Range(TABLE, 0, 4 * KIB), Range(LOG, 0, 8 * KIB)]
    c.request(5 * MS, 6 * MS, KWORKER, sector=800, size=12 * KIB, opf=Opf.WRITE, ranges=ranges)
    stap2chakra(c.write(tmp_path / "run.iot"), "--background", *options, cwd=tmp_path)
    s = summary.parse((tmp_path / "run.0.summary.json").read_text())
    assert s["devices"][0]["write"]["bytes"] == s["attribution"]["writeback_bytes"] == 8 * KIB
    assert [p["pid"] for p in s["processes"]] == [200] and s["devices"][0]["events"]["Q"] is None
    (node,) = graph.read(tmp_path / "run.0.et").select("BLOCK")
    assert (node.lba, node.nr_sectors, node.attr["inode"]) == (808, 16, LOG.ino)


@pytest.mark.parametrize("option, kib", [("--pid=200", 0), ("--comm=*", 0), ("--path=log", 4)])
def test_io_of_no_known_process_passes_no_filter_by_process(summarize, option, kib):
    c = scenes.named()
    pages = [Range(LOG, 0, 4 * KIB)]  # dirtied before the capture
    c.request(MS, 2 * MS, KWORKER, sector=8, size=4 * KIB, opf=Opf.WRITE, ranges=pages)
    assert sum(summarize(c, option)["attribution"].values()) == kib * KIB


@pytest.mark.parametrize("devices", ["dm-0", "vda", "dm-0 vda"])
def test_bytes_count_once_whichever_devices_of_a_stack_are_kept(summarize, devices):
    c, volume = scenes.named(), dev(253, 0)
    c.disk_name(1, "dm-0", volume, bio_based=True, stacked=True)
    upper = c.bio_queue(MS, READER, sector=8, size=4 * KIB, disk=volume)
    lower = dict(sector=2056, size=4 * KIB, disk=DISK)
    c.block(Kind.BIO_REMAP, MS, volume, 8, id=1, task=READER, **lower)
    c.bio_queue(MS, READER, id=1, **lower)
    c.rq_complete(2 * MS, id=c.rq_issue(MS, bios=[1], **lower), **lower)
    c.bio_complete(2 * MS, id=upper, disk=volume)
    s = summarize(c, *(f"--device={name}" for name in devices.split()))
    assert sum(s["attribution"].values()) == 4 * KIB


def test_a_file_renamed_into_the_pattern_is_warned_of(stap2chakra):
    c = scenes.many_reads(1)
    c.file_name(MS, TABLE, "/srv/final", task=READER, renamed=True)
    done = stap2chakra("summary", "-", "--path", "final", input=bytes(c))
    assert b"leaves out what was done to /srv/db/table before its rename" in done.stderr
    assert not stap2chakra("summary", "-", "--path", "/srv", input=bytes(c)).stderr


def test_a_filter_that_keeps_nothing_warns(stap2chakra):
    done = stap2chakra("summary", "-", "--comm", "nobody", input=bytes(scenes.database()))
    assert done.stderr == b"stap2chakra: warning: no operation passed the filters\n"


@pytest.mark.parametrize(
    "options", ["--pid 201", "--comm helper", "--path /vm", "--device vdb", "--from 26ms --to 30ms"]
)
def test_dump_keeps_a_call_and_its_request(stap2chakra, options):
    done = stap2chakra("dump", "--json", "-", *options.split(), input=bytes(scenes.database()))
    events = map(json.loads, done.stdout.splitlines())
    kept = [e for e in events if e["event"].startswith(("call", "page", "bio", "rq", "commit"))]
    # The helper's entry; Q, G, I and D; the completion; its return.
    assert [e["time_ns"] // MS for e in kept] == [26, 27, 27, 27, 27, 28, 29]


def test_dump_keeps_the_completions_of_the_requests_that_it_keeps(stap2chakra):
    c = scenes.named()
    for id, task in enumerate((READER, WRITER)):
        c.async_submit(MS, task, "read", TABLE, id=id, size=KIB)
        c.async_done(2 * MS, id=id, result=task.tid)
    done = stap2chakra("dump", "--json", "-", "--pid=200", input=bytes(c))
    events = map(json.loads, done.stdout.splitlines())
    assert [e["result"] for e in events if e["event"] == "async_done"] == [200]
