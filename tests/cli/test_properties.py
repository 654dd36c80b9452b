# SPDX-License-Identifier: GPL-2.0-or-later
"""What holds for any valid capture, tried on seeded random ones."""

import math
import random
import statistics

import pytest
from lib import graph
from lib.capture import join
from lib.conversion import convert, write
from lib.workload import Workload


@pytest.fixture(scope="module", params=range(12))
def case(request, tmp_path_factory):
    workload = Workload(request.param, steps=400)
    result = convert("--background", "-", input=bytes(workload.capture))
    nodes = graph.read(*write(tmp_path_factory.mktemp("graph"), et=result.graph), check=False)
    return request.param, workload, result, nodes


def test_framing_and_cpus_do_not_change_the_result(case):
    seed, workload, result, _ = case
    choose = random.Random(seed)
    for frame_bytes in 0, choose.randrange(100, 2000), 65536:
        workload.spread(choose.getrandbits(32), cpus=choose.choice([1, 2, 7, 64, 4096]))
        workload.capture.frame_bytes = frame_bytes
        workload.capture.sweep_ns = 10 ** choose.randint(8, 10)
        frames = workload.capture.frames()
        order = sorted(range(len(frames)), key=lambda index: index + choose.randrange(20))
        assert convert("--background", "-", input=join([frames[i] for i in order])) == result


def test_the_graph_obeys_chakras_rules(case):
    *_, nodes = case
    nodes.check()


def test_bytes_are_conserved(case):
    _, workload, result, nodes = case
    summary, total = result.summary, sum(workload.device_bytes.values())
    assert result.loss["complete"] and not result.warnings
    assert sum(summary["attribution"].values()) == total
    assert summary["attribution"]["unknown_bytes"] == 0
    assert sum(node.nr_sectors for node in nodes.select("BLOCK")) * 512 == total
    for op, size in workload.device_bytes.items():
        assert summary["devices"][0][op]["bytes"] == size
        assert sum(p[f"device_{op}_bytes"] for p in summary["processes"]) == size
    for call, size in workload.call_bytes.items():
        assert summary["syscalls"][call]["bytes"] == size
    for rows in summary["files"], summary["processes"]:
        assert sum(row["read_bytes"] for row in rows) == workload.call_bytes["pread64"]
    hits = sum(file["cache_hit_bytes"] for file in summary["files"])
    assert hits == workload.call_bytes["pread64"] - workload.device_bytes["read"]
    assert len(nodes.select("FS")) == sum(map(len, workload.latencies.values()))
    for call in summary["slowest"]:
        assert sum(call["breakdown_ns"].values()) == call["duration_ns"]


def assert_describes(stat, samples):
    samples = sorted(samples)
    assert (stat["count"], stat["min"], stat["max"]) == (len(samples), samples[0], samples[-1])
    assert stat["average"] == pytest.approx(statistics.fmean(samples), rel=1e-6)
    assert stat["standard_deviation"] == pytest.approx(statistics.pstdev(samples), rel=1e-6)
    for key, per_mille in ("p50", 500), ("p90", 900), ("p99", 990), ("p999", 999):
        nearest_rank = math.ceil(len(samples) * per_mille / 1000)
        assert stat[key] == pytest.approx(samples[nearest_rank - 1], rel=0.01)


def test_statistics_match_the_sorted_samples(case):
    _, workload, result, _ = case
    assert set(result.summary["syscalls"]) == set(workload.latencies)
    for call, samples in workload.latencies.items():
        assert_describes(result.summary["syscalls"][call]["latency_ns"], samples)
    for op, samples in workload.device_ns.items():
        assert_describes(result.summary["devices"][0][op]["device_ns"], samples)
