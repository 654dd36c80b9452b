# SPDX-License-Identifier: GPL-2.0-or-later
"""Where a page runs a command on a stored capture, it shows what that prints."""

import re
import shlex
import shutil

import pytest
from vm.harness.cache import CHECKOUT


@pytest.mark.parametrize(
    "name, data, place, least",
    [
        ("README.md", "tests/data", "tests/data", 1),
        ("docs/ml-training.md", "tests/data/pytorch", ".", 4),
    ],
)
def test_a_page_shows_what_its_commands_print(stap2chakra, tmp_path, name, data, place, least):
    text = (CHECKOUT / name).read_text().replace("\\\n", "")
    shutil.copytree(CHECKOUT / data, tmp_path / place, dirs_exist_ok=True)
    examples = re.findall(r"^\$ \S*stap2chakra (.*)\n((?:(?!\$ |```).*\n)*)", text, re.M)
    assert len(examples) >= least
    for command, shown in examples:
        printed = stap2chakra(*shlex.split(command), cwd=tmp_path).stdout
        for piece in shown.split("...\n"):
            assert piece.strip("\n") in printed
