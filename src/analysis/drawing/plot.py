"""A plot, described once. `interactive` draws it with Altair and `figure` with matplotlib.

Fields named `live` hold Vega expressions, which move a mark with the plot's sliders. Figures ignore them
and draw the values given. Users' text never goes into an expression: put it in a datum's `tip` or `label`.

Lines of variants take their tones from `theme.SERIES`. `layouts` has sorted bars and small multiples, and
`zoom.zoomable` gives the panels of a chart one cursor and one zoom.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor, log10
from typing import Any, Literal

from analysis.drawing.theme import Tone

Direction = Literal["x", "y"]
Kind = Literal["points", "line", "dashed", "bars", "ticks", "spans", "area", "strips", "whiskers", "cells"]
"""`bars`, `spans` (thin ranges) and `area` rise from `start` to `y`. `strips` and `whiskers` (thin ranges) run from
`start` to `x`. `ticks` are level dashes, as wide as a bar. `cells` are strips that touch, as in a heat map."""

HALF_BAR = 0.36
CROWD = 40
"""From this many marks on, they are drawn finer and labelled more sparingly."""
PANEL_HEIGHT_PX = 220
_FEWEST_COLUMNS = 4
_STARTING = {"x": ("strips", "whiskers", "cells"), "y": ("bars", "spans", "area")}
"""The kinds whose `start` lies on each axis."""


@dataclass(frozen=True)
class Datum:
    """One mark. `label` is written by it if there is room; `values` are for `live` expressions."""

    x: float
    y: float
    start: float = 0
    label: str = ""
    tip: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Marks:
    """Marks of one kind and tone. A line's `name` is written at its end, and any other is in the legend.

    `live` maps a datum's field (`x`, `y`, `start`, `tip`) to an expression, such as `size / datum.x`.
    `shade` is the opacity of `cells`, one of `HEAT`.
    """

    kind: Kind
    data: Sequence[Datum]
    tone: Tone = "main"
    name: str = ""
    hollow: bool = False
    live: Mapping[str, str] = field(default_factory=dict)
    shade: float = 1


@dataclass(frozen=True)
class Rule:
    """A labelled line across the panel, at a value of one axis. `live` may move `at` and reword `label`."""

    axis: Direction
    at: float
    label: str = ""
    tone: Tone = "ink"
    live: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Band:
    """A shaded stretch of one axis. Its `name` is inside it or in the legend. `live` may move `start` and `end`."""

    axis: Direction
    start: float
    end: float
    name: str = ""
    tone: Tone = "muted"
    live: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Axis:
    """`title` carries the unit. With `names`, positions 0, 1, 2… stand for them; on y they read downwards.

    `limits` default to the data's, from zero unless `zero` is off. `live_low` and `live_high` may widen them.
    A `log` scale has no place for zero or less, so such marks are left out, and bars rise from its foot.
    """

    title: str = ""
    names: Sequence[str] = ()
    limits: tuple[float, float] | None = None
    zero: bool = True
    scale: Literal["linear", "sqrt", "log"] = "linear"
    ticks: Sequence[float] = ()
    live_low: str = ""
    live_high: str = ""


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Marks are drawn in order; neighbouring panels with equal `x` share its labels.

    `subtitle` tells a panel from others with the same axes.
    """

    x: Axis
    y: Axis
    marks: Sequence[Marks | Rule | Band]
    height_px: int = PANEL_HEIGHT_PX
    subtitle: str = ""

    def axis(self, direction: Direction) -> Axis:
        return self.x if direction == "x" else self.y

    def limits(self, direction: Direction) -> tuple[float, float]:
        """The stretch of an axis that is shown, with room for labels."""
        axis = self.axis(direction)
        if axis.limits:
            return axis.limits
        if axis.names:
            spare = max(0, _FEWEST_COLUMNS - len(axis.names)) / 2 if direction == "x" else 0
            return -0.6 - spare, len(axis.names) - 0.4 + spare
        if axis.scale == "log":
            positive = [value for value in self._values(direction) if value > 0] or [1]
            factor = max(1.5, (max(positive) / min(positive)) ** 0.08)
            return min(positive) / factor, max(positive) * factor
        values = [*self._values(direction), *([0] if axis.zero else [])] or [0]
        low, high = min(values), max(values)
        span = high - low or abs(high) or 1
        room = span * (0.03 if direction == "x" else 0.5 if axis.scale == "sqrt" else 0.16)
        return (0 if 0 <= low <= room else low - room), high + room

    def ticks(self, direction: Direction) -> Sequence[float]:
        """The values to label, or none where the renderer may choose."""
        axis = self.axis(direction)
        if axis.ticks or axis.scale != "log":
            return axis.ticks
        low, high = self.limits(direction)
        decades = log10(high / low)
        steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 1 else (1, 1.5, 2, 3, 5, 7)
        powers = range(floor(log10(low)), ceil(log10(high)) + 1, ceil(decades / 6))
        return [tick for power in powers for step in steps if low <= (tick := step * 10.0**power) <= high]

    def drawable(self) -> "Panel":
        """The panel without what its log scales have no place for."""
        panel = self
        for direction in ("x", "y"):
            if self.axis(direction).scale == "log":
                limits = self.limits(direction)
                marks = [_above_zero(mark, direction, limits[0]) for mark in panel.marks]
                axis: dict[str, Any] = {direction: replace(self.axis(direction), limits=limits)}
                panel = replace(panel, marks=[mark for mark in marks if mark], **axis)
        return panel

    def _values(self, direction: Direction) -> Iterator[float]:
        for mark in self.marks:
            if isinstance(mark, Marks):
                yield from (getattr(datum, direction) for datum in mark.data)
                yield from (datum.start for datum in mark.data if mark.kind in _STARTING[direction])
            elif mark.axis == direction:
                yield from (mark.at,) if isinstance(mark, Rule) else (mark.start, mark.end)


def _above_zero(mark: Marks | Rule | Band, direction: Direction, foot: float) -> Marks | Rule | Band | None:
    if isinstance(mark, Marks):
        data = [datum for datum in mark.data if getattr(datum, direction) > 0]
        if mark.kind in _STARTING[direction]:
            data = [replace(datum, start=max(datum.start, foot)) for datum in data]
        return replace(mark, data=data)
    if mark.axis != direction:
        return mark
    if isinstance(mark, Band):
        return replace(mark, start=max(mark.start, foot), end=max(mark.end, foot))
    return mark if mark.at > 0 else None


@dataclass(frozen=True)
class Slider:
    """A number that the reader sets. Expressions know it by `name`."""

    name: str
    label: str
    value: float
    low: float
    high: float
    step: float = 1

    @property
    def notch(self) -> float:
        """The position nearest to `value` at which the slider can stand."""
        return round(self.low + round((self.value - self.low) / self.step) * self.step, 9)

    @property
    def exact(self) -> str:
        """An expression for its setting, which is the unrounded `value` while it stands where it began."""
        return f"{self.name} == {self.notch} ? {self.value} : {self.name}"


@dataclass(frozen=True)
class Switch:
    """A choice that the reader makes. `options` map each value to its label."""

    name: str
    label: str
    value: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class Controls:
    """A plot's sliders, the named expressions that follow from them, and the lines of its read-out."""

    inputs: Sequence[Slider | Switch]
    formulas: Mapping[str, str]
    readout: Sequence[str]


@dataclass(frozen=True)
class Plot:
    """`name` names its files, `title` states the finding, and `alt` describes it to one who cannot see it.

    `caption` stands under a figure's title, where the interactive chart has its read-out.
    """

    name: str
    title: str
    alt: str
    panels: Sequence[Panel]
    caption: str = ""
    controls: Controls | None = None

    @property
    def legend(self) -> list[Marks | Band]:
        """The first mark of each name that has something to show."""
        named: dict[str, Marks | Band] = {}
        for mark in (mark for panel in self.panels for mark in panel.marks):
            if (isinstance(mark, Band) or (isinstance(mark, Marks) and mark.data)) and mark.name:
                named.setdefault(mark.name, mark)
        return list(named.values())

    def shows_x(self, index: int) -> bool:
        """Whether a panel labels its x axis, or leaves that to the panel below."""
        return index + 1 == len(self.panels) or self.panels[index].x != self.panels[index + 1].x
