# SPDX-License-Identifier: GPL-2.0-or-later
"""--profile timed writes a graph that takes the traced time, and check prints its critical path."""

import random

import pytest
from lib import graph
from lib.capture import Task
from lib.foreign_graph import encode, node
from lib.scene_builder import KIB, MS, US
from lib.timed import O_CREAT, O_WRONLY, NamingJob
from lib.training import small_job
from vm.harness.cache import CHECKOUT


class Timed:
    def __init__(self, path):
        self.nodes = graph.read(path, check=False).nodes
        self.calls = [n for n in self.nodes if n.level]

    def ends(self, scale=1):
        """When each node ends, if it is run as soon as it can be and calls take scale times as long."""
        ends = {}
        for n in self.nodes:
            took = n.duration_micros * (scale if n.level else 1)
            ends[n.id] = max((ends[id] for id in n.data_deps + n.ctrl_deps), default=0) + took
        return ends

    def length(self, scale=1):
        return max(self.ends(scale).values())

    def follows(self, later, earlier):
        reached = {later.id}
        for n in reversed(self.nodes):
            reached.update(n.data_deps if n.id in reached else ())
        return earlier.id in reached

    def call(self, name, **wanted):
        (found,) = (n for n in self.calls if n.name == name and n.has(None, **wanted))
        return found


@pytest.fixture
def timed(stap2chakra, tmp_path):
    def run(job, *options):
        capture = job.save(tmp_path) if hasattr(job, "save") else job
        stap2chakra(capture, "--profile=timed", "-o", tmp_path / "t", *options)
        run.checked = stap2chakra("check", tmp_path / "t.0.et").stdout
        return Timed(tmp_path / "t.0.et")

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "pytorch/train.iot --path=/mnt --checkpoint=*.pt --dataloader=/mnt/samples",
        "pytorch/train.iot --kineto=pytorch/profile.json.gz --kineto-span=checkpoint=save",
        "example.iot",
        "el8.iot",
    ],
)
def test_each_call_of_a_real_capture_ends_when_it_did(timed, arguments, monkeypatch):
    monkeypatch.chdir(CHECKOUT / "tests/data")
    g = timed(*arguments.split())
    origin, ends = min(n.attr["start_ns"] for n in g.calls), g.ends()
    traced = {n.id: (n.attr["start_ns"] + n.attr["duration_ns"] - origin) / US for n in g.calls}
    span = max(traced.values())
    assert len(traced) > 200 and g.length() == pytest.approx(span, abs=1)
    assert max(abs(ends[id] - end) for id, end in traced.items()) < span / 1000
    assert not any(n.duration_micros for n in g.nodes if n.type == "DATA_OP_NODE")


def test_the_guides_job_takes_its_662_ms(timed):
    timed(CHECKOUT / "tests/data/pytorch/train.iot", "--path=/mnt")
    assert "critical path: 662 ms, of 662 ms traced" in timed.checked


def test_calls_shorter_than_a_microsecond_do_not_add_up_to_more(timed):
    job = NamingJob()
    file = job.file("/srv/a")
    for i in range(1000):
        job.capture.call(MS + 300 * i, MS + 300 * i + 200, job.trainer, "read", file, size=1)
    assert timed(job).length() == 299


def test_a_call_that_ends_last_may_have_started_first(timed):
    job = NamingJob()
    file = job.file("/srv/a")
    job.capture.call(MS, 101 * MS, Task(7), "fsync", file)
    for start in 51, 200:
        job.capture.call(start * MS, (start + 1) * MS, job.trainer, "read", file, size=1)
    assert timed(job).length() == 200_000


def test_independent_threads_stay_side_by_side(timed):
    job = NamingJob()
    file, workers = job.file("/srv/shared"), [job.worker() for _ in range(4)]
    for turn in range(10):
        for n, task in enumerate(workers):
            start, offset = (2 + 2 * turn) * MS + n * US, (4 * turn + n) * KIB
            name = "pwrite64" if n % 2 else "pread64"
            job.capture.call(start, start + MS, task, name, file, offset=offset, size=KIB)
    g = timed(job)
    assert (g.length(), g.length(scale=3)) == (19_003, 39_003)


def test_the_order_that_the_data_needs_is_kept_across_threads(timed):
    job = NamingJob()
    maker, writer, reader, syncer, mover, late, remover = (job.process(c) for c in "abcdefg")
    file = job.file("/srv/d/a")
    job.on_path(maker, "mkdir", "/srv/d")
    job.open(writer, file, "/srv/d/a", O_WRONLY | O_CREAT)
    job.open(reader, file, "/srv/d/a")
    job.write(writer, file, 0, 8 * KIB)
    job.write(writer, file, 8 * KIB)
    job.call(reader, "pread64", file, US, offset=KIB, size=KIB)
    job.call(syncer, "fsync", file, MS)
    job.on_path(mover, "rename", "/srv//d/.", "/srv/e")
    job.on_path(late, "stat", "/srv/e/a")
    job.on_path(remover, "unlink", "/srv/e/a")
    job.on_path(job.trainer, "access", "/srv/other")
    job.on_path(job.worker(), "lstat", "/srv/another")
    g = timed(job)
    create, opened = (g.call("openat", os_tid=task.tid) for task in (writer, reader))
    first, second = (g.call("pwrite64", offset=offset) for offset in (0, 8 * KIB))
    for later, earlier in [
        (create, g.call("mkdir")),
        (opened, create),
        (g.call("pread64"), first),
        (g.call("fsync"), second),
        (g.call("rename"), opened),
        (g.call("stat"), g.call("rename")),
        (g.call("unlink"), g.call("stat")),
        (g.call("lstat"), g.call("access")),
    ]:
        assert g.follows(later, earlier), (later, earlier)
    assert not g.follows(g.call("pread64"), second)
    assert not g.follows(g.call("access"), g.call("mkdir"))


def test_a_read_follows_the_last_writer_of_each_of_its_bytes_and_no_other(timed):
    job, chance = NamingJob(), random.Random(1)
    file, writers, expected = job.file("/srv/a"), {}, {}
    for tid in range(1000, 1200):
        name, offset, size = chance.choice(["pread64", "pwrite64"]), *chance.sample(range(1, 60), 2)
        job.call(Task(tid), name, file, US, offset=offset, size=size)
        expected[tid] = {writers[at] for at in range(offset, offset + size) if at in writers}
        if name == "pwrite64":
            writers.update(dict.fromkeys(range(offset, offset + size), tid))
    g = timed(job)
    tids = {n.id: n.attr["os_tid"] for n in g.calls}
    assert {tids[n.id]: {tids[id] for id in n.data_deps if id in tids} for n in g.calls} == expected


def test_nothing_waits_for_a_thread_that_polls_for_its_result(timed):
    job = NamingJob()
    job.on_path(Task(7), "stat", "/srv/done", result=-2)
    job.on_path(job.trainer, "mkdir", "/srv/done")
    job.on_path(Task(7), "lstat", "/srv/done")
    g = timed(job)
    assert g.follows(g.call("lstat"), g.call("mkdir"))
    assert not g.follows(g.call("mkdir"), g.call("stat"))


@pytest.mark.parametrize("goes_on_after, slower", [(1, 302 + 3), (500, 601 + 3 + 1)])
def test_a_thread_that_goes_on_as_its_child_exits_has_waited_for_it(timed, goes_on_after, slower):
    job = NamingJob()
    file, child = job.file("/srv/a"), job.worker()
    job.capture.call(MS, 101 * MS, child, "read", file, size=1)
    job.capture.task_exit(102 * MS, child)
    job.now = (102 + goes_on_after) * MS
    job.call(job.trainer, "fsync", job.file("/srv/b"), MS)
    g = timed(job)
    assert g.length() == (102 + goes_on_after) * 1000
    assert g.length(scale=3) == pytest.approx(slower * 1000, abs=1000)
    assert any(n.attr.get("link") == "inferred" for n in g.nodes) == (goes_on_after == 1)


def test_asynchronous_requests_keep_the_depth_of_their_queue(timed):
    job = NamingJob()
    file = job.file("/srv/a")
    for id in range(1, 41):
        start = MS + (id - 1) // 4 * (MS + 10 * US) + (id - 1) % 4 * US
        job.capture.async_submit(start, job.trainer, "read", file, id=id, size=KIB, offset=id * KIB)
        job.capture.async_done(start + MS, id=id, result=KIB)
    g = timed(job)
    assert len({n.attr["thread"] for n in g.calls}) == 4
    assert g.length(scale=2) - g.length() == 10_000


def test_a_capture_without_metadata_calls_still_has_its_renames(timed):
    g = timed(small_job())
    assert g.call("rename", pathname="/srv/weights/model.tmp").attr["second_path"].endswith(".pt")
    assert g.nodes[-1].name == "lacks" and g.nodes[-1].attr == {"missing_layers": 1}


def test_check_finds_the_longest_way_through_anyones_graph(stap2chakra, tmp_path):
    def by(tid):
        return [{"name": "os_tid", "uint64_val": tid}]

    nodes = [
        node(9, name="end\x1b[2J", duration_micros=1000, data_deps=[5, 7], attr=by(2)),
        node(7, name="short", duration_micros=2000, data_deps=[3], attr=by(2)),
        node(5, name="long", duration_micros=6000, data_deps=[3], attr=by(1)),
        node(3, name="first", duration_micros=2000, attr=by(1)),
    ]
    (tmp_path / "g.et").write_bytes(encode(nodes))
    lines = [
        " ".join(line.split())
        for line in stap2chakra("check", tmp_path / "g.et").stdout.splitlines()
    ]
    assert lines[0] == "critical path: 9.00 ms"
    assert lines[3:5] == [
        "0 8.00 ms 2 1 long 75%, first 25%",
        r"8.00 ms 1.00 ms 1 2 end\x1b[2J 100%",
    ]
    assert "long" not in stap2chakra("check", "--anonymize", "g.et", cwd=tmp_path).stdout
