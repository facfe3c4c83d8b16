"""Whether exported series can be believed: rate windows that are too long, and series that went stale."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from statistics import median
from typing import NamedTuple

from analysis.measures.faults import Fault
from analysis.phrases import clock, number
from analysis.session.evidence.pools import pool_key
from analysis.session.model import Run, Series, Session

_LOOKBACK_S = 300
"""Prometheus repeats a series' last sample for this long, and then drops the series."""
_SLOWEST_SCRAPE_S = 60  # Prometheus' default interval, which few setups exceed
_MISSED_STEPS = 3  # a scrape or two may fail in a healthy setup
_EXPORTS = ("prometheus-api", "grafana-panel", "grafana-csv")


class RateWindow(NamedTuple):
    """The widest of the rate windows that are longer than the shortest load, and the files of them all."""

    length_s: float
    assumed: bool
    """The export names Grafana's variable, and not its value."""
    load_s: float
    sources: tuple[str, ...]


def too_long_rate_window(session: Session) -> RateWindow | None:
    load_s = min((run.window.length_s for run in session.runs if run.window), default=inf)
    wide = [
        (sample.value, source, "assumed" in sample.labels)
        for source, sample in session.shared_samples
        if sample.metric == "query.rate_window_s" and isinstance(sample.value, float) and sample.value > load_s
    ]
    if not wide:
        return None
    widest_s, _, assumed = max(wide)
    return RateWindow(widest_s, assumed, load_s, tuple(dict.fromkeys(source for _, source, _ in wide)))


def stale_series(session: Session, faults: Sequence[Fault]) -> dict[Series, str]:
    """The series that cannot be quoted, each with a clause on the last way in which it was seen to be stale."""
    stale = {
        series: f"stops at {clock(series.times_s[-1])} while the rest of the export goes on"
        for series in _stopped(session, faults)
    }
    for run in session.runs:
        # A fault explains itself, so its runs are left out.
        if run.load_span_s and not any(fault.place(run) in ("inside", "maybe") for fault in faults):
            stale |= {series: how for series in run.series if (how := _how_stale(series, run, *run.load_span_s))}
    return stale


def _how_stale(series: Series, run: Run, start_s: float, end_s: float) -> str | None:
    if series.metric == "process.up":
        values = [value for _, value in series.between(start_s, end_s)]
        return f"says that the target was down throughout run {run.id}" if values and not any(values) else None
    of_the_database = run.engine.metric("db.statements"), run.engine.metric("db.uptime_s")
    # Only these must rise under load.
    if series.metric not in ("pool.hold_count", "process.uptime_s", *of_the_database):
        return None
    if series.metric == "pool.hold_count" and pool_key(series.labels) not in run.pool_keys:
        return None
    points, step_s = series.between(start_s, end_s), series.step_s or 0
    if not points:
        surrounded = series.times_s[0] < start_s and end_s < series.times_s[-1]
        return f"has no point during run {run.id}" if surrounded and 2 * step_s <= end_s - start_s else None
    last_s, last = points[-1]
    still_s = last_s - next(time_s for time_s, value in points if value == last)
    if still_s >= _MISSED_STEPS * step_s and still_s > 2 * _scrape_interval_s(series):
        return f"stands still at {number(last)} during run {run.id}"
    return None


def _scrape_interval_s(series: Series) -> float:
    """An export with a step finer than the scrapes repeats each of them, and is not stale for that."""
    points = series.between(series.times_s[0], series.times_s[-1])
    changes_s = [new_s for (_, old), (new_s, new) in pairwise(points) if new != old]
    intervals_s = [later - earlier for earlier, later in pairwise(changes_s)]
    return min(median(intervals_s), _SLOWEST_SCRAPE_S) if intervals_s else _SLOWEST_SCRAPE_S


def _stopped(session: Session, faults: Sequence[Fault]) -> Iterator[Series]:
    """Raw series that end before both their export and the session do. Containers come and go, so CPU is left out."""
    exports = {source.path for source in session.sources if source.format in _EXPORTS}
    exported = [series for series in session.series if series.source in exports]
    ends_s = {series.source: series.times_s[-1] for series in sorted(exported, key=lambda series: series.times_s[-1])}
    restarts_s = [fault.latest_s for fault in faults if fault.kind == "restart" and fault.latest_s]
    last_load_s = max((run.load_span_s[1] for run in session.runs if run.load_span_s), default=0)
    for series in exported:
        last_s, margin_s = series.times_s[-1], _MISSED_STEPS * (series.step_s or 0)
        if not margin_s or "(" in series.metric or series.metric.startswith("cpu."):
            continue
        restarted = any(abs(last_s - at_s) <= margin_s + _LOOKBACK_S for at_s in restarts_s)
        if last_s + margin_s < min(ends_s[series.source], last_load_s) and not restarted:
            yield series
