"""What each setting of a ranking bought, with all else equal."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf, prod
from statistics import median
from typing import NamedTuple

from analysis.answers.contest import Edge
from analysis.answers.experiment.ranking import Ranking, amount_of
from analysis.answers.points import Measure
from analysis.grouping import grouped
from analysis.measures.runs import Configuration, Factor

_MOST_OF_A_GRID = 0.7
"""Three of four combinations still vary each setting by itself."""


class Increment(NamedTuple):
    """One step up in a numeric setting. Without an edge, the two tie."""

    lower: Configuration
    higher: Configuration
    edge: Edge | None


class Effect(NamedTuple):
    """How far a setting moves a measure: its best level over its worst, at each level of the others."""

    setting: Factor
    measure: Measure
    factors: Sequence[float]


def increments(ranking: Ranking, setting: Factor) -> Iterator[Increment]:
    """With the other settings as the leader has them. Two that no load could have parted make no step."""
    if not (setting.is_numeric and ranking.field):
        return
    contest, leader = ranking.contest, ranking.best or ranking.field[0]
    row = next(row for row in _rows(ranking, setting) if leader in row)
    row = sorted((own for own in row if amount_of(own, setting) < inf), key=lambda own: amount_of(own, setting))
    for lower, higher in pairwise(row):
        edge = contest.edge(lower, higher)
        is_level = contest.are_level(higher, lower) and contest.are_level(lower, higher)
        if edge or (is_level and not contest.outlasts(higher, lower)):
            yield Increment(lower, higher, edge)


def effects(ranking: Ranking) -> list[Effect]:
    """The greatest first, and all by one measure: throughput if it parts any two configurations, and else latency."""
    contest, found = ranking.contest, []
    if not (ranking.parted_by - {"failed_share"} and _is_a_grid(ranking)):
        return []
    measure: Measure = "goodput_per_s" if "goodput_per_s" in ranking.parted_by else contest.latencies[0]
    for setting in ranking.choices:
        rows = ((row, contest.heaviest_shared(*row)) for row in _rows(ranking, setting) if len(row) > 1)
        means = [[mean for own in row if (mean := contest.mean(own, measure, level))] for row, level in rows]
        # A range over some of the rows would pass for a range over all.
        if means and all(len(own) > 1 for own in means):
            factors = [max(own) / min(own) for own in means]
            found.append(Effect(setting, measure, factors))
    return sorted(found, key=lambda effect: -median(effect.factors))


def _is_a_grid(ranking: Ranking) -> bool:
    """Whether most combinations of the settings were tried. Otherwise few runs have all else equal."""
    levels = ({dict(own.settings)[setting.name] for own in ranking.field} for setting in ranking.choices)
    return len(ranking.field) > _MOST_OF_A_GRID * prod(map(len, levels))


def _rows(ranking: Ranking, setting: Factor) -> list[list[Configuration]]:
    """The field in sets that differ in nothing but this setting."""
    rows = grouped((tuple(other for other in own.settings if other[0] != setting.name), own) for own in ranking.field)
    return list(rows.values())
