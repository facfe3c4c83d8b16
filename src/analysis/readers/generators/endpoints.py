"""A summary's rows as endpoints: those that get one name are added up."""

from collections.abc import Iterable, Sequence

from analysis.readers.generators.mixture import Group, percentile_bounds
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.generators.stats import total
from analysis.readers.parsing.names import endpoint_name

UNNAMED = "(unnamed)"

_PERCENTILES = {"median_ms": 0.5, "p90_ms": 0.9, "p95_ms": 0.95, "p99_ms": 0.99}
_SHARES = {"min_ms": 0, **_PERCENTILES, "max_ms": 1}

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
    groups = [Group(count or 0, _percentiles(times)) for count, times in parts]
    low, high = {}, {}
    for field, share in _PERCENTILES.items():
        # Without counts, all that holds is that it lies between the rows' own.
        least_ms, most_ms = percentile_bounds(groups, share) if count else _range(parts, field)
        if least_ms == most_ms:
            known[field] = least_ms
        elif least_ms is not None and most_ms is not None:
            low[field], high[field] = least_ms, most_ms
    return Latency(**known), Latency(**low), Latency(**high)


def _percentiles(times: Latency) -> dict[float, float]:
    return {share: ms for field, share in _SHARES.items() if (ms := getattr(times, field)) is not None}


def _range(parts: Sequence[_Timed], field: str) -> tuple[float | None, float | None]:
    values = [getattr(times, field) for _, times in parts]
    return (min(values), max(values)) if values and None not in values else (None, None)
