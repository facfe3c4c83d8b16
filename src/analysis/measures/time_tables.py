"""Fills the tables that run along time: `seconds`, `requests`, `series` and `catalogue`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pyarrow as pa

from analysis.formulas.histogram import middle_ms
from analysis.measures.runs import MeasuredRun
from analysis.readers.meanings import LIMITS, meaning_of
from analysis.readers.sample import Labels
from analysis.session.model import Series, Session
from analysis.store.raw.course import Course, Stretch
from analysis.store.raw.requests import by_endpoint
from analysis.tables.timeline import CatalogueRow, RequestRow, SecondRow, SeriesRow, schema_of

_COUNTS = ("users", "started", "iterations", "dropped", "requests", "failed", "sent_bytes", "received_bytes")


def seconds(courses: Mapping[str, Course | None]) -> pa.Table:
    """A row for each step of each run's course, with all its endpoints together."""
    rows = [
        SecondRow(
            run=run,
            time=datetime.fromtimestamp(course.start_s + step.from_s, UTC),
            elapsed_s=int(step.from_s),
            length_s=course.step_s,
            **{key: getattr(step, key) for key in _COUNTS},
            **step.latency._asdict(),
        )
        for run, course in courses.items()
        if course
        for step in course.steps
    ]
    return _table(SecondRow, rows)


def requests(runs: Sequence[MeasuredRun]) -> pa.RecordBatchReader:
    """A row for each second in which an endpoint finished requests."""
    schema = schema_of(RequestRow)

    def batches() -> Iterator[pa.RecordBatch]:
        for run in runs:
            if (course := run.requests.course) and run.requests.sampled:
                found = by_endpoint(run.evidence.raw, course)
                yield from found.add_column(0, "run", pa.repeat(run.id, len(found))).cast(schema).to_batches()
            elif course:
                rows = [_without_endpoint(run.id, step) for step in course.steps if step.requests]
                yield from _table(RequestRow, rows).to_batches()

    return pa.RecordBatchReader.from_batches(schema, batches())


def _without_endpoint(run: str, step: Stretch) -> RequestRow:
    bins = sorted(step.histogram)
    times_ms, counts = [middle_ms(number) for number in bins], [step.histogram[number] for number in bins]
    return RequestRow(run, int(step.from_s), None, step.requests, step.failed, times_ms, counts)


def named_series(session: Session) -> dict[Series, str]:
    """Every series of the session, with its name: the metric and labels, and the file where those are not enough."""
    found = dict.fromkeys((*session.series, *(series for run in session.runs for series in run.series)))
    files = Counter(key[:2] for key in {(series.metric, series.labels, series.source) for series in found})

    def name(series: Series) -> str:
        labelled = f"{series.metric}{{{spelled(series.labels)}}}" if series.labels else series.metric
        return labelled if files[series.metric, series.labels] == 1 else f"{labelled} in {series.source}"

    return {series: name(series) for series in found}


def series(names: Mapping[Series, str]) -> pa.RecordBatchReader:
    """A row for each sample of each series. A long soak has millions, so they come in batches."""
    schema = schema_of(SeriesRow)

    def batches() -> Iterator[pa.RecordBatch]:
        for found, name in names.items():
            texts = (found.metric, spelled(found.labels), found.source, name)
            metric, labels, source, key = (pa.repeat(text, len(found.values)) for text in texts)
            times_us = [round(time_s * 1e6) for time_s in found.times_s]
            yield pa.record_batch([metric, labels, times_us, found.values, source, key], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def catalogue(names: Mapping[Series, str]) -> pa.Table:
    """A row for each series, with what it means."""
    metrics = {found.metric for found in names}
    by_key = {(found.metric, found.labels, found.source): found for found in names}
    rows = {}
    for found, name in names.items():
        ceiling = by_key.get((LIMITS.get(found.metric, ""), found.labels, found.source))
        # Exporters write 0 or -1 for no limit.
        limits = {value for value in ceiling.values if value and value > 0} if ceiling else set()
        limit = limits.pop() if len(limits) == 1 else None
        rows[name] = CatalogueRow(name, *meaning_of(found.metric, metrics, found.kind), limit, found.source)
    return _table(CatalogueRow, rows.values())


def spelled(labels: Labels) -> str:
    return ", ".join(f"{name}={value}" for name, value in labels)


def _table(row_type: type[tuple[Any, ...]], rows: Iterable[NamedTuple]) -> pa.Table:
    return pa.Table.from_pylist([row._asdict() for row in rows], schema_of(row_type))
