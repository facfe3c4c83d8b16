"""The chapter's tables. One that would have no rows is left out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from analysis.answers.requests import APDEX_MS, MOST_ROWS, Band, RequestsFigures, apdex, bands
from analysis.drawing.table import Between, Column, Table, Value
from analysis.measures.runs import MeasuredRun
from analysis.phrases import clock, number, percent, size
from analysis.readers.generators.report import Latency
from analysis.sections.requests.words import cause

_PARTS = {
    "blocked": "Blocked (DNS, connecting and TLS included)",
    "connecting": "Connecting",
    "tls": "TLS handshake",
    "sending": "Sending",
    "waiting": "Waiting for the first byte",
    "receiving": "Receiving",
    "iteration": "A whole iteration",
}

_TIMES = {"mean": "Mean", "min": "Min", "median": "Median", "p90": "p90", "p95": "p95", "p99": "p99", "max": "Max"}
_STATS = {"mean": "avg", "min": "min", "median": "med", "p90": "p(90)", "p95": "p(95)", "p99": "p(99)", "max": "max"}


class _Row(NamedTuple):
    """Something of one run."""

    run: MeasuredRun
    item: Any


def tables(figures: RequestsFigures) -> list[Table]:
    runs, focus = figures.detailed, figures.focus
    found = [
        _totals(runs if figures.chosen else figures.runs),
        _endpoints(runs),
        _errors(runs),
        _checks(runs),
        _thresholds(runs),
        _scenarios(focus),
        _bands(focus),
        _parts(focus),
        _metrics(focus),
    ]
    return [table for table in found if table.rows]


def _table(name: str, title: str, rows: Iterable[_Row], columns: Sequence[Column[_Row]]) -> Table:
    return Table.of(name, title, rows, [Column("run", "Run", lambda row: row.run.id), *columns])


def _of(key: str, heading: str, show: Callable[[Any], str] = number) -> Column[_Row]:
    return Column(key, heading, lambda row: getattr(row.item, key), show)


def _times(latency: Callable[[Any], Latency], *keys: str) -> list[Column[_Row]]:
    def column(key: str) -> Column[_Row]:
        return Column(f"{key}_ms", f"{_TIMES[key]} (ms)", lambda row: getattr(latency(row.item), f"{key}_ms"))

    return [column(key) for key in keys]


def _bounded(column: Column[_Row], key: str) -> Column[_Row]:
    """The column, with `80–120` where only bounds are known."""

    def value(row: _Row) -> Value:
        bounds_ms = row.item.bounds_ms(key)
        return Between(*bounds_ms) if bounds_ms and column.value(row) is None else column.value(row)

    return replace(column, value=value)


def _figures(rows: Sequence[_Row], *times: str) -> list[Column[_Row]]:
    """Failures get their further columns only where there are some."""
    failures = any(row.item.failed_share for row in rows)
    return [
        _of("count", "Requests"),
        _of("per_s", "Per second"),
        _of("failed", "Failed"),
        *[_of("failed_share", "Failed share", percent)] * failures,
        *(_bounded(column, key) for column, key in zip(_times(lambda seen: seen.latency, *times), times, strict=True)),
        *[_of("ok_median_ms", "Median of successes (ms)"), _of("ok_p95_ms", "p95 of successes (ms)")] * failures,
    ]


def _totals(runs: Sequence[MeasuredRun]) -> Table:
    rows = [_Row(run, run.requests) for run in runs]

    def began(row: _Row) -> str:
        return clock(row.item.course.start_s) if row.item.course else ""

    columns = [Column("load_started", "Load began", began), *_figures(rows, "mean", "median", "p95", "p99", "max")]
    return _table("requests", "Each run's requests", rows, columns)


def _endpoints(runs: Sequence[MeasuredRun]) -> Table:
    rows = [_Row(run, one) for run in runs for one in run.requests.endpoints[:MOST_ROWS]]
    columns = [_of("name", "Endpoint"), _of("time_share", "Share of time", percent)]
    columns += _figures(rows, "median", "p95", "p99", "max")
    return _table("requests-by-endpoint", "Endpoints, by their share of all request time", rows, columns)


def _errors(runs: Sequence[MeasuredRun]) -> Table:
    def share(row: _Row) -> float | None:
        seen = row.run.requests
        whole = next((one for one in seen.endpoints if one.name == row.item.endpoint), seen).count
        return row.item.count / whole if whole else None

    def by_the_clock(row: _Row) -> str:
        course = row.run.requests.course
        return clock(course.start_s + row.item.first_s) if course and row.item.first_s is not None else ""

    columns: list[Column[_Row]] = [
        _of("endpoint", "Endpoint"),
        Column("cause", "Error", lambda row: cause(row.item)),
        _of("count", "Requests"),
        Column("share", "Of its requests", share, percent),
        _of("first_s", "First at (s)"),
        Column("first_clock", "By the clock", by_the_clock),
    ]
    rows = (_Row(run, one) for run in runs for one in run.requests.errors[:MOST_ROWS])
    return _table("requests-errors", "Errors, the commonest first", rows, columns)


def _checks(runs: Sequence[MeasuredRun]) -> Table:
    def share(row: _Row) -> float | None:
        passed, failed = row.item.passed, row.item.failed
        if passed is None or failed is None:
            return 0 if failed == 0 else None
        return failed / (passed + failed) if passed + failed else None

    columns: list[Column[_Row]] = [
        _of("name", "Check"),
        Column("failed_share", "Failed share", share, percent, lambda row: "invalid" if row.item.failed else ""),
        _of("passed", "Passed"),
        _of("failed", "Failed"),
        _of("first_failed_s", "First failed at (s)"),
    ]
    rows = (_Row(run, one) for run in runs for one in sorted(run.requests.checks, key=lambda one: not one.failed))
    return _table("requests-checks", "The script's checks", rows, columns)


def _thresholds(runs: Sequence[MeasuredRun]) -> Table:
    outcomes = {True: ("held", "valid"), False: ("crossed", "invalid"), None: ("unknown", "unknown")}
    columns: list[Column[_Row]] = [
        _of("metric", "Metric"),
        _of("expression", "Threshold"),
        _of("observed", "Observed", lambda value: number(value, 4)),
        Column("outcome", "Outcome", lambda r: outcomes[r.item.passed][0], tone=lambda r: outcomes[r.item.passed][1]),
        _of("reason", "Why"),
    ]
    rows = (_Row(run, one) for run in runs for one in sorted(run.load.thresholds, key=lambda one: one.passed is True))
    return _table("requests-thresholds", "Thresholds, judged on the whole run, setup included", rows, columns)


def _scenarios(run: MeasuredRun) -> Table:
    seen = run.requests
    kinds = {"scenario": seen.scenarios, "group": seen.groups}
    rows = [_Row(run, one) for found in kinds.values() if len(found) > 1 for one in found[:MOST_ROWS]]
    columns: list[Column[_Row]] = [
        Column("by", "By", lambda row: "scenario" if any(row.item is one for one in seen.scenarios) else "group"),
        Column("name", "Name", lambda row: row.item.name.removeprefix("::")),
        _of("time_share", "Share of time", percent),
        *_figures(rows, "median", "p95", "p99"),
    ]
    return _table("requests-by-scenario", "Requests by scenario and by group", rows, columns)


def _bands(run: MeasuredRun) -> Table:
    def label(band: Band) -> str:
        if band.from_ms is None:
            return "failed"
        return f"{band.from_ms:,} or more" if band.to_ms is None else f"{band.from_ms:,}–{band.to_ms:,}"

    sampled = run.requests.sampled
    found, score = (bands(sampled), apdex(sampled)) if sampled else ([], None)
    title = "Requests by latency"
    if score is not None:
        title += f": Apdex {score:.3f}, satisfied under {APDEX_MS[0]:,} ms and tolerating under {APDEX_MS[1]:,} ms"
    columns: list[Column[_Row]] = [
        Column("band", "Latency (ms)", lambda row: label(row.item)),
        _of("requests", "Requests"),
        _of("share", "Share", percent),
        _of("share_within", "Succeeded this fast or faster", percent),
    ]
    return _table("requests-bands", title, (_Row(run, band) for band in found), columns)


def _parts(run: MeasuredRun) -> Table:
    found = run.requests.parts
    rows = (_Row(run, (label, found[part])) for part, label in _PARTS.items() if part in found)
    columns: list[Column[_Row]] = [Column("part", "Part", lambda row: row.item[0])]
    columns += _times(lambda item: item[1], "mean", "median", "p90", "p95", "p99", "max")
    return _table("requests-parts", "The parts of a request: latency is sending + waiting + receiving", rows, columns)


def _metrics(run: MeasuredRun) -> Table:
    """The script's own metrics first."""
    report = run.evidence.report
    if not report:
        return Table("requests-metrics", "")

    def amount(name: str, stats: Mapping[str, float]) -> str:
        if "total" in stats and "matches" in stats:
            return f"{percent(stats.get('rate', 0))}: {number(stats['matches'])} of {number(stats['total'])}"
        if "count" in stats and "rate" in stats:
            show = size if name in report.byte_metrics else number
            return f"{show(stats['count'])}, {show(stats['rate'])}/s"
        return next((number(stats[stat]) for stat in ("count", "value", "rate") if stat in stats), "")

    def stat(key: str) -> Column[_Row]:
        return Column(key, _TIMES[key], lambda row: row.item[2].get(_STATS[key]))

    keys = sorted(report.metrics.keys() - report.unsampled, key=lambda key: (key[0] not in report.script_metrics, key))
    rows = (_Row(run, (metric, tags, report.metrics[metric, tags])) for metric, tags in keys)
    columns: list[Column[_Row]] = [
        Column("metric", "Metric", lambda row: row.item[0]),
        Column("tags", "Tags", lambda row: ", ".join(map(":".join, row.item[1]))),
        Column("amount", "Count, share or last value", lambda row: amount(row.item[0], row.item[2])),
        *map(stat, _STATS),
    ]
    return _table(
        "requests-metrics", f"Every metric as {report.tool} counts it, setup included; times in ms", rows, columns
    )
