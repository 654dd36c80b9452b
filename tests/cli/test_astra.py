# SPDX-License-Identifier: GPL-2.0-or-later
"""--profile astra-sim writes a chain that takes as long as the calls did."""

import pytest
from lib import graph, scenes
from lib.capture import Layer
from lib.scene_builder import KIB, MS, US
from lib.training import Job

REPLAY, BANDWIDTH = "astra-sim", "astra-sim-bandwidth"


@pytest.fixture
def chain(stap2chakra, tmp_path):
    def run(capture, profile):
        capture.write(tmp_path / "run.iot")
        for rank in 0, 1:
            stap2chakra("run.iot", "--profile", profile, "--rank", rank, cwd=tmp_path)
        done = stap2chakra("check", "--profile=astra-sim", "run.1.et", cwd=tmp_path)
        assert "0 faults, 0 warnings" in done.stdout
        nodes = graph.read(tmp_path / "run.0.et").nodes
        assert [node.data_deps for node in nodes] == [[], *([node.id] for node in nodes[:-1])]
        assert all(node.attr["is_cpu_op"] for node in nodes)
        return nodes

    return run


def test_rounding_to_microseconds_does_not_add_up(chain):
    job = Job()
    file = job.file("/a")
    for number in range(1000):
        start = MS + number * 1300
        job.capture.call(start, start + 700, job.trainer, "read", file, offset=0, size=1)
    nodes = chain(job.capture, REPLAY)
    assert {node.type for node in nodes} == {"COMP_NODE"}
    assert sum(node.duration_micros for node in nodes) == (999 * 1300 + 700) // US
    assert sum(node.name == "read" for node in nodes) == 1000


def test_overlapping_calls_share_their_time(chain):
    job = Job()
    file, other = job.file("/a"), job.worker()
    for task, name, start, end in [
        (job.trainer, "fsync", 10, 20),
        (other, "read", 12, 13),
        (other, "write", 18, 24),
        (other, "close", 30, 31),
    ]:
        job.capture.call(start * MS, end * MS, task, name, file)
    assert [(node.name, node.duration_micros // 1000) for node in chain(job.capture, REPLAY)] == [
        ("fsync", 10),
        ("read", 0),
        ("write", 4),
        ("gap", 6),
        ("close", 1),
    ]


def test_bandwidth_charges_the_bytes_that_storage_moved(chain):
    job = Job()
    file = job.file("/a")
    job.miss(job.trainer, file, 0, fetch=16 * KIB)
    for _ in "fetched by readahead", "and then a plain hit":
        job.call(job.trainer, "read", file, 5 * US, offset=4 * KIB, size=12 * KIB)
    job.write(job.trainer, file, 0, 8 * KIB)
    job.fsync(job.trainer, file, size=8 * KIB, data=9 * MS, flush=MS)
    nodes = [node for node in chain(job.capture, BANDWIDTH) if node.name != "gap"]
    assert [(node.type, node.attr.get("tensor_size")) for node in nodes] == [
        ("MEM_LOAD_NODE", 4 * KIB),
        ("MEM_LOAD_NODE", 12 * KIB),
        ("COMP_NODE", None),
        ("MEM_STORE_NODE", 8 * KIB),
        ("COMP_NODE", None),
    ]
    assert nodes[-1].duration_micros == 1002


def test_an_empty_or_incomplete_capture_still_gives_a_chain(chain):
    assert [node.type for node in chain(Job().capture, REPLAY)] == ["COMP_NODE"]
    capture = scenes.database()
    capture.ended = False
    last = chain(capture, REPLAY)[-1]
    assert (last.name, last.type, last.attr["missing_end"]) == ("loss", "COMP_NODE", 1)


@pytest.mark.parametrize(
    "options, status, cause",
    [(["--gzip"], 2, "cannot read"), (["--background"], 2, "storage"), ([], 1, "has no calls")],
)
def test_what_astra_sim_cannot_use_is_refused(stap2chakra, tmp_path, options, status, cause):
    capture = Job(layers=Layer.BLOCK).save(tmp_path)
    done = stap2chakra(capture, "--profile", REPLAY, *options, cwd=tmp_path, status=status)
    assert cause in done.stderr and list(tmp_path.iterdir()) == [capture]
