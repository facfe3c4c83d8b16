"""Did it get better or worse? The first side is the baseline, and the last is the candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

from analysis.answers.compare.changes import (
    Change,
    ChangeVerdict,
    change_in,
    fail_unequally_by_length,
    settled_together,
    spread_on,
)
from analysis.answers.compare.guards import changes_among, deciding, guards_of, main_guard
from analysis.answers.compare.loads import Load, Pair, Part, Scope, paired
from analysis.answers.compare.measures import (
    ACCEPTED_COUNT,
    FAILED_CHECKS,
    MEASURES,
    OF_SUCCESSES,
    Measure,
    of_endpoint,
    of_trend,
)
from analysis.answers.compare.sides import Side
from analysis.answers.history.figures import History, history_of
from analysis.formulas.change import SMALLEST_CHANGE, Interval, mean_interval
from analysis.measures.stacking import Source, stacked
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
    """The figures are those of one `load`, which of several is the one that decided."""

    sides: tuple[Side, ...]
    """Whole, as they were given."""
    baseline: Side
    candidate: Side
    load: Load | None
    """None where the sides have no load in common."""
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
    loads: tuple["Comparison", ...] = ()
    """Each load that both sides ran, lightest first."""
    unmatched: tuple[Part, ...] = ()
    """The loads that only one side ran."""
    scope: Scope = "runs"

    @cached_property
    def history(self) -> History:
        """Each side as a night. Two sides are no history."""
        sources = [Source(Path(side.label), side.session, side.records) for side in self.sides]
        return history_of(stacked(sources)) if len(sources) > 2 else History()

    @property
    def shown(self) -> tuple[Side, ...]:
        """The sides of the figures. Those between the ends count where there is only one load."""
        between = self.sides[1:-1] if len(self.loads) + len(self.unmatched) < 2 else ()
        return self.baseline, *between, self.candidate

    @property
    def by_valid_runs(self) -> ChangeVerdict | None:
        """The verdict, where the valid runs decide it: a side with none, against one with some, is the worse."""
        is_fair = not (self.baseline.cut_to_s or self.is_down_to_length)
        if self.baseline.valid_runs and not self.candidate.valid_runs:
            if is_fair and self.candidate.never_delivered:
                return "worse"
            # Its runs were lost or faulted, or judged on other seconds than these. That is no proof, and no pass.
            return None if self.gate.verdict == "worse" else "cannot tell"
        return "better" if is_fair and self.candidate.valid_runs and self.baseline.never_delivered else None

    def unmatched_in(self, side: Side) -> list[Load]:
        return [part.load for part in self.unmatched if part.side.label == side.label]

    @property
    def is_down_to_length(self) -> bool:
        return fail_unequally_by_length(self.baseline, self.candidate)

    @property
    def by_rejections(self) -> ChangeVerdict | None:
        """The verdict, where the candidate may be fast only because it fails."""
        if self.by_valid_runs != "worse" and self.candidate.rejects_more_than(self.baseline):
            if self.baseline.rejected_share is not None and not self.is_down_to_length:
                return "worse"
            # The baseline may have rejected as much.
            return None if self.gate.verdict == "worse" else "cannot tell"
        passes = (self.by_valid_runs or self.gate.verdict) in ("better", "no material change")
        # A load generator may leave out a counter that never counted.
        lost_count = self.baseline.values(ACCEPTED_COUNT) and not self.candidate.values(ACCEPTED_COUNT)
        return "cannot tell" if passes and lost_count and not self._fails_less else None

    @property
    def _fails_less(self) -> bool:
        """Whether the candidate is seen to fail fewer requests, and no more checks."""
        before, after = (max(side.values(FAILED_CHECKS), default=0) for side in (self.baseline, self.candidate))
        is_seen = self.candidate.rejected_share is not None
        return is_seen and self.baseline.rejects_more_than(self.candidate) and after <= before

    @property
    def decided_by(self) -> Literal["loads", "rejections", "valid_runs", "gate"]:
        if not self.load:
            return "loads"
        return "rejections" if self.by_rejections else "valid_runs" if self.by_valid_runs else "gate"

    @property
    def verdict(self) -> ChangeVerdict:
        return (self.by_rejections or self.by_valid_runs or self.gate.verdict) if self.load else "cannot tell"

    @property
    def is_suspect(self) -> bool:
        """Whether it is undecided, and may well be worse."""
        is_near = self.decided_by != "gate" or self.is_down_to_length or any(guard.is_suspect for guard in self.guards)
        return self.verdict == "cannot tell" and is_near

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
        spreads = (spread_on(side, self.gate.measure) for side in self.shown)
        return {at: (spread.mean, mean_interval(spread)) for at, spread in enumerate(spreads) if spread}


def compare(sides: Sequence[Side], gate: str | None = None, smallest_change: float = SMALLEST_CHANGE) -> Comparison:
    """Every measure's change, load for load. The `gate` alone decides, or with none, the guards together."""
    ends = sides[0], sides[-1]
    named = _named(gate, _counters(*ends), ends) if gate else None
    found, unmatched = paired(*ends)
    pairs = [_sharing_the_risk(pair, len(found)) for pair in found] or [Pair(Load(None), *ends)]
    guarding = [[named] if named else guards_of(pair.baseline, pair.candidate) for pair in pairs]
    changes = [_changes(pair, own, smallest_change) for pair, own in zip(pairs, guarding, strict=True)]
    _settle_together([own for pair, own in zip(pairs, changes, strict=True) if pair.scope != "whole"], smallest_change)

    def at_load(pair: Pair, measures: Sequence[Measure], changes: Mapping[Measure, Change]) -> Comparison:
        guards = [changes[measure] for measure in measures]
        main = changes[named or main_guard(measures, pair.baseline, pair.candidate)]
        return Comparison(
            sides=tuple(sides),
            baseline=pair.baseline,
            candidate=pair.candidate,
            load=pair.load if found else None,
            smallest_change=smallest_change,
            changes=tuple(changes.values()),
            guards=tuple(guards),
            main=main,
            gate=deciding(main, guards, smallest_change),
            named_gate=gate or None,
            endpoints=(),
            scope=pair.scope,
        )

    each = list(map(at_load, pairs, guarding, changes))
    decider = _deciding_load(each)
    return replace(
        decider,
        endpoints=_endpoints(decider.baseline, decider.candidate, smallest_change),
        loads=tuple(comparison for comparison in each if comparison.load and comparison.scope != "whole"),
        unmatched=tuple(unmatched),
    )


def _sharing_the_risk(pair: Pair, loads: int) -> Pair:
    baseline, candidate = (replace(side, loads_compared=loads) for side in (pair.baseline, pair.candidate))
    return pair._replace(baseline=baseline, candidate=candidate)


def _counters(baseline: Side, candidate: Side) -> list[Measure]:
    return sorted(baseline.counters | candidate.counters, key=lambda measure: (not measure.good, measure.key))


def _changes(pair: Pair, guarding: Sequence[Measure], smallest_change: float) -> dict[Measure, Change]:
    ends = pair.baseline, pair.candidate
    guards = changes_among(guarding, *ends, smallest_change)
    counted = [measure for measure in _counters(*ends) if any(any(side.values(measure)) for side in ends)]
    return {
        measure: guards.get(measure) or change_in(measure, *ends, smallest_change)
        for measure in (*MEASURES, *guarding, *counted)
    }


def _settle_together(by_load: Sequence[dict[Measure, Change]], smallest_change: float) -> None:
    for measure in {measure for changes in by_load for measure in changes}:
        having = [changes for changes in by_load if measure in changes]
        settled = settled_together([changes[measure] for changes in having], smallest_change)
        for changes, change in zip(having, settled, strict=True):
            changes[measure] = change


def _deciding_load(loads: Sequence[Comparison]) -> Comparison:
    """One that is worse decides, and one that is better unless another is nearly worse. To pass, all must be level.

    Of several, whole runs say the most, and then the load that moved most, or else the heaviest.
    """
    worse, better = ([load for load in loads if load.verdict == verdict] for verdict in ("worse", "better"))
    if moved := worse or [load for load in loads if load.is_suspect] or better:
        return max(moved, key=lambda load: (load.scope == "whole", load.gate.factor))
    wholes = [load for load in loads if load.scope == "whole"]
    # A stage has fewer requests and fewer measures than its run, so a level run vouches for its stages.
    if wholes and all(load.verdict == "no material change" for load in wholes):
        loads = [load for load in loads if load.scope != "stage"]
    else:
        loads = [load for load in loads if load.scope != "whole" or load.gate.leans_worse(load.smallest_change)]
    return max(reversed(loads), key=lambda load: load.verdict == "cannot tell")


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
