# SPDX-License-Identifier: GPL-2.0-or-later
"""Each finding appears at the threshold that stap2chakra(1) states, and not below it."""

import errno

import pytest
from lib.capture import File, Kind, Layer, Opf, Task
from lib.scene_builder import KIB, MIB, MS, PAGE, SECOND, US, Scene, Stage, findings


@pytest.fixture
def s():
    return Stage()


@pytest.fixture
def report(stap2chakra, tmp_path):
    return lambda scene, *args: stap2chakra("report", scene.save(tmp_path), *args).stdout


@pytest.fixture
def found(report):
    return lambda scene, *args: findings(report(scene, *args))


@pytest.fixture
def kinds(found):
    return lambda scene: [f.kind for f in found(scene)]


def test_a_healthy_workload_has_none(s, report):
    log = s.file("/srv/log")
    for i in range(64):
        s.miss(s.app, s.data, i * MIB, MIB, wait=5 * MS)
        s.call(s.app, "pread64", s.data, 100 * US, offset=i * MIB, size=MIB)
        s.write(s.app, log, i * MIB, MIB)
    s.fsync(s.app, log, size=64 * MIB, data=300 * MS, journal=5 * MS, flush=30 * MS)
    assert report(s).endswith("\nNo findings.\n")


@pytest.mark.parametrize(
    "parts, kind, shares",
    [
        ({"journal": 6 * MS, "flush": 3 * MS}, "sync-journal", "journal 60%, flush 30%, data 10%"),
        ({"journal": 3 * MS, "flush": 6 * MS}, "sync-flush", "flush 60%, journal 30%, data 10%"),
    ],
)
def test_slow_syncs_are_named_after_their_larger_part(s, found, parts, kind, shares):
    s.commits(10, data=MS, **parts)
    [f] = found(s)
    assert (f.kind, f.cost) == (kind, "90.0 ms")
    assert f.title.endswith("syncs of /srv/data by app (pid 100)")
    assert f"10 syncs took 10.0 ms on average and up to 10.0 ms: {shares}." in f.text


@pytest.mark.parametrize(
    "count, data, journal, expected",
    [
        (8, MS, 10 * MS, True),
        (7, MS, 10 * MS, False),
        (1, MS, 250 * MS, True),
        (1, MS, 249 * MS, False),
        (8, 9 * MS, 10 * MS, True),
        (8, 10 * MS, 10 * MS, False),
        (10, MS, 2 * MS, True),
        (10, MS, 2 * MS - US, False),
    ],
)
def test_sync_thresholds(s, kinds, count, data, journal, expected):
    s.commits(count, data=data, journal=journal)
    assert kinds(s) == ["sync-journal"] * expected


@pytest.mark.parametrize(
    "seconds, pause_ms, expected",
    [(1, 20, True), (1, 19, False), (10, 100, True), (10, 99, False)]
    + [(500, 1000, True), (500, 999, False)],
)
def test_the_least_cost_follows_the_length_of_the_capture(kinds, seconds, pause_ms, expected):
    s = Stage(end_ns=seconds * SECOND)
    s.write(s.app, s.data, 0, pause=pause_ms * MS)
    assert kinds(s) == ["dirty-throttling"] * expected


def test_throttling_counts_the_paused_writes(s, found):
    for i in range(10):
        s.write(s.app, s.data, i * MIB, MIB, pause=50 * MS * (i % 2))
    [f] = found(s)
    assert f.title == "Dirty-page throttling of writes to /srv/data by app (pid 100)"
    assert f.cost == "250 ms" and "paused 5 of 10 writes, for up to 50.0 ms" in f.text


@pytest.mark.parametrize("count, expected", [(8, True), (7, False)])
def test_random_misses(s, found, count, expected):
    s.scattered(count, wait=5 * MS)
    assert [(f.title, f.cost, "at random offsets" in f.text) for f in found(s)] == [
        ("Cache misses on /srv/data by app (pid 100)", "40.0 ms", True)
    ] * expected


def test_a_second_sequential_pass_that_misses_is_a_finding(s, found):
    for _ in range(2):
        for i in range(16):
            s.miss(s.app, s.data, i * MIB, MIB, wait=5 * MS)
        s.capture.page(s.now, s.app, "delete", s.data, size=16 * MIB)
    [f] = found(s)
    assert (f.kind, f.cost) == ("cache-misses", "80.0 ms") and "had been read before" in f.text


def test_a_sequential_pass_without_readahead_is_a_finding(s, kinds):
    for i in range(30):
        s.miss(s.app, s.data, i * PAGE)
    assert kinds(s) == ["cache-misses"]


@pytest.mark.parametrize("count, kind", [(32, "wasted-readahead"), (31, "read-amplification")])
def test_four_mebibytes_of_unused_readahead(s, found, count, kind):
    s.scattered(count, fetch=PAGE + 128 * KIB)
    [f] = found(s)
    assert f.kind == kind and "/srv/data" in f.title and "Unsure" not in f.text


def test_readahead_that_is_used_is_not_wasted(s, kinds):
    for i in range(40, 0, -1):
        s.miss(s.app, s.data, i * MIB, fetch=256 * KIB)
        s.call(s.app, "pread64", s.data, 10 * US, offset=i * MIB + PAGE, size=128 * KIB)
    assert kinds(s) == ["cache-misses"]


def test_readahead_of_a_mapped_file_is_unsure(s, found):
    s.scattered(40, fetch=256 * KIB)
    s.capture.page(s.now, s.app, "fault", s.data, offset=MIB + PAGE)
    [f] = found(s)
    assert f.kind == "wasted-readahead" and "98% of that" in f.text and "Unsure" in f.text


@pytest.mark.parametrize(
    "count, size, kind",
    [(342, 1024, "read-amplification"), (341, 1024, "cache-misses"), (400, 1025, "cache-misses")],
)
def test_read_amplification_thresholds(s, kinds, count, size, kind):
    s.scattered(count, size)
    assert kinds(s) == [kind]


@pytest.mark.parametrize(
    "count, size, expected", [(342, 1024, True), (341, 1024, False), (400, 1025, False)]
)
def test_write_amplification_thresholds(s, found, count, size, expected):
    for i in range(count):
        s.write(s.app, s.data, i * PAGE, size)
    s.fsync(s.app, s.data, size=count * PAGE, data=100 * MS)
    assert [(f.title, f.cost, "4.0 times" in f.text) for f in found(s)] == [
        ("Write amplification on /srv/data by app (pid 100)", "75.0 ms", True)
    ] * expected


def test_reads_of_an_untraced_process_are_not_amplification(s, kinds):
    s.request(s.now, 100 * MS, s.process("untraced"), s.data, 100 * MIB, 8 * MIB)
    s.now += 101 * MS
    s.scattered(8, wait=5 * MS)
    assert kinds(s) == ["cache-misses"]


def test_a_journal_that_outweighs_the_data_is_amplification(s, found):
    s.commits(20, data=5 * MS, journal=2 * MS, commit_bytes=15 * PAGE)
    [f] = found(s)
    assert "16.0 times" in f.text and "Journal and metadata were 94%" in f.text
    assert f.cost == "40.0 ms"  # the commits; all of the data was asked for


def test_slow_commits_outrank_the_bytes_that_they_write(s, kinds):
    for i in range(20):
        s.write(s.app, s.data, i * PAGE, 100)
        s.fsync(s.app, s.data, offset=i * PAGE, data=MS, journal=2 * MS, commit_bytes=15 * PAGE)
    assert kinds(s) == ["sync-journal", "write-amplification"]


def test_pages_that_were_dirty_before_the_capture_are_not_amplification(s, kinds):
    s.write(s.app, s.data, 0)
    s.fsync(s.app, s.data, size=64 * MIB, data=100 * MS)
    assert kinds(s) == []


@pytest.mark.parametrize("call, word", [("pread64", "read"), ("pwrite64", "write")])
@pytest.mark.parametrize(
    "count, size, expected", [(256, 16 * KIB, True), (255, 16 * KIB, False), (256, 20 * KIB, False)]
)
def test_small_request_thresholds(s, found, call, word, count, size, expected):
    for i in range(count):
        s.direct(s.app, call, s.data, (count - i) * MIB, size)
    assert [(f.title, f.cost, "100% of them were at random" in f.text) for f in found(s)] == [
        (f"Many small {word} requests for /srv/data by app (pid 100)", "256 ms", True)
    ] * expected


def test_the_remainders_of_large_writes_are_not_small_requests(s, kinds):
    for i in range(300):
        c, first = s.capture, dict(sector=i * 4096, opf=Opf.WRITE)
        bio = c.bio_queue(s.now + US, s.app, size=132 * KIB, **first)
        for n, size in enumerate([128 * KIB, 4 * KIB]):
            where = dict(sector=first["sector"] + 256 * n, size=size, opf=Opf.WRITE)
            request = c.rq_issue(s.now + 2 * US, bios=[bio], **where)
            c.rq_complete(s.now + MS + n * MS, id=request, **where)
        s.call(s.app, "pwrite64", s.data, 3 * MS, offset=i * MIB, size=132 * KIB)
    assert kinds(s) == []


def test_a_log_whose_syncs_wait_only_for_data_is_healthy(s, kinds):
    s.commits(300, data=MS)
    assert kinds(s) == []


def test_small_sequential_requests_get_other_advice(s, found):
    for i in range(300):
        s.direct(s.app, "pread64", s.data, i * PAGE)
    assert "mostly sequential" in found(s)[0].text


@pytest.mark.parametrize(
    "count, size, expected", [(1000, 512, True), (999, 512, False), (1000, 513, False)]
)
def test_tiny_call_thresholds(s, found, count, size, expected):
    for i in range(count):
        s.call(s.app, "write", s.data, 30 * US, offset=i * size, size=size)
    assert [(f.title, f.cost) for f in found(s)] == [
        ("Many tiny writes to /srv/data by app (pid 100)", "30.0 ms")
    ] * expected


def quiet_reads(s, count):
    for i in range(count):
        s.direct(s.app, "pread64", s.data, i * MIB, wait=4 * MS)


def test_contention_names_the_other_process_and_costs_the_difference(s, found):
    quiet_reads(s, 8)
    s.behind(s.process("backup"), 10, wait=14 * MS)
    [f] = found(s)
    assert f.title == "Calls on /srv/data by app (pid 100) waited behind backup (pid 101)"
    assert f.cost == "100 ms" and "Unsure" not in f.text
    assert "1.00 MiB of other processes' I/O ahead on sda" in f.text
    assert "waited 14.0 ms on average, against 4.00 ms for the 8 that found less" in f.text


@pytest.mark.parametrize(
    "count, wait, ahead, expected",
    [
        (8, 8 * MS, 128 * KIB, True),
        (7, 8 * MS, 128 * KIB, False),
        (8, 8 * MS - US, 128 * KIB, False),
        (8, 8 * MS, 124 * KIB, False),
    ],
)
def test_contention_thresholds(s, kinds, count, wait, ahead, expected):
    quiet_reads(s, 8)
    s.behind(s.process("backup"), count, wait=wait, ahead=ahead)
    assert kinds(s) == ["contention"] * expected


def test_contention_with_nothing_to_compare_is_unsure_and_takes_the_blame_alone(s, found):
    s.behind(s.process("backup"), 300, wait=MS)
    [f] = found(s)
    assert (f.kind, f.cost) == ("contention", "300 ms") and "upper bound" in f.text


@pytest.mark.parametrize(
    "comm, size, kind",
    [
        ("app", PAGE, "small-requests"),
        ("app", 4 * PAGE, "contention"),
        ("scan", PAGE, "contention"),
    ],
)
def test_workers_of_one_program_that_do_alike_do_not_contend(s, kinds, comm, size, kind):
    other = s.process(comm)
    for i in range(20):
        for n in range(16):
            s.request(s.now, 5 * MS, other, s.data, (16 * i + n) * MIB, size, cached=False)
        s.direct(s.app, "pread64", s.data, i * PAGE, wait=6 * MS)
    assert kinds(s)[0] == kind


@pytest.mark.parametrize("role, kind", [("backend", "small-requests"), ("scanner", "contention")])
def test_a_process_with_another_role_is_no_such_worker(s, kinds, role, kind):
    other = s.process("app")
    s.capture.thread(s.now, s.app, "app", title="app: backend")
    s.capture.thread(s.now, other, "app", title=f"app: {role}")
    for i in range(20):
        for n in range(16):
            s.request(s.now, 5 * MS, other, s.data, (16 * i + n) * MIB, PAGE, cached=False)
        s.direct(s.app, "pread64", s.data, i * PAGE, wait=6 * MS)
    assert kinds(s)[0] == kind


def test_a_process_does_not_wait_behind_itself(s, kinds):
    s.behind(s.app, 20, wait=10 * MS)
    assert kinds(s) == []


@pytest.mark.parametrize("own", [False, True])
def test_waiting_for_large_writeback_is_contention_only_if_it_is_anothers(s, found, own):
    writer, flusher = s.app if own else s.process("backup"), Task(9)
    s.capture.thread(s.now, flusher, "kworker/u4:0", kernel=True)
    s.write(writer, s.data, 0, MIB)
    s.request(s.now, 300 * MS, flusher, s.data, 0, MIB, opf=Opf.WRITE)
    s.now += US
    s.call(s.app, "fsync", s.data, 300 * MS)
    titles = [f.title for f in found(s) if f.kind == "contention"]
    assert [title.endswith("behind backup (pid 101)") for title in titles] == [True] * (not own)


def test_errors_come_first_however_quick(s, found):
    s.commits(10, journal=100 * MS)
    s.direct(s.app, "pread64", s.file("/srv/bad"), 0, wait=US, error=errno.EIO)
    first, second = found(s)
    assert (first.title, second.kind) == ("I/O errors on /srv/bad by app (pid 100)", "sync-journal")
    assert "1 call failed (Input/output error). 1 request failed on sda" in first.text


@pytest.mark.parametrize(
    "error, expected", [(errno.ENOSPC, True), (errno.ENOENT, False), (errno.EROFS, False)]
)
def test_only_failures_of_the_storage_are_errors(s, kinds, error, expected):
    s.capture.open(s.now, s.now + US, s.app, None, "/srv/new", result=-error)
    assert kinds(s) == ["io-errors"] * expected


def test_a_request_that_would_rather_not_wait_is_no_error(s, kinds):
    s.direct(s.app, "pread64", s.data, 0, error=errno.EAGAIN)
    assert kinds(s) == []


def test_findings_are_ranked_by_cost_and_cut_at_top(s, report):
    s.scattered(10, wait=20 * MS)
    s.commits(10, s.file("/srv/wal"), flush=30 * MS)
    s.write(s.app, s.file("/srv/dump"), 0, pause=100 * MS)
    assert [(f.kind, f.cost) for f in findings(report(s))] == [
        ("sync-flush", "300 ms"),
        ("cache-misses", "200 ms"),
        ("dirty-throttling", "100 ms"),
    ]
    assert report(s, "--top", 1).endswith("and 2 more\n")


def test_slow_syncs_of_both_kinds_are_each_counted_once(s, found):
    s.commits(10, journal=10 * MS, flush=9 * MS)
    s.commits(10, s.file("/srv/wal"), flush=5 * MS)
    assert [(f.kind, f.cost) for f in found(s)] == [
        ("sync-journal", "190 ms"),
        ("sync-flush", "50.0 ms"),
    ]


def test_files_that_take_one_path_in_turn_are_one_subject(s, found):
    for _ in range(10):
        s.commits(1, s.file("/srv/db-journal"), flush=5 * MS)
    [f] = found(s)
    assert (f.cost, "of /srv/db-journal by app" in f.title) == ("50.0 ms", True)


def test_a_new_file_at_an_old_path_is_not_read_again(s, kinds):
    for _ in range(20):
        s.miss(s.app, s.file("/srv/incoming"), 0, MIB, wait=5 * MS)
    assert kinds(s) == []


def test_a_problem_spread_over_more_files_than_are_remembered_names_the_process(s, found):
    for i in range(4200):
        s.capture.flush(s.now + US, s.now + US + MS, s.app)
        s.call(s.app, "fsync", File(1000 + i), MS + 2 * US)
    [f] = found(s)
    assert (f.title, f.cost) == ("Device flushes dominate syncs by app (pid 100)", "4.20 s")


def test_a_problem_spread_over_files_and_processes_is_the_captures(s, found):
    for i in range(50):
        s.commits(1, s.file(f"/mail/{i}"), s.process("deliver"), flush=5 * MS)
    [f] = found(s)
    assert f.title == "Device flushes dominate syncs across files and processes"


def test_block_only_input_says_what_it_cannot_show(report):
    s = Scene(layers=Layer.BLOCK)
    app = s.process("app")
    for i in range(300):  # in overlapping pairs, which keep the disk busy for 150 ms
        at = s.now + i // 2 * 2 * MS
        s.capture.request(at, at + MS, app, sector=(300 - i) * 4096, size=PAGE)
    text = report(s)
    [f] = findings(text)
    assert (f.title, f.cost) == ("Many small read requests for sda by app (pid 100)", "150 ms")
    assert "no calls, so only stuck requests, errors and" in text and "Calls:" not in text


def test_loss_makes_a_ratio_unsure(s, report):
    s.scattered(400, 100)
    s.capture.drop(s.now + SECOND, 5)
    s.call(s.app, "close", s.data, US)
    text = report(s)
    assert text.startswith("The capture is INCOMPLETE")
    assert "Unsure: records were lost" in findings(text)[0].text


def test_a_findings_example_is_its_worst_call(s, found, stap2chakra, tmp_path):
    for journal in 5, 5, 5, 5, 70, 5, 5, 5:
        s.fsync(s.app, s.data, journal=journal * MS)
    s.call(s.app, "close", s.data, SECOND)
    command = found(s)[0].text.split("See: ")[1].split()
    explained = stap2chakra(*command, s.save(tmp_path)).stdout
    assert explained.startswith("fsync /srv/data: 70.0 ms\n")


def test_a_sync_finding_its_evidence_and_its_example_agree(s, found, stap2chakra, tmp_path):
    s.commits(10, data=MS, journal=9 * MS)
    s.commits(1, data=940 * MS, journal=60 * MS)
    slow, f = found(s)
    assert (slow.kind, slow.cost) == ("slow-device", "940 ms")
    assert (f.kind, f.cost) == ("sync-journal", "90.0 ms")
    assert f.text.startswith("10 of 11 syncs") and "journal 90%, data 10%." in f.text
    explained = stap2chakra(*f.text.split("See: ")[1].split(), s.save(tmp_path)).stdout
    assert "\n  journal 9.00 ms, data 1.00 ms" in explained


def test_commits_do_not_dominate_where_data_is_the_largest_part(s, kinds):
    s.commits(10, data=8 * MS, journal=7 * MS, flush=6 * MS)
    assert kinds(s) == []


@pytest.mark.parametrize("others, expected", [(20, True), (21, False)])
def test_slow_syncs_are_a_third_of_all(s, kinds, others, expected):
    s.commits(10, data=MS, journal=9 * MS)
    s.commits(others, data=20 * MS)
    assert kinds(s) == ["sync-journal"] * expected


@pytest.mark.parametrize("recorded", [False, True])
def test_a_neighbours_commits_are_not_the_writers_amplification(s, kinds, recorded):
    neighbour, theirs = s.process("neighbour"), s.file("/srv/theirs")
    s.write(s.app, s.data, 0, 6)
    for _ in range(20):
        s.fsync(neighbour, theirs, data=5 * MS, journal=2 * MS, commit_bytes=MIB)
    if not recorded:
        calls = Kind.CALL_ENTER, Kind.CALL_EXIT
        records = s.capture.records
        records[:] = [r for r in records if r.task != neighbour or r.kind not in calls]
    assert kinds(s) == []


def test_the_commit_of_a_whole_file_system_is_not_its_callers_amplification(s, kinds):
    s.write(s.app, s.data, 0, 6)
    s.fsync(s.app, None, journal=100 * MS, commit_bytes=8 * MIB, name="sync")
    assert kinds(s) == []


@pytest.mark.parametrize("hogs", [2, 4])
def test_contention_from_small_requests(s, found, hogs):
    bulk = s.file("/srv/bulk")
    s.take_turns([(s.app, s.data)], 10)
    s.take_turns([(s.process("backup"), bulk) for _ in range(hogs)] + [(s.app, s.data)], 10)
    [f] = [f for f in found(s) if "by app" in f.title]
    assert f.title.startswith("Calls on /srv/data by app (pid 100) waited behind backup")
    assert f.cost == f"{10 * hogs * 5} ms" and "Unsure" not in f.text


def test_a_crowd_is_not_blamed_if_the_few_calls_without_it_were_as_slow(s, kinds):
    quiet_reads(s, 2)
    s.behind(s.process("backup"), 20, wait=5 * MS)
    assert kinds(s) == []
