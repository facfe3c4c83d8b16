"""One measure on two sides: better, worse, no material change, or cannot tell, and why."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, isclose
from statistics import fmean
from typing import Literal

from analysis.answers.compare.measures import (
    ACCEPTED,
    CAPACITY,
    FAILED,
    HOLD,
    MEDIAN,
    P95,
    REFUSED,
    TAIL_WITH_MEDIAN,
    THROUGHPUT,
    Measure,
)
from analysis.answers.compare.sides import Side
from analysis.formulas.change import Bound, Move, Shift, Spread, leap, lone_intervals, shift, spread_of

NEGLIGIBLE_SHARE = 0.001
"""A stray failure doubles a share as small as this."""
FEWEST_REQUESTS = 20
"""Of fewer, the p95 is only the slowest."""
_SAME_USERS = 0.03
"""A tool may start a user or two fewer than were planned."""
_SAME_LENGTH = 1.25
"""Starting up and waiting for the last replies may add a quarter to a short run."""
_SAME_COUNT = 0.01

ChangeVerdict = Literal["better", "worse", "no material change", "cannot tell"]
Obstacle = Literal[
    "mixed_scripts", "rates_differ", "users_differ", "setup_included", "mixed_pools", "zero_holds", "latencies_differ",
    "failures_differ", "lengths_differ",
]  # fmt: skip
"""What no number of runs would cure."""
Doubt = Literal[
    "unmeasured", "shared_runs", "hold_bias", "good_unknown", "noisy", "small_gain", "luck", "one_run", "lone_runs",
    "loads_differ", "few_requests", "only_bounds",
]  # fmt: skip
"""`one_run`: a side has a single run. `lone_runs`: both have, so even the noise is assumed.
`luck`: it would be worse if it were the only measure."""
Cause = Obstacle | Doubt | Literal["same_runs", "beyond_bound", "negligible", "least_change", "level_at_loads"]


@dataclass(frozen=True)
class Change:
    """One measure from the first of `sides` to the second. `before` and `after` are None on a side that lacks it."""

    measure: Measure
    sides: tuple[Side, Side]
    before: Spread | None
    after: Spread | None
    shift: Shift
    verdict: ChangeVerdict
    cause: Cause | None = None
    absent_from: tuple[str, ...] = ()
    """The labels of the sides that lack it. Unless the cause is `unmeasured`, it is a counter, taken as zero there."""

    @property
    def bound(self) -> Bound:
        return _bound(self.measure, self.sides)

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

    def leans_worse(self, smallest_change: float) -> bool:
        """Whether it is undecided, although its mean went the bad way by enough to matter."""
        if not (self.before and self.after and self.verdict == "cannot tell"):
            return False
        loss = (self.after.mean - self.before.mean) * (1 if self.measure.good == "down" else -1)
        least = NEGLIGIBLE_SHARE if self.measure.kind == "share" else 0
        return loss > least and loss >= smallest_change * self.before.mean

    @property
    def is_suspect(self) -> bool:
        """Whether it is undecided, but nearly worse: alone it would be, or its mean went beyond the bound."""
        if not (self.before and self.after and self.leans_worse(0)):
            return False
        low, high = sorted((self.before.mean, self.after.mean))
        least = TAIL_WITH_MEDIAN if self.measure.bound == P95.bound else self.measure.bound
        return self.cause == "luck" or least.is_passed(low, high, _grain(self.measure, self.sides))


def change_in(measure: Measure, baseline: Side, candidate: Side, smallest_change: float, among: int = 1) -> Change:
    """How far the measure moved, the verdict on that, and the cause where the figures alone do not give it.

    `among` is the number of measures that share the risk of a false alarm.
    """
    if not any(row.value is None for side in (baseline, candidate) for row in side.rows(measure)):
        return _change_in(measure, baseline, candidate, smallest_change, among)
    # A verdict stands if it is the same at both extremes that the bounds allow.
    extremes = [
        _change_in(measure, before, after, smallest_change, among)
        for before, after in zip(baseline.extremes, reversed(candidate.extremes), strict=True)
    ]
    least = min(extremes, key=lambda change: change.factor)
    if least.cause == "unmeasured":
        return least
    if least.verdict == "cannot tell" or extremes[0].verdict != extremes[1].verdict:
        return Change(measure, (baseline, candidate), None, None, Shift(), "cannot tell", "only_bounds")
    return replace(least, sides=(baseline, candidate), cause="least_change")


def _change_in(measure: Measure, baseline: Side, candidate: Side, smallest_change: float, among: int) -> Change:
    sides = baseline, candidate
    before, after = spread_on(baseline, measure), spread_on(candidate, measure)
    change = partial(Change, measure, sides, before, after)
    if not (before and after):
        lacking = tuple(side.label for side in sides if not side.values(measure))
        return change(Shift(), "cannot tell", "unmeasured", lacking)
    if same_runs(*sides) and before == after:
        return change(Shift("level", 0.0, (0.0, 0.0)), "no material change", "same_runs")
    moved = shift(before, after, smallest_change, among)
    if (obstacle := obstacle_to(measure, *sides)) or baseline.shares_runs_with(candidate):
        return change(Shift(change=moved.change), "cannot tell", obstacle or "shared_runs")
    if is_negligible(measure, *sides):
        return change(Shift("level", moved.change), "no material change", "negligible" if moved.change != 0 else None)
    if measure in (HOLD, CAPACITY) and moved.interval:
        whole = shift(_unbiased(baseline, measure), _unbiased(candidate, measure), smallest_change, among)
        ends = (*moved.interval, *(whole.interval or ()))
        moved = replace(moved, interval=(min(ends), max(ends)))
        if moved.move and whole.move != moved.move:
            return change(replace(moved, move=None), "cannot tell", "hold_bias")
    unseen = tuple(side.label for side in sides if not side.rows(measure))
    if not moved.move and (move := _leap(measure, sides, moved, smallest_change)):
        if doubt := _doubt_of_leap(measure, sides):
            return change(replace(moved, runs_needed=None), "cannot tell", doubt, unseen)
        moved = replace(moved, move=move, runs_needed=None)
        verdict, doubt = _judged(measure, moved, (before.runs, after.runs))
        return change(moved, verdict, doubt or "beyond_bound", unseen)
    verdict, doubt = _judged(measure, moved, (before.runs, after.runs))
    if doubt == "noisy" and measure.good and shift(before, after, smallest_change).move not in (None, measure.good):
        doubt = "luck"
    return change(moved, verdict, doubt, unseen)


def settled_together(changes: Sequence[Change], smallest_change: float) -> list[Change]:
    """One measure at several loads. Single runs that agree at all of them show the noise that one pair cannot."""
    lone = [change for change in changes if change.cause in ("one_run", "lone_runs") and 1 <= change.factor < inf]
    intervals = lone_intervals([change.shift.change or 0 for change in lone]) if len(lone) > 1 else []
    level = {
        change.sides: replace(
            change,
            shift=Shift("level", change.shift.change, ends),
            verdict="no material change",
            cause="level_at_loads",
        )
        for change, ends in zip(lone, intervals, strict=False)
        if max(-ends[0], ends[1]) < smallest_change
    }
    return [level.get(change.sides, change) for change in changes]


def spread_on(side: Side, measure: Measure) -> Spread | None:
    values = side.values(measure)
    return spread_of(values, side.grain(measure)) if values else None


def is_negligible(measure: Measure, *sides: Side) -> bool:
    """Whether it is a share of failures, and next to nothing on every side."""
    return measure.kind == "share" and all(fmean(side.values(measure)) < NEGLIGIBLE_SHARE for side in sides)


def same_runs(one: Side, other: Side) -> bool:
    return 0 < len(one.shares_runs_with(other)) == len(one.used) == len(other.used)


def same_rates(*sides: Side) -> bool:
    """Whether no two sides are known to have been offered different rates."""
    offered = [rates for side in sides if (rates := side.rates)]
    return all(
        len(rates) == len(offered[0]) and all(a.same_load(b) for a, b in zip(rates, offered[0], strict=True))
        for rates in offered
    )


def same_users(*sides: Side) -> bool:
    """Whether all looped one number of users, or none may have looped."""
    counts = [side.users for side in sides if side.used]
    if any(side.loops for side in sides) and not all(counts):
        return not any(counts)
    users = [count for own in counts for count in own]
    return isclose(min(users, default=0), max(users, default=0), rel_tol=_SAME_USERS)


def same_load(*sides: Side) -> bool:
    """Whether nothing shows that the runs were under different loads."""
    return same_rates(*sides) and same_users(*sides) and not any(len(side.rates) > 1 for side in sides)


def lengths_differ(one: Side, other: Side) -> bool:
    """Whether one side ran for longer. Where both did a set amount of work, the time that it took is a result."""
    if not (one.length_s and other.length_s) or one.are_steady:
        return False
    offered = [trial.workload.offered or 0 for side in (one, other) for trial in side.trials.values()]
    if min(offered) and isclose(min(offered), max(offered), rel_tol=_SAME_COUNT):
        return False
    return max(one.length_s, other.length_s) > _SAME_LENGTH * min(one.length_s, other.length_s)


def length_may_explain(measure: Measure, one: Side, other: Side) -> bool:
    """Whether the longer side may have had the shorter's share, over the time that both ran.

    If 17% of 300 s failed, then anything up to 42.5% of the first 120 s did.
    """
    shorter, longer = sorted((one, other), key=lambda side: side.length_s or 0)
    if not (lengths_differ(one, other) and shorter.values(measure) and longer.values(measure)):
        return False
    times = (longer.length_s or 1) / (shorter.length_s or 1)
    if shorter.grain(measure) and longer.grain(measure):
        times = max(times, shorter.grain(measure) / longer.grain(measure))  # a ramp has few of its requests early
    share = fmean(longer.values(measure))
    return not is_negligible(measure, one, other) and (
        1 - (1 - share) * times <= fmean(shorter.values(measure)) <= share * times
    )


def fail_unequally_by_length(one: Side, other: Side) -> bool:
    """Whether their failures differ, and only the runs' lengths may. Times and throughput then follow the failures."""
    shares = [measure for measure in (REFUSED, FAILED) if one.values(measure) and other.values(measure)]
    return bool(shares) and fail_unequally(one, other) and all(length_may_explain(each, one, other) for each in shares)


def obstacle_to(measure: Measure, *sides: Side) -> Obstacle | None:
    """What keeps the measure from being compared between these sides, if anything."""
    if any(len(side.scripts) > 1 for side in sides):
        return "mixed_scripts"
    is_rate = measure in (THROUGHPUT, ACCEPTED)
    if is_rate and (not same_rates(*sides) or any(len(side.rates) > 1 for side in sides)):
        return "rates_differ"
    if is_rate and not same_users(*sides):
        return "users_differ"
    if measure.kind == "share" and length_may_explain(measure, sides[0], sides[-1]):
        return "lengths_differ"
    if (is_rate or measure.kind == "latency") and fail_unequally_by_length(sides[0], sides[-1]):
        return "lengths_differ"
    if is_rate and len({basis for side in sides for basis in side.includes_setup}) > 1:
        return "setup_included"
    if measure == THROUGHPUT and any(side.loops for side in sides) and fail_unequally(sides[0], sides[-1]):
        return "failures_differ"
    if measure == CAPACITY and any(len(side.pool_sizes) > 1 for side in sides):
        return "mixed_pools"
    if measure == HOLD and not any(value for side in sides for value in side.values(HOLD)):
        return "zero_holds"
    return "latencies_differ" if measure in (MEDIAN, P95) and differ(side.latency_metrics for side in sides) else None


def fail_unequally(one: Side, other: Side) -> bool:
    failed = [fmean(shares) for side in (one, other) if (shares := side.values(FAILED))]
    apart = max(failed, default=0) - min(failed, default=0)
    return apart > one.max_rejected or one.rejects_more_than(other) or other.rejects_more_than(one)


def differ(values_by_side: Iterable[Collection[object]]) -> bool:
    """Whether the sides that have any values have different ones."""
    return len({frozenset(values) for values in values_by_side if values}) > 1


def _grain(measure: Measure, sides: Iterable[Side]) -> float:
    return max(side.grain(measure) for side in sides)


def _bound(measure: Measure, sides: tuple[Side, Side]) -> Bound:
    """The measure's own, or a narrower one for a p95 that its median bears out."""
    before, after = (side.values(measure.median) if measure.median else [] for side in sides)
    move = leap(before, after, MEDIAN.bound) if before and after else None
    is_borne_out = move and move == leap(sides[0].values(measure) or [0], sides[1].values(measure) or [0], Bound(1))
    return (TAIL_WITH_MEDIAN if is_borne_out else measure.bound).among(sides[0].loads_compared)


def _leap(measure: Measure, sides: tuple[Side, Side], moved: Shift, smallest_change: float) -> Move | None:
    if moved.change is not None and abs(moved.change) < smallest_change:
        return None
    return leap(sides[0].values(measure), sides[1].values(measure), _bound(measure, sides), _grain(measure, sides))


def _doubt_of_leap(measure: Measure, sides: tuple[Side, Side]) -> Doubt | None:
    """Why a change beyond the bound may still be none of the system's."""
    if not same_load(*sides):
        return "loads_differ"
    timed = (sum(row.events or FEWEST_REQUESTS for row in side.rows(measure)) for side in sides)
    return "few_requests" if measure.kind == "latency" and min(timed) < FEWEST_REQUESTS else None


def _unbiased(side: Side, measure: Measure) -> Spread:
    """The spread with what the pool's timer cuts from each hold put back, which matters when holds are short."""
    holds_ms, values = side.by_run(HOLD), []
    for run, value in side.by_run(measure).items():
        whole_ms = holds_ms[run] + side.pool_kinds[run].hold_bias_ms
        values.append(whole_ms if measure == HOLD else value * holds_ms[run] / whole_ms)
    return spread_of(values)


def _judged(measure: Measure, moved: Shift, runs: tuple[int, int]) -> tuple[ChangeVerdict, Doubt | None]:
    if moved.move == "level":
        return "no material change", None
    if moved.move and measure.good:
        return "better" if moved.move == measure.good else "worse", None
    if moved.move:
        return "cannot tell", "good_unknown"
    if min(runs) < 2:
        return "cannot tell", "one_run" if max(runs) > 1 else "lone_runs"
    gained = moved.interval and {"down": moved.interval[1] < 0, "up": moved.interval[0] > 0, None: False}[measure.good]
    return "cannot tell", "small_gain" if gained else "noisy"
