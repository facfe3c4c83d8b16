"""Draws a plot with Altair.

The specs keep to what Vega-Lite 5.6 understands, since that is the version inside JupyterLab. They adapt
to any width through Vega's `width` signal, so a page only has to set that.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from textwrap import wrap
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from analysis.drawing import labels
from analysis.drawing.layers import LABEL_WIDTHS_PX, Row, by_width, layer
from analysis.drawing.legend import legend
from analysis.drawing.plot import CROWD, HALF_BAR, Band, Controls, Direction, Marks, Panel, Plot, Rule, Slider
from analysis.drawing.theme import LOOKS, PALETTES, SHADE, Theme

MIME_TYPE = "application/vnd.vegalite.v5+json"
_SCHEMA = "https://vega.github.io/schema/vega-lite/v5.json"
_WIDTH_PX = 720
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"
_LABEL = {"text": {"field": "label", "type": "nominal"}}
_TEXT: dict[str, object] = {"type": "text", "baseline": "middle", "fontSize": labels.FONT_PX}
_OFFSET = _TEXT | {name: {"expr": f"datum.{name}"} for name in ("dx", "dy", "align", "fill")}


def chart(plot: Plot, theme: Theme = "light") -> alt.VConcatChart:
    """The plot with tooltips and, if it has controls, with sliders and a read-out."""
    colours = PALETTES[theme]
    # Altair would check every part against the schema as it is made; the whole is checked when it is shown.
    with debug_mode(False):
        plot = replace(plot, panels=[panel.drawable() for panel in plot.panels])
        placed = [{width: _placed(panel, width) for width in LABEL_WIDTHS_PX} for panel in plot.panels]
        panels = [_Layers(plot, index, colours, placed).panel() for index in range(len(plot.panels))]
        title = alt.Title(wrap(plot.title, 84), anchor="start")
        if plot.controls:
            notice = "moved ? 'What if (the title is for the sliders as they began):' : ''"
            readout = alt.ExprRef(f"[{notice}, {', '.join(plot.controls.readout)}]")
            panels[0].title = alt.Title(readout, anchor="start", fontSize=13, fontWeight=400, lineHeight=18)
        return alt.VConcatChart(
            vconcat=panels,
            title=title,
            description=plot.alt,
            params=list(_parameters(plot.controls)) if plot.controls else alt.Undefined,
            spacing=18,
            autosize=alt.AutoSizeParams(type="fit-x", contains="padding"),
            background=colours["paper"],
            config=_config(colours),
            usermeta={"loadbook": {"name": plot.name}},
        )


def show_offline() -> None:
    """Have JupyterLab draw every Altair chart with its own Vega, where Altair would fetch one from a CDN."""
    if alt.renderers.active == "default":
        alt.renderers.register("loadbook", _bundle)
        alt.renderers.enable("loadbook")


def portable(spec: dict[str, Any]) -> dict[str, Any]:
    """Altair stamps a spec with its own Vega-Lite version, which JupyterLab's older one would warn of."""
    return spec | {"$schema": _SCHEMA}


def _bundle(spec: dict[str, Any], **_: object) -> dict[str, Any]:
    return {MIME_TYPE: portable(spec), "text/plain": spec.get("description", "A chart.")}


def _placed(panel: Panel, width: int) -> list[labels.Label]:
    # A point's label would not stay true of it once it has moved.
    still = [
        replace(mark, data=[replace(datum, label="") for datum in mark.data])
        if isinstance(mark, Marks) and mark.live
        else mark
        for mark in panel.marks
    ]
    return labels.place(replace(panel, marks=still), width, panel.height_px)


def _parameters(controls: Controls) -> Iterator[alt.VariableParameter]:
    changes = []
    for each in controls.inputs:
        bind = (
            alt.binding_range(min=each.low, max=each.high, step=each.step, name=each.label)
            if isinstance(each, Slider)
            else alt.binding_radio(options=[*each.options], labels=[*each.options.values()], name=each.label)
        )
        value = each.notch if isinstance(each, Slider) else each.value
        yield alt.VariableParameter(name=each.name, value=value, bind=bind)
        changes.append(f"{each.name} != {json.dumps(value)}")
    derived = {**controls.formulas, "readout": f"[{', '.join(controls.readout)}]", "moved": " || ".join(changes)}
    for name, formula in derived.items():
        yield alt.VariableParameter(name=name, expr=formula)


def _config(colours: Mapping[str, str]) -> dict[str, Any]:
    text = {"labelColor": colours["muted"], "labelFontSize": labels.FONT_PX}
    return {
        "font": _FONT,
        "aria": False,
        "view": {"stroke": None},
        "title": {"color": colours["ink"], "fontSize": 15, "offset": 12},
        "legend": text | {"orient": "top", "title": None, "labelLimit": 0, "columnPadding": 14, "offset": 10},
        "axis": text
        | dict.fromkeys(["gridColor", "domainColor", "tickColor"], colours["grid"])
        | {"titleColor": colours["muted"], "titleFontSize": labels.FONT_PX, "titleFontWeight": 400}
        | {"ticks": False, "labelPadding": 7, "titleLineHeight": labels.LINE_PX},
    }


class _Layers:
    """The layers of one panel."""

    def __init__(
        self, plot: Plot, index: int, colours: Mapping[str, str], placed: Sequence[Mapping[int, list[labels.Label]]]
    ) -> None:
        self._plot, self._index, self._colours, self._placed = plot, index, colours, placed
        self._panel: Panel = plot.panels[index]

    def panel(self) -> alt.LayerChart:
        layers = [self._frame()]
        for mark in self._panel.marks:
            if isinstance(mark, Marks):
                layers += [self._series(mark)] if mark.data else []
            else:
                layers.append(self._rule(mark) if isinstance(mark, Rule) else self._band(mark))
        layers += self._labels()
        if self._panel.subtitle:
            look = {"x": 0, "y": -14, "align": "left", "fontWeight": 600, "limit": {"expr": "width"}}
            row = {"label": self._panel.subtitle}
            layers.append(layer([row], _TEXT | look | {"fill": self._colours["ink"]}, channels=_LABEL))
        if self._index == 0:
            layers += legend(self._plot, self._placed, self._colours)
        return alt.LayerChart(layer=layers, width=_WIDTH_PX, height=self._panel.height_px)

    def _frame(self) -> alt.Chart:
        """An unseen mark that carries the scales and axes, which the other layers share."""
        corner = {"x": self._panel.limits("x")[0], "y": self._panel.limits("y")[0]}
        axes = {
            each: {"field": each, "type": "quantitative", "scale": self._scale(each), "axis": self._axis(each)}
            for each in ("x", "y")
        }
        return layer([corner], {"type": "point", "opacity": 0}, channels=axes)

    def _high(self, direction: Direction) -> str:
        high, live = self._panel.limits(direction)[1], self._panel.axis(direction).live_high
        return f"max({high}, {live})" if live else str(high)

    def _low(self, direction: Direction) -> str:
        low, live = self._panel.limits(direction)[0], self._panel.axis(direction).live_low
        return f"min({low}, {live})" if live else str(low)

    def _scale(self, direction: Direction) -> alt.Scale:
        axis, (low, high) = self._panel.axis(direction), self._panel.limits(direction)
        return alt.Scale(
            type=axis.scale,
            domain=[
                alt.ExprRef(self._low(direction)) if axis.live_low else low,
                alt.ExprRef(self._high(direction)) if axis.live_high else high,
            ],
            nice=False,
            zero=alt.Undefined if axis.scale == "log" else False,
            reverse=direction == "y" and bool(axis.names),
        )

    def _axis(self, direction: Direction) -> alt.Axis:
        axis = self._panel.axis(direction)
        look: dict[str, Any] = {"title": axis.title or None, "format": ",~f"}
        look |= {"grid": not axis.names and (direction == "y" or bool(self._panel.y.names)), "domain": False}
        if direction == "y":
            look |= {
                "titleAngle": 0,
                "titleAlign": "left",
                "titleX": 0,
                "titleY": -26 if self._panel.subtitle else -8,
                "titleBaseline": "bottom",
            }
            look |= {"minExtent": 30, "tickCount": max(3, self._panel.height_px // 50)}
        else:
            look |= {"tickCount": alt.ExprRef("ceil(width / 90)"), "labelFlush": False, "titlePadding": 8}
            look |= {"domain": not self._panel.y.names}
        if ticks := self._panel.ticks(direction):
            look |= {"values": list(ticks), "tickCount": 2 * len(ticks), "labelOverlap": False}
        if axis.scale == "log":
            look |= {"labelExpr": "format(datum.value, ',~f')", "labelOverlap": "greedy"}
        if axis.names:
            look |= self._named_ticks(direction, [labels.shortened(name) for name in axis.names])
        if direction == "x" and not self._plot.shows_x(self._index):
            look |= {"labels": False, "title": None}
        return alt.Axis(**look)

    def _named_ticks(self, direction: Direction, names: Sequence[str]) -> dict[str, Any]:
        """Names lean when they would touch, and thin out when even that is too tight."""
        count = f"min({len(names)}, floor({self._high(direction)}) + 1)"
        room = "width" if direction == "x" else self._panel.height_px
        each_px = f"({count} > {CROWD} ? 36 : 18)" if direction == "x" else 18
        look: dict[str, Any] = {
            "values": alt.ExprRef(f"sequence(0, {count}, ceil({count} * {each_px} / max({room}, 1)))"),
            "labelExpr": f"{json.dumps(names)}[datum.value]",
            "labelOverlap": False,
            "tickCount": len(names),
        }
        if direction == "x":
            tight = f"width / {count} < {max(map(labels.text_width, names)) + 2:.0f}"
            look["labelAngle"] = alt.ExprRef(f"{tight} ? -50 : 0")
            look["labelAlign"] = alt.ExprRef(f"{tight} ? 'right' : 'center'")
            look["labelBaseline"] = alt.ExprRef(f"{tight} ? 'middle' : 'top'")
            look["labelPadding"] = 5
        return look

    def _series(self, series: Marks) -> alt.Chart:
        colour, look = self._colours[series.tone], LOOKS[series.tone]
        rows = [
            {"x": datum.x, "y": datum.y, "start": datum.start, "tip": dict(datum.tip) or None, **datum.values}
            for datum in series.data
        ]
        box = {"type": "rect", "fill": colour, "fillOpacity": 0 if series.hollow else look.fill}
        # The outline keeps the thinnest bar in sight.
        box |= {"stroke": colour, "strokeWidth": 1 if series.hollow else 0.3}
        stroke = {"stroke": colour, "strokeWidth": 2}
        wide = {"from": f"datum.x - {HALF_BAR}", "to": f"datum.x + {HALF_BAR}"}
        half = 0.5 if series.kind == "cells" else HALF_BAR
        tall = {"from": f"datum.y - {half}", "to": f"datum.y + {half}"}
        lying = {"x2": "start", "y": "from", "y2": "to"}
        crowd = max(len(rows), len(self._panel.x.names) if not self._panel.x.live_high else 0)
        point = {"type": "point", "shape": look.shape, "opacity": 1, "size": 80 if crowd < CROWD else 22}
        point |= {"fill": self._colours["paper"] if series.hollow else colour, "stroke": colour}
        drawn: dict[str, tuple[Row, dict[str, str], dict[str, str]]] = {
            "points": (point | {"strokeWidth": 1.4 if series.hollow else 0.5}, {}, {}),
            "line": ({"type": "line", **stroke}, {}, {}),
            "dashed": ({"type": "line", "strokeDash": look.dash, **stroke, "strokeWidth": 1.3}, {}, {}),
            "bars": (box, wide, {"x": "from", "x2": "to", "y2": "start"}),
            "ticks": ({"type": "rule", **stroke}, wide, {"x": "from", "x2": "to"}),
            "spans": ({"type": "rule", **stroke}, {}, {"y2": "start"}),
            "area": ({"type": "area", "fill": colour, "opacity": SHADE}, {}, {"y2": "start"}),
            "strips": (box, tall, lying),
            "whiskers": ({"type": "rule", **stroke}, {}, {"x2": "start"}),
            "cells": ({"type": "rect", "fill": colour, "fillOpacity": series.shade}, tall, lying),
        }
        mark, edges, fields = drawn[series.kind]
        tooltip = {"tooltip": {"expr": "datum.tip"}} if any(datum.tip for datum in series.data) else {}
        # A point on the panel's edge stays whole.
        clip = {"clip": series.kind != "points"}
        return layer(rows, {**mark, **tooltip, **clip}, {**series.live, **edges}, {"x": "x", "y": "y"} | fields)

    def _rule(self, rule: Rule) -> alt.Chart:
        mark = {"type": "rule", "stroke": self._colours[rule.tone], "strokeWidth": 1, "clip": True}
        return layer([{"at": rule.at}], mark, rule.live, {rule.axis: "at"})

    def _band(self, band: Band) -> alt.Chart:
        mark = {"type": "rect", "fill": self._colours[band.tone], "opacity": SHADE, "clip": True}
        fields = {band.axis: "start", f"{band.axis}2": "end"}
        return layer([{"start": band.start, "end": band.end}], mark, band.live, fields)

    def _labels(self) -> Iterator[alt.Chart]:
        panel, height = self._panel, self._panel.height_px
        suits = f"datum.fits == {by_width(LABEL_WIDTHS_PX)}"
        placed = [
            (label, self._row(label) | {"fits": width})
            for width, found in self._placed[self._index].items()
            for label in found
        ]
        # Once a slider stretches an axis, points move closer than their labels allow.
        unstretched = " && ".join([suits, *(f"{self._high(each)} == {panel.limits(each)[1]}" for each in ("x", "y"))])
        if rows := [row for label, row in placed if not (label.rule or label.follows)]:
            yield layer(rows, _OFFSET, {}, {"x": "x", "y": "y"}, channels=_LABEL, where=unstretched)
        followed = [(*label.follows, row) for label, row in placed if label.follows]
        for line in {line.name: line for line, *_ in followed}.values():
            rows = [row | dict(datum.values) for its, datum, row in followed if its.name == line.name]
            live = {**line.live, **self._kept_in_view("x", "datum.x"), **self._kept_in_view("y", "datum.y")}
            live["y"] = f"clamp(datum.y, {self._low('y')}, {self._high('y')})"
            yield layer(rows, _OFFSET, live, {"x": "x", "y": "y"}, channels=_LABEL, where=suits)
        for rule in (mark for mark in panel.marks if isinstance(mark, Rule) and mark.label):
            other, along = ("x", "datum.x * width") if rule.axis == "y" else ("y", f"(1 - datum.y) * {height}")
            rows = [row | {"at": rule.at} for label, row in placed if label.rule is rule]
            live = {**rule.live, **self._kept_in_view(rule.axis, "datum.at")}
            mark = _OFFSET | {other: {"expr": along}, "clip": True}
            yield layer(rows, mark, live, {rule.axis: "at"}, channels=_LABEL, where=suits)
        if rows := [self._row(label) for label in labels.in_margin(panel, height)]:
            yield layer(rows, _OFFSET | {"x": {"expr": "width"}}, {}, {"y": "y"}, channels=_LABEL)

    def _row(self, label: labels.Label) -> dict[str, Any]:
        place = {name: getattr(label, name) for name in ("x", "y", "dx", "dy", "align")}
        return place | {"label": label.text, "fill": self._colours[label.colour]}

    def _kept_in_view(self, direction: Direction, value: str) -> dict[str, str]:
        """Steps that turn a label to its mark's other side, when a slider has moved that mark to the panel's edge."""
        if not self._plot.controls:
            return {}
        scale = {"linear": "", "sqrt": "sqrt", "log": "log"}[self._panel.axis(direction).scale]
        at, low, high = (f"{scale}({each})" for each in (value, self._low(direction), self._high(direction)))
        share = f"({at} - {low}) / ({high} - {low})"
        if direction == "y":
            edge = (labels.LINE_PX + 4) / self._panel.height_px
            return {"dy": f"{share} > {1 - edge} ? 10 : {share} < {edge} ? -9 : datum.dy"}
        edge_share = f"(length(datum.label) * {labels.text_width('n')} + 9) / width"
        return {
            "align": f"{share} > max(0.5, 1 - {edge_share}) ? 'right' : {share} < {edge_share} ? 'left' : datum.align",
            "dx": "abs(datum.dx) * (datum.align == 'left' ? 1 : -1)",
        }
