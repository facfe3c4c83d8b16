"""Two sides at one load, and the ways in which they may differ by more than the change under test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isclose
from typing import Literal

from analysis.answers.compare import measures as m
from analysis.answers.compare.measures import Measure
from analysis.answers.compare.runs import ComparedRun
from analysis.answers.compare.sides import Load, Side
from analysis.formulas.change import SMALLEST_CHANGE
from analysis.formulas.looping import Pace, shows_other_users
from analysis.measures.workload import Workload

NEGLIGIBLE_SHARE = 0.001
"""A stray failure doubles a share as small as this."""
_SAME_USERS = 0.03
"""A tool may start a user or two fewer than were planned."""
_SAME_LENGTH = 1.25
"""Starting up and waiting for the last replies may add a quarter to a short run."""
_SAME_COUNT = 0.01
"""Runs of one plan do the same work, to within a few iterations at the end."""

Obstacle = Literal[
    "loads_differ", "lengths_differ", "setup_included", "failures_differ", "mixed_pools", "zero_holds",
    "latencies_differ",
]  # fmt: skip
"""What no number of runs would cure."""


@dataclass(frozen=True, eq=False)
class Pair:
    baseline: Side
    candidate: Side
    scope: Literal["runs", "stage", "whole", "unmatched"] = "runs"
    """`whole` is staged runs from end to end, beside their stages. `unmatched` is sides with no load in common."""
    cut_to_s: float | None = None
    """The figures are of this many seconds of each run, and not of the whole."""
    uneven_s: tuple[float | None, float | None] = (None, None)
    """How long each side ran, where they differ, before any was cut."""
    smallest_change: float = SMALLEST_CHANGE
    loads_compared: int = 1
    """How many pairs share the risk of a false alarm, this one included."""

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.baseline, self.candidate

    @property
    def load(self) -> Load:
        return self.baseline.load

    @property
    def is_matched(self) -> bool:
        return self.scope != "unmatched"

    @property
    def used(self) -> list[ComparedRun]:
        return self.baseline.used + self.candidate.used

    def with_each(self, changed: Callable[[ComparedRun], ComparedRun]) -> "Pair":
        return replace(self, baseline=self.baseline.with_each(changed), candidate=self.candidate.with_each(changed))

    @cached_property
    def extremes(self) -> list["Pair"]:
        """The pair with its bounded figures as far apart as they can be, in each direction."""
        low, high = self.with_each(lambda run: run.at_bound("low")), self.with_each(lambda run: run.at_bound("high"))
        return [replace(low, candidate=high.candidate), replace(high, candidate=low.candidate)]

    def differs_in(self, field: str) -> bool:
        """Whether the runs of both sides have values in this field, and not the same ones."""
        before, after = (set(side.distinct(field)) for side in self.sides)
        return bool(before and after and before != after)

    @cached_property
    def shared_runs(self) -> list[str]:
        before, after = (side.distinct("id") for side in self.sides)
        return [run for run in before if run in after] if self.baseline.evidence == self.candidate.evidence else []

    @property
    def same_runs(self) -> bool:
        return 0 < len(self.shared_runs) == len(self.baseline.used) == len(self.candidate.used)

    @property
    def loops(self) -> bool:
        return any(run.loops for run in self.used)

    @property
    def same_rates(self) -> bool:
        return are_same_rates(self.baseline.rates, self.candidate.rates)

    @property
    def same_users(self) -> bool:
        return have_same_users(self.baseline.used, self.candidate.used) and not self.shows_other_users

    @cached_property
    def shows_other_users(self) -> bool:
        """Whether users looped whose number is not on record, and the figures show that it changed."""
        paces = (Pace(side.mean(m.THROUGHPUT), side.mean(m.REQUEST_MEAN), side.mean(m.FAILED)) for side in self.sides)
        return self.loops and not any(run.users for run in self.used) and shows_other_users(*paces)

    @cached_property
    def same_load(self) -> bool:
        """Whether nothing shows that the runs were under different loads."""
        return self.same_rates and self.same_users and all(len(side.rates) < 2 for side in self.sides)

    @cached_property
    def lengths_differ(self) -> bool:
        """Whether one side ran for longer. Where both did a set amount of work, the time that it took is a result."""
        lengths_s = [side.length_s for side in self.sides if side.length_s]
        if len(lengths_s) < 2 or max(lengths_s) <= _SAME_LENGTH * min(lengths_s):
            return False
        offered = [run.offered or 0 for side in self.sides for run in side.runs]
        return not (min(offered) > 0 and isclose(min(offered), max(offered), rel_tol=_SAME_COUNT))

    @property
    def ended_early(self) -> bool:
        """Whether the candidate ran for under half as long, as a run does that died."""
        before_s, after_s = self.uneven_s
        return bool(before_s and after_s and 2 * after_s < before_s)

    def is_negligible(self, measure: Measure) -> bool:
        """Whether it is a share of failures, and next to nothing on both sides."""
        means = [side.mean(measure) for side in self.sides]
        return measure.kind == "share" and all(mean is not None and mean < NEGLIGIBLE_SHARE for mean in means)

    def rejects_more(self, side: Side) -> bool:
        """Whether this side rejected more than `max_rejected` beyond the least that the other can have."""
        other = self.candidate if side is self.baseline else self.baseline
        least = 0 if other.rejected_share is None else other.rejected_share
        return side.rejected_share is not None and side.rejected_share - least > side.max_rejected

    @cached_property
    def fail_unequally(self) -> bool:
        before, after = (side.mean(m.FAILED) for side in self.sides)
        are_apart = before is not None and after is not None and abs(after - before) > self.baseline.max_rejected
        return are_apart or any(map(self.rejects_more, self.sides))

    @cached_property
    def is_down_to_length(self) -> bool:
        """Whether failures differ, and the runs' lengths may be why. Times and throughput then follow the failures."""
        shares = [measure for measure in (m.REFUSED, m.FAILED) if all(side.values(measure) for side in self.sides)]
        return bool(shares) and self.fail_unequally and all(map(self._length_may_explain, shares))

    def obstacle_to(self, measure: Measure) -> Obstacle | None:
        """What keeps the measure from being compared, if anything."""
        is_rate = measure in (m.THROUGHPUT, m.ACCEPTED)
        if not self.is_matched or self.shows_other_users or (is_rate and not self.same_load):
            return "loads_differ"
        if measure.kind == "share" and self._length_may_explain(measure):
            return "lengths_differ"
        if (is_rate or measure.kind == "latency") and self.is_down_to_length:
            return "lengths_differ"
        if is_rate and {True, False} <= {run.includes_setup for run in self.used}:
            return "setup_included"
        if measure == m.THROUGHPUT and self.loops and self.fail_unequally:
            return "failures_differ"
        if measure == m.CAPACITY and any(len(side.pool_sizes) > 1 for side in self.sides):
            return "mixed_pools"
        if measure == m.HOLD and not any(side.mean(m.HOLD) for side in self.sides):
            return "zero_holds"
        return "latencies_differ" if measure in (m.MEDIAN, m.P95) and self.differs_in("latency_metric") else None

    def _length_may_explain(self, measure: Measure) -> bool:
        """Whether the longer side may have had the shorter's share, over the time that both ran.

        If 17% of 300 s failed, then anything up to 42.5% of the first 120 s did.
        """
        if not self.lengths_differ or self.is_negligible(measure):
            return False
        (short_s, shorter), (long_s, longer) = sorted((side.length_s, side) for side in self.sides if side.length_s)
        short_share, long_share = shorter.mean(measure), longer.mean(measure)
        if short_share is None or long_share is None:
            return False
        times = long_s / short_s
        if shorter.grain(measure) and longer.grain(measure):
            times = max(times, shorter.grain(measure) / longer.grain(measure))  # a ramp has few of its requests early
        return 1 - (1 - long_share) * times <= short_share <= long_share * times


def have_same_users(ours: Sequence[ComparedRun], theirs: Sequence[ComparedRun]) -> bool:
    """Whether all looped one number of users, or none may have looped."""
    by_side = [[run.users for run in runs if run.users is not None] for runs in (ours, theirs) if runs]
    if any(run.loops for run in (*ours, *theirs)) and not all(by_side):
        return not any(by_side)
    users = [count for counts in by_side for count in counts]
    return not users or isclose(min(users), max(users), rel_tol=_SAME_USERS)


def are_same_rates(ours: Sequence[Workload], theirs: Sequence[Workload]) -> bool:
    """Whether they are not known to differ."""
    return not (ours and theirs) or (len(ours) == len(theirs) and all(map(Workload.same_load, ours, theirs)))
