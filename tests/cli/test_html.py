# SPDX-License-Identifier: GPL-2.0-or-later
"""report --html: the data that the page carries, and what headless Chromium makes of it."""

import json
import os
import re

import pytest
from lib import browser as chromium
from lib.capture import Layer, Opf, dev
from lib.scene_builder import KIB, MIB, MS, PAGE, SECOND, US, Scene

CHARTS = {"throughput", "iops", "heat", "offsets", "histogram", "waterfall", "flow"}


@pytest.fixture(scope="module")
def chrome(tmp_path_factory):
    if not chromium.program():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    tab = chromium.Browser(tmp_path_factory.mktemp("profile"))
    yield tab
    tab.close()


@pytest.fixture
def browser(chrome):
    """Whatever a test does, the page logs nothing and loads nothing but itself."""
    yield chrome
    chrome.evaluate("0")
    assert chrome.complaints == [] and len(chrome.requests) == 1


@pytest.fixture
def page(stap2chakra, tmp_path):
    def make(scene, *args):
        stap2chakra("report", scene.save(tmp_path), "--html", tmp_path / "report.html", *args)
        return tmp_path / "report.html"

    return make


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def charts(browser):
    nodes = "document.querySelectorAll('[data-chart]')"
    return set(browser.evaluate(f"[...{nodes}].map(node => node.dataset.chart)"))


@pytest.fixture
def busy():
    """Reads 20 MiB and 9 KiB in 23 requests; writes 40 KiB of data and 40 KiB of journal."""
    s = Scene()
    db, scan = s.process("db"), s.process("scan")
    wal, table, index = s.file("/db/wal"), s.file("/db/table"), s.file("/db/index")
    for i in range(10):
        s.write(db, wal, i * PAGE)
        s.fsync(db, wal, offset=i * PAGE, data=MS, journal=(6 + i) * MS, flush=2 * MS)
    for i in range(20):
        s.miss(scan, table, i * MIB, MIB, wait=3 * MS)
    for i in range(3):
        s.direct(db, "pread64", index, i * MIB, 3 * KIB, wait=100 * US)
    return s


def test_the_charts_add_up_to_the_workload(page, busy):
    data = data_of(page(busy))
    disk, calls = data["sources"]
    read, write, flush, _ = disk["series"]
    assert (disk["name"], calls["name"]) == ("sda", "Calls")
    assert (sum(read["bytes"]), sum(write["bytes"])) == (20 * MIB + 9 * KIB, 80 * KIB)
    assert [sum(series["counts"]) for series in (read, write, flush)] == [23, 20, 10]
    assert sum(sum(column[1:]) for column in disk["heat"]) == 53 and len(disk["points"]) == 43
    assert [sum(series["counts"]) for series in calls["series"]] == [23, 10, 10, 0]
    # Six bins to a decade from 100 ns: 100 us begins the 18th, and 3 ms lies in the 26th.
    assert {i: n for i, n in enumerate(read["latency"]) if n} == {18: 3, 26: 20}


def test_a_request_lies_in_the_column_of_its_end_however_often_columns_merge(page):
    s = Scene()
    app, file = s.process("app"), s.file("/f")
    ends = [2 * MS, 40 * MS, 3 * SECOND, 900 * SECOND]
    for end in ends:
        s.request(end - MS, MS, app, file, 0, PAGE)
    data = data_of(page(s))
    expected = [0] * data["time"]["columns"]
    for end in ends:
        expected[end // data["time"]["column_ns"]] += 1
    assert data["sources"][0]["series"][0]["counts"] == expected and len(expected) > 100


def test_devices_beyond_the_limit_still_count_towards_all_disks(page):
    s = Scene()
    app = s.process("app")
    for minor in range(600):
        s.capture.request(MS, 2 * MS, app, sector=8, size=PAGE, disk=dev(8, minor))
    data = data_of(page(s))
    disks = data["sources"][-1]
    assert (disks["name"], sum(disks["series"][0]["counts"])) == ("All disks", 600)
    assert data["devices_omitted"] == 592


def links_of(page):
    flow = data_of(page)["flow"]
    labels = [node["label"] for node in flow["nodes"]]
    return {(labels[k["from"]], labels[k["to"]]): k["bytes"] for k in flow["links"]}


def test_bytes_flow_from_processes_through_files_to_devices(page, busy):
    routes = [("scan", "/db/table", 20 * MIB), ("db", "/db/index", 9 * KIB)]
    routes += [("db", "/db/wal", 40 * KIB), ("db", "(journal)", 40 * KIB)]
    assert links_of(page(busy)) == {
        **{(process, file): size for process, file, size in routes},
        **{(file, "sda"): size for _, file, size in routes},
    }


def test_files_beyond_the_heaviest_share_a_node(page):
    s = Scene()
    app = s.process("app")
    for i in range(1, 21):
        s.miss(app, s.file(f"/f{i}"), 0, i * PAGE)
    links = links_of(page(s))
    assert links["app", "/f13"] == 13 * PAGE
    assert links["app", "(other files)"] == sum(range(1, 13)) * PAGE


def test_every_chart_is_drawn(browser, page, busy):
    browser.open(page(busy))
    assert charts(browser) == CHARTS
    assert browser.texts(".finding h3") == [
        "Journal commits dominate syncs of /db/wal by db (pid 100)"
    ]
    assert browser.texts("summary > :nth-child(2)")[:2] == ["18 ms", "17 ms"]
    assert len(browser.texts("details[open] .step")) == 3
    unpainted = """[...document.querySelectorAll('[role=img]')].filter(chart =>
        ![...chart.querySelectorAll('.fill, .heat, .ribbon, .dots')].some(n => n.getBBox().width))"""
    assert browser.evaluate(unpainted + ".length") == 0
    browser.click(".tabs button", "Calls")
    assert "sync latency" in browser.texts("[data-chart=histogram] h3")


def test_pointing_at_a_chart_gives_its_figures(browser, page, busy):
    browser.open(page(busy))
    point = """(chart => {
        const picture = document.querySelector(`[data-chart=${chart}] svg`);
        const box = picture.querySelector('.fill.flush').getBoundingClientRect();
        picture.dispatchEvent(new PointerEvent('pointermove',
            {clientX: box.left + box.width / 2, clientY: box.bottom - 2}));
        return document.getElementById('tip').textContent;
    })"""
    assert browser.evaluate(point + "('histogram]:last-child [role=img')") == (
        "10 took 1.47 ms to 2.15 ms"
    )


def test_tables_sort_by_value_and_not_by_text(browser, page, busy):
    browser.open(page(busy))
    names = "[data-table=Files] td:first-child"
    browser.click("[data-table=Files] button", "Read")
    assert browser.texts(names) == ["/db/table", "/db/index", "/db/wal"]
    browser.click("[data-table=Files] button", "Read")
    assert browser.texts(names) == ["/db/wal", "/db/index", "/db/table"]
    browser.click("[data-table=Processes] button", "Written")
    assert browser.texts("[data-table=Processes] td:first-child")[0] == "db (pid 100)"


@pytest.mark.parametrize("dark", [False, True])
def test_the_theme_follows_the_system_and_the_button(browser, page, busy, dark):
    def is_dark():
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 64

    browser.open(page(busy), dark=dark)
    assert is_dark() == dark
    browser.click("#theme", "Light" if dark else "Dark")
    assert is_dark() != dark


def test_a_narrow_window_needs_no_scrolling_sideways(browser, page, busy):
    browser.open(page(busy), width=420)
    assert browser.evaluate("document.documentElement.scrollWidth") == 420


def test_an_empty_capture_makes_a_page(browser, page):
    browser.open(page(Scene()))
    assert charts(browser) == set() and "No findings." in browser.texts(".card")


def test_block_only_input_with_loss_says_both(browser, page):
    s = Scene(layers=Layer.BLOCK)
    app = s.process("app")
    for at in MS, 9 * MS:
        s.capture.request(at, at + MS, app, sector=8, size=PAGE)
    s.capture.drop(5 * MS, 3)
    browser.open(page(s))
    assert charts(browser) == CHARTS and "Slowest requests" in browser.texts("h2")
    assert "INCOMPLETE" in browser.texts("#status")[0]
    assert browser.evaluate("document.querySelector('.lost').getBBox().width") > 0


def test_the_page_is_small_with_every_list_full(browser, page):
    """Many devices, with every column and many bins in use; many files, with dear names."""
    s = Scene(frame_bytes=60000)
    app = s.process("app")
    for i in range(120):
        file = s.file(f"/{i}/" + "\U0001f4be" * 1000)
        s.fsync(app, file, journal=1900 * MS)
    for disk in range(10):
        for i in range(3100):
            end, took = (i % 200 + 1) * 32 * SECOND + i, [10, 30 * SECOND][i // 200 % 2]
            facts = {"sector": (1 << 53) + i * 8, "size": 1 << 30, "opf": Opf.WRITE}
            s.capture.request(end - took, end, app, disk=dev(8, 16 * disk), **facts)
    path = page(s)
    data = data_of(path)
    assert path.stat().st_size < 5_000_000
    assert (len(data["findings"]), len(data["slowest"]), len(data["sources"])) == (50, 20, 10)
    assert data["devices_omitted"] == 3 and 1000 < len(data["sources"][0]["points"]) <= 3000
    browser.open(path)
    assert charts(browser) == CHARTS


def test_hostile_names_stay_text(browser, page):
    name = b'</script><script>document.title="x"</script><img src=x onerror=alert(1)><!--\'\xff\n'
    s = Scene(host="<i>host")
    s.capture.disk_name(2, "<b>sda")
    app, file = s.process(b"<svg onload=a>"), s.file(b"/" + name)
    for _ in range(8):
        s.fsync(app, file, data=MS, journal=5 * MS)
    browser.open(page(s))
    shown = "/" + name[:-2].decode() + r"\xff\x0a"
    assert browser.texts("[data-table=Files] td:first-child") == [shown]
    assert browser.texts(".finding h3")[0].endswith(f"{shown} by <svg onload=a> (pid 100)")
    assert browser.evaluate("document.title") == "I/O report: <i>host"
    assert browser.texts(".tabs button")[0] == "<b>sda"
    assert len(browser.texts("script, img, [onload], h1 i, .tabs b")) == 2


def test_the_page_is_the_same_every_time_and_never_replaces_its_capture(
    page, busy, stap2chakra, tmp_path
):
    text, capture = page(busy).read_text(), busy.save(tmp_path)
    assert stap2chakra("report", capture, "--html", "-").stdout == text
    stap2chakra("report", capture, "--html", capture, status=1)
    assert capture.read_bytes() == bytes(busy.capture)
