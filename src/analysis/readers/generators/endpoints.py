"""A summary's rows as endpoints: those that get one name are added up."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.generators.stats import total
from analysis.readers.parsing.names import endpoint_name

UNNAMED = "(unnamed)"

_PERCENTILES = {"median_ms": 0.5, "p90_ms": 0.9, "p95_ms": 0.95, "p99_ms": 0.99}
_SHARES = {"min_ms": 0, **_PERCENTILES, "max_ms": 1}
_ROUNDING = 1e-9

_Timed = tuple[float | None, Latency]
"""How many requests, and their times."""


def by_name(rows: Iterable[Endpoint]) -> list[Endpoint]:
    """`/item/1` and `/item/2` as one `/item/{id}`."""
    alike: dict[str, list[Endpoint]] = {}
    for row in rows:
        alike.setdefault(endpoint_name(row.name) or UNNAMED, []).append(row)
    return [together(same)._replace(name=name) for name, same in alike.items()]


def together(rows: Sequence[Endpoint]) -> Endpoint:
    """Several rows as one. A percentile is known where its bounds meet."""
    if len(rows) == 1:
        return rows[0]
    latency, low, high = _joined([(row.count, row.latency) for row in rows])
    ok_latency, _, _ = _joined([_successes(row) for row in rows])
    count, failed = total(row.count for row in rows), total(row.failed for row in rows)
    return Endpoint("", count, failed, latency, ok_latency, low, high)


def _successes(row: Endpoint) -> _Timed:
    count = None if row.count is None or row.failed is None else row.count - row.failed
    return count, row.latency if row.failed == 0 else row.ok_latency


def _joined(parts: Sequence[_Timed]) -> tuple[Latency, Latency, Latency]:
    """The times that are known, and the lower and upper bounds of the percentiles that are not."""
    parts = [(count, times) for count, times in parts if count != 0]
    count = total([count for count, _ in parts])
    took_ms = total([None if n is None or times.mean_ms is None else n * times.mean_ms for n, times in parts])
    known = {
        "mean_ms": took_ms / count if took_ms is not None and count else None,
        "min_ms": _range(parts, "min_ms")[0],
        "max_ms": _range(parts, "max_ms")[1],
    }
    low, high = {}, {}
    for field, share in _PERCENTILES.items():
        # Without counts, all that holds is that it lies between the rows' own.
        least_ms, most_ms = _bounds(parts, share) if count else _range(parts, field)
        if least_ms == most_ms:
            known[field] = least_ms
        elif least_ms is not None and most_ms is not None:
            low[field], high[field] = least_ms, most_ms
    return Latency(**known), Latency(**low), Latency(**high)


def _bounds(parts: Sequence[_Timed], share: float) -> tuple[float | None, float | None]:
    """The lowest and highest that a percentile of all the parts can be. None where they set no bound.

    Percentiles cannot be averaged, but each says how many of its part lie on either side of a time. Added over the
    parts, those numbers give the least and the most that can lie at or below any time, whatever the distributions.

    Take 90 requests of at most 10 ms, and 10 with a minimum of 50 ms and a median of 80 ms. The p95 of all is the fifth
    of those ten, so it is 50 to 80 ms.
    """
    groups = [(count or 0, _percentiles(times)) for count, times in parts]
    rank = share * sum(count for count, _ in groups)

    def may_reach(time_ms: float) -> bool:
        below = (count * min((at for at, ms in known.items() if ms > time_ms), default=1) for count, known in groups)
        return sum(below) > rank * (1 + _ROUNDING)

    def must_reach(time_ms: float) -> bool:
        below = (count * max((at for at, ms in known.items() if ms <= time_ms), default=0) for count, known in groups)
        return sum(below) >= rank * (1 - _ROUNDING)

    times_ms = sorted({time_ms for _, known in groups for time_ms in known.values()})
    ends: list[float | None] = [*times_ms, None]
    low, high = (bisect_left(times_ms, True, key=reaches) for reaches in (may_reach, must_reach))
    # The lower bound can pass the upper where a tool rounds its percentiles, but not its minimum and maximum.
    return None if may_reach(float("-inf")) else ends[min(low, high)], ends[high]


def _percentiles(times: Latency) -> dict[float, float]:
    return {share: ms for field, share in _SHARES.items() if (ms := getattr(times, field)) is not None}


def _range(parts: Sequence[_Timed], field: str) -> tuple[float | None, float | None]:
    values = [getattr(times, field) for _, times in parts]
    return (min(values), max(values)) if values and None not in values else (None, None)
