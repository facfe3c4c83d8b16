"""How many orders a second a pool of any size can carry.

Most orders per second = (N − connections held by background work) ÷ connection time per order. An order that
borrows twice for 24.5 ms as recorded, so 25 ms in truth, holds 50 ms: ten connections carry 200 a second.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from statistics import fmean, linear_regression
from typing import NamedTuple

from analysis.errors import InputError
from analysis.methods.assessment import Assessment
from analysis.methods.differences import difference, values_of
from analysis.methods.load import same_rate
from analysis.methods.run_pool import TRUNCATION_MS, RunPool
from analysis.phrases import listed, number, runs_named
from analysis.session.model import Bracket, Gap
from analysis.session.pools import pool_key

_LARGEST_POOL = 100_000
_IDLE_SHARE = 0.1
"""A pool that lends more than this share of its rate under load, between runs, is still working off orders."""


class Background(NamedTuple):
    """Acquisitions that go on without any load: pollers, health checks."""

    per_s: float = 0
    connections: float = 0
    basis: str = ""


class Cost(NamedTuple):
    """Connection time per order at one pool size, in ms, with Hikari's truncation put back."""

    typical_ms: float
    low_ms: float
    high_ms: float


@dataclass(frozen=True)
class PoolModel:
    costs: Mapping[int, Cost]
    """By measured pool size."""
    acquisitions_per_order: float
    """Without background acquisitions, where those could be told apart."""
    background: Background
    basis: tuple[str, ...]
    """How the figures came about, in sentences."""

    def cost_at(self, size: float) -> Cost:
        """Straight lines between measured sizes. Past the largest a rising hold time goes on rising; else it stays."""
        sizes = sorted(self.costs)
        if len(sizes) == 1 or size <= sizes[0]:
            return self.costs[sizes[0]]
        lower, upper = next((pair for pair in pairwise(sizes) if size <= pair[1]), sizes[-2:])
        share = (size - lower) / (upper - lower)
        line = Cost(*(a + share * (b - a) for a, b in zip(self.costs[lower], self.costs[upper], strict=True)))
        last = self.costs[upper]
        if size <= upper:
            return line
        return Cost(
            max(line.typical_ms, last.typical_ms), last.low_ms, max(line.high_ms, last.high_ms, line.typical_ms)
        )

    def max_orders_per_s(self, size: float) -> float:
        return self._orders_per_s(size, self.cost_at(size).typical_ms)

    def max_orders_per_s_range(self, size: float) -> tuple[float, float]:
        cost = self.cost_at(size)
        return self._orders_per_s(size, cost.high_ms), self._orders_per_s(size, cost.low_ms)

    def demand_per_s(self, rate_per_s: float) -> float:
        return rate_per_s * self.acquisitions_per_order + self.background.per_s

    def size_needed(self, rate_per_s: float, utilisation: float) -> int | None:
        """The smallest pool that is at most this busy. None if hold time rises faster than the pool grows."""
        for size in count(1):
            busy = rate_per_s * self.cost_at(size).typical_ms / 1000 + self.background.connections
            if busy <= size * utilisation + 1e-9 or size > _LARGEST_POOL:
                break
        return size if size <= _LARGEST_POOL else None

    def assumptions(self, size: int | None) -> list[str]:
        sizes = sorted(filter(None, self.costs))
        if len(sizes) > 1:
            costs = listed(f"{number(self.costs[one].typical_ms)} ms at {one}" for one in sizes)
            beyond = (
                f" A pool of {size} is outside them: run it once." if size and not sizes[0] <= size <= sizes[-1] else ""
            )
            return [*self.basis, f"Connection time per order follows the measured pool sizes: {costs}.{beyond}"]
        trial = size if size and size not in sizes else 2 * (size or 10)
        return [
            *self.basis,
            "Hold time is assumed to be the same at every pool size, which fails once the database is the bottleneck. "
            f"One warm run at the same rate with a pool of {trial} would test it.",
        ]

    def _orders_per_s(self, size: float, cost_ms: float) -> float:
        return max(0.0, size - self.background.connections) * 1000 / cost_ms


def stated_pool(hold_ms: float, per_order: float | None, past: Assessment | None) -> PoolModel:
    """From a hold time as Hikari would report it."""
    per_order = per_order or (past.pool.baseline_per_order if past else None)
    if not per_order:
        raise InputError("A hold time needs the acquisitions per order too. Give --acquisitions-per-order, such as 1.")
    basis = (
        f"An order borrows {number(per_order)} times for {number(hold_ms)} ms, as given, plus the half millisecond "
        "that Hikari cuts off. The range is that truncation alone, not the spread between runs."
    )
    return PoolModel({0: _cost([(hold_ms, per_order, 0)])}, per_order, Background(), (basis,))


def fit_pool(past: Assessment, per_order: float | None = None) -> PoolModel | None:
    """From the warm runs that met no fault, at every size that was measured."""
    load_of = {load.id: load for load in past.load.runs}
    compared = past.pool.compared
    others = [
        run
        for run in past.pool.runs
        if compared and run.size != past.pool.size and run.id in past.warmup.warm and not load_of[run.id].faults
    ]
    runs = [
        run
        for run in (*compared, *others)
        if run.hold_ms is not None and (per_order or run.acquisitions_per_order or past.pool.baseline_per_order)
    ]
    if not runs:
        return None
    background = Background() if per_order else _between_runs(past, runs) or _by_rate(past, runs) or Background()
    by_size: dict[int, list[tuple[float, float, float]]] = defaultdict(list)
    own = []
    for run in runs:
        borrows = per_order or run.acquisitions_per_order or past.pool.baseline_per_order or 0
        orders_per_s = load_of[run.id].accepted_per_s or float("inf")
        by_size[run.size or 0].append((run.hold_ms or 0, borrows, 1000 * background.connections / orders_per_s))
        own.append(borrows - background.per_s / orders_per_s)
    costs = {size: _cost(rows) for size, rows in by_size.items() if size or len(by_size) == 1}
    # A size that was run once varies between runs as much as the size that was run most.
    best = costs[max(costs, key=lambda size: len(by_size[size]))]
    for size in (size for size in costs if len(by_size[size]) == 1):
        costs[size] = Cost(*(costs[size].typical_ms * bound / best.typical_ms for bound in best))
    cold = "" if all(run.id in past.warmup.warm for run in runs) else " None of them was warm, so this is pessimistic."
    spread = (
        "the fastest and slowest run, and the truncation"
        if len(runs) > len(by_size)
        else "the truncation alone; runs differ by more"
    )
    basis = (
        f"Pool figures rest on {runs_named(run.id for run in runs)}, with the half millisecond that Hikari cuts from "
        f"each hold put back. The range covers {spread}.{cold}",
        (
            f"Background work takes {number(background.per_s, 2)} acquisitions a second ({background.basis}), and is "
            f"kept apart from the {number(fmean(own))} that an order makes."
        )
        if background.basis
        else (
            f"All {number(fmean(own))} acquisitions per order are charged to orders: these runs cannot tell "
            "background work apart."
        ),
    )
    return PoolModel(costs, fmean(own), background, basis)


def _cost(rows: Sequence[tuple[float, float, float]]) -> Cost:
    """Each row is (recorded hold time, acquisitions per order, background's ms per order). Truncation is 0 to 1 ms."""

    def per_order_ms(lost_ms: float) -> list[float]:
        return [max(1e-3, (hold_ms + lost_ms) * borrows - idle_ms) for hold_ms, borrows, idle_ms in rows]

    return Cost(fmean(per_order_ms(TRUNCATION_MS)), min(per_order_ms(0)), max(per_order_ms(2 * TRUNCATION_MS)))


def _between_runs(past: Assessment, runs: Sequence[RunPool]) -> Background | None:
    """What the pool lent from one run's closing scrape to the next one's opening scrape, in the quietest pause."""
    pauses = []
    for earlier, later in pairwise(past.session.runs):
        pause = Bracket(earlier.bracket("scrape").after, later.bracket("scrape").before)
        lent, held_ms = (
            difference(pause, metric, "scrape", lambda labels: pool_key(labels) in later.pool_keys)  # noqa: B023
            for metric in ("pool.hold_count", "pool.hold_ms_sum")
        )
        old, new = (
            max(values_of(side, "process.uptime_s").values(), default=0) for side in (pause.before, pause.after)
        )
        pause_s = new - old if old and new else (later.started_s or 0) - (earlier.ended_s or float("inf"))
        if not (isinstance(lent, Gap) or isinstance(held_ms, Gap)) and pause_s >= 5:
            lends = sum(lent.values())
            pauses.append((lends / pause_s, (sum(held_ms.values()) + TRUNCATION_MS * lends) / 1000 / pause_s))
    under_load = min((run.acquisitions_per_s for run in runs if run.acquisitions_per_s), default=0)
    if pauses and min(pauses)[0] <= _IDLE_SHARE * under_load:
        return Background(*min(pauses), "measured between runs")
    return None


def _by_rate(past: Assessment, runs: Sequence[RunPool]) -> Background | None:
    """Where runs differ in rate, the line through acquisitions against orders meets the axis at the background."""
    measured = [
        (load, run.acquisitions_per_s)
        for load, run in zip(past.load.runs, past.pool.runs, strict=True)
        if run.id in past.warmup.warm and load.accepted_per_s and run.acquisitions_per_s and not load.faults
    ]
    orders = [load.accepted_per_s or 0 for load, _ in measured]
    if (
        len(measured) < 3
        or max(orders) < 1.5 * min(orders)
        or all(same_rate(measured[0][0], load) for load, _ in measured)
    ):
        return None
    slope, per_s = linear_regression(orders, [acquisitions for _, acquisitions in measured])
    if slope <= 0 or per_s <= 0:
        return None
    hold_ms = fmean(run.hold_ms or 0 for run in runs) + TRUNCATION_MS
    return Background(per_s, per_s * hold_ms / 1000, "fitted across rates, and taken to hold as long as any other")
