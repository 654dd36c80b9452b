# SPDX-License-Identifier: GPL-2.0-or-later
"""What SystemTap's preprocessor makes of the tapset, for a kernel's release and for arguments."""

import re
import shutil
from pathlib import Path

import pytest
from vm.harness.cache import CHECKOUT

# By the names of their aliases. The metadata layer has those of the syscall layer.
LAYERS = ["syscall", "vfs", "page", "block", "journal", "sched", "nfs", "driver"]


@pytest.fixture
def parse(guest, tmp_path):
    """Gives what `stap -p1` prints, with the guest's kernel under any release's name."""
    shutil.copytree(CHECKOUT / "tapset", tmp_path / "tapset")
    shutil.copy(CHECKOUT / "stap/iotrace.stp", tmp_path)
    script = """
        cd /iotrace && mkdir -p build/include/config && tree=/lib/modules/$1/build
        cp $tree/.config $tree/Module.symvers build && echo "$2" >build/include/config/kernel.release
        shift 2
        stap -p1 -r /iotrace/build -I tapset iotrace.stp "$@"
    """

    def run(*arguments, release=guest.release):
        argv = "sh", "-ec", script, "sh", guest.release, release, *arguments
        return guest.built.chroot(*argv, binds={"/iotrace": tmp_path})

    return run


@pytest.mark.parametrize(
    "named",
    [[], ["block"], ["journal", "vfs", "vfs"], ["page"] * 30 + ["block", "syscall"]],
    ids=["none", "one", "repeated", "thirty-two"],
)
def test_the_layers_named_as_arguments_are_built_once_each(parse, named):
    probes = re.findall(r"^probe iotrace\.(\w+)\.(\w+)", parse(*named), re.M)
    assert {layer.replace("call", "syscall") for layer, _ in probes} == {"task", *(named or LAYERS)}
    assert len(probes) == len(set(probes))


# Whether SystemTap 4.8 and older include <linux/genhd.h> for it, and it has none.
@pytest.mark.parametrize(
    "release, broken",
    [
        ("4.18.0-425.3.1.el8.x86_64", False),
        ("5.14.0-70.30.1.el9_0.x86_64", False),
        ("5.14.0-162.6.1.el9_1.x86_64", True),
        ("5.14.0-284.11.1.rt14.296.el9_2.x86_64", True),
    ],
)
def test_the_stock_alias_for_a_bios_end_is_used_wherever_it_compiles(guest, parse, release, broken):
    prefix = Path(guest.built.chroot("sh", "-c", "command -v stap")).parents[1]
    stock = guest.built.chroot("cat", f"{prefix}/share/systemtap/tapset/linux/ioblock.stp")
    tests_for_header = "STAPCONF_GENHD_H" in stock
    ours = parse("-v", release=release).split("# file tapset/block.stp")[1].split("# file ")[0]
    assert ("ioblock_trace.end" in ours) == (tests_for_header or not broken)
    assert ("ioblock_trace.end" in ours) != ('kernel.trace("block_bio_complete")' in ours)
