"""Timed lists of the database's sessions, as series."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from analysis.readers.sample import Labels
from analysis.readers.topics import THREADS
from analysis.session.folder import File
from analysis.session.model import Run, Series

_ZONE_STEP_S = 900
"""Every time zone is a whole number of quarter hours from UTC."""
_MOST_ZONE_OFFSET_S = 14 * 3600


def with_session_series(runs: Sequence[Run], files: Sequence[File]) -> list[Run]:
    """The runs, each with a series for the sessions in each state. A list that lacks a state counts none in it."""
    sources = [file.name for file in files if any(reading.topic is THREADS for reading in file.readings)]
    return [_with_series(run, sources) if run.threads else run for run in runs]


def _with_series(run: Run, sources: Sequence[str]) -> Run:
    source = next((name for name in run.files if name in sources), sources[0])
    metric, of_each_list = run.engine.metric("db.threads"), run.engine.metric("db.threads_seen")
    listed_s = sorted({sample.time for sample in run.threads if sample.metric == of_each_list and sample.time})
    if len(listed_s) < 2 or not run.load_span_s:
        return run
    counts: defaultdict[Labels, Counter[float]] = defaultdict(Counter)
    for sample in run.threads:
        if sample.metric == metric and sample.time and isinstance(sample.value, float):
            counts[tuple(sorted(sample.labels.items()))][sample.time] += round(sample.value)
    offset_s = _zone_offset_s(listed_s[0], listed_s[-1], *run.load_span_s)
    times_s = tuple(time_s - offset_s for time_s in listed_s)
    series = (
        Series(metric, labels, source, times_s, tuple(float(count[time_s]) for time_s in listed_s))
        for labels, count in counts.items()
    )
    return replace(run, series=(*run.series, *series))


def _zone_offset_s(first_s: float, last_s: float, start_s: float, end_s: float) -> float:
    """A client prints its local time. Lists that miss their own run's load are moved by the zone that suits them."""
    if first_s <= end_s and last_s >= start_s:
        return 0
    offset_s = round((first_s - start_s) / _ZONE_STEP_S) * _ZONE_STEP_S
    return offset_s if abs(offset_s) <= _MOST_ZONE_OFFSET_S else 0
