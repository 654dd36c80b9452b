# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line's mistakes, and the progress line."""

import os
import pty
import re
import select
import subprocess

import pytest
from lib import scenes
from vm.harness.payload import converter


def test_version(stap2chakra):
    assert re.fullmatch(r"stap2chakra \d+\.\d+\.\d+\n", stap2chakra("--version").stdout)


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("", "convert needs CAPTURE"),
        ("sumary run.iot", "sumary: no such command"),
        ("summary --frob run.iot", "unknown option --frob (try 'stap2chakra summary --help')"),
        ("-z run.iot", "unknown option -z"),
        ("run.iot --rank", "--rank needs a value"),
        ("run.iot --strict=yes", "takes no value"),
        ("run.iot --pid 1,x", "--pid '1,x': expected a whole number"),
        ("run.iot --pid -1", "expected a whole number"),
        ("run.iot --path=", "must not be empty"),
        ("run.iot --block-events QX", "QGIDC"),
        ("run.iot --from soon", "expected a time"),
        ("run.iot --from 1e30", "expected a time"),
        ("run.iot --from nan", "expected a time"),
        ("run.iot --from 2s --to 1s", "--to must be later"),
        ("run.iot -o -", "needs a prefix"),
        ("summary run.iot --interval 0", "shortest is 1ms"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(stap2chakra, tmp_path, words, complaint):
    scenes.named().write(tmp_path / "run.iot")
    done = stap2chakra(*words.split(), cwd=tmp_path, status=2)
    (line,) = done.stderr.splitlines()
    assert complaint in line and done.stdout == "" and os.listdir(tmp_path) == ["run.iot"]


def test_a_name_in_a_message_stays_plain_text(stap2chakra, tmp_path):
    done = stap2chakra("summary", "a\x1b[2J\n", cwd=tmp_path, status=1)
    assert done.stderr.startswith(r"stap2chakra: a\x1b[2J\x0a: ")


def test_progress_shows_on_a_terminal_only(tmp_path):
    frames = iter(scenes.many_reads(1200, step_ns=250 * scenes.MS).frames())
    screen, terminal = pty.openpty()
    shown, quiet = processes = [
        subprocess.Popen(
            [converter(), "-", "-o", tmp_path / name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            bufsize=0,
        )
        for name, stderr in (("quiet", subprocess.PIPE), ("shown", terminal))
    ][::-1]
    for frame in frames:
        for process in processes:
            process.stdin.write(bytes(frame))
        select.select([screen], [], [], 0.05)  # slowly, until the line is there
    assert quiet.communicate(timeout=120)[1] == b""
    shown.communicate(timeout=120)
    assert select.select([screen], [], [], 0)[0]
    assert re.match(rb"\r[\d,]+ events read, .* of the capture", os.read(screen, 4096))
    os.close(screen)
    os.close(terminal)
