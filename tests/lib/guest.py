# SPDX-License-Identifier: GPL-2.0-or-later
"""Guests for pytest: run a script in one, and get back the directory of its results."""

from __future__ import annotations

import io
import os
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest
from vm.harness import guest, module, session
from vm.harness.cache import HarnessError

# Debian's guests, or any of them and paths of kits.
DEBIAN = "bookworm bullseye trixie aarch64"
NAMES = (os.environ.get("IOTRACE_GUESTS") or DEBIAN).replace(",", " ").split()


class Guest:
    """One kernel with its SystemTap. Every run is a fresh boot with empty disks."""

    def __init__(self, name: str, make_directory: Callable[[str], Path]) -> None:
        self.name = Path(name).name
        self.built = guest.get(name)
        self.release = self.built.release
        self._make_directory = make_directory

    @property
    def version(self) -> tuple[int, int]:
        """The kernel's, such as (6, 1)."""
        major, minor = self.release.split(".")[:2]
        return int(major), int(minor)

    @property
    def is_rhel7(self) -> bool:
        return self.version == (3, 10)

    def compile(self, script: Path, name: str | None = None, flags: Sequence[str] = ()) -> Path:
        """NAME.ko, by default named after the script, to pass in run()'s files."""
        name = name or script.stem.replace("-", "_")
        path = self._make_directory("module") / f"{name}.ko"
        path.symlink_to(module.compiled(self.built, script, name, flags))
        return path

    def run(self, script_text: str, **options: Any) -> Path:
        """Run the text under `bash -e` and return a copy of $OUT, with stdout and stderr added.

        Fails unless the script succeeds and the kernel's log is clean. The options are the
        fields of session.Options.
        """
        home = self._make_directory(self.name)
        script, outdir = home / "script", home / "out"
        script.write_text(
            "set -eE; trap 'echo \"line $LINENO: status $?: $BASH_COMMAND\" >&2' ERR\n"
            + textwrap.dedent(script_text)
        )
        if os.environ.get("IOTRACE_PARALLEL"):
            options.update(parallel=True, count_instructions=False)
        streams = {"stdout": io.BytesIO(), "stderr": io.BytesIO()}
        try:
            settings = session.Options(follow=dict(streams), **options)
            status = session.run(self.built, script, outdir, settings)
            problem = f"{script} exited with status {status}" if status else None
        except HarnessError as error:
            problem = str(error)
        if problem:
            tails = (s.getvalue()[-4000:].decode(errors="replace") for s in streams.values())
            pytest.fail("\n".join([f"{self.name}: {problem}", *tails]), pytrace=False)
        for name, stream in streams.items():
            (outdir / name).write_bytes(stream.getvalue())
        return outdir


def read_diskstats(path: Path) -> dict[str, dict[str, int]]:
    """A snapshot from lib.sh's diskstats, by device name. Sectors are 512 bytes."""
    columns = """reads reads_merged read_sectors read_ms writes writes_merged write_sectors write_ms
        in_flight busy_ms weighted_ms discards discards_merged discard_sectors discard_ms
        flushes flush_ms""".split()
    rows = (line.split() for line in path.read_text().splitlines())
    return {row[2]: dict(zip(columns, map(int, row[3:]))) for row in rows}


def diskstats_change(outdir: Path, device: str, before: str, after: str) -> dict[str, int]:
    """How a device's counters moved between two named snapshots."""
    first, last = (read_diskstats(outdir / f"{n}.diskstats")[device] for n in (before, after))
    return {column: last[column] - first[column] for column in last}
