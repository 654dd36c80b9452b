# SPDX-License-Identifier: GPL-2.0-or-later
"""What a build prints for the stored captures. tests/freeze keeps it, for later builds to match."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lib import interface
from lib.conversion import run
from vm.harness.cache import CHECKOUT
from vm.harness.payload import converter

DATA = CHECKOUT / "tests/data"
RELEASED = DATA / "released"

# The arguments that make each output, in tests/data. A release's files are compared by name, so a
# row may be added but never changed. The ranks differ so that the summaries can be merged.
CAPTURES = {
    "example": "example-1.0.iot --rank 0",
    "format-1": "format-1.iot --rank 1",
    "every-kind": "format-1-every-kind.iot --rank 2",
    "el7": "el7.iot --rank 3",
    "el8": "el8.iot --rank 4",
    "el9": "el9.iot --rank 5",
    "el10": "el10.iot --rank 6",
    "pytorch": """pytorch/train.iot --rank 7 --dataloader=/mnt/samples --checkpoint=*.pt
        --kineto=pytorch/profile.json.gz --kineto-span=checkpoint=save""",
}
OUTPUTS = {
    **{f"{name}.summary.json": f"summary {capture}" for name, capture in CAPTURES.items()},
    "el9.intervals.jsonl": f"summary --interval 1s {CAPTURES['el9']}",
    "format-1.et": f"convert --background --block-events QGIDC {CAPTURES['format-1']}",
    **{f"{name}.et": f"convert {CAPTURES[name]}" for name in ("every-kind", "el9", "pytorch")},
}
MERGED = "merged.summary.json"
MERGED_FROM = [f"{name}.summary.json" for name in ("el8", "el9", "pytorch")]


def printed(*args: object) -> bytes:
    done = run(*args, cwd=DATA)
    assert done.returncode == 0, done.stderr
    return done.stdout


def output(name: str) -> bytes:
    """One of OUTPUTS, or MERGED, from the build under test."""
    with tempfile.TemporaryDirectory() as out:
        if name == MERGED:
            for part in MERGED_FROM:
                Path(out, part).write_bytes(output(part))
            return printed("merge", *(Path(out, part) for part in MERGED_FROM))
        if not name.endswith(".et"):
            return printed(*OUTPUTS[name].split())
        printed(*OUTPUTS[name].split(), "-o", f"{out}/run")
        (graph,) = Path(out).glob("*.et")
        return graph.read_bytes()


def _keys(prefix: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{prefix}.{key}"
            yield from _keys(f"{prefix}.{key}", member)
    elif isinstance(value, list):
        for item in value:
            yield from _keys(f"{prefix}[]", item)


def names() -> set[str]:
    """All that a script can name, but for what the outputs hold."""
    found = {
        *interface.command_lines("stap2chakra", converter()),
        *interface.command_lines("stap-iotrace", CHECKOUT / "stap/stap-iotrace"),
        *interface.tapset_names(),
    }
    for option, kind in ("--json", "event"), ("--operations", "kind"):
        for capture in "format-1-every-kind.iot", "format-1.iot":
            for line in map(json.loads, printed("dump", option, capture).splitlines()):
                found.update(_keys(f"dump {option} prints {line[kind]}", line))
    return found
