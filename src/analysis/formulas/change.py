"""How far a measure moved between two sets of runs, and whether that matters."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp, log, sqrt
from statistics import NormalDist, fmean, stdev
from typing import Literal, NamedTuple

CONFIDENCE = 0.9
"""Every verdict rests on one end of the interval, which errs 5% of the time."""
SMALLEST_CHANGE = 0.1
LEAST_NOISE = 0.01
"""Runs that agree more closely than this were lucky, rounded or capped by the plan."""
ASSUMED_NOISE = 0.05
"""Only for saying how many runs would do, when a single run shows no spread."""
MOST_RUNS = 100
_BY_CHANCE = 3
"""The standard deviations by which two Poisson counts must differ."""

Interval = tuple[float, float]
Move = Literal["up", "down", "level"]


class Spread(NamedTuple):
    """A measure over one side's runs. `deviation` is the standard deviation between them."""

    mean: float
    deviation: float
    runs: int


class Bound(NamedTuple):
    """Two runs of one system ordinarily differ by less than `factor`, or by less than `least` in the measure's unit."""

    factor: float
    least: float = 0

    def is_passed(self, low: float, high: float, grain: float = 0) -> bool:
        """Whether `high` is beyond it. `grain` is what one event adds to a count, which also varies by chance.

        At 2 and 20 ms, 84 to 180 ms is beyond it. Neither 100 to 190 ms nor 4 to 12 ms is.
        """
        by_chance = _BY_CHANCE * sqrt((low + high) * grain)
        return high >= self.factor * low and high - low >= self.least and high - low > by_chance

    def among(self, comparisons: int) -> "Bound":
        """Widened until so many comparisons together pass it by chance as seldom as one did: 1.5 is 1.74 among 4."""
        risk = (1 - CONFIDENCE) / 2
        wider = NormalDist().inv_cdf(risk / comparisons) / NormalDist().inv_cdf(risk)
        return self._replace(factor=round(self.factor**wider, 2))


@dataclass(frozen=True)
class Shift:
    """`change` and `interval` are shares of the earlier mean. `move` is None when the runs cannot tell."""

    move: Move | None = None
    change: float | None = None
    interval: Interval | None = None
    difference_interval: Interval | None = None
    """In the measure's own unit, for a rise from zero, which is no share of anything."""
    runs_needed: int | None = None
    """On each side, to settle it if the means and spreads stay as they are. None past `MOST_RUNS`."""


def spread_of(values: Sequence[float], grain: float = 0) -> Spread:
    """`grain` is what one event adds to a counter's value. Counts vary at least as a Poisson variable does."""
    mean = fmean(values)
    seen = stdev(values) if len(values) > 1 else ASSUMED_NOISE * mean
    return Spread(mean, max(seen, LEAST_NOISE * mean, sqrt(mean * grain)), len(values))


def shift(before: Spread, after: Spread, smallest_change: float = SMALLEST_CHANGE, among: int = 1) -> Shift:
    """The ratio of the means, with Welch's t interval for its logarithm.

        ln(after ÷ before) ± t × √(c₁² ÷ n₁ + c₂² ÷ n₂), where c = deviation ÷ mean

    It is level when the whole interval is within `smallest_change` (two one-sided tests; Schuirmann, 1987). It is up
    or down when the interval excludes zero and the change is at least that large. A run is one observation, and runs
    are taken to be independent. Four runs a side at 25 and 30 ms, with c = 5%, have t = 1.943 on 6 degrees of
    freedom: 1.2 × exp(± 1.943 × 0.0354) is +12.0% to +28.5%.

    Where any of `among` measures may raise the alarm, they share the error (Bonferroni): among 5, up or down needs the
    98% interval to exclude zero. The interval that is returned is still the one at `CONFIDENCE`.
    """
    found = _shift(before, after, smallest_change, among)
    if found.move:
        return found
    # A lone run is taken to vary as the other side's runs do.
    noise = max((side.deviation / side.mean for side in (before, after) if side.mean), default=0)
    before, after = (side._replace(deviation=noise * side.mean) if side.runs < 2 else side for side in (before, after))
    more = range(min(before.runs, after.runs) + 1, MOST_RUNS + 1)

    def settles(runs: int) -> bool:
        return bool(_shift(before._replace(runs=runs), after._replace(runs=runs), smallest_change, among).move)

    enough = more[bisect_left(more, True, key=settles) :]
    # Two runs give the first idea of the spread, and are seldom enough to act on it.
    return replace(found, runs_needed=max(enough[0], 3) if enough else None)


def leap(before: Sequence[float], after: Sequence[float], bound: Bound, grain: float = 0) -> Move | None:
    """Up or down if every run of one side is beyond the bound from every run of the other. It needs no spread."""
    if bound.is_passed(max(before), min(after), grain):
        return "up"
    return "down" if bound.is_passed(max(after), min(before), grain) else None


def lone_intervals(changes: Sequence[float]) -> list[Interval]:
    """An interval for each of several changes between single runs, with all that they show taken for noise.

    Their root mean square overstates the noise by any true change. Two of 0% have the least noise, √2 × 1%, and
    t = 2.92 on 2 degrees of freedom, so each is −4.0% to +4.2%.
    """
    logs = [log(1 + change) for change in changes]
    noise = max(sqrt(fmean(each**2 for each in logs)), sqrt(2) * LEAST_NOISE)
    reach = _t(len(logs)) * noise
    return [(exp(each - reach) - 1, exp(each + reach) - 1) for each in logs]


def _shift(before: Spread, after: Spread, smallest_change: float, among: int) -> Shift:
    change = after.mean / before.mean - 1 if before.mean else None if after.mean else 0.0
    if min(before.runs, after.runs) < 2:
        return Shift(change=change)
    if not (before.mean or after.mean):
        return Shift("level", change)
    reach, strict_reach = (_reach(before, after, among=count) for count in (1, among))
    if change is None:
        ends = after.mean - reach, after.mean + reach
        return Shift("up" if after.mean > strict_reach else None, difference_interval=ends)
    if after.mean:
        relative = [Spread(1, side.deviation / side.mean, side.runs) for side in (before, after)]
        low, high = ((1 + change) * exp(sign * _reach(*relative)) - 1 for sign in (-1, 1))
        is_clear = abs(log(after.mean / before.mean)) > _reach(*relative, among=among)
    else:
        low, high, is_clear = -1, reach / before.mean - 1, strict_reach < before.mean
    move: Move | None = None
    if max(-low, high) < smallest_change:
        move = "level"
    elif abs(change) >= smallest_change - 1e-9 and is_clear:
        move = "up" if change > 0 else "down"
    return Shift(move, change, (low, high))


def _reach(*sides: Spread, among: int = 1) -> float:
    """Half the interval of a difference of means, with the Welch–Satterthwaite degrees of freedom."""
    variances = [side.deviation**2 / side.runs for side in sides]
    freedom = sum(variances) ** 2 / sum(each**2 / (side.runs - 1) for each, side in zip(variances, sides, strict=True))
    return _t(freedom, among) * sqrt(sum(variances))


def _t(freedom: float, among: int = 1) -> float:
    from scipy.special import stdtrit  # half a second to import, which a skipped report must not pay

    return float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / 2 / among))
