"""Episodes: stretches in which latency or errors left their usual band at that load.

Three laws keep other things from passing for one. Latency does not fall as load rises, so what is usual at a load is
no worse than what a heavier load gave. An episode starts from calm, which a warm-up does not. And where the load
changes, calm returns at that load, which it does not after an overload.
"""

from collections.abc import Iterator
from math import comb, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]

_MIN_FACTOR, _MIN_RISE_MS = 2, 10
"""The band is at least this wide. A shared machine moves a quick service's latency by less, all the time."""
_MIN_ONSET = 1.5
"""Times the latency before it. That may lie high in the band, so this is less than the band's own factor."""
_DEVIATIONS = 4
"""The band is also this many robust standard deviations wide, so that a noisy run has a wide one."""
_MIN_FAILED_RISE, _MIN_FAILURES = 0.02, 2
"""Errors leave their band when two more in a hundred fail, and never by a single request."""
_NEAR_LOAD = 1.1
"""Loads within a tenth of each other share a band."""
_FEWEST_USUAL_STEPS = 5
"""The median of fewer says little of what is usual."""
_CALM_STEPS = 3
"""So many usual steps part two episodes, and so many unusual ones make one."""
_MIN_DOUBLINGS = 6
"""Summed over its steps, a mild episode is six seconds at twice the usual latency, or three at four times."""
_SEVERE_FACTOR, _SEVERE_RISE_MS, _SEVERE_FAILED_RISE, _SEVERE_REQUESTS = 10, 500, 0.25, 10
"""Users notice this much however brief it is, provided that it met more than a few requests."""
_QUEUED_MS = 5000
"""Where the usual request takes this long, waves of timeouts are part of the overload."""
_BUSY_REQUESTS = 3
"""In a usual step. A sparser load has silent steps of its own."""
_MAX_CHANCE = 0.01
"""That the run's stray slow steps would fall so close together by themselves."""


class Signals(NamedTuple):
    """A run, with a value for each step. NaN is unknown, and a request counts where it finished."""

    step_s: float
    load: Values
    requests: Values
    failed: Values
    dropped: Values
    typical_ms: Values
    tail_ms: Values
    longest_ms: Values


class Span(NamedTuple):
    """The steps from `start` up to `end`, and what was unusual in them."""

    start: int
    end: int
    is_slow: bool
    is_failing: bool
    silent_steps: int
    """The most in a row in which requests were under way and none finished."""


def episodes(run: Signals) -> list[Span]:
    """The episodes in order. Tails of 20 20 20 20 200 300 200 20 20 20 ms at one load have one, from 4 up to 7."""
    usual_ms, limit_ms = _band_ms(run.tail_ms, run.load)
    typical_ms, typical_limit_ms = _band_ms(run.typical_ms, run.load)
    tail_ms = np.fmax(run.tail_ms, _under_way_ms(run.tail_ms, run.step_s))
    held_ms = _under_way_ms(np.where(run.longest_ms > limit_ms, run.longest_ms, np.nan), run.step_s)
    is_busy = np.median(run.requests) >= _BUSY_REQUESTS
    silent = is_busy & (run.requests == 0) & ((held_ms > 0) | (run.dropped > 0))
    tail_ms = np.where(silent, np.fmax(tail_ms, held_ms), tail_ms)
    # A load that is never carried has no band: its latency and its errors are those of a queue.
    is_carried = ~(usual_at_load(run.dropped, run.load) > 0)
    slow = silent | (is_carried & ((tail_ms > limit_ms) | (run.typical_ms > typical_limit_ms)))
    failing, failed_rise = _failing(run)
    failing &= is_carried & ~(typical_ms >= _QUEUED_MS)
    unusual = slow | failing

    # A tool that counts whole milliseconds may find that the usual is zero.
    ratios = np.fmax(tail_ms / np.fmax(usual_ms, 1), run.typical_ms / np.fmax(typical_ms, 1))
    doublings = np.log2(np.fmax(ratios, 1)) * slow
    severe = slow & (tail_ms > np.maximum(_SEVERE_FACTOR * usual_ms, usual_ms + _SEVERE_RISE_MS))
    severe |= failing & (failed_rise > _SEVERE_FAILED_RISE)
    found = []
    for start, end in _stretches(unusual, _CALM_STEPS):
        own = slice(start, end)
        silent_steps = max((last - first for first, last in _stretches(silent[own], 1)), default=0)
        is_severe = severe[own].any() and run.requests[own].sum() >= _SEVERE_REQUESTS
        is_large = max(failing[own].sum(), silent_steps) >= _CALM_STEPS or doublings[own].sum() >= _MIN_DOUBLINGS
        is_lasting = is_large and unusual[own].sum() >= _CALM_STEPS and not _is_chance(unusual, start, end)
        is_new = failing[own].any() or silent_steps or _rose(tail_ms, start, end) or _rose(run.typical_ms, start, end)
        if (is_severe or is_lasting) and is_new and _is_amid_calm(run, limit_ms, start, end):
            found.append(Span(start, end, bool(slow[own].any()), bool(failing[own].any()), silent_steps))
    return found


def usual_at_load(values: Values, load: Values) -> Values:
    """For each step, the median of the steps at about its load, or of those at a heavier one if that is lower."""
    known = np.isfinite(values)
    levels = np.round(np.log(np.maximum(load, 1e-3)) / log(_NEAR_LOAD))
    usual, least = np.full(len(values), np.nan), np.nan
    for level in np.unique(levels)[::-1]:
        near = values[known & (abs(levels - level) <= 1)]
        if len(near) >= _FEWEST_USUAL_STEPS:
            least = np.fmin(least, np.median(near))
        usual[levels == level] = least
    return usual


def is_near(load: Values, level: float) -> Flags:
    """Which steps had about this load."""
    return (load <= level * _NEAR_LOAD) & (load >= level / _NEAR_LOAD)


def _band_ms(times_ms: Values, load: Values) -> tuple[Values, Values]:
    """The usual latency at each step's load, and the most that is still usual."""
    usual_ms = usual_at_load(times_ms, load)
    timed = (times_ms > 0) & (usual_ms > 0)
    # Only the faster half is free of episodes. Its median distance is 0.67 of a normal's standard deviation.
    below = np.log(usual_ms[timed] / times_ms[timed])
    scatter = np.median(below[below >= 0]) / 0.6745 if (below >= 0).any() else 0
    return usual_ms, np.maximum(usual_ms * max(_MIN_FACTOR, np.exp(_DEVIATIONS * scatter)), usual_ms + _MIN_RISE_MS)


def _under_way_ms(times_ms: Values, step_s: float) -> Values:
    """How long a request that finished later had surely waited by each step's end. Negative if none had begun."""
    ends_ms = np.arange(1, len(times_ms) + 1) * step_s * 1000
    earliest_ms = np.fmin.accumulate((ends_ms - times_ms)[::-1])[::-1]
    waited_ms: Values = ends_ms - earliest_ms
    return waited_ms


def _failing(run: Signals) -> tuple[Flags, Values]:
    """The steps in which more failed than chance allows at the usual share, and each step's rise in that share."""
    requests = np.where(run.requests > 0, run.requests, np.nan)
    usual = usual_at_load(run.failed / requests, run.load)
    rise = run.failed / requests - usual
    allowed = np.maximum(_MIN_FAILED_RISE, _DEVIATIONS * np.sqrt(abs(usual * (1 - usual)) / requests))
    return (rise > allowed) & (run.failed >= _MIN_FAILURES), rise


def _stretches(flags: Flags, parted_by: int) -> Iterator[tuple[int, int]]:
    """Where the flags are set, as one stretch until `parted_by` in a row are not."""
    places = np.flatnonzero(flags)
    for together in np.split(places, np.flatnonzero(np.diff(places) > parted_by) + 1):
        if len(together):
            yield int(together[0]), int(together[-1]) + 1


def _is_chance(unusual: Flags, start: int, end: int) -> bool:
    """Whether so many unusual steps could fall together, at the rate at which the rest of the run turns unusual."""
    rest = np.delete(unusual, slice(start, end))
    onsets, count = len(list(_stretches(rest, 1))), int(unusual[start:end].sum())
    if not onsets:
        return False
    rate = onsets / max(onsets, (~rest).sum())
    return log(onsets * comb(end - start - 1, count - 1)) + (count - 1) * log(rate) > log(_MAX_CHANCE)


def _rose(times_ms: Values, start: int, end: int) -> bool:
    """Whether it was slower than the better part of what came before it. The end of a warm-up is not."""
    before, during = (part[np.isfinite(part)] for part in (times_ms[:start], times_ms[start:end]))
    return bool(len(before) and len(during) and np.median(during) >= _MIN_ONSET * np.quantile(before, 0.25))


def _is_amid_calm(run: Signals, limit_ms: Values, start: int, end: int) -> bool:
    """Whether it began from calm, and ended in calm at its own load. Under one steady load it need not have ended."""
    if np.count_nonzero(run.requests[:start]) < _CALM_STEPS:
        return False
    if run.load.min() == run.load.max():
        return True
    before, after = slice(start - _CALM_STEPS, start), slice(end, end + _CALM_STEPS)
    is_load_kept = (run.load[after] >= np.median(run.load[start:end]) / _NEAR_LOAD).sum() == _CALM_STEPS
    # The queue that a heavier load left is no news at a lighter one, nor is one that goes on growing at the next.
    is_slow_beside = (np.r_[run.tail_ms[before], run.tail_ms[after]] > limit_ms[start:end].max()).any()
    return bool(is_load_kept and not is_slow_beside)
