"""A run's planned, finished, dropped and accepted iterations, from its report or else a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from analysis.gap import Gap
from analysis.measures.failures import ALL_FAILED, Failures
from analysis.measures.requests import latency_of
from analysis.measures.workload import Workload, workload_of
from analysis.noun import Noun
from analysis.phrases import listed
from analysis.readers.generators.report import LoadReport
from analysis.session.model import Run

NO_PLAN_FOR_LOOPS = "looping users have no plan and no demand: their throughput is the result"
_NO_PLAN_GIVEN = "no plan was given. For a set rate, give `load.rate` and `load.duration`"


@dataclass(frozen=True)
class IterationCounts:
    """A run's iterations. Rates divide by the load window, never by the whole run if that can be helped."""

    workload: Workload
    planned: float | None
    iterations: float | None
    dropped: float | None
    accepted: float | None
    accepted_per_s: float | None
    planned_per_s: float | None
    window_s: float | None
    latency_median_ms: float | None
    latency_p95_ms: float | None
    gaps: Mapping[str, Gap] = field(repr=False)

    @property
    def dropped_share(self) -> float | None:
        return self.dropped / self.planned if self.planned and self.dropped is not None else None

    @property
    def rejected_share(self) -> float | None:
        return 1 - self.accepted / self.iterations if self.iterations and self.accepted is not None else None


def count_iterations(run: Run, counters: set[str], broken: Failures | None) -> IterationCounts:
    """The run's counts. `counters` are its script's own, from every run, and `broken` is what mostly failed."""
    report = run.report
    gaps = {"*": _why_uncounted(run), **run.cell_gaps}
    iterations: float | None
    accepted: float | Gap | None
    if report and report.completed is not None:
        iterations, dropped = report.completed, report.dropped
        accepted = _accepted(report, iterations, run.accepted_metric, counters, broken)
        if isinstance(accepted, Gap):
            gaps["accepted"] = gaps["accepted_per_s"] = accepted
            accepted = None
        if dropped is None:
            reason = f"{report.tool} counts no dropped {Noun(report.unit).plural}"
            gaps["dropped"] = Gap("absent", reason, report.sources)
    else:
        iterations, dropped, accepted = map(run.cell, ("iterations", "dropped", "accepted"))
        if accepted is None and "accepted" not in run.cell_gaps and run.accepted_metric == "iterations":
            accepted = iterations

    planned = round(run.rate_per_s * run.duration_s, 6) if run.rate_per_s and run.duration_s else None
    interrupted = (report.interrupted or 0) if report else 0
    if planned is None and iterations is not None:
        if dropped is not None and (run.is_open or (interrupted and not run.is_closed)):
            planned = iterations + dropped + interrupted
        gaps["planned"] = Gap("absent", NO_PLAN_FOR_LOOPS if run.is_closed else _NO_PLAN_GIVEN)
    window_s = run.window.length_s if run.window else None
    untimed = Gap("absent", "the load's duration is unknown. Set `load.duration`")
    gaps |= dict.fromkeys(("window_s", "planned_per_s"), untimed)
    if accepted is not None:
        gaps["accepted_per_s"] = untimed
    latency = latency_of(run)
    if report:
        several = f"percentiles of several {report.tool} instances need raw samples"
        why = several if report.instances > 1 else f"{report.tool}'s result lacks it"
        gaps["latency_median_ms"] = gaps["latency_p95_ms"] = Gap("absent", f"{why} ({run.latency_metric})")
    return IterationCounts(
        workload=workload_of(run, None if iterations is None else iterations + (dropped or 0)),
        planned=planned,
        iterations=iterations,
        dropped=dropped,
        accepted=accepted,
        accepted_per_s=accepted / window_s if accepted is not None and window_s else None,
        planned_per_s=run.rate_per_s or (planned / run.load_s if planned and run.load_s else None),
        window_s=window_s,
        latency_median_ms=latency.median_ms,
        latency_p95_ms=latency.p95_ms,
        gaps=gaps,
    )


def refused_share(run: Run, counts: IterationCounts) -> float | None:
    """The share of rejected iterations. Failed requests stand in where no counter tells what was accepted."""
    failed = run.report.requests.failed_share if run.report and run.accepted_metric == "iterations" else None
    return max((share for share in (counts.rejected_share, failed) if share is not None), default=None)


def _accepted(
    report: LoadReport, completed: float, metric: str, counters: set[str], broken: Failures | None
) -> float | Gap:
    """By the script's counter of them, or else the iterations less those known to have failed."""
    if metric != "iterations":
        return _by_counter(report, metric, counters)
    if not broken:
        failed = report.requests.failed if report.unit == "request" else report.threw
        return max(0, completed - (failed or 0))
    if broken.total == completed and broken.failed is not None:
        return completed - broken.failed
    reason = f"most {broken.kind} failed, and no counter tells which {Noun(report.unit).plural} were accepted"
    return 0.0 if broken.share > ALL_FAILED else Gap("absent", reason, report.sources)


def _by_counter(report: LoadReport, metric: str, counters: set[str]) -> float | Gap:
    for stat in ("count", "matches"):
        if (count := report.stat(metric, stat)) is not None:
            return count
    if (report.requests.failed_share or 0) > ALL_FAILED or report.never_counted(metric, counters):
        return 0.0
    mend = f"Set `load.accepted` to {listed(sorted(counters), last='or')}" if counters else "Remove `load.accepted`"
    return Gap("absent", f"no {report.tool} result has the counter {metric}. {mend}", report.sources)


def _why_uncounted(run: Run) -> Gap:
    if run.report and not run.report.metrics:
        reason = f"{run.report.tool}'s output has no summary. If the script wrote one elsewhere, add that file"
        return Gap("absent", reason, run.report.sources)
    if run.report_gap and run.report_gap.state != "absent":
        return run.report_gap
    if run.cells or run.cell_gaps:
        blank = Gap("absent", "the run has no result, and the table's `iterations` or `dropped` is blank")
        return next((gap for gap in run.cell_gaps.values() if gap.state != "absent"), blank)
    units = Noun(run.report.unit if run.report else run.unit).plural
    return run.report_gap or Gap("absent", f"the result has no count of {units}, as when none was completed")
