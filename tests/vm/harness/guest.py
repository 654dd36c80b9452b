# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest: a root to compile in, and the kernel, disk image and early files that boot it."""

from __future__ import annotations

import lzma
import os
import platform
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import qemu, roots
from .architectures import AARCH64, X86_64, Architecture
from .cache import CACHE, HARNESS, HarnessError, call, digest, once

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
BLOCK_BYTES = 4096
EARLY_MODULES = ["virtio_pci", "virtio_blk", "virtio_console", "overlay", "ext4"]


@dataclass(frozen=True)
class Guest:
    """A built guest. Nothing under home changes, except for SystemTap's own cache."""

    home: Path
    architecture: Architecture = X86_64
    qemu_args: tuple[str, ...] = ()

    @property
    def root(self) -> Path:
        return self.home / "root"

    @property
    def release(self) -> str:
        return self.kernel.name.removeprefix("vmlinuz-")

    @property
    def kernel(self) -> Path:
        return next((self.root / "boot").glob("vmlinuz-*"))

    @property
    def image(self) -> Path:
        return self.home / "root.img"

    @property
    def early(self) -> Path:
        """What every initramfs starts from: busybox, and the modules that reach the root."""
        return self.home / "early"

    @property
    def stap_cache(self) -> Path:
        return self.home / "stap-cache"

    def chroot(self, *argv: str, binds: dict[str, Path] | None = None) -> str:
        """Run a command in the root, in a mount namespace that ends with it."""
        mounts = {"/proc": Path("/proc"), "/dev": Path("/dev"), **(binds or {})}
        steps = []
        for inside, outside in mounts.items():
            target = f"{self.root}{inside}"
            steps += [["mkdir", "-p", target], ["mount", "--rbind", str(outside), target]]
        steps += [["exec", "chroot", str(self.root), "env", "-i", f"PATH={PATH}", "HOME=/root"]]
        script = " && ".join(map(shlex.join, steps)) + ' "$@"'
        return call("unshare", "--mount", "sh", "-c", script, "chroot", *argv)


def obstacle() -> str | None:
    """Why guests cannot be built on this machine, if they cannot."""
    if platform.machine() != "x86_64":
        return "guests need an x86-64 host"
    if os.geteuid() != 0:
        return "guests are built in a chroot, which needs root"
    tools = "mmdebstrap mke2fs cpio unshare setpriv depmod".split()
    for tool in (*tools, X86_64.qemu, X86_64.gcc, AARCH64.qemu, AARCH64.gcc):
        if not shutil.which(tool):
            return f"guests need {tool}, which is not installed"
    try:
        call(*roots.ISOLATED, "true")
    except HarnessError:
        return "guests need mount and PID namespaces, which this machine refuses"
    return None


def gather_early_files(guest: Guest, userland: Path) -> None:
    modules = guest.early / "modules"
    modules.mkdir(parents=True)
    shutil.copy(userland / "bin/busybox", guest.early)
    plan = guest.chroot("modprobe", "-S", guest.release, "--show-depends", "-a", *EARLY_MODULES)
    paths = [line.split()[1] for line in plan.splitlines() if line.startswith("insmod")]
    for index, path in enumerate(dict.fromkeys(paths)):
        data = Path(f"{guest.root}{path}").read_bytes()
        plain = lzma.decompress(data) if path.endswith(".xz") else data
        (modules / f"{index:02}.ko").write_bytes(plain)


def write_system_map(guest: Guest) -> None:
    """Replace Debian's stub System.map, which kprobes cannot use, by a boot's /proc/kallsyms."""
    with tempfile.TemporaryDirectory(prefix="iotrace-vm.") as name:
        scratch = Path(name)
        initramfs = Path(shutil.copytree(guest.early, scratch / "initramfs"))
        shutil.copy(HARNESS / "early-init", initramfs / "init")
        machine = qemu.Machine(guest.architecture, guest.kernel, initramfs, append="nokaslr")
        qemu.boot(machine, scratch)
        symbols = (scratch / "out").read_text().splitlines(keepends=True)
    system_map = guest.root / "boot" / f"System.map-{guest.release}"
    system_map.unlink()
    system_map.write_text("".join(line for line in symbols if "[" not in line))


def match_directory_sizes(guest: Guest) -> None:
    """Grow the image's runtime directories to their size in the root: stap's cache key has it."""
    for directory in guest.root.glob("usr/**/share/systemtap/runtime/linux"):
        inside = directory.relative_to(guest.root)
        status = call("debugfs", "-R", f"stat {inside}", guest.image)
        size = int(status.split("Size:")[1].split()[0])
        for _ in range((directory.stat().st_size - size) // BLOCK_BYTES):
            call("debugfs", "-w", "-R", f"expand_dir {inside}", guest.image)


def write_image(guest: Guest, userland: Path) -> None:
    size_mib = int(call("du", "-smxl", userland).split()[0]) * 5 // 4 + 200
    call("mke2fs", "-qtext2", f"-b{BLOCK_BYTES}", "-d", userland, guest.image, f"{size_mib}M")


def build(guest: Guest, base: Path, kit: Path | None, foreign: Path | None) -> None:
    """Make the guest's root from base. A foreign root is booted in its place."""
    guest.stap_cache.mkdir(parents=True)
    (guest.stap_cache / "cache_mb_limit").write_text("4096\n")
    call("cp", "-al", base, guest.root)
    if kit:
        roots.lay_kit(kit, guest.root)
    if foreign:
        roots.lay_arm_kernel(foreign, guest.root)
    gather_early_files(guest, foreign or guest.root)
    if not kit:
        guest.chroot("sh", "-c", (HARNESS / "mend-systemtap").read_text())
        write_system_map(guest)
    write_image(guest, foreign or guest.root)
    if not foreign:
        match_directory_sizes(guest)


def get(name: str) -> Guest:
    """The guest for a Debian suite, for "aarch64" or for the path of a kit, built on first use."""
    if reason := obstacle():
        raise HarnessError(reason)
    kit = Path(name).resolve() if Path(name, "base").is_file() else None
    if name == "aarch64":
        architecture, base, foreign = AARCH64, roots.cross_root(), roots.arm_root()
    else:
        suite = (kit / "base").read_text().strip() if kit else name
        architecture, base, foreign = X86_64, roots.debian_root(suite), None
    sources = base.name + (foreign.name if foreign else "")
    key = digest(sources, roots.kit_key(kit) if kit else HARNESS / "mend-systemtap")

    def make(home: Path) -> None:
        print(f"preparing the {name} guest's disk", file=sys.stderr)
        build(Guest(home, architecture), base, kit, foreign)

    home = once(CACHE / "guests" / f"{kit.name if kit else name}-{key}", make)
    arguments = (kit / "qemu-args").read_text() if kit and (kit / "qemu-args").exists() else ""
    return Guest(home, architecture, tuple(shlex.split(arguments, comments=True)))
