"""pg_stat_database, pg_stat_wal, the WAL's position and a database's size, alone or in one query."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from analysis.readers.databases.postgres.psql import ResultSet, result_sets
from analysis.readers.output import Output, about, cut_short, sample, series_key
from analysis.readers.parsing.clock import parse_time
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import STATUS

FORMAT = "postgres-status"
WAL_BYTES = "postgres.wal_bytes"
PREFIX = "postgres.status."

_POSITIONS = ("pg_current_wal_insert_lsn", "pg_current_wal_lsn", "pg_current_wal_flush_lsn", "wal_lsn")
_SIGNS = {"xact_commit", "wal_buffers_full", "pg_database_size", *_POSITIONS}
_CLOCKS = ("now", "clock_timestamp", "current_timestamp")
_WHOLE_TIME = re.compile(r"\d:\d\d")
_POSITION = re.compile(r"([0-9A-F]{1,8})/([0-9A-F]{1,8})", re.IGNORECASE)


@about(STATUS)
def read(output: Output) -> list[Reading]:
    """One reading for each moment: a figure that comes round again starts the next."""
    results = result_sets(output, _SIGNS)
    if all(_SIGNS.isdisjoint(result.columns) for result in results):
        return []
    readings: list[Reading] = []
    for result in results:
        if not result.whole or (not result.records and not _SIGNS.isdisjoint(result.columns)):
            return cut_short(FORMAT, "a row stops in the middle or is missing; save it again")
        for reading in _moments(result, output):
            if readings and _keys(readings[-1]).isdisjoint(_keys(reading)) and _same_time(readings[-1], reading):
                earlier = readings.pop()
                timed = earlier if earlier.time else reading
                reading = replace(timed, samples=earlier.samples + reading.samples)
            readings.append(reading)
    if not any(reading.samples for reading in readings):
        return [Reading(FORMAT, problem="has no figure in bytes or counts; save them without pg_size_pretty")]
    readings[-1] = replace(readings[-1], warnings=output.doubt_last_value(results[-1].columns[-1]))
    return [replace(reading, samples=tuple(_finished(reading))) for reading in readings]


def _moments(result: ResultSet, output: Output) -> Iterator[Reading]:
    """A reading for each row."""
    numbers = {column: result.numbers(column) for column in result.columns if column != "datid"}
    for at, record in enumerate(result.records):
        labels = {"datname": record["datname"]} if "datname" in record else {}
        values = {column: value for column, cells in numbers.items() if (value := cells[at]) is not None}
        now = next(filter(None, (_time(record.get(clock, ""), output) for clock in _CLOCKS)), None)
        if "stats_reset" in record and "xact_commit" in record:
            # It is empty for a database that was never reset.
            values["stats_reset"] = (_time(record["stats_reset"], output) or (0.0,))[0]
        if now and (started := _time(record.get("pg_postmaster_start_time", ""), output)):
            values["uptime"] = now[0] - started[0]
        if found := next(filter(None, (_POSITION.fullmatch(record.get(name, "")) for name in _POSITIONS)), None):
            values["wal_position"] = int(found[1], 16) * 2**32 + int(found[2], 16)
        samples = tuple(sample(PREFIX + name, value, None, **labels) for name, value in values.items())
        yield Reading(FORMAT, samples, time=now[0] if now else None, zoneless=bool(now and now[1]))


def _finished(reading: Reading) -> Iterator[Sample]:
    """Its samples with their time, and the WAL written: by its position, which unlike `wal_bytes` does not lag."""
    yield from (sample._replace(time=reading.time) for sample in reading.samples)
    values = {sample.metric.removeprefix(PREFIX): sample.value for sample in reversed(reading.samples)}
    if (written := values.get("wal_position", values.get("wal_bytes"))) is not None:
        yield sample(WAL_BYTES, written, reading.time)


def _time(cell: str, output: Output) -> tuple[float, bool] | None:
    with suppress(ValueError):
        return parse_time(cell, output.zone) if _WHOLE_TIME.search(cell) else None
    return None


def _keys(reading: Reading) -> set[object]:
    return {series_key(sample.metric, sample.labels) for sample in reading.samples}


def _same_time(one: Reading, other: Reading) -> bool:
    return one.time is None or other.time is None or abs(one.time - other.time) < 1
