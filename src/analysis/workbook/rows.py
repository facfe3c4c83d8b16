"""A session as tidy rows, for frames and for the derived Parquet tables."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from analysis.measures.runs import Measurements
from analysis.readers.sample import Labels
from analysis.sections.result_json import pick
from analysis.session.model import Session

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
RUN_TIMES = ("started", "ended", "load_started", "load_ended")
_UNPREFIXED = ("load", "pool", "disk")


def runs(document: Mapping[str, Any], session: Session) -> list[Row]:
    """`result.json`'s figures for each run, flat, and then the manifest's `extra` columns."""
    extra = dict.fromkeys(name for run in session.runs for name in run.extra)
    rows = []
    for entry, run in zip(document["runs"], session.runs, strict=True):
        row = {"run" if key == "id" else key: value for key, value in entry.items() if _is_scalar(value)}
        for section, figures in entry.items():
            for key, value in figures.items() if isinstance(figures, Mapping) else ():
                name = key if section in _UNPREFIXED and key != "size" else f"{section}_{key}"
                row |= {name: value} if key != "states" else {}
        moments_s = (run.started_s, run.ended_s, *(run.load_span_s or (None, None)))
        row |= {key: _time(time_s, session) for key, time_s in zip(RUN_TIMES, moments_s, strict=True)}
        cells = {name: run.extra[name].value if name in run.extra else None for name in extra}
        rows.append(row | {f"extra_{name}" if name in row else name: value for name, value in cells.items()})
    return rows


def per_run(document: Mapping[str, Any], key: str) -> list[Row]:
    """One of the lists that each run has in `result.json`, such as its thresholds."""
    return [{"run": run["id"]} | item for run in document["runs"] for item in run[key]]


_OF_ENDPOINTS = ("name", "count", "per_s", "failed", "failed_share", "time_share", "ok_median_ms", "ok_p95_ms")
_OF_SECONDS = ("users", "started", "iterations", "dropped", "requests", "failed", "sent_bytes", "received_bytes")
_TIMES = ("mean_ms", "min_ms", "median_ms", "p90_ms", "p95_ms", "p99_ms", "max_ms")
ENDPOINT_KEYS = ("run", *_OF_ENDPOINTS[:-2], *_TIMES, *_OF_ENDPOINTS[-2:])
SECOND_KEYS = ("run", "time", "elapsed_s", "length_s", *_OF_SECONDS, *_TIMES)


def endpoints(measured: Measurements) -> list[Row]:
    """Every endpoint of every run, those that took the most time first."""
    return [
        {"run": run.id} | pick(one, _OF_ENDPOINTS) | one.latency._asdict()
        for run in measured.runs
        for one in run.requests.endpoints
    ]


def seconds(measured: Measurements) -> list[Row]:
    """Every step of every run that has raw samples."""
    return [
        {"run": run.id, "time": datetime.fromtimestamp(course.start_s + step.from_s, UTC), "elapsed_s": step.from_s}
        | pick(step, ("length_s", *_OF_SECONDS))
        | step.latency._asdict()
        for run in measured.runs
        if (course := run.requests.course)
        for step in course.steps
    ]


def samples(session: Session) -> list[Row]:
    """The load generator's statistics, and the readings before and after each run."""
    return [dict(zip(SAMPLE_KEYS, values, strict=True)) for values in _samples(session)]


SAMPLE_KEYS = ("run", "family", "metric", "stat", "labels", "value")
SERIES_KEYS = ("metric", "labels", "time", "value", "source")


def series(session: Session) -> "pa.RecordBatchReader":
    """Every measure over time, once, whichever runs it reaches. A long soak has millions, so they come in batches."""
    import pyarrow as pa

    text = pa.string()
    schema = pa.schema(zip(SERIES_KEYS, (text, text, pa.timestamp("us", "UTC"), pa.float64(), text), strict=True))
    distinct = {id(one): one for owned in (session.series, *(run.series for run in session.runs)) for one in owned}

    def batches() -> Iterator["pa.RecordBatch"]:
        for one in distinct.values():
            metric, labels, source = (
                [name] * len(one.values) for name in (one.metric, _labels(one.labels), one.source)
            )
            times_us = [round(time_s * 1e6) for time_s in one.times_s]
            yield pa.record_batch([metric, labels, times_us, one.values, source], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _samples(session: Session) -> Iterator[tuple[object, ...]]:
    for run in session.runs:
        tool = run.report.tool.lower() if run.report else ""
        for (metric, tags), stats in run.report.metrics.items() if run.report else ():
            yield from ((run.id, tool, metric, stat, _labels(tags), float(value)) for stat, value in stats.items())
        for family, pair in run.pairs.items():
            for side, snapshot in (("before", pair.before), ("after", pair.after)):
                for metric, values in snapshot.values.items() if snapshot else ():
                    yield from ((run.id, family, metric, side, _labels(key), value) for key, value in values.items())


def _time(time_s: float | None, session: Session) -> datetime | None:
    """In UTC, or with no zone where the session's clock names none."""
    if time_s is None:
        return None
    return datetime.fromtimestamp(time_s, UTC).replace(tzinfo=None if session.zoneless else UTC)


def _labels(labels: Labels) -> str:
    return ", ".join(f"{name}={value}" for name, value in labels)


def _is_scalar(value: object) -> bool:
    return not isinstance(value, Mapping | list)
