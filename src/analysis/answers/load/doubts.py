"""Where the plan, the manifest or a table does not fit what the runs show. Check these before quoting a verdict."""

from collections.abc import Iterator, Sequence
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
_EXCESS_SHARE, _EXCESS_ITERATIONS = 0.02, 2
"""A generator may start a little more than its plan, as one iteration at each end of it."""


class Disagreement(NamedTuple):
    """A table's figure, and the one that raw evidence gives."""

    run: str
    name: str
    stated: StatedFigure
    measured: float


def disagreements(run: Run, row: object, names: Sequence[str], tolerance: float) -> Iterator[Disagreement]:
    """Where a table's figure differs from the one in `row`, which came from raw evidence."""
    for name in names:
        cell, ours = run.cells.get(name), getattr(row, name.removeprefix("pool_"))
        if cell and ours is not None and not isclose(cell.value, ours, rel_tol=tolerance, abs_tol=tolerance):
            yield Disagreement(run.id, name, cell, ours)


def disagreeing_counts(measured: Measurements) -> list[Disagreement]:
    """Where a table counts otherwise than the generator did."""
    counts = ("iterations", "dropped", "accepted")
    return [cell for run in measured.runs for cell in disagreements(run.evidence, run.load, counts, tolerance=0)]


def may_include_setup(run: Run) -> bool:
    """Whether the load's duration is unknown, so that its rates divide by the generator's whole run.

    Users who were busy all along left no time for setup, and a set number of iterations has no duration to give.
    """
    report = run.report
    if run.load_s or run.duration_s or (report and (report.plan.by_count or report.completed is None)):
        return False
    busy, peak = (report.busy_users, report.users.peak) if report and run.is_closed else (None, None)
    return not (busy and peak and busy >= _NO_SETUP * peak)


def ended_sooner(run: Run) -> bool:
    """Whether its generator's whole run was shorter than the planned load."""
    return bool(run.window and run.duration_s and not run.load_s)


def sent_nothing(run: Run) -> bool:
    return bool(run.report and run.report.sent_bytes == 0 and not run.report.requests.total)


def excess_share(run: MeasuredRun) -> float | None:
    """How much more it was offered than rate × duration."""
    planned, iterations, dropped = run.load.planned, run.load.iterations, run.load.dropped
    if not planned or iterations is None or dropped is None:
        return None
    excess = iterations + dropped - planned
    return excess / planned if excess > max(_EXCESS_SHARE * planned, _EXCESS_ITERATIONS) else None


def short_runs(measured: Measurements) -> dict[str, tuple[float, float]]:
    """Runs that are shorter and did less than most of their repeats, each with its length and the usual one in seconds.

    With no plan, a run that was cut short is valid, and only its repeats show it. An accident is one of a kind, so a
    length that two runs share was meant, and only such a length is usual. A quick system ends a set number sooner.
    """
    valid = (run for run in measured.runs if run.load.verdict == "valid" and run.load.role == "measured")
    unplanned = [run for run in valid if not run.evidence.duration_s]
    if len(unplanned) < _FEWEST_REPEATS:
        return {}
    runs = runs_table(measured).loc[[run.id for run in unplanned], ["repeat_set", "window_s", "iterations"]]
    usual = runs.groupby("repeat_set").transform("median")
    lengths_s = runs["window_s"].to_numpy()
    is_meant = np.isclose(lengths_s[:, None], lengths_s, rtol=_SAME_LENGTH).sum(axis=1) > 1
    is_usual = (runs["window_s"] / usual["window_s"] - 1).abs() <= _SAME_LENGTH
    has_a_habit = is_usual.groupby(runs["repeat_set"]).transform("sum") > 1
    is_short = (runs[usual.columns] < _SHORT_RUN * usual).all(axis=1) & has_a_habit & ~is_meant
    ids = [run.id for run in unplanned if is_short[run.id] and not _ended_as_planned(run.evidence)]
    return {run: (runs["window_s"][run], usual["window_s"][run]) for run in ids}


def _ended_as_planned(run: Run) -> bool:
    """Whether its generator says that it came to its end, or that it was to end after a number of iterations."""
    return bool(run.report and run.report.plan.by_count) or bool(run.ending and run.ending.state != "aborted")


def trends_instead(session: Session) -> list[str] | None:
    """The results' trends, if `load.latency` is none of their metrics."""
    named, results = session.manifest.load.latency, [run.report.metrics for run in session.runs if run.report]
    if not (named and results) or any((named, ()) in metrics for metrics in results):
        return None
    return sorted({metric for metrics in results for (metric, _), stats in metrics.items() if "avg" in stats})
