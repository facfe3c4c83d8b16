"""What runs the service's code: its CPU, its event loop, and the host that it shares with others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from analysis.measures.cpu import Cpu
from analysis.measures.differences import values_of
from analysis.measures.hosts import CpuUsage
from analysis.measures.resources.resource import Resource, counted
from analysis.measures.resources.scope import Scope, total
from analysis.readers.metrics.conventions import HOST_CPU_S, LOOP_TIMER_MS
from analysis.readers.platforms import NOT_A_SERVICE, ONE_CORE_PROGRAM
from analysis.readers.system.programs import ProcessRole

_ONE_CORE = 1.25
"""A runtime's helper threads add a little. A process that uses more than this is not bound to one core."""


class Processors(NamedTuple):
    """None is unmeasured."""

    resources: Sequence[Resource] = ()
    throttled_share: float | None = None
    service_cores: float | None = None
    running_cores: float | None = None
    waiting_cores: float | None = None
    """How long the service's busiest process ran each second, and how long it was ready and had no core."""
    main_user: ProcessRole | None = None
    """Who used most of what the host used."""
    is_bound_to_one_core: bool = False


class _Host(NamedTuple):
    cores: float | None
    used_share: float
    steal_share: float


def processors(scope: Scope, usage: CpuUsage) -> Processors:
    """A process that can use one core is full at one, and any service once it has all that its host has left."""
    container, host = _container(scope, usage.consumers), _host(scope, usage)
    own = [cpu for cpu in usage.consumers if cpu.role == "service" and cpu.kind == "process" and cpu.used_cores]
    by_clock = [ms * scope.per_s / 1000 for ms in scope.each("process.cpu_ms").values()]
    cores_by_role: dict[ProcessRole | None, float] = defaultdict(float)
    for cpu in usage.consumers:
        cores_by_role[cpu.role] += cpu.used_cores or 0
    used_cores = cores_by_role.get("service") if own or not by_clock else sum(by_clock)
    cores_by_role["service"] = used_cores or 0
    busiest = max(own, key=lambda cpu: cpu.busiest_cores or 0, default=None)
    running = busiest.busiest_cores if busiest else max(by_clock, default=None)
    # The waits of a command's processes are summed, so the busiest has its share of them.
    waiting = None
    if busiest and busiest.waiting_cores is not None and busiest.used_cores and running:
        waiting = busiest.waiting_cores * running / busiest.used_cores

    main_user = None
    if host and host.cores:
        role, cores = max(cores_by_role.items(), key=lambda item: item[1])
        main_user = role if 2 * cores >= host.used_share * host.cores else "other" if own else None
    rows = _by_its_limits(scope, container)
    one_core = None
    if used_cores:
        ms = 1000 * used_cores / scope.per_s
        if running and running <= _ONE_CORE and _uses_one_core(scope, own):
            share = (running + min(running, waiting or 0)) / (1 - (host.steal_share if host else 0))
            one_core = Resource("service_cpu", ms, 1, share, limit_per_s=scope.per_s / share)
            rows.append(one_core)
        if host and host.cores:
            idle_cores = host.cores * max(0, 1 - host.used_share - host.steal_share)
            share = used_cores / (used_cores + idle_cores if main_user == "service" else host.cores)
            rows.append(Resource("service_cpu", ms, host.cores, share, limit_per_s=scope.per_s / share))
    found = [
        max(rows, key=lambda row: row.utilisation or 0, default=None),
        _event_loop(scope),
        Resource("host_cpu", None, host.cores, host.used_share + host.steal_share) if host else None,
    ]
    throttled_share = container.throttled_share if container else None
    is_bound = one_core is not None and found[0] is one_core
    return Processors(list(filter(None, found)), throttled_share, used_cores, running, waiting, main_user, is_bound)


def _uses_one_core(scope: Scope, own: Sequence[Cpu]) -> bool:
    return bool(scope.setting("process.single_core")) or any(ONE_CORE_PROGRAM.search(cpu.target) for cpu in own)


def _container(scope: Scope, cpus: Sequence[Cpu]) -> Cpu | None:
    """The busiest of those that are named after the service, or else the only one that can be it."""
    own_name = re.compile(rf"\b({'|'.join(map(re.escape, scope.services))})\b")  # which may be `kafka-orders`
    possible = [
        cpu for cpu in cpus if cpu.kind == "container" and not NOT_A_SERVICE.search(own_name.sub("", cpu.target))
    ]
    named = [cpu for cpu in possible if any(name and name in cpu.target for name in scope.services)]
    kinds = {re.split(r"\d", cpu.target.rpartition("/")[2])[0] for cpu in possible}
    ours = named or (possible if len(kinds) == 1 else [])
    return max(ours, key=lambda cpu: (cpu.throttled_share or 0, cpu.used_share or 0), default=None)


def _by_its_limits(scope: Scope, container: Cpu | None) -> list[Resource]:
    """Against the cores that its runtime sees, and against its container's quota, which may be part of a core."""
    used_ms, cores = total(scope.each("process.cpu_ms")), total(scope.setting("process.cores"))
    rows = [counted("service_cpu", cores, used_ms, scope.per_s)] if used_ms is not None and cores else []
    if container and (share := container.used_share) and (container.limit_cores or not rows):
        limit = container.limit_cores or cores
        used_ms = 1000 * share * limit / scope.per_s if limit else None
        rows.append(Resource("service_cpu", used_ms, limit, share, None, scope.per_s / share, detail=container.target))
    return rows


def _host(scope: Scope, usage: CpuUsage) -> _Host | None:
    """The only host that was sampled, else the only one that was scraped. Of several, the service's is not known."""
    if len(usage.hosts) == 1 and (host := usage.hosts[0]).used_share is not None and host.in_load:
        return _Host(host.cores, host.used_share, host.steal_share or 0)
    spent = [(dict(labels), amount) for labels, amount in scope.grown(HOST_CPU_S).items()]
    idle = [labels.get("cpu") for labels, _ in spent if labels.get("mode") == "idle"]
    whole = sum(amount for _, amount in spent)
    if not (whole and idle) or len(set(idle)) < len(idle) or len(spent) == len(idle):
        return None

    def share(*modes: str) -> float:
        return sum(amount for labels, amount in spent if labels.get("mode") in modes) / whole

    return _Host(len(idle), 1 - share("idle", "iowait", "steal"), share("steal"))


def _event_loop(scope: Scope) -> Resource | None:
    """The busiest loop. A timer that is due every 10 ms, and fires every 40, was kept waiting 75% of the time."""
    shares = [fmean(own) for own in scope.gauge("loop.busy_share").values.values() if own]
    if not shares:
        # A scrape gives the lag since the one before, so a closing one speaks for the run.
        closing = values_of(scope.evidence.pair("scrape").after, "loop.lag_ms")
        lags_ms = [own for own in scope.gauge("loop.lag_ms").values.values() if own]
        lags_ms = lags_ms or [[ms] for ms in closing.values()]
        least_ms = [ms for series in scope.run.series_of("loop.least_lag_ms") for ms in series.values if ms]
        least_ms += values_of(scope.run.pair("scrape").before, "loop.least_lag_ms").values()
        timer_ms = max(LOOP_TIMER_MS, min(least_ms, default=0))
        shares = [fmean(1 - timer_ms / max(timer_ms, ms) for ms in own) for own in lags_ms]
    return counted("event_loop", 1, 1000 * max(shares) / scope.per_s, scope.per_s) if shares else None
