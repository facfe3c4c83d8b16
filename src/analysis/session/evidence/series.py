"""Timed samples as series, and which runs each one reaches."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from analysis.readers.generators.registry import generator_of
from analysis.readers.sample import Clock, Column, Labels
from analysis.readers.topics import THREADS
from analysis.session import names
from analysis.session.evidence.pairs import is_snapshot
from analysis.session.folder import File
from analysis.session.model import Run, Series


def series_in(file: File, backlog_metrics: Collection[str]) -> Iterator[tuple[Series, bool]]:
    """Each series in a file, with whether its times name no zone. Opening and closing readings are not series."""
    points: dict[tuple[str, Labels], dict[float, float | None]] = defaultdict(dict)
    named_phase = names.phase_and_origin(file.name, "")[0] if len(file.readings) == 1 else None
    zoneless = False
    for reading in file.readings:
        if generator_of(reading) or reading.topic is THREADS or reading.clock != "exact":
            continue
        if (reading.phase or named_phase) and is_snapshot(reading):
            continue
        zoneless |= reading.zoneless
        for metric, _, labels, time_s, value in reading.samples:
            if time_s is not None and not isinstance(value, str):
                points[metric, tuple(sorted(labels.items()))][time_s] = value
    columns = {
        key: Column(key[0], {}, tuple(sorted(timed)), tuple(timed[time_s] for time_s in sorted(timed)))
        for key, timed in points.items()
    }
    for column in (column for reading in file.readings for column in reading.columns):
        columns[column.metric, tuple(sorted(column.labels.items()))] = column
    for (metric, tags), column in columns.items():
        if metric in backlog_metrics:
            metric, tags = "queue.backlog", (("queue", metric), *tags)
        yield Series(metric, tags, file.name, column.times_s, column.values, column.kind), zoneless


def loose_series_in(file: File) -> Iterator[tuple[Clock, list[Series]]]:
    """The series of each reading whose times are not yet on any run's clock."""
    for reading in file.readings:
        if reading.clock != "exact" and reading.samples:
            points: dict[tuple[str, Labels], dict[float, float | None]] = defaultdict(dict)
            for metric, _, labels, time_s, value in reading.samples:
                if time_s is not None and not isinstance(value, str):
                    points[metric, tuple(sorted(labels.items()))][time_s] = value
            columns = {key: tuple(zip(*sorted(timed.items()), strict=True)) for key, timed in points.items()}
            yield (
                reading.clock,
                [Series(*key, file.name, times_s, values) for key, (times_s, values) in columns.items()],
            )


def with_series(run: Run, series: Sequence[Series], of_any_run: Collection[str]) -> Run:
    """Give a run the series in its own files, and those of the whole session that reach it."""
    own = set(run.files)
    reaching = [
        track for track in series if track.source in own or (track.source not in of_any_run and _reaches(track, run))
    ]
    return replace(run, series=tuple(reaching))


def _reaches(series: Series, run: Run) -> bool:
    started_s = run.started_s
    return started_s is not None and series.times_s[0] < run.quiet_until_s and series.times_s[-1] >= started_s
