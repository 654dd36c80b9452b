# SPDX-License-Identifier: GPL-2.0-or-later
"""Write Chakra graphs that the converter never would, with Google's protobuf."""

from collections.abc import Iterable
from typing import Any

from lib.capture import varint
from lib.graph import messages

EXTREMES: dict[str, list[Any]] = {
    "double": [0.1 + 0.2, -1e300],
    "float": [0.5, -(2.0**100)],
    **{kind: [-(2**31), 2**31 - 1] for kind in ("int32", "sint32", "sfixed32")},
    **{kind: [-(2**63), 2**63 - 1] for kind in ("int64", "sint64", "sfixed64")},
    **{kind: [0, 2**32 - 1] for kind in ("uint32", "fixed32")},
    **{kind: [0, 2**64 - 1] for kind in ("uint64", "fixed64")},
    "bool": [False, True],
    "string": ["", 'a "quoted"\nline \u00e9'],
    "bytes": [b"", b"\0\xff"],
}


def node(id: int, **fields: Any) -> Any:
    return messages().Node(**{"id": id, "name": f"n{id}", "type": "COMP_NODE", **fields})


def every_attribute() -> list[Any]:
    """One node, with a value and a list of each type."""
    attrs = []
    for kind, values in EXTREMES.items():
        attrs.append({"name": f"{kind}_val", f"{kind}_val": values[1]})
        attrs.append({"name": f"{kind}_list", f"{kind}_list": {"values": values}})
    return [node(2**64 - 1, attr=attrs, inputs={"values": "[1]"})]


def encode(nodes: Iterable[Any], metadata: bool = True) -> bytes:
    first = [messages().GlobalMetadata(version="1.0.0")] if metadata else []
    parts = (message.SerializeToString() for message in (*first, *nodes))
    return b"".join(varint(len(part)) + part for part in parts)
