"""What a metric's name says of its values."""

import re
from collections.abc import Collection
from typing import NamedTuple

from analysis.readers.metrics.conventions import sense_of
from analysis.readers.parsing.table_units import unit_in
from analysis.readers.sample import Kind
from analysis.readers.system.usage import USAGE_METRICS
from analysis.readers.vocabulary import VOCABULARY, is_ours

LIMITS = {
    "pool.active": "pool.size",
    "threads.busy": "threads.size",
    "memory.used_bytes": "memory.max_bytes",
    "gc.live_bytes": "gc.live_max_bytes",
    "container.rss_bytes": "container.memory_limit_bytes",
    "disk.used_bytes": "disk.size_bytes",
}
"""For a gauge, the one that is its ceiling."""

_UNITS = {"seconds": "s", "milliseconds": "ms", "ratio": "share"} | {
    unit: unit for unit in ("s", "ms", "us", "bytes", "cores", "share")
}
_RUNNING_TOTAL = ("_total", "_sum")
"""Prometheus' endings for a counter. `_count` is one only beside a `_sum`: there is also `system_cpu_count`."""


class Meaning(NamedTuple):
    """None is what the name does not say."""

    subject: str | None
    quantity: str
    unit: str | None
    kind: Kind | None


def meaning_of(metric: str, others: Collection[str], declared: Kind | None = None) -> Meaning:
    """`pool.hold_ms_sum` is the pool's `hold_ms_sum`, a counter of ms. `others` are the metrics seen with it."""
    subject, quantity = metric.split(".", 1) if is_ours(metric) else (None, metric)
    if (sense := sense_of(metric)) and not sense.is_guessed:
        subject = sense.metric.partition(".")[0]
    stem = re.sub(r"_(total|sum)$", "", quantity)
    # In `bytes_per_s`, the last word is not the unit.
    unit = None if "_per_" in stem else _UNITS.get(stem.rpartition("_")[2])
    if not unit and not subject and (stated := unit_in(stem)):
        unit = stated[0]
    return Meaning(subject, quantity, unit, declared or _kind(metric, others))


def _kind(metric: str, others: Collection[str]) -> Kind | None:
    if metric in USAGE_METRICS:
        return "gauge"
    if metric in VOCABULARY:
        names = VOCABULARY[metric]
        is_counter = any(name.endswith((*_RUNNING_TOTAL, "_seconds_count")) for name in names)
        return "counter" if is_counter else "gauge" if names or metric.startswith("queue.") else None
    if metric.endswith("_bucket"):
        return "histogram"
    if metric.endswith(_RUNNING_TOTAL) and not is_ours(metric):
        return "counter"
    return "counter" if metric.endswith("_count") and f"{metric.removesuffix('count')}sum" in others else None
