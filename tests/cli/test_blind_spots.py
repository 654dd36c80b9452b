# SPDX-License-Identifier: GPL-2.0-or-later
"""What a capture does not show is said, with its size, and never beside "No findings"."""

import pytest
from lib.capture import ALL_HOOKS, Layer
from lib.scene_builder import MIB, MS, PAGE, US, Stage


@pytest.fixture
def s():
    return Stage()


@pytest.fixture
def spots(stap2chakra, tmp_path):
    """Those of the JSON, after checking that the text has the same."""

    def of(scene, *args):
        said = scene.diagnosis(stap2chakra, *args)
        text = " ".join(stap2chakra("report", scene.save(tmp_path), *args).stdout.split())
        assert all(spot in text for spot in said["blind_spots"])
        assert ("No findings" in text) == (not said["blind_spots"] and not said["findings"])
        return said["blind_spots"]

    return of


@pytest.mark.parametrize("copying_us, expected", [(1998, False), (2008, True)])
def test_over_a_fifth_of_the_time(s, spots, copying_us, expected):
    s.direct(s.app, "pread64", s.data, 0, wait=8 * MS)  # and 2 us of its own
    s.call(s.app, "write", s.data, copying_us * US, offset=0, size=MIB)
    start = "20% of the time in calls (2.01 ms) has no known cause. Without the sched layer, it"
    end = "The most is in write: 2.01 ms in 1 call (explain --id 3)."
    assert [(t.startswith(start), t.endswith(end)) for t in spots(s)] == [(True, True)] * expected


@pytest.mark.parametrize("unknown, expected", [(MIB, False), (MIB + PAGE, True)])
def test_over_a_fifth_of_the_bytes(s, spots, unknown, expected):
    s.direct(s.app, "pread64", s.data, 0, 4 * MIB)
    resync = s.process("md0_resync", kernel=True)
    s.capture.request(s.now, s.now + MS, resync, sector=8, size=unknown, owner="kernel")
    start = "20% of the disks' bytes (1.00 MiB) has no known cause"
    assert [t.startswith(start) for t in spots(s)] == [True] * expected


@pytest.mark.parametrize("source", ["disk", "server", "cache"])
def test_major_faults(s, spots, source):
    s.capture.page(s.now, s.app, "fault", s.data)
    if source != "cache":
        s.capture.page(s.now + US, s.app, "add", s.data, size=MIB)
    if source == "disk":
        s.request(s.now + 2 * US, 50 * MS, s.app, s.data, 0, MIB)
    expected = [True] * (source != "cache")
    assert [t.startswith("Major faults") and "1.00 MiB" in t for t in spots(s)] == expected


@pytest.mark.parametrize(
    "settings, blind_spot",
    [
        ({"layers": Layer.ALL ^ Layer.PAGE}, "page layer was off"),
        ({"layers": Layer.ALL ^ Layer.JOURNAL}, "journal layer was off"),
        ({"layers": Layer.ALL ^ Layer.BLOCK}, "has no requests"),
        ({"hooks": ALL_HOOKS ^ 1 << 13}, "throttling could not be observed"),
        ({"hooks": ALL_HOOKS ^ 1 << 12}, "mapped files could not be observed"),
        ({"ended": False}, "incomplete: no end record"),
    ],
)
def test_what_could_not_be_looked_for(spots, settings, blind_spot):
    assert [blind_spot in t for t in spots(Stage(**settings))] == [True]


def test_one_blind_spot_does_not_hide_another(spots):
    assert len(spots(Stage(layers=Layer.ALL ^ Layer.PAGE ^ Layer.JOURNAL, ended=False))) == 3


def test_findings_past_the_limit_are_counted(s, stap2chakra):
    for i in range(53):
        s.write(s.app, s.file(f"/srv/{i}/f"), 0, pause=100 * MS)
    said = s.diagnosis(stap2chakra)
    assert len(said["findings"]) == 50 and "3 more were dropped" in said["blind_spots"][0]
