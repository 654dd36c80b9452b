# SPDX-License-Identifier: GPL-2.0-or-later
"""What a run lays over the guest's root: the checkout, its build, and the test's own files."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .architectures import X86_64, Architecture
from .cache import CACHE, CHECKOUT, HARNESS, call, digest, once

PROGRAMS = CHECKOUT / "tests/vm/programs"
X86_PROGRAMS = ("calls32.c", "cost.c")  # which have assembly


def converter() -> Path:
    """The stap2chakra under test."""
    return Path(os.environ.get("STAP2CHAKRA") or CHECKOUT / "build/stap2chakra").resolve()


def program(source: Path, gcc: str = X86_64.gcc) -> Path:
    """A workload, linked statically so that it runs in any guest of that compiler's kind."""
    flags = ["-O2", "-Wall", "-Wextra", "-static"]
    if source.stem.endswith("32"):
        flags += ["-m32", "-nostdlib", "-fno-pie", "-fno-stack-protector"]
    else:
        flags += ["-pthread"]
    key = digest(source, gcc, *flags, *sorted(PROGRAMS.glob("*.h")))
    path = CACHE / "programs" / f"{source.stem}-{key}"
    return once(path, lambda output: call(gcc, *flags, "-s", "-o", output, source))


def add_converter(payload: Path) -> None:
    """Put the host's stap2chakra on the guest's PATH, with the host's loader and libraries."""
    home = payload / "harness/converter"
    home.mkdir()
    shutil.copy(converter(), home / "stap2chakra")
    libraries = re.findall(r"(/\S+) \(0x", call("ldd", converter()))
    for library in libraries:
        shutil.copy(library, home)
    wrapper = payload / "usr/local/bin/stap2chakra"
    wrapper.write_text(
        "#!/bin/sh\nhome=/harness/converter\n"
        'exec $home/ld-linux-x86-64.so.2 --library-path $home $home/stap2chakra "$@"\n'
    )
    wrapper.chmod(0o755)


def copy_capture_side(directory: Path) -> None:
    for name in ("tapset", "stap", "iotrace.stp"):
        if (CHECKOUT / name).exists():
            call("cp", "-a", CHECKOUT / name, directory)


def add_stap_cache(payload: Path, cache: Path) -> None:
    """Copy in SystemTap's cache from the chroot: this kernel's tracepoints, and built modules."""
    home = payload / "root/.systemtap"
    home.mkdir(parents=True)
    call("cp", "-a", cache, home / "cache")


def stage(
    payload: Path,
    architecture: Architecture,
    script: Path,
    tracer: Path | None,
    files: Sequence[Path],
) -> None:
    for directory in ("harness", "in", "iotrace", "usr/local/bin"):
        (payload / directory).mkdir(parents=True)
    for file in (HARNESS / "init", HARNESS.parent / "lib.sh"):
        shutil.copy(file, payload / "harness")
    (payload / "harness/script").write_bytes(script.read_bytes())
    if tracer:
        shutil.copy(tracer, payload / "harness/iotrace.ko")
    for file in files:
        call("cp", "-rL", "--preserve=mode,timestamps", file, payload / "in")

    copy_capture_side(payload / "iotrace")
    (payload / "usr/local/bin/stap-iotrace").symlink_to("/iotrace/stap/stap-iotrace")
    for source in PROGRAMS.glob("*.c"):
        if architecture is X86_64 or source.name not in X86_PROGRAMS:
            shutil.copy(program(source, architecture.gcc), payload / "usr/local/bin" / source.stem)
    if architecture is X86_64 and converter().exists():
        add_converter(payload)
