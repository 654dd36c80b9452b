# SPDX-License-Identifier: GPL-2.0-or-later
"""Faults on mapped files, and calls that linger: the operations that end with their last sleep."""

import json

import pytest
from lib.capture import ALL_HOOKS, SCHED_HOOKS, Layer, Task
from lib.conversion import convert
from lib.operations import Operations
from lib.scene_builder import KIB, MIB, MS, PAGE, SECOND, US, Stage

IO_WAIT, STILL = 1, 4
FAULTING = "__schedule schedule io_schedule folio_wait_bit_common filemap_fault"
CLOSING = "__schedule schedule rpc_wait_bit_killable nfs4_do_close __fput task_work_run"
AROUND = 128 * KIB


@pytest.fixture
def s():
    return Stage(layers=Layer.ALL | Layer.SCHED | Layer.METADATA, hooks=ALL_HOOKS | SCHED_HOOKS)


def fault(s, offset, fetch=None, wait=2 * MS, timed=True, executable=False):
    """It reads around its page, unless fetch gives another range; and sleeps if wait is not 0."""
    if timed:
        s.capture.fault(s.now, s.app, s.data, executable=executable)
    s.capture.page(s.now, s.app, "fault", s.data, offset=offset)
    start, size = fetch or (max(offset - AROUND // 2, 0), AROUND)
    if size:
        s.request(s.now + US, wait or MS, s.app, s.data, start, size)
    if wait:
        s.capture.away(s.now + 2 * US, s.now + 2 * US + wait, s.app, FAULTING, flags=IO_WAIT)
    s.now += (wait or MS) + 10 * US


def test_a_fault_lasts_until_its_last_sleep_and_is_counted_apart_from_calls(
    s, stap2chakra, tmp_path
):
    fault(s, MIB)
    s.capture.call_end(s.now + 5 * SECOND, s.app)
    ops = Operations(stap2chakra, s.save(tmp_path))
    timed, request = ops.one("timed_fault"), ops.one("block")
    assert (timed["duration_ns"], timed["offset"], timed["path"]) == (
        2 * MS + 2 * US,
        MIB,
        "/srv/data",
    )
    assert ops.causes(request) == [(timed, "exact")] and request["background"]
    whole = convert(s.save(tmp_path)).summary
    (row,) = whole["processes"]
    assert (row["time_ns"], row["fault_ns"]) == (0, timed["duration_ns"])
    assert sum(row["reasons_ns"].values()) == row["fault_ns"]
    assert (whole["syscalls"], whole["timed_faults"]["count"], whole["stuck"]) == ({}, 1, [])


def test_a_fault_that_never_slept_is_only_an_instant(s, tmp_path):
    fault(s, MIB, wait=0)
    whole = convert(s.save(tmp_path)).summary
    assert (whole["faults"], whole["timed_faults"]["count"]) == (1, 0)
    assert whole["attribution"]["mmap_bytes"] == AROUND and not whole["loss"]["incomplete_calls"]


def test_a_fault_that_never_wakes_is_stuck(s, stap2chakra):
    s.capture.fault(s.now, s.app, s.data)
    s.capture.page(s.now, s.app, "fault", s.data, offset=MIB)
    s.request(s.now + US, 9 * SECOND, s.app, s.data, MIB, PAGE)
    s.capture.away(s.now + US, s.now + SECOND, s.app, FAULTING, flags=IO_WAIT | STILL)
    (finding,) = s.diagnosis(stap2chakra, "--to", "5s")["findings"]
    assert (finding["kind"], finding["path"], finding["comm"]) == ("stuck", "/srv/data", "app")


def test_a_fault_within_a_call_is_that_calls_wait(s, stap2chakra, tmp_path):
    start, target = s.now, s.file("/srv/copy")
    s.now += US
    fault(s, MIB, timed=False)
    fault(s, MIB + AROUND, timed=False)
    s.capture.call(start, s.now, s.app, "write", target, size=2 * AROUND, offset=0)
    ops = Operations(stap2chakra, s.save(tmp_path))
    write = ops.one("call")
    assert [wait["caused"] for wait in write["waits"]] == [True, True]
    assert write["breakdown_ns"]["data"] + write["breakdown_ns"]["queued"] == 4 * MS
    assert not ops.select("timed_fault") and not ops.select("block")[0]["background"]


def kinds(s, stap2chakra):
    return [finding["kind"] for finding in s.diagnosis(stap2chakra)["findings"]]


@pytest.mark.parametrize("executable, expected", [(False, ["wasted-readahead"]), (True, [])])
def test_scattered_touches_waste_what_is_read_around_them(s, stap2chakra, executable, expected):
    for i in range(1, 201):
        fault(s, i * MIB, executable=executable)
    assert kinds(s, stap2chakra) == expected


def test_scattered_touches_that_read_only_their_page_are_major_faults(s, stap2chakra):
    for i in range(1, 201):
        fault(s, i * MIB, fetch=(i * MIB, PAGE))
    assert kinds(s, stap2chakra) == ["major-faults"]


def test_a_mapping_that_is_read_on_from_its_middle_wastes_nothing(s, stap2chakra, tmp_path):
    """Only the first page of each stretch has a fault, which fetches the next stretch."""
    fault(s, MIB, fetch=(MIB, AROUND))
    for i in range(200):
        fault(s, MIB + i * AROUND + PAGE, fetch=(MIB + (i + 1) * AROUND, AROUND))
    assert kinds(s, stap2chakra) == []
    assert convert(s.save(tmp_path)).summary["files"][0]["readahead_unused_bytes"] == AROUND


@pytest.mark.parametrize(
    "option, names", [([], []), (["--all-calls"], ["block_read", "fault", "unlink"])]
)
def test_the_graph_has_faults_and_metadata_calls_only_on_request(
    s, stap2chakra, tmp_path, option, names
):
    fault(s, MIB)
    s.call(s.app, "unlink", None, US)
    stap2chakra("convert", *option, "-o", tmp_path / "run", s.save(tmp_path))
    dumped = stap2chakra("dump", "--json", tmp_path / "run.0.et").stdout.splitlines()
    nodes = [node for node in map(json.loads, dumped) if node.get("type") == "STORAGE_NODE"]
    assert sorted(node["name"] for node in nodes) == names
    assert "unknown-value" not in stap2chakra("check", tmp_path / "run.0.et").stdout


@pytest.mark.parametrize("ending", ["end", "call", "exit", "gap", "nothing"])
def test_a_close_includes_the_sleeps_that_it_put_off_and_no_more(s, stap2chakra, tmp_path, ending):
    c, start, later = s.capture, s.now, s.now + 3 * SECOND
    c.call_enter(start, s.app, "close", s.data)
    c.call_exit(start + US, s.app, elapsed=US, lingers=True)
    c.away(start + 2 * US, start + 80 * MS, s.app, CLOSING)
    c.end_ns = later + SECOND
    if ending == "end":
        c.call_end(later, s.app)
    elif ending == "call":
        c.call(later, later + US, s.app, "fsync", s.data)
    elif ending == "exit":
        c.task_exit(later, s.app)
    elif ending == "gap":
        c.drop(later, 3)
    close = Operations(stap2chakra, s.save(tmp_path)).one("call", syscall="close")
    assert (close["duration_ns"], close["incomplete"], close["unsure"]) == (80 * MS, False, False)
    assert close["reasons_ns"]["network"] == 80 * MS - 2 * US


def test_a_read_that_lingers_keeps_its_result_and_its_hits(s, stap2chakra, tmp_path):
    s.capture.call_enter(s.now, s.app, "read", s.data, size=PAGE, offset=0)
    s.capture.call_exit(s.now + US, s.app, elapsed=US, result=PAGE, lingers=True)
    s.request(s.now + MS, MS, s.process("other"), s.data, 0, PAGE)
    read = Operations(stap2chakra, s.save(tmp_path)).one("call")
    assert (read["duration_ns"], read["cache_hit_bytes"], read["waits"]) == (US, PAGE, [])


def test_wasted_readahead_is_theirs_who_faulted_and_not_the_busiest_users(s, stap2chakra):
    for i in range(40):
        fault(s, (i + 1) * 8 * MIB)
    s.capture.call_end(s.now, s.app)
    other = Task(900)
    s.capture.call_enter(s.now, other, "fsync", s.data)
    s.capture.call_exit(s.now + SECOND, other, elapsed=SECOND)
    s.now += SECOND
    found = s.diagnosis(stap2chakra)["findings"]
    assert [f["pid"] for f in found if f["kind"] == "wasted-readahead"] == [s.app.tid]
