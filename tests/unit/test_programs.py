# SPDX-License-Identifier: GPL-2.0-or-later
"""Run each cmocka program, so that one report covers every kind of test."""

import re
import subprocess
from pathlib import Path

import pytest
from vm.harness.payload import converter

NAMES = sorted(source.stem for source in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_unit_program(name):
    build = converter().parent
    done = subprocess.run(
        [build / "tests/unit" / name],
        cwd=build,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=300,
    )
    assert done.returncode == 0, done.stdout
    assert re.search(r"\[  PASSED  \] [1-9]", done.stdout), done.stdout
