"""Was something at its limit? The pool by its queue and gauges, and CPU by its use and throttling."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import inf
from statistics import fmean
from typing import NamedTuple

from analysis.measures.alike import repeats
from analysis.measures.cpu import Cpu
from analysis.measures.cpu_cost import cost_of, ms_per_request
from analysis.measures.gauges import RunSaturation
from analysis.measures.runs import Configuration, MeasuredRun, Measurements, once

_THROTTLED = 0.25
"""From a quarter of the periods on, throttling shows in a p95."""
_CPU_BUSY = 0.9
"""From here on, work waits for a core about ten times as long as it runs."""
_FEW_SAMPLES = 10
"""With fewer, a queue that lasts a tenth of the load can fall between them."""
_MOSTLY = 0.5
"""Of the samples. A healthy pool is full for a moment too."""


class CpuReading(NamedTuple):
    value: float
    target: str
    run: str


class Consumer(NamedTuple):
    run: str
    cpu: Cpu
    ms_per_request: float | None


@dataclass(frozen=True)
class SaturationResult:
    runs: tuple[RunSaturation, ...]
    queued_threads: Mapping[str, float]
    """By run, the mean queue, where there was a lasting one."""
    full_shares: Mapping[str, float]
    """Of the samples, those with every connection in use, where that was most of them."""
    only_gauges_full: tuple[str, ...]
    """Warm runs whose pool was mostly full, and whose hold time is unknown, so that the pool chapter cannot say so."""
    only_gauges_queued: tuple[str, ...]
    """Likewise for a lasting queue, where it is unknown how full the pool was."""
    sparse_gauges: bool
    logged_timeouts: Mapping[str, Sequence[str]]
    """The file of each timeout in the pool's log, where the scrapes do not count them."""
    consumers: tuple[Consumer, ...]
    throttled: Sequence[CpuReading]
    at_limit: Sequence[CpuReading]
    """Both in warm runs only, since a cold JVM spends its CPU on compiling."""
    ms_per_request: Mapping[Configuration, float]
    """The service's CPU time under each configuration's heaviest load, where its background work weighs least."""
    service_peak_bytes: float | None

    def peak(self, figure: str) -> CpuReading | None:
        """The highest value of one of `Cpu`'s figures."""
        return max(_readings(self.consumers, figure), key=lambda reading: reading.value, default=None)


@once
def figures(measured: Measurements) -> SaturationResult:
    """What the gauges and CPUs show. Gauges show that the pool was full, never why: they give no hold time."""
    runs, rows = measured.runs, tuple(run.saturation for run in measured.runs)
    queued = {row.id: row.waiting_threads for row in rows if row.waiting_threads and row.waiting_threads >= 1}
    full = {row.id: row.full_share for row in rows if row.full_share and row.full_share >= _MOSTLY}
    untimed = [run.saturation for run in runs if run.warm and run.pool.hold_ms is None and not run.pool.stuck]
    gauged = [row for row in untimed if row.gauge_samples]
    consumers = tuple(Consumer(run.id, cpu, ms_per_request(cpu, run)) for run in runs for cpu in run.saturation.cpu)
    costs = {run: cost_of(run) for run in runs if run.warm}
    costs_ms = {run: cost.ms_per_request for run, cost in costs.items() if cost.ms_per_request is not None}
    warm_ids = {run.id for run in costs}
    warm = [consumer for consumer in consumers if consumer.run in warm_ids]
    return SaturationResult(
        runs=rows,
        queued_threads=queued,
        full_shares=full,
        only_gauges_full=tuple(row.id for row in gauged if row.id in full),
        only_gauges_queued=tuple(row.id for row in gauged if row.id in queued and row.full_share is None),
        sparse_gauges=any(0 < row.gauge_samples < _FEW_SAMPLES for row in rows),
        logged_timeouts=_logged_timeouts(measured),
        consumers=consumers,
        throttled=[reading for reading in _readings(warm, "throttled_share") if reading.value >= _THROTTLED],
        at_limit=[reading for reading in _readings(warm, "used_share") if reading.value >= _CPU_BUSY],
        ms_per_request=_at_the_heaviest_load(costs_ms),
        service_peak_bytes=max(filter(None, (costs[run].peak_memory_bytes for run in costs_ms)), default=None),
    )


def _readings(consumers: Sequence[Consumer], figure: str) -> list[CpuReading]:
    values = ((getattr(cpu, figure), cpu.target, run) for run, cpu, _ in consumers)
    return [CpuReading(value, target, run) for value, target, run in values if value is not None]


def _at_the_heaviest_load(values: Mapping[MeasuredRun, float]) -> dict[Configuration, float]:
    """The mean of the repeats at that load."""
    lightest_first = sorted(repeats(values), key=lambda alike: min(run.workload.amount or 0 for run in alike))
    return {alike[0].configuration: fmean(values[run] for run in alike) for alike in lightest_first}


def _logged_timeouts(measured: Measurements) -> dict[str, list[str]]:
    logged = [event for event in measured.session.events if event.kind == "pool_timeout"]
    sources = defaultdict(list)
    for run, event in product((run.evidence for run in measured.runs if run.pool.timeouts is None), logged):
        is_during = event.time_s and (run.started_s or inf) <= event.time_s <= (run.ended_s or -inf)
        if is_during or event.source in run.files:
            sources[run.id].append(event.source)
    return sources
