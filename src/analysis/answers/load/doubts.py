"""Where the plan, the manifest or a table does not fit what the runs show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from math import isclose
from typing import NamedTuple

import numpy as np

from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.tabulation import runs_table
from analysis.session.model import Run, Session, StatedFigure

_SAME_LENGTH, _SHORT_RUN = 0.05, 0.8
"""Repeats differ by a few percent in length, so a fifth less is no accident."""
_FEWEST_REPEATS = 3
"""Of two lengths, neither is the usual one."""
_NO_SETUP = 0.9
"""With users busy for this share of a run, setup can lower its rates by a tenth at most."""


class Disagreement(NamedTuple):
    """A table's figure, and the one that raw evidence gives."""

    run: str
    name: str
    stated: StatedFigure
    measured: float


class ShortRun(NamedTuple):
    """With no plan, a run that was cut short is valid, and only its repeats show it."""

    length_s: float
    usual_s: float


class UnknownMetric(NamedTuple):
    name: str
    nearest: str | None


@dataclass(frozen=True, kw_only=True)
class Doubts:
    """Runs are given by id."""

    rates_set_demand: bool
    """A load or a pool's demand is worked out from the rates. Otherwise they are only what the generator printed."""
    whole_run_s: Mapping[str, float]
    """Runs with no known duration, whose rates divide by this."""
    faster_than_planned: Sequence[str]
    unknown_workload: Sequence[str]
    sent_nothing: Sequence[str]
    excess_share: Mapping[str, float]
    """Runs that were offered more than rate × duration."""
    thresholds_unrecorded: Sequence[str]
    unknown_latency: UnknownMetric | None
    short_runs: Mapping[str, ShortRun]
    tables: Sequence[Disagreement]


def doubts_about(measured: Measurements) -> Doubts:
    """What should be checked before the verdicts are quoted."""
    runs = measured.session.runs
    valid = [run for run in measured.runs if run.load.verdict == "valid"]
    counts = ("iterations", "dropped", "accepted")
    return Doubts(
        rates_set_demand=any(run.pool.hold_ms or run.workload.model == "open" for run in measured.runs),
        whole_run_s={run.id: run.window.length_s for run in runs if run.window and _may_include_setup(run)},
        faster_than_planned=[run.id for run in valid if _ended_sooner(run.evidence)],
        unknown_workload=[run.id for run in valid if run.evidence.report and not run.workload.model],
        sent_nothing=[run.id for run in valid if run.load.passed is not False and _sent_nothing(run.evidence)],
        excess_share={run.id: excess for run in measured.runs if (excess := _excess_share(run))},
        thresholds_unrecorded=[run.id for run in runs if run.report and run.report.omits_thresholds and not run.ending],
        unknown_latency=_unknown_latency(measured.session),
        short_runs=_short_runs(measured, valid),
        tables=[cell for run in measured.runs for cell in disagreements(run.evidence, run.load, counts, 0)],
    )


def disagreements(run: Run, row: object, names: Sequence[str], tolerance: float) -> Iterator[Disagreement]:
    """Where a table's figure differs from the one in `row`, which came from raw evidence."""
    for name in names:
        cell, ours = run.cells.get(name), getattr(row, name.removeprefix("pool_"))
        if cell and ours is not None and not isclose(cell.value, ours, rel_tol=tolerance, abs_tol=tolerance):
            yield Disagreement(run.id, name, cell, ours)


def _ended_sooner(run: Run) -> bool:
    return bool(run.window and run.duration_s and not run.load_s)


def _may_include_setup(run: Run) -> bool:
    """Users who were busy all along left no time for it, and a set number of iterations has no duration to give."""
    report = run.report
    if run.load_s or run.duration_s or (report and (report.plan.by_count or report.completed is None)):
        return False
    busy, peak = (report.busy_users, report.users.peak) if report and run.is_closed else (None, None)
    return not (busy and peak and busy >= _NO_SETUP * peak)


def _sent_nothing(run: Run) -> bool:
    return bool(run.report and run.report.sent_bytes == 0 and not run.report.requests.total)


def _short_runs(measured: Measurements, valid: Sequence[MeasuredRun]) -> dict[str, ShortRun]:
    """Runs that are shorter and did less than most of their repeats. A quick system ends a set number sooner.

    An accident is one of a kind, so a length that two runs share was meant, and only such a length is usual.
    """
    unplanned = [run for run in valid if run.load.role == "measured" and not run.evidence.duration_s]
    if len(unplanned) < _FEWEST_REPEATS:
        return {}
    runs = runs_table(measured).loc[[run.id for run in unplanned], ["repeat_set", "window_s", "iterations"]]
    usual = runs.groupby("repeat_set").transform("median")
    lengths_s = runs["window_s"].to_numpy()
    is_meant = np.isclose(lengths_s[:, None], lengths_s, rtol=_SAME_LENGTH).sum(axis=1) > 1
    is_usual = (runs["window_s"] / usual["window_s"] - 1).abs() <= _SAME_LENGTH
    has_a_habit = is_usual.groupby(runs["repeat_set"]).transform("sum") > 1
    is_short = (runs[usual.columns] < _SHORT_RUN * usual).all(axis=1) & has_a_habit & ~is_meant
    return {
        run.id: ShortRun(runs["window_s"][run.id], usual["window_s"][run.id])
        for run in unplanned
        if is_short[run.id] and not _ended_as_planned(run.evidence)
    }


def _ended_as_planned(run: Run) -> bool:
    """Whether its generator says that it came to its end, or that it was to end after a number of iterations."""
    return bool(run.report and run.report.plan.by_count) or bool(run.ending and run.ending.state != "aborted")


def _excess_share(run: MeasuredRun) -> float | None:
    short, planned = run.load.short_share, run.load.planned
    return -short if short and planned and -short > max(0.02, 2 / planned) else None


def _unknown_latency(session: Session) -> UnknownMetric | None:
    named, results = session.manifest.load.latency, [run.report.metrics for run in session.runs if run.report]
    if not (named and results) or any((named, ()) in metrics for metrics in results):
        return None
    trends = sorted({metric for metrics in results for (metric, _), stats in metrics.items() if "avg" in stats})
    return UnknownMetric(named, next(iter(get_close_matches(named, trends, 1, 0)), None))
