# SPDX-License-Identifier: GPL-2.0-or-later
"""The graph's nodes and edges, as Google's protobuf reads them."""

import subprocess

import pytest
from lib import graph, scenes
from lib.capture import DISK, Capture, File, Kind, Mode, Opf, Task, dev
from lib.scene_builder import US
from lib.scenes import KIB, MS, READER, TABLE
from lib.training import MULTI, Job


@pytest.fixture
def convert(stap2chakra, tmp_path):
    def run(capture, *options):
        stap2chakra(capture.write(tmp_path / "run.iot"), "-o", tmp_path / "run", *options)
        return graph.read(tmp_path / "run.0.et")

    return run


def span(node):
    return node.attr["start_ns"], node.attr["start_ns"] + node.attr["duration_ns"]


def test_every_operation_of_the_schema_appears(convert):
    g = convert(scenes.database(), "--block-events", "QGIDC")
    assert {n.op for n in g.select("FS")} == set(
        "OPEN CLOSE READ WRITE PREAD PWRITE FSYNC FDATASYNC SYNC_FILE_RANGE".split()
    )
    assert {n.op for n in g.select("PAGE")} == set(
        "ADD_TO_CACHE DIRTY READAHEAD_SYNC READAHEAD_ASYNC".split()
    )
    assert {n.op for n in g.select("BLOCK")} == {"READ", "WRITE", "FLUSH"}
    assert {n.queue_event for n in g.select("BLOCK")} == set(
        "QUEUE GET INSERT DISPATCH COMPLETE".split()
    )


def test_protoc_decodes_it(convert, tmp_path):
    convert(scenes.database())
    metadata, node, *_ = graph.split((tmp_path / "run.0.et").read_bytes())

    def decode(kind, message):
        command = ["protoc", f"-I{graph.PROTO}", f"--decode=ChakraProtoMsg.{kind}", "et_def.proto"]
        return subprocess.run(command, input=message, capture_output=True, check=True).stdout

    assert b'version: "1.0.0"' in decode("GlobalMetadata", metadata)
    assert b'op: FS_OP_OPEN\n    pathname: "/srv/db/table"' in decode("Node", node)


def test_metadata_says_where_and_when(convert):
    attr = convert(scenes.database()).attr
    assert (attr["host"], attr["kernel"], attr["page_size"]) == ("testhost", "6.1.0-test", 4096)
    assert attr["start_time_unix_ns"] == 1_700_000_000_000_000_000


def test_calls_have_their_arguments_and_order(convert):
    calls = convert(scenes.database()).select("FS", os_pid=100)
    assert [
        (n.name, n.pathname, n.fd, n.offset, n.size_bytes, n.attr["result"]) for n in calls
    ] == [
        ("openat", "/srv/db/table", 3, 0, 0, 3),
        ("read", "/srv/db/table", 3, 0, 4096, 4096),
        ("pread64", "/srv/db/table", 3, 4096, 4096, 4096),
        ("close", "/srv/db/table", 3, 0, 0, 0),
        ("openat", "/srv/db/missing", -1, 0, 0, -2),
    ]
    assert calls[0].flags == 0o2000000 and span(calls[1]) == (2 * MS, 4 * MS)
    assert [n.data_deps for n in calls] == [[]] + [[n.id] for n in calls[:-1]]
    assert [n.ctrl_deps for n in calls] == [[]] * 5


def test_a_child_follows_its_parents_last_call(convert):
    g = convert(scenes.database())
    (first,), (last,) = g.select("FS", comm="helper"), g.select("FS", op="PWRITE")
    assert first.data_deps == [last.id]


def test_a_cold_read_has_its_pages_and_its_request(convert):
    g = convert(scenes.database())
    (read,) = g.select("FS", op="READ")
    assert {(n.op, n.inode, n.page_index, n.nr_pages) for n in g.descendants(read, "PAGE")} == {
        ("READAHEAD_SYNC", 11, 0, 4),
        ("ADD_TO_CACHE", 11, 0, 4),
    }
    (request,) = g.descendants(read, "BLOCK")
    assert request.has("BLOCK", op="READ", queue_event="COMPLETE", device="vda", lba=2048)
    assert request.has("BLOCK", nr_sectors=32, link="exact", inode=11)
    assert span(request) == (2 * MS + 3000, 3 * MS + 3000)


def test_pages_are_counted_in_the_hosts_size(convert):
    c = scenes.named()
    c.page_size = 64 * KIB
    c.call(MS, 2 * MS, READER, "pwrite64", TABLE, size=128 * KIB, offset=192 * KIB)
    c.page(MS + 1, READER, "dirty", TABLE, offset=192 * KIB, size=128 * KIB)
    assert [(n.page_index, n.nr_pages) for n in convert(c).select("PAGE")] == [(3, 2)]


def test_a_stage_starts_where_the_previous_chosen_one_ends(convert):
    g = convert(scenes.database(), "--block-events", "CD")
    (read,) = g.select("FS", op="READ")
    dispatch, complete = g.descendants(read, "BLOCK")
    assert (dispatch.queue_event, span(dispatch)) == ("DISPATCH", (2_003_000, 2_103_000))
    assert (complete.queue_event, span(complete)) == ("COMPLETE", (2_103_000, 3_003_000))
    assert complete.ctrl_deps == [dispatch.id]


def test_writeback_has_a_node_only_when_asked(convert):
    assert not convert(scenes.database()).select("BLOCK", lba=4112)
    (node,) = convert(scenes.database(), "--background").select("BLOCK", lba=4112)
    assert node.has("BLOCK", background=True, io_class="writeback", path="/srv/db/log", os_pid=200)


@pytest.mark.parametrize("options", [["--device", "vda"], ["--block-events", "D"]])
def test_causes_pass_through_a_bio_without_a_node(convert, options):
    c, dm = scenes.named(), dev(253, 0)
    c.disk_name(1, "dm-0", dm, bio_based=True, stacked=True)
    c.call(MS, 5 * MS, READER, "pread64", File(9, dm), size=4096, offset=0, mode=Mode.DIRECT)
    bio = c.bio_queue(2 * MS, READER, sector=8, size=4096, disk=dm)
    clone = c.new_id()
    c.block(Kind.BIO_REMAP, 2 * MS + 1, dm, 8, sector=2056, size=4096, id=clone, task=READER)
    c.bio_queue(2 * MS + 2, READER, sector=2056, size=4096, id=clone, disk=DISK)
    c.rq_complete(3 * MS, id=c.rq_issue(2 * MS + 3, sector=2056, size=4096, bios=[clone]),
                  sector=2056, size=4096)  # fmt: skip
    c.bio_complete(3 * MS + 1, id=bio, disk=dm)
    call, request = convert(c, *options).nodes
    assert (request.device, request.ctrl_deps) == ("vda", [call.id])


def test_order_passes_through_calls_that_are_filtered_out(convert):
    c = scenes.named()
    for i, file in enumerate([TABLE, scenes.LOG, scenes.LOG, TABLE], 1):
        c.call(i * MS, i * MS + 9, READER, "read", file, size=1, offset=i)
    nodes = convert(c, "--path", "*/table").nodes
    assert [(n.offset, n.data_deps, n.ctrl_deps) for n in nodes] == [(1, [], []), (4, [1], [])]


def test_other_calls_take_the_nearest_operation(convert):
    nearest = dict(readv="READ", writev="WRITE", preadv="PREAD", pwritev2="PWRITE", syncfs="FSYNC")
    c = scenes.named()
    for i, call in enumerate(nearest, 1):
        c.call(i * MS, i * MS + 9, READER, call, TABLE, size=1, offset=0)
    c.async_submit(9 * MS, READER, "write", TABLE, id=1, size=512)
    c.async_done(10 * MS, id=1, result=512)
    assert {n.attr["syscall"]: n.op for n in convert(c).nodes} == {**nearest, "io_submit": "PWRITE"}


def test_what_never_ended_is_marked(convert):
    c = scenes.named()
    c.call_enter(MS, READER, "pread64", TABLE, size=4096, offset=0, mode=Mode.DIRECT)
    c.request(2 * MS, None, READER, sector=8, size=4096)
    call, request = convert(c).nodes
    assert call.attr["incomplete"] and "result" not in call.attr
    assert request.attr["incomplete"] and request.ctrl_deps == [call.id]


def test_an_offset_that_is_not_known_is_told_from_0(convert):
    c = scenes.named()
    for time, offset in (MS, 0), (2 * MS, None):
        c.call(time, time + 1000, READER, "read", TABLE, size=100, offset=offset)
    found = [(node.offset, node.attr.get("offset_unknown")) for node in convert(c).nodes]
    assert found == [(0, None), (0, True)]


def test_a_discard_has_no_node(convert):
    c = scenes.named()
    c.request(MS, 2 * MS, READER, sector=8, size=4096, opf=Opf.DISCARD)
    c.request(3 * MS, 4 * MS, READER, sector=8, size=4096, opf=Opf.WRITE)
    assert [n.op for n in convert(c, "--background").nodes] == ["WRITE"]


def test_a_capture_without_operations_gives_one_node(convert):
    assert [(n.type, n.name) for n in convert(Capture()).nodes] == [
        ("METADATA_NODE", "no_operations")
    ]


def test_a_data_operation_depends_on_its_threads_previous_call(stap2chakra, tmp_path):
    job = Job()
    notes, other = job.file("/srv/notes"), Task(101, 100)
    job.call(job.trainer, "read", notes, US, size=1)
    with job.span(MULTI):
        job.load(job.worker(), job.file("/srv/sample"), "/srv/sample", cold=True)
    job.call(other, "read", notes, US, size=2)
    job.call(job.trainer, "read", notes, US, size=3)
    with job.span("save", other):
        job.call(other, "write", notes, US, size=4)
    with job.span(MULTI):
        job.store("/srv/a.pt")
    options = "--kineto", job.save_profile(tmp_path), "--kineto-span=checkpoint=save"
    stap2chakra(job.save(tmp_path), *options, "--checkpoint=*.pt", cwd=tmp_path)
    g = graph.read(tmp_path / "scene.0.et")
    assert [
        (node.name, [g.by_id[id].size_bytes for id in node.data_deps if g.by_id[id].level])
        for node in g.select(type="DATA_OP_NODE")
    ] == [(MULTI, [1]), ("save", [2]), (MULTI, [3]), ("checkpoint", [3])]
    assert all(node.duration_micros for node in g.select(type="DATA_OP_NODE"))


def test_one_whose_thread_has_no_earlier_node_follows_the_last_call_to_end(stap2chakra, tmp_path):
    job = Job()
    sample, first, second = job.file("/srv/sample"), job.worker(), job.worker()
    job.capture.call(job.now, job.now + 3 * MS + US, second, "read", sample, size=2)
    job.call(first, "read", sample, 3 * MS - US, size=1)
    job.store("/srv/a.pt")
    stap2chakra(job.save(tmp_path), "--checkpoint=*.pt", cwd=tmp_path)
    g = graph.read(tmp_path / "scene.0.et")
    (node,) = g.select(op="CHECKPOINT")
    assert [g.by_id[id].size_bytes for id in node.data_deps] == [1]
