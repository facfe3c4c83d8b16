"""The resources beside the cause: the limit of each, which are its victims, and which are ruled out."""

from math import inf

from analysis.answers.bottleneck.case import QUEUEING, Case, has_queue, reaches
from analysis.answers.bottleneck.diagnosis import BUSY_CPU, OFTEN_PAUSED, Cause
from analysis.formulas.queueing import utilisation_from_queue
from analysis.formulas.slowdown import STEADY
from analysis.measures.resources.resource import ENLARGEABLE, FULL, IN_DATABASE, PROCESSORS, UNCOUNTED, Name
from analysis.measures.resources.usage import Usage

_FILLS = {("gc", "service_cpu"), ("gc", "event_loop"), ("service_cpu", "event_loop"), ("host_cpu", "event_loop")}
"""A loop that computes is the CPU under another name, and a collector's work is no request's."""
AS_QUICK = 1.15
"""Times within this factor differ no more than those of like runs do."""
_SMALL_QUEUE = 0.1
"""Requests waiting on average. Fewer are too few to tell a limit from."""
_SMALL_PART = 0.2
"""Removing a part this small would speed the whole up by a quarter at most."""
_IDLE = {"gc": OFTEN_PAUSED, "service_cpu": BUSY_CPU, "event_loop": BUSY_CPU, "host_cpu": FULL} | dict.fromkeys(
    ENLARGEABLE, QUEUEING
)
"""The shares of use below which the diagnosis never names each as a cause."""


def limits_per_s(cause: Cause, case: Case, basis: Usage) -> dict[Name, float]:
    """N ÷ D where servers are counted, with D from the lighter step where queueing inside has stretched it."""
    limits: dict[Name, float] = {}
    stretches_others = cause.ground not in ("steady", "trial") or basis.hides_a_wait
    for name, row in basis.resources.items():
        is_stretched = stretches_others and name in ENLARGEABLE and name != cause.resource
        before = case.light.resources.get(name) if case.light and is_stretched else None
        before_per_s = before.limit_per_s if before else None
        own = [row.limit_per_s, before_per_s]
        # A victim is as slow as its cause makes it, so its own N ÷ D under load only repeats the throughput.
        is_echo = is_stretched and not before_per_s and is_victim(cause, case, name)
        if any(own) and not is_echo and not is_filled_by(cause.resource, name):
            limits[name] = max(basis.per_s, *filter(None, own))  # none is below what was reached
    # A whole run's mean includes its start and end. A resource that was always full shows the rate in between.
    busiest = max(
        (row.utilisation for row in basis.resources.values() if row.full and row.utilisation and row.limit_per_s),
        default=1,
    )
    reached_per_s = basis.per_s / min(1, busiest)
    for name in UNCOUNTED:
        if (extra_ms := case.extra_ms(name)) is None:
            continue
        waiting = case.where(name).per_s * extra_ms / 1000
        # What slows a process slows all that it does, and that is no queue of their own.
        is_swept_along = cause.resource in PROCESSORS or {name, cause.resource} <= set(IN_DATABASE)
        is_own = name == cause.resource or not is_swept_along
        if is_own and waiting >= _SMALL_QUEUE and reaches(case.factor(name), AS_QUICK) and not case.is_rough(name):
            limits[name] = reached_per_s / utilisation_from_queue(waiting)
    is_capped = case.dropped or basis.of.workload.model == "closed"
    is_counted_full = cause.resource in ("service_cpu", "event_loop") and basis.is_full(cause.resource)
    if cause.resource in ENLARGEABLE and cause.ground == "trial":
        limits.setdefault(cause.resource, basis.per_s)
    elif cause.resource in (*UNCOUNTED, *PROCESSORS) and is_capped and not is_counted_full:
        limits[cause.resource] = reached_per_s
    return limits


def is_filled_by(cause: Name, name: Name) -> bool:
    return (cause, name) in _FILLS


def is_victim(cause: Cause, case: Case, name: Name) -> bool:
    """Whether requests queued for it only because of something inside it."""
    if cause.resource in (name, "none") or (name == "pool" and cause.resource == "request_threads"):
        return False
    if cause.resource == "unknown" and cause.ground not in ("hold_grew", "rest_grew", "stuck"):
        return False
    if name == "pool" and cause.ground != "stuck" and (factor := case.factor(name)) and factor <= STEADY:
        return False  # it is a second cause
    return case.is_queued_for(name) or (name == "pool" and has_queue(case.heavy, name))


def is_cleared(case: Case, name: Name) -> bool:
    """Whether it was measured, and had room or took little of the time."""
    if name in UNCOUNTED:
        whole_ms = case.whole.hold_ms if name in IN_DATABASE else case.heavy.service_ms
        ms, factor = case.ms(name), case.factor(name)
        return ms is not None and (ms == 0 or reaches(whole_ms, ms / _SMALL_PART) or (factor or inf) <= STEADY)
    share, is_waited_for = case.heavy.utilisation(name), name == "pool" and has_queue(case.heavy, name)
    return share is not None and share < _IDLE[name] and not is_waited_for
