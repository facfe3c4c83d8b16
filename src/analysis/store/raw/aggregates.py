"""A run's samples boiled down to what a chart or a method can hold, however many there are."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.readers.generators.report import MetricKey
from analysis.readers.raw.database import literal, matching, row, total
from analysis.store.raw.load_window import took_s
from analysis.store.raw.record import RawSamples
from analysis.store.raw.views import over, raw_format_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

DIMENSIONS = ("scenario", "name", "status")
_MOST_PARTS = 8
_MOST_BANDS = 12
# Round latencies, from coarse to fine.
_BAND_STEPS = ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8))
_LATENCY = "count(*), median(value), quantile_cont(value, 0.95), quantile_cont(value, 0.99), max(value)"


class Latency(NamedTuple):
    samples: int
    median_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float


class Counts(NamedTuple):
    """What happened in one stretch of time. VUs are None where none were reported in it."""

    started: float = 0
    dropped: float = 0
    accepted: float = 0
    failed: float = 0
    vus: float | None = None
    vus_max: float | None = None


class Part(NamedTuple):
    """The requests that share a tag's value. `value` is None for all the rarer values together."""

    dimension: str
    value: str | None
    latency: Latency
    failed: float | None


class Aggregates:
    """Queries on one run. Times count from the start of its load, and setup and teardown are left out.

    Results by time are keyed by the number of the step, and lack the steps in which nothing happened.
    """

    def __init__(self, connection: "Connection", request_metric: str, accepted_metric: str, latency: MetricKey):
        self._connection, self._request_metric, self._accepted = connection, request_metric, literal(accepted_metric)
        connection.execute(f"CREATE TABLE latency AS SELECT elapsed_s AS at_s, value {self._timings(latency)}")

    def counts(self, step_s: float, *, whole_seconds: bool) -> dict[int, Counts]:
        """Iterations count where they started, everything else where it was stamped."""
        found = self._all(f"""
            SELECT step, sum(started), sum(dropped), {total("accepted")}, sum(failed), sum(active), sum(allocated)
            FROM (
                SELECT floor((elapsed_s - coalesce({took_s(whole_seconds)}, 0) + 1e-6) / {step_s})::BIGINT AS step,
                    count(took_ms) AS started, count(*) FILTER (NOT ok) AS failed,
                    coalesce(sum(dropped), 0) AS dropped, coalesce({total("value")}, 0) AS accepted,
                    max(active) AS active, max(allocated) AS allocated
                FROM (
                    FROM iterations UNION ALL BY NAME FROM drops UNION ALL BY NAME FROM outcomes
                    UNION ALL BY NAME FROM users UNION ALL BY NAME FROM samples WHERE metric = {self._accepted}
                ) WHERE stage IS NULL GROUP BY step, instance
            ) GROUP BY step""")
        return {step: Counts(*figures) for step, *figures in found}

    def has_outcomes(self) -> bool:
        """Whether the samples say of any request that it failed or succeeded."""
        return bool(self._all("SELECT 1 FROM outcomes LIMIT 1"))

    def latency(self, step_s: float, from_s: float = 0) -> dict[int, Latency]:
        step = f"floor((at_s - {from_s}) / {step_s})::BIGINT"
        found = self._all(f"SELECT {step}, {_LATENCY} FROM latency WHERE at_s >= {from_s} GROUP BY 1")
        return {step: Latency(*figures) for step, *figures in found}

    def latency_from(self, from_s: float) -> Latency | None:
        found = Latency(*row(self._connection, f"SELECT {_LATENCY} FROM latency WHERE at_s >= {from_s}"))
        return found if found.samples else None

    def histograms(self, step_s: float) -> tuple[list[float], dict[tuple[int, int], int]]:
        """The edges of round latency bands, and the samples by step and band. The lowest band is open."""
        low, high = row(self._connection, "SELECT min(value), max(value) FROM latency WHERE value > 0")
        if low is None:
            return [], {}
        edges = _band_edges(max(low, high / 1e6), high)
        band = " + ".join(["0", *(f"(value >= {edge})::INTEGER" for edge in edges[1:-1])])
        found = self._all(f"SELECT floor(at_s / {step_s})::BIGINT, {band}, count(*) FROM latency GROUP BY ALL")
        return edges, {(step, band): samples for step, band, samples in found}

    def parts(self, metric: MetricKey) -> Iterator[Part]:
        """`metric` by scenario, request name and status, the commonest values first."""
        for dimension in DIMENSIONS:
            tagged = f"{self._timings(metric)} AND {dimension} IS NOT NULL"
            by_count = f"GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_MOST_PARTS}"
            commonest = self._all(f"SELECT {dimension} {tagged} {by_count}")
            values: list[str | None] = [value for (value,) in commonest]
            if not values:
                continue
            named = ", ".join(literal(value) for (value,) in commonest)
            key = f"if({dimension} IN ({named}), {dimension}, NULL)"
            outcomes = f"FROM outcomes WHERE stage IS NULL AND {dimension} IS NOT NULL"
            failed = dict(self._all(f"SELECT {key}, count_if(NOT ok) {outcomes} GROUP BY 1"))
            found = self._all(f"SELECT {key}, {_LATENCY} {tagged} GROUP BY 1")
            for value, *figures in sorted(found, key=lambda part: [*values, None].index(part[0])):
                yield Part(dimension, value, Latency(*figures), failed.get(value))

    def _timings(self, metric: MetricKey) -> str:
        """FROM and WHERE for the `value`s of the load: the requests' latencies, or those of a script's own trend."""
        if metric == (self._request_metric, ()):
            return "FROM (SELECT *, latency_ms AS value FROM requests) WHERE stage IS NULL"
        return f"FROM samples WHERE stage IS NULL AND {matching(metric[0], dict(metric[1]))}"

    def _all(self, query: str) -> list[Any]:
        return self._connection.execute(query).fetchall()


@contextmanager
def aggregates(
    parts: Sequence[RawSamples], start_s: float, accepted_metric: str, latency: MetricKey
) -> Iterator[Aggregates]:
    """`start_s` is when the load started, in Unix seconds."""
    with over(parts, start_s) as connection:
        yield Aggregates(connection, raw_format_of(parts).request_metric, accepted_metric, latency)


def _band_edges(low: float, high: float) -> list[float]:
    """The finest round edges that cover `low` to `high` in at most `_MOST_BANDS` bands."""
    edges = [low, high]
    for steps in _BAND_STEPS:
        ladder = [float(f"{step}e{power}") for power in range(-9, 16) for step in steps]
        covering = ladder[max(0, bisect_right(ladder, low) - 1) : bisect_right(ladder, high) + 1]
        if 2 <= len(covering) <= _MOST_BANDS + 1:
            edges = covering
    return edges
