# SPDX-License-Identifier: GPL-2.0-or-later
"""The shape of the converter's source, as docs/architecture.md gives it."""

import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "postproc"
FILES = sorted(path.relative_to(SOURCE) for path in SOURCE.rglob("*.[ch]"))


def text_of(file):
    return re.sub(r"/\*.*?\*/", "", (SOURCE / file).read_text(), flags=re.DOTALL)


def includes(file):
    return [Path(name) for name in re.findall(r'#include "(\w+/.*)"', text_of(file))]


def documented(heading):
    """The folders in the first column of the table with this heading, in order."""
    page = (ROOT / "docs/architecture.md").read_text()
    table = page.split(f"\n\n| `{heading}` |")[1].split("\n\n")[0]
    return re.findall(r"^\| `(\w+)/` \|", table, re.MULTILINE)


@pytest.mark.parametrize("parent", ["", "join"])
def test_a_folder_includes_only_those_above_it(parent):
    order = documented(f"{parent or 'postproc'}/")

    def rank(file):
        """Files beside the folders come after them all, and whatever is outside comes before."""
        if not file.is_relative_to(parent):
            return -1
        first, *rest = file.relative_to(parent).parts
        return order.index(first) if rest else len(order)

    assert sorted(order) == sorted(p.name for p in (SOURCE / parent).iterdir() if p.is_dir())
    inside = [file for file in FILES if rank(file) >= 0]
    assert not [(f, i) for f in inside for i in includes(f) if rank(i) > rank(f)]


def test_modules_form_no_circle():
    sorter = graphlib.TopologicalSorter()
    for file in FILES:
        others = {header.with_suffix("") for header in includes(file)} - {file.with_suffix("")}
        sorter.add(file.with_suffix(""), *others)
    order = list(sorter.static_order())  # raises CycleError, which names the circle
    assert set(order) == {file.with_suffix("") for file in FILES}


def test_no_two_files_share_a_name():
    assert not [name for name, count in Counter(f.name for f in FILES).items() if count > 1]


def test_only_the_input_asks_which_format_it_has():
    asking = re.compile(r'"blktrace"|cmp0?\([^)]*(->|\.)format\b')
    assert [f.name for f in FILES if asking.search(text_of(f))] == ["blktrace.c"]


def test_no_kind_is_told_by_its_place_in_an_enum():
    tables = "".join(text_of(file) for file in FILES if file.parts[0] == "model")
    prefixes = re.findall(r"#define \w+_NUMBER\(.*\) (\w+_)##id", tables)
    assert {"CALL_", "EVENT_", "IO_", "REASON_", "LOSS_"} <= set(prefixes)
    member = "|".join(
        f"{prefix}{row}" for prefix in prefixes for row in re.findall(r"ROW\((\w+),", tables)
    )
    ordered = re.compile(rf" (?:<|>|<=|>=|-|\.\.\.) ({member})\b")
    found = [(file.name, name) for file in FILES for name in ordered.findall(text_of(file))]
    assert found == [("record.c", "IO_UNKNOWN")]  # which stands for every higher number


def test_the_visitor_knows_every_pointer_and_name_of_an_operation():
    walk = text_of("model/op_visit.h") + text_of("model/op_copy.c")
    nameless = (
        "device",
        "op_ref",
        "op_cause",
        "file_system",
        "kernel_stack",
    )  # or named by the kernel alone
    structs = dict(re.findall(r"^struct (\w+) \{\n(.*?)^\};", text_of("model/op.h"), re.M | re.S))
    members = [
        (struct, pointer or array)
        for struct, body in structs.items()
        for kind, rest in re.findall(r"(?:struct (\w+)|char) ([^;{]*);", body)
        for pointer, array in re.findall(r"\*(\w+)|(\w+)\[", rest)
        if struct not in nameless and kind not in nameless and (pointer or not kind)
    ]
    assert ("op_share", "process") in members and ("process", "comm") in members
    members = [member for member in members if member[1] != "fs_type"]  # also the kernel's
    for whole in "cgroup", "title":  # which are renamed as arrays of names
        assert re.fullmatch(r"\tchar \*\w+(, \*\w+)*;\n", structs[whole])
        assert f"sizeof(struct {whole}) / sizeof(char *)" in walk
        members = [member for member in members if member[0] != whole]
    assert not [(s, m) for s, m in members if not re.search(rf"(->|\.){m}\b", walk)]


@pytest.mark.parametrize(
    "table, prefix", [("reasons.h", "REASON"), ("loss.h", "LOSS"), ("cap_table.h", "CAP")]
)
def test_something_counts_each_reason_loss_and_cap(table, prefix):
    rows = text_of(f"model/{table}").split(f"#define {prefix}_TABLE")[1].split("\n\n")[0]
    folders = ["input", "join", "summary"] + ["training", "findings"] * (prefix == "CAP")
    counting = "".join(text_of(f) for f in FILES if f.parts[0] in folders)
    # A reason is also counted through an obstacle that has it.
    for obstacle, reason in re.findall(r'ROW\((\w+), "\w+", (\w+),', text_of("model/obstacles.h")):
        assert re.search(rf"\bOBSTACLE_{obstacle}\b|\bO\({obstacle}\)", counting), obstacle
        counting += f" REASON_{reason} "
    names = [f"{prefix}_{row}" for row in re.findall(r"ROW\((\w+),", rows)]
    assert names and not [name for name in names if not re.search(rf"\b{name}\b", counting)]


def test_the_manual_lists_each_cap_with_its_limit():
    caps = re.findall(r'ROW\(\w+, "(\w+)", (\d+),', text_of("model/cap_table.h"))
    limits = (ROOT / "man/stap2chakra.1").read_text().split(".SH LIMITS")[1]
    listed = re.findall(r"^\.TP\n\.B (\w+)\n([\d,]+) ", limits, re.M)
    assert caps and listed == [(key, f"{int(limit):,}") for key, limit in caps]
