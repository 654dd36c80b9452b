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

# Runs a command so that its processes and mounts end with the harness, however that ends.
ISOLATED = "setpriv --pdeathsig KILL unshare --mount-proc --pid --kill-child".split()


def debian_root(suite: str) -> Path:
    """The suite's root, bootstrapped on first use."""
    if suite not in SUITES:
        raise HarnessError(f"{suite}: not {', '.join(SUITES)} or a directory with a file 'base'")
    kernel, extra = SUITES[suite]
    packages = [f"linux-image-{kernel}", f"linux-headers-{kernel}", *PACKAGES, *extra]

    def bootstrap(root: Path) -> None:
        print(f"building the {suite} guest", file=sys.stderr)
        unwanted = [f"--dpkgopt=path-exclude=/usr/share/{d}/*" for d in ("doc", "man", "locale")]
        options = ["--variant=essential", "--format=directory", "--dpkgopt=force-unsafe-io"]
        include = "--include=" + ",".join(packages)
        call(*ISOLATED, "mmdebstrap", *options, *unwanted, include, suite, root)

    return once(CACHE / "roots" / f"{suite}-{digest(*packages)}", bootstrap)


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
