"""Times counted in narrow bins. Unlike percentiles, bins can be added, so any stretch of a run has its own p95."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate
from math import ceil, floor

GROWTH = 1.02
"""Bin n holds the times from GROWTH**n to GROWTH**(n + 1) ms, so its middle is within 1% of each."""
SHORTEST_MS = 0.001
"""Shorter times, such as the 0 of a refused connection, count as this."""

Histogram = Mapping[int, float]


def added(histograms: Iterable[Histogram]) -> Histogram:
    total: dict[int, float] = {}
    for histogram in histograms:
        for number, count in histogram.items():
            total[number] = total.get(number, 0) + count
    return total


@cache
def middle_ms(number: int) -> float:
    return float(GROWTH ** (number + 0.5))


def percentile_ms(histogram: Histogram, percent: float) -> float | None:
    """The percentile to within 1%, or None of nothing. It interpolates between ranks, as k6 and pandas do.

    Of 10, 20 and 30 ms, the 75th is at rank 1.5, which is 25 ms.
    """
    return next(percentiles_ms(histogram, [percent]), None)


def percentiles_ms(histogram: Histogram, percents: Iterable[float]) -> Iterator[float]:
    return percentiles({middle_ms(number): count for number, count in histogram.items()}, percents)


def percentiles(counts: Mapping[float, float], percents: Iterable[float]) -> Iterator[float]:
    """Of values that each occur so many times, interpolated between ranks. Nothing of no value."""
    values = sorted(counts)
    seen = list(accumulate(counts[value] for value in values))
    for percent in percents if values else ():
        rank = max(0, seen[-1] - 1) * percent / 100
        low, high = (values[bisect_right(seen, whole, hi=len(seen) - 1)] for whole in (floor(rank), ceil(rank)))
        yield low + (high - low) * (rank % 1)
