"""One script's configurations in order, with what each setting bought."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import inf
from statistics import median
from typing import NamedTuple

from analysis.answers.contest import Contest, Edge, Measure
from analysis.formulas.path_columns import Level
from analysis.measures.runs import Configuration, Factor


class Increment(NamedTuple):
    """One step up in a numeric setting, with the others as the leader has them."""

    setting: str
    lower: Configuration
    higher: Configuration
    edge: Edge | None
    is_level: bool
    """Without an edge, whether they tie. Otherwise they were not tried under loads that could part them."""

    @property
    def paid(self) -> bool:
        return self.edge is not None and self.edge.winner == self.higher


class Effect(NamedTuple):
    """How far a setting moves a measure with all else equal: its best level over its worst, as a median."""

    setting: str
    measure: Measure
    factor: float


@dataclass(frozen=True)
class Ranking:
    """Configurations that can be set against each other: of one script, under one condition, and meeting at a load."""

    script: str
    conditions: tuple[tuple[str, Level | None], ...]
    level: int | None
    """The heaviest load that all of the field were put under, as a level of the points."""
    load: float | None
    is_parted: bool
    """Whether any of them beats another."""
    order: tuple[Configuration, ...]
    field: tuple[Configuration, ...]
    """Those that were ranked. The others end the order."""
    best: Configuration | None
    """The smallest of those that tie for the lead. None if nothing can be ranked, or nothing parts any of them."""
    ties: tuple[Configuration, ...]
    """Those within noise of the leader, itself included. Empty if it stands alone."""
    edges: tuple[Edge, ...]
    """What the best has over each that it beats, in their order."""
    increments: tuple[Increment, ...]
    effects: tuple[Effect, ...]
    """Where there are several settings, the one that matters most first."""

    @property
    def is_even(self) -> bool:
        """Whether they all met at some load, and nothing parts any two."""
        return len(self.field) > 1 and self.level is not None and not self.is_parted

    @property
    def is_decided(self) -> bool:
        """Whether it has a winner or a tie, and is no mere list."""
        return bool(self.edges or self.ties or self.is_even)

    @property
    def rests_on_one_run(self) -> bool:
        return bool(self.edges) and self.edges[0].runs == 1


def rankings(contest: Contest, configurations: Sequence[Configuration], settings: Sequence[Factor]) -> list[Ranking]:
    """One script's configurations, ranked apart at each level of the conditions, and where their loads never meet."""
    names = [factor.name for factor in settings if factor.is_condition]
    choices = [factor for factor in settings if not factor.is_condition]
    alike: dict[tuple[tuple[str, Level | None], ...], list[Configuration]] = defaultdict(list)
    for configuration in configurations:
        alike[tuple(setting for setting in configuration.settings if setting[0] in names)].append(configuration)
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
    contest: Contest,
    configurations: Sequence[Configuration],
    settings: Sequence[Factor],
    conditions: tuple[tuple[str, Level | None], ...],
) -> Ranking:
    """By the load held, then throughput, then latency. A stray trial run is listed last, and decides nothing."""
    known = [configuration for configuration in configurations if contest.has(configuration)]
    whole = [configuration for configuration in known if not configuration.is_stray]
    field = whole if len(whole) > 1 and all(factor.is_numeric for factor in _lacking(known, settings)) else known
    order = _ordered(contest, field)
    ties = [other for other in order if other == order[0] or contest.are_level(order[0], other)]
    # A smaller one that is as quick on average, yet broke where another held, is no saving.
    holding = [tie for tie in ties if not any(contest.outlasts(other, tie) for other in ties)] or ties
    best = _smallest(holding, settings) or next(iter(holding), None)
    edges = [edge for other in order if best and (edge := contest.edge(best, other)) and edge.winner == best]
    if not edges and not (len(ties) > 1 and _smallest(ties, settings)):
        best = None
    rest = [configuration for configuration in configurations if configuration not in order]
    level = next(iter(contest.shared_levels(*order)), None) if order else None
    return Ranking(
        script=configurations[0].script,
        conditions=conditions,
        level=level,
        load=None if level is None else contest.load(level),
        is_parted=any(contest.edge(*pair) for pair in combinations(order, 2)),
        order=(*order, *rest),
        field=tuple(order),
        best=best,
        ties=tuple(ties) if len(ties) > 1 else (),
        edges=tuple(edges),
        increments=tuple(_increments(contest, order, best or next(iter(order), None), settings)),
        effects=tuple(sorted(_effects(contest, field, settings), key=lambda effect: -effect.factor)),
    )


def _lacking(configurations: Sequence[Configuration], settings: Sequence[Factor]) -> list[Factor]:
    """The settings that some have no level of. Where that is a word, as in `run` beside `run-cached`, none is one."""
    return [factor for factor in settings if any(dict(own.settings)[factor.name] is None for own in configurations)]


def _ordered(contest: Contest, field: Sequence[Configuration]) -> list[Configuration]:
    edges = [edge for pair in combinations(field, 2) if (edge := contest.edge(*pair))]
    wins, losses = Counter(edge.winner for edge in edges), Counter(edge.loser for edge in edges)
    shared = contest.shared_levels(*field)[:1] if field else []
    is_paced = all(contest.capacities[configuration].unit == "iterations/s" for configuration in field)

    def standing(configuration: Configuration) -> tuple[float, ...]:
        held, goodput = contest.capacities[configuration].held, contest.best(configuration)
        times_ms = [contest.mean(configuration, name, level) for level in shared for name in contest.latencies]
        figures = [-goodput if goodput else 0, *(inf if ms is None else ms for ms in times_ms)]
        # All that hold a set rate deliver it alike, so latency says more than the last digits of throughput.
        if is_paced and contest.capacities[configuration].broke is None:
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
    return min(ties, key=lambda tie: [_number(tie, factor) for factor in varied])


def _number(configuration: Configuration, factor: Factor) -> float:
    level = dict(configuration.settings)[factor.name]
    return level if isinstance(level, float) else inf


def _others(configuration: Configuration, factor: Factor) -> tuple[object, ...]:
    return tuple(setting for setting in configuration.settings if setting[0] != factor.name)


def _increments(
    contest: Contest, field: Sequence[Configuration], leader: Configuration | None, settings: Sequence[Factor]
) -> Iterator[Increment]:
    for factor in (factor for factor in settings if factor.is_numeric and leader):
        row = [own for own in field if leader and _others(own, factor) == _others(leader, factor)]
        row = sorted((own for own in row if _number(own, factor) < inf), key=lambda own: _number(own, factor))
        for lower, higher in pairwise(row):
            is_level = contest.are_level(higher, lower) and contest.are_level(lower, higher)
            is_level = is_level and not contest.outlasts(higher, lower)
            yield Increment(factor.name, lower, higher, contest.edge(lower, higher), is_level)


def _effects(contest: Contest, field: Sequence[Configuration], settings: Sequence[Factor]) -> Iterator[Effect]:
    """All by one measure: throughput if it parts any two configurations, and else latency."""
    measures = {edge.measure for pair in combinations(field, 2) if (edge := contest.edge(*pair))} - {"failed_share"}
    if len(settings) < 2 or not measures:
        return
    measure: Measure = "goodput_per_s" if "goodput_per_s" in measures else contest.latencies[0]
    for factor in settings:
        rows: dict[tuple[object, ...], list[Configuration]] = defaultdict(list)
        for configuration in field:
            rows[_others(configuration, factor)].append(configuration)
        means = [
            [mean for own in row if (mean := contest.mean(own, measure, level))]
            for row in rows.values()
            for level in contest.shared_levels(*row)[:1]
        ]
        if factors := [max(own) / min(own) for own in means if len(own) > 1]:
            yield Effect(factor.name, measure, median(factors))
