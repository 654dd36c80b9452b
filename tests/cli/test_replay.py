# SPDX-License-Identifier: GPL-2.0-or-later
"""replay makes a timed graph's calls, and nothing outside its directory."""

import fcntl
import gzip
import os
import pty
import re
import resource
import shutil
import stat
import subprocess
import time
import zlib

import pytest
from lib.scene_builder import KIB, MIB
from lib.timed import O_APPEND, O_CREAT, O_DIRECTORY, O_DSYNC, O_EXCL, O_RDWR, O_TMPFILE, O_TRUNC
from lib.timed import O_WRONLY, Script, every_call
from vm.harness.cache import CHECKOUT
from vm.harness.payload import converter

DATA = CHECKOUT / "tests/data"
ENOENT = -2


@pytest.fixture
def root(tmp_path):
    return tmp_path / "above" / "root"


@pytest.fixture
def replay(stap2chakra, tmp_path, root):
    def run(script, *options, status=0, **keywords):
        root.parent.mkdir(exist_ok=True)
        (tmp_path / "g.et").write_bytes(bytes(script))
        done = stap2chakra("replay", "g.et", "--root", root, *options, cwd=tmp_path, status=status,
                           **keywords)  # fmt: skip
        assert not (done.stdout if status else done.stderr)
        return done.stderr if status else done.stdout

    return run


def sizes(top):
    return {
        str(path.relative_to(top)): None if path.is_dir() else path.stat().st_size
        for path in top.rglob("*")
    }


def traced_calls(tmp_path, root, script):
    """What strace sees of the replaying threads, from the first use of the name f."""
    root.parent.mkdir()
    (tmp_path / "g.et").write_bytes(bytes(script))
    command = ["strace", "-ff", "-s0", "-o", "log", converter(), "replay", "g.et", "--root", root]
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    logs = [path.read_text() for path in tmp_path.glob("log.*")]
    lines = [line for log in logs if "PR_SET_NAME" in log for line in log.splitlines()]
    return [re.sub(r'\(\d+|""\.*|0x\w+| +', "", line) for line in lines]


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is missing")
def test_flags_offsets_and_syncs_are_kept(tmp_path, root):
    s = Script()
    s.call("openat", "/f", file=1, flags=O_RDWR | O_DSYNC)
    s.call("read", "/f", file=1, offset=100, size=50)
    s.call("read", "/f", file=1, offset=150, size=50, result=20)
    s.call("pwrite64", "/f", file=1, offset=7, size=9, sync=True)
    s.call("fdatasync", "/f", file=1)
    s.call("close", "/f", file=1)
    names = "openat", "lseek", "read", "pwrite64", "fdatasync", "close"
    lines = traced_calls(tmp_path, root, s)
    first = next(n for n, line in enumerate(lines) if '"f"' in line)
    assert re.match(r'openat,"f",O_RDWR\|O_DSYNC\|O_NOFOLLOW\|O_CLOEXEC\)', lines[first])
    assert [line for line in lines[first + 1 :] if line.startswith(names)] == [
        "lseek,100,SEEK_SET)=100",
        "read,,50)=50",
        "read,,50)=20",
        "pwrite64,,9,7)=9",
        "fdatasync)=0",
        "close)=0",
    ]


def test_what_the_job_found_is_made_at_its_size_and_nothing_else_is(replay, root):
    s = Script()
    s.call("read", "/data/whole", file=1, offset=MIB, size=4 * KIB, result=5)
    s.call("openat", "/data/log", file=2, flags=O_WRONLY | O_CREAT | O_APPEND)
    s.call("write", "/data/log", file=2, offset=300, size=10, append=True)
    s.call("openat", "/data/db", file=3, flags=O_RDWR | O_CREAT)
    s.call("pread64", "/data/db", file=3, offset=8000, size=192)
    s.call("stat", "/data/new", result=ENOENT)
    s.call("openat", "/data/new", file=4, flags=O_WRONLY | O_CREAT)
    s.call("write", "/data/new", file=4, size=77)
    s.call("rename", "/old", second_path="/moved")
    s.call("openat", "/moved/inner", file=5)
    s.call("read", "/moved/inner", file=5, size=11)
    s.call("rmdir", "/data/empty")
    s.call("mkdir", "/made")
    s.call("unlink", "/made/socket")
    s.call("openat", "/made/#12", file=6, flags=O_RDWR | O_TMPFILE)
    s.call("write", "/made/#12", file=6, size=3)
    text = replay(s)
    assert "after making 4 files (1.01 MiB)" in text and "another result" not in text
    assert sizes(root / "rank-0") == {
        "data": None,
        "data/whole": MIB + 5,
        "data/log": 310,
        "data/db": 8192,
        "data/new": 77,
        "made": None,
        "moved": None,
        "moved/inner": 11,
    }


def test_found_and_written_bytes_neither_compress_nor_repeat(replay, root):
    s = Script()
    s.call("read", "/found", file=1, size=2 * MIB)
    s.call("openat", "/new", file=2, flags=O_WRONLY | O_CREAT | O_EXCL)
    for n in range(256):
        s.call("write", "/new", file=2, offset=n * 4 * KIB, size=4 * KIB)
    replay(s)
    data = b"".join((root / "rank-0" / name).read_bytes() for name in ("found", "new"))
    assert len(zlib.compress(data, 1)) >= len(data) == 3 * MIB
    assert len({data[at : at + 512] for at in range(0, len(data), 512)}) == len(data) // 512


def test_every_kind_of_call_gives_what_it_gave_the_job(replay):
    s = every_call()
    text = replay(s)
    assert re.search(rf"^ +{len(s.nodes)} .* the whole job", text, re.M)
    assert "another result" not in text and "Left out" not in text


def test_a_thread_waits_for_what_it_depends_on_and_for_its_pauses(replay):
    s = Script()
    s.call("stat", "/")
    s.pause(300)
    s.call("openat", "/a.tmp", file=1, flags=O_WRONLY | O_CREAT | O_EXCL)
    s.call("write", "/a.tmp", file=1, size=KIB)
    renamed = s.call("rename", "/a.tmp", second_path="/a")
    for thread in range(2, 40):
        s.call("openat", "/a", file=1, fd=thread, thread=thread, after=[renamed])
        s.call("read", "/a", file=1, fd=thread, size=KIB, thread=thread)
    start = time.monotonic()
    text = replay(s)
    assert time.monotonic() - start > 0.3
    # The figure is that of whichever thread ends last, and so varies a little with the load.
    assert 250 < float(re.search(r"([\d.]+) ms were pauses", text)[1]) < 450
    assert "another result" not in text


def test_no_wait_leaves_out_pauses_and_progress_shows_on_a_terminal(replay, tmp_path, root):
    s = Script()
    s.call("stat", "/")
    s.pause(10**9)
    s.call("mkdir", "/after")
    assert "without pauses" in replay(s, "--no-wait") and (root / "rank-0/after").is_dir()
    ours, theirs = pty.openpty()
    argv = [converter(), "replay", tmp_path / "g.et", "--root", root]
    with subprocess.Popen(argv, stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 100)
        process.kill()
    os.close(ours)
    assert b"%  " in shown
    replay(s, "--no-wait")  # over what the killed one left


def test_it_says_what_it_left_out_and_what_came_out_otherwise(replay, root):
    s = Script()
    s.call("read", "/proc/stat", file=1, size=9, file_type="pseudo")
    s.call("openat", "/dev/decoy", file=2, flags=O_RDWR, file_type="block_device")
    s.call("write", "/dev/decoy", file=2, size=9, file_type="block_device")
    s.call("unlink", "/kept", result=-13)
    s.call("getxattr", "/kept")
    s.call("stat", "/" + "n" * 256)
    s.call("stat", "/late\x1b[2J", result=ENOENT)
    s.call("stat", "/late\x1b[2J")
    text = replay(s)
    for words in (
        "1 call .* pseudo",
        "2 calls .* block devices",
        "1 call .* failed",
        "1 call .* long",
    ):
        assert re.search(f"^  {words}", text.split("Left out")[1], re.M)
    assert r"stat /late\x1b[2J: success, not No such file" in text and "\x1b" not in text
    assert list(sizes(root / "rank-0")) == ["late\x1b[2J"]


def test_a_real_job_replays_alike_when_anonymized_and_compressed(
    stap2chakra, replay, tmp_path, root
):
    found = []
    for options in [], ["--anonymize"]:
        arguments = "--profile=timed", "--path=/mnt", "--checkpoint=*.pt", *options
        stap2chakra(DATA / "pytorch/train.iot", *arguments, cwd=tmp_path)
        text = replay(gzip.compress((tmp_path / "train.0.et").read_bytes()), "--no-wait")
        assert "after making 32 files (2.00 MiB)" in text and "another result" not in text
        found.append(sorted(filter(None, sizes(root).values())))
    assert found == [[64 * KIB] * 32 + [1_052_381] * 2] * 2  # as its README says


def test_each_rank_replays_its_own_file_beside_the_others(tmp_path):
    ranks = []
    for rank in range(4):
        s = Script(rank)
        s.call("read", "/same", file=1, size=rank + 1)
        (tmp_path / f"job.{rank}.et").write_bytes(bytes(s))
    for rank in range(4):
        argv = [converter(), "replay", "job.%r.et", "--root", "shared"]
        environment = {**os.environ, "SLURM_PROCID": str(rank)}
        ranks.append(
            subprocess.Popen(argv, cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL)
        )
    assert [process.wait() for process in ranks] == [0] * 4
    assert [sizes(tmp_path / "shared")[f"rank-{rank}/same"] for rank in range(4)] == [1, 2, 3, 4]


def snapshot(top, but):
    return {
        path: (status.st_mode, status.st_nlink, status.st_ctime_ns, status.st_size)
        for path in top.rglob("*")
        if but not in (path, *path.parents) and path not in but.parents and path.name != "g.et"
        for status in [path.lstat()]
    }


def test_no_path_link_or_rename_leads_outside(replay, tmp_path, root):
    root.parent.mkdir()
    decoy = root.parent / "decoy"
    decoy.write_text("precious")
    (root.parent / "decoy.dir").mkdir()
    before = snapshot(tmp_path, root)
    ways = str(decoy), "../../decoy", "/../../decoy", "a/../../../decoy", "./..//.././decoy"
    scripts = [every_call(*pair) for way in ways for pair in ((way, "/b"), ("/b", way))]
    for target in str(root.parent), "../..":
        s = Script()
        s.call("symlink", "/out", second_path=target)
        s.call("openat", "/out/decoy", file=1, flags=O_WRONLY | O_TRUNC)
        s.call("unlink", "/out/decoy")
        s.call("symlink", "/link", second_path=f"{target}/decoy")
        s.call("linkat", "/link", second_path="/hard", flags=0x400)
        s.call("truncate", "/hard")
        s.call("openat", "/a/b", file=2, flags=O_DIRECTORY)
        s.call("rename", "/a/b", second_path="/b")
        s.call("unlink", "/b/../../../decoy")
        s.call("renameat2", "/b", second_path="/c", flags=4)  # RENAME_WHITEOUT
        s.call("rename", "..", second_path="/d")
        s.call("rmdir", "/..")
        scripts.append(s)
    for s in scripts:
        replay(s)
        assert snapshot(tmp_path, root) == before and os.listdir(root) == ["rank-0"]
        assert {stat.S_IFMT(p.lstat().st_mode) for p in root.rglob("*")} <= {
            stat.S_IFREG,
            stat.S_IFDIR,
        }


@pytest.mark.parametrize("place", ["", "rank-0", "rank-0/d"])
@pytest.mark.parametrize("kind", ["file", "directory", "symlink"])
def test_a_directory_with_anything_else_is_refused_and_left_alone(replay, root, place, kind):
    replay(every_call())
    foreign = root / place / "rank-1"
    make = {"file": foreign.touch, "directory": foreign.mkdir}
    make.get(kind, lambda: foreign.symlink_to(root.parent))()
    before = sizes(root / "rank-0/d")
    assert f"{foreign}: was not made by a replay" in replay(every_call(), status=1)
    assert os.path.lexists(foreign) and sizes(root / "rank-0/d") == before


def test_a_new_file_system_is_taken_but_not_a_directory_in_use(replay, root):
    (root / "lost+found").mkdir(parents=True)
    replay(every_call())
    held = os.open(root / "rank-0", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert "another replay is using it" in replay(every_call(), status=1)
    os.close(held)


def too_large(s):
    s.call("read", "/huge", file=1, offset=1 << 60, size=1)


def too_much_allocated(s):
    s.call("openat", "/huge", file=1, flags=O_WRONLY | O_CREAT | O_EXCL)
    s.call("fallocate", "/huge", file=1, size=1 << 60)


def too_wide(s):
    for thread in range(1, 8194):
        s.call("stat", "/", thread=thread)


def too_many_files(s):
    for name in "openat", "close":
        for fd in range(1, 300):
            s.call(name, f"/{fd}", file=fd, fd=fd)


def circular(s):
    s.call("stat", "/", after=[2])
    s.call("stat", "/")


@pytest.mark.parametrize(
    "write, cause",
    [
        (too_large, "rank-0: the replay needs 1.00 EiB, and there is room for"),
        (too_much_allocated, "rank-0: the replay needs 1.00 EiB"),
        (too_wide, "g.et: needs 8,193 threads at once, and there can be 8,192"),
        (too_many_files, "open files at once, and there can be 256"),
        (circular, "g.et: node 1: depends on 2, which is no node before it"),
        (lambda s: s.pause(1), "g.et: has no call that can be replayed"),
    ],
)
def test_a_graph_that_cannot_be_replayed_is_refused_before_anything_is_made(
    replay, root, write, cause
):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    s = Script()
    write(s)
    assert cause in replay(s, status=1, preexec_fn=limit) and not sizes(root)


def test_another_profile_or_a_graph_cut_short_is_refused(stap2chakra, replay, tmp_path):
    stap2chakra(DATA / "format-1.iot", "-o", tmp_path / "plain")
    assert "convert --profile timed" in replay((tmp_path / "plain.0.et").read_bytes(), status=1)
    assert "is cut short" in replay(bytes(every_call())[:-5], status=1)


def test_it_does_not_pretend_to_anonymize(replay):
    assert "give --anonymize to convert" in replay(every_call(), "--anonymize", status=2)
