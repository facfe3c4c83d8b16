"""The measurements that a diagnosis rests on, each as a sentence."""

from collections.abc import Iterator

from analysis.answers.bottleneck.case import Case, has_queue
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.measures.resources.resource import IN_DATABASE, UNCOUNTED, Name, Resource
from analysis.measures.resources.usage import Usage
from analysis.phrases import counted, number, percent, sentence, span
from analysis.sections.bottleneck.names import CALLED, all_called, quoted, size_named, step_named

_SPENT: dict[Name, str] = {
    "pool": "held a connection for {} ms",
    "request_threads": "held a thread for {} ms",
    "dependency": "spent {} ms in calls to other services",
    "database_locks": "waited {} ms for locks",
    "database_statements": "spent {} ms in statements",
    "database_commits": "spent {} ms committing",
}
_SERVERS: dict[Name, str] = {"pool": "connection", "request_threads": "request thread", "service_cpu": "core"}


def evidence(found: Bottleneck) -> Iterator[str]:
    """The slowdown, then the cause's own figures, then the victims', then what was ruled out."""
    if not (case := found.case) or found.resource == "none":
        return
    heavy, light = case.heavy, case.light
    if heavy.client_ms is not None:
        before = f", against {number(light.client_ms)} ms in {step_named(light)}" if light and light.client_ms else ""
        took = "a request took" if found.unit == "request" else f"the requests of {found.unit.one} took"
        yield f"In {step_named(heavy)}, {took} {number(heavy.client_ms)} ms on average{before}."
    if found.ground in ("outside", "outside_grew") and heavy.outside_ms is not None:
        yield f"Of that, {number(heavy.outside_ms)} ms passed before or after the service's own timer."
    if found.ground == "users_idle" and heavy.iteration_ms:
        yield f"With its think time, {found.unit.one} took {number(heavy.iteration_ms)} ms."
    inner: Name = "pool" if found.ground == "hold_grew" else found.resource
    for name in dict.fromkeys((found.resource, inner, *found.victims)):
        yield from filter(None, (measurement(found, case, name), costliest(case, name)))
    if found.resource == "pool" and not found.confirmed:
        yield from _inside_an_unconfirmed_pool(found)
    if found.ruled_out:
        yield f"Measured, and not the limit: {all_called(found.ruled_out)}."


def trials_told(found: Bottleneck) -> Iterator[str]:
    """A sentence for each resource whose size was changed."""
    for trial in found.trials:
        smaller, larger = (size_named(trial.resource, size) for size in (trial.smaller, trial.larger))
        first = f"{smaller} carried {number(trial.smaller_per_s)} {found.unit.plural}/s"
        rates = f"{first}, and {larger} carried {number(trial.larger_per_s)}"
        if trial.followed:
            yield f"Throughput followed the size: under one load, {rates}."
        else:
            yield f"{sentence(rates)} under the same load, so their size is not the limit."


def measurement(found: Bottleneck, case: Case, name: Name) -> str:
    """How busy a resource was and how long it was held, in one sentence. Empty if it was not measured."""
    usage = case.where(name)
    if not (row := usage.resources.get(name)):
        return ""
    clauses = [_how_busy(row, usage, row.utilisation)] if row.utilisation is not None else []
    clauses += _of_the_processors(usage, name)
    if name in _SPENT and row.ms_per_iteration is not None:
        spent = f"{found.unit.one} {_SPENT[name].format(number(row.ms_per_iteration))}"
        if usage is not case.heavy:
            spent = f"over the whole run, {spent}"
        if name in IN_DATABASE and usage.hold_ms:
            spent += f" during a hold of {number(usage.hold_ms)} ms"
        if name == "request_threads" and "pool" in (found.resource, *found.victims) and usage.acquire_ms:
            spent += f" ({number(usage.acquire_ms)} ms of it waiting for a connection)"
        is_few = name == "pool" and case.is_rough("pool")
        if case.light and (before_ms := case.light.ms(name)) is not None and not is_few:
            spent += f", against {number(before_ms)} ms under lighter load"
        clauses.append(spent)
    return f"{sentence('; '.join(clauses))}." if clauses else ""


def _of_the_processors(usage: Usage, name: Name) -> Iterator[str]:
    running = usage.processors
    if name == "service_cpu" and running.throttled_share:
        yield f"the CPU was throttled in {percent(running.throttled_share)} of the scheduler's periods"
    if name in ("event_loop", "host_cpu") and running.running_cores is not None:
        yield f"the service used {percent(running.running_cores)} of a core"
    if name == "host_cpu" and running.waiting_cores:
        yield f"it waited for a core {percent(min(1, running.waiting_cores))} of the time"


def costliest(case: Case, name: Name) -> str:
    """The statement or callee behind a resource, if it has one."""
    row = case.resources.get(name)
    if not (row and row.detail and name in UNCOUNTED):
        return ""
    return f"The costliest {'callee' if name == 'dependency' else 'statement'} was {quoted(row.detail)}."


def _how_busy(row: Resource, usage: Usage, share: float) -> str:
    if row.resource == "gc":
        return f"the service stood still for {percent(share)} of the time"
    if row.resource in ("event_loop", "host_cpu"):
        return f"{CALLED[row.resource]} was {percent(min(1, share))} busy"
    which = counted(row.servers, _SERVERS[row.resource]) if row.servers else "CPU"
    if row.resource == "service_cpu" and usage.processors.is_bound_to_one_core:
        which = "one core that a process can use"
    if row.detail:
        which += f" of {quoted(row.detail)}"
    busy = f"the {which} {'was' if row.servers in (1, None) else 'were'} {percent(min(1, share))} busy"
    if row.waiting and has_queue(usage, row.resource):
        busy += f", with {number(row.waiting, 2)} requests waiting"
    return busy


def _inside_an_unconfirmed_pool(found: Bottleneck) -> Iterator[str]:
    """What other runs at the same load show."""
    runs = [point for point in found.peers if not point.usage.is_stage]
    held, broke = (
        [hold_ms for run in runs if run.holds is side and (hold_ms := run.usage.of.pool.hold_ms)]
        for side in (True, False)
    )
    if held and broke and min(broke) > max(held):
        yield (
            f"Each connection was held longer in the runs that broke ({span(broke)} ms, against {span(held)} ms). "
            "A longer hold may be an effect and not the cause: whatever slows the service or the database lengthens it."
        )
    if part := found.largest_in_database:
        usage, name, share = part
        yield f"In {step_named(usage)}, {CALLED[name]} took about {percent(round(share, 2))} of the hold."
