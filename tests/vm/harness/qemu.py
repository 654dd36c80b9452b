# SPDX-License-Identifier: GPL-2.0-or-later
"""Boot one machine under software emulation, with no network, until it stops or time is up."""

from __future__ import annotations

import contextlib
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from .architectures import Architecture
from .cache import HarnessError, call

# Each is a virtio-serial port in the guest and a file in the scratch directory. A plain file
# never pushes back, so nothing is left in the guest's queues when it stops.
PORTS = ("stdout", "stderr", "out")
BLANK_DISKS = ("disk1.img", "disk2.img", "nvme.img", "extra.img", "shared.img")

# One more disk, behind two NVMe controllers, for a run's qemu_args.
DUAL_PORT_NVME = (
    *("-drive", "file=shared.img,cache=unsafe,format=raw,if=none,id=shared"),
    *("-device", "nvme-subsys,id=dual,nqn=dual"),
    *("-device", "nvme,serial=dual,subsys=dual", "-device", "nvme,serial=dual,subsys=dual"),
    *("-device", "nvme-ns,drive=shared,nsid=2,shared=on"),
)

# With norandmaps, QEMU reuses its translation of a program from one process to the next.
KERNEL_OPTIONS = (
    "loglevel=5 log_buf_len=4M panic=-1 reboot=t no_timer_check tsc=reliable "
    "cryptomgr.notests random.trust_cpu=on norandmaps oops=panic"
)


@dataclass
class Machine:
    architecture: Architecture
    kernel: Path
    initramfs: Path  # a directory
    image: Path | None = None  # without one there are no disks at all
    append: str = ""
    qemu_args: tuple[str, ...] = ()
    count_instructions: bool = False
    parallel: bool = False
    timeout_s: float = 900
    follow: dict[str, BinaryIO] = field(default_factory=dict)  # ports to copy out as they grow


def disk_arguments(image: Path) -> list[str]:
    blank = "cache=unsafe,discard=unmap"
    drives = [
        (f"file=disk1.img,{blank}", "virtio-blk-pci"),
        (f"file=disk2.img,{blank}", "virtio-blk-pci"),
        (f"file={str(image).replace(',', ',,')},readonly=on", "virtio-blk-pci"),
        (f"file=nvme.img,{blank}", "nvme,serial=iotrace"),
    ]
    argv = []
    for index, (drive, device) in enumerate(drives):
        argv += ["-drive", f"{drive},format=raw,if=none,id=drive{index}"]
        argv += ["-device", f"{device},drive=drive{index}"]
    return argv


def host_tsc_khz() -> int:
    """The TSC's rate, to tell the guest, whose own calibration is far off on a busy host."""
    bogomips = Path("/proc/cpuinfo").read_text().split("bogomips")[1].split()[1]
    return round(float(bogomips) * 500)


def command(machine: Machine) -> list[str]:
    argv = [machine.architecture.qemu, *machine.architecture.board]
    argv += ["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-m", "2048"]
    if machine.count_instructions:
        argv += ["-accel", "tcg", "-smp", "1", "-icount", "shift=0"]
        tsc_khz = 1_000_000
    else:
        # With a thread for each CPU, QEMU 7.2 can go on running a breakpoint that the kernel has
        # already patched out again while arming a probe, and the guest panics.
        argv += ["-accel", f"tcg,thread={'multi' if machine.parallel else 'single'}", "-smp", "2"]
        tsc_khz = host_tsc_khz()
    argv += ["-kernel", str(machine.kernel), "-initrd", "initramfs.cpio"]
    options = f"console={machine.architecture.console} {KERNEL_OPTIONS} tsc_early_khz={tsc_khz}"
    argv += ["-append", f"{options} {machine.append}"]
    argv += ["-serial", "file:console", "-device", "virtio-serial-pci"]
    for port in PORTS:
        argv += ["-chardev", f"file,id={port},path={port}"]
        argv += ["-device", f"virtserialport,chardev={port},name={port}"]
    if machine.image:
        argv += disk_arguments(machine.image)
    return [*argv, *machine.qemu_args]


def supervise(process: "subprocess.Popen[bytes]", machine: Machine, scratch: Path) -> None:
    deadline = time.monotonic() + machine.timeout_s
    with contextlib.ExitStack() as stack:
        streams = [
            (stack.enter_context((scratch / port).open("rb")), sink)
            for port, sink in machine.follow.items()
        ]
        running = True
        while running:
            time.sleep(0.02)
            running = process.poll() is None
            for source, sink in streams:
                sink.write(source.read())
                sink.flush()
            if running and time.monotonic() > deadline:
                raise HarnessError(f"the guest did not finish in {machine.timeout_s:g} s")


def boot(machine: Machine, scratch: Path) -> None:
    """Run the machine. It leaves a file for each port, and 'console', in scratch."""
    archive = 'cd "$1" && find . | cpio --quiet -o -H newc -R 0:0 >"$2"'
    call("sh", "-c", archive, "sh", machine.initramfs, scratch / "initramfs.cpio")
    for name in (*PORTS, "console"):
        (scratch / name).touch()
    for name in BLANK_DISKS:
        with (scratch / name).open("wb") as disk:
            disk.truncate(1 << 30)

    # The parent-death signal ends QEMU even when the harness itself is killed outright.
    argv = ["setpriv", "--pdeathsig", "KILL", *command(machine)]
    with subprocess.Popen(argv, cwd=scratch, stdin=subprocess.DEVNULL, stdout=2) as process:
        try:
            supervise(process, machine, scratch)
        finally:
            process.kill()
    if process.returncode:
        raise HarnessError(f"{machine.architecture.qemu} exited with status {process.returncode}")
