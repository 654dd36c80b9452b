# SPDX-License-Identifier: GPL-2.0-or-later
"""An interrupted build of a guest leaves nothing that is in the next one's way."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from vm.harness.cache import CHECKOUT
from vm.harness.guest import obstacle

# Like the real one, this mounts a file system in the root, and unmounts it only if it finishes.
MMDEBSTRAP = """#!/bin/sh -e
for root; do :; done
mkdir -p "$root/proc"
mount -t tmpfs none "$root/proc"
if [ -n "$FIFO" ]; then sleep 60 >"$FIFO"; fi
umount "$root/proc"
"""
BUILD = [sys.executable, "-c", "from vm.harness import roots; roots.debian_root('bookworm')"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_interrupted_build_leaves_no_mount_or_process(tmp_path, stop):
    if reason := obstacle():
        pytest.skip(reason)
    (tmp_path / "mmdebstrap").write_text(MMDEBSTRAP)
    (tmp_path / "mmdebstrap").chmod(0o755)
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    env = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "PYTHONPATH": str(CHECKOUT / "tests"),
        "XDG_CACHE_HOME": str(tmp_path),
    }

    with subprocess.Popen(BUILD, env={**env, "FIFO": str(fifo)}) as build:
        with fifo.open() as held_by_the_build:
            build.send_signal(stop)
            build.wait()
            assert str(tmp_path) not in Path("/proc/mounts").read_text()
            subprocess.run(["cat"], stdin=held_by_the_build, timeout=30, check=True)

    subprocess.run(BUILD, env=env, check=True)
    (root,) = (path for path in tmp_path.glob("stap2chakra/roots/*") if path.is_dir())
    assert root.suffix != ".partial"
