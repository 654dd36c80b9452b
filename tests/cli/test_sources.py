# SPDX-License-Identifier: GPL-2.0-or-later
"""Where reads got their data, and which files are storage at all."""

import json

import pytest
from lib.capture import Layer, dev
from lib.scene_builder import KIB, MIB, MS, PAGE, SECOND, US, AppScene

NO_DEVICE = dev(0, 52)
ERESTARTSYS, EINTR = 512, 4


@pytest.fixture
def s():
    return AppScene()


@pytest.fixture
def run(stap2chakra):
    def of(scene, *args):
        return stap2chakra(*args, "-", input=bytes(scene.capture)).stdout

    return of


@pytest.fixture
def row(run):
    def of(scene, path="/srv/data"):
        (found,) = [f for f in json.loads(run(scene, "summary"))["files"] if f["path"] == path]
        return found

    return of


def words(text):
    return " ".join((text.decode() if isinstance(text, bytes) else text).split())


def read_cached(s, file, start, end, size):
    for offset in range(start, end, size):
        s.call(s.app, "pread64", file, US, offset=offset, size=min(size, end - offset))


@pytest.mark.parametrize("size", [100, PAGE, 6000, 32 * KIB])
@pytest.mark.parametrize("layers", [Layer.ALL, Layer.SYSCALL | Layer.PAGE])
@pytest.mark.parametrize("passes, percent", [(1, 0), (2, 50), (4, 75)])
def test_only_a_second_reading_comes_from_the_cache(run, row, size, layers, passes, percent):
    s, length = AppScene(layers=layers), 128 * KIB
    s.miss(s.app, s.data, 0, size, fetch=length)
    if not layers & Layer.BLOCK:
        s.capture.records = [r for r in s.capture.records if r.disk is None]
    read_cached(s, s.data, size, length, size)
    for _ in range(passes - 1):
        read_cached(s, s.data, 0, length, size)
    found = row(s)
    assert found["cache_hit_bytes"] == passes * length - size
    assert found["prefetched_bytes"] == length - size
    assert f"({percent}% from the cache)" in words(run(s, "report"))


def test_pages_that_left_the_cache_are_not_prefetched(s, row):
    s.miss(s.app, s.data, 0, 100, fetch=4 * PAGE)
    s.capture.page(s.now, s.app, "delete", s.data, offset=0, size=4 * PAGE)
    s.write(s.app, s.data, 0, 4 * PAGE)
    read_cached(s, s.data, 100, 4 * PAGE, PAGE)
    assert (row(s)["cache_hit_bytes"], row(s)["prefetched_bytes"]) == (4 * PAGE - 100, 0)


@pytest.mark.parametrize(
    "fs_type, device",
    [(t, NO_DEVICE) for t in ("nfs4", "fuse", "zfs", "")] + [("fuseblk", 1 << 23)],
)
def test_a_source_that_cannot_be_seen_is_unknown(s, run, row, fs_type, device):
    file = s.file("/mnt/shard", fs_type, dev=device)
    read_cached(s, file, 0, MIB, 64 * KIB)
    s.call(s.app, "pwrite64", file, US, offset=0, size=PAGE)
    found = row(s, "/mnt/shard")
    assert (found["fs_type"], found["cache_unknown_bytes"]) == (fs_type or None, MIB)
    for key in "cache_hit_bytes", "prefetched_bytes", "read_amplification", "write_amplification":
        assert found[key] is None, key
    text = words(run(s, "report"))
    assert "from the cache)" not in text and "a source that was not seen" in text


@pytest.mark.parametrize("seen, claims", [(PAGE, 1), (MIB - PAGE, 1), (MIB, 3)])
def test_hits_on_the_lesser_part_do_not_speak_for_the_whole(s, run, seen, claims):
    read_cached(s, s.file("/srv/shard", "nfs4", dev=NO_DEVICE), 0, MIB, MIB)
    read_cached(s, s.data, 0, seen, MIB)
    lines = run(s, "report").decode().splitlines()
    lines = [line for line in lines if "100%" in line and "unexplained 100%" not in line]
    lines = [line for line in lines if not line.startswith("-")]
    assert [line for line in lines if line.endswith("/srv/data")]
    assert len(lines) == claims, "the file's row; the heading and the process's row"


def test_memory_is_a_source_that_is_known(s, row):
    read_cached(s, s.file("/run/x", "tmpfs", dev=NO_DEVICE), 0, MIB, MIB)
    found = row(s, "/run/x")
    assert (found["cache_hit_bytes"], found["read_amplification"]) == (MIB, 0)


def test_pages_that_fill_with_no_bio_are_of_an_unknown_source(s, row):
    s.capture.page(s.now + 1, s.app, "add", s.data, offset=0, size=MIB)
    read_cached(s, s.data, 0, MIB, 64 * KIB)
    found = row(s)
    assert (found["cache_unknown_bytes"], found["read_amplification"]) == (MIB, None)
    s.miss(s.app, s.data, MIB)
    read_cached(s, s.data, MIB, MIB + PAGE, PAGE)
    assert (row(s)["cache_unknown_bytes"], row(s)["cache_hit_bytes"]) == (MIB, PAGE)


@pytest.mark.parametrize(
    "path, fs_type",
    [("/proc/stat", ""), ("/sys/kernel/tracing/trace_pipe", ""), ("/host/p", "proc")],
)
def test_pseudo_files_are_in_the_summary_and_in_no_report(s, run, row, tmp_path, path, fs_type):
    pseudo = s.file(path, fs_type, dev=NO_DEVICE)
    s.direct(s.app, "pread64", s.data, 0, wait=8 * MS)
    for _ in range(2000):
        s.call(s.app, "read", pseudo, MS, offset=0, size=10)
    s.call(s.app, "read", pseudo, 5 * SECOND, offset=0, size=10, result=-5)
    assert row(s, path)["reads"] == 2001
    text = words(run(s, "report", "--html", tmp_path / "page.html"))
    assert "Left out: 2,001 calls on /proc" in text and "Calls: 1, which read 4.00 KiB" in text
    assert text.endswith("No findings.")
    page = (tmp_path / "page.html").read_text()
    assert "Left out: 2,001 calls" in page
    for shown in text, page, words(run(s, "explain")):
        assert path not in shown.replace("\\/", "/")


def test_a_disk_that_is_mounted_under_proc_is_storage(s, run):
    s.direct(s.app, "pread64", s.file("/proc/x", "ext4"), 0)
    assert "Left out" not in words(run(s, "report"))


@pytest.mark.parametrize("error, failures", [(512, 0), (513, 0), (514, 0), (516, 0), (EINTR, 1)])
def test_a_restart_code_is_no_failure(s, run, row, error, failures):
    s.call(s.app, "read", s.data, MS, offset=0, size=PAGE, result=-error)
    assert json.loads(run(s, "summary"))["syscalls"]["read"]["errors"] == failures
    assert row(s)["errors"] == failures
    said = words(run(s, "explain"))
    assert ("FAILED" in said, "interrupted by a signal" in said) == (failures, not failures)


@pytest.mark.parametrize("ends", [True, False])
def test_a_long_open_with_no_file_is_a_blind_spot_and_not_stuck(s, stap2chakra, ends):
    s.capture.call_enter(s.now, s.app, "openat", fd=-1)
    s.capture.end_ns = s.now + 4 * SECOND
    if ends:
        s.capture.call_exit(
            s.now + 3 * SECOND, s.app, elapsed=3 * SECOND, result=-ERESTARTSYS, path="fifo"
        )
    said = s.diagnosis(stap2chakra)
    (spot,) = said["blind_spots"]
    assert not said["findings"] and spot.startswith(f"1 open waited for up to {4 - ends}.00 s")


def test_a_plain_disk_adds_no_bytes(s, run):
    s.miss(s.app, s.data, 0)
    assert json.loads(run(s, "summary"))["stack_bytes"] == 0


@pytest.mark.parametrize("written_again", [False, True])
def test_a_file_is_listed_under_the_name_that_its_io_had(s, run, row, written_again):
    s.write(s.app, s.data, 0)
    for name in "/srv/next", "/srv/last":
        s.capture.file_name(s.now, s.data, name, task=s.app, renamed=True)
    s.fsync(s.app, s.data, data=MS)
    if written_again:
        s.write(s.app, s.data, 0)
    assert row(s, "/srv/last").get("io_path") == (None if written_again else "/srv/data")
    listed = "/srv/last READ" if written_again else "/srv/data (renamed since) READ"
    assert listed in words(run(s, "report"))
    assert b"/srv" not in run(s, "summary", "--anonymize")


def test_swapping_is_a_class_of_its_own(s, run):
    s.capture.request(MS, 2 * MS, s.app, sector=8, size=MIB, owner="swap")
    assert json.loads(run(s, "summary"))["attribution"]["swap_bytes"] == MIB


def test_a_slow_calls_wait_has_its_error(s, run):
    s.direct(s.app, "pread64", s.data, 0, error=5)
    assert json.loads(run(s, "summary"))["slowest"][0]["waits"][0]["errno"] == 5
