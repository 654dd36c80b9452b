# SPDX-License-Identifier: GPL-2.0-or-later
"""Packed captures: making them, taking them apart, and comparing a window with a whole pass."""

from __future__ import annotations

import json
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lib.conversion import run

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def pack(source: Path, target: Path, *options: object, chunk_kib: int = 1) -> Path:
    """With chunks so small, nearly every watermark is a checkpoint."""
    done = run("pack", source, "--chunk", chunk_kib, "-o", target, *options)
    assert done.returncode == 0, done.stderr
    return target


def unpacked(path: Path) -> bytes:
    return subprocess.run(["zstd", "-dcq", path], check=True, capture_output=True).stdout


def index_start(data: bytes) -> int:
    assert data.endswith(b"IOTINDEX")
    return len(data) - int(struct.unpack("<I", data[-12:-8])[0])


def spoil(path: Path, *stretches: tuple[float, float]) -> Path:
    """Overwrites these shares of the chunks, so that whoever reads them cannot go on."""
    data = bytearray(path.read_bytes())
    for start, end in ((int(x * index_start(data)) for x in pair) for pair in stretches):
        data[start:end] = b"\xff" * (end - start)
    path.write_bytes(data)
    return path


def operations(*args: object) -> list[Any]:
    done = run("dump", "--operations", *args)
    assert done.returncode == 0 and b"ids may" not in done.stderr, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def _owners(shares: list[Any]) -> Iterator[tuple[Any, ...]]:
    for share in shares:
        for _ in range(0, max(share["size_bytes"], 1), 512):
            yield share["path"], share["class"], share["pid"], share["comm"]


def contradictions(whole: Any, part: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Where an operation of a window says something else than a whole pass, and not just less."""
    if key == "causes":
        yield from ((key, whole, cause) for cause in part if cause not in whole)
    elif key == "shares" and whole != part:
        for ours, theirs in zip(_owners(whole), _owners(part)):
            if theirs not in (ours, (ours[0], "unknown", None, None)):
                yield key, ours, theirs
    elif isinstance(whole, dict) and isinstance(part, dict):
        for name in whole:
            yield from contradictions(whole[name], part[name], name)
    elif isinstance(whole, list) and isinstance(part, list) and len(whole) == len(part):
        for pair in zip(whole, part):
            yield from contradictions(*pair)
    elif whole != part and (part is not None or key not in MAY_BE_UNKNOWN):
        yield key, whole, part


MAY_BE_UNKNOWN = {"pid", "comm", "behind_pid", "cache_hit_bytes"}
