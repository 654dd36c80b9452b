# SPDX-License-Identifier: GPL-2.0-or-later
"""Read the HTML page as it is drawn, and compare a selection with the summary."""

from __future__ import annotations

import json
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from lib.browser import Browser
from lib.conversion import run


def data_of(page: Path) -> Any:
    found = re.search('id="data">(.*?)</script>', page.read_text(), re.DOTALL)
    assert found
    return json.loads(found[1])


def check_examples(page: Path) -> None:
    """There are findings with examples, and the page explains each."""
    data = data_of(page)
    examples = {finding["example"] for finding in data["findings"]} - {None}
    assert examples and examples <= {call["id"] for call in data["slowest"]}


def _value(text: str) -> Any:
    return int(text) if text.isdigit() else text or None


def values(browser: Browser, selector: str, key: str) -> dict[str, Any]:
    """The exact figures of the elements that have the attribute data-KEY, by its text."""
    nodes = f"document.querySelectorAll('{selector} [data-{key}]')"
    pairs = browser.evaluate(f"[...{nodes}].map(n => [n.dataset.{key}, n.dataset.value])")
    return {name: _value(text) for name, text in pairs}


def tiles(browser: Browser) -> dict[str, Any]:
    return values(browser, "#totals", "tile")


def rows(browser: Browser, table: str) -> list[dict[str, Any]]:
    """In the order shown, by the titles of the columns."""
    titles = browser.texts(f"#{table} th")
    nodes = f"document.querySelectorAll('#{table} tbody tr')"
    found = browser.evaluate(f"[...{nodes}].map(r => [...r.cells].map(c => c.dataset.value))")
    return [dict(zip(titles, map(_value, row))) for row in found]


def shown(browser: Browser, selector: str) -> Any:
    """The texts of those that can be seen."""
    nodes = f"document.querySelectorAll({json.dumps(selector)})"
    return browser.evaluate(f"[...{nodes}].filter(n => n.offsetParent).map(n => n.textContent)")


def run_command(text: str) -> bytes:
    """Runs one that the page gives."""
    program, *words = shlex.split(text)
    assert program == "stap2chakra"
    return bytes(run(*words).stdout)


def check_selection(browser: Browser) -> Any:
    """The page agrees with the summary that it says it agrees with, which is returned.

    The page's own filters must leave out pseudo files, and no chosen process may have children.
    """
    whole = json.loads(run_command(browser.texts("#totals code")[-1]))
    calls = {name: c for name, c in whole["syscalls"].items() if c["count"]}
    total: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for process in whole["processes"]:
        total.update({k: v for k, v in process.items() if k.endswith("_bytes") and v})
        reasons.update({k: v for k, v in process["reasons_ns"].items() if v})

    figures = tiles(browser)
    assert figures["Calls"] == sum(c["count"] for c in calls.values())
    assert figures["Read by calls"] == total["read_bytes"]
    assert figures["Written by calls"] == total["write_bytes"]
    assert figures["Read from disks"] == total["device_read_bytes"]
    assert figures["Written to disks"] == total["device_write_bytes"]
    assert values(browser, "#ended", "reason") == reasons
    assert {
        r["Call"]: (r["Count"], r["Time"], r["Max"], r["Errors"])
        for r in rows(browser, "calls")
        if r["Count"] and r["Call"] != "fault"
    } == {
        name: (c["count"], c["latency_ns"]["sum"], c["latency_ns"]["max"], c["errors"])
        for name, c in calls.items()
    }
    assert {
        (r["Device"].split()[0], r["Op"]): (r["Requests"], r.get("Bytes") or 0, r["Max"])
        for r in rows(browser, "devices")
        if r["Requests"]
    } == {
        (d["name"], op): (d[op]["count"], d[op]["bytes"], d[op]["total_ns"]["max"])
        for d in whole["devices"]
        for op in ("read", "write", "flush", "discard", "other")
        if d[op]["count"]
    }
    for table in "groups", "processes", "files", "mounts":
        if browser.texts(f"#{table}") and not browser.texts(f"#{table} .caveat"):
            found = rows(browser, table)
            assert sum(r["Written"] for r in found) == total["write_bytes"]
            assert sum(r["Time"] for r in found) == sum(reasons.values())
            if table != "files":
                written = total["device_write_bytes"] + total["network_write_bytes"]
                assert sum(r["To disk"] for r in found) == written
    return whole
