"""The measures that together guard the verdict, and which of them decides it."""

from collections.abc import Sequence

from analysis.answers.compare import measures as m
from analysis.answers.compare.changes import Change, change_in, fail_unequally, is_negligible, obstacle_to
from analysis.answers.compare.measures import Measure
from analysis.answers.compare.sides import Side


def guards_of(baseline: Side, candidate: Side) -> list[Measure]:
    """Those of hold time, latency, failures and looping users' throughput that both sides measured alike."""
    sides = baseline, candidate
    latencies = [m.MEDIAN, m.P95]
    throughput = [m.ACCEPTED] if any(side.loops for side in sides) else []
    if fail_unequally(*sides):
        # Failures are quick: they lower the latency of all requests, and let looping users send more.
        latencies = [ok if _usable_runs(ok, *sides) else whole for whole, ok in m.OF_SUCCESSES.items()]
        throughput = []
    if not any(_usable_runs(measure, *sides) for measure in latencies):
        latencies = [m.MEAN]
    wanted = [m.HOLD, *latencies, *throughput, m.FAILED, m.FAILED_CHECKS]
    usable = [measure for measure in wanted if _usable_runs(measure, *sides)]
    # No failures are no proof that nothing changed, so a time is always among them.
    return usable if any(_is_time(measure) for measure in usable) else [m.MEDIAN, *usable]


def main_guard(guards: Sequence[Measure], baseline: Side, candidate: Side) -> Measure:
    """Hold time, else latency. This goes by what was recorded, never by what it shows."""
    times = [measure for measure in guards if _is_time(measure)]
    return max(times, key=lambda measure: _usable_runs(measure, baseline, candidate))


def changes_among(
    measures: Sequence[Measure], baseline: Side, candidate: Side, smallest_change: float
) -> dict[Measure, Change]:
    """Each measure's change, with the risk of a false alarm shared among those that could raise one, at any load."""
    sides = baseline, candidate
    among = sum(_usable_runs(measure, *sides) > 1 and not is_negligible(measure, *sides) for measure in measures)
    among = max(1, among) * baseline.loads_compared
    return {measure: change_in(measure, *sides, smallest_change, among) for measure in measures}


def deciding(main: Change, guards: Sequence[Change], smallest_change: float) -> Change:
    """The guard whose verdict is that of them all.

    One that is worse decides. One that is better does unless another is nearly worse. To pass as unchanged, `main`
    must be, and no other may lean the bad way. Of several, hold time decides, or else the one that moved most.
    """
    worse, better = ([one for one in guards if one.verdict == verdict] for verdict in ("worse", "better"))
    if better:
        found = [one for one in guards if one.is_suspect] or better
    else:
        found = [one for one in guards if one.leans_worse(smallest_change) and main.verdict != "cannot tell"]
    return max(worse or found or [main], key=lambda one: (one.measure == m.HOLD, one.factor))


def _is_time(measure: Measure) -> bool:
    return measure.kind == "latency" or measure == m.HOLD


def _usable_runs(measure: Measure, *sides: Side) -> int:
    """0, 1, or 2 for more: the runs that have it, on the side with fewer."""
    return 0 if obstacle_to(measure, *sides) else min(2, *(len(side.values(measure)) for side in sides))
