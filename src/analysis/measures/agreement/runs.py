"""Laws that hold a run against the other runs of its session."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from math import isclose
from operator import attrgetter
from typing import NamedTuple

from analysis.measures.agreement.law import Breach, Evidence, Figures, Outcomes
from analysis.measures.agreement.readings import ITS_OWN, both, named, times_files, uptimes
from analysis.measures.differences import values_of
from analysis.measures.faults import SLACK_S
from analysis.phrases import duration, listed, number
from analysis.readers.generators.report import LoadReport
from analysis.readers.topics import Family
from analysis.session.model import Run, Session, Snapshot, tool_in

_NEAR_RUNS = 2
_FEW = 100
"""Counts below this may match by chance."""


class _Level(NamedTuple):
    """What one of a run's readings shows of something that should only rise."""

    run: str
    reading: Snapshot
    value: float


def results_differ(case: Evidence) -> Outcomes:
    """No two executions agree on every count and latency, and none has only files that another has too."""
    own = case.run.report
    if not (own and own.latency.mean_ms):
        return
    earlier, _, later = _around(case, len(case.session.runs))
    for other in earlier:
        if other.report and _are_one_result(own, other.report, case.session):
            sources = other.report.sources + own.sources
            seen = f"{listed(own.sources, 3)} and run {other.id}'s {listed(other.report.sources, 3)} are one result"
            yield Breach(f"{seen}, which counts twice", f"Remove the copy. {ITS_OWN}, if there are any", sources)
            return
    if any(other.report for other in (*earlier, *later)):
        yield None


def results_are_their_own(case: Evidence) -> Outcomes:
    """Two results were swapped if, in each run, one of the system's counters grew by the other run's iterations."""
    session, run = case
    own, grown = run.report, _counters_grown(run)
    for other in session.runs if grown else ():
        its = other.report
        if not (own and own.completed and its and its.completed) or other.id == run.id:
            continue
        differ = min(own.completed, its.completed) >= _FEW and not isclose(own.completed, its.completed, rel_tol=0.02)
        alike = [metric for metric, amount in grown.items() if differ and _is_same_count(amount, its.completed)]
        if any(_is_same_count(_counters_grown(other).get(metric), own.completed) for metric in alike):
            seen = (
                f"{listed(own.sources, 3)} counts {number(own.completed)} and run {other.id}'s "
                f"{listed(its.sources, 3)} {number(its.completed)}, but the system's counters say the reverse"
            )
            yield Breach(seen, "The results look swapped: put each back with its run", own.sources + its.sources)
            return
        yield None


def results_meet_their_files(case: Evidence) -> Outcomes:
    """A result that was renamed becomes a run of its own, and leaves its other files as a run with no result."""
    session, run = case
    if not run.report or len(session.runs) < 2:
        return
    lost = [other for other in session.runs if other.files and not other.cells and not other.report]
    lost = [other for other in lost if other.report_gap and other.report_gap.state == "absent"]
    if lost and not set(run.files) - set(run.report.sources):
        seen = f"nothing goes with {listed(run.files, 3)}, while no result goes with {listed(lost[0].files, 3)}"
        yield Breach(seen, "If they are of one run, name them alike", run.files + lost[0].files)
    else:
        yield None


def loads_take_turns(case: Evidence) -> Outcomes:
    """Runs whose loads came at the same time shared the system, so neither shows what it can carry."""
    session, run = case
    previous, _, following = _around(case, 1)
    for other in previous or following:
        if not (run.load_span_s and other.load_span_s):
            continue
        (start_s, end_s), (other_start_s, other_end_s) = run.load_span_s, other.load_span_s
        if previous and min(end_s, other_end_s) - max(start_s, other_start_s) > 1:
            clocks = times_files(session, other) + times_files(session, run)
            seen = f"{f'by {listed(clocks, 4)} ' if clocks else ''}the loads of runs {other.id} and {run.id} overlap"
            advice = (
                f"If they are {tool_in([run])} instances of one run, list their files under one run in the manifest; "
                "otherwise check their times"
            )
            yield Breach(seen, advice, clocks)
            return
        yield None


def readings_span_one_run(case: Evidence) -> Outcomes:
    """By their uptimes, a run's two readings do not enclose another run's, nor lie as far apart as both runs take."""
    previous, (run,), following = _around(case, 1)
    for other in (*previous, *following):
        if not (run.load_span_s and other.load_span_s):
            continue
        ends_s = (*run.load_span_s, *other.load_span_s)
        for family, metric in uptimes(run).items():
            own, its, pair = both(run, family, metric), both(other, family, metric), run.pair(family)
            for (opened_s, closed_s), inner_s in ((own[labels], its[labels]) for labels in own.keys() & its.keys()):
                apart_s = closed_s - opened_s
                encloses = all(opened_s <= at_s <= closed_s for at_s in inner_s) and inner_s[1] - inner_s[0] < apart_s
                if encloses and apart_s >= max(max(ends_s) - min(ends_s) - SLACK_S, 1.5 * (inner_s[1] - inner_s[0])):
                    seen = (
                        f"by their uptimes, {listed(pair.sources, 4)} are {duration(apart_s)} apart, and take in run "
                        f"{other.id} as well"
                    )
                    yield Breach(seen, ITS_OWN, pair.sources, family)
                    return
                yield None


def readings_differ(case: Evidence) -> Outcomes:
    """Counters never repeat. Where nothing says whose two readings are, both runs keep them and are warned of."""
    earlier, (run,), later = _around(case, len(case.session.runs))
    for family in uptimes(run):
        own = _sides(run, family)
        if not own or own[0] == own[1]:
            continue
        if twin := next((other for other in earlier if _sides(other, family) == own), None):
            sources, its = run.pair(family).sources, twin.pair(family).sources
            seen = f"{listed(sources, 4)} say just what run {twin.id}'s {listed(its, 4)} say"
            yield Breach(seen, f"One of the two has the other's figures. {ITS_OWN}", sources + its)
        elif any(_sides(other, family) for other in (*earlier, *later)):
            yield None


def readings_rise(case: Evidence) -> Outcomes:
    """Where those of the runs around it rise, readings that alone break the order were swapped or copied."""
    session, run = case
    rising: dict[Family, str] = {**uptimes(run), "du": "disk.path_bytes", "df": "disk.used_bytes"}
    for family, metric in rising.items() if session.order_is_known else ():
        earlier, own, later = (_levels(runs, family, metric) for runs in _around(case, _NEAR_RUNS))
        if len(own) < 2 or len(earlier + later) < 2:
            continue
        if _rises(level.value for level in earlier + own + later):
            yield None
        elif _rises(level.value for level in earlier + own[::-1] + later):
            seen = f"{named(own[0].reading)} and {named(own[1].reading)} fit the other runs' readings only if swapped"
            yield Breach(seen, "Swap them back, or check that both are this run's", run.pair(family).sources, family)
        elif copied := _copied(earlier, own, later, _levels(session.runs, family, metric)):
            seen = f"{named(copied[0])} is out of order, and says just what {named(copied[1])} says"
            yield Breach(seen, ITS_OWN, copied[0].sources + copied[1].sources, family)
        else:
            yield None


def times_follow_the_disk(case: Figures) -> Outcomes:
    """Where disk use rises through all other runs and leaves a place for this one, that is where its times belong."""
    session, run, stated = case.session, case.run, times_files(case.session, case.run)
    if not stated:
        return
    timed = (other.id for other in session.runs if other.started_s is not None)
    levels = {run_id: readings for run_id in timed if (readings := case.volume.use[run_id].readings_bytes)}
    if len(levels) < 3 or run.id not in levels:
        return
    by_use = sorted(levels, key=levels.__getitem__)
    others = [run_id for run_id in levels if run_id != run.id]
    others_agree = others == sorted(others, key=levels.__getitem__)
    fits_elsewhere = by_use != list(levels) and others_agree and _rises(chain(*(levels[run_id] for run_id in by_use)))
    # A database that was emptied makes a run look like the first or the last. The manifest's order settles it.
    as_listed = by_use == [entry.id for entry in session.manifest.runs if entry.id in levels]
    at = by_use.index(run.id)
    if fits_elsewhere and (as_listed or (len(levels[run.id]) == 2 and 0 < at < len(by_use) - 1)):
        place = f"after {by_use[at - 1]}" if at else "first"
        sources = case.volume.use[run.id].sources
        seen = f"the disk use in {listed(sources, 2)} says that it came {place}, and {listed(stated)} that it did not"
        yield Breach(seen, "The cost on disk and the warm-up go by that order: correct its times", stated + sources)
    else:
        yield None


def _around(case: Evidence, reach: int) -> tuple[Sequence[Run], Sequence[Run], Sequence[Run]]:
    """Up to `reach` runs before it, the run itself, and as many after it."""
    runs = case.session.runs
    at = [run.id for run in runs].index(case.run.id)
    return runs[max(0, at - reach) : at], [case.run], runs[at + 1 : at + 1 + reach]


def _are_one_result(one: LoadReport, other: LoadReport, session: Session) -> bool:
    if one.latency.mean_ms != other.latency.mean_ms:
        return False
    figures = attrgetter("completed", "requests", "latency", "metrics")
    ours, theirs = ({file.digest for file in session.sources if file.path in report.sources} for report in (one, other))
    return figures(one) == figures(other) or (bool(ours and theirs) and (ours <= theirs or theirs <= ours))


def _sides(run: Run, family: Family) -> tuple[object, object] | None:
    pair = run.pair(family)
    return (pair.before.values, pair.after.values) if pair.before and pair.after else None


def _counters_grown(run: Run) -> dict[str, float]:
    """The growth of each of the service's counters, and of the database's commits."""
    closing = run.pair("scrape").after
    counters: list[tuple[Family, str]] = [("status", run.engine.metric("db.commits"))]
    counters += [("scrape", metric) for metric in (closing.values if closing else ()) if metric.endswith("_total")]
    read = {metric: both(run, family, metric).values() for family, metric in counters}
    return {metric: sum(after - before for before, after in values) for metric, values in read.items() if values}


def _is_same_count(amount: float | None, count: float) -> bool:
    return amount is not None and isclose(amount, count, rel_tol=0.002)


def _copied(
    earlier: list[_Level], own: list[_Level], later: list[_Level], every: list[_Level]
) -> tuple[Snapshot, Snapshot] | None:
    """A reading without which the order holds, and its twin in another run. A return to the first level is a reset."""
    others = [level for level in every if level.run != own[0].run]
    for suspects, kept in ((own[:1], own[1:]), (own[1:], own[:1]), (own, [])) if len(others) >= 4 else ():
        if suspects[0].value == others[0].value or not _rises(level.value for level in earlier + kept + later):
            continue
        for at, twin in enumerate(others):
            twins = [level.value for level in others[at : at + len(suspects)] if level.run == twin.run]
            if twins == [level.value for level in suspects]:
                return suspects[0].reading, twin.reading
    return None


def _levels(runs: Iterable[Run], family: Family, metric: str) -> list[_Level]:
    sides = ((run.id, side) for run in runs for side in (run.pair(family).before, run.pair(family).after) if side)
    return [_Level(run, side, sum(values.values())) for run, side in sides if (values := values_of(side, metric))]


def _rises(levels: Iterable[float]) -> bool:
    return all(earlier <= later for earlier, later in pairwise(levels))
