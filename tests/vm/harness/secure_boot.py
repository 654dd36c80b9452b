# SPDX-License-Identifier: GPL-2.0-or-later
"""Boot a guest under UEFI Secure Boot, with the published test key of Debian's ovmf package."""

import shutil
from pathlib import Path

from .cache import call
from .qemu import Machine

FIRMWARE = "/usr/share/OVMF/OVMF_CODE_4M.snakeoil.fd"
VARIABLES = "/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd"  # with the key enrolled
KEY = "/usr/share/ovmf/PkKek-1-snakeoil"


def enable(machine: Machine, scratch: Path, keys: Path) -> None:
    """Give the machine the firmware and a signed kernel, and write KEY.priv and KEY.der in keys."""
    private, kernel = keys / "KEY.priv", scratch / "vmlinuz"
    call("openssl", "pkey", "-in", f"{KEY}.key", "-passin", "pass:snakeoil", "-out", private)
    call("openssl", "x509", "-in", f"{KEY}.pem", "-outform", "DER", "-out", keys / "KEY.der")
    call("sbsign", "--key", private, "--cert", f"{KEY}.pem", "--output", kernel, machine.kernel)
    shutil.copy(VARIABLES, scratch / "variables.fd")
    machine.kernel = kernel
    machine.qemu_args += (
        *("-machine", "q35,smm=on"),
        *("-drive", f"if=pflash,format=raw,readonly=on,file={FIRMWARE}"),
        *("-drive", "if=pflash,format=raw,file=variables.fd"),
    )
