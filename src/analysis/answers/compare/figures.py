"""Did it get better or worse? The first side is the baseline, and the last is the candidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from analysis.answers.compare.changes import Change, ChangeVerdict, change_in, spread_on
from analysis.answers.compare.guards import changes_among, deciding, guards_of, main_guard
from analysis.answers.compare.measures import ACCEPTED_COUNT, MEASURES, OF_SUCCESSES, Measure, of_endpoint, of_trend
from analysis.answers.compare.sides import Side
from analysis.formulas.change import SMALLEST_CHANGE, Interval, mean_interval
from analysis.session.evidence.scripts import same_script

_OF_ENDPOINTS = [measure.column for measure in of_endpoint("")]


@dataclass(eq=False)
class UnknownGateError(LookupError):
    """The gate names none of the measures' `keys`, and none of the `trends` that the runs have."""

    gate: str
    keys: Sequence[str]
    trends: Sequence[str]


@dataclass(frozen=True)
class EndpointChange:
    """One endpoint's p95 and failures, and the one of them that gives its verdict."""

    name: str
    p95: Change
    failed: Change
    decider: Change

    @property
    def verdict(self) -> ChangeVerdict:
        return self.decider.verdict


@dataclass(frozen=True)
class Comparison:
    sides: tuple[Side, ...]
    smallest_change: float
    changes: tuple[Change, ...]
    """From the baseline to the candidate: the standard measures, then the counters that counted."""
    guards: tuple[Change, ...]
    """Those that have a say in the verdict: only the gate, if the user named it."""
    main: Change
    """The guard that decides unless another moves."""
    gate: Change
    """The guard that decided."""
    named_gate: str | None
    endpoints: tuple[EndpointChange, ...]
    """The worse first, then the better, each by the size of its change."""

    @property
    def baseline(self) -> Side:
        return self.sides[0]

    @property
    def candidate(self) -> Side:
        return self.sides[-1]

    @property
    def by_valid_runs(self) -> ChangeVerdict | None:
        """The verdict, where the valid runs decide it: a side with none, against one with some, is the worse."""
        if self.baseline.valid_runs and not self.candidate.valid_runs:
            if self.candidate.never_delivered:
                return "worse"
            # Its runs were lost or faulted. That is no proof of harm, and no pass either.
            return None if self.gate.verdict == "worse" else "cannot tell"
        return "better" if self.candidate.valid_runs and self.baseline.never_delivered else None

    @property
    def by_rejections(self) -> ChangeVerdict | None:
        """The verdict, where the candidate may be fast only because it fails."""
        if self.by_valid_runs != "worse" and self.candidate.rejects_more_than(self.baseline):
            if self.baseline.rejected_share is not None:
                return "worse"
            # The baseline may have rejected as much.
            return None if self.gate.verdict == "worse" else "cannot tell"
        passes = (self.by_valid_runs or self.gate.verdict) in ("better", "no material change")
        # A load generator may leave out a counter that never counted.
        lost_count = self.baseline.values(ACCEPTED_COUNT) and not self.candidate.values(ACCEPTED_COUNT)
        return "cannot tell" if passes and lost_count else None

    @property
    def decided_by(self) -> Literal["rejections", "valid_runs", "gate"]:
        return "rejections" if self.by_rejections else "valid_runs" if self.by_valid_runs else "gate"

    @property
    def verdict(self) -> ChangeVerdict:
        return self.by_rejections or self.by_valid_runs or self.gate.verdict

    @property
    def has_fewer_valid_runs(self) -> bool:
        """Whether the candidate has valid runs, but a smaller share of them than the baseline."""
        before, after = self.baseline.valid_share, self.candidate.valid_share
        return bool(before and after and after < before)

    @property
    def scripts_differ(self) -> bool:
        ends = self.baseline, self.candidate
        return all(len(side.scripts) == 1 for side in ends) and not same_script(*(side.report for side in ends))

    @property
    def gate_means(self) -> dict[int, tuple[float, Interval | None]]:
        """The gate's mean and its interval, by the position of each side that has one."""
        spreads = (spread_on(side, self.gate.measure) for side in self.sides)
        return {at: (spread.mean, mean_interval(spread)) for at, spread in enumerate(spreads) if spread}


def compare(sides: Sequence[Side], gate: str | None = None, smallest_change: float = SMALLEST_CHANGE) -> Comparison:
    """Every measure's change. The `gate` alone decides, or with none, the guards together."""
    ends = sides[0], sides[-1]
    counters = sorted(ends[0].counters | ends[1].counters, key=lambda measure: (not measure.good, measure.key))
    guarding = [_named(gate, counters, ends)] if gate else guards_of(*ends)
    guards = changes_among(guarding, *ends, smallest_change)
    main = guards[guarding[0] if gate else main_guard(guarding, *ends)]
    decider = deciding(main, [*guards.values()], smallest_change)
    counted = [measure for measure in counters if any(any(side.values(measure)) for side in ends)]
    measures = dict.fromkeys([*MEASURES, *guarding, *counted])
    return Comparison(
        sides=tuple(sides),
        smallest_change=smallest_change,
        changes=tuple(guards.get(measure) or change_in(measure, *ends, smallest_change) for measure in measures),
        guards=tuple(guards.values()),
        main=main,
        gate=decider,
        named_gate=gate or None,
        endpoints=_endpoints(*ends, smallest_change),
    )


def _named(gate: str, counters: Sequence[Measure], sides: Sequence[Side]) -> Measure:
    trend = of_trend(gate)
    own = [trend] if any(side.values(trend) for side in sides) else []
    measures = [*own, *MEASURES, *OF_SUCCESSES.values(), *counters]
    usable = {measure.key.casefold(): measure for measure in measures if measure.good}
    if named := usable.get(gate.strip().casefold()):
        return named
    reports = [side.report for side in sides if side.report]
    parts = {
        f"{metric}{{{','.join(map(':'.join, tags))}}}" if tags else metric
        for report in reports
        for (metric, tags), stats in report.metrics.items()
        if "p(95)" in stats and (tags or metric in report.script_metrics)
    }
    raise UnknownGateError(gate, [measure.key for measure in usable.values()], sorted(parts))


def _endpoints(baseline: Side, candidate: Side, smallest_change: float) -> tuple[EndpointChange, ...]:
    by_side = [
        side.figures["subject"][side.figures["measure"].isin(_OF_ENDPOINTS)].dropna().tolist()
        for side in (baseline, candidate)
    ]
    names = dict.fromkeys(chain(*by_side)) if all(by_side) else {}
    changes = changes_among([one for name in names for one in of_endpoint(name)], baseline, candidate, smallest_change)
    found = []
    for name in names:
        p95, failed = (changes[measure] for measure in of_endpoint(name))
        found.append(EndpointChange(name, p95, failed, deciding(p95, [p95, failed], smallest_change)))
    rank = {"worse": 0, "better": 1}
    return tuple(sorted(found, key=lambda one: (rank.get(one.verdict, 2), -one.decider.factor)))
