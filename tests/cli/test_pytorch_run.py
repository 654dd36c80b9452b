# SPDX-License-Identifier: GPL-2.0-or-later
"""A real PyTorch run, against what tests/data/pytorch/train.py is known to do."""

import gzip
import json

import pytest
from lib import graph, summary
from vm.harness.cache import CHECKOUT

RUN = CHECKOUT / "tests/data/pytorch"
EPOCH_BYTES, CHECKPOINT_BYTES, DELAY_NS = 32 * 64 * 1024, 1_052_381, 10**7
OPTIONS = """--dataloader=/mnt/samples --checkpoint=*.pt --kineto=profile.json.gz
    --kineto-span=checkpoint=save --kineto-span=checkpoint=restore""".split()


@pytest.fixture(scope="module")
def out(stap2chakra, tmp_path_factory):
    out = tmp_path_factory.mktemp("pytorch")
    assert stap2chakra("train.iot", *OPTIONS, "-o", f"{out}/", cwd=RUN).stderr == ""
    return out


def rows(out, **wanted):
    found = summary.parse((out / "train.0.summary.json").read_text())["data_ops"]
    return [row for row in found if wanted.items() <= row.items()]


def test_two_workers_read_the_samples_from_disk_and_two_more_from_memory(out):
    workers = rows(out, kind="dataloader", grouped_by="path")
    assert len({row["pid"] for row in workers}) == 4
    assert [(row["files"], row["read_bytes"], row["read_from"]) for row in workers] == [
        (16, EPOCH_BYTES // 2, source) for source in ("device", "device", "memory", "memory")
    ]
    total = json.loads((out / "train.0.summary.json").read_text())["kineto"]["workers"]
    assert (total["processes"], total["read_bytes"]) == (4, 2 * EPOCH_BYTES)
    assert total["device_read_bytes"] == total["cache_hit_bytes"] == EPOCH_BYTES


def test_only_the_first_epoch_waited_for_the_disk(out):
    events = json.loads(gzip.decompress((RUN / "profile.json.gz").read_bytes()))["traceEvents"]
    expected = [round(e["dur"] * 1000) for e in events if "DataLoaderIter" in e["name"]]
    waits = rows(out, kind="dataloader", grouped_by="span")
    assert [row["duration_ns"] for row in waits] == expected
    # The ninth wait of an epoch is the one that finds no batch.
    cold, warm = waits[:9], waits[9:]
    assert len(warm) == 9 and not any(row["device_overlap_ns"] for row in warm)
    assert sum(row["device_overlap_ns"] for row in cold) > 16 * DELAY_NS
    assert all(r["device_overlap_ns"] <= r["storage_overlap_ns"] <= r["duration_ns"] for r in waits)


@pytest.mark.parametrize("grouping", ["path", "span"])
def test_only_the_careful_save_was_durable_and_the_restore_came_from_memory(out, grouping):
    careful, plain = rows(out, kind="checkpoint", direction="write", grouped_by=grouping)
    assert careful["write_bytes"] == plain["write_bytes"] == CHECKPOINT_BYTES
    assert (careful["synced"], careful["rename_synced"], plain["synced"]) == (True, True, False)
    assert careful["device_write_bytes"] == -(-CHECKPOINT_BYTES // 4096) * 4096
    assert careful["durable_ns"] > 3 * DELAY_NS and plain["device_write_bytes"] == 0
    (restore,) = rows(out, kind="checkpoint", direction="read", grouped_by=grouping)
    assert restore["read_from"] == "memory" and restore["read_bytes"] >= 512 * 513 * 4


def test_the_graph_leads_from_a_checkpoint_to_its_flushes(stap2chakra, out):
    assert "0 faults" in stap2chakra("check", out / "train.0.et").stdout
    g = graph.read(out / "train.0.et")
    for name, flushed in ("epoch1", True), ("epoch2", False):
        (node,) = g.select(op="CHECKPOINT", direction="write", path=f"/mnt/ckpt/{name}.pt")
        assert bool(g.descendants(node, "BLOCK", op="FLUSH")) == flushed
