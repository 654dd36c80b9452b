# SPDX-License-Identifier: GPL-2.0-or-later
"""A capture from a guest in each of its readings, and what its workload said that it did."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lib import graph, summary
from lib.operations import Operations

Record = dict[str, Any]


class Traced:
    """Each reading is made when it is first asked for."""

    def __init__(self, stap2chakra: Callable[..., Any], capture: Path) -> None:
        self._run = stap2chakra
        self.path = capture

    @functools.cached_property
    def all_events(self) -> list[Record]:
        text = self._run("dump", "--json", self.path).stdout
        return [json.loads(line) for line in text.splitlines()]

    def events(self, event: str, **fields: Any) -> list[Record]:
        wanted = {"event": event, **fields}.items()
        return [e for e in self.all_events if all(e.get(key) == value for key, value in wanted)]

    def pid_of(self, comm: str) -> int:
        """The first process to take this name."""
        return int(self.events("thread", comm=comm)[0]["pid"])

    @functools.cached_property
    def summary(self) -> Any:
        return summary.parse(self._run("summary", self.path).stdout)

    @functools.cached_property
    def operations(self) -> Operations:
        return Operations(self._run, self.path)

    @functools.cached_property
    def graph(self) -> graph.Graph:
        self._run("convert", self.path, "-o", self.path.with_suffix(""))
        return graph.read(self.path.with_suffix(".0.et"))


def said(path: Path) -> list[Record]:
    """The output of a workload that uses programs/said.h. Paths are bytes."""
    calls = [json.loads(line) for line in path.read_text().splitlines()]
    return [{**call, "path": bytes.fromhex(call["path"])} for call in calls]
