# SPDX-License-Identifier: GPL-2.0-or-later
"""export --format perfetto: its counters, and the I/O inside a PyTorch profile."""

import gzip
import json
from decimal import Decimal

import pytest
from lib.capture import Opf, Task
from lib.scene_builder import MIB, MS, SECOND, US
from lib.training import Job, small_job
from vm.harness.cache import CHECKOUT

RUN = CHECKOUT / "tests/data/pytorch"


def parse(text):
    return json.loads(text, parse_float=Decimal)["traceEvents"]


@pytest.fixture
def export(stap2chakra, tmp_path):
    def run(job, *options, profile=None, status=0):
        if profile:
            (tmp_path / "p.json").write_text(json.dumps(profile))
            options += ("--kineto", tmp_path / "p.json")
        argv = "export", "--format=perfetto", job.save(tmp_path), "-o", "-", *options
        done = stap2chakra(*argv, status=status)
        run.stderr = done.stderr
        return None if status else parse(done.stdout)

    return run


def counter(events, name, key):
    """Its steps, as milliseconds and values."""
    return [(float(e["ts"]) / 1000, float(e["args"][key])) for e in events if e["name"] == name]


def area(steps):
    assert steps[-1][1] == 0
    return sum((end - start) * value for (start, value), (end, _) in zip(steps, steps[1:])) / 1000


def inside(events, call):
    """The names of the slices around one, on its track. None may cross it."""
    start, end = call["ts"], call["ts"] + call["dur"]
    met = [
        e
        for e in events
        if e["ph"] == "X" and e is not call and (e["pid"], e["tid"]) == (call["pid"], call["tid"])
        if e["ts"] < end and e["ts"] + e["dur"] > start
    ]
    assert all(e["ts"] <= start and end <= e["ts"] + e["dur"] for e in met)
    return [e["name"] for e in met]


def test_a_device_has_its_throughput_and_its_mean_queue_depth(export):
    job = Job()
    file = job.file("/a")
    job.request(15 * MS, 50 * MS, job.trainer, file, 0, MIB)
    job.request(30 * MS, 4 * MS, job.trainer, file, MIB, MIB // 2, opf=Opf.WRITE)
    events = export(job)
    depth = counter(events, "queue depth", "mean")
    assert [time for time, _ in depth] == [10, 20, 30, 40, 60, 70]
    assert [value for _, value in depth] == pytest.approx([0.5, 1, 1.4, 1, 0.5, 0], abs=0.001)
    assert [step for step in counter(events, "throughput, MiB/s", "read") if step[1]] == [(60, 100)]
    assert [step for step in counter(events, "throughput, MiB/s", "write") if step[1]] == [(30, 50)]


@pytest.mark.parametrize("base", [0, 10**18])
def test_calls_lie_inside_the_operators_that_made_them(export, base):
    job = small_job()
    profile = job.profile(base=base)
    events = export(job, profile=profile)
    assert events[:3] == profile["traceEvents"] and export.stderr == ""
    around = [(e["name"], inside(events, e)) for e in events if e.get("cat") == "call"]
    assert ("fsync", ["save_model"]) in around and ("read", ["load_model"]) in around
    assert ("pread64", []) in around  # the worker's
    assert area(counter(events, "throughput of calls, MiB/s", "read")) == pytest.approx(4 / 256)
    assert area(counter(events, "throughput of calls, MiB/s", "write")) == pytest.approx(2 / 256)


def test_a_container_has_the_profiles_ids_and_the_host_keeps_out_of_them(export):
    job = Job()
    init, file = Task(1), job.file("/a")
    job.capture.thread(job.now, job.trainer, "python", namespace_pid=7)
    with job.span("step"):
        job.call(job.trainer, "fsync", file, MS)
        job.call(init, "fdatasync", file, MS)
    profile = job.profile(pid=7)
    gpu = {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 1, "tid": 1, "dur": 10**6}
    profile["traceEvents"].append({**gpu, "ts": profile["traceEvents"][0]["ts"]})
    events = export(job, profile=profile)
    assert [inside(events, e) for e in events if e.get("cat") == "call"] == [["step"], []]


def test_a_call_that_the_clocks_put_across_an_edge_gets_another_track(export):
    job = Job()
    with job.span("save"):
        job.call(job.trainer, "fsync", job.file("/a"), MS)
    events = export(job, profile=job.profile(shift=50 * US))
    assert [inside(events, e) for e in events if e.get("cat") == "call"] == [[]]
    assert "a track of their own: 1" in export.stderr


def test_what_does_not_go_together_is_refused(export):
    job = small_job()
    for how, options, status, cause in [
        ({"shift": 1000 * SECOND}, [], 1, "p.json: it is from another time"),
        ({"pid": 9}, [], 1, "p.json: it is of another process"),
        ({}, ["--anonymize"], 2, "cannot go with --anonymize"),
        ({}, ["--format=fio"], 2, "needs --format perfetto"),
    ]:
        export(job, *options, profile=job.profile(**how), status=status)
        assert cause in export.stderr


def test_a_real_run(stap2chakra):
    """observed.py reads 20 samples of 64 KiB from the disk, and syncs twice in its "save"."""
    options = "export --format=perfetto observed.iot --kineto=observed.json.gz -o -".split()
    done = stap2chakra(*options, cwd=RUN)
    events, original = parse(done.stdout), parse(gzip.open(RUN / "observed.json.gz").read())
    assert events[: len(original)] == original and done.stderr == ""
    syncs = [inside(events, e) for e in events if e["name"] == "fsync"]
    assert syncs == [["ProfilerStep#0", "save"]] * 2 + [["ProfilerStep#0"]]
    (disk,) = {e["pid"] for e in events if e["ph"] == "M" and e["args"].get("name") == "vda"}
    reads = counter([e for e in events if e["pid"] == disk], "throughput, MiB/s", "read")
    assert area(reads) == pytest.approx(20 / 16)
