"""Draws a plot with matplotlib, for write-ups: the same bytes for the same input, and no pyplot state."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from itertools import accumulate
from math import ceil, floor
from pathlib import Path
from textwrap import wrap
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation, Transform

from analysis.drawing import labels
from analysis.drawing.fonts import families_for
from analysis.drawing.plot import CROWD, HALF_BAR, Band, Direction, Marks, Panel, Plot, Rule
from analysis.drawing.text import printable_throughout
from analysis.drawing.theme import LOOKS, PALETTES, SHADE, Theme
from analysis.errors import InputError
from analysis.printable import printable

_WIDTH_IN, _DPI, _MARGIN_IN = 8.0, 200, 0.15
_FONT_PT, _TITLE_PT, _SOURCE_PT = 10.5, 13.5, 8.5
_PT_PER_PX = _FONT_PT / labels.FONT_PX
_MOST_SQUEEZED, _AROUND_IN = 0.5, 1.4
"""The least share of its height at which a panel is legible, and what title, legend and source usually take."""
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Drawing(Figure):
    """A matplotlib figure that shows itself in a cell and is saved without a date or random ids."""

    look: Mapping[str, Any] = {}

    def savefig(self, fname: Any, **options: Any) -> None:
        kind = options.get("format") or Path(str(fname)).suffix.removeprefix(".").lower()
        options = {"metadata": _UNDATED.get(kind), "dpi": _DPI} | options
        with _styled(self.look):
            super().savefig(fname, **options)

    def to_bytes(self, kind: str) -> bytes:
        """The figure as `png`, `svg` or `pdf`."""
        saved = BytesIO()
        self.savefig(saved, format=kind)
        return saved.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.to_bytes("png"), {"width": round(self.get_figwidth() * 90)}


def figure(plot: Plot, source: str, *, size: tuple[float, float] | None = None, theme: Theme = "light") -> Drawing:
    """The plot under its title, caption and legend, above its source. `size` is in inches."""
    colours = PALETTES[theme]
    plot, source = printable_throughout(plot), printable(source)
    plot = replace(plot, panels=[panel.drawable() for panel in plot.panels])
    look = _look(colours, families_for(f"{plot!r}{source}"))
    width_in, height_in = size or (_WIDTH_IN, None)
    plot = replace(plot, panels=_panels_that_fit(plot, height_in)) if height_in else plot
    with _styled(look):
        drawing = Drawing(figsize=(width_in, height_in or 6), dpi=72)
        drawing.look = look
        FigureCanvasAgg(drawing)
        heights_px = [panel.height_px for panel in plot.panels]
        grid = drawing.subplots(len(heights_px), squeeze=False, height_ratios=heights_px)[:, 0]
        keys: dict[str, Artist] = {}
        for index, (axes, panel) in enumerate(zip(grid, plot.panels, strict=True)):
            for mark in panel.marks:
                key = _draw(axes, mark, panel, theme)
                if key and not isinstance(mark, Rule):
                    keys.setdefault(mark.name, key)
            _scale(axes, panel, "x", room_pt=width_in * 72 - 60, labelled=plot.shows_x(index))
            _scale(axes, panel, "y", room_pt=panel.height_px * _PT_PER_PX, labelled=True)

        foot_in = _paragraph(drawing, source, None, _SOURCE_PT, color=colours["muted"]) + _MARGIN_IN
        head_in = _MARGIN_IN + _paragraph(drawing, plot.title, _MARGIN_IN, _TITLE_PT, fontweight="bold")
        head_in += _paragraph(drawing, plot.caption, head_in, _FONT_PT, color=colours["muted"])
        natural_in = head_in + foot_in + sum(heights_px) * _PT_PER_PX / 72 + 0.5 * len(heights_px) + 0.3
        drawing.set_figheight(height_in or round(natural_in + 0.2, 1))
        # The legend has what the labels leave, and takes room from them, so both are laid out until they agree.
        listed: set[str] = set()
        legend_in = 0.0
        while True:
            _lay_out(drawing, plot, head_in + legend_in, foot_in)
            placed = [_placed(axes, panel) for axes, panel in zip(grid, plot.panels, strict=True)]
            unnamed = {entry.name for entry in plot.legend} - {label.names for found in placed for label in found}
            if unnamed <= listed:
                break
            listed |= unnamed
            entries = {entry.name: keys[entry.name] for entry in plot.legend if entry.name in listed}
            legend_in = _legend(drawing, entries, head_in)
        for axes, found in zip(grid, placed, strict=True):
            _label(axes, found, colours)
    return drawing


def _panels_that_fit(plot: Plot, height_in: float) -> Sequence[Panel]:
    """The first panels, as many as stay legible at this height."""
    needs_in = accumulate(_MOST_SQUEEZED * panel.height_px * _PT_PER_PX / 72 + 0.6 for panel in plot.panels)
    return plot.panels[: max(1, sum(need_in <= height_in - _AROUND_IN for need_in in needs_in))]


@contextmanager
def _styled(look: Mapping[str, Any]) -> Iterator[None]:
    with matplotlib.style.context(["default", dict(look)]), warnings.catch_warnings():
        # `families_for` has said so once, where matplotlib would for every letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _look(colours: Mapping[str, str], families: list[str]) -> dict[str, Any]:
    return {
        "font.family": families,
        "font.size": _FONT_PT,
        "text.parse_math": False,
        "svg.hashsalt": "loadbook",
        "hatch.linewidth": 0.5,
        "axes.axisbelow": True,
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left"], False),
        **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], colours["paper"]),
        "text.color": colours["ink"],
        **dict.fromkeys(
            ["xtick.labelcolor", "ytick.labelcolor", "axes.labelcolor", "axes.titlecolor"], colours["muted"]
        ),
        **dict.fromkeys(["grid.color", "axes.edgecolor"], colours["grid"]),
    }


def _draw(axes: Axes, mark: Marks | Rule | Band, panel: Panel, theme: Theme) -> Artist | None:
    """Draw a mark, and return what stands for it in the legend."""
    colours = PALETTES[theme]
    colour, look = colours[mark.tone], LOOKS[mark.tone]
    if isinstance(mark, Rule):
        across = axes.axvline if mark.axis == "x" else axes.axhline
        return across(mark.at, color=colour, linewidth=0.9)
    if isinstance(mark, Band):
        shade = axes.axvspan if mark.axis == "x" else axes.axhspan
        return shade(mark.start, mark.end, color=colour, alpha=SHADE, linewidth=0, zorder=0)
    if not mark.data:
        return None
    x, y, start = np.array([(datum.x, datum.y, datum.start) for datum in mark.data]).T
    crowded = max(len(x), 0 if panel.x.live_high else len(panel.x.names)) >= CROWD
    match mark.kind:
        case "points":
            face = colours["paper"] if mark.hollow else colour
            size, edge = (4.6, 0.2) if crowded and not mark.hollow else (7.5, 1)
            return axes.plot(x, y, look.marker, color=colour, mfc=face, ms=size, mew=edge, clip_on=False, zorder=3)[0]
        case "line" | "dashed":
            dashes = (0, look.dash) if mark.kind == "dashed" else "-"
            return axes.plot(x, y, color=colour, linestyle=dashes, linewidth=1.1 if mark.kind == "dashed" else 1.7)[0]
        case "ticks":
            return axes.hlines(y, x - HALF_BAR, x + HALF_BAR, color=colour, linewidth=1.7)
        case "whiskers":
            return axes.hlines(y, start, x, color=colour, linewidth=1.7, zorder=3)
        case "spans":
            axes.vlines(x, start, y, color=colour, linewidth=1.7)
            return Line2D([], [], color=colour, marker="|", markersize=10, markeredgewidth=1.7, linestyle="")
        case "area":
            return axes.fill_between(x, start, y, color=colour, alpha=SHADE, linewidth=0)
        case "cells":
            fill = to_rgba(colour, mark.shade)
            return _boxes(axes, (start, x, y - 0.5, y + 0.5), facecolor=fill, linewidth=0, antialiased=False)
    is_hatched = theme == "grey" and bool(look.hatch) and not crowded
    return _boxes(
        axes,
        (x - HALF_BAR, x + HALF_BAR, start, y) if mark.kind == "bars" else (start, x, y - HALF_BAR, y + HALF_BAR),
        facecolor=to_rgba(colour, 0 if mark.hollow else look.fill),
        edgecolor=colours["paper"] if is_hatched and look.is_solid and not mark.hollow else colour,
        linewidth=0.8 if mark.hollow else 0.25,
        hatch=look.hatch if is_hatched else None,
    )


def _boxes(axes: Axes, sides: tuple[Any, Any, Any, Any], **look: Any) -> Artist:
    """Rectangles from their left, right, lower and upper sides, as one artist."""
    corners = [[(left, low), (right, low), (right, high), (left, high)] for left, right, low, high in np.array(sides).T]
    return axes.add_collection(PolyCollection(corners, **look))


def _scale(axes: Axes, panel: Panel, direction: Direction, *, room_pt: float, labelled: bool) -> None:
    axis, (low, high) = panel.axis(direction), panel.limits(direction)
    drawn = axes.xaxis if direction == "x" else axes.yaxis
    rescale = axes.set_xscale if direction == "x" else axes.set_yscale
    if axis.scale == "log":
        rescale("log")
        drawn.set_minor_locator(NullLocator())
    elif axis.scale == "sqrt":
        rescale("function", functions=(lambda value: np.sqrt(np.maximum(value, 0)), np.square))
    if axis.names:
        names = [labels.shortened(name) for name in axis.names[: floor(high) + 1]]
        step = ceil(len(names) * (30 if len(names) > CROWD and direction == "x" else 16) / room_pt)
        widest_pt = max(labels.text_width(name, _FONT_PT) for name in names)
        leaning = direction == "x" and room_pt / len(names) < widest_pt + 8
        lean: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if leaning else {}
        drawn.set_ticks(range(0, len(names), step), names[::step], **lean)
    else:
        drawn.set_major_locator(
            MaxNLocator(max(4, round(room_pt / (70 if direction == "x" else 34))), steps=[1, 2, 5, 10])
        )
        if ticks := panel.ticks(direction):
            drawn.set_ticks(ticks)
        drawn.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 9) + 0:,.12g}"))
        drawn.grid(direction == "y" or bool(panel.y.names))
    if direction == "y":
        axes.set_ylim((high, low) if axis.names else (low, high))
        # A fixed `y` spares matplotlib measuring the axes again at every save.
        axes.set_title(axis.title, loc="left", y=1, fontsize=_FONT_PT, pad=22 if panel.subtitle else 6)
        if panel.subtitle:
            axes.annotate(panel.subtitle, (0, 1), (0, 6), "axes fraction", "offset points", fontweight="bold")
    else:
        axes.set_xlim(low, high)
        axes.set_xlabel(axis.title if labelled else "")
        axes.tick_params(labelbottom=labelled)


def _legend(drawing: Drawing, keys: Mapping[str, Artist], down_in: float) -> float:
    """Write the legend `down_in` from the top, in place of any earlier one, and return the inches that it takes."""
    room_pt = (drawing.get_figwidth() - 2 * _MARGIN_IN) * 72
    for columns in range(len(keys), 0, -1):
        drawing.legends.clear()
        legend = drawing.legend(
            list(keys.values()),
            ["\n".join(wrap(name, 40)) for name in keys],
            loc="upper left",
            bbox_to_anchor=(_MARGIN_IN, -down_in),
            bbox_transform=_from_top(drawing),
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            borderpad=0.1,
            handlelength=1.5,
            handletextpad=0.5,
            columnspacing=1.2,
        )
        extent = legend.get_window_extent()
        if extent.width <= room_pt or columns == 1:
            break
    return float(extent.height / 72)


def _from_top(drawing: Drawing) -> Transform:
    """Inches from the top left corner, whatever height the figure ends up with."""
    return drawing.dpi_scale_trans + ScaledTranslation(0, 1, drawing.transFigure)  # type: ignore[arg-type]


def _paragraph(drawing: Drawing, text: str, down_in: float | None, font_pt: float, **font: Any) -> float:
    """Write wrapped text `down_in` from the top, or else at the foot, and return the inches that it takes."""
    if not text.strip():
        return 0
    if down_in is None:
        written = drawing.text(_MARGIN_IN, _MARGIN_IN, text, transform=drawing.dpi_scale_trans, va="bottom")
    else:
        written = drawing.text(_MARGIN_IN, -down_in, text, transform=_from_top(drawing), va="top")
    written.set(fontsize=font_pt, linespacing=1.3, **font)
    room_pt = (drawing.get_figwidth() - 2 * _MARGIN_IN) * 72
    letters = len(text)
    while (extent := written.get_window_extent()).width > room_pt and letters > 8:
        letters = max(8, min(letters - 1, int(letters * room_pt / extent.width)))
        written.set_text("\n".join(wrap(text, letters)))
    return float(extent.height / 72 + 0.09)


def _lay_out(drawing: Drawing, plot: Plot, head_in: float, foot_in: float) -> None:
    """Fit the panels between head and foot, once, so that saving in each format does not repeat it."""
    width_in, height_in = drawing.get_size_inches()
    body_in = height_in - head_in - foot_in
    if body_in < 0.9 * len(drawing.axes) + 0.3:
        raise InputError(
            f"A figure of {width_in:g} × {height_in:g} inches leaves no room for the plot under its title. "
            f"Make it at least {head_in + foot_in + 1.3 * len(drawing.axes):.1f} inches high, or wider."
        )
    side = 0.08 / width_in
    names = [label.text for panel in plot.panels for label in labels.in_margin(panel, panel.height_px)]
    margin = max((labels.text_width(name, _FONT_PT) + 6 for name in names), default=0) / 72 / width_in
    rect = (side, foot_in / height_in, 1 - 2 * side - margin, body_in / height_in)
    ConstrainedLayoutEngine(rect=rect, h_pad=0.07, w_pad=0.07).execute(drawing)


def _placed(axes: Axes, panel: Panel) -> list[labels.Label]:
    width_px, height_px = axes.bbox.width / _PT_PER_PX, axes.bbox.height / _PT_PER_PX
    return [*labels.place(panel, width_px, height_px), *labels.in_margin(panel, height_px)]


def _label(axes: Axes, placed: Sequence[labels.Label], colours: Mapping[str, str]) -> None:
    for label in placed:
        along = label.rule.axis if label.rule else None
        axes.annotate(
            label.text,
            (label.x, label.y),
            xycoords=(
                "axes fraction" if along == "y" else "data",
                "axes fraction" if along == "x" else "data",
            ),
            xytext=(label.dx * _PT_PER_PX, -label.dy * _PT_PER_PX),
            textcoords="offset points",
            ha=label.align,
            va="center",
            fontsize=_FONT_PT - 0.5,
            color=colours[label.colour],
            annotation_clip=False,
            bbox={"facecolor": colours["paper"], "alpha": 0.75, "pad": 0.8, "lw": 0} if label.rule else None,
        )
