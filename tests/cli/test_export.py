# SPDX-License-Identifier: GPL-2.0-or-later
"""export: the rules of the trace-event format, and of fio's iolog, which a real fio replays."""

import errno
import gzip
import json
import shutil
import subprocess
from collections import defaultdict
from decimal import Decimal

import pytest
from lib.capture import File, Layer, Opf, Task
from lib.scene_builder import KIB, MIB, MS, PAGE, US, AppScene, Scene


@pytest.fixture
def s():
    return AppScene()


@pytest.fixture
def export(stap2chakra, tmp_path):
    def run(scene, kind, *args, **keywords):
        argv = "export", "--format", kind, scene.save(tmp_path), "-o", "-", *args
        return stap2chakra(*argv, **keywords)

    return run


class Trace:
    """Checks that no two slices of a track overlap, and resolves arrows as a viewer does."""

    def __init__(self, text):
        self.whole = json.loads(text, parse_float=Decimal)
        self.phases, self.tracks = defaultdict(list), defaultdict(list)
        for event in self.whole["traceEvents"]:
            self.phases[event["ph"]].append(event)
        self.slices = sorted(self.phases["X"], key=lambda e: e["ts"])
        for e in self.slices:
            track = self.tracks[e["pid"], e["tid"]]
            assert not track or track[-1]["ts"] + track[-1]["dur"] <= e["ts"]
            track.append(e)
        ends = {e["id"]: e for e in self.phases["f"]}
        assert len(ends) == len(self.phases["s"]) and all(e["bp"] == "e" for e in ends.values())
        assert all(e["ts"] <= ends[e["id"]]["ts"] for e in self.phases["s"])
        self.arrows = [
            (self.around(e)["name"], e["name"], self.around(ends[e["id"]])["name"])
            for e in self.phases["s"]
        ]

    def around(self, event):
        track = self.tracks[event["pid"], event["tid"]]
        [found] = [e for e in track if e["ts"] <= event["ts"] <= e["ts"] + e["dur"]]
        return found

    def names(self, kind):
        return {e["tid"]: e["args"]["name"] for e in self.phases["M"] if e["name"] == kind}


def test_calls_lie_on_their_threads_and_requests_on_their_device(s, export):
    worker = Task(200, 100)
    s.capture.thread(s.now, worker, "worker", "app")
    s.now += 1
    s.miss(worker, s.data, 8 * KIB, wait=3 * MS)
    t = Trace(export(s, "perfetto").stdout)
    call, request = t.slices
    assert [call[k] for k in ("name", "pid", "tid", "dur")] == ["pread64", 100, 200, 3002]
    assert call["ts"] == Decimal("1000.001")
    assert call["args"].items() >= {"path": "/srv/data", "offset": 8192, "result": PAGE}.items()
    assert (request["name"], request["dur"]) == ("read", 3000)
    assert t.names("thread_name")[200] == "worker"
    assert t.names("process_name") == {100: "app", request["pid"]: "sda"}
    assert t.arrows == [("pread64", "exact", "read")]


def test_arrows_lead_from_a_sync_and_from_the_write_that_dirtied(s, export):
    s.write(s.app, s.data, 0)
    s.fsync(s.app, s.data, data=MS, journal=MS, flush=MS)
    assert sorted(Trace(export(s, "perfetto").stdout).arrows) == [
        ("fsync", "exact", "write"),
        ("fsync", "exact", "write"),
        ("fsync", "inferred", "flush"),
        ("pwrite64", "exact", "write"),
    ]


def test_overlapping_calls_and_requests_get_as_many_tracks_as_were_in_flight(s, export):
    for i in range(40):
        at = s.now + i * MS
        s.capture.async_submit(at, s.app, "read", s.data, id=i + 1, size=PAGE, offset=i * PAGE)
        s.request(at + US, 3500 * US, s.app, s.data, i * PAGE, PAGE)
        s.capture.async_done(at + 3600 * US, id=i + 1, result=PAGE)
    t = Trace(export(s, "perfetto").stdout)
    assert (len(t.slices), len(t.tracks), len(t.arrows)) == (80, 8, 40)


def test_loss_is_marked(s, export):
    s.miss(s.app, s.data, 0)
    s.capture.drop(s.now, 7)
    s.miss(s.app, s.data, MIB)
    t = Trace(export(s, "perfetto").stdout)
    assert t.whole["metadata"]["complete"] is False and t.phases["i"][0]["name"] == "records lost"


def test_a_name_that_ends_with_gz_is_compressed(s, export, stap2chakra, tmp_path):
    s.miss(s.app, s.data, 0)
    stap2chakra("export", "--format", "perfetto", s.save(tmp_path), "-o", tmp_path / "t.json.gz")
    assert gzip.open(tmp_path / "t.json.gz", "rt").read() == export(s, "perfetto").stdout


@pytest.mark.parametrize(
    "args, cause",
    [
        (["-o", "x"], "needs --format"),
        (["--format", "fio"], "needs -o FILE"),
        (["--format", "xml", "-o", "x"], "expected perfetto, fio or csv"),
    ],
)
def test_usage(stap2chakra, args, cause):
    assert cause in stap2chakra("export", "run.iot", *args, status=2).stderr


def test_an_iolog_has_what_calls_moved_and_warns_of_the_rest(s, export):
    s.call(s.app, "pwrite64", s.data, US, offset=100, size=200)
    s.call(s.app, "read", s.data, US, offset=0, size=PAGE, result=300)
    s.call(s.app, "read", s.data, US, offset=300, size=PAGE, result=0)
    s.call(s.app, "write", s.data, US, offset=0, size=PAGE, result=-errno.ENOSPC)
    s.call(s.app, "fsync", File(2, type="directory"), US)
    s.capture.file_name(s.now, s.data, "/srv/renamed", task=s.app, renamed=True)
    s.call(s.app, "fdatasync", s.data, US)
    s.call(s.app, "fsync", s.data, US)
    done = export(s, "fio")
    actions = ["add", "open", "write 100 200", "read 0 300", "datasync 0 0", "sync 0 0", "close"]
    assert done.stdout.splitlines() == ["fio version 2 iolog", *(f"/srv/data {a}" for a in actions)]
    assert ": 3 of 7" in done.stderr and "a replay OVERWRITES /srv/data" in done.stderr


def test_a_log_of_reads_needs_no_warning(s, export):
    s.miss(s.app, s.data, 0)
    assert export(s, "fio").stderr == ""


@pytest.mark.parametrize(
    "path, held",
    [("/srv/é", True), ("/" + "x" * 255, True), ("/" + "x" * 256, False), ("/srv/a b", False)]
    + [("/srv/a\tb", False), ("relative", False)],
)
def test_a_name_that_fio_would_misread_gets_a_stand_in(s, export, path, held):
    s.call(s.app, "pread64", s.file(path), US, offset=PAGE, size=PAGE)
    done = export(s, "fio")
    assert done.stdout.splitlines()[1] == f"{path if held else 'stand-in-254-0-13'} add"
    assert ("stand-in-254-0-13 stands in for it (8192 bytes" in done.stderr) != held


def test_block_only_input_gives_requests_on_the_device(export):
    s = Scene(layers=Layer.BLOCK)
    s.capture.request(MS, 2 * MS, s.process("app"), sector=64, size=PAGE, opf=Opf.WRITE)
    done = export(s, "fio")
    assert "/dev/block/254:0 write 32768 4096\n" in done.stdout
    assert "OVERWRITES /dev/block/254:0" in done.stderr


def test_trims_come_with_a_warning_that_fio_may_drop_them(export):
    s = Scene(layers=Layer.BLOCK)
    app = s.process("app")
    s.capture.request(MS, 2 * MS, app, sector=8, size=PAGE, opf=Opf.WRITE)
    assert "trim" not in export(s, "fio").stderr
    s.capture.request(MS, 3 * MS, app, sector=80, size=PAGE, opf=Opf.DISCARD)
    done = export(s, "fio")
    assert " trim 40960 4096\n" in done.stdout
    assert "fio 3.33 drops trims" in done.stderr and "1 of 2" in done.stderr


def test_requests_that_failed_or_never_ended_are_not_replayed(export):
    s = Scene(layers=Layer.BLOCK)
    app, write = s.process("app"), dict(size=PAGE, opf=Opf.WRITE)
    s.capture.request(MS, 2 * MS, app, sector=8, **write)
    s.capture.request(MS, 2 * MS, app, sector=80, error=errno.EIO, **write)
    s.capture.request(MS, None, app, sector=800, **write)
    done = export(s, "fio")
    actions = [line.split(" ", 1)[1] for line in done.stdout.splitlines()[1:]]
    assert actions == ["add", "open", "write 4096 4096", "close"] and ": 2 of 3" in done.stderr


def test_too_many_files_are_refused(s, stap2chakra, tmp_path):
    s.capture.frame_bytes = 60000
    for i in range(100_001):
        s.call(s.app, "fsync", File(100 + i), US)
    argv = "export", "--format", "fio", s.save(tmp_path), "-o", tmp_path / "log"
    assert "more than 100,000 files" in stap2chakra(*argv, status=1).stderr
    assert not (tmp_path / "log").exists()


@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_fio_replays_more_files_than_it_may_have_open(s, export, tmp_path):
    files = [s.file(str(tmp_path / f"f{i}")) for i in range(400)] + [s.file("/no such/place")]
    for call in "pwrite64", "pread64":
        for file in files:
            s.call(s.app, call, file, US, offset=10, size=100)
    (tmp_path / "log").write_text(export(s, "fio").stdout)
    command = "ulimit -n 300 && fio --name=replay --read_iolog=log --output-format=json"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, check=True)
    [job] = json.loads(done.stdout)["jobs"]
    for op in "read", "write":
        assert (job[op]["total_ios"], job[op]["io_bytes"]) == (401, 40100)
    assert (tmp_path / "stand-in-254-0-413").stat().st_size == 110
