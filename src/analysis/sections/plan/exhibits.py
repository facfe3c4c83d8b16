"""The plan's chart, whose sliders repeat the pool model, and its figures, assumptions and checklist."""

from collections.abc import Callable
from math import ceil
from typing import Any

from analysis.answers.bottleneck.pool_model import PoolModel
from analysis.answers.plan.plan import Plan
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.phrases import duration, number, sentence, size, span
from analysis.sections.disk.words import runs_held
from analysis.sections.plan.forecast_plot import forecast_plot
from analysis.sections.plan.sliders import controls
from analysis.sections.plan.words import PlanWords
from analysis.sections.words import Exhibits, Names

NAMES = Names(charts=("plan", "plan-forecast"), tables=("plan", "plan-assumptions", "plan-checklist"))

_CURVE_STEPS = 30


def present(plan: Plan, words: PlanWords) -> Exhibits:
    """What does the next session need? `.what_if()` takes:

    rate, duration          iterations a second, and the length of one run's load: 170, "60s"
    pool_size, utilisation  connections over all replicas, and how busy they may be: 12, "80%"
    threads, users          request threads over all replicas, and looping users in place of a rate: 64, 45
    runs, volume            planned runs with the warm-ups, and the usable disk: 10, "5Gi"
    price_per_hour          what the environment costs
    hold_ms, acquisitions_per_order, bytes_per_order, iteration_p95
                            figures that replace the session's own, or stand in where there is no session

    Its charts are "plan", for the pool alone, and "plan-forecast".
    Its tables are "plan", "plan-assumptions" and "plan-checklist".
    """
    plots = [_plot(plan, plan.model, words)] if plan.model and not plan.pool_is_moot else []
    plots += filter(None, [forecast_plot(plan)])
    numbered = [(str(count), text) for count, text in enumerate(words.assumptions, 1)]
    steps = [(subject, sentence(step)) for subject, step in words.steps.items()]
    tables = [
        _figures(plan),
        _pairs("plan-assumptions", "What the plan assumes", numbered, "No.", "Assumption"),
        _pairs("plan-checklist", "Before the next session", steps, "Check", "What to do"),
    ]
    return Exhibits(plots, tables)


def _plot(plan: Plan, model: PoolModel, words: PlanWords) -> Plot:
    measured, units = model.sizes, plan.unit.plural
    largest = ceil(1.5 * max(10, plan.pool_size or 0, plan.pool_size_needed or 0, *measured))
    step = ceil(largest / _CURVE_STEPS)
    sizes = sorted({*range(1, largest, step), largest, *measured})
    bounds = {size: model.max_orders_per_s_range(size) for size in sizes}

    def point(size: int) -> Datum:
        most = model.max_orders_per_s(size)
        low, high = model.max_orders_per_s_range(size)
        told = number(most) + (f" ({span((low, high))})" if low < high else "")
        return Datum(size, most, tip={"Pool size": str(size), f"Most {units}/s": told})

    chosen = plan.pool_size or plan.pool_size_needed or 10
    marks: list[Marks | Rule] = [
        Marks("area", [Datum(size, high, low) for size, (low, high) in bounds.items()], "main", "range"),
        Marks("line", [Datum(size, model.max_orders_per_s(size)) for size in sizes], "main", f"most {units}/s"),
        Marks("points", [point(size) for size in measured], "main", "measured size", hollow=True),
    ]
    if plan.rate_per_s:
        moving = {"at": "rate", "label": "'target ' + format(rate, ',.4~r') + '/s'"}
        marks.append(Rule("y", plan.rate_per_s, f"target {number(plan.rate_per_s)}/s", live=moving))
    if plan.pool_size_needed:
        moving = {"at": "needed > 0 ? needed : -1e9", "label": "'needed: ' + needed"}
        marks.append(Rule("x", plan.pool_size_needed, f"needed: {plan.pool_size_needed}", "valid", moving))
    tip = f"{{'Pool size': pool_size, 'Most {units}/s': format(most, ',.1f')}}"
    moving = {"x": "pool_size", "y": "most", "tip": tip}
    marks.append(Marks("points", [point(chosen)], "second", "planned size", live=moving))
    top = 1.1 * max(plan.rate_per_s or 0, *(high for _, high in bounds.values()))
    x = Axis("Pool size (connections)", limits=(0, largest), live_high="1.05 * needed")
    panel = Panel(x, Axis(f"{sentence(units)} a second", limits=(0, top), live_high="1.1 * rate"), marks, 260)
    alt = f"The most {units} a second against pool size, with its range. {words.answer}"
    return Plot("plan", words.title, alt, [panel], words.answer, controls(plan, model, chosen, largest))


def _figures(plan: Plan) -> Table:
    """One row, so that its frame and CSV hold raw values under the keys of `plan --json`."""

    def of(key: str, heading: str, show: Callable[[Any], str] = number) -> Column[Plan]:
        return Column(key, heading, lambda plan: getattr(plan, key), show)

    columns = [
        of("rate_per_s", "Rate (/s)"),
        of("duration_s", "Load", duration),
        of("pool_size", "Pool"),
        of("max_orders_per_s", f"Most {plan.unit.plural} (/s)"),
        of("pool_size_needed", "Pool needed"),
        of("predicted_per_s", "Forecast (/s)"),
        of("vus", "VUs"),
        of("disk_needed_bytes", "Disk needed", size),
        of("runs_that_fit", "Runs that fit", runs_held),
        of("session_s", "Session", duration),
        of("cost", "Cost", lambda cost: f"{cost:,.2f}"),
    ]
    return Table.of("plan", "The next session", [plan] if plan.known or plan.session_s else [], columns)


def _pairs(name: str, title: str, rows: list[tuple[str, str]], first: str, second: str) -> Table:
    columns: list[Column[tuple[str, str]]] = [
        Column("item", first, lambda row: row[0]),
        Column("text", second, lambda row: row[1]),
    ]
    return Table.of(name, title, rows, columns)
