"""Two configurations of one script, load for load: which is the better, by what, and by how much."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import NamedTuple, get_args

from analysis.answers.capacity.figures import Capacity, by_configuration
from analysis.answers.points import Measure, Point, points
from analysis.formulas.looping import Pace, shows_other_users
from analysis.formulas.noise import Noise, differ
from analysis.measures.failures import is_over_default_limit
from analysis.measures.runs import Configuration, Measurements, once
from analysis.session.manifest.keys import DEFAULT_MAX_FAILED

_USUAL_NOISE: dict[Measure, float] = {
    "goodput_per_s": 0.03,
    "median_ms": 0.08,
    "mean_ms": 0.08,
    "p95_ms": 0.15,
    "p99_ms": 0.25,
}
"""How far two runs of one system ordinarily differ. The further into the tail, the fewer requests decide."""
_UNLIKE_LENGTH = 1.5
"""Runs of one plan end within this factor of each other, in time or else in requests."""
_FLATTERING_FAILURES = 0.05
"""Failures are often quick, and this many could account for a lower latency."""
_STRAY_FAILURES, _FAR_MORE = 0.002, 5
"""Failures come in bursts, so a smaller share, or a smaller multiple of another run's, may be chance."""
_MOST_SHARED_FAILURES = 0.25
"""With more, even the median says little of the requests that worked."""
_COLLAPSED = 0.05
"""Of its own best throughput. An overloaded system that still works keeps far more."""
_ROUNDED_MS = 1
"""Some tools give whole milliseconds, and 1 against 2 may be 1.49 against 1.51."""


class Edge(NamedTuple):
    """What one configuration has over another, at the load where that shows."""

    winner: Configuration
    loser: Configuration
    measure: Measure
    load: float | None
    """None where the files do not show it, or where each is taken at its own best."""
    better: float
    worse: float
    runs: int
    """On the side that has fewer."""

    @property
    def factor(self) -> float | None:
        """The greater figure over the lesser. None where the lesser is zero."""
        low, high = sorted((self.better, self.worse))
        return high / low if low else None


class Contest:
    """The points of one script."""

    def __init__(self, points: Iterable[Point], capacities: Mapping[Configuration, Capacity]) -> None:
        self.capacities = capacities
        self.points: dict[Configuration, dict[int, list[Point]]] = {configuration: {} for configuration in capacities}
        """By configuration, and then by level, the lightest first."""
        self._loads: dict[int, float | None] = {}
        for point in sorted(points, key=lambda point: point.level):
            self.points[point.step.of.configuration].setdefault(point.level, []).append(point)
            self._loads[point.level] = point.load

    def values(self, configuration: Configuration, measure: Measure, level: int | None) -> list[float]:
        """Those that are known of its repeats at that load."""
        repeats = () if level is None else self.points[configuration].get(level, ())
        return [value for point in repeats if (value := point.value(measure)) is not None]

    def mean(self, configuration: Configuration, measure: Measure, level: int | None) -> float | None:
        values = self.values(configuration, measure, level)
        return fmean(values) if values else None

    def best(self, configuration: Configuration) -> float | None:
        """Its highest goodput at any load."""
        means = (self.mean(configuration, "goodput_per_s", level) for level in self.points[configuration])
        return max((mean for mean in means if mean is not None), default=None)

    def _repeats(self, measure: Measure) -> list[list[float]]:
        return [self.values(own, measure, level) for own, levels in self.points.items() for level in levels]

    @cached_property
    def latencies(self) -> list[Measure]:
        """The tail and the middle, each by the statistic that most points have."""
        counts = {measure: sum(map(len, self._repeats(measure))) for measure in _USUAL_NOISE}
        choices: tuple[tuple[Measure, ...], ...] = (("p95_ms", "p99_ms"), ("median_ms", "mean_ms"))
        best = (max(names, key=lambda name: counts[name]) for names in choices)
        return [name for name in best if counts[name]]

    @cached_property
    def _noises(self) -> dict[Measure, Noise]:
        return {measure: Noise.of(self._repeats(measure), usual) for measure, usual in _USUAL_NOISE.items()}

    def has(self, configuration: Configuration) -> bool:
        levels = self.points[configuration]
        return any(self.values(configuration, measure, level) for level in levels for measure in get_args(Measure))

    def fails_often(self, configuration: Configuration, level: int | None) -> bool:
        """Whether its latency may have been passed over for that."""
        share = self.mean(configuration, "failed_share", level)
        return share is not None and share > _FLATTERING_FAILURES

    def load(self, level: int | None) -> float | None:
        return None if level is None else self._loads[level]

    def was_at(self, configuration: Configuration, load: float) -> bool:
        return load in map(self.load, self.points[configuration])

    def heaviest(self, configuration: Configuration) -> float | None:
        return max(filter(None, map(self.load, self.points[configuration])), default=None)

    def shared_levels(self, *configurations: Configuration) -> list[int]:
        """The loads that all of them were put under, the heaviest first."""
        shared = set.intersection(*(set(self.points[configuration]) for configuration in configurations))
        return sorted((level for level in shared if self._are_comparable(configurations, level)), reverse=True)

    def heaviest_shared(self, *configurations: Configuration) -> int | None:
        return max(self.shared_levels(*configurations), default=None) if configurations else None

    def _are_comparable(self, configurations: Sequence[Configuration], level: int) -> bool:
        """A failing system is not steady, so a run of it that was cut short says nothing beside a longer one.

        Runs that do not record their load are taken to share one, unless their figures show otherwise.
        Where all have collapsed, what is left of their throughput is chance.
        """
        if self._loads[level] is None:
            paces = [self._pace(own, level) for own in configurations]
            if any(shows_other_users(*pair) for pair in combinations(paces, 2)):
                return False
        if len(configurations) > 1 and all(self._has_collapsed(own, level) for own in configurations):
            return False
        if not any(is_over_default_limit(self.mean(own, "failed_share", level)) for own in configurations):
            return True
        sides = [[point.step.of for point in self.points[own][level]] for own in configurations]
        lengths_s = ([run.load.window_s for run in runs] for runs in sides)
        counts = ([run.requests.count for run in runs] for runs in sides)
        return not (_are_unlike(lengths_s) and _are_unlike(counts))

    def _has_collapsed(self, configuration: Configuration, level: int) -> bool:
        if not self.fails_often(configuration, level):
            return False
        per_s, best_per_s = self.mean(configuration, "goodput_per_s", level), self.best(configuration)
        return per_s is not None and best_per_s is not None and per_s < _COLLAPSED * best_per_s

    def _pace(self, configuration: Configuration, level: int) -> Pace:
        rates_per_s = [rate for point in self.points[configuration][level] if (rate := point.step.requests_per_s)]
        mean_ms = self.mean(configuration, "mean_ms", level)
        failed_share = self.mean(configuration, "failed_share", level)
        return Pace(fmean(rates_per_s) if rates_per_s else None, mean_ms, failed_share)

    def unmatched_loads(self, configuration: Configuration, field: Sequence[Configuration]) -> list[float]:
        """Its loads at which no other of the field has a comparable run, the lightest first."""
        others = (other for other in field if other != configuration)
        matched = {level for other in others for level in self.shared_levels(configuration, other)}
        return sorted(filter(None, map(self.load, self.points[configuration].keys() - matched)))

    def edge(self, first: Configuration, second: Configuration) -> Edge | None:
        """By the load held, then throughput, then latency. None if noise explains it, or they share no load.

        Holding a load that the other broke at counts only if a figure there bears it out: two runs of one system can
        fall on either side of a limit.
        """
        shared = self.shared_levels(first, second)
        edges = [edge for level in shared[:1] for edge in self._edges(first, second, level)]
        sound = self._fails_far_less(first, second, shared[0]) if shared else None
        if sound and sound.worse > _FLATTERING_FAILURES:
            return edges[0] if edges and edges[0].winner == sound.winner else sound
        for holder, other in ((first, second), (second, first)):
            if not (self.outlasts(holder, other) and (breaking := self.capacities[other].breaking)):
                continue
            parted = [level for level in shared if (load := self._loads[level]) and load >= breaking.load]
            found = (edge for level in parted for edge in self._edges(first, second, level) if edge.winner == holder)
            if edge := next(found, None) if parted else self._at_their_best(holder, other):
                return edge
        return edges[0] if edges else sound

    def _fails_far_less(self, first: Configuration, second: Configuration, level: int) -> Edge | None:
        """One that works is better than one that fails. Many failures outweigh all else, and a few decide a tie."""
        for winner, loser in ((first, second), (second, first)):
            ours, theirs = (self.values(side, "failed_share", level) for side in (winner, loser))
            is_sound = bool(ours) and max(ours) <= DEFAULT_MAX_FAILED
            if is_sound and theirs and min(theirs) > max(_STRAY_FAILURES, _FAR_MORE * max(ours)):
                runs = min(len(ours), len(theirs))
                return Edge(winner, loser, "failed_share", self._loads[level], fmean(ours), fmean(theirs), runs)
        return None

    def objection(self, edge: Edge) -> Edge | None:
        """What the loser has over the winner at the same load, such as a lower median beside a lower throughput."""
        levels = (own for own in self.shared_levels(edge.winner, edge.loser) if self._loads[own] == edge.load)
        found = (other for level in list(levels)[:1] for other in self._edges(edge.winner, edge.loser, level))
        return next((other for other in found if other.winner == edge.loser), None)

    def outlasts(self, holder: Configuration, other: Configuration) -> bool:
        """Whether it held a load at which the other broke."""
        held, breaking = self.capacities[holder].held, self.capacities[other].breaking
        return held is not None and breaking is not None and held >= breaking.load

    def are_level(self, leader: Configuration, other: Configuration) -> bool:
        """Whether nothing parts them, although the other was tried at the most that the leader held."""
        shared, held = self.shared_levels(leader, other), self.capacities[leader].held
        load = self._loads[shared[0]] if shared else None
        return bool(shared) and not (held and load and load < held) and self.edge(leader, other) is None

    def _edges(self, first: Configuration, second: Configuration, level: int) -> Iterator[Edge]:
        measures: list[Measure] = ["goodput_per_s", *self.latencies]
        for measure in measures:
            ours, theirs = (self.values(side, measure, level) for side in (first, second))
            if not (ours and theirs and differ(ours, theirs, self._noises[measure].between(ours, theirs))):
                continue
            is_time, means = measure.endswith("_ms"), (fmean(ours), fmean(theirs))
            if is_time and all(ms.is_integer() for ms in (*ours, *theirs)) and abs(means[0] - means[1]) <= _ROUNDED_MS:
                continue
            (winner, better), (loser, worse) = sorted(
                zip((first, second), means, strict=True), key=lambda side: side[1], reverse=not is_time
            )
            if is_time and self._is_flattered(winner, loser, level):
                continue
            yield Edge(winner, loser, measure, self._loads[level], better, worse, min(len(ours), len(theirs)))

    def _is_flattered(self, quicker: Configuration, other: Configuration, level: int) -> bool:
        """Whether failures could explain its lower latency. A few that both sides have cannot."""
        ours, theirs = (self.mean(side, "failed_share", level) for side in (quicker, other))
        if ours is None or ours <= _FLATTERING_FAILURES:
            return False
        return theirs is None or ours > min(_MOST_SHARED_FAILURES, theirs + _FLATTERING_FAILURES)

    def _at_their_best(self, holder: Configuration, other: Configuration) -> Edge | None:
        better, worse = self.best(holder), self.best(other)
        if better is None or worse is None or better < worse:
            return None
        is_clear = differ([better], [worse], self._noises["goodput_per_s"].of_all)
        return Edge(holder, other, "goodput_per_s", None, better, worse, 1) if is_clear else None


def _are_unlike(sizes: Iterable[Sequence[float | None]]) -> bool:
    """Given each side's repeats, whether one side's are far larger than another's."""
    means = [fmean(filter(None, repeats)) for repeats in sizes if any(repeats)]
    return bool(means) and max(means) > _UNLIKE_LENGTH * min(means)


@once
def contests(measured: Measurements) -> dict[str, Contest]:
    """By script."""
    capacities = by_configuration(measured)
    scripts = dict.fromkeys(configuration.script for configuration in capacities)
    return {script: Contest(points(measured, script), capacities) for script in scripts}
