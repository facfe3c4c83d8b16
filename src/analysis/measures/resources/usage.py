"""Where an iteration's time went in one step of load, and how busy that kept each resource.

By the utilisation law, N servers that an iteration holds for D are X × D ÷ N busy at X iterations a second, and allow
at most N ÷ D. Four connections held 100 ms are 50% busy at 20 a second, and allow 40.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, sqrt
from statistics import fmean

from analysis.measures.faults import Fault
from analysis.measures.growth import gauge
from analysis.measures.hosts import CpuUsage, usage_in
from analysis.measures.resources.pauses import gc_logs
from analysis.measures.resources.processors import Processors, processors
from analysis.measures.resources.resource import FULL, IN_DATABASE, Name, Resource, counted
from analysis.measures.resources.scope import Scope, total
from analysis.measures.runs import MeasuredRun
from analysis.measures.steps import Step, throughput_of
from analysis.readers.sample import Labels
from analysis.session.evidence.pools import its_pool
from analysis.session.model import instance_of

_ENOUGH_SAMPLES = 10
"""With fewer, one sample is over a tenth of the mean of a gauge."""
_ENOUGH_ALIKE = 5
"""This many samples that all agree are no chance."""
_SAME_REQUESTS = (0.8, 1.25)
"""The service's count of requests over the client's. Beyond it, a replica is missing or there is other traffic."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Milliseconds are for one iteration, and None is unmeasured."""

    of: MeasuredRun = field(repr=False)
    step: Step | None = field(repr=False)
    per_s: float
    requests: float | None
    """In an iteration."""
    iteration_ms: float | None
    """With its think time."""
    client_ms: float | None
    server_ms: float | None
    acquire_ms: float | None
    idle_ms: float | None
    """Inside an open transaction, with the database waiting for the service."""
    most_hold_ms: float | None
    """Where no timer gives the hold, the most that the samples and the service's own timer allow."""
    processors: Processors
    resources: Mapping[Name, Resource]

    def ms(self, name: Name) -> float | None:
        return self.resources[name].ms_per_iteration if name in self.resources else None

    def utilisation(self, name: Name) -> float | None:
        return self.resources[name].utilisation if name in self.resources else None

    def in_use(self, name: Name) -> float | None:
        """The mean number that were taken, by Little's law."""
        return None if (ms := self.ms(name)) is None else self.per_s * ms / 1000

    def is_full(self, name: Name) -> bool:
        return name in self.resources and self.resources[name].full

    @property
    def is_stage(self) -> bool:
        """Whether it is a part of a run, of which the readings before and after say nothing."""
        return bool(self.step and self.step.stretch)

    @property
    def service_ms(self) -> float | None:
        """By the service's own timer, else as the client saw it."""
        return self.server_ms or self.client_ms

    @property
    def outside_ms(self) -> float | None:
        """What the client saw and the service did not: the wait for a request thread, the network and any proxy."""
        return None if self.client_ms is None or self.server_ms is None else max(0.0, self.client_ms - self.server_ms)

    @property
    def hides_a_wait(self) -> bool:
        """Whether requests may have queued for a connection for a time that nothing measured."""
        if "pool" not in self.resources:
            return bool(self.hold_ms and self.per_s * self.hold_ms / 1000 >= FULL)  # enough to fill a pool of one
        return self.acquire_ms is None and self.is_full("pool")

    @property
    def thread_work_ms(self) -> float | None:
        """How long an iteration held a thread, less its wait for a connection where that was timed."""
        held_ms = self.ms("request_threads")
        return held_ms if held_ms is None or self.acquire_ms is None else held_ms - self.acquire_ms

    @property
    def rest_ms(self) -> float | None:
        """What no timer inside accounts for. It is negative where parts overlap, as a call made in a transaction."""
        whole_ms = self.client_ms if self.server_ms is None else self.server_ms
        inside = self.acquire_ms, self.hold_ms, self.ms("dependency")
        return None if whole_ms is None else whole_ms - sum(filter(None, inside))

    @property
    def hold_ms(self) -> float | None:
        """Without the pool's own timer, what the database saw of it."""
        seen = [ms for ms in (*map(self.ms, IN_DATABASE), self.idle_ms) if ms is not None]
        return self.ms("pool") if self.ms("pool") is not None else sum(seen) if seen else None


def resources_of(run: MeasuredRun, faults: Sequence[Fault]) -> list[Resource]:
    """The resources that were measured, over the whole run."""
    usage = usage_of(run, faults)
    return list(usage.resources.values()) if usage else []


def usage_of(run: MeasuredRun, faults: Sequence[Fault], step: Step | None = None) -> Usage | None:
    """The use made of the system in a step, or in the whole run. None if no iteration is known to have finished."""
    stretch, report = step.stretch if step else None, run.evidence.report
    completed = stretch.iterations if stretch else run.load.iterations
    per_s = stretch.iterations_per_s if stretch else throughput_of(run)
    if not (completed and per_s):
        return None
    scope = Scope(run.evidence, faults, completed, per_s, step.span_s if step and stretch else None)
    count = stretch.requests if stretch else run.requests.count
    mean_ms = stretch.latency.mean_ms if stretch else run.requests.mean_ms
    requests = count / completed if count else None
    client_ms = requests * mean_ms if requests and mean_ms is not None else None
    server_ms, served = total(scope.each("server.ms_sum")), total(scope.each("server.count"))
    is_all = bool(served and requests and _SAME_REQUESTS[0] <= served / requests <= _SAME_REQUESTS[1])
    pool, acquire_ms = _pool(run, scope)
    cpu = usage_in(scope.evidence) if scope.span_s else CpuUsage(run.saturation.cpu, run.saturation.hosts)
    running = processors(scope, cpu)
    outside_ms = max(0.0, client_ms - server_ms) if is_all and client_ms and server_ms else None
    threads = _threads(scope, server_ms, acquire_ms, outside_ms)
    if not threads and server_ms and outside_ms is not None and not scope.setting("loop.lag_ms"):
        threads = _workers(scope, server_ms, acquire_ms, outside_ms)
    found = [pool, threads, *running.resources, _pauses(scope), _calls(scope), *(() if stretch else _database(run))]
    idle_ms = None if stretch else run.database.time.idle_in_transaction_ms
    return Usage(
        of=run,
        step=step,
        per_s=per_s,
        requests=requests,
        iteration_ms=stretch.iteration_ms if stretch else report.iteration_time.mean_ms if report else None,
        client_ms=client_ms,
        server_ms=server_ms if is_all else None,
        acquire_ms=acquire_ms,
        idle_ms=None if idle_ms is None else idle_ms / completed,
        most_hold_ms=_most_hold_ms(run, scope, server_ms if is_all else None),
        processors=running,
        resources={resource.resource: resource for resource in found if resource},
    )


def _pool(run: MeasuredRun, scope: Scope) -> tuple[Resource | None, float | None]:
    """The pool and the wait for it: from its timers, else by Little's law from its gauges."""
    pool, ours = run.pool, its_pool(run.evidence)

    def timer(metric: str) -> float | None:
        return total({labels: amount for labels, amount in scope.each(metric).items() if ours(labels)})

    if pool.stuck:
        return Resource("pool", None, pool.size, waiting=pool.waiting_threads), None
    if not scope.span_s and pool.hold_ms is not None and pool.acquisitions_per_s and run.load.window_s:
        uses: float | None = pool.acquisitions_per_s * run.load.window_s / scope.completed
        hold_ms, acquire_ms = (ms and uses and ms * uses for ms in (pool.hold_ms, pool.acquire_ms))
    elif pool.hold_ms is not None and (scope.span_s or pool.hold_source == "series"):
        uses, hold_ms, acquire_ms = map(timer, ("pool.hold_count", "pool.hold_ms_sum", "pool.acquire_ms_sum"))
    else:
        uses, hold_ms = None, None
        acquire_ms = None if scope.grown("pool.hold_count") else timer("pool.acquire_ms_sum")
    active, pending = (gauge(scope.evidence, metric, ours) for metric in ("pool.active", "pool.pending"))
    waiting = pending.mean if scope.span_s else pool.waiting_threads
    if acquire_ms is not None:
        waiting = scope.per_s * acquire_ms / 1000
    elif waiting is not None:
        acquire_ms = 1000 * waiting / scope.per_s
    if hold_ms is not None and uses:
        row = counted("pool", pool.size, hold_ms + uses * pool.kind.hold_bias_ms, scope.per_s)
    elif active.mean is not None:
        row = counted("pool", pool.size, 1000 * active.mean / scope.per_s, scope.per_s)
        enough = _ENOUGH_ALIKE if active.mean and len(set(active.samples)) == 1 else _ENOUGH_SAMPLES
        row = row._replace(rough=len(active.samples) < enough)
    else:
        return None, None
    return row._replace(waiting=waiting), acquire_ms


def _most_hold_ms(run: MeasuredRun, scope: Scope, server_ms: float | None) -> float | None:
    """Two standard deviations above the connections seen, as for a Poisson count, and within a request's time."""
    if run.pool.hold_ms is not None or server_ms is None:
        return None
    active = gauge(scope.evidence, "pool.active", its_pool(run.evidence))
    if active.mean is None:
        return server_ms
    seen, scrapes = sum(active.samples), len(active.samples) / len(active.values)
    return min(server_ms, 1000 * (seen + 2 * sqrt(seen) + 2) / scrapes / scope.per_s)


def _workers(scope: Scope, server_ms: float, acquire_ms: float | None, outside_ms: float) -> Resource | None:
    """A server that gives no size shows it: the requests in flight stay at their peak while others queue outside."""
    in_flight = scope.gauge("server.in_flight")
    if in_flight.mean is None:
        return None
    peak = sum(map(max, in_flight.values.values()))
    # A scrape may take one of the workers, and is not counted.
    size = max(peak, min(peak + 1, ceil(FULL * scope.per_s * server_ms / 1000)))
    waiting, net_ms = scope.per_s * outside_ms / 1000, server_ms - (acquire_ms or 0)
    if waiting < 1 or not peak or 2 * in_flight.mean < peak or net_ms <= 0:
        return Resource("request_threads", server_ms)
    row = counted("request_threads", size, server_ms, scope.per_s)
    is_few = len(in_flight.samples) < _ENOUGH_ALIKE
    return row._replace(waiting=waiting, limit_per_s=1000 * size / net_ms, rough=is_few, is_inferred=True)


def _threads(
    scope: Scope, server_ms: float | None, acquire_ms: float | None, outside_ms: float | None
) -> Resource | None:
    """Each process's busiest connector or, where that has room, an executor with a standing queue."""
    gauged = scope.gauge("threads.busy")
    busy = _highest_of_each({labels: fmean(own) for labels, own in gauged.values.items() if own})
    size = _highest_of_each({labels: size for labels, size in scope.setting("threads.size").items() if size > 0})
    # The timer is exact, but an asynchronous request is timed while it holds no thread.
    is_async = bool(server_ms and size and scope.per_s * server_ms / 1000 * FULL > size)
    held_ms = server_ms
    if is_async or server_ms is None:
        held_ms = None if busy is None else 1000 * busy / scope.per_s
    if not size or held_ms is None:
        return _executor(scope)
    # A thread also reads and writes outside the timer, so the gauge has the last word on whether all are taken.
    share = max(scope.per_s * held_ms / 1000 / size, min(1, (busy or 0) / size))
    net_ms, waiting = held_ms - (acquire_ms or 0), None if outside_ms is None else scope.per_s * outside_ms / 1000
    is_few = server_ms is None and len(gauged.samples) < _ENOUGH_SAMPLES
    limit_per_s = 1000 * size / net_ms if net_ms > 0 else None
    row = Resource("request_threads", held_ms, size, share, waiting, limit_per_s, rough=is_few)
    return row if row.full else _executor(scope) or row


def _executor(scope: Scope) -> Resource | None:
    queued, busy, sizes = (scope.gauge(f"executor.{name}").values for name in ("queued", "busy", "size"))
    # A scheduler's queue always holds its future tasks, so only one whose threads are all at work counts.
    rows = [
        counted("request_threads", max(sizes[labels]), 1000 * fmean(busy[labels]) / scope.per_s, scope.per_s)._replace(
            waiting=fmean(own), rough=True, detail=dict(labels).get("name", "")
        )
        for labels, own in queued.items()
        if own and fmean(own) >= 1 and busy.get(labels) and sizes.get(labels)
    ]
    return max((row for row in rows if row.full), key=lambda row: row.waiting or 0, default=None)


def _highest_of_each(values: Mapping[Labels, float]) -> float | None:
    """The sum of each process's highest."""
    highest: dict[Labels, float] = defaultdict(float)
    for labels, value in values.items():
        highest[instance_of(labels)] = max(value, highest[instance_of(labels)])
    return total(highest)


def _pauses(scope: Scope) -> Resource | None:
    """The time for which the process that paused most stood still: from its timer, else from its log."""
    paused: dict[Labels, float] = defaultdict(float)
    for labels, ms in scope.each("gc.paused_ms").items():
        # A concurrent collector's cycles run beside the application.
        paused[instance_of(labels)] += 0 if any(value.endswith(" Cycles") for _, value in labels) else ms
    if not paused and (span_s := scope.evidence.load_span_s):
        for log in gc_logs(scope.run):
            paused[(("log", log.sources[0]),)] = 1000 * log.stopped_share(*span_s) / scope.per_s
    closing = scope.run.pair("scrape").after
    live_bytes = closing.values.get("gc.live_bytes", {}) if closing else {}
    if not paused and set(live_bytes.values()) == {0} and scope.each("server.count"):
        paused[()] = 0  # until the first collection, there is no timer and nothing counts as live
    return counted("gc", 1, max(paused.values()), scope.per_s) if paused else None


def _calls(scope: Scope) -> Resource | None:
    by_callee: dict[str, float] = defaultdict(float)
    for labels, ms in scope.each("client.ms_sum").items():
        tags = dict(labels)
        names = (tags.get(name) for name in ("client_name", "clientName", "server_address", "uri"))
        by_callee[next(filter(None, names), "")] += ms
    if not by_callee:
        return None
    return Resource("dependency", sum(by_callee.values()), detail=max(by_callee, key=lambda name: by_callee[name]))


def _database(run: MeasuredRun) -> Iterator[Resource]:
    time, statements, completed = run.database.time, run.database.statements, run.load.iterations
    costliest = statements[0].text if statements and not run.database.statements_lack else ""
    for name, key in zip(IN_DATABASE, ("locks_ms", "statements_ms", "commits_ms"), strict=True):
        if (ms := getattr(time, key)) is not None and completed:
            is_few = key in time.sampled and bool(time.sighting_ms and ms < _ENOUGH_SAMPLES * time.sighting_ms)
            # Where lock waits are unknown, they hide in the statements' time.
            is_mixed = name == "database_statements" and time.locks_ms is None
            waiting = ms / 1000 / run.load.window_s if name == "database_locks" and run.load.window_s else None
            detail = "" if name == "database_commits" else costliest
            yield Resource(name, ms / completed, waiting=waiting, rough=is_few or is_mixed, detail=detail)
