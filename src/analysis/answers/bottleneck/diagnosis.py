"""Follow the wait inward: which resource limits one step of load, given a lighter one.

A full resource is often a victim: threads fill up waiting for connections, and connections waiting for a lock. It is
the cause only if it is held no longer than under lighter load. If it is held longer, the cause is inside it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.formulas.slowdown import GROWN, MATERIAL, STEADY, keeps_no_users_waiting
from analysis.measures.resources.usage import IN_DATABASE, Name, Usage

Named = Name | Literal["load_generator", "none", "unknown"]
Ground = Literal[
    "at_limit", "stretches", "steady", "full", "grew", "share", "outside", "as_it_was", "users_idle",
    "hold_grew", "rest_grew", "outside_grew", "stuck", "no_slowdown", "unexplained", "held", "unjudged", "trial",
]  # fmt: skip

ENLARGEABLE: tuple[Name, ...] = ("pool", "request_threads")
_MOST = 0.5
"""A part that explains half of a time leaves no other that explains more."""
_QUEUEING = 0.75
"""From here on, a standing queue is the resource's own and no passing burst."""
_LIGHTER = 0.8
"""A step that used this much less of a resource had room in it."""
_PAUSED, _OFTEN_PAUSED = 0.5, 0.15
"""Pauses for half the time double every other time. A healthy collector stays under a tenth."""
_BUSY_CPU, _VERY_BUSY_CPU = 0.65, 0.8
"""At these shares, waiting for a core makes work take about three and five times as long."""
_THROTTLED, _OFTEN_THROTTLED = 0.5, 0.25
"""Of the scheduler's periods. A quota that runs out in most of them is the limit."""
_CLEARLY_LOWER = 0.95
"""Two measures of how busy a thing is are good to about a twentieth."""
_STANDING_QUEUE = 1
"""Requests that wait on average, so that one nearly always does."""


class Cause(NamedTuple):
    resource: Named
    confirmed: bool
    ground: Ground


@dataclass(frozen=True)
class Case:
    """A step that broke, with what it can be held against."""

    heavy: Usage
    light: Usage | None
    whole: Usage
    """Where the database was measured: the step, or the run of which it is a stage."""
    dropped: bool
    slow: bool
    """It dropped load or missed a limit on latency. Otherwise only failures broke it."""

    def ms(self, name: Name) -> float | None:
        return (self.whole if name in IN_DATABASE else self.heavy).ms(name)

    def extra_ms(self, name: Name) -> float | None:
        """How much longer than under light load an iteration spent in it, at least."""
        now_ms = self.ms(name)
        before_ms = self.light.ms(name) if self.light else None
        if before_ms is None and name in IN_DATABASE:
            # Any wait for a lock is queueing. Another part cannot have been longer than the whole hold.
            before_ms = 0 if name == "database_locks" else self.light.hold_ms if self.light else None
        return None if now_ms is None or before_ms is None else now_ms - before_ms

    def factor(self, name: Name) -> float | None:
        now_ms, extra_ms = self.ms(name), self.extra_ms(name)
        return None if now_ms is None or extra_ms is None else _factor(now_ms, now_ms - extra_ms)

    def is_rough(self, name: Name) -> bool:
        if name in IN_DATABASE:
            return self.whole.resources[name].rough
        return any(one.resources[name].rough for one in (self.heavy, self.light) if one and name in one.resources)

    def was_free(self, name: Name) -> bool:
        """Whether the lighter step used clearly less of it. Two steps that both fill a victim look steady too."""
        before, now = _utilisation(self.light, name), _utilisation(self.heavy, name)
        return before is not None and now is not None and before <= _LIGHTER * now


def diagnose(case: Case) -> Cause:
    """The cause of the step's trouble. Pauses and a full CPU stretch every other time, so they come first."""
    heavy = case.heavy
    if heavy.of.pool.stuck:
        return Cause("unknown", False, "stuck")
    paused, busy, throttled = _utilisation(heavy, "gc"), _utilisation(heavy, "service_cpu"), heavy.throttled_share
    if reaches(paused, _PAUSED):
        return Cause("gc", True, "at_limit")
    cause = (case.light and _by_growth(case, case.light)) or _by_shares(case)
    if heavy.is_full("service_cpu") or reaches(throttled, _THROTTLED):
        own = _utilisation(heavy, cause.resource)
        if cause.ground == "steady" and own and not reaches(busy, _CLEARLY_LOWER * own):
            return cause
        # A collector that thrashes fills the CPU too.
        return Cause("service_cpu", paused is not None or _cpu_held_steady(case), "at_limit")
    if cause.confirmed and cause.ground in ("grew", "share") and not _stretchers_are_measured(case):
        cause = cause._replace(confirmed=False)
    if cause.confirmed or cause.ground == "no_slowdown":
        return cause
    is_unknown = cause.resource == "unknown"
    if reaches(paused, _OFTEN_PAUSED if is_unknown else 2 * _OFTEN_PAUSED):
        return Cause("gc", False, "stretches")
    if reaches(busy, _VERY_BUSY_CPU):
        return Cause("service_cpu", cause.ground == "rest_grew" and paused is not None, "stretches")
    if is_unknown and (reaches(busy, _BUSY_CPU) or reaches(throttled, _OFTEN_THROTTLED)):
        return Cause("service_cpu", False, "stretches")
    return cause


def reaches(value: float | None, threshold: float | None) -> bool:
    """Whether it is known to be at least that. What was not measured reaches nothing, and clears nothing either."""
    return value is not None and threshold is not None and value >= threshold


def has_queue(usage: Usage, name: Name) -> bool:
    return name in usage.resources and reaches(usage.resources[name].waiting, _STANDING_QUEUE)


def is_queued_for(usage: Usage, name: Name) -> bool:
    """Whether it was full, or nearly so with a standing queue."""
    return usage.is_full(name) or (has_queue(usage, name) and reaches(_utilisation(usage, name), _QUEUEING))


def rest_grew_ms(case: Case) -> float | None:
    """How much longer the service took outside its timers: 0 if not enough to matter, and None if unknown.

    Without the service's own timer, the rest includes the wait for a thread, which any cause lengthens.
    """
    heavy, light = case.heavy, case.light
    if not (light and light.server_ms and heavy.server_ms):
        return None
    rest_ms = _extra(heavy.rest_ms, light.rest_ms)
    return rest_ms if reaches(rest_ms, MATERIAL * light.server_ms) else 0


def _stretchers_are_measured(case: Case) -> bool:
    """Whether a busy CPU and pauses are known not to be what lengthened a time. Either lengthens the rest too."""
    resources = case.heavy.resources
    return "service_cpu" in resources and ("gc" in resources or rest_grew_ms(case) == 0)


def _cpu_held_steady(case: Case) -> bool:
    """Whether the CPU's work for each iteration is known not to have grown. A quota's throttling says so itself."""
    factor = case.factor("service_cpu")
    return factor <= STEADY if factor else reaches(case.heavy.throttled_share, _THROTTLED)


def _by_growth(case: Case, light: Usage) -> Cause | None:
    """None where the lighter step settles nothing."""
    heavy = case.heavy
    full = [name for name in ENLARGEABLE if is_queued_for(heavy, name)]
    if not all(map(case.was_free, full)):
        return None
    if not full and (calm := _without_slowdown(case, light)):
        return calm
    inner = max(_branches(case, light), key=lambda branch: branch[0], default=(0, None))[1]
    if "request_threads" in full:
        threads, pool = (heavy.resources.get(name) for name in ("request_threads", "pool"))
        pool_is_tighter = "pool" in full and bool(pool and threads and reaches(threads.limit_per_s, pool.limit_per_s))
        now_ms, before_ms = heavy.thread_work_ms, light.thread_work_ms
        if (
            now_ms is not None
            and before_ms is not None
            and _factor(now_ms, before_ms) <= STEADY
            and not pool_is_tighter
        ):
            return Cause("request_threads", not case.is_rough("request_threads"), "steady")
        return inner or Cause("unknown", False, "rest_grew")
    outside_ms, client_ms = _extra(heavy.outside_ms, light.outside_ms), _extra(heavy.client_ms, light.client_ms)
    if outside_ms and client_ms and outside_ms >= _MOST * client_ms and not (inner and inner.confirmed):
        is_measured = "request_threads" in heavy.resources
        return Cause("unknown", False, "outside_grew") if is_measured else Cause("request_threads", False, "outside")
    return inner or Cause("unknown", False, "unexplained")


def _without_slowdown(case: Case, light: Usage) -> Cause | None:
    """The cause where requests took no longer than before, or so little longer that think time dwarfs it."""
    now_ms, before_ms = case.heavy.client_ms, light.client_ms
    if now_ms is None or not before_ms:
        return None
    as_it_was = now_ms <= STEADY * before_ms
    if case.dropped and (as_it_was or reaches(light.iteration_ms, (now_ms - before_ms) / MATERIAL)):
        is_sure = keeps_no_users_waiting(now_ms, before_ms, light.iteration_ms)
        return Cause("load_generator", is_sure, "as_it_was" if as_it_was else "users_idle")
    return Cause("unknown", False, "no_slowdown") if as_it_was else None


def _branches(case: Case, light: Usage) -> Iterator[tuple[float, Cause]]:
    """Each part of the service's time that grew materially, with by how much and what that points to."""
    heavy, usual_ms = case.heavy, light.server_ms or light.client_ms
    least_ms = MATERIAL * usual_ms if usual_ms else 0
    hold_ms, wait_ms = _extra(heavy.hold_ms, light.hold_ms), _extra(heavy.acquire_ms, light.acquire_ms)
    rest_ms = rest_grew_ms(case)
    if heavy.hides_a_wait:
        wait_ms, rest_ms = rest_ms, None  # an untimed wait for a full pool lies in the rest
    if hold_ms is not None and heavy.hold_ms:
        both_ms = hold_ms if wait_ms is None else hold_ms + wait_ms
        is_queued = is_queued_for(heavy, "pool")
        if is_queued or both_ms >= least_ms:
            if _factor(heavy.hold_ms, heavy.hold_ms - hold_ms) > STEADY:
                yield both_ms, _inside_hold(case, light)
            elif "pool" in heavy.resources and (heavy.is_full("pool") or reaches(wait_ms, hold_ms)):
                is_sure = is_queued and not case.is_rough("pool")
                if is_sure or reaches(_utilisation(heavy, "pool"), _MOST):
                    yield both_ms, Cause("pool", is_sure, "steady")
    calls_ms, factor = case.extra_ms("dependency"), case.factor("dependency")
    if calls_ms and factor and calls_ms >= least_ms and factor > STEADY:
        yield calls_ms, Cause("dependency", factor >= GROWN, "grew")
    if rest_ms:
        yield rest_ms, Cause("unknown", False, "rest_grew")


def _inside_hold(case: Case, light: Usage) -> Cause:
    """What explains most of a longer hold. A call to another service may be made with a connection in hand."""
    longer_ms = _extra(case.whole.hold_ms, light.hold_ms)
    extras_ms = {name: ms for name in IN_DATABASE if (ms := case.extra_ms(name)) and ms > 0}
    if longer_ms and sum(extras_ms.values()) >= _MOST * longer_ms > 0:
        name = max(extras_ms, key=lambda name: extras_ms[name])
        is_clear = light.hold_ms is not None and reaches(case.heavy.hold_ms, GROWN * light.hold_ms)
        return Cause(name, is_clear and not case.is_rough(name) and _is_most(extras_ms[name], longer_ms), "grew")
    if _is_most(case.extra_ms("dependency"), _extra(case.heavy.hold_ms, light.hold_ms)):
        return Cause("dependency", reaches(case.factor("dependency"), GROWN), "grew")
    return Cause("unknown", False, "hold_grew")


def _by_shares(case: Case) -> Cause:
    """With nothing lighter to compare, the innermost part that takes most of the time. Only a lock proves a queue."""
    heavy, whole = case.heavy, case.whole
    service_ms = heavy.server_ms or heavy.client_ms
    pool_queued, threads_queued = is_queued_for(heavy, "pool"), is_queued_for(heavy, "request_threads")
    if not (pool_queued or threads_queued):
        if not case.slow:
            return Cause("unknown", False, "no_slowdown")
        if case.dropped and heavy.client_ms and reaches(heavy.iteration_ms, heavy.client_ms / MATERIAL):
            return Cause("load_generator", False, "users_idle")
    if pool_queued or _is_most(heavy.hold_ms or whole.hold_ms, service_ms):
        for name in IN_DATABASE:
            if _is_most(whole.ms(name), whole.hold_ms):
                return Cause(name, not whole.resources[name].rough and has_queue(whole, name), "share")
    if pool_queued:
        return Cause("pool", False, "full")
    if threads_queued:
        return Cause("request_threads", False, "full")
    if "request_threads" not in heavy.resources and _is_most(heavy.outside_ms, heavy.client_ms):
        return Cause("request_threads", False, "outside")
    if _is_most(heavy.ms("dependency"), service_ms):
        return Cause("dependency", False, "share")
    if heavy.of.pool.saturated and not (heavy.step and heavy.step.stretch) and not _utilisation(heavy, "pool"):
        return Cause("pool", False, "full")
    return Cause("unknown", False, "unexplained")


def _is_most(part_ms: float | None, whole_ms: float | None) -> bool:
    return whole_ms is not None and whole_ms > 0 and reaches(part_ms, _MOST * whole_ms)


def _utilisation(usage: Usage | None, name: Named) -> float | None:
    return next((row.utilisation for row in usage.resources.values() if row.resource == name), None) if usage else None


def _extra(now_ms: float | None, before_ms: float | None) -> float | None:
    return None if now_ms is None or before_ms is None else now_ms - before_ms


def _factor(now_ms: float, before_ms: float) -> float:
    return now_ms / before_ms if before_ms > 0 else float("inf") if now_ms > 0 else 1
