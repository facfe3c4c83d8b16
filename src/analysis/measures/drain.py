"""One queue after one run: its peak, how fast it fell, and when it was empty."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, NamedTuple

from analysis.grouping import grouped
from analysis.measures.differences import across_instances
from analysis.readers.sample import Labels
from analysis.session.model import Run, Series

Kind = Literal["backlog", "lag"]
Point = tuple[float, float]

_KINDS: dict[str, Kind] = {"queue.backlog": "backlog", "queue.lag": "lag"}
_TOTAL = re.compile(r"(?i)(total|sum|all)(_(pending|backlog))?|(pending|backlog)_(total|sum|all)")
_TEARDOWN_S = 5
"""A generator needs a few seconds to end. A longer tail is the script's teardown, during which the queue drains."""
_FRESH_STEPS = 0.9
"""A sample speaks for its part until the next one is due."""


@dataclass(frozen=True)
class Drain:
    """Times are seconds from the end of the load; None means that zero was never seen, or the run has no end time.

    A backlog of 40, 0, 12, 0 at 10, 20, 30 and 40 s first reached zero at 20 s, and settled at 40 s.
    """

    run: str
    queue: str
    kind: Kind
    peak: float
    last: float
    drain_per_s: float | None
    """From its highest point after the load to the next zero, or to its last sample."""
    first_zero_s: float | None
    settled_s: float | None
    """The zero after the last rebound."""
    confirmed: bool
    """A later sample was zero too."""
    last_busy_s: float | None
    cleared_in_s: float | None
    """From its first sample to the settled zero."""
    load_ended_s: float | None
    points: tuple[Point, ...] = field(repr=False)
    """In Unix seconds, from the start of the run to the start of the next."""
    source: str = ""
    markers: int = 0
    """The partitions that came to rest at a lag of 1, which was taken as zero."""

    @property
    def unfinished(self) -> bool:
        """No lasting zero is on record. One from within the load says nothing of its end."""
        return self.cleared_in_s is None

    @property
    def rebounded_from_s(self) -> float | None:
        """The first zero, if it did not last."""
        return None if self.first_zero_s == self.settled_s else self.first_zero_s

    @property
    def took_s(self) -> float:
        """Until it was seen settled, else until it was last seen. Zero if it was never seen busy after the load."""
        if self.load_ended_s is None:
            return self.points[-1][0] - self.points[0][0] if self.cleared_in_s is None else self.cleared_in_s
        if self.last_busy_s is None:
            return 0.0
        return self.last_busy_s if self.settled_s is None else self.settled_s


class Sampled(NamedTuple):
    """A run's queues."""

    drains: list[Drain]
    unknown: dict[str, str]
    """The name and file of each one that was sampled, but never with every part known."""


def queues_of(run: Run) -> Sampled:
    """The backlogs of one file are added up, as are the partitions of one consumer group."""
    sampled = Sampled([], {})
    queues = grouped((_queue_of(series), series) for series in run.series if series.metric in _KINDS)
    for (kind, source, group), own in queues.items():
        name, parts = _name(kind, group), _without_parts_of_a_total(own)
        times_s = _times_s(parts, run)
        marked = [part for part in parts if times_s and _rests_on_a_marker(part, times_s)]
        if points := _summed([_without_marker(part) if part in marked else part for part in parts], times_s):
            drain = _drain(run, kind, name, source, points)
            sampled.drains.append(replace(drain, markers=len({part_of(part.labels) for part in marked})))
        elif times_s:
            sampled.unknown[name] = source
    return sampled


def part_of(labels: Labels) -> Labels:
    """The labels that say which part of a queue this is. A partition is the same whoever scraped it."""
    if "partition" in dict(labels):
        return tuple(pair for pair in labels if pair[0] in ("group", "topic", "partition") or "cluster" in pair[0])
    return across_instances(labels)


def _rests_on_a_marker(series: Series, times_s: Sequence[float]) -> bool:
    """Whether a partition's lag ends at 1 and stays there. A transaction's marker takes an offset that none reads."""
    last = series.between(times_s[0], times_s[-1])[-2:] if "partition" in dict(series.labels) else []
    return [lag for _, lag in last] == [1, 1]


def _without_marker(series: Series) -> Series:
    return replace(series, values=tuple(0.0 if lag == 1 else lag for lag in series.values))


def _queue_of(series: Series) -> tuple[Kind, str, str]:
    """Its kind, its file and its consumer group."""
    return _KINDS[series.metric], series.source, dict(series.labels).get("group", "")


def _without_parts_of_a_total(parts: list[Series]) -> list[Series]:
    """A file that has its own total of the backlogs would count each twice."""
    totals = [part for part in parts if _TOTAL.fullmatch(dict(part.labels).get("queue", ""))]
    return totals if len(totals) == 1 else parts


def _name(kind: Kind, group: str) -> str:
    if kind == "backlog":
        return "backlog"
    return "consumer lag" if group.lower() in ("", "lag") else f"lag of {group}"


def _times_s(parts: Sequence[Series], run: Run) -> list[float]:
    start_s = -inf if run.started_s is None else run.started_s
    own = (
        part.times_s[bisect_left(part.times_s, start_s) : bisect_left(part.times_s, run.quiet_until_s)]
        for part in parts
    )
    return sorted(set().union(*own))


def _summed(parts: Sequence[Series], times_s: Sequence[float]) -> list[Point]:
    """A sum with an unknown part is unknown, never the rest of it."""
    replicas = grouped((part_of(series.labels), series) for series in parts)
    columns = [_depths(alike, times_s) for alike in replicas.values()]
    moments = zip(times_s, zip(*columns, strict=True), strict=True)
    return [(time_s, float(sum(depths))) for time_s, depths in moments if None not in depths]


def _depths(replicas: Sequence[Series], times_s: Sequence[float]) -> Sequence[float | None]:
    first = bisect_left(replicas[0].times_s, times_s[0]) if times_s else 0
    part = slice(first, first + len(times_s))
    if len(replicas) == 1 and replicas[0].times_s[part] == tuple(times_s):  # the usual case, and much faster
        return [value and max(0.0, value) for value in replicas[0].values[part]]
    return [_depth(replicas, time_s) for time_s in times_s]


def _depth(replicas: Sequence[Series], time_s: float) -> float | None:
    """One partition or queue at one moment. Before its first sample it does not exist yet."""
    fresh, stale = [], []
    for series in replicas:
        if (latest := bisect_right(series.times_s, time_s) - 1) >= 0:
            is_fresh = time_s - series.times_s[latest] <= _FRESH_STEPS * (series.step_s or 0)
            ended_empty = latest + 1 == len(series.values) and series.values[latest] == 0
            if is_fresh:
                fresh.append(series.values[latest])
            elif not ended_empty:
                stale.append(series)
    if None in fresh or (stale and not fresh):
        return None
    depths = [max(0.0, value or 0) for value in fresh]
    # Two exporters of one partition's lag see the same messages.
    return max(depths, default=0.0) if replicas[0].metric == "queue.lag" else sum(depths)


def _load_ended_s(run: Run) -> float | None:
    """When the generator ended, unless raw samples show that a long teardown came between."""
    if not run.load_span_s or run.ended_s is None:
        return run.load_span_s[1] if run.load_span_s else run.ended_s
    return run.load_span_s[1] if run.ended_s - run.load_span_s[1] > _TEARDOWN_S else run.ended_s


def _drain(run: Run, kind: Kind, name: str, source: str, points: Sequence[Point]) -> Drain:
    end_s = _load_ended_s(run)
    after = [point for point in points if end_s is None or point[0] >= end_s]
    busy_s = [time_s for time_s, value in after if value]
    zeros_s = [time_s for time_s, value in after if not value]
    settled_s = [time_s for time_s in zeros_s if not busy_s or time_s > busy_s[-1]]

    def since_end(times_s: Sequence[float]) -> float | None:
        return times_s[0] - end_s if times_s and end_s is not None else None

    return Drain(
        run=run.id,
        queue=name,
        kind=kind,
        peak=max(value for _, value in points),
        last=points[-1][1],
        drain_per_s=_drain_per_s(after),
        first_zero_s=since_end(zeros_s),
        settled_s=since_end(settled_s),
        confirmed=len(settled_s) > 1,
        last_busy_s=since_end(busy_s[-1:]),
        cleared_in_s=settled_s[0] - points[0][0] if settled_s else None,
        load_ended_s=end_s,
        points=tuple(points),
        source=source,
    )


def _drain_per_s(points: Sequence[Point]) -> float | None:
    top_s, top = max(points, key=lambda point: point[1], default=(0, 0))
    later = [point for point in points if point[0] > top_s]
    if not (top and later):
        return None
    bottom_s, bottom = next((point for point in later if not point[1]), later[-1])
    return (top - bottom) / (bottom_s - top_s)
