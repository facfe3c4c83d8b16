"""The tables of requests. One that would have no rows is left out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from analysis.answers.requests import MOST_ROWS, RequestsFigures
from analysis.drawing.table import Between, Column, Table, Value
from analysis.measures.runs import MeasuredRun
from analysis.phrases import number, percent, size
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
        _metrics(focus),
    ]
    return [table for table in found if table.rows]


def _table(name: str, title: str, rows: Iterable[_Row], columns: Sequence[Column[_Row]]) -> Table:
    return Table.of(name, title, rows, [Column("run", "Run", lambda row: row.run.id), *columns])


def _of(key: str, heading: str, show: Callable[[Any], str] = number) -> Column[_Row]:
    return Column(key, heading, lambda row: getattr(row.item, key), show)


def _latency(key: str) -> Column[_Row]:
    """A statistic of latency, or `80–120` where only bounds on it are known."""

    def value(row: _Row) -> Value:
        exact_ms: float | None = getattr(row.item.latency, f"{key}_ms")
        bounds_ms = row.item.bounds_ms(key)
        return Between(*bounds_ms) if bounds_ms and exact_ms is None else exact_ms

    return Column(f"{key}_ms", f"{_TIMES[key]} (ms)", value)


def _figures(rows: Sequence[_Row], *times: str) -> list[Column[_Row]]:
    """Failures get their further columns only where there are some."""
    counts = [_of("count", "Requests"), _of("per_s", "Per second"), _of("failed", "Failed")]
    if not any(row.item.failed_share for row in rows):
        return [*counts, *map(_latency, times)]
    successes = [_of("ok_median_ms", "Median of successes (ms)"), _of("ok_p95_ms", "p95 of successes (ms)")]
    return [*counts, _of("failed_share", "Failed share", percent), *map(_latency, times), *successes]


def _totals(runs: Sequence[MeasuredRun]) -> Table:
    rows = [_Row(run, run.requests) for run in runs]
    columns = _figures(rows, "mean", "median", "p95", "p99", "max")
    return _table("requests", "Each run's requests", rows, columns)


def _endpoints(runs: Sequence[MeasuredRun]) -> Table:
    rows = [_Row(run, endpoint) for run in runs for endpoint in run.requests.endpoints[:MOST_ROWS]]
    columns = [_of("name", "Endpoint"), _of("time_share", "Share of time", percent)]
    columns += _figures(rows, "median", "p95", "p99", "max")
    return _table("requests-by-endpoint", "Endpoints, by their share of all request time", rows, columns)


def _errors(runs: Sequence[MeasuredRun]) -> Table:
    def share(row: _Row) -> float | None:
        seen = row.run.requests
        whole = next((endpoint for endpoint in seen.endpoints if endpoint.name == row.item.endpoint), seen).count
        return row.item.count / whole if whole else None

    columns: list[Column[_Row]] = [
        _of("endpoint", "Endpoint"),
        Column("cause", "Error", lambda row: cause(row.item)),
        _of("count", "Requests"),
        Column("share", "Of its requests", share, percent),
        _of("first_s", "First at (s)"),
    ]
    rows = (_Row(run, error) for run in runs for error in run.requests.errors[:MOST_ROWS])
    return _table("requests-errors", "Errors, the commonest first", rows, columns)


def _checks(runs: Sequence[MeasuredRun]) -> Table:
    def share(row: _Row) -> float | None:
        return None if row.item.passed is None else row.item.failed / (row.item.passed + row.item.failed)

    columns: list[Column[_Row]] = [
        _of("name", "Check"),
        Column("failed_share", "Failed share", share, percent),
        _of("passed", "Passed"),
        _of("failed", "Failed"),
        _of("first_failed_s", "First failed at (s)"),
    ]
    rows = (_Row(run, check) for run in runs for check in run.requests.checks if check.failed)
    return _table("requests-checks", "The script's checks that failed", rows, columns)


def _thresholds(runs: Sequence[MeasuredRun]) -> Table:
    outcomes = {True: ("held", "valid"), False: ("crossed", "invalid"), None: ("unknown", "unknown")}
    columns: list[Column[_Row]] = [
        _of("metric", "Metric"),
        _of("expression", "Threshold"),
        _of("observed", "Observed", lambda value: number(value, 4)),
        Column("outcome", "Outcome", lambda r: outcomes[r.item.passed][0], tone=lambda r: outcomes[r.item.passed][1]),
        _of("reason", "Why"),
    ]
    rows = (_Row(run, threshold) for run in runs for threshold in run.load.thresholds)
    return _table("requests-thresholds", "Thresholds, judged on the whole run, setup included", rows, columns)


def _scenarios(run: MeasuredRun) -> Table:
    seen = run.requests
    rows = [_Row(run, part) for parts in (seen.scenarios, seen.groups) if len(parts) > 1 for part in parts[:MOST_ROWS]]
    columns: list[Column[_Row]] = [
        Column("by", "By", lambda row: "scenario" if any(row.item is part for part in seen.scenarios) else "group"),
        Column("name", "Name", lambda row: row.item.name.removeprefix("::")),
        _of("time_share", "Share of time", percent),
        *_figures(rows, "median", "p95", "p99"),
    ]
    return _table("requests-by-scenario", "Requests by scenario and by group", rows, columns)


def _metrics(run: MeasuredRun) -> Table:
    """The script's own metrics. A test that sent no HTTP requests has nothing else to show, so it gets them all."""
    report = run.evidence.report
    if not report:
        return Table("requests-metrics", "")

    def amount(name: str, stats: Mapping[str, float]) -> str:
        if stats.get("total") and "matches" in stats:
            return (
                f"{percent(stats['matches'] / stats['total'])}: {number(stats['matches'])} of {number(stats['total'])}"
            )
        if "count" in stats and "rate" in stats:
            show = size if name in report.byte_metrics else number
            return f"{show(stats['count'])}, {show(stats['rate'])}/s"
        return next((number(stats[stat]) for stat in ("count", "value", "rate") if stat in stats), "")

    def stat(key: str) -> Column[_Row]:
        return Column(key, _TIMES[key], lambda row: row.item[2].get(_STATS[key]))

    sampled = sorted(report.metrics.keys() - report.unsampled)
    keys = [key for key in sampled if key[0] in report.script_metrics or not run.requests.count]
    rows = (_Row(run, (metric, tags, report.metrics[metric, tags])) for metric, tags in keys)
    columns: list[Column[_Row]] = [
        Column("metric", "Metric", lambda row: row.item[0]),
        Column("tags", "Tags", lambda row: ", ".join(map(":".join, row.item[1]))),
        Column("amount", "Count, share or last value", lambda row: amount(row.item[0], row.item[2])),
        *map(stat, _STATS),
    ]
    return _table(
        "requests-metrics", f"Metrics as {report.tool} counts them, setup included; times in ms", rows, columns
    )
