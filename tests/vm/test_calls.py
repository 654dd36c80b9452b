# SPDX-License-Identifier: GPL-2.0-or-later
"""Calls and names, against what the workloads say that they did."""

import errno
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from lib.operations import Operations
from lib.traced import Traced, said
from vm.harness import cache

pytestmark = pytest.mark.every_architecture

SCRIPT = """
    make_fs ext4 $DISK1 /mnt/a
    make_fs xfs $DISK2 /mnt/b
    cd /mnt/a
    head -c 8192 /dev/zero >early
    exec 9<early
    mkdir lower upper work merged
    echo old >lower/copied
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged
    echo 0 >/proc/sys/vm/dirty_writeback_centisecs
    head -c 65536 /dev/zero >unopened

    trace_start /mnt/b/run.iot
    calls | cat >$OUT/calls
    [ "$(uname -m)" != x86_64 ] || calls32
    metadata | cat >$OUT/metadata
    names | cat >$OUT/names
    indirect
    cd /mnt/b
    indirect
    if enable_io_uring; then
        fio --name=ring --ioengine=io_uring --rw=write --bs=12k --size=96k --iodepth=4 --direct=1 \\
            --fsync=4 --output-format=json --output=$OUT/fio.json
        touch $OUT/has_ring
    fi
    sync
    trace_stop
    cp run.iot $OUT
    stat -c %i /mnt/a/upper/moved >$OUT/upper_ino
"""

SCHEMA_OPS = {
    "OPEN": "open openat openat2 creat",
    "CLOSE": "close",
    "READ": "read readv",
    "WRITE": "write writev",
    "PREAD": "pread64 preadv preadv2",
    "PWRITE": "pwrite64 pwritev pwritev2",
    "FSYNC": "fsync",
    "FDATASYNC": "fdatasync",
    "SYNC_FILE_RANGE": "sync_file_range",
}
OP_OF = {call: op for op, calls in SCHEMA_OPS.items() for call in calls.split()}
MODE_DIRECT, MODE_SYNC, MODE_32_BIT = 1, 4, 16
NAME_DELETED, NAME_RENAMED = 1, 2
THREAD_TRACER = 2


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


@pytest.fixture(scope="module")
def run(out, stap2chakra):
    traced = Traced(stap2chakra, out / "run.iot")
    assert traced.summary["loss"]["complete"], traced.summary["loss"]
    return traced


def test_a_program_gets_exactly_the_nodes_of_the_calls_that_it_made(out, run):
    made = said(out / "calls")
    pids = {call["pid"] for call in made}
    (first,) = run.graph.select("FS", pathname="/mnt/a/no such file")
    nodes = [
        node
        for node in run.graph.select("FS")
        if node.attr["os_pid"] in pids and node.attr["start_ns"] >= first.attr["start_ns"]
    ]
    expected, found = defaultdict(list), defaultdict(list)
    for c in made:
        offset = None if c["offset"] < 0 else c["offset"]
        row = c["call"], OP_OF[c["call"]], c["path"].decode(), c["fd"], offset, c["size"]
        expected[c["tid"]].append((*row, c["result"]))
    for n in sorted(nodes, key=lambda node: node.attr["start_ns"]):
        has_offset = n.op not in ("OPEN", "CLOSE", "FSYNC", "FDATASYNC")
        offset = n.offset if has_offset and not n.attr.get("offset_unknown") else None
        row = n.attr["syscall"], n.op, n.pathname, n.fd, offset, n.size_bytes
        found[n.attr["os_tid"]].append((*row, n.attr["result"]))
    assert found == expected
    assert {row[1] for rows in expected.values() for row in rows} == set(SCHEMA_OPS)
    failed = {-call["result"] for call in made if call["result"] < 0}
    assert failed == {errno.ENOENT, errno.ENOTDIR, errno.EEXIST, errno.EBADF}


def test_a_program_gets_exactly_the_metadata_calls_that_it_made(guest, out, run, stap2chakra):
    made = said(out / "metadata")
    calls = Operations(stap2chakra, run.path).select("call", op="metadata", pid=made[0]["pid"])
    found = [
        (
            op["syscall"],
            "|".join(filter(None, (op["path"], op.get("second_path")))),
            op["fd"],
            op["offset"],
            op["size_bytes"],
            op["result"],
        )
        for op in calls[[op["syscall"] for op in calls].index("mkdirat") :]
    ]
    expected = [
        (
            c["call"],
            c["path"].decode(),
            c["fd"],
            None if c["offset"] < 0 else c["offset"],
            c["size"],
            0 if c["call"] == "mmap" else c["result"],
        )
        for c in made
    ]
    assert found == expected
    table = (Path(__file__).parents[2] / "tapset/format_calls.stpm").read_text()
    layer = set(re.findall(r"CALL\(\d+, \w+, (\w+), METADATA", table))
    gcc = guest.built.architecture.gcc
    macros = cache.call(gcc, "-E", "-dM", "-include", "sys/syscall.h", "-")
    numbered = set(re.findall(r"#define SYS_(\w+)", macros))
    assert layer & numbered - {row[0] for row in found} <= {"fchmodat2", "faccessat2", "statx"}


def test_open_flags_are_kept(run):
    flags = [node.flags for node in run.graph.select("FS", op="OPEN", pathname="/mnt/a/log")]
    assert flags == [os.O_WRONLY | os.O_CREAT | os.O_APPEND, os.O_WRONLY | os.O_APPEND]


@pytest.mark.not_on("aarch64")
def test_a_32_bit_process_is_decoded_by_its_own_numbers(run):
    calls = [e for e in run.events("call_enter") if e["mode"] & MODE_32_BIT]
    assert [(e["call"], e["offset"], e["size"]) for e in calls] == [
        ("open", None, 0),
        ("write", 0, 100),
        ("writev", 100, 42),
        ("pwrite64", 2**32 + 16, 200),
        ("pread64", 2**32 + 32, 50),
        ("preadv", 2**32 + 64, 42),
        ("sync_file_range", 2**32 + 4096, 8192),
        ("ftruncate", None, 2**32 + 7),
        ("ftruncate", None, 9),
        ("fadvise64", 2**32 + 5, 2**33 + 6),
        ("fallocate", 2**32 + 4096, 512),
        ("fsync", None, 0),
        ("close", None, 0),
    ]
    results = [node.attr["result"] for node in run.graph.select("FS", pathname="/mnt/a/narrow")]
    assert results[1:] == [100, 42, 200, 50, 42, 0, 0, 0]
    assert run.summary["loss"]["unsupported_calls"] == 0


def identity(event):
    return event["dev"], event["ino"], event["generation"]


@pytest.fixture(scope="module")
def named_uses(out, run):
    """Each write of the names workload: what it said, its record, and the name then in force."""
    by_size = {call["size"]: call for call in said(out / "names")}
    names, uses = {}, []
    for event in run.all_events:
        if event["event"] == "file_name":
            names[identity(event)] = event
        elif event["event"] == "call_enter" and event["call"] == "pwrite64":
            if call := by_size.pop(event["size"], None):
                uses.append((call, event, names[identity(event)]))
    assert not by_size
    return uses


def use_of(named_uses, path):
    return next(use for use in named_uses if use[0]["path"] == path)


def test_each_use_has_the_name_that_the_process_knew(run, named_uses):
    text = [use for use in named_uses if use[0]["path"].isascii()]
    assert [name["path"] for _, _, name in text] == [call["path"].decode() for call, _, _ in text]
    assert max(len(name["path"]) for _, _, name in text) == 4095
    ((binary, _, _),) = (use for use in named_uses if use not in text)
    assert binary["path"] in run.path.read_bytes()


def test_a_deleted_file_is_marked_and_not_confused_with_its_inodes_next_holder(named_uses):
    _, doomed, _ = use_of(named_uses, b"/mnt/a/doomed")
    _, heir, _ = use_of(named_uses, b"/mnt/a/heir")
    assert identity(doomed) != identity(heir)
    marked = [call["path"] for call, _, name in named_uses if name["flags"] & NAME_DELETED]
    assert marked == [b"/mnt/a/doomed"]


@pytest.mark.parametrize(
    "old, new",
    [("checkpoint.tmp", "new/checkpoint"), ("merged/copied", "merged/moved")],
)
def test_a_rename_after_the_last_use_is_recorded(run, named_uses, old, new):
    _, use, _ = use_of(named_uses, f"/mnt/a/{old}".encode())
    last = [name for name in run.events("file_name") if identity(name) == identity(use)][-1]
    assert (last["path"], last["flags"]) == (f"/mnt/a/{new}", NAME_RENAMED)


def test_a_file_under_overlayfs_is_its_real_inode(out, named_uses):
    _, use, _ = use_of(named_uses, b"/mnt/a/merged/copied")
    _, neighbour, _ = use_of(named_uses, b"/mnt/a/heir")
    assert (use["dev"], use["ino"]) == (neighbour["dev"], int((out / "upper_ino").read_text()))


def test_a_process_in_a_namespace_has_both_pids_and_its_parent(run, named_uses):
    call, use, _ = use_of(named_uses, b"/srv/contained")
    thread = run.events("thread", tid=use["tid"])[0]
    assert (thread["namespace_pid"], call["pid"]) == (1, 1)
    assert thread["parent_pid"] == run.pid_of("names") != thread["pid"]


def test_a_file_that_is_only_written_back_is_named(run):
    (name,) = {identity(e) for e in run.events("file_name", path="/mnt/a/unopened")}
    ranges = [r for e in run.events("bio_queue") for r in e["ranges"] if identity(r) == name]
    assert sum(r["size"] for r in ranges) == 65536


def test_the_tracer_has_no_calls_but_its_dirty_pages_are_kept(run):
    (tracer,) = {e["pid"] for e in run.events("thread") if e["flags"] & THREAD_TRACER}
    assert run.events("thread", pid=tracer, process_comm="stapio")
    assert not run.events("call_enter", pid=tracer)
    capture = identity(run.events("file_name", path="/mnt/b/run.iot")[0])
    assert {identity(e) for e in run.events("page", op="dirty", pid=tracer)} >= {capture}
    assert run.summary["attribution"]["tracer_bytes"] > 0


@pytest.fixture(scope="module", params=["a", "b"], ids=["ext4", "xfs"])
def indirect(request, run):
    """The events of one run of that workload, with "from" or "to" as their file."""
    files = {}
    for name in "from", "to":
        opened = run.events("file_name", path=f"/mnt/{request.param}/{name}")[0]
        files[identity(opened)] = name
    mine = (e for e in run.all_events if e.get("pid") == opened["pid"])
    return [{**e, "file": files.get(identity(e)) if "generation" in e else None} for e in mine]


def test_a_copy_has_both_of_its_sides(indirect):
    copies = []
    for event in indirect:
        if event["event"] == "call_enter":
            enter = event
        elif event["event"] == "call_target":
            sides = enter["file"], enter["offset"], event["file"], event["offset"]
            copies.append((enter["call"], enter["size"], *sides))
    assert copies == [
        ("sendfile", 2000, "from", 1000, "to", 300),
        ("copy_file_range", 500, "from", 3000, "to", 20000),
        ("splice", 700, "from", 3500, None, None),
        ("splice", 700, None, None, "to", 20500),
    ]


def test_syncs_hidden_in_other_calls_are_recorded(indirect):
    syncs, calls = set(), []
    for event in indirect:
        if event["event"] == "call_enter":
            calls.append(event)
        elif event["event"] == "vfs" and event["op"] == "sync":
            syncs.add((calls[-1]["call"], event["file"], event["offset"], event["size"]))
    assert syncs == {("pwrite64", "to", 4096, 600), ("msync", "to", 8192, 4096)}
    assert [c["call"] for c in calls if c["mode"] & MODE_SYNC] == ["pwrite64"]
    assert [(c["call"], c["file"]) for c in calls if c["call"] in ("sync", "syncfs")] == [
        ("syncfs", "to"),
        ("sync", None),
    ]


def outcome(run, submit):
    later = (e for e in run.events("async_done", id=submit["id"]))
    return next(e["result"] for e in later if e["time_ns"] >= submit["time_ns"])


def test_libaio_requests_are_paired_with_their_results(run, indirect):
    requests = [e for e in indirect if e["event"] == "async_submit"]
    assert {(e["call"], e["file"], e["mode"]) for e in requests} == {
        ("io_submit", "from", MODE_DIRECT)
    }
    assert [(e["op"], e["offset"], e["size"], outcome(run, e)) for e in requests] == [
        ("write", 0, 4096, 4096),
        ("read", 12288, 8192, 8192),
        ("read", 24576, 12288, 8192),
    ]


def test_io_uring_requests_are_paired_with_their_results(out, run):
    if not (out / "has_ring").exists():
        pytest.skip("this kernel has no io_uring")
    requests = run.events("async_submit", call="io_uring_enter")
    writes = {(e["offset"], e["size"], outcome(run, e)) for e in requests if e["op"] == "write"}
    assert writes == {(n * 12288, 12288, 12288) for n in range(8)}
    done = Counter(op["op"] for op in run.operations.select("call", syscall="io_uring_enter"))
    assert done["write"] == 8
