# SPDX-License-Identifier: GPL-2.0-or-later
"""--kineto lays a PyTorch profile's spans over a capture."""

import gzip
import json
import random

import pytest
from lib import graph, summary
from lib.capture import Task
from lib.scene_builder import KIB, MS, SECOND, US
from lib.shared import shared_file
from lib.training import MULTI, SINGLE, Job, small_job

NAMED = "--kineto-span=checkpoint=*_model"


@pytest.fixture
def spans(stap2chakra, tmp_path):
    def run(job, *options, profile=None, **how):
        profile = profile or job.save_profile(tmp_path, **how)
        done = stap2chakra(job.save(tmp_path), "--kineto", profile, *options, cwd=tmp_path)
        run.stdout, run.stderr = done.stdout, done.stderr
        run.summary = summary.parse((tmp_path / "scene.0.summary.json").read_text())
        run.graph = graph.read(tmp_path / "scene.0.et")
        rows = [row for row in run.summary["data_ops"] if row["span"]]
        assert len(run.graph.select(type="DATA_OP_NODE", grouped_by="span")) == len(rows)
        assert all(row["link"] == "inferred" for row in rows)
        return rows

    return run


@pytest.fixture
def refusal(stap2chakra, tmp_path):
    def run(job, profile, *options):
        job.save(tmp_path)
        before = set(tmp_path.iterdir())
        done = stap2chakra("scene.iot", "--kineto", profile, *options, cwd=tmp_path, status=1)
        (line,) = done.stderr.splitlines()
        assert str(profile) in line and set(tmp_path.iterdir()) == before
        return line

    return run


def test_a_wait_overlaps_the_reads_of_workers_once(spans):
    job = Job()
    a, b, stranger = job.worker(), job.worker(), job.process("backup")
    file = job.file("/data/all")
    for task, start, took in [
        (a, 2, 1),  # before the wait
        (a, 8, 4),  # 2 ms of it in the wait
        (b, 11, 3),  # 2 ms more
        (stranger, 15, 3),
        (b, 19, 5),  # 1 ms more, and 2 ms of the next wait
    ]:
        job.now = start * MS - US
        job.miss(task, file, start * 64 * KIB, wait=took * MS)
    job.spans = [(MULTI, start * MS, end * MS, job.trainer) for start, end in ((10, 20), (22, 30))]
    job.spans.append((MULTI, 40 * MS, 41 * MS, job.trainer))
    job.capture.end_ns = SECOND

    rows = spans(job)
    assert [row["duration_ns"] for row in rows] == [10 * MS, 8 * MS, MS]
    assert [row["device_overlap_ns"] for row in rows] == [5 * MS, 2 * MS, 0]
    assert [row["storage_overlap_ns"] for row in rows] == [5 * MS + 2 * US, 2 * MS + US, 0]
    assert [row["device_read_bytes"] for row in rows] == [8 * KIB, 4 * KIB, 0]
    workers = spans.summary["kineto"]["workers"]
    assert (workers["processes"], workers["device_read_bytes"]) == (2, 16 * KIB)
    nodes = spans.graph.select(op="DATALOADER")
    assert [len(spans.graph.children(n, "FS", link="inferred")) for n in nodes] == [2, 1, 0]
    assert "Waits for a batch (inferred)" in spans.stdout and "37%" in spans.stdout


def test_overlap_is_the_union_of_any_calls(spans):
    rng, job = random.Random(1), Job()
    file, busy = job.file("/data/all"), set()
    for worker in [job.worker() for _ in range(4)]:
        time = 2000
        while time < 30_000:
            took = rng.choice([1, 3, 10, 200])
            job.capture.call(time * US, (time + took) * US, worker, "read", file, size=1, offset=0)
            busy.update(range(time, time + took))
            time += took + rng.randrange(1, 400)
    job.spans = [(MULTI, t * US, (t + 700) * US, job.trainer) for t in range(2000, 29_000, 900)]
    assert [row["storage_overlap_ns"] for row in spans(job)] == [
        US * len(busy.intersection(range(start // US, end // US))) for _, start, end, _ in job.spans
    ]


def test_a_stall_that_outlasts_many_waits_is_counted_in_each_or_marked(spans):
    job = Job()
    quick, stalled, file = job.worker(), job.worker(), job.file("/data/all")
    start = job.now
    for _ in range(300):
        with job.span(MULTI):
            job.call(quick, "read", file, 5 * US, offset=0, size=1)
    job.capture.call(start + 3 * US, job.now, stalled, "read", file, offset=0, size=1)
    first, *rest = spans(job)
    assert first["unsure"] and 5 * US <= first["storage_overlap_ns"] <= 6 * US
    assert {(row["storage_overlap_ns"], row["unsure"]) for row in rest} == {(7 * US, False)}


def test_a_loader_without_workers_has_only_its_own_threads_reads(spans):
    job = Job()
    child, file = job.worker(), job.file("/data/all")
    with job.span(SINGLE):
        job.miss(job.trainer, file, 0)
        job.miss(child, file, 64 * KIB)
        job.miss(Task(150, job.trainer.tid), file, 128 * KIB)
        job.write(job.trainer, job.file("/log"), 0)
    (row,) = spans(job)
    assert (row["calls"], row["read_bytes"], row["device_overlap_ns"]) == (1, 4 * KIB, MS)


def test_dataloader_narrows_a_wait_to_the_training_data(spans):
    job = Job()
    worker = job.worker()
    with job.span(MULTI):
        job.miss(worker, job.file("/usr/lib/module.py"), 0)
        job.miss(worker, job.file("/data/0"), 0)
    assert spans(job)[0]["device_overlap_ns"] == 2 * MS
    assert spans(job, "--dataloader=/data")[0]["device_overlap_ns"] == MS
    (read,) = spans.graph.select("FS", pathname="/data/0")
    assert {n.attr["grouped_by"] for n in spans.graph.causes(read)} == {"path", "span"}


def test_named_spans_say_what_became_of_their_writes(spans):
    job = Job()
    with job.span("save_model"), job.span("inner_model"):
        job.store("/a")
    with job.span("save_model"):
        job.store("/b", sync=False)
    with job.span("save_model"):
        file = job.store("/c", sync=False)
    job.fsync(job.trainer, file, size=8 * KIB, data=MS)
    with job.span("load_model"):
        job.load(job.trainer, file, "/c", cold=False)
    keys = "span", "write_bytes", "device_write_bytes", "synced", "read_from"
    rows = spans(job, NAMED, "--kineto-span=kv-transfer=absent")
    assert [[row[key] for key in keys] for row in rows] == [
        ["save_model", 8 * KIB, 8 * KIB, True, None],
        ["save_model", 8 * KIB, 0, False, None],
        ["save_model", 8 * KIB, 8 * KIB, True, None],
        ["load_model", 0, 0, None, "memory"],
    ]
    assert "later" in spans.stdout and "kv-transfer=absent" in spans.stderr


def test_every_form_of_a_profile_gives_the_same(spans, tmp_path):
    job = small_job()
    expected = spans(job, NAMED)
    assert sorted((row["span"], row["start_ns"], row["duration_ns"]) for row in expected) == sorted(
        (name, start, end - start) for name, start, end, _ in job.spans
    )
    plain, newer = job.profile(), job.profile(base=job.capture.start_wall - 7_000_000 * SECOND)
    events = plain["traceEvents"]
    on_gpu = [{**event, "cat": "gpu_user_annotation", "pid": 3, "tid": 7} for event in events]
    forms = [
        newer,
        dict(reversed(newer.items())),
        {**newer, "traceEvents": [{**e, "ts": float(e["ts"])} for e in newer["traceEvents"]]},
        events,
        [dict(reversed(event.items())) for event in reversed(events)],
        [{**event, "tid": str(event["tid"]), "pid": float(event["pid"])} for event in events],
        [{"ph": "M", "name": "save_model", "pid": "Spans"}, *on_gpu, *events],
        [{**event, "args": {"stack": "x" * 300_000, "loss": float("nan")}} for event in events],
    ]
    texts = [json.dumps(form).encode() for form in forms]
    texts += [gzip.compress(texts[0]), texts[0].replace(b"_model", rb"\u005fmodel")]
    texts += [texts[0].replace(b"Input Dims", b"Input\t\xff")]
    for text in texts:
        (tmp_path / "form").write_bytes(text)
        assert spans(job, NAMED, profile="form") == expected, text[:300]


def test_nanoseconds_survive_an_absolute_time(spans, tmp_path):
    job = small_job()
    stamp = str(job.profile()["traceEvents"][0]["ts"])
    (tmp_path / "form").write_text(json.dumps(job.profile()).replace(stamp, stamp + ".123"))
    assert spans(job, profile="form")[0]["start_ns"] == job.spans[0][1] + 123


def test_a_process_in_a_container_is_found_by_its_own_pid(spans, refusal, tmp_path):
    job = Job()
    job.capture.thread(job.now, job.trainer, "python", namespace_pid=1)
    with job.span(SINGLE):
        job.miss(job.trainer, job.file("/data/0"), 0)
    assert spans(job, pid=1)[0]["read_bytes"] == 4 * KIB
    assert spans.summary["kineto"]["pid"] == 100

    job.capture.thread(MS, Task(300), "python", namespace_pid=1)
    job.capture.call(MS + 5 * US, MS + 9 * US, Task(300), "read", job.file("/x"), size=7, offset=0)
    assert "--kineto-pid" in refusal(job, job.save_profile(tmp_path, pid=1))
    assert spans(job, "--kineto-pid=300", pid=1)[0]["read_bytes"] == 7


def test_reading_a_pseudo_file_is_no_wait_for_storage(spans):
    job = Job()
    with job.span(SINGLE):
        job.load(job.trainer, job.file_on("proc", "/proc/stat"), "/proc/stat", cold=False)
    (row,) = spans(job)
    assert (row["calls"], row["read_bytes"], row["storage_overlap_ns"]) == (0, 0, 0)


def with_tids(job, tmp_path, *tids):
    profile = job.profile()
    for event, tid in zip(profile["traceEvents"], tids):
        event["tid"] = tid
    (tmp_path / "form").write_text(json.dumps(profile))
    return "form"


def one_load(*others):
    """The trainer reads 4 KiB in a span, and so does each other thread."""
    job = Job()
    file = job.file("/data/all")
    with job.span(SINGLE):
        for n, task in enumerate([job.trainer, *(Task(tid, job.trainer.tid) for tid in others)]):
            job.miss(task, file, n * 64 * KIB)
    return job


@pytest.mark.parametrize("tid", [1890023232, "1890023232", -1204812992, 140_211_223_344_960])
def test_a_pthread_id_is_the_only_thread_that_fits_or_unsure(spans, tmp_path, tid):
    job = one_load()
    (row,) = spans(job, profile=with_tids(job, tmp_path, tid))
    assert (row["read_bytes"], row["unsure"]) == (4 * KIB, False)
    assert "not the kernel's, and is taken for 100" in spans.stderr

    job = one_load(150)
    (row,) = spans(job, profile=with_tids(job, tmp_path, tid))
    assert (row["read_bytes"], row["unsure"]) == (8 * KIB, True)
    assert "calls of other threads are marked unsure: 1" in spans.stderr


def test_a_call_that_two_pthread_ids_could_have_made_is_unsure(spans, tmp_path):
    job = one_load()
    job.spans *= 2
    rows = spans(job, profile=with_tids(job, tmp_path, 1890023232, 1890024000))
    assert [row["unsure"] for row in rows] == [True, True]
    assert sum(row["read_bytes"] for row in rows) == 4 * KIB


def test_a_thread_that_is_never_seen_gives_no_silent_zero(spans, tmp_path):
    job = one_load()
    (row,) = spans(job, profile=with_tids(job, tmp_path, 150))
    assert (row["read_bytes"], row["unsure"]) == (0, True)
    assert "matches no thread" in spans.stderr

    job.miss(Task(150, job.trainer.tid), job.file("/later"), 0)
    (row,) = spans(job, profile="form")
    assert (row["read_bytes"], row["unsure"], spans.stderr) == (0, False, "")


@pytest.mark.parametrize("others, unsure", [([150], False), ([150, 151], True)])
def test_a_containers_threads_are_told_apart_only_if_one_fits(spans, tmp_path, others, unsure):
    job = one_load(*others)
    job.capture.thread(MS, job.trainer, "python", namespace_pid=1)
    profile = job.profile(pid=1)
    profile["traceEvents"][0]["tid"] = 9
    (tmp_path / "form").write_text(json.dumps(profile))
    (row,) = spans(job, profile="form")
    assert (row["read_bytes"], row["unsure"]) == (len(others) * 4 * KIB, unsure)
    assert ("marked unsure" in spans.stderr) == unsure


@pytest.mark.parametrize(
    "name",
    ['{"mode": "fast"}(3): run', 'split(",")(1): f', 'x = ", ", y(1): f', 'a"b(1): f', "a\n(1): f"],
)
def test_pytorchs_unescaped_names_are_refused_with_the_cure(refusal, tmp_path, name):
    job = small_job()
    events = [event(cat="python_function", name="NAME"), *job.profile()["traceEvents"]]
    (tmp_path / "bad.json").write_text(json.dumps({"traceEvents": events}).replace("NAME", name))
    line = refusal(job, "bad.json")
    assert "left unescaped" in line and "with_stack=True" in line


def test_other_damage_is_not_blamed_on_quotes(refusal, tmp_path):
    for text in '[{"ph": "X", "name": "cut', '[{"ts": 1 "dur": 2}]':
        (tmp_path / "bad.json").write_text(text)
        assert "unescaped" not in refusal(small_job(), "bad.json")


@pytest.mark.parametrize(
    "how, cause, start",
    [
        ({"shift": 3600 * SECOND}, "another time", "2023-11-14T23:13:20.001"),
        ({"shift": -3600 * SECOND}, "another time", "2023-11-14T21:13:20.001"),
        ({"pid": 999}, "another process (999", "2023-11-14T22:13:20.001"),
    ],
)
def test_another_runs_profile_is_refused_with_both_time_ranges(
    refusal, tmp_path, how, cause, start
):
    job = small_job()
    line = refusal(job, job.save_profile(tmp_path, **how))
    assert cause in line and f"profile runs from {start}" in line
    assert "capture from 2023-11-14T22:13:20.000000000Z to 2023-11-14T22:13:20.00" in line


def test_spans_outside_the_capture_are_left_out_and_counted(spans):
    job = small_job()
    job.spans += [(MULTI, -MS, US, job.trainer), (MULTI, job.now, SECOND, job.trainer)]
    assert len(spans(job)) == 1 and spans.summary["kineto"]["spans_outside"] == 2
    assert "outside the capture" in spans.stderr


def event(**changes):
    return {"ph": "X", "name": MULTI, "pid": 100, "tid": 100, "ts": 1, "dur": 1, **changes}


@pytest.mark.parametrize(
    "text, cause",
    [
        (b"", "not a PyTorch profile"),
        (b'{"schema": "1.0.1", "nodes": []}', "execution trace"),
        (b'{"events": []}', "traceEvents"),
        (b'{"traceEvents": []}', "no CPU events"),
        (b'{"traceEvents": [{"ph": "X", "na', "cut short"),
        (gzip.compress(json.dumps([event()]).encode())[:-4], "cut short"),
        (b'[{"args": {"a": "x"y",\n"b": 1}}]', "does not end on its line"),
        (b"[1]", "not an object"),
        (b"[] []", "more follows"),
        (json.dumps([event(ts="noon")]).encode(), '"ts" is not a time: noon'),
        (json.dumps([event(dur=1e300)]).encode(), '"dur" is not a time'),
        (json.dumps([event(pid=None)]).encode(), "no usable pid"),
        (json.dumps([event(), event(pid=5)]).encode(), "two processes"),
        (json.dumps([event(tid=n + 1) for n in range(257)]).encode(), "limit of 256"),
        (json.dumps([event()] * 262_145).encode(), "limit of 262144"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_profile_gets_its_cause(refusal, tmp_path, text, cause):
    (tmp_path / "bad.json").write_bytes(text)
    assert cause in refusal(small_job(), "bad.json")


def test_no_output_replaces_the_profile(stap2chakra, tmp_path):
    job = small_job()
    profile = job.save_profile(tmp_path)
    stap2chakra("summary", job.save(tmp_path), "--kineto", profile, "-o", profile, status=1)
    assert json.loads(profile.read_text()) == job.profile()


@pytest.mark.parametrize(
    "name, glob, rank",
    [("kineto-dataloader.json.gz", "enumerate*", 0), ("kineto-basetime.json.gz", "*", 34)],
)
def test_other_peoples_profiles(spans, name, glob, rank):
    path = shared_file(name)
    profile = json.loads(gzip.decompress(path.read_bytes()))
    events = [e for e in profile["traceEvents"] if e["ph"] == "X" and isinstance(e["pid"], int)]
    wanted = [e for e in events if e["name"].startswith(glob[:-1])]
    first = min(wanted, key=lambda e: (e["ts"], -e["dur"]))
    wall = profile.get("baseTimeNanoseconds", 0) + int(first["ts"]) * US
    job = Job(start_wall=wall - SECOND, end_ns=1000 * SECOND)
    job.miss(Task(first["pid"]), job.file("/data"), 0)
    rows = spans(job, f"--kineto-span=dataloader={glob}", profile=path)
    assert (rows[0]["span"], rows[0]["start_ns"] // US) == (first["name"], SECOND // US)
    assert rows[0]["duration_ns"] == round(first["dur"] * US)
    assert spans.summary["kineto"]["rank"] == rank
