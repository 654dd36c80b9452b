# SPDX-License-Identifier: GPL-2.0-or-later
"""The fixtures that all tests share: the converter, and the guests."""

import os
import subprocess
from collections.abc import Callable
from typing import Any

import pytest
from lib.guest import NAMES, Guest
from vm.harness.guest import obstacle
from vm.harness.payload import converter


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "first_guest: one guest is enough for this module")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "guest" in metafunc.fixturenames:
        names = NAMES[:1] if metafunc.definition.get_closest_marker("first_guest") else NAMES
        ids = [os.path.basename(name.rstrip("/")) for name in names]
        metafunc.parametrize("guest", names, ids=ids, indirect=True, scope="module")


@pytest.fixture(scope="module")
def guest(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Guest:
    """Each guest of $IOTRACE_GUESTS in turn."""
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return Guest(request.param, tmp_path_factory.mktemp)


@pytest.fixture(scope="session")
def stap2chakra() -> Callable[..., "subprocess.CompletedProcess[Any]"]:
    """Runs $STAP2CHAKRA and checks its exit status, unless status is None.

    Other keywords go to subprocess.run(). Output is captured, as text unless text=False.
    """

    def run(
        *args: object, status: int | None = 0, **keywords: Any
    ) -> "subprocess.CompletedProcess[Any]":
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300}
        text = not isinstance(keywords.get("input"), bytes)
        argv = [str(arg) for arg in (converter(), *args)]
        done = subprocess.run(argv, check=False, **{**defaults, "text": text, **keywords})
        assert status in (None, done.returncode), f"{argv}: {done.returncode}: {done.stderr}"
        return done

    return run
