"""What sentences call each resource and each step."""

from collections.abc import Iterable

from analysis.answers.bottleneck.figures import Bottleneck
from analysis.measures.resources.resource import IN_DATABASE, Name
from analysis.measures.resources.usage import Usage
from analysis.phrases import counted, listed, number

CALLED: dict[Name, str] = {
    "pool": "the connection pool",
    "request_threads": "the request threads",
    "service_cpu": "the service's CPU",
    "event_loop": "the event loop",
    "host_cpu": "the host's CPU",
    "gc": "garbage collection",
    "dependency": "a downstream service",
    "database_locks": "database locks",
    "database_statements": "database statements",
    "database_commits": "database commits",
    "load_generator": "the load generator",
}
_LONGEST_TEXT = 120


def called(found: Bottleneck) -> str:
    """The cause, as exactly as it is known."""
    return "row locks" if found.waits_for_rows else CALLED[found.resource]


def all_called(names: Iterable[Name], last: str = "and") -> str:
    """`the connection pool and database locks, statements and commits`."""
    names = list(names)
    in_database = [name.removeprefix("database_") for name in names if name in IN_DATABASE]
    others = [CALLED[name] for name in names if name not in IN_DATABASE]
    return listed([*others, *([f"database {listed(in_database, last=last)}"] if in_database else [])], 8, last)


def limit_told(name: Name) -> str:
    return "keeping up" if name == "none" else f"limited by {CALLED.get(name, 'something that was not measured')}"


def step_named(usage: Usage) -> str:
    """`run heavy`, or `run steps at 45 users`."""
    return f"run {usage.of.id} at {load_named(usage)}" if usage.is_stage else f"run {usage.of.id}"


def load_named(usage: Usage) -> str:
    """`45 users`, `70/s`, or the run where its load is unknown."""
    if not usage.step:
        return usage.of.id
    return counted(usage.step.load, "user") if usage.of.workload.model == "closed" else f"{number(usage.step.load)}/s"


def size_named(resource: Name, size: float) -> str:
    return f"a pool of {number(size)}" if resource == "pool" else counted(size, "thread")


def quoted(text: str) -> str:
    """A statement or a callee, short enough for a sentence."""
    text = " ".join(text.replace("`", "").split())
    return f"`{text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + '…'}`"
