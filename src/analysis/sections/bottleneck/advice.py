"""What to do about a diagnosis. Every chapter takes its advice on pools, threads and users from here."""

from analysis.answers.bottleneck.diagnosis import Ground, Named
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.measures.resources.usage import Name
from analysis.phrases import listed, sentence
from analysis.sections.bottleneck.names import CALLED, all_called

UNSTICK = "Look for a database that stopped answering, a lock or a leak"
_REMEDIES: dict[Named, str] = {
    "pool": "Enlarge the pool, or shorten the holds",
    "request_threads": "Add request threads, or shorten what each does",
    "service_cpu": "Profile the service, or give it more CPU",
    "gc": "Give the JVM more heap, or keep and allocate less",
    "dependency": "Raise that service's limit or its client's, or call it less",
    "database_locks": "Spread the writes over more rows, or hold each lock for less time",
    "database_statements": "Read the plan of the costliest statement, and check the database's CPU and disk",
    "database_commits": "Commit less often, or give the database's log a faster disk",
    "load_generator": "Give the load generator more VUs; `loadbook plan` sizes them",
}
_EXPERIMENTS: dict[Named, str] = {
    "pool": "As an experiment, repeat the load with a larger pool and nothing else changed",
    "request_threads": "As an experiment, repeat the load with more request threads and nothing else changed",
    "load_generator": "As an experiment, repeat the load with more VUs",
}
_LEADS: dict[Ground, str] = {
    "stuck": UNSTICK,
    "no_slowdown": "Read the errors and the objective: the cause does not look like load",
    "outside_grew": "Look at the network, any proxy, the accept queue and the load generator's own CPU",
    "rest_grew": "Take thread dumps under load, to see what the threads wait for",
}
_TO_COLLECT: dict[Name, str] = {
    "pool": "the pool's metrics",
    "request_threads": "the web server's thread gauges",
    "service_cpu": "the JVM's metrics",
    "gc": "the JVM's metrics",
    "dependency": "the HTTP client's timer",
    "database_locks": "the database's statistics",
    "database_statements": "the database's statistics",
    "database_commits": "the database's statistics",
}
_LARGER: dict[Name, str] = {"pool": "a larger pool", "request_threads": "more threads"}


def advice(found: Bottleneck) -> str:
    """The remedy for a confirmed cause, and otherwise what would settle it. Empty where all held."""
    if found.confirmed:
        second = found.second_queue
        caution = f" A queue for {CALLED[second]} has begun too, so the gain may be small." if second else ""
        return f"{_REMEDIES[found.resource]}.{caution}" if found.resource in _REMEDIES else ""
    step = _LEADS.get(found.ground) or _EXPERIMENTS.get(found.resource) or _REMEDIES.get(found.resource)
    return " ".join(f"{one}." for one in (step, _to_settle(found)) if one)


def about_victims(found: Bottleneck) -> str:
    """That enlarging them is no remedy. Empty if there are none."""
    if not found.victims:
        return ""
    victims, larger = all_called(found.victims), listed((_LARGER[name] for name in found.victims), last="or")
    look = "only looks" if found.victims == ("pool",) else "only look"
    if found.confirmed:
        return f"{sentence(victims)} {look} full: {larger} would just lengthen the queue."
    return f"{sentence(victims)} filled up too, but {larger} may just lengthen the queue."


def against_a_larger_pool(found: Bottleneck) -> str:
    """Why a larger pool is no remedy. Empty where it may be one."""
    if not ("pool" in found.victims or (found.confirmed and found.saturated and found.resource != "pool")):
        return ""
    cause = CALLED.get(found.resource, "something that lengthens each hold")
    if found.confirmed:
        return f"The bottleneck is {cause}, so a larger pool would not help"
    return f"The bottleneck seems to be {cause}, so a larger pool may not help"


def about_pool(found: Bottleneck, larger: str = "a larger pool") -> str:
    """Whether to enlarge a pool that was full."""
    if found.resource == "pool" and found.confirmed:
        return f"The pool is the bottleneck: shorten the holds, or try {larger}"
    return against_a_larger_pool(found) or f"Shorten the holds or, as an experiment, try {larger}"


def _to_settle(found: Bottleneck) -> str:
    case = found.case
    if not case or found.ground in ("stuck", "no_slowdown"):
        return ""
    measured = case.heavy.resources.keys() | case.whole.resources.keys()
    suspects = [name for name in _TO_COLLECT if name in (*found.not_ruled_out, found.resource)]
    lacking = list(dict.fromkeys(_TO_COLLECT[name] for name in suspects if name not in measured))
    steps = [
        *([] if case.light else ["add a run at a third of the load"]),
        *([f"collect {listed(lacking)}" if len(lacking) < 4 else "record with `loadbook record`"] if lacking else []),
    ]
    return f"To settle it, {' and '.join(steps)}" if steps else ""
