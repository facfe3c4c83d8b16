import json
import runpy
import shutil

import pytest
import vl_convert
from support import LAB_ORDERS, ROOT
from support.raw import RECORDED, iteration

from analysis import InputError, open_session
from analysis.drawing.plot import Marks


def book_of(folder, runs):
    for name, lines in runs.items():
        (folder / name).mkdir()
        (folder / name / "samples.json").write_text(lines)
    listed = [{"id": name, "files": f"{name}/*"} for name in runs]
    (folder / "session.yml").write_text(json.dumps({"runs": listed}))
    return open_session(folder)


def marks(plot, name):
    return next(m for panel in plot.panels for m in panel.marks if isinstance(m, Marks) and m.name == name).data


def test_a_timeline_has_one_zoomable_axis_with_the_systems_series():
    book = open_session(LAB_ORDERS)
    (plot,) = book.timeline.what_if(run="m1").exhibits.plots
    panels = plot.panels
    assert len({panel.x.limits for panel in panels}) == 1
    # The database's running threads never moved in this run.
    assert [panel.y.title for panel in panels][:4] == ["Latency (ms)", "Requests per second", "Connections", "Backlog"]
    vega = vl_convert.vegalite_to_vega(book.timeline.chart().to_dict())
    assert [scale["name"] for scale in vega["scales"] if "zoom" in str(scale.get("domainRaw"))] == ["x"]
    assert book.timeline.frame().part.tolist() == ["whole run", "steady, from 5.5 s", "whole run"]
    assert len(book.raw_samples("m1").frame("order_create_ms")) == 3001
    with pytest.raises(InputError, match="Choose w1 or m1"):
        book.raw_samples("m2")


def test_a_long_run_stays_small_and_keeps_a_one_second_spike(tmp_path):
    lines = "".join(iteration(n / 2, 400 if n // 2 == 5000 else 20) for n in range(2 * 7200))
    (plot,) = book_of(tmp_path, {"soak": lines}).timeline.exhibits.plots
    assert len(marks(plot, "p95")) == 300
    assert [(datum.x, datum.y) for datum in marks(plot, "p95") if datum.y > 20] == [(5004, 400)]
    assert "worst of each 24 s" in plot.panels[-1].x.title


def test_the_benchmarks_stall_shows(tmp_path):
    generator = runpy.run_path(str(ROOT / "bench" / "raw_samples.py"))
    generator["write"](tmp_path / "samples.json", 90_000_000)
    (run,) = open_session(tmp_path).timeline.result.runs
    assert [episode.from_s for episode in run.episodes] == [generator["STALL_AT_S"]]


def test_of_many_runs_the_most_telling_is_charted_and_any_can_be(tmp_path):
    def run(number):
        return "".join(iteration(100 * number + n / 5, 50 + n * (number == 7)) for n in range(200))

    timeline = book_of(tmp_path, {f"r{number}": run(number) for number in range(4, 9)}).timeline
    (plot,), proof = timeline.exhibits.plots, timeline.exhibits.proof
    assert plot.title == proof.title == timeline.words.title == "In run r7, latency never settled"
    assert (proof.name, len(proof.panels), len(timeline.frame())) == ("timeline-proof", 1, 5)
    assert timeline.what_if(run="r8").answer.startswith("In run r8, latency was steady from the start.")
    with pytest.raises(InputError, match="'r9' has no timeline"):
        timeline.what_if(run="r9").chart()


def test_a_silence_breaks_the_line_of_latency(tmp_path):
    lines = "".join(iteration(n / 10, 20) for n in range(300) if not 100 <= n < 150)
    (plot,) = book_of(tmp_path, {"a": lines}).timeline.exhibits.plots
    pieces = [mark.data for mark in plot.panels[0].marks if isinstance(mark, Marks) and mark.name == "p95"]
    assert [(data[0].x, data[-1].x) for data in pieces] == [(0.5, 9.5), (15.5, 29.5)]


def test_a_failure_costs_this_chapter_only(tmp_path):
    shutil.copy(RECORDED / "first.json.gz", tmp_path)
    book = open_session(tmp_path)
    book.session.runs[0].raw[0].parquet.unlink()
    assert "could not be analysed" in book.timeline.answer
    with pytest.raises(InputError, match="Open the session again"):
        book.timeline.chart()


def test_without_raw_samples_there_is_nothing_to_draw(tmp_path):
    shutil.copy(RECORDED / "first-summary.json", tmp_path)
    assert open_session(tmp_path).timeline.charts() == []
