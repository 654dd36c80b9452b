# SPDX-License-Identifier: GPL-2.0-or-later
"""The summary's shapes, its JSON schema and its manual have the same keys, and each is counted."""

import json
import re
import subprocess

import pytest
from lib import release, summary
from vm.harness.cache import CHECKOUT
from vm.harness.payload import converter

MANUAL = (CHECKOUT / "man/iotrace-summary.5").read_text().split(".SH GRAPH")[0]
SECTIONS = dict(re.findall(r"^\.SS ([^\n]*)\n(.*?)(?=^\.SS|\Z)", MANUAL, re.M | re.S))
MERGED = "A merged summary"
ZERO_IN_STORED_CAPTURES = {"cache_unknown_bytes", "tracer_bytes", "waits_omitted"}


@pytest.fixture(scope="module")
def described():
    """The JSON type of each key, by its path. The members of rows and maps have no name in it."""
    lines = subprocess.check_output([converter().parent / "tests/unit/summary_keys"], text=True)
    return {tuple(path.split("/")[1:]): kind for path, kind in map(str.split, lines.splitlines())}


def resolve(node):
    return summary.SCHEMA["definitions"][node["$ref"].split("/")[-1]] if "$ref" in node else node


def schema_keys(node, path=()):
    node = resolve(node)
    for part in [*node.get("allOf", ()), node.get("items"), node.get("additionalProperties")]:
        if part:
            yield from schema_keys(part, path)
    for key, member in node.get("properties", {}).items():
        kinds = resolve(member).get("type", "string")
        (kind,) = [kinds] if isinstance(kinds, str) else set(kinds) - {"null"}
        yield (*path, key), kind
        yield from schema_keys(member, (*path, key))


def test_the_schema_has_exactly_the_described_keys_and_types(described):
    assert dict(schema_keys(summary.SCHEMA)) == described


def section_of(path, described):
    """The section of the manual that must explain a key."""
    if (*path[:-1], "histogram") in described:
        return "STAT"
    if path[-2:-1] == ("breakdown_ns",):
        return "Parts of a call's time"
    if path[-2:-1] == ("reasons_ns",):
        return "Reasons for a call's time"
    if "sleeps" in path[:-1]:
        return "Sleeps"
    if path[0] == "timed_faults":
        return "syscalls" if path[1:] else "timed_faults"
    if (
        path[0] in ("mounts", "groups")
        and path[-1] not in ("mounts", "groups", "path")
        and ("processes", *path[1:]) in described
    ):
        return "processes"
    if path[:2] == ("kineto", "workers") and ("data_ops", path[-1]) in described:
        return "data_op_totals"
    if path[0] not in ("capture", "kineto") and path[1:] in (("rank",), ("host",)):
        return MERGED
    return {"ranks": MERGED, "slowest_rank": MERGED}.get(path[0], path[0])


def entries(text):
    """The keys that head a paragraph."""
    return {key for line in re.findall(r"^\.TP\n\.BR? (.*)", text, re.M) for key in words(line)}


def words(text):
    return set(re.findall(r"\w+", text))


def bold(text):
    return words(" ".join(re.findall(r"^\.BR? (.*)", text, re.M) + re.findall(r"\\fB(\w+)", text)))


def keys_by_title(described):
    found = {title: set() for title in SECTIONS}
    for path in described:
        name = section_of(path, described)
        for title in SECTIONS:
            if name == title or name in title.split(" and "):
                found[title].add(path[-1])
    return found


def test_the_manual_explains_every_described_key(described):
    top = {path[0] for path in described}
    assert top - bold(MANUAL) - words(" ".join(SECTIONS)) == set()
    keys = keys_by_title(described)
    for title, text in SECTIONS.items():
        assert keys[title] - bold(text) - words(title) == set(), title
    assert {path[-1] for path in described if path[1:]} <= set().union(*keys.values())


def test_the_manual_explains_no_other_key(described):
    top = {path[0] for path in described if not path[1:]}
    for title, keys in keys_by_title(described).items():
        beside = top if title == "attribution" else set()
        assert entries(SECTIONS[title]) - keys - beside == set(), title


def counted(value, path=()):
    """The paths of the numbers that are neither 0 nor null."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from counted(member, (*path, key))
    elif isinstance(value, list):
        for member in value:
            yield from counted(member, path)
    elif value:
        yield path


def test_every_described_number_is_counted_somewhere(described):
    """Each has a value in a stored capture, or a test that names it."""
    found = set()
    for name in [release.MERGED, *(f"{name}.summary.json" for name in release.CAPTURES)]:
        whole = json.loads(release.output(name))
        found |= {path[-1] for path in counted(whole)}
    tested = " ".join(path.read_text() for path in (CHECKOUT / "tests/cli").glob("test_*.py"))
    numbers = {path[-1] for path, kind in described.items() if kind in ("integer", "number")}
    losses = {path[-1] for path in described if path[0] == "loss"}
    assert (
        numbers - found - set(re.findall(r'"(\w+)"', tested)) - losses - ZERO_IN_STORED_CAPTURES
        == set()
    )
