"""The stages of a load that changes: where it stood level, and where it climbed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import sqrt
from statistics import fmean, median
from typing import NamedTuple

_SHORTEST_LEVEL = 4
_SHORTEST_LEVEL_SHARE = 0.02
_BAND = 0.04
_FLAT = 0.25
"""A level stage rises at most this steeply, as a share of the whole course's slope."""
_BELOW_THE_TOP = 0.9
_WANDER = 6
"""Smoothed arrivals stay within about this many times the median distance of a second's count from them."""


class Stage(NamedTuple):
    """The positions from `start` up to `end`."""

    start: int
    end: int
    level: bool

    @property
    def length(self) -> int:
        return self.end - self.start

    def slices(self, length: float) -> list["Stage"]:
        """Nearly equal parts, none shorter than `length`."""
        count = int(self.length / length)
        cuts = [self.start + self.length * n // count for n in range(count + 1)] if count else []
        return [Stage(start, end, self.level) for start, end in pairwise(cuts)]


def stages(loads: Sequence[float], jitter: float = 0) -> list[Stage]:
    """The level stages and the climbs between them, on the way up. `loads` are evenly spaced in time.

    What lies below an earlier load is left out, since it still carries the queue that the heavier load left.
    `jitter` is the least that a steady load may wander: 0 for a count of users, 2 for arrivals counted by the second.
    Arrivals at random times wander further, and their own scatter says how far.
    So 5 5 5 5 7 9 9 9 9 2 is level over 0–4, climbs over 4–5 and is level over 5–9.
    """
    smooth = [median(loads[max(0, n - 2) : n + 3]) for n in range(len(loads))] if jitter else list(loads)
    if not any(smooth):
        return []
    found: list[Stage] = []
    top, reached = 0.0, 0
    last = len(smooth) - 1 - smooth[::-1].index(max(smooth))
    for stage in [*_levels(loads, smooth, jitter), Stage(len(smooth), len(smooth), True)]:
        between = range(reached, min(stage.start, last + 1))
        if rising := [n for n in between if smooth[n] > top]:
            end = max(rising, key=lambda n: (smooth[n], n)) + 1
            found.append(Stage(rising[0], end, False))
            top = smooth[end - 1]
        if stage.length and (load := median(smooth[stage.start : stage.end])) >= _BELOW_THE_TOP * top and load:
            found.append(stage)
            top = max(top, load)
        reached = stage.end
    return found


def _levels(loads: Sequence[float], smooth: Sequence[float], jitter: float) -> Iterator[Stage]:
    """Stretches that stay in a narrow band. A slow ramp does so too, and is told by its slope."""
    shortest = max(_SHORTEST_LEVEL, round(_SHORTEST_LEVEL_SHARE * len(loads)))
    slope = (max(smooth) - min(smooth)) / len(loads)
    # A count of random arrivals scatters by its square root.
    scatter = median(abs(load - usual) / sqrt(usual) for load, usual in zip(loads, smooth, strict=True) if usual)

    def wander(load: float) -> float:
        return max(jitter, _WANDER * scatter * sqrt(load))

    for start, end in _bands(smooth, wander):
        usual = median(smooth[start:end])
        # The ends of the climbs on either side fall within the band too.
        own = [n for n in range(start, end) if abs(smooth[n] - usual) <= wander(usual) / 2 + _BAND * usual / 4]
        if len(own) >= shortest:
            # Smoothing pulls a stage's ends towards its neighbours, so the slope is that of the loads themselves.
            inner = loads[own[0] : own[-1] + 1]
            half = len(inner) // 2
            rise = abs(fmean(inner[-half:]) - fmean(inner[:half]))
            if rise <= _FLAT * slope * half + _WANDER * scatter * sqrt(usual / half):
                yield Stage(own[0], own[-1] + 1, True)


def _bands(loads: Sequence[float], wander: Callable[[float], float]) -> list[tuple[int, int]]:
    """Consecutive stretches within a band, read from the end, so that a climb never takes the start of a level."""
    cuts, low, high = [len(loads)], loads[-1], loads[-1]
    for n in reversed(range(len(loads))):
        low, high = min(low, loads[n]), max(high, loads[n])
        if high - low > wander(high) + _BAND * high:
            cuts.append(n + 1)
            low = high = loads[n]
    return list(pairwise([0, *reversed(cuts)]))
