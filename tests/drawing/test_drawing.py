import logging
from dataclasses import replace
from io import BytesIO
from itertools import combinations

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.image import imread

from analysis.drawing import fonts, interactive, labels
from analysis.drawing.figure import figure
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.errors import InputError

NAMES = [r"$\frac{a$", 'it\'s "b"', "c"]
EVERY_MARK = Panel(
    Axis(names=NAMES),
    Axis("Orders"),
    [
        Band("x", -0.5, 0.5, "cold"),
        *(
            Marks(kind, [Datum(0, 2, 1, label="first"), Datum(2, 4, 3)], "invalid", kind)
            for kind in ("points", "line", "dashed", "bars", "ticks", "spans", "area", "strips")
        ),
        Rule("y", 3, "limit"),
    ],
)
PLOT = Plot("all", "It costs $5 or $6", "Every mark.", [EVERY_MARK])


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_the_same_plot_gives_the_same_undated_bytes(kind):
    first, second = (figure(PLOT, "Source").to_bytes(kind) for _ in range(2))
    assert first == second
    assert b"dc:date" not in first and b"CreationDate" not in first


def test_a_figure_has_the_size_asked_for_and_grey_has_no_colour():
    pixels = imread(BytesIO(figure(PLOT, "Source", size=(6, 4), theme="grey").to_bytes("png")))
    assert pixels.shape[:2] == (800, 1200)
    assert np.ptp(pixels[..., :3], axis=2).max() == 0


def test_a_size_that_leaves_no_room_is_refused():
    with pytest.raises(InputError, match="leaves no room"):
        figure(replace(PLOT, panels=[EVERY_MARK] * 4), "Source", size=(3, 3))


def test_the_chart_is_valid_vega_lite_and_keeps_the_names():
    spec = interactive.chart(PLOT).to_dict(validate=True)
    assert spec["vconcat"][0]["layer"][0]["encoding"]["x"]["axis"]["labelExpr"] == (
        r"""["$\\frac{a$", "it's \"b\"", "c"][datum.value]"""
    )


def test_labels_of_crowded_points_never_cover_each_other():
    crowd = [Datum(50 + index / 4, 50 - index / 4, label=f"run-{index}") for index in range(20)]
    axis = Axis(limits=(0, 100))
    drawing = figure(replace(PLOT, panels=[Panel(axis, axis, [Marks("points", crowd), Rule("x", 52, "edge")])]), "")
    boxes = [label.get_window_extent() for label in drawing.axes[0].texts]
    assert 2 < len(boxes) < 21
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_long_name_keeps_both_its_ends():
    assert labels.shortened("checkout-with-contention/retry-12") == "checkout-w…on/retry-12"


def test_korean_gets_a_font_that_has_it():
    families = fonts.families_for("주문")
    if len(families) == 1:
        pytest.skip("no CJK font is installed")
    assert ord("주") in font_manager.get_font(font_manager.findfont(families[1])).get_charmap()


def test_a_missing_font_is_mentioned_once(monkeypatch, caplog, recwarn):
    monkeypatch.setattr(font_manager, "get_font_names", lambda: ["DejaVu Sans"])
    fonts._installed.cache_clear()
    with caplog.at_level(logging.WARNING):
        for title in ("주문", "결제"):
            figure(replace(PLOT, title=title), "").to_bytes("svg")
    fonts._installed.cache_clear()
    assert [record.message[:18] for record in caplog.records] == ["No font for Korean"]
    assert not recwarn
