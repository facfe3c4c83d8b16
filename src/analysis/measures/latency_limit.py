"""A limit on latency, held against a whole run."""

from analysis.measures.requests import course_of, latency_of
from analysis.readers.generators.report import Latency
from analysis.session.manifest.expression import Expression
from analysis.session.model import Run

_PERCENTILES = {"min": 0.0, "med": 50.0, "max": 100.0}


def percentile_of(stat: str) -> float | None:
    """95 for `p(95)`, 50 for `med`, and None for the mean."""
    return float(stat[2:-1]) if stat.startswith("p(") else _PERCENTILES.get(stat)


def judge_latency(run: Run, limit: Expression, metric: str | None = None) -> tuple[float | None, bool | None]:
    """The statistic in milliseconds, and whether it kept within the limit.

    Where a summary lacks that percentile, its others may still tell: a p95 of 600 ms puts the p99 over 500 ms.
    """
    latency, percentile = latency_of(run, metric), percentile_of(limit.stat)
    known_ms = _by_percentile(latency)
    observed_ms = latency.mean_ms if percentile is None else known_ms.get(percentile)
    if observed_ms is None and percentile is not None and (course := course_of(run, metric)):
        observed_ms = course.between(0, course.steps[-1].to_s).percentile_ms(percentile)
    if observed_ms is not None:
        return observed_ms, limit.holds_for(round(observed_ms, 9))
    if percentile is None:
        return None, None
    if any(not limit.holds_for(ms) for at, ms in known_ms.items() if at < percentile):
        return None, False
    return None, any(limit.holds_for(ms) for at, ms in known_ms.items() if at > percentile) or None


def _by_percentile(latency: Latency) -> dict[float, float]:
    times_ms = (latency.min_ms, latency.median_ms, latency.p90_ms, latency.p95_ms, latency.p99_ms, latency.max_ms)
    return {at: ms for at, ms in zip((0, 50, 90, 95, 99, 100), times_ms, strict=True) if ms is not None}
