# SPDX-License-Identifier: GPL-2.0-or-later
"""report --json: the findings of the text, as stap2chakra(1) lays them out."""

import pytest
from lib.scene_builder import MIB, MS, Stage, findings

PLACES = "unit", "container", "culprit_unit", "culprit_container"


@pytest.fixture
def s():
    return Stage()


def test_a_healthy_capture_has_two_empty_lists(s, stap2chakra):
    s.direct(s.app, "pread64", s.data, 0)
    assert s.diagnosis(stap2chakra) == {"findings": [], "blind_spots": []}


def test_every_key_of_a_finding(s, stap2chakra, tmp_path):
    for i in range(8):
        s.direct(s.app, "pread64", s.data, i * MIB, wait=4 * MS)
    s.behind(s.process("backup"), 10, wait=14 * MS)
    [f] = s.diagnosis(stap2chakra)["findings"]
    [text] = findings(stap2chakra("report", s.save(tmp_path)).stdout)
    words = f.pop("evidence"), f.pop("advice"), f.pop("example_id")
    assert text.text == "{} Try: {} See: explain --id {}".format(*words)
    assert f == {
        "kind": "contention",
        "reason": "data",
        "cost_ns": 100 * MS,
        "unsure": False,
        "pid": 100,
        "comm": "app",
        "path": "/srv/data",
        "device": "sda",
        "culprit": {"pid": 101, "comm": "backup"},
        **dict.fromkeys(PLACES),
        "like_it": 0,
    }


def test_what_a_finding_is_not_about_is_null(s, stap2chakra):
    for i in range(50):
        s.commits(1, s.file(f"/mail/{i}"), s.process("deliver"), flush=5 * MS)
    [f] = s.diagnosis(stap2chakra)["findings"]
    assert {key for key in f if f[key] is None} == {
        "pid",
        "comm",
        "path",
        "device",
        "culprit",
        *PLACES,
    }


def test_an_unsure_finding_says_why(s, stap2chakra):
    s.behind(s.process("backup"), 10, wait=10 * MS)
    [f] = s.diagnosis(stap2chakra)["findings"]
    assert f["unsure"] is True and "upper bound" in f["evidence"]


def test_top_is_for_the_text_and_each_kind_has_its_reason(s, stap2chakra):
    s.commits(10, s.file("/srv/wal"), flush=40 * MS)
    s.commits(10, s.file("/srv/log"), journal=30 * MS)
    s.scattered(10, wait=20 * MS)
    s.write(s.app, s.file("/srv/dump"), 0, pause=100 * MS)
    found = s.diagnosis(stap2chakra, "--top", 1)["findings"]
    assert [f["reason"] for f in found] == ["flush", "journal", "data", "dirty_limit"]


def test_names_are_escaped_as_in_the_summary_and_anonymized(s, stap2chakra):
    s.commits(10, s.file(b"/secret\xff\n"), s.process("private"), flush=5 * MS)
    assert s.diagnosis(stap2chakra)["findings"][0]["path"] == "/secret\\xff\n"
    hidden = str(s.diagnosis(stap2chakra, "--anonymize"))
    assert "sync-flush" in hidden and "secret" not in hidden and "private" not in hidden


def test_a_page_can_be_made_beside_it_but_not_in_its_place(s, stap2chakra, tmp_path):
    assert s.diagnosis(stap2chakra, "--html", tmp_path / "r.html")["findings"] == []
    assert (tmp_path / "r.html").read_text().startswith("<!DOCTYPE html>")
    done = stap2chakra("report", "--json", "--html", "-", s.save(tmp_path), status=2)
    assert "cannot share standard output" in done.stderr
