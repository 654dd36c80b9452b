# SPDX-License-Identifier: GPL-2.0-or-later
"""Root directories: Debian's packages as they come, and a supplied kit laid over them."""

import sys
from pathlib import Path

from .cache import CACHE, HarnessError, call, digest, once

PACKAGES = """tiny-initramfs busybox-static kmod systemtap gcc libc6-dev make fio strace blktrace
    sqlite3 e2fsprogs xfsprogs dmsetup cryptsetup-bin mdadm util-linux fdisk mount procps
    python3-minimal nfs-kernel-server netbase iproute2 bindfs""".split()

# Each suite's kernel and extra packages. Bullseye names the kernel of its last point release,
# because its metapackages are not always downloadable.
SUITES: dict[str, tuple[str, list[str]]] = {
    "bookworm": ("cloud-amd64", ["bpftrace", "postgresql-15", "rocksdb-tools", "git"]),
    "bullseye": ("5.10.0-32-cloud-amd64", ["bpftrace"]),
    "trixie": ("cloud-amd64", ["util-linux-extra"]),
}

# The aarch64 guest is bookworm in two roots: an x86-64 one compiles, and the other is booted.
CROSS_PACKAGES = "systemtap gcc-aarch64-linux-gnu make kmod linux-kbuild-6.1".split()
ARM_PACKAGES = """linux-image-cloud-arm64 linux-headers-cloud-arm64 ?essential tiny-initramfs mawk
    busybox-static kmod systemtap-runtime fio e2fsprogs xfsprogs dmsetup mdadm fdisk mount
    procps""".split()

# The host cannot run the scripts that would set those packages up. This is all that is missed.
ARM_SETUP = """depmod -b "$1" "$(ls "$1/lib/modules")" && ln -s mawk "$1/usr/bin/awk" &&
    cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd" &&
    cp "$1/usr/share/base-passwd/group.master" "$1/etc/group" && ln -s /proc/mounts "$1/etc/mtab" &&
    mkdir "$1/srv"
"""

# Runs a command so that its processes and mounts end with the harness, however that ends.
ISOLATED = "setpriv --pdeathsig KILL unshare --mount-proc --pid --kill-child".split()


def bootstrapped(name: str, suite: str, packages: list[str], *options: str) -> Path:
    """A root with those packages, made on first use. The options go to mmdebstrap."""

    def bootstrap(root: Path) -> None:
        print(f"building the {name} root", file=sys.stderr)
        unwanted = [f"--dpkgopt=path-exclude=/usr/share/{d}/*" for d in ("doc", "man", "locale")]
        usual = ["--variant=essential", "--format=directory", "--dpkgopt=force-unsafe-io"]
        include = "--include=" + ",".join(packages)
        call(*ISOLATED, "mmdebstrap", *usual, *unwanted, *options, include, suite, root)

    return once(CACHE / "roots" / f"{name}-{digest(*packages, *options)}", bootstrap)


def debian_root(suite: str) -> Path:
    if suite not in SUITES:
        names = ", ".join([*SUITES, "aarch64"])
        raise HarnessError(f"{suite}: not {names} or a directory with a file 'base'")
    kernel, extra = SUITES[suite]
    packages = [f"linux-image-{kernel}", f"linux-headers-{kernel}", *PACKAGES, *extra]
    return bootstrapped(suite, suite, packages)


def cross_root() -> Path:
    return bootstrapped("cross", "bookworm", CROSS_PACKAGES)


def arm_root() -> Path:
    options = "--variant=extract", "--architectures=arm64", f"--extract-hook={ARM_SETUP}"
    return bootstrapped("aarch64", "bookworm", ARM_PACKAGES, *options)


def kit_key(kit: Path) -> str:
    """Changes whenever a file under the kit's root does."""
    listing = call("find", f"{kit}/root/", "!", "-type", "d", "-printf", "%P %s %T@ %l\n")
    return digest(*sorted(listing.splitlines()))


def lay_kit(kit: Path, root: Path) -> None:
    """Replace the kernel in root, a tree of hard links, by the kit's files."""
    call("rm", "-rf", root / "boot", root / "lib/modules", root / "root/.systemtap")
    for entry in (kit / "root").iterdir():
        # One top-level entry at a time, since lib may be a link to usr/lib.
        source = f"{entry}/." if entry.is_dir() else str(entry)
        call("cp", "-a", "--remove-destination", source, (root / entry.name).resolve())


def lay_arm_kernel(arm: Path, root: Path) -> None:
    """Give the cross root the other's kernel, and have its SystemTap compile for that."""
    for part in "boot", "lib/modules", "usr/src":
        call("cp", "-alT", arm / part, root / part)
    (root / "root/.systemtap").mkdir()
    (root / "root/.systemtap/rc").write_text("-a arm64 -B CROSS_COMPILE=aarch64-linux-gnu-\n")
