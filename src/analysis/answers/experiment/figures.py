"""Which variant is best, and how much does each hold?"""

from dataclasses import dataclass, field

import pandas as pd

from analysis.answers.bottleneck.figures import Bottleneck, bottleneck_of
from analysis.answers.capacity.figures import Capacity, by_configuration
from analysis.answers.contest import contests
from analysis.answers.experiment.ranking import Ranking, rank
from analysis.answers.load.figures import Verdict
from analysis.answers.points import points
from analysis.measures.alike import split
from analysis.measures.runs import Configuration, Factor, MeasuredRun, Measurements, once


@dataclass(frozen=True)
class Variant:
    """One configuration, with its own answers."""

    configuration: Configuration
    runs: tuple[MeasuredRun, ...] = field(repr=False)
    capacity: Capacity = field(repr=False)
    bottleneck: Bottleneck = field(repr=False)


@dataclass(frozen=True)
class Experiment:
    """With one configuration there is no experiment, and it has no variants."""

    factors: tuple[Factor, ...]
    variants: tuple[Variant, ...]
    """By script, then in order of rank."""
    rankings: tuple[Ranking, ...]
    """One for each script, the baseline's first."""
    baseline: Configuration
    points: pd.DataFrame = field(repr=False, compare=False)

    @property
    def settings(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.role == "setting"]

    @property
    def ranking(self) -> Ranking | None:
        """The first that has configurations to set against each other."""
        return next((ranking for ranking in self.rankings if len(ranking.order) > 1), None)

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
        return Experiment(measured.factors, (), (), baseline, pd.DataFrame())
    settings = [factor for factor in measured.factors if factor.role == "setting"]
    rankings = [
        rank(contest, [own for own in capacities if own.script == script], settings)
        for script, contest in sorted(contests(measured).items(), key=lambda item: item[0] != baseline.script)
    ]
    runs = split(measured.runs, lambda run: run.configuration)
    variants = (
        Variant(
            configuration, tuple(runs[configuration]), capacities[configuration], bottleneck_of(measured, configuration)
        )
        for ranking in rankings
        for configuration in ranking.order
    )
    return Experiment(measured.factors, tuple(variants), tuple(rankings), baseline, points(measured))
