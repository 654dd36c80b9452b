# SPDX-License-Identifier: GPL-2.0-or-later
"""Each pass over a data set is an operation, and what only reads something twice is no pass."""

import json
import random
import re

import pytest
from lib.scene_builder import KIB, MS, US
from lib.training import Job
from vm.harness.cache import CHECKOUT

SAMPLE = 8 * KIB


class Loader(Job):
    def __init__(self, count):
        super().__init__()
        self.paths = [f"/data/{number}" for number in range(count)]
        self.files = [self.file(path) for path in self.paths]
        self.cached = set()

    def sample(self, number, task=None):
        cold = number not in self.cached
        self.cached.add(number)
        self.load(task or self.trainer, self.files[number], self.paths[number], cold=cold)

    def read_at(self, number, offset, size=SAMPLE):
        self.call(self.trainer, "read", self.files[number], US, offset=offset, size=size)


@pytest.fixture
def passes(stap2chakra, tmp_path):
    def run(job, *keys, glob="/data"):
        done = stap2chakra("summary", job.save(tmp_path), f"--dataloader={glob}")
        return [tuple(row[key] for key in keys) for row in json.loads(done.stdout)["data_ops"]]

    return run


def shuffled(count, seed):
    return random.Random(seed).sample(range(count), count)


@pytest.mark.parametrize("count", [1, 3, 31, 32, 300])
def test_each_epoch_has_its_own_bytes_and_source(passes, count):
    job = Loader(count)
    for epoch in range(3):
        for number in shuffled(count, epoch):
            job.sample(number)
    assert passes(job, "pass", "files", "calls", "read_bytes", "read_from") == [
        (number, count, 3 * count, count * SAMPLE, source)
        for number, source in ((1, "device"), (2, "memory"), (3, "memory"))
    ]


def test_the_report_gives_each_epochs_bandwidth(stap2chakra, tmp_path):
    job = Loader(128)
    for period in 2 * MS, MS:
        for number in range(128):
            start = job.now
            job.sample(number)
            job.now = start + period
    text = stap2chakra("report", job.save(tmp_path), "--dataloader=/data").stdout
    rows = re.findall(r"([\d.]+) MiB +1.00 MiB .* (\w+) +/data \(pass (\d), 128 files\)", text)
    assert [row[1:] for row in rows] == [("disk", "1"), ("RAM", "2")]
    assert [float(row[0]) for row in rows] == pytest.approx([1 / 0.256, 1 / 0.128], rel=0.01)


def test_the_short_report_has_room_for_ten_epochs(stap2chakra, tmp_path):
    job = Loader(2)
    for number in [0, 1] * 10:
        job.sample(number)
    text = stap2chakra(job.save(tmp_path), "--dataloader=/data", cwd=tmp_path).stdout
    assert re.findall(r"pass (\d+), 2 files", text) == [str(number) for number in range(1, 11)]


def test_an_epoch_that_the_capture_cuts_short_is_a_pass(passes):
    job = Loader(300)
    for number in shuffled(300, 1) + shuffled(300, 2)[:40]:
        job.sample(number)
    assert passes(job, "files") == [(300,), (40,)]


def test_epochs_that_drop_their_last_batch_are_told_apart_within_a_few_files(passes):
    job = Loader(300)
    for epoch in range(4):
        for number in shuffled(300, epoch)[:288]:
            job.sample(number)
    assert [files for (files,) in passes(job, "files")] == pytest.approx([288] * 4, abs=4)


@pytest.mark.parametrize("glob", ["/data", "/data/0"])
@pytest.mark.parametrize("reads", [4, 100])
def test_a_file_that_stays_open_is_cut_where_it_is_read_again(passes, glob, reads):
    job = Loader(1)
    job.open(job.trainer, job.files[0], job.paths[0])
    for number in list(range(reads)) * 3:
        job.read_at(0, number * SAMPLE)
    job.close(job.trainer, job.files[0])
    assert passes(job, "pass", "files", "calls", "read_bytes", glob=glob) == [
        (1, 1, reads + 1, reads * SAMPLE),
        (2, 1, reads, reads * SAMPLE),
        (3, 1, reads + 1, reads * SAMPLE),
    ]


def opened_twice(job, number):
    job.sample(number)
    job.sample(number)


def with_an_index(job, number):
    job.sample(0)
    job.sample(number)


def behind_a_header(job, number):
    shard = number % 8
    job.open(job.trainer, job.files[shard], job.paths[shard])
    for offset in range(0, 5120, 512):
        job.read_at(shard, offset, 512)
    job.read_at(shard, number * SAMPLE)
    job.close(job.trainer, job.files[shard])


@pytest.mark.parametrize("load", [opened_twice, with_an_index, behind_a_header])
@pytest.mark.parametrize("epochs", [1, 2])
def test_what_is_read_again_for_each_sample_begins_no_pass(passes, load, epochs):
    job = Loader(201)
    for number in list(range(1, 201)) * epochs:
        load(job, number)
    sizes = [size for (size,) in passes(job, "read_bytes")]
    assert sizes == pytest.approx([sum(sizes) / epochs] * epochs, rel=0.05)


def test_workers_that_are_dealt_other_files_each_epoch_share_their_passes(
    stap2chakra, passes, tmp_path
):
    job = Loader(120)
    workers = [job.worker() for _ in range(4)]
    for epoch in range(2):
        for index, number in enumerate(shuffled(120, epoch)):
            job.sample(number, workers[index % 4])
    assert passes(job, "pass", "pid", "files", "read_from") == [
        (number, worker.tid, 30, source)
        for number, source in ((1, "device"), (2, "memory"))
        for worker in workers
    ]
    text = stap2chakra("report", job.save(tmp_path), "--dataloader=/data").stdout
    assert re.findall(r"960 KiB .* (\w+) +/data \(pass (\d), 120 files, 4 workers\)", text) == [
        ("disk", "1"),
        ("RAM", "2"),
    ]


def test_another_job_on_the_same_data_has_its_own_passes(passes):
    job = Loader(40)
    for task in job.trainer, job.process("python"):
        for number in range(40):
            job.sample(number, task)
    assert passes(job, "pass", "files") == [(1, 40), (1, 40)]


def test_more_files_than_are_followed_or_remembered(passes):
    job = Loader(17_000)
    other = job.process("python")
    for number in 0, 1, 2, 0, 1:  # on trial when its files are pushed out
        job.sample(number, other)
    for number in list(range(17_000)) + shuffled(17_000, 1)[:2_000]:
        job.read_at(number, 0)
    sizes = [size // SAMPLE for (size,) in passes(job, "read_bytes")]
    assert sizes[:2] == [3, 2] and sum(sizes[2:]) == 19_000
    assert sizes[2:] == pytest.approx([17_000, 2_000], abs=17)


def test_a_real_jobs_two_passes(stap2chakra):
    """observed.py reads its four validation samples twice, with a cold cache at first."""
    capture = CHECKOUT / "tests/data/pytorch/observed.iot"
    rows = json.loads(stap2chakra("summary", capture, "--dataloader=/mnt/valid").stdout)["data_ops"]
    assert [(row["pass"], row["files"], row["read_bytes"], row["read_from"]) for row in rows] == [
        (1, 4, 256 * KIB, "device"),
        (2, 4, 256 * KIB, "memory"),
    ]
