# SPDX-License-Identifier: GPL-2.0-or-later
"""A build keeps what each release printed, and reads it. tests/freeze stores a release."""

import gzip
import json
from collections import Counter
from fnmatch import fnmatchcase

import pytest
from lib import graph, release, summary

# Where a release was wrong. A line lets the figures that it matches differ or go missing:
#
#     ("1.0.0/el7.summary.json", "files/*/cache_hit_bytes", "Why the released figure is wrong."),
#
# Both are globs, of the names that a failure prints.
UNTYPED = "Without its type, a file system with no block device may as well be NFS as tmpfs."
UNORDERED = "A span did not depend on its thread's previous call, so a consumer began it too soon."
CORRECTIONS = [
    ("1.0.0/*", "*files/*:0,*/*_amplification", UNTYPED),
    ("1.0.0/*", "files//tmp/*:0,*/cache_*_bytes", UNTYPED),
    ("1.0.0/example.summary.json", "processes/*:sqlite3#0/cache_*_bytes", UNTYPED),
    ("1.0.0/format-1.summary.json", "processes/22[68]:dd#0/cache_*_bytes", UNTYPED),
    ("1.0.0/[mp]*.summary.json", "processes/*145:python#0/cache_*_bytes", UNTYPED),
    ("1.0.0/[fp]*.et", "STORAGE_NODE:FS:READ/cache_hit_bytes/*", UNTYPED),
    ("1.0.0/pytorch.et", "DATA_OP_NODE:*/order", UNORDERED),
]

# A row is found by these keys, so that rows may be added and reordered. Others go by position.
IDENTITY = {
    "devices": ("host", "dev"),
    "processes": ("rank", "pid", "comm"),
    "files": ("path", "dev", "ino"),
    "ranks": ("rank",),
    "slowest": ("tid", "start_ns"),
    "data_op_totals": ("kind", "grouped_by", "direction"),
    "data_ops": ("kind", "grouped_by", "direction", "pid", "start_ns"),
}
VERSIONS = sorted(path.name for path in release.RELEASED.iterdir())


def stored(pattern):
    paths = sorted(release.RELEASED.glob(f"*/{pattern}.gz"))
    assert paths
    return [f"{path.parent.name}/{path.stem}" for path in paths]


def path_of(name):
    return release.RELEASED / f"{name}.gz"


def content(name):
    return gzip.decompress(path_of(name).read_bytes())


def figures(value, place=""):
    """Every value of a summary, under a name such as syscalls/read/count."""
    key = place.rpartition("/")[2]
    if isinstance(value, list) and key not in ("histogram", "layers", "hooks"):
        rows, seen = {}, Counter()
        for row in value:
            identity = ":".join(str(row[k]) for k in IDENTITY.get(key, ()) if k in row)
            rows[f"{identity}#{seen[identity]}"] = row
            seen[identity] += 1
        value = rows
    if not isinstance(value, dict):
        return {place[1:]: value}
    found = {place[1:]: "present"}
    for name, member in value.items():
        # An id is a place among the operations, which a new kind of operation moves.
        found.update(figures(type(member) if name == "id" else member, f"{place}/{name}"))
    return found


def graph_figures(path):
    """Its attributes and, for each kind of node, the count, the bytes and the attributes' types."""
    found, read = Counter(), graph.read(path)
    for node in read.nodes:
        kind = ":".join(filter(None, (node.type, node.level, node.op, node.queue_event)))
        found[f"{kind}/count"] += 1
        found[f"{kind}/causes"] += len(node.ctrl_deps)
        found[f"{kind}/order"] += len(set(node.data_deps) - set(node.ctrl_deps))
        fields = {f.name: value for f, value in node.detail.ListFields()} if node.detail else {}
        for name, value in {**fields, **node.attr}.items():
            found[f"{kind}/{name}/{type(value).__name__}"] += 1
            if name.endswith(("bytes", "size", "result", "nr_pages", "nr_sectors")):
                found[f"{kind}/{name}/sum"] += value
    return {**found, **{f"attr/{name}": type(value) for name, value in read.attr.items()}}


def figures_in(name, data, tmp_path):
    if name.endswith(".et"):
        (tmp_path / "graph.et").write_bytes(data)
        return graph_figures(tmp_path / "graph.et")
    if name.endswith(".jsonl"):
        return figures({f"line{n}": json.loads(line) for n, line in enumerate(data.splitlines())})
    return figures(json.loads(data))


def assert_kept(name, old, new):
    def kept(place, value):
        wanted = pytest.approx(value) if isinstance(value, float) else value
        return place in new and type(new[place]) is type(value) and new[place] == wanted

    excused = [places for files, places, _reason in CORRECTIONS if fnmatchcase(name, files)]
    changes = [
        f"{name}: {place}: was {value}, is {new.get(place, 'gone')}"
        for place, value in old.items()
        if not kept(place, value) and not any(fnmatchcase(place, glob) for glob in excused)
    ]
    assert old and not changes, "\n".join(changes)


@pytest.mark.parametrize("name", stored("*"))
def test_a_released_output_keeps_its_keys_and_figures(name, tmp_path):
    outputs = content(name), release.output(name.split("/")[1])
    assert_kept(name, *(figures_in(name, data, tmp_path) for data in outputs))


@pytest.mark.parametrize("version", VERSIONS)
def test_released_commands_options_aliases_and_dumped_keys_remain(version):
    name = f"{version}/names.txt"
    lists = (release.RELEASED / name).read_text().splitlines(), release.names()
    assert_kept(name, *(dict.fromkeys(names, "present") for names in lists))


def totals(*summaries):
    """The calls and bytes that add up over ranks."""
    found = Counter()
    for one in summaries:
        found.update(one["attribution"])
        for name, call in one["syscalls"].items():
            found.update({(name, key): call[key] for key in ("count", "bytes", "errors")})
        for device in one["devices"]:
            found.update({(device["dev"], op): device[op]["bytes"] for op in ("read", "write")})
        for table in "files", "processes":
            for key in "read_bytes", "write_bytes", "device_read_bytes", "device_write_bytes":
                found[table, key] += sum(row[key] or 0 for row in one[table])
    return found


@pytest.mark.parametrize("name", stored("*.summary.json"))
def test_a_released_summary_fits_the_schema_and_merges_with_a_new_one(stap2chakra, name):
    new = release.printed("summary", "format-1.iot", "--rank", 99)
    merged = json.loads(stap2chakra("merge", path_of(name), "-", input=new).stdout)
    assert totals(merged) == totals(summary.parse(content(name).decode()), json.loads(new))


@pytest.mark.parametrize("version", VERSIONS)
def test_released_summaries_merge_as_they_did(stap2chakra, version):
    parts = [path_of(f"{version}/{name}") for name in release.MERGED_FROM]
    name = f"{version}/{release.MERGED}"
    for inputs in parts, [path_of(name)]:
        merged = json.loads(stap2chakra("merge", *inputs).stdout)
        assert_kept(name, figures(json.loads(content(name))), figures(merged))


@pytest.mark.parametrize("name", stored("*.jsonl"))
def test_released_intervals_merge_into_the_whole(stap2chakra, name, tmp_path):
    for number, line in enumerate(content(name).splitlines()):
        (tmp_path / f"{number}.json").write_bytes(line)
    merged = json.loads(stap2chakra("merge", *tmp_path.iterdir()).stdout)
    whole = json.loads(content(name.replace("intervals.jsonl", "summary.json")))
    assert totals(merged) == totals(whole)


@pytest.mark.parametrize("name", stored("*.et"))
def test_a_released_graph_passes_the_check_and_dumps_whole(stap2chakra, name):
    stap2chakra("check", path_of(name))
    _, *dumped = map(json.loads, stap2chakra("dump", "--json", path_of(name)).stdout.splitlines())
    assert [(int(node["id"]), node["name"]) for node in dumped] == [
        (node.id, node.name) for node in graph.read(path_of(name)).nodes
    ]
