"""Which variant is best, and how much does each hold?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from analysis.answers.bottleneck.figures import Bottleneck, bottleneck_of
from analysis.answers.capacity.figures import Capacity, by_configuration
from analysis.answers.contest import Contest, contests
from analysis.answers.experiment.ranking import Ranking, rankings
from analysis.answers.load.figures import Verdict
from analysis.answers.points import Point
from analysis.grouping import grouped
from analysis.measures.alike import split
from analysis.measures.runs import Configuration, Factor, MeasuredRun, Measurements, once


@dataclass(frozen=True)
class Variant:
    """One configuration, with its own answers."""

    configuration: Configuration
    runs: tuple[MeasuredRun, ...] = field(repr=False)
    capacity: Capacity = field(repr=False)
    bottleneck: Bottleneck = field(repr=False)


class Overall(NamedTuple):
    """How the choices fared across the tests, and the levels of the conditions."""

    rankings: tuple[Ranking, ...]
    wins: Mapping[Configuration, list[Ranking]]
    """By choice, those that had a winner, and that it led. The choice with most comes first."""


@dataclass(frozen=True)
class Experiment:
    """With one configuration there is no experiment, and it has no variants."""

    factors: tuple[Factor, ...]
    variants: tuple[Variant, ...]
    """By script, then in order of rank."""
    rankings: tuple[Ranking, ...]
    """By script, the baseline's first, and then by condition."""
    baseline: Configuration

    @property
    def contests(self) -> dict[str, Contest]:
        """By script."""
        return {ranking.script: ranking.contest for ranking in self.rankings}

    @property
    def points(self) -> list[Point]:
        """By variant, and then by load."""
        by_level = (ranking.contest.points[own] for ranking in self.rankings for own in ranking.order)
        return [point for levels in by_level for repeats in levels.values() for point in repeats]

    @property
    def settings(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.role == "setting"]

    @property
    def ranking(self) -> Ranking | None:
        """One with a winner, else a tie, and of those the baseline's or the first. None if no variant has a rival."""
        contested = (ranking for ranking in self.rankings if len(ranking.order) > 1)
        return min(
            contested, key=lambda own: (not own.is_decided, not own.edges, self.baseline not in own.order), default=None
        )

    @cached_property
    def overall(self) -> Overall | None:
        """None unless the same choices were ranked in several tests or conditions, and some choice won."""
        if not (main := self.ranking):
            return None
        choices = set(map(self.choice_of, main.field))
        by_occasion = {
            (ranking.script, ranking.conditions): ranking
            for ranking in reversed(self.rankings)
            if ranking.is_decided and None not in dict(ranking.conditions).values()
            if ranking.script == main.script or len(choices.intersection(map(self.choice_of, ranking.field))) > 1
        }
        ranked = tuple(own for own in self.rankings if own is by_occasion.get((own.script, own.conditions)))
        leaders = {
            ranking: [self.choice_of(own) for own in dict.fromkeys((ranking.best, *ranking.ties))]
            for ranking in ranked
            if ranking.best and ranking.edges
        }
        # A lead within noise goes to whichever of those that share it leads most often.
        leads = Counter(choice for choices in leaders.values() for choice in choices)
        wins = grouped((max(choices, key=leads.__getitem__), ranking) for ranking, choices in leaders.items())
        most_first = dict(sorted(wins.items(), key=lambda item: -len(item[1])))
        return Overall(ranked, most_first) if len(ranked) > 1 and wins else None

    @property
    def ranks_most_runs(self) -> bool:
        """Whether most runs are of variants that met another under one load."""
        ranked = {own for ranking in self.rankings if ranking.is_decided for own in ranking.field}
        counts = Counter(variant.configuration in ranked for variant in self.variants for _ in variant.runs)
        return counts[True] > counts[False]

    def choice_of(self, configuration: Configuration) -> Configuration:
        """The configuration less its conditions, and less its script unless nothing else names it."""
        conditions = {factor.name for factor in self.factors if factor.is_condition}
        chosen = tuple(own for own in configuration.settings if own[0] not in conditions)
        has_rivals = sum(variant.configuration.script == configuration.script for variant in self.variants) > 1
        if has_rivals or any(level is not None for _, level in chosen):
            return Configuration(settings=chosen)
        return configuration._replace(settings=chosen)

    @property
    def with_other_endpoints(self) -> list[Configuration]:
        """Those that were ranked against a leader with which they have no endpoint in common."""
        field = self.ranking.field if self.ranking else ()
        names = [{own.name for run in self.variant(side).runs for own in run.requests.endpoints} for side in field]
        return [side for side, own in zip(field, names, strict=True) if own and names[0] and not own & names[0]]

    @property
    def holders(self) -> list[Variant]:
        """Those that hold `objective.load`, in order of rank."""
        return [variant for variant in self.variants if variant.capacity.verdict == "pass"]

    @property
    def verdict(self) -> Verdict | None:
        """With `objective.load`, a pass if some configuration holds it, and a fail if none can."""
        verdicts = {variant.capacity.verdict for variant in self.variants}
        if not self.ranking or None in verdicts:
            return None
        return "pass" if self.holders else "fail" if verdicts == {"fail"} else "unknown"

    def variant(self, configuration: Configuration) -> Variant:
        return next(variant for variant in self.variants if variant.configuration == configuration)


@once
def figures(measured: Measurements) -> Experiment:
    capacities, baseline = by_configuration(measured), measured.baseline
    if len(capacities) < 2:
        return Experiment(measured.factors, (), (), baseline)
    settings = [factor for factor in measured.factors if factor.role == "setting"]
    ranked = [
        ranking
        for script, contest in sorted(contests(measured).items(), key=lambda item: item[0] != baseline.script)
        for ranking in rankings(contest, [own for own in capacities if own.script == script], settings)
    ]
    runs = split(measured.runs, lambda run: run.configuration)
    in_order = (configuration for ranking in ranked for configuration in ranking.order)
    variants = (Variant(own, tuple(runs[own]), capacities[own], bottleneck_of(measured, own)) for own in in_order)
    return Experiment(measured.factors, tuple(variants), tuple(ranked), baseline)
