"""Latency that rises while the load stays the same, within a run or from run to run."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from analysis.formulas.episodes import Flags, Values
from analysis.measures.requests import course_of
from analysis.measures.runs import Measurements
from analysis.measures.steps import Step, steps_of
from analysis.measures.tabulation import runs_table

Stat = Literal["p95", "median"]

_FACTORS: dict[Stat, float] = {"p95": 2, "median": 1.5}
"""Like runs of a healthy system differ by less. The tail is the noisier."""
_SMALLEST_RISE_MS = 10
_FEWEST_RUNS = 3
_PARTS, _SHORTEST_PART_S, _FEWEST_SAMPLES = 6, 5, 40


class Drift(NamedTuple):
    """`times_ms` are one for each of `runs`, or for each sixth of the one run's steady load."""

    runs: tuple[str, ...]
    stat: Stat
    times_ms: tuple[float, ...]
    length_s: float | None = None
    """How long the steady load lasted, for drift within a run."""


def drifts(measured: Measurements) -> tuple[Drift, ...]:
    """Across each set of repeats, then within each run. A fall is warm-up, and a rise under a ramp is load."""
    runs = [run for run in measured.runs if run.load.role == "measured" and not run.load.faults]
    loaded = [run.id for run in runs if run.warm and (run.workload.model or run.workload.offered)]
    found = []
    if measured.session.order_is_known and len(loaded) >= _FEWEST_RUNS:
        latencies = runs_table(measured).loc[loaded, ["repeat_set", "latency_p95_ms", "latency_median_ms"]]
        found += [_across(repeats) for _, repeats in latencies.groupby("repeat_set", sort=False)]
    for run in runs:
        found.append(next((drift for step in steps_of(run) if (drift := _within(step))), None))
    return tuple(filter(None, found))


def _across(repeats: pd.DataFrame) -> Drift | None:
    """The last run is far slower than every run of the earlier half, and no slow run was followed by a quick one."""
    if len(repeats) < _FEWEST_RUNS:
        return None
    for stat in _FACTORS:
        times_ms = repeats[f"latency_{stat}_ms"].to_numpy()
        rose = _rose(times_ms[: len(times_ms) // 2].max(), times_ms[-1], stat)
        was_slow, then_fell = _rose(times_ms[0], times_ms[:-1], stat), _rose(times_ms[1:], times_ms[:-1], stat)
        if np.isfinite(times_ms).all() and rose and not (was_slow & then_fell).any():
            return Drift(tuple(repeats.index), stat, tuple(times_ms.tolist()))
    return None


def _within(step: Step) -> Drift | None:
    """Both of the last two sixths are far slower than the first half, so one stall is not drift."""
    course = course_of(step.of.evidence)
    if not course or step.kind == "slice" or (step.kind == "run" and step.averaged):
        return None
    from_s, to_s = (step.stretch.from_s, step.stretch.to_s) if step.stretch else (0, course.load_s)
    part_s = (to_s - from_s) / _PARTS
    parts = [course.between(*span) for span in pairwise(from_s + n * part_s for n in range(_PARTS + 1))]
    if part_s < _SHORTEST_PART_S or any(sum(part.histogram.values()) < _FEWEST_SAMPLES for part in parts):
        return None
    if any(part.dropped for part in parts[: _PARTS // 2]):
        return None  # overloaded from the start
    if parts[0].started and not parts[-2].started:
        return None  # one burst, whose queue is draining
    for stat in _FACTORS:
        times_ms = np.array([getattr(part.latency, f"{stat}_ms") for part in parts], float)
        early_ms, late_ms = times_ms[: _PARTS // 2], times_ms[-2:].min()
        if np.isfinite(times_ms).all() and late_ms > early_ms.max() and _rose(np.median(early_ms), late_ms, stat):
            return Drift((step.run,), stat, tuple(times_ms.tolist()), to_s - from_s)
    return None


def _rose(before_ms: Values, after_ms: Values, stat: Stat) -> Flags:
    return after_ms >= np.maximum(_FACTORS[stat] * before_ms, before_ms + _SMALLEST_RISE_MS)
