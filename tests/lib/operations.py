# SPDX-License-Identifier: GPL-2.0-or-later
"""The operations of a capture, as `stap2chakra dump --operations` prints them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

Op = dict[str, Any]


class Operations:
    """Loading checks what holds for every capture."""

    def __init__(self, stap2chakra: Callable[..., Any], capture: Path) -> None:
        text = stap2chakra("dump", "--operations", capture).stdout
        self.all: list[Op] = [json.loads(line) for line in text.splitlines()]
        for number, op in enumerate(self.all, 1):
            assert op["id"] == number
            assert all(0 < cause["id"] < number for cause in op["causes"]), op
            if op["kind"] in ("call", "timed_fault"):
                assert sum(op["breakdown_ns"].values()) == op["duration_ns"], op
                assert sum(ns or 0 for ns in op["reasons_ns"].values()) == op["duration_ns"], op
            if op["kind"] == "block":
                assert sum(share["size_bytes"] for share in op["shares"]) == op["bytes_done"], op

    def select(self, kind: str, **fields: Any) -> list[Op]:
        """In the order of their start."""
        wanted = {"kind": kind, **fields}.items()
        found = (op for op in self.all if all(op.get(key) == value for key, value in wanted))
        return sorted(found, key=lambda op: int(op["start_ns"]))

    def one(self, kind: str, **fields: Any) -> Op:
        found = self.select(kind, **fields)
        assert len(found) == 1, found
        return found[0]

    def causes(self, op: Op) -> list[tuple[Op, str]]:
        """Its direct causes, each with its link."""
        return [(self.all[cause["id"] - 1], cause["link"]) for cause in op["causes"]]

    def calls_above(self, op: Op) -> list[tuple[Op, str]]:
        """The calls that it is put down to, through stacked devices, each with the weakest link."""
        found = []
        for cause, link in self.causes(op):
            if cause["kind"] == "call":
                found.append((cause, link))
            elif cause["kind"] == "block":
                above = self.calls_above(cause)
                found += [(call, upper if link == "exact" else link) for call, upper in above]
        return found
