"""The timeline's list of series, in Chromium."""

from pathlib import Path

import numpy as np
from support import LAB_ORDERS

from analysis import open_session
from analysis.drawing import text
from analysis.measures.run_series import RunSeries, Track
from analysis.report.page import render
from analysis.sections.timeline.series_list import series_list
from analysis.store.raw.course import Course, Stretch

PAGE = """{% extends "shell.html" %}{% import "parts.html" as parts with context %}{% set has_charts = true %}
{% block body %}{{ parts.chart(spec, "timeline") }}{% endblock %}"""
IS_ZOOMED = """document.querySelector("figure").view?.signal("zoom").x?.[1] < 55"""


def test_a_series_is_found_added_downloaded_and_taken_away(visit, tmp_path):
    spec = open_session(LAB_ORDERS.with_name("shop-freeze")).timeline.chart().to_dict()
    template = text.environment("analysis.report").from_string(PAGE)
    html = render(template, files={"figures/timeline.svg": b"<svg/>"}, spec=spec)
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    page = visit((tmp_path / "page.html").as_uri())
    page.set_default_timeout(60_000)
    page.get_by_text("Add any of").click()
    page.get_by_label("Search the series").fill("no such thing")
    assert page.inner_text(".series p") == "No series matches."
    page.get_by_label("Search the series").fill("OUTBOX shop")
    page.get_by_role("checkbox").check()
    added = page.locator(".view").get_by_text("shop_outbox_messages")
    added.wait_for()

    last = len(spec["vconcat"])
    page.locator(f".sensor_{last}_marks").hover(position={"x": 100, "y": 3}, force=True)
    for number in (0, last):
        page.wait_for_selector(f".cursor_{number}_marks line", state="attached")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -600)
    page.keyboard.up("Control")
    page.wait_for_function(IS_ZOOMED)
    with page.expect_download() as saving:
        page.get_by_label("SVG of timeline").click()
    assert "shop_outbox_messages" in Path(saving.value.path()).read_text(encoding="utf-8")

    page.get_by_role("checkbox").uncheck()
    added.wait_for(state="detached")
    page.wait_for_function(IS_ZOOMED)
    assert page.complaints == [] and page.locator(".view > svg").bounding_box()["height"] > 400


def test_thousands_of_series_stay_small_and_keep_a_spike():
    values = np.random.default_rng(0).normal(100, 10, (2500, 600))
    values[0, 301] = 1000
    tracks = tuple(Track(None, f"series_{n:04}", f"series_{n:04}", False, False) for n in range(len(values)))
    listed = series_list(RunSeries(tracks, values), Course(0, 600, 1, (Stretch(0, 1),) * 600))
    assert len(str(listed)) < 3_000_000
    first = listed["tracks"][0]
    assert (first["high"], listed["seconds"][first["values"].split(",").index("999")]) == (1000, 301.5)
