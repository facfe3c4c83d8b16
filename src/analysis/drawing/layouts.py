"""Panels for comparing many things: bars with names, and small multiples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.drawing.labels import text_width
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Rule
from analysis.drawing.theme import Tone

_ROW_PX, _ROOMY_ROW_PX, _FEW_BARS = 22, 32, 6
_NARROWEST_PX, _MOST_FOR_LABELS = 170, 0.4
"""A phone leaves the bars about this width, and their labels may take this share of it."""


class Bar(NamedTuple):
    """`label` is written after the bar, and `spread`, the least and most of its repeats, is its whisker."""

    name: str
    value: float
    label: str = ""
    spread: tuple[float, float] | None = None
    tone: Tone = "muted"
    tip: Mapping[str, str] = {}


def sorted_bars(x: Axis, bars: Iterable[Bar], *, largest_first: bool = True) -> Panel:
    return named_bars(x, sorted(bars, key=lambda bar: (-bar.value if largest_first else bar.value, bar.name)))


def named_bars(x: Axis, bars: Sequence[Bar]) -> Panel:
    """A row for each bar. The panel grows with their number, so that every name is shown at any width."""
    strips: dict[Tone, list[Datum]] = {}
    whiskers = []
    for row, bar in enumerate(bars):
        strips.setdefault(bar.tone, []).append(Datum(bar.value, row, tip=bar.tip))
        least, most = bar.spread or (bar.value, bar.value)
        whiskers.append(Datum(most, row, least, bar.label))
    marks = [*(Marks("strips", data, tone) for tone, data in strips.items()), Marks("whiskers", whiskers, "ink")]
    row_px = _ROW_PX if len(bars) > _FEW_BARS else _ROOMY_ROW_PX
    panel = Panel(x, Axis(names=[bar.name for bar in bars]), marks, row_px * len(bars) + 10)
    low, high = panel.limits("x")
    labels_px = max((text_width(bar.label) + 4 for bar in bars if bar.label), default=0)
    stretch = 1 / (1 - min(_MOST_FOR_LABELS, labels_px / _NARROWEST_PX))
    high = low * (high / low) ** stretch if x.scale == "log" else low + (high - low) * stretch
    return replace(panel, x=replace(x, limits=x.limits or (low, high)))


def small_multiples(
    x: Axis, y: Axis, marks: Mapping[str, Sequence[Marks | Rule | Band]], height_px: int = 130
) -> list[Panel]:
    """A panel under each subtitle of `marks`. They are stacked, and have the same limits on both axes."""
    whole = Panel(x, y, [mark for group in marks.values() for mark in group])
    x, y = replace(x, limits=whole.limits("x")), replace(y, limits=whole.limits("y"))
    return [
        Panel(x, replace(y, title="") if index else y, group, height_px, subtitle)
        for index, (subtitle, group) in enumerate(marks.items())
    ]
