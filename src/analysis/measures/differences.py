"""A counter's raw difference, per series and instance: between two readings, or across a series' points.

A series that a good opening scrape lacks started at zero. A failed scrape is unknown. A decrease or a changed
set of instances voids the difference. Example: 158 before and 247 after is 89; absent before and 6 after is 6.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from math import inf
from statistics import fmean
from typing import NamedTuple

from analysis.gap import Gap
from analysis.phrases import duration, listed
from analysis.readers.sample import Labels
from analysis.session.model import INSTANCE_LABELS, ORIGIN, ReadingPair, Run, Series, Snapshot, instance_of, process_of

Keep = Callable[[Labels], bool]

_MAY_NAME_A_PEER = ("host", "node")


class SeriesGrowth(NamedTuple):
    """A series' growth between two of its points. `whole` is False when they cover only part of the load."""

    amount: float
    interval_s: float
    whole: bool


def across_instances(labels: Labels) -> Labels:
    """The labels that replicas of one series share."""
    return tuple(pair for pair in labels if pair[0] not in INSTANCE_LABELS)


def sides(pair: ReadingPair, what: str) -> tuple[Snapshot, Snapshot] | Gap:
    """Both readings, or why one is missing."""
    if pair.before and pair.after:
        return pair.before, pair.after
    if pair.damaged:
        return next(iter(pair.damaged.values()))
    side = "closing " if pair.before else "opening " if pair.after else ""
    return Gap("absent", f"there is no {side}{what}", pair.sources)


def difference(pair: ReadingPair, metric: str, what: str, keep: Keep | None = None) -> dict[Labels, float] | Gap:
    """The growth of each series of `metric` between the pair's readings, which are called `what`."""
    both = sides(pair, what)
    if isinstance(both, Gap):
        return both
    before, after = (
        {labels: value for labels, value in side.values.get(metric, {}).items() if not keep or keep(labels)}
        for side in both
    )
    if gap := _instances_changed(pair, both, [*before, *after]):
        return gap
    if not (before or after):
        return Gap("absent", f"the {what} does not have it", pair.sources)
    growth = {}
    for labels in before | after:
        opening, closing = before.get(labels, 0.0), after.get(labels)
        if opening is None or closing is None:
            side = "opening" if opening is None else "closing"
            return Gap("unreadable", f"the {side} {what} has lost a value that the other has", pair.sources)
        if closing < opening:
            return Gap("void", f"a counter is lower in the closing {what} than in the opening one", pair.sources)
        growth[labels] = closing - opening
    return growth


def changed_instances(both: tuple[Snapshot, Snapshot]) -> set[Labels]:
    """The processes that answered on one side only. A first error from some `host` is no new process."""
    before, after = (side.instances for side in both)
    stayed = before & after
    return {
        labels
        for labels in before ^ after
        if tuple(tag for tag in labels if tag[0] not in _MAY_NAME_A_PEER) not in stayed
    }


def void_by_change(instances: Collection[Labels], pair: ReadingPair) -> Gap:
    """Why nothing can be differenced across these changed instances."""
    named = listed(instance[0][1] or "one" for instance in sorted(instances))
    verb = "is" if len(instances) == 1 else "are"
    return Gap("void", f"the instances changed: {named} {verb} on one side only", pair.sources)


def _instances_changed(pair: ReadingPair, both: tuple[Snapshot, Snapshot], series: Sequence[Labels]) -> Gap | None:
    wanted = set(map(instance_of, series))
    origins = {dict(instance).get(ORIGIN) for side in both for instance in side.instances}
    for origin, gap in pair.damaged.items():
        # With both of its files lost, nothing says that it was not one of the instances wanted.
        if origin not in origins or any((ORIGIN, origin) in instance for instance in wanted):
            return gap
    changed = wanted & changed_instances(both)
    return void_by_change(changed, pair) if changed else None


def values_of(snapshot: Snapshot | None, metric: str) -> Mapping[Labels, float]:
    """A metric's known values in one reading."""
    series = snapshot.values.get(metric, {}) if snapshot else {}
    return {labels: value for labels, value in series.items() if value is not None}


def series_growth(series: Series, run: Run, *, born_at_zero: bool = False) -> SeriesGrowth | Gap:
    """From the last point before the load to the first ones after it, without reaching into another run.

    A range query repeats the latest scrape, so the second point after the load is the first that surely has all
    of it. Where no point falls between two runs, the points inside the load give a part.
    """
    if not run.load_span_s:
        return Gap("absent", "the run has no times to cut the series to", (series.source,))
    start_s, end_s = run.load_span_s
    end_s = max(end_s, run.ended_s or end_s)
    step_s = series.step_s or 0
    before = series.between(max(run.quiet_from_s, start_s - 2 * step_s), start_s)[-1:]
    inside = [point for point in series.between(start_s, end_s) if start_s < point[0] < end_s]
    after = series.between(end_s, min(run.quiet_until_s, end_s + 2 * step_s))[:2]
    if born_at_zero and series.times_s[0] > start_s:
        before = [(start_s, 0.0)]
    points = [*before, *inside, *after]
    if len(points) < 2:
        reason = f"{series.source} has under two points in or beside the run (its step is {duration(step_s)})"
        return Gap("void" if points or series.times_s[-1] > end_s else "absent", reason, (series.source,))
    if any(later[1] < earlier[1] for earlier, later in pairwise(points)):
        return Gap("void", f"a counter in {series.source} falls during the run", (series.source,))
    if points[-1][0] < min(fmean(run.load_span_s), end_s - 2 * step_s):
        # A service often stops answering because it is in trouble, so its quiet start would flatter the run.
        return Gap("unreadable", f"{series.source} stops in the first half of the load", (series.source,))
    return SeriesGrowth(points[-1][1] - points[0][1], points[-1][0] - points[0][0], bool(before and after))


def watched_span_s(run: Run) -> tuple[float, float]:
    """Its load. A run with no clock has only the series in its own files, and all of them is taken to be of it."""
    return run.load_span_s or (-inf, inf)


def from_one_source(series: Sequence[Series], run: Run) -> list[Series]:
    """The series that reach the run's load. Where several files or exporters show the same one, the most detailed."""
    start_s, end_s = watched_span_s(run)
    best: dict[Labels, tuple[int, Series]] = {}
    for track in sorted(series, key=lambda series: series.labels):
        margin_s = track.step_s or 0
        if points := len(track.between(start_s - margin_s, end_s + margin_s)):
            # Files of the run's own are replicas, even when their labels are alike.
            key = (*track.labels, (ORIGIN, track.source)) if track.source in run.files else track.labels
            if track.metric.startswith("pool.") and (process := process_of(track.labels)):
                key = (("pool", dict(track.labels).get("pool", "")), ("process", process))
            best[key] = max(best.get(key, (0, track)), (points, track), key=lambda scored: scored[0])
    # Replicas are labelled alike. Series with other labels are another export of the same thing.
    exports: dict[tuple[str, ...], list[Series]] = defaultdict(list)
    for _, track in best.values():
        own = (ORIGIN,) if track.source in run.files else ()
        exports[(*own, *(name for name, _ in instance_of(track.labels)))].append(track)

    def detail(export: Sequence[Series]) -> tuple[int, bool]:
        return max(len(series.between(start_s, end_s)) for series in export), export[0].source in run.files

    return max(exports.values(), key=detail, default=[])
