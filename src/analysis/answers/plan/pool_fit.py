"""A pool model from a session's runs, or from a hold time as given."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from analysis.answers.bottleneck.pool_model import UNKNOWN_SIZE, Background, Cost, PoolModel
from analysis.answers.pool.figures import figures as pool_figures
from analysis.errors import InputError
from analysis.formulas.little import busy_connections
from analysis.gap import Gap
from analysis.measures.differences import difference, values_of
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.readers.metrics.pools import PoolKind
from analysis.session.evidence.pools import its_pool
from analysis.session.model import ReadingPair, Run

_IDLE_SHARE = 0.1
"""A pool that lends more than this share of its rate under load, between runs, is still working off orders."""
_SHORTEST_PAUSE_S = 5
"""A shorter pause may see no poll or health check at all."""
_RATES_APART = 1.5
"""Between closer rates, noise decides where the line through them meets the axis."""
_NEAR_HIGHEST_RATE = 0.9
"""Within a tenth of a rate, hold time has hardly changed."""
_STANDARD_ERRORS = 3
"""Noise alone puts a fitted line above the origin half the time, but seldom by this much."""
_LEAST_COST_MS = 1e-3
"""Capacity divides by the cost, which background work may seem to leave nothing of."""


class _Order(NamedTuple):
    """What one order took in one run, background work included."""

    hold_ms: float
    kind: PoolKind
    acquisitions: float
    background_ms: float = 0
    planned_per_s: float = 0
    """Zero without a plan, so that any run with one counts as busier."""

    def cost_ms(self, cut_ms: float) -> float:
        return max(_LEAST_COST_MS, (self.hold_ms + cut_ms) * self.acquisitions - self.background_ms)


def stated_pool(hold_ms: float, per_order: float | None, kind: PoolKind) -> PoolModel:
    """The model of a hold time as a pool of this kind would report it."""
    if not per_order:
        raise InputError("A hold time needs --acquisitions-per-order too. Give it, such as 1.")
    costs = {UNKNOWN_SIZE: _cost([_Order(hold_ms, kind, per_order)])}
    return PoolModel(costs, per_order, biased=bool(kind.hold_bias_ms), stated_hold_ms=hold_ms)


def fit_pool(past: Measurements, per_order: float | None = None) -> PoolModel | None:
    """The model of the sound runs or, failing those, of the runs that the pool chapter compares."""
    pool = pool_figures(past)
    # A hold time of zero bounds nothing, unless the timer's step is known.
    timed = [run for run in past.runs if run.pool.hold_ms or run.pool.kind.timer_step_ms]
    holds_ms = {run: run.pool.hold_ms for run in timed if run.pool.hold_ms is not None}
    runs = [run for run in holds_ms if run.sound] or [run for run in holds_ms if run.id in pool.holds_ms]
    runs = [run for run in runs if run.pool.size] or runs
    baseline = per_order or pool.baseline_per_order
    if not (runs and baseline):
        return None
    background = Background() if per_order else _between_runs(past, runs) or _by_rate(past) or Background()
    orders: dict[int, list[_Order]] = defaultdict(list)
    for run in runs:
        orders_per_s = run.load.accepted_per_s
        background_ms = 1000 * background.connections / orders_per_s if orders_per_s else 0
        acquisitions = per_order or run.pool.acquisitions_per_order or baseline
        order = _Order(holds_ms[run], run.pool.kind, acquisitions, background_ms, run.load.planned_per_s or 0)
        orders[run.pool.size or UNKNOWN_SIZE].append(order)
    return PoolModel(
        costs=_costs(orders),
        # The baseline is kept, so that the plan's boundary at the past rate is the pool chapter's.
        acquisitions_per_order=baseline - (background.per_s / pool.rate_per_s if pool.rate_per_s else 0),
        background=background,
        biased=any(run.pool.kind.hold_bias_ms for run in runs),
        runs=runs,
        by_highest_rate=any(len(_busiest(alike)) < len(alike) for alike in orders.values()),
    )


def _busiest(orders: Sequence[_Order]) -> list[_Order]:
    least_per_s = _NEAR_HIGHEST_RATE * max(order.planned_per_s for order in orders)
    return [order for order in orders if order.planned_per_s >= least_per_s]


def _cost(orders: Sequence[_Order]) -> Cost:
    """The typical, lowest and highest cost. A timer cuts between nothing and a whole step from each hold."""
    return Cost(
        fmean(order.cost_ms(order.kind.hold_bias_ms) for order in _busiest(orders)),
        min(order.cost_ms(0) for order in orders),
        max(order.cost_ms(order.kind.timer_step_ms) for order in orders),
    )


def _costs(orders: dict[int, list[_Order]]) -> dict[int, Cost]:
    """The cost by size. One that was run once is taken to vary between runs as much as the size that was run most."""
    costs = {size: _cost(own) for size, own in orders.items()}
    best = costs[max(costs, key=lambda size: len(orders[size]))]
    for size, cost in costs.items():
        if len(orders[size]) == 1:
            costs[size] = Cost(*(cost.typical_ms * bound / best.typical_ms for bound in best))
    return costs


def _between_runs(past: Measurements, runs: Sequence[MeasuredRun]) -> Background | None:
    """What the pool lent in the quietest pause between two runs."""
    quietest = min(filter(None, (_in_pause(*pair) for pair in pairwise(past.session.runs))), default=None)
    under_load = min(filter(None, (run.pool.acquisitions_per_s for run in runs)), default=0)
    return quietest if quietest and quietest.per_s <= _IDLE_SHARE * under_load else None


def _in_pause(earlier: Run, later: Run) -> Background | None:
    """What the pool lent from one run's closing scrape to the next one's opening scrape."""
    pause = ReadingPair(earlier.pair("scrape").after, later.pair("scrape").before)
    lent, held_ms = (
        difference(pause, metric, "scrape", its_pool(later)) for metric in ("pool.hold_count", "pool.hold_ms_sum")
    )
    from_s, until_s = (
        max(values_of(side, "process.uptime_s").values(), default=0) for side in (pause.before, pause.after)
    )
    if not (from_s and until_s):
        if earlier.ended_s is None or later.started_s is None:
            return None
        from_s, until_s = earlier.ended_s, later.started_s
    pause_s = until_s - from_s
    if isinstance(lent, Gap) or isinstance(held_ms, Gap) or pause_s < _SHORTEST_PAUSE_S:
        return None
    count = sum(lent.values())
    held_s = (sum(held_ms.values()) + later.pool_kind.hold_bias_ms * count) / 1000
    return Background(count / pause_s, held_s / pause_s, "pause")


def _by_rate(past: Measurements) -> Background | None:
    """The background at which the line through acquisitions against orders meets the axis, if rates differ enough."""
    points = [
        (run, run.load.accepted_per_s, run.pool.acquisitions_per_s, run.pool.hold_ms + run.pool.kind.hold_bias_ms)
        for run in past.runs
        if run.sound and run.load.accepted_per_s and run.pool.acquisitions_per_s and run.pool.hold_ms
    ]
    if len(points) < 3:
        return None
    runs, orders_per_s, lent_per_s, holds_ms = zip(*points, strict=True)
    if max(orders_per_s) < _RATES_APART * min(orders_per_s) or len({run.load_level for run in runs}) == 1:
        return None
    from scipy.stats import linregress  # a second to import, which only a stepped session pays

    line = linregress(orders_per_s, lent_per_s)
    per_s = float(line.intercept)
    if line.slope <= 0 or per_s <= max(0.01, _STANDARD_ERRORS * line.intercept_stderr):
        return None
    return Background(per_s, busy_connections(per_s, fmean(holds_ms)), "rates")
