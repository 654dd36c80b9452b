# SPDX-License-Identifier: GPL-2.0-or-later
"""Users, cgroups and titles; the groups and filters that rest on them; and folded rows."""

import json
import re
import socket

import pytest
from lib import release, summary
from lib.capture import DISK, Layer, Opf, Task
from lib.scene_builder import KIB, MIB, MS, PAGE, Scene, Stage, findings

ID, OTHER_ID = "0123456789ab" + "c" * 52, "ba9876543210" + "d" * 52
POD = "1f2e3d4c-5b6a-4798-8a9b-0c1d2e3f4a5b"
SLICED = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice"
DB, BACKUP = "/system.slice/db.service", "/system.slice/backup.service"


@pytest.fixture
def ask(stap2chakra):
    def run(scene, command, *args):
        out = stap2chakra(command, *args, "-", input=bytes(scene.capture)).stdout.decode()
        return summary.parse(out) if command == "summary" else out

    return run


def column(whole, key):
    return {row["name"]: row[key] for row in whole["groups"] if row[key]}


@pytest.mark.parametrize(
    "path, unit, container",
    [
        ("/", None, None),
        ("/db", None, None),
        ("/system.slice/postgresql.service", "postgresql.service", None),
        ("/system.slice/system-pg.slice/pg@15-main.service", "pg@15-main.service", None),
        ("/system.slice/udevd.service/inner.service", "udevd.service", None),
        ("/user.slice/user-1000.slice/session-2.scope", "session-2.scope", None),
        ("/user.slice/user-7.slice/user@7.service/app.slice/a.service", "a.service", None),
        (f"/docker/{ID}", None, ID[:12]),
        (f"/system.slice/docker-{ID}.scope", f"docker-{ID}.scope", ID[:12]),
        (f"/machine.slice/libpod-{ID}.scope/container", f"libpod-{ID}.scope", ID[:12]),
        (f"/machine.slice/libpod-conmon-{ID}.scope", f"libpod-conmon-{ID}.scope", None),
        (f"/libpod_parent/libpod-{ID}", None, ID[:12]),
        (f"/system.slice/web.service/libpod-payload-{ID}", "web.service", ID[:12]),
        (f"/kubepods/besteffort/pod{POD}/{ID}", f"pod-{POD}", ID[:12]),
        (f"/kubepods.slice/kubepods-burstable.slice/{SLICED}/crio-{ID}.scope", f"pod-{POD}", ID[:12]),
        (f"/kubepods.slice/{SLICED}/crio-conmon-{ID}.scope", f"pod-{POD}", None),
        (f"/system.slice/containerd.service/{SLICED}:cri-containerd:{ID}", f"pod-{POD}", ID[:12]),
        (f"/docker/{OTHER_ID}/kubelet/kubepods/pod{POD}/{ID}", f"pod-{POD}", ID[:12]),
        ("/lxc.payload.web/system.slice/nginx.service", "nginx.service", "web"),
        ("/slurm/uid_1000/job_12/step_0/task_0", "slurm-job-12", "slurm-job-12"),
        ("/system.slice/slurmstepd.scope/job_12/step_batch/user", "slurm-job-12", "slurm-job-12"),
        ("/system.slice/slurmstepd.scope/system", "slurmstepd.scope", None),
    ],
)  # fmt: skip
def test_a_cgroups_path_gives_its_unit_and_container(ask, path, unit, container):
    s = Scene()
    s.write(s.process("app", uid=0, cgroup=path), s.file("/f"), 0)
    [row] = ask(s, "summary")["processes"]
    assert (row["uid"], row["cgroup"], row["unit"], row["container"]) == (0, path, unit, container)


@pytest.mark.parametrize(
    "title, name",
    [
        ("postgres: checkpointer", "postgres: checkpointer"),
        ("postgres: 15/main: background writer", "postgres: 15/main: background writer"),
        ("postgres: shop orders 10.0.0.7(51234) COMMIT", "postgres: shop"),
        ("nginx: worker process", "nginx: worker process"),
        ("/usr/bin/app --note a: b", "app"),
    ],
)
def test_a_servers_title_names_its_role(ask, title, name):
    s = Scene()
    s.write(s.process("app", uid=0, title=title), s.file("/f"), 0)
    whole = ask(s, "summary", "--by", "comm")
    assert whole["processes"][0]["title"] == title and list(column(whole, "writes")) == [name]


def test_a_title_lasts_until_an_exec(ask):
    s = Scene()
    task, file = s.process("app", uid=0, title="app: old"), s.file("/f")
    s.capture.thread(s.now, task, "app", uid=0)
    s.write(task, file, 0)
    s.capture.exec(s.now, task)
    s.write(task, file, PAGE, 2 * PAGE)
    assert column(ask(s, "summary", "--by", "comm"), "write_bytes") == {
        "app: old": PAGE,
        "app": 2 * PAGE,
    }


@pytest.fixture(scope="module")
def host():
    """The database's two threads write 4 and 16 KiB. The backup writes 64, and then 128 as another."""
    s = Scene(layers=Layer.ALL | Layer.METADATA)
    s.capture.mount(1, "/srv", DISK, "ext4", "/dev/sda")
    flusher = s.process("kworker/u2:0", kernel=True, uid=0, cgroup="/")
    db = s.process("db", uid=26, cgroup=DB)
    compactor = Task(900, db.tid)
    s.capture.thread(s.now, compactor, "db:compact", "db", uid=26, cgroup=DB)
    backup = s.process("tar", uid=0, cgroup=BACKUP)
    log, table, dump = map(s.file, ["/srv/db/wal/1", "/srv/db/base/t", "/srv/dump"])
    s.write(db, log, 0)
    s.fsync(db, log, data=MS, journal=MS, commit_bytes=8 * KIB)
    s.write(compactor, table, 0, 16 * KIB)
    s.write(backup, dump, 0, 64 * KIB)
    s.capture.thread(s.now, backup, "tar", uid=34, cgroup="/late.service")
    s.write(backup, dump, 64 * KIB, 128 * KIB)
    s.request(s.now, MS, flusher, table, 0, 16 * KIB, opf=Opf.WRITE)
    s.request(s.now, MS, flusher, dump, 0, 192 * KIB, opf=Opf.WRITE)
    return s


@pytest.mark.parametrize(
    "options, kib",
    [
        ("--by comm", {"db": 28, "tar": 192}),
        ("--by thread", {"db": 12, "db:compact": 16, "tar": 192}),
        ("--by user", {"26": 28, "0": 64, "34": 128}),
        ("--by cgroup", {DB: 28, BACKUP: 64, "/late.service": 128}),
        ("--by unit", {"db.service": 28, "backup.service": 64, "late.service": 128}),
        ("--by container", {None: 220}),
        ("--by mount", {"/srv": 220}),
        ("--by dir", {"/srv/db/wal": 12, "/srv/db/base": 16, "/srv": 192}),
        ("--by dir:2", {"/srv/db": 28, "/srv": 192}),
        ("--group log=wal --group db=/srv/db", {"log": 12, "db": 16, None: 192}),
        ("--group x=wal --group x=dump --by comm", {"x": 204, "db": 16}),
    ],
)
def test_writeback_and_commits_go_to_the_group_that_caused_them(ask, host, options, kib):
    whole = ask(host, "summary", *options.split())
    assert column(whole, "device_write_bytes") == {name: n * KIB for name, n in kib.items()}


@pytest.mark.parametrize(
    "options, kib",
    [
        ("--thread *compact", 16),
        ("--user 26", 28),
        ("--user root --user 34", 192),
        ("--cgroup /system.slice", 92),
        ("--cgroup backup.service", 64),
        ("--cgroup db.service --thread db", 12),
        ("--mount /srv/", 220),
        ("--mount /", 0),
    ],
)
def test_the_filters_keep_a_threads_writeback(ask, host, options, kib):
    rows = ask(host, "summary", *options.split())["processes"]
    assert sum(row["device_write_bytes"] for row in rows) == kib * KIB


@pytest.mark.parametrize(
    "options, writes",
    [("--thread *compact", 1), ("--user 26", 2), ("--cgroup late.service", 1), ("--mount /srv", 4)],
)
def test_the_filters_apply_to_events(ask, host, options, writes):
    assert len(re.findall("call_enter.*pwrite64", ask(host, "dump", *options.split()))) == writes
    assert "call_enter" not in ask(host, "dump", options.split()[0], "999")


def test_a_users_name_holds_only_on_its_own_host(stap2chakra, ask, host):
    refused = stap2chakra("summary", "--user", "nobody", "-", input=bytes(host.capture), status=1)
    assert b"another host" in refused.stderr
    assert re.search(r"root \(uid 0\)\n.*  uid 26\n", ask(host, "report", "--by", "user"))
    here = Scene(host=socket.gethostname())
    here.write(here.process("app", uid=65534), here.file("/f"), 0)
    assert "nobody (uid 65534)" in ask(here, "report", "--by", "user", "--user", "nobody")


@pytest.mark.parametrize("option", ["--by pid", "--by dir:0", "--by=", "--group a", "--group =a"])
def test_a_bad_key_is_refused(stap2chakra, option):
    assert "expected" in stap2chakra("summary", *option.split(), "x.iot", status=2).stderr


def test_a_released_capture_says_that_it_has_no_cgroups(stap2chakra):
    done = stap2chakra("summary", "--by", "unit", release.DATA / "el9.iot")
    assert "has no users or cgroups" in done.stderr
    assert [row["name"] for row in summary.parse(done.stdout)["groups"]] == [None]


def test_intervals_have_groups_too(stap2chakra, host):
    done = stap2chakra("summary", "--by=unit", "--interval=1ms", "-", input=bytes(host.capture))
    parts = [column(summary.parse(line), "write_bytes") for line in done.stdout.splitlines()]
    assert len(parts) > 2 and sum(part.get("db.service", 0) for part in parts) == 20 * KIB


@pytest.mark.parametrize("command", ["summary", "report", "dump", "explain", "top"])
def test_anonymizing_hides_cgroups_threads_and_titles(stap2chakra, command):
    s = Stage()
    task = s.process("secret", uid=1, cgroup=f"/secret.service/{ID}", title="secret: secret")
    s.commits(20, task=task, journal=5 * MS)
    for key in ["thread", "unit", "container", "comm"] if command[0] in "srt" else [None]:
        args = command, *(["--by", key] if key else []), "-"
        shown, hidden = (
            stap2chakra(*args, *more, input=bytes(s.capture)).stdout.decode()
            for more in ([], ["--anonymize"])
        )
        assert re.search(f"secret|{ID[:12]}", shown) and not re.search(f"secret|{ID[:12]}", hidden)


def test_a_named_group_matches_real_paths_under_anonymizing(ask, host):
    whole = ask(host, "summary", "--anonymize", "--group", "log=wal")
    assert column(whole, "device_write_bytes") == {"log": 12 * KIB, None: 208 * KIB}


@pytest.fixture
def merged(stap2chakra, host, tmp_path):
    def run(first, second, *options, status=0):
        for rank, given in enumerate([first, second]):
            args = "--rank", rank, "-o", tmp_path / f"{rank}.json", *given.split()
            stap2chakra("summary", *args, "-", input=bytes(host.capture))
        return stap2chakra("merge", *options, *sorted(tmp_path.iterdir()), status=status)

    return run


def test_a_merge_adds_groups_by_name(merged):
    whole = summary.parse(merged("--group log=wal", "--group log=wal").stdout)
    assert whole["grouped_by"] == "+log"
    assert column(whole, "device_write_bytes") == {"log": 24 * KIB, None: 416 * KIB}


def test_a_merge_takes_other_groups_from_the_rows_of_processes(merged):
    whole = summary.parse(merged("", "--by dir", "--by", "unit").stdout)
    assert column(whole, "device_write_bytes") == {
        "db.service": 56 * KIB,
        "late.service": 384 * KIB,
    }
    assert "0.json: it does not hold" in merged("", "--by dir", "--by", "dir", status=1).stderr


def test_a_merge_leaves_out_groups_that_do_not_agree(merged):
    done = merged("--by unit", "--by dir")
    assert "1.json: its groups are not those" in done.stderr
    assert summary.parse(done.stdout)["groups"] is None


def rows_of(report, heading):
    """The names in a table, with the bytes that each wrote."""
    table = report.split(f"  {heading}\n")[1].split("\n\n")[0]
    cells = [re.split(r"  +", line.strip()) for line in table.splitlines() if "  " in line]
    return {row[-1]: row[2] for row in cells}


def test_like_processes_and_files_become_one_row(ask):
    s = Scene()
    servers = [s.process("postgres", uid=26, cgroup=DB) for _ in range(12)]
    for n in range(20):
        s.write(servers[n % 12], s.file(f"/pg/pg_wal/00000001000000{n + 250:04X}"), 0, MIB)
    for n in range(3):
        s.write(s.process("postgres", uid=26, cgroup=BACKUP), s.file(f"/pg/{n}.sst"), 0, MIB)
    s.write(s.process("tar"), s.file("/pg/dump"), 0, 2 * MIB)
    report = ask(s, "report")
    assert rows_of(report, "FILE") == {
        "/pg/pg_wal/ (20 files)": "20.0 MiB",
        "/pg/*.sst (3 files)": "3.00 MiB",
        "/pg/dump": "2.00 MiB",
    }
    assert rows_of(report, "PROCESS") == {
        "postgres (12 processes) in db.service": "20.0 MiB",
        "postgres (3 processes) in backup.service": "3.00 MiB",
        "tar (pid 115)": "2.00 MiB",
    }
    assert len(rows_of(ask(s, "report", "--top", "30"), "FILE")) == 24


def test_a_build_folds_by_directory_but_what_stands_out_keeps_its_row(ask):
    s = Scene()
    for n in range(200):
        name = "".join(chr(ord("g") + int(digit)) for digit in f"{n:03}")
        s.write(s.process("cc1"), s.file(f"/src/{name[:2]}/{name}.o"), 0)
    s.write(s.process("cc1"), s.file("/src/all.o"), 0, 4 * MIB)
    s.fsync(s.process("db"), s.file("/src/slow"), journal=50 * MS)
    report = ask(s, "report")
    assert list(rows_of(report, "FILE")) == ["/src/all.o", "/src/ (200 other files)", "/src/slow"]
    assert list(rows_of(report, "PROCESS"))[:2] == ["cc1 (pid 300)", "cc1 (200 other processes)"]


def test_two_containers_with_the_same_paths_are_told_apart(ask):
    s = Stage()
    for id in ID, OTHER_ID:
        task = s.process("db", uid=0, cgroup=f"/docker/{id}", own_root=True)
        s.commits(20, s.file("/data/log"), task, journal=5 * MS)
    report = ask(s, "report")
    assert set(rows_of(report, "FILE")) == {
        f"/data/log in container {i[:12]}" for i in (ID, OTHER_ID)
    }
    found = json.loads(ask(s, "report", "--json"))["findings"]
    assert sorted(f["container"] for f in found) == [ID[:12], OTHER_ID[:12]]


def test_findings_on_like_files_are_one_and_name_the_unit(ask):
    s = Stage()
    task = s.process("db", uid=26, cgroup=DB)
    for n in range(6):
        s.commits(10 + (n == 2), s.file(f"/db/{n:06}.log"), task, journal=5 * MS)
    [found] = findings(ask(s, "report"))
    assert found.title.endswith("/db/000002.log and 5 files like it by db (pid 101) in db.service")
    [found] = json.loads(ask(s, "report", "--json"))["findings"]
    assert (found["like_it"], found["unit"], found["cost_ns"]) == (5, "db.service", 61 * 5 * MS)


def test_threads_of_one_process_do_not_crowd_each_other(stap2chakra):
    def kinds(hog_of):
        s = Stage()
        hog = hog_of(s)
        for i in range(20):
            s.direct(s.app, "pread64", s.data, i * MIB)
        s.behind(hog, 20, wait=20 * MS)
        return {f["kind"] for f in s.diagnosis(stap2chakra)["findings"]}

    def own_thread(s):
        s.capture.thread(s.now, Task(900, s.app.tid), "app:bulk", "app")
        return Task(900, s.app.tid)

    assert "contention" in kinds(lambda s: s.process("hog")) - kinds(own_thread)
