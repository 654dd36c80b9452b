# SPDX-License-Identifier: GPL-2.0-or-later
"""Read summaries, holding each to its schema and to the sums that iotrace-summary(5) promises."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import]

SCHEMA = json.loads(
    (Path(__file__).resolve().parents[2] / "proto/iotrace-summary.schema.json").read_text()
)


def parse(text: str) -> Any:
    summary = json.loads(text)
    jsonschema.Draft7Validator(SCHEMA).validate(summary)
    for call in summary["slowest"] or ():
        assert sum(call["breakdown_ns"].values()) == call["duration_ns"], call
    for name, call in (summary["syscalls"] or {}).items():
        assert sum(call["breakdown_ns"].values()) == call["latency_ns"]["sum"], name
    if summary.get("groups") is not None:
        assert column_sums(summary["groups"]) == column_sums(summary["processes"])
    if summary["attribution"] and not summary["capture"]["filtered"]:
        bottom = [device for device in summary["devices"] if not device["stacked"]]
        moved = sum(device[op]["bytes"] for device in bottom for op in ("read", "write"))
        assert sum(summary["attribution"].values()) == moved
        assert moved == sum(
            row[f"device_{op}_bytes"] or 0
            for row in summary["processes"]
            for op in ("read", "write")
        )
    return summary


def column_sums(rows: list[Any]) -> Counter[str]:
    sums: Counter[str] = Counter()
    for entry in rows:
        for key, value in [*entry.items(), *(entry["reasons_ns"] or {}).items()]:
            if type(value) is int and value and key not in NOT_ADDITIVE | {"rank"}:
                sums[key] += value
    return sums


def row(rows: list[Any], **wanted: Any) -> Any:
    """The one row with these values."""
    found = [r for r in rows if all(r.get(key) == value for key, value in wanted.items())]
    assert len(found) == 1, f"{len(found)} rows have {wanted}: {rows}"
    return found[0]


def counters(summary: Any) -> dict[tuple[Any, ...], int]:
    """Every figure, other than 0, that adds up over intervals."""
    found: dict[tuple[Any, ...], int] = {}

    def walk(key: tuple[Any, ...], value: Any) -> None:
        if key[-1] == "histogram":
            found.update({(*key, bucket): count for bucket, count in value})
        elif isinstance(value, dict):
            for name in value.keys() - NOT_ADDITIVE:
                walk((*key, name), value[name])
        elif type(value) is int and value:
            found[key] = found.get(key, 0) + value

    for key in "capture", "loss", "attribution", "inferred_bytes", "faults", "syscalls":
        walk((key,), summary[key])
    for table, identity in ("devices", "dev"), ("files", "ino"), ("processes", "pid"):
        for entry in summary[table] or ():
            walk((table, entry.get("dev"), entry[identity]), entry)
    return found


NOT_ADDITIVE = set(
    """min max p50 p90 p99 p999 page_size target_pid from_ns ino pid namespace_pid parent_pid uid
    readahead_unused_bytes""".split()
)
