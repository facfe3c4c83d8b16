"""The heap as a stock: whether what survives collection grows under load, and how long the room would last."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from statistics import fmean, linear_regression
from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.differences import Keep, difference, values_of
from analysis.measures.growth import series_for, setting
from analysis.measures.resources.pauses import GcLog, gc_logs
from analysis.measures.runs import MeasuredRun
from analysis.measures.steps import throughput_of
from analysis.readers.sample import Labels
from analysis.session.model import Run, Series, Snapshot, instance_of

_OLD = re.compile(r"Old|Tenured|^ZHeap$|^Shenandoah$")
_FULL_COLLECTION = re.compile(r"major GC|Old Generation|MarkSweep")
_SHORTEST_S = 60
"""A shorter load shows the heap's warm-up, and not a leak."""
_PARTS = 4
"""Three rises in a row are seldom chance, and each part is still long enough for a collection."""
_MIN_ROOM_SHARE = 0.02
"""Growth that takes less of the room that there was is not worth a warning."""
_MIN_ROOM_SHARE_OF_TWO_SCRAPES = 0.5
"""Two points show no trend, so they count only where one more such run would fill the heap."""
_MIN_LATE_GROWTH_SHARE = 0.25
"""The last part's growth against the mean: a cache that has filled is no leak."""
_CRAMPED_SHARE = 0.8
"""A JVM enlarges a heap that a full collection leaves over 60% full. One left this full could not be enlarged."""


class HeapGrowth(NamedTuple):
    """A floor that rises 1 MiB a second, 60 MiB under its limit, has a minute left."""

    run: str
    from_bytes: float
    to_bytes: float
    bytes_per_s: float
    limit_bytes: float | None
    """None where a log gives only the heap's size, which may yet grow."""
    source: str
    after_full_collections: bool
    """Only a full collection shows that what is kept is still referred to."""
    bytes_per_iteration: float | None = None

    @property
    def lasts_s(self) -> float:
        return max(0, self.limit_bytes - self.to_bytes) / self.bytes_per_s if self.limit_bytes else inf


def heap_growth(run: MeasuredRun) -> HeapGrowth | None:
    """The heap that would run out first: by series and logs, else by the scrapes around the run."""
    growing = list(_over_time(run.evidence)) or _between_scrapes(run.evidence)
    heap = min(growing, key=lambda heap: (not heap.after_full_collections, heap.lasts_s), default=None)
    per_s = throughput_of(run)
    return heap._replace(bytes_per_iteration=heap.bytes_per_s / per_s) if heap and per_s else heap


def _over_time(run: Run) -> Iterator[HeapGrowth]:
    """The heaps whose floor rose through a long load: each JVM's old generation, and each log's after its pauses."""
    span_s = run.load_span_s
    if not span_s or span_s[1] - span_s[0] < _SHORTEST_S:
        return
    limits = _old_limits(run)
    for used in series_for(run, "memory.used_bytes", _is_old):
        limit = limits.get(instance_of(used.labels), max(limits.values(), default=0))
        if limit > 0 and (rise := _rise([used], span_s, limit)):
            yield HeapGrowth(run.id, *rise, limit, used.source, after_full_collections=False)
    for log in gc_logs(run):
        size_bytes, after_any = _highest(log, "gc.heap_size_bytes"), log.series_of("gc.heap_after_bytes")
        after_full = [series for series in after_any if ("kind", "full") in series.labels]
        is_cramped = any(live >= _CRAMPED_SHARE * size_bytes for own in after_full for _, live in own.between(*span_s))
        limit_bytes = _highest(log, "gc.heap_max_bytes") or (size_bytes if is_cramped else None)
        if rise := _rise(after_full, span_s, limit_bytes or size_bytes):
            yield HeapGrowth(run.id, *rise, limit_bytes, log.sources[-1], after_full_collections=True)
        if not limits and (rise := _rise(after_any, span_s, limit_bytes or size_bytes)):
            yield HeapGrowth(run.id, *rise, limit_bytes, log.sources[-1], after_full_collections=False)


def _rise(heap: Sequence[Series], span_s: tuple[float, float], size_bytes: float) -> tuple[float, float, float] | None:
    """The first and last of the lowest values in each part of the span, and their slope, if each part's was higher."""
    start_s, part_s = span_s[0], (span_s[1] - span_s[0]) / _PARTS
    floors = [inf] * _PARTS
    for time_s, value in (point for series in heap for point in series.between(*span_s)):
        part = min(_PARTS - 1, int((time_s - start_s) / part_s))
        floors[part] = min(floors[part], value)
    rises = [later - earlier for earlier, later in pairwise(floors)]
    if inf in floors or min(rises) <= 0 or rises[-1] < _MIN_LATE_GROWTH_SHARE * fmean(rises):
        return None
    slope = linear_regression(range(_PARTS), floors).slope / part_s
    return (floors[0], floors[-1], slope) if sum(rises) >= _MIN_ROOM_SHARE * (size_bytes - floors[0]) else None


def _highest(log: GcLog, metric: str) -> float:
    return max((value for series in log.series_of(metric) for value in series.values if value), default=0)


def _between_scrapes(run: Run) -> Iterator[HeapGrowth]:
    """The old generations in which collections left much more at the run's end than at its start."""
    scrapes = run.pair("scrape")
    paused_ms = difference(scrapes, "gc.paused_ms", "scrape")
    is_void = isinstance(paused_ms, Gap) and paused_ms.state == "void"
    if is_void or not (scrapes.before and scrapes.after and run.window):
        return
    if values_of(scrapes.before, "process.start_s") != values_of(scrapes.after, "process.start_s"):
        return
    fully_collected = {
        instance_of(labels)
        for labels, ms in ({} if isinstance(paused_ms, Gap) else paused_ms).items()
        if ms and any(_FULL_COLLECTION.search(value) for _, value in labels)
    }
    opening, limits, source = _live_bytes(scrapes.before), _old_limits(run), scrapes.after.sources[0]
    # Before its first collection a JVM reports nothing as live, and all that it holds may be.
    held = _by_process(values_of(scrapes.before, "memory.used_bytes"), _is_old)
    for process, to_bytes in _live_bytes(scrapes.after).items():
        from_bytes, limit_bytes = opening.get(process) or held.get(process), limits.get(process, 0)
        if from_bytes is None or not from_bytes < to_bytes <= limit_bytes:
            continue
        if to_bytes - from_bytes >= _MIN_ROOM_SHARE_OF_TWO_SCRAPES * (limit_bytes - from_bytes):
            slope, is_full = (to_bytes - from_bytes) / run.window.length_s, process in fully_collected
            yield HeapGrowth(run.id, from_bytes, to_bytes, slope, limit_bytes, source, is_full)


def _live_bytes(scrape: Snapshot) -> dict[Labels, float]:
    by_area = _by_process(values_of(scrape, "memory.live_bytes"), _is_old)
    return by_area | _by_process(values_of(scrape, "gc.live_bytes"))


def _old_limits(run: Run) -> dict[Labels, float]:
    return _by_process(setting(run, "gc.live_max_bytes")) | _by_process(setting(run, "memory.max_bytes", _is_old))


def _by_process(values: Mapping[Labels, float], keep: Keep | None = None) -> dict[Labels, float]:
    return {instance_of(labels): value for labels, value in values.items() if not keep or keep(labels)}


def _is_old(labels: Labels) -> bool:
    return any(_OLD.search(value) for name, value in labels if name in ("id", "pool", "jvm_memory_pool_name"))
