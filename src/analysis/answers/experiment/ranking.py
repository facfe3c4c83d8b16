"""One script's configurations in order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import inf

from analysis.answers.contest import Contest, Edge
from analysis.answers.points import Measure
from analysis.formulas.path_columns import Level
from analysis.grouping import grouped
from analysis.measures.runs import Configuration, Factor

Conditions = tuple[tuple[str, Level | None], ...]


@dataclass(frozen=True, eq=False)
class Ranking:
    """Configurations that can be set against each other: of one script, under one condition, and meeting at a load."""

    contest: Contest
    conditions: Conditions
    choices: Sequence[Factor]
    """The settings that are no conditions."""
    parted_by: frozenset[Measure]
    """The measures by which any of them beats another."""
    order: tuple[Configuration, ...]
    field: tuple[Configuration, ...]
    """Those that were ranked. The others end the order."""
    best: Configuration | None
    """The smallest of those that tie for the lead. None if nothing can be ranked, or nothing parts any of them."""
    ties: tuple[Configuration, ...]
    """Those within noise of the leader, itself included. Empty if it stands alone."""
    edges: tuple[Edge, ...]
    """What the best has over each that it beats, in their order."""

    @property
    def script(self) -> str:
        return self.order[0].script

    @cached_property
    def level(self) -> int | None:
        """The heaviest load that all of the field were put under, as a level of the points."""
        return self.contest.heaviest_shared(*self.field)

    @property
    def load(self) -> float | None:
        return self.contest.load(self.level)

    @property
    def is_parted(self) -> bool:
        return bool(self.parted_by)

    @property
    def is_even(self) -> bool:
        """Whether they all met at some load, and nothing parts any two."""
        return len(self.field) > 1 and self.level is not None and not self.is_parted

    @property
    def is_decided(self) -> bool:
        """Whether it has a winner or a tie, and is no mere list."""
        return bool(self.edges or self.ties or self.is_even)


def rankings(contest: Contest, configurations: Sequence[Configuration], settings: Sequence[Factor]) -> list[Ranking]:
    """One script's configurations, ranked apart at each level of the conditions, and where their loads never meet."""
    names = [factor.name for factor in settings if factor.is_condition]
    choices = [factor for factor in settings if not factor.is_condition]
    alike = grouped((tuple(setting for setting in own.settings if setting[0] in names), own) for own in configurations)
    return [
        _rank(contest, league, choices, conditions)
        for conditions in sorted(alike, key=lambda own: [_in_order(level) for _, level in own])
        for league in _leagues(contest, alike[conditions])
    ]


def _in_order(level: Level | None) -> tuple[bool, bool, Level]:
    return level is None, isinstance(level, str), level or 0.0


def _leagues(contest: Contest, configurations: Sequence[Configuration]) -> list[list[Configuration]]:
    """Those that a chain of comparisons joins, the largest first. If nothing can be compared, they stay together."""
    leagues: list[set[Configuration]] = []
    for new in configurations:
        met = [own for own in leagues if any(contest.shared_levels(new, old) or contest.edge(new, old) for old in own)]
        leagues = [*(own for own in leagues if own not in met), {new}.union(*met)]
    if len(leagues) == len(configurations):
        return [list(configurations)]
    return [[own for own in configurations if own in league] for league in sorted(leagues, key=len, reverse=True)]


def _rank(
    contest: Contest, configurations: Sequence[Configuration], settings: Sequence[Factor], conditions: Conditions
) -> Ranking:
    """By the load held, then throughput, then latency. A stray trial run is listed last, and decides nothing."""
    known = [configuration for configuration in configurations if contest.has(configuration)]
    field = _without_trials(known, settings)
    every_edge = [edge for pair in combinations(field, 2) if (edge := contest.edge(*pair))]
    order = _ordered(contest, field, every_edge)
    ties = [other for other in order if other == order[0] or contest.are_level(order[0], other)]
    # A smaller one that is as quick on average, yet broke where another held, is no saving.
    holding = [tie for tie in ties if not any(contest.outlasts(other, tie) for other in ties)] or ties
    best = _smallest(holding, settings) or next(iter(holding), None)
    edges = [edge for other in order if best and (edge := contest.edge(best, other)) and edge.winner == best]
    if not edges and not (len(ties) > 1 and _smallest(ties, settings)):
        best = None
    rest = [configuration for configuration in configurations if configuration not in order]
    return Ranking(
        contest,
        conditions,
        choices=settings,
        parted_by=frozenset(edge.measure for edge in every_edge),
        order=(*order, *rest),
        field=tuple(order),
        best=best,
        ties=tuple(ties) if len(ties) > 1 else (),
        edges=tuple(edges),
    )


def _without_trials(configurations: Sequence[Configuration], settings: Sequence[Factor]) -> Sequence[Configuration]:
    """Less those that lack a number, where only numbers are swept.

    To lack a word, as `run` does beside `run-cached`, is a variant. So is `bare` beside `istio-l4` and `cilium-l7`.
    """
    whole = [own for own in configurations if not own.is_stray]
    words = [factor.name for factor in settings if not factor.is_numeric]
    lacks_a_word = any(dict(own.settings)[name] is None for own in configurations for name in words)
    are_named = any(len({dict(own.settings)[name] for own in whole}) > 1 for name in words)
    return configurations if len(whole) < 2 or lacks_a_word or are_named else whole


def _ordered(contest: Contest, field: Sequence[Configuration], edges: Sequence[Edge]) -> list[Configuration]:
    wins, losses = Counter(edge.winner for edge in edges), Counter(edge.loser for edge in edges)
    level = contest.heaviest_shared(*field)
    is_paced = all(contest.capacities[configuration].unit == "iterations/s" for configuration in field)

    def standing(configuration: Configuration) -> tuple[float, ...]:
        held, goodput = contest.capacities[configuration].held, contest.best(configuration)
        times_ms = [contest.mean(configuration, name, level) for name in contest.latencies]
        figures = [-goodput if goodput else 0, *(inf if ms is None else ms for ms in times_ms)]
        # All that hold a set rate deliver it alike, so latency says more than the last digits of throughput.
        if is_paced and contest.capacities[configuration].breaking is None:
            figures = [*figures[1:], figures[0]]
        return losses[configuration] - wins[configuration], -held if held else 0, *figures

    order = sorted(field, key=standing)
    unbeaten = next((configuration for configuration in order if not losses[configuration]), None)
    return sorted(order, key=lambda configuration: configuration != unbeaten)


def _smallest(ties: Sequence[Configuration], settings: Sequence[Factor]) -> Configuration | None:
    """Where they differ only in numbers."""
    varied = [factor for factor in settings if len({dict(tie.settings)[factor.name] for tie in ties}) > 1]
    if not varied or not all(factor.is_numeric for factor in varied):
        return None
    return min(ties, key=lambda tie: [amount_of(tie, factor) for factor in varied])


def amount_of(configuration: Configuration, factor: Factor) -> float:
    """Its level of a numeric setting. One that has none comes last."""
    level = dict(configuration.settings)[factor.name]
    return level if isinstance(level, float) else inf
