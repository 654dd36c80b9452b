# SPDX-License-Identifier: GPL-2.0-or-later
"""Large workloads stay right, and past a cap the answer is unknown and the cap is named."""

import json

import pytest
from lib.capture import File, Opf, Range, Task
from lib.scene_builder import MIB, MS, PAGE, US, AppScene


@pytest.fixture
def s():
    return AppScene(frame_bytes=60000)


def summary_and_spots(stap2chakra, scene, tmp_path):
    path = scene.save(tmp_path)
    spots = json.loads(stap2chakra("report", "--json", path).stdout)["blind_spots"]
    return json.loads(stap2chakra("summary", path).stdout), spots


def written_by(summary):
    return {
        p["comm"]: p["device_write_bytes"] for p in summary["processes"] if p["device_write_bytes"]
    }


def test_scattered_dirty_pages_keep_their_owner(s, stap2chakra, tmp_path):
    count, bystander = 270_000, s.process("bystander")
    for i in range(count):
        s.capture.page(MS + i, s.app, "dirty", s.data, offset=2 * i * PAGE)
    s.now = 2 * MS
    s.write(bystander, s.data, PAGE)
    s.fsync(bystander, s.data, offset=PAGE, data=MS)
    flusher = s.process("kworker/u4:0", kernel=True)
    for i in range(0, count, 1000):
        s.request(s.now + i, MS, flusher, s.data, 2 * i * PAGE, PAGE, opf=Opf.WRITE)
    summary, _ = summary_and_spots(stap2chakra, s, tmp_path)
    assert written_by(summary) == {"app": count // 1000 * PAGE, "bystander": PAGE}
    assert (summary["caps"], summary["inferred_bytes"]) == ({}, 0)


def test_a_forgotten_dirtier_is_unknown(s, stap2chakra, tmp_path):
    s.write(s.app, s.data, 0)
    for ino in range(100, 100 + 262_144 + 200):
        s.capture.page(s.now, s.app, "delete", File(ino))
    s.now += MS
    s.fsync(s.process("bystander"), s.data, data=MS)
    summary, spots = summary_and_spots(stap2chakra, s, tmp_path)
    assert summary["attribution"]["unknown_bytes"] == PAGE and "bystander" not in written_by(
        summary
    )
    assert summary["caps"] == {
        "files": {"limit": 262_144, "count": summary["loss"]["evicted_files"]}
    }
    assert any(spot.startswith("The limit of 262,144 files was passed") for spot in spots)


@pytest.mark.parametrize("before_the_bio", [False, True])
def test_every_waiter_on_one_page_misses(s, stap2chakra, tmp_path, before_the_bio):
    count = 3000
    for i in range(count):
        start = MS + i + (0 if before_the_bio else 10 * US)
        s.capture.call(start, 9 * MS, Task(1000 + i, 100), "pread64", s.data, offset=0, size=PAGE)
    s.request(MS + 5 * US, 5 * MS, Task(1000, 100), s.data, 0, PAGE)
    summary, _ = summary_and_spots(stap2chakra, s, tmp_path)
    (file,) = summary["files"]
    assert (file["read_bytes"], file["cache_hit_bytes"]) == (count * PAGE, 0)
    assert summary["syscalls"]["pread64"]["breakdown_ns"]["data"] > count * 4990 * US


def test_among_many_readers_each_waits_for_just_the_bios_that_it_overlaps(s, stap2chakra, tmp_path):
    sizes = 100, PAGE, 5 * PAGE, MIB, 40 * MIB
    reads = [(i * 9973 % 20000 * 1000, sizes[i % len(sizes)]) for i in range(500)]
    bios = [(i * 61 * PAGE, (1 + i % 40) * PAGE) for i in range(80)]
    for i, (offset, size) in enumerate(reads):
        s.capture.call(
            MS + i, 9 * MS, Task(1000 + i, 100), "pread64", s.data, offset=offset, size=size
        )
    for i, (offset, size) in enumerate(bios):
        s.capture.request(2 * MS + i, 3 * MS + i, s.app, sector=offset // 512, size=size,
                          ranges=[Range(s.data, offset, size)])  # fmt: skip
    dumped = stap2chakra("dump", "--operations", s.save(tmp_path)).stdout.splitlines()
    calls = [op for op in map(json.loads, dumped) if op["kind"] == "call"]
    assert len(calls) == len(reads)
    for call in calls:
        start, end = call["offset"], call["offset"] + call["size_bytes"]
        needed = [o // 512 for o, size in bios if o < end and start < o + size]
        assert [wait["sector"] for wait in call["waits"]] == needed


def test_a_lineage_that_is_cut_is_named(s, stap2chakra, tmp_path):
    for depth in range(300):
        s.capture.fork(MS + depth, Task(100 + depth), Task(101 + depth))
    summary, spots = summary_and_spots(stap2chakra, s, tmp_path)
    assert list(summary["caps"]) == ["ancestors"] and "--pid may miss descendants" in spots[-1]


def test_files_that_findings_forgot_are_named(s, stap2chakra, tmp_path):
    for i in range(4097):
        s.direct(s.app, "pread64", s.file(f"/srv/{i}"), 0)
    assert (
        "The limit of 4,096 files or processes"
        in summary_and_spots(stap2chakra, s, tmp_path)[1][-1]
    )


def test_written_files_that_data_operations_forgot_are_counted(s, stap2chakra, tmp_path):
    for i in range(16_384 + 10):
        s.call(s.app, "write", s.file(f"/srv/{i}"), US, offset=0, size=1)
    summary = stap2chakra("summary", "--checkpoint", "/ckpt/*", s.save(tmp_path)).stdout
    assert json.loads(summary)["caps"] == {"data_files": {"limit": 16_384, "count": 10}}
