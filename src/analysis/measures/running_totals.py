"""The course of a run whose generator kept no single request, only its running totals."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, log

from analysis.formulas.histogram import GROWTH, Histogram
from analysis.readers.generators.report import Latency
from analysis.readers.sample import Tick
from analysis.store.raw.course import Course, Stretch

_MOST_STEPS = 3600


def course_from(ticks: Sequence[Tick]) -> Course | None:
    """Each step as the difference of the totals at its ends, or None of less than one step.

    100 requests at a mean of 10 ms and then 150 at 20 ms leave 50 at (3,000 − 1,000) ÷ 50 = 40 ms.
    """
    times_s = [tick.time_s for tick in ticks]
    length_s = times_s[-1] - times_s[0] if ticks else 0
    if length_s < 1 or times_s != sorted(times_s):
        return None
    step_s = ceil(length_s / _MOST_STEPS)
    edges_s = range(0, floor(length_s + 1e-6) + 1, step_s)
    edges = [_at(ticks, times_s, times_s[0] + edge_s) for edge_s in edges_s]
    steps = tuple(_step(*span, *ends) for span, ends in zip(pairwise(edges_s), pairwise(edges), strict=True))
    return Course(times_s[0], steps[-1].to_s, step_s, steps)


def _at(ticks: Sequence[Tick], times_s: Sequence[float], time_s: float) -> Tick:
    """The totals at that time, between the ticks around it. All else is the nearer tick's."""
    n = min(max(1, bisect_left(times_s, time_s)), len(ticks) - 1)
    one, later = ticks[n - 1], ticks[n]
    along = min(1, (time_s - one.time_s) / (later.time_s - one.time_s)) if later.time_s > one.time_s else 1
    # Whole requests, each with its share of the time and the failures.
    sent = later.requests - one.requests
    started = None
    if one.started is not None and later.started is not None:
        started = round(one.started + (later.started - one.started) * along)
    along = round(along * sent) / sent if sent else along

    def between(first: float, last: float) -> float:
        return first + (last - first) * along

    return (later if along >= 0.5 else one)._replace(
        requests=round(between(one.requests, later.requests)),
        started=started,
        failed=round(between(one.failed, later.failed)),
        took_ms=None if one.took_ms is None or later.took_ms is None else between(one.took_ms, later.took_ms),
    )


def _step(from_s: float, to_s: float, opening: Tick, closing: Tick) -> Stretch:
    requests, recent_ms = closing.requests - opening.requests, closing.recent_ms or {}
    latency = Latency()
    if requests and opening.took_ms is not None and closing.took_ms is not None:
        latency = Latency(max(0, closing.took_ms - opening.took_ms) / requests, *map(recent_ms.get, (50, 95, 99, 90)))
    return Stretch(
        from_s,
        to_s,
        users=closing.users,
        started=requests if closing.started is None else closing.started - (opening.started or 0),
        iterations=requests,
        requests=requests,
        failed=closing.failed - opening.failed,
        latency=latency,
        histogram=_histogram(sorted(recent_ms.items()), requests),
    )


def _histogram(percentiles: Sequence[tuple[float, float]], requests: float) -> Histogram:
    """The requests spread over the percentiles' times, each taking those that are nearest to it in rank.

    Pooled like this, steps give a longer stretch's percentiles, which their average would not.
    """
    if not (percentiles and requests):
        return {}
    cuts = [0, *((one + later) / 2 for (one, _), (later, _) in pairwise(percentiles)), 100]
    bins: defaultdict[int, float] = defaultdict(float)
    for (_, time_ms), (low, high) in zip(percentiles, pairwise(cuts), strict=True):
        bins[floor(log(time_ms, GROWTH))] += requests * (high - low) / 100
    return dict(bins)
