# SPDX-License-Identifier: GPL-2.0-or-later
"""Run stap-iotrace many times in one boot, and look at each run afterwards."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PRELUDE = r"""
    MODULE='/tmp/renamed module-1.ko'
    cp "$IOTRACE_KO" "$MODULE"
    record() {
        stap-iotrace record --module "$MODULE" "$@"
    }
    # attempt NAME COMMAND...: keeps its output and status, whatever they are.
    attempt() {
        local name=$1 status=0
        shift
        trap : INT
        "$@" >"$OUT/$name.out" 2>"$OUT/$name.err" || status=$?
        echo $status >"$OUT/$name.status"
    }
    # put FILE BLOCKS
    echo 'dd if=/dev/zero of=$1 bs=4k count=$2 conv=fsync status=none' >/usr/local/bin/put
    chmod +x /usr/local/bin/put
    # armed NAME: true once the attempt, which has no command, is recording.
    armed() { grep -qs 'Ctrl-C stops' "$OUT/$1.err"; }
    leftovers() {
        grep iotrace /proc/modules || :
        ps -eo stat,comm | grep -E '^[^Z].* (stapio|tail|sleep)$' || :
        compgen -G '/tmp/stap-iotrace.*' || :
    } >"$OUT/leftovers"
"""


@dataclass
class Recordings:
    """What attempt left in a guest's results, and the captures beside it, by name."""

    home: Path
    stap2chakra: Callable[..., Any]

    def text(self, file: str) -> str:
        return (self.home / file).read_text(errors="replace")

    def out(self, name: str) -> str:
        return self.text(f"{name}.out")

    def err(self, name: str) -> str:
        return self.text(f"{name}.err")

    def status(self, name: str) -> int:
        return int(self.text(f"{name}.status"))

    def summary(self, name: str) -> Any:
        return json.loads(self.stap2chakra("summary", self.home / f"{name}.iot").stdout)

    def written(self, name: str) -> dict[str, int]:
        """The bytes that calls wrote to each file on the test disk."""
        files = self.summary(name)["files"]
        return {
            file["path"]: file["write_bytes"]
            for file in files
            if file["write_bytes"] and (file["path"] or "").startswith("/mnt/")
        }
