# SPDX-License-Identifier: GPL-2.0-or-later
"""Each way in which SystemTap writes a capture gives all of a workload's calls."""

import pytest
from lib.conversion import convert
from vm.harness.module import TRACER

CALLS = 25000  # of read and of write, on each of two CPUs: several files of 1 MB

SCRIPT = f"""
    head -c {CALLS} /dev/zero >source
    cat >workload <<-EOF
\t#!/bin/sh
\techo starting
\ttaskset -c 0 dd if=/tmp/source of=/tmp/copy0 bs=1 count={CALLS} status=none &
\ttaskset -c 1 dd if=/tmp/source of=/tmp/copy1 bs=1 count={CALLS} status=none
\twait
\tsleep 0.5
\techo finished
\tEOF
    chmod +x workload
    record() {{
        mkdir "$1"
        staprun -b 16 -o "$1/run.iot" -c ./workload "${{@:2}}"
    }}
    record bulk "$IN/bulk.ko"
    record bulk-rotated -S 1 "$IN/bulk.ko"
    record rotated -S 1 "$IOTRACE_KO"
    record newest -S 1,2 "$IOTRACE_KO"
    staprun -b 16 -c ./workload "$IOTRACE_KO" | cat >mixed
    cp -r bulk bulk-rotated rotated newest mixed "$OUT"
""".replace(
    "\n\t", "\n    \t"
)


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT, files=[guest.compile(TRACER, "bulk", ["-b"])])


def calls(result):
    rows = {row["path"]: row for row in result.summary["files"]}
    return [rows["/tmp/source"]["reads"], *(rows[f"/tmp/copy{n}"]["writes"] for n in (0, 1))]


@pytest.mark.parametrize("mode", ["bulk", "bulk-rotated", "rotated", "mixed"])
def test_every_call_is_there_or_reported_missing(out, mode):
    result = convert(out / mode)
    version = result.summary["capture"]["systemtap"]
    if mode == "rotated" and "4.5" <= version <= "4.9":
        # Each CPU's reader numbers the files by itself, and so overwrites the other's.
        assert result.loss["missing_frames"] and "incomplete" in result.warnings[0]
        assert result.summary["syscalls"]["read"]["count"] < 2 * CALLS
    elif mode.startswith("bulk") and version >= "5.0" and result.lost:
        # Its bulk reader now and then leaves out a few messages that the module had sent.
        assert result.loss["missing_frames"] and "incomplete" in result.warnings[0]
        assert 0 <= 4 * CALLS - sum(calls(result)) <= result.loss["missing_records"] < CALLS
    else:
        assert result.lost == {}
        assert calls(result) == [2 * CALLS, CALLS, CALLS]


@pytest.mark.parametrize("mode", ["bulk", "bulk-rotated", "rotated"])
def test_the_files_may_be_named_in_any_order_or_by_their_prefix(out, mode):
    paths = sorted((out / mode).iterdir(), reverse=True)
    assert len(paths) >= 2
    named, found = convert(*paths), convert(out / mode / "run.iot")
    assert (named.graph, named.summary) == (found.graph, found.summary)


def test_the_commands_output_was_among_the_frames(out):
    assert b"finished\n" in (out / "mixed").read_bytes()
    assert convert(out / "mixed").loss["foreign_bytes"] == len("starting\nfinished\n")


def test_with_only_the_newest_files_kept_the_rest_is_reported_missing(out, guest):
    result = convert(out / "newest")
    assert result.loss["missing_start"] and not result.loss["missing_end"]
    assert result.summary["capture"]["kernel"] == guest.release
    assert 0 < result.summary["syscalls"]["read"]["count"] < 2 * CALLS
