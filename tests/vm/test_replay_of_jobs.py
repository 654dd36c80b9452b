# SPDX-License-Identifier: GPL-2.0-or-later
"""A replay makes a job's calls, takes its time, and predicts its time on a slower disk."""

import functools
import re
from collections import Counter
from pathlib import Path

import pytest
from lib import graph
from lib.conversion import run

pytestmark = pytest.mark.first_guest

JOBS = "loader", "checkpoint", "database"

# The disks are in the guest's memory, and its clock counts instructions and skips idle time, so a
# busy host has no say in the times. sqlite3 runs once beforehand, since the image is on a real disk.
SCRIPT = """
    . $IN/stalls.sh
    for disk in same:20 slower:60; do
        name=${disk%:*} ms=${disk#*:}
        null_disk $name 64 0
        dm_create $name "0 $((120 << 11)) delay $DISK 0 $ms"
        MKFS_OPTIONS='-b 4096 -N 1024' make_fs ext4 /dev/mapper/$name /$name commit=600
        mkdir -p /$name/job/{loader,checkpoint,database} /$name/replay
        trainer make /$name/job/loader
        sqlite3 /$name/job/database/db "pragma synchronous = off; create table t (id integer primary key, v);
            insert into t select value, randomblob(1000) from generate_series(1, 400)" >/dev/null
        sync
        dd if=/$name/job/database/db iflag=nocache count=0 status=none
    done
    for row in 7 390 130 260 50; do
        echo "begin; update t set v = randomblob(1000) where id = $row;"
        echo "insert into t (v) values (randomblob(5000)); commit;"
    done >/tmp/work.sql
    sqlite3 /tmp/warm 'create table t (id integer primary key, v)' '.read /tmp/work.sql'

    trace_start $OUT/job.iot
    for name in same slower; do
        trainer load /$name/job/loader && sync
        trainer save /$name/job/checkpoint && sync
        sqlite3 /$name/job/database/db </tmp/work.sql && sync
    done
    trace_stop

    for job in loader checkpoint database; do
        stap2chakra $OUT/job.iot --profile timed --path /same/job/$job -o /tmp/$job >/dev/null
    done
    trace_start $OUT/replay.iot
    for name in same slower; do
        for job in loader checkpoint database; do
            stap2chakra replay /tmp/$job.0.et --root /$name/replay/$job >$OUT/$name.$job
        done
    done
    trace_stop
"""


@pytest.fixture(scope="module")
def out(guest):
    stalls = Path(__file__).with_name("stalls.sh")
    return guest.run(
        SCRIPT,
        files=[stalls],
        count_instructions=True,
        qemu_args=("-icount", "sleep=off"),
        timeout_s=600,
    )


@functools.lru_cache(maxsize=None)
def all_calls(capture):
    """From the storage profile, which shares no planning with the replayer."""
    thread = ["--thread=replay"] if capture.stem == "replay" else []
    done = run(capture, "--all-calls", "--strict", *thread, cwd=capture.parent)
    assert done.returncode == 0, done.stderr
    return graph.read(capture.with_suffix(".0.et"), check=False).select("FS")


def calls(out, which, disk, job):
    """Each with its path below the job's directory."""
    top = f"/{disk}/job/{job}" if which == "job" else f"/{disk}/replay/{job}/rank-0/same/job/{job}"
    return [
        (node, node.pathname[len(top) :])
        for node in all_calls(out / f"{which}.iot")
        if f"{node.pathname}/".startswith(f"{top}/")
    ]


def work(found):
    """The replayer makes calls relative to its directory, as with unlinkat for unlink."""
    counts = Counter()
    for node, path in found:
        kind = re.sub(
            r"^(?:new)?[fl]?(stat|access|chown|rename|unlink)(?:at)?2?$", r"\1", node.name
        )
        moved = node.attr["result"] if node.op in ("READ", "WRITE", "PREAD", "PWRITE") else 0
        counts[kind, path, "failed" if node.attr["result"] < 0 else "calls"] += 1
        counts[kind, path, "bytes"] += moved
    return counts


def seconds(found):
    starts = [node.attr["start_ns"] for node, _ in found]
    ends = [node.attr["start_ns"] + node.attr["duration_ns"] for node, _ in found]
    return (max(ends) - min(starts)) / 1e9


@pytest.mark.parametrize("job, kind", zip(JOBS, ("read", "rename", "fdatasync")))
def test_it_has_the_jobs_calls_and_bytes_by_kind_and_by_file(out, job, kind):
    original = work(calls(out, "job", "same", job))
    assert sum(count for key, count in original.items() if key[::2] == (kind, "calls")) >= 5
    assert work(calls(out, "replay", "same", job)) == original


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("disk, error", [("same", 0.10), ("slower", 0.15)])
def test_it_takes_the_time_that_the_job_takes_there(out, job, disk, error):
    real, replayed = (seconds(calls(out, which, disk, job)) for which in ("job", "replay"))
    print(f"{job} on the {disk} disk: {real:.3f} s, replayed in {replayed:.3f} s")
    assert replayed == pytest.approx(real, rel=error)


@pytest.mark.parametrize("job", JOBS)
def test_it_prints_the_times_that_the_tracer_saw(out, job):
    text = (out / f"slower.{job}").read_text()
    row = re.search(r"([\d.]+) (m?s) +([\d.]+) (m?s) +[\d.]+ +the whole job", text)
    traced, replayed = (float(row[n]) / (1000 if row[n + 1] == "ms" else 1) for n in (1, 3))
    assert traced == pytest.approx(seconds(calls(out, "job", "same", job)), rel=0.02)
    assert replayed == pytest.approx(seconds(calls(out, "replay", "slower", job)), rel=0.02)
    assert replayed > 1.5 * traced and "another result" not in text and "Left out" not in text
