# SPDX-License-Identifier: GPL-2.0-or-later
"""Services, containers, the flight recorder, diff and top, on real kernels. See operator.sh."""

import json
import re
from pathlib import Path

import pytest
from lib import summary
from lib.conversion import run

MIB = 1 << 20
SCRIPTS = [Path(__file__).with_name(name) for name in ("stalls.sh", "operator.sh")]
only_where_all_runs = pytest.mark.not_on("bullseye", "trixie")


@pytest.fixture(scope="module")
def out(guest):
    word = "" if guest.name in only_where_all_runs.args else "all"
    script = f". $IN/stalls.sh; . $IN/operator.sh; operate {word}"
    return guest.run(script, files=SCRIPTS, count_instructions=True, timeout_s=1200)


def whole(*args):
    return summary.parse(run("summary", *args).stdout)


def groups(out, key, column, *options):
    rows = whole("--by", key, *options, out / "services.iot")["groups"]
    return {row["name"]: row[column] for row in rows if row[column]}


@pytest.mark.parametrize("unit", ["db.service", "backup.service"])
def test_a_units_data_agrees_with_its_io_stat(out, unit):
    if not (out / unit).exists():
        pytest.skip("this kernel has no cgroup v2")
    kernel = {k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", (out / unit).read_text())}
    rows = whole("--by", "unit", "--device", "vda", out / "services.iot")["groups"]
    row = summary.row(rows, name=unit)
    # The kernel charges the journal and most metadata to its root.
    moved = row["device_read_bytes"] + row["device_write_bytes"]
    data = moved - row["journal_bytes"] - row["metadata_bytes"]
    assert data == pytest.approx(kernel["rbytes"] + kernel["wbytes"], rel=0.02) and data > 8 * MIB
    assert row["device_read_bytes"] == pytest.approx(kernel["rbytes"], rel=0.02, abs=65536)


def test_two_containers_with_the_same_paths_are_told_apart(out):
    written = groups(out, "container", "write_bytes", "--path", "/data/table")
    assert written == {"a" * 12: 2 * MIB, "b" * 12: 3 * MIB}
    report = run("report", "--top", "8", out / "services.iot").stdout.decode()
    assert re.search(r"3.00 MiB.* /data/table in container b{12}\n", report)
    assert re.search(r"2.00 MiB.* /data/table in container a{12}\n", report)


def test_a_thread_is_followed_to_another_cgroup_and_user(out):
    moved = "device_write_bytes", "--path", "/mnt/c/moved"
    assert groups(out, "unit", *moved) == {"first.service": 4096, "second.service": 24576}
    assert groups(out, "user", *moved) == {"0": 12288, "27": 16384}


def test_version_1_gives_a_service_and_a_slurm_job(out):
    assert groups(out, "unit", "write_bytes", "--path", "/mnt/c/old") == {"old.service": 4096}
    assert groups(out, "unit", "write_bytes", "--path", "/mnt/c/job") == {"slurm-job-7": 4096}


def test_command_lines_are_not_recorded_unasked(out):
    assert b"hunter2" not in (out / "services.iot").read_bytes()
    assert not any(row["title"] for row in whole(out / "services.iot")["processes"])


def saved(out, name):
    return sorted(path.name for path in (out / name).iterdir() if path.name != "run.iot")


def test_two_stalls_leave_two_files_that_explain_them(out):
    assert (out / "quiet").read_text() == "run.iot\n"
    assert saved(out, "night") == ["run-1.iot", "run-2.iot"]
    for number, comm, reason in (1, "first", "frozen"), (2, "syncer", "queued"):
        file = out / f"night/run-{number}.iot"
        done = run("report", "--strict", file)
        for line in file.read_bytes().split(b"\n")[0], done.stdout.split(b"\n")[0]:
            assert re.match(rf"Triggered by \w+ of /mnt/a/\w+ by {comm} .* took", line.decode())
        assert done.returncode == 0 and not done.stderr and file.stat().st_mode & 0o077 == 0
        first = json.loads(run("report", "--json", file).stdout)["findings"][0]
        assert (first["comm"], first["reason"]) == (comm, reason)


@only_where_all_runs
def test_the_recorders_memory_is_level(out):
    first, *later = map(int, (out / "memory").read_text().split())
    # tail holds the ring of 256 KiB in once or twice that, by the size of the pieces that it reads.
    assert first > 256 and max(later) < first + 256 + 128


def test_the_smallest_ring_has_its_names_and_only_the_newest_stay(out):
    assert saved(out, "small") == ["run-3.iot", "run-5.iot", "run-6.iot"]
    assert (out / "small/run-3.iot").read_text() == "precious\n"
    for name in "run-5.iot", "run-6.iot":
        s = whole(out / "small" / name)
        assert s["loss"]["complete"] and s["capture"]["trigger"]["cause"] == "signal"
        assert s["capture"]["from_ns"] > s["capture"]["duration_ns"]
        written = [row for row in s["files"] if row["writes"]]
        assert len(written) >= 8 and all(row["path"] for row in written)
        assert all(row["comm"] for row in s["processes"] if row["writes"])
        assert summary.row(s["processes"], comm="python3")["unit"] == "busy.service"
        assert {"vda", "dm-0"} <= {device["name"] for device in s["devices"]}


def trigger(out, name):
    return whole(out / name)["capture"]["trigger"]


def test_requests_faults_and_asynchronous_calls_are_triggers(out):
    assert saved(out, "kinds") == ["run-1.iot"]
    request = trigger(out, "kinds/run-1.iot")
    assert request["cause"] == "request" and request["duration_ns"] == pytest.approx(4e8, rel=0.1)
    for number, call in (1, "fault"), (2, "io_submit"):
        slow = trigger(out, f"calls/run-{number}.iot")
        assert slow["syscall"] == call and slow["ended"] and slow["duration_ns"] > 1.2e9


@only_where_all_runs
def test_a_stall_that_goes_on_is_saved_once_before_it_ends(out):
    assert saved(out, "calls") == ["run-1.iot", "run-2.iot", "run-3.iot"]
    hung = trigger(out, "calls/run-3.iot")
    assert (hung["comm"], hung["path"], hung["ended"]) == ("hung", "/mnt/a/mapped", False)
    first = json.loads(run("report", "--json", out / "calls/run-3.iot").stdout)["findings"][0]
    assert (first["kind"], first["culprit"]["comm"]) == ("stuck", "fsfreeze")


@only_where_all_runs
def test_diff_names_a_planted_regression_first(out):
    same, worse = (
        json.loads(run("diff", "--json", out / "before.iot", out / name).stdout)["changes"]
        for name in ("again.iot", "after.iot")
    )
    # How long the emulated disk takes is up to the host, which may be busier in one run.
    assert [change for change in same if change["name"] != "vda"] == []
    assert (worse[0]["op"], worse[0]["name"]) == ("fsync", "/mnt/a/pg_wal/*")
    # Each sync waits for at least two writes, and each write was held 16 ms longer.
    assert worse[0]["after"] - worse[0]["before"] > 30e6


@only_where_all_runs
def test_one_command_starts_tracer_and_top(out):
    assert re.search(r"PROGRAM\n(.*\n)*.* watched\n", (out / "top").read_text())
    assert "recorded" in (out / "top.err").read_text() and not (out / "leftovers").read_text()
