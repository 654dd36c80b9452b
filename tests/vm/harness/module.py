# SPDX-License-Identifier: GPL-2.0-or-later
"""Compile a SystemTap script for a guest, in its root and with this checkout's tapset."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .cache import CHECKOUT, digest, once
from .guest import Guest

TRACER = CHECKOUT / "stap/iotrace.stp"


def in_chroot(guest: Guest, work: Path, *argv: str) -> None:
    """Run a command that uses SystemTap's cache, in work, which it sees as /iotrace."""
    with tempfile.TemporaryDirectory(prefix="iotrace-tmp.") as name:
        tmp = Path(name)
        binds = {"/iotrace": work, "/tmp": tmp, "/root/.systemtap/cache": guest.stap_cache}
        (tmp / "messages").touch()
        try:
            guest.chroot(
                "sh", "-c", 'cd /iotrace && "$@" 2>/tmp/messages', "sh", *argv, binds=binds
            )
        finally:
            sys.stderr.write((tmp / "messages").read_text(errors="replace"))


def stap(guest: Guest, work: Path, *argv: str) -> None:
    in_chroot(guest, work, "stap", "-r", guest.release, *argv)


def query_tracepoints(guest: Guest) -> None:
    """Fill SystemTap's tracepoint cache, so that simultaneous compilations do not each do so."""

    def query(stamp: Path) -> None:
        print(f"listing the tracepoints of {guest.release}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="iotrace-stap.") as work:
            stap(guest, Path(work), "-l", 'kernel.trace("sys_enter")')
        stamp.touch()

    once(guest.home / "tracepoints-listed", query)


def compiled(guest: Guest, script: Path, name: str, flags: Sequence[str] = ()) -> Path:
    """The cached module called name."""
    query_tracepoints(guest)
    with tempfile.TemporaryDirectory(prefix="iotrace-stap.") as directory:
        # The key is taken from a copy, which an editor cannot change under the compiler.
        work = Path(directory)
        if (CHECKOUT / "tapset").is_dir():
            shutil.copytree(CHECKOUT / "tapset", work / "tapset")
        shutil.copy(script, work)

        def make(module: Path) -> None:
            stap(guest, work, "-p4", "-m", name, "-I", "tapset", script.name, *flags)
            shutil.copy(work / f"{name}.ko", module)

        return once(guest.home / "modules" / f"{name}-{digest(work, *flags)}.ko", make)
