# SPDX-License-Identifier: GPL-2.0-or-later
"""Many hosts: --rank auto, %r and %h, and merge."""

import gzip
import json
import math
import os
import random
import shutil
import statistics
import subprocess

import pytest
from lib import graph, scenes, summary
from lib.capture import File, Layer
from lib.scene_builder import KIB, MS, SECOND
from lib.training import Job, small_job
from vm.harness.payload import converter

LAUNCHERS = "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"
BARE = {name: value for name, value in os.environ.items() if name not in LAUNCHERS}
HOST = os.uname().nodename


@pytest.mark.parametrize("first", range(len(LAUNCHERS)))
def test_the_rank_is_the_launchers(stap2chakra, tmp_path, first):
    small_job().capture.write(tmp_path / f"{HOST}-12.iot")
    env = {**BARE, **dict.fromkeys(LAUNCHERS[first:], "99"), LAUNCHERS[first]: "12"}
    stap2chakra("%h-%r.iot", "--rank=auto", "-o", "100%%-%h", cwd=tmp_path, env=env)
    assert graph.read(tmp_path / f"100%-{HOST}.12.et").attr["rank"] == 12
    assert summary.parse((tmp_path / f"100%-{HOST}.12.summary.json").read_text())["rank"] == 12


def test_a_given_rank_wins_and_a_name_that_exists_is_left_alone(stap2chakra, tmp_path):
    small_job().capture.write(tmp_path / "50%rate.iot")
    env = {**BARE, "PMI_RANK": "1"}
    stap2chakra("summary", "50%rate.iot", "--rank=3", "-o", "%r%x", cwd=tmp_path, env=env)
    assert json.loads((tmp_path / "3%x").read_text())["rank"] == 3


@pytest.mark.parametrize(
    "option, env, cause",
    [
        ("--rank=auto", {}, "SLURM_PROCID"),
        ("--output=%r", {}, "%r needs --rank"),
        ("--rank=auto", {"PMI_RANK": "-1"}, "PMI_RANK is '-1'"),
    ],
)
def test_a_rank_is_never_guessed(stap2chakra, option, env, cause):
    assert cause in stap2chakra("x.iot", option, env={**BARE, **env}, status=2).stderr


def rank_job(rank):
    """Returns the job and how long each of its reads took. Rank 2 has the slowest disk."""
    rng, job = random.Random(rank), Job(host=f"node{rank}", start_wall=(10**9 + rank) * SECOND)
    file, times = job.file("/data/shared"), []
    for number in range(200 + 100 * rank):
        wait = int(rng.lognormvariate(15 if rank == 2 else 12, 1))
        job.direct(job.trainer, "pread64", file, number * 4 * KIB, wait=wait)
        times.append(wait + 2000)
    job.store(f"/ckpt/{rank}.pt", sync=rank != 1)
    return job, times


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Four summaries, each converted by its own process of one mpirun."""
    mpirun = shutil.which("mpirun", path=f"{os.environ['PATH']}:/usr/lib64/openmpi/bin")
    if not mpirun:
        pytest.skip("Open MPI's mpirun is not installed")
    home = tmp_path_factory.mktemp("cluster")
    for rank in range(4):
        rank_job(rank)[0].capture.write(home / f"job.{rank}.iot")
    local = "--host localhost:4 --mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated"
    launch = f"--allow-run-as-root --oversubscribe --bind-to none {local} -n 4".split()
    convert = "job.%r.iot --rank auto -o %h --checkpoint *.pt".split()
    subprocess.run(
        [mpirun, *launch, converter(), *convert],
        cwd=home,
        env=BARE,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        check=True,
        timeout=300,
    )
    return [home / f"{HOST}.{rank}.summary.json" for rank in range(4)]


def test_four_ranks_under_mpirun_merge_into_one(stap2chakra, cluster, tmp_path):
    done = stap2chakra("merge", *cluster, "-o", tmp_path / "all.json")
    merged = summary.parse((tmp_path / "all.json").read_text())
    assert "rank 2 on node2" in done.stdout and done.stderr == ""
    assert (merged["slowest_rank"]["rank"], merged["slowest_rank"]["host"]) == (2, "node2")
    assert [(row["rank"], row["host"]) for row in merged["ranks"]] == [
        (rank, f"node{rank}") for rank in range(4)
    ]

    times = sorted(time for rank in range(4) for time in rank_job(rank)[1])
    stat = merged["syscalls"]["pread64"]["latency_ns"]
    assert [stat[key] for key in ("count", "sum", "min", "max")] == [
        1400,
        sum(times),
        times[0],
        times[-1],
    ]
    assert stat["standard_deviation"] == pytest.approx(statistics.pstdev(times), rel=1e-9)
    for key, share in ("p50", 500), ("p90", 900), ("p99", 990), ("p999", 999):
        assert stat[key] == pytest.approx(times[math.ceil(share * 1400 / 1000) - 1], rel=0.01)

    shared = summary.row(merged["files"], path="/data/shared")
    assert shared["read_bytes"] == shared["device_read_bytes"] == 1400 * 4 * KIB
    assert [(d["host"], d["read"]["count"]) for d in merged["devices"]] == [
        (f"node{rank}", 200 + 100 * rank) for rank in range(4)
    ]
    assert [call["duration_ns"] for call in merged["slowest"]] == times[:-21:-1]
    (total,) = merged["data_op_totals"]
    assert (total["count"], total["unsynced"], total["omitted"]) == (4, 1, 0)
    assert summary.row(merged["data_ops"], synced=False)["rank"] == 1
    assert merged["capture"]["start_time"].startswith("2001-09-09T01:46:40")


def test_neither_order_nor_steps_nor_formatting_matter(stap2chakra, cluster, tmp_path):
    def merge(*paths, **keywords):
        text = stap2chakra("merge", *paths, **keywords).stdout
        return json.loads(text, parse_float=lambda real: f"{float(real):.9g}")

    stap2chakra("merge", *cluster[2:], "-o", tmp_path / "half")
    sorted_keys = json.dumps(json.loads(cluster[0].read_text()), sort_keys=True)
    packed = gzip.compress(sorted_keys.encode())
    assert merge(*cluster) == merge(*reversed(cluster))
    assert merge(*cluster) == merge(cluster[1], tmp_path / "half", "-", input=packed)


@pytest.fixture
def summarize(stap2chakra, tmp_path):
    def run(capture, rank=0, *options):
        path = tmp_path / f"{rank}.json"
        stap2chakra("summary", "-", "--rank", rank, "-o", path, *options, input=bytes(capture))
        return path

    return run


def test_a_merge_of_one_loses_nothing(stap2chakra, summarize):
    def without_origin(value):
        if isinstance(value, dict):
            return {k: without_origin(v) for k, v in value.items() if k not in ("rank", "host")}
        if isinstance(value, list):
            return sorted(map(without_origin, value), key=lambda v: json.dumps(v, sort_keys=True))
        return value

    capture = scenes.database()
    capture.call(45 * scenes.MS, 46 * scenes.MS, scenes.READER, "read", File(2**64 - 1), size=1)
    capture.file_name(1, File(2**64 - 1), "/big")
    path = summarize(capture, 0, "--checkpoint=log")
    merged = summary.parse(stap2chakra("merge", path).stdout)
    del merged["ranks"], merged["slowest_rank"]
    assert without_origin(merged) == without_origin(json.loads(path.read_text()))


def test_what_one_rank_cannot_tell_or_lost_shows_in_the_whole(stap2chakra, summarize):
    blocks = Job(host="other", layers=Layer.BLOCK, ended=False).capture
    done = stap2chakra("merge", summarize(scenes.database()), summarize(blocks, 1))
    merged = summary.parse(done.stdout)
    assert merged["syscalls"] is merged["slowest_rank"] is merged["capture"]["host"] is None
    assert merged["capture"]["layers"] == ["block"] and not merged["loss"]["complete"]
    assert "1.json: the capture is incomplete" in done.stderr


def test_merged_read_amplification_leaves_out_what_faults_read(stap2chakra, summarize):
    reader, mapper = Job(host="a"), Job(host="b")
    reader.miss(reader.trainer, reader.file("/data"), 0, 4 * KIB, fetch=8 * KIB)
    mapped = mapper.file("/data")
    mapper.capture.page(mapper.now, mapper.trainer, "fault", mapped)
    mapper.request(mapper.now, MS, mapper.trainer, mapped, 0, 64 * KIB)
    done = stap2chakra("merge", summarize(reader.capture), summarize(mapper.capture, 1))
    (file,) = summary.parse(done.stdout)["files"]
    assert (file["device_read_bytes"], file["mmap_bytes"]) == (72 * KIB, 64 * KIB)
    assert file["read_amplification"] == 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_merged_row_adds_up_the_ranks_that_know_a_column(stap2chakra, summarize, order):
    paths = []
    for rank, layers in enumerate((Layer.ALL, Layer.SYSCALL)):
        job = Job(host=f"node{rank}", layers=layers)
        file = job.file("/data")
        job.call(job.trainer, "pread64", file, MS, offset=8 * KIB, size=KIB)
        if layers & Layer.BLOCK:
            job.miss(job.trainer, file, 0, 4 * KIB)
        paths.append(summarize(job.capture, rank))
    (file,) = json.loads(stap2chakra("merge", *paths[::order]).stdout)["files"]
    assert (file["read_bytes"], file["device_read_bytes"]) == (6 * KIB, 4 * KIB)


@pytest.mark.parametrize("order", [1, -1])
def test_one_narrowed_rank_makes_the_whole_narrowed(stap2chakra, summarize, order):
    some_devices = small_job(host="other", flags=2).capture
    paths = [summarize(scenes.database()), summarize(some_devices, 1, "--pid=100")]
    capture = json.loads(stap2chakra("merge", *paths[::order]).stdout)["capture"]
    assert (capture["filtered"], capture["all_devices"]) == (True, False)


def test_counting_twice_is_refused_or_told_of(stap2chakra, summarize):
    first = summarize(scenes.database())
    assert "the same summary" in stap2chakra("merge", first, first, status=1).stderr
    later = small_job(start_wall=scenes.database().start_wall + SECOND).capture
    done = stap2chakra("merge", first, summarize(small_job().capture, 1), summarize(later, 2))
    assert [row["overlaps"] for row in json.loads(done.stdout)["ranks"]] == [True, True, False]
    assert "counts twice" in done.stderr


def test_totals_hold_past_the_limit_on_files(stap2chakra, summarize):
    path = summarize(scenes.database())
    one = json.loads(path.read_text())
    row = summary.row(one["files"], path="/srv/db/table")
    one["files"] = [{**row, "path": f"/{n}", "read_bytes": n} for n in range(70_000)]
    path.write_text(json.dumps(one))
    merged = json.loads(stap2chakra("merge", path).stdout)
    assert sum(file["read_bytes"] for file in merged["files"]) == sum(range(70_000))
    assert merged["files"][0]["path"] == "/69999" and merged["files"][-1]["other"]
    assert (
        len(merged["files"]) - 1 + merged["loss"]["evicted_file_rows"]
        == 70_000
        > len(merged["files"])
    )


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda text: "", "not a summary"),
        (lambda text: '{"traceEvents": []}', "not a summary"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text + text, "a second summary follows"),
        (lambda text: text.replace("summary/1", "summary/2"), "is iotrace-summary/2"),
        (lambda text: text.replace('"iotrace"', '"blktrace"'), "format"),
        (lambda text: text.replace('"bytes": 0', '"bytes": -1'), "bytes: expected a whole"),
        (lambda text: text.replace('"opens":1', '"opens":"1"'), "files[1]: opens"),
        (lambda text: text.replace('"histogram"', '"x"'), "does not add up"),
        (lambda text: text.replace('"bytes": 8192', f'"bytes": {2**63 - 1}'), "over 2^63"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_summary_gets_its_cause(stap2chakra, summarize, tmp_path, change, cause):
    good, bad = summarize(scenes.database()), summarize(scenes.database(), 1)
    bad.write_text(change(bad.read_text()))
    done = stap2chakra("merge", good, bad, "-o", tmp_path / "out", status=1)
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"stap2chakra: {bad}: ") and cause in line
    assert not (tmp_path / "out").exists()


def test_the_output_never_replaces_an_input(stap2chakra, summarize):
    path = summarize(scenes.database())
    stap2chakra("merge", path, "-o", path, status=1)
    assert "ranks" not in json.loads(path.read_text())
