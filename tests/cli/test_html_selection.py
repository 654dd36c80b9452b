# SPDX-License-Identifier: GPL-2.0-or-later
"""Selections in the HTML page, against the summary under the same filters."""

import json
import random
import subprocess
from pathlib import Path

import pytest
from lib.browser import SETTLE
from lib.capture import ALL_HOOKS, RPC_HOOKS, Layer, Opf, Range, dev
from lib.page import check_selection, rows, run_command, shown, tiles
from lib.scene_builder import MS, PAGE, US, Scene, sector_of

DATA = Path(__file__).parents[1] / "data"
EXAMPLE = DATA / "example.iot", "--mount=/srv"


def address(browser):
    return browser.evaluate("location.hash")


@pytest.mark.parametrize(
    "arguments, table, name",
    [
        (EXAMPLE, "processes", "sqlite3 (pid 160)"),
        (EXAMPLE, "groups", "dd"),
        (EXAMPLE, "files", "/srv/orders.db-journal (40 files of this name)"),
        (EXAMPLE, "files", "/srv/checkpoint.bin, once /srv/checkpoint.tmp"),
        (EXAMPLE, "devices", "sim0"),
        ((DATA / "example.iot",), "mounts", "/srv (ext4)"),
        ((*EXAMPLE, "--by=thread", "--from=0.3s", "--to=3s"), "groups", "sqlite3"),
        ((*EXAMPLE, "--group=db=*.db", "--group=db=*-journal"), "groups", "db"),
        ((DATA / "el8.iot", "--path=/mnt"), "devices", "dm-0 (stacked)"),
        ((DATA / "pytorch/train.iot", "--path=/mnt"), "groups", "pt_data_worker"),
    ],
)
def test_a_subject_and_then_a_time_agree_with_the_summary(browser, page, arguments, table, name):
    browser.open(page(*arguments))
    everything = tiles(browser)
    browser.click(f"#{table} a", name)
    check_selection(browser)
    chosen = tiles(browser)
    browser.drag("#chart-reasons", 0.1, 0.2, 0.33 if "el8" not in str(arguments) else 0.45)
    check_selection(browser)
    assert "from=" in address(browser) or "to=" in address(browser)
    assert everything["Calls"] >= chosen["Calls"] >= tiles(browser)["Calls"] > 0


@pytest.mark.parametrize(
    "chart, touch",
    [("reasons", True), ("throughput", False), ("iops", True), ("heat", False), ("offsets", True)],
)
def test_any_chart_selects_by_mouse_or_by_touch(browser, page, chart, touch):
    browser.open(page(*EXAMPLE), width=390)
    browser.drag(f"#chart-{chart}", 0.33, touch=touch)
    assert " s to " in browser.texts(f"[data-chart={chart}] .readout")[0] and not address(browser)
    browser.drag(f"#chart-{chart}", 0.33, 0.4, 0.44, touch=touch)
    whole = check_selection(browser)
    assert "fdatasync" in whole["syscalls"] and "ioctl" not in whole["syscalls"]
    assert not [text for text in browser.texts("#slow summary") if "access.log, 200" in text][1:]


def test_the_keyboard_alone_reads_and_selects(browser, page):
    browser.open(page(*EXAMPLE), view="at=time")
    browser.press("Tab")
    for _ in range(50):
        browser.press("ArrowRight")
    first = browser.texts("#time .readout")[0]
    for _ in range(3):
        browser.press("ArrowRight", shift=True)
    last = browser.texts("#time .readout")[0]
    browser.press("Enter")
    assert "queued" in first and "journal" in first
    assert address(browser) == f"#from={first.split()[0]}&to={last.split()[3]}"
    assert browser.evaluate("document.activeElement.id") == "chart-reasons"
    check_selection(browser)


def test_the_view_is_in_the_address(browser, page):
    def view():
        return shown(browser, "#selection a, #files td, .call[open] summary, [aria-current=true]")

    path = page(*EXAMPLE)
    browser.open(path)
    whole = view()
    browser.click("#processes a", "sqlite3 (pid 160)")
    of_process = view()
    browser.type("#from", "1.03")
    browser.type("#to", "2")
    browser.press("Enter")
    browser.click(".tabs a", "Disks")
    browser.click("#files button", "Syncs")
    browser.type("#find-files", "orders")
    browser.evaluate("document.querySelector('#slow summary').click()")
    narrow, link = view(), address(browser)
    assert "1.024 s to 2 s ✕" in narrow and whole != of_process != narrow

    browser.load("Page.reload")
    assert view() == narrow
    for steps, expected in (-2, of_process), (-1, whole), (3, narrow):
        browser.evaluate(f"new Promise(done => (onhashchange = done, history.go({steps})))")
        browser.evaluate(SETTLE)
        assert view() == expected
    browser.open(path, view=link[1:])
    assert view() == narrow


def test_back_returns_to_the_row_and_a_bad_time_is_refused(browser, page):
    browser.open(page(*EXAMPLE), view="call=3166")
    browser.click("nav a", "Findings")
    browser.evaluate("document.querySelector('#files a').focus()")
    browser.press("Enter")
    assert browser.evaluate("document.activeElement.textContent").startswith("/srv/checkpoint.bin")
    assert not [text for text in browser.texts("#slow summary") if "access.log" in text]
    browser.evaluate("new Promise(done => (onhashchange = done, history.back()))")
    browser.evaluate(SETTLE)
    assert (
        0 < browser.evaluate("document.getElementById('files').getBoundingClientRect().top") < 900
    )
    before = address(browser)
    browser.type("#from", "2")
    browser.type("#to", "2")
    browser.press("Enter")
    assert address(browser) == before


@pytest.mark.parametrize("view", ["file=9999&process=-1&group=x", "from=x&to=1e99", "%&at=<b>"])
def test_an_address_that_makes_no_sense_selects_all(browser, page, view):
    browser.open(page(*EXAMPLE), view=view)
    assert not browser.texts("#selection") and tiles(browser)["Calls"] > 2000


def test_a_shared_request_counts_once_for_each_owner_and_once_for_all(browser, page):
    s = Scene()
    tasks, files = [s.process("a"), s.process("b")], [s.file("/x"), s.file("/y")]
    pages = [(tasks[0], files[0], 0), (tasks[1], files[0], PAGE), (tasks[1], files[1], 0)]
    for task, file, offset in pages:
        s.write(task, file, offset)
    ranges = [Range(files[0], 0, 2 * PAGE), Range(files[1], 0, PAGE)]
    s.capture.request(s.now, s.now + MS, s.process("kworker/0:1", kernel=True), opf=Opf.WRITE,
                      sector=sector_of(files[0], 0), size=3 * PAGE, ranges=ranges)  # fmt: skip
    browser.open(page(s))
    for table, name, count in ("", "", 3), ("processes", "b (pid 101)", 2), ("files", "/y", 1):
        if table:
            browser.click(f"#{table} a", name)
            check_selection(browser)
        assert [(r["Requests"], r["Bytes"]) for r in rows(browser, "devices")] == [
            (1, count * PAGE)
        ]


def test_rpcs_follow_the_selection(browser, page):
    s = Scene(layers=Layer.ALL | Layer.METADATA | Layer.NFS, hooks=ALL_HOOKS | RPC_HOOKS)
    s.capture.mount(1, "/data", dev(0, 50), "nfs4", "filer:/export", client=1)
    file = s.file("/data/shard", "nfs4", dev=dev(0, 50))
    for name, count in ("few", 2), ("many", 5):
        task = s.process(name)
        for _ in range(count):
            s.capture.rpc(s.now + US, s.now + 3 * MS, task, "GETATTR", file)
            s.call(task, "fstat", file, 4 * MS)
    browser.open(page(s))
    assert [(r["Mount"], r["Count"]) for r in rows(browser, "rpcs")] == [("/data (nfs4)", 7)]
    browser.click("#groups a", "few")
    assert [(r["RPC"], r["Count"]) for r in rows(browser, "rpcs")] == [("GETATTR", 2)]


def test_where_the_page_is_coarse_it_says_so_and_gives_the_command(browser, page, tmp_path):
    """100 processes use 100 files at random: too much for fine columns by both."""
    s, dice = Scene(frame_bytes=60000), random.Random(1)
    tasks = [s.process(f"p{i}") for i in range(100)]
    files = [s.file(f"/f{i}") for i in range(100)]
    for _ in range(60000):
        s.call(dice.choice(tasks), "pread64", dice.choice(files), 99 * US, offset=0, size=PAGE)
    browser.open(page(s), view="from=2.048&to=2.112")
    assert not browser.texts("#totals .caveat")
    check_selection(browser)
    browser.click("#processes a", "p7 (pid 107)")
    (caveat,) = browser.texts("#files .caveat")
    assert "so they cover" in caveat
    command = browser.texts("#files .caveat code")[0]
    run_command(command.replace("closer.html", str(tmp_path / "closer.html")))
    browser.open(tmp_path / "closer.html")
    whole = json.loads(run_command(command.replace("report --html=closer.html", "summary")))
    assert {r["File"]: r["Read"] for r in rows(browser, "files")} == {
        file["path"]: file["read_bytes"] for file in whole["files"]
    }
    assert 0 < tiles(browser)["Calls"] < 30


@pytest.mark.parametrize("name", [b"/a b/$(touch x)'`;\"", b"/\x1b[2J\n\xff!", b"/-" + b"n" * 900])
def test_a_command_finds_the_file_whatever_its_name(browser, page, stap2chakra, tmp_path, name):
    s = Scene()
    app = s.process("app")
    s.write(app, s.file(name), 0)
    s.write(app, s.file("other"), 0, 2 * PAGE)
    browser.open(page(s), view="file=2")
    command = browser.texts("#totals code")[-1]
    shell = 'stap2chakra() { printf "%s\\0" "$@"; }; ' + command
    words = subprocess.check_output(["sh", "-c", shell], cwd=tmp_path, text=True).split("\0")
    assert command.isprintable() and not (tmp_path / "x").exists()
    (file,) = json.loads(stap2chakra(*words[:-1]).stdout)["files"]
    assert file["write_bytes"] == tiles(browser)["Written by calls"] == PAGE


def test_an_anonymized_page_names_neither_its_capture_nor_its_filters(page):
    text = page(*EXAMPLE, "--group=db=*orders*", "--comm=sqlite3", "--anonymize").read_text()
    assert not [word for word in ("example.iot", "/srv", "orders", "sqlite3") if word in text]
