"""Whether two sets of runs differ by more than runs of one system do."""

from collections.abc import Iterable, Sequence
from math import inf, log, sqrt
from statistics import fmean, median, stdev
from typing import NamedTuple, Self

_STANDARD_ERRORS = 2.6
"""Chance goes this far once in a hundred tries, which leaves room for several measures to be tried."""
_PRIOR_RUNS = 2
"""The usual noise counts for as much as this many repeats."""
SAME_THROUGHPUT = 0.05
"""Like runs differ in it by less than this share."""
NEVER_NOISE = 2.5
"""However the repeats scatter, sides differ if the worst of one is this many times the best of the other."""
_FEW_REPEATS = 4
"""With 1, 2 and 6 degrees of freedom, this widens the noise 2.3, 2 and 1.5 times."""
_WILD, _FEWEST_SETS = 5, 6
"""Repeats that scatter this many times more than is typical of so many sets come from another kind of system."""


class Noise(NamedTuple):
    """The scatter of several sets of repeats, with and without those that scatter wildly."""

    of_all: float
    of_the_steady: float
    wild_from: float

    @classmethod
    def of(cls, repeats: Sequence[Sequence[float]], usual: float) -> Self:
        scatters = [scatter for values in repeats if (scatter := _scatter(values))]
        wild_from = _WILD * max(usual, median(scatters)) if len(scatters) >= _FEWEST_SETS else inf
        steady = (values for values in repeats if _scatter(values) < wild_from)
        return cls(pooled_noise(repeats, usual), pooled_noise(steady, usual), wild_from)

    def between(self, *sides: Sequence[float]) -> float:
        """The noise to judge these sides by, which leaves out the wild sets unless one of them is a side."""
        return self.of_the_steady if max(map(_scatter, sides)) < self.wild_from else self.of_all


def _scatter(values: Sequence[float]) -> float:
    return stdev(map(log, values)) if len(values) > 1 and min(values) > 0 else 0


def pooled_noise(repeats: Iterable[Sequence[float]], usual: float) -> float:
    """The standard deviation of the logarithm, from sets of repeats. It is never taken to be below the `usual`.

    Few repeats may happen to agree, so a noise that exceeds the usual is widened as Student's t would widen it.
    """
    logs = [[log(value) for value in values] for values in repeats if len(values) > 1 and min(values) > 0]
    squares = sum((value - fmean(own)) ** 2 for own in logs for value in own)
    freedom = sum(len(own) - 1 for own in logs)
    seen = sqrt((squares + _PRIOR_RUNS * usual**2) / (freedom + _PRIOR_RUNS))
    return max(usual, seen * (1 + _FEW_REPEATS / (freedom + _PRIOR_RUNS))) if freedom else usual


def differ(ours: Sequence[float], theirs: Sequence[float], noise: float) -> bool:
    """Whether their means are further apart than noise explains.

    With one run a side and 3% of noise, that takes 2.6 × 3% × √2, or about 12%.
    """
    low, high = sorted((fmean(ours), fmean(theirs)))
    if low <= 0:
        return high > 0
    if min(ours) > NEVER_NOISE * max(theirs) or min(theirs) > NEVER_NOISE * max(ours):
        return True
    return log(high / low) > _STANDARD_ERRORS * noise * sqrt(1 / len(ours) + 1 / len(theirs))
