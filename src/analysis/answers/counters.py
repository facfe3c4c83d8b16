"""The application's own counters, per 1,000 orders and by group of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from analysis.grouping import grouped
from analysis.measures.alike import split
from analysis.measures.counters import CounterGrowth, Key, RunCounters, born_in_export
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.noun import Noun
from analysis.session.model import Series

Lacking = Literal["orders", "counters", "differences"]


@dataclass(frozen=True)
class CountersResult:
    unit: Noun
    runs: tuple[RunCounters, ...]
    groups: Mapping[str, Sequence[MeasuredRun]]
    """The runs of each group and configuration that have counters. Warm-ups, and runs with no group, go by role."""
    lacking: Lacking | None
    """Why no group has a rate."""
    rates: Mapping[CounterGrowth, Mapping[str, float]]
    """Each counter that grew, trouble first and then the most frequent, per 1,000 orders in the groups that know it."""
    first_counts: Mapping[Series, float]
    """What Prometheus' increase() would miss: it starts from a series' first sample, and loses what that counted."""

    @property
    def ranked(self) -> list[CounterGrowth]:
        """Each as it grew in the group where it was most frequent."""
        return list(self.rates)

    @property
    def worst_by_group(self) -> tuple[tuple[str, float], ...]:
        """The rates of the most frequent trouble, highest first."""
        worst = next((rates for count, rates in self.rates.items() if count.is_trouble), {})
        return tuple(sorted(worst.items(), key=lambda pair: -pair[1]))


@once
def figures(measured: Measurements) -> CountersResult:
    """Each counter per 1,000 orders = 1,000 × Σ growth ÷ Σ accepted: 89 failures in 10,194 orders is 8.73."""
    runs, groups = tuple(run.counters for run in measured.runs), _groups(measured.runs)
    counters = {count.key: count for run in runs for count in run.counts}.values()
    totals = [(name, total) for name, own in groups.items() for counter in counters if (total := _total(counter, own))]
    return CountersResult(
        unit=measured.unit,
        runs=runs,
        groups=groups,
        lacking=None if totals else _lacking(runs),
        rates=_rates(totals),
        first_counts={series: first for series in born_in_export(measured.session) if (first := series.values[0])},
    )


def _groups(runs: Sequence[MeasuredRun]) -> dict[str, list[MeasuredRun]]:
    groups = {}
    for name, named in split((run for run in runs if run.load.accepted and run.counters.services), _group_name).items():
        configurations = split(named, lambda run: run.configuration)
        for configuration, alike in configurations.items():
            groups[f"{name}, {configuration}" if len(configurations) > 1 else name] = alike
    return groups


def _group_name(run: MeasuredRun) -> str:
    if run.load.faults:
        return "disrupted"  # what a fault of the environment broke must not count against the system
    return "warm-up" if run.load.role == "warmup" else run.load.group or run.load.role


def _total(counter: CounterGrowth, runs: Sequence[MeasuredRun]) -> CounterGrowth | None:
    """Over those of the runs that know it."""
    known = [(delta, run.load.accepted) for run in runs if (delta := run.counters.growth_of(counter)) is not None]
    if not known:
        return None
    delta, accepted = map(sum, zip(*known, strict=True))
    return replace(counter, delta=delta, per_thousand_orders=1000 * delta / accepted)


def _rates(totals: Sequence[tuple[str, CounterGrowth]]) -> dict[CounterGrowth, dict[str, float]]:
    rates = grouped((total.key, (group, total.per_thousand_orders or 0.0)) for group, total in totals)
    grown = [total for _, total in totals if total.delta]
    highest: dict[Key, CounterGrowth] = {}
    for total in sorted(grown, key=lambda total: (total.is_trouble, total.per_thousand_orders), reverse=True):
        highest.setdefault(total.key, total)
    return {total: dict(rates[key]) for key, total in highest.items()}


def _lacking(rows: Sequence[RunCounters]) -> Lacking:
    whole = [row for row in rows if not row.gap]
    return "orders" if any(row.counts for row in whole) else "counters" if whole else "differences"
