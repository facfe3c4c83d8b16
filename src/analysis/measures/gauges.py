"""The pool's gauges and the CPUs during one run's load."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from analysis.measures.cpu import Cpu
from analysis.measures.faults import Fault
from analysis.measures.growth import gauge
from analysis.measures.hosts import Host, usage_in
from analysis.measures.load import RunVerdict
from analysis.measures.pool import RunPool
from analysis.measures.pool_usage import replica_sizes
from analysis.readers.sample import Labels
from analysis.session.evidence.pools import its_pool
from analysis.session.model import Run, Session, instance_of

_MOSTLY = 0.5
"""Of the samples. A healthy pool is full for a moment too."""


@dataclass(frozen=True)
class RunSaturation:
    """The pool's gauges inside the load window. Means are summed over replicas."""

    id: str
    verdict: RunVerdict
    gauge_samples: int
    active_mean: float | None
    full_share: float | None
    """Of the samples, those with every connection in use."""
    pending_mean: float | None
    pending_max: float | None
    """The longest queue seen at one replica."""
    waiting_threads: float | None
    """The mean queue by the best evidence: the acquire timer, else a table, else the pending gauge."""
    cpu: tuple[Cpu, ...]
    hosts: tuple[Host, ...]

    @property
    def queued(self) -> bool:
        return self.waiting_threads is not None and self.waiting_threads >= 1

    @property
    def mostly_full(self) -> bool:
        return self.full_share is not None and self.full_share >= _MOSTLY


def measure_gauges(session: Session, run: Run, pool: RunPool, faults: Sequence[Fault]) -> RunSaturation:
    """The run's gauges and CPUs. Ten of ten connections in use in three samples of four is a full share of 75%."""
    limits = {sample.value for _, sample in session.shared_samples if sample.metric == "cpu.limit_cores"}
    limit_cores = limit if len(limits) == 1 and isinstance(limit := limits.pop(), float) else None
    active, pending = (gauge(run, metric, its_pool(run)) for metric in ("pool.active", "pool.pending"))
    sizes = _sizes(run, pool, list(active.values))
    full = [value >= size for size, own in zip(sizes, active.values.values(), strict=True) if size for value in own]
    usage = usage_in(run, faults, limit_cores)
    return RunSaturation(
        id=run.id,
        verdict=pool.verdict,
        gauge_samples=max(map(len, [*active.values.values(), *pending.values.values()]), default=0),
        active_mean=active.mean,
        full_share=fmean(full) if full else None,
        pending_mean=pending.mean,
        pending_max=max(pending.samples, default=None),
        waiting_threads=pool.waiting_threads,
        cpu=usage.consumers,
        hosts=usage.hosts,
    )


def _sizes(run: Run, pool: RunPool, replicas: Sequence[Labels]) -> list[float | None]:
    """Each of these replicas' size. The manifest's size is one replica's, and a table's is that of all."""
    own = replica_sizes(run)
    each = fmean(own.values()) if own else run.pool_size
    if not own and run.cell("pool_size") and pool.size:
        each = pool.size / max(1, len(replicas))
    return [own.get(instance_of(replica), each) for replica in replicas]
