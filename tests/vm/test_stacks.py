# SPDX-License-Identifier: GPL-2.0-or-later
"""Ground truth on storage stacks: each page that two writers wrote is found again on the disks."""

import collections
import re
import subprocess
from pathlib import Path

import pytest
from lib.guest import diskstats_change
from lib.summary import row
from lib.traced import Traced
from vm.harness.qemu import DUAL_PORT_NVME

MIB, PAGE = 1 << 20, 4096

# What stacks.sh has each process write and then read, in a file of its name.
WRITERS = {"/mnt/t/one/one": 2 * MIB, "/mnt/t/three/three": 6 * MIB}

PLAIN = "xfs-nvme", "ext4-linear", "xfs-raid0"
ADDING = "ext4-raid5", "xfs-raid10", "xfs-thin", "ext4-thinsnap", "ext4-snapshot"
CASES = *PLAIN, *ADDING, "ext4-loop", "xfs-loopdirect", "btrfs-btrfs"
ROOT_DISK = "vdc"


@pytest.fixture(scope="module")
def btrfs_image(guest, tmp_path_factory):
    """The guests have no mkfs.btrfs. RHEL 7 cannot mount all that it makes by default."""
    home = tmp_path_factory.mktemp("btrfs")
    mkfs = "mkfs.btrfs -q" + (" -R ^free-space-tree" if guest.is_rhel7 else "")
    script = f"truncate -s 320M btrfs.img; {mkfs} btrfs.img; tar -Scf btrfs.tar btrfs.img"
    subprocess.run(["sh", "-ec", script], cwd=home, check=True, stdout=subprocess.DEVNULL)
    return home / "btrfs.tar"


@pytest.fixture(scope="module")
def out(guest, btrfs_image):
    steps = [f"trace_stack {case.replace('-', ' ')}" for case in CASES]
    return guest.run(
        "\n".join([". $IN/stacks.sh", *steps, "trace_reuse"]),
        files=[Path(__file__).with_name("stacks.sh"), btrfs_image],
        qemu_args=DUAL_PORT_NVME,
        timeout_s=1500,
    )


class Run(Traced):
    def __init__(self, stap2chakra, out, case):
        super().__init__(stap2chakra, out / f"{case}.iot")
        self.out, self.case = out, case
        self.top = (out / f"{case}.top").read_text().strip()
        self.devices = [d for d in self.summary["devices"] if d["name"] != ROOT_DISK]
        self.found = {}
        for line in (out / f"{case}.pages").read_text().splitlines():
            disk, sector, path, offset = line.split()
            self.found[disk, int(sector)] = path, int(offset)

    def bottom_requests(self):
        requests = self.operations.select("block", bottom=True)
        return [op for op in requests if op["device"] != ROOT_DISK and op["size_bytes"]]

    def bottom_pages(self):
        """Each page that a disk moved: its request, share and offset in that, and what is there."""
        for op in self.bottom_requests():
            disk = re.sub(r"c\d+n", "n", op["device"])  # a path's sectors are its namespace's
            for share in op["shares"]:
                for at in range(0, share["size_bytes"], PAGE):
                    sector = op["sector"] + (share["request_offset"] + at) // 512
                    yield op, share, at, self.found.get((disk, sector))

    def counted(self, name, op, first, last):
        change = diskstats_change(self.out, name, f"{self.case}-{first}", f"{self.case}-{last}")
        return change[f"{op}_sectors"] * 512

    def bottom_bytes(self):
        return sum(moved(device) for device in self.devices if not device["stacked"])


def moved(device):
    return device["read"]["bytes"] + device["write"]["bytes"]


def names_a_writers_data(share):
    return share["path"] in WRITERS and share["class"] in ("syscall", "writeback")


MARKS = {"ext4-linear": pytest.mark.not_on("trixie")}


@pytest.fixture(scope="module", params=[pytest.param(c, marks=MARKS.get(c, ())) for c in CASES])
def run(request, stap2chakra, out):
    if not (out / f"{request.param}.iot").exists():
        pytest.skip("the guest's kernel lacks the driver")
    return Run(stap2chakra, out, request.param)


def test_each_device_moved_what_the_kernel_counted(run, guest):
    """The first and last counts are from outside the capture, and the others from inside it."""
    assert run.top in (device["name"] for device in run.devices)
    for device in run.devices:
        name = device["name"]
        for op, number in ("read", 0), ("write", 1):
            least, most = run.counted(name, op, 1, 2), run.counted(name, op, 0, 3)
            # md linear and NVMe multipath may count nothing. Linux 5.10 counts a bio of dm or md
            # again when it comes back to the rest of it, after a split or a flush.
            if device["stacked"] and (not most or guest.version < (6, 1)):
                queued = run.events("bio_queue", dev=device["dev"])
                least = most = sum(e["size"] for e in queued if e["opf"] & 0xFF == number)
            assert least <= device[op]["bytes"] <= most, (name, op)


def need_marked_trees(run, guest):
    if run.case == "btrfs-btrfs" and guest.is_rhel7:
        pytest.skip("this kernel's Btrfs does not mark its trees as metadata")


def test_the_bytes_of_the_disks_are_attributed_once(run, guest):
    need_marked_trees(run, guest)
    attribution = run.summary["attribution"]
    disks = [device for device in run.summary["devices"] if not device["stacked"]]
    assert sum(attribution.values()) == sum(map(moved, disks))
    assert attribution["unknown_bytes"] <= 0.05 * run.bottom_bytes()
    top = row(run.devices, name=run.top)
    assert top["stacked"] == (run.case != "btrfs-btrfs")
    assert top["read"]["incomplete"] == top["write"]["incomplete"] == 0


def test_every_bio_ends(run):
    """One that did not would be reported as stuck. An array may be at work when the capture ends."""
    last_read = run.operations.select("call", op="read", comm="three")[-1]
    unended = run.operations.select("block", incomplete=True)
    assert not [op for op in unended if op["start_ns"] < last_read["start_ns"]]
    assert not run.summary["caps"]


def test_no_exact_share_is_wrong(run):
    for op, share, at, truth in run.bottom_pages():
        if share["link"] == "exact" and (truth or names_a_writers_data(share)):
            assert truth and names_a_writers_data(share), (truth, op)
            assert (share["path"], share["comm"]) == (truth[0], Path(truth[0]).name), (truth, op)
            assert share["file_offset"] in (None, truth[1] - at), (truth, op)


def test_no_exact_cause_is_wrong(run):
    for op in run.bottom_requests():
        if all(map(names_a_writers_data, op["shares"])):
            paths = {share["path"] for share in op["shares"]}
            for call, link in run.operations.calls_above(op):
                assert link != "exact" or call["syscall"] == "sync" or call["path"] in paths, op


def test_the_files_pages_are_put_down_to_them(run, guest):
    right = collections.Counter()
    for op, share, _, truth in run.bottom_pages():
        if truth and op["op"] == "write" and not share["added_by"]:
            if (share["path"], share["comm"]) == (truth[0], Path(truth[0]).name):
                right[truth[0]] += PAGE
    most = 1.05 if guest.is_rhel7 else 1  # RHEL 7's XFS writes 48 KiB of each MiB twice
    for path, size in WRITERS.items():
        assert 0.9 * size <= right[path] <= most * size, path


def test_two_writers_get_their_shares(run, guest):
    need_marked_trees(run, guest)
    written = collections.Counter()
    for process in run.summary["processes"]:
        written[process["comm"]] += process["device_write_bytes"]
    both = written["one"] + written["three"]
    assert both >= 0.9 * sum(written.values())
    assert written["three"] / both == pytest.approx(0.75, rel=0.1)


def test_a_files_row_has_its_data_and_none_of_the_stacks(run):
    """On Btrfs the two files have the same device, inode number and generation."""
    copies = 2 if run.case == "xfs-raid10" else 1
    for path, size in WRITERS.items():
        file = row(run.summary["files"], path=path)
        assert file["write_bytes"] == size
        assert file["device_write_bytes"] == pytest.approx(copies * size, rel=0.1)


def test_stack_bytes_are_what_the_disks_moved_beyond_what_was_asked(run):
    added, total = run.summary["stack_bytes"], run.bottom_bytes()
    if run.case in PLAIN:
        assert added <= 0.001 * total  # an array's superblocks
    elif run.case in ADDING:
        beyond = total - moved(row(run.devices, name=run.top))
        assert beyond > 0.1 * total and added == pytest.approx(beyond, abs=0.05 * total)
    else:
        written = sum(d["write"]["bytes"] for d in run.devices if not d["stacked"])
        assert 0 < added <= written - sum(WRITERS.values())


def test_a_dm_number_that_is_used_again_is_another_device(stap2chakra, out):
    """So often that the kernel also uses the addresses of its structures again."""
    [number] = set((out / "reuse.numbers").read_text().replace(":", ",").split())
    devices = Traced(stap2chakra, out / "reuse.iot").summary["devices"]
    written = {d["name"]: d["write"]["bytes"] for d in devices if d["dev"] == number}
    assert written == {"dm-0": 65536} | {f"dm-0#{use}": use * 65536 for use in range(2, 9)}
