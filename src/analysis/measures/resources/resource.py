"""The resources that can limit a service, and what is known of one in one step of load."""

from typing import Literal, NamedTuple

Name = Literal[
    "pool", "request_threads", "service_cpu", "event_loop", "host_cpu", "gc", "dependency",
    "database_locks", "database_statements", "database_commits", "load_generator", "none", "unknown",
]  # fmt: skip
"""What a diagnosis can name. The last three are never measured."""
IN_DATABASE: tuple[Name, ...] = ("database_locks", "database_statements", "database_commits")
PROCESSORS: tuple[Name, ...] = ("service_cpu", "event_loop", "host_cpu", "gc")
"""When one of these is full, every other time stretches."""
ENLARGEABLE: tuple[Name, ...] = ("pool", "request_threads")
UNCOUNTED: tuple[Name, ...] = ("dependency", *IN_DATABASE)
"""Resources whose servers nobody counts. Only their queue shows how busy they are."""
FULL = 0.9
"""A sampled or averaged share of a resource that is always taken comes out a little under 100%."""


class Resource(NamedTuple):
    """One resource in one step. What it lacks, such as a count of servers for a lock, is None."""

    resource: Name
    ms_per_iteration: float | None
    """How long an iteration holds it, waits inside it included."""
    servers: float | None = None
    utilisation: float | None = None
    waiting: float | None = None
    """The mean number of requests that wait for it."""
    limit_per_s: float | None = None
    """N ÷ D, with D net of the wait for a connection."""
    rough: bool = False
    """It rests on a few samples, or on a part of the system that may not be the one meant."""
    detail: str = ""
    """Which one: the costliest statement or callee, an executor or a container."""
    is_inferred: bool = False
    """Nothing gave its size, which is the most that was seen in use while requests queued."""

    @property
    def full(self) -> bool:
        return self.utilisation is not None and self.utilisation >= FULL


def counted(name: Name, servers: float | None, ms: float, per_s: float) -> Resource:
    """A resource with a known number of servers."""
    if not servers:
        return Resource(name, ms)
    return Resource(name, ms, servers, per_s * ms / 1000 / servers, limit_per_s=1000 * servers / ms if ms else None)
