"""Could the connection pool carry the load? Capacity N/W against demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import Literal, NamedTuple

from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.figures import figures as bottleneck_figures
from analysis.answers.pool.troubles import Troubles, find_troubles
from analysis.formulas.little import boundary_hold_ms, demand_per_s, headroom
from analysis.formulas.separation import Separation, by_demand, by_range, odds_by_luck
from analysis.measures.alike import repeats
from analysis.measures.pool import RunPool
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.warmth import ready_after
from analysis.noun import Noun
from analysis.readers.metrics.pools import PoolKind


class Sensitivity(NamedTuple):
    """The runs that change sides if the measured acquisitions per order replace the manifest's."""

    measured: float
    runs: tuple[str, ...]
    would_meet: bool
    """Otherwise they would fall short."""
    separates: bool | None
    """Whether common demand would then tell the valid runs from the invalid."""


class Margin(NamedTuple):
    """The capacity of the runs compared, against the common demand."""

    demand_per_s: float
    boundary_ms: float
    least_headroom: float
    short: tuple[str, ...]
    ran_out: tuple[str, ...]
    """The invalid runs whose pool was saturated, whatever its mean capacity."""
    just_met: tuple[str, ...]
    """The runs that met demand by less than their timer's bias. True holds are longer, so a short run stays short."""


@dataclass(frozen=True, kw_only=True)
class PoolResult:
    unit: Noun
    runs: tuple[RunPool, ...]
    compared: tuple[RunPool, ...]
    """The sound runs of the most common size and rate that have a hold time. Failing those, others stand in."""
    holds_ms: Mapping[str, float]
    """Of the runs compared, by id."""
    warmth: Literal["proven", "taken", "stand-ins"]
    """Whether a warm-up run showed the runs compared to be warm, they are taken to be, or they are not sound."""
    kind: PoolKind
    size: int | None
    measured_sizes: tuple[int, ...]
    loops: bool
    """The runs compared had looping users, who make no demand of their own."""
    rate_per_s: float | None
    baseline_per_order: float | None
    common_demand_per_s: float | None
    boundary_hold_ms: float | None
    margin: Margin | None
    sensitivity: Sensitivity | None
    tightest_other_rate: tuple[str, float] | None
    """Of the sound runs at this size that are not compared, the one with the least headroom, and that headroom."""
    hold_gap_ms: tuple[float, float] | None
    """The highest hold time of a valid run, and the lowest of an invalid one."""
    separations: tuple[Separation, ...]
    valid_runs: int
    invalid_runs: int
    troubles: Troubles
    bottleneck: Bottleneck = field(repr=False)

    @property
    def capacities_per_s(self) -> list[float]:
        return [run.capacity_per_s for run in self.compared if run.capacity_per_s]

    @property
    def busy_shares(self) -> list[float]:
        """Of the runs compared. Requests that were still queued at the end can take a measured share past 1."""
        return [min(1, run.utilisation) for run in self.compared if run.utilisation]

    @property
    def separates(self) -> dict[str, bool | None]:
        return {separation.measure: separation.separates for separation in self.separations}

    @property
    def odds_by_luck(self) -> tuple[int, int]:
        return odds_by_luck(self.valid_runs, self.invalid_runs)


@once
def figures(measured: Measurements) -> PoolResult:
    """The pool's figures. Common demand = planned rate × baseline acquisitions per order; boundary = N ÷ demand."""
    pools, compared = [run.pool for run in measured.runs], _comparable(measured.runs)
    size = next((run.pool.size for run in compared if run.pool.size), None)
    rates = [run.load.planned_per_s for run in compared if run.load.planned_per_s]
    rate_per_s = (rates[0] if len(set(rates)) == 1 else fmean(rates)) if rates else None
    baselines = [run.evidence.baseline_per_order for run in compared if run.evidence.baseline_per_order]
    baselines = baselines or [run.pool.acquisitions_per_order for run in compared if run.pool.acquisitions_per_order]
    baseline = fmean(baselines) if baselines else None
    demand = demand_per_s(rate_per_s, baseline) if rate_per_s and baseline else None
    boundary_ms = boundary_hold_ms(size, demand) if size and demand else None

    valid, invalid = ([run for run in compared if run.load.verdict == verdict] for verdict in ("valid", "invalid"))
    extras = dict.fromkeys(name for table in measured.session.manifest.tables for name in table.extra)
    separations = _separations(valid, invalid, demand, list(extras))
    valid_ms, invalid_ms = separations[0].valid_range, separations[0].invalid_range
    other_rates = [
        (run.id, headroom(run.pool.capacity_per_s, run.pool.demand_per_s))
        for run in measured.runs
        if run.sound and compared and run not in compared and run.configuration == compared[0].configuration
        if run.pool.capacity_per_s and run.pool.demand_per_s
    ]
    proven = ready_after([run.load for run in measured.runs]) is not None
    return PoolResult(
        unit=measured.unit,
        runs=tuple(pools),
        compared=tuple(run.pool for run in compared),
        holds_ms={run.id: run.pool.hold_ms for run in compared if run.pool.hold_ms is not None},
        warmth=("proven" if proven else "taken") if all(run.sound for run in compared) else "stand-ins",
        kind=max((run.pool.kind for run in compared or measured.runs), key=lambda kind: kind.hold_bias_ms),
        size=size,
        measured_sizes=tuple(sorted({pool.size for pool in pools if pool.size and pool.hold_ms})),
        loops=any(run.evidence.is_closed for run in compared),
        rate_per_s=rate_per_s,
        baseline_per_order=baseline,
        common_demand_per_s=demand,
        boundary_hold_ms=boundary_ms,
        margin=_margin([run.pool for run in compared], demand, boundary_ms) if demand and boundary_ms else None,
        sensitivity=_sensitivity(compared, rate_per_s, baseline) if rate_per_s and baseline else None,
        tightest_other_rate=min(other_rates, key=lambda other: other[1], default=None),
        hold_gap_ms=(valid_ms[1], invalid_ms[0]) if valid_ms and invalid_ms else None,
        separations=separations,
        valid_runs=len(valid),
        invalid_runs=len(invalid),
        bottleneck=bottleneck_figures(measured),
        troubles=find_troubles(measured, compared, baseline),
    )


def _comparable(runs: Sequence[MeasuredRun]) -> list[MeasuredRun]:
    """The largest set of repeats; of two as large, that at the higher load."""
    timed = [run for run in runs if run.pool.hold_ms is not None]
    candidates = [run for run in timed if run.sound] or [run for run in timed if not run.load.faults] or timed
    return max(repeats(candidates), key=_weight, default=[])


def _weight(runs: Sequence[MeasuredRun]) -> tuple[int, float]:
    load = runs[0].workload.amount
    return len(runs), -inf if load is None else round(load)


def _margin(pools: Sequence[RunPool], demand: float, boundary_ms: float) -> Margin | None:
    """None if no run has a capacity. A run whose holds were too short to time has none, and is not short."""
    capacities = {pool.id: pool.capacity_per_s for pool in pools if pool.capacity_per_s}
    if not capacities:
        return None
    spare = [(pool, boundary_ms - pool.hold_ms) for pool in pools if pool.hold_ms is not None]
    return Margin(
        demand,
        boundary_ms,
        least_headroom=headroom(min(capacities.values()), demand),
        short=tuple(run_id for run_id, capacity in capacities.items() if capacity < demand),
        ran_out=tuple(pool.id for pool in pools if pool.verdict == "invalid" and pool.saturated),
        just_met=tuple(pool.id for pool, spare_ms in spare if 0 <= spare_ms < pool.kind.hold_bias_ms),
    )


def _sensitivity(compared: Sequence[MeasuredRun], rate_per_s: float, stated: float) -> Sensitivity | None:
    own = [run.pool.acquisitions_per_order for run in compared if run.pool.acquisitions_per_order]
    if not own:
        return None
    as_stated, as_measured = (demand_per_s(rate_per_s, per_order) for per_order in (stated, fmean(own)))
    low, high = sorted((as_stated, as_measured))
    moved = tuple(run.id for run in compared if run.pool.capacity_per_s and low <= run.pool.capacity_per_s < high)
    judged = [run for run in compared if run.load.verdict != "unknown"]
    sides = [(run.id, run.load.verdict == "valid", run.pool.capacity_per_s, as_measured) for run in judged]
    return Sensitivity(fmean(own), moved, as_measured < as_stated, by_demand("", sides).separates) if moved else None


def _separations(
    valid: Sequence[MeasuredRun], invalid: Sequence[MeasuredRun], demand: float | None, extras: Sequence[str]
) -> tuple[Separation, ...]:
    """Whether each measure tells the valid runs from the invalid: hold time first, the tables' extra columns last."""
    sides = valid, invalid
    judged = [(run.id, run in valid, run.pool.capacity_per_s, run.pool.demand_per_s) for run in (*valid, *invalid)]
    separations = [
        by_range("hold_ms", *([run.pool.hold_ms for run in side] for side in sides)),
        by_demand("own_demand", judged),
        by_demand("common_demand", [(*run[:3], demand) for run in judged]),
        by_range("utilisation", *([run.pool.utilisation for run in side] for side in sides)),
    ]
    for name in extras:
        values = ([cell.value if (cell := run.evidence.extra.get(name)) else None for run in side] for side in sides)
        is_taken = any(name == known.measure for known in separations)
        separations.append(by_range(f"extra {name}" if is_taken else name, *values))
    return tuple(separations)
