#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The C that is embedded in the tapset, as files that a C compiler reads.

Usage: embedded.py DIRECTORY

Writes DIRECTORY/NAME.h for each file NAME of the tapset, with every line at its own number. A
macro's invocation becomes an #include, and an embedded function a C function. Only blocks whose
%{ and %} start a line are taken, which leaves out embedded expressions.
"""

import re
import sys
from pathlib import Path
from typing import Iterator, List, Match, NamedTuple, Set

TAPSET = Path(__file__).resolve().parents[2] / "tapset"

BLOCK = re.compile(
    r"^(?:function (?P<name>\w+)(?::(?P<type>\w+))?\((?P<parameters>[^)]*)\)\n)?"
    r"%\{(?P<pragmas>.*)\n(?P<code>(?:.*\n)*?)%\}$",
    re.M,
)
INVOCATION = re.compile(r"^@iotrace_(\w+)$")

# What SystemTap's translator gives a function's body, by the function's type.
C_TYPES = {"long": "long", "string": "const char *"}
RESULTS = {"long": "long STAP_RETVALUE", "string": "char *STAP_RETVALUE", None: "void *nothing"}


class Line(NamedTuple):
    place: str  # FILE:NUMBER
    text: str


def sources() -> List[Path]:
    return sorted(TAPSET.glob("*.stp*"))


def block_as_c(block: Match[str]) -> str:
    if not block["name"]:
        return f"\n{block['code']}"
    if "not linted" in block["pragmas"]:
        return "\n" * block[0].count("\n")
    pairs = re.findall(r"(\w+):(\w+)", block["parameters"])
    parameters = [f"{C_TYPES[kind]} STAP_ARG_{name}" for name, kind in pairs]
    head = f"void {block['name']}({', '.join([*parameters, RESULTS[block['type']]])})"
    # The result is stored in a parameter, and must count as read.
    end = "use_result(&STAP_RETVALUE); }" if block["type"] else "}"
    return head + "\n" * block["parameters"].count("\n") + f"\n{{\n{block['code']}{end}"


def script_as_c(script: str) -> str:
    invocations = (INVOCATION.match(line) for line in script.split("\n"))
    return "\n".join(f'#include "{found[1]}.stpm.h"' if found else "" for found in invocations)


def as_c(text: str) -> str:
    parts, done = [], 0
    for block in BLOCK.finditer(text):
        parts += [script_as_c(text[done : block.start()]), block_as_c(block)]
        done = block.end()
    return "".join([*parts, script_as_c(text[done:])])


def all_lines() -> Iterator[Line]:
    """The whole tapset as one translation unit: each file once, after those that it invokes."""
    seen: Set[Path] = set()

    def lines_of(source: Path) -> Iterator[Line]:
        if source in seen:
            return
        seen.add(source)
        for number, text in enumerate(as_c(source.read_text()).split("\n"), 1):
            included = re.fullmatch(r'#include "(\w+\.stpm)\.h"', text)
            if included:
                yield from lines_of(TAPSET / included[1])
            else:
                yield Line(f"tapset/{source.name}:{number}", text)

    for source in sources():
        yield from lines_of(source)


def extract(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for stale in directory.glob("*.stp*.h"):
        stale.unlink()
    for source in sources():
        (directory / f"{source.name}.h").write_text(as_c(source.read_text()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    extract(Path(sys.argv[1]))
