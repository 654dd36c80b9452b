# SPDX-License-Identifier: GPL-2.0-or-later
"""blkparse's text gives what the binary files give, however it has been passed around."""

import gzip
import re
import shutil
import subprocess

import pytest
from lib.blktrace import SDA, Trace
from lib.conversion import convert, refusal, write, zstd
from lib.shared import shared_file

pytestmark = pytest.mark.skipif(not shutil.which("blkparse"), reason="blkparse is not installed")

SDB, VOLUME = SDA + 16, 253 << 20
FAR = 5 << 32  # a sector that a split's line cuts to 32 bits
NAMES = {100: "app", 101: "Web Content", 102: "a [b] 7]", 103: "(sd-pam)"}


def every_action():
    t = Trace()
    for pid, comm in NAMES.items():
        t.process(0, pid, comm)
    for n in range(40):
        at, pid = 1000 * n, 100 + n % 5  # 104 has no name
        flags = ("R", "RA", "WS", "WM", "WD", "WU", "RSM")[n % 7]
        where = dict(sector=n * 64, size=4096, dev=(SDA, SDB)[n % 2], cpu=n % 3, complete_cpu=0)
        t.io(at, at + 1500 + n, flags, pid=pid, error=5 * (n % 9 == 8), **where)
        t.message(at + 7, "bfq100 [dispatch] 8 + 8", cpu=n % 3)

    # A mirror on a partition of each disk. Its remaps' lines start with the partitions.
    where = dict(size=8192, pid=101)
    t.event(50_000, "Q", "W", sector=8, dev=VOLUME, **where)
    for at, disk in (50_001, SDA), (50_002, SDB):
        first = dict(source=VOLUME, source_sector=8, to=disk + 1, sector=16)
        second = dict(source=disk + 1, source_sector=16, to=disk, sector=9000)
        t.remap(at, "W", dev=disk, **first, **where)
        t.remap(at + 10, "W", dev=disk, **second, **where)
        t.io(at + 20, at + 900, "W", sector=9000, dev=disk, **where)
    t.event(51_000, "C", "W", sector=8, size=8192, dev=VOLUME)

    t.event(60_000, "Q", "R", sector=FAR, size=12288, pid=102)
    t.split(60_001, "R", sector=FAR, size=12288, at=FAR + 8)
    for at, sector, size in (60_010, FAR, 4096), (60_020, FAR + 8, 8192):
        for step, action in enumerate("SGIDRDC"):
            t.event(at + step, action, "R", sector=sector, size=size)

    for step, (action, sector) in enumerate(zip("QGQMQF", (808, 808, 816, 816, 800, 800))):
        t.event(70_000 + step, action, "W", sector=10_000 + sector, size=4096, pid=103)
    t.event(70_010, "P", "R", pid=103)
    t.event(70_011, "U", "R", pid=102, payload=(3).to_bytes(8, "big"))
    for at, action in (70_020, "D"), (70_900, "C"):
        t.event(at, action, "W", sector=10_800, size=12288)

    t.event(80_000, "Q", "FWS", pid=100)
    t.event(80_001, "G", "FWS", pid=100)
    t.event(80_002, "D", "FR", sector=2**64 - 1)
    t.event(80_500, "C", "FR", sector=2**64 - 1)
    t.event(80_501, "C", "WS")
    t.io(81_000, 81_500, "FWUS", sector=20_000, size=4096)
    t.event(81_900, "C", "WS", sector=20_000)

    for at, size, command in (90_000, 512, b"\x85\x08\x0e\0\0\0"), (91_000, 0, b""):
        for step, action in enumerate("IDRDC"):
            t.event(at + step, action, "RP", size=size, payload=command, pid=100)
    t.io(99_000, 99_900, "R", sector=30_000, size=4096)
    return t


def blkparse(directory, *arguments, **keywords):
    command = ["blkparse", *arguments]
    return subprocess.run(
        command, cwd=directory, capture_output=True, check=True, **keywords
    ).stdout


DEVICES = {"sda": SDA, "sdb": SDB, "dm-0": VOLUME}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("set")
    t = every_action()
    for name, dev in DEVICES.items():
        t.write_set(directory / name, dev=dev)
    return directory


@pytest.fixture(scope="module")
def binary(files):
    return convert(files)


@pytest.fixture(scope="module")
def text(files):
    return blkparse(files, *DEVICES)


def read(text):
    return convert("-", input=text)


def events_only(text):
    return [line for line in text.splitlines(keepends=True) if re.match(rb" *\d+,\d+ ", line)]


def test_the_text_gives_the_graph_and_summary_of_its_files(binary, text):
    assert b"Input file" in text and b"Skips: 0" in text and b"\n  8,17 " in text
    assert read(text) == binary
    assert binary.loss["complete"] and not binary.warnings
    assert {row["pid"]: row["comm"] for row in binary.summary["processes"]}.items() > NAMES.items()


@pytest.mark.parametrize("option", ["-q", "-s", "-t"])
def test_options_that_keep_the_format(files, binary, option):
    assert read(blkparse(files, option, *DEVICES)) == binary


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        zstd,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + b"".join(events_only(text)).strip(),
        lambda text: b"Hello,\n\n# 8,0 0 1 0.000000000\n" + text.replace(b"\n", b"\n# a note\n"),
        lambda text: re.sub(rb"(?m)^", b"> > ", text),
        lambda text: re.sub(rb"(?m) +(?=.*\[)(?<!Web )(?<!\[a )(?<!\] )", b"\t", text),
        lambda text: b"Input file a.blktrace.0 added\nInput file a.bl"
        + b"".join(events_only(text)),
    ],
    ids=["gzip", "zstd", "CRLF", "BOM", "comments", "quoted", "tabs", "many files"],
)
def test_text_as_people_pass_it_on(tmp_path, binary, text, change):
    assert convert(*write(tmp_path, mail=change(text))) == binary


def test_a_trace_of_a_partition_whose_remaps_show_the_disk(tmp_path):
    t, partition = Trace(), SDA + 1
    for n in range(3):
        where = dict(sector=2048 + 8 * n, size=4096, dev=partition)
        t.remap(100 * n, "W", source=partition, source_sector=8 * n, to=SDA, **where)
        t.io(100 * n + 1, 100 * n + 50, "W", **where)
    paths = t.write_set(tmp_path / "sda1", dev=partition)
    assert read(blkparse(tmp_path, "sda1")) == convert(*paths)


def test_a_real_trace(tmp_path):
    sample = shared_file("sample.blktrace.0")
    ours, theirs = read(blkparse(tmp_path, "-i", "-", input=sample.read_bytes())), convert(sample)
    assert ours.summary["devices"] == theirs.summary["devices"] != []


def test_times_before_blkparses_zero_wrap_and_are_put_back(binary, text):
    """As from a pipe: zero is 2.5 us late, and what came before it is printed last."""
    lines = []
    for line in events_only(text):
        time = re.search(rb"(\d+)\.(\d{9})", line)
        ns = (int(time[1] + time[2]) - 2500) % 2**64
        shown = b"%d.%09d" % (ns // 10**9 % 2**32, ns % 10**9)
        lines.append((ns, line.replace(time[0], shown)))
    wrapped = b"".join(line for _, line in sorted(lines, key=lambda pair: pair[0]))
    assert b" 1266874889.709" in wrapped and read(wrapped) == binary


@pytest.mark.parametrize(
    "time", [b"1266874889.709551615", b"1266870000.000000001", b"-1.000000000"]
)
def test_a_stray_time_keeps_its_event_and_is_counted(binary, text, time):
    result = read(text.replace(b"0.000081500", time))
    assert result.lost == {"late_records": 1} and "a time has wrapped" in result.warnings[0]
    assert result.summary["capture"]["duration_ns"] == 99_900
    assert result.device("8,0")["events"] == binary.device("8,0")["events"]


@pytest.mark.parametrize(
    "old, new, lost",
    [
        (b"Skips: 0 forward (0 -", b"Skips: 2 forward (1,234 -", {"missing_records": 1234}),
        (
            b"\nCPU",
            b"\n  Total:  900 events (dropped 17),  9 KiB data\nCPU",
            {"dropped_records": 17},
        ),
        (b"\nCPU", b"\nYou have 17 (  1.9%) dropped events\nCPU", {"dropped_records": 17}),
    ],
)
def test_loss_that_the_statistics_tell_of(text, old, new, lost):
    assert old in text and read(text.replace(old, new, 1)).lost == lost


def test_lines_that_are_gone_count_once(text):
    lines = [line for line in text.splitlines(keepends=True) if b"Input file" not in line]
    assert read(b"".join(lines[5:])).lost == {"missing_records": 5}
    holed = b"".join(line for line in lines if b"0.000060012" not in line)
    for rest in holed, b"".join(events_only(holed)):
        assert read(rest).lost == {"missing_records": 1}


@pytest.mark.parametrize("action", [b" C ", b" A "])
def test_a_last_line_that_is_cut_short_is_never_believed(text, action):
    lines = events_only(text)
    last = max(n for n, line in enumerate(lines) if action in line)
    before = b"".join(lines[:last])
    devices = read(before).summary["devices"]
    for size in 4, 20, 52, len(lines[last]) - 3, len(lines[last]) - 2:
        result = read(before + lines[last][:size])
        assert result.lost == {"damaged_bytes": size} and result.summary["devices"] == devices
        assert f"line {last + 1} is cut short" in result.warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        ["-f", r"%D %2c %8s %5T.%9t %5p %2a %3d %S %n\n"],
        ["-F", r"C,%D %2c %8s %5T.%9t %5p %2a %3d %S + %N [%C]\n"],
        ["-q", "-f", r"%T.%9t %a %d %S %n\n"],
        ["-q", "-f", r"%p,%d,%S,%N,%a\n"],
        ["-f", r"%S\n"],
    ],
)
def test_a_custom_format_is_named(files, options):
    text = blkparse(files, *options, "sda")
    if "-q" in options:
        text = re.sub(rb"(?m)^(Input file|.* m ).*\n", b"", text)
    assert "custom format" in refusal("-", input=text)


def test_line_ends_that_are_not_read_are_named(text):
    assert "end with CR alone" in refusal("-", input=text.replace(b"\n", b"\r"))


def test_runs_of_blkparse_are_joined_only_if_their_devices_differ(tmp_path, files, binary):
    first, second = blkparse(files, "sda"), blkparse(files, "sdb")
    for result in read(first + second), convert(*write(tmp_path, a=first, b=second)):
        assert "may not line up" in result.warnings[0] and not result.lost
        for dev in "8,0", "8,16":
            assert result.device(dev)["events"] == binary.device(dev)["events"]
    assert "starts a second trace of a device" in refusal("-", input=first + first)


def test_text_beside_its_files_is_not_counted_twice(tmp_path, files, binary, text):
    shutil.copytree(files, tmp_path / "set")
    (path,) = write(tmp_path / "set", text=text)
    assert convert(tmp_path / "set") == binary
    assert f"{path} is blkparse's text and" in refusal(files, path)
