"""Like with like: two sides cut down to each load that both ran, and to the time that both ran it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from math import isclose
from typing import Any, NamedTuple

import pandas as pd

from analysis.answers.compare import measures as m
from analysis.answers.compare.pairs import Load, Pair, are_same_rates
from analysis.answers.compare.sides import Side, Span
from analysis.measures.runs import Configuration
from analysis.measures.scripts import are_one_test, are_unrelated
from analysis.session.evidence.scripts import same_script
from analysis.tables.figures import FigureRow
from analysis.tables.frames import frame_of

_SAME_STAGE = 0.05
"""A stage's load is measured, and wavers by a few percent on each side."""
_STEADY_WITHIN, _STEADY_SHARE = 0.15, 0.005
"""A part of a run stands for the whole if their figures agree as closely as repeats do."""
_OF_REQUESTS = r"requests_|latency_|accepted_per_s|checks_|refused_|trend_"


class Part(NamedTuple):
    """A side's runs at one load. `spans` say where in each run, if it is a stage."""

    load: Load
    side: Side
    settings: Configuration | None
    spans: Mapping[str, Span] | None = None


def paired(baseline: Side, candidate: Side) -> tuple[list[Pair], list[Part]]:
    """The loads that both sides ran, and those that have no counterpart, each lightest first."""
    sides = baseline, candidate
    settings = [set(side.runs["settings"]) for side in sides]
    # Where each side is a sweep, a setting is held against itself. Otherwise it may be the change under test.
    by_settings = min(map(len, settings)) > 1 and bool(settings[0] & settings[1])
    by_script = any(len(set(side.column("script").values())) > 1 for side in sides)
    by_script = by_script or are_unrelated(baseline.asked, candidate.asked)
    ours, theirs = (_parts(side, by_settings) for side in sides)
    wholes, alone = _matched(ours, theirs, by_script)
    pairs = [_over_shared_time(*parts) for parts in wholes]

    stages = {part.side: _stages(part) for part in (*ours, *theirs)}
    our_stages, their_stages = ([stage for part in parts for stage in stages[part.side]] for parts in (ours, theirs))
    if our_stages and their_stages:
        staged, lone_stages = _matched(our_stages, their_stages, by_script)
        alone = [part for part in alone if not stages[part.side]] + lone_stages
        # Staged runs are alike from end to end only if every stage has its counterpart.
        pairs = [
            replace(pair, scope="whole") if stages[part.side] else pair
            for pair, (part, _) in zip(pairs, wholes, strict=True)
            if not (stages[part.side] and lone_stages)
        ]
        pairs += [_over_shared_time(*parts) for parts in staged]
    return sorted(pairs, key=_order), sorted(alone, key=_order)


def _order(at: Pair | Part) -> tuple[str, bool, float]:
    load = at.load or Load(None)
    return load.variant, load.is_users, load.amount or 0


def _parts(side: Side, by_settings: bool) -> list[Part]:
    """The side at each load level. A level that only warm-ups ran is not under test."""
    parts = []
    for _, runs in side.runs.groupby(["level", "settings"] if by_settings else "level", sort=False):
        if not runs.index.isin(side.tried.index).any():
            continue
        run = max(runs.to_dict("records"), key=lambda run: _load_of(run).amount is not None)
        settings = run["settings"] if by_settings else None
        names = [run["script"] if side.runs["script"].nunique() > 1 else "", str(settings) if settings else ""]
        load = _load_of(run)._replace(variant=" ".join(filter(None, names)))
        parts.append(Part(load, side.only(list(runs.index)), settings))
    return parts


def _load_of(run: Mapping[Hashable, Any]) -> Load:
    if pd.notna(run["users"]):
        return Load(run["users"] or None, is_users=True)
    return Load(run["rate"].amount if run["rate"] else None)


def _stages(part: Part) -> list[Part]:
    """The stages of runs that have several. A load that a run comes back to is another stage."""
    by_load: dict[float, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for run, own in part.side.column("stages").items():
        for amount, span in own:
            known = next((other for other in by_load if isclose(other, amount, rel_tol=_SAME_STAGE)), amount)
            by_load[known][run].append(span)
    stages = []
    for amount, visits in by_load.items():
        for visit in zip_longest(*visits.values()):
            spans = {run: span for run, span in zip(visits, visit, strict=True) if span}
            # A stage has a load of its own, and the scrapes around its run say nothing of it.
            side = part.side.only(list(spans)).assign(rate=None, users=None, lost_counters=None)
            load = part.load._replace(amount=amount, is_users=any(side.column("loops").values()))
            stages.append(Part(load, side, part.settings, spans))
    return stages


def _matched(
    ours: Sequence[Part], theirs: Sequence[Part], by_script: bool
) -> tuple[list[tuple[Part, Part]], list[Part]]:
    """Each part with its counterpart, and the parts that have none."""

    def is_like(part: Part, other: Part) -> bool:
        if part.settings != other.settings or (by_script and not _are_of_one_script(part.side, other.side)):
            return False
        if not (part.load.amount and other.load.amount):
            are_named_alike = set(part.side.runs["load_names"]) == set(other.side.runs["load_names"])
            return are_named_alike or len(ours) == len(theirs) == 1
        if part.load.is_users != other.load.is_users:
            return False
        if part.spans:
            return isclose(part.load.amount, other.load.amount, rel_tol=_SAME_STAGE)
        # A side whose runs are all cold or faulted still tried the load.
        tried = Pair(part.side.assign(used=True), other.side.assign(used=True), part.load)
        return tried.same_users and are_same_rates(tried.baseline.rates[:1], tried.candidate.rates[:1])

    pairs, alone, waiting = [], [], list(theirs)
    for part in ours:
        if like := [other for other in waiting if is_like(part, other)]:
            nearest = min(like, key=lambda other: _distance(part, other))
            waiting.remove(nearest)
            pairs.append((part, nearest))
        else:
            alone.append(part)
    return pairs, alone + waiting


def _are_of_one_script(one: Side, other: Side) -> bool:
    ours, theirs = one.asked, other.asked
    is_of_one_kind = ours.shape == theirs.shape or not (ours.shape and theirs.shape)
    return is_of_one_kind and same_script(one.report, other.report) and are_one_test(ours, theirs)


def _distance(part: Part, other: Part) -> tuple[bool, float]:
    return part.side.asked.words != other.side.asked.words, abs(_order(other)[-1] - _order(part)[-1])


def _over_shared_time(ours: Part, theirs: Part) -> Pair:
    """Both sides for as long as their shortest run or stage lasted, where the files show the course."""
    pair = Pair(ours.side, theirs.side, ours.load, "stage" if ours.spans else "runs")
    if pair.lengths_differ and not ours.spans:
        pair = replace(pair, uneven_s=(ours.side.length_s, theirs.side.length_s))
    has_courses = all(len(side.column("course")) == len(side.used) for side in pair.sides)
    if not (ours.spans or (has_courses and pair.lengths_differ)):
        return pair
    spans = [
        part.spans or {run: Span(0, course.load_s) for run, course in part.side.column("course").items()}
        for part in (ours, theirs)
    ]
    length_s = min(span.length_s for own in spans for span in own.values())
    rows = [list(_figures_in(side, own, length_s)) for side, own in zip(pair.sides, spans, strict=True)]
    if not ours.spans and all(map(_stand_for_the_whole, rows, pair.sides)):
        return replace(pair, baseline=ours.side.assign(length_s=None), candidate=theirs.side.assign(length_s=None))

    def cut(side: Side, rows: Sequence[FigureRow]) -> Side:
        kept = side.figures[:0] if ours.spans else side.figures[~side.figures["measure"].str.match(_OF_REQUESTS)]
        figures = pd.concat([kept, frame_of(FigureRow, rows)], ignore_index=True)
        return replace(side, figures=figures).assign(length_s=length_s)

    return replace(pair, baseline=cut(ours.side, rows[0]), candidate=cut(theirs.side, rows[1]), cut_to_s=length_s)


def _figures_in(side: Side, spans: Mapping[str, Span], length_s: float) -> Iterator[FigureRow]:
    for run, span in spans.items():
        stretch = side.column("course")[run].between(span.from_s, span.from_s + length_s)
        values = {
            m.THROUGHPUT: stretch.per_s,
            m.MEDIAN: stretch.latency.median_ms,
            m.P95: stretch.latency.p95_ms,
            m.MEAN: stretch.latency.mean_ms,
            m.FAILED: stretch.failed_share,
            m.REFUSED: stretch.failed_share,
        }
        is_countable = stretch.failed == 0 or (stretch.failed and stretch.iterations == stretch.requests)
        if is_countable and side.column("accepted_metric").get(run) == "iterations":
            values[m.ACCEPTED] = (stretch.iterations - stretch.failed) / stretch.length_s
        for measure, value in values.items():
            if value is not None:
                yield FigureRow(run, None, None, measure.column, value, events=stretch.requests)


def _stand_for_the_whole(rows: Sequence[FigureRow], side: Side) -> bool:
    """Whether the runs' length made no difference, so that their own figures, which are fuller, may be compared."""
    parts = {(row.run, row.measure): row.value for row in rows}
    return all(
        isclose(part, whole, rel_tol=_STEADY_WITHIN, abs_tol=_STEADY_SHARE if measure == m.FAILED else 0)
        for measure in (m.THROUGHPUT, m.MEDIAN, m.P95, m.FAILED)
        for run, whole in side.by_run(measure).items()
        if (part := parts.get((run, measure.column))) is not None
    )
