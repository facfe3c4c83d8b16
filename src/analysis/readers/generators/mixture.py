"""Bounds on a percentile of several groups taken together, from each group's count and percentiles.

Percentiles cannot be averaged, but each says how many of its group lie on either side of a value. Added over the
groups, those numbers give the least and the most that can lie at or below any value, whatever the distributions.

Take 90 requests of at most 10 ms, and 10 with a minimum of 50 ms and a median of 80 ms. The p95 of all is the fifth of
those ten, so it is 50 to 80 ms.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_ROUNDING = 1e-9


class Group(NamedTuple):
    size: float
    percentiles: Mapping[float, float]
    """By share, from 0 for the minimum to 1 for the maximum."""


def percentile_bounds(groups: Sequence[Group], share: float) -> tuple[float | None, float | None]:
    """The lowest and highest that it can be. None where the groups set no bound."""
    rank = share * sum(group.size for group in groups)

    def may_reach(value: float) -> bool:
        below = (size * min((at for at, its in known.items() if its > value), default=1) for size, known in groups)
        return sum(below) > rank * (1 + _ROUNDING)

    def must_reach(value: float) -> bool:
        below = (size * max((at for at, its in known.items() if its <= value), default=0) for size, known in groups)
        return sum(below) >= rank * (1 - _ROUNDING)

    values = sorted({value for group in groups for value in group.percentiles.values()})
    ends: list[float | None] = [*values, None]
    low, high = (bisect_left(values, True, key=reaches) for reaches in (may_reach, must_reach))
    # The lower bound can pass the upper where a tool rounds its percentiles, but not its minimum and maximum.
    return None if may_reach(float("-inf")) else ends[min(low, high)], ends[high]
