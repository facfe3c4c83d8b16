"""An interval for a figure of samples that are not independent."""

from collections.abc import Sequence
from math import sqrt
from statistics import stdev
from typing import NamedTuple

BATCHES = 10
"""Few enough for each to be long, and enough for Student's t to be near its least."""
_T_95 = {3: 4.303, 4: 3.182, 5: 2.776, 6: 2.571, 7: 2.447, 8: 2.365, 9: 2.306, 10: 2.262}
"""Student's t for a 95% interval, by the number of batches."""


class Estimate(NamedTuple):
    """A figure and its 95% interval, which is None with too few samples."""

    value: float
    interval: tuple[float, float] | None


def estimate(value: float, by_batch: Sequence[float]) -> Estimate:
    """The figure ± t × the standard deviation of the batches' own figures ÷ √batches.

    Neighbouring requests share a queue, so they are not independent; long stretches of a run are assumed to
    be. This is the method of batch means. Batches of 9, 10 and 11 give 10 ± 4.303 × 1 ÷ √3: 7.5 to 12.5.
    """
    if len(by_batch) not in _T_95:
        return Estimate(value, None)
    reach = _T_95[len(by_batch)] * stdev(by_batch) / sqrt(len(by_batch))
    return Estimate(value, (max(0.0, value - reach), value + reach))
