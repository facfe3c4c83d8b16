"""One cursor and one zoom for all the panels of a timeline."""

import altair as alt
from altair.utils.schemapi import debug_mode

_CURSOR_STEPS = 120


def zoomable(chart: alt.VConcatChart) -> alt.VConcatChart:
    """Ctrl or ⌘ with the wheel zooms, as a pinch does, so that the wheel alone still scrolls the page."""
    frames, sensors = [], []
    with debug_mode(False):
        for number, panel in enumerate(chart.vconcat):
            for layer in panel.layer:
                # What has no place on the time axis stands in the margins.
                layer.mark.clip = layer.encoding["x"] is not alt.Undefined
            frame, *drawn = panel.layer
            sensor = _sensor()
            frame.name, sensor.name = f"panel_{number}", f"sensor_{number}"
            panel.layer = [frame, sensor, *drawn, _cursor(f"cursor_{number}", chart.config["axis"]["labelColor"])]
            frames.append(frame.name)
            sensors.append(sensor.name)
        zoom = {"type": "interval", "encodings": ["x"], "zoom": "wheel![event.ctrlKey || event.metaKey]"}
        cursor = {"type": "point", "fields": ["x"], "on": "mouseover", "clear": "mouseout", "toggle": False}
        chart.params = [
            alt.TopLevelSelectionParameter(name="zoom", select=zoom, bind="scales", views=frames),
            alt.TopLevelSelectionParameter(name="pointed", select=cursor, views=sensors),
        ]
        chart.resolve = alt.Resolve(scale={"x": "shared"})
    return chart


def _sensor() -> alt.Chart:
    """Unseen slices behind the marks, which tell the time under the pointer. Vega-Lite can only point at marks."""
    step_px = f"width / {_CURSOR_STEPS}"
    left, right = alt.ExprRef(f"datum.data * {step_px}"), alt.ExprRef(f"(datum.data + 1) * {step_px}")
    return alt.Chart(
        data=alt.sequence(0, _CURSOR_STEPS),
        transform=[{"calculate": f"invert('x', (datum.data + 0.5) * {step_px})", "as": "x"}],
        mark=alt.MarkDef(type="rect", fill="transparent", x=left, x2=right, cursor="crosshair"),
        encoding=alt.FacetedEncoding(y={"value": 0}, y2={"value": "height"}),
    )


def _cursor(name: str, colour: str) -> alt.Chart:
    return alt.Chart(
        name=name,
        data=alt.InlineData(values=[{}]),
        transform=[{"calculate": "pointed.x ? pointed.x[0] : null", "as": "x"}],
        mark=alt.MarkDef(type="rule", stroke=colour, clip=True),
        encoding=alt.FacetedEncoding(x={"field": "x", "type": "quantitative"}),
    )
