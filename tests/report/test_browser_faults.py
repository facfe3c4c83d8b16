"""Charts and tables in Chromium, on pages that hold nothing else."""

import re
from dataclasses import replace
from itertools import combinations

import pytest

from analysis.drawing import text
from analysis.drawing.interactive import chart
from analysis.drawing.layouts import Bar, small_multiples, sorted_bars
from analysis.drawing.plot import Axis, Controls, Datum, Marks, Panel, Plot, Rule, Slider
from analysis.drawing.table import Column, Table
from analysis.drawing.theme import SERIES
from analysis.drawing.zoom import zoomable
from analysis.report.page import render

PHONE, HALF = {"width": 390, "height": 800}, {"width": 512, "height": 800}
PAGE = """{% extends "shell.html" %}{% import "parts.html" as parts with context %}{% set has_charts = spec %}
{% block body %}{{ parts.chart(spec, "plot") if spec else table }}{% endblock %}"""
TEXTS = """texts => texts.filter(text => text.textContent && text.getAttribute("opacity") != 0).map(text => ({
    ...text.getBoundingClientRect().toJSON(),
    words: text.children.length ? [...text.children].map(line => line.textContent).join(" ") : text.textContent,
}))"""
BOUNDARY = Rule("x", 30, "boundary 30 ms", live={"at": "size * 3", "label": "'boundary ' + size * 3 + ' ms'"})
SLIDING = Plot(
    "plot",
    "As measured",
    "A boundary.",
    [Panel(Axis(limits=(20, 100), live_low="size * 3", live_high="size * 3.05"), Axis(limits=(0, 1)), [BOUNDARY])],
    controls=Controls([Slider("size", "Pool size", 10, 1, 40)], {}, ["'A pool of ' + size + '.'"]),
)


def lines(slope=1):
    return [
        Marks("line", [Datum(x, slope * x * (100 + index)) for x in (1, 500, 1000)], tone, f"pool={index}")
        for index, tone in enumerate(SERIES)
    ]


TIMELINE = Plot("plot", "Two runs", "Lines.", small_multiples(Axis("Seconds"), Axis(), {"a": lines(), "b": lines(2)}))


@pytest.fixture
def show(visit, tmp_path):
    def shown(drawn=None, table="", **options):
        template = text.environment("analysis.report").from_string(PAGE)
        files = {"figures/plot.svg": b"<svg/>"}
        html = render(template, files=files, spec=drawn and drawn.to_dict(), table=table)
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page = visit((tmp_path / "page.html").as_uri(), **options)
        page.set_default_timeout(30_000)
        page.wait_for_selector("html[data-drawn]", state="attached")
        return page

    return shown


def legible(page):
    """The chart's texts, once none is found to be cut, shrunk or covered by another."""
    svg = page.locator(".view svg").first
    frame, texts = svg.bounding_box(), svg.locator("text").evaluate_all(TEXTS)
    assert frame["width"] > 0.97 * float(svg.get_attribute("width"))
    for box in texts:
        assert frame["x"] - 1 <= box["left"] and box["right"] <= frame["x"] + frame["width"] + 1, box
        assert frame["y"] - 1 <= box["top"] and box["bottom"] <= frame["y"] + frame["height"] + 1, box
    for a, b in combinations(texts, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across < 1 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) < 2, (a, b)
    assert page.complaints == []
    return [box["words"] for box in texts]


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_label("SVG of plot").click()
    return download.value.path().read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("runs", "pinned"), [(["a"], ["Endpoint"]), (["a", "a-long-name-of-a-run"], ["Run", "Endpoint"])]
)
def test_a_scrolled_table_keeps_what_names_its_rows_under_the_right_headings(show, runs, pinned):
    rows = [(run, endpoint) for run in runs for endpoint in ("GET /", "POST /api/v1/orders/{id}/confirmations")]
    columns = [Column("run", "Run", lambda row: row[0]), Column("endpoint", "Endpoint", lambda row: row[1])]
    columns += [Column(f"p{share}", f"p{share} (ms)", lambda _: 12345) for share in range(90, 100)]
    page = show(table=Table.of("table", "Endpoints", rows, columns)._repr_html_(), viewport=PHONE)
    page.locator(".scroll").evaluate("table => table.scrollLeft = 1e4")
    on_top = """cells => cells.map(cell => {
        const box = cell.getBoundingClientRect();
        return [box.left + 2, box.right - 2].every(x => document.elementFromPoint(x, box.top + 5) === cell) && box.left;
    })"""
    headings = page.locator("thead th").evaluate_all(on_top)
    assert [name for name, left in zip(("Run", "Endpoint"), headings, strict=False) if left] == pinned
    assert headings[-1]
    assert page.locator("tbody tr:last-child > *").evaluate_all(on_top) == headings


@pytest.mark.parametrize("first_width", [390, 1280])
def test_long_legends_and_axis_titles_are_whole_on_a_phone(show, first_width):
    across = "Time from the first byte that was sent to the last one received (ms)"
    down = "Statements of the heaviest run, by the time that they took in all"
    names = ["waiting for a lock that another transaction holds", "waiting for a lock on a table that another holds"]
    marks = [Marks("strips", [Datum(5, row)], SERIES[row], name) for row, name in enumerate(names)]
    panel = Panel(Axis(across), Axis(down, ["UPDATE products SET", "SELECT"]), marks, 80)
    page = show(chart(Plot("plot", "Waits", "Strips.", [panel])), viewport=PHONE | {"width": first_width})
    page.set_viewport_size(PHONE)
    page.wait_for_function("document.querySelector('.view svg').getAttribute('width') < 370")
    assert {across, down, *names} <= set(legible(page))


def test_a_label_stays_whole_wherever_a_slider_moves_its_rule(show):
    page = show(chart(SLIDING), viewport=PHONE)
    for size in (1, 25, 40):
        page.get_by_label("Pool size").fill(str(size))
        label = page.locator(".view").get_by_text(f"boundary {3 * size} ms").bounding_box()
        axis = page.locator(".role-axis-domain line").bounding_box()
        assert axis["x"] <= label["x"] and label["x"] + label["width"] <= axis["x"] + axis["width"]
    assert re.search(r'<text text-anchor="end"[^>]*>boundary 120 ms<', downloaded(page))


def test_a_chart_outside_the_report_keeps_its_title_when_a_slider_moves(show):
    page = show(chart(SLIDING))
    moved = """async spec => {
        const {view} = await vegaEmbed("body", spec, {renderer: "svg"});
        await view.signal("size", 20).runAsync();
    }"""
    page.evaluate(moved, chart(SLIDING).to_dict())
    assert page.get_by_text("As measured").get_attribute("fill") == "#1c2430"
    assert re.match("What if.*A pool of 20", page.locator(".role-title-text text").first.text_content())


def test_after_back_a_slider_agrees_with_its_label(show, tmp_path):
    page = show(chart(SLIDING))
    page.get_by_label("Pool size").press("ArrowRight")
    (tmp_path / "other.html").write_text("Another page")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_selector("html[data-drawn]", state="attached")
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    size = page.get_by_label("Pool size").input_value()
    assert page.inner_text(".vega-bind label > :last-child") == size
    assert page.inner_text(".readout").strip() == f"A pool of {size}."


def test_panels_share_a_cursor_and_a_zoom_which_downloads_keep(show):
    page = show(zoomable(chart(TIMELINE)))
    assert downloaded(page) == "<svg/>"
    panel = page.locator(".sensor_0_marks").bounding_box()
    pointer_x = panel["x"] + 0.4 * panel["width"]
    page.mouse.move(pointer_x, panel["y"] + 10)
    for number in (0, 1):
        page.wait_for_selector(f".cursor_{number}_marks line", state="attached")
        assert page.locator(f".cursor_{number}_marks line").bounding_box()["x"] == pytest.approx(pointer_x, abs=8)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -1500)
    page.keyboard.up("Control")
    page.locator(".view").get_by_text("800", exact=True).wait_for(state="detached")
    saved = downloaded(page)
    assert ">400<" in saved and ">800<" not in saved and page.complaints == []


@pytest.mark.parametrize("viewport", [PHONE, HALF])
def test_lines_that_end_together_are_named_there_and_not_in_a_legend(show, viewport):
    panels = [replace(panel, y=Axis(scale="log")) for panel in TIMELINE.panels]
    page = show(zoomable(chart(replace(TIMELINE, panels=panels))), viewport=viewport)
    texts = legible(page)
    assert [texts.count(name) for name in ("a", "b", *(line.name for line in lines()))] == [1, 1, *[2] * 6]
    assert page.locator(".role-legend").count() == 0


def test_a_phone_shows_every_name_and_figure_of_35_bars(show):
    bars = [Bar(f"framework-{rank}", 100 * rank, f"{100 * rank}/s", (95 * rank, 105 * rank)) for rank in range(1, 36)]
    texts = legible(show(chart(Plot("plot", "Ranking", "Bars.", [sorted_bars(Axis("Rate"), bars)])), viewport=PHONE))
    assert [words for words in texts if words.startswith("framework")] == [bar.name for bar in reversed(bars)]
    assert {bar.label for bar in bars} <= set(texts)
