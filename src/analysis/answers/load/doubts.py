"""Where the plan, the manifest or a table does not fit what the runs show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from math import isclose
from statistics import median_high
from typing import NamedTuple

from analysis.measures.runs import MeasuredRun, Measurements
from analysis.session.model import Run, Session, StatedFigure

_SHORT_RUN = 0.8
"""Repeats differ by a few percent in length, so a fifth less is no accident."""
_NO_SETUP = 0.9
"""With users busy for this share of a run, setup can lower its rates by a tenth at most."""


class Disagreement(NamedTuple):
    """A table's figure, and the one that raw evidence gives."""

    run: str
    name: str
    stated: StatedFigure
    measured: float


class ShortRun(NamedTuple):
    """With no plan, a run that was cut short is valid, and only its peers show it."""

    length_s: float
    usual_s: float


class UnknownMetric(NamedTuple):
    name: str
    nearest: str | None


@dataclass(frozen=True, kw_only=True)
class Doubts:
    """Runs are given by id."""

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
    unplanned = [run for run in valid if run.load.role == "measured" and not run.evidence.duration_s]
    counts = ("iterations", "dropped", "accepted")
    return Doubts(
        whole_run_s={run.id: run.window.length_s for run in runs if run.window and _may_include_setup(run)},
        faster_than_planned=[run.id for run in valid if _ended_sooner(run.evidence)],
        unknown_workload=[run.id for run in valid if run.evidence.report and not run.workload.model],
        sent_nothing=[run.id for run in valid if run.load.passed is not False and _sent_nothing(run.evidence)],
        excess_share={run.id: excess for run in measured.runs if (excess := _excess_share(run))},
        thresholds_unrecorded=[run.id for run in runs if run.report and run.report.omits_thresholds and not run.ending],
        unknown_latency=_unknown_latency(measured.session),
        short_runs={run.id: short for run in unplanned if (short := _short_run(run, unplanned))},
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


def _short_run(run: MeasuredRun, peers: Sequence[MeasuredRun]) -> ShortRun | None:
    """Shorter than others of its load, and with fewer iterations: a quick system ends a set number sooner."""
    if (run.load.window_s or 0) >= _SHORT_RUN * max((peer.load.window_s or 0 for peer in peers), default=0):
        return None
    sizes = [
        (peer.load.window_s, peer.workload.offered)
        for peer in peers
        if peer.load.window_s and peer.workload.offered and run.workload.same_load(peer.workload)
    ]
    if not (run.load.window_s and run.workload.offered):
        return None
    usual_s, usual = (median_high(column) for column in zip(*sizes, strict=True))
    is_short = run.load.window_s < _SHORT_RUN * usual_s and run.workload.offered < _SHORT_RUN * usual
    return ShortRun(run.load.window_s, usual_s) if is_short else None


def _excess_share(run: MeasuredRun) -> float | None:
    short, planned = run.load.short_share, run.load.planned
    return -short if short and planned and -short > max(0.02, 2 / planned) else None


def _unknown_latency(session: Session) -> UnknownMetric | None:
    named, results = session.manifest.load.latency, [run.report.metrics for run in session.runs if run.report]
    if not (named and results) or any((named, ()) in metrics for metrics in results):
        return None
    trends = sorted({metric for metrics in results for (metric, _), stats in metrics.items() if "avg" in stats})
    return UnknownMetric(named, next(iter(get_close_matches(named, trends, 1, 0)), None))
