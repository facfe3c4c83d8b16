"""The forecast against pool size. Its sliders look values up in a grid, so the model is written once."""

from collections.abc import Callable
from math import ceil

from analysis.answers.bottleneck.forecast import Forecast
from analysis.answers.plan.plan import Plan
from analysis.drawing.plot import Axis, Controls, Datum, Marks, Panel, Plot, Rule, Slider
from analysis.phrases import number, sentence
from analysis.sections.bottleneck.names import limit_told
from analysis.sections.plan.forecast_words import forecast_told

_NOTCHES = 24
_REACH = 4


def forecast_plot(plan: Plan) -> Plot | None:
    """None without a forecast or a pool size. The second slider is for the users where they loop, else the threads."""
    system, size = plan.system, plan.pool_size
    if not (system and plan.forecast and size):
        return None
    name, value = ("users", plan.users) if plan.users else ("threads", plan.threads)
    sizes = _notches(size, max(_REACH * size, 2 * (plan.pool_size_needed or 0)))
    others = _notches(value, _REACH * value) if value else range(1)

    def forecast(pool_size: int, other: int) -> Forecast:
        threads, users = (plan.threads, other) if plan.users else (other, None)
        return system.forecast(pool_size, threads, plan.rate_per_s, users) or Forecast(0, 0, 0, "unknown")

    grid = [[forecast(pool_size, other) for pool_size in sizes] for other in others]
    row, units = grid[others.index(value or 0)], plan.unit.plural

    def table(cell: Callable[[Forecast], object]) -> str:
        return f"{[[cell(one) for one in own] for own in grid]}[other_at]"

    limits = sorted({one.limited_by for own in grid for one in own})
    formulas = {
        "pool_at": f"round((forecast_pool - {sizes.start}) / {sizes.step})",
        "other_at": f"round((forecast_{name} - {others.start}) / {others.step})" if value else "0",
        "per_s": table(lambda one: round(one.per_s, 2)),
        "low_per_s": table(lambda one: round(one.low_per_s, 2)),
        "high_per_s": table(lambda one: round(one.high_per_s, 2)),
        "limits": table(lambda one: limits.index(one.limited_by)),
    }
    readout = [
        f"'About ' + format(per_s[pool_at], ',.3r') + ' {units}/s (' + format(low_per_s[pool_at], ',.3r') + ' to '"
        f" + format(high_per_s[pool_at], ',.3r') + '), ' + {[*map(limit_told, limits)]}[limits[pool_at]] + '.'"
    ]
    if all(one.mean_ms is not None for own in grid for one in own):
        formulas["mean_ms"] = table(lambda one: round(one.mean_ms or 0, 2))
        readout.append("'A request takes ' + format(mean_ms[pool_at], ',.3r') + ' ms on average.'")
    sliders = [_slider("forecast_pool", "Pool size", size, sizes)]
    sliders += [_slider(f"forecast_{name}", sentence(name), value, others)] if value else []
    line = [Datum(x, one.per_s, values={"at": at}) for at, (x, one) in enumerate(zip(sizes, row, strict=True))]
    area = [Datum(dot.x, one.high_per_s, one.low_per_s, values=dot.values) for dot, one in zip(line, row, strict=True)]
    planned = {"x": "forecast_pool", "y": "per_s[pool_at]"}
    marks: list[Marks | Rule] = [
        Marks("area", area, "main", "range", live={"y": "high_per_s[datum.at]", "start": "low_per_s[datum.at]"}),
        Marks("line", line, "main", "forecast", live={"y": "per_s[datum.at]"}),
        Marks("points", [Datum(size, plan.forecast.per_s)], "second", "planned size", live=planned),
    ]
    if plan.rate_per_s:
        marks.append(Rule("y", plan.rate_per_s, f"target {number(plan.rate_per_s)}/s"))
    top = 1.1 * max(plan.rate_per_s or 0, *(one.high_per_s for one in row))
    y = Axis(f"{sentence(units)} a second", limits=(0, top), live_high=f"1.1 * high_per_s[{len(sizes) - 1}]")
    panel = Panel(Axis("Pool size (connections)", limits=(0, sizes[-1])), y, marks, 260)
    title, told = "What the whole system would carry at each pool size", forecast_told(plan)
    return Plot("plan-forecast", title, f"{title}. {told}", [panel], told, Controls(sliders, formulas, readout))


def _notches(value: int, highest: int) -> range:
    """Evenly spaced counts up to about `highest`, with `value` among them."""
    step = ceil(highest / _NOTCHES)
    return range(value % step or step, highest + 1, step)


def _slider(name: str, label: str, value: int, notches: range) -> Slider:
    return Slider(name, label, value, notches.start, notches[-1], notches.step)
