"""What the metrics of Go, Node and Python services mean: by a library's own name, else by the words in a name.

Unlike the vocabulary's, these series keep their names. `session.evidence.meanings` reads them a second time as ours.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Quantity = Literal[
    "pool.size", "pool.active", "pool.open", "pool.idle", "pool.pending", "pool.hold", "pool.acquire",
    "server.duration", "server.in_flight", "client.duration", "threads.busy", "threads.size", "loop.lag",
]  # fmt: skip
"""What the manifest may say that a metric is."""
POOL_LABELS = ("pool", "pool_name", "db_name", "alias")
HOST_CPU_S = "node_cpu_seconds_total"
"""node_exporter's, by `cpu` and `mode`."""
LOOP_TIMER_MS = 10
"""How often Node's monitor of the event loop is due by default. An idle loop shows this as its lag."""

_TIMERS = {
    "pool.hold": ("pool.hold_ms_sum", "pool.hold_count"),
    "pool.acquire": ("pool.acquire_ms_sum", "pool.acquire_count"),
    "server.duration": ("server.ms_sum", "server.count"),
    "client.duration": ("client.ms_sum", "client.count"),
}
_MS = {"seconds": 1000, "s": 1000, "milliseconds": 1, "millis": 1, "ms": 1, "microseconds": 1e-3, "us": 1e-3}


class Sense(NamedTuple):
    """A metric of ours, and the factor to its unit."""

    metric: str
    factor: float = 1
    is_guessed: bool = False


_STANDARD = {
    # client_golang's DBStats and Go collectors. database/sql times the waits, and never the holds.
    "go_sql_max_open_connections": Sense("pool.size"),
    "go_sql_in_use_connections": Sense("pool.active"),
    "go_sql_wait_duration_seconds_total": Sense("pool.acquire_ms_sum", 1000),
    "go_gc_duration_seconds_sum": Sense("gc.paused_ms", 1000),
    "go_sched_gomaxprocs_threads": Sense("process.cores"),
    # prom-client's defaults.
    "nodejs_eventloop_lag_mean_seconds": Sense("loop.lag_ms", 1000),
    "nodejs_eventloop_lag_min_seconds": Sense("loop.least_lag_ms", 1000),
    "nodejs_gc_duration_seconds_sum": Sense("gc.paused_ms", 1000),
    "nodejs_version_info": Sense("process.single_core"),
    # prometheus_client's, and the keys of psycopg's `get_stats()`.
    "python_info": Sense("process.single_core"),
    "psycopg_pool_max": Sense("pool.size"),
    "psycopg_pool_size": Sense("pool.open"),
    "psycopg_pool_available": Sense("pool.idle"),
    "psycopg_requests_waiting": Sense("pool.pending"),
    "psycopg_requests_num": Sense("pool.hold_count"),
    "psycopg_usage_ms": Sense("pool.hold_ms_sum"),
    "psycopg_requests_wait_ms": Sense("pool.acquire_ms_sum"),
    # OpenTelemetry's conventions for runtimes and HTTP.
    "nodejs_eventloop_delay_mean_seconds": Sense("loop.lag_ms", 1000),
    "nodejs_eventloop_delay_min_seconds": Sense("loop.least_lag_ms", 1000),
    "nodejs_eventloop_utilization": Sense("loop.busy_share"),
    "nodejs_eventloop_utilization_ratio": Sense("loop.busy_share"),
    "v8js_gc_duration_seconds_sum": Sense("gc.paused_ms", 1000),
    "go_processor_limit": Sense("process.cores"),
    "http_server_active_requests": Sense("server.in_flight"),
}

_A_POOL = re.compile(r"pool|(?:\b(?:db|sql|database|pg)\b.*\b(?:conn|conns|connections?|clients)\b)")
_ANOTHER_POOL = re.compile(r"\b(?:thread|worker|executor|redis|http|buffer|memory|mem|jvm|bytes|stat|settings)s?\b")
# The first that fits takes a name, so `max idle` is no size and `waiting count` no timer.
_POOL_GAUGES: dict[Quantity | None, str] = {
    None: r"\b(min|overflow|closed|created|errors?|timeouts?|lifetime|max idle|bucket|sum|seconds|ms)\b",
    "pool.pending": r"\b(waiting|waiters|pending|queued?)\b",
    "pool.size": r"\b(max|maximum|limit|capacity)\b",
    "pool.active": r"\b(in ?use|checked ?out|active|busy|used|acquired|borrowed)\b",
    "pool.idle": r"\b(idle|checked ?in|available|free)\b",
    "pool.open": r"\b(total \w+|(connections|conns|clients|pool) total|open|size|connections$|clients$)\b",
}
_POOL_TIMERS: dict[Quantity, str] = {
    "pool.acquire": r"\b(wait|acquire|acquisition)\b",
    "pool.hold": r"\b(held|hold|usage|use|checked ?out)\b",
}
_A_CALL = re.compile(r"\b(client|outgoing|outbound|upstream|downstream|external)\b")
_EXPORTER = re.compile(r"_exporter_|^(?:node_cpu_seconds_total|(?:pg|redis)_up|(?:cadvisor|prometheus)_\w+_info)$")


def is_an_exporters(metric: str) -> bool:
    """Whether only an exporter has it. The runtime's metrics beside it are then the exporter's own."""
    return bool(_EXPORTER.search(metric))


@lru_cache(2**14)
def sense_of(metric: str) -> Sense | None:
    """What a name says by itself: `app_pool_checked_out` is guessed to be `pool.active`."""
    name = metric.replace("psycopg_pool_pool_", "psycopg_pool_")
    if standard := _STANDARD.get(name) or _STANDARD.get(name.removesuffix("_total").replace("_pool_", "_")):
        return standard
    quantity = None if "." in metric else quantity_by_words(metric)
    sense = quantity and sense_as(metric, quantity)
    return sense._replace(is_guessed=True) if sense else None


def quantity_by_words(metric: str) -> Quantity | None:
    words = family_of(metric).lower().replace("_", " ")
    is_timed = _unit_ms(metric) is not None
    if _A_POOL.search(words) and not _ANOTHER_POOL.search(words):
        if is_timed:
            return next((quantity for quantity, hint in _POOL_TIMERS.items() if re.search(hint, words)), None)
        words = metric.lower().replace("_", " ")
        return next((quantity for quantity, hint in _POOL_GAUGES.items() if re.search(hint, words)), None)
    if metric.startswith("promhttp_") or not re.search(r"\b(http|requests?)\b", words):
        return None
    if is_timed and re.search(r"\b(duration|latency|response time|processing)\b", words):
        return "client.duration" if _A_CALL.search(words) else "server.duration"
    return "server.in_flight" if re.search(r"\bin ?(flight|progress)$", words) and not _A_CALL.search(words) else None


def sense_as(metric: str, quantity: Quantity) -> Sense | None:
    """One series of a family that is known to be `quantity`. A time whose name has no unit is in seconds."""
    factor = _unit_ms(metric) or _MS["seconds"]
    if quantity not in _TIMERS:
        return Sense("loop.lag_ms", factor) if quantity == "loop.lag" else Sense(quantity)
    total, count = _TIMERS[quantity]
    if metric.endswith(("_sum", "_total")):
        return Sense(total, factor)
    return Sense(count) if metric.endswith("_count") else None


def family_of(metric: str) -> str:
    """A timer's name without the ending of one of its series."""
    return re.sub(r"_(sum|count|total|bucket|created)$", "", metric)


def _unit_ms(metric: str) -> float | None:
    return _MS.get(family_of(metric).rpartition("_")[2])
