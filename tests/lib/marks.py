# SPDX-License-Identifier: GPL-2.0-or-later
"""A capture of several runs, between which the guest looked up /mark/NAME/begin and /mark/NAME/end."""

import json
from pathlib import Path
from typing import Any

from lib.conversion import events, run


class Marked:
    def __init__(self, capture: Path) -> None:
        self.out, self.capture = capture.parent, capture
        marks = events("--path", "/mark/*/*", capture)
        self.marks = {e["path"]: e["time_ns"] for e in marks if e["event"] == "call_path"}

    def text(self, name: str, *command: object) -> str:
        """What the command prints for that run. One with no end lasts until the capture's."""
        start, end = (self.marks.get(f"/mark/{name}/{word}") for word in ("begin", "end"))
        window = ["--from", f"{start}ns", *(["--to", f"{end}ns"] if end else [])]
        done = run(*command, *window, self.capture)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def json(self, name: str, *command: object) -> Any:
        return json.loads(self.text(name, *command))

    def findings(self, name: str) -> Any:
        return self.json(name, "report", "--json")["findings"]

    def operations(self, name: str, kind: str, *filters: object) -> list[Any]:
        lines = self.text(name, "dump", "--operations", *filters).splitlines()
        return [op for op in map(json.loads, lines) if op["kind"] == kind]
