# SPDX-License-Identifier: GPL-2.0-or-later
"""What docs/tables.md says to run, in the real DuckDB, pandas and Dask, against the summary."""

import csv
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from lib.tables import NAMES, TABLES, named_calls, text
from vm.harness.cache import CHECKOUT
from vm.harness.payload import converter

DATA = CHECKOUT / "tests/data"
PAGE = (CHECKOUT / "docs/tables.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S)
EXPORT, PARQUET, EXPORT_RANK = (code for kind, code in BLOCKS if kind == "sh")
LOAD, DISK, SYNCS, REASONS, CULPRITS, SLOWEST = (code for kind, code in BLOCKS if kind == "sql")
(DASK,) = (code for kind, code in BLOCKS if kind == "python")

CLUSTER = """
import subprocess, sys
from dask.distributed import LocalCluster
if __name__ == "__main__":
    with LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", n_workers=2,
                      threads_per_worker=1, processes=True, local_directory=".") as cluster:
        subprocess.run([sys.executable, "sum.py", cluster.scheduler_address, sys.argv[1]], check=True)
"""

needs_duckdb = pytest.mark.skipif(not shutil.which("duckdb"), reason="needs DuckDB's duckdb")


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


def output(argv, home, **variables):
    path = f"{os.path.dirname(converter())}:{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, **variables}
    return subprocess.check_output(argv, cwd=home, env=env, text=True, timeout=300)


def duckdb(home, sql):
    """Its JSON has sums as strings."""
    offline = "SET autoinstall_known_extensions = false;"
    found = json.loads(output(["duckdb", "-bail", "-json", "-c", offline + sql], home))
    is_sum = re.compile(r"(_ns|bytes)$").search
    return [{k: int(v) if v and is_sum(k) else v for k, v in row.items()} for row in found]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("tables")
    shutil.copy(DATA / "example.iot", home / "run.iot")
    output(["sh", "-ec", EXPORT], home)
    return home


@pytest.fixture(scope="module")
def summary(stap2chakra, home):
    return json.loads(stap2chakra("summary", "--by=comm", home / "run.iot").stdout)


def total(found, column, *keys):
    sums = Counter()
    for row in found:
        sums[tuple(row[key] for key in keys)] += row[column]
    return sums


@needs_duckdb
def test_who_caused_the_disk_io(home, summary):
    found = duckdb(home, LOAD + DISK)
    sizes = {
        (g["name"], op): g[f"device_{op}_bytes"]
        for g in summary["groups"]
        for op in ("read", "write")
    }
    assert found and total(found, "bytes", "group_name", "op") == +Counter(sizes)
    for (name,), size in total(found, "bytes", "class").items():
        assert summary["attribution"][f"{name}_bytes"] == size


@needs_duckdb
def test_how_slow_syncs_are(home, summary):
    found = duckdb(home, LOAD + SYNCS)
    syncs = [row for name, row in summary["syscalls"].items() if "sync" in name]
    assert sum(row["time_ns"] for row in found) == sum(row["latency_ns"]["sum"] for row in syncs)
    # The summary has the checkpoint under the name that it got after its sync.
    names = [
        {**file, "path": file["path"].replace("checkpoint.bin", "checkpoint.tmp")}
        for file in summary["files"]
        if file["syncs"]
    ]
    assert found and total(found, "syncs", "path") == total(names, "syncs", "path")


@needs_duckdb
def test_what_each_program_waited_for(home, summary):
    found = [row for row in duckdb(home, LOAD + REASONS) if row["incomplete"] in (False, "false")]
    assert found and total(found, "wait_ns", "group_name", "reason") == {
        (group["name"], reason): ns
        for group in summary["groups"]
        for reason, ns in group["reasons_ns"].items()
        if ns and reason != "cpu"
    }


@needs_duckdb
def test_who_held_up_whom(home, summary):
    """The example's workload freezes the file system under httpd, and runs dd beside SQLite."""
    first, second, *_ = duckdb(home, LOAD + CULPRITS)
    (httpd,) = (group for group in summary["groups"] if group["name"] == "httpd")
    frozen_ns = httpd["reasons_ns"]["frozen"]
    assert list(first.values()) == ["httpd", "fsfreeze", "frozen", "exact", frozen_ns]
    assert list(second.values())[:4] == ["sqlite3", "dd", "queued", "inferred"]


@needs_duckdb
def test_what_the_slowest_calls_sent(home, summary):
    found = duckdb(home, LOAD + SLOWEST)
    slowest = [(row["id"], row["duration_ns"]) for row in summary["slowest"][:10]]
    assert [(row["call_id"], row["took_ns"]) for row in found] == slowest
    (dd,) = (group for group in summary["groups"] if group["name"] == "dd")
    sent = sum(row["disk_bytes"] or 0 for row in found if row["comm"] == "dd")
    assert 0 < sent <= dd["device_write_bytes"]


@needs_duckdb
def test_parquet(home, summary):
    output(["sh", "-ec", PARQUET], home)
    (found,) = duckdb(home, "SELECT sum(bytes) AS bytes FROM 'calls.parquet' WHERE op = 'read'")
    assert found["bytes"] == sum(group["read_bytes"] for group in summary["groups"])


@needs_duckdb
@pytest.mark.parametrize("table", TABLES)
def test_no_column_needs_quotes_in_sql(home, table):
    header = text(table, home / "run.iot").split("\n")[0]
    (row,) = duckdb(home, f"SELECT {header} FROM '{table}.csv.zst' LIMIT 1")
    assert list(row) == header.split(",")


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """all.csv has them after the rows that a reader samples, and N.csv has each alone."""
    home = tmp_path_factory.mktemp("names")
    whole = text("calls", named_calls(25_000).save(home))
    (home / "all.csv").write_text(whole)
    header, *lines = whole.splitlines(keepends=True)
    for number, line in enumerate(lines[-len(NAMES) :]):
        (home / f"{number}.csv").write_text(header + line)
    return home


@needs_duckdb
def test_duckdb_reads_names_as_they_are(names):
    late = duckdb(names, "SELECT comm FROM 'all.csv' WHERE comm != 'first' ORDER BY call_id")
    each = " UNION ALL ".join(
        f"SELECT comm::VARCHAR AS comm FROM '{n}.csv'" for n in range(len(NAMES))
    )
    for found in late, duckdb(names, each):
        assert [row["comm"] for row in found] == list(NAMES.values())


@needs("pandas")
def test_pandas_reads_names_as_they_are(names):
    read_csv = importlib.import_module("pandas").read_csv
    assert list(read_csv(names / "all.csv")["comm"][25_000:]) == list(NAMES.values())
    assert [read_csv(names / f"{n}.csv")["comm"][0] for n in range(len(NAMES))] == [*NAMES.values()]


@needs("distributed")
def test_dask_sums_ranks(stap2chakra, tmp_path):
    expected = Counter()
    for rank, name in enumerate(["example.iot", "el9.iot", "pytorch/train.iot"]):
        shutil.copy(DATA / name, tmp_path / f"run.{rank}.iot")
        output(["sh", "-ec", EXPORT_RANK], tmp_path, OMPI_COMM_WORLD_RANK=str(rank))
        for row in json.loads(stap2chakra("summary", DATA / name).stdout)["processes"]:
            expected[rank, "read"] += row["read_bytes"] or 0
            expected[rank, "write"] += row["write_bytes"] or 0
            expected[rank, "time"] += (row["time_ns"] or 0) + (row["fault_ns"] or 0)
            expected[rank, "data"] += (row["reasons_ns"] or {}).get("data") or 0
    (tmp_path / "sum.py").write_text(DASK)
    (tmp_path / "cluster.py").write_text(CLUSTER)
    found = Counter()
    for row in csv.DictReader(output([sys.executable, "cluster.py", tmp_path], tmp_path).split()):
        for key, column in (
            (row["op"], "bytes"),
            ("time", "duration_ns"),
            ("data", "reason_data_ns"),
        ):
            found[int(row["rank"]), key] += int(row[column])
    assert len(+expected) == 12 and +found == +expected
