"""Which resource limits one step of load: one walk down the tree of where its time went.

    what the client saw ─ request threads ┬ pool ┬ locks, statements, commits
                                          │      └ calls made with a connection in hand
                                          ├ calls to other services
                                          └ unexplained

From each node the walk descends into the child that explains most of the growth since a lighter step, or most of the
time if there is none. A full resource whose time per use held steady has no children: it is the cause. The processors
lie under every node, since a pause or a full CPU stretches all times alike, so they have the last word.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Literal, NamedTuple

from analysis.answers.bottleneck.case import MOST, Case, extra, factor, has_queue, is_most, reaches
from analysis.formulas.slowdown import GROWN, MATERIAL, STEADY, keeps_no_users_waiting
from analysis.measures.resources.resource import ENLARGEABLE, FULL, IN_DATABASE, Name
from analysis.measures.resources.usage import Usage

Ground = Literal[
    "at_limit", "stretches", "steady", "full", "grew", "share", "outside", "as_it_was", "users_idle", "short_of_cpu",
    "untimed", "hold_grew", "rest_grew", "outside_grew", "stuck", "no_slowdown", "unexplained", "held", "unjudged",
    "one_core", "trial",
]  # fmt: skip

_PAUSED, OFTEN_PAUSED = 0.5, 0.15
"""Pauses for half the time double every other time. A healthy collector stays under a tenth."""
BUSY_CPU, _VERY_BUSY_CPU = 0.65, 0.8
"""At these shares, waiting for a core makes work take about three and five times as long."""
_THROTTLED, _OFTEN_THROTTLED = 0.5, 0.25
"""Of the scheduler's periods. A quota that runs out in most of them is the limit."""
_CLEARLY_LOWER = 0.95
"""Two measures of how busy a thing is are good to about a twentieth."""


class Cause(NamedTuple):
    resource: Name
    confirmed: bool
    ground: Ground


class _Part(NamedTuple):
    """A part of the time, with how much it explains and the cause that lies in it."""

    explains_ms: float
    cause: Cause


def diagnose(case: Case) -> Cause:
    """The cause of the step's trouble."""
    if case.heavy.of.pool.stuck:
        return _unknown("stuck")
    full = [name for name in ENLARGEABLE if case.is_queued_for(name)]
    # Two steps that both fill a victim look steady too, so such a lighter step settles nothing.
    compared = case if all(map(case.was_free, full)) else replace(case, light=None)
    return _under_the_processors(case, _client(compared, full))


def _largest(parts: Iterable[_Part], otherwise: Cause) -> Cause:
    """One step down the tree."""
    return max(parts, key=lambda part: part.explains_ms, default=_Part(0, otherwise)).cause


def _unknown(ground: Ground) -> Cause:
    return Cause("unknown", False, ground)


def _client(case: Case, full: Sequence[Name]) -> Cause:
    if not full and (calm := _without_slowdown(case)):
        return calm
    if "request_threads" in full:
        return _threads(case)
    inside = _largest(_inside_the_service(case), _unknown("unexplained"))
    outside_ms, client_ms = (case.growth_ms(ms) for ms in (lambda step: step.outside_ms, lambda step: step.client_ms))
    if not is_most(outside_ms, client_ms) or inside.confirmed or (full and not case.light):
        return inside
    has_room = case.heavy.utilisation("request_threads") is not None
    return _unknown("outside_grew") if has_room else Cause("request_threads", False, "outside")


def _without_slowdown(case: Case) -> Cause | None:
    """The cause where requests took no longer than before, or so little longer that think time dwarfs it."""
    now_ms, light = case.heavy.client_ms, case.light
    if not light:
        is_dwarfed = bool(case.dropped and now_ms and reaches(case.heavy.iteration_ms, now_ms / MATERIAL))
        idle = Cause("load_generator", False, "users_idle") if is_dwarfed else None
        return idle if case.slow else _unknown("no_slowdown")
    if now_ms is None or not (before_ms := light.client_ms):
        return None
    as_it_was = now_ms <= STEADY * before_ms
    was_dropped = case.dropped and not case.sent_all
    if was_dropped and (as_it_was or reaches(light.iteration_ms, (now_ms - before_ms) / MATERIAL)):
        is_sure = keeps_no_users_waiting(now_ms, before_ms, light.iteration_ms)
        return Cause("load_generator", is_sure, "as_it_was" if as_it_was else "users_idle")
    return _unknown("no_slowdown") if as_it_was else None


def _threads(case: Case) -> Cause:
    """Threads that were full. Their time per use leaves out the wait for a connection."""
    heavy = case.heavy
    if not case.light:
        return _largest(_pool(case), Cause("request_threads", False, "full"))
    threads, pool = heavy.resources["request_threads"], heavy.resources.get("pool")
    pool_is_tighter = bool(pool and case.is_queued_for("pool") and reaches(threads.limit_per_s, pool.limit_per_s))
    if reaches(STEADY, factor(heavy.thread_work_ms, case.light.thread_work_ms)) and not pool_is_tighter:
        is_sure = not case.is_rough("request_threads") and (not threads.is_inferred or _has_cpu_to_spare(heavy))
        return Cause("request_threads", is_sure, "steady")
    return _largest(_inside_the_service(case), _unknown("rest_grew"))


def _inside_the_service(case: Case) -> Iterator[_Part]:
    yield from _pool(case)
    calls_ms, grown = case.growth_ms(lambda step: step.ms("dependency")), case.factor("dependency")
    if calls_ms and not case.light and is_most(calls_ms, case.heavy.service_ms):
        yield _Part(calls_ms, Cause("dependency", False, "share"))
    elif calls_ms and grown and calls_ms >= case.material_ms and grown > STEADY:
        yield _Part(calls_ms, Cause("dependency", grown >= GROWN, "grew"))
    # An untimed wait for a connection lies in the rest, and then counts as the pool's.
    if (rest_ms := case.rest_grew_ms) and not (case.heavy.hides_a_wait and case.hold_before_ms is not None):
        yield _Part(rest_ms, _unknown("rest_grew"))


def _pool(case: Case) -> Iterator[_Part]:
    """The wait for a connection and its hold."""
    heavy, is_queued = case.heavy, case.is_queued_for("pool")
    if not case.light:
        shares = [
            _Part(ms, Cause(name, not case.is_rough(name) and has_queue(case.whole, name), "share"))
            for name in IN_DATABASE
            if (ms := case.ms(name)) and is_most(ms, case.whole.hold_ms)
        ]
        if is_queued or (shares and is_most(heavy.hold_ms or case.whole.hold_ms, heavy.service_ms)):
            yield _Part(inf, _largest(shares, Cause("pool", False, "full")))
        elif heavy.of.pool.saturated and not heavy.is_stage and not heavy.utilisation("pool"):
            yield _Part(0, Cause("pool", False, "full"))
        return
    before_ms = case.hold_before_ms
    if not heavy.hold_ms or before_ms is None:
        return
    hold_ms = heavy.hold_ms - before_ms
    wait_ms = case.rest_grew_ms if heavy.hides_a_wait else case.growth_ms(lambda step: step.acquire_ms)
    both_ms = hold_ms if wait_ms is None else hold_ms + wait_ms
    if not (is_queued or both_ms >= case.material_ms):
        return
    if not reaches(STEADY, factor(heavy.hold_ms, before_ms)):
        yield _Part(both_ms, _largest(_inside_the_hold(case, case.light), _unknown("hold_grew")))
    elif "pool" not in heavy.resources:
        yield _Part(both_ms, Cause("pool", False, "untimed"))
    elif heavy.is_full("pool") or reaches(wait_ms, hold_ms):
        is_sure = is_queued and _hold_surely_held_steady(case, case.light)
        if is_sure or reaches(heavy.utilisation("pool"), MOST):
            yield _Part(both_ms, Cause("pool", is_sure, "steady"))


def _hold_surely_held_steady(case: Case, light: Usage) -> bool:
    """By the pool's own figures or, where those are a few samples, because nothing that could lengthen it did."""
    if not case.is_rough("pool") and reaches(STEADY, factor(case.heavy.hold_ms, light.hold_ms)):
        return True
    sees_the_database = all(case.ms(name) is not None for name in ("database_locks", "database_statements"))
    return not case.heavy.resources["pool"].rough and sees_the_database and _has_cpu_to_spare(case.heavy)


def _inside_the_hold(case: Case, light: Usage) -> Iterator[_Part]:
    """What explains most of a longer hold."""
    longer_ms = extra(case.whole.hold_ms, light.hold_ms)
    extras_ms = case.database_extras_ms
    if is_most(sum(extras_ms.values()), longer_ms):
        is_clear = reaches(factor(case.heavy.hold_ms, light.hold_ms), GROWN)
        for name, ms in extras_ms.items():
            yield _Part(ms, Cause(name, is_clear and not case.is_rough(name) and is_most(ms, longer_ms), "grew"))
    elif is_most(case.extra_ms("dependency"), extra(case.heavy.hold_ms, light.hold_ms)):
        yield _Part(inf, Cause("dependency", reaches(case.factor("dependency"), GROWN), "grew"))


def _under_the_processors(case: Case, cause: Cause) -> Cause:
    """What the walk found, unless a processor was too busy for the times to mean anything."""
    heavy = case.heavy
    paused, throttled = heavy.utilisation("gc"), heavy.processors.throttled_share
    name, busy = _busiest_processor(heavy)
    if reaches(paused, _PAUSED):
        return Cause("gc", True, "at_limit")
    database_fills_the_host = heavy.is_full("host_cpu") and heavy.processors.main_user == "database"
    if cause.resource == "database_statements" and database_fills_the_host:
        busy = None  # the service only waits for the cores that the statements take
    if reaches(busy, FULL) or reaches(throttled, _THROTTLED):
        own = heavy.utilisation(cause.resource)
        is_fuller = cause.confirmed and cause.ground == "steady" and own and not reaches(busy, _CLEARLY_LOWER * own)
        return cause if is_fuller else Cause(name, _is_its_own_work(case, name), "at_limit")
    if cause.resource in ("unknown", "load_generator") or cause.ground == "outside":
        cause = _generator_short_of_cpu(case, cause) or cause
    if cause.confirmed and cause.ground in ("grew", "share") and not _stretchers_are_cleared(case, cause):
        cause = cause._replace(confirmed=False)
    if cause.confirmed or cause.ground == "no_slowdown":
        return cause
    is_unknown = cause.resource == "unknown"
    if reaches(paused, OFTEN_PAUSED if is_unknown else 2 * OFTEN_PAUSED):
        return Cause("gc", False, "stretches")
    if reaches(busy, _VERY_BUSY_CPU):
        return Cause(name, cause.ground == "rest_grew" and _is_its_own_work(case, name), "stretches")
    if _uses_just_one_core(heavy) and (is_unknown or cause.ground in ("steady", "outside", "untimed")):
        return Cause("service_cpu", False, "one_core")
    if is_unknown and (reaches(busy, BUSY_CPU) or reaches(throttled, _OFTEN_THROTTLED)):
        return Cause(name, False, "stretches")
    return Cause("host_cpu", False, "stretches") if is_unknown and _others_fill_the_host(heavy) else cause


def _busiest_processor(usage: Usage) -> tuple[Name, float | None]:
    """A busy event loop is waiting for a core, or computing, or else blocked."""
    cpu, loop = usage.utilisation("service_cpu"), usage.utilisation("event_loop")
    running, waiting = usage.processors.running_cores, usage.processors.waiting_cores
    busy = max(filter(None, (cpu, loop)), default=cpu)
    fills_the_host = usage.processors.main_user == "service" and usage.is_full("host_cpu")
    if running and waiting and waiting > running and not fills_the_host:
        wanted = running + waiting
        if not loop or wanted >= MOST * loop:
            return "host_cpu", max(filter(None, (wanted, loop)))
    is_blocked = loop and not (is_most(cpu, loop) or reaches(usage.processors.throttled_share, _OFTEN_THROTTLED))
    return "event_loop" if is_blocked else "service_cpu", busy


def _is_its_own_work(case: Case, name: Name) -> bool:
    """Whether a busy processor's rivals were measured. A collector that thrashes fills a CPU too."""
    heavy = case.heavy
    if name == "event_loop":
        had_a_core = heavy.processors.waiting_cores is not None or reaches(FULL, heavy.utilisation("host_cpu"))
        return had_a_core and "service_cpu" in heavy.resources
    if name == "host_cpu" or "gc" in heavy.resources:
        return True
    grown = case.factor("service_cpu")
    return grown <= STEADY if grown else reaches(heavy.processors.throttled_share, _THROTTLED)


def _generator_short_of_cpu(case: Case, cause: Cause) -> Cause | None:
    """It is sure only where the service's own timer shows no slowdown."""
    heavy = case.heavy
    if not (heavy.is_full("host_cpu") and heavy.processors.main_user == "generator"):
        return None
    is_unchanged = bool(case.light and reaches(STEADY, factor(heavy.server_ms, case.light.server_ms)))
    return Cause("load_generator", is_unchanged or cause.confirmed, "short_of_cpu")


def _stretchers_are_cleared(case: Case, cause: Cause) -> bool:
    """Whether a busy CPU and pauses are known not to be what lengthened a time."""
    heavy = case.heavy
    are_statements_starved = cause.resource == "database_statements" and _others_fill_the_host(heavy)
    if "service_cpu" not in heavy.resources or are_statements_starved:
        return False
    # A pause uses a core and lengthens the rest, so it would show in either.
    return "gc" in heavy.resources or case.rest_grew_ms == 0 or reaches(_PAUSED, heavy.processors.service_cores)


def _others_fill_the_host(usage: Usage) -> bool:
    return usage.is_full("host_cpu") and usage.processors.main_user in ("other", "generator")


def _uses_just_one_core(usage: Usage) -> bool:
    """As a process does that is pinned to a core or has one busy thread, which its files need not say."""
    running = usage.processors.running_cores
    return running is not None and _VERY_BUSY_CPU <= running <= 1 / _CLEARLY_LOWER


def _has_cpu_to_spare(usage: Usage) -> bool:
    is_busy = reaches(_busiest_processor(usage)[1], BUSY_CPU) or _uses_just_one_core(usage)
    return "service_cpu" in usage.resources and not is_busy
