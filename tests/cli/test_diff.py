# SPDX-License-Identifier: GPL-2.0-or-later
"""diff names what changed, largest first, and nothing that did not."""

import gzip
import json
import random

import pytest
from lib import release
from lib.scene_builder import MIB, MS, PAGE, SECOND, US, Scene

RELEASED = release.DATA / "released/1.0.0"


def run_of(seed, commits=400, data=5300 * US, backup=False, stall=0, idle=0):
    """A database whose pids, inodes and log segments follow from the seed, and whose times jitter."""
    s, chance = Scene(), random.Random(seed)
    for _ in range(seed):
        s.process("idle"), s.file("/unused")
    db, table = s.process("db", uid=26, cgroup="/db.service"), s.file("/pg/table")
    for n in range(commits):
        if n % 100 == 0:
            log = s.file(f"/pg/pg_wal/0000000100{seed:02X}{n:04X}")
        s.write(db, log, n * PAGE)
        took = int(data * chance.uniform(0.5, 1.5)) + (stall if n == 7 else 0)
        s.fsync(db, log, offset=n * PAGE, data=took, name="fdatasync")
        s.direct(db, "pread64", table, n * MIB, wait=int(MS * chance.uniform(0.5, 1.5)))
    if backup:
        s.write(s.process("tar"), s.file("/backup/dump"), 0, 512 * MIB)
    s.capture.end_ns = s.now + idle
    return s


@pytest.fixture
def diff(stap2chakra, tmp_path):
    """forms says of each side whether it is a capture or a summary."""

    def run(before, after, *options, forms="cc", status=0):
        paths = []
        for name, scene, form in zip(["before", "after"], [before, after], forms):
            paths.append(scene.capture.write(tmp_path / f"{name}.iot"))
            if form == "s":
                stap2chakra("summary", paths[-1], "-o", tmp_path / f"{name}.json")
                paths[-1] = tmp_path / f"{name}.json"
        done = stap2chakra("diff", *options, *paths, status=status)
        return json.loads(done.stdout) if "--json" in options else done.stdout + done.stderr

    return run


@pytest.mark.parametrize("forms", ["cc", "cs", "ss"])
@pytest.mark.parametrize("commits", [30, 400, 2000])
def test_two_runs_of_one_workload_do_not_differ(diff, forms, commits):
    assert diff(run_of(1), run_of(2, commits), "--json", forms=forms)["changes"] == []


def test_a_regression_leads_with_its_reason(diff):
    before, after = run_of(1), run_of(2, 250, data=9300 * US)
    first, *rest = diff(before, after, "--json")["changes"]
    assert (first["op"], first["name"], first["measure"]) == (
        "fdatasync",
        "/pg/pg_wal/*",
        "mean_ns",
    )
    assert (first["before"], first["after"]) == pytest.approx((5300 * US, 9300 * US), rel=0.05)
    assert first["reasons_ns"]["data"] == pytest.approx(first["after"] - first["before"], abs=1)
    slower = [(c["subject"], c["name"]) for c in rest if c["measure"] == "mean_ns"]
    assert slower == [("group", "db"), ("device", "sda")]
    assert "\n1. fdatasync of /pg/pg_wal/: 5." in diff(before, after)
    assert "; data -" in diff(after, before, "--json")["changes"][0]["text"]


@pytest.mark.parametrize("forms", ["cs", "ss"])
def test_summaries_name_the_call_and_the_files(diff, forms):
    changes = diff(run_of(1), run_of(2, data=12 * MS), "--json", forms=forms)["changes"]
    assert {(c["op"], c["name"]) for c in changes[:2]} == {
        ("fdatasync", None),
        (None, "/pg/pg_wal/*"),
    }


def test_groups_take_the_place_of_files(diff):
    text = diff(run_of(1), run_of(2, data=12 * MS), "--group", "log=pg_wal", "--by", "unit")
    assert "1. fdatasync in log: " in text and "1. calls of log: " in text
    assert "calls of db.service" in diff(
        run_of(1), run_of(2, data=12 * MS), "--by=unit", forms="ss"
    )


def test_a_new_writer_is_named(diff):
    first = diff(run_of(1), run_of(2, backup=True), "--json")["changes"][0]
    assert (first["name"], first["measure"], first["before"]) == (
        "/backup/dump",
        "bytes_per_second",
        0,
    )


def test_one_stall_is_named(diff):
    first = diff(run_of(1), run_of(2, stall=SECOND), "--json")["changes"][0]
    assert first["measure"] == "max_ns" and first["after"] == pytest.approx(SECOND, rel=0.01)


def test_idle_time_around_the_same_work_is_no_change_but_is_said(diff):
    text = diff(run_of(1), run_of(2, idle=10 * SECOND))
    assert "No change worth naming." in text and "as much I/O" in text


def test_loss_is_a_blind_spot(diff):
    cut = run_of(2)
    cut.capture.ended = False
    for forms in "cc", "cs":
        assert "second capture is incomplete" in diff(
            run_of(1), cut, "--strict", forms=forms, status=3
        )


def test_names_are_matched_before_they_are_anonymized(diff):
    text = diff(run_of(1), run_of(2, data=12 * MS), "--anonymize")
    assert "1. fdatasync of /" in text and "pg_wal" not in text and "testhost" not in text


@pytest.mark.parametrize("name", ["el7", "el8", "el9", "el10"])
def test_a_released_summary_agrees_with_its_capture(stap2chakra, name):
    stored = gzip.decompress((RELEASED / f"{name}.summary.json.gz").read_bytes())
    done = stap2chakra("diff", "--json", "-", release.DATA / f"{name}.iot", input=stored)
    assert json.loads(done.stdout)["changes"] == []


def test_what_cannot_be_compared_is_refused(stap2chakra, diff):
    old = RELEASED / "el9.summary.json.gz"
    assert "BEFORE and AFTER" in stap2chakra("diff", old, status=2).stderr
    assert "filters need a capture" in stap2chakra("diff", "--pid=1", old, old, status=2).stderr
    assert f"{old}: it cannot be" in stap2chakra("diff", "--by=unit", old, old, status=1).stderr
    assert "Chakra graph" in stap2chakra("diff", old, RELEASED / "el9.et.gz", status=1).stderr
