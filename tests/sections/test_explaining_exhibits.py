"""The charts and tables of the chapters that explain a session."""

import pytest
from pytest import approx
from support import LAB_ORDERS
from support.sessions import PLAN, START_S, Folder, assessed, prometheus_range, scrape

from analysis.drawing.plot import Band, Marks
from analysis.workbook import Workbook

CHAPTERS = ("database", "saturation", "counters", "queues", "trust", "plan")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        return Workbook(assessed(LAB_ORDERS))


def data(chapter, name=None, panel=0):
    marks = (chapter.exhibits.plots or chapter.exhibits.on_request)[0].panels[panel].marks
    return [datum for mark in marks if isinstance(mark, Marks) and name in (None, mark.name) for datum in mark.data]


@pytest.mark.parametrize("name", CHAPTERS)
def test_each_has_a_valid_chart_a_figure_and_a_table(example, name):
    chapter = getattr(example, name)
    assert chapter.chart().to_dict()["usermeta"]["loadbook"]["name"] == name
    assert chapter.figure().to_bytes("svg").startswith(b"<?xml")
    assert chapter.table().rows


@pytest.mark.parametrize("name", CHAPTERS[:5])
def test_without_evidence_there_is_a_line_and_no_chart(tmp_path, name):
    chapter = getattr(Workbook(Folder(tmp_path).run("m1", hold_ms=None, timed=False).assess()), name)
    assert chapter.chart() is None and not chapter.table().rows and chapter.answer


def test_without_statements_the_threads_are_drawn_by_what_they_wait_for(example):
    seen = [strip.x for strip in example.database.exhibits.plots[0].panels[0].marks[-1].data]
    assert (sum(seen), seen[-1]) == (19, 11)


def test_cpu_is_drawn_for_each_runs_busiest_container(tmp_path):
    series = [
        ({"__name__": "process_cpu_usage", "instance": name}, [(START_S + at, share) for at in range(0, 14, 2)])
        for name, share in (("shop", 0.8), ("mail", 0.1))
    ]
    book = Workbook(Folder(tmp_path).run("m1").write("cpu.json", prometheus_range(*series)).assess())
    assert [point.y for point in data(book.saturation)] == [approx(80)]
    assert len(book.saturation.table("saturation-cpu").rows) == 2


def test_contention_is_drawn_beside_its_control(tmp_path):
    folder = Folder(tmp_path)
    for run, conflicts in (("hot-r1", "conflicts_total 8\n"), ("control", "")):
        folder.run(run).write(f"{run}/app-before.prom", scrape(1, 1))
        folder.write(f"{run}/app-after.prom", scrape(1, 1, extra=conflicts))
    counters = Workbook(folder.assess()).counters
    assert counters.exhibits.plots[0].panels[0].y.names == ["hot", "control"]
    assert [strip.x for strip in data(counters, "control")] == [0]
    assert counters.frame().values.tolist() == [["conflicts_total", 8, 0]]


def test_a_long_backlog_is_thinned_without_losing_its_peak_or_a_rebound(tmp_path):
    depths = {1234: 5000, 4321: 7}
    rows = "".join(f"{START_S + 12 + at}\t{depths.get(at, max(0, 3000 - at))}\n" for at in range(5000))
    queues = Workbook(Folder(tmp_path).run("m1").write("m1/drain.tsv", f"time\tbacklog\n{rows}").assess()).queues
    line = data(queues, "m1")
    assert len(line) < 130 and {5000, 7} <= {point.y for point in line}
    assert [point.x for point in data(queues, "settled at zero")] == [approx(4322 / 60)]


def test_the_timeline_has_gaps_and_events_and_the_run_table_the_deviation(tmp_path):
    manifest = PLAN + "rules: {max_drain: 30s}\nevents: [{run: m2, note: Cache <b>cleared</b>.}]\n"
    book = Workbook(Folder(tmp_path, manifest).run("m1").run("m2").assess())
    (panel,) = book.trust.exhibits.plots[0].panels
    assert [(band.start, band.end) for band in panel.marks if isinstance(band, Band)] == [(12, 60)]
    assert [(strip.start, strip.x) for strip in data(book.trust, "load")] == [(2, 12), (62, 72)]
    assert [event.x for event in data(book.trust, "deviation")] == [62]
    assert "| m2 | measured | valid | Cache &lt;b&gt;cleared&lt;/b&gt;. |" in book.table().markdown()
