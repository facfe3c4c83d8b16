"""One measure on two sides: better, worse, no material change, or cannot tell, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Literal

from analysis.answers.compare.measures import CAPACITY, HOLD, MEDIAN, P95, TAIL_WITH_MEDIAN, Measure
from analysis.answers.compare.pairs import NEGLIGIBLE_SHARE, Obstacle, Pair
from analysis.answers.compare.sides import Side
from analysis.formulas.change import Bound, Move, Shift, Spread, leap, lone_intervals, shift, spread_of

FEWEST_REQUESTS = 20
"""Of fewer, the p95 is only the slowest."""

ChangeVerdict = Literal["better", "worse", "no material change", "cannot tell"]
Doubt = Literal[
    "unmeasured", "shared_runs", "hold_bias", "good_unknown", "noisy", "small_gain", "luck", "one_run", "few_requests",
    "only_bounds",
]  # fmt: skip
"""`luck`: it would be worse if it were the only measure."""
Cause = Obstacle | Doubt | Literal["same_runs", "beyond_bound", "negligible", "least_change", "level_at_loads"]


@dataclass(frozen=True)
class Change:
    """One measure from the baseline to the candidate. `before` and `after` are None on a side that lacks it."""

    measure: Measure
    pair: Pair
    before: Spread | None
    after: Spread | None
    shift: Shift
    verdict: ChangeVerdict
    cause: Cause | None = None

    @property
    def bound(self) -> Bound:
        return _bound(self.measure, self.pair)

    @property
    def factor(self) -> float:
        """The greater mean over the lesser, or 0 where a side lacks it."""
        if not (self.before and self.after):
            return 0
        low, high = sorted((self.before.mean, self.after.mean))
        return high / low if low else inf if high else 1

    @property
    def has_one_run(self) -> bool:
        """Whether a side has a single run, and so no spread."""
        return any(spread and spread.runs < 2 for spread in (self.before, self.after))

    @property
    def leans_worse(self) -> bool:
        """Whether it is undecided, although its mean went the bad way by enough to matter."""
        return self._lost_at_least(self.pair.smallest_change)

    @property
    def is_suspect(self) -> bool:
        """Whether it is undecided, but nearly worse: alone it would be, or its mean went beyond the bound."""
        if not (self.before and self.after and self._lost_at_least(0)):
            return False
        low, high = sorted((self.before.mean, self.after.mean))
        least = TAIL_WITH_MEDIAN if self.measure.bound == P95.bound else self.measure.bound
        return self.cause == "luck" or least.is_passed(low, high, _grain(self.measure, self.pair))

    def _lost_at_least(self, share: float) -> bool:
        if not (self.before and self.after and self.verdict == "cannot tell"):
            return False
        loss = (self.after.mean - self.before.mean) * (1 if self.measure.good == "down" else -1)
        least = NEGLIGIBLE_SHARE if self.measure.kind == "share" else 0
        return loss > least and loss >= share * self.before.mean


def change_in(measure: Measure, pair: Pair, among: int = 1) -> Change:
    """How far the measure moved, the verdict on that, and the cause where the figures alone do not give it.

    `among` is the number of measures that share the risk of a false alarm.
    """
    if not any(row.value is None for side in pair.sides for row in side.rows(measure)):
        return _change_in(measure, pair, among)
    # A verdict stands if it is the same at both extremes that the bounds allow.
    extremes = [_change_in(measure, extreme, among) for extreme in pair.extremes]
    least = min(extremes, key=lambda change: change.factor)
    if least.cause == "unmeasured":
        return least
    if least.verdict == "cannot tell" or extremes[0].verdict != extremes[1].verdict:
        return Change(measure, pair, None, None, Shift(), "cannot tell", "only_bounds")
    return replace(least, pair=pair, cause="least_change")


def _change_in(measure: Measure, pair: Pair, among: int) -> Change:
    before, after = (_spread(side, measure) for side in pair.sides)
    change = partial(Change, measure, pair, before, after)
    if not (before and after):
        return change(Shift(), "cannot tell", "unmeasured")
    if pair.same_runs and before == after:
        return change(Shift("level", 0.0, (0.0, 0.0)), "no material change", "same_runs")
    moved = shift(before, after, pair.smallest_change, among)
    if (obstacle := pair.obstacle_to(measure)) or pair.shared_runs:
        return change(Shift(change=moved.change), "cannot tell", obstacle or "shared_runs")
    if pair.is_negligible(measure):
        return change(Shift("level", moved.change), "no material change", "negligible" if moved.change != 0 else None)
    if measure in (HOLD, CAPACITY) and moved.interval:
        whole = shift(
            _unbiased(pair.baseline, measure), _unbiased(pair.candidate, measure), pair.smallest_change, among
        )
        ends = (*moved.interval, *(whole.interval or ()))
        moved = replace(moved, interval=(min(ends), max(ends)))
        if moved.move and whole.move != moved.move:
            return change(replace(moved, move=None), "cannot tell", "hold_bias")
    cause: Cause | None = None
    if not moved.move and (move := _leap(measure, pair, moved)):
        if doubt := _doubt_of_leap(measure, pair):
            return change(replace(moved, runs_needed=None), "cannot tell", doubt)
        moved, cause = replace(moved, move=move, runs_needed=None), "beyond_bound"
    if moved.move == "level":
        return change(moved, "no material change")
    if moved.move and measure.good:
        return change(moved, "better" if moved.move == measure.good else "worse", cause)
    if moved.move:
        return change(moved, "cannot tell", "good_unknown")
    if min(before.runs, after.runs) < 2:
        return change(moved, "cannot tell", "one_run")
    if moved.interval and {"down": moved.interval[1] < 0, "up": moved.interval[0] > 0, None: False}[measure.good]:
        return change(moved, "cannot tell", "small_gain")
    is_worse_alone = measure.good and shift(before, after, pair.smallest_change).move not in (None, measure.good)
    return change(moved, "cannot tell", "luck" if is_worse_alone else "noisy")


def settled_together(changes: Sequence[Change]) -> list[Change]:
    """Of one measure at several loads, the changes between single runs that agree so well as to show the noise."""
    lone = [change for change in changes if change.cause == "one_run" and 1 <= change.factor < inf]
    shares = [change.shift.change for change in lone if change.shift.change is not None]
    if len(lone) < 2:
        return []
    return [
        replace(change, shift=Shift("level", share, ends), verdict="no material change", cause="level_at_loads")
        for change, share, ends in zip(lone, shares, lone_intervals(shares), strict=True)
        if max(-ends[0], ends[1]) < change.pair.smallest_change
    ]


def _spread(side: Side, measure: Measure) -> Spread | None:
    values = side.values(measure)
    return spread_of(values, side.grain(measure)) if values else None


def _grain(measure: Measure, pair: Pair) -> float:
    return max(side.grain(measure) for side in pair.sides)


def _bound(measure: Measure, pair: Pair) -> Bound:
    """The measure's own, or a narrower one for a p95 that its median bears out."""

    def move_in(measure: Measure, bound: Bound) -> Move | None:
        before, after = (side.values(measure) for side in pair.sides)
        return leap(before, after, bound) if before and after else None

    move = move_in(measure.median, MEDIAN.bound) if measure.median else None
    is_borne_out = move and move == move_in(measure, Bound(1))
    return (TAIL_WITH_MEDIAN if is_borne_out else measure.bound).among(pair.loads_compared)


def _leap(measure: Measure, pair: Pair, moved: Shift) -> Move | None:
    if moved.change is not None and abs(moved.change) < pair.smallest_change:
        return None
    before, after = (side.values(measure) for side in pair.sides)
    return leap(before, after, _bound(measure, pair), _grain(measure, pair))


def _doubt_of_leap(measure: Measure, pair: Pair) -> Cause | None:
    """Why a change beyond the bound may still be none of the system's."""
    if not pair.same_load:
        return "loads_differ"
    timed = (sum(row.events or FEWEST_REQUESTS for row in side.rows(measure)) for side in pair.sides)
    return "few_requests" if measure.kind == "latency" and min(timed) < FEWEST_REQUESTS else None


def _unbiased(side: Side, measure: Measure) -> Spread:
    """The spread with what the pool's timer cuts from each hold put back, which matters when holds are short."""
    values = []
    for run in side.used:
        if (value := run.value(measure)) is not None and (hold_ms := run.value(HOLD)) is not None:
            whole_ms = hold_ms + run.hold_bias_ms
            values.append(whole_ms if measure == HOLD else value * hold_ms / whole_ms)
    return spread_of(values)
