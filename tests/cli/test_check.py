# SPDX-License-Identifier: GPL-2.0-or-later
"""check and dump read anyone's Chakra graph."""

import base64
import gzip
import json
import re

import pytest
from lib import graph, scenes
from lib.capture import varint
from lib.foreign_graph import EXTREMES, encode, every_attribute, node
from lib.shared import shared_file

ASTRA = "--profile=astra-sim"


def storage(id, level="FS", **fields):
    detail = {key: fields.pop(key) for key in ("fs", "page", "block") if key in fields}
    info = {"level": f"STORAGE_LEVEL_{level}", **detail}
    return node(id, **{"type": "STORAGE_NODE", "storage": info, "duration_micros": 1, **fields})


def breaches(done):
    found = re.findall(r"^(fault|warning): .*\[(.*)\](?:, (\d+) times)?$", done.stdout, re.M)
    return {rule: (level, int(count or 1)) for level, rule, count in found}


@pytest.fixture
def run(stap2chakra, tmp_path):
    def run(command, data, *options, status=None):
        (tmp_path / "g.0.et").write_bytes(data if isinstance(data, bytes) else encode(data))
        (tmp_path / "g.1.et").touch()
        return stap2chakra(command, *options, "g.0.et", cwd=tmp_path, status=status)

    return run


def bad_text(**fields):
    return encode([node(7, **fields)]).replace(b"BAD", b"B\xffD")


CLOSE = {"op": "FS_OP_CLOSE"}
READ = {"op": "BLOCK_OP_READ", "queue_event": "BLOCK_EVENT_QUEUE"}

FAULTS = [
    ("empty", [], "", "stall"),
    ("utf8", bad_text(name="BAD"), "node 7: name", "jsonizer"),
    ("utf8", bad_text(name="after\0BAD"), "node 7: name", "jsonizer"),
    ("utf8", bad_text(attr=[{"string_list": {"values": ["", "BAD"]}}]), "node 7: values", "v1"),
    ("repeated-id", [node(4), node(5), node(4)], "node 4", "feeders"),
    ("dangling-ctrl-dep", [node(1, ctrl_deps=[9])], "node 1: ctrl_deps has 9", "v3"),
    ("dangling-data-dep", [node(1, data_deps=[0])], "node 1: data_deps has 0", "v1"),
    ("repeated-dep", [node(1), node(2), node(3, data_deps=[1, 2, 1])], "node 3", "feeder"),
    ("cycle", [node(1, data_deps=[1])], "node 1", "ASTRA-sim"),
    ("unordered", [node(1), node(2, ctrl_deps=[1])], "node 2", "v1"),
]


@pytest.mark.parametrize("rule, data, where, who", FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_names_its_node_and_consumer(run, rule, data, where, who):
    done = run("check", data, status=1)
    assert breaches(done) == {rule: ("fault", 1)}
    assert where in done.stdout and who in done.stdout.splitlines()[1]


def test_a_cycle_may_run_through_both_lists(run):
    nodes = [node(9), node(1, ctrl_deps=[3], data_deps=[9]), node(2, data_deps=[1])]
    assert "cycle" in breaches(run("check", [*nodes, node(3, data_deps=[2])], status=1))
    assert "cycle" not in breaches(run("check", [*nodes, node(3, data_deps=[9])], status=0))


def test_an_edge_may_reach_back_a_million_nodes_and_in_ctrl_deps_further(run):
    bodies = (b"\x08" + varint(n) + b"\x28" + varint(n - 1) for n in range(2, 1_000_001))
    chain = encode([node(1)]) + b"".join(bytes([len(body)]) + body for body in bodies)
    last = [node(1_000_001, data_deps=[1]), node(1_000_002, ctrl_deps=[1])]
    done = run("check", chain + encode([*last, node(1_000_003, data_deps=[2])], metadata=False))
    assert breaches(done) == {"far-data-dep": ("fault", 1)} and "node 1000003" in done.stdout


WARNINGS = [
    ("ctrl-only", [node(1), node(2), node(3, ctrl_deps=[1], data_deps=[2])]),
    ("compressed", gzip.compress(encode([node(1)]))),
    ("unknown-value", [storage(1, fs={})]),
    ("unknown-value", [storage(1, "UNKNOWN", fs=CLOSE)]),
    ("unknown-value", [node(1, type="DATA_OP_NODE")]),
    ("no-path", [storage(1, fs={"op": "FS_OP_OPEN"})]),
    ("zero-size", [storage(1, fs={"op": "FS_OP_PREAD"})]),
    ("zero-size", [storage(1, "BLOCK", block={**READ, "device": "sda"})]),
    ("no-device", [storage(1, "BLOCK", block={**READ, "nr_sectors": 8})]),
    ("zero-durations", [storage(n, fs=CLOSE, duration_micros=0) for n in range(20)]),
    ("pytorch-attribute", [storage(1, fs=CLOSE, attr=[{"name": "tid"}])]),
]


@pytest.mark.parametrize("rule, data", WARNINGS, ids=[row[0] for row in WARNINGS])
def test_a_warning_leaves_the_status_0(run, rule, data):
    assert breaches(run("check", data, status=0)) == {rule: ("warning", 1)}


@pytest.mark.parametrize(
    "name, right, wrong",
    [
        ("comm_size", {"int64_val": 8}, {"uint64_val": 8}),
        ("comm_src", {"int32_val": 1}, {"int64_val": 1}),
        ("num_ops", {"int64_val": 9}, {"double_val": 9}),
        ("tensor_size", {"uint64_val": 8}, {"int64_val": 8}),
        ("is_cpu_op", {"bool_val": True}, {"int32_val": 1}),
        ("pg_name", {"string_val": "0"}, {"int64_val": 0}),
        ("comm_type", {"int64_val": 0}, {}),
    ],
)
def test_an_attribute_that_a_feeder_would_misread(run, name, right, wrong):
    assert not breaches(run("check", [node(1, attr=[{"name": name, **right}])], status=0))
    done = run("check", [node(1, attr=[{"name": name, **wrong}])], status=0)
    assert breaches(done) == {"attribute-type": ("warning", 1)}
    assert (
        f"node 1: {name} has {min(wrong, default='no value')}, and needs {min(right)}"
        in done.stdout
    )


@pytest.mark.parametrize(
    "rule, level, data",
    [
        ("node-type", "fault", [storage(1, fs=CLOSE)]),
        ("tensor-size", "fault", [node(1, type="MEM_LOAD_NODE")]),
        ("compressed", "fault", gzip.compress(encode([node(1)]))),
        ("wide", "warning", [node(n) for n in range(1001)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_astra_sims_rules_apply_only_when_asked_for(run, rule, level, data):
    run("check", data, status=0)
    assert breaches(run("check", data, ASTRA, status=int(level == "fault"))) == {rule: (level, 1)}


def test_the_converters_own_graphs_are_clean(stap2chakra, tmp_path):
    capture = scenes.database().write(tmp_path / "run.iot")
    stap2chakra(capture, "--background", "--checkpoint=log", cwd=tmp_path)
    count = len(graph.read(tmp_path / "run.0.et").nodes)
    done = stap2chakra("check", "run.0.et", cwd=tmp_path)
    assert re.search(
        rf"^run.0.et: {count} nodes, \d+ edges, 0 faults, 0 warnings$", done.stdout, re.M
    )


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "it is empty"),
        (encode([node(1)], metadata=False), "expects the metadata"),
        (b'{"nodes": []}' * 20, "not a Chakra graph"),
        (encode([node(1), node(2)])[:-1], "after 1 nodes is cut short"),
        (encode([node(1)]) + b"\x80", "is cut short"),
        (encode([node(1)]) + b"\x02\x12\x7f", "does not decode"),
        (encode([node(1)]) + varint(1 << 40), "limit of 16 MiB"),
        (encode([]) + varint(16 << 20) + b"\x52\0" * (8 << 20), "limit of 256 MiB"),
        (gzip.compress(encode([node(1)]))[:-3], "compressed data is cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gets_its_cause(run, data, cause):
    done = run("check", data, status=1)
    (line,) = done.stderr.splitlines()
    assert line.startswith("stap2chakra: g.0.et: ") and cause in line and not done.stdout


def lines(done):
    def refuse(constant):
        pytest.fail(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in done.stdout.splitlines()]


def test_dump_keeps_every_type_of_value(run):
    metadata, only = lines(run("dump", every_attribute(), "--json", status=0))
    assert metadata == {"version": "1.0.0", "attr": []}
    assert (only["id"], only["type"], only["inputs"]["values"]) == (2**64 - 1, "COMP_NODE", "[1]")
    attrs = {attr["name"]: attr[attr["name"]] for attr in only["attr"]}
    for kind, values in EXTREMES.items():
        if kind == "bytes":
            values = [base64.b64encode(value).decode() for value in values]
        assert (attrs[f"{kind}_val"], attrs[f"{kind}_list"]) == (values[1], {"values": values})


def test_dump_is_json_and_plain_text_whatever_the_graph_holds(run):
    reals = {"name": "\x1b[2J", "double_list": {"values": [float("nan"), float("-inf")]}}
    data = bad_text(name='BAD\0\n"\x1b', attr=[reals, {"name": "bare"}]).replace(
        b"\x18\4", b"\x18c"
    )
    only = lines(run("dump", data, "--json", status=0))[1]
    assert (only["name"], only["type"]) == ('B\\xffD\\x00\n"\x1b', 99)
    assert only["attr"][0]["double_list"]["values"] == ["NaN", "-Infinity"]
    assert run("dump", data, status=0).stdout.splitlines()[1] == (
        r'node id=7 name="B\xffD\x00\x0a\x22\x1b" type=99 start_time_micros=0 duration_micros=0'
        r" \x1b[2J=[NaN -Infinity] bare="
    )


def test_dump_tells_a_graph_from_a_capture_in_a_pipe(stap2chakra):
    data = encode([storage(1, fs={"op": "FS_OP_OPEN", "pathname": "/a", "fd": -1})])
    for piped in data, gzip.compress(data), b"\0" + data[8:]:
        only = lines(stap2chakra("dump", "--json", "-", input=piped))[1]
        assert (only["storage"]["fs"]["pathname"], only["storage"]["fs"]["fd"]) == ("/a", -1)
    events = lines(stap2chakra("dump", "--json", "-", input=bytes(scenes.database())))
    assert events[0]["event"] == "header"


def test_dump_takes_a_capture_that_starts_like_a_graph_for_a_capture(stap2chakra, tmp_path):
    rest_of_a_frame = b"\0\x27\x08testhost" + bytes(200)
    (tmp_path / "ring.iot").write_bytes(rest_of_a_frame + bytes(scenes.database()))
    assert lines(stap2chakra("dump", "--json", tmp_path / "ring.iot"))[0]["event"] == "header"


def test_dump_refuses_to_filter_a_graph(run):
    done = run("dump", encode([node(1)]), "--comm", "db", status=1)
    assert "a graph, and the filters are for captures" in done.stderr and not done.stdout


def test_dump_prints_what_precedes_a_cut(run):
    done = run("dump", encode([node(1), node(2)])[:-1], "--json", status=1)
    assert lines(done)[1]["id"] == 1 and "cut short" in done.stderr


def test_a_pytorch_graph(stap2chakra):
    path = shared_file("chakra.0.et.gz")
    done = stap2chakra("check", path, status=1)
    assert breaches(done)["dangling-ctrl-dep"] == ("fault", 1277) and "3664 nodes" in done.stdout
    nodes = graph.read(path, check=False).nodes
    assert ("cycle" in breaches(done)) and any(n.id in n.ctrl_deps for n in nodes)
    assert [
        (n["id"], n["name"], n["data_deps"]) for n in lines(stap2chakra("dump", "--json", path))[1:]
    ] == [(n.id, n.name, n.data_deps) for n in nodes]
