"""When did latency or errors leave their usual band, and what moved then? This much is quick enough for `check`."""

from dataclasses import replace
from typing import NamedTuple

from analysis.measures import time_tables
from analysis.measures.episodes import Episode, episodes_in, signals_of
from analysis.measures.requests import course_of
from analysis.measures.run_series import RunSeries, run_series
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.session.model import Series
from analysis.store.raw.course import Course

_LEAST_SHARE = 0.02
"""Of a run's time. Less moves no p95."""


class Disturbed(NamedTuple):
    """A run that had episodes."""

    run: MeasuredRun
    episodes: tuple[Episode, ...]
    series_count: int
    """How many series were watched meanwhile."""
    load_s: float

    @property
    def worst(self) -> Episode:
        return max(self.episodes, key=lambda episode: episode.gravity)

    @property
    def is_measured(self) -> bool:
        return self.run.load.role == "measured"

    @property
    def may_decide(self) -> bool:
        """Whether its episodes can be why it failed. A slowdown explains no failures, and a blip no percentile."""
        if any(episode.is_failing for episode in self.episodes):
            return True
        slow_s = sum(episode.to_s - episode.from_s for episode in self.episodes)
        return self.run.load.rejections.held is not False and slow_s >= _LEAST_SHARE * self.load_s


@once
def disturbed_runs(measured: Measurements) -> dict[str, Disturbed]:
    """By id. Measured runs come first, and among them the one with the gravest episode."""
    found = [own for run in measured.runs if (own := _disturbed(run, measured))]
    found.sort(key=lambda own: (own.is_measured, own.worst.gravity), reverse=True)
    return {own.run.id: own for own in found}


def watched_in(measured: Measurements, run: MeasuredRun, course: Course) -> RunSeries:
    """Every series that was watched during the run."""
    names = _series_names(measured)
    return run_series({series: names[series] for series in run.evidence.series}, course)


@once
def _series_names(measured: Measurements) -> dict[Series, str]:
    return time_tables.named_series(measured.session)


def _disturbed(run: MeasuredRun, measured: Measurements) -> Disturbed | None:
    course = run.requests.course
    if not course:
        return None
    if not run.evidence.times_requests:
        course = course_of(run.evidence) or course
    signals = signals_of(run, course)
    if not (episodes := episodes_in(course, signals)):
        return None
    watched = watched_in(measured, run, course)
    spans = [(round(episode.from_s / course.step_s), round(episode.to_s / course.step_s)) for episode in episodes]
    ranked = zip(episodes, watched.moved(spans, signals), strict=True)
    explained = tuple(replace(episode, moved=moved) for episode, moved in ranked)
    return Disturbed(run, explained, len(watched.tracks), course.load_s)
