"""What went wrong at the pool, or with the evidence for it, as values for `findings.py` to tell."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analysis.answers.load.doubts import Disagreement, disagreements
from analysis.gap import Gap
from analysis.measures.pool import RunPool
from analysis.measures.pool_usage import resized
from analysis.measures.runs import MeasuredRun, Measurements

_MIN_STEPS = 4
"""A series with fewer steps in the load window blurs the run with its surroundings."""
_STEP_SLACK = 1.02
"""A load window is often a little shorter than planned."""
_BASELINE_SLACK = 1.1
"""Background work moves the acquisitions per order by up to a tenth."""
_TABLE_TOLERANCE = 0.02
"""A typed figure is rounded to two or three digits."""
_TABLE_FIGURES = ("hold_ms", "pool_size", "acquisitions_per_order")
"""No rates, since a table's are often over another window than the scrapes'."""


class CoarseStep(NamedTuple):
    run: RunPool
    step_s: float
    load_s: float
    needed_s: float


class Troubles(NamedTuple):
    runs: Sequence[MeasuredRun]
    starved: Mapping[str, float]
    """The share of load dropped, by sound run whose pool was saturated: the system's doing, even in a pass."""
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
        starved={run.id: share for run, share in starved.items()},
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
