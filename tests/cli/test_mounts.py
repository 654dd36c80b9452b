# SPDX-License-Identifier: GPL-2.0-or-later
"""Mounts, their RPCs, and the findings about servers and storms of calls."""

import pytest
from lib import summary
from lib.capture import ALL_HOOKS, DISK, RPC_HOOKS, SCHED_HOOKS, Kind, Layer, Task, dev
from lib.conversion import convert
from lib.operations import Operations
from lib.scene_builder import MIB, MS, PAGE, SECOND, US, Stage

NFS = dev(0, 50)
OWN_ROOT = 4


@pytest.fixture
def s():
    s = Stage(layers=Layer.ALL | Layer.METADATA | Layer.NFS, hooks=ALL_HOOKS | RPC_HOOKS)
    s.capture.mount(1, "/", DISK, "xfs", "/dev/sda")
    s.capture.mount(1, "/data", NFS, "nfs4", "filer:/export", client=1)
    s.shard = s.file("/data/shard", "nfs4", dev=NFS)
    return s


def by_path(s, name, path, took=US, task=None, second=None, **facts):
    c, task = s.capture, task or s.app
    c.call_enter(s.now, task, name, fd=-1)
    c.call_path(s.now, task, path)
    if second:
        c.call_path(s.now, task, second, second=True)
    c.call_exit(s.now + took, task, elapsed=took, **facts)
    s.now += took + US


def mounts(s, tmp_path):
    return {row["path"]: row for row in convert(s.save(tmp_path)).summary["mounts"]}


@pytest.mark.parametrize(
    "path, mount",
    [
        ("/data", "/data"),
        ("/data/a/b", "/data"),
        ("/database", "/"),
        ("/", "/"),
        ("/data/../x", None),
    ],
)
def test_a_path_leads_to_its_mount(s, tmp_path, path, mount):
    by_path(s, "stat", path)
    assert list(mounts(s, tmp_path)) == [mount]


def test_neither_a_container_nor_a_mount_that_is_gone_misleads(s, tmp_path):
    s.capture.add(Kind.THREAD, s.now, OWN_ROOT, 1, 1, b"boxed", b"boxed", task=Task(900))
    by_path(s, "stat", "/data/a", task=Task(900))
    s.now += 8 * SECOND
    s.capture.mount(s.now, "/", DISK, "xfs", "/dev/sda")
    by_path(s, "stat", "/data/a", took=5 * US)
    assert {path: row["time_ns"] for path, row in mounts(s, tmp_path).items()} == {
        None: US,
        "/": 5 * US,
    }


def test_a_read_waits_for_its_own_pages_and_not_for_its_readahead(s, stap2chakra, tmp_path):
    s.capture.rpc(s.now + US, s.now + MS, s.app, "READ", s.shard, offset=0, size=4 * PAGE)
    s.capture.rpc(s.now + US, s.now + 9 * MS, s.app, "READ", s.shard, offset=4 * PAGE, size=MIB)
    s.call(s.app, "read", s.shard, MS + US, offset=0, size=PAGE)
    s.call(s.app, "read", s.shard, US, offset=PAGE, size=PAGE)
    s.call(s.app, "read", s.shard, 9 * MS, offset=4 * PAGE, size=PAGE)
    ops = Operations(stap2chakra, s.save(tmp_path))
    first, cached, behind = ops.select("call")
    assert [call["cache_hit_bytes"] for call in (first, cached, behind)] == [0, PAGE, 0]
    assert (first["reasons_ns"]["network"], first["foreign_wait_ns"]) == (MS - US, 0)
    assert behind["reasons_ns"]["network"] == behind["foreign_wait_ns"] == 8 * MS - 4 * US
    assert [ops.causes(rpc) for rpc in ops.select("rpc")] == [[(first, "exact")]] * 2
    assert mounts(s, tmp_path)["/data"]["network_read_bytes"] == MIB + 4 * PAGE


def test_writeback_belongs_to_the_dirtier(s, tmp_path):
    flusher = s.process("kworker/u4:0", kernel=True)
    s.write(s.app, s.shard, 0, MIB)
    s.capture.rpc(s.now, s.now + MS, flusher, "WRITE", s.shard, offset=0, size=MIB)
    rows = convert(s.save(tmp_path)).summary["processes"]
    assert [(row["comm"], row["network_write_bytes"]) for row in rows] == [("app", MIB)]


def test_an_rpc_counts_once_for_each_reply_and_never_if_it_was_not_needed(s, stap2chakra, tmp_path):
    c = s.capture
    id = c.rpc(s.now, s.now + MS, s.app, "READ", s.shard, offset=0, size=MIB, done=PAGE, ends=False)
    c.add(Kind.RPC_REPLY, s.now + 2 * MS, id, 0, MS, 1, MIB - PAGE)
    c.rpc(s.now, None, s.app, "OPEN")
    c.end_ns = 9 * SECOND
    rpcs = Operations(stap2chakra, s.save(tmp_path)).select("rpc")
    assert [(r["op"], r["offset"], r["bytes_done"], r["duration_ns"]) for r in rpcs] == [
        ("READ", 0, PAGE, MS),
        ("READ", PAGE, MIB - PAGE, MS),
    ]


@pytest.mark.parametrize("others_are_answered", [False, True])
def test_a_long_rpc_is_stuck_only_if_its_server_is_silent(
    s, stap2chakra, tmp_path, others_are_answered
):
    s.capture.rpc(s.now, s.now + 3 * SECOND, s.app, "WRITE", s.shard, offset=0, size=PAGE)
    if others_are_answered:
        s.capture.rpc(s.now, s.now + 1500 * MS, s.app, "GETATTR")
    stuck = convert(s.save(tmp_path)).summary["stuck"]
    found = [(f["kind"], f["path"]) for f in s.diagnosis(stap2chakra)["findings"]]
    assert [(row["op"], row["layer"]) for row in stuck] == [("WRITE", "nfs")] * (
        not others_are_answered
    )
    assert found == [("silent-server", "/data/shard")] * (not others_are_answered)


def test_mounts_and_their_rpcs_merge(s, stap2chakra, tmp_path):
    s.capture.rpc(s.now, s.now + 3 * MS, s.app, "LOOKUP", status=-2, transmissions=2, backlog=MS)
    for rank in 0, 1:
        s.capture.host, s.capture.id = f"host{rank}", rank + 1
        stap2chakra("summary", "--rank", rank, "-o", tmp_path / f"{rank}.json", s.save(tmp_path))
    merged = summary.parse(stap2chakra("merge", tmp_path / "0.json", tmp_path / "1.json").stdout)
    (row,) = merged["mounts"]
    lookups = row["rpcs"]["LOOKUP"]
    assert [lookups[key] for key in ("count", "errors", "retransmissions")] == [2, 2, 2]
    assert (lookups["backlog_ns"]["sum"], lookups["round_trip_ns"]["sum"]) == (2 * MS, 4 * MS)


def test_anonymizing_hides_servers_and_second_paths_in_the_graph(s, stap2chakra, tmp_path):
    s.capture.rpc(s.now + US, s.now + MS, s.app, "RENAME")
    by_path(s, "rename", "/data/first", took=2 * MS, second="/data/other")
    for option, shown in ([], True), (["--anonymize"], False):
        stap2chakra("convert", "--all-calls", *option, "-o", tmp_path / "run", s.save(tmp_path))
        graph = (tmp_path / "run.0.et").read_bytes()
        assert b"nfs_RENAME" in graph
        assert [name in graph for name in (b"filer", b"/first", b"/other")] == [shown] * 3


def test_nfs_without_its_layer_is_a_blind_spot(s, stap2chakra):
    s.capture.hooks = ALL_HOOKS
    by_path(s, "stat", "/data/a")
    assert any("RPCs were not recorded" in spot for spot in s.diagnosis(stap2chakra)["blind_spots"])


def test_a_walk_over_a_tree_is_named_by_its_top(s, stap2chakra):
    for i in range(3000):
        by_path(s, "lstat", f"/srv/deep/tree/{i // 100}/{i // 5}/file{i}", took=20 * US)
        if i % 100 == 0:
            by_path(s, "stat", f"/etc/{i}/noise")
    (finding,) = s.diagnosis(stap2chakra)["findings"]
    assert (finding["kind"], finding["path"]) == ("metadata-storm", "/srv/deep/tree/")
    assert "most of them lstat" in finding["evidence"]


def test_failed_lookups_along_a_search_path_list_its_directories(s, stap2chakra):
    for i in range(1500):
        by_path(s, "openat", f"/opt/{'aab'[i % 3]}/lib{i}.so", took=20 * US, result=-2)
    (finding,) = s.diagnosis(stap2chakra)["findings"]
    assert finding["kind"] == "failed-lookups"
    assert "67% are in /opt/a/, 33% in /opt/b/" in finding["evidence"]


def test_a_few_slow_stats_are_no_storm(s, stap2chakra):
    for i in range(999):
        by_path(s, "stat", f"/srv/{i}", took=MS)
    assert s.diagnosis(stap2chakra)["findings"] == []


@pytest.mark.parametrize("waits, kinds", [(True, ["metadata-storm"]), (False, [])])
def test_opens_are_a_storm_if_they_wait_for_a_quick_server(stap2chakra, waits, kinds):
    s = Stage(
        layers=Layer.ALL | Layer.METADATA | Layer.SCHED | Layer.NFS,
        hooks=ALL_HOOKS | RPC_HOOKS | SCHED_HOOKS,
    )
    for i in range(1000):
        start = s.now
        s.capture.call_enter(start, s.app, "openat", fd=-1)
        s.capture.call_path(start, s.app, f"/data/{i}")
        if waits:
            s.capture.away(start + US, start + MS, s.app, "__schedule rpc_wait_bit_killable")
        s.capture.call_exit(start + MS, s.app, elapsed=MS, result=-13)
        s.now += MS + US
    found = s.diagnosis(stap2chakra)["findings"]
    assert [f["kind"] for f in found if f["kind"] != "slow-server"] == kinds
