"""Finds each label a place where it covers nothing and names no other point.

Distances are in pixels, with y pointing down.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil, dist, hypot, log, sqrt
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

from analysis.drawing.plot import CROWD, HALF_BAR, Axis, Band, Datum, Direction, Marks, Panel, Rule

FONT_PX = 12
LINE_PX = 15
_MARGIN_LETTERS = 16
"""A longer name in the margin would leave a phone too little room for the plot."""
_NEAR_THE_EDGE = 0.85
_POINT_RADIUS = 5
_CLEARER_PX = 3
_LINE_SAMPLES = 60
Align = Literal["left", "center", "right"]
_AROUND_A_POINT: tuple[tuple[int, int, Align], ...] = (
    (0, -14, "center"),
    (6, -12, "left"),
    (-6, 13, "right"),
    (0, 15, "center"),
    (9, 0, "left"),
    (-9, 0, "right"),
    (-6, -12, "right"),
    (6, 13, "left"),
)


class Label(NamedTuple):
    """Text at an offset from a datum or, given a `rule`, from a share of the way along that rule.

    `colour` is a key of the palette. `names` is the entry of the legend that the label makes needless.
    `follows` has the marks and datum with which it moves.
    """

    text: str
    x: float
    y: float
    dx: float
    dy: float
    align: Align
    rule: Rule | None = None
    colour: str = "muted"
    names: str = ""
    follows: tuple[Marks, Datum] | None = None


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "_Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def distance_to(self, x: float, y: float) -> float:
        return hypot(max(self.left - x, 0, x - self.right), max(self.top - y, 0, y - self.bottom))


def text_width(text: str, font_px: float = FONT_PX) -> float:
    """A generous guess, since the reader's font is unknown."""
    return font_px * sum(1.0 if east_asian_width(letter) in "WF" else 0.6 for letter in text)


def shortened(text: str, most: int = 22) -> str:
    """One line, cut in the middle, because runs' names tend to differ at the end."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most // 2 - 1]}…{line[-(most // 2) :]}"


def place(panel: Panel, width: float, height: float) -> list[Label]:
    """Every rule's label, where it covers least, and the other labels for which there is room inside the panel."""
    canvas = _Canvas(panel, width, height)
    rules = [mark for mark in panel.marks if isinstance(mark, Rule) and mark.label]
    placed = [canvas.take(min(_along(rule), key=canvas.cost)._replace(colour=rule.tone)) for rule in rules]
    in_the_margin = {label.names for label in in_margin(panel, height)}
    wanted = [
        *_of_strips(panel),
        *_of_points(panel, canvas),
        *(_of_line(line, canvas) for line in _named_lines(panel) if line.name not in in_the_margin),
        *(_of_band(band, panel, canvas) for band in panel.marks if isinstance(band, Band)),
    ]
    for choices in wanted:
        if best := canvas.best(choices):
            placed.append(canvas.take(best))
    return placed


def in_margin(panel: Panel, height: float) -> list[Label]:
    """Where several lines reach the right edge, their names stand beyond it, moved apart and in the lines' order."""
    if panel.y.live_low or panel.y.live_high:
        return []
    x, y = replace(panel.x, limits=panel.limits("x")), replace(panel.y, limits=panel.limits("y"))
    canvas = _Canvas(Panel(x, y, []), 1, height)
    lines = [
        line for line in _named_lines(panel) if not line.live and text_width(line.name, 1) <= 0.6 * _MARGIN_LETTERS
    ]
    lines = [line for line in lines if canvas.at(line.data[-1])[0] > _NEAR_THE_EDGE]
    if not 1 < len(lines) <= height / LINE_PX:
        return []
    lines.sort(key=lambda line: canvas.at(line.data[-1])[1])
    ends = [canvas.at(line.data[-1])[1] for line in lines]
    # Pushed downwards and pushed upwards, names are a line apart. So they are halfway between the two.
    lifted = [end - row * LINE_PX for row, end in enumerate(ends)]
    lowest = height - (len(lines) - 1) * LINE_PX
    rows = [
        min(lowest, max(0, (max(lifted[: row + 1]) + min(lifted[row:])) / 2)) + row * LINE_PX
        for row in range(len(lines))
    ]
    return [
        Label(line.name, panel.limits("x")[1], line.data[-1].y, 4, row - end, "left", None, line.tone, line.name)
        for line, end, row in zip(lines, ends, rows, strict=True)
    ]


def _is_guide(mark: Marks | Rule | Band) -> bool:
    return isinstance(mark, Marks) and (mark.kind, mark.tone) == ("dashed", "muted")


def _series(panel: Panel, *kinds: str) -> list[Marks]:
    return [mark for mark in panel.marks if isinstance(mark, Marks) and mark.kind in kinds and mark.data]


def _named_lines(panel: Panel) -> list[Marks]:
    """The last line of each name. One without a name takes that of the points that it joins."""
    points = {(mark.tone, *(d.y for d in mark.data)): mark.name for mark in _series(panel, "points")}
    lines = {
        line.name or points.get((line.tone, *(d.y for d in line.data)), ""): line
        for line in _series(panel, "line", "dashed")
    }
    return [replace(line, name=name) for name, line in lines.items() if name and len(line.data) > 1]


def _of_line(line: Marks, canvas: "_Canvas") -> Iterator[Label]:
    """Places beside a line, from its end backwards."""
    data = list(line.data) if line.live else canvas.path(line)
    for datum in data[:: -max(1, len(data) // 16)]:
        for offset in ((9, 0, "left"), (-6, -12, "right"), (-6, 13, "right"), (6, -12, "left"), (6, 13, "left")):
            label = Label(line.name, datum.x, datum.y, *offset, None, line.tone, line.name, (line, datum))
            if canvas.is_nearest(label, line):
                yield label


def _of_band(band: Band, panel: Panel, canvas: "_Canvas") -> Iterator[Label]:
    if band.name and band.axis == "x" and not band.live and not panel.y.names:
        start, end = max(band.start, panel.limits("x")[0]), min(band.end, panel.limits("x")[1])
        if canvas.pixel("x", end) - canvas.pixel("x", start) > text_width(band.name) + 8:
            for y, dy in zip(panel.limits("y")[::-1], (10, -10), strict=True):
                yield Label(band.name, start, y, 5, dy, "left", None, band.tone, band.name)


def _of_strips(panel: Panel) -> Iterator[list[Label]]:
    """A bar's label is after its end."""
    for mark in _series(panel, "strips", "whiskers"):
        for datum in (datum for datum in mark.data if datum.label and not mark.live):
            yield [Label(datum.label, max(datum.start, datum.x), datum.y, 6, 0, "left")]


def _of_points(panel: Panel, canvas: "_Canvas") -> Iterator[Iterator[Label]]:
    series = _series(panel, "points", "line", "dashed", "bars", "ticks", "spans", "area", "cells")
    data = [datum for mark in series for datum in mark.data if datum.label]
    tones = {(datum.x, datum.y): mark.tone for mark in series for datum in mark.data if datum.label}
    # Beside a column of marks, a label could be taken for the next column's.
    offsets = [offset for offset in _AROUND_A_POINT if offset[2] == "center" or not panel.x.names or len(data) == 1]
    is_crowded = max(len(data), 0 if panel.x.live_high else len(panel.x.names)) >= CROWD
    for datum in [] if is_crowded else canvas.joined(data):
        text, tone = shortened(datum.label, 28), tones[datum.x, datum.y]
        yield filter(canvas.is_plain, [Label(text, datum.x, datum.y, *offset, colour=tone) for offset in offsets])


def _along(rule: Rule) -> Iterator[Label]:
    if rule.axis == "y":
        spots: tuple[tuple[float, int, Align], ...] = ((1, -4, "right"), (0, 4, "left"), (0.5, 0, "center"))
        for dy in (-9, 10):
            yield from (Label(rule.label, share, rule.at, dx, dy, align, rule) for share, dx, align in spots)
    else:
        for share, dy in ((1, 8), (1, 24), (0, -9), (0, -25), (0.5, 0)):
            yield Label(rule.label, rule.at, share, 5, dy, "left", rule)
            yield Label(rule.label, rule.at, share, -5, dy, "right", rule)


class _Canvas:
    """What a panel of a given size has drawn so far."""

    def __init__(self, panel: Panel, width: float, height: float) -> None:
        self._panel, self._width, self._height = panel, width, height
        self._limits = {"x": panel.limits("x"), "y": panel.limits("y")}
        self._covers = [(mark, list(self._covered_by(mark))) for mark in panel.marks]
        self._marks = [box for mark, boxes in self._covers if not _is_guide(mark) for box in boxes]
        self._guides = [box for mark, boxes in self._covers if _is_guide(mark) for box in boxes]
        self._points = [self.at(datum) for mark in _series(panel, "points") for datum in mark.data]
        self._labels: list[_Box] = []

    def take(self, label: Label) -> Label:
        self._labels.append(self._box(label))
        return label

    def best(self, choices: Iterable[Label]) -> Label | None:
        """The first that covers nothing, or else the first that crosses only a guide."""
        crossing = None
        for label in choices:
            if not (cost := self.cost(label)):
                return label
            crossing = crossing or (label if cost < 1 and not label.follows else None)
        return crossing

    def cost(self, label: Label) -> float:
        box = self._box(label)
        outside = max(0, -box.left, -box.top, box.right - self._width, box.bottom - self._height)
        covered = sum(map(box.meets, self._marks)) + any(map(box.meets, self._guides)) / 2
        return 20 * ceil(outside) + 100 * sum(map(box.meets, self._labels)) + covered

    def path(self, line: Marks) -> list[Datum]:
        """A line's data, with more between them where they are few."""
        steps = max(1, _LINE_SAMPLES // max(1, len(line.data) - 1))

        def between(axis: Axis, start: float, end: float, share: float) -> float:
            return start * (end / start) ** share if axis.scale == "log" else start + (end - start) * share

        filled = [
            Datum(between(self._panel.x, a.x, b.x, step / steps), between(self._panel.y, a.y, b.y, step / steps))
            for a, b in pairwise(line.data)
            for step in range(steps)
        ]
        return [*filled, *line.data[-1:]]

    def joined(self, data: Sequence[Datum]) -> list[Datum]:
        """The data, with one label for those that lie on the same spot."""
        spots: list[Datum] = []
        for datum in data:
            near = (at for at, spot in enumerate(spots) if dist(self.at(spot), self.at(datum)) < _POINT_RADIUS)
            if (at := next(near, None)) is None:
                spots.append(datum)
            else:
                spots[at] = replace(spots[at], label=f"{spots[at].label}, {datum.label}")
        return spots

    def is_plain(self, label: Label) -> bool:
        """Whether it is clearly nearer to its own point than to any other."""
        box, own = self._box(label), self.at(label)
        others = (point for point in self._points if dist(point, own) >= _POINT_RADIUS)
        return all(box.distance_to(*point) > box.distance_to(*own) + _CLEARER_PX for point in others)

    def is_nearest(self, label: Label, line: Marks) -> bool:
        """Whether no other line or rule runs as close to it as its own."""
        left, top, right, bottom = self._box(label)
        around = _Box(left, top - 6, right, bottom + 6)
        rivals = (
            boxes
            for mark, boxes in self._covers
            if isinstance(mark, Rule) or (isinstance(mark, Marks) and mark.name and mark.kind in ("line", "dashed"))
            if isinstance(mark, Rule) or mark.data is not line.data
        )
        return not any(around.meets(box) for boxes in rivals for box in boxes)

    def at(self, mark: Datum | Label) -> tuple[float, float]:
        return self.pixel("x", mark.x), self.pixel("y", mark.y)

    def pixel(self, direction: Direction, value: float) -> float:
        axis, (low, high) = self._panel.axis(direction), self._limits[direction]
        if axis.scale == "sqrt":
            low, high, value = (sqrt(max(0, each)) for each in (low, high, value))
        elif axis.scale == "log":
            low, high, value = log(low), log(high), log(value)
        share = (value - low) / (high - low)
        if direction == "x":
            return share * self._width
        return (share if axis.names else 1 - share) * self._height

    def _box(self, label: Label) -> _Box:
        along = label.rule.axis if label.rule else None
        x = label.dx + (label.x * self._width if along == "y" else self.pixel("x", label.x))
        y = label.dy + ((1 - label.y) * self._height if along == "x" else self.pixel("y", label.y))
        width = text_width(label.text)
        left = x - width * {"left": 0, "center": 0.5, "right": 1}[label.align]
        return _Box(left, y - 7, left + width, y + 7)

    def _around(self, x: tuple[float, float], y: tuple[float, float], margin: float) -> _Box:
        left, right = sorted(self.pixel("x", each) for each in x)
        top, bottom = sorted(self.pixel("y", each) for each in y)
        return _Box(left - margin, top - margin, right + margin, bottom + margin)

    def _covered_by(self, series: Marks | Rule | Band) -> Iterator[_Box]:
        if isinstance(series, Rule):
            spans = self._limits | {series.axis: (series.at, series.at)}
            yield self._around(spans["x"], spans["y"], 0.5)
        if not isinstance(series, Marks):
            return
        if series.kind in ("line", "dashed"):
            yield from (self._around((a.x, b.x), (a.y, b.y), 0) for a, b in pairwise(self.path(series)))
            return
        for datum in series.data:
            x, y = (datum.x, datum.x), (datum.y, datum.y)
            wide = (datum.x - HALF_BAR, datum.x + HALF_BAR)
            match series.kind:
                case "points":
                    yield self._around(x, y, _POINT_RADIUS)
                case "bars":
                    yield self._around(wide, (datum.start, datum.y), 0)
                case "ticks":
                    yield self._around(wide, y, 1)
                case "spans":
                    yield self._around(x, (datum.start, datum.y), 1)
                case "strips" | "whiskers":
                    yield self._around((datum.start, datum.x), (datum.y - HALF_BAR, datum.y + HALF_BAR), 0)
