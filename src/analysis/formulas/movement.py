"""Which series changed during an episode, and not otherwise?

A series' mean during the episode is set against its means over every calm stretch of the same length. A sawtooth or
a drift strays as far in those, and so scores low however large it is.

    contrast    = shift ÷ (shift + how far calm stretches stray)
    persistence = shift ÷ root mean square of the steps' own shifts      (1 for a plateau, 1/√n for one step in n)
    score       = contrast × √persistence
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from analysis.formulas.episodes import Flags, Values

_MIN_CONTRAST = 2 / 3
"""The shift is twice what calm stretches show. A sawtooth whose peak falls in the episode reaches a half."""
_MIN_SCORE = 0.3
"""Below this, it swung both ways, and its mean says little."""
_UNWAVERING = 0.999
"""The contrast of a series that is otherwise constant, less rounding."""
_MIN_CHANGE = 0.05
"""Of the usual level. Less than that is no news, however steady the series is otherwise."""
_STRAY_QUANTILE = 0.98
"""In a long run, a rare stray stretch does not disqualify a series."""
_EDGE_STEPS = 2
"""Next to an episode is not calm: causes come a little earlier, and samples a little later."""
_COPY_CORRELATION, _CALM_CORRELATION = 0.9, 0.8
"""Any two series that leap together correlate, so a copy must also be akin, or follow the other in calm steps."""
_BLOCK_VALUES = 2**20
"""Series are scored some at a time, which bounds the memory."""
_MOST_FOLDED = 200
"""Folding compares pairs, and nobody reads this far down."""


class Candidate(NamedTuple):
    """What is known of a series besides its values."""

    is_symptom: bool = False
    kin: frozenset[Hashable] = frozenset()
    """Series that share any of these are of one thing, such as a process."""
    is_filled: bool = False
    """Its calm steps were not watched, and count as zero."""


class Move(NamedTuple):
    """One row of the matrix, with its mean during the episode, and its usual mean at that load."""

    row: int
    score: float
    usual: float
    during: float
    is_symptom: bool
    copies: tuple[int, ...] = ()


def moves(
    values: Values, candidates: Sequence[Candidate], spans: Sequence[tuple[int, int]], load: Values, done: Values
) -> list[list[Move]]:
    """For each span of steps, the series that moved: best first, symptoms last, and near-copies folded.

    `values` has a row for each series and a column for each step, with counters as rates. `done` is the throughput.
    A series that only followed the throughput is a symptom too.
    """
    calm = np.ones(len(load), bool)
    for start, end in spans:
        calm[max(0, start - _EDGE_STEPS) : end + _EDGE_STEPS] = False
    found: list[list[Move]] = [[] for _ in spans]
    rows = max(1, _BLOCK_VALUES // len(load))
    for first in range(0, len(values) if calm.any() else 0, rows):
        block = values[first : first + rows]
        expected = _at_load(block, load, calm)
        work = _at_load(done[None], load, calm)[0]
        for own, (start, end) in zip(found, spans, strict=True):
            work_shifts = done[start:end] / np.fmax(work[start:end], 1e-9) - 1
            for move in _scored(block, expected, calm, slice(start, end), work_shifts):
                row = first + move.row
                own.append(move._replace(row=row, is_symptom=move.is_symptom or candidates[row].is_symptom))
    return [_folded(own, values, candidates, calm, span) for own, span in zip(found, spans, strict=True)]


def _at_load(values: Values, load: Values, calm: Flags) -> Values:
    """What each series would be at each step's load, by a straight line through its calm steps."""
    known = np.isfinite(values) & calm
    level = _mean(np.where(known, values, np.nan))[:, None]
    if load.min() == load.max():
        return np.broadcast_to(level, values.shape)
    apart = load - _mean(np.where(known, load, np.nan))[:, None]
    spread = np.where(known, apart**2, 0).sum(axis=1)
    slope = np.where(known, apart * (values - level), 0).sum(axis=1) / np.where(spread > 0, spread, np.inf)
    line: Values = level + slope[:, None] * apart
    return line


def _scored(values: Values, expected: Values, calm: Flags, during: slice, work_shifts: Values) -> Iterator[Move]:
    shifts = values[:, during] - expected[:, during]
    shift, usual = _mean(shifts), _mean(expected[:, during])
    rows = np.flatnonzero(abs(shift) > _MIN_CHANGE * abs(usual) + 1e-9)
    # A long episode in a short run is set against the longest stretches of which the calm holds a few.
    length = max(1, min(shifts.shape[1], int(calm.sum()) // 3))
    stray = _stray((values[rows] - expected[rows])[:, calm], length)
    contrast = abs(shift[rows]) / (abs(shift[rows]) + stray)
    persistence = abs(shift[rows]) / np.sqrt(_mean(shifts[rows] ** 2))
    # Throughput falls and then catches up. Twice its fall allows for samples that straddle the episode's ends.
    fall, rise = 2 * work_shifts.clip(max=0).mean(), work_shifts.clip(min=0).mean()
    for row, own_contrast, score in zip(rows, contrast, contrast * np.sqrt(persistence), strict=True):
        if own_contrast >= _MIN_CONTRAST and score >= _MIN_SCORE:
            # A series that follows the work wavers with it in calm too.
            follows_work = bool(own_contrast < _UNWAVERING and fall * usual[row] <= shift[row] <= rise * usual[row])
            yield Move(int(row), float(score), float(usual[row]), float(usual[row] + shift[row]), follows_work)


def _stray(shifts: Values, length: int) -> Values:
    """How far each row's mean over `length` steps gets from zero."""
    known = np.isfinite(shifts)
    sums, counts = (np.pad(part.cumsum(axis=1), ((0, 0), (1, 0))) for part in (np.where(known, shifts, 0), known))
    means = (sums[:, length:] - sums[:, :-length]) / np.maximum(1, counts[:, length:] - counts[:, :-length])
    strays: Values = np.quantile(abs(means), _STRAY_QUANTILE, axis=1, method="higher")
    # A series that was hardly watched in calm has shown no usual range.
    return np.where(known.sum(axis=1) >= 2 * length, strays, np.inf)


def _folded(
    found: list[Move], values: Values, candidates: Sequence[Candidate], calm: Flags, span: tuple[int, int]
) -> list[Move]:
    """Each series joins the first better one that it nearly copies."""
    ranked = sorted(found, key=lambda move: (move.is_symptom, -move.score))[:_MOST_FOLDED]
    rows = values[[move.row for move in ranked]]
    shown = calm.copy()
    shown[slice(*span)] = True
    overall, in_calm = _correlations(rows[:, shown]), _correlations(rows[:, calm])

    def is_copy(at: int, other: int) -> bool:
        move, original = ranked[at], ranked[other]
        are_akin = bool(candidates[move.row].kin & candidates[original.row].kin)
        # A thing that appears brings all of its series at once, whatever their shapes.
        if are_akin and move.usual == original.usual == 0 and candidates[move.row].is_filled:
            return True
        is_alike = overall[at, other] >= _COPY_CORRELATION and move.is_symptom == original.is_symptom
        return bool(is_alike and (are_akin or in_calm[at, other] >= _CALM_CORRELATION))

    groups: dict[int, list[Move]] = {}
    for at, move in enumerate(ranked):
        groups.setdefault(next((other for other in groups if is_copy(at, other)), at), []).append(move)
    return [_leader(group, candidates) for group in groups.values()]


def _leader(group: Sequence[Move], candidates: Sequence[Candidate]) -> Move:
    """One that was watched throughout, and that rose: misses, rather than hits. It takes the group's score."""
    leader = min(group, key=lambda move: (move.is_symptom, candidates[move.row].is_filled, move.during < move.usual))
    return leader._replace(score=group[0].score, copies=tuple(move.row for move in group if move is not leader))


def _correlations(values: Values) -> Values:
    """Without their signs. A constant correlates with nothing."""
    apart = np.nan_to_num(values - _mean(values)[:, None])
    sizes = np.linalg.norm(apart, axis=1, keepdims=True)
    scaled = apart / np.where(
        sizes > 1e-9 * np.linalg.norm(np.nan_to_num(values), axis=1, keepdims=True), sizes, np.inf
    )
    correlations: Values = abs(scaled @ scaled.T)
    return correlations


def _mean(values: Values) -> Values:
    """Of each row's known values, and NaN where it has none."""
    counts = np.isfinite(values).sum(axis=1)
    means: Values = np.nansum(values, axis=1) / np.where(counts > 0, counts, np.nan)
    return means
