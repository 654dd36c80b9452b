# SPDX-License-Identifier: GPL-2.0-or-later
"""What a capture is narrowed to: a command, a running process, layers and devices."""

import pytest
from lib.summary import row
from lib.traced import Traced

pytestmark = pytest.mark.oldest_and_newest

SCRIPT = """
    make_fs ext4 $DISK1 /mnt/a
    cd /mnt/a
    mkfifo /tmp/never /tmp/start
    while :; do echo x >stranger; read -rt 0.05 <>/tmp/never || true; done &

    staprun -o $OUT/command.iot -c "$(command -v family) command" $IOTRACE_KO

    family running /tmp/start &
    family=$!
    echo $family >$OUT/target
    wait_for test -d running/ready
    trace_start $OUT/running.iot -x $family
    : >/tmp/start
    wait $family
    echo x >stranger
    trace_stop

    trace_start $OUT/filtered.iot layers=vfs,block device=$(dev_number $DISK2),1:1 target_pid=$$
    dd if=$DISK1 of=$DISK2 bs=8k skip=2 seek=5 count=3 iflag=direct oflag=direct status=none
    trace_stop

    for bad in layers=page,blok device=8:0,sda target_pid=4000000; do
        staprun -o $OUT/refused.iot $IOTRACE_KO $bad 2>>$OUT/refusals || true
        test ! -s $OUT/refused.iot
    done
"""

FAMILY = {"parent", "thread", "child", "grandchild", "later child"}


@pytest.fixture(scope="module")
def out(guest):
    return guest.run(SCRIPT)


@pytest.mark.parametrize("name", ["command", "running"])
def test_only_the_targets_family_has_calls(out, stap2chakra, name):
    run = Traced(stap2chakra, out / f"{name}.iot")
    written = {node.pathname for node in run.graph.select("FS", op="WRITE")}
    assert written == {f"/mnt/a/{name}/{member}" for member in FAMILY}
    assert run.summary["loss"]["complete"]


def test_other_layers_stay_system_wide(out, stap2chakra):
    run = Traced(stap2chakra, out / "running.iot")
    assert run.summary["capture"]["target_pid"] == int((out / "target").read_text())
    stranger = run.events("file_name", path="/mnt/a/stranger")[0]
    assert run.events("page", op="dirty", ino=stranger["ino"], dev=stranger["dev"])


def test_layers_and_devices_are_chosen_at_load(out, stap2chakra):
    run = Traced(stap2chakra, out / "filtered.iot")
    capture = run.summary["capture"]
    assert capture["layers"] == ["vfs", "block"]
    assert "vfs_read" in capture["hooks"] and "fault" not in capture["hooks"]
    assert not {e["event"] for e in run.all_events} & {"call_enter", "page", "commit_start"}
    (disk,) = run.summary["devices"]
    assert disk is row(run.summary["devices"], name="vdb") and disk["write"]["bytes"] == 3 * 8192
    transfers = [(e["op"], e["offset"], e["size"]) for e in run.events("vfs", type="block_device")]
    steps = (("read", 2), ("write", 5))
    assert transfers == [(op, (start + n) * 8192, 8192) for n in range(3) for op, start in steps]


def test_a_bad_parameter_is_refused_by_name(out):
    text = (out / "refusals").read_text()
    assert 'layer "blok" is not one of' in text
    assert 'device "sda" is not MAJOR:MINOR' in text
    assert "there is no process 4000000" in text
