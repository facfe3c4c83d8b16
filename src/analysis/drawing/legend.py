"""An Altair chart's legend, which lists at each width what no label names."""

import json
from collections.abc import Iterator, Mapping, Sequence
from textwrap import wrap

import altair as alt

from analysis.drawing import labels
from analysis.drawing.layers import LABEL_WIDTHS_PX, by_width, layer
from analysis.drawing.plot import Band, Marks, Plot
from analysis.drawing.theme import LOOKS, SHADE, tint

_LEGEND_SHAPES = {
    **dict.fromkeys(["line", "ticks", "whiskers"], "M-1.4,-.2H1.4V.2H-1.4Z"),
    "dashed": "M-1.4,-.2H-.3V.2H-1.4ZM.3,-.2H1.4V.2H.3Z",
    "spans": "M-.2,-1.2H.2V1.2H-.2Z",
}


def legend(
    plot: Plot, placed: Sequence[Mapping[int, list[labels.Label]]], colours: Mapping[str, str]
) -> Iterator[alt.Chart]:
    """`placed` has each panel's labels by width. There is no layer if they name everything."""
    in_margin = [label for panel in plot.panels for label in labels.in_margin(panel, panel.height_px)]
    left = []
    for width in LABEL_WIDTHS_PX:
        named = {label.names for found in (in_margin, *(each[width] for each in placed)) for label in found}
        left.append([entry.name for entry in plot.legend if entry.name not in named])
    entries = [entry for entry in plot.legend if any(entry.name in names for names in left)]
    if not entries:
        return
    names = [entry.name for entry in entries]
    lines = [[wrap(name, (width - 20) // 7) for name in names] for width in LABEL_WIDTHS_PX]
    widths_px = [[labels.text_width(name) * 0.95 + 34 for name in shown] or [1] for shown in left]
    all_px, each_px = by_width([sum(px) for px in widths_px]), by_width([max(px) for px in widths_px])
    # An empty legend makes Vega's layout infinite, so at a width that needs none, it has one unseen entry.
    opacity = alt.ExprRef(by_width([int(bool(shown)) for shown in left]))
    layout = alt.Legend(
        values=alt.ExprRef(by_width([shown or names[:1] for shown in left])),
        labelExpr=f"{by_width(lines)}[indexof({json.dumps(names)}, datum.value)]",
        columns=alt.ExprRef(f"width > {all_px} ? {len(names)} : max(1, floor(width / {each_px}))"),
        symbolOpacity=opacity,
        labelOpacity=opacity,
        symbolSize=90,
        symbolStrokeWidth=1.2,
    )
    shapes, fills, strokes = zip(*(_symbol(entry, colours) for entry in entries), strict=True)
    encodings = {
        channel: {"field": "name", "type": "nominal", "scale": {"domain": names, "range": list(values)}}
        | {"legend": layout}
        for channel, values in (("shape", shapes), ("fill", fills), ("stroke", strokes))
    }
    yield layer([{"name": names[0]}], {"type": "point", "opacity": 0, "size": 0}, channels=encodings)


def _symbol(entry: Marks | Band, colours: Mapping[str, str]) -> tuple[str, str, str]:
    """The shape, fill and outline that stand for a mark."""
    colour, look = colours[entry.tone], LOOKS[entry.tone]
    if isinstance(entry, Band) or entry.kind == "area":
        return "square", tint(colour, SHADE), "transparent"
    if entry.kind == "cells":
        return "square", tint(colour, entry.shade), "transparent"
    if entry.kind in _LEGEND_SHAPES:
        return _LEGEND_SHAPES[entry.kind], colour, "transparent"
    if entry.kind == "points":
        return look.shape, "transparent" if entry.hollow else colour, colour
    return "square", "transparent" if entry.hollow else tint(colour, look.fill), colour
