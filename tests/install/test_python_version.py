# SPDX-License-Identifier: GPL-2.0-or-later
"""The tests themselves run on RHEL 9's Python."""

import subprocess
import sys

import pytest
from vm.harness.cache import CHECKOUT

pytest.importorskip("mypy")

OLDEST, NEWER = "3.9", "3.11"


def too_new(cache, *files):
    """What mypy finds wrong for the oldest Python only: newer syntax, functions and arguments."""
    found = {}
    for version in OLDEST, NEWER:
        argv = [sys.executable, "-m", "mypy", "--python-version", version, "--cache-dir", cache]
        done = subprocess.run([*argv, *files], cwd=CHECKOUT, capture_output=True, text=True)
        assert "source file" in done.stdout or "errors prevented" in done.stdout, done.stderr
        lines = (line.partition(": error: ") for line in done.stdout.splitlines())
        found[version] = {(place, error.split()[-1]) for place, _, error in lines if error}
    return sorted(place for place, _ in found[OLDEST] - found[NEWER])


def test_no_test_needs_a_newer_python(tmp_path):
    newer = tmp_path / "newer.py"
    newer.write_text(
        "def f(a: int | None) -> None: ...\n"
        "def g(): zip([], [], strict=True)\n"
        "from itertools import pairwise\n"
    )
    found = too_new(tmp_path / "cache", newer, *CHECKOUT.glob("tests/**/*.py"))
    assert found == [f"{newer}:{line}" for line in (1, 2, 3)]
