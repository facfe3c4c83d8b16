"""One run's queues: the slowest to drain, and the lag that it left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.gap import Gap
from analysis.grouping import grouped
from analysis.measures.drain import Sampled, part_of
from analysis.phrases import listed
from analysis.session.model import Run

COLLECT = "Sample the backlog every few seconds, from the start of the load until it has stayed at zero"


class Lag(NamedTuple):
    """How far a consumer group was behind. None when any of its partitions shows a dash."""

    group: str
    messages: float | None


@dataclass(frozen=True)
class RunDrain:
    """The run's slowest backlog, or its slowest consumer where it has no backlog."""

    id: str
    peak: float | None
    drain_per_s: float | None
    first_zero_s: float | None
    settled_s: float | None
    closing_lag: tuple[Lag, ...]
    """From a single listing after the run."""
    gaps: Mapping[str, Gap] = field(repr=False)


def slowest_drain(run: Run, sampled: Sampled) -> RunDrain:
    lag = _closing_lag(run)
    chosen = [drain for drain in sampled.drains if drain.kind == "backlog"] or sampled.drains
    slowest = max(chosen, key=lambda drain: (drain.unfinished, drain.took_s, drain.settled_s or 0), default=None)
    if not slowest:
        return RunDrain(run.id, None, None, None, None, lag, {"*": _why_no_drain(run, sampled)})
    reason = "the run has no end time" if slowest.load_ended_s is None else f"no record of a lasting zero. {COLLECT}"
    gaps = {
        "*": Gap("absent", reason, (slowest.source,)),
        "drain_per_s": Gap("absent", "no sample after the load shows it falling", (slowest.source,)),
    }
    return RunDrain(run.id, slowest.peak, slowest.drain_per_s, slowest.first_zero_s, slowest.settled_s, lag, gaps)


def _why_no_drain(run: Run, sampled: Sampled) -> Gap:
    if sampled.unknown:
        reason = f"the {listed(sampled.unknown, 3)} is never known in full"
        return Gap("unreadable", reason, tuple(dict.fromkeys(sampled.unknown.values())))
    return next(iter(run.pair("lag").damaged.values()), Gap("absent", f"no backlog was sampled. {COLLECT}"))


def _closing_lag(run: Run) -> tuple[Lag, ...]:
    listing = run.pair("lag").after
    lines = listing.values.get("queue.lag", {}) if listing else {}
    partitions = grouped((part_of(labels), lag) for labels, lag in lines.items())
    groups = grouped((dict(labels).get("group", ""), _highest(lags)) for labels, lags in partitions.items())
    return tuple(Lag(group, None if None in lags else sum(filter(None, lags), 0.0)) for group, lags in groups.items())


def _highest(lags: Sequence[float | None]) -> float | None:
    """Of one partition, which several files may list."""
    return max((max(0, lag) for lag in lags if lag is not None), default=None)
