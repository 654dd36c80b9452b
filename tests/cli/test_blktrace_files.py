# SPDX-License-Identifier: GPL-2.0-or-later
"""blktrace's files give one result however they are brought, and damage in them is counted."""

import gzip
import itertools
import random
import resource
import shutil
import struct
import subprocess

import pytest
from lib.blktrace import NOTIFY, SDA, Trace
from lib.capture import Capture
from lib.conversion import convert, events, refusal, run, write, zstd
from lib.shared import shared_file

COUNT = 300
SDB = SDA + 16


def trace(count=COUNT, cpus=4, dev=SDA, **layout):
    """Reads that overlap in time. The device takes 50 us and a nanosecond more for each."""
    t, choose = Trace(**layout), random.Random(5)
    t.clock(0, 1_700_000_000, 500, dev)
    t.process(5, 100, "app")
    for n in range(count):
        queue, cpu, other = 1000 + n * 7919, choose.randrange(cpus), choose.randrange(cpus)
        complete = queue + 50_001 + n
        t.io(queue, complete, "R", sector=n * 64, size=4096, cpu=cpu, complete_cpu=other, dev=dev)
    return t


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return convert(*trace().write_set(tmp_path_factory.mktemp("clean") / "sda"))


def test_the_totals_are_those_of_the_workload(clean):
    row = clean.device("8,0")
    assert row["events"] == {"Q": COUNT, "G": COUNT, "I": 0, "D": COUNT, "C": COUNT}
    assert (row["read"]["count"], row["read"]["bytes"]) == (COUNT, COUNT * 4096)
    assert row["read"]["device_ns"]["sum"] == sum(50_000 + n for n in range(COUNT))
    assert [(p["pid"], p["comm"]) for p in clean.summary["processes"]] == [(100, "app")]
    assert clean.summary["capture"]["start_time"] == "2023-11-14T22:13:20.000001500Z"
    assert clean.loss["complete"] and not clean.warnings


def test_a_set_by_its_prefix_directory_or_files(tmp_path, clean):
    paths = trace().write_set(tmp_path / "sda", cpus=6)
    assert not paths[5].read_bytes()
    write(tmp_path, **{"sda.blktrace.txt": b"notes\n"})
    for names in [tmp_path / "sda"], [tmp_path / "sda.blktrace"], [tmp_path], paths[::-1]:
        assert convert(*names) == clean


@pytest.mark.parametrize("version, order, cgroup", itertools.product((7, 8), "<>", (None, 77)))
def test_versions_byte_orders_and_cgroup_ids(tmp_path, clean, version, order, cgroup):
    t = trace(version=version, order=order, cgroup=cgroup)
    assert convert(*t.write_set(tmp_path / "sda")) == clean


def test_compressed_and_renamed_files(tmp_path, clean):
    paths = trace().write_set(tmp_path / "sda")
    packed = [pack(path.read_bytes()) for path, pack in zip(paths, [gzip.compress, zstd] * 2)]
    assert convert(*write(tmp_path, **dict(zip("wxyz", packed)))) == clean


def test_a_merged_file_a_pipe_and_files_joined_by_cat(tmp_path, clean):
    t = trace()
    records = t.numbered()
    turns = [sorted(records[at : at + 400], key=lambda r: r.cpu) for at in range(0, 1300, 400)]
    joined = b"".join(path.read_bytes() for path in t.write_set(tmp_path / "sda"))
    for data in bytes(t), b"".join(map(t.pack, turns)), joined:
        assert convert(*write(tmp_path, one=data)) == clean
        assert convert("-", input=data) == clean


@pytest.mark.skipif(not shutil.which("blkparse"), reason="blkparse is not installed")
def test_the_binary_file_that_blkparse_writes(tmp_path, clean):
    trace().write_set(tmp_path / "sda")
    subprocess.run(["blkparse", "-O", "-i", "sda", "-d", "bin"], cwd=tmp_path, check=True)
    merged = convert(tmp_path / "bin")
    assert merged.summary["capture"]["start_time"] is None
    for key in "devices", "processes", "loss":
        assert merged.summary[key] == clean.summary[key]
    assert "same records or different traces" in refusal(tmp_path)


def test_several_devices_in_more_files_than_may_be_open(tmp_path):
    trace(count=500, cpus=60).write_set(tmp_path / "sda")
    trace(count=200, cpus=60, dev=SDB).write_set(tmp_path / "sdb", dev=SDB)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    result = convert(tmp_path, preexec_fn=limit)
    assert [result.device(dev)["read"]["count"] for dev in ("8,0", "8,16")] == [500, 200]
    assert result.loss["complete"]


def test_a_file_missing_from_the_middle_of_a_set_is_named(tmp_path):
    t = trace()
    t.write_set(tmp_path / "sda")[1].unlink()
    result = convert(tmp_path / "sda")
    (warning,) = result.warnings
    assert f"{tmp_path}/sda.blktrace.1 is missing" in warning
    assert result.lost == {"missing_files": 1}
    found = [e for e in events(tmp_path / "sda") if e["event"] != "thread"]
    assert len(found) == sum(r.cpu != 1 and not r.action & NOTIFY for r in t.records)


def test_naming_only_the_first_file_of_a_set_is_warned_of(tmp_path):
    result = convert(trace().write_set(tmp_path / "sda")[0])
    assert result.lost == {"missing_files": 3}
    assert "sda.blktrace.1 was not given" in result.warnings[0]


def test_records_are_trusted_over_the_files_name(tmp_path):
    t = Trace()
    t.io(10, 20, "R", sector=8, size=4096, cpu=1)
    (path,) = write(tmp_path, **{"sda.blktrace.0": bytes(t)})
    assert [e["cpu"] for e in events(path)] == [1] * 4
    assert convert(path).loss["complete"]


def test_a_public_sample_has_963_reads():
    (row,) = convert(shared_file("sample.blktrace.0")).summary["devices"]
    assert row["read"]["count"] == row["read"]["device_ns"]["count"] == 963


@pytest.mark.parametrize("layout", ["adjacent", "by instant", "whole"])
def test_a_merged_file_with_every_record_four_times(tmp_path, clean, layout):
    t = trace()
    key = {"adjacent": id, "by instant": lambda r: r.time, "whole": lambda r: 0}[layout]
    data = b"".join(t.pack(group) * 4 for _, group in itertools.groupby(t.numbered(), key))
    result = convert(*write(tmp_path, merged=data))
    assert result.summary["devices"] == clean.summary["devices"]
    assert result.lost == {"repeated_records": 3 * 4 * COUNT}
    assert "repeated" in result.warnings[0]


def test_records_without_sequence_numbers_are_not_taken_for_repeats(tmp_path, clean):
    t = trace()
    records = t.numbered()
    for record in records:
        record.sequence = 0
    assert convert(*write(tmp_path, merged=t.pack(records))) == clean


def test_sequence_numbers_may_wrap(tmp_path, clean):
    t = trace()
    records = t.numbered()
    for record in records:
        record.sequence = (record.sequence - 50) % 2**32
    assert convert(*write(tmp_path, merged=t.pack(records))) == clean


def test_a_gap_in_the_sequence_numbers_is_loss(tmp_path):
    t = trace(cpus=1)
    records = t.numbered()
    (path,) = write(tmp_path, merged=t.pack(records[:100] + records[107:]))
    assert convert(path).lost == {"missing_records": 7}
    (gap,) = (e for e in events(path) if e["event"] == "gap")
    assert (gap["time_ns"], gap["until_ns"]) == (records[99].time - 1000, records[107].time - 1000)


def test_messages_plugs_and_passthrough_commands_are_no_io(tmp_path, clean):
    t = trace()
    for n in range(2000):
        t.message(2000 + n * 1000, "bfq100S dispatched " + "x" * (n % 9), cpu=n % 4)
    t.event(3001, "P", "")
    t.event(3002, "U", "", payload=struct.pack(">Q", 1))
    for time, action in enumerate("IDC", 4001):
        t.event(time, action, "PR", size=512, payload=b"\x12\0\0\0\x24\0")
    assert convert(*t.write_set(tmp_path / "sda")) == clean


@pytest.mark.parametrize("short", [1, 20, 47])
def test_the_last_record_is_cut_short(tmp_path, short):
    (path,) = write(tmp_path, cut=bytes(trace())[:-short])
    result = convert(path)
    (warning,) = result.warnings
    assert f"{path}: the last record is cut short" in warning
    assert result.lost == {"damaged_bytes": 48 - short}
    assert result.device("8,0")["events"] == dict(Q=COUNT, G=COUNT, I=0, D=COUNT, C=COUNT - 1)
    assert run("summary", "--strict", path).returncode == 3


DAMAGE = {
    "magic": (1, b"\0"),
    "sequence": (6, b"\x40"),
    "time, by centuries": (15, b"\x70"),
    "time, by minutes": (12, b"\x70"),
    "time, backwards": (12, b"\0"),
    "cpu": (43, b"\x10"),
    "payload length": (46, b"\x11\x02"),
    "zeros": (20, bytes(28 + 48)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_the_records_that_it_touches_and_at_most_one_more(tmp_path, damage):
    t, (offset, patch) = trace(cpus=1), DAMAGE[damage]
    data, at = bytearray(bytes(t)), len(t.pack(t.numbered()[:500])) + offset
    data[at : at + len(patch)] = patch
    path, whole = write(tmp_path, damaged=data, whole=bytes(t))
    found, expected = (
        {(e["time_ns"], e["event"], e["sector"]) for e in events(p) if "sector" in e}
        for p in (path, whole)
    )
    assert found < expected and len(expected - found) <= 2
    assert not convert(path).loss["complete"]


def test_a_file_whose_start_is_cut_off(tmp_path):
    t = trace(cpus=1)
    result = convert("-", input=t.pack(t.numbered()[2:])[30:])
    assert result.device("8,0")["events"]["C"] == COUNT
    assert result.lost == {"damaged_bytes": 18}


@pytest.mark.parametrize("version, order", [(6, "<"), (9, ">")])
def test_another_version_is_refused_by_number(tmp_path, version, order):
    (path,) = write(tmp_path, new=bytes(trace(version=version, order=order)))
    assert f"{path}: blktrace format version {version}" in refusal(path)


def test_two_traces_are_not_blended(tmp_path):
    first, second = trace(), trace(start=9 * 10**9)
    a, b, copy, capture = write(
        tmp_path, a=bytes(first), b=bytes(second), copy=bytes(first), capture=bytes(Capture())
    )
    assert f"{a} and {b} both hold device 8,0" in refusal(a, b)
    assert "the same records or different traces" in refusal(a, copy)
    assert "holds two different traces" in refusal("-", input=bytes(first) + bytes(second))
    assert f"{capture} is a capture and {a} is blktrace's" in refusal(a, capture)
    (rebooted,) = write(tmp_path, rebooted=bytes(trace(dev=SDB, start=10**12)))
    assert f"{a} and {rebooted} are different traces" in refusal(a, rebooted)


def test_a_file_divided_between_records_is_read_in_any_order(tmp_path, clean):
    t = trace()
    records = t.numbered()
    assert convert(*write(tmp_path, b=t.pack(records[600:]), a=t.pack(records[:600]))) == clean


def test_a_set_that_recorded_nothing(tmp_path):
    paths = write(tmp_path, **{"sda.blktrace.0": b"", "sda.blktrace.1": b""})
    assert "sda.blktrace.0: the file is empty" in refusal(*paths)


@pytest.mark.parametrize(
    "command",
    ["summary --interval 1ms", "report", "explain", "dump", "export --format perfetto -o -"],
)
def test_every_command_reads_blktrace(tmp_path, command):
    trace().write_set(tmp_path / "sda")
    done = run(*command.split(), tmp_path / "sda")
    assert (done.returncode, done.stderr) == (0, b"") and done.stdout
