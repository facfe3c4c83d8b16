"""The pool chapter's chart and table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from analysis.answers.pool.figures import PoolResult
from analysis.answers.pool.what_if import Demand, Scenario
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.errors import InputError
from analysis.formulas.little import capacity_per_s
from analysis.measures.load import RunVerdict
from analysis.measures.pool import RunPool
from analysis.phrases import listed, number, percent
from analysis.sections.bottleneck.names import CALLED
from analysis.sections.pool.sliders import controls
from analysis.sections.pool.words import assumption, room, tell_what_if
from analysis.sections.run_marks import RUN, VERDICT, by_verdict, measure, tip
from analysis.sections.words import Exhibits, Named, Names, Words
from analysis.session.manifest.keys import Positive

NAMES = Names(charts=("pool", "pool-proof"), tables=("pool",), quoted=Named(charts=("pool",), tables=("pool",)))

_HOLD, _CAPACITY = "Hold time W (ms)", "Capacity (acquisitions/s)"
_LIVE_DEMAND = {"at": "demand", "label": "'demand ' + format(demand, ',.0f') + '/s'"}
_LIVE_BOUNDARY = {"at": "boundary", "label": "'boundary ' + format(boundary, ',.1f') + ' ms'"}
_CURVE_STEPS = 48
_RUNS_BY_VERDICT: dict[RunVerdict, str] = {"valid": "kept up", "invalid": "broke", "unknown": "not judged"}


def present(
    pool: PoolResult,
    words: Words,
    *,
    pool_size: Annotated[int, Field(ge=1, le=1_000_000)] | None = None,
    rate: Positive | None = None,
    acquisitions_per_order: Positive | None = None,
    demand: Demand = "common",
) -> Exhibits:
    """Could the connection pool carry the load? `.what_if()` takes:

    pool_size               connections, over all replicas; hold time stays as it was, up to the system's next limit
    rate                    target iterations a second
    acquisitions_per_order  the baseline of the common demand
    demand                  "common", or "own" for each run's own acquisitions per iteration
    """
    asked = bool(pool_size or rate or acquisitions_per_order or demand == "own")
    size, rate = pool_size or pool.size, rate or pool.rate_per_s
    per_order = acquisitions_per_order or pool.baseline_per_order
    scenario = Scenario(pool, size, rate, per_order, demand) if size and rate and per_order else None
    if not (scenario and scenario.runs):
        given = {"`pool_size`": size, "`rate`": rate, "`acquisitions_per_order`": per_order}
        lacking = listed(name for name, value in given.items() if not value) or "a hold time above zero"
        if asked:
            return Exhibits([], [_table(pool, None)], f"This what-if also needs {lacking}.")
        plot = Plot("pool", words.title, f"Each run's hold time. {words.answer}", [_without_demand(pool)])
        return Exhibits([plot], [_table(pool, None)])
    if demand == "own" and not scenario.has_own_demand:
        raise InputError(f"Not every run compared has its own acquisitions per {pool.unit}. Use the common demand.")
    told = tell_what_if(scenario) if asked else words
    alt = f"Capacity N/W against hold time, with the demand and the runs on the curve. {told.answer}"
    plot = Plot("pool", told.title, alt, [_with_demand(scenario)], assumption(scenario), controls(scenario))
    proof = Plot("pool-proof", "Capacity N/W against demand", alt, [_still(scenario)])
    return Exhibits([plot], [_table(pool, scenario)], told.answer if asked else "", proof)


def _still(scenario: Scenario) -> Panel:
    """The panel without sliders, and without the runs and sizes that are not compared."""
    only_compared = replace(scenario.pool, runs=scenario.pool.compared, measured_sizes=())
    panel = _with_demand(replace(scenario, pool=only_compared))
    still = [replace(mark, live={}) for mark in panel.marks]
    marks = [replace(mark, name="") if isinstance(mark, Band) else mark for mark in still]
    x, y = (replace(axis, live_low="", live_high="") for axis in (panel.x, panel.y))
    return Panel(x, y, marks)


def _with_demand(scenario: Scenario) -> Panel:
    pool = scenario.pool
    # A cold run's hold time can be so long that it would squeeze the rest into a corner.
    framed = [run for run in pool.runs if run in pool.compared or run.size != pool.size]
    low, high = _around([scenario.boundary_ms, *(run.hold_ms for run in framed if run.size)])
    shortest_ms = min(map(scenario.hold_ms, scenario.runs))
    capacities = [capacity_per_s(scenario.size, shortest_ms), *(run.capacity_per_s for run in framed)]
    least, most = _around([scenario.demand_per_s, *capacities, *(rule.at for rule in _ceiling(scenario))])
    within = [run for run in pool.runs if run.hold_ms and low < run.hold_ms < high]
    live_low, live_high = f"min({low}, 0.98 * boundary)", f"max({high}, 1.02 * boundary)"
    moving = {"x": f"{live_low} + datum.along * ({live_high} - {live_low})", "y": "pool_size * 1000 / datum.x"}
    own = [scenario.own_per_order(run) for run in scenario.runs]
    own_range = {"start": f"own ? rate * {min(own)} : 0", "end": f"own ? rate * {max(own)} : 0"}
    shown = [scenario.own_demand_per_s(run) for run in scenario.runs if scenario.demand == "own"]
    own_ends = min(shown, default=0), max(shown, default=0)
    marks: list[Marks | Rule | Band] = [
        Band("x", scenario.boundary_ms, high, "past the boundary", "invalid", {"start": "boundary", "end": live_high}),
        Band("y", *own_ends, "per-run demand" if shown else "", "second", own_range),
        *_other_curves(pool, low, high, scenario.size),
        Marks("line", _curve(scenario.size, low, high), "main", "capacity N/W", live=moving),
        Rule("y", scenario.demand_per_s, f"demand {number(scenario.demand_per_s)}/s", live=_LIVE_DEMAND),
        Rule("x", scenario.boundary_ms, f"boundary {number(scenario.boundary_ms)} ms", "invalid", _LIVE_BOUNDARY),
        *_ceiling(scenario),
        *_points(pool, [run for run in within if run.capacity_per_s and least < run.capacity_per_s < most]),
    ]
    x = Axis(_HOLD, limits=(low, high), live_low=live_low, live_high=live_high)
    y = Axis(
        _CAPACITY,
        limits=(least, most),
        live_low=f"0.98 * min(demand, pool_size * 1000 / {shortest_ms})",
        live_high=f"1.02 * max(demand, pool_size * 1000 / {shortest_ms})",
    )
    return Panel(x, y, marks, 280)


def _ceiling(scenario: Scenario) -> list[Rule]:
    """Where something else caps throughput below the demand, so that the curve above it cannot be reached."""
    if not (scenario.ceiling and scenario.is_out_of_reach):
        return []
    label = f"limit set by {CALLED.get(scenario.ceiling.limited_by, 'something else')}"
    live = {"at": f"{scenario.ceiling.per_s} * per_order"}
    return [Rule("y", scenario.ceiling.per_s * scenario.per_order, label, "invalid", live)]


def _without_demand(pool: PoolResult) -> Panel:
    if not any(run.capacity_per_s for run in pool.runs):
        held = [
            (run, Datum(at, run.hold_ms, tip=_tip(run))) for at, run in enumerate(pool.runs) if run.hold_ms is not None
        ]
        return Panel(Axis(names=[run.id for run in pool.runs]), Axis("Hold time (ms)"), by_verdict(held))
    low, high = _around([run.hold_ms for run in pool.runs if run.size])
    top = 1.25 * max(run.capacity_per_s for run in pool.runs if run.capacity_per_s)
    curve = [Marks("line", _curve(pool.size, low, high), "main", "capacity N/W")] if pool.size else []
    marks = [*_other_curves(pool, low, high, pool.size), *curve, *_points(pool, pool.runs)]
    return Panel(Axis(_HOLD, limits=(low, high)), Axis(_CAPACITY, limits=(0, top)), marks)


def _around(values: Sequence[float | None]) -> tuple[float, float]:
    """Limits above zero, with room for labels."""
    low, high = min(filter(None, values)), max(filter(None, values))
    margin = max(0.15 * (high - low), 0.03 * high)
    return max(low - margin, low / 2), high + margin


def _curve(size: int, low_ms: float, high_ms: float) -> list[Datum]:
    # Steps are shorter on the left, where the curve bends.
    shares = ((step / _CURVE_STEPS) ** 2 for step in range(_CURVE_STEPS + 1))
    holds = ((share, low_ms + share * (high_ms - low_ms)) for share in shares)
    return [Datum(hold_ms, capacity_per_s(size, hold_ms), values={"along": share}) for share, hold_ms in holds]


def _other_curves(pool: PoolResult, low_ms: float, high_ms: float, size: int | None) -> list[Marks]:
    """The measured sizes' curves. That of `size` lies under the main one until a slider moves it."""
    return [
        Marks("dashed", _curve(measured, low_ms, high_ms), "muted", "" if measured == size else "other pool size")
        for measured in pool.measured_sizes
    ]


def _points(pool: PoolResult, runs: Sequence[RunPool]) -> list[Marks]:
    groups: dict[RunVerdict | None, list[Datum]] = defaultdict(list)
    for run in runs:
        if run.hold_ms and run.capacity_per_s:
            label = run.id if run.size == pool.size else f"{run.id} (pool {run.size})"
            point = Datum(run.hold_ms, run.capacity_per_s, label=label, tip=_tip(run))
            groups[run.verdict if run in pool.compared else None].append(point)
    compared = [Marks("points", groups[verdict], verdict, name) for verdict, name in _RUNS_BY_VERDICT.items()]
    return [*compared, Marks("points", groups[None], "muted", "not compared", hollow=True)]


def _tip(run: RunPool) -> dict[str, str]:
    figures = {"Pool": run.size, "Hold time (ms)": run.hold_ms, "Capacity (/s)": run.capacity_per_s}
    return tip(run, figures | {"Own demand (/s)": run.demand_per_s})


def _table(pool: PoolResult, scenario: Scenario | None) -> Table:
    headrooms = scenario.headrooms() if scenario else {}
    heading = f"A pool of {scenario.size} at this demand" if scenario else "At this demand"
    columns = [
        RUN,
        VERDICT,
        measure("size", "Pool"),
        measure("held_ms", "Δsum (ms)", decimals(0)),
        measure("acquisitions", "Δcount"),
        measure("hold_ms", "Hold time (ms)", decimals(2)),
        measure("acquire_ms", "Wait to acquire (ms)"),
        measure("capacity_per_s", "Capacity (/s)", decimals(1)),
        measure("acquisitions_per_order", f"Acquisitions per {pool.unit}", decimals(3)),
        *([] if pool.loops and not pool.rate_per_s else [measure("demand_per_s", "Own demand (/s)", decimals(1))]),
        measure("utilisation", "Busy", lambda share: "saturated" if round(share, 2) >= 1 else percent(share)),
        Column("headroom", heading, lambda run: headrooms.get(run.id), room),
    ]
    return Table.of("pool", "Capacity and demand by run", pool.runs, columns)
