"""The application's own counters, per 1,000 orders and by group of runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from analysis.measures.alike import split
from analysis.measures.counters import CounterGrowth, Key, RunCounters, Totals, born_in_export
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.noun import Noun
from analysis.session.model import Series

Lacking = Literal["orders", "counters", "differences"]


@dataclass(frozen=True)
class GroupCounters:
    """The runs of one group and configuration that have counters. Warm-ups, and runs with no group, go by role."""

    group: str
    runs: tuple[str, ...]
    is_control: bool
    counts: Mapping[Key, CounterGrowth]
    """Each over the runs in which it is known."""

    def per_thousand(self, wanted: CounterGrowth) -> float | None:
        return self.counts[wanted.key].per_thousand_orders if wanted.key in self.counts else None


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
    groups: tuple[GroupCounters, ...]
    lacking: Lacking | None
    """Why no group has a rate."""
    ranked: tuple[CounterGrowth, ...]
    """Each counter that grew, from the group where it grew most: trouble first, then the most frequent."""
    worst_by_group: tuple[tuple[str, float], ...]
    """The most frequent trouble per 1,000 orders in each group that measured it, highest first."""
    late_births: LateBirths | None


@once
def figures(measured: Measurements) -> CountersResult:
    """Each counter per 1,000 orders = 1,000 × Σ growth ÷ Σ accepted: 89 failures in 10,194 orders is 8.73."""
    rows, groups = tuple(run.counters for run in measured.runs), _by_group(measured.runs)
    ranked = _ranked(groups)
    return CountersResult(
        unit=measured.unit,
        runs=rows,
        groups=groups,
        lacking=None if any(group.counts for group in groups) else _lacking(rows),
        ranked=ranked,
        worst_by_group=_rates(ranked[0], groups) if ranked and ranked[0].is_trouble else (),
        late_births=_late_births(born_in_export(measured.session)),
    )


def _by_group(runs: Sequence[MeasuredRun]) -> tuple[GroupCounters, ...]:
    counted = [run for run in runs if run.load.accepted and run.counters.services]
    members: dict[str, list[tuple[RunCounters, float]]] = {}
    for name, named in split(counted, _group_name).items():
        configurations = split(named, lambda run: run.configuration)
        for configuration, alike in configurations.items():
            label = f"{name}, {configuration}" if len(configurations) > 1 else name
            members[label] = [(run.counters, run.load.accepted) for run in alike if run.load.accepted]
    every = {count.key: count for run in runs for count in run.counters.counts}
    controls = {run.id for run in runs if run.load.role == "control"}
    groups = []
    for name, own in members.items():
        totals: Totals = defaultdict(float)
        for count in (count for row, _ in own for count in row.counts):
            totals[count.key] += count.delta
        counts = {
            key: replace(count, delta=totals[key], per_thousand_orders=1000 * totals[key] / accepted)
            for key, count in every.items()
            if (accepted := sum(accepted for row, accepted in own if row.knows(count)))
        }
        ids = tuple(row.id for row, _ in own)
        groups.append(GroupCounters(name, ids, controls.issuperset(ids), counts))
    return tuple(groups)


def _group_name(run: MeasuredRun) -> str:
    if run.load.faults:
        return "disrupted"  # what a fault of the environment broke must not count against the system
    return "warm-up" if run.load.role == "warmup" else run.load.group or run.load.role


def _ranked(groups: Sequence[GroupCounters]) -> tuple[CounterGrowth, ...]:
    grown = [
        (count, rate) for group in groups for count in group.counts.values() if (rate := count.per_thousand_orders)
    ]
    ranked: dict[Key, CounterGrowth] = {}
    for count, _ in sorted(grown, key=lambda pair: (not pair[0].is_trouble, -pair[1])):
        ranked.setdefault(count.key, count)
    return tuple(ranked.values())


def _rates(count: CounterGrowth, groups: Sequence[GroupCounters]) -> tuple[tuple[str, float], ...]:
    known = [(group.group, rate) for group in groups if (rate := group.per_thousand(count)) is not None]
    return tuple(sorted(known, key=lambda pair: -pair[1]))


def _lacking(rows: Sequence[RunCounters]) -> Lacking:
    whole = [row for row in rows if not row.gap]
    return "orders" if any(row.counts for row in whole) else "counters" if whole else "differences"


def _late_births(born: Sequence[Series]) -> LateBirths | None:
    missed = {series: first for series in born if (first := series.values[0])}
    if not missed:
        return None
    largest = max(missed, key=lambda series: missed[series])
    return LateBirths(tuple(missed), largest, missed[largest], sum(missed.values()))
