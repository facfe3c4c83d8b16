"""Tables, and the samples in those that have a row per moment."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo

from analysis.readers import documents
from analysis.readers.metrics import grafana_csv
from analysis.readers.output import Output, sample
from analysis.readers.parsing import limits
from analysis.readers.parsing.table import Sheet, column_key
from analysis.readers.parsing.table_search import table_in_text
from analysis.readers.sample import Reading, Sample
from analysis.readers.system.columns import is_a_clock, series_in_columns, words_of

_TIME_COLUMNS = ("time", "epoch", "timestamp", "ts", "datetime", "time_utc", "epoch_s", "epoch_ms", "date")
# Threads that wait for a connection, and a lag in seconds or bytes, are not messages in a queue.
_NOT_MESSAGES = {
    "hikari", "hikaricp", "pool", "threads", "connections", "ms", "millis", "s", "sec", "secs", "seconds", "age",
    "oldest", "bytes", "rate",
}  # fmt: skip
_OF_A_LOG = {"msg", "message", "level", "severity"}


def read(output: Output) -> list[Reading]:
    try:
        table = _table_in_json(output) or table_in_text(output.text, first_line=output.first_line)
    except ValueError as error:
        return [Reading("table", problem=str(error))]
    if table is None:
        return []
    return grafana_csv.read(table, output) or [table_reading(table, output.zone)]


def _table_in_json(output: Output) -> Sheet | None:
    """JSON lines, or a list of objects, each with its time. An application's log is no series."""
    keys = re.findall(r'"([^"]{1,40})": ?', output.text[:1000])
    if not any(map(is_a_clock, keys)) or _OF_A_LOG.intersection(keys):
        return None
    rows = [dict(_cells(document)) for document in documents.parse(output, {})[0]]
    header = tuple(dict.fromkeys(name for row in rows for name in row))
    if len(rows) < 2 or not any(map(is_a_clock, header)):
        return None
    limits.check(len(rows) * len(header), limits.CELLS, "cells")
    cells = tuple(tuple(row.get(name, "") for name in header) for row in rows)
    return Sheet(header, cells, tuple(range(1, len(rows) + 1)), separator="", mark=".")


def _cells(document: documents.Document, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}_")
        elif isinstance(value, str | int | float):
            yield prefix + key, str(value)


def time_column(table: Sheet) -> str | None:
    return next(filter(table.has, _TIME_COLUMNS), None)


def table_reading(table: Sheet, zone: tzinfo | None) -> Reading:
    reading = Reading("table", warnings=table.warnings, table=table)
    clock = time_column(table)
    series = {name: kind for name in table.header if (kind := series_of(name))}
    others, their_clock = series_in_columns(table, zone, taken=series if clock else ())
    if not clock or not series:
        return replace(reading, samples=tuple(others), clock=their_clock)
    try:
        times = table.times(clock, zone)
        samples = tuple(
            kind._replace(time=time, value=value)
            for name, kind in series.items()
            for time, value in zip(times, table.counts(name), strict=True)
            if time is not None
        )
    except ValueError as error:
        return replace(reading, problem=str(error))
    return replace(reading, samples=(*samples, *others), zoneless=zone is None and table.zoneless(clock))


def series_of(column: str) -> Sample | None:
    """The series that a column's name stands for."""
    if column_key(column) in ("usedbytes", "diskusedbytes"):
        return sample("disk.used_bytes", None)
    words = words_of(column)
    name = "_".join(words)
    if _NOT_MESSAGES.intersection(words):
        return None
    if "pending" in words or "backlog" in words:
        return sample("queue.backlog", None, queue=name)
    return sample("queue.lag", None, group=name) if "lag" in words else None
