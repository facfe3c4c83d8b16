"""The application's own counters, per 1,000 orders and by group of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import pandas as pd

from analysis.measures.alike import split
from analysis.measures.counters import CounterGrowth, RunCounters, born_in_export
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.noun import Noun
from analysis.session.model import Series
from analysis.tables.frames import frame_of

Lacking = Literal["orders", "counters", "differences"]


class _CountRow(NamedTuple):
    """What one counter added in a run that knows it. `counter` is its place in a list of all of them."""

    counter: int
    is_trouble: bool
    group: str
    delta: float
    accepted: float | None


class LateBirths(NamedTuple):
    """What Prometheus' increase() would miss: it starts from a series' first sample, and loses what that counted."""

    series: tuple[Series, ...]
    largest: Series
    largest_count: float
    total_count: float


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
    late_births: LateBirths | None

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
    counters = list({count.key: count for run in runs for count in run.counts}.values())
    rows = [
        _CountRow(number, counter.is_trouble, group, delta, run.load.accepted)
        for group, members in groups.items()
        for number, counter in enumerate(counters)
        for run in members
        if (delta := run.counters.growth_of(counter)) is not None
    ]
    return CountersResult(
        unit=measured.unit,
        runs=runs,
        groups=groups,
        lacking=None if rows else _lacking(runs),
        rates=_rates(frame_of(_CountRow, rows), counters) if rows else {},
        late_births=_late_births(born_in_export(measured.session)),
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


def _rates(counts: pd.DataFrame, counters: Sequence[CounterGrowth]) -> dict[CounterGrowth, dict[str, float]]:
    totals = counts.groupby(["counter", "is_trouble", "group"], sort=False, as_index=False).sum()
    totals["rate"] = 1000 * totals["delta"] / totals["accepted"]
    ranked = totals[totals["rate"] > 0].sort_values(["is_trouble", "rate"], ascending=False).drop_duplicates("counter")
    rates = totals.pivot(index="counter", columns="group", values="rate")[totals["group"].unique()]
    return {
        replace(counters[number], delta=delta, per_thousand_orders=rate): dict(rates.loc[number].dropna())
        for number, delta, rate in ranked[["counter", "delta", "rate"]].itertuples(index=False)
    }


def _lacking(rows: Sequence[RunCounters]) -> Lacking:
    whole = [row for row in rows if not row.gap]
    return "orders" if any(row.counts for row in whole) else "counters" if whole else "differences"


def _late_births(born: Sequence[Series]) -> LateBirths | None:
    missed = {series: first for series in born if (first := series.values[0])}
    if not missed:
        return None
    largest = max(missed, key=lambda series: missed[series])
    return LateBirths(tuple(missed), largest, missed[largest], sum(missed.values()))
