# SPDX-License-Identifier: GPL-2.0-or-later
"""top, as plain frames and in a terminal emulator: tmux, on a socket of the test's own."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from lib.capture import Opf, join
from lib.scene_builder import MIB, MS, SECOND, Scene
from vm.harness.payload import converter

HOSTILE = b"\x1b]0;owned\x07\x1b[2J"


@pytest.fixture(scope="module")
def scene():
    """In each of 4 s, db reads 1 MiB in 8 calls of 25 ms and tar writes 8 MiB. A sync hangs."""
    s = Scene()
    db, tar = s.process("db", uid=26, cgroup="/db.service"), s.process("tar", uid=0, cgroup="/")
    odd, hung = s.process(HOSTILE), s.process("syncer")
    table, dump, log = s.file("/table"), s.file(b"/d" + HOSTILE + b"/dump"), s.file("/log")
    s.capture.call_enter(s.now, hung, "fsync", log)
    s.request(s.now + MS, 100 * SECOND, hung, log, 0, 4096, opf=Opf.WRITE | Opf.SYNC)
    s.capture.records.pop()
    for second in range(4):
        s.now = second * SECOND + 10 * MS
        for n in range(8):
            s.direct(db, "pread64", table, n * MIB, MIB // 8, wait=25 * MS - 2000)
        s.write(tar, dump, second * 8 * MIB, 8 * MIB)
        s.write(odd, dump, 100 * MIB)
    s.capture.end_ns = 4 * SECOND - 1
    return s


def test_plain_frames_have_rates_latencies_and_what_is_stuck(stap2chakra, scene):
    text = stap2chakra("top", "-", input=bytes(scene.capture)).stdout.decode()
    frames = text.strip().split("\n\n")
    assert len(frames) == 4 and "\x1b" not in text and r"\x1b]0;owned" in text
    rows = [line.split() for line in frames[1].splitlines()]
    assert "8 0 0 1.00M 0 25.0ms 25.0ms 25.0ms sda".split() in rows
    assert "1.00M 0 1.00M 0 8 25.0ms 25.0ms 20% data db (pid 100) in db.service".split() in rows
    assert ["STUCK" in frame for frame in frames] == [False, False, True, True]
    assert "3.00 s fsync of /log by syncer (pid 103), in the driver, issued to sda" in frames[2]


def test_plain_frames_take_groups_and_tell_of_loss(stap2chakra, scene):
    frames = scene.capture.frames()
    lost = next(f for f in frames if f.cpu == 0 and f.records[0].time > SECOND)
    data = join([frame for frame in frames if frame is not lost])
    text = stap2chakra("top", "--by", "unit", "--interval", "2s", "-", input=data).stdout.decode()
    assert re.search(r"UNIT\n.* db.service\n", text) and "INCOMPLETE: " in text


def test_a_capture_without_its_header_still_plays(stap2chakra, scene):
    data = join([frame for frame in scene.capture.frames() if frame.cpu == 0])
    text = stap2chakra("top", "-", input=data).stdout.decode()
    assert text.startswith("An unknown host") and "db (pid 100)" in text


class Terminal:
    """A shell runs the command, and then notes its status and whether the modes came back."""

    def __init__(self, home):
        self.home = home

    def tmux(self, *args):
        argv = ["tmux", "-u", "-S", self.home / "socket", "-f", "/dev/null", *args]
        return subprocess.check_output(argv, text=True, cwd=self.home, timeout=60)

    def start(self, *args, lead=""):
        top = shlex.join(
            ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", str(converter()), "top", *args]
        )
        script = f"""ulimit -c 0; trap : INT; echo earlier; stty -g >modes; {lead} {top}
            echo "status $? $(stty -g | cmp - modes && echo restored)"; exec sleep 600"""
        self.tmux("new-session", "-d", "-x", "110", "-y", "24", "sh", "-c", script)

    def shows(self, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.S):
            assert time.monotonic() < deadline, f"no {pattern} in:\n{screen}"
            time.sleep(0.02)
        return screen

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def is_restored(self, status):
        screen = self.shows(r"status \d+")
        state = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")
        return state == "0 1 0\n" and re.search(
            f"earlier\n.*status {status} restored", screen, re.S
        )


@pytest.fixture
def terminal(tmp_path_factory, scene):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    t = Terminal(tmp_path_factory.mktemp("t"))
    scene.capture.write(t.home / "run.iot")
    yield t
    t.tmux("kill-server")


def test_keys_sort_regroup_step_and_quit(terminal):
    terminal.start("run.iot")
    terminal.press("Space")
    terminal.shows(r">IO MOSTLY +PROCESS\n[^\n]*db \(pid 100\).*PAUSED")
    terminal.press("Right", "Right")
    terminal.shows(r">WRITE/s.*PROCESS\n[^\n]*tar \(pid 101\)")
    terminal.press("r")
    terminal.shows(r"<WRITE/s.*PROCESS\n[^\n]*db \(pid 100\)")
    terminal.press(*"ggggg")
    terminal.shows(r"UNIT\n[^\n]*db.service\n")
    terminal.press("G", "G")
    terminal.shows(r"USER\n[^\n]*uid 26\n")
    assert "0.00s to 1.00s" in terminal.shows("PAUSED")
    terminal.press("n")
    terminal.shows("1.00s to 2.00s.*PAUSED")
    terminal.press("Space")
    terminal.shows(r"STUCK \(2\)\n +4.00 s fsync of /log.*END")
    terminal.press("q")
    assert terminal.is_restored(0)


def test_it_follows_a_resize(terminal):
    terminal.start("--interval", "10s", "run.iot")
    terminal.shows(r"READ/s WRITE/s.*END")
    terminal.tmux("resize-window", "-x", "70", "-y", "12")
    lines = terminal.shows(r"\n +DISK-R +DISK-W +AVG +>IO MOSTLY.*END").splitlines()
    assert len(lines) == 12 and lines[-1].startswith("END")
    terminal.tmux("resize-window", "-x", "3", "-y", "1")
    terminal.shows(r"^END\n$")
    terminal.tmux("resize-window", "-x", "130", "-y", "30")
    assert len(terminal.shows(r"READ/s WRITE/s.*END").splitlines()) == 30


def test_names_stay_plain_text(terminal):
    terminal.start("--interval", "10s", "run.iot")
    terminal.shows(re.escape(r"\x1b]0;owned\x07\x1b[2J (pid"))
    terminal.press("G")
    terminal.shows(r"DEVICE.*DIRECTORY.*/d\\x1b]0;owned")
    assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")


@pytest.mark.parametrize(
    "name, status", [("INT", 0), ("TERM", 0), ("HUP", 0), ("QUIT", 131), ("USR1", 138)]
)
def test_the_terminal_is_restored_after_a_signal(terminal, name, status):
    terminal.start("run.iot")
    terminal.shows("PROCESS")
    os.kill(int((terminal.home / "pid").read_text()), getattr(signal, f"SIG{name}"))
    assert terminal.is_restored(status)


def test_a_pipe_that_falls_silent_is_said_to_and_keys_still_work(terminal, scene):
    os.mkfifo(terminal.home / "pipe")
    terminal.start("-", lead="<pipe")
    with open(terminal.home / "pipe", "wb", buffering=0) as pipe:
        pipe.write(join([f for f in scene.capture.frames() if f.records[0].time < 2 * SECOND]))
        terminal.shows(r"PROCESS.*NO DATA for \d+ s")
        terminal.press("g")
        terminal.shows("PROGRAM")
        terminal.press("q")
        assert terminal.is_restored(0) and "warning" not in terminal.shows("status")


def test_a_terminal_that_cannot_address_its_cursor_gets_plain_frames(terminal):
    terminal.start("--interval", "10s", "run.iot", lead="TERM=dumb")
    assert terminal.is_restored(0) and "db (pid 100)" in terminal.shows("status")
