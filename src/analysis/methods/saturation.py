"""Was something at its limit? The pool by its gauges, and CPU by its use and throttling."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from analysis.methods.differences import difference, from_one_source, series_growth, values_of
from analysis.methods.faults import Fault, void_by_restart
from analysis.methods.finding import Chapter, Finding, about
from analysis.methods.run_load import RunVerdict
from analysis.methods.run_pool import RunPool, mean_in_load, pool_series
from analysis.phrases import listed, number, percent, runs_named, sentence, span
from analysis.session.model import ORIGIN, Gap, Labels, Run, Session

THROTTLED = 0.25
CPU_BUSY = 0.9
_CPU_COUNTERS = ("cpu.used_s", "cpu.periods", "cpu.throttled_periods")
_CPU_GAUGES = ("cpu.used_share", "cpu.quota_us", "cpu.period_us", "cpu.limit_cores")


@dataclass(frozen=True)
class Cpu:
    """One container or process in one run."""

    target: str
    used_cores: float | None
    limit_cores: float | None
    used_share: float | None
    """Of its limit."""
    throttled_share: float | None
    """Of the scheduler's periods."""


@dataclass(frozen=True)
class RunSaturation:
    """The pool's gauges inside the load window, summed over replicas."""

    id: str
    verdict: RunVerdict
    gauge_samples: int
    active_mean: float | None
    full_share: float | None
    """Of the samples, those with every connection in use."""
    pending_mean: float | None
    pending_max: float | None
    cpu: tuple[Cpu, ...]


@dataclass(frozen=True, kw_only=True)
class SaturationResult(Chapter):
    runs: tuple[RunSaturation, ...]


def assess_saturation(
    session: Session, pools: Sequence[RunPool], faults: Sequence[Fault], warm: set[str]
) -> SaturationResult:
    """Gauges show that the pool was full, never why: they give no hold time and no capacity.

    CPU use = Δseconds ÷ Δtime against quota ÷ period. 300 throttled periods of 600 is a share of 50%.
    """
    rows = [_measure(run, pool, faults) for run, pool in zip(session.runs, pools, strict=True)]
    gauged = [row for row in rows if row.gauge_samples]
    queued = [row for row in gauged if (row.pending_mean or 0) >= 1]
    parts = []
    if queued:
        waiting = span(row.pending_mean or 0 for row in queued)
        parts.append(
            f"{waiting} threads were waiting for a connection on average in {runs_named(row.id for row in queued)}"
        )
    elif any(row.pending_mean is not None for row in gauged):
        parts.append("the pool's gauges show no lasting queue for a connection")
    elif shares := [100 * row.full_share for row in gauged if row.full_share is not None]:
        parts.append(f"every connection was in use in {span(shares, 2)}% of a run's samples")
    elif gauged:
        parts.append(f"{span(row.active_mean or 0 for row in gauged)} connections were in use on average")
    cpus = [(row.id, cpu) for row in rows for cpu in row.cpu]
    for name, text in (
        ("used_share", "CPU use reached {} of its limit"),
        ("throttled_share", "up to {} of CPU periods were throttled"),
    ):
        if known := [
            (getattr(cpu, name), run_id, cpu.target) for run_id, cpu in cpus if getattr(cpu, name) is not None
        ]:
            share, run_id, target = max(known)
            parts.append(f"{text.format(percent(share))} ({target} in {run_id})")
    if (
        cpus
        and all(cpu.used_share is None for _, cpu in cpus)
        and (cores := [cpu.used_cores for _, cpu in cpus if cpu.used_cores])
    ):
        parts.append(f"CPU use reached {number(max(cores))} cores, against a limit that was not saved")
    collect = (
        "Saturation was not measured. Export the pool's active and pending gauges, and container CPU, for the session"
    )
    return SaturationResult(
        known=bool(parts),
        title=f"Threads queued for the pool in {len(queued)} of {len(gauged)} runs" if gauged else "CPU use by run",
        answer=f"{sentence('; '.join(parts)) or collect}.",
        notes=tuple(_notes(gauged, pools, bool(cpus))) if parts else (),
        findings=tuple(_findings(rows, pools, warm)),
        runs=tuple(rows),
    )


def _measure(run: Run, pool: RunPool, faults: Sequence[Fault]) -> RunSaturation:
    span_s = run.load_span_s or (0, 0)
    active, pending = (
        [[value for _, value in series.between(*span_s)] for series in pool_series(run, metric)]
        for metric in ("pool.active", "pool.pending")
    )
    each = pool.size / max(pool.replicas, len(active)) if pool.size else None
    samples = [value for replica in active for value in replica]
    return RunSaturation(
        id=run.id,
        verdict=pool.verdict,
        gauge_samples=max(map(len, active + pending), default=0),
        active_mean=mean_in_load(run, "pool.active"),
        full_share=fmean(value >= each for value in samples) if each and samples else None,
        pending_mean=mean_in_load(run, "pool.pending"),
        pending_max=max((value for replica in pending for value in replica), default=None),
        cpu=tuple(_cpu(run, faults)),
    )


def _target(labels: Labels) -> str | None:
    known = dict(labels)
    if known.get("container") == "POD" or ("container" not in known and "id" in known and "name" not in known):
        return None  # cAdvisor's sandbox, and its sums over a pod or a machine
    names = [known.get(label) for label in ("pod", "container", "name")]
    return "/".join(filter(None, names)) or known.get("instance") or known.get("application") or "the service"


def _cpu(run: Run, faults: Sequence[Fault]) -> Iterator[Cpu]:
    facts: dict[str | None, dict[str, float]] = defaultdict(dict)
    scrapes = run.bracket("scrape")
    for metric in _CPU_COUNTERS:
        growth = void_by_restart(run, "scrape", faults) or difference(scrapes, metric, "reading")
        for labels, amount in () if isinstance(growth, Gap) else growth.items():
            target = _target(labels) if len(labels) > 1 or len(growth) == 1 else dict(labels)[ORIGIN]
            # Readings around a run include its setup, whose little work is counted with the load.
            facts[target][metric] = facts[target].get(metric, 0) + amount / (run.load_s or 1)
    for metric in _CPU_GAUGES[1:]:
        for labels, value in values_of(scrapes.after or scrapes.before, metric).items():
            facts[_target(labels)][metric] = value
    for metric in (*_CPU_COUNTERS, *_CPU_GAUGES) if run.load_span_s else ():
        found: dict[str | None, float] = defaultdict(float)
        for series in from_one_source(run.series_of(metric), run):
            inside = series.between(*(run.load_span_s or (0, 0)))
            if metric in _CPU_GAUGES:
                found.update({_target(series.labels): fmean(value for _, value in inside)} if inside else {})
            elif len(inside) > 1 and inside[-1][1] >= inside[0][1] and not isinstance(series_growth(series, run), Gap):
                found[_target(series.labels)] += (inside[-1][1] - inside[0][1]) / (inside[-1][0] - inside[0][0])
        for target, value in found.items():
            facts[target][metric] = value
    for target, known in facts.items():
        cpu = _cpu_of(target or "", known, timed=bool(run.load_s))
        if target and (cpu.used_cores, cpu.used_share, cpu.throttled_share) != (None, None, None):
            yield cpu


def _cpu_of(target: str, known: dict[str, float], *, timed: bool) -> Cpu:
    quota_us, period_us = known.get("cpu.quota_us", 0), known.get("cpu.period_us", 100_000)
    limit = known.get("cpu.limit_cores") or (quota_us / period_us if quota_us > 0 and period_us else None)
    cores = known.get("cpu.used_s") if timed else None
    periods, throttled = known.get("cpu.periods"), known.get("cpu.throttled_periods")
    return Cpu(
        target=target,
        used_cores=cores,
        limit_cores=limit,
        used_share=cores / limit if cores is not None and limit else known.get("cpu.used_share"),
        throttled_share=throttled / periods if periods and throttled is not None else None,
    )


def _notes(gauged: Sequence[RunSaturation], pools: Sequence[RunPool], has_cpu: bool) -> Iterator[str]:
    if gauged:
        samples = span(row.gauge_samples for row in gauged)
        yield f"The gauges were sampled {samples} times in a load window, so short queues can be missed."
    if gauged and all(pool.hold_ms is None for pool in pools):
        yield "Gauges show that a pool was full, not why, nor what size would do. That takes the hold time."
    if not has_cpu:
        yield "CPU was not measured. Export container CPU use and throttling, to rule it out."


def _findings(rows: Sequence[RunSaturation], pools: Sequence[RunPool], warm: set[str]) -> Iterator[Finding]:
    unmeasured = {pool.id for pool in pools if pool.hold_ms is None}
    if full := [row for row in rows if row.id in unmeasured & warm and (row.full_share or 0) >= 0.5]:
        message = (
            f"Every connection was in use in {span([100 * (row.full_share or 0) for row in full], 2)}% of the samples "
            f"of {runs_named(row.id for row in full)}, so the pool was saturated. Measure hold time to learn its "
            "capacity."
        )
        yield about([row.id for row in full], "pool_full", "warning", message)
    for name, limit, code, what in (
        ("throttled_share", THROTTLED, "cpu_throttled", "was throttled in up to {} of its periods"),
        ("used_share", CPU_BUSY, "cpu_at_limit", "used up to {} of its CPU limit"),
    ):
        over = [
            (row.id, cpu) for row in rows if row.id in warm for cpu in row.cpu if (getattr(cpu, name) or 0) >= limit
        ]
        if over:
            ids = list(dict.fromkeys(run_id for run_id, _ in over))
            worst = percent(max(getattr(cpu, name) for _, cpu in over))
            message = (
                f"In {runs_named(ids)}, {listed(dict.fromkeys(cpu.target for _, cpu in over), 3)} "
                f"{what.format(worst)}. A thread that waits for CPU keeps its connection, so raise the limit before "
                "enlarging the pool."
            )
            yield about(ids, code, "warning", message)
