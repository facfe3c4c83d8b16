"""The requests that a service gets from its own monitoring."""

import re
from functools import lru_cache

from analysis.readers.sample import Labels

_ROUTE_LABELS = ("uri", "http_route", "route", "path", "handler", "endpoint")
_PROBE = re.compile(r"/actuator(/.*)?|/(metrics|healthz?|livez|readyz)(/(live|ready|liveness|readiness))?/?")


@lru_cache(2**12)
def is_probe(labels: Labels) -> bool:
    """Whether a series counts the requests of monitoring, such as health checks and scrapes."""
    return any(name in _ROUTE_LABELS and _PROBE.fullmatch(value) for name, value in labels)
