# SPDX-License-Identifier: GPL-2.0-or-later
"""Convert some inputs, and compare what comes of them."""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vm.harness.payload import converter

# Counters that are no loss: they are usual at a capture's edges, or only say how it was framed.
FRAMING = {"foreign_bytes", "records_made", "records_received"}
HARMLESS = FRAMING | {
    "complete",
    "unmatched_completions",
    "incomplete_calls",
    "incomplete_requests",
}


def run(*args: object, **keywords: Any) -> subprocess.CompletedProcess[bytes]:
    argv = [str(arg) for arg in (converter(), *args)]
    return subprocess.run(argv, capture_output=True, check=False, timeout=300, **keywords)


@dataclass
class Conversion:
    """Two are equal if their graphs and summaries are, but for the counters of framing."""

    graph: bytes = field(repr=False)
    summary: dict[str, Any]
    loss: dict[str, Any] = field(compare=False)
    warnings: list[str]

    @property
    def lost(self) -> dict[str, int]:
        return {key: count for key, count in self.loss.items() if count and key not in HARMLESS}

    def device(self, dev: str) -> Any:
        (row,) = (row for row in self.summary["devices"] if row["dev"] == dev)
        return row


def convert(*args: object, **keywords: Any) -> Conversion:
    with tempfile.TemporaryDirectory() as out:
        done = run("convert", "-o", f"{out}/run", *args, **keywords)
        assert done.returncode == 0, done.stderr
        summary = json.loads(Path(out, "run.0.summary.json").read_text())
        loss = summary["loss"]
        summary["loss"] = {key: count for key, count in loss.items() if key not in FRAMING}
        graph = Path(out, "run.0.et").read_bytes()
    return Conversion(graph, summary, loss, done.stderr.decode().splitlines())


def refusal(*args: object, **keywords: Any) -> str:
    """The one line with which a conversion fails, leaving nothing behind."""
    with tempfile.TemporaryDirectory() as out:
        done = run("convert", "-o", f"{out}/run", *args, **keywords)
        assert (done.returncode, done.stdout, list(Path(out).iterdir())) == (1, b"", []), done
    (line,) = done.stderr.decode().splitlines()
    return line


def events(*args: object, **keywords: Any) -> list[dict[str, Any]]:
    """What dump shows, less the header and the watermarks."""
    done = run("dump", "--json", *args, **keywords)
    assert done.returncode == 0, done.stderr
    found = map(json.loads, done.stdout.splitlines())
    return [event for event in found if event["event"] not in ("header", "watermark")]


def write(directory: Path, **contents: bytes) -> list[Path]:
    """Makes a file of each name."""
    for name, data in contents.items():
        (directory / name).write_bytes(data)
    return [directory / name for name in contents]


def zstd(data: bytes, *options: str) -> bytes:
    command = ["zstd", "-qc", *options]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def open_files(pid: int, directory: Path) -> list[int]:
    """The sizes of the files that a process has open in a directory, with a name or without."""
    sizes = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if link.readlink().parent == directory.resolve():
                sizes.append(link.stat().st_size)
    return sizes
