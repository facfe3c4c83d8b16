"""What each statement's totals grew by in a run, from two lists or from an exporter's series.

A statement that the opening list lacks is new, or was below the list's cut. It counts from zero only if the run had
the time for it. Otherwise it is unknown, which costs that statement and not the list.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.differences import series_growth, sides, values_of
from analysis.measures.growth import series_for
from analysis.readers.databases.statements import CALLS, TIME_MS
from analysis.readers.sample import Labels
from analysis.session.model import Run, Series, Snapshot

_FULL_LIST = 1000
"""A list this long was not cut by a LIMIT. What leaves it was evicted, and was little used."""
_MAX_WRAPPED_SHARE = 0.01
"""Of a timer's range. No run adds more, so a fall that would need more is a reset."""
_STEPS_TO_SHOW = 2
"""A range query repeats the latest scrape, so a new series may be this many steps old at its first point."""


class Added(NamedTuple):
    calls: float
    time_ms: float


class Unknown(NamedTuple):
    """A statement whose growth the evidence does not give, with the time that it may have taken."""

    possible_ms: float


Grown = Mapping[Labels, Added | Unknown]


class _Opening(NamedTuple):
    """What decides whether a statement that the opening list lacks was new."""

    least_ms: float
    """The smallest total listed. One that fell below a cut by time had less."""
    at_once: float
    """The requests under way on average, and so the statements that they could have been running."""

    def rules_out_new(self, time_ms: float, unseen_s: float) -> bool:
        """Whether a total first seen after `unseen_s` is too much for that time, or could hide below a high cut."""
        return time_ms > self.at_once * 1000 * unseen_s or min(time_ms, self.least_ms) > 1000 * unseen_s


def statement_growth(run: Run, request_ms: float | None) -> Grown | Gap:
    """Each statement's growth. `request_ms` is the time that all of the run's requests took together."""
    pair, called = run.pair("statements"), run.engine.terms.statement_list
    at_once = max(1, request_ms / 1000 / run.window.length_s) if request_ms and run.window else inf
    both = sides(pair, f"reading of {called}")
    if not isinstance(both, Gap):
        return next(iter(pair.damaged.values()), None) or _between_lists(run, *both, at_once)
    if both.state != "void" and (calls := series_for(run, CALLS)):
        return _across_series(run, calls, at_once)
    return both._replace(reason=f"{both.reason}. Save it before and after each run") if both.state == "absent" else both


def _between_lists(run: Run, before: Snapshot, after: Snapshot, at_once: float) -> Grown | Gap:
    old, new = _totals(before), _totals(after)
    kept = {labels: added for labels in old.keys() & new.keys() if (added := _added(old[labels], new[labels], run))}
    # A list of the top statements keeps its length, and loses only those that are below its new cut.
    cut_ms = min((totals.time_ms for totals in new.values()), default=0)
    left = {labels: Unknown(cut_ms - old[labels].time_ms) for labels in old.keys() - new.keys()}
    overtaken = {labels: gone for labels, gone in left.items() if gone.possible_ms >= 0 and len(new) == len(old)}
    is_explained = len(kept) + len(overtaken) == len(old) or len(new) >= _FULL_LIST
    if not is_explained or len(kept) < len(old) / 2:
        called = run.engine.terms.statement_list
        reason = f"statements left {called} or their counts fell, as after a reset or with a LIMIT. Save all of it"
        return Gap("void", reason, run.pair("statements").sources)
    opening = _Opening(min((totals.time_ms for totals in old.values()), default=0), at_once)
    # Nothing was cut from a list that was empty.
    unseen_s = run.window.length_s if run.window and old else inf
    return overtaken | {
        labels: kept.get(labels)
        or (Unknown(totals.time_ms) if opening.rules_out_new(totals.time_ms, unseen_s) else totals)
        for labels, totals in new.items()
    }


def _totals(listed: Snapshot) -> dict[Labels, Added]:
    times_ms = values_of(listed, TIME_MS)
    return {
        labels: Added(calls, times_ms[labels])
        for labels, calls in values_of(listed, CALLS).items()
        if labels in times_ms
    }


def _added(old: Added, new: Added, run: Run) -> Added | None:
    """A counter never falls, unless it was reset or is a timer that wrapped round."""
    time_ms, range_ms = new.time_ms - old.time_ms, run.engine.timer_range_ms
    if time_ms < 0 and range_ms and time_ms + range_ms < _MAX_WRAPPED_SHARE * range_ms:
        time_ms += range_ms
    return Added(new.calls - old.calls, time_ms) if new.calls >= old.calls and time_ms >= 0 else None


def _across_series(run: Run, calls: Sequence[Series], at_once: float) -> Grown | Gap:
    """An exporter lists only the top statements, so series come and go."""
    timers = {series.labels: series for series in series_for(run, TIME_MS)}
    listed = [(series, timers[series.labels]) for series in calls if series.labels in timers]
    whole = {timer.labels: added for counter, timer in listed if (added := _over_the_load(counter, timer, run))}
    if not (whole and run.load_span_s):
        gaps = (gap for series in calls if isinstance(gap := series_growth(series, run), Gap))
        reason = f"the export of {run.engine.terms.statement_list} covers only part of the load"
        return next(gaps, Gap("absent", reason, (calls[0].source,)))
    start_s, end_s = run.load_span_s
    opening = _Opening(min(timers[labels].between(-inf, start_s)[-1][1] for labels in whole), at_once)
    grown: dict[Labels, Added | Unknown] = dict(whole)
    for counter, timer in (pair for pair in listed if pair[1].labels not in whole):
        unseen_s, first_ms = _STEPS_TO_SHOW * (timer.step_s or end_s - start_s), timer.values[0] or 0
        came_late = timer.times_s[0] > start_s
        is_new = came_late and not opening.rules_out_new(first_ms, unseen_s)
        added = _over_the_load(counter, timer, run, born_at_zero=True) if is_new else None
        grown[timer.labels] = added or Unknown(_at_its_pace_ms(timer, start_s, end_s))
    return grown


def _over_the_load(counter: Series, timer: Series, run: Run, *, born_at_zero: bool = False) -> Added | None:
    calls, time = (series_growth(series, run, born_at_zero=born_at_zero) for series in (counter, timer))
    if isinstance(calls, Gap) or isinstance(time, Gap) or not (calls.whole and time.whole):
        return None
    return Added(calls.amount, time.amount)


def _at_its_pace_ms(timer: Series, start_s: float, end_s: float) -> float:
    """What it would have added over the load, at the pace of the points that it has. A lone point gives its total."""
    margin_s = timer.step_s or 0
    points = timer.between(start_s - margin_s, end_s + margin_s)
    if len(points) < 2:
        return points[0][1] if points else 0
    seen_ms = sum(new - old if new >= old else new for (_, old), (_, new) in pairwise(points))
    return seen_ms * (end_s - start_s) / (points[-1][0] - points[0][0])
