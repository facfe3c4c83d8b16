"""A run's series on the clock of its course, and those of them that moved with its episodes."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.formulas.episodes import Signals, Values
from analysis.formulas.movement import Candidate, moves
from analysis.grouping import grouped
from analysis.measures import time_tables
from analysis.readers.meanings import meaning_of
from analysis.readers.symptoms import restates_the_symptom
from analysis.session.model import INSTANCE_LABELS, Series
from analysis.store.raw.course import Course
from analysis.tables.clock import per_step

_FEWEST_RISES = 3
"""A series that only stepped once or twice is no running total."""
_MOST_MOVED = 10
_RARELY_SEEN = 0.25
"""Of the calm steps. A series seen in fewer exists only while something happens, as a process or an error does."""


class Track(NamedTuple):
    """One series of a run."""

    series: Series
    name: str
    label: str
    """The name, less the labels of a host or an instance where the run has only one."""
    is_rate: bool
    is_bucket: bool


class Moved(NamedTuple):
    """A series that changed during an episode, and not otherwise."""

    track: Track
    score: float
    """From 0 to 1."""
    usual: float
    during: float
    is_symptom: bool
    copies: tuple[str, ...]
    """The series that are so like it that it stands for them."""

    @property
    def series(self) -> str:
        return self.track.name


@dataclass(frozen=True, eq=False)
class RunSeries:
    """`values` has a row for each track and a column for each step: a gauge's mean, or a counter's rate."""

    tracks: tuple[Track, ...]
    values: Values

    def moved(self, spans: Sequence[tuple[int, int]], signals: Signals) -> list[tuple[Moved, ...]]:
        """For each span of steps, the series that moved with it, best first."""
        # A histogram's sum and count speak for its buckets.
        rows = [row for row, track in enumerate(self.tracks) if not track.is_bucket]
        tracks, values = [self.tracks[row] for row in rows], self.values[rows, : len(signals.load)]
        filled = set(_fill_absent(values, tracks, spans))
        candidates = [
            Candidate(restates_the_symptom(track.series.metric), _kin(track.series), row in filled)
            for row, track in enumerate(tracks)
        ]
        return [
            tuple(
                Moved(tracks[row], score, usual, during, is_symptom, tuple(tracks[copy].name for copy in copies))
                for row, score, usual, during, is_symptom, copies in found[:_MOST_MOVED]
            )
            for found in moves(values, candidates, spans, signals.load, signals.requests)
        ]


def run_series(names: Mapping[Series, str], course: Course) -> RunSeries:
    """Those of the named series that were watched during the course."""
    edges_s = course.start_s + np.array([0, *(step.to_s for step in course.steps)])
    metrics = {series.metric for series in names}
    labels = _short_names(names)
    tracks: list[Track] = []
    values = np.empty((len(names), len(course.steps)))
    for series, name in names.items():
        first = max(0, bisect_left(series.times_s, edges_s[0]) - 1)
        near = slice(first, bisect_right(series.times_s, edges_s[-1]) + 1)
        times_s, samples = np.asarray(series.times_s[near], float), np.asarray(series.values[near], float)
        if len(times_s) < 2:
            continue
        kind = meaning_of(series.metric, metrics, series.kind).kind
        is_rate = kind != "gauge" if kind else _is_running_total(samples)
        values[len(tracks)] = per_step(times_s, samples, edges_s, is_counter=is_rate)
        if np.isfinite(values[len(tracks)]).any():
            tracks.append(Track(series, name, labels[series], is_rate, series.metric.endswith("_bucket")))
    return RunSeries(tuple(tracks), values[: len(tracks)])


def _is_running_total(samples: Values) -> bool:
    """It never falls, and either mostly rises or doubles. Memory that creeps up now and then does neither."""
    known = samples[np.isfinite(samples)]
    rises = np.diff(known) > 0
    if rises.sum() < _FEWEST_RISES or (np.diff(known) < 0).any():
        return False
    return bool(rises.mean() > 0.5 or known[-1] > 2 * known[0])


def _short_names(names: Mapping[Series, str]) -> dict[Series, str]:
    seen = defaultdict(set)
    for key, value in {pair for series in names for pair in series.labels}:
        seen[key].add(value)
    needless = {key for key in INSTANCE_LABELS if len(seen[key]) == 1}

    def short(series: Series) -> str:
        telling = tuple((key, value) for key, value in series.labels if value and key not in needless)
        return f"{series.metric}{{{time_tables.spelled(telling)}}}" if telling else series.metric

    shortened = {series: short(series) for series in names}
    uses = Counter(shortened.values())
    return {series: name if uses[name] == 1 else names[series] for series, name in shortened.items()}


def _kin(series: Series) -> frozenset[Hashable]:
    """Replicas of one measure are akin, as are the measures of one process or device, and a timer's sum and count."""
    own = tuple(pair for pair in series.labels if pair[0] not in INSTANCE_LABELS)
    family = series.metric.removesuffix("_sum").removesuffix("_count").removesuffix("_total")
    return frozenset([(family, own), *([own] if own else [])])


def _fill_absent(values: Values, tracks: Sequence[Track], spans: Sequence[tuple[int, int]]) -> list[int]:
    """The rows that are missing from most of the calm. They become zero at the steps at which their file had others."""
    known = np.isfinite(values)
    calm = np.ones(values.shape[1], bool)
    for start, end in spans:
        calm[start:end] = False
    by_source = grouped((track.series.source, row) for row, track in enumerate(tracks))
    filled = []
    for rows in by_source.values():
        watched = known[rows].any(axis=0)
        for row in rows:
            if (known[row] & calm).sum() < _RARELY_SEEN * (watched & calm).sum():
                values[row, watched & ~known[row]] = 0
                filled.append(row)
    return filled
