"""Was something at its limit? The pool by its queue and gauges, and CPU by its use and throttling."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import NamedTuple

from analysis.measures.cpu import Cpu
from analysis.measures.cpu_cost import cost_of, ms_per_request
from analysis.measures.gauges import RunSaturation
from analysis.measures.runs import MeasuredRun, Measurements, once

_THROTTLED = 0.25
"""From a quarter of the periods on, throttling shows in a p95."""
_CPU_BUSY = 0.9
"""From here on, work waits for a core about ten times as long as it runs."""
_FEW_SAMPLES = 10
"""With fewer, a queue that lasts a tenth of the load can fall between them."""


class CpuReading(NamedTuple):
    value: float
    target: str
    run: str


class CpuMeasure(NamedTuple):
    """One figure of the containers' CPUs, over the runs in which it is known."""

    peak: CpuReading
    highest_by_run: Mapping[str, CpuReading]
    over_limit: tuple[CpuReading, ...]
    """In warm runs only, since a cold JVM spends its CPU on compiling."""


class Consumer(NamedTuple):
    run: str
    cpu: Cpu
    ms_per_request: float | None


class LoadCost(NamedTuple):
    """What the service used in one configuration at one load: the mean of those runs, and the highest peak."""

    configuration: str
    runs: tuple[str, ...]
    requests_per_s: float | None
    cores: float | None
    ms_per_request: float
    database_ms_per_request: float | None
    peak_memory_bytes: float | None


@dataclass(frozen=True)
class SaturationResult:
    """Each mapping is by run."""

    runs: tuple[RunSaturation, ...]
    queued_threads: Mapping[str, float]
    """The mean queue, where there was a lasting one."""
    full_shares: Mapping[str, float]
    """Of the samples, those with every connection in use, where that was most of them."""
    only_gauges_full: tuple[str, ...]
    """Warm runs whose pool was mostly full, and whose hold time is unknown, so that the pool chapter cannot say so."""
    only_gauges_queued: tuple[str, ...]
    """Likewise for a lasting queue, where it is unknown how full the pool was."""
    sparse_gauges: bool
    logged_timeouts: Mapping[str, Sequence[str]]
    """The file of each timeout in the pool's log, where the scrapes do not count them."""
    used_share: CpuMeasure | None
    used_cores: CpuMeasure | None
    throttled_share: CpuMeasure | None
    consumers: tuple[Consumer, ...]
    costs: tuple[LoadCost, ...]
    """Of warm runs, lightest load first within a configuration."""

    @property
    def heaviest_costs(self) -> list[LoadCost]:
        """Each configuration at its heaviest load, where its background work weighs least."""
        return list({cost.configuration: cost for cost in self.costs}.values())

    @property
    def cpu_at_limit(self) -> CpuMeasure | None:
        """The measure by which some CPU was at its limit."""
        return next((cpu for cpu in (self.used_share, self.throttled_share) if cpu and cpu.over_limit), None)


@once
def figures(measured: Measurements) -> SaturationResult:
    """What the gauges and CPUs show. Gauges show that the pool was full, never why: they give no hold time.

    Ten of ten connections in use in three samples of four is a full share of 75%.
    """
    runs = measured.runs
    rows = tuple(run.saturation for run in runs)
    untimed = [run.saturation for run in runs if run.warm and run.pool.hold_ms is None and not run.pool.stuck]
    gauged = [row for row in untimed if row.gauge_samples]
    return SaturationResult(
        runs=rows,
        queued_threads={row.id: row.waiting_threads for row in rows if row.waiting_threads and row.queued},
        full_shares={row.id: row.full_share for row in rows if row.full_share and row.mostly_full},
        only_gauges_full=tuple(row.id for row in gauged if row.mostly_full),
        only_gauges_queued=tuple(row.id for row in gauged if row.queued and row.full_share is None),
        sparse_gauges=any(0 < row.gauge_samples < _FEW_SAMPLES for row in rows),
        logged_timeouts=_logged_timeouts(measured),
        used_share=_cpu(runs, lambda cpu: cpu.used_share, _CPU_BUSY),
        used_cores=_cpu(runs, lambda cpu: cpu.used_cores, inf),
        throttled_share=_cpu(runs, lambda cpu: cpu.throttled_share, _THROTTLED),
        consumers=tuple(Consumer(run.id, cpu, ms_per_request(cpu, run)) for run in runs for cpu in run.saturation.cpu),
        costs=tuple(_costs([run for run in runs if run.warm])),
    )


def _costs(runs: Sequence[MeasuredRun]) -> Iterator[LoadCost]:
    costs = {run: cost for run in runs if (cost := cost_of(run)).ms_per_request is not None}
    for configuration in dict.fromkeys(run.configuration for run in costs):
        own = [run for run in costs if run.configuration == configuration]
        for level in dict.fromkeys(run.load_level for run in sorted(own, key=lambda run: run.workload.amount or 0)):
            alike = {run: costs[run] for run in own if run.load_level == level}
            yield LoadCost(
                configuration=str(configuration),
                runs=tuple(run.id for run in alike),
                requests_per_s=_mean(run.requests.per_s for run in alike),
                cores=_mean(cost.cores for cost in alike.values()),
                ms_per_request=_mean(cost.ms_per_request for cost in alike.values()) or 0,
                database_ms_per_request=_mean(cost.database_ms_per_request for cost in alike.values()),
                peak_memory_bytes=max(filter(None, (cost.peak_memory_bytes for cost in alike.values())), default=None),
            )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _logged_timeouts(measured: Measurements) -> dict[str, list[str]]:
    logged = [event for event in measured.session.events if event.kind == "pool_timeout"]
    by_run = {}
    for run in (run.evidence for run in measured.runs if run.pool.timeouts is None):
        start_s, end_s = run.started_s or inf, run.ended_s or -inf
        if own := [
            event
            for event in logged
            if event.source in run.files or (event.time_s and start_s <= event.time_s <= end_s)
        ]:
            by_run[run.id] = [event.source for event in own]
    return by_run


def _cpu(runs: Sequence[MeasuredRun], figure: Callable[[Cpu], float | None], limit: float) -> CpuMeasure | None:
    every: list[CpuReading] = []
    highest, over = {}, []
    for run in runs:
        own = [
            CpuReading(value, cpu.target, run.id) for cpu in run.saturation.cpu if (value := figure(cpu)) is not None
        ]
        if own:
            every += own
            highest[run.id] = max(own)
            over += [reading for reading in own if run.warm and reading.value >= limit]
    return CpuMeasure(max(every, key=lambda reading: reading.value), highest, tuple(over)) if every else None
