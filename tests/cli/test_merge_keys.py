# SPDX-License-Identifier: GPL-2.0-or-later
"""What merge does with the keys that a summary lacks, and with those that it does not know."""

import gzip
import json

import pytest
from lib import release, summary


def released(name):
    path = release.RELEASED / f"1.0.0/{name}.summary.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


@pytest.fixture
def merge(stap2chakra, tmp_path):
    def run(*summaries, status=0):
        paths = [tmp_path / f"{number}.json" for number in range(len(summaries))]
        for path, whole in zip(paths, summaries):
            path.write_text(json.dumps(whole))
        return stap2chakra("merge", *paths, status=status)

    return run


def holder_of(whole, place):
    *parents, key = place.split("/")
    for parent in parents:
        whole = whole[int(parent) if isinstance(whole, list) else parent]
    return whole, key


@pytest.mark.parametrize(
    "place",
    """inferred_bytes attribution attribution/swap_bytes loss loss/overflows capture/hooks files
    capture/filtered syscalls/read/errors syscalls/read/latency_ns
    syscalls/read/breakdown_ns/flush""".split(),
)
def test_a_total_that_one_summary_lacks_is_null(merge, place):
    old, new = released("el9"), released("el8")
    holder, key = holder_of(old, place)
    del holder[key]
    for inputs in (old, new), (new, old):
        holder, key = holder_of(json.loads(merge(*inputs).stdout), place)
        assert holder[key] is None


@pytest.mark.parametrize(
    "place", ["devices/0/read/requeues", "slowest/0/tid", "slowest/0/waits", "files/0/opens"]
)
def test_a_key_that_a_row_lacks_is_null(merge, place):
    old = released("el9")
    table = place.split("/")[0]
    del old[table][1:]
    holder, key = holder_of(old, place)
    del holder[key]
    holder, key = holder_of(json.loads(merge(old).stdout), place)
    assert holder[key] is None


def test_a_files_row_adds_what_each_summary_knows(merge):
    old, new = released("el9"), {**released("el9"), "rank": 99}
    row = old["files"][0]
    time_ns = row.pop("time_ns")
    merged = summary.row(json.loads(merge(old, new).stdout)["files"], path=row["path"])
    assert (merged["time_ns"], merged["opens"]) == (time_ns, 2 * row["opens"])


def test_a_merge_of_released_summaries_fits_the_schema(merge):
    """So the schema allows null for every key that has been added since."""
    assert len(summary.parse(merge(released("el9"), released("pytorch")).stdout)["ranks"]) == 2


@pytest.mark.parametrize("place", ["capture/format", "files/0/path", "devices/0/dev"])
def test_what_identifies_a_summary_or_a_row_is_required(merge, place):
    old = released("el9")
    holder, key = holder_of(old, place)
    del holder[key]
    cause = place.replace("/0/", "[0]: ").replace("/", ": ")
    assert f"0.json: {cause}: it is missing" in merge(old, status=1).stderr


@pytest.mark.parametrize(
    "parent", ["", "loss/", "files/0/", "slowest/0/", "syscalls/read/latency_ns/"]
)
def test_an_unknown_key_is_left_out_with_a_warning(merge, parent):
    later = released("el9")
    holder, key = holder_of(later, f"{parent}invented")
    holder[key] = 1
    done = merge(released("el8"), later)
    assert '1.json: this version does not know the key "invented"' in done.stderr
    assert done.stdout == merge(released("el8"), released("el9")).stdout


def test_a_call_and_a_layer_of_a_later_version_are_kept(merge):
    later = released("el9")
    later["syscalls"]["invented"] = later["syscalls"]["read"]
    later["capture"]["layers"].append("invented")
    done = merge(later)
    merged = json.loads(done.stdout)
    assert merged["syscalls"]["invented"]["count"] == later["syscalls"]["read"]["count"]
    assert merged["capture"]["layers"][-1] == "invented" and "invented" not in done.stderr
