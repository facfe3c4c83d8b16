"""Latency that rises while the load stays the same, within a run or from run to run."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from analysis.measures.alike import repeats
from analysis.measures.requests import course_of
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.steps import Step, steps_of
from analysis.readers.generators.report import Latency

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
    """Across each series of like runs, then within each run. A fall is warm-up, and a rise under a ramp is load."""
    runs = [run for run in measured.runs if run.load.role == "measured" and not run.load.faults]
    steady = {run: [step for step in steps_of(run) if step.kind != "slice"] for run in runs}
    across = _across([run for run in runs if run.warm]) if measured.session.order_is_known else ()
    within = (drift for own in steady.values() if (drift := next(filter(None, map(_within, own)), None)))
    return (*across, *within)


def _across(runs: Sequence[MeasuredRun]) -> Iterator[Drift]:
    """The last run is far slower than every run of the earlier half, and no slow run was followed by a quick one."""
    loaded = (run for run in runs if run.workload.model or run.workload.offered)
    for alike in (own for own in repeats(loaded) if len(own) >= _FEWEST_RUNS):
        latencies = [Latency(median_ms=run.load.latency_median_ms, p95_ms=run.load.latency_p95_ms) for run in alike]
        for stat, times_ms in _times_ms(latencies):
            recovered = any(
                _rose(later, earlier, stat)
                for earlier, later in pairwise(times_ms[1:])
                if _rose(times_ms[0], earlier, stat)
            )
            if _rose(max(times_ms[: len(times_ms) // 2]), times_ms[-1], stat) and not recovered:
                yield Drift(tuple(run.id for run in alike), stat, times_ms)
                break


def _within(step: Step) -> Drift | None:
    """Both of the last two sixths are far slower than the first half, so one stall is not drift."""
    course = course_of(step.of.evidence)
    if not course or (step.kind == "run" and step.averaged):
        return None
    from_s, to_s = (step.stretch.from_s, step.stretch.to_s) if step.stretch else (0, course.load_s)
    part_s = (to_s - from_s) / _PARTS
    parts = [course.between(*span) for span in pairwise(from_s + n * part_s for n in range(_PARTS + 1))]
    if part_s < _SHORTEST_PART_S or any(sum(part.histogram.values()) < _FEWEST_SAMPLES for part in parts):
        return None
    if any(part.dropped for part in parts[: _PARTS // 2]):
        return None  # overloaded from the start
    for stat, times_ms in _times_ms([part.latency for part in parts]):
        early, late = times_ms[: _PARTS // 2], min(times_ms[-2:])
        if late > max(early) and _rose(median(early), late, stat):
            return Drift((step.run,), stat, times_ms, to_s - from_s)
    return None


def _times_ms(latencies: Sequence[Latency]) -> Iterator[tuple[Stat, tuple[float, ...]]]:
    for stat in _FACTORS:
        times_ms = tuple(getattr(latency, f"{stat}_ms") for latency in latencies)
        if None not in times_ms:
            yield stat, times_ms


def _rose(before_ms: float, after_ms: float, stat: Stat) -> bool:
    return after_ms >= max(_FACTORS[stat] * before_ms, before_ms + _SMALLEST_RISE_MS)
