"""What the whole system would carry with another pool, more threads or other users, from the diagnosis.

Throughput is at most the lowest N ÷ D of the resources, with each D net of the queueing inside it. Between that bound
and a queueing model with random times lies what real services do. A victim's size moves neither.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite
from statistics import median
from typing import Literal, NamedTuple

from analysis.answers.bottleneck.case import reaches
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.pool_model import PoolModel
from analysis.formulas.queueing import Service
from analysis.measures.resources.resource import ENLARGEABLE, IN_DATABASE, UNCOUNTED, Name
from analysis.measures.resources.usage import Usage

_BELOW, _ABOVE = 0.9, 1.05
"""Like runs differ by about 3%, and a larger pool often lengthens each hold a little."""
_LEAST_S = 1e-5
"""The model divides by the time spent without a connection, so it is never quite zero."""
_PRIOR_VARIATION, _PRIOR_WEIGHT = 0.75, 0.002
"""Times are taken to be nearly random, but so lightly that one step near the knee outweighs it."""

_MAY_COME_NEXT: tuple[Name, ...] = ("pool", "request_threads", "service_cpu", "database_statements")

Doubt = Literal["untested", "unconfirmed", "unmeasured", "database_works", "second_queue"]


class Forecast(NamedTuple):
    """Iterations a second. `limited_by` is `none` where the system keeps up with the load."""

    per_s: float
    low_per_s: float
    high_per_s: float
    limited_by: Name
    mean_ms: float | None = None
    """Of a request, for looping users."""


@dataclass(frozen=True)
class System:
    """The system as it was measured. Times are for one iteration."""

    found: Bottleneck
    basis: Usage
    pool_size: int | None
    threads: int | None
    hold_s: float
    other_s: float
    outside_s: float
    think_s: float | None
    most_per_s: float
    most_by: Name
    pool: PoolModel | None
    """Where it is sound, the hold time by pool size."""

    @property
    def doubt(self) -> Doubt | None:
        """Why a gain may not come at all."""
        found, case = self.found, self.found.case
        if not case or found.resource in ("none", "load_generator"):
            return "untested"
        if not found.confirmed:
            return "unconfirmed"
        if found.resource not in ENLARGEABLE:
            return None
        if self.most_by in UNCOUNTED:
            return "second_queue"
        working_ms = sum(filter(None, map(case.whole.ms, IN_DATABASE)))
        if found.resource == "pool" and reaches(2 * working_ms, case.whole.hold_ms):
            return "database_works"
        measured = set(case.resources)
        if not self.threads:
            measured -= {"request_threads"}  # requests in flight do not say how many there can be
        # Calls and pauses that nothing timed would have shown in the rest.
        is_rest_clear = {"dependency", "gc"} <= measured or case.rest_grew_ms == 0
        return None if is_rest_clear and measured.issuperset(_MAY_COME_NEXT) else "unmeasured"

    @property
    def own_hold_share(self) -> float:
        """The part of the measured hold that is work, rather than queueing for something inside it."""
        held_ms = self.basis.hold_ms
        return min(1, 1000 * self.hold_s / held_ms) if held_ms and self.hold_s and "pool" in self.found.victims else 1

    def forecast(
        self, pool_size: int | None, threads: int | None, rate_per_s: float | None = None, users: int | None = None
    ) -> Forecast | None:
        """For looping `users` if any are given, and else for arrivals. None if nothing that is known limits it."""
        if users and self.think_s is None:
            return None
        service = self._service(pool_size, threads)
        random_per_s, bound_per_s = self._extremes(service, users)
        per_s = 1 / (self.variation / random_per_s + (1 - self.variation) / bound_per_s) if users else random_per_s
        low_per_s, high_per_s = _BELOW * random_per_s, _ABOVE * bound_per_s
        if self.pool and pool_size:
            slowest, fastest = (_with_pool(service, most) for most in self.pool.max_orders_per_s_range(pool_size))
            low_per_s = min(low_per_s, self._extremes(slowest, users)[0])
            high_per_s = max(high_per_s, self._extremes(fastest, users)[1])
        if self.doubt:
            low_per_s = min(low_per_s, _BELOW * self.basis.per_s)
        if self._may_lack_heap and pool_size:
            # Each request that is let in keeps memory alive. A pool of unknown size may have had one connection.
            low_per_s *= min(1, (self.pool_size or 1) / pool_size)
        if not self.found.confirmed and self.most_by == self.found.resource:
            freed = replace(self, most_per_s=inf)._service(pool_size, threads)
            unhindered_per_s = min(self._extremes(freed, users)[1], rate_per_s or inf)
            high_per_s = max(high_per_s, unhindered_per_s) if isfinite(unhindered_per_s) else high_per_s
        most = rate_per_s or inf
        if not isfinite(min(per_s, most)):
            return None
        keeps_up = per_s >= most or bool(users and bound_per_s < service.bound_per_s(inf))
        mean_ms = None
        if users and self.think_s is not None and self.basis.requests and per_s <= most:
            mean_ms = 1000 * (users / per_s - self.think_s) / self.basis.requests
        limited_by = "none" if keeps_up else self._tightest(service)
        return Forecast(min(per_s, most), min(low_per_s, most), min(high_per_s, most), limited_by, mean_ms)

    @property
    def _may_lack_heap(self) -> bool:
        found = self.found
        return found.resource == "gc" or ("gc" in found.not_ruled_out and found.resource not in ENLARGEABLE)

    @cached_property
    def variation(self) -> float:
        """How far the measured steps of looping users lie from the bound (0) towards random times (1)."""
        service, products, squares = self._service(self.pool_size, self.threads), 0.0, 0.0
        for usage in (point.usage for point in self.found.points if not point.failing):
            if self.think_s is not None and (users := _looping_users(usage)) and usage.client_ms:
                random_s, bound_s = (users / per_s for per_s in self._extremes(service, round(users)))
                seen_s = self.think_s + usage.client_ms / 1000
                products += (random_s / bound_s - 1) * (seen_s / bound_s - 1)
                squares += (random_s / bound_s - 1) ** 2
        return min(1, max(0, (products + _PRIOR_WEIGHT * _PRIOR_VARIATION) / (squares + _PRIOR_WEIGHT)))

    def _extremes(self, service: Service, users: int | None) -> tuple[float, float]:
        if users and self.think_s is not None:
            return service.looping_per_s(users, self.think_s + self.outside_s)
        return service.rate_per_s(inf), service.bound_per_s(inf)

    def _service(self, pool_size: int | None, threads: int | None) -> Service:
        service = Service(threads or inf, pool_size or inf, self.hold_s, self.other_s, self.most_per_s)
        return _with_pool(service, self.pool.max_orders_per_s(pool_size)) if self.pool and pool_size else service

    def _tightest(self, service: Service) -> Name:
        limits: dict[Name, float] = {
            self.most_by: service.most_per_s,
            "pool": service.connections / service.hold_s if service.hold_s else inf,
            "request_threads": service.threads / (service.hold_s + service.other_s),
        }
        return min(limits, key=lambda name: limits[name])


def system_of(found: Bottleneck, pool: PoolModel | None) -> System | None:
    """The model, or None where nothing inside the system was measured."""
    basis, case = found.basis, found.case
    if not (basis and case and basis.resources) or found.ground == "stuck":
        return None
    quickest = min((point.usage for point in found.points), key=lambda usage: usage.client_ms or inf)
    is_stretched = found.resource not in (*ENLARGEABLE, "none", "load_generator") and found.ground != "no_slowdown"
    own = case.light if is_stretched and case.light and case.light.resources else basis
    # A wait for a thread or a connection that nothing timed lies in a heavy step's rest.
    is_timed = (own.server_ms is not None or own.ms("request_threads")) and not own.hides_a_wait
    timed = own if is_timed else quickest
    inside_ms = timed.ms("request_threads") or timed.service_ms
    # A part that was not timed is in no sum here: it stays within `other_ms`, and `doubt` widens the range for it.
    other_ms = inside_ms - sum(filter(None, (timed.acquire_ms, timed.hold_ms))) if inside_ms else 0
    queued_ms = own.ms("database_locks") if is_stretched else None
    hold_ms = own.hold_ms - queued_ms if own.hold_ms and queued_ms else own.hold_ms
    outside_ms = case.light.outside_ms if case.light else None
    limits: dict[Name, float] = {name: per_s for name, per_s in found.limits_per_s.items() if name not in ENLARGEABLE}
    if is_stretched and found.resource not in limits:
        limits[found.resource] = basis.per_s
    most_by: Name = min(limits, key=lambda name: limits[name]) if limits else "unknown"
    pauses_s = [
        max(0, usage.iteration_ms - usage.client_ms) / 1000
        for usage in (point.usage for point in found.points)
        if usage.iteration_ms and usage.client_ms
    ]
    sizes = {name: round(row.servers) for name, row in basis.resources.items() if row.servers}
    return System(
        found,
        basis,
        pool_size=sizes.get("pool"),
        threads=sizes.get("request_threads"),
        hold_s=hold_ms / 1000 if hold_ms else 0,
        other_s=max(_LEAST_S, other_ms / 1000),
        outside_s=outside_ms / 1000 if outside_ms else 0,
        think_s=median(pauses_s) if pauses_s else _think_s(quickest),
        most_per_s=limits.get(most_by, inf),
        most_by=most_by,
        pool=None if is_stretched or basis.is_stage else pool,
    )


def _with_pool(service: Service, most_per_s: float) -> Service:
    """With the hold time at which its connections allow so much."""
    return service._replace(hold_s=service.connections / most_per_s) if most_per_s else service


def _think_s(usage: Usage) -> float | None:
    """For a generator that times no iterations, by Little's law: users ÷ throughput − response time."""
    users = _looping_users(usage)
    return max(0, users / usage.per_s - usage.client_ms / 1000) if users and usage.client_ms else None


def _looping_users(usage: Usage) -> float | None:
    """Their number, where it stayed the same throughout."""
    step = usage.step
    return step.load if step and usage.of.workload.model == "closed" and not step.averaged else None
