"""A file's timed samples as series."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from analysis.readers.generators.registry import generator_of
from analysis.readers.sample import Clock, Labels, Reading
from analysis.readers.topics import THREADS
from analysis.session import names
from analysis.session.evidence.pairs import is_snapshot
from analysis.session.folder import File
from analysis.session.model import Series, Span


@dataclass(frozen=True)
class Recording:
    """The series of one file that share a clock. There is at least one."""

    series: Sequence[Series]
    zoneless: bool
    clock: Clock = "exact"
    is_timed_by_names: bool = False
    """It was a file for each scrape. See `scrape_files`."""

    @property
    def source(self) -> str:
        return self.series[0].source

    @property
    def span_s(self) -> Span:
        return min(own.times_s[0] for own in self.series), max(own.times_s[-1] for own in self.series)

    def moved(self, by_s: float) -> list[Series]:
        later = cache(lambda times_s: tuple(time_s + by_s for time_s in times_s))  # a log's series share their times
        return [replace(own, times_s=later(own.times_s)) for own in self.series]


def recordings_in(file: File, backlog_metrics: Collection[str]) -> Iterator[Recording]:
    """Outputs with exact times make one recording, and any other its own. Opening and closing readings make none."""
    named_phase = names.phase(file.name) if len(file.readings) == 1 else None
    exact = [
        reading
        for reading in file.readings
        if reading.clock == "exact" and not generator_of(reading) and reading.topic is not THREADS
        if not ((reading.phase or named_phase) and is_snapshot(reading))
    ]
    for readings in (exact, *([reading] for reading in file.readings if reading.clock != "exact")):
        if series := [_as_backlog(own, backlog_metrics) for own in _series_in(readings, file.name)]:
            yield Recording(series, any(own.zoneless for own in readings), readings[0].clock, bool(file.later))


def _series_in(readings: Sequence[Reading], source: str) -> list[Series]:
    points: dict[tuple[str, Labels], dict[float, float | None]] = defaultdict(dict)
    for reading in readings:
        for metric, _, labels, time_s, value in reading.samples:
            if time_s is not None and not isinstance(value, str):
                points[metric, tuple(sorted(labels.items()))][time_s] = value
    series = {}
    for key, timed in points.items():
        times_s = tuple(sorted(timed))
        series[key] = Series(*key, source, times_s, tuple(timed[time_s] for time_s in times_s))
    for column in (column for reading in readings for column in reading.columns):
        key = column.metric, tuple(sorted(column.labels.items()))
        series[key] = Series(*key, source, column.times_s, column.values, column.kind)
    return list(series.values())


def _as_backlog(series: Series, backlog_metrics: Collection[str]) -> Series:
    if series.metric not in backlog_metrics:
        return series
    return replace(series, metric="queue.backlog", labels=(("queue", series.metric), *series.labels))
