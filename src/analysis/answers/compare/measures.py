"""What is compared, which way is good, and how far two runs of one system ordinarily differ in it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from analysis.errors import InputError
from analysis.formulas.change import Bound
from analysis.phrases import listed

Kind = Literal["latency", "share", "counter", "other"]


class Measure(NamedTuple):
    """`good` is the way in which it improves, or None for a counter whose name does not say."""

    key: str
    name: str
    unit: str
    """`{one}` and `{many}` stand for the session's unit of load."""
    good: Literal["up", "down"] | None
    kind: Kind = "other"
    bound: Bound = Bound(1.5)
    endpoint: str | None = None

    @property
    def is_counter(self) -> bool:
        return self.kind == "counter"


_MIDDLE, _FAILURES = Bound(1.5, 5), Bound(1.5, 0.01)
_TAIL = Bound(4, 20)
"""One stall moves a p95 alone: real repeats near saturation have differed threefold."""
TAIL_WITH_MEDIAN = Bound(2, 20)
"""For a p95 whose median went beyond its own bound too."""

THROUGHPUT = Measure("requests_per_s", "throughput", "requests/s", "up")
"""Of all requests, as a session's own report gives it."""
ACCEPTED = Measure("accepted_per_s", "throughput of successes", "{many}/s", "up")
MEDIAN = Measure("latency_median_ms", "median latency", "ms", "down", "latency", _MIDDLE)
P95 = Measure("latency_p95_ms", "p95 latency", "ms", "down", "latency", _TAIL)
HOLD = Measure("hold_ms", "hold time", "ms", "down", bound=Bound(1.5, 2))
CAPACITY = Measure("capacity_per_s", "capacity", "acquisitions/s", "up")
ACQUISITIONS = Measure("acquisitions_per_order", "acquisitions", "per {one}", "down")
BYTES = Measure("bytes_per_order", "disk growth", "bytes per {one}", "down")
FAILED = Measure("failed_share", "failed requests", "share", "down", "share", _FAILURES)
FAILED_CHECKS = Measure("failed_checks_share", "failed checks", "share", "down", "share", _FAILURES)
OK_MEDIAN = Measure("ok_median_ms", "median latency of successes", "ms", "down", "latency", _MIDDLE)
OK_P95 = Measure("ok_p95_ms", "p95 latency of successes", "ms", "down", "latency", _TAIL)

MEASURES = (ACCEPTED, MEDIAN, P95, HOLD, CAPACITY, ACQUISITIONS, BYTES, FAILED, FAILED_CHECKS, THROUGHPUT)
OF_SUCCESSES = {MEDIAN: OK_MEDIAN, P95: OK_P95}
"""These stand in where the sides fail unequally, since failures are quick."""


def of_endpoint(name: str) -> tuple[Measure, Measure]:
    """An endpoint's p95 and its failures."""
    return P95._replace(endpoint=name), FAILED._replace(endpoint=name)


def of_trend(gate: str) -> tuple[Measure, str]:
    """The measure that `gate` would be if it named a trend or a sub-metric, and that name.

    It is the p95, unless the name ends in `:median`.
    """
    typed = gate.strip()
    metric = typed.removesuffix(":median").removesuffix(":p95")
    like, stat = (MEDIAN, "median") if typed.endswith(":median") else (P95, "p95")
    return like._replace(key=typed, name=f"the {stat} of {metric}"), metric


def measure_named(gate: str, measures: Sequence[Measure], trends: Sequence[str]) -> Measure:
    """The measure that the user named as the gate. `trends` are the others that could have been named."""
    usable = {measure.key.casefold(): measure for measure in measures if measure.good}
    if gate.strip().casefold() not in usable:
        keys = listed((measure.key for measure in usable.values()), 18, "or")
        others = f"; or a trend or sub-metric that the runs have, such as {listed(trends, 6, 'or')}" if trends else ""
        raise InputError(f"The gate cannot rest on {gate!r}. Choose {keys}{others}.")
    return usable[gate.strip().casefold()]
