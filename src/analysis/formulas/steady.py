"""Whether a series settles, and where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, copysign, isfinite, log, log1p, sqrt
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from analysis import phrases
from analysis.errors import InputError
from analysis.formulas.episodes import Values

Kind = Literal["flat", "warmup", "slowdown", "no steady state", "unknown"]

TOLERANCE = 0.1
FEWEST_POINTS = 30
SHORTEST_STEADY_SHARE = 0.15
_MOST_POINTS = 3000

# Tuned on simulated series. A size is in tolerances, unless its name gives another unit.
_STANDARD_ERRORS = 2.8
_SPIKE_DEVIATIONS = 2.5
_SWING_SIZE, _SWING_AUTOCORRELATION = 1.3, 0.6
_LEAST_NOISE_DIVISOR = 20
_SLOPE_WINDOW_POINTS = 25
_PRIOR_RHO, _PRIOR_POINTS, _MOST_RHO = 0.5, 200, 0.7
_DRIFT_OVERALL, _DRIFT_IN_STEADY_PART, _DRIFT_IN_SECOND_HALF = 1.5, 2.5, 4
_RAMP_END_SHARES = (0.1, 0.72, 0.05)
"""Where a warm-up's slope may end: from, to and step."""


@dataclass(frozen=True)
class SteadyState:
    """How a series behaved. `reason` says it in a sentence."""

    kind: Kind
    start: int | None
    """The index where the steady part begins: 0 when flat, and None when there is no such part."""
    reason: str


class Noise(NamedTuple):
    """First-order autoregressive noise."""

    sd: float
    autocorrelation: float

    def variance_of_mean(self, count: int) -> float:
        rho = self.autocorrelation
        return self.sd**2 / count * ((1 + rho) / (1 - rho) - 2 * rho * (1 - rho**count) / (count * (1 - rho) ** 2))

    @property
    def long_run_variance(self) -> float:
        return self.sd**2 * (1 + self.autocorrelation) / (1 - self.autocorrelation)


def steady_state(values: Iterable[float | None], tolerance: float = TOLERANCE) -> SteadyState:
    """Whether and where evenly spaced measurements settle. Lower is better; None, NaN and infinities are gaps.

    Spikes are removed, and PELT cuts the series where its mean changes. Going back from the end, a segment
    joins the steady part unless their means differ both by more than `tolerance` and by more than noise
    explains. What came before makes it a `warmup` if it was higher and a `slowdown` if any was lower.
    There is `no steady state` when the steady part is under 15% of the series, when it still drifts, or when
    the series moves back and forth.

    Assumes noise that is proportional to the level and fades like a first-order autoregression. The kinds
    follow Barrett et al., "Virtual Machine Warmup Blows Hot and Cold" (OOPSLA 2017).

    By hand: twenty values of 130 and then forty of 100 are a `warmup` with `start` 20. With 105 in place of
    130 they are `flat`.
    """
    if not 0 < tolerance < 1:
        raise InputError(f"A tolerance of {tolerance} is not a share between 0 and 1. Write 10% as 0.1.")
    known = known_values(values, "steady_state")
    if len(known) < FEWEST_POINTS:
        have = phrases.counted(len(known), "measurement")
        return SteadyState("unknown", None, f"Too short to judge: it has {have}, and {FEWEST_POINTS} would do.")
    # PELT is quadratic on a flat series, so a long one is judged on medians of its stretches.
    stride = ceil(len(known) / _MOST_POINTS)
    series = np.array(list(known.values()))
    series = np.median(series[: len(series) // stride * stride].reshape(-1, stride), axis=1)
    kind, start, reason = _classify(as_shares(series), log1p(tolerance))
    start = list(known)[start * stride] if start else start
    return SteadyState(kind, start, reason.format(tolerance=phrases.percent(tolerance)))


def known_values(values: Iterable[float | None], caller: str) -> dict[int, float]:
    """The finite ones, by index."""
    # Iterating these gives characters, keys or column names, which may well pass for numbers.
    if isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) != 1 or not isinstance(values, Iterable):
        raise InputError(f"{caller} takes one list or column of numbers, and not a {type(values).__name__}.")
    known = {}
    for index, value in enumerate(values):
        if value is None or str(value) == "<NA>":
            continue
        try:
            known[index] = float(value)
        except (TypeError, ValueError):
            raise InputError(f"{caller} takes numbers, but value {index} is {value!r}.") from None
    return {index: value for index, value in known.items() if isfinite(value)}


def as_shares(series: Values) -> Values:
    """The series on a scale where a difference is a share of the level: logarithms, if the values allow."""
    if series.min() > 0 or np.quantile(series, 0.05) > 0:
        logarithms: Values = np.log(np.maximum(series, series[series > 0].min()))
        return logarithms
    level = np.median(np.abs(series[len(series) // 2 :])) or np.abs(series).max() or 1.0
    return series / float(level)


def _classify(series: Values, tolerance: float) -> tuple[Kind, int | None, str]:
    series = _without_spikes(series, tolerance)
    noise, count = _noise(series, tolerance), len(series)
    start, earlier = _steady_part(series, noise, tolerance)
    if count - start < SHORTEST_STEADY_SHARE * count:
        return "no steady state", None, "Its level still changed by more than {tolerance} near the end."
    if _still_drifts(series, [begin for begin, _, _ in earlier] + [start], noise, tolerance):
        return "no steady state", None, "It was still drifting when it ended."
    below, level, above = (sum(b - a for a, b, side in earlier if side == wanted) for wanted in (-1, 0, 1))
    sides = [side for _, _, side in earlier if side]
    turns = sum(a != b for a, b in pairwise(sides))
    if level > start / 3 or turns > 1 or _swings(series[max(start, count // 3) :], tolerance):
        return "no steady state", None, "It moves back and forth between levels more than {tolerance} apart."
    if not earlier:
        return "flat", 0, "It stays within {tolerance} of one level, or within its noise."
    # The first requests meet empty queues. That is no better level, if a longer warm-up follows.
    if sides[-1] < 0 or below > above / 2:
        return "slowdown", start, "It settles more than {tolerance} above a level that it had held."
    return "warmup", start, "It settles more than {tolerance} below an earlier level."


def _steady_part(series: Values, noise: Noise, tolerance: float) -> tuple[int, list[tuple[int, int, int]]]:
    """Its start, and the segments before it: begin, end, and whether above (1), below (-1) or level (0)."""
    count, trend = len(series), _trend(series)
    # A low penalty cuts too often, which is harmless: segments that do not differ are joined again.
    cuts = pelt_cuts(series, penalty=0.6 * log(count) * noise.long_run_variance)

    def side(begin: int, end: int, start: int) -> int:
        level = series[start:].mean()
        difference = float(series[begin:end].mean() - level)
        error = sqrt(noise.variance_of_mean(end - begin) + noise.variance_of_mean(count - start))
        # The opening is one place to look. Anywhere else is one of many, where noise finds its extremes.
        errors = _STANDARD_ERRORS if begin == 0 and end < count - start else sqrt(2 * log(count)) + 1.5
        lasts = abs(trend[begin:end].mean() - level) > 0.75 * tolerance
        return int(copysign(1, difference)) if lasts and abs(difference) > max(tolerance, errors * error) else 0

    *earlier, (start, _) = pairwise(cuts)
    while earlier and not side(*earlier[-1], start):
        start, _ = earlier.pop()
    return start, [(begin, end, side(begin, end, start)) for begin, end in earlier]


def pelt_cuts(series: Values, penalty: float, shortest: int = 3) -> list[int]:
    """Where to cut, both ends included, for the least squared error about each segment's mean plus a penalty a cut.

    This is PELT (Killick, Fearnhead and Eckley, 2012). The sum of squares is the same for any cuts, and is left out.
    """
    sums = np.concatenate([[0], np.cumsum(series - series.mean())])
    least, last_cut = np.full(len(sums), np.inf), np.zeros(len(sums), int)
    lengths = np.arange(len(sums), dtype=float)
    least[0] = first = 0
    for end in range(shortest, len(sums)):
        begins = slice(first, end - shortest + 1)
        costs = least[begins] - np.square(sums[end] - sums[begins]) / lengths[end - first : shortest - 1 : -1]
        best = costs.argmin()
        least[end], last_cut[end] = costs[best] + penalty, first + best
        if costs[0] >= least[end]:  # a begin that is a whole penalty behind is given up
            first += int((costs < least[end]).argmax())
    cuts = [len(series)]
    while cuts[0]:
        cuts.insert(0, int(last_cut[cuts[0]]))
    return cuts


def _swings(series: Values, tolerance: float) -> bool:
    """Whether it moves in slow, wide waves, which a search for steps takes for noise."""
    off = series - series.mean()
    return bool(off.std() > _SWING_SIZE * tolerance and off[1:] @ off[:-1] > _SWING_AUTOCORRELATION * (off @ off))


def _trend(series: Values) -> Values:
    """A running median over a tenth of the series, which keeps steps and slopes but no short excursion."""
    from scipy.ndimage import median_filter

    trend: Values = median_filter(series, len(series) // 20 * 2 + 1, mode="nearest")
    return trend


def _without_spikes(series: Values, tolerance: float) -> Values:
    """The series with one or two stray points reined in, and without inner stalls shorter than 5% of it."""
    from scipy.ndimage import median_filter

    reach = _SPIKE_DEVIATIONS * _noise(series, tolerance).sd
    near = np.pad(median_filter(series, 5)[2:-2], 2, mode="edge")
    series = np.where(np.abs(series - near) > 2 * reach, near, np.clip(series, near - reach, near + reach))
    trend = _trend(series)
    return np.where(np.abs(series - trend) > reach, trend, series)


def _noise(series: Values, tolerance: float) -> Noise:
    """The noise, from differences, which a change of level barely touches: Var(x[t+k] − x[t]) = 2σ²(1 − ρᵏ)."""
    from scipy.ndimage import median_filter

    def half_variance(lag: int) -> float:
        differences = series[lag:] - series[:-lag]
        slope = median_filter(differences, _SLOPE_WINDOW_POINTS, mode="reflect")
        sizes = np.sort(np.abs(differences - slope))
        # The smallest 80% of a normal variable's squares average 0.438 of its variance.
        return float(np.mean(sizes[: round(0.8 * len(sizes))] ** 2)) / 0.438 / 2

    least = max((tolerance / _LEAST_NOISE_DIVISOR) ** 2, resolution(series) ** 2 / 6)
    by_lag = {lag: max(half_variance(lag), least) for lag in (1, 2, 3, 4)}
    measured = (sqrt(4 * max(1, by_lag[3] / by_lag[1]) - 3) - 1) / 2  # the ratio is 1 + ρ + ρ²
    # A short series tells little about ρ, and too low a guess would pass noise off as change.
    rho = min(_MOST_RHO, (measured * len(series) + _PRIOR_RHO * _PRIOR_POINTS) / (len(series) + _PRIOR_POINTS))
    return Noise(sqrt(fmean(variance / (1 - rho**lag) for lag, variance in by_lag.items())), rho)


def resolution(series: Values) -> float:
    """The smallest step of a series that flickers. Rounded values mostly repeat, which would pass for no noise."""
    steps = np.diff(series)
    steps = steps[steps != 0]
    turns = np.count_nonzero(np.diff(np.sign(steps)))
    return float(np.abs(steps).min()) if turns > len(series) / 10 else 0.0


def _still_drifts(series: Values, cuts: list[int], noise: Noise, tolerance: float) -> bool:
    """Whether it was still rising or falling at its end, by its slope or because a line fits it best.

    Steps cannot show that, since any climb has a last stretch within the tolerance.
    """
    count = len(series)
    time = np.arange(count) / count

    def line(x: Values, begin: int) -> tuple[float, float, float]:
        """The slope, its standard error and the squared residuals, from `begin` on."""
        x, y = x[begin:] - x[begin:].mean(), series[begin:] - series[begin:].mean()
        spread = float(x @ x) or 1.0
        slope = float(x @ y) / spread
        return slope, sqrt(noise.long_run_variance / spread), float(np.sum((y - slope * x) ** 2))

    def fits_a_line(begin: int, least_slope: float) -> bool:
        slope, error, as_a_line = line(time, begin)
        if abs(slope) <= max(least_slope, _STANDARD_ERRORS * error):
            return False
        as_a_ramp = min(line(np.minimum(time, end), begin)[2] for end in np.arange(*_RAMP_END_SHARES))
        steps = np.split(series[begin:], [cut - begin for cut in cuts if cut > begin])
        as_steps = sum(float(step.var()) * len(step) for step in steps)
        return as_a_line < min(as_a_ramp, as_steps + noise.long_run_variance * log(count) * max(0, len(steps) - 2))

    slope, error, _ = line(time, max(cuts[-1], count // 2))
    if abs(slope) > max(_DRIFT_IN_STEADY_PART * tolerance, (_STANDARD_ERRORS + 1) * error):
        return True
    return fits_a_line(0, _DRIFT_OVERALL * tolerance) or fits_a_line(count // 2, _DRIFT_IN_SECOND_HALF * tolerance)
