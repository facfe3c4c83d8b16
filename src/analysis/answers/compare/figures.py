"""Did it get better or worse? The last side is the candidate, and the first is the baseline.

Enough sides are a history. That then chooses the baseline and gives the verdict, since it knows the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from analysis.answers.compare.changes import Change, ChangeVerdict, change_in, settled_together
from analysis.answers.compare.loads import paired
from analysis.answers.compare.measures import (
    ENDPOINT_P95,
    FAILED,
    MEASURES,
    OF_SUCCESSES,
    Measure,
    of_endpoint,
    of_trend,
)
from analysis.answers.compare.pairs import Pair
from analysis.answers.compare.sides import Load, Side
from analysis.answers.compare.verdict import AtLoad, Decider, changes_among, deciding, guards_of
from analysis.answers.history.figures import History, history_of
from analysis.answers.history.series import Move
from analysis.errors import InputError
from analysis.formulas.change import SMALLEST_CHANGE
from analysis.measures.nights import Night
from analysis.measures.stacking import Source, stacked
from analysis.phrases import listed


class EndpointChange(NamedTuple):
    name: str
    p95: Change
    failed: Change
    decider: Change
    """The one of the two that gives its verdict."""


@dataclass(frozen=True)
class Comparison:
    sides: tuple[Side, ...]
    """Whole, as they were given."""
    named_gate: str | None
    decider: AtLoad
    """Of several loads, the one that decided. With none in common, the whole sides."""
    loads: Sequence[AtLoad]
    """Each load that both sides ran, lightest first."""
    unmatched: Sequence[Side]
    """The loads that only one side ran."""
    history: History
    """With each side as a night. Two sides are no history."""
    accepted: Sequence[str]
    """The regressions that the history is to let pass."""

    @property
    def pair(self) -> Pair:
        return self.decider.pair

    @property
    def verdict(self) -> ChangeVerdict:
        return "cannot tell" if self.lost_results else self._of_the_rest

    @property
    def _of_the_rest(self) -> ChangeVerdict:
        return self.by_history or self.decider.verdict

    @property
    def lost_results(self) -> list[str]:
        """The candidate's files that are named as the baseline's results and hold none, if the rest would pass."""
        baseline, candidate = self.pair.sides
        lost = baseline.result_files & candidate.other_files
        return sorted(lost) if self._of_the_rest in ("better", "no material change") else []

    @property
    def decided_by(self) -> Decider:
        return "loads" if self.lost_results else "history" if self.by_history else self.decider.decided_by

    @cached_property
    def by_history(self) -> ChangeVerdict | None:
        """The verdict, where the history gives it. It overrules no doubt that the two sides raise by themselves."""
        history, at = self.history, self.decider
        if self.named_gate or not _ends_with(history, self.sides[-1]):
            return None
        if any(self._matters(change.measures) for change in history.standing):
            return "worse"
        if history.has_latest_failed or history.is_latest_undecided or history.needed:
            return None
        if any(self._matters(series.unconfirmed) for series in history.current):
            return "cannot tell"
        is_open = (
            at.verdict == "cannot tell" and not at.is_suspect and at.gate.cause in ("one_run", "noisy", "small_gain")
        )
        return "no material change" if is_open else None

    def _matters(self, moves: Sequence[Move]) -> bool:
        smallest = self.pair.smallest_change
        return any(move.is_worse and (move.change is None or abs(move.change) >= smallest) for move in moves)

    @cached_property
    def endpoints(self) -> list[EndpointChange]:
        """The worse first, then the better, each by the size of its change."""
        columns = (ENDPOINT_P95.column, FAILED.column)
        ours, theirs = (
            [name for run in side.used for column, name in run.figures if column in columns and name is not None]
            for side in self.pair.sides
        )
        names = dict.fromkeys(ours + theirs) if ours and theirs else {}
        changes = changes_among([measure for name in names for measure in of_endpoint(name)], self.pair)
        found = []
        for name in names:
            p95, failed = (changes[measure] for measure in of_endpoint(name))
            found.append(EndpointChange(name, p95, failed, deciding(p95, [p95, failed])))
        rank = {"worse": 0, "better": 1}
        return sorted(found, key=lambda endpoint: (rank.get(endpoint.decider.verdict, 2), -endpoint.decider.factor))

    def unmatched_in(self, side: Side) -> list[Load]:
        return [lone.load for lone in self.unmatched if lone.label == side.label]


def compare(
    sides: Sequence[Side],
    gate: str | None = None,
    smallest_change: float = SMALLEST_CHANGE,
    accepted: Sequence[str] = (),
) -> Comparison:
    """Every measure's change, load for load. The `gate` alone decides, or with none, the guards together."""
    sources = [Source(Path(side.label), side.session, side.records) for side in sides]
    history = history_of(stacked(sources), accepted) if len(sides) > 2 else History()
    baseline = sides[0]
    if _ends_with(history, sides[-1]):
        baseline = next((side for side in sides[:-1] if _holds(side, history.reference)), sides[-2])
    whole = Pair(baseline, sides[-1], "unmatched", smallest_change=smallest_change)
    named = _named(gate, whole) if gate else None
    found, unmatched = paired(*whole.sides)
    pairs = [replace(pair, smallest_change=smallest_change, loads_compared=len(found)) for pair in found]
    loads = _settled([_at_load(pair, named) for pair in pairs])
    decider = _deciding_load(loads) if loads else _at_load(whole, named)
    separate = [at for at in loads if at.pair.scope != "whole"]
    return Comparison(tuple(sides), gate or None, decider, separate, unmatched, history, accepted)


def _ends_with(history: History, side: Side) -> bool:
    """Whether it is long enough to judge, and its clocks agree that this side came last."""
    return history.is_long_enough and _holds(side, history.latest[-1])


def _holds(side: Side, night: Night) -> bool:
    # A history renames its runs, and keeps their figures as they are.
    return any(record.load is night.runs[0].load for record in side.records)


def _counters(pair: Pair) -> list[Measure]:
    counters = {counter for run in pair.used for counter in run.counters}
    return sorted(counters, key=lambda measure: (not measure.good, measure.key))


def _at_load(pair: Pair, gate: Measure | None) -> AtLoad:
    guarding = [gate] if gate else guards_of(pair)
    guards = changes_among(guarding, pair)
    counted = [measure for measure in _counters(pair) if any(side.mean(measure) for side in pair.sides)]
    measures = (*MEASURES, *guarding, *counted)
    return AtLoad(pair, {measure: guards.get(measure) or change_in(measure, pair) for measure in measures}, guarding)


def _settled(loads: Sequence[AtLoad]) -> list[AtLoad]:
    """With what each measure's single runs show when all the loads are taken together."""
    by_pair = {at.pair: dict(at.by_measure) for at in loads}
    separate = [at.by_measure for at in loads if at.pair.scope != "whole"]
    for measure in {measure for changes in separate for measure in changes}:
        for change in settled_together([changes[measure] for changes in separate if measure in changes]):
            by_pair[change.pair][measure] = change
    return [replace(at, by_measure=by_pair[at.pair]) for at in loads]


def _deciding_load(loads: Sequence[AtLoad]) -> AtLoad:
    """One that is worse decides, and one that is better unless another is nearly worse. To pass, all must be level.

    Of several, whole runs say the most, and then the load that moved most, or else the heaviest.
    """
    worse, better = ([at for at in loads if at.verdict == verdict] for verdict in ("worse", "better"))
    if moved := worse or [at for at in loads if at.is_suspect] or better:
        return max(moved, key=lambda at: (at.pair.scope == "whole", at.gate.factor))
    wholes = [at for at in loads if at.pair.scope == "whole"]
    # A stage has fewer requests and fewer measures than its run, so a level run vouches for its stages.
    if wholes and all(at.verdict == "no material change" for at in wholes):
        loads = [at for at in loads if at.pair.scope != "stage"]
    else:
        loads = [at for at in loads if at.pair.scope != "whole" or at.gate.leans_worse]
    return max(reversed(loads), key=lambda at: at.verdict == "cannot tell")


def _named(gate: str, pair: Pair) -> Measure:
    trend = of_trend(gate)
    own = [trend] if any(side.values(trend) for side in pair.sides) else []
    measures = [*own, *MEASURES, *OF_SUCCESSES.values(), *_counters(pair)]
    usable = {measure.key.casefold(): measure for measure in measures if measure.good}
    if named := usable.get(gate.strip().casefold()):
        return named
    trends = {
        f"{metric}{{{','.join(map(':'.join, tags))}}}" if tags else metric
        for report in filter(None, (side.report for side in pair.sides))
        for (metric, tags), stats in report.metrics.items()
        if "p(95)" in stats and (tags or metric in report.script_metrics)
    }
    choices = listed((measure.key for measure in usable.values()), 18, "or")
    if trends:
        choices += f"; or a trend or sub-metric that the runs have, such as {listed(sorted(trends), 6, 'or')}"
    raise InputError(f"The gate cannot rest on {gate!r}. Choose {choices}.")
