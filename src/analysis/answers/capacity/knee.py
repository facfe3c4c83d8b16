"""The capacity of one run by itself, for the chapter that looks inside it."""

from analysis.answers.capacity.figures import capacity_of
from analysis.measures.inside.knee import Knee, Level
from analysis.measures.runs import MeasuredRun
from analysis.measures.steps import steps_of
from analysis.session.manifest.keys import Manifest


def knee_of(run: MeasuredRun, manifest: Manifest) -> Knee | None:
    """Where the run's own steps held and broke, or None if it tried one load."""
    capacity = capacity_of(sorted(steps_of(run), key=lambda step: step.load), manifest)
    if not (capacity.is_ladder and capacity.unit):
        return None
    pool, predicted, lowest = run.pool, None, None
    if pool.capacity_per_s and pool.acquisitions_per_order and pool.hold_ms:
        predicted = pool.capacity_per_s / pool.acquisitions_per_order
        lowest = predicted * pool.hold_ms / (pool.hold_ms + pool.kind.hold_bias_ms)
    levels = tuple(Level(step.load, step.p95_ms, step.holds) for step in capacity.steps if step.p95_ms is not None)
    return Knee(capacity.unit, levels, capacity.held, capacity.broke, capacity.peak_per_s, predicted, lowest)
