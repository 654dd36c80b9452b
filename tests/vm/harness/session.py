# SPDX-License-Identifier: GPL-2.0-or-later
"""One boot, from a script to its results, with the kernel's log checked."""

import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from . import module, payload, qemu, secure_boot
from .cache import HARNESS, HarnessError, call
from .guest import Guest

KERNEL_REPORT = re.compile(
    r"\bBUG[: ]|\bWARNING: (?:CPU|at|possible|inconsistent|suspicious|bad|held|lock|.*lock order)"
    r"|\bOops\b|\bKASAN:|\bUBSAN:|general protection fault[:,]|Kernel panic|\[ INFO: "
    r"|INFO: trying to register|-\[ cut here \]-"
)


@dataclass
class Options:
    files: Sequence[Path] = ()  # appear in $IN
    tracer: bool = True  # compile $IOTRACE_KO
    stap_cache: bool = False  # for running stap itself, which takes ten minutes without
    count_instructions: bool = False
    parallel: bool = False  # a host thread for each CPU; see qemu.py for the risk
    secure_boot: bool = False  # with KEY.priv and KEY.der, which are enrolled, in $IN
    append: str = ""  # for the kernel's command line
    qemu_args: tuple[str, ...] = ()
    timeout_s: float = 600
    follow: dict[str, BinaryIO] = field(default_factory=dict)


def check_kernel_log(log: Path) -> None:
    text = log.read_text(errors="replace")
    if found := KERNEL_REPORT.search(text):
        report = text[text.rfind("\n", 0, found.start()) + 1 :].splitlines()[:60]
        raise HarnessError(f"{log}: the kernel reported a fault:\n" + "\n".join(report))


def crashed_by_itself(scratch: Path) -> bool:
    """Whether the kernel crashed untainted, so with no module of ours, and before any output."""
    silent = not any((scratch / port).stat().st_size for port in qemu.PORTS)
    return silent and b" Not tainted " in (scratch / "console").read_bytes()


def collect(scratch: Path, outdir: Path) -> int:
    """Unpack what the guest sent, and return the script's exit status."""
    results = scratch / "results"
    results.mkdir()
    if not (scratch / "out").stat().st_size:
        # After a panic's report, SystemTap fills the console with its buffers.
        check_kernel_log(outdir / "kernel.log")
        console = (scratch / "console").read_text(errors="replace")
        raise HarnessError(f"the guest stopped early; its console ends:\n{console[-6000:]}")
    call("tar", "-C", results, "-xf", scratch / "out")
    call("cp", "-dR", "--preserve=timestamps", f"{results}/out/.", outdir)
    check_kernel_log(outdir / "kernel.log")
    return int((results / "status").read_text())


def run(guest: Guest, script: Path, outdir: Path, options: Options) -> int:
    """Run script as root in the guest, copy $OUT to outdir, and return the script's status."""
    wanted = options.tracer and module.TRACER.exists()
    tracer = module.compiled(guest, module.TRACER, "iotrace") if wanted else None
    outdir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="iotrace-vm.") as name:
        scratch = Path(name)
        initramfs = Path(shutil.copytree(guest.early, scratch / "initramfs"))
        shutil.copy(HARNESS / "early-init", initramfs / "init")
        payload.stage(initramfs / "payload", guest.architecture, script, tracer, options.files)
        if options.stap_cache:
            payload.add_stap_cache(initramfs / "payload", guest.stap_cache)
        machine = qemu.Machine(
            guest.architecture,
            guest.kernel,
            initramfs,
            guest.image,
            append=options.append,
            qemu_args=guest.qemu_args + options.qemu_args,
            count_instructions=options.count_instructions,
            parallel=options.parallel,
            timeout_s=options.timeout_s,
            follow=options.follow,
        )
        if options.secure_boot:
            secure_boot.enable(machine, scratch, initramfs / "payload/in")
        try:
            qemu.boot(machine, scratch)
            if crashed_by_itself(scratch):
                print("the guest crashed with no module of ours; booting again", file=sys.stderr)
                qemu.boot(machine, scratch)
        finally:
            # All that is left of the kernel's log if the guest hung or crashed.
            shutil.copy(scratch / "console", outdir / "kernel.log")
        return collect(scratch, outdir)
