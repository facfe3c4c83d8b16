import logging
from dataclasses import replace
from io import BytesIO
from itertools import combinations, pairwise

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from analysis.drawing import fonts, interactive, labels
from analysis.drawing.figure import figure
from analysis.drawing.layouts import Bar, named_bars, small_multiples
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.theme import PALETTES, SERIES
from analysis.errors import InputError

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOUR_BLIND = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
NAMES = [r"$\frac{a$", 'it\'s "b"', "c"]
EVERY_MARK = Panel(
    Axis(names=NAMES),
    Axis("Orders"),
    [
        Band("x", -0.5, 0.5, "cold"),
        *(
            Marks(kind, [Datum(0, 2, 1, label="first"), Datum(2, 4, 3)], "invalid", kind)
            for kind in ("points", "line", "dashed", "bars", "ticks", "spans", "area", "strips", "whiskers")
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


def test_each_bar_has_its_name_before_it_and_its_label_after_it():
    bars = [Bar("everything else", 10, "10 ms"), Bar("row lock", 90, "90 ms", tone="invalid")]
    (axes,) = figure(replace(PLOT, panels=[named_bars(Axis(), bars)]), "").axes
    assert [name.get_text() for name in axes.get_yticklabels()] == ["everything else", "row lock"]
    assert [(label.get_text(), label.xy) for label in axes.texts] == [("10 ms", (10, 0)), ("90 ms", (90, 1))]


def test_a_figure_names_its_lines_in_their_order_inside_its_edges():
    lines = [Marks("line", [Datum(0, 0), Datum(9, 100 - at)], tone, tone) for at, tone in enumerate(SERIES)]
    drawing = figure(replace(PLOT, panels=[Panel(Axis(), Axis(), lines)]), "")
    boxes = [label.get_window_extent() for label in drawing.axes[0].texts]
    assert [label.get_text() for label in drawing.axes[0].texts] == list(SERIES) and not drawing.legends
    assert all(upper.y0 > lower.y1 and upper.x1 < drawing.bbox.x1 for upper, lower in pairwise(boxes))


def test_a_log_scale_leaves_out_zero_and_raises_bars_from_its_foot():
    marks = [Marks("bars", [Datum(0, 0), Datum(1, 3), Datum(2, 3000)]), Rule("y", 0)]
    panel = Panel(Axis(), Axis(scale="log"), marks)
    foot = panel.limits("y")[0]
    assert panel.drawable().marks == [Marks("bars", [Datum(1, 3, foot), Datum(2, 3000, foot)])]
    axes = figure(replace(PLOT, panels=[panel]), "").axes[0]
    assert axes.get_yscale() == "log" and [tick.get_text() for tick in axes.get_yticklabels()] == ["10", "100", "1,000"]


def test_small_multiples_share_their_limits():
    groups = {"small": [Marks("points", [Datum(1, 1)])], "large": [Marks("points", [Datum(50, 100)])]}
    small, large = small_multiples(Axis(), Axis(), groups)
    assert (small.limits("x"), small.limits("y")) == (large.limits("x"), large.limits("y")) == ((0, 51.5), (0, 116))


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("sight", [np.eye(3), *COLOUR_BLIND.values()], ids=["full", *COLOUR_BLIND])
def test_series_colours_stay_apart_for_colour_blind_readers(theme, sight):
    linear = np.array([to_rgb(PALETTES[theme][tone]) for tone in SERIES]) ** 2.2
    seen = np.clip(linear @ np.transpose(sight), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.15
