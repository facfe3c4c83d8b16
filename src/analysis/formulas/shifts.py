"""Where a history's level shifted for good, and which of its nights were merely odd."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import expm1, log, sqrt
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.formulas.dated_names import FEWEST_NIGHTS
from analysis.formulas.steady import Noise, as_shares, known_values, pelt_cuts, resolution

Values = NDArray[np.float64]

SMALLEST_CHANGE = 0.04
"""Shared machines wander by a few percent for weeks. Nobody can act on less."""
_SMALLEST_ODDITY = 2 * SMALLEST_CHANGE
_LASTING_NIGHTS, _CONFIRMING_NIGHTS, _CREEPING_NIGHTS = 3, 2, 8
"""How long a level must hold, how long the latest one must have held, and the shortest creep."""

# Tuned with bench/history_simulation.py. Evidence is twice the logarithm of a likelihood ratio.
_LEAST_NOISE = 0.004
_ODD_DEVIATIONS = 3.2
_CUT_PENALTY = 2.0
_STEP_EVIDENCE, _ODD_EVIDENCE, _LATEST_EVIDENCE, _CREEP_EVIDENCE = 5.0, 7.0, 5.0, 7.0
_PRIOR_RHO, _PRIOR_NIGHTS, _MOST_RHO = 0.2, 15, 0.7
_SPARE_FREEDOM = 4
_MOVED_ERRORS = 2.5
_RAMP_PLACES = 24


class Shift(NamedTuple):
    """`first` is the first night that changed. The new level is reached at `last`, which is later for a creep."""

    first: int
    last: int


@dataclass(frozen=True)
class Levels:
    """A series as levels and noise. All is on a scale where a difference is a share of the level."""

    values: Values
    levels: Values
    """For each night."""
    shifts: tuple[Shift, ...]
    noise: Noise
    tries: float
    """How many series were searched, counting this one."""

    def odd_nights(self) -> list[int]:
        """Those that are further from their level than any night would be by chance."""
        errors = _errors_for(_ODD_EVIDENCE + 2 * log(len(self.values) * self.tries), len(self.values))
        reach = max(_SMALLEST_ODDITY, errors * self.noise.sd)
        return [int(night) for night in np.flatnonzero(np.abs(self.values - self.levels) > reach)]

    def level_left(self) -> float | None:
        """The level that the latest nights have left, if they have.

        They are judged by the nights before them, since in a short history they would widen their own band.
        """
        since = max((shift.last for shift in self.shifts if shift.first == shift.last), default=0)
        off = self.values - self.levels
        for end in range(len(off) - 1, max(len(off) - _LASTING_NIGHTS - 1, since + 1, FEWEST_NIGHTS - 2), -1):
            rough = _rough_noise(off[:end])
            parts = [_usual(part, rough) for part in (off[:since], off[since:end]) if len(part)]
            errors = _errors_for(_LATEST_EVIDENCE + 2 * log(self.tries), end)
            reach = max(_SMALLEST_ODDITY, errors * _noise(parts, _least_noise(self.values)).sd)
            latest = off[end:] - parts[-1].mean()
            if latest.min() > reach or latest.max() < -reach:
                return float(self.levels[-1] + parts[-1].mean())
        return None

    def with_shift(self, shift: Shift) -> "Levels | None":
        """With a shift that another series has shown, if this one moved there too.

        The night is given, so less evidence will do than in a search.
        """
        if any(own.first <= shift.last and shift.first <= own.last for own in self.shifts):
            return None
        begin = max((own.last for own in self.shifts if own.last < shift.first), default=0)
        end = min((own.first for own in self.shifts if own.first > shift.last), default=len(self.values))
        shape = np.interp(np.arange(begin, end), [shift.first - 1, shift.last], [0, 1])
        sides = [shape < 0.5, shape >= 0.5]
        if min(side.sum() for side in sides) < _CONFIRMING_NIGHTS:
            return None
        rough = _rough_noise(self.values)
        before, after = (_usual(self.values[begin:end][side], rough) for side in sides)
        height = (after.mean() - before.mean()) / (shape[sides[1]].mean() - shape[sides[0]].mean())
        errors = _standard_errors(before, after, _noise([before, after], _LEAST_NOISE))
        if abs(height) <= SMALLEST_CHANGE or errors <= _MOVED_ERRORS:
            return None
        levels = self.levels.copy()
        levels[begin:end] = before.mean() + height * (shape - shape[sides[0]].mean())
        noise = _noise([_usual(self.values - levels, rough)], _least_noise(self.values))
        return replace(self, levels=levels, shifts=tuple(sorted((*self.shifts, shift))), noise=noise)


def change_points(values: Iterable[float | None]) -> list[int]:
    """The index of the first point after each lasting change. None, NaN and infinities are gaps.

    An odd point or two are no change, and a slow creep is one change, at its start. `levels_of` has the method.

    By hand: 100, 101, 99, 160, 100, 101, 115, 116, 114 changes at index 6.
    """
    known = known_values(values, "change_points")
    if len(known) < FEWEST_NIGHTS:
        return []
    indexes = list(known)
    return [indexes[shift.first] for shift in levels_of(as_shares(np.array(list(known.values())))).shifts]


def levels_of(values: Values, tries: float = 1) -> Levels:
    """The levels of a series of logarithms, which is one of `tries` that are searched.

    PELT proposes cuts in the series without its odd nights. The weakest is dropped until each that is left is
    more than noise explains, anywhere in any of the series. Steps that one ramp fits better are a creep.

    Assumes noise that fades like a first-order autoregression. Its size and memory come from the series itself.
    """
    if not np.ptp(values):
        return Levels(values, values, (), Noise(_LEAST_NOISE, 0), tries)
    rough = _rough_noise(values)
    calm = _calmed(values, rough)
    proposed = pelt_cuts(calm, _CUT_PENALTY * log(len(values)) * _rough_noise(calm) ** 2, _CONFIRMING_NIGHTS)
    cuts = _pruned(values, proposed, rough, _STEP_EVIDENCE + 2 * log(len(values) * tries))
    cuts = _sharpened(values, cuts, rough)
    parts = [_usual(part, rough) for part in np.split(values, cuts[1:-1])]
    levels = np.repeat([part.mean() for part in parts], np.diff(cuts))
    noise = _noise(parts, _least_noise(values))
    calm = np.where(np.abs(values - levels) > _ODD_DEVIATIONS * noise.sd, levels, values)
    shifts = []
    for shift, stretch, fitted in _steps_and_creeps(calm, levels.copy(), cuts, noise):
        if shift.first != shift.last:
            levels[stretch] = fitted
        shifts.append(shift)
    large = [shift for shift in shifts if abs(levels[shift.last] - levels[shift.first - 1]) > SMALLEST_CHANGE]
    return Levels(values, levels, tuple(large), noise, tries)


def _median(values: Values) -> float:
    """NumPy's own takes ten times as long on so few values, and would be most of the search."""
    return float(median(values.tolist()))


def _least_noise(values: Values) -> float:
    return max(_LEAST_NOISE, resolution(values) / 2)


def _rough_noise(values: Values) -> float:
    """From the median difference of near nights, which steps and odd nights barely touch. It is 0.954 deviations."""
    differences = np.concatenate([values[lag:] - values[:-lag] for lag in (1, 2)])
    return max(_least_noise(values), _median(np.abs(differences)) / 0.954)


def _calmed(values: Values, noise_sd: float) -> Values:
    """With the median of five nights in place of each that is far from it. The last two need only each other."""
    near = np.pad(np.sort(np.lib.stride_tricks.sliding_window_view(values, 5))[:, 2], 2, mode="edge")
    near[-2:] = _median(values[-3:])
    return np.where(np.abs(values - near) > _ODD_DEVIATIONS * noise_sd, near, values)


def _usual(part: Values, noise_sd: float) -> Values:
    """A level's nights less the odd ones, which are at most a quarter of them."""
    off = np.abs(part - _median(part))
    return part[off <= max(_ODD_DEVIATIONS * noise_sd, np.sort(off)[-1 - len(part) // 4])]


def _noise(parts: list[Values], least_sd: float) -> Noise:
    """About each part's own mean. A short history says little about the memory, so that leans on a usual value."""
    off = np.concatenate([part - part.mean() for part in parts])
    squares, count = float(off @ off), len(off)
    # Each mean that is taken out lowers the correlation that is left.
    seen = float(off[1:] @ off[:-1]) / (squares or 1) + len(parts) / count
    rho = min(_MOST_RHO, max(0, (seen * count + _PRIOR_RHO * _PRIOR_NIGHTS) / (count + _PRIOR_NIGHTS)))
    return Noise(max(least_sd, sqrt(squares / max(1, count - len(parts)))), rho)


def _standard_errors(before: Values, after: Values, noise: Noise) -> float:
    """How far apart two means are. Nights that disagree among themselves, as odd ones do, count for less."""
    means, variance = [], 0.0
    for part in (before, after):
        means.append(float(part.sum()) / len(part))
        off = part - means[-1]
        variance += max(noise.variance_of_mean(len(part)), float(off @ off) / (len(part) - 1) / len(part))
    return abs(means[1] - means[0]) / sqrt(variance)


def _errors_for(evidence: float, nights: int) -> float:
    """The standard errors that make this evidence: its root, or by Student's t more, for a noise from few nights."""
    freedom = nights + _SPARE_FREEDOM
    return sqrt(freedom * expm1(evidence / freedom))


def _pruned(values: Values, proposed: list[int], rough: float, least_evidence: float) -> list[int]:
    cuts, least_sd = list(proposed), _least_noise(values)
    parts = [_usual(part, rough) for part in np.split(values, cuts[1:-1])]
    while len(parts) > 1:
        noise = _noise(parts, least_sd)
        errors = [_standard_errors(before, after, noise) for before, after in pairwise(parts)]
        brief = [at for at, part in enumerate(parts[:-1]) if len(part) < _LASTING_NIGHTS]
        beside_brief = [at for at in range(len(errors)) if at in brief or at + 1 in brief]
        weakest = min(beside_brief or range(len(errors)), key=errors.__getitem__)
        if not brief and errors[weakest] > _errors_for(least_evidence, len(values) - len(parts)):
            break
        del cuts[weakest + 1]
        parts[weakest : weakest + 2] = [_usual(values[cuts[weakest] : cuts[weakest + 1]], rough)]
    return cuts


def _sharpened(values: Values, cuts: list[int], noise_sd: float) -> list[int]:
    """Each cut on the night that suits the real values best, since an odd night beside it may have drawn it aside."""
    cuts = list(cuts)
    for at in range(1, len(cuts) - 1):
        begin, cut, end = cuts[at - 1 : at + 2]
        before, after = (
            np.minimum(np.abs(values[begin:end] - _median(side)), _ODD_DEVIATIONS * noise_sd) ** 2
            for side in (values[begin:cut], values[cut:end])
        )
        costs = np.cumsum(before - after)
        places = range(begin + _CONFIRMING_NIGHTS, end - _CONFIRMING_NIGHTS + 1)
        cuts[at] = min(places, key=lambda place: (costs[place - begin - 1], abs(place - cut)))
    return cuts


def _steps_and_creeps(
    values: Values, levels: Values, cuts: list[int], noise: Noise
) -> Iterator[tuple[Shift, slice, Values]]:
    """Each shift, with a stretch and its levels. A ramp costs about as much as two steps, and replaces any number."""
    rises = np.diff(levels[cuts[:-1]]) > 0
    step_cost = 2 * log(len(values)) * noise.long_run_variance
    at = 0
    while at < len(rises):
        alike = next((later for later in range(at, len(rises)) if rises[later] != rises[at]), len(rises))
        for until in range(alike, at, -1):
            stretch = slice(cuts[at], cuts[until + 1])
            as_steps = float(np.sum((values[stretch] - levels[stretch]) ** 2)) + (until - at - 1) * step_cost
            shift, ramp = _best_ramp(values[stretch])
            as_ramp = float(np.sum((values[stretch] - ramp) ** 2)) + _CREEP_EVIDENCE * noise.long_run_variance
            if as_ramp < as_steps and shift.last - shift.first >= _CREEPING_NIGHTS:
                yield Shift(cuts[at] + shift.first, cuts[at] + shift.last), stretch, ramp
                break
        else:
            stretch = slice(cuts[until], cuts[until + 1])
            yield Shift(cuts[until], cuts[until]), stretch, levels[stretch]
        at = until


def _best_ramp(values: Values) -> tuple[Shift, Values]:
    """The least-squares fit of a level, a straight slope and another level."""
    places = np.unique(np.linspace(0, len(values) - 1, _RAMP_PLACES).round().astype(int))
    feet, tops = (places[side] for side in np.triu_indices(len(places), 1))
    shapes = np.clip((np.arange(len(values)) - feet[:, None]) / (tops - feet)[:, None], 0, 1)
    shapes -= shapes.mean(axis=1, keepdims=True)
    products = np.sum(shapes * values, axis=1)  # `@` would wake a pool of threads for so little
    heights = products / np.sum(shapes**2, axis=1)
    best = np.argmax(heights * products)
    return Shift(int(feet[best]) + 1, int(tops[best])), values.mean() + heights[best] * shapes[best]
