# SPDX-License-Identifier: GPL-2.0-or-later
"""Metadata calls, mapped files, NFS and devices' commands, against the kernel's own counts.

jobs.sh runs the jobs.
"""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from lib.conversion import events, run
from lib.marks import Marked
from lib.page import check_examples
from lib.traced import Traced

HERE = Path(__file__).parent
MIB = 1 << 20
TICK_NS = 10**7

# A disk whose sector 4096 cannot be read, and one that takes seconds over a write.
BAD = {
    "driver": "raw",
    "node-name": "bad",
    "file": {
        "driver": "blkdebug",
        "image": {"driver": "file", "filename": "extra.img"},
        "inject-error": [{"event": "read_aio", "sector": 4096, "errno": 5}],
    },
}
DISKS = (
    *("-blockdev", json.dumps(BAD), "-device", "nvme,serial=bad,drive=bad"),
    *("-drive", "file=shared.img,format=raw,if=none,id=slow,throttling.bps-write=80000"),
    *("-device", "nvme,serial=slow,drive=slow"),
)


@pytest.fixture(scope="module")
def out(guest):
    script = ". $IN/jobs.sh; local_jobs; nfs_jobs; device_jobs"
    files = [HERE / "stalls.sh", HERE / "jobs.sh"]
    append = "nvme_core.io_timeout=1" if guest.is_rhel7 else ""  # none for each disk
    return guest.run(script, files=files, count_instructions=True, qemu_args=DISKS, append=append)


class Jobs(Marked):
    def counted(self, name):
        """By the kernel: its pid, the time that it slept, and that in which it waited for disks."""
        elapsed, schedstat, stat = (self.out / f"{name}.waited").read_text().splitlines()
        slept_ns = int(elapsed) - sum(map(int, schedstat.split()[:2]))
        # Linux 6.12 now and then counts more than the job slept, up to the time since boot.
        return int(stat.split()[0]), slept_ns, min(int(stat.split()[41]) * TICK_NS, slept_ns)

    def row(self, name):
        pid = self.counted(name)[0]
        return next(row for row in self.json(name, "summary")["processes"] if row["pid"] == pid)

    def finding(self, name, kind):
        found = self.findings(name)
        assert kind in [f["kind"] for f in found], found
        return next(f for f in found if f["kind"] == kind)

    def check_close(self, name):
        """The calls must account for nearly all that the program's own clock saw."""
        _, pid, elapsed_ns, *_ = (self.out / f"{name}.times").read_text().split()
        calls = self.operations(name, "call", "--pid", pid)
        timed = [op for op in calls if op["syscall"] in ("unlink", "pwrite64", "close")]
        timed = [op for op in timed if re.match("/mnt|/nfs", op["path"])]
        assert sum(op["duration_ns"] for op in timed) == pytest.approx(int(elapsed_ns), rel=0.05)
        assert timed[-1]["syscall"] == "close" and timed[-1]["duration_ns"] > int(elapsed_ns) / 2


@pytest.fixture(scope="module")
def local(out):
    return Jobs(out / "jobs.iot")


@pytest.fixture(scope="module")
def nfs(out):
    return Jobs(out / "nfs.iot")


@pytest.fixture(scope="module")
def devices(out):
    return Jobs(out / "devices.iot")


def test_counts_agree_with_strace(out):
    """But for the four calls of which only some uses are recorded."""
    table = (HERE.parents[1] / "tapset/format_calls.stpm").read_text()
    names = set(re.findall(r"CALL\(\d+, \w+, (\w+), METADATA", table))
    names -= {"fcntl", "ioctl", "mmap", "madvise"}
    program, seen = {}, Counter()
    for event in events(out / "straced.iot"):
        if event["event"] == "thread":
            program[event["pid"]] = event["process_comm"]
        elif event["event"] == "call_enter" and event["call"] in names:
            seen[program[event["pid"]], event["call"]] += 1
    reports = list(out.glob("*.strace"))
    assert len(reports) >= 5
    for report in reports:
        rows = (line.split() for line in report.read_text().splitlines())
        expected = {row[-1]: int(row[3]) for row in rows if row[-1] in names}
        found = {call: count for (comm, call), count in seen.items() if comm == report.stem}
        assert expected and found == expected, report.stem


@pytest.mark.parametrize("name", ["load", "lookups", "populate", "copy", "scan", "remove"])
def test_waits_for_disks_agree_with_delay_accounting(local, name):
    reasons = local.row(name)["reasons_ns"]
    expected_ns = local.counted(name)[2]
    assert expected_ns >= 20 * TICK_NS
    assert reasons["data"] + reasons["queued"] == pytest.approx(expected_ns, rel=0.1), reasons


def test_faults_are_timed_by_themselves_or_within_their_call(local):
    assert local.row("lookups")["fault_ns"] > 0.9 * local.counted("lookups")[2]
    assert re.search(
        r"^fault /mnt/a/model, at byte \d+: .*\n.*\n  data (.+\n)+.* mmap read[ ,]",
        local.text("lookups", "explain", "--path", "model"),
        re.M,
    )
    for name, call in ("populate", "mmap"), ("copy", "write"):
        assert local.row(name)["fault_ns"] < 0.1 * local.counted(name)[2]
        slowest = local.json(name, "summary")["slowest"][0]
        assert slowest["syscall"] == call and slowest["waits"][0]["op"] == "read"


def test_a_few_bytes_that_cost_much_are_a_finding_and_a_mapping_read_whole_is_not(local):
    first = local.findings("lookups")[0]
    assert (first["kind"], first["path"]) == ("wasted-readahead", "/mnt/a/model")
    assert "MADV_RANDOM" in first["advice"]
    for name in "load", "populate", "copy":
        assert local.json(name, "report", "--json") == {"findings": [], "blind_spots": []}


@pytest.mark.parametrize(
    "name, kind, path",
    [
        ("scan", "metadata-storm", "/mnt/a/tree/"),
        ("remove", "metadata-storm", "/mnt/a/tree/"),
        ("misses", "failed-lookups", "/mnt/a/small/"),
    ],
)
def test_a_storm_is_named_by_its_directory(local, name, kind, path):
    first = local.findings(name)[0]
    assert (first["kind"], first["path"], first["pid"]) == (kind, path, local.counted(name)[0])


def test_calls_with_only_a_path_count_to_their_mount(local):
    mounts = local.json("misses", "summary")["mounts"]
    (row,) = (row for row in mounts if row["path"] == "/mnt/a")
    assert (row["type"], row["errors"]) == ("ext4", 10000) and row["source"].startswith("/dev/")


def test_a_checkpoint_written_through_a_mapping_is_a_checkpoint(local):
    """Only half of the second is synced."""
    ops = json.loads(run("summary", "--checkpoint", "*.pt", local.capture).stdout)["data_ops"]
    found = [(op["direction"], op["write_bytes"], op["synced"]) for op in ops]
    assert found == [("write", 8 * MIB, True), ("write", 8 * MIB, False)]


def test_a_last_close_takes_as_long_as_the_program_saw(local, nfs):
    local.check_close("last_close")
    nfs.check_close("close")


def mountstats(path, mount):
    """The count of each kind of RPC, and the bytes read from and written to the server."""
    (text,) = (part for part in path.read_text().split("device ") if f" on {mount} " in part)
    counts = Counter({op: int(n) for op, n in re.findall(r"^\s+([A-Z_]+): (\d+)", text, re.M)})
    counts["read"], counts["written"] = map(int, re.search(r"bytes:(.*)", text)[1].split()[4:6])
    return counts


@pytest.mark.parametrize("version", ["3", "4.2"])
def test_rpcs_and_their_bytes_equal_mountstats(out, nfs, version):
    before, after = (
        mountstats(out / f"{version}.{when}", f"/nfs{version}") for when in ("before", "after")
    )
    mounts = nfs.json(f"all{version}", "summary")["mounts"]
    (row,) = (row for row in mounts if row["path"] == f"/nfs{version}")
    found = Counter({op: rpcs["count"] for op, rpcs in row["rpcs"].items()})
    found["read"], found["written"] = row["network_read_bytes"], row["network_write_bytes"]
    assert found == after - before and found["written"] == 17 * MIB
    assert row["source"].startswith("127.0.0.1:/") and row["type"].startswith("nfs")


@pytest.mark.parametrize(
    "name", ["epoch3", "epoch4.2", "write3", "write4.2", "direct3", "direct4.2"]
)
def test_network_is_the_time_that_a_job_slept(nfs, name):
    assert nfs.row(name)["reasons_ns"]["network"] == pytest.approx(nfs.counted(name)[1], rel=0.1)


@pytest.mark.parametrize("version", ["3", "4.2"])
def test_rpcs_belong_to_their_call_or_their_dirtier(nfs, version):
    rpcs = nfs.operations(f"epoch{version}", "rpc", "--pid", nfs.counted(f"epoch{version}")[0])
    assert len(rpcs) > 50 and all(
        rpc["causes"] and rpc["version"] == int(version[0]) for rpc in rpcs
    )
    writes = nfs.operations(f"all{version}", "rpc", "--path", f"later{version}")
    writes = [rpc for rpc in writes if rpc["op"] == "WRITE"]
    assert {(rpc["comm"], rpc["class"]) for rpc in writes} == {("dirtier", "writeback")}
    assert sum(rpc["bytes_done"] for rpc in writes) == MIB
    (shard,) = (
        f
        for f in nfs.json(f"epoch{version}", "summary")["files"]
        if f["path"] == f"/nfs{version}/shard"
    )
    assert (
        shard["cache_unknown_bytes"] == 0 and shard["cache_hit_bytes"] == shard["prefetched_bytes"]
    )
    # The server shares the client's one CPU, and may well be slow.
    assert {f["kind"] for f in nfs.findings(f"write{version}")} <= {"slow-server"}


def test_a_servers_troubles_are_findings(nfs):
    assert nfs.findings("revalidate")[0]["kind"] == "revalidation-storm"
    slow = nfs.findings("slow")[0]
    assert slow["kind"] == "slow-server" and "127.0.0.1:/srv/secret" in slow["evidence"]
    assert re.search(r"averaged 5\d\.\d ms for the round trip", slow["evidence"])
    assert nfs.findings("silent")[0]["kind"] == "silent-server"
    assert nfs.finding("silent", "retransmissions")["comm"] == "cat"
    assert "had none by the end" in nfs.finding("never", "silent-server")["evidence"]
    assert nfs.finding("never", "stuck")["path"] == "/noac/tree/d1/f1"


def test_a_fuse_daemon_is_named_as_the_holder(nfs):
    assert nfs.row("fuse")["reasons_ns"]["fuse"] == pytest.approx(nfs.counted("fuse")[1], rel=0.1)
    assert nfs.finding("fuse", "slow-fuse")["culprit"]["comm"] == "bindfs"


@pytest.mark.parametrize(
    "command",
    [
        "summary",
        "report --top 99",
        "explain --slowest 999",
        "dump",
        "dump --operations",
        "export --format perfetto -o -",
        "report --html -",
    ],
)
def test_anonymizing_hides_servers_and_mounts(nfs, command):
    plain, hidden = (
        run(*command.split(), *option, nfs.capture).stdout for option in ([], ["--anonymize"])
    )
    assert b"noac" in plain and len(hidden) > 1000
    assert not re.search(rb"secret|127\.0\.0\.1|/noac|nfs4\.2|shard", hidden)


@pytest.mark.parametrize(
    "name, kind, words",
    [
        ("medium", "io-errors", "READ(10): medium error, unrecovered read error (sense 3/11/00)"),
        ("nvme", "io-errors", "Read: unrecovered read error (status 0x281)"),
        ("timeout300", "io-errors", "READ(10): timed out"),
        ("timeout2500", "stuck", "READ(10): timed out"),
    ],
)
def test_a_finding_says_what_the_device_said(devices, name, kind, words):
    assert words in devices.finding(name, kind)["evidence"]
    assert words.split(": ")[1] in devices.text(name, "explain", "--comm", "dd")


def test_an_nvme_timeout_is_counted(devices):
    rows = devices.json("nvme_timeout", "summary")["devices"]
    assert [row["name"][:4] for row in rows if row["write"]["timeouts"]] == ["nvme"]


def test_commands_that_go_well_are_recorded_only_on_request(out, devices, stap2chakra):
    assert not [op for op in devices.operations("healthy", "block") if "commands" in op]
    graph = Traced(stap2chakra, out / "commands.iot").graph
    scsi = (out / "scsi").read_text().strip()
    requests = {n.id: n for n in graph.select("BLOCK") if n.device == scsi or "nvme" in n.device}
    commands = graph.select("DEVICE")
    assert sorted(n.ctrl_deps[0] for n in commands) == sorted(requests)
    assert Counter(n.attr["command"] for n in commands) == {"READ(10)": 20, "Write": 20, "Flush": 1}
    assert {n.attr["status"] for n in commands} == {0}


def test_the_page_has_the_example_of_each_finding_on_rpcs(nfs, page):
    check_examples(page(nfs.capture))
