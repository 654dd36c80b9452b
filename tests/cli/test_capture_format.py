# SPDX-License-Identifier: GPL-2.0-or-later
"""iotrace-capture(5) says what the reader does."""

import json
import re
import subprocess

import pytest
from lib.capture import CONTROL, Capture, File, Kind, Task, encode, join
from lib.conversion import convert, events, run
from lib.workload import every_kind
from vm.harness.cache import CHECKOUT

PATH = CHECKOUT / "man/iotrace-capture.5"
PAGE = PATH.read_text()
APP, DATA = Task(100), File(12)


def test_the_worked_example_decodes_as_its_notes_say():
    example = PAGE.split(".SH EXAMPLE")[1].split(".SH")[0]
    data = bytes.fromhex(" ".join(re.findall(r"^(?:[0-9a-f]{2}\b ?)+", example, re.MULTILINE)))
    result = convert("-", input=data)
    assert result.loss["complete"] and not result.loss["foreign_bytes"]
    assert result.loss["records_made"] == 8
    capture = result.summary["capture"]
    assert (capture["host"], capture["kernel"], capture["systemtap"]) == ("db1", "5.14.0", "5.2")
    assert (capture["start_time"][:19], capture["page_size"]) == ("2023-11-14T22:13:20", 4096)
    enter, exit = events("-", input=data)
    thread = {"cpu": 1, "tid": 1201, "pid": 1200}
    assert enter.items() >= {**thread, "time_ns": 1000, "call": "pread64", "fd": 3}.items()
    assert enter.items() >= dict(size=4096, offset=8192, dev="8,1", ino=12, generation=7).items()
    assert exit.items() >= {**thread, "time_ns": 9000, "elapsed_ns": 8000, "result": 4096}.items()


def test_every_kind_of_record_has_its_row():
    rows = re.findall(r"^(\d+)\t([A-Z_]+)\t", PAGE, re.MULTILINE)
    assert sorted((int(number), name) for number, name in rows) == [
        (kind, kind.name) for kind in Kind
    ]


def test_a_short_block_record_repeats_the_last_sector_size_and_opf():
    header, frame, *rest = every_kind().frames()
    # RQ_GET in short with id 1; BIO_QUEUE at sector 5, of 8 sectors, writing; RQ_COMPLETE in short.
    frame.body = bytes([100, 2, 1, 1, 64, 5, 1, 10, 8, 1, 2, 105, 4, 1, 3, 0, 5])
    found = events("-", input=join([header, frame, *rest]))
    assert [(e["event"], e["id"], e["sector"], e["size"], e["opf"]) for e in found] == [
        ("rq_get", 1, 0, 0, 0),
        ("bio_queue", 2, 5, 4096, 1),
        ("rq_complete", 3, 5, 4096, 1),
    ]
    assert found[2]["error"] == 5


def values(title):
    text = PAGE.split(f".B {title}\n")[1].split(".")[0]
    return {int(number): name for number, name in re.findall(r"(\d+) (\w+)", text)}


@pytest.mark.parametrize(
    "title, key, add",
    [
        ("call", "call", lambda c, n: c.call_enter(n, APP, n)),
        ("I/O operation", "op", lambda c, n: c.vfs(n, APP, n, DATA)),
        ("page operation", "op", lambda c, n: c.page(n, APP, n, DATA)),
        ("owner", "owner", lambda c, n: c.bio_queue(n, APP, sector=0, size=512, owner=n)),
    ],
)
def test_each_listed_value_is_known_and_the_next_is_not(title, key, add):
    c, listed = Capture(), values(title)
    for number in range(len(listed) + 1):
        add(c, number)
    found = {e["time_ns"]: e[key] for e in events("-", input=bytes(c))}
    assert found.pop(len(listed), "unknown") == "unknown"
    assert found == listed


def test_the_bits_of_layers_and_hooks():
    dump = run("dump", "--json", "-", input=bytes(Capture(layers=2**32 - 1, hooks=2**64 - 1)))
    header = json.loads(dump.stdout.splitlines()[0])
    assert dict(enumerate(header["layers"])) == values("layers")
    assert dict(enumerate(header["hooks"])) == values("armed hooks")


def test_a_later_header_says_which_hooks_are_armed_now():
    first, *_ = Capture(hooks=0b01).frames()
    c = Capture(hooks=0b11)
    c.task_exit(2 * 10**9, APP)
    result = convert("-", input=join([first, *c.frames()[1:]]))
    assert result.summary["capture"]["hooks"] == [values("armed hooks")[bit] for bit in (0, 1)]


def test_an_unknown_record_of_the_control_stream_is_counted_and_stepped_over():
    frames = Capture().frames()
    assert frames[-1].cpu == CONTROL
    frames[-1].body = encode(255, 0, 7) + frames[-1].body
    frames[-1].made += 1
    assert convert("-", input=join(frames)).lost == {"unknown_records": 1}


def test_the_page_formats_without_a_warning():
    done = subprocess.run(["groff", "-t", "-man", "-Tutf8", "-ww", "-z", PATH], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
