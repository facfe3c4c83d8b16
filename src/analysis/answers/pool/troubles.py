"""What went wrong at the pool, or with the evidence for it, as values for `findings.py` to tell."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from analysis.answers.load.doubts import Disagreement, disagreements
from analysis.formulas.little import busy_connections, size_needed
from analysis.gap import Gap
from analysis.measures.pool import TARGET_UTILISATION, RunPool
from analysis.measures.pool_usage import resized
from analysis.measures.runs import MeasuredRun, Measurements

_MIN_STEPS = 4
"""A series with fewer steps in the load window blurs the run with its surroundings."""
_STEP_SLACK = 1.02
_BASELINE_SLACK = 1.1
_TABLE_TOLERANCE = 0.02
_TABLE_FIGURES = ("hold_ms", "pool_size", "acquisitions_per_order")
"""No rates, since a table's are often over another window than the scrapes'."""

Cause = Literal["stuck", "untimed", "no rate", "too small", "stall", "peak or stall"]


class Starved(NamedTuple):
    """Sound runs that dropped load while the pool was saturated: the system's doing, even in a pass."""

    runs: Sequence[RunPool]
    dropped_shares: Sequence[float]
    cause: Cause
    size_needed: int | None
    """For the slowest of the `timed_runs`, at the target utilisation."""
    timed_runs: int


class CoarseStep(NamedTuple):
    run: RunPool
    step_s: float
    load_s: float
    needed_s: float


class Troubles(NamedTuple):
    runs: Sequence[MeasuredRun]
    starved: Starved | None
    dropped_with_pool_free: Mapping[str, float]
    """The utilisation, by run."""
    ramped: Sequence[str]
    resized: Mapping[str, tuple[float, float]]
    tables: Mapping[str, Sequence[Disagreement]]
    coarse: Sequence[CoarseStep]
    per_order_against_baseline: Sequence[float]
    """What the runs compared measured, if the stated baseline is far from all of it."""
    unseen_size: int | None
    """The stated size, if no run bears it out."""
    breaches: Sequence[Gap]


def find_troubles(measured: Measurements, compared: Sequence[MeasuredRun], baseline: float | None) -> Troubles:
    """The troubles of every run. `baseline` is the acquisitions per order on which the common demand rests."""
    runs, manifest = measured.runs, measured.session.manifest
    shares = {run: run.load.dropped_share for run in runs if run.sound and run.load.dropped_share}
    dropping = {run: share for run, share in shares.items() if share > manifest.rules.max_dropped}
    starved = {run: share for run, share in dropping.items() if run.pool.saturated}
    free = [run.pool for run in dropping if run not in starved]
    own = [run.pool.acquisitions_per_order for run in compared if run.pool.acquisitions_per_order]
    is_far = baseline and own and not min(own) / _BASELINE_SLACK <= baseline <= max(own) * _BASELINE_SLACK
    size = manifest.pool.size
    is_seen = size and any(run.pool.size in (size, size * run.pool.replicas) for run in runs)
    return Troubles(
        runs,
        starved=_starved(starved) if starved else None,
        dropped_with_pool_free={pool.id: pool.utilisation for pool in free if pool.utilisation is not None},
        ramped=[run.id for run in runs if run.pool.demand_per_s and run.evidence.ramps],
        resized={run.id: sizes for run in runs if run.pool.capacity_per_s and (sizes := resized(run.evidence))},
        tables={
            run.id: list(disagreements(run.evidence, run.pool, _TABLE_FIGURES, _TABLE_TOLERANCE))
            for run in runs
            if run.pool.hold_source != "table"
        },
        coarse=[
            CoarseStep(run.pool, step_s, window.length_s, window.length_s / _MIN_STEPS)
            for run in runs
            if (step_s := run.pool.step_s) and (window := run.evidence.window)
            if step_s * _MIN_STEPS > window.length_s * _STEP_SLACK
        ],
        per_order_against_baseline=own if is_far else [],
        unseen_size=None if is_seen else size,
        breaches=[breach.gap for check in measured.checks for breach in check.breaches],
    )


def _starved(dropped_shares: Mapping[MeasuredRun, float]) -> Starved:
    pools = [run.pool for run in dropped_shares]
    busy = [
        busy_connections(pool.demand_per_s, pool.hold_ms + pool.kind.hold_bias_ms)
        for pool in pools
        if pool.demand_per_s and pool.hold_ms
    ]
    needed = size_needed(max(busy), TARGET_UTILISATION) if busy else None
    cause: Cause = "too small" if needed else "no rate" if any(pool.hold_ms for pool in pools) else "untimed"
    if all(pool.stuck for pool in pools):
        cause = "stuck"
    elif needed and any(pool.size and needed <= pool.size for pool in pools):
        is_steady = all(run.evidence.rate_per_s and not run.evidence.ramps for run in dropped_shares)
        cause = "stall" if is_steady else "peak or stall"
    return Starved(pools, list(dropped_shares.values()), cause, needed, len(busy))
