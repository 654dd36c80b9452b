# SPDX-License-Identifier: GPL-2.0-or-later
"""What a device said of a request's commands. The words are those of SPC-5 and NVMe 1.4."""

import pytest
from lib.capture import ALL_HOOKS, COMMAND_HOOK, Kind, Layer, Mode
from lib.conversion import convert
from lib.operations import Operations
from lib.scene_builder import MS, PAGE, US, Stage

EIO = 5
CHECK_CONDITION = 2


@pytest.fixture
def s():
    return Stage(layers=Layer.ALL | Layer.DRIVER, hooks=ALL_HOOKS | COMMAND_HOOK)


def read(s, *answers, error=0):
    """A direct read that is issued again after each answer, but for the last if it fails."""
    c, start, place = s.capture, s.now, {"sector": 800, "size": PAGE}
    bio = c.bio_queue(start + US, s.app, owner="user", **place)
    request = c.rq_issue(start + US, bios=[bio], **place)
    for number, answer in enumerate(answers, 1):
        s.now += MS
        c.command(s.now, request, **answer)
        if not error or number < len(answers):
            c.block(Kind.RQ_REQUEUE, s.now, id=request, **place)
            c.rq_issue(s.now + US, id=request, bios=[bio], **place)
    s.now += MS
    c.rq_complete(s.now, id=request, error=error, **place)
    c.call(
        start,
        s.now + US,
        s.app,
        "pread64",
        s.data,
        offset=0,
        size=PAGE,
        mode=Mode.DIRECT,
        result=-error or PAGE,
    )


@pytest.mark.parametrize(
    "answer, words",
    [
        (
            dict(status=CHECK_CONDITION, sense=0x044400),
            "READ(10): hardware error, internal target failure (sense 4/44/00)",
        ),
        (
            dict(status=CHECK_CONDITION, sense=0x0C7F01, opcode=0x7F),
            "opcode 0x7f: error (sense c/7f/01)",
        ),
        (dict(status=0x0F0000, opcode=0x88), "READ(16): transport failed (host byte 0x0f)"),
        (dict(status=0x18), "READ(10): reservation conflict (status 0x18)"),
        (dict(nvme=True, opcode=2, status=0x4080), "Read: LBA out of range (status 0x80)"),
    ],
)
def test_an_error_has_the_devices_words(s, stap2chakra, answer, words):
    read(s, dict(status=CHECK_CONDITION, sense=0x062900), answer, error=EIO)
    (finding,) = s.diagnosis(stap2chakra)["findings"]
    assert finding["kind"] == "io-errors" and f"sda reported {words}." in finding["evidence"]


@pytest.mark.parametrize(
    "answer, reported",
    [
        (dict(timed_out=True), True),
        (dict(status=0x28), False),
        (dict(status=CHECK_CONDITION, sense=0x062900), False),
    ],
)
def test_a_retry_that_succeeds_is_a_finding_unless_it_is_routine(
    s, stap2chakra, tmp_path, answer, reported
):
    read(s, answer)
    found = [finding["evidence"] for finding in s.diagnosis(stap2chakra)["findings"]]
    assert ["only after an error or a timeout" in text for text in found] == [True] * reported
    reads = convert(s.save(tmp_path)).summary["devices"][0]["read"]
    assert [reads[key] for key in ("count", "errors", "failed_commands", "timeouts")] == [
        1,
        0,
        1,
        reported,
    ]


def test_of_endless_retries_the_first_and_the_last_are_kept(s, stap2chakra, tmp_path):
    read(s, *(dict(status=8, queue=number) for number in range(40)))
    request = Operations(stap2chakra, s.save(tmp_path)).one("block")
    assert [command["queue"] for command in request["commands"]] == [*range(15), 39]
