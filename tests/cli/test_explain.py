# SPDX-License-Identifier: GPL-2.0-or-later
"""explain: which calls it chooses, and the tree that it draws for each."""

import errno
import json
import re

import pytest
from lib.capture import DISK, File, Kind, Layer, Mode, Opf, dev
from lib.scene_builder import JOURNAL_THREAD, KIB, MIB, MS, PAGE, US, AppScene, Scene


@pytest.fixture
def s():
    return AppScene()


@pytest.fixture
def explain(stap2chakra, tmp_path):
    return lambda scene, *args: stap2chakra("explain", scene.save(tmp_path), *args).stdout


def durations(text):
    return re.findall(r"^\S.*: (.*)$", text, re.MULTILINE)


def steps(text):
    """The lines of the first tree, without their times."""
    return [line[31:] for line in text.split("\n\n")[0].split("[LINK]\n")[1].splitlines()]


def reads(s, *waits_ms):
    for i, wait in enumerate(waits_ms):
        s.miss(s.app, s.data, i * MIB, wait=wait * MS)


def test_a_sync_shows_its_data_commit_and_flush(s, explain):
    s.fsync(s.app, s.data, data=MS, journal=6 * MS, flush=3 * MS)
    assert explain(s).splitlines() == [
        "fsync /srv/data: 10.0 ms",
        "  id 1, at 0.001000s, by app (pid 100)",
        "  journal 6.00 ms, flush 3.00 ms, data 1.00 ms, unexplained 2.00 us",
        "      START     TOOK   QUEUED  STEP [LINK]",
        "   +1.00 us  1.00 ms        -  |- sda write 4.00 KiB, sector 25165824 [exact]",
        "   +1.00 ms  6.00 ms        -  |- sda journal write 4.00 KiB, sector 2048 [exact]",
        "   +7.00 ms  3.00 ms        -  `- sda flush [inferred]",
    ]


def test_a_read_goes_through_its_pages(s, explain):
    s.miss(s.app, s.data, 0, 8 * KIB)
    assert steps(explain(s)) == [
        "`- pages cached 8.00 KiB at byte 0 [exact]",
        "   `- sda read 8.00 KiB, sector 25165824 [exact]",
    ]


def test_a_request_goes_through_stacked_devices(s, explain):
    c, top, at = s.capture, dev(253, 0), s.now + US
    c.disk_name(2, "dm-0", top, bio_based=True, stacked=True)
    bio = c.bio_queue(at, s.app, sector=8, size=PAGE, disk=top)
    clone = c.new_id()
    c.block(Kind.BIO_REMAP, at + 1, top, 8, sector=2056, size=PAGE, id=clone, disk=DISK, task=s.app)
    c.bio_queue(at + 2, s.app, sector=2056, size=PAGE, id=clone)
    request = c.rq_issue(at + 2 + 2 * MS, sector=2056, size=PAGE, bios=[clone])
    c.rq_complete(at + 2 + 3 * MS, id=request, sector=2056, size=PAGE)
    c.bio_complete(at + 3 + 3 * MS, id=bio, disk=top)
    s.call(s.app, "pread64", File(12, top), 4 * MS, offset=0, size=PAGE, mode=Mode.DIRECT)
    text = explain(s)
    assert steps(text) == [
        "`- dm-0 read 4.00 KiB, sector 8 [exact]",
        "   `- sda read 4.00 KiB, sector 2056 [exact]",
    ]
    assert " 3.00 ms  2.00 ms     `- sda" in text


def test_writeback_long_after_a_write_is_still_its_own(s, explain):
    s.write(s.app, s.data, 0, pause=MS)
    s.request(5000 * MS, MS, JOURNAL_THREAD, s.data, 0, PAGE, opf=Opf.WRITE)
    assert "+5.00 s  1.00 ms        -     `- sda writeback write" in explain(s)


def test_io_of_another_process_is_marked(s, explain):
    other, start = s.process("scan"), s.now
    s.miss(other, s.data, 0, wait=10 * MS)
    s.capture.call(start + 4 * MS, s.now, s.app, "pread64", s.data, offset=0, size=PAGE)
    text = explain(s, "--pid", 100)
    assert "-4.00 ms  10.0 ms" in text and "only waited for, counted to scan (pid 101)]" in text


def test_the_process_ahead_in_the_queue_is_named(s, explain):
    s.request(s.now, 5 * MS, s.process("backup"), s.file("/bulk"), 0, MIB, cached=False)
    s.direct(s.app, "pread64", s.data, 0, wait=6 * MS)
    assert "sda already had 1.00 MiB in 1 bio of others, most of it from backup" in explain(s)


def test_a_little_io_ahead_in_the_queue_is_not_blamed(s, explain):
    s.request(s.now, 5 * MS, s.process("other"), s.file("/small"), 0, PAGE, cached=False)
    s.direct(s.app, "pread64", s.data, 0, wait=6 * MS)
    assert "already had" not in explain(s)


def test_bios_that_share_a_request_below_say_so(s, explain):
    c, top, at = s.capture, dev(253, 0), s.now + US
    c.disk_name(2, "dm-0", top, bio_based=True, stacked=True)
    clones = []
    for sector in 8, 16:
        place = {"sector": sector, "size": PAGE}
        bio = c.bio_queue(at, s.app, disk=top, **place)
        clones.append(c.new_id())
        c.block(Kind.BIO_REMAP, at, top, sector, id=clones[-1], task=s.app, **place)
        c.bio_queue(at, s.app, id=clones[-1], **place)
        c.bio_complete(at + 2 * MS, id=bio, disk=top)
    request = c.rq_issue(at, sector=8, size=2 * PAGE, bios=clones)
    c.rq_complete(at + MS, id=request, sector=8, size=2 * PAGE)
    s.call(s.app, "pread64", File(12, top), 4 * MS, offset=0, size=2 * PAGE, mode=Mode.DIRECT)
    assert steps(explain(s)) == [
        "|- dm-0 read 4.00 KiB, sector 8 [exact]",
        "|  `- sda read 8.00 KiB, sector 8 [exact]",
        "`- dm-0 read 4.00 KiB, sector 16 [exact, merged with a neighbour]",
    ]


def test_both_halves_of_a_copy_are_one_tree(s, explain):
    c, target = s.capture, s.file("/srv/copy")
    s.miss(s.app, s.data, MIB)
    c.call_enter(s.now, s.app, "copy_file_range", s.data, offset=0, size=PAGE)
    c.call_target(s.now, s.app, target, offset=8 * KIB)
    s.request(s.now + US, 2 * MS, s.app, s.data, 0, PAGE)
    c.page(s.now + 3 * MS, s.app, "dirty", target, offset=8 * KIB)
    c.call_exit(s.now + 4 * MS, s.app, elapsed=4 * MS, result=PAGE)
    text = explain(s)
    assert durations(text) == ["4.00 ms", "1.00 ms"]
    assert "sda read" in steps(text)[0] and "pages dirtied 4.00 KiB at byte 8192" in steps(text)[1]


def test_failures_and_unfinished_calls_are_plain(s, explain):
    s.direct(s.app, "pread64", s.data, 0, error=errno.EIO)
    s.capture.call_enter(s.now, s.app, "fsync", s.data)
    s.capture.end_ns = s.now + 2000 * MS
    hung, failed = explain(s).split("\n\n")
    assert "unfinished after 2.00 s" in hung and failed.count("FAILED: Input/output error") == 2


def test_the_slowest_come_first(s, explain):
    reads(s, 3, 9, 1, 7, 5, 8, 2)
    assert durations(explain(s)) == [f"{ms}.00 ms" for ms in (9, 8, 7, 5, 3)]
    assert durations(explain(s, "--slowest", 1)) == ["9.00 ms"]


def test_a_call_is_chosen_by_the_summarys_id_under_any_filter(s, explain, stap2chakra, tmp_path):
    reads(s, 3, 9, 1)
    chosen = json.loads(stap2chakra("summary", s.save(tmp_path)).stdout)["slowest"][2]["id"]
    assert durations(explain(s, "--id", chosen)) == ["1.00 ms"]
    assert durations(explain(s, "--id", chosen, "--from", "10ms")) == ["1.00 ms"]


def test_a_call_is_chosen_by_time(s, explain):
    reads(s, 3, 9, 1)
    assert durations(explain(s, "--at", "2ms")) == ["3.00 ms"]
    assert explain(s, "--at", "1s") == "There is no call in progress at that time.\n"


@pytest.mark.parametrize(
    "args, status, cause",
    [(["--id", 999], 1, "scene.iot: no call has id 999"), (["--id", 0], 2, "from 1 up")]
    + [(["--slowest", n], 2, "from 1 to 1000") for n in (0, 1001)],
)
def test_a_wrong_choice_is_refused(s, stap2chakra, tmp_path, args, status, cause):
    assert cause in stap2chakra("explain", s.save(tmp_path), *args, status=status).stderr


def long_sync(s, requests, slow):
    at = s.now + US
    for i in range(requests):
        took = 50 * US if i == slow else US
        s.request(at, took, s.app, s.data, i * PAGE, PAGE, opf=Opf.WRITE | Opf.SYNC)
        at += took
    s.capture.flush(at, at + US // 2, s.app)
    s.call(s.app, "fsync", s.data, at + MS + US - s.now)


def test_a_large_tree_shows_its_longest_steps_and_its_flush_and_counts_the_rest(s, explain):
    long_sync(s, 300, slow=200)
    assert steps(explain(s, "--steps", 2, "--unfold")) == [
        f"|- sda write 4.00 KiB, sector {25165824 + 200 * 8} [exact]",
        "|- sda flush [inferred]",
        "`- and 299 more requests",
    ]


def test_a_full_tree_says_so_and_keeps_the_flush(s, explain):
    long_sync(s, 500, slow=0)
    flush, rest = steps(explain(s, "--slowest", 1000, "--steps", 1))
    assert "flush" in flush and rest.startswith("`- and over ")


def test_block_only_input_gives_the_slowest_requests(explain):
    s = Scene(layers=Layer.BLOCK)
    s.capture.request(MS, 5 * MS, s.process("app"), sector=64, size=PAGE, issue=2 * MS)
    text = explain(s)
    assert text.startswith("sda read 4.00 KiB, sector 64: 4.00 ms\n")
    assert "queued 1.00 ms, on the device 3.00 ms" in text
