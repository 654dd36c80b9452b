# SPDX-License-Identifier: GPL-2.0-or-later
"""report --html: what the page shows in headless Chromium. test_html_selection.py questions it."""

import base64
import re
import shlex
from pathlib import Path

import pytest
from lib.blktrace import Trace
from lib.capture import Layer, Mode, Opf, dev
from lib.guest import read_diskstats
from lib.page import check_examples, data_of, rows, run_command, shown, tiles, values
from lib.scene_builder import KIB, MIB, MS, PAGE, SECOND, US, Scene

CHARTS = {"reasons", "throughput", "iops", "heat", "offsets", "histogram", "waterfall", "flow"}
DATA = Path(__file__).parents[1] / "data"


def charts(browser):
    nodes = "document.querySelectorAll('[data-chart]')"
    return set(browser.evaluate(f"[...{nodes}].map(node => node.dataset.chart)"))


def readouts(browser, chart):
    """What the arrow keys read out, from the chart's left to its right."""
    return browser.evaluate(
        f"""(frame => {{
            const all = [], press = key => frame.dispatchEvent(new KeyboardEvent("keydown", {{key}}));
            for (press("Home"); frame.nextSibling.textContent !== all.at(-1); press("ArrowRight"))
                all.push(frame.nextSibling.textContent);
            return all;
        }})(document.getElementById("chart-{chart}"))"""
    )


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


def test_every_chart_is_drawn_and_adds_up_to_the_workload(browser, page, busy):
    browser.open(page(busy))
    assert charts(browser) == CHARTS
    assert browser.texts(".finding h3") == [
        "Journal commits dominate syncs of /db/wal by db (pid 100)"
    ]
    assert tiles(browser) == {
        "Calls": 43,
        "Read by calls": 20 * MIB + 9 * KIB,
        "From the cache": 0,
        "Written by calls": 40 * KIB,
        "Read from disks": 20 * MIB + 9 * KIB,
        "Written to disks": 80 * KIB,
    }
    assert values(browser, "#ended", "reason")["journal"] == sum(range(6, 16)) * MS
    unpainted = """[...document.querySelectorAll('.picture')].filter(chart =>
        ![...chart.querySelectorAll('.fill, .heat, .ribbon, .dots')].some(n => n.getBBox().width))"""
    assert browser.evaluate(unpainted + ".length") == 0
    browser.click(".tabs a", "Disks")
    used = [text for text in readouts(browser, "read") if not text.startswith("0 ")]
    assert used == ["3 took 100 µs to 147 µs", "20 took 2.15 ms to 3.16 ms"]
    assert sum(int(n) for n in re.findall(r": (\d+) ended", str(readouts(browser, "heat")))) == 53
    assert [(r["Op"], r["Requests"]) for r in rows(browser, "devices")] == [
        ("write", 20),
        ("read", 23),
        ("flush", 10),
    ]


def test_bytes_flow_from_processes_through_files_to_devices(browser, page, busy):
    browser.open(page(busy))
    assert browser.texts(".nodes > div") == [
        *("scan (pid 101) 20 MiB", "db (pid 100) 89 KiB"),
        *("/db/table 20 MiB", "/db/wal 40 KiB", "(journal) 40 KiB", "/db/index 9 KiB"),
        "sda 20.1 MiB",
    ]
    assert browser.texts(".ribbon")[:2] == ["write 40 KiB", "write 40 KiB"]


def test_a_small_log_leads_its_column_among_many_large_files(browser, page):
    s = Scene()
    app, log = s.process("app"), s.file("/srv/log/small")
    for i in range(9000):
        s.call(app, "pread64", s.file(f"/srv/big/{i}"), US, offset=0, size=MIB + i)
        if i == 3:
            s.write(app, log, 0)
            s.fsync(app, log, data=10)
    browser.open(page(s))
    found = rows(browser, "files")
    assert sum(r["Read"] for r in found) == 9000 * MIB + sum(range(9000)) and len(found) < 500
    assert found[0]["File"] == f"/srv/big/ ({9000 - len(found) + 2:,} lighter files)"
    assert found[1]["File"] == "/srv/big/8999"
    browser.click("#files th button", "To disk")
    assert shown(browser, "#files td:first-child")[0] == "/srv/log/small"
    assert "stap2chakra summary" in browser.texts("#files .aside")[0]
    browser.click("#files a", found[0]["File"])
    assert "a part of stap2chakra summary --path=/srv/big " in browser.texts("#totals")[0]


def test_a_file_that_returns_after_it_was_bundled_is_marked_and_counted_once(browser, page):
    s = Scene()
    app = s.process("app")
    files = [s.file(f"/srv/{i}") for i in range(8300)]
    for i, file in enumerate(files):
        s.call(app, "pread64", file, US + i, offset=0, size=1 + i)
    s.call(app, "pread64", files[1000], US, offset=0, size=MIB)
    browser.open(page(s))
    (late,) = [r for r in rows(browser, "files") if r["File"].startswith("/srv/1000")]
    assert (late["File"], late["Read"]) == ("/srv/1000 (partial)", MIB)
    browser.click("#files a", late["File"])
    assert "may be too low" in browser.texts("#totals .caveat")[0]


def test_slow_syncs_are_shown_beside_slower_reads(browser, page):
    s = Scene()
    app, data, log = s.process("app"), s.file("/data"), s.file("/log")
    for i in range(30):
        s.direct(app, "pread64", data, i * MIB, wait=200 * MS)
    for i in range(100):
        s.fsync(app, log, journal=(23 + i) * MS)
    browser.open(page(s))
    assert shown(browser, "#slow summary > :nth-child(2)")[-3:] == ["200 ms", "122 ms", "121 ms"]


def test_an_example_is_held_however_quick_it_was(browser, page, stap2chakra):
    """The failed write is among the quickest calls of its kind, file, process and time."""
    s = Scene()
    app, file = s.process("app"), s.file("/f")
    for i in range(40):
        s.direct(app, "pwrite64", file, i * MIB, wait=5 * MS)
        if i == 20:
            s.direct(app, "pwrite64", file, 7 * PAGE, wait=10, error=5)
    for i in range(6000):
        s.call(app, "pread64", s.file(f"/{i % 3000}"), MS + i, offset=0, size=PAGE)
    browser.open(page(s))
    browser.click("[data-kind=io-errors] a", "Its example")
    (text,) = shown(browser, ".call[open]")
    assert "at byte 28672" in text and "FAILED: Input/output error" in text
    assert 0 < browser.evaluate("document.activeElement.getBoundingClientRect().top") < 900


def test_a_file_is_one_row_however_often_it_was_made_or_renamed(browser, page):
    browser.open(page(DATA / "example.iot"))
    names = [r["File"] for r in rows(browser, "files")]
    journal = "/srv/orders.db-journal (40 files of this name)"
    assert [name for name in names if "journal" in name] == [journal]
    assert names.index(journal) < names.index("/srv/orders.db")
    for name in "checkpoint.tmp", "CHECKPOINT.bin":
        browser.type("#find-files", name)
        assert shown(browser, "#files td:first-child") == [
            "/srv/checkpoint.bin, once /srv/checkpoint.tmp"
        ]
        browser.type("#find-slow", name)
        assert shown(browser, "#slow summary > :nth-child(2)")[0] == "1.15 s"
    browser.click("[data-kind=frozen] a", "/srv/access.log")
    assert shown(browser, "#files td:first-child") == ["/srv/access.log"]


def test_a_call_has_its_chain_of_holders_and_groups_have_a_table(browser, page):
    browser.open(page(DATA / "example.iot", "--group", "db=*.db*"))
    browser.click("[data-kind=frozen] a", "Its example")
    assert "frozen file system, held by fsfreeze" in shown(browser, ".call[open] summary")[0]
    assert shown(browser, ".call[open] .holder")[0].startswith("held by fsfreeze (pid 164)")
    assert "--group=db=*.db*" in shlex.split(browser.texts("#origin code")[1])
    assert {r["Group"]: r["Syncs"] for r in rows(browser, "groups")}["db"] == 120
    assert rows(browser, "mounts")[0]["Mount"] == "/srv (ext4)"


def test_a_stacked_device_that_is_chosen_alone_has_its_bytes(browser, page, stap2chakra):
    before, after = (
        read_diskstats(DATA / f"el8.{n}.diskstats")["dm-0"] for n in ("before", "after")
    )
    browser.open(page(DATA / "el8.iot", "--device", "dm-0"))
    for title, way in ("Read from disks", "read_sectors"), ("Written to disks", "write_sectors"):
        assert tiles(browser)[title] == (after[way] - before[way]) * 512
    text = stap2chakra("report", DATA / "el8.iot", "--device", "dm-0").stdout
    assert "Disks:   read 5.00 MiB and wrote 3.12 MiB" in text
    assert "--device=dm-0" in browser.texts("#origin code")


def blktrace(tmp_path, actions):
    t = Trace()
    for i in range(50):
        for delay, action in enumerate(actions):
            t.event(i * MS + delay * US, action, "W", sector=i * 8, size=PAGE, pid=100 + i % 2)
    t.write_set(tmp_path / "sda")
    return tmp_path / "sda"


def test_blktrace_has_processes_by_pid_and_says_what_it_cannot_know(browser, page, tmp_path):
    browser.open(page(blktrace(tmp_path, "QGDC")))
    assert rows(browser, "processes") == [
        {"Process": f"pid {pid}", "From disk": 0, "To disk": 25 * PAGE} for pid in (100, 101)
    ]
    assert tiles(browser) == {"Requests": 50, "Read from disks": 0, "Written to disks": 50 * PAGE}
    assert "cannot tell calls, files" in browser.texts("#totals")[0]
    assert "Slow requests" in browser.texts("h2") and "pid 100 100 KiB" in browser.texts(
        ".nodes div"
    )


def test_completions_alone_have_no_latency(browser, page, tmp_path):
    browser.open(page(blktrace(tmp_path, "C")))
    text = browser.texts("main")[0]
    assert tiles(browser)["Written to disks"] == 50 * PAGE and "p50" not in browser.texts("th")
    assert "latency is unknown" in text and not re.search(r"\b0 ns", text)
    assert "100% of the reads and writes of devices (50)" in browser.texts("#blind-spots")[0]


def test_queue_events_alone_have_no_bytes(browser, page, tmp_path, stap2chakra):
    browser.open(page(blktrace(tmp_path, "Q")))
    assert tiles(browser)["Written to disks"] is None
    assert rows(browser, "devices") == [
        {"Device": "8,0", "Op": "write", "Requests": 0, "Unfinished": 50}
    ]
    text = " ".join(stap2chakra("report", tmp_path / "sda").stdout.split())
    assert "wrote an unknown amount; 50 requests for 200 KiB did not end" in text


def test_a_checkpoint_that_was_never_synced_leads_to_its_table(browser, page):
    browser.open(page(DATA / "pytorch/train.iot", "--checkpoint", "*.pt"))
    assert browser.texts(".finding h3")[0].startswith("A checkpoint was never synced")
    browser.click(".finding a", "The saves")
    assert "NEVER SYNCED" in browser.evaluate("document.activeElement.textContent")


@pytest.mark.parametrize(
    "options, view",
    [
        ([], "from=1.024&to=1.088"),
        (["--from=1.4s", "--to=1.81s"], ""),  # in which all end
        (["--from=1.1s", "--to=1.2s"], ""),  # in which none does
    ],
)
@pytest.mark.parametrize("source", ["call", "request"])
def test_long_writes_have_the_rate_at_which_they_ran(browser, page, options, view, source):
    """48 writes of 1 MiB, all from 1 s to 1.8 s."""
    s = Scene()
    file = s.file("/f")
    for i in range(48):
        task = s.process("writer")
        s.request(SECOND, 800 * MS, task, file, i * MIB, MIB, cached=False, opf=Opf.WRITE)
        s.capture.call(SECOND - 1, 1800 * MS + 1, task, "pwrite64", file, size=MIB, offset=i * MIB,
                       mode=Mode.DIRECT)  # fmt: skip
    browser.open(page(s, *options), view=f"{view}&source={source}")
    rates = [text.split(": ")[1] for text in readouts(browser, "throughput")]
    assert len(rates) > 10 and set(rates[:-1]) == {"write 60 MiB/s"}
    assert {text.split(": ")[1] for text in readouts(browser, "reasons")[:-1]} == {"data 48"}


def test_a_hang_shows_where_no_call_ends(browser, page):
    s = Scene()
    app, file = s.process("app"), s.file("/f")
    s.now = SECOND
    s.fsync(app, file, journal=8 * SECOND)
    browser.open(page(s), view="from=2.048&to=4.096")
    assert tiles(browser)["Calls"] == 0
    assert values(browser, "#pending", "reason")["journal"] == pytest.approx(3096 * MS, rel=1e-5)
    assert shown(browser, "#slow summary > :nth-child(2)")[0] == "8 s"
    assert {r["File"]: r["In progress"] for r in rows(browser, "files")} == pytest.approx(
        {"/f": 3096 * MS}
    )
    assert b"fsync /f: 8.00 s" in run_command(browser.texts("#slow code")[1])


@pytest.mark.parametrize("to", ["1.5s", "4s"])
def test_a_closer_look_keeps_the_call_in_progress_and_its_reason(browser, page, to):
    """By the second time, it is stuck."""
    s = Scene()
    s.now = SECOND
    s.fsync(s.process("app"), s.file("/f"), journal=8 * SECOND)
    browser.open(page(s, "--from=1.2s", f"--to={to}"))
    assert next(iter(values(browser, "#pending", "reason"))) == "journal"
    assert any(text.startswith("fsync /f") for text in browser.texts("#slow summary"))


def test_a_request_that_was_never_issued_is_queued(browser, page):
    s = Scene(layers=Layer.BLOCK)
    s.capture.bio_queue(MS, s.process("app"), sector=8, size=PAGE)
    s.capture.disk_name(5 * SECOND, "sdb", dev(8, 16))
    browser.open(page(s))
    browser.click(".finding a", "Its example")
    assert list(values(browser, ".call", "reason")) == ["queued"]


def test_file_systems_at_one_place_are_one_row(browser, page):
    s = Scene(layers=Layer.ALL | Layer.METADATA)
    app = s.process("app")
    for minor, fs_type in (1, "ext4"), (2, "xfs"):
        s.capture.mount(s.now, "/mnt", dev(8, minor), fs_type, f"/dev/sda{minor}")
        s.write(app, s.file("/mnt/f", fs_type, dev=dev(8, minor)), 0)
    browser.open(page(s))
    assert [(r["Mount"], r["Calls"]) for r in rows(browser, "mounts")] == [
        ("/mnt (several types)", 2)
    ]


def test_tables_sort_by_value_and_not_by_text(browser, page, busy):
    browser.open(page(busy))
    names = "#files td:first-child"
    browser.click("#files button", "Read")
    assert browser.texts(names) == ["/db/table", "/db/index", "/db/wal"]
    browser.click("#files button", "Read")
    assert browser.texts(names) == ["/db/wal", "/db/index", "/db/table"]


@pytest.mark.parametrize("dark", [False, True])
def test_the_theme_follows_the_system_and_each_colour_has_one_meaning(browser, page, busy, dark):
    def is_dark():
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 64

    browser.open(page(busy), dark=dark)
    assert is_dark() == dark
    colours = browser.evaluate(
        """[...data.reasons, "read", "write", "sync", "other", "page", "failed", "stacked"].map(name =>
            getComputedStyle(document.body.appendChild(swatch(name))).backgroundColor)"""
    )
    assert len(set(colours) - {"rgba(0, 0, 0, 0)"}) == len(colours)
    assert browser.evaluate("data.reasons.filter(name => !REASON_TERMS[name])") == []
    browser.click("#theme", "Light" if dark else "Dark")
    assert is_dark() != dark


CUT = """[...document.querySelectorAll("main *:not(svg, svg *, .scroll, input)")]
    .filter(node => node.clientWidth && node.scrollWidth > node.clientWidth + 1)
    .map(node => node.outerHTML.slice(0, 100))"""
OVERPRINTED = """[...document.querySelectorAll("svg")].flatMap(chart => {
    const all = [...chart.querySelectorAll("text")].map(n => [n.textContent, n.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return all.filter(([, a], i) => all.some(([, b], j) => i < j && meet(a, b))).map(([text]) => text);
})"""


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("view", ["call=1035", "source=request&from=1.024&to=1.04"])
def test_no_name_is_cut_and_no_label_overprinted(browser, page, width, view):
    browser.open(page(DATA / "example.iot"), width=width, view=view)
    assert browser.evaluate("document.documentElement.scrollWidth") == width
    assert browser.evaluate(CUT) == browser.evaluate(OVERPRINTED) == []


def test_print_has_whole_tables(browser, page):
    browser.open(page(DATA / "example.iot"), width=720)
    assert len(shown(browser, "#files tbody tr")) == 10
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert len(shown(browser, "#files tbody tr")) == len(rows(browser, "files")) > 30
    assert browser.evaluate(CUT.replace(".scroll, ", "")) == []
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")


def test_a_saved_page_is_one_report_that_still_works(browser, page, busy, tmp_path):
    browser.open(page(busy))
    saved = tmp_path / "saved.html"
    saved.write_text("<!DOCTYPE html>" + browser.evaluate("document.documentElement.outerHTML"))
    browser.open(saved)
    assert len(browser.texts("h1")) == len(browser.texts("#files")) == 1
    browser.click("#files a", "/db/wal")
    assert tiles(browser)["Calls"] == 20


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
    assert charts(browser) == CHARTS - {"reasons"} and "INCOMPLETE" in browser.texts("#status")[0]
    assert browser.evaluate("document.querySelector('.lost').getBBox().width") > 0
    assert any("with records lost" in text for text in readouts(browser, "iops"))
    browser.drag("#chart-iops", 0.3, 0.5, 0.7)
    assert "Records were lost during this time" in browser.texts("#totals")[0]


def test_the_page_is_small_with_every_list_full(browser, page):
    """Many devices, with every column and many bins in use; many files, with dear names."""
    s = Scene(frame_bytes=60000)
    app = s.process("app")
    for i in range(500):
        file = s.file(f"/{i}/" + "\U0001f4be" * 500)
        s.fsync(app, file, journal=1900 * MS)
    for i in range(12000):
        end, took = (i % 200 + 1) * 32 * SECOND + i, [10, 30 * SECOND][i // 200 % 2]
        facts = {"sector": (1 << 53) + i * 8, "size": 1 << 30, "opf": Opf.WRITE}
        s.capture.request(end - took, end, app, disk=dev(65, i // 20), **facts)
    path = page(s)
    assert path.stat().st_size < 5_000_000 and len(data_of(path)["findings"]) == 50
    check_examples(path)
    browser.open(path, view="source=request")
    assert charts(browser) == CHARTS and len({r["Device"] for r in rows(browser, "devices")}) == 601
    assert tiles(browser)["Written to disks"] == 12000 * (1 << 30) + 500 * PAGE


def test_hostile_names_stay_text(browser, page):
    name = b'</script><script>document.title="x"</script><img src=x onerror=alert(1)><!--\'\xff\n'
    s = Scene(host="<i>host")
    s.capture.disk_name(2, "<b>sda")
    app, file = s.process(b"<svg onload=a>"), s.file(b"/" + name)
    for _ in range(8):
        s.fsync(app, file, data=MS, journal=5 * MS)
    browser.open(page(s))
    shown = "/" + name[:-2].decode() + r"\xff\x0a"
    assert browser.texts("#files td:first-child") == [shown]
    assert browser.texts(".finding h3")[0].endswith(f"{shown} by <svg onload=a> (pid 100)")
    assert browser.evaluate("document.title") == "I/O report: <i>host"
    browser.click("#devices a", "<b>sda")
    assert len(browser.texts("script, img, [onload], h1 i, .tabs b")) == 2


def test_the_page_is_the_same_every_time_and_never_replaces_its_capture(
    page, busy, stap2chakra, tmp_path
):
    text, capture = page(busy).read_text(), busy.save(tmp_path)
    assert stap2chakra("report", capture, "--html", "-").stdout == text
    stap2chakra("report", capture, "--html", capture, status=1)
    assert capture.read_bytes() == bytes(busy.capture)
