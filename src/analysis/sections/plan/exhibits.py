"""The plan's chart and table. The chart's sliders look values up in a grid, so the model is written once."""

from collections.abc import Callable
from math import ceil
from typing import Any

from analysis.answers.bottleneck.forecast import Forecast
from analysis.answers.plan.plan import Plan
from analysis.drawing.plot import Axis, Controls, Datum, Marks, Panel, Plot, Rule, Slider
from analysis.drawing.table import Column, Table
from analysis.phrases import duration, number, sentence, size
from analysis.sections.bottleneck.names import limit_told
from analysis.sections.disk.words import runs_held
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("plan",), tables=("plan",))

_MOST_NOTCHES = 24
"""Each notch of one slider costs a forecast for every notch of the other."""
_REACH = 4
"""A forecast says little beyond four times what was planned."""
_USUAL_POOL_SIZE = 10


def present(plan: Plan, words: Words) -> Exhibits:
    """What does the next session need? `.what_if()` takes:

    rate, duration          iterations a second, and the length of one run's load: 170, "60s"
    pool_size, utilisation  connections over all replicas, and how busy they may be: 12, "80%"
    threads, users          request threads over all replicas, and looping users in place of a rate: 64, 45
    runs, volume            planned runs with the warm-ups, and the usable disk: 10, "5Gi"
    price_per_hour          what the environment costs
    hold_ms, acquisitions_per_order, bytes_per_order, iteration_p95
                            figures that replace the session's own, or stand in where there is no session
    """
    plot = _forecast(plan, words)
    return Exhibits([plot] if plot else [], [_figures(plan)])


def _forecast(plan: Plan, words: Words) -> Plot | None:
    """What each pool size would carry, whatever rate is planned. A second slider is for the users or the threads."""
    if not (plan.model or plan.pool_size):
        return None
    planned = plan.pool_size or plan.pool_size_needed or _USUAL_POOL_SIZE
    sizes = _notches(planned, max(_REACH * planned, 2 * (plan.pool_size_needed or planned)))
    name, count = ("users", plan.users) if plan.users else ("threads", plan.threads)
    count = count if plan.system else None
    counts = _notches(count, _REACH * count) if count else range(1)
    grid = []
    for other in counts:
        threads, users = (plan.threads, other) if plan.users else (other, None)
        grid.append([forecast for pool in sizes if (forecast := plan.capacity_with(pool, threads, users))])
    if any(len(row) < len(sizes) for row in grid):
        return None
    row, units = grid[counts.index(count) if count else 0], plan.unit.plural

    def looked_up(cell: Callable[[Forecast], object]) -> str:
        return f"{[[cell(forecast) for forecast in forecasts] for forecasts in grid]}[other_at]"

    limits = sorted({forecast.limited_by for forecasts in grid for forecast in forecasts})
    formulas = {
        "pool_at": f"round((pool_size - {sizes.start}) / {sizes.step})",
        "other_at": f"round(({name} - {counts.start}) / {counts.step})" if count else "0",
        "per_s": looked_up(lambda forecast: round(forecast.per_s, 2)),
        "low_per_s": looked_up(lambda forecast: round(forecast.low_per_s, 2)),
        "high_per_s": looked_up(lambda forecast: round(forecast.high_per_s, 2)),
        "limits": looked_up(lambda forecast: limits.index(forecast.limited_by)),
    }
    readout = [
        f"'About ' + format(per_s[pool_at], ',.3r') + ' {units}/s (' + format(low_per_s[pool_at], ',.3r') + ' to '"
        f" + format(high_per_s[pool_at], ',.3r') + '), ' + {[*map(limit_told, limits)]}[limits[pool_at]] + '.'"
    ]
    if all(forecast.mean_ms is not None for forecasts in grid for forecast in forecasts):
        formulas["mean_ms"] = looked_up(lambda forecast: forecast.mean_ms and round(forecast.mean_ms, 2))
        readout.append("'A request takes ' + format(mean_ms[pool_at], ',.3r') + ' ms on average.'")
    sliders = [Slider("pool_size", "Pool size", planned, sizes.start, sizes[-1], sizes.step)]
    if count:
        sliders.append(Slider(name, sentence(name), count, counts.start, counts[-1], counts.step))
    title = "What each pool size would carry" if plan.system else "What each pool size would carry, by itself"
    panel = _curve(plan, sizes, row, planned)
    return Plot("plan", title, f"{title}. {words.answer}", [panel], controls=Controls(sliders, formulas, readout))


def _curve(plan: Plan, sizes: range, row: list[Forecast], planned: int) -> Panel:
    line = [Datum(sizes[at], forecast.per_s, values={"at": at}) for at, forecast in enumerate(row)]
    area = [Datum(sizes[at], each.high_per_s, each.low_per_s, values={"at": at}) for at, each in enumerate(row)]
    point = line[sizes.index(planned)]
    marks: list[Marks | Rule] = [
        Marks("area", area, "main", "range", live={"y": "high_per_s[datum.at]", "start": "low_per_s[datum.at]"}),
        Marks("line", line, "main", "forecast", live={"y": "per_s[datum.at]"}),
        Marks("points", [point], "ink", "planned size", live={"x": "pool_size", "y": "per_s[pool_at]"}),
    ]
    heights = [forecast.high_per_s for forecast in row]
    if plan.rate_per_s:
        marks.append(Rule("y", plan.rate_per_s, f"target {number(plan.rate_per_s)}/s"))
        heights.append(plan.rate_per_s)
    live_top = "1.1 * extent(high_per_s)[1]"
    y = Axis(f"{sentence(plan.unit.plural)} a second", limits=(0, 1.1 * max(heights)), live_high=live_top)
    return Panel(Axis("Pool size (connections)", limits=(0, sizes[-1])), y, marks)


def _notches(value: int, highest: int) -> range:
    """Evenly spaced counts up to about `highest`, with `value` among them."""
    step = ceil(highest / _MOST_NOTCHES)
    return range(value % step or step, highest + 1, step)


def _figures(plan: Plan) -> Table:
    """One row, so that its frame and CSV hold raw values under the keys of `plan --json`."""

    def column(key: str, heading: str, show: Callable[[Any], str] = number) -> Column[Plan]:
        return Column(key, heading, lambda plan: getattr(plan, key), show)

    columns = [
        column("rate_per_s", "Rate (/s)"),
        column("duration_s", "Load", duration),
        column("pool_size", "Pool"),
        column("max_orders_per_s", f"Most {plan.unit.plural} (/s)"),
        column("pool_size_needed", "Pool needed"),
        column("predicted_per_s", "Forecast (/s)"),
        column("vus", "Users"),
        column("disk_needed_bytes", "Disk needed", size),
        column("runs_that_fit", "Runs that fit", runs_held),
        column("session_s", "Session", duration),
        column("cost", "Cost", lambda cost: f"{cost:,.2f}"),
    ]
    return Table.of("plan", "The next session", [plan] if plan.known or plan.session_s else [], columns)
