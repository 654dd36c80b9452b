# SPDX-License-Identifier: GPL-2.0-or-later
"""What the block layer does to a request, as blktrace records it, gives the right totals."""

import pytest
from lib.blktrace import SDA, Trace
from lib.conversion import convert, events

VOLUME, PARTITION = 253 << 20, SDA + 2


def disk(t, dev="8,0"):
    return convert("-", input=bytes(t)).device(dev)


def totals(row):
    return row["count"], row["bytes"], row["device_ns"]["sum"], row["total_ns"]["sum"]


def steps(t, flags, *rows, **keywords):
    """Each row is a time, an action, a sector and a number of sectors."""
    for time, action, sector, sectors in rows:
        t.event(time, action, flags, sector=sector, size=512 * sectors, pid=100, **keywords)
    return t


def test_only_issues_and_completions_give_device_time_alone():
    read = disk(steps(Trace(), "R", (100, "D", 8, 8), (400, "C", 8, 8)))["read"]
    assert (read["count"], read["bytes"], read["device_ns"]["average"]) == (1, 4096, 300)
    assert read["queue_ns"]["average"] is None


@pytest.mark.parametrize("completed", [0, 50])
def test_requests_without_completions_are_counted_apart(completed):
    t = Trace()
    for n in range(100):
        done = n % 2 and completed
        t.io(1000 * n, 1000 * n + 501 if done else None, "R", sector=8 * (n % 10), size=4096)
    result = convert("-", input=bytes(t))
    assert totals(result.device("8,0")["read"])[:3] == (
        completed,
        4096 * completed,
        500 * completed,
    )
    assert result.loss["incomplete_requests"] == 100 - completed


def test_a_lost_completion_does_not_lengthen_the_next_request_for_its_sector():
    t = Trace()
    t.io(0, None, "R", sector=8, size=4096)
    t.io(10**9, 10**9 + 501, "R", sector=8, size=4096)
    assert totals(disk(t)["read"]) == (1, 4096, 500, 501)


def flush(t, issue, complete):
    t.event(issue, "D", "FR")
    t.event(complete, "C", "FR", sector=2**64 - 1)


@pytest.mark.parametrize("issued_as", ["WS", "WSU"])
def test_a_flush_and_fua_write_is_one_write_that_ends_at_its_last_completion(issued_as):
    t = steps(Trace(), "FWSU", (0, "Q", 800, 8), (1, "G", 800, 8))
    flush(t, 10, 100)
    steps(t, issued_as, (110, "D", 800, 8), (300, "C", 800, 8), (900, "C", 800, 0))
    if issued_as == "WS":
        flush(t, 310, 890)
    row = disk(t)
    assert totals(row["write"]) == (1, 4096, 790, 900)
    assert row["flush"]["count"] == (2 if issued_as == "WS" else 1)
    assert row["read"]["count"] == 0


def test_an_empty_flush_is_one_flush_and_no_write():
    t = steps(Trace(), "FWS", (0, "Q", 0, 0), (1, "G", 0, 0))
    flush(t, 10, 100)
    row = disk(steps(t, "WS", (101, "C", 0, 0)))
    assert totals(row["flush"])[:3] == (1, 0, 90)
    assert row["write"]["count"] == row["read"]["count"] == 0


def test_an_empty_flush_counts_where_the_kernel_leaves_flush_requests_out():
    t = steps(Trace(), "R", (0, "Q", 8, 8), (1, "D", 8, 8), (2, "C", 8, 8))
    steps(t, "FWS", (10, "Q", 0, 0), (11, "G", 0, 0))
    row = disk(steps(t, "WS", (110, "C", 0, 0)))
    assert (row["flush"]["count"], row["flush"]["total_ns"]["sum"]) == (1, 100)
    assert row["flush"]["device_ns"]["count"] == row["write"]["count"] == 0


@pytest.mark.parametrize("recorded_size", [8192, 12288], ids=["front piece", "whole bio"])
def test_a_split_counts_each_byte_once(recorded_size):
    t = steps(Trace(), "W", (0, "Q", 100, 24))
    t.split(1, "W", sector=100, size=recorded_size, at=116)
    steps(t, "W", (2, "G", 100, 16), (3, "G", 116, 8), (10, "D", 100, 16), (20, "D", 116, 8))
    steps(t, "W", (110, "C", 100, 16), (220, "C", 116, 8))
    assert totals(disk(t)["write"]) == (2, 12288, 100 + 200, 110 + 220)


def test_a_requeued_request_counts_once_and_from_its_last_issue():
    rows = [(time, action, 8, 8) for time, action in zip(range(0, 800, 100), "QGDRDRDC")]
    read = disk(steps(Trace(), "R", *rows))["read"]
    assert (*totals(read), read["requeues"]) == (1, 4096, 100, 700, 2)


def test_front_and_back_merges_make_one_request():
    t = steps(Trace(), "W", (0, "Q", 16, 8), (1, "G", 16, 8), (10, "Q", 24, 8), (11, "M", 24, 8))
    steps(t, "W", (20, "Q", 8, 8), (21, "F", 8, 8), (30, "I", 8, 24), (40, "D", 8, 24))
    assert totals(disk(steps(t, "W", (140, "C", 8, 24)))["write"]) == (1, 12288, 100, 140)


def test_merged_requests_without_completions_stay_within_the_cap_on_bios():
    t, requests, bios = Trace(), 1100, 128
    for n in range(requests):
        queued = ((1000 * n + i, "Q", 2000 * n + 8 * i, 8) for i in range(bios))
        steps(t, "W", *queued, (1000 * n + 500, "D", 2000 * n, 8 * bios))
    result = convert("-", input=bytes(t))
    assert result.device("8,0")["write"]["incomplete"] == requests
    assert result.summary["loss"]["complete"]


def test_a_request_that_completes_in_parts_counts_once():
    rows = (0, "Q", 8, 16), (10, "D", 8, 16), (50, "C", 8, 4), (110, "C", 12, 12)
    assert totals(disk(steps(Trace(), "R", *rows))["read"]) == (1, 8192, 100, 110)


def test_a_write_and_a_later_read_of_one_sector_are_never_matched():
    t = Trace()
    t.io(0, None, "W", sector=8, size=4096)
    row = disk(steps(t, "R", (90 * 10**9, "C", 8, 8)))
    assert (row["write"]["count"], row["write"]["incomplete"]) == (0, 1)
    assert (row["read"]["count"], row["read"]["device_ns"]["count"]) == (1, 0)


@pytest.mark.parametrize("volume_traced", [False, True])
@pytest.mark.parametrize("to", [PARTITION, SDA], ids=["to the partition", "to the disk"])
def test_a_volume_on_a_partition_is_one_io(to, volume_traced):
    t = Trace()
    if volume_traced:
        steps(t, "W", (0, "Q", 80, 8), (500, "C", 80, 8), dev=VOLUME)
    t.remap(10, "W", sector=2128, size=4096, source=VOLUME, source_sector=80, to=to)
    t.remap(11, "W", sector=9128, size=4096, source=PARTITION, source_sector=2128, to=SDA)
    t.io(20, 421, "W", sector=9128, size=4096)
    result = convert("-", input=bytes(t))
    assert totals(result.device("8,0")["write"]) == (1, 4096, 400, 401)
    assert [p["device_write_bytes"] for p in result.summary["processes"]] == [4096]
    if volume_traced:
        row = result.device("253,0")
        assert row["stacked"] and (row["write"]["count"], row["write"]["total_ns"]["sum"]) == (
            1,
            500,
        )
    (remap,) = (e for e in events("-", input=bytes(t)) if e["event"] == "bio_remap")
    assert (remap["from_dev"], remap["from_sector"], remap["sector"]) == ("253,0", 80, 9128)


def test_a_discard_is_not_a_write():
    t = Trace()
    t.io(0, 101, "WD", sector=2048, size=2**31)
    row = disk(t)
    assert totals(row["discard"]) == (1, 2**31, 100, 101) and row["write"]["count"] == 0


def test_an_error_is_a_positive_errno_and_moves_no_bytes():
    t = Trace()
    t.io(0, 101, "R", sector=8, size=4096, error=5)
    read = disk(t)["read"]
    assert (read["count"], read["errors"], read["bytes"]) == (1, 1, 0)
    assert events("-", input=bytes(t))[-1]["error"] == 5


def test_categories_become_the_kernels_flags_and_only_queueing_has_a_thread():
    t = Trace()
    for n, flags in enumerate(["RA", "RM", "WS", "WU", "FW", "WD"]):
        t.io(10 * n, None, flags, sector=8 * n, size=4096, pid=77)
    found = events("-", input=bytes(t))
    opfs = [1 << 19, 1 << 12, 1 | 1 << 11, 1 | 1 << 17, 1 | 1 << 18, 3]
    assert [e["opf"] for e in found if e["event"] == "bio_queue"] == opfs
    assert {(e["event"], e.get("pid")) for e in found} == {
        ("bio_queue", 77),
        ("rq_get", None),
        ("rq_issue", None),
    }


ARRAY = 9 << 20


def test_an_array_that_hands_its_bios_down_has_no_completions_and_its_disk_no_queueing():
    t = Trace()
    for start in 0, 1000:
        steps(t, "W", (start, "Q", 80, 8), dev=ARRAY)
        t.remap(start + 10, "W", sector=2128, size=4096, source=ARRAY, source_sector=80, to=SDA)
        steps(t, "W", *((start + time, a, 2128, 8) for time, a in zip((20, 30, 430), "GDC")))
    result = convert("-", input=bytes(t))
    assert totals(result.device("8,0")["write"]) == (2, 8192, 800, 840)
    assert totals(result.device("9,0")["write"]) == (2, 8192, 860, 860)
    assert [(p["pid"], p["device_write_bytes"]) for p in result.summary["processes"]] == [
        (100, 8192)
    ]


@pytest.mark.parametrize("disk_traced", [False, True])
def test_the_pieces_of_an_arrays_bio_count_once(disk_traced):
    t = steps(Trace(), "W", (0, "Q", 0, 384), dev=ARRAY)
    for n in range(3 * disk_traced):
        t.remap(
            10 + n, "W", sector=512 * n, size=65536, source=ARRAY, source_sector=128 * n, to=SDA
        )
        t.io(20 + n, 400, "W", sector=512 * n, size=65536)
    steps(t, "W", (500, "C", 128, 128), (600, "C", 0, 128), (700, "C", 256, 128), dev=ARRAY)
    row = disk(t, "9,0")["write"]
    assert (totals(row), row["incomplete"]) == ((1, 196608, 700, 700), 0)
