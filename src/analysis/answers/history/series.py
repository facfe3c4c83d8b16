"""What changed in one series of nights, across all of its measures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from analysis.formulas.dated_names import FEWEST_NIGHTS
from analysis.formulas.shifts import SMALLEST_CHANGE, Levels, Shift, levels_of
from analysis.measures.nights import Night
from analysis.measures.records import Key, Measure, Reading

_NEAR_NIGHTS = 2
"""A noisy measure may place a change this far from its night."""
_UNMISTAKABLE_DEVIATIONS = 6
"""A step this large is placed on its very night."""
_ORDER = {measure: at for at, measure in enumerate(get_args(Measure))}


class Move(NamedTuple):
    measure: Measure
    endpoint: str | None
    before: float
    after: float

    @property
    def change(self) -> float | None:
        """As a share of `before`."""
        return self.after / self.before - 1 if self.before else None

    @property
    def is_worse(self) -> bool:
        return (self.after < self.before) == (self.measure == "requests_per_s")


@dataclass(frozen=True, eq=False)
class Track:
    """One measure over the nights that have it."""

    key: Key
    places: Sequence[int]
    """Of those nights, in their series."""
    offset: float
    """Added before the logarithm, so that the smallest change is no finer than the measure's grain."""
    fit: Levels

    def unscaled(self, logarithm: float) -> float:
        value = float(np.exp(logarithm)) - self.offset
        return float(f"{value:.12g}") if value > self.offset * 1e-9 else 0.0

    def move(self, before: float, after: float) -> Move:
        return Move(*self.key, self.unscaled(before), self.unscaled(after))

    def across(self, shift: Shift) -> Move:
        return self.move(self.fit.levels[shift.first - 1], self.fit.levels[shift.last])

    def latest_move(self) -> Move | None:
        level = self.fit.level_left()
        return None if level is None else self.move(level, self.fit.values[-1])

    def at(self, place: int) -> int:
        """Its first night from that place of the series on."""
        return min(int(np.searchsorted(self.places, place)), len(self.places) - 1)

    def has_stayed_worse(self, since: int, than: float) -> bool:
        """Whether every level from that night on is worse than `than` by more than the levels' own error."""
        margin = max(SMALLEST_CHANGE, self.fit.noise.sd)
        levels = np.unique(self.fit.levels[since:])
        return all(abs(level - than) > margin and self.move(than, level).is_worse for level in levels[[0, -1]])


@dataclass(frozen=True)
class Change:
    night: Night
    """The first that changed."""
    previous: Night
    until: Night
    """Where the new level was reached, which is later for a creep."""
    measures: tuple[Move, ...]
    """The one to quote comes first."""
    state: Literal["standing", "fixed", "accepted", "better"]

    @property
    def direction(self) -> Literal["worse", "better"]:
        return "better" if self.state == "better" else "worse"

    @property
    def is_creep(self) -> bool:
        return self.until is not self.night


@dataclass(frozen=True)
class Series:
    nights: Sequence[Night]
    tracks: dict[Key, Track]
    changes: tuple[Change, ...]
    outliers: tuple[Night, ...]
    unconfirmed: tuple[Move, ...]
    """How the latest night is worse than its level, if it is."""

    @property
    def needed(self) -> int:
        """How many more nights it takes to judge it."""
        return max(0, FEWEST_NIGHTS - sum(not night.is_gap for night in self.nights))

    @property
    def endpoints(self) -> list[str]:
        return list(dict.fromkeys(key.endpoint for key in self.tracks if key.endpoint))


class _Found(NamedTuple):
    """A shift that the search found in one track."""

    key: Key
    shift: Shift
    span: Shift
    """The same, as places in the series."""
    deviations: float


def judged(nights: Sequence[Night], accepted: Sequence[str], series_count: int) -> Series:
    tracks = {track.key: track for track in _tracks(nights, series_count)}
    changes = []
    for group in _groups(tracks):
        changes.append(_change(nights, tracks, group, accepted))
        span = group[0].span
        # Any other measure that moved the same way on that night is part of the change.
        for key in tracks.keys() - {found.key for found in group}:
            shift = Shift(*map(tracks[key].at, span))
            if fit := tracks[key].fit.with_shift(shift):
                move = (track := replace(tracks[key], fit=fit)).across(shift)
                if move.is_worse == (changes[-1].direction == "worse"):
                    tracks[key] = track
                    changes[-1] = replace(changes[-1], measures=(*changes[-1].measures, move))
    changes = [replace(own, measures=_ranked(own.measures, own.direction == "worse")) for own in changes]
    changes.sort(key=lambda change: change.night.sitting)
    latest = [track.latest_move() for track in tracks.values() if track.places[-1] == len(nights) - 1]
    unconfirmed = _ranked([move for move in latest if move and move.is_worse], is_worse=True)
    odd = {track.places[at] for track in tracks.values() for at in track.fit.odd_nights()}
    # Odd nights that run up to a bad latest one may yet be a change.
    place = len(nights) - 1
    while unconfirmed and (place in odd or place == len(nights) - 1):
        odd.discard(place)
        place -= 1
    return Series(nights, tracks, tuple(changes), tuple(nights[place] for place in sorted(odd)), unconfirmed)


def names(entry: str, night: Night) -> bool:
    """Whether a manifest's entry is the night's run, date or commit, which either side may have cut short."""
    commit = night.commit or ""
    is_commit = min(len(entry), len(commit)) >= 7 and (commit.startswith(entry) or entry.startswith(commit))
    return is_commit or entry in (night.run, commit, str(night.day))


def _tracks(nights: Sequence[Night], series_count: int) -> Iterator[Track]:
    """The chance of a false alarm is shared: half among the run's own measures, and half among the endpoints'."""
    stacked: dict[Key, dict[int, Reading]] = defaultdict(dict)
    for place, night in enumerate(nights):
        for key, reading in night.readings.items():
            stacked[key][place] = reading
    columns = {key: np.array(list(own.values())).T for key, own in stacked.items() if len(own) >= FEWEST_NIGHTS}
    are_whole = [key.endpoint is None for key, (values, _) in columns.items() if np.ptp(values)]
    for key, (values, grains) in columns.items():
        tries = max(1, are_whole.count(key.endpoint is None) * len(set(are_whole))) * series_count
        usual = float(np.median(values))
        offset = max(0, float(np.median(grains)) / SMALLEST_CHANGE - usual)
        offset = offset or (0 if values.min() else float(values.mean()) or 1)  # zero has no logarithm
        yield Track(key, list(stacked[key]), offset, levels_of(np.log(values + offset), tries))


def _groups(tracks: dict[Key, Track]) -> list[list[_Found]]:
    """The shifts of each change, the clearest first. That one says when it happened."""
    found = [
        _Found(
            key,
            shift,
            Shift(*(track.places[at] for at in shift)),
            abs(track.fit.levels[shift.last] - track.fit.levels[shift.first - 1]) / track.fit.noise.sd,
        )
        for key, track in tracks.items()
        for shift in track.fit.shifts
    ]
    groups: list[list[_Found]] = []
    for own in sorted(found, key=lambda own: -own.deviations):
        free = (group for group in groups if all(other.key != own.key for other in group))
        if group := next((group for group in free if _belongs(own, group[0].span)), None):
            group.append(own)
        else:
            groups.append([own])
    return groups


def _belongs(own: _Found, span: Shift) -> bool:
    if own.span.first != own.span.last:
        reach = own.span.last if span.first != span.last else own.span.first + _NEAR_NIGHTS
        return own.span.first - _NEAR_NIGHTS <= span.last and span.first <= reach
    if own.deviations > _UNMISTAKABLE_DEVIATIONS:
        return own.span.first == span.first
    return span.first - _NEAR_NIGHTS <= own.span.first <= span.last + _NEAR_NIGHTS


def _change(nights: Sequence[Night], tracks: dict[Key, Track], group: list[_Found], accepted: Sequence[str]) -> Change:
    """A regression stands while a measure that is still taken has never come back to its old level."""
    first, last = group[0].span
    moves = {own: tracks[own.key].across(own.shift) for own in group}
    latest = next(night for night in reversed(nights) if not night.is_gap)
    standing = [
        own
        for own, move in moves.items()
        if move.is_worse
        and (own.key in latest.readings or own.key.endpoint is None)
        and tracks[own.key].has_stayed_worse(own.shift.last, tracks[own.key].fit.levels[own.shift.first - 1])
    ]
    reach = min(len(nights), last + 1 + (last - first) // 4)  # a creep's end is an estimate, which new nights move
    named = [place for place in range(first, reach) if any(names(entry, nights[place]) for entry in accepted)]
    previous = next(night for night in reversed(nights[:first]) if not night.is_gap)
    change = Change(nights[first], previous, nights[last], tuple(moves.values()), "standing")
    if not standing:
        return replace(change, state="fixed" if any(move.is_worse for move in moves.values()) else "better")
    # A creep is accepted only as far as it had come on the night that is named.
    has_crept_on = bool(named) and first != last and any(_crept_on(tracks[own.key], own, named[-1]) for own in standing)
    return replace(change, state="accepted") if named and not has_crept_on else change


def _crept_on(track: Track, own: _Found, place: int) -> bool:
    return track.has_stayed_worse(own.shift.last, track.fit.levels[track.at(place)])


def _ranked(moves: Sequence[Move], is_worse: bool) -> tuple[Move, ...]:
    def rank(move: Move) -> tuple[object, ...]:
        return move.is_worse != is_worse, bool(move.endpoint), _ORDER[move.measure], -abs(move.change or 0)

    return tuple(sorted(moves, key=rank))
