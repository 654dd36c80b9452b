# SPDX-License-Identifier: GPL-2.0-or-later
"""Real databases leave next to none of their time unexplained."""

import json
from pathlib import Path

import pytest
from lib.conversion import run
from lib.page import check_selection, rows

pytestmark = [pytest.mark.not_on("bullseye", "trixie")]  # which do not have them installed

SCRIPT = """
    . $IN/stalls.sh
    null_disk db 2 2
    queue=/sys/block/${DISK#/dev/}/queue
    grep -o '[a-z-]*deadline' $queue/scheduler >/tmp/scheduler
    cat /tmp/scheduler >$queue/scheduler
    echo 128 >$queue/nr_requests
    echo 32 >$queue/max_sectors_kb
    on_rhel7 || echo 0 >$queue/wbt_lat_usec
    dm_linear volume $DISK
    make_fs xfs /dev/mapper/volume /pg
    chown postgres /pg
    cd /pg
    pg() { setpriv --reuid postgres --regid postgres --init-groups /usr/lib/postgresql/15/bin/"$@"; }
    export PGHOST=/tmp PGDATA=/pg/data PGUSER=postgres
    busybox ip link set lo up
    pg initdb --no-sync --no-locale >/dev/null
    pg pg_ctl -w -l /pg/log -o "-k /tmp -h '' -c checkpoint_flush_after=0" start >/dev/null
    pg pgbench -q -i -s 1 2>/dev/null
    pg psql -qc checkpoint
    pg psql -qc 'update pgbench_accounts set abalance = 1'
    pg psql -Atc "select pid from pg_stat_activity where backend_type = 'checkpointer'" >$OUT/checkpointer
    trace_start $OUT/postgres.iot command_lines=1
    pg pgbench -n -N -c 2 -T 3 >$OUT/pgbench &
    sleep 1
    pg psql -qc checkpoint
    wait $!
    trace_stop
    pg pg_ctl -m immediate stop >/dev/null
    sync

    make_fs ext4 $DISK1 /rocks
    trace_start $OUT/rocksdb.iot
    for work in 'fillrandom,compact,readrandom --num=20000' 'fillsync --writes=300'; do
        db_bench --db=/rocks/db --reads=3000 --threads=2 --write_buffer_size=500000 \\
            --value_size=400 --compression_type=none --cache_size=100000 --benchmarks=$work
    done >$OUT/db_bench 2>&1
    trace_stop
"""


@pytest.fixture(scope="module")
def out(guest):
    stalls = Path(__file__).with_name("stalls.sh")
    return guest.run(SCRIPT, files=[stalls], count_instructions=True, timeout_s=1200)


@pytest.mark.parametrize("name, comm", [("postgres", "postgres"), ("rocksdb", "db_bench")])
def test_at_most_a_fiftieth_of_the_time_in_calls_is_unexplained(out, name, comm):
    whole = json.loads(run("summary", out / f"{name}.iot").stdout)
    rows = [row for row in whole["processes"] if row["comm"] == comm]
    assert whole["loss"]["complete"] and sum(row["syncs"] for row in rows) > 20
    assert sum(r["reasons_ns"]["unexplained"] for r in rows) <= sum(r["time_ns"] for r in rows) / 50


def test_a_finding_on_the_logs_syncs_names_the_checkpointer(out):
    found = json.loads(run("report", "--json", out / "postgres.iot").stdout)["findings"]
    culprits = [
        f["culprit"]["pid"] for f in found if f["culprit"] and "pg_wal" in (f["path"] or "")
    ]
    assert int((out / "checkpointer").read_text()) in culprits, found


def test_the_checkpointer_has_its_name(out):
    pid = int((out / "checkpointer").read_text())
    whole = json.loads(run("summary", "--by", "comm", out / "postgres.iot").stdout)
    [row] = [row for row in whole["processes"] if row["pid"] == pid]
    [group] = [group for group in whole["groups"] if group["name"] == "postgres: checkpointer"]
    assert row["title"] == "postgres: checkpointer" and row["uid"] > 0
    assert group["write_bytes"] == row["write_bytes"] > 1 << 20
    report = run("report", out / "postgres.iot").stdout.decode()
    assert f"postgres: checkpointer (pid {pid})" in report
    assert any(" -n -N -c 2 -T 3" in (row["title"] or "") for row in whole["processes"])


def test_rocksdbs_flushes_and_compactions_are_told_apart(out):
    whole = json.loads(run("summary", "--by", "thread", out / "rocksdb.iot").stdout)
    written = {group["name"]: group["device_write_bytes"] for group in whole["groups"]}
    assert written["rocksdb:high"] > 1 << 20 and written["rocksdb:low"] > 1 << 20


@pytest.mark.parametrize("name, mount", [("postgres", "/pg"), ("rocksdb", "/rocks")])
def test_the_pages_selections_agree_with_the_summary(out, browser, page, name, mount):
    path = page(out / f"{name}.iot", "--mount", mount, "--by", "thread")
    browser.open(path)
    browser.drag("#chart-reasons", 0.3, 0.4, 0.7)
    check_selection(browser)
    busiest = max(rows(browser, "groups"), key=lambda row: row["Calls"])
    browser.click("#groups a", busiest["Thread"])
    assert browser.texts("#totals .caveat") or check_selection(browser)["syscalls"]
