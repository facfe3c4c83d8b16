"""Lists of the database's sessions: which are a run's, and the timed ones as series."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from analysis.readers.sample import Labels, Sample
from analysis.readers.topics import THREADS
from analysis.session.evidence import zones
from analysis.session.folder import File
from analysis.session.model import Run, Series, Span


def with_session_lists(runs: Sequence[Run], files: Sequence[File], shared: Collection[str]) -> list[Run]:
    """The runs, each with the lists in its own files, or else those of the `shared` files that fall in its load."""
    lists = {
        file.name: [sample for reading in readings for sample in reading.samples]
        for file in files
        if (readings := [reading for reading in file.readings if reading.topic is THREADS])
    }

    def with_lists(run: Run) -> Run:
        own = {name: lists[name] for name in run.files if name in lists}
        if not any(own.values()) and run.load_span_s:
            own = {name: _during(run.load_span_s, samples) for name, samples in lists.items() if name in shared}
        run = replace(run, threads=tuple(sample for samples in own.values() for sample in samples))
        source = next((name for name, samples in own.items() if samples), "")
        return replace(run, series=(*run.series, *_series(run, source)))

    return list(map(with_lists, runs)) if lists else list(runs)


def _during(span_s: Span, samples: Iterable[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.time and span_s[0] <= sample.time <= span_s[1]]


def _series(run: Run, source: str) -> list[Series]:
    """One for the sessions in each state. A list that lacks a state counts none in it."""
    metric, of_each_list = run.engine.metric("db.threads"), run.engine.metric("db.threads_seen")
    listed_s = sorted({sample.time for sample in run.threads if sample.metric == of_each_list and sample.time})
    if len(listed_s) < 2 or not run.load_span_s:
        return []
    counts: defaultdict[Labels, Counter[float]] = defaultdict(Counter)
    for sample in run.threads:
        if sample.metric == metric and sample.time and isinstance(sample.value, float):
            counts[tuple(sorted(sample.labels.items()))][sample.time] += round(sample.value)
    # A client prints its local time, so lists that miss their own run's load take the zone in which they meet it.
    span_s, load_s = (listed_s[0], listed_s[-1]), [run.load_span_s]
    offset_s = 0 if zones.meets(span_s, load_s) else zones.offset_to_meet_s(span_s, load_s) or 0
    times_s = tuple(time_s - offset_s for time_s in listed_s)
    return [
        Series(metric, labels, source, times_s, tuple(float(count[time_s]) for time_s in listed_s))
        for labels, count in counts.items()
    ]
