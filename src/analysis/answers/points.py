"""Every configuration at every load. An experiment is a group-by on these points."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose
from typing import Literal, NamedTuple

from analysis.answers.capacity.figures import by_configuration
from analysis.answers.capacity.levels import JudgedStep
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.steps import Step, by_load, steps_of, whole_run

Measure = Literal["failed_share", "goodput_per_s", "p95_ms", "p99_ms", "median_ms", "mean_ms"]

_HANDFUL, _FAR_MORE = 30, 4
"""So few requests, in so small a part of the usual time, measure the start of a run more than the system."""
_SAME_ARRIVALS = 0.01
"""Runs of one plan start the same number of iterations, to within a few at the end."""


class Point(NamedTuple):
    """One run, or one step of it."""

    step: Step
    level: int
    """Equal for one script's points at one load. Among known loads, a heavier one has a higher level."""
    load: float | None
    holds: bool | None

    def value(self, measure: Measure) -> float | None:
        """Goodput is throughput less the share that failed. Failures are quick, and would pass for work."""
        step = self.step
        if measure == "goodput_per_s":
            rate_per_s = step.iterations_per_s or step.requests_per_s
            return rate_per_s * (1 - step.failed_share) if rate_per_s and step.failed_share else rate_per_s
        return step.failed_share if measure == "failed_share" else getattr(step.latency, measure)


def points(measured: Measurements, script: str) -> Iterator[Point]:
    """A stump of a run, and one that lacked sockets, say nothing of a variant and are left out."""
    capacities = [capacity for own, capacity in by_configuration(measured).items() if own.script == script]
    steps = [step for capacity in capacities for step in _telling(capacity.steps)]
    with_steps = {step.of.configuration for step in steps}
    runs = [run for run in measured.runs if run.script == script]
    telling = {run for run in runs if not (_is_starved(run) or _is_a_stump(run, runs))}
    steps = [step for step in steps if step.of in telling]
    bursts = _of_one_burst(steps)
    levels = by_load(step for step in steps if step.of not in bursts)
    loads_by_run = Counter(run for alike in levels for run in {step.of for step in alike})
    yield from (_at_unknown_load(run, len(levels)) for run in bursts)
    for level, alike in enumerate(levels):
        load = float(max(step.load for step in alike))
        if all(loads_by_run[step.of] == 1 for step in alike):
            # A test of one load is quoted by its whole run's figures, so it is ranked by them.
            worst = {step.of: step for step in sorted(alike, key=lambda step: step.holds is False)}
            yield from (Point(whole_run(run, step.load), level, load, step.holds) for run, step in worst.items())
        else:
            yield from (Point(part, level, load, step.holds) for step in alike for part in _at_its_load(step))
    for run in runs:
        is_usable = run.load.role == "measured" and run.sound and run in telling
        if is_usable and run.configuration not in with_steps:
            yield _at_unknown_load(run, -1 - run.load_level)


def _is_starved(run: MeasuredRun) -> bool:
    return bool(run.requests.out_of_sockets) and not run.load.passed


def _is_a_stump(run: MeasuredRun, runs: Sequence[MeasuredRun]) -> bool:
    """Whether it was cut short or sent a handful of requests, beside a run that was far longer and sent far more."""
    length_s, report, count = run.load.window_s, run.evidence.report, run.requests.count
    if length_s is None or count is None or not (count <= _HANDFUL or (report and report.cut_short)):
        return False
    sizes = ((own.load.window_s or 0, own.requests.count or 0) for own in runs)
    return any(own_s >= _FAR_MORE * length_s and sent >= _FAR_MORE * count for own_s, sent in sizes)


def _at_its_load(step: Step) -> list[Step]:
    """Beside another run's stage, a whole run counts only for the time that it spent at that load."""
    stages = [] if step.stretch else [own for own in steps_of(step.of) if own.kind == "stage" and own.same_load(step)]
    return stages or [step]


def _telling(steps: Sequence[JudgedStep]) -> list[JudgedStep]:
    """Less the short ramps that only lead up to a load."""
    return [step for step in steps if not step.leads_in] or list(steps)


def _of_one_burst(steps: Sequence[JudgedStep]) -> list[MeasuredRun]:
    """The runs of the heaviest plan, if it sent them the same arrivals and yet their slices peak at different rates.

    A burst's rate is only estimated, so its slices do not meet load for load. The whole runs do.
    """
    peaks = {step.of: step for step in sorted(steps, key=lambda step: step.load)}
    top = max(peaks.values(), key=lambda step: step.load, default=None)
    if not (top and top.stretch and top.of.workload.model == "open" and (offered := top.of.workload.offered)):
        return []
    runs = [run for run in peaks if isclose(run.workload.offered or 0, offered, rel_tol=_SAME_ARRIVALS)]
    is_contested = len({run.configuration for run in runs}) > 1
    return runs if is_contested and not all(peaks[run].same_load(top) for run in runs) else []


def _at_unknown_load(run: MeasuredRun, level: int) -> Point:
    return Point(replace(whole_run(run, 0), latency=run.requests.latency), level, None, run.load.passed)
