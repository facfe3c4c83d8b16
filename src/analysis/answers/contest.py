"""Two configurations of one script, load for load: which is the better, by what, and by how much."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple, get_args

import pandas as pd

from analysis.answers.capacity.figures import Capacity, by_configuration
from analysis.answers.points import points
from analysis.formulas.noise import differ, pooled_noise
from analysis.measures.runs import Configuration, Measurements, once
from analysis.session.manifest.keys import DEFAULT_MAX_FAILED

Measure = Literal["failed_share", "goodput_per_s", "p95_ms", "p99_ms", "median_ms", "mean_ms"]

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
_ROUNDED_MS = 1
"""Some tools give whole milliseconds, and 1 against 2 may be 1.49 against 1.51."""


class _Extent(NamedTuple):
    """How much one configuration did at one load. What is unknown is NaN."""

    length_s: float
    requests: float
    failed_share: float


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

    def __init__(self, rows: pd.DataFrame, capacities: Mapping[Configuration, Capacity]) -> None:
        self._rows, self.capacities = rows, capacities
        self._values: dict[str, dict[int, dict[Measure, list[float]]]] = {}
        self._extents: dict[tuple[str, int], _Extent] = {}
        self._loads: dict[int, float | None] = {}
        for row in rows.to_dict("records"):
            own = self._values.setdefault(row["configuration"], {}).setdefault(row["level"], {})
            self._loads[row["level"]] = None if pd.isna(row["load"]) else row["load"]
            self._extents[row["configuration"], row["level"]] = _Extent(
                row["length_s"], row["requests"], row["failed_share"]
            )
            for measure in get_args(Measure):
                if not pd.isna(row[measure]):
                    own.setdefault(measure, []).append(row[measure])

    @cached_property
    def latencies(self) -> list[Measure]:
        """The tail and the middle, each by the statistic that most points have."""
        counts = self._rows.count()
        choices: tuple[tuple[Measure, ...], ...] = (("p95_ms", "p99_ms"), ("median_ms", "mean_ms"))
        best = (max(names, key=lambda name: counts[name]) for names in choices)
        return [name for name in best if counts[name]]

    @cached_property
    def _noise(self) -> dict[Measure, float]:
        cells = [cell for own in self._values.values() for cell in own.values()]
        return {
            measure: pooled_noise((cell.get(measure, ()) for cell in cells), usual)
            for measure, usual in _USUAL_NOISE.items()
        }

    def has(self, configuration: Configuration) -> bool:
        return any(self._values.get(str(configuration), {}).values())

    def fails_often(self, configuration: Configuration, level: int) -> bool:
        """Whether its latency may have been passed over for that."""
        return self._extents[str(configuration), level].failed_share > _FLATTERING_FAILURES

    def was_at(self, configuration: Configuration, load: float) -> bool:
        return any(self._loads[level] == load for level in self._values.get(str(configuration), ()))

    def shared_levels(self, *configurations: Configuration) -> list[int]:
        """The loads that all of them were put under, the heaviest first."""
        levels = [set(self._values.get(str(configuration), ())) for configuration in configurations]
        shared = (level for level in set.intersection(*levels) if self._are_comparable(configurations, level))
        return sorted(shared, reverse=True)

    def _are_comparable(self, configurations: Sequence[Configuration], level: int) -> bool:
        """A failing system is not steady, so a run of it that was cut short says nothing beside a longer one."""
        lengths_s, counts, failed = zip(*(self._extents[str(own), level] for own in configurations), strict=True)
        is_failing = any(share > DEFAULT_MAX_FAILED for share in failed)
        return not (is_failing and all(max(sizes) > _UNLIKE_LENGTH * min(sizes) for sizes in (lengths_s, counts)))

    def load(self, level: int) -> float | None:
        return self._loads[level]

    def heaviest(self, configuration: Configuration) -> float | None:
        return max(filter(None, map(self.load, self.shared_levels(configuration))), default=None)

    def unmatched_loads(self, configuration: Configuration, field: Sequence[Configuration]) -> list[float]:
        """Its loads at which no other of the field has a comparable run, the lightest first."""
        others = (other for other in field if other != configuration)
        matched = {level for other in others for level in self.shared_levels(configuration, other)}
        return sorted(filter(None, (self.load(own) for own in self.shared_levels(configuration) if own not in matched)))

    def mean(self, configuration: Configuration, measure: Measure, level: int) -> float | None:
        values = self._values.get(str(configuration), {}).get(level, {}).get(measure)
        return fmean(values) if values else None

    def best(self, configuration: Configuration, measure: Measure = "goodput_per_s") -> float | None:
        """Its highest mean at any load."""
        means = (self.mean(configuration, measure, level) for level in self.shared_levels(configuration))
        return max((mean for mean in means if mean is not None), default=None)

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
            if not (self.outlasts(holder, other) and (broke := self.capacities[other].broke)):
                continue
            parted = [level for level in shared if (load := self._loads[level]) and load >= broke]
            found = (edge for level in parted for edge in self._edges(first, second, level) if edge.winner == holder)
            if edge := next(found, None) if parted else self._at_their_best(holder, other):
                return edge
        return edges[0] if edges else sound

    def _fails_far_less(self, first: Configuration, second: Configuration, level: int) -> Edge | None:
        """One that works is better than one that fails. Many failures outweigh all else, and a few decide a tie."""
        for winner, loser in ((first, second), (second, first)):
            ours, theirs = (self._values[str(side)][level].get("failed_share") for side in (winner, loser))
            if (
                ours
                and theirs
                and max(ours) <= DEFAULT_MAX_FAILED
                and min(theirs) > max(_STRAY_FAILURES, _FAR_MORE * max(ours))
            ):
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
        held, broke = self.capacities[holder].held, self.capacities[other].broke
        return held is not None and broke is not None and held >= broke

    def are_level(self, leader: Configuration, other: Configuration) -> bool:
        """Whether nothing parts them, although the other was tried at the most that the leader held."""
        shared, held = self.shared_levels(leader, other), self.capacities[leader].held
        load = self._loads[shared[0]] if shared else None
        return bool(shared) and not (held and load and load < held) and self.edge(leader, other) is None

    def _edges(self, first: Configuration, second: Configuration, level: int) -> Iterator[Edge]:
        measures: list[Measure] = ["goodput_per_s", *self.latencies]
        for measure in measures:
            ours, theirs = (self._values[str(side)][level].get(measure) for side in (first, second))
            if not (ours and theirs and differ(ours, theirs, self._noise[measure])):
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
        ours, theirs = (self._extents[str(side), level].failed_share for side in (quicker, other))
        is_shared = ours <= _MOST_SHARED_FAILURES and ours - theirs <= _FLATTERING_FAILURES
        return ours > _FLATTERING_FAILURES and not is_shared

    def _at_their_best(self, holder: Configuration, other: Configuration) -> Edge | None:
        better, worse = self.best(holder), self.best(other)
        if (
            better is None
            or worse is None
            or better < worse
            or not differ([better], [worse], self._noise["goodput_per_s"])
        ):
            return None
        return Edge(holder, other, "goodput_per_s", None, better, worse, 1)


@once
def contests(measured: Measurements) -> dict[str, Contest]:
    """By script."""
    rows, capacities = points(measured), by_configuration(measured)
    scripts = dict.fromkeys(configuration.script for configuration in capacities)
    return {script: Contest(rows[rows["script"] == script], capacities) for script in scripts}
