"""The rows of the tables that run along time. They can be millions, so they travel as Arrow."""

from datetime import datetime
from typing import Any, NamedTuple, get_type_hints

import pyarrow as pa


class SecondRow(NamedTuple):
    """`seconds`: one step of a run, with all its endpoints together. Past an hour of load, a step is longer."""

    run: str
    time: datetime
    elapsed_s: int
    length_s: int
    users: float | None
    started: float
    iterations: float
    dropped: float
    requests: float
    failed: float | None
    sent_bytes: float | None
    received_bytes: float | None
    mean_ms: float | None
    min_ms: float | None
    median_ms: float | None
    p90_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    max_ms: float | None


class RequestRow(NamedTuple):
    """`requests`: what one endpoint finished in the step whose `elapsed_s` is `second`."""

    run: str
    second: int
    endpoint: str | None
    """None where only running totals were saved."""
    count: float  # type: ignore[assignment]
    failed: float | None
    latency_ms: list[float]
    latency_count: list[float]
    """With `latency_ms` a histogram, to within 1%. Rows of it add up, as percentiles would not."""


class SeriesRow(NamedTuple):
    """`series`: one sample. A value of None is a sample that failed."""

    metric: str
    labels: str
    time: datetime
    value: float | None
    source: str
    series: str


class CatalogueRow(NamedTuple):
    """`catalogue`: what one series means. None is what its name does not say."""

    series: str
    subject: str | None
    quantity: str
    unit: str | None
    kind: str | None
    """`counter`, `gauge`, or `histogram` for the running count of one bucket."""
    limit: float | None
    """The ceiling that was reported beside it, if that never changed."""
    source: str


def schema_of(row_type: type[tuple[Any, ...]]) -> pa.Schema:
    """A column for each field of the row. A field of any other type than these is text."""
    types: dict[object, pa.DataType] = {
        datetime: pa.timestamp("us", "UTC"),
        int: pa.int64(),
        float: pa.float64(),
        float | None: pa.float64(),
        list[float]: pa.list_(pa.float64()),
    }
    return pa.schema((name, types.get(kind, pa.string())) for name, kind in get_type_hints(row_type).items())
