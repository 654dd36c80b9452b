# SPDX-License-Identifier: GPL-2.0-or-later
"""The command lines of tests/vm/run and tests/vm/compile."""

import argparse
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import guest, module, session
from .cache import HarnessError

GUEST_HELP = "bullseye, bookworm, trixie, aarch64, or the directory of a kit"


def run() -> int:
    parser = argparse.ArgumentParser(
        description="Run a shell script as root in a guest, and copy what it left in $OUT.",
        epilog="The exit status is the script's, or 125 if the guest or its kernel failed.",
    )
    add = parser.add_argument
    add("--count-instructions", action="store_true", help="one CPU; an instruction takes 1 ns")
    add("--parallel", action="store_true", help="the two CPUs truly run at the same time")
    add("--file", type=Path, action="append", default=[], help="a file or directory for $IN")
    add("--no-tracer", action="store_true", help="do not compile $IOTRACE_KO")
    add("--stap-cache", action="store_true", help="bring SystemTap's cache from the chroot")
    add("--append", default="", metavar="TEXT", help="more for the kernel's command line")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="default: %(default)s")
    add("guest", help=GUEST_HELP)
    add("script", type=Path)
    add("outdir", type=Path)
    args = parser.parse_args()
    options = session.Options(
        files=args.file,
        tracer=not args.no_tracer,
        stap_cache=args.stap_cache,
        count_instructions=args.count_instructions,
        parallel=args.parallel,
        append=args.append,
        timeout_s=args.timeout,
        follow={"stdout": sys.stdout.buffer, "stderr": sys.stderr.buffer},
    )
    return session.run(guest.get(args.guest), args.script, args.outdir, options)


def compile_module() -> int:
    parser = argparse.ArgumentParser(description="Compile a SystemTap script for a guest.")
    parser.add_argument("guest", help=GUEST_HELP)
    parser.add_argument("script", type=Path)
    parser.add_argument("output", type=Path, help="NAME.ko; staprun needs it to keep that name")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="passed to stap")
    args = parser.parse_args()
    built = module.compiled(guest.get(args.guest), args.script, args.output.stem, args.flags)
    shutil.copy(built, args.output)
    return 0


def main(command: Callable[[], int]) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(command())
    except (HarnessError, OSError) as error:
        print(f"{sys.argv[0]}: {error}", file=sys.stderr)
        sys.exit(125)
    except KeyboardInterrupt:
        sys.exit(130)
