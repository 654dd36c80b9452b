# SPDX-License-Identifier: GPL-2.0-or-later
"""Where files lie on a device, by filefrag, to check attribution against."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator
from pathlib import Path

ROW = re.compile(r"\s*\d+:\s+(\d+)\.\.\s*\d+:\s+(\d+)\.\.\s*\d+:\s+(\d+):")


class Extents:
    """From the output of `filefrag -v -b512 FILE...`."""

    def __init__(self, listing: Path) -> None:
        self.rows: list[tuple[int, int, str, int]] = []
        for line in listing.read_text().splitlines():
            if line.startswith("File size of "):
                path = line.split()[3]
            elif row := ROW.match(line):
                logical, physical, length = map(int, row.groups())
                self.rows.append((physical, length, path, logical))
        self.rows.sort()

    def at(self, sector: int) -> tuple[str, int] | None:
        """The file and the byte offset in it."""
        index = bisect.bisect(self.rows, (sector + 1,)) - 1
        if index < 0:
            return None
        physical, length, path, logical = self.rows[index]
        return (path, (logical + sector - physical) * 512) if sector < physical + length else None


def pages(sector: int, size_bytes: int) -> Iterator[tuple[int, int, int]]:
    """A range in pieces of up to 4 KiB: each one's sector, offset in the range, and size."""
    for offset in range(0, size_bytes, 4096):
        yield sector + offset // 512, offset, min(4096, size_bytes - offset)
