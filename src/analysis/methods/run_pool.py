"""One run's hold time, capacity and demand, from scrapes, else a Prometheus series, else a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from analysis.methods.differences import difference, from_one_source, series_growth, values_of
from analysis.methods.faults import Fault, void_by_restart
from analysis.methods.run_load import RunLoad, RunVerdict
from analysis.phrases import number
from analysis.session.model import Gap, Labels, Run, Series, instance_of
from analysis.session.pools import pool_key
from analysis.session.settings import Role

TRUNCATION_MS = 0.5
"""Hikari cuts each hold to whole milliseconds, so the recorded mean is about this much too low."""
SATURATED = 0.95
TARGET_UTILISATION = 0.8
COLLECT = "Save the service's HikariCP metrics right before and right after each run"

_OVERREACH, _TAIL_S = 1.2, 3  # requests still queued when the load ends go on for a little while
_COUNTERS = (
    "pool.hold_count",
    "pool.hold_ms_sum",
    "pool.acquire_count",
    "pool.acquire_ms_sum",
    "pool.timeouts",
)


@dataclass(frozen=True)
class RunPool:
    """Hold time W = Δusage sum ÷ Δusage count, as recorded. Capacity = N ÷ W, by Little's law; replicas add."""

    id: str
    role: Role
    verdict: RunVerdict
    size: int | None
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
    hold_source: Literal["scrapes", "series", "table"] | None
    step_s: float | None
    """Of the series that stood in for the scrapes."""
    overreaches: bool
    """Its readings hold more connection time than the load had, so they span other work too."""
    scrape_gap: Gap | None
    sources: tuple[str, ...]
    gaps: Mapping[str, Gap] = field(repr=False)

    @property
    def saturated(self) -> bool:
        """The connections were nearly always busy, on average a thread was waiting for one, or some gave up."""
        return (self.utilisation or 0) >= SATURATED or (self.waiting_threads or 0) >= 1 or bool(self.timeouts)


@dataclass(frozen=True)
class _Usage:
    """The growth of the pool's counters, by replica."""

    growth: Mapping[str, Mapping[Labels, float]]
    sources: tuple[str, ...]
    whole: bool = True
    step_s: float | None = None

    def total(self, metric: str) -> float | None:
        return sum(self.growth[metric].values()) if metric in self.growth else None


def capacity_per_s(size: float, hold_ms: float) -> float:
    """Little's law: ten connections held 25 ms each allow at most 400 acquisitions a second."""
    return size * 1000 / hold_ms


def pool_series(run: Run, metric: str) -> list[Series]:
    """The run's pool's series of one metric, one per replica."""
    return from_one_source([one for one in run.series_of(metric) if pool_key(one.labels) in run.pool_keys], run)


def measure_pool(run: Run, load: RunLoad, faults: Sequence[Fault]) -> RunPool:
    """Raw evidence outranks a table. Nothing bridges a restart, and W is never derived from throughput."""
    restart = void_by_restart(run, "scrape", faults)
    scraped = restart or _from_scrapes(run)
    scrape_gap = scraped if isinstance(scraped, Gap) else None
    measured = _from_series(run) if scrape_gap and scrape_gap.state != "void" else scraped
    usage = measured if isinstance(measured, _Usage) else _Usage({}, ())
    if overreaches := _overreaches(run, usage):
        usage = replace(usage, whole=False)
    gap = _why_unknown(run, scrape_gap, measured)
    count, held_ms = usage.total("pool.hold_count"), usage.total("pool.hold_ms_sum")
    tabled = {} if restart else {name: cell.value for name, cell in run.cells.items()}
    hold_ms = held_ms / count if count and held_ms is not None else tabled.get("hold_ms")

    sizes = _sizes(run, usage)
    size = round(sum(sizes.values())) if sizes else round(run.cell("pool_size") or run.pool_size or 0) or None
    capacity = capacity_per_s(size, hold_ms) if size and hold_ms else None
    if capacity and hold_ms and len(sizes) > 1 and sizes.keys() == usage.growth.get("pool.hold_count", {}).keys():
        capacity = sum(capacity_per_s(own, _own_hold_ms(usage, key) or hold_ms) for key, own in sizes.items())

    per_s, per_order = tabled.get("acquisitions_per_s"), tabled.get("acquisitions_per_order")
    orders_per_s = load.accepted_per_s if run.load_s else None
    if count and usage.whole:
        per_s = count / load.window_s if load.window_s else None
        per_order = count / load.accepted if load.accepted else None
    elif orders_per_s:
        per_order = per_order or (per_s / orders_per_s if per_s else None)
        per_s = per_s or (per_order * orders_per_s if per_order else None)
    rate_is_sound = run.load_s or not count
    waited_ms, waits = usage.total("pool.acquire_ms_sum"), usage.total("pool.acquire_count")
    queued = waited_ms / 1000 / run.load_s if waited_ms is not None and usage.whole and run.load_s else None
    return RunPool(
        id=run.id,
        role=run.role,
        verdict=load.verdict,
        size=size,
        hold_ms=hold_ms,
        capacity_per_s=capacity,
        acquisitions_per_s=per_s,
        acquisitions_per_order=per_order,
        demand_per_s=load.planned_per_s * per_order if load.planned_per_s and per_order else None,
        utilisation=per_s * hold_ms / 1000 / size if per_s and hold_ms and size and rate_is_sound else None,
        acquire_ms=waited_ms / waits if waits and waited_ms is not None else tabled.get("acquire_ms"),
        waiting_threads=_first_known(queued, run.cell("waiting_threads"), mean_in_load(run, "pool.pending")),
        timeouts=_first_known(usage.total("pool.timeouts"), None if restart else _scraped_timeouts(run)),
        replicas=max(1, len(sizes), len(usage.growth.get("pool.hold_count", ()))),
        hold_source=None if hold_ms is None else "table" if not count else "series" if usage.step_s else "scrapes",
        step_s=usage.step_s,
        overreaches=overreaches,
        scrape_gap=scrape_gap,
        sources=usage.sources or tuple({cell.source for name, cell in run.cells.items() if name == "hold_ms"}),
        gaps=_gaps(gap, hold_ms, size, usage),
    )


def mean_in_load(run: Run, metric: str) -> float | None:
    """A pool gauge's mean over the load window, summed over replicas."""
    span_s = run.load_span_s
    replicas = [one.between(*span_s) for one in pool_series(run, metric)] if span_s else []
    return sum(fmean(value for _, value in points) for points in replicas) if replicas and all(replicas) else None


def _overreaches(run: Run, usage: _Usage) -> bool:
    available_s = sum(_sizes(run, usage).values()) * ((run.load_s + _TAIL_S) if run.load_s else 0)
    return 0 < _OVERREACH * available_s < (usage.total("pool.hold_ms_sum") or 0) / 1000


def _scraped_timeouts(run: Run) -> float | None:
    """Timeouts count even where the hold time is void."""
    growth = _scraped_growth(run, "pool.timeouts")
    return None if isinstance(growth, Gap) else sum(growth.values())


def _scraped_growth(run: Run, metric: str) -> dict[Labels, float] | Gap:
    return difference(run.bracket("scrape"), metric, "scrape", lambda labels: pool_key(labels) in run.pool_keys)


def _first_known(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _own_hold_ms(usage: _Usage, replica: Labels) -> float | None:
    count = usage.growth["pool.hold_count"][replica]
    return usage.growth["pool.hold_ms_sum"].get(replica, 0) / count if count else None


def _from_scrapes(run: Run) -> _Usage | Gap:
    scrapes = run.bracket("scrape")
    growth = {}
    for metric in _COUNTERS:
        found = _scraped_growth(run, metric)
        if not isinstance(found, Gap):
            growth[metric] = _by_replica(found)
        elif metric in _COUNTERS[:2]:
            return _swapped(run) or found
    opening = values_of(scrapes.before, "pool.hold_count").keys() & values_of(scrapes.before, "pool.hold_ms_sum").keys()
    # Hikari registers its timers as the pool starts, so a scrape without them is partial rather than zero.
    if growth["pool.hold_count"].keys() - set(map(instance_of, opening)) and not _started_lazily(run):
        return Gap("unreadable", "the opening scrape lacks the pool's usage timer", scrapes.sources)
    usage = _Usage(growth, scrapes.sources)
    return _still_held(run, usage) or _checked(usage)


def _still_held(run: Run, usage: _Usage) -> Gap | None:
    """Hikari times a hold when it ends, so connections stuck on a frozen database leave only the quick holds."""
    scrapes = run.bracket("scrape")
    size, held, pending = (
        sum(value for labels, value in values_of(scrapes.after, metric).items() if pool_key(labels) in run.pool_keys)
        for metric in ("pool.size", "pool.active", "pool.pending")
    )
    timed_s = (usage.total("pool.hold_ms_sum") or 0) / 1000
    stuck = (pending or usage.total("pool.timeouts")) and 0 < size <= 2 * held
    if stuck and run.load_s and timed_s < TARGET_UTILISATION * size * run.load_s:
        reason = f"{number(held)} of {number(size)} connections had not come back, and Hikari times only holds that end"
        return Gap("void", reason, scrapes.sources)
    return None


def _started_lazily(run: Run) -> bool:
    """The opening scrape is of the same process, which had no pool yet."""
    before = run.bracket("scrape").before
    return bool(before and "process.start_s" in before.values and not any(m.startswith("pool.") for m in before.values))


def _swapped(run: Run) -> Gap | None:
    scrapes = run.bracket("scrape")
    before, after = (values_of(side, "process.uptime_s") for side in (scrapes.before, scrapes.after))
    if any(after.get(labels, uptime_s) < uptime_s for labels, uptime_s in before.items()):
        return Gap("void", "the closing scrape is the older one: the files' names look swapped", scrapes.sources)
    return None


def _by_replica(values: Mapping[Labels, float]) -> dict[Labels, float]:
    replicas: dict[Labels, float] = defaultdict(float)
    for labels, value in values.items():
        replicas[instance_of(labels)] += value
    return dict(replicas)


def _from_series(run: Run) -> _Usage | Gap | None:
    growth: dict[str, dict[Labels, float]] = {}
    whole, counted = True, pool_series(run, "pool.hold_count")
    for metric in _COUNTERS if counted else ():
        found = {_replica(one, run): series_growth(one, run) for one in pool_series(run, metric)}
        gap = next((one for one in found.values() if isinstance(one, Gap)), None)
        if metric in _COUNTERS[:2] and (gap or len(found) != len(counted)):
            return gap or Gap("absent", f"{counted[0].source} has the usage count but not its sum")
        if found and not gap:
            growth[metric] = {key: one.amount for key, one in found.items() if not isinstance(one, Gap)}
            whole = whole and all(one.whole for one in found.values() if not isinstance(one, Gap))
    if not counted:
        return None
    sources = tuple(dict.fromkeys(one.source for one in counted))
    return _checked(_Usage(growth, sources, whole, max(one.step_s or 0 for one in counted)))


def _replica(series: Series, run: Run) -> Labels:
    return instance_of(series.labels) or (("file", series.source if series.source in run.files else ""),)


def _checked(usage: _Usage) -> _Usage | Gap:
    if not usage.total("pool.hold_count"):
        return Gap("void", "the pool lent no connection between the two readings; check `pool.name`", usage.sources)
    return usage


def _sizes(run: Run, usage: _Usage) -> dict[Labels, float]:
    """Each replica's size as the run ended."""
    scrapes = run.bracket("scrape")
    sizes: dict[Labels, float] = {}
    if any(gap.state == "void" for gap in scrapes.damaged.values()):
        return sizes  # how many replicas the files hold is unclear
    for side in (scrapes.after, scrapes.before):
        own = {key: size for key, size in values_of(side, "pool.size").items() if pool_key(key) in run.pool_keys}
        sizes = max(sizes, _by_replica(own), key=len)
    for series in pool_series(run, "pool.size") if not sizes and run.load_span_s else ():
        start_s, end_s = run.load_span_s or (0, 0)
        if points := series.between(start_s - (series.step_s or 0), end_s):
            sizes[_replica(series, run)] = points[-1][1]
    replicas = usage.growth.get("pool.hold_count", {})
    if len(sizes) < len(replicas):
        each = set(sizes.values()) or ({run.pool_size} if run.pool_size else set())
        return dict.fromkeys(replicas, each.pop()) if len(each) == 1 else {}
    return sizes


def _why_unknown(run: Run, scrape_gap: Gap | None, measured: _Usage | Gap | None) -> Gap:
    gaps = [scrape_gap, measured if isinstance(measured, Gap) else None, run.cell_gaps.get("hold_ms")]
    gap = next((gap for gap in gaps if gap and gap.state != "absent"), scrape_gap)
    return (
        Gap("absent", f"{gap.reason if gap else 'the evidence does not have it'}. {COLLECT}")
        if not gap or gap.state == "absent"
        else gap
    )


def _gaps(gap: Gap, hold_ms: float | None, size: int | None, usage: _Usage) -> dict[str, Gap]:
    no_size = Gap("absent", "no scrape has hikaricp_connections_max. Set `pool.size`")
    gaps = {"*": gap, "size": no_size}
    if hold_ms is None:
        return gaps
    gaps["*"] = Gap("absent", "the evidence gives the hold time, but not the acquisitions over the whole load")
    if usage.growth and usage.whole:
        gaps["*"] = Gap("absent", "it needs the accepted orders and the plan. Set `load.rate` and `load.duration`")
        gaps["acquire_ms"] = gaps["timeouts"] = Gap("absent", "the scrapes do not have it")
    too_short = Gap("void", "every hold was under Hikari's resolution of 1 ms")
    if not (size and hold_ms):
        gaps["capacity_per_s"] = gaps["utilisation"] = too_short if size else no_size
    return gaps
