# SPDX-License-Identifier: GPL-2.0-or-later
"""The cache outside the checkout, shared safely by any number of checkouts and processes."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

HARNESS = Path(__file__).resolve().parent
CHECKOUT = HARNESS.parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stap2chakra"


class HarnessError(Exception):
    """The harness failed, as opposed to the script that it was given."""


def call(*argv: str | Path) -> str:
    """Run a host command and return its output."""
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        command = " ".join(map(str, argv))
        raise HarnessError(f"{command} failed:\n{done.stdout[-4000:]}{done.stderr[-12000:]}")
    return done.stdout


def digest(*parts: str | Path) -> str:
    """A short key for strings and for the contents of files and directory trees."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            total.update(part.encode() + b"\0")
        elif part.is_dir():
            for entry in sorted(part.iterdir()):
                total.update(digest(entry.name, entry).encode())
        elif part.exists():
            total.update(hashlib.sha256(part.read_bytes()).digest())
    return total.hexdigest()[:16]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock that guards path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w", encoding="ascii") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def once(path: Path, make: Callable[[Path], object]) -> Path:
    """Return path, first having make() write it under another name if it does not exist."""
    if not path.exists():
        with locked(path):
            if not path.exists():
                partial = path.with_name(path.name + ".partial")
                call("rm", "-rf", "--one-file-system", partial)
                make(partial)
                partial.rename(path)
    return path
