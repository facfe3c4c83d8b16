"""The next step after a diagnosis. No other topic advises on pools, threads and users."""

from analysis.answers.bottleneck.diagnosis import Ground
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.measures.resources.resource import Name
from analysis.phrases import listed
from analysis.sections.bottleneck.names import CALLED, size_named

_REMEDIES: dict[Name, str] = {
    "request_threads": "Add request threads, or shorten what each does",
    "service_cpu": "Profile the service, or give it more CPU",
    "event_loop": "Find the call that blocks the loop and make it asynchronous, or run more processes",
    "host_cpu": "Move other work off the service's host, or give the host more cores",
    "gc": "Give the service more heap, or keep and allocate less",
    "dependency": "Raise that service's limit or its client's, or call it less",
    "database_locks": "Spread the writes over more rows, or commit sooner after them",
    "database_statements": "Read the plan of the costliest statement, and check the database's CPU and disk",
    "database_commits": "Commit less often, or give the database's log a faster disk",
    "load_generator": "Give the load generator more users; `loadbook plan` sizes them",
}
_EXPERIMENTS: dict[Name, str] = {
    "request_threads": "As an experiment, repeat the load with more request threads",
    "load_generator": "As an experiment, repeat the load with more users",
}
_LEADS: dict[Ground, str] = {
    "stuck": "Look for a database that stopped answering, a lock or a leak",
    "no_slowdown": "Read the errors and the objective: the cause does not look like load",
    "outside_grew": "Look at the network, any proxy, the accept queue and the load generator's own CPU",
    "rest_grew": "Profile the service under load, to see what it waits for",
}
_TO_COLLECT: dict[Name, str] = {
    "pool": "the pool's metrics",
    "request_threads": "the web server's thread gauges",
    "service_cpu": "the service's runtime metrics",
    "gc": "the service's runtime metrics",
    "dependency": "the HTTP client's timer",
    "database_locks": "the database's statistics",
    "database_statements": "the database's statistics",
    "database_commits": "the database's statistics",
}
_MOST_TO_LIST = 2
"""For more kinds of evidence than this, it is quicker to record them all."""
_LARGER: dict[Name, str] = {"pool": "A larger pool", "request_threads": "More threads"}


def advice(found: Bottleneck) -> str:
    """The remedy for a confirmed cause, and otherwise what would settle it. Empty where all held."""
    if found.resource == "none":
        return ""
    steps = [_first_step(found), _caution(found) if found.confirmed else _to_settle(found) or _caution(found)]
    return " ".join(f"{step}." for step in steps if step)


def _first_step(found: Bottleneck) -> str:
    # More of the cause is no experiment where the folder holds runs with it.
    if sizes := [larger for larger in found.larger if larger.resource == found.resource]:
        step = found.case.heavy.step if found.case else None
        if enough := [larger.size for larger in sizes if step and larger.held and larger.held >= step.load]:
            return f"Use {size_named(found.resource, enough[0])}, which held this load"
        largest = size_named(found.resource, sizes[-1].size)
        return f"Even {largest} did not show that it holds this load, so go beyond that"
    if found.resource == "pool":
        return _about_the_pool(found)
    if found.ground == "short_of_cpu":
        return "Run the load generator on a machine of its own, or on a larger one"
    if found.resource == "service_cpu" and found.case and found.case.heavy.processors.is_bound_to_one_core:
        return "Profile the service, or run more processes: each can use only one core"
    if found.confirmed:
        return _REMEDIES[found.resource]
    return _LEADS.get(found.ground) or _EXPERIMENTS.get(found.resource) or _REMEDIES.get(found.resource, "")


def _about_the_pool(found: Bottleneck) -> str:
    needed, size = found.pool_size_needed, found.case.heavy.of.pool.size if found.case else None
    is_enough = needed is not None and size is not None and needed <= size
    if is_enough and not found.confirmed:
        return "The pool can carry the mean rate, so look for a stall or a peak before enlarging it"
    larger = "a larger pool"
    if needed and not is_enough:
        larger = f"a pool of {needed} instead of {size}" if size else f"a pool of {needed}"
    return f"Shorten the holds, or try {larger}" if found.confirmed else f"As an experiment, try {larger}"


def _caution(found: Bottleneck) -> str:
    if found.second_queue:
        return f"A queue for {CALLED[found.second_queue]} has begun too, so the gain may be small"
    if not found.victims:
        return ""
    larger = " or ".join(_LARGER[name] for name in found.victims).capitalize()
    return f"{larger} {'would' if found.confirmed else 'may'} only lengthen the queue"


def _to_settle(found: Bottleneck) -> str:
    case = found.case
    if not case or found.ground in ("stuck", "no_slowdown"):
        return ""
    suspects = [name for name in _TO_COLLECT if name in (*found.not_ruled_out, found.resource)]
    lacking = list(dict.fromkeys(_TO_COLLECT[name] for name in suspects if name not in case.resources))
    steps = [] if case.light else ["add a run at a third of the load"]
    if lacking:
        steps.append(f"collect {listed(lacking)}" if len(lacking) <= _MOST_TO_LIST else "record with `loadbook record`")
    return f"To settle it, {' and '.join(steps)}" if steps else ""
