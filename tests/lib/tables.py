# SPDX-License-Identifier: GPL-2.0-or-later
"""Export a table and read it with Python's csv; and a capture with names that invite misreading."""

from __future__ import annotations

import csv
import io
import re
from typing import Any

from lib.conversion import run
from lib.scene_builder import US, Scene

TABLES = "calls", "requests", "waits"
FLAGS: dict[str, Any] = {"": None, "true": True, "false": False}

# As recorded, and as its cell holds it.
NAMES = {
    **{name.encode(): name for name in ("app", "7za", "t1", "3fa9c0", "marco1", "./1", "a,b", "é")},
    **{
        name.encode(): "'" + name
        for name in """=1+1 +A1 -A1 @SUM(A1) \uff1d1+1 'x 007 1000 1e5 1,5 50% $5 (5) 0x1F 1/2 12:30 1pm
            2026-01-31 MAR1 1-Sept TRUE yes NA N/A #N/A null None nan inf""".split()
    },
    b" =1+1": "' =1+1",
    b'say "a",b': 'say "a",b',
    b"\t=1+1": r"\x09=1+1",
    b"a\n=1+1\r": r"a\x0a=1+1\x0d",
    b"a;=1+1": r"a\x3b=1+1",
    b"\xff\xc3(": r"\xff\xc3(",
    rb"a\x41": r"a\x5cx41",
}


def text(table: str, *args: object) -> str:
    done = run("export", "--format=csv", f"--table={table}", "-o", "-", *args)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def _value(cell: str) -> Any:
    return int(cell) if re.fullmatch(r"-?\d+", cell) else FLAGS.get(cell, cell)


def rows(table: str, *args: object) -> list[dict[str, Any]]:
    """With numbers, flags and None for what looks like them. Each row is a line, and is whole."""
    whole = text(table, *args)
    header, *lines = csv.reader(io.StringIO(whole), strict=True)
    assert whole.count("\n") == len(lines) + 1 and {len(header)} >= set(map(len, lines))
    return [dict(zip(header, map(_value, line))) for line in lines]


def named_calls(plain_calls: int = 0) -> Scene:
    """Some calls of "first", and then one by a process of each name, on a file of that name."""
    s = Scene()
    first, file = s.process("first"), s.file("/first")
    for _ in range(plain_calls):
        s.call(first, "fsync", file, US)
    for name in NAMES:
        s.call(s.process(name), "fsync", s.file(b"/" + name), US)
    return s
