# SPDX-License-Identifier: GPL-2.0-or-later
"""When a thread or a process ends, and when its number is someone else's."""

import json

import pytest
from lib.capture import Capture, File, Task
from lib.operations import Operations
from lib.scene_builder import SECOND

ALICE, BOB = Task(100), Task(200)
A = File(11)


@pytest.fixture
def c():
    capture = Capture()
    capture.thread(1, ALICE, "alice")
    capture.thread(1, BOB, "bob")
    return capture


@pytest.fixture
def calls(stap2chakra, tmp_path):
    return lambda c: Operations(stap2chakra, c.write(tmp_path / "run.iot")).select("call")


def test_a_reused_pid_is_another_process(c, stap2chakra, tmp_path):
    child = Task(300)
    for time, parent in (100, ALICE), (1000, BOB):
        c.fork(time, parent, child)
        c.call(time + 10, time + 20, child, "write", A, size=time, offset=0)
        c.task_exit(time + 30, child)
    rows = json.loads(stap2chakra("summary", c.write(tmp_path / "run.iot")).stdout)["processes"]
    found = sorted((row["write_bytes"], row["comm"], row["parent_pid"]) for row in rows)
    assert found == [(100, "alice", 100), (1000, "bob", 200)]


def test_a_tid_that_turns_up_in_another_process_is_a_new_thread(c, calls):
    """Neither the exit nor the fork was recorded."""
    for time, process in (100, ALICE), (200, BOB):
        c.call(time, time + 10, Task(300, process.tid), "write", A, size=1, offset=0)
    assert [(call["pid"], call["comm"]) for call in calls(c)] == [(100, "alice"), (200, "bob")]


def test_a_tid_that_a_fork_gives_out_again_is_a_new_thread(c, calls):
    """The first thread's exit was not recorded, and its call must not live on."""
    thread = Task(101, ALICE.tid)
    c.call_enter(100, thread, "fsync", A)
    c.fork(500, ALICE, thread)
    c.end_ns = SECOND
    assert [(call["incomplete"], call["duration_ns"]) for call in calls(c)] == [(True, 400)]


@pytest.mark.parametrize("later, comm", [(SECOND, "alice"), (60 * SECOND, None)])
def test_a_tid_that_exited_long_ago_is_a_new_thread(c, calls, later, comm):
    """A task still closes its files just after its exit event."""
    c.task_exit(100, ALICE)
    c.call(later, later + 10, ALICE, "close", A)
    assert [call["comm"] for call in calls(c)] == [comm]


def test_a_call_ends_unfinished_when_its_thread_exits(c, calls):
    c.call_enter(100, ALICE, "fsync", A)
    c.task_exit(500, ALICE)
    c.end_ns = SECOND
    assert [(call["incomplete"], call["duration_ns"]) for call in calls(c)] == [(True, 400)]
