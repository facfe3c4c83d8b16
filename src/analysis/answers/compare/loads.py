"""Like with like: two sides cut down to each load that both ran, and to the time that both ran it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from math import isclose

from analysis.answers.compare import measures as m
from analysis.answers.compare.pairs import Pair, are_same_rates, have_same_users
from analysis.answers.compare.runs import ComparedRun, keyed
from analysis.answers.compare.sides import Load, Side, rates_of
from analysis.grouping import grouped
from analysis.measures.asked import are_one_test, are_unrelated
from analysis.session.evidence.scripts import same_script
from analysis.tables.figures import FigureRow

_SAME_STAGE = 0.05
"""A stage's load is measured, and wavers by a few percent on each side."""
_STEADY_WITHIN, _STEADY_SHARE = 0.15, 0.005
"""A part of a run stands for the whole if their figures agree as closely as repeats do."""
_OF_REQUESTS = ("requests_", "latency_", "accepted_per_s", "checks_", "refused_", "trend_")
"""How the measures begin that depend on which part of a run is taken."""

_Likeness = Callable[[Side, Side], bool]


def paired(baseline: Side, candidate: Side) -> tuple[list[Pair], list[Side]]:
    """The loads that both sides ran, and those that have no counterpart, each lightest first."""
    sides = baseline, candidate
    settings = [{run.settings for run in side.runs} for side in sides]
    # Where each side is a sweep, a setting is held against itself. Otherwise it may be the change under test.
    by_settings = min(map(len, settings)) > 1 and bool(settings[0] & settings[1])
    has_scripts = any(len(side.distinct("script")) > 1 for side in sides)
    by_script = has_scripts or are_unrelated(baseline.asked, candidate.asked)

    def are_alike(ours: Side, theirs: Side) -> bool:
        if by_settings and ours.runs[0].settings != theirs.runs[0].settings:
            return False
        return not by_script or _are_of_one_script(ours, theirs)

    ours, theirs = (list(_at_each_load(side, by_settings)) for side in sides)
    wholes, alone = _matched(ours, theirs, are_alike, _tried_one_load)
    stages = {side: _at_each_stage(side) for side in (*ours, *theirs)}
    our_stages, their_stages = ([stage for side in loads for stage in stages[side]] for loads in (ours, theirs))
    if not (our_stages and their_stages):
        return sorted(map(_over_shared_time, wholes), key=_order), sorted(alone, key=_order)

    staged, lone_stages = _matched(our_stages, their_stages, are_alike, _are_one_stage)
    pairs = [
        _over_shared_time(replace(pair, scope="whole") if stages[pair.baseline] else pair)
        for pair in wholes
        # Staged runs are alike from end to end only if every stage has its counterpart.
        if not (stages[pair.baseline] and lone_stages)
    ]
    pairs += [_cut(replace(pair, scope="stage")) for pair in staged]
    alone = [side for side in alone if not stages[side]] + lone_stages
    return sorted(pairs, key=_order), sorted(alone, key=_order)


def _order(at: Pair | Side) -> tuple[str, bool, float]:
    return at.load.variant, at.load.is_users, at.load.amount or 0


def _at_each_load(side: Side, by_settings: bool) -> Iterator[Side]:
    """A load that only warm-ups ran is not under test."""
    levels = grouped(((run.level, str(run.settings) if by_settings else ""), run) for run in side.runs)
    has_scripts = len({run.script for run in side.runs}) > 1
    for (_, settings), runs in levels.items():
        if any(run in side.tried for run in runs):
            load = max(map(_load_of, runs), key=lambda load: load.amount is not None)
            variant = f"{runs[0].script if has_scripts else ''} {settings}".strip()
            yield replace(side, runs=runs, load=load._replace(variant=variant))


def _load_of(run: ComparedRun) -> Load:
    if run.users is not None:
        return Load(run.users or None, is_users=True)
    return Load(run.rate.amount if run.rate else None)


def _at_each_stage(side: Side) -> list[Side]:
    """The stages of runs that have several. A load that a run comes back to is another stage."""
    by_load: dict[float, dict[str, list[ComparedRun]]] = defaultdict(lambda: defaultdict(list))
    for run in side.used:
        for amount, stretch in run.stages:
            known = next((other for other in by_load if isclose(other, amount, rel_tol=_SAME_STAGE)), amount)
            # A stage has a load of its own, and the figures and scrapes of its run say nothing of it.
            stage = replace(run, stretch=stretch, figures={}, rate=None, users=None, lost_counters=None)
            by_load[known][run.id].append(stage)
    stages = []
    for amount, visits in by_load.items():
        for visit in zip_longest(*visits.values()):
            runs = list(filter(None, visit))
            stages.append(
                replace(side, runs=runs, load=Load(amount, any(run.loops for run in runs), side.load.variant))
            )
    return stages


def _matched(
    ours: Sequence[Side], theirs: Sequence[Side], are_alike: _Likeness, have_one_load: _Likeness
) -> tuple[list[Pair], list[Side]]:
    """Each with its counterpart, and those that have none."""

    def is_counterpart(side: Side, other: Side) -> bool:
        if side.load.amount and other.load.amount:
            return side.load.is_users == other.load.is_users and have_one_load(side, other)
        are_named_alike = {run.load_names for run in side.runs} == {run.load_names for run in other.runs}
        return are_named_alike or len(ours) == len(theirs) == 1

    pairs, alone, waiting = [], [], list(theirs)
    for side in ours:
        if like := [other for other in waiting if are_alike(side, other) and is_counterpart(side, other)]:
            nearest = min(like, key=lambda other: _distance(side, other))
            waiting.remove(nearest)
            pairs.append(Pair(side, nearest))
        else:
            alone.append(side)
    return pairs, alone + waiting


def _are_of_one_script(one: Side, other: Side) -> bool:
    ours, theirs = one.asked, other.asked
    is_of_one_kind = ours.shape == theirs.shape or not (ours.shape and theirs.shape)
    return is_of_one_kind and same_script(one.report, other.report) and are_one_test(ours, theirs)


def _tried_one_load(ours: Side, theirs: Side) -> bool:
    """By all their runs, since a side whose runs are all cold or faulted still tried the load."""
    return have_same_users(ours.runs, theirs.runs) and are_same_rates(
        rates_of(ours.runs)[:1], rates_of(theirs.runs)[:1]
    )


def _are_one_stage(ours: Side, theirs: Side) -> bool:
    return isclose(ours.load.amount or 0, theirs.load.amount or 0, rel_tol=_SAME_STAGE)


def _distance(ours: Side, theirs: Side) -> tuple[bool, float]:
    return ours.asked.words != theirs.asked.words, abs((ours.load.amount or 0) - (theirs.load.amount or 0))


def _over_shared_time(pair: Pair) -> Pair:
    """Runs of unlike lengths are cut to the shortest, where the files show their course and the rest mattered."""
    if not pair.lengths_differ:
        return pair
    pair = replace(pair, uneven_s=(pair.baseline.length_s, pair.candidate.length_s))
    if not all(run.course for run in pair.used):
        return pair
    cut = _cut(pair)
    # Where length made no difference the runs' own figures are compared, because they are fuller.
    is_steady = all(map(_stands_for_the_whole, cut.used, pair.used))
    return pair.with_each(lambda run: replace(run, length_s=None)) if is_steady else cut


def _cut(pair: Pair) -> Pair:
    length_s = min(run.stretch.length_s for run in pair.used)
    return replace(pair.with_each(lambda run: _cut_run(run, length_s)), cut_to_s=length_s)


def _cut_run(run: ComparedRun, length_s: float) -> ComparedRun:
    """With the figures of so many seconds from the start of its stretch."""
    assert run.course
    seen = run.course.between(run.stretch.from_s, run.stretch.from_s + length_s)
    values = {
        m.THROUGHPUT: seen.per_s,
        m.MEDIAN: seen.latency.median_ms,
        m.P95: seen.latency.p95_ms,
        m.MEAN: seen.latency.mean_ms,
        m.FAILED: seen.failed_share,
        m.REFUSED: seen.failed_share,
    }
    is_countable = seen.failed == 0 or seen.iterations == seen.requests
    if seen.failed is not None and is_countable and run.accepted_metric == "iterations":
        values[m.ACCEPTED] = (seen.iterations - seen.failed) / seen.length_s
    rows = [row for row in run.figures.values() if not row.measure.startswith(_OF_REQUESTS)]
    for measure, value in values.items():
        rows.append(FigureRow(run.id, None, None, measure.column, value, events=seen.requests))
    return replace(run, figures=keyed(rows), length_s=length_s)


def _stands_for_the_whole(part: ComparedRun, whole: ComparedRun) -> bool:
    both = {
        measure: (part.value(measure), whole.value(measure)) for measure in (m.THROUGHPUT, m.MEDIAN, m.P95, m.FAILED)
    }
    return all(
        isclose(ours, theirs, rel_tol=_STEADY_WITHIN, abs_tol=_STEADY_SHARE if measure == m.FAILED else 0)
        for measure, (ours, theirs) in both.items()
        if ours is not None and theirs is not None
    )
