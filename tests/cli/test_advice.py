# SPDX-License-Identifier: GPL-2.0-or-later
"""What a finding says to try fits its case."""

import errno

import pytest
from lib.capture import Layer, Opf
from lib.scene_builder import KIB, MIB, MS, PAGE, US, Stage


@pytest.fixture
def s():
    return Stage()


@pytest.fixture
def first(stap2chakra):
    def finding(scene, kind):
        found = scene.diagnosis(stap2chakra)["findings"][0]
        assert found["kind"] == kind
        return found

    return finding


@pytest.mark.parametrize("readers, reason", [(1, "data"), (9, "queued")])
def test_more_in_flight_is_not_for_a_full_queue(s, first, readers, reason):
    s.take_turns([(s.process("app"), s.data) for _ in range(readers)], 300 // readers)
    f = first(s, "small-requests")
    assert f["reason"] == reason
    assert ("more in flight" in f["advice"]) == (readers == 1)
    assert ("queue is full" in f["advice"]) == (readers > 1)


def test_nor_for_a_device_that_is_given_many_at_once(s, first):
    for i in range(320):
        s.request(
            s.now + i // 16 * 5 * MS, 5 * MS, s.app, s.data, (320 - i) * MIB, PAGE, cached=False
        )
    assert "in flight at once already" in first(s, "small-requests")["advice"]


def test_nor_for_writeback(s, first):
    flusher = s.process("kworker/u4:0", kernel=True)
    for i in range(300):
        s.write(s.app, s.data, (300 - i) * MIB)
        s.request(s.now, MS, flusher, s.data, (300 - i) * MIB, PAGE, opf=Opf.WRITE)
        s.now += MS
    f = first(s, "small-requests")
    assert f["comm"] == "app" and f["advice"].startswith("These are dirty pages")


def test_a_kernel_thread_is_not_told_what_to_do(first):
    s = Stage(layers=Layer.BLOCK)
    worker = s.process("kworker/0:2", kernel=True)
    for i in range(300):
        s.capture.request(s.now + i * MS, s.now + (i + 1) * MS, worker, sector=8 * i, size=PAGE)
    f = first(s, "small-requests")
    assert (f["pid"], f["comm"]) == (None, None) and "The kernel made these" in f["advice"]


@pytest.mark.parametrize(
    "comm, flags, culprit, advice",
    [
        ("backup", {}, True, "Limit that program"),
        ("app", {}, True, "Both are one program"),
        ("stapio", {"tracer": True}, True, "That is the tracer"),
        ("md0_resync", {"kernel": True}, False, "That is the kernel's own work"),
    ],
)
def test_only_another_program_is_to_be_limited(s, first, comm, flags, culprit, advice):
    s.behind(s.process(comm, **flags), 10, wait=10 * MS)
    f = first(s, "contention")
    assert f["culprit"] == ({"pid": 101, "comm": comm} if culprit else None)
    assert f["advice"].startswith(advice)


@pytest.mark.parametrize(
    "case, advice",
    [
        ("fsync", "Overwrite space"),
        ("fdatasync", "These already sync data only"),
        ("directory", "A directory's sync"),
        ("new files", "Most are syncs of one file after another"),
        ("sync", "These calls sync whole file systems"),
    ],
)
def test_overwriting_beforehand_is_only_for_a_file_that_is_synced_again(s, first, case, advice):
    directory = s.file("/srv", type="directory")
    for i in range(10):
        file = {"directory": directory, "new files": s.file(f"/srv/{i}"), "sync": None}
        name = case if "sync" in case else "fsync"
        s.fsync(s.app, file.get(case, s.data), journal=5 * MS, name=name)
    assert first(s, "sync-journal")["advice"].startswith(advice)


@pytest.mark.parametrize(
    "case, advice",
    [
        ("again", "more memory"),
        ("random", "Warm the cache"),
        ("small files", "from one small file to the next"),
        ("sequential", "read_ahead_kb"),
    ],
)
def test_more_memory_is_only_for_data_that_was_read_before(s, first, case, advice):
    for i in range(30):
        offset = {"random": (30 - i) * MIB, "sequential": i * PAGE}.get(case, 0)
        s.miss(s.app, s.file(f"/srv/{i}") if case == "small files" else s.data, offset)
        s.capture.page(s.now, s.app, "delete", s.data)
    text = first(s, "cache-misses")["advice"]
    assert advice in text and ("more memory" in text) == (case == "again")


@pytest.mark.parametrize(
    "count, size, fetch, advice",
    [(400, 100, None, "whole pages"), (31, PAGE, PAGE + 128 * KIB, "read_ahead_kb")],
)
def test_read_amplification_is_put_down_to_its_larger_cause(s, first, count, size, fetch, advice):
    s.scattered(count, size, fetch=fetch)
    assert advice in first(s, "read-amplification")["advice"]


@pytest.mark.parametrize(
    "call, error, advice, lost",
    [
        ("pread64", errno.EIO, "kernel's log", False),
        ("pwrite64", errno.EIO, "kernel's log", True),
        ("pwrite64", errno.ENOSPC, "Free some space", True),
        ("pread64", errno.ESTALE, "Open it again", False),
    ],
)
def test_an_error_gets_the_advice_for_its_cause(s, first, call, error, advice, lost):
    s.call(s.app, call, s.data, US, offset=0, size=PAGE, result=-error)
    text = first(s, "io-errors")["advice"]
    assert advice in text and ("data is lost" in text) == lost


@pytest.mark.parametrize("step, advice", [(100, "Buffer in"), (MIB, "scattered offsets")])
def test_a_buffer_is_only_for_tiny_calls_in_sequence(s, first, step, advice):
    for i in range(1000):
        s.call(s.app, "pread64", s.data, 30 * US, offset=i * step, size=100)
    assert advice in first(s, "tiny-calls")["advice"]
