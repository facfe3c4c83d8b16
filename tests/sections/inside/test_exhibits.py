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
    assert [plot.name for plot in book.inside.exhibits.plots] == ["inside-run-w1", "inside-run-m1", "inside-end-to-end"]
    panels = book.inside.exhibits.plots[1].panels
    assert len({panel.x.limits for panel in panels}) == 1
    assert {"MySQL threads running", "Backlog"} < {panel.y.title for panel in panels}
    vega = vl_convert.vegalite_to_vega(book.inside.chart("inside-run-m1").to_dict())
    assert [scale["name"] for scale in vega["scales"] if "zoom" in str(scale.get("domainRaw"))] == ["x"]
    assert book.inside.frame("inside-steady").part.tolist() == ["whole run", "steady, from 5.5 s", "whole run"]
    assert len(book.raw_samples("m1").frame("order_create_ms")) == 3001
    with pytest.raises(InputError, match="Choose w1 or m1"):
        book.raw_samples("m2")


def test_a_ramp_gets_a_knee_figure(tmp_path):
    shutil.copy(RECORDED / "ramp.json.gz", tmp_path)
    assert b"held up to 38.2 iterations/s" in open_session(tmp_path).inside.figure("inside-knee-ramp").to_bytes("svg")


def test_a_long_run_stays_small_and_keeps_a_one_second_spike(tmp_path):
    lines = "".join(iteration(n / 2, 400 if n // 2 == 5000 else 20) for n in range(2 * 7200))
    (plot,) = book_of(tmp_path, {"soak": lines}).inside.exhibits.plots
    assert len(marks(plot, "median")) == 600
    assert [(datum.x, datum.y) for datum in marks(plot, "median") if datum.y > 20] == [(4998, 400)]
    assert "worst of each 12 s" in plot.panels[-1].x.title


def test_the_benchmarks_stall_shows(tmp_path):
    generator = runpy.run_path(str(ROOT / "bench" / "raw_samples.py"))
    generator["write"](tmp_path / "samples.json", 90_000_000)
    (run,) = open_session(tmp_path).inside.result.runs
    assert [stall.from_s for stall in run.stalls] == [generator["STALL_AT_S"]]


def test_of_many_runs_the_telling_ones_are_charted_and_any_can_be(tmp_path):
    def run(number):
        return "".join(iteration(100 * number + n / 5, 50 + n * (number == 7)) for n in range(200))

    inside = book_of(tmp_path, {f"r{number}": run(number) for number in range(9)}).inside
    names = [plot.name for plot in inside.exhibits.plots]
    assert (len(names), "inside-run-r7" in names, "inside-run-r8" in names) == (7, True, False)
    assert len(inside.frame("inside-steady")) == 9
    assert [plot.name for plot in inside.what_if(run="r8").exhibits.plots] == ["inside-run-r8"]
    with pytest.raises(InputError, match="'r9' has no timeline"):
        inside.what_if(run="r9").chart()


def test_odd_run_names_make_safe_and_distinct_file_names(tmp_path):
    runs = {
        name: "".join(iteration(99 * n + s, 5) for s in range(3)) for n, name in enumerate(["부하 <b>", "부하 $b$"])
    }
    for n, name in enumerate(runs):
        (tmp_path / f"{n}.json").write_text(runs[name])
    listed = [{"id": name, "files": f"{n}.json"} for n, name in enumerate(runs)]
    (tmp_path / "session.yml").write_text(json.dumps({"runs": listed}))
    plots = open_session(tmp_path).inside.exhibits.plots
    assert [plot.name for plot in plots[:2]] == ["inside-run-1-부하-b", "inside-run-2-부하-b"]


def test_a_failure_costs_this_chapter_only(tmp_path):
    shutil.copy(RECORDED / "first.json.gz", tmp_path)
    book = open_session(tmp_path)
    book.session.runs[0].raw[0].parquet.unlink()
    assert "could not be analysed" in book.inside.answer
    with pytest.raises(InputError, match="Open the session again"):
        book.inside.chart()


def test_without_raw_samples_there_is_nothing_to_draw(tmp_path):
    shutil.copy(RECORDED / "first-summary.json", tmp_path)
    assert open_session(tmp_path).inside.charts() == []
