# SPDX-License-Identifier: GPL-2.0-or-later
"""Read a Chakra graph with Google's protobuf, and hold it to the rules of Chakra's consumers.

    graph = read(tmp_path / "run.0.et")
    (call,) = graph.select("FS", op="PREAD", pathname="/srv/data")
    assert call.offset == 0 and call.attr["result"] == 4096
    assert [n.lba for n in graph.descendants(call, "BLOCK")] == [2048]

Nothing here shares code with the converter, but for the .proto files.
"""

from __future__ import annotations

import functools
import gzip
import importlib
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROTO = Path(__file__).resolve().parents[2] / "proto"
DATA_DEP_REACH = 1_000_000


@functools.lru_cache(maxsize=None)
def messages() -> Any:
    """The module that protoc makes of et_def.proto."""
    with tempfile.TemporaryDirectory() as out:
        command = ["protoc", f"-I{PROTO}", f"--python_out={out}", "et_def.proto", "storage.proto"]
        subprocess.run(command, check=True)
        sys.path.insert(0, out)
        try:
            return importlib.import_module("et_def_pb2")
        finally:
            sys.path.remove(out)


def split(data: bytes) -> Iterator[bytes]:
    """The messages of a file, each of which follows its length."""
    at = 0
    while at < len(data):
        length = shift = 0
        while True:
            length |= (data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if data[at - 1] < 0x80:
                break
        assert at + length <= len(data), "the last message is cut short"
        yield data[at : at + length]
        at += length


def _enum(message: Any, field: str) -> str:
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return str(values[getattr(message, field)].name)


def _attributes(message: Any) -> dict[str, Any]:
    found = {}
    for attr in message.attr:
        assert attr.name not in found, f"attribute {attr.name} appears twice"
        kind = attr.WhichOneof("value")
        value = getattr(attr, kind)
        found[attr.name] = list(value.values) if kind.endswith("_list") else value
    return found


class Node:
    """A node, with the fields of its FsOp, PageOp or BlockOp as its own.

    Enum values are names without their prefix: type "STORAGE_NODE", level "FS", op "PREAD",
    queue_event "COMPLETE". A DATA_OP_NODE has an op too. What does not apply is None.
    """

    def __init__(self, message: Any) -> None:
        self.message = message
        self.id: int = message.id
        self.name: str = message.name
        self.type = _enum(message, "type")
        self.ctrl_deps: list[int] = list(message.ctrl_deps)
        self.data_deps: list[int] = list(message.data_deps)
        self.attr = _attributes(message)
        self.level: str | None = None
        self.op: str | None = None
        self.queue_event: str | None = None
        self.detail: Any = None
        if message.HasField("storage"):
            self.level = _enum(message.storage, "level").split("_", 2)[2]
        if self.level not in (None, "DEVICE"):
            self.detail = getattr(message.storage, message.storage.WhichOneof("detail"))
            self.op = _enum(self.detail, "op").split("_", 2)[2]
            if self.level == "BLOCK":
                self.queue_event = _enum(self.detail, "queue_event").split("_", 2)[2]
        elif message.HasField("data_op"):
            self.op = _enum(message, "data_op").split("_", 2)[2]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.detail if hasattr(self.detail, name) else self.message, name)

    def __repr__(self) -> str:
        detail = " ".join(str(self.detail or "").split())
        return f"<{self.id} {self.name} {detail} {self.attr} causes {self.ctrl_deps}>"

    def has(self, level: str | None, **wanted: Any) -> bool:
        """A keyword names a field or an attribute."""
        return level in (None, self.level) and all(
            self.attr.get(key, getattr(self, key, None)) == value for key, value in wanted.items()
        )


@dataclass
class Graph:
    version: str
    attr: dict[str, Any]
    nodes: list[Node]

    @functools.cached_property
    def by_id(self) -> dict[int, Node]:
        return {node.id: node for node in self.nodes}

    @functools.cached_property
    def _effects(self) -> dict[int, list[Node]]:
        effects = defaultdict(list)
        for node in self.nodes:
            for cause in node.ctrl_deps:
                effects[cause].append(node)
        return effects

    def select(self, level: str | None = None, **wanted: Any) -> list[Node]:
        return [node for node in self.nodes if node.has(level, **wanted)]

    def causes(self, node: Node) -> list[Node]:
        return [self.by_id[cause] for cause in node.ctrl_deps]

    def children(self, node: Node, level: str | None = None, **wanted: Any) -> list[Node]:
        return [child for child in self._effects[node.id] if child.has(level, **wanted)]

    def descendants(self, node: Node, level: str | None = None, **wanted: Any) -> list[Node]:
        """All that the node caused, directly or not, in the order of the file."""
        found: dict[int, Node] = {}
        waiting = [node]
        while waiting:
            fresh = [child for child in self.children(waiting.pop()) if child.id not in found]
            found.update((child.id, child) for child in fresh)
            waiting += fresh
        return [found[id] for id in sorted(found) if found[id].has(level, **wanted)]

    def check(self) -> None:
        """Dense ids with every edge to a lower one leave no room for a dangling edge or a cycle."""
        assert self.version == "1.0.0"
        assert self.nodes, "a graph needs a node"
        for id, node in enumerate(self.nodes, 1):
            assert node.id == id, node
            _check_edges(node)
            assert node.name and node.type != "INVALID_NODE", node
            assert "UNKNOWN" not in (node.level, node.op, node.queue_event), node
            assert not {"tid", "rf_id"} & set(node.attr), node
            assert (node.type == "STORAGE_NODE") == (node.level is not None), node
            if node.level:
                _check_storage(node)


def _check_edges(node: Node) -> None:
    for deps in node.ctrl_deps, node.data_deps:
        assert len(set(deps)) == len(deps), node
        assert all(0 < dep < node.id for dep in deps), node
    near = [dep for dep in node.ctrl_deps if node.id - dep <= DATA_DEP_REACH]
    assert set(near) <= set(node.data_deps), node
    assert all(node.id - dep <= DATA_DEP_REACH for dep in node.data_deps), node
    if near and node.level:
        assert node.attr.get("link") in ("exact", "inferred"), node


def _check_storage(node: Node) -> None:
    assert (node.message.storage.WhichOneof("detail") or "device").upper() == node.level, node
    start, duration = node.attr["start_ns"], node.attr["duration_ns"]
    assert node.start_time_micros == start // 1000, node
    assert node.duration_micros == max(1, (start + duration) // 1000 - start // 1000), node
    if node.level == "PAGE":
        assert node.nr_pages, node
    if node.level == "BLOCK":
        assert node.device, node
        assert (
            (node.lba, node.nr_sectors) == (0, 0) if node.op == "FLUSH" else node.nr_sectors
        ), node


def read(path: Path, check: bool = True) -> Graph:
    """Parsing fails on a string that is not UTF-8."""
    data = path.read_bytes()
    first, *rest = split(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    metadata = messages().GlobalMetadata.FromString(first)
    nodes = [Node(messages().Node.FromString(message)) for message in rest]
    graph = Graph(metadata.version, _attributes(metadata), nodes)
    if check:
        graph.check()
    return graph
