# SPDX-License-Identifier: GPL-2.0-or-later
"""With the sched layer, each instant of a call has its reason, and a wait its holders."""

import json

import pytest
from lib import summary
from lib.capture import ALL_HOOKS, SCHED_HOOKS, Kind, Layer, Mode, Opf, Task, dev
from lib.conversion import convert
from lib.operations import Operations
from lib.scene_builder import JOURNAL_THREAD, MIB, MS, PAGE, SECOND, US, Stage, findings

IO_WAIT, CPU_LIMIT, STILL = 1, 2, 4
FIFREEZE, FITHAW = 0xC0045877, 0xC0045878
DM = dev(253, 0)
SLEEP = "__schedule schedule "
INODE_LOCK = SLEEP + "rwsem_down_write_slowpath ext4_buffered_write_iter vfs_write"
PAGE_WAIT = SLEEP + "io_schedule folio_wait_bit_common "
TRUNCATING = PAGE_WAIT + "folio_wait_writeback truncate_inode_pages_range ext4_setattr"
DIRECT = SLEEP + "schedule_timeout io_schedule_timeout __iomap_dio_rw"
FROZEN = SLEEP + "percpu_rwsem_wait __percpu_down_read vfs_write"


@pytest.fixture
def s():
    return Stage(layers=Layer.ALL | Layer.SCHED | Layer.METADATA, hooks=ALL_HOOKS | SCHED_HOOKS)


@pytest.fixture
def run(stap2chakra, tmp_path):
    return lambda s, *args: stap2chakra(*args, s.save(tmp_path)).stdout


@pytest.fixture
def calls(stap2chakra, tmp_path):
    return lambda s, **fields: Operations(stap2chakra, s.save(tmp_path)).select("call", **fields)


def reasons(call):
    return {reason: ns for reason, ns in call["reasons_ns"].items() if ns}


def chain(sleep):
    return [(h["comm"], h["syscall"], h["obstacle"], h["link"]) for h in sleep["holders"]]


def sleep_in_write(s, functions, took=600 * MS, task=None, **facts):
    """A write that runs for 1 us before its sleep, and 1 us after it."""
    s.capture.away(s.now + US, s.now + US + took, task or s.app, functions, **facts)
    s.call(task or s.app, "write", s.data, took + 2 * US, size=PAGE, offset=0)


# Stacks of several kernels, innermost first.
@pytest.mark.parametrize(
    "functions, obstacle",
    [
        (INODE_LOCK, "inode_lock"),
        ("rwsem_down_read_failed call_rwsem_down_read_failed down_read xfs_ilock [xfs]", "inode_lock"),
        ("schedule_preempt_disabled __mutex_lock_slowpath mutex_lock ext4_file_write", "inode_lock"),
        ("rwsem_down_write_slowpath down_write xfs_vn_update_time [xfs] file_modified", "inode_lock"),
        ("rwsem_down_read_slowpath down_read walk_component.part.0 path_lookupat", "directory_lock"),
        ("__mutex_lock.constprop.0 __fdget_pos ksys_write", "position_lock"),
        ("rwsem_down_write_slowpath down_write_killable vm_mmap_pgoff", "mapping_lock"),
        ("__mutex_lock some_driver [other] ext4_file_write_iter", "kernel_lock"),
        ("locks_lock_inode_wait __do_sys_flock", "file_lock"),
        (FROZEN, "freeze"),
        ("__sb_start_write mnt_want_write", "freeze"),
        ("percpu_rwsem_wait __percpu_down_read ext4_writepages", "kernel_lock"),
        ("__bio_queue_enter blk_mq_submit_bio", "frozen_queue"),
        ("jbd2_log_wait_commit [jbd2] ext4_evict_inode", "commit"),
        ("jbd2_log_wait_commit __jbd2_log_wait_for_space start_this_handle", "journal_space"),
        ("io_schedule blk_mq_get_tag __flush_batch jbd2_log_do_checkpoint", "journal_space"),
        ("xlog_grant_head_wait [xfs] xlog_grant_head_check xfs_log_reserve", "journal_space"),
        ("wait_transaction_locked add_transaction_credits", "transaction"),
        ("io_schedule bit_wait_io __wait_on_bit do_get_write_access", "journal_buffer"),
        (TRUNCATING, "writeback"),
        ("io_schedule bit_wait_io wait_on_page_bit truncate_inode_pages_range", "writeback"),
        (PAGE_WAIT + "folio_wait_writeback __filemap_fdatawait_range xfs_setattr_size", "writeback"),
        ("__inode_dio_wait inode_dio_wait nfs_start_io_read [nfs]", "server"),
        (PAGE_WAIT + "folio_wait_writeback __filemap_get_folio ext4_da_write_begin", "stable_page"),
        ("io_schedule blk_mq_get_tag __blk_mq_alloc_requests", "tags"),
        ("io_schedule get_request blk_queue_bio", "tags"),
        ("io_schedule rq_qos_wait wbt_wait", "writeback_throttling"),
        ("io_schedule rq_qos_wait blkcg_iolatency_throttle", "io_cost"),
        ("schedule_timeout io_schedule_timeout balance_dirty_pages.isra.22", "host_dirty_limit"),
        ("io_schedule blk_mq_get_tag shrink_node try_to_free_pages", "host_memory"),
        ("reclaim_throttle shrink_node try_to_free_mem_cgroup_pages", "memory_max"),
        (PAGE_WAIT + "__folio_lock_or_retry do_swap_page", "swap"),
        ("rpc_wait_bit_killable [sunrpc] __rpc_execute [sunrpc]", "server"),
        ("schedule_timeout wait_for_completion_killable nfs_file_direct_write [nfs]", "server"),
        ("request_wait_answer [fuse] fuse_simple_request [fuse]", "daemon"),
        ("msleep ll_something [lustre] a b c __iomap_dio_rw", "unknown"),
    ],
)  # fmt: skip
def test_a_stack_gives_its_obstacle(s, calls, functions, obstacle):
    sleep_in_write(s, functions)
    [call] = calls(s)
    [sleep] = call["sleeps"]
    assert (sleep["obstacle"], sleep["duration_ns"]) == (obstacle, 600 * MS)
    assert reasons(call) == {"cpu": 2 * US, sleep["reason"]: 600 * MS}
    assert call["breakdown_ns"]["other"] == call["duration_ns"]


@pytest.mark.parametrize(
    "functions", ["xfs_buf_iowait [xfs] xfs_alloc_read_agfl xfs_vm_writepages", "inode_dio_wait"]
)
def test_a_truncate_that_waits_for_other_io_does_not_wait_for_writeback(s, calls, functions):
    sleep_in_write(s, f"{SLEEP}{functions} xfs_setattr_size [xfs]")
    [call] = calls(s)
    assert "page_writeback" not in reasons(call)


def test_a_journal_that_is_emptied_on_purpose_is_not_full(s, run):
    checkpoint = "io_schedule bit_wait_io __wait_on_buffer jbd2_log_do_checkpoint [jbd2] "
    sleep_in_write(s, checkpoint + "jbd2_journal_flush [jbd2] ext4_freeze")
    assert "room in the journal" not in run(s, "explain") + run(s, "report")
    sleep_in_write(s, checkpoint + "__jbd2_log_wait_for_space [jbd2]")
    assert "room in the journal" in run(s, "explain")


def test_the_reasons_have_the_names_that_scripts_use(s, run):
    for functions in INODE_LOCK, FROZEN, TRUNCATING, "nfs4_delay", "fuse_get_req", "do_swap_page":
        sleep_in_write(s, functions, 3 * MS, runnable=MS)
    sleep_in_write(s, "ioc_rqos_throttle", 2 * MS)
    expected = dict.fromkeys(["lock", "frozen", "page_writeback", "network", "fuse"], 2 * MS)
    expected |= {"reclaim": 2 * MS, "io_limit": 2 * MS, "cpu_wait": 6 * MS, "cpu": 14 * US}
    whole = summary.parse(run(s, "summary"))
    for row in whole["syscalls"]["write"], whole["files"][0], whole["processes"][0]:
        assert reasons(row) == expected and None not in row["reasons_ns"].values()


def test_what_a_capture_without_the_layer_cannot_tell_is_null(run):
    s = Stage()
    s.direct(s.app, "pread64", s.data, 0)
    found = summary.parse(run(s, "summary"))["processes"][0]["reasons_ns"]
    assert {reason: ns for reason, ns in found.items() if ns is not None} == dict(
        dirty_limit=0, queued=0, data=MS, flush=0, journal=0, unexplained=2 * US
    )


def test_an_unknown_sleep_names_its_function_and_module(s, run):
    sleep_in_write(s, SLEEP + "schedule_timeout cl_sync_io_wait [obdclass] ll_file_io [lustre]")
    assert "something unknown in cl_sync_io_wait [obdclass] [unexplained]" in run(s, "explain")
    assert "cl_sync_io_wait [obdclass]" in " ".join(run(s, "report").split())


def test_a_sleep_for_io_is_split_by_its_bios_and_running_beside_them_is_cpu(s, calls):
    at = s.now
    s.request(at + US, 10 * MS, s.app, s.data, 0, PAGE, cached=False, issue=at + US + 4 * MS)
    s.capture.away(at + US + MS, at + US + 11 * MS, s.app, DIRECT, runnable=MS, flags=IO_WAIT)
    s.call(s.app, "pread64", s.data, 11 * MS + 2 * US, size=PAGE, offset=0, mode=Mode.DIRECT)
    [call] = calls(s)
    assert reasons(call) == dict(cpu=MS + 2 * US, queued=3 * MS, data=6 * MS, cpu_wait=MS)
    assert (call["breakdown_ns"]["queued"], call["breakdown_ns"]["data"]) == (4 * MS, 6 * MS)


def test_time_blocked_while_submitting_is_queued_though_the_disk_has_earlier_bios(s, calls):
    at = s.now
    s.request(at + US, 10 * MS, s.app, s.data, 0, PAGE, cached=False)
    s.capture.away(at + 2 * US, at + 2 * US + 10 * MS, s.app, "io_schedule blk_mq_get_tag")
    s.call(s.app, "pread64", s.data, 10 * MS + 3 * US, size=MIB, offset=0, mode=Mode.DIRECT)
    assert reasons(calls(s)[0]) == dict(cpu=3 * US, queued=10 * MS)


def test_a_commits_flush_is_still_a_flush(s, calls):
    at = s.now + US
    s.capture.commit_wait(at, s.app, 1)
    s.capture.commit_start(at, JOURNAL_THREAD, 1)
    s.capture.flush(at + 3 * MS, at + 10 * MS, JOURNAL_THREAD)
    s.capture.commit_end(at + 10 * MS, JOURNAL_THREAD, 1)
    s.capture.away(at, at + 10 * MS, s.app, "jbd2_log_wait_commit ext4_sync_file")
    s.call(s.app, "fsync", s.data, 10 * MS + 2 * US)
    assert reasons(calls(s)[0]) == dict(cpu=2 * US, journal=3 * MS, flush=7 * MS)


def test_reclaim_is_reclaim_whether_the_thread_runs_or_not(s, calls):
    s.capture.reclaim(s.now + MS, s.app, 2)
    s.capture.away(s.now + 2 * MS, s.now + 5 * MS, s.app, INODE_LOCK, runnable=MS)
    s.capture.reclaim(s.now + 9 * MS, s.app, 0)
    s.call(s.app, "read", s.data, 10 * MS, size=MIB, offset=0)
    [call] = calls(s)
    assert reasons(call) == dict(cpu=2 * MS, reclaim=8 * MS)
    assert {sleep["obstacle"] for sleep in call["sleeps"]} == {"memory_max"}


def test_time_after_a_loss_is_not_taken_for_running(s, calls):
    s.capture.away(s.now + US, s.now + US + MS, s.app, INODE_LOCK)
    s.capture.drop(s.now + 2 * MS, 5)
    s.call(s.app, "write", s.data, SECOND, size=PAGE, offset=0)
    [call] = calls(s)
    assert call["unsure"] and reasons(call)["cpu"] == US
    assert reasons(call)["unexplained"] == SECOND - MS - US


def rotate(s, took=600 * MS):
    """logrotate truncates the file, and wakes the application, whose write starts 1 ms later."""
    holder, at = s.process("logrotate"), s.now
    s.capture.call_path(at + 1, holder, "/srv/data")
    s.capture.away(at + US, at + took, holder, TRUNCATING, flags=IO_WAIT)
    s.capture.wake(at + took + US, holder, s.app, slept=took - MS)
    s.capture.call(at, at + took + 2 * US, holder, "truncate")
    s.now += MS
    sleep_in_write(s, INODE_LOCK, took - MS)


def test_the_chain_reads_the_same_in_every_view(s, run):
    rotate(s)
    sentence = (
        "the inode lock, held by logrotate (pid 101) in truncate, "
        "which waited for writeback of the file"
    )
    victim, holder = findings(run(s, "report"))
    assert (victim.kind, victim.cost, holder.kind) == ("lock", "599 ms", "page-writeback")
    assert victim.title == "Lock waits on /srv/data by app (pid 100), behind logrotate (pid 101)"
    assert f"write waited 599 ms for {sentence}." in victim.text
    first = json.loads(run(s, "report", "--json"))["findings"][0]
    assert (first["reason"], first["culprit"]) == ("lock", {"pid": 101, "comm": "logrotate"})
    explained = run(s, "explain", "--id", first["example_id"])
    assert "waited for the inode lock [lock, in ext4_buffered_write_iter]" in explained
    for view in explained, run(s, "report", "--html", "-"):
        assert sentence.split(", ", 1)[1] in view
    slices = json.loads(run(s, "export", "--format", "perfetto", "-o", "-"))["traceEvents"]
    [args] = [event["args"] for event in slices if event["name"] == "write"]
    assert args["reason_lock_ns"] == 599 * MS and "held by logrotate" in args["waited_for"]


def test_the_graph_has_reasons_but_no_metadata_calls(s):
    rotate(s)
    dumped = str(convert("-", input=bytes(s.capture)).graph)
    assert "reason_lock_ns" in dumped and "truncate" not in dumped


def test_intervals_and_merges_add_reasons_up(s, run, stap2chakra, tmp_path):
    rotate(s)
    rotate(s)
    lines = map(json.loads, run(s, "summary", "--interval", "1s").splitlines())
    assert [line["syscalls"]["write"]["reasons_ns"]["lock"] for line in lines] == [599 * MS] * 2
    for rank in 0, 1:
        (tmp_path / f"{rank}.json").write_text(run(s, "summary", "--rank", rank))
    merged = summary.parse(stap2chakra("merge", tmp_path / "0.json", tmp_path / "1.json").stdout)
    assert merged["files"][0]["reasons_ns"]["lock"] == 4 * 599 * MS
    held = [call["sleeps"][0] for call in merged["slowest"] if call["syscall"] == "write"]
    assert [chain(sleep) for sleep in held] == [
        [("logrotate", "truncate", "writeback", "exact")]
    ] * 4


@pytest.mark.parametrize(
    "command", ["summary", "explain", "report", "dump", "dump --operations", "report --html -"]
)
def test_anonymize_hides_holders_and_both_paths(s, run, command):
    rotate(s)
    s.capture.call_path(s.now + 1, s.app, "/srv/elder")
    s.capture.call_path(s.now + 2, s.app, "/srv/newer", second=True)
    s.call(s.app, "rename", None, SECOND)
    text = run(s, *command.split(), "--anonymize")
    assert "ext4_buffered_write_iter" in text or command == "report"
    assert not [name for name in ("logrotate", "srv", "elder", "newer") if name in text]


def test_a_waiter_that_only_passes_a_lock_on_is_not_its_holder(s, calls):
    second, at = s.process("second"), s.now + 2 * MS
    rotate(s)
    s.capture.wake(s.now - 2 * US, s.app, second, slept=s.now - 3 * US - at)
    s.now, took = at, s.now - at
    sleep_in_write(s, INODE_LOCK, took, second)
    assert chain(calls(s, comm="second")[0]["sleeps"][0])[0][0] == "logrotate"


def test_a_chain_goes_through_a_commit_to_whoever_holds_that_up(s, calls):
    slow, at = s.process("slow"), s.now
    s.capture.wake(at + 90 * MS, slow, JOURNAL_THREAD, slept=89 * MS, functions="__x64_sys_ioctl")
    s.capture.away(at + MS, at + 90 * MS, JOURNAL_THREAD, "jbd2_journal_wait_updates")
    s.capture.wake(at + 100 * MS, JOURNAL_THREAD, s.app, slept=100 * MS - US)
    sleep_in_write(s, "jbd2_log_wait_commit", 100 * MS)
    assert chain(calls(s)[0]["sleeps"][0]) == [
        ("jbd2/sda-8", None, "transaction", "exact"),
        ("slow", None, None, "exact"),
    ]


def test_a_freeze_is_held_by_who_asked_for_it_and_not_by_who_thaws(s, calls):
    root, backup, admin = s.file("/srv", type="directory"), s.process("backup"), s.process("admin")
    s.call(backup, "ioctl", root, MS, flags=FIFREEZE)
    s.capture.call(s.now + 599 * MS, s.now + 601 * MS, admin, "ioctl", root, flags=FITHAW)
    s.capture.wake(s.now + 600 * MS, admin, s.app, slept=600 * MS - US)
    sleep_in_write(s, FROZEN)
    assert chain(calls(s, comm="app")[0]["sleeps"][0]) == [("backup", None, None, "exact")]


def never_wake(s, task, name, functions):
    s.capture.call_enter(s.now, task, name, s.data, size=PAGE, offset=0)
    s.capture.away(s.now + US, s.now + SECOND, task, functions, flags=STILL)
    s.now += MS
    s.capture.end_ns = 5 * SECOND


def test_a_call_that_never_wakes_says_where_it_is_stuck_and_behind_whom(s, run):
    holder = s.process("holder")
    never_wake(s, s.app, "write", INODE_LOCK)
    s.capture.call_enter(s.now - MS - 1, holder, "ftruncate", s.data)
    s.capture.away(s.now + 4 * SECOND, s.now + 4500 * MS, holder, TRUNCATING, flags=STILL)
    row = next(r for r in summary.parse(run(s, "summary"))["stuck"] if r["comm"] == "app")
    [sleep] = row["sleeps"]
    assert (sleep["function"], sleep["reason"]) == ("ext4_buffered_write_iter", "lock")
    assert chain(sleep)[0][::3] == ("holder", "inferred")
    first = json.loads(run(s, "report", "--json", "--comm", "app"))["findings"][0]
    assert (first["kind"], first["reason"], first["culprit"]["comm"]) == ("stuck", "lock", "holder")


def test_a_file_lock_is_never_stuck(s, run):
    never_wake(s, s.app, "flock", "locks_lock_inode_wait")
    assert summary.parse(run(s, "summary"))["stuck"] == []


@pytest.mark.parametrize(
    "flags, culprit, words", [(0, "hog", "nice"), (CPU_LIMIT, None, "cpu.max")]
)
def test_a_wait_for_a_cpu_has_a_culprit_unless_it_is_a_limit(s, run, flags, culprit, words):
    hog = s.process("hog")
    for _ in range(10):
        s.capture.wake(s.now + US + 10 * MS, hog, s.app, slept=0)
        sleep_in_write(s, "", 10 * MS, runnable=10 * MS, flags=flags)
    [f] = json.loads(run(s, "report", "--json"))["findings"]
    assert (f["reason"], f["cost_ns"], (f["culprit"] or {}).get("comm")) == (
        "cpu_wait",
        100 * MS,
        culprit,
    )
    assert words in f["advice"]


def test_calls_that_run_and_meet_small_waits_have_no_findings_and_no_blind_spot(s, run):
    for _ in range(100):
        s.capture.away(s.now + US, s.now + 51 * US, s.app, INODE_LOCK, runnable=20 * US)
        s.call(s.app, "write", s.data, 10 * MS, size=MIB, offset=0)
    assert "No findings." in run(s, "report")


def test_a_call_with_very_many_sleeps_counts_them_all(s, calls):
    stacks, holders = [INODE_LOCK, FROZEN, TRUNCATING], [s.process(f"p{n}") for n in range(90)]
    for n in range(900):
        at = s.now + US + n * MS
        s.capture.wake(at + 500 * US, holders[n % 90], s.app, slept=500 * US)
        s.capture.away(at, at + 500 * US, s.app, stacks[n % 3])
    s.call(s.app, "write", s.data, SECOND, size=PAGE, offset=0)
    [call] = calls(s)
    assert len(call["sleeps"]) < 64 and sum(sleep["count"] for sleep in call["sleeps"]) == 900
    assert sum(sleep["duration_ns"] for sleep in call["sleeps"]) == 450 * MS


def through_dm(s, at, bio=1, child=2):
    s.capture.disk_name(1, "dm-0", DM, bio_based=True, stacked=True)
    s.capture.bio_queue(at, s.app, sector=0, size=PAGE, id=bio, disk=DM)
    s.capture.block(Kind.BIO_REMAP, at, DM, 0, sector=800, size=PAGE, id=child, task=s.app)


@pytest.mark.parametrize("stacked", [False, True])
def test_a_bio_that_a_limit_holds_stays_its_submitters(s, run, calls, stacked):
    c, at, worker = s.capture, s.now + US, Task(7)
    c.thread(1, worker, "kworker/0:1", kernel=True)
    if stacked:
        through_dm(s, at)
    c.bio_hold(at, s.app, sector=800, size=PAGE, id=2)
    c.bio_hold(at + 50 * MS, worker, sector=800, size=PAGE, id=2)  # by the parent cgroup
    c.bio_queue(at + 300 * MS, worker, sector=800, size=PAGE, id=2)
    request = c.rq_issue(at + 300 * MS, sector=800, size=PAGE, bios=[2])
    c.rq_complete(at + 301 * MS, id=request, sector=800, size=PAGE)
    if stacked:
        c.bio_complete(at + 301 * MS, id=1, disk=DM)
    c.away(at, at + 301 * MS, s.app, DIRECT, flags=IO_WAIT)
    s.call(s.app, "pread64", s.data, 301 * MS + 2 * US, size=PAGE, offset=0, mode=Mode.DIRECT)
    assert reasons(calls(s)[0]) == dict(cpu=2 * US, io_limit=300 * MS, data=MS)
    whole = summary.parse(run(s, "summary"))
    assert [(p["comm"], p["device_read_bytes"]) for p in whole["processes"]] == [("app", PAGE)]
    assert [d["events"]["Q"] for d in whole["devices"]] == [1] * (1 + stacked)
    [f] = json.loads(run(s, "report", "--json"))["findings"]
    assert (f["kind"], f["cost_ns"], f["culprit"]) == ("io-limit", 300 * MS, None)


@pytest.mark.parametrize("limited", ["disk", "disk under dm", "dm"])
@pytest.mark.parametrize("size", [PAGE, 0], ids=["write", "flush"])
def test_held_bios_that_the_kernel_releases_with_no_queue_event(s, run, calls, limited, size):
    """As RHEL 8 does, for two threads at once. A dm device then sends no completion either."""
    c, at, worker, other = s.capture, s.now + US, Task(7), Task(101, s.app.tid)
    c.thread(1, worker, "kworker/0:1", kernel=True)
    c.thread(1, other, "app")
    c.disk_name(1, "dm-0", DM, bio_based=True, stacked=True)
    opf = Opf.WRITE | (0 if size else Opf.PREFLUSH)
    for n, task in enumerate((s.app, other)):
        upper = dict(sector=8 * n * bool(size), size=size, opf=opf, id=10 + n, disk=DM)
        lower = dict(sector=(800 + 8 * n) * bool(size), size=size, opf=opf, id=20 + n)
        held, freed = at + n, at + 300 * MS + n * US
        if limited == "dm":
            c.bio_hold(held, task, **upper)
            for _ in range(1 if size else 2):  # a flush goes to each of the table's targets
                c.block(Kind.BIO_REMAP, freed, DM, upper["sector"], **lower, task=worker)
            c.bio_queue(freed, worker, **lower)
        else:
            if limited == "disk under dm":
                c.bio_queue(held, task, **upper, owner=None if size else "unknown")
                c.block(Kind.BIO_REMAP, held, DM, upper["sector"], **lower, task=task)
                c.bio_complete(at + 301 * MS + 1, id=10 + n, disk=DM)
            c.bio_hold(held, task, **lower)
        c.block(Kind.RQ_GET, freed, **{**lower, "id": 0})
        request = dict(sector=lower["sector"], size=size, opf=Opf.WRITE, id=30 + n)
        if size:
            c.rq_issue(freed, **request, bios=[20 + n])
        c.rq_complete(at + 301 * MS, **request)
        c.away(held, at + 301 * MS + 2, task, DIRECT, flags=IO_WAIT)
    flush = dict(sector=0, size=0, opf=Opf.FLUSH | Opf.PREFLUSH, id=40)
    if not size:
        c.rq_issue(at + 300 * MS + US, **flush)
        c.rq_complete(at + 301 * MS - 1, **flush)
    start = s.now
    for task in s.app, other:
        s.now = start
        name = "pwrite64" if size else "fsync"
        s.call(task, name, s.data, 301 * MS + 2 * US, size=size, offset=0, mode=Mode.DIRECT)
    s.now += 10 * SECOND
    s.call(s.app, "read", s.data, US, size=1, offset=0)
    for call in calls(s)[:2]:
        assert call["reasons_ns"]["io_limit"] == pytest.approx(300 * MS, abs=2 * US)
        assert call["reasons_ns"]["data" if size else "flush"] == pytest.approx(MS, abs=2 * US)
    assert summary.parse(run(s, "summary"))["stuck"] == []


def test_queueing_under_a_stacked_device_reads_as_on_the_disk_itself(calls):
    s = Stage()
    c, at = s.capture, s.now + US
    through_dm(s, at)
    c.bio_queue(at, s.app, sector=800, size=PAGE, id=2)
    request = c.rq_issue(at + 7 * MS, sector=800, size=PAGE, bios=[2])
    c.rq_complete(at + 10 * MS, id=request, sector=800, size=PAGE)
    c.bio_complete(at + 10 * MS, id=1, disk=DM)
    s.call(s.app, "pread64", s.data, 10 * MS + 2 * US, size=PAGE, offset=0, mode=Mode.DIRECT)
    [call] = calls(s)
    assert reasons(call) == dict(queued=7 * MS, data=3 * MS, unexplained=2 * US)
    assert call["breakdown_ns"]["data"] == 10 * MS, "which keeps its released meaning"


def test_explain_folds_like_requests_but_keeps_apart_what_a_flush_divides(s, run):
    for n in range(20):
        at = s.now + US + (n + n // 10) * MS
        s.request(at, MS, s.app, s.data, n * MIB, PAGE, opf=Opf.WRITE | Opf.SYNC)
    s.capture.flush(s.now + US + 10 * MS, s.now + US + 11 * MS, s.app)
    s.call(s.app, "fsync", s.data, 22 * MS)
    steps = [line.split("- ")[-1].split(" [")[0] for line in run(s, "explain").splitlines()[4:]]
    assert steps == ["sda 10 x write, 40.0 KiB in all", "sda flush", steps[0]]
    assert run(s, "explain", "--unfold", "--steps", 30).count("sda write 4.00 KiB") == 20


@pytest.mark.parametrize(
    "given, whole", [("a/b", "/srv/a/b"), ("./a", "/srv/a"), (".", "/srv"), ("../x", "/srv/../x")]
)
def test_a_relative_path_starts_from_its_directory(s, calls, given, whole):
    s.capture.call_path(s.now + 1, s.app, given, directory=s.file("/srv", type="directory"))
    s.call(s.app, "unlinkat", None, MS, result=-2)
    assert [(c["path"], c["op"], c["result"]) for c in calls(s)] == [(whole, "metadata", -2)]
