# SPDX-License-Identifier: GPL-2.0-or-later
"""The machines that guests run on. The host is always x86-64."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    qemu: str
    board: tuple[str, ...]  # QEMU's arguments
    console: str
    gcc: str  # the host's, for workloads


X86_64 = Architecture(
    "qemu-system-x86_64", ("-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand"), "ttyS0", "gcc"
)

# Like a recent server, it signs return addresses, which an unwinder has to undo.
AARCH64 = Architecture(
    "qemu-system-aarch64",
    ("-machine", "virt,gic-version=3", "-cpu", "max,pauth-impdef=on,sve=off,sme=off"),
    "ttyAMA0",
    "aarch64-linux-gnu-gcc",
)
