# SPDX-License-Identifier: GPL-2.0-or-later
"""convert --into: one graph with PyTorch's nodes and ours, in which no time counts twice."""

import gzip
import json
from contextlib import contextmanager

import pytest
from lib import graph
from lib.capture import Task, varint
from lib.scene_builder import KIB, MS, PAGE, US
from lib.training import MULTI, Job
from vm.harness.cache import CHECKOUT

RUN = CHECKOUT / "tests/data/pytorch"
OURS = "STORAGE_NODE", "DATA_OP_NODE"


def finishes(g, duration=lambda node: node.duration_micros):
    """When each node ends for a consumer with enough threads. Ids must be in order."""
    ends = {}
    for node in g.nodes:
        ends[node.id] = max((ends[id] for id in node.data_deps), default=0) + duration(node)
    return ends


def theirs(g):
    return [node for node in g.nodes if "rf_id" in node.attr]


def end_of_operators(g, *duration):
    ends = finishes(g, *duration)
    return max(ends[node.id] for node in theirs(g))


def check_edges(g):
    assert [node.id for node in g.nodes] == list(range(1, len(g.nodes) + 1))
    for node in g.nodes:
        for deps in node.ctrl_deps, node.data_deps:
            assert len(set(deps)) == len(deps) and all(0 < id < node.id for id in deps), node


class Run(Job):
    """A job with the profile and the graph that PyTorch and Chakra's converter would give."""

    def __init__(self):
        super().__init__()
        self.now += MS

    @contextmanager
    def operator(self, name, before=0, after=0):
        with self.span(name):
            self.now += before
            yield
            self.now += after

    def compute(self, name, time):
        with self.operator(name, time):
            pass

    def fetch(self, task, start, time):
        """A read that leaves the job's clock alone."""
        now, self.now = self.now, start
        self.call(task, "read", self.file(f"/data/{start}"), time, offset=0, size=PAGE)
        self.now = now

    def events(self, **how):
        events = sorted(self.profile(**how)["traceEvents"], key=lambda e: (e["ts"], -e["dur"]))
        for rf_id, event in enumerate(events, 1):
            event["args"]["Record function id"] = rf_id
        return events

    def nodes(self):
        """Ids are sparse. A node lasts for its own time, and follows the one that began before."""
        nodes, around = [], []
        for event in self.events():
            rf_id = event["args"]["Record function id"]
            node = graph.messages().Node(id=10 * rf_id, name=event["name"], type="COMP_NODE")
            node.duration_micros = event["dur"]
            node.attr.add(name="rf_id", int64_val=rf_id)
            node.attr.add(name="is_cpu_op", bool_val=True)
            node.data_deps.extend(previous.id for previous in nodes[-1:])
            around = [(parent, end) for parent, end in around if end > event["ts"]]
            for parent, _ in around[-1:]:
                parent.duration_micros -= event["dur"]
                node.ctrl_deps.append(parent.id)
            around.append((node, event["ts"] + event["dur"]))
            nodes.append(node)
        return nodes


@pytest.fixture
def merge(stap2chakra, tmp_path):
    def run(job, *options, nodes=None, events=None, pid=100, status=0):
        metadata = graph.messages().GlobalMetadata()
        metadata.attr.add(name="pid", uint64_val=pid)
        encoded = [m.SerializeToString() for m in (metadata, *(nodes or job.nodes()))]
        (tmp_path / "torch.et").write_bytes(b"".join(varint(len(m)) + m for m in encoded))
        (tmp_path / "p.json").write_text(json.dumps({"traceEvents": events or job.events()}))
        arguments = job.save(tmp_path), "--kineto=p.json", "--into=torch.et", "-o", "out", *options
        run.done = stap2chakra(*arguments, cwd=tmp_path, status=status)
        if status:
            assert not list(tmp_path.glob("out*"))
            return run.done.stderr
        run.alone = graph.read(tmp_path / "torch.et", check=False)
        merged = graph.read(tmp_path / "out.0.et", check=False)
        check_edges(merged)
        return merged

    return run


def saving():
    job = Run()
    job.compute("aten::mm", 5 * MS)
    with job.operator("save", before=MS, after=2 * MS):
        job.compute("aten::copy_", MS)
        job.store("/ckpt/a.pt")
    job.compute("aten::add", MS)
    return job


def test_a_checkpoint_is_under_its_operator_whose_time_it_takes(merge):
    g = merge(saving(), "--checkpoint=*.pt")
    (save,), (checkpoint,) = g.select(name="save"), g.select(op="CHECKPOINT")
    calls = g.children(checkpoint, "FS")
    assert [call.name for call in calls] == ["openat", "pwrite64", "pwrite64", "fsync", "close"]
    assert g.causes(checkpoint) == [save] and checkpoint.attr["link"] == "exact"
    assert checkpoint.duration_micros == 0 and checkpoint.attr["duration_ns"] > 3 * MS
    assert g.descendants(checkpoint, "BLOCK", op="FLUSH")
    original = merge.alone.select(name="save")[0].duration_micros
    assert save.attr["original_duration_micros"] == original
    assert save.duration_micros == original - sum(call.duration_micros for call in calls)
    assert g.select(name="aten::copy_")[0].id in checkpoint.data_deps
    assert calls[-1].id in g.select(name="aten::add")[0].data_deps
    assert end_of_operators(g) == end_of_operators(merge.alone)


def test_a_call_in_no_operator_adds_its_time(merge):
    job = Run()
    job.compute("aten::mm", MS)
    job.call(job.trainer, "fsync", job.file("/log"), 7 * MS)
    job.compute("aten::add", MS)
    assert end_of_operators(merge(job)) == end_of_operators(merge.alone) + 7000


def test_a_copy_counts_once_and_an_asynchronous_read_not_at_all(merge):
    job = Run()
    source, target = job.file("/a"), job.file("/b")
    with job.operator("step", after=9 * MS):
        job.capture.async_submit(job.now, job.trainer, "read", source, id=1, size=PAGE, offset=0)
        job.capture.async_done(job.now + 8 * MS, id=1, result=PAGE)
        job.now += US
        job.capture.call_enter(job.now, job.trainer, "sendfile", source, size=PAGE)
        job.capture.call_target(job.now, job.trainer, target)
        job.capture.call_exit(job.now + 3 * MS, job.trainer, elapsed=3 * MS, result=PAGE)
    job.compute("aten::add", MS)
    g = merge(job)
    (step,) = g.select(name="step")
    assert len(g.children(step, "FS")) == 3
    assert step.attr["original_duration_micros"] - step.duration_micros == 3000
    assert end_of_operators(g) == end_of_operators(merge.alone)


def loading(read_time):
    """A step takes 20 ms. A worker begins the next batch with it, and decodes for 2 ms."""
    job = Run()
    worker = job.worker()
    with job.operator(MULTI, after=read_time + 2 * MS):
        job.fetch(worker, job.now + US, read_time)
    for _ in range(3):
        job.fetch(worker, job.now, read_time)
        job.compute("aten::mm", 20 * MS)
        with job.operator(MULTI, after=max(read_time - 18 * MS, 100 * US)):
            pass
    job.compute("aten::mm", 20 * MS)
    return job


@pytest.mark.parametrize("traced", [5, 30])
@pytest.mark.parametrize("factor", [0.1, 1, 3])
def test_workers_overlap_the_compute_and_hold_it_up_only_if_they_are_slow(merge, traced, factor):
    g = merge(loading(traced * MS), "--dataloader=/data")
    read = traced * factor
    # The decoding is in the graph only where a wait showed it.
    steps = 3 * (max(20, read) + (2 if traced > 18 else 0))
    scaled = end_of_operators(g, lambda n: n.duration_micros * (factor if n.level else 1))
    assert scaled / 1000 == pytest.approx(read + 2 + steps + 20, abs=0.5)
    if factor == 1:
        assert scaled == end_of_operators(merge.alone)


def test_links_from_workers_are_inferred(merge):
    g = merge(loading(30 * MS), "--dataloader=/data")
    assert {node.attr["link"] for node in g.nodes if node.type in OURS} == {"inferred"}
    waits = [node for node in theirs(g) if node.name == MULTI]
    spans = g.select(type="DATA_OP_NODE", grouped_by="span")
    assert [g.causes(span) for span in spans] == [[wait] for wait in waits]
    assert g.causes(g.select(type="DATA_OP_NODE", grouped_by="path")[0]) == waits[:1]


def test_another_thread_runs_beside_the_operators(merge):
    job = Run()
    saver = Task(150, 100)
    job.compute("aten::mm", 10 * MS)
    job.fetch(saver, job.now + MS, 50 * MS)
    job.compute("aten::add", 60 * MS)
    g = merge(job)
    (call,) = g.select("FS")
    assert (call.attr["link"], call.data_deps) == ("inferred", [g.select(name="aten::mm")[0].id])
    assert end_of_operators(g) == end_of_operators(merge.alone)


def test_other_ranks_and_other_times_are_left_out(merge):
    job = Run()
    file = job.file("/data/a")
    job.load(job.trainer, file, "/data/a", cold=True)
    with job.operator("step"):
        job.load(job.process("python"), job.file("/data/b"), "/data/b", cold=True)
        job.miss(job.trainer, file, 64 * KIB)
    job.store("/after")
    g = merge(job, "--dataloader=/data")
    assert [(node.pathname, node.offset) for node in g.select("FS")] == [("/data/a", 64 * KIB)]
    assert len(g.select("BLOCK")) == len(g.select(type="DATA_OP_NODE")) == 1
    assert "1 calls; 11 calls of other processes or times" in merge.done.stdout


def test_a_gpus_nodes_are_kept_and_broken_edges_are_not(merge):
    job = saving()
    nodes = job.nodes()
    kernel = graph.messages().Node(id=5, name="nccl", type="COMM_COLL_NODE", duration_micros=9)
    kernel.attr.add(name="rf_id", int64_val=2)
    kernel.attr.add(name="is_cpu_op", bool_val=False)
    kernel.attr.add(name="comm_size", int64_val=4096)
    kernel.inputs.shapes = "[[1024]]"
    kernel.data_deps.append(nodes[1].id)
    kernel.ctrl_deps.append(7)
    nodes[0].ctrl_deps.append(nodes[2].id)
    g = merge(job, nodes=[kernel, *nodes])
    (kept,), (save,) = g.select(type="COMM_COLL_NODE"), g.select(name="save")
    assert (kept.data_deps, kept.duration_micros) == ([save.id], 9)
    assert (kept.attr["comm_size"], kept.inputs.shapes) == (4096, "[[1024]]")
    assert len(g.children(save, "FS")) == 5 and "are left out: 2" in merge.done.stderr


def renamed(nodes):
    nodes[0].name = "aten::conv2d"


def slower(nodes):
    nodes[0].duration_micros *= 2


def of_other_steps(nodes):
    for node in nodes:
        node.attr[0].int64_val += 100


def merged_before(nodes):
    nodes[0].type = graph.messages().STORAGE_NODE


def doubled(nodes):
    nodes[1].id = nodes[0].id


def circular(nodes):
    nodes[0].data_deps.append(nodes[-1].id)


def backwards(nodes):
    for node in nodes:
        del node.data_deps[:]
    nodes[0].data_deps.append(nodes[-1].id)
    nodes[2].data_deps.append(nodes[0].id)


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (renamed, "of another run"),
        (slower, "of another run"),
        (of_other_steps, "same steps of one run"),
        (merged_before, "has storage nodes already"),
        (doubled, "two nodes have the id 10"),
        (circular, "form a cycle"),
        (backwards, "that the profile has after them"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused(merge, spoil, cause):
    job = saving()
    nodes = job.nodes()
    spoil(nodes)
    message = merge(job, nodes=nodes, status=1)
    assert "torch.et: " in message and cause in message


def test_what_cannot_be_merged_is_refused(merge, stap2chakra):
    job = saving()
    assert "of process 7, and the profile of 100" in merge(job, pid=7, status=1)
    assert "ExecutionTraceObserver" in merge(job, events=job.profile()["traceEvents"], status=1)
    assert "from another time" in merge(job, events=job.events(shift=10**12), status=1)
    assert "--anonymize" in merge(job, "--anonymize", status=2)
    assert "--profile" in merge(job, "--profile=timed", status=2)
    assert "needs --kineto" in stap2chakra("x.iot", "--into=x.et", status=2).stderr


def test_a_real_run(stap2chakra, tmp_path):
    """observed.py waits for storage inside operators, but for the sync of its log."""
    (tmp_path / "out.0.et").write_bytes(gzip.decompress((RUN / "observed.et.gz").read_bytes()))
    options = "observed.iot --kineto=observed.json.gz --dataloader=/mnt/train --checkpoint=*.pt"
    options = [*options.split(), "--path=/mnt", "--into", tmp_path / "out.0.et", "-o"]
    stap2chakra(*options, tmp_path / "out", cwd=RUN, status=1)  # it would replace its input
    assert stap2chakra(*options, tmp_path / "one", cwd=RUN).stderr == ""
    assert " 0 faults" in stap2chakra("check", tmp_path / "one.0.et").stdout
    alone, g = (graph.read(tmp_path / f"{name}.0.et", check=False) for name in ("out", "one"))
    check_edges(g)
    assert alone.attr.items() <= g.attr.items() and g.version == "1.0.0"

    def edges(of, deps):
        return [of.by_id[id].attr["rf_id"] for id in deps if id and "rf_id" in of.by_id[id].attr]

    for old, new in zip(alone.nodes, theirs(g)):
        assert (old.name, old.inputs, old.outputs) == (new.name, new.inputs, new.outputs)
        assert old.attr.items() <= new.attr.items()
        assert old.duration_micros == new.attr.get("original_duration_micros", new.duration_micros)
        assert edges(alone, old.data_deps) == edges(g, new.data_deps)
        assert edges(alone, old.ctrl_deps) == edges(g, new.ctrl_deps)
    assert len(theirs(g)) == len(alone.nodes) == 233
    starts = [node.start_time_micros for node in g.nodes if node.type == "COMP_NODE"]
    (save,), (sync,) = g.select(name="save"), g.select(op="FSYNC", pathname="/mnt/ckpt/model.tmp")
    assert all(starts[1:]) and 0 < sync.start_time_micros - save.start_time_micros < 10_000
    assert [
        (g.causes(node)[0].name, node.attr["link"]) for node in g.select(grouped_by="path")
    ] == [(MULTI, "inferred"), (MULTI, "inferred"), ("save", "exact")]
    assert sum(node.attr["result"] for node in g.select("FS", op="READ")) == 24 * 64 * KIB
    log = sum(node.duration_micros for node in g.select("FS", pathname="/mnt/log"))
    assert log > 30_000 and end_of_operators(g) == end_of_operators(alone) + log
