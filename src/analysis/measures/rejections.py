"""Whether enough of a run's work succeeded. A guess never fails a run, and never excuses a failure."""

from collections.abc import Iterator, Sequence

from analysis.measures.counts import IterationCounts
from analysis.measures.failures import ALL_FAILED, MOST, deciding, failures_in
from analysis.measures.load_causes import Cause, CheckFailed, LeftToThreshold, Rejected
from analysis.measures.thresholds import JudgedThreshold
from analysis.phrases import percent
from analysis.readers.generators.report import LoadReport
from analysis.session.evidence.guesses import is_borne_out
from analysis.session.manifest.expression import expression_in
from analysis.session.manifest.keys import Manifest
from analysis.session.model import Run

ROUNDING = 1e-9
"""A share that is exactly at its limit must not fail by a floating-point error."""

_Ruling = tuple[bool | None, Cause]


def judge_rejections(
    run: Run, counts: IterationCounts, thresholds: Sequence[JudgedThreshold], manifest: Manifest
) -> _Ruling:
    """The gravest ruling on its accepted iterations, its requests and its checks. None is unknown."""
    rulings = [_on_iterations(run, counts, thresholds, manifest)]
    if run.report:
        rulings += _on_replies(run, run.report, thresholds, manifest)

    def gravity(ruling: _Ruling) -> tuple[int, bool]:
        held, cause = ruling
        return (False, None, True).index(held), not isinstance(cause, LeftToThreshold)

    return min(rulings, key=gravity)


def _on_iterations(
    run: Run, counts: IterationCounts, thresholds: Sequence[JudgedThreshold], manifest: Manifest
) -> _Ruling:
    allowed, report, metric = manifest.rules.max_rejected + ROUNDING, run.report, run.accepted_metric
    share = counts.rejected_share
    if share is None and counts.accepted is not None and counts.planned and counts.dropped is not None:
        share = max(0, 1 - counts.accepted / max(1, counts.planned - counts.dropped))
    if share is None:
        return None, counts.gaps.get("accepted", counts.gaps["*"])
    if share < -allowed:
        return None, f"{metric} counts more than the iterations, so rejections are unknown"
    if not report:
        return share <= allowed, Rejected(share)
    # Where a tool knows no iteration, what it rejected are its failed requests, which have their own limit.
    if share <= allowed or report.unit == "request":
        return True, Rejected(share)
    if is_guess := metric != "iterations" and run.accepted_is_guessed:
        if threshold := deciding(thresholds, metric):
            return threshold.passed, LeftToThreshold(threshold, share)
        guessed = f"{metric}, which was only guessed to count what was accepted"
        if (metric, ()) not in report.metrics:
            return None, f"it lacks {guessed}; set `load.accepted`"
        if threshold := _allowing(report, thresholds, share):
            return threshold.passed, LeftToThreshold(threshold, share)
        if not is_borne_out(report, metric):
            short = f"is {percent(share)} short of the iterations, and no failure explains that"
            return None, f"{guessed}, {short}; set `load.accepted`"
    threw = (kind for kind in failures_in(report) if kind.kind == "iterations" and kind.share >= share - allowed)
    return False, next(threw, Rejected(share, metric if is_guess else ""))


def _allowing(
    report: LoadReport, thresholds: Sequence[JudgedThreshold], rejected_share: float
) -> JudgedThreshold | None:
    """The script's threshold on failed requests, if those are all that was rejected and it allows such a share."""
    failed, completed = report.requests.failed, report.completed
    threshold = deciding(thresholds, report.failures_metric)
    if not (failed and completed and threshold and threshold.passed) or failed < round(rejected_share * completed):
        return None
    test = expression_in(threshold.expression)
    return threshold if test and test.stat == "rate" and test.holds_for(rejected_share) else None


def _on_replies(
    run: Run, report: LoadReport, thresholds: Sequence[JudgedThreshold], manifest: Manifest
) -> Iterator[_Ruling]:
    """Failed requests and checks. A threshold on them decides, as does a counter of successes that the user chose."""
    if unread := sorted(report.unreadable & {report.failures_metric, report.checks_metric}):
        yield None, f"its {unread[0]} cannot be read"
    metric = run.accepted_metric
    is_counted = metric != "iterations" and bool(not run.accepted_is_guessed or deciding(thresholds, metric))
    failures = {failed.kind: failed for failed in failures_in(report)}
    requests, checks = failures.get("requests"), failures.get("checks")
    if requests and requests.share > manifest.max_failed + ROUNDING:
        threshold = deciding(thresholds, requests.metric)
        if threshold and manifest.objective.failed is None:
            yield threshold.passed, LeftToThreshold(threshold, requests.share)
        elif not is_counted or manifest.objective.failed is not None:
            yield False, requests
    if checks and checks.share > MOST and (threshold := deciding(thresholds, checks.metric)):
        yield threshold.passed, LeftToThreshold(threshold, checks.share)
    if not any(threshold.metric.partition("{")[0] == report.checks_metric for threshold in thresholds):
        yield from _on_each_check(report, thresholds)


def _on_each_check(report: LoadReport, thresholds: Sequence[JudgedThreshold]) -> Iterator[_Ruling]:
    """Checks that pass do not drown one that fails.

    One that sometimes passes may only tell two good replies apart, so a script's thresholds outrank it.
    """
    allowed = ALL_FAILED if thresholds else MOST
    for name, passed, failed, _ in report.checks:
        if failed and passed is not None and (share := failed / (failed + passed)) > allowed:
            yield False if share > ALL_FAILED else None, CheckFailed(name, failed, failed + passed)
