"""A run second by second, in figures that add up to those of any longer stretch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from analysis.formulas.histogram import Histogram, added, percentile_ms, percentiles_ms
from analysis.readers.generators.report import PERCENTS, Latency


@dataclass(frozen=True)
class Stretch:
    """What happened from `from_s` until `to_s`, counted from the start of the load. None is unknown.

    A request counts where it finished.
    """

    from_s: float
    to_s: float
    users: float | None = None
    """The mean of those active."""
    started: float = 0
    """Iterations that began in it, and finished at some time."""
    iterations: float = 0
    """Those that finished in it."""
    iteration_ms: float | None = None
    """Their mean time."""
    dropped: float = 0
    requests: float = 0
    failed: float | None = None
    sent_bytes: float | None = None
    received_bytes: float | None = None
    latency: Latency = field(default_factory=Latency)
    """Exact for one step. Over several, its percentiles are within 1%."""
    histogram: Histogram = field(default_factory=dict, repr=False)

    @property
    def length_s(self) -> float:
        return self.to_s - self.from_s

    @property
    def per_s(self) -> float:
        """Requests."""
        return self.requests / self.length_s

    @property
    def iterations_per_s(self) -> float:
        return self.iterations / self.length_s

    @property
    def offered_per_s(self) -> float:
        """Iterations started or dropped."""
        return (self.started + self.dropped) / self.length_s

    @property
    def failed_share(self) -> float | None:
        return self.failed / self.requests if self.failed is not None and self.requests else None

    def percentile_ms(self, percent: float) -> float | None:
        return percentile_ms(self.histogram, percent)


@dataclass(frozen=True)
class Course:
    """From the start of the load until its last request or iteration finished, without setup and teardown."""

    start_s: float
    """Unix seconds."""
    load_s: float
    step_s: int
    """1, unless the load lasted over an hour."""
    steps: tuple[Stretch, ...]
    _joined: dict[tuple[int, int], Stretch] = field(default_factory=dict, init=False, repr=False, compare=False)

    def between(self, from_s: float, to_s: float) -> Stretch:
        """The steps nearest to that span, and at least one, as one stretch."""
        first = min(max(0, round(from_s / self.step_s)), len(self.steps) - 1)
        end = max(first + 1, round(to_s / self.step_s))
        if (first, end) not in self._joined:
            self._joined[first, end] = joined(self.steps[first:end])
        return self._joined[first, end]


def joined(steps: Sequence[Stretch]) -> Stretch:
    """Consecutive stretches as one."""
    if len(steps) == 1:
        return steps[0]
    histogram = added(step.histogram for step in steps)
    users = _known(step.users for step in steps)
    times_ms: dict[float, float | None] = dict(zip(PERCENTS, percentiles_ms(histogram, PERCENTS), strict=False))
    times_ms[0] = min(_known(step.latency.min_ms for step in steps), default=None)
    times_ms[100] = max(_known(step.latency.max_ms for step in steps), default=None)
    mean_ms = _mean((step.latency.mean_ms, sum(step.histogram.values()) or step.requests) for step in steps)
    return Stretch(
        from_s=steps[0].from_s,
        to_s=steps[-1].to_s,
        users=fmean(users) if users else None,
        started=sum(step.started for step in steps),
        iterations=sum(step.iterations for step in steps),
        iteration_ms=_mean((step.iteration_ms, step.iterations) for step in steps),
        dropped=sum(step.dropped for step in steps),
        requests=sum(step.requests for step in steps),
        failed=_total(step.failed for step in steps),
        sent_bytes=_total(step.sent_bytes for step in steps),
        received_bytes=_total(step.received_bytes for step in steps),
        latency=Latency.of(mean_ms, times_ms),
        histogram=histogram,
    )


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _total(values: Iterable[float | None]) -> float | None:
    known = _known(values)
    return sum(known) if known else None


def _mean(weighted: Iterable[tuple[float | None, float]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value is not None and weight]
    return fmean([value for value, _ in known], [weight for _, weight in known]) if known else None
