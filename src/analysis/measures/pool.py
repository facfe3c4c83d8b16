"""One run's hold time, capacity and demand, from scrapes, else a Prometheus series, else a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from analysis.formulas.little import busy_connections, capacity_per_s, demand_per_s
from analysis.gap import Gap
from analysis.measures.counts import NO_PLAN_FOR_LOOPS
from analysis.measures.faults import Fault, void_by_restart
from analysis.measures.growth import Growth, gauge
from analysis.measures.load import RunLoad, RunVerdict
from analysis.measures.pool_usage import Stuck, mean_ms, pool_usage, replica_holds_ms, replica_sizes, scraped_timeouts
from analysis.readers.metrics.pools import PoolKind
from analysis.readers.sample import Labels
from analysis.session.evidence.pools import its_pool
from analysis.session.model import Run

HoldSource = Literal["scrapes", "series", "table"]
PoolFigure = Literal["hold_time", "acquisitions"]
_HOLD_SOURCES: dict[str, HoldSource] = {"readings": "scrapes", "series": "series"}
SATURATED = 0.95
"""A full pool measures a little under 100%, since a load takes a moment to fill it."""
TARGET_UTILISATION = 0.8
"""Past about 80% busy, the wait for a connection grows steeply."""


@dataclass(frozen=True)
class RunPool:
    """Hold time W = Δusage sum ÷ Δusage count, as recorded. Capacity = N ÷ W, by Little's law; replicas add."""

    id: str
    verdict: RunVerdict
    kind: PoolKind
    size: int | None
    held_ms: float | None
    acquisitions: float | None
    """Δsum and Δcount of the usage timer."""
    hold_ms: float | None
    capacity_per_s: float | None
    acquisitions_per_s: float | None
    acquisitions_per_order: float | None
    demand_per_s: float | None
    """The planned rate × this run's own acquisitions per accepted order."""
    utilisation: float | None
    """Acquisitions per second × W ÷ N. Requests still queued when the load ends can push it just past 1."""
    acquire_ms: float | None
    waiting_threads: float | None
    timeouts: float | None
    replicas: int
    hold_source: HoldSource | None
    step_s: float | None
    """Of the series that stood in for the scrapes."""
    scrape_gap: Gap | None
    sources: tuple[str, ...]
    gaps: Mapping[str, Gap] = field(repr=False)

    @property
    def saturated(self) -> bool:
        """The connections were nearly always busy, on average a thread was waiting for one, or some gave up."""
        signs = (self.utilisation, SATURATED), (self.waiting_threads, 1), (self.timeouts, 1)
        return any(value is not None and value >= limit for value, limit in signs)

    @property
    def stuck(self) -> bool:
        return isinstance(self.scrape_gap, Stuck)


def measure_pool(
    run: Run, load: RunLoad, faults: Sequence[Fault], void: Mapping[PoolFigure, Gap]
) -> tuple[RunPool, Growth]:
    """The run's pool figures, less those that are `void`, and the growth of the counters on which they rest.

    Raw evidence outranks a table, and W is never derived from throughput.
    """
    restart = void_by_restart(run, "scrape", faults)
    found = void.get("hold_time") or pool_usage(run, faults)
    usage, scrape_gap = (Growth({}), found) if isinstance(found, Gap) else (found, found.passed_over)
    holds_ms = replica_holds_ms(usage)
    sizes = replica_sizes(run, list(holds_ms))
    if "acquisitions" in void:
        usage = replace(usage, whole=False)
    table = {} if restart else {name: cell.value for name, cell in run.cells.items()}
    if "hold_time" in void:
        table.pop("hold_ms", None)

    hold_ms = _first_known(mean_ms(usage, "hold"), table.get("hold_ms"))
    size = round(sum(sizes.values()) or run.cell("pool_size") or run.pool_size or 0) or None
    per_s, per_order = _acquisitions(run, load, usage, table)
    # A count divided by the generator's whole run, setup included, would make a full pool look idle.
    busy_per_s = per_s if run.load_s or not usage.amounts else None
    pool = RunPool(
        id=run.id,
        verdict=load.verdict,
        kind=run.pool_kind,
        size=size,
        held_ms=usage.total("pool.hold_ms_sum"),
        acquisitions=usage.total("pool.hold_count"),
        hold_ms=hold_ms,
        capacity_per_s=_capacity_per_s(size, hold_ms, sizes, holds_ms) if size and hold_ms else None,
        acquisitions_per_s=per_s,
        acquisitions_per_order=per_order,
        demand_per_s=demand_per_s(load.planned_per_s, per_order) if load.planned_per_s and per_order else None,
        utilisation=busy_connections(busy_per_s, hold_ms) / size if busy_per_s and hold_ms and size else None,
        acquire_ms=_first_known(mean_ms(usage, "acquire"), table.get("acquire_ms")),
        waiting_threads=_waiting_threads(run, usage),
        timeouts=_first_known(usage.total("pool.timeouts"), None if restart else scraped_timeouts(run)),
        replicas=max(1, len(sizes), len(holds_ms)),
        hold_source=None if hold_ms is None else _HOLD_SOURCES[usage.basis] if usage.amounts else "table",
        step_s=usage.step_s,
        scrape_gap=scrape_gap,
        sources=usage.sources or tuple({cell.source for name, cell in run.cells.items() if name == "hold_ms"}),
        gaps=_gaps(run, scrape_gap, hold_ms, size, usage, void.get("acquisitions")),
    )
    return pool, usage


def collect(kind: PoolKind) -> str:
    """What to save, to get a hold time."""
    return f"Save {kind.metrics} right before and right after each run"


def _first_known(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _capacity_per_s(
    size: int, hold_ms: float, sizes: Mapping[Labels, float], holds_ms: Mapping[Labels, float | None]
) -> float:
    if len(sizes) > 1 and sizes.keys() == holds_ms.keys():
        return sum(capacity_per_s(sizes[replica], holds_ms[replica] or hold_ms) for replica in sizes)
    return capacity_per_s(size, hold_ms)


def _acquisitions(
    run: Run, load: RunLoad, usage: Growth, table: Mapping[str, float]
) -> tuple[float | None, float | None]:
    """The acquisitions per second and per accepted order. A table may give either, and the load gives the other."""
    if usage.whole and (count := usage.total("pool.hold_count")):
        return count / load.window_s if load.window_s else None, count / load.accepted if load.accepted else None
    per_s, per_order = table.get("acquisitions_per_s"), table.get("acquisitions_per_order")
    if run.load_s and load.accepted_per_s:
        per_order = per_order or (per_s and per_s / load.accepted_per_s)
        per_s = per_s or (per_order and per_order * load.accepted_per_s)
    return per_s, per_order


def _waiting_threads(run: Run, usage: Growth) -> float | None:
    """The mean queue, by Little's law again: 30 s of waiting in a load of 10 s is three threads."""
    waited_ms = usage.total("pool.acquire_ms_sum")
    if waited_ms is not None and usage.whole and run.load_s:
        return waited_ms / 1000 / run.load_s
    return _first_known(run.cell("waiting_threads"), gauge(run, "pool.pending", its_pool(run)).mean)


def _gaps(
    run: Run, scrape_gap: Gap | None, hold_ms: float | None, size: int | None, usage: Growth, uncounted: Gap | None
) -> dict[str, Gap]:
    """Why each figure would be unknown, and under `*` why the rest would."""
    kind, gaps = run.pool_kind, {"demand_per_s": Gap("absent", NO_PLAN_FOR_LOOPS)} if run.is_closed else {}
    gaps["size"] = Gap("absent", f"no scrape has {kind.size_metric}. Set `pool.size`")
    if hold_ms is None:
        spoilt = (gap for gap in (scrape_gap, run.cell_gaps.get("hold_ms")) if gap and gap.state != "absent")
        reason = scrape_gap.reason if scrape_gap else "the evidence does not have it"
        return gaps | {"*": next(spoilt, Gap("absent", f"{reason}. {collect(kind)}"))}
    reason = "the evidence gives the hold time, but not the acquisitions over the whole load"
    if usage.amounts and usage.whole:
        reason = "it needs the plan and what was accepted. Set `load.rate` and `load.duration`"
        gaps["acquire_ms"] = gaps["timeouts"] = Gap("absent", "the scrapes do not have it")
    if not (size and hold_ms):
        step = f" of {kind.timer_step_ms:g} ms" if kind.timer_step_ms else ""
        too_short = Gap("void", f"every hold was under {kind.name}'s resolution{step}")
        gaps["capacity_per_s"] = gaps["utilisation"] = too_short if size else gaps["size"]
    return gaps | {"*": uncounted or Gap("absent", reason)}
