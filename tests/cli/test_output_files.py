# SPDX-License-Identifier: GPL-2.0-or-later
"""An output is no more readable than its inputs, and a kill leaves nothing of it."""

import os
import shutil
import stat
import struct
import subprocess
import time

import pytest
from lib import scenes
from lib.conversion import open_files
from lib.training import small_job
from vm.harness.payload import converter

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
WRITERS = {
    "convert": (["convert", "-o", "out"], ["out.0.et", "out.0.summary.json"]),
    "summary": (["summary", "-o", "out"], ["out"]),
    "report": (["report", "--html", "out"], ["out"]),
    "export": (["export", "--format=perfetto", "-o", "out.gz"], ["out.gz"]),
    "merge": (["merge", "-o", "out"], ["out"]),
}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def set_acl(path, name, group):
    """User 12345 may read, the group has these bits, and others none. See posix_acl_xattr.h."""
    nobody = 0xFFFFFFFF
    entries = [(1, 6, nobody), (2, 4, 12345), (4, group, nobody), (16, 4, nobody), (32, 0, nobody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, name, acl)
    except OSError as error:
        pytest.skip(f"no ACLs here: {error}")


@pytest.fixture
def other_group():
    groups = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    return min(groups) if groups else pytest.skip("needs a second group")


@pytest.fixture
def capture(tmp_path):
    path = small_job().save(tmp_path)
    path.chmod(0o644)
    return path


@pytest.fixture
def summarize(stap2chakra, tmp_path):
    """Gives the mode of a new summary."""

    def run(*args, umask=0o022, **keywords):
        (tmp_path / "out").unlink(missing_ok=True)
        stap2chakra("summary", *args, "-o", tmp_path / "out", umask=umask, **keywords)
        return mode(tmp_path / "out")

    return run


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("options, expected", [([], 0o600), (["--anonymize"], 0o644)])
def test_what_is_private_stays_so_unless_anonymized(
    stap2chakra, capture, tmp_path, command, options, expected
):
    words, outputs = WRITERS[command]
    if command == "merge":
        capture.write_text(stap2chakra("summary", capture).stdout)
    capture.chmod(0o600)
    stap2chakra(*words, *options, capture, cwd=tmp_path, umask=0o022)
    assert {mode(tmp_path / name) for name in outputs} == {expected}


@pytest.mark.parametrize(
    "given, umask, expected",
    [(0o644, 0o022, 0o644), (0o444, 0o002, 0o664), (0o644, 0o077, 0o600), (0o640, 0o022, 0o640)]
    + [(0o640, 0o077, 0o600), (0o400, 0o022, 0o600), (0o604, 0o022, 0o600), (0o622, 0, 0o600)],
    ids=oct,
)
def test_the_input_and_the_umask_both_limit_it(summarize, capture, given, umask, expected):
    capture.chmod(given)
    assert summarize(capture, umask=umask) == expected
    with capture.open("rb") as stdin:
        assert summarize("-", umask=umask, stdin=stdin) == expected


def test_a_pipe_is_private(summarize, capture, tmp_path):
    assert summarize("-", input=capture.read_bytes()) == 0o600
    os.mkfifo(tmp_path / "fifo", 0o644)
    with subprocess.Popen(["cp", capture, tmp_path / "fifo"]):
        assert summarize(tmp_path / "fifo") == 0o600


def test_a_profile_counts_as_an_input(summarize, capture, tmp_path):
    profile = small_job().save_profile(tmp_path)
    profile.chmod(0o640)
    assert summarize(capture, "--kineto", profile) == 0o640


@pytest.mark.parametrize("operand", ["set", "set/run"])
def test_each_file_of_a_set_counts_and_so_does_its_directory(summarize, capture, tmp_path, operand):
    data, directory = capture.read_bytes(), tmp_path / "set"
    directory.mkdir()
    directory.chmod(0o755)
    for name, part in ("run.0", data[:500]), ("run.1", data[500:]):
        (directory / name).write_bytes(part)
        (directory / name).chmod(0o644)
    (directory / "notes").touch(0o600)
    assert summarize(tmp_path / operand) == 0o644
    directory.chmod(0o700)
    assert summarize(tmp_path / operand) == 0o600
    directory.chmod(0o755)
    (directory / "run.1").chmod(0o640)
    assert summarize(tmp_path / operand) == 0o640


def test_only_the_inputs_own_group_may_read_it(summarize, capture, tmp_path, other_group):
    os.chown(capture, -1, other_group)
    assert summarize(capture) == 0o644
    capture.chmod(0o640)
    assert summarize(capture) == 0o600
    os.chown(tmp_path, -1, other_group)
    tmp_path.chmod(0o2700)
    assert summarize(capture) == 0o640
    profile = small_job().save_profile(tmp_path)
    os.chown(profile, -1, os.getegid())
    profile.chmod(0o640)
    assert summarize(capture, "--kineto", profile) == 0o600


def test_an_acl_on_either_side_admits_nobody_new(summarize, capture, tmp_path):
    set_acl(capture, ACL, group=0)
    assert mode(capture) == 0o640 and summarize(capture) == 0o600
    os.removexattr(capture, ACL)
    capture.chmod(0o640)
    set_acl(tmp_path, DEFAULT_ACL, group=4)
    assert summarize(capture) == 0o600


@pytest.mark.parametrize("earlier", [0o600, 0o664, 0o444, 0o755], ids=oct)
def test_a_replaced_file_keeps_its_mode(stap2chakra, capture, tmp_path, earlier):
    (tmp_path / "out").touch()
    (tmp_path / "out").chmod(earlier)
    capture.chmod(0o600)
    stap2chakra("summary", capture, "-o", tmp_path / "out", umask=0o077)
    assert mode(tmp_path / "out") == earlier and (tmp_path / "out").stat().st_size


def test_a_replaced_file_keeps_its_group_and_acl(stap2chakra, capture, tmp_path, other_group):
    out = tmp_path / "out"
    out.touch()
    os.chown(out, -1, other_group)
    set_acl(out, ACL, group=0)
    before = out.stat().st_gid, os.getxattr(out, ACL)
    stap2chakra("summary", capture, "-o", out)
    assert (out.stat().st_gid, os.getxattr(out, ACL)) == before and out.stat().st_size


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_file_system_without_unnamed_files_gives_the_same(stap2chakra, capture, tmp_path):
    capture.chmod(0o640)
    words = ["convert", capture, "--dataloader=/srv", "-o"]
    plain, other, log = tmp_path / "plain", tmp_path / "other", tmp_path / "log"
    for directory in plain, other:
        directory.mkdir()
        (directory / "out.0.et").touch(0o400)
    stap2chakra(*words, plain / "out")
    strace = ["strace", "-o", log, "-P", other, "-e", "inject=openat:error=EOPNOTSUPP"]
    if subprocess.run([*strace, "true"], capture_output=True, check=False).returncode:
        pytest.skip("strace may not trace here")
    env = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # that check needs ptrace itself
    subprocess.run([*strace, converter(), *words, other / "out"], env=env, check=True)
    assert "O_TMPFILE" in log.read_text() and "INJECTED" in log.read_text()
    found = [{p.name: (mode(p), p.read_bytes()) for p in d.iterdir()} for d in (plain, other)]
    assert found[0] == found[1] and len(found[0]) == 2


def test_a_kill_leaves_only_what_was_there(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system cannot make a file without a name")
    capture = scenes.many_reads(3000, step_ns=scenes.MS)
    capture.ended = False
    (tmp_path / "iotrace.0.et").write_text("earlier")
    argv = [converter(), "-", "--dataloader=/"]
    with subprocess.Popen(argv, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        try:
            process.stdin.write(bytes(capture))
            process.stdin.flush()
            deadline = time.monotonic() + 120
            while len(open_files(process.pid, tmp_path)) <= 4:  # two outputs twice, and scratch
                assert time.monotonic() < deadline and process.poll() is None
                time.sleep(0.02)
        finally:
            process.kill()
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"iotrace.0.et": "earlier"}
