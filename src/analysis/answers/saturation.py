"""Was something at its limit? The pool by its queue and gauges, and CPU by its use and throttling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import pandas as pd

from analysis.measures.cpu import Cpu
from analysis.measures.cpu_cost import ms_per_request
from analysis.measures.gauges import RunSaturation
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.tabulation import runs_table

_THROTTLED = 0.25
"""From a quarter of the periods on, throttling shows in a p95."""
_CPU_BUSY = 0.9
"""From here on, work waits for a core about ten times as long as it runs."""
_FEW_SAMPLES = 10
"""With fewer, a queue that lasts a tenth of the load can fall between them."""
_COSTS: Mapping[str, Any] = {
    "configuration": ("configuration", "first"),
    "runs": ("run", list),
    "requests_per_s": ("requests_per_s", "mean"),
    "cores": ("service_cores", "mean"),
    "ms_per_request": ("cpu_ms_per_request", "mean"),
    "database_ms_per_request": ("cpu_database_ms_per_request", "mean"),
    "peak_memory_bytes": ("service_peak_memory_bytes", "max"),
}


class CpuReading(NamedTuple):
    value: float
    target: str
    run: str


class CpuMeasure(NamedTuple):
    """One figure of the containers' CPUs, over the runs in which it is known."""

    peak: CpuReading
    highest_by_run: Mapping[str, float]
    over_limit: tuple[CpuReading, ...]
    """In warm runs only, since a cold JVM spends its CPU on compiling."""


class Consumer(NamedTuple):
    run: str
    cpu: Cpu
    ms_per_request: float | None


@dataclass(frozen=True, eq=False)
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
    peak_memory_bytes: CpuMeasure | None
    consumers: tuple[Consumer, ...]
    costs: pd.DataFrame
    """What the service used in each set of warm repeats, lightest load first within a configuration."""

    @property
    def heaviest_costs(self) -> pd.DataFrame:
        """Each configuration at its heaviest load, where its background work weighs least."""
        return self.costs.drop_duplicates("configuration", keep="last")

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
        used_share=_cpu(runs, "used_share", _CPU_BUSY),
        used_cores=_cpu(runs, "used_cores", inf),
        throttled_share=_cpu(runs, "throttled_share", _THROTTLED),
        peak_memory_bytes=_cpu(runs, "peak_memory_bytes", inf),
        consumers=tuple(Consumer(run.id, cpu, ms_per_request(cpu, run)) for run in runs for cpu in run.saturation.cpu),
        costs=_costs(runs_table(measured)),
    )


def _costs(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean of each set of repeats, and its highest peak."""
    costed = runs[runs["warm"] & runs["cpu_ms_per_request"].notna()]
    if costed.empty:
        return pd.DataFrame(columns=list(_COSTS))
    ordered = costed.assign(place=costed.groupby("configuration", sort=False).ngroup())
    costs: pd.DataFrame = ordered.groupby("repeat_set").agg(**_COSTS, place=("place", "first"), load=("load", "min"))
    return costs.sort_values(["place", "load"], na_position="first")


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


def _cpu(runs: Sequence[MeasuredRun], figure: str, limit: float) -> CpuMeasure | None:
    values = ((getattr(cpu, figure), cpu.target, run.id) for run in runs for cpu in run.saturation.cpu)
    if not (readings := [CpuReading(*reading) for reading in values if reading[0] is not None]):
        return None
    warm = {run.id for run in runs if run.warm}
    return CpuMeasure(
        peak=max(readings, key=lambda reading: reading.value),
        highest_by_run={reading.run: reading.value for reading in sorted(readings)},
        over_limit=tuple(reading for reading in readings if reading.run in warm and reading.value >= limit),
    )
