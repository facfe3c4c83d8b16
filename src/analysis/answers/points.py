"""Every configuration at every load, as one table. An experiment is a group-by on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isclose
from typing import NamedTuple

import pandas as pd

from analysis.answers.capacity.figures import by_configuration
from analysis.answers.capacity.levels import JudgedStep
from analysis.measures.alike import split
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.steps import by_load, throughput_of, whole_run
from analysis.readers.generators.report import Latency
from analysis.tables.frames import frame_of

_SAME_ARRIVALS = 0.01
"""Runs of one plan start the same number of iterations, to within a few at the end."""


class PointRow(NamedTuple):
    """One run, or one step of it."""

    configuration: str
    script: str
    run: str
    level: int
    """Equal for one script's points at one load. Among known loads, a heavier one has a higher level."""
    load: float | None
    holds: bool | None
    length_s: float | None
    requests: float | None
    """Of the whole run, as its length is."""
    throughput_per_s: float | None
    goodput_per_s: float | None
    """Throughput, less the share that failed. Failures are quick, and would pass for work."""
    failed_share: float | None
    mean_ms: float | None
    median_ms: float | None
    p95_ms: float | None
    p99_ms: float | None


@once
def points(measured: Measurements) -> pd.DataFrame:
    return frame_of(PointRow, _rows(measured))


def _rows(measured: Measurements) -> Iterator[PointRow]:
    """What failed for want of the generator's sockets says nothing of a variant, and is left out."""
    steps = [step for capacity in by_configuration(measured).values() for step in _telling(capacity.steps)]
    with_steps = {step.of.configuration for step in steps}
    starved = {run for run in measured.runs if run.requests.out_of_sockets and not run.load.passed}
    steps = [step for step in steps if step.of not in starved]
    counts = Counter(step.of for step in steps)
    usable = [run for run in measured.runs if run.load.role == "measured" and run.sound and run not in starved]
    for script, runs in split(measured.runs, lambda run: run.script).items():
        own: list[JudgedStep] = [step for step in steps if step.of.script == script]
        whole = _of_one_burst(own)
        levels = by_load(step for step in own if step.of not in whole)
        yield from (_whole_row(run, len(levels)) for run in whole)
        for level, alike in enumerate(levels):
            load = max(step.load for step in alike)
            for step in alike:
                # A test of one load is quoted by its whole run's figures, so it is ranked by them.
                seen = whole_run(step.of, step.load) if counts[step.of] == 1 else step
                rate_per_s = seen.iterations_per_s or seen.requests_per_s
                yield _row(step.of, level, load, step.holds, rate_per_s, seen.failed_share, seen.latency)
        for run in runs:
            if run in usable and run.configuration not in with_steps:
                yield _whole_row(run, -1 - run.load_level)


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


def _whole_row(run: MeasuredRun, level: int) -> PointRow:
    requests = run.requests
    rate_per_s = throughput_of(run) or requests.per_s
    return _row(run, level, None, run.load.passed, rate_per_s, requests.failed_share, requests.latency)


def _telling(steps: Sequence[JudgedStep]) -> list[JudgedStep]:
    """Less the short ramps that only lead up to a load."""
    return [step for step in steps if not step.leads_in] or list(steps)


def _row(
    run: MeasuredRun,
    level: int,
    load: float | None,
    holds: bool | None,
    rate_per_s: float | None,
    failed_share: float | None,
    latency: Latency,
) -> PointRow:
    goodput_per_s = rate_per_s * (1 - failed_share) if rate_per_s and failed_share else rate_per_s
    times_ms = latency.mean_ms, latency.median_ms, latency.p95_ms, latency.p99_ms
    identity = str(run.configuration), run.script, run.id
    return PointRow(
        *identity,
        level,
        load,
        holds,
        run.load.window_s,
        run.requests.count,
        rate_per_s,
        goodput_per_s,
        failed_share,
        *times_ms,
    )
