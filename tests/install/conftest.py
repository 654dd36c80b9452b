# SPDX-License-Identifier: GPL-2.0-or-later
"""The release tarball, from which these tests install."""

from __future__ import annotations

from pathlib import Path

import pytest
from vm.harness.cache import call, locked
from vm.harness.payload import converter


@pytest.fixture(scope="session")
def tarball(tmp_path_factory: pytest.TempPathFactory) -> Path:
    build, home = converter().parent, tmp_path_factory.mktemp("dist")
    with locked(build / "dist"):
        call("make", "-C", build, "dist")
        newest = max(build.glob("stap2chakra-*.tar.gz"), key=lambda path: path.stat().st_mtime)
        call("mv", newest, home)
    return home / newest.name
