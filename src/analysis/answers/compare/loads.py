"""Pairs of like with like: two sides cut down to each load that both ran, and to the time that both ran it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from math import isclose
from typing import Literal, NamedTuple

import pandas as pd

from analysis.answers.compare import measures as m
from analysis.answers.compare.changes import lengths_differ, same_rates, same_users
from analysis.answers.compare.sides import Side
from analysis.answers.compare.trials import Span, Trial
from analysis.measures.runs import Configuration
from analysis.session.evidence.scripts import same_script
from analysis.tables.figures import FigureRow
from analysis.tables.frames import frame_of

_SAME_STAGE = 0.05
"""A stage's load is measured, and wavers by a few percent on each side."""
_STEADY_WITHIN, _STEADY_SHARE = 0.15, 0.005
"""A part of a run stands for the whole if their figures agree as closely as repeats do."""
_OF_REQUESTS = r"requests_|latency_|accepted_per_s|checks_|refused_|trend_"

Scope = Literal["runs", "stage", "whole"]
"""`whole` is staged runs from end to end, beside the pairs of their stages."""


class Load(NamedTuple):
    """Looping users, or else what was offered a second. `variant` is a script or settings, where a side has several."""

    amount: float | None
    is_users: bool = False
    variant: str = ""


class Part(NamedTuple):
    """A side's runs at one load. `spans` say where in each run, if it is a stage."""

    load: Load
    side: Side
    settings: Configuration | None = None
    spans: Mapping[str, Span] | None = None


class Pair(NamedTuple):
    load: Load
    baseline: Side
    candidate: Side
    scope: Scope = "runs"


def paired(baseline: Side, candidate: Side) -> tuple[list[Pair], list[Part]]:
    """The loads that both sides ran, and those that have no counterpart, each lightest first."""
    settings = [{trial.configuration.settings for trial in side.trials.values()} for side in (baseline, candidate)]
    # Where each side is a sweep, a setting is held against itself. Otherwise it may be the change under test.
    by_settings = min(map(len, settings)) > 1 and bool(settings[0] & settings[1])
    by_script = any(len(side.scripts) > 1 for side in (baseline, candidate))
    parts = [_parts(side, by_settings, by_script) for side in (baseline, candidate)]
    if not any(parts):
        return [Pair(Load(None), baseline, candidate)], []
    wholes, alone = _matched(parts[0], parts[1], by_script)
    pairs = [Pair(ours.load, *_over_shared_time(ours, theirs)) for ours, theirs in wholes]

    stages = [{part.side: _stages(part) for part in own} for own in parts]
    if all(any(own.values()) for own in stages):
        staged = {side for own in stages for side, found in own.items() if found}
        every = [[stage for found in own.values() for stage in found] for own in stages]
        matched, lone_stages = _matched(every[0], every[1], by_script)
        alone = [part for part in alone if part.side not in staged] + lone_stages
        pairs = [
            pair._replace(scope="whole") if ours.side in staged else pair
            for pair, (ours, _) in zip(pairs, wholes, strict=True)
            if not (lone_stages and ours.side in staged)
        ]
        pairs += [Pair(ours.load, *_over_shared_time(ours, theirs), "stage") for ours, theirs in matched]
    return sorted(pairs, key=lambda pair: _order(pair.load)), sorted(alone, key=lambda part: _order(part.load))


def _order(load: Load) -> tuple[str, bool, float]:
    return load.variant, load.is_users, load.amount or 0


def _parts(side: Side, by_settings: bool, by_script: bool) -> list[Part]:
    """The side at each load level. A level that only warm-ups ran is not under test."""
    levels: dict[tuple[int, Configuration], list[str]] = defaultdict(list)
    for run, trial in side.trials.items():
        settings = trial.configuration.settings if by_settings else ()
        levels[trial.level, Configuration(settings=settings)].append(run)
    parts = []
    for (_, configuration), runs in levels.items():
        if side.tried.index.isin(runs).any():
            trial = max((side.trials[run] for run in runs), key=lambda trial: trial.load is not None)
            names = [trial.configuration.script if by_script else "", str(configuration) if by_settings else ""]
            load = Load(trial.load, trial.users is not None, " ".join(filter(None, names)))
            parts.append(Part(load, side.only(runs), configuration))
    return parts


def _stages(part: Part) -> list[Part]:
    """The stages of runs that have several. A load that a run comes back to is another stage."""
    by_load: dict[float, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for run in part.side.used:
        for amount, span in part.side.trials[run].stages:
            known = next((other for other in by_load if isclose(other, amount, rel_tol=_SAME_STAGE)), amount)
            by_load[known][run].append(span)
    stages = []
    for amount, visits in by_load.items():
        for visit in zip_longest(*visits.values()):
            spans = {run: span for run, span in zip(visits, visit, strict=True) if span}
            # Whole runs are told apart by their peak or their mean, and a stage by its own load.
            side = replace(part.side.only(list(spans)), rates=(), users=frozenset())
            stages.append(Part(part.load._replace(amount=amount, is_users=side.loops), side, part.settings, spans))
    return stages


def _matched(
    ours: Sequence[Part], theirs: Sequence[Part], by_script: bool
) -> tuple[list[tuple[Part, Part]], list[Part]]:
    """Each part with its counterpart, and the parts that have none."""

    def is_like(part: Part, other: Part) -> bool:
        if part.settings != other.settings or (by_script and not same_script(part.side.report, other.side.report)):
            return False
        if not (part.load.amount and other.load.amount):
            return len(ours) == len(theirs) == 1 or part.side.load_names == other.side.load_names
        if part.spans:
            is_near = isclose(part.load.amount, other.load.amount, rel_tol=_SAME_STAGE)
            return is_near and part.load.is_users == other.load.is_users
        return _is_one_load(part, other)

    pairs, alone, waiting = [], [], list(theirs)
    for part in ours:
        like = [other for other in waiting if is_like(part, other)]
        if like:
            nearest = min(like, key=lambda other: abs((other.load.amount or 0) - (part.load.amount or 0)))
            waiting.remove(nearest)
            pairs.append((part, nearest))
        else:
            alone.append(part)
    return pairs, alone + waiting


def _is_one_load(part: Part, other: Part) -> bool:
    """By all their runs, since a side whose runs are all cold or faulted still tried the load."""
    sides = [each.side.only(list(each.side.trials), with_unsound=True) for each in (part, other)]
    firsts = [replace(side, rates=side.rates[:1]) for side in sides]
    return part.load.is_users == other.load.is_users and same_rates(*firsts) and same_users(*firsts)


def _over_shared_time(ours: Part, theirs: Part) -> tuple[Side, Side]:
    """Both sides for as long as their shortest run or stage lasted, where the files show the course."""
    sides = ours.side, theirs.side
    spans: list[Mapping[str, Span | None]] = [
        part.spans or {run: part.side.trials[run].span for run in part.side.used} for part in (ours, theirs)
    ]
    known = [{run: span for run, span in own.items() if span} for own in spans]
    if known != spans or not (ours.spans or lengths_differ(*sides)):
        return sides
    length_s = min(span.length_s for own in known for span in own.values())
    rows = [
        [row for run, span in own.items() for row in _figures_in(run, side.trials[run], span, length_s)]
        for side, own in zip(sides, known, strict=True)
    ]
    if ours.spans:
        kept = [side.figures[:0] for side in sides]
    elif all(map(_stand_for_the_whole, rows, sides)):
        return replace(sides[0], are_steady=True), replace(sides[1], are_steady=True)
    else:
        kept = [side.figures[~side.figures["measure"].str.match(_OF_REQUESTS)] for side in sides]
    before, after = (
        replace(side, figures=pd.concat([rest, frame_of(FigureRow, own)], ignore_index=True), cut_to_s=length_s)
        for side, rest, own in zip(sides, kept, rows, strict=True)
    )
    if ours.spans:
        return replace(before, lost_counters={}), replace(after, lost_counters={})
    return before, after


def _figures_in(run: str, trial: Trial, span: Span, length_s: float) -> Iterator[FigureRow]:
    stretch = span.course.between(span.from_s, span.from_s + length_s)
    values = {
        m.THROUGHPUT: stretch.per_s,
        m.MEDIAN: stretch.latency.median_ms,
        m.P95: stretch.latency.p95_ms,
        m.MEAN: stretch.latency.mean_ms,
        m.FAILED: stretch.failed_share,
        m.REFUSED: stretch.failed_share,
    }
    failed = stretch.failed
    if trial.accepts_iterations and failed is not None and (failed == 0 or stretch.iterations == stretch.requests):
        values[m.ACCEPTED] = (stretch.iterations - failed) / stretch.length_s
    for measure, value in values.items():
        if value is not None:
            yield FigureRow(run, None, None, measure.column, value, events=stretch.requests)


def _stand_for_the_whole(rows: Sequence[FigureRow], side: Side) -> bool:
    """Whether the runs' length made no difference, so that their own figures, which are fuller, may be compared."""
    for measure in (m.THROUGHPUT, m.MEDIAN, m.P95, m.FAILED):
        whole, least = side.by_run(measure), _STEADY_SHARE if measure == m.FAILED else 0
        for row in rows:
            is_known = row.measure == measure.column and row.run in whole
            if is_known and not isclose(row.value or 0, whole[row.run], rel_tol=_STEADY_WITHIN, abs_tol=least):
                return False
    return True
