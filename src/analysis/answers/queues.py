"""How backlogs and consumer lag drained after each run, and whether messages arrived."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from analysis.measures.drain import Drain
from analysis.measures.messaging import Exchange, exchanges_in
from analysis.measures.queues import Lag
from analysis.measures.runs import MeasuredRun, Measurements, once

_NOTICEABLE = 0.1
"""Of a drain's time, what may pass before its first sample without a word about it."""


class Overrun(NamedTuple):
    """The drains that took longer than one of the manifest's timers, or than `max_drain` if `timer` is None."""

    timer: str | None
    limit_s: float
    drains: tuple[Drain, ...]
    worst: Drain
    certain: bool
    """False if the worst may have emptied in time, between two samples."""
    sampled_late: bool
    """The worst's samples began well after the load, so that by their own clock it seems quicker."""


@dataclass(frozen=True)
class QueuesResult:
    runs: tuple[MeasuredRun, ...]
    drains: tuple[Drain, ...]
    max_drain_s: float
    slowest_settled_s: float | None
    """None if no queue was seen busy after the load and then empty."""
    overruns: tuple[Overrun, ...]
    behind: Mapping[str, Sequence[Lag]]
    """By run, the consumer groups that its closing listing does not show at zero."""
    exchanges: tuple[Exchange, ...]
    worst_exchange: Exchange | None


@once
def figures(measured: Measurements) -> QueuesResult:
    """Every drain and exchange. Zero counts only where a sample shows it, however low the queue was getting."""
    manifest = measured.session.manifest
    drains = tuple(drain for run in measured.runs for drain in run.queues.drains)
    exchanges = tuple(exchanges_in(measured.session.runs))
    settled_s = [drain.took_s for drain in drains if drain.settled_s is not None and drain.took_s]
    return QueuesResult(
        runs=measured.runs,
        drains=drains,
        max_drain_s=manifest.rules.max_drain_s,
        slowest_settled_s=max(settled_s, default=None),
        overruns=tuple(_overruns(drains, [(None, manifest.rules.max_drain_s), *manifest.queues.timers_s.items()])),
        behind={run.id: lags for run in measured.runs if (lags := _behind(run))},
        exchanges=exchanges,
        worst_exchange=max(exchanges, key=_known_harm, default=None),
    )


def _overruns(drains: Sequence[Drain], limits_s: Sequence[tuple[str | None, float]]) -> Iterator[Overrun]:
    for timer, limit_s in limits_s:
        if slow := tuple(drain for drain in drains if drain.took_s > limit_s):
            worst = max(slow, key=lambda drain: drain.took_s)
            certain = worst.last_busy_s is None or worst.last_busy_s >= limit_s
            late = worst.cleared_in_s is not None and worst.took_s - worst.cleared_in_s > _NOTICEABLE * worst.took_s
            yield Overrun(timer, limit_s, slow, worst, certain, late)


def _behind(run: MeasuredRun) -> list[Lag]:
    """The groups not known to have caught up. A listing that says when it was taken is a drain, and counts as that."""
    followed = any(drain.kind == "lag" for drain in run.queues.drains)
    return [] if followed else [lag for lag in run.drain.closing_lag if lag.messages != 0]


def _known_harm(exchange: Exchange) -> list[float]:
    """A key to rank by: loss, then failures, then latency. What is unknown raises no rank."""
    harms = exchange.lost_share, exchange.failed_share, exchange.latency_p95_ms
    return [0 if harm is None else harm for harm in harms]
