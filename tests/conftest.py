# SPDX-License-Identifier: GPL-2.0-or-later
"""What all tests share: the converter and the guests, and how results are counted."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest
from lib import browser as chromium
from lib.guest import NAMES, Guest
from vm.harness.guest import obstacle
from vm.harness.payload import converter


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "first_guest: one guest is enough for this module")
    config.addinivalue_line("markers", "oldest_and_newest: those two speak for the guest between")
    config.addinivalue_line("markers", "every_architecture: the aarch64 guest runs this too")
    config.addinivalue_line("markers", "not_on(NAME): that guest's kernel lacks what this needs")
    config.addinivalue_line("markers", "xdist_group: tests that one worker runs")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "guest" in metafunc.fixturenames:
        names = NAMES[:1] if metafunc.definition.get_closest_marker("first_guest") else NAMES
        if metafunc.definition.get_closest_marker("oldest_and_newest"):
            names = names if os.environ.get("IOTRACE_GUESTS") else ["bullseye", "trixie"]
        if not metafunc.definition.get_closest_marker("every_architecture"):
            names = [name for name in names if name != "aarch64"]
        ids = [os.path.basename(name.rstrip("/")) for name in names]
        metafunc.parametrize("guest", names, ids=ids, indirect=True, scope="module")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Give all of a module's tests of one guest to one worker, so that they share their boots."""
    for item in list(items):
        name = item.callspec.params.get("guest", "") if hasattr(item, "callspec") else ""
        module = Path(item.location[0]).stem
        item.add_marker(pytest.mark.xdist_group(f"{module}.{os.path.basename(name)}"))
        if any(name in mark.args for mark in item.iter_markers("not_on")):
            items.remove(item)


def pytest_unconfigure(config: pytest.Config) -> None:
    """End with totals in a form that does not depend on pytest's version."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, ()))
            for outcome in ("passed", "failed", "error", "skipped")
        )
        rest = f", {skipped} skipped" if skipped else ""
        print(f"{passed} passed, {failed + errors} failed{rest}")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Function) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if os.environ.get("CI") and report.skipped and "guest" in item.fixturenames:
        report.outcome = "failed"
        report.longrepr = f"a guest test may not skip in CI: {report.longrepr}"


@pytest.fixture(scope="module")
def guest(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Guest:
    """Each guest of $IOTRACE_GUESTS in turn."""
    if reason := obstacle():
        pytest.skip(reason)
    return Guest(request.param, tmp_path_factory.mktemp)


@pytest.fixture(scope="session")
def stap2chakra() -> Callable[..., "subprocess.CompletedProcess[Any]"]:
    """Runs $STAP2CHAKRA and checks its exit status, unless status is None.

    Other keywords go to subprocess.run(). Output is captured, as text unless text=False.
    """

    def run(
        *args: object, status: int | None = 0, **keywords: Any
    ) -> "subprocess.CompletedProcess[Any]":
        keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords}
        keywords.setdefault("text", not isinstance(keywords.get("input"), bytes))
        keywords.setdefault("timeout", 300)
        argv = [str(arg) for arg in (converter(), *args)]
        done = subprocess.run(argv, check=False, **keywords)
        assert status in (None, done.returncode), f"{argv}: {done.returncode}: {done.stderr}"
        return done

    return run


@pytest.fixture(scope="module")
def chrome(tmp_path_factory: pytest.TempPathFactory) -> Generator[chromium.Browser, None, None]:
    if not chromium.program():
        if os.environ.get("CI"):
            pytest.fail("needs Chromium")
        pytest.skip("needs Chromium")
    tab = chromium.Browser(tmp_path_factory.mktemp("profile"))
    yield tab
    tab.close()


@pytest.fixture
def browser(chrome: chromium.Browser) -> Generator[chromium.Browser, None, None]:
    """Whatever a test does, the page logs nothing and loads nothing but itself."""
    yield chrome
    chrome.evaluate("0")
    assert chrome.complaints == [] and len(chrome.requests) == 1


@pytest.fixture
def page(stap2chakra: Callable[..., Any], tmp_path: Path) -> Callable[..., Path]:
    """Makes the HTML page of a scene or of a capture's path, with further options."""

    def make(source: Any, *args: object) -> Path:
        capture = source if isinstance(source, Path) else source.save(tmp_path)
        stap2chakra("report", capture, "--html", tmp_path / "report.html", *args)
        return tmp_path / "report.html"

    return make
