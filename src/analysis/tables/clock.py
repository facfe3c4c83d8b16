"""Series of any pace on one clock."""

import numpy as np
from numpy.typing import NDArray

_LONGEST_GAP = 3
"""In a series' usual intervals. A sample or two may be late or lost, and past that nobody was looking."""


def per_step(
    times_s: NDArray[np.float64], values: NDArray[np.float64], edges_s: NDArray[np.float64], *, is_counter: bool
) -> NDArray[np.float64]:
    """What accrued between each edge and the next, divided by the time for which that is known.

    A counter is assumed to grow evenly between samples, and a gauge to keep its value until the next one.
    A counter that falls was reset, so its growth there is unknown.

        second          0    2    4    6
        counter        10   30   90    5
        from 0 to 2    10/s      from 1 to 3    20/s      from 4 to 6    unknown
    """
    usual_s = np.median(np.diff(times_s))
    times_s = np.append(times_s, times_s[-1] + usual_s)
    lasted_s = np.diff(times_s)
    accrued = np.diff(values, append=np.nan) if is_counter else values * lasted_s
    known = np.isfinite(accrued) & (lasted_s <= _LONGEST_GAP * usual_s)
    if is_counter:
        known &= accrued >= 0

    def in_each_step(amounts: NDArray[np.float64]) -> NDArray[np.float64]:
        so_far = np.append(0, np.where(known, amounts, 0).cumsum())
        at_edges: NDArray[np.float64] = np.interp(edges_s, times_s, so_far)
        return at_edges[1:] - at_edges[:-1]

    watched_s = in_each_step(lasted_s)
    # Clocks are kept to the microsecond, so less than a millisecond is rounding.
    watched_s[watched_s < 0.001] = np.nan
    return in_each_step(accrued) / watched_s
