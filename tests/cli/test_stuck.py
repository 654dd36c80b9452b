# SPDX-License-Identifier: GPL-2.0-or-later
"""I/O that hangs is the first finding, and shows wherever people look."""

import json

import pytest
from lib import summary
from lib.blktrace import Trace
from lib.capture import Kind, Layer, Mode, Opf, Range, dev, join
from lib.scene_builder import JOURNAL_THREAD, MIB, MS, PAGE, SECOND, US, Stage, findings

DM = dev(253, 0)


@pytest.fixture
def s():
    return Stage()


@pytest.fixture
def run(stap2chakra, tmp_path):
    def of(data, *args):
        (tmp_path / "input").write_bytes(bytes(getattr(data, "capture", data)))
        return stap2chakra(*args, tmp_path / "input").stdout

    return of


@pytest.fixture
def found(run):
    return lambda data, *args: json.loads(run(data, "report", "--json", *args))["findings"]


@pytest.fixture
def listed(run):
    def of(data, *args):
        rows = summary.parse(run(data, "summary", *args))["stuck"]
        return [(r["syscall"], r["device"], r["layer"], r["ended"]) for r in rows]

    return of


def hang(s, task=None, *, took=None, until=6 * SECOND, issued=True):
    """A direct write of /srv/data at 1 s, which takes so long or never ends."""
    task, c = task or s.app, s.capture
    place = {"sector": 2048, "size": MIB, "opf": Opf.WRITE}
    c.call_enter(SECOND, task, "pwrite64", s.data, offset=0, size=MIB, mode=Mode.DIRECT)
    if issued:
        c.request(SECOND, took and SECOND + took, task, **place)
    else:
        c.bio_queue(SECOND, task, **place)
    if took:
        c.call_exit(SECOND + took, task, elapsed=took, result=MIB)
    c.end_ns = until
    return s


def test_it_is_the_first_finding_with_its_path_device_and_layer(s, run, found):
    s.commits(100, journal=8 * MS)
    s.now = 7 * SECOND
    s.direct(s.process("other"), "pread64", s.file("/srv/bad"), 0, error=5)
    first, *others = found(hang(s, until=8 * SECOND))
    assert {f["kind"] for f in others} >= {"io-errors", "sync-journal"}
    keys = "kind", "path", "device", "pid", "cost_ns", "reason", "unsure", "culprit"
    expected = "stuck", "/srv/data", "sda", 100, 7 * SECOND, "data", False, None
    assert tuple(map(first.get, keys)) == expected
    assert "was not seen to end" in first["evidence"] and "issued to sda" in first["evidence"]
    assert (
        findings(run(s, "report"))[0].title == "Stuck pwrite64 of /srv/data on sda by app (pid 100)"
    )
    for args in (), ("--id", first["example_id"]), ("--at", "5s"):
        head, facts = run(s, "explain", *args).splitlines()[:2]
        assert head.startswith("pwrite64 /srv/data") and "STUCK in the driver" in facts


@pytest.mark.parametrize("ns, stuck", [(2 * SECOND - 1, False), (2 * SECOND, True)])
@pytest.mark.parametrize("ends", [True, False])
def test_it_takes_two_seconds(s, listed, ns, stuck, ends):
    hang(s, took=ns) if ends else hang(s, until=SECOND + ns)
    assert listed(s) == [("pwrite64", "sda", "driver", ends), (None, "sda", "driver", ends)] * stuck


def test_what_was_never_issued_is_in_the_block_layer(s, listed, found):
    hang(s, issued=False)
    assert listed(s) == [("pwrite64", "sda", "block", False), (None, "sda", "block", False)]
    assert found(s)[0]["reason"] == "queued"


@pytest.mark.parametrize(
    "passed_on, place", [(False, ("dm-0", "block")), (True, ("sda", "driver"))]
)
def test_a_stack_is_followed_to_the_lowest_device(s, listed, found, passed_on, place):
    c, write = s.capture, {"size": PAGE, "opf": Opf.WRITE}
    c.disk_name(2, "dm-0", DM, bio_based=True, stacked=True)
    log = s.file("/srv/log", dev=DM)
    c.call_enter(SECOND, s.app, "fdatasync", log)
    c.bio_queue(SECOND, s.app, sector=8, disk=DM, ranges=[Range(log, 0, PAGE)], **write)
    if passed_on:
        c.block(Kind.BIO_REMAP, SECOND, DM, 8, sector=2056, id=77, task=s.app, **write)
        c.bio_queue(SECOND, s.app, sector=2056, id=77, ranges=[Range(log, 0, PAGE)], **write)
        c.rq_issue(SECOND, sector=2056, bios=[77], **write)
    c.end_ns = 5 * SECOND
    assert listed(s)[0] == ("fdatasync", *place, False)
    assert [(f["kind"], f["path"], f["device"]) for f in found(s)] == [
        ("stuck", "/srv/log", place[0])
    ]


@pytest.mark.parametrize("layer", ["driver", "journal", "syscall"])
def test_a_sync_is_followed_through_the_journal(s, listed, layer):
    c = s.capture
    c.call_enter(SECOND, s.app, "fsync", s.data)
    s.request(SECOND, MS, s.app, s.data, 0, PAGE, opf=Opf.WRITE)
    if layer != "syscall":
        c.commit_wait(SECOND + 2 * MS, s.app, 1)
        c.commit_start(SECOND + 2 * MS, JOURNAL_THREAD, 1)
    if layer == "driver":
        c.request(SECOND + 3 * MS, None, JOURNAL_THREAD, sector=8, size=PAGE, opf=Opf.WRITE)
    c.end_ns = 5 * SECOND
    assert listed(s)[0] == ("fsync", "sda", layer, False)


def test_a_call_that_hangs_on_a_server(s, found):
    s.call(s.app, "read", s.file("/nfs/x", "nfs4", dev=dev(0, 50)), 3 * SECOND, offset=0, size=1)
    (stuck,) = found(s)
    assert (stuck["path"], stuck["device"], stuck["reason"]) == ("/nfs/x", None, "unexplained")
    assert "server" in stuck["advice"]


@pytest.mark.parametrize("count, each", [(300, 10 * MS), (2, 1500 * MS), (2, 2500 * MS)])
def test_a_long_sync_whose_bios_move_says_so(s, found, count, each):
    for i in range(count):
        s.request(s.now + i * each + US, each, s.app, s.data, i * MIB, MIB, opf=Opf.WRITE)
    s.call(s.app, "fsync", s.data, count * each + MS)
    stuck, moves = found(s)[0], each < 2 * SECOND
    assert ("kept moving" in stuck["evidence"]) == ("device is working" in stuck["advice"]) == moves


def test_writeback_that_hangs_with_no_call(s, run, found):
    s.write(s.app, s.data, 0)
    flusher = s.process("kworker/u4:0", kernel=True)
    ranges = [Range(s.data, 0, PAGE)]
    s.capture.request(SECOND, None, flusher, sector=8, size=PAGE, opf=Opf.WRITE, ranges=ranges)
    s.capture.end_ns = 4 * SECOND
    stuck = found(s)[0]
    assert (stuck["kind"], stuck["path"], stuck["comm"]) == ("stuck", "/srv/data", "app")
    assert run(s, "explain").startswith("sda write 4.00 KiB, sector 8, for /srv/data")


@pytest.mark.parametrize("layers", [Layer.ALL, Layer.BLOCK, Layer.SYSCALL])
def test_each_interval_shows_it_while_it_lasts(run, layers):
    s = hang(Stage(layers=layers), took=4500 * MS, until=7500 * MS)
    kept = {Layer.BLOCK: lambda r: r.kind not in (32, 33), Layer.SYSCALL: lambda r: r.disk is None}
    s.capture.records = list(filter(kept.get(layers), s.capture.records))
    lines = [summary.parse(line) for line in run(s, "summary", "--interval", "1s").splitlines()]
    seen = [{(r["duration_ns"] / SECOND, r["ended"]) for r in line["stuck"]} for line in lines]
    assert seen == [
        set(),
        set(),
        {(2, False)},
        {(3, False)},
        {(4, False)},
        {(4.5, True)},
        set(),
        set(),
    ]
    assert lines[3]["stuck_count"] == (2 if layers == Layer.ALL else 1)


def test_intervals_filter_and_anonymize_it(s, run):
    hang(s)
    assert "/srv/data" in run(s, "summary", "--interval", "1s").splitlines()[3]
    hidden = run(s, "summary", "--interval", "1s", "--anonymize").splitlines()[3]
    assert json.loads(hidden)["stuck"] and "/srv/data" not in hidden and '"app"' not in hidden
    assert not json.loads(run(s, "summary", "--interval", "1s", "--pid", 7).splitlines()[3])[
        "stuck"
    ]


@pytest.mark.parametrize("to, costs", [("2900ms", []), ("4s", [3 * SECOND])])
def test_a_window_that_ends_during_it_shows_it(s, found, to, costs):
    assert [f["cost_ns"] for f in found(hang(s, took=4 * SECOND), "--to", to)] == costs


def test_a_capture_that_is_cut_short_shows_it(s, found):
    other = s.process("clock")
    for i in range(24):
        s.capture.call(i * SECOND // 4, i * SECOND // 4 + US, other, "close", s.data)
    first = found(join(hang(s).capture.frames()[:-4])[:-20])[0]
    assert (first["kind"], first["unsure"]) == ("stuck", False) and first["cost_ns"] > 3 * SECOND


@pytest.mark.parametrize("gap, costs", [(2500 * MS, []), (4 * SECOND, [3 * SECOND])])
def test_only_the_time_before_a_gap_counts(s, found, gap, costs):
    other = s.process("other")
    s.capture.call(gap - US, gap, other, "close", s.data)
    s.capture.drop(gap + 1, 5)
    s.capture.call(gap + 2, gap + US, other, "close", s.data)
    assert [f["cost_ns"] for f in found(hang(s, until=9 * SECOND))] == costs


def test_a_call_whose_thread_went_on_is_not_stuck(s, listed):
    s.capture.call_enter(SECOND, s.app, "read", s.data, offset=0, size=1)
    s.capture.call(9 * SECOND, 9 * SECOND + US, s.app, "close", s.data)
    assert listed(s) == []


def test_a_copy_that_may_wait_for_its_socket_is_not_stuck(s, listed):
    s.call(s.app, "sendfile", s.data, 9 * SECOND, offset=0, size=MIB)
    assert listed(s) == []


def test_the_time_in_which_a_released_tracer_stopped_does_not_count(s, listed):
    assert listed(hang(s, until=9 * SECOND))
    # Two more sweeps, with no event between them, and the last one seconds later.
    for time in 1400 * MS, 1700 * MS, 1900 * MS:
        s.capture.add(Kind.TASK, time, s.app.tid)
    assert listed(s) == []


@pytest.mark.parametrize("took", [None, 2500 * MS])
def test_it_is_not_blamed_for_contention(s, found, took):
    s.scattered(20, wait=200 * US)
    s.now = SECOND + MS
    hang(s, s.process("victim"), took=took, until=4 * SECOND)
    if took:  # a read that arrives late in the hang, and ends with it
        s.now = 2 * SECOND
        s.direct(s.app, "pread64", s.data, 0, wait=1501 * MS)
    else:
        s.now = 3100 * MS
        s.scattered(40, wait=10 * MS)
    kinds = [f["kind"] for f in found(s)]
    assert kinds[0] == "stuck" and "contention" not in kinds


def blktrace(lost, flowing):
    trace = Trace()
    for i in range(lost):
        trace.io(i * US, None, "W", sector=i * 8, size=PAGE)
    for i in range(flowing):
        trace.io(MS + i * 4 * SECOND // flowing, 2 * MS + i * 4 * SECOND // flowing, "R",
                 sector=MIB + i * 8, size=PAGE)  # fmt: skip
    return trace


def test_a_blktrace_request_that_is_overtaken_is_stuck_but_unsure(run, found):
    trace = blktrace(1, 100)
    first = found(trace)[0]
    assert (first["kind"], first["device"], first["unsure"]) == ("stuck", "8,0", True)
    assert "perhaps STUCK in the driver" in run(trace, "explain").splitlines()[1]


def test_a_blktrace_in_which_all_stops_is_sure(found):
    trace = blktrace(100, 0)
    trace.io(3 * SECOND, None, "W", sector=MIB, size=PAGE)
    assert [(f["kind"], f["unsure"]) for f in found(trace)] == [("stuck", False)]


def test_dropped_completions_are_a_blind_spot_and_no_hang(run):
    said = json.loads(run(blktrace(100, 100), "report", "--json"))
    assert "stuck" not in [f["kind"] for f in said["findings"]]
    assert any(spot.startswith("100 requests on 8,0 never ended") for spot in said["blind_spots"])
