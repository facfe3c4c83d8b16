"""What is compared, which way is good, and how far two runs of one system ordinarily differ in it."""

from typing import Literal, NamedTuple

from analysis.formulas.change import Bound
from analysis.measures.counters import CounterGrowth

Kind = Literal["latency", "share", "counter", "other"]


class Measure(NamedTuple):
    """`key` is how users name it. `column` and `subject` find it in the table `figures`."""

    key: str
    column: str
    good: Literal["up", "down"] | None = None
    """The way in which it improves, or None for a counter whose name does not say."""
    kind: Kind = "other"
    bound: Bound = Bound(1.5)
    subject: str | None = None

    @property
    def is_counter(self) -> bool:
        return self.kind == "counter"

    @property
    def median(self) -> "Measure | None":
        """For a p95, the median of the same times."""
        return self._replace(column=self.column.replace("p95", "median")) if "p95" in self.column else None


_MIDDLE, _FAILURES = Bound(1.5, 5), Bound(1.5, 0.01)
_TAIL = Bound(4, 20)
"""One stall moves a p95 alone: real repeats near saturation have differed threefold."""
TAIL_WITH_MEDIAN = Bound(2, 20)
"""For a p95 whose median went beyond its own bound too."""

THROUGHPUT = Measure("requests_per_s", "requests_per_s", "up")
"""Of all requests, as a session's own report gives it."""
ACCEPTED = Measure("accepted_per_s", "accepted_per_s", "up")
MEDIAN = Measure("latency_median_ms", "latency_median_ms", "down", "latency", _MIDDLE)
P95 = Measure("latency_p95_ms", "latency_p95_ms", "down", "latency", _TAIL)
MEAN = Measure("latency_mean_ms", "latency_mean_ms", "down", "latency", _MIDDLE)
"""For a part of a run whose course has no percentiles."""
HOLD = Measure("hold_ms", "hold_ms", "down", bound=Bound(1.5, 2))
CAPACITY = Measure("capacity_per_s", "capacity_per_s", "up")
ACQUISITIONS = Measure("acquisitions_per_order", "acquisitions_per_order", "down")
BYTES = Measure("bytes_per_order", "bytes_per_order", "down")
FAILED = Measure("failed_share", "requests_failed_share", "down", "share", _FAILURES)
FAILED_CHECKS = Measure("failed_checks_share", "checks_failed_share", "down", "share", _FAILURES)
OK_MEDIAN = Measure("ok_median_ms", "requests_ok_median_ms", "down", "latency", _MIDDLE)
OK_P95 = Measure("ok_p95_ms", "requests_ok_p95_ms", "down", "latency", _TAIL)
ENDPOINT_P95 = P95._replace(column="requests_p95_ms")

MEASURES = (ACCEPTED, MEDIAN, P95, HOLD, CAPACITY, ACQUISITIONS, BYTES, FAILED, FAILED_CHECKS, THROUGHPUT)
OF_SUCCESSES = {MEDIAN: OK_MEDIAN, P95: OK_P95}
"""These stand in where the sides fail unequally, since failures are quick."""

# These describe a side, and are not compared.
POOL_SIZE, ACCEPTED_COUNT, REFUSED = (Measure(name, name) for name in ("pool_size", "accepted", "refused_share"))
REQUEST_MEAN = Measure("requests_mean_ms", "requests_mean_ms")


def of_endpoint(name: str) -> tuple[Measure, Measure]:
    """An endpoint's p95 and its failures."""
    return ENDPOINT_P95._replace(subject=name), FAILED._replace(subject=name)


def of_counter(count: CounterGrowth) -> Measure:
    good: Literal["down"] | None = "down" if count.is_trouble else None
    return Measure(count.name, "counter_per_thousand", good, "counter", subject=count.name)


def of_trend(gate: str) -> Measure:
    """The measure that `gate` would be if it named a trend or a sub-metric: its p95, unless it ends in `:median`."""
    typed = gate.strip()
    like, column = (MEDIAN, "trend_median_ms") if typed.endswith(":median") else (P95, "trend_p95_ms")
    return like._replace(key=typed, column=column, subject=typed.removesuffix(":median").removesuffix(":p95"))
