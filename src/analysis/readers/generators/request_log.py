"""What the tools that log a row for each request have in common: their points, views and summary."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.readers.generators import tally
from analysis.readers.generators.report import Endpoint, RequestError
from analysis.readers.generators.stats import exact_latency
from analysis.readers.raw.blocks import each_block
from analysis.readers.raw.database import rows_by_run
from analysis.readers.raw.format import Parsed, RawFormat, Reader
from analysis.readers.raw.tags import CELL_BREAK, MANY
from analysis.readers.sample import Sample

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

TRANSACTION, SUB_SAMPLE = "transaction_time", "sub_sample_time"
"""Rows that repeat the time of requests, or of a part of one."""
SENT, RECEIVED = "sent_bytes", "received_bytes"
TAGS = ("name", "scenario", "group", "ok", "status", "error", "cause")
"""In the order of a point's text of tags, whose last cells may be left out."""

Point = tuple[str, float, float, str]
"""A metric, when it ended in Unix milliseconds, its value and the text of its tags."""

_REQUESTS = f"FROM tagged WHERE metric = '{tally.TIME}'"
_OUTCOME = 'name, endpoint, status, succeeded AS ok, error_text AS error, "group"'
_NOTHING = "FROM tagged WHERE false"
# With no iterations, a request is the unit of load.
_VIEWS = {
    "requests": f"value AS latency_ms, {_OUTCOME} {_REQUESTS}",
    "outcomes": f"{_OUTCOME} {_REQUESTS}",
    "iterations": f"value AS took_ms {_REQUESTS}",
    "users": f"value AS active, NULL::DOUBLE AS allocated FROM tagged WHERE metric = '{tally.USERS}'",
    "traffic": f"""if(metric = '{SENT}', value, NULL) AS sent_bytes,
        if(metric = '{RECEIVED}', value, NULL) AS received_bytes FROM tagged WHERE metric IN {SENT, RECEIVED}""",
    "parts": f"'' AS part, value AS took_ms, endpoint {_NOTHING}",
    "checks": f"name, succeeded AS ok {_NOTHING}",
    "drops": f"value AS dropped {_NOTHING}",
}
_MOST_USERS = """
    SELECT run, max(active) FROM (SELECT run_of(instance) AS run, sum(active) AS active FROM (
        SELECT instance, floor(time_s) AS second, max(active) AS active FROM users GROUP BY second, instance
    ) GROUP BY run, second) GROUP BY run"""


class Request(NamedTuple):
    """One row of a log. `end_ms` is Unix time, and `error` says why a request failed that has no status."""

    end_ms: float
    took_ms: float
    ok: bool
    name: str = ""
    status: str = ""
    error: str = ""


def line_by_line(named: Callable[[bytes], str | None], parse: Callable[[str], Request | None]) -> RawFormat:
    """The samples of a tool that writes a line for each request, and times it more finely than in milliseconds.

    `parse` returns None for a line that is no request, such as a header, and raises ValueError for a damaged one.
    """

    def parse_block(block: bytes) -> Parsed:
        points: list[Point] = []
        damaged = 0
        for line in filter(str.strip, map(bytes.decode, block.splitlines())):
            try:
                if request := parse(line.strip()):
                    ok = "true" if request.ok else "false"
                    tags = tags_text(name=request.name, ok=ok, status=request.status, error=request.error)
                    points.append((tally.TIME, request.end_ms, request.took_ms, tags))
            except (ValueError, LookupError, TypeError, csv.Error):
                damaged += 1
        return parsed(points, damaged)

    return replace(raw_format(named, lambda blocks, _: each_block(parse_block, blocks)), whole_ms=False)


def raw_format(named: Callable[[bytes], str | None], read: Reader) -> RawFormat:
    return RawFormat(
        named=named,
        read=read,
        views=_VIEWS,
        kinds={"trend": r"\w+_time", "counter": rf"\w+_bytes|{tally.UNSENT}"},
        request_metric=tally.TIME,
        user_metrics=(tally.USERS,),
        whole_ms=True,
        summary=_summary,
    )


def read_tags(text: str) -> Mapping[str, str]:
    return dict(zip(TAGS, text.split(CELL_BREAK), strict=False))


def tags_text(**tags: str) -> str:
    return CELL_BREAK.join(tags.get(key, "") for key in TAGS)


def parsed(points: Sequence[Point], damaged: int = 0) -> Parsed:
    import pyarrow as pa

    metrics, ends_ms, values, tags = zip(*points, strict=True) if points else ((), (), (), ())
    times_us = [round(end_ms * 1000) if 0 < end_ms < 1e15 else 0 for end_ms in ends_ms]
    schema = pa.schema({"metric": pa.string(), "time_us": pa.int64(), "value": pa.float64(), "tags": pa.string()})
    columns = (metrics, times_us, list(map(float, values)), tags)
    return Parsed(pa.table(dict(zip(schema.names, columns, strict=True)), schema), len(points) + damaged, read_tags)


def _summary(connection: "Connection") -> dict[int, list[Sample]]:
    """The totals of a summary, and the load window: from the first request's start to the last one's end."""
    # Times repeat, above all as whole milliseconds, so a count of each is far smaller than the log.
    connection.execute("""
        CREATE TABLE counted AS SELECT metric, instance, tag_set, value, count(*) AS count,
            min(time_us) / 1e6 - value / 1000 AS first_s, max(time_us) / 1e6 AS last_s
        FROM points GROUP BY metric, instance, tag_set, value;
        CREATE VIEW named AS SELECT *, run_of(instance) AS run FROM counted JOIN tag_sets USING (instance, tag_set)""")

    def by_run(columns: str, where: str) -> Mapping[int, list[tuple[Any, ...]]]:
        return rows_by_run(connection, f"SELECT run, {columns} FROM named WHERE {where} GROUP BY ALL ORDER BY ALL")

    is_request, counts = f"metric = '{tally.TIME}'", "sum(count), sum(if(succeeded, 0, count))"
    totals = by_run(f"{counts}, min(first_s), max(last_s)", is_request)
    times, ok_times, transactions = (
        by_run("value, sum(count)", where)
        for where in (is_request, f"{is_request} AND succeeded", f"metric = '{TRANSACTION}'")
    )
    by_name = by_run(f"name, {counts}", f"{is_request} AND name <> '{MANY}'")
    unsent = by_run("tags['cause'], sum(count)", f"metric = '{tally.UNSENT}'")
    is_row = "FILTER (metric LIKE '%_time')"
    sizes = by_run(f"sum(count) {is_row}, max(value) {is_row}, sum(count)", "true")
    users = dict(connection.execute(_MOST_USERS).fetchall())
    summaries = {}
    for run, [(count, failed, start_s, end_s)] in totals.items():
        facts = dict(zip(("rows", "longest_row_ms", "points"), sizes[run][0], strict=True))
        facts["duration_ms"] = round((end_s - start_s) * 1000)
        facts |= {"started_s": start_s, "ended_s": end_s, "load_started_s": start_s, "load_ended_s": end_s}
        reading = tally.reading(
            "",
            Endpoint("", count, failed, exact_latency(dict(times[run])), exact_latency(dict(ok_times[run]))),
            starmap(Endpoint, by_name[run]),
            unsent=(RequestError(None, *cause) for cause in unsent[run]),
            users=users.get(run),
            facts=facts,
        )
        summaries[run] = [*reading.samples, *tally.trend(TRANSACTION, {}, exact_latency(dict(transactions[run])))]
    return summaries
