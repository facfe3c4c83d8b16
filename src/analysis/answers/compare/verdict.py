"""The verdict at one load: by what was rejected, else by the valid runs, else by the measures that guard it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from analysis.answers.compare import measures as m
from analysis.answers.compare.changes import Change, ChangeVerdict, change_in
from analysis.answers.compare.measures import Measure
from analysis.answers.compare.pairs import Pair

Decider = Literal["history", "loads", "rejections", "valid_runs", "gate"]
Doubt = Literal["rejections_unknown", "lost_count", "no_valid_run"]


class Outcome(NamedTuple):
    verdict: ChangeVerdict
    decided_by: Decider
    doubt: Doubt | None = None
    """Why the runs cannot tell, whatever the gate says."""


@dataclass(frozen=True)
class AtLoad:
    pair: Pair
    by_measure: Mapping[Measure, Change]
    """The standard measures, then the counters that counted."""
    guarding: Sequence[Measure]
    """Those that have a say in the verdict: only the gate, if the user named it."""

    @property
    def changes(self) -> list[Change]:
        return list(self.by_measure.values())

    @property
    def guards(self) -> list[Change]:
        return [self.by_measure[measure] for measure in self.guarding]

    @cached_property
    def main(self) -> Change:
        """The guard that decides unless another moves. This goes by what was recorded, never by what it shows."""
        times = [measure for measure in self.guarding if _is_time(measure)] or self.guarding
        return self.by_measure[max(times, key=lambda measure: _usable_runs(measure, self.pair))]

    @cached_property
    def gate(self) -> Change:
        """The guard that decided."""
        return deciding(self.main, self.guards)

    @cached_property
    def outcome(self) -> Outcome:
        """A side with no valid run is the worse, as is a candidate that rejects more. Else the gate decides."""
        pair, (baseline, candidate) = self.pair, self.pair.sides
        if not pair.is_matched:
            return Outcome("cannot tell", "loads")
        found = Outcome(self.gate.verdict, "gate")
        # Runs that were cut were judged on other seconds than these.
        if not (pair.cut_to_s or pair.is_down_to_length):
            if baseline.valid_runs and candidate.never_delivered and not candidate.valid_runs:
                return Outcome("worse", "valid_runs")
            if candidate.valid_runs and baseline.never_delivered:
                found = Outcome("better", "valid_runs")
        if pair.rejects_more(candidate) and baseline.rejected_share is not None and not pair.is_down_to_length:
            return Outcome("worse", "rejections")
        # What follows is no proof that it got worse, and no pass.
        if found.verdict == "worse":
            return found
        if pair.rejects_more(candidate):
            return Outcome("cannot tell", "rejections", "rejections_unknown")
        if baseline.valid_runs and not candidate.valid_runs:
            return Outcome("cannot tell", "valid_runs", "no_valid_run")
        if found.verdict != "cannot tell" and self.lost_count:
            return Outcome("cannot tell", "rejections", "lost_count")
        return found

    @property
    def verdict(self) -> ChangeVerdict:
        return self.outcome.verdict

    @property
    def decided_by(self) -> Decider:
        return self.outcome.decided_by

    @property
    def is_suspect(self) -> bool:
        """Whether it is undecided, and may well be worse."""
        is_near = self.pair.is_down_to_length or any(guard.is_suspect for guard in self.guards)
        return self.verdict == "cannot tell" and (is_near or self.decided_by != "gate")

    @property
    def lost_count(self) -> Measure | None:
        """A count that would show the candidate's failures, and that it lacks."""
        baseline, candidate = self.pair.sides
        for count in (m.FAILED, m.FAILED_CHECKS):
            if baseline.values(count) and not candidate.values(count):
                return count
        # A load generator may leave out a counter that never counted.
        if baseline.values(m.ACCEPTED_COUNT) and not candidate.values(m.ACCEPTED_COUNT) and not self._fails_less:
            return m.ACCEPTED_COUNT
        has_own_counter = candidate.distinct("accepted_metric") != ["iterations"]
        is_counted = has_own_counter or candidate.values(m.FAILED) or candidate.values(m.FAILED_CHECKS)
        # Failures are quick, so with no count of them on either side, a gain may be nothing else.
        return m.FAILED if self.gate.verdict == "better" and not is_counted else None

    @property
    def _fails_less(self) -> bool:
        """Whether the candidate is seen to fail fewer requests, and no more checks."""
        baseline, candidate = self.pair.sides
        before, after = (max(side.values(m.FAILED_CHECKS), default=0) for side in self.pair.sides)
        return candidate.rejected_share is not None and self.pair.rejects_more(baseline) and after <= before


def guards_of(pair: Pair) -> list[Measure]:
    """Those of hold time, latency, failures and looping users' throughput that both sides measured alike."""
    latencies = [m.MEDIAN, m.P95]
    throughput = [m.ACCEPTED] if pair.loops else []
    if pair.fail_unequally:
        # Failures are quick: they lower the latency of all requests, and let looping users send more.
        latencies = [ok if _usable_runs(ok, pair) else whole for whole, ok in m.OF_SUCCESSES.items()]
        throughput = []
    if not any(_usable_runs(measure, pair) for measure in latencies):
        latencies = [m.MEAN]
    wanted = [m.HOLD, *latencies, *throughput, m.FAILED, m.FAILED_CHECKS]
    usable = [measure for measure in wanted if _usable_runs(measure, pair)]
    # No failures are no proof that nothing changed, so a time is always among them.
    return usable if any(map(_is_time, usable)) else [m.MEDIAN, *usable]


def changes_among(measures: Sequence[Measure], pair: Pair) -> dict[Measure, Change]:
    """Each measure's change, with the risk of a false alarm shared among those that could raise one, at any load."""
    among = sum(_usable_runs(measure, pair) > 1 and not pair.is_negligible(measure) for measure in measures)
    return {measure: change_in(measure, pair, max(1, among) * pair.loads_compared) for measure in measures}


def deciding(main: Change, guards: Sequence[Change]) -> Change:
    """The guard whose verdict is that of them all.

    One that is worse decides. One that is better does unless another is nearly worse. To pass as unchanged, `main`
    must be, and no other may lean the bad way. Of several, hold time decides, or else the one that moved most.
    """
    worse, better = ([guard for guard in guards if guard.verdict == verdict] for verdict in ("worse", "better"))
    if better:
        found = [guard for guard in guards if guard.is_suspect] or better
    else:
        found = [guard for guard in guards if guard.leans_worse and main.verdict != "cannot tell"]
    return max(worse or found or [main], key=lambda guard: (guard.measure == m.HOLD, guard.factor))


def _is_time(measure: Measure) -> bool:
    return measure.kind == "latency" or measure == m.HOLD


def _usable_runs(measure: Measure, pair: Pair) -> int:
    """0, 1, or 2 for more: the runs that have it, on the side with fewer."""
    return 0 if pair.obstacle_to(measure) else min(2, *(len(side.values(measure)) for side in pair.sides))
