"""The measurements that a diagnosis rests on, each as a sentence."""

from collections.abc import Iterator

from analysis.answers.bottleneck.diagnosis import Case
from analysis.answers.bottleneck.figures import UNCOUNTED, Bottleneck
from analysis.measures.resources.usage import IN_DATABASE, Name
from analysis.phrases import counted, number, percent, sentence, span
from analysis.sections.bottleneck.names import CALLED, all_called, quoted, step_named

_SPENT: dict[Name, str] = {
    "pool": "held a connection for {} ms",
    "request_threads": "held a thread for {} ms",
    "dependency": "spent {} ms in calls to other services",
    "database_locks": "waited {} ms for database locks",
    "database_statements": "spent {} ms in statements",
    "database_commits": "spent {} ms committing",
}
_SERVERS: dict[Name, str] = {"pool": "connection", "request_threads": "request thread", "service_cpu": "core"}


def evidence(found: Bottleneck) -> Iterator[str]:
    """The cause's own figures first, then the victims', then what was ruled out."""
    if not (case := found.case) or found.resource == "none":
        return
    heavy, light = case.heavy, case.light
    if heavy.client_ms is not None:
        before = f", against {number(light.client_ms)} ms in {step_named(light)}" if light and light.client_ms else ""
        took = "a request took" if found.unit == "request" else f"the requests of {found.unit.one} took"
        yield f"In {step_named(heavy)}, {took} {number(heavy.client_ms)} ms on average{before}."
    for name in {**case.whole.resources, **heavy.resources}:
        if name == found.resource:
            yield from _about(found, case, name)
    if found.ground in ("outside", "outside_grew") and heavy.outside_ms is not None:
        yield f"Of that, {number(heavy.outside_ms)} ms passed before or after the service's own timer."
    if found.ground == "users_idle" and heavy.iteration_ms:
        yield f"With its think time, {found.unit.one} took {number(heavy.iteration_ms)} ms."
    if found.ground == "hold_grew" and "pool" not in found.victims:
        yield from _about(found, case, "pool")
    for name in found.victims:
        yield from _about(found, case, name)
    if found.resource == "pool" and not found.confirmed:
        yield from _inside_an_unconfirmed_pool(found)
    if found.ruled_out:
        yield f"Measured, and not the limit: {all_called(found.ruled_out)}."


def _about(found: Bottleneck, case: Case, name: Name) -> Iterator[str]:
    usage = case.whole if name in IN_DATABASE else case.heavy
    if not (row := usage.resources.get(name)):
        return
    if name == "gc" and row.utilisation is not None:
        yield f"The JVM stood still for {percent(row.utilisation)} of the time."
    elif row.utilisation is not None:
        which = counted(row.servers, _SERVERS[name]) if row.servers else "CPU"
        which += f" of {quoted(row.detail)}" if row.detail else ""
        queue = f", with {number(row.waiting)} requests waiting on average" if row.waiting and row.waiting >= 1 else ""
        were = "was" if row.servers in (1, None) else "were"
        yield f"The {which} {were} {percent(min(1, row.utilisation))} busy{queue}."
    if name == "service_cpu" and usage.throttled_share:
        yield f"It was throttled in {percent(usage.throttled_share)} of the scheduler's periods."
    if name in _SPENT and row.ms_per_iteration is not None:
        spent = f"{found.unit.one} {_SPENT[name].format(number(row.ms_per_iteration))}"
        spent = spent if usage is case.heavy else f"over the whole run, {spent}"
        if case.light and (before_ms := case.light.ms(name)) is not None:
            spent += f", against {number(before_ms)} ms under the lighter load"
        if name in IN_DATABASE and usage.hold_ms:
            spent += f", of the {number(usage.hold_ms)} ms for which it held a connection"
        if name == "request_threads" and "pool" in (found.resource, *found.victims) and usage.acquire_ms:
            spent += f"; {number(usage.acquire_ms)} ms of that went on waiting for a connection"
        yield f"{sentence(spent)}."
    if name in UNCOUNTED and row.detail:
        yield f"The costliest {'callee' if name == 'dependency' else 'statement'} was {quoted(row.detail)}."


def _inside_an_unconfirmed_pool(found: Bottleneck) -> Iterator[str]:
    """What other runs at the same load show."""
    runs = [
        (one.holds, one.usage.of.pool.hold_ms) for one in found.peers if one.usage.step and not one.usage.step.stretch
    ]
    held, broke = ([ms for holds, ms in runs if holds is side and ms] for side in (True, False))
    if held and broke and min(broke) > max(held):
        yield (
            f"Each connection was held longer in the runs that broke ({span(broke)} ms, against {span(held)} ms). "
            "A longer hold may be an effect and not the cause: whatever slows the service or the database lengthens it."
        )
    if part := found.largest_in_database:
        usage, name, share = part
        yield f"In {step_named(usage)}, {CALLED[name]} took about {percent(round(share, 2))} of the hold."
