# SPDX-License-Identifier: GPL-2.0-or-later
"""What stap-iotrace refuses before it goes near the kernel."""

import gzip
import os
import pty
import subprocess

import pytest
from vm.harness.cache import CHECKOUT

RELEASE = os.uname().release


@pytest.fixture
def refusal(tmp_path):
    """Returns the one line that the launcher says, having checked that it left nothing behind."""
    # Should a refusal ever fail, these stand between the test and this machine's kernel.
    guards = tmp_path / "bin"
    guards.mkdir()
    (guards / "stap").symlink_to("/bin/false")
    (guards / "staprun").write_text('#!/bin/sh\necho "Systemtap runner (version 4.9)"; exit 1\n')
    (guards / "staprun").chmod(0o755)

    def run(*args, status, stdout=subprocess.PIPE):
        before = sorted(tmp_path.iterdir())
        done = subprocess.run(
            [CHECKOUT / "stap/stap-iotrace", *args],
            cwd=tmp_path,
            env={"PATH": f"{guards}:/usr/bin:/bin", "TMPDIR": str(tmp_path)},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=60,
        )
        assert done.returncode == status, done.stderr
        assert not done.stdout and sorted(tmp_path.iterdir()) == before
        assert done.stderr.startswith("stap-iotrace: ") and done.stderr.count("\n") == 1
        return done.stderr

    return run


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("", 2, "record, top, build or doctor"),
        ("trace", 2, "trace: not record"),
        ("record --frob", 2, "no option --frob"),
        ("build --ring 1M", 2, "build has no option --ring"),
        ("doctor extra", 2, "no arguments"),
        ("record -o", 2, "-o needs a value"),
        ("record --layers=vfs,disk", 2, "--layers vfs,disk"),
        ("record -tsoon", 2, "--duration soon"),
        ("record --ring lots", 2, "--ring lots"),
        ("record --ring 1K", 2, "less than 64K"),
        ("record --ring 999999G", 1, "a quarter of this host's memory"),
        ("record --trigger 1s", 2, "need --ring"),
        ("record --ring 1M --trigger soon", 2, "--trigger soon: not a time"),
        ("record --ring 1M --trigger 0.5ms", 2, "not from 1ms to 5m"),
        ("record --ring 1M --trigger 5.01m", 2, "not from 1ms to 5m"),
        ("record --ring 1M --keep 0", 2, "--keep 0"),
        ("record --ring 1M --trigger 08 -o /dev/null", 2, "need a file"),
        ("top --ring 1M", 2, "top has no option --ring"),
        ("record --buffer 0", 2, "--buffer 0"),
        ("record --pid self", 2, "--pid self"),
        ("record --pid 1 -- true", 2, "not both"),
        ("record --pid 99999999", 1, "no such process"),
        ("record --device /dev/null", 1, "/dev/null: not a block device"),
        ("record --device 4095:77", 1, "4095:77: no such block device"),
        ("record -o run.%r.iot", 1, "%r needs a rank"),
        ("record -o run.%d.iot", 2, "only %r, %h and %%"),
        ("record -o nowhere/run.iot", 1, "nowhere/run.iot: its directory is missing"),
        ("record -o bin", 1, "bin: is a directory"),
        ("build -o nowhere/x.ko", 1, "nowhere/x.ko: its directory is missing"),
        ("record -- no-such-command", 127, "no-such-command: command not found"),
        ("record --module absent.ko", 1, "absent.ko: no such readable file"),
    ],
)
def test_a_bad_command_line_gets_one_line_with_the_cause(refusal, line, status, cause):
    assert cause in refusal(*line.split(), status=status)


def module_strings(release, systemtap="4.9"):
    return f"\0parmtype=target_pid:int64_t\0vermagic={release} SMP\0{systemtap}/0.188\0".encode()


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "not a kernel module"),
        (gzip.compress(module_strings(RELEASE) * 9), "compressed"),
        (f"\0vermagic={RELEASE} SMP\0".encode(), "not a module from"),
        (module_strings("3.10.0-1160.el7"), f"3.10.0-1160.el7, but this host runs {RELEASE}"),
        (module_strings(RELEASE, "5.0"), "SystemTap 5.0, which staprun 4.9 cannot run"),
        (module_strings(RELEASE), "cut short"),
    ],
    ids=["empty", "compressed", "foreign", "other-kernel", "other-systemtap", "cut"],
)
def test_an_unusable_module_is_named_and_the_last_capture_kept(refusal, tmp_path, content, cause):
    (tmp_path / "x.ko").write_bytes(content)
    (tmp_path / "run.iot").write_text("earlier")
    message = refusal("record", "-m", "x.ko", status=1)
    assert "x.ko: " in message and cause in message
    assert (tmp_path / "run.iot").read_text() == "earlier"


def test_a_capture_is_never_written_to_a_terminal(refusal):
    controller, terminal = pty.openpty()
    with open(controller), open(terminal):
        for output in ("-", "/dev/stdout", os.ttyname(terminal)):
            assert "terminal" in refusal("record", "-o", output, status=1, stdout=terminal)


def test_names_reach_the_terminal_as_plain_text(refusal):
    assert "?[2Jx.ko" in refusal("record", "-m", "\x1b[2Jx.ko", status=1)
