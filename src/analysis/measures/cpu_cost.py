"""What a request costs in CPU time."""

from collections.abc import Sequence
from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.cpu import Cpu
from analysis.measures.growth import Counters, growth
from analysis.measures.runs import MeasuredRun
from analysis.readers.system.programs import ProcessRole
from analysis.session.model import instance_of


class Cost(NamedTuple):
    """One run's service, all its processes or containers together."""

    cores: float | None
    ms_per_request: float | None
    database_ms_per_request: float | None
    peak_memory_bytes: float | None
    """The sum of their peaks."""


def ms_per_request(cpu: Cpu, run: MeasuredRun) -> float | None:
    """Cores ÷ requests a second: half a core at 100 a second is 5 ms each. Background work is in it too.

    A mean that takes in time outside the load would run low, so it gives none.
    """
    if cpu.used_cores is None or not cpu.in_load or not run.requests.per_s:
        return None
    return 1000 * cpu.used_cores / run.requests.per_s


def cost_of(run: MeasuredRun) -> Cost:
    """From what sampled the service, or else from its own metrics."""
    service, database = _whose(run, "service"), _whose(run, "database")
    service_ms = _total([ms_per_request(cpu, run) for cpu in service])
    return Cost(
        cores=_total([cpu.used_cores for cpu in service]),
        ms_per_request=_by_its_own_clock_ms(run) if service_ms is None else service_ms,
        database_ms_per_request=_total([ms_per_request(cpu, run) for cpu in database]),
        peak_memory_bytes=_total([cpu.peak_memory_bytes for cpu in service]),
    )


def _whose(run: MeasuredRun, role: ProcessRole) -> list[Cpu]:
    """Of one kind only, since a container's use includes that of its processes."""
    own = [cpu for cpu in run.saturation.cpu if cpu.role == role and cpu.used_cores is not None]
    return [cpu for cpu in own if cpu.kind == own[0].kind]


def _total(parts: Sequence[float | None]) -> float | None:
    return None if not parts or None in parts else sum(filter(None, parts))


def _by_its_own_clock_ms(run: MeasuredRun) -> float | None:
    """Over the requests that the same processes answered, so that a replica that was not scraped does not matter."""
    grown = growth(run.evidence, run.load.faults, Counters(optional=("process.cpu_ms", "server.count")))
    if isinstance(grown, Gap):
        return None
    used_ms, served = (grown.amounts.get(metric, {}) for metric in ("process.cpu_ms", "server.count"))
    both = set(map(instance_of, used_ms)) & set(map(instance_of, served))
    requests = sum(count for labels, count in served.items() if instance_of(labels) in both)
    return sum(ms for labels, ms in used_ms.items() if instance_of(labels) in both) / requests if requests else None
