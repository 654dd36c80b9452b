# SPDX-License-Identifier: GPL-2.0-or-later
"""The names that people's scripts use: commands, options, probe aliases and their variables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from vm.harness.cache import CHECKOUT, call


def commands(program: Path) -> set[str]:
    section = call(program, "--help").split("Commands:\n")[1].split("\n\n")[0]
    return {line.split()[0] for line in section.splitlines()}


def option_rows(program: Path, *command: str) -> Iterator[tuple[str, bool]]:
    """Each option of the help in all its spellings, as "-o, --output", and if it takes a value."""
    pattern = r"^ +((?:-\w, )?--[a-z][a-z0-9-]*)( \S)?"
    for names, value in re.findall(pattern, call(program, *command, "--help"), re.M):
        yield names, bool(value)


def options(program: Path, *command: str) -> set[str]:
    return {name for names, _ in option_rows(program, *command) for name in names.split(", ")}


def command_lines(name: str, program: Path) -> Iterator[str]:
    """Such as "stap2chakra summary", and "stap2chakra summary -o is --output VALUE"."""
    for command in map(str.split, ("", *commands(program))):
        prefix = " ".join([name, *command])
        yield prefix
        for names, takes_value in option_rows(program, *command):
            for spelling in names.split(", ")[-1], names.replace(", ", " is "):
                yield f"{prefix} {spelling}{' VALUE' * takes_value}"


def _script(*paths: Path) -> str:
    """SystemTap source, without its embedded C, comments and strings."""
    text = "".join(path.read_text() for path in paths)
    return re.sub(r'%\{.*?%\}|/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"', "", text, flags=re.S)


def _enclosed(text: str, start: int, opening: str, closing: str) -> str:
    """From a bracket that opens at start to the one that closes it."""
    depth = 0
    for bracket in re.compile(f"{re.escape(opening)}|{re.escape(closing)}").finditer(text, start):
        depth += 1 if bracket[0] == opening else -1
        if not depth:
            return text[start : bracket.end()]
    raise ValueError(f"never closed: {text[start : start + 80]}")


def tapset_names() -> Iterator[str]:
    """The aliases, the variables that each sets by every probe point, and the functions.

    This reads the source, so it needs no kernel. The guests test the values.
    """
    text = _script(*sorted(CHECKOUT.glob("tapset/*.stp*")))
    macros = {
        found[1]: _enclosed(text, found.end(), "%(", "%)")
        for found in re.finditer(r"@define (\w+)\s*(?:\([^)]*\)\s*)?", text)
    }
    aliases = {
        found[1]: (found[2], _enclosed(text, found.end(), "{", "}"))
        for found in re.finditer(r"^probe ([\w.]+) =([^{]*)", text, re.M)
    }

    def assigned(body: str) -> set[str]:
        inner = (assigned(macros[name]) for name in re.findall(r"@(\w+)", body) if name in macros)
        return set(re.findall(r"\b([a-z]\w*) =[^=]", body)).union(*inner)

    def variables(alias: str) -> set[str]:
        if alias not in aliases:
            return set()
        points, body = aliases[alias]
        inherited = (variables(point.strip(" \t\n?!")) for point in points.split(","))
        return assigned(body) | set.intersection(*inherited)

    for alias in aliases:
        if alias.startswith("iotrace."):
            yield f"probe {alias}"
            yield from (f"probe {alias} sets {name}" for name in variables(alias))
    for name, arguments in re.findall(r"^function (iotrace_\w+)[\w:]*\((.*?)\)", text, re.M):
        if not name.startswith("iotrace_record_"):
            yield f"function {name} takes {arguments.count(',') + bool(arguments)}"
    tracer = _script(CHECKOUT / "stap/iotrace.stp")
    yield from (f"iotrace.stp {name}=" for name in re.findall(r"^global (\w+) =", tracer, re.M))
