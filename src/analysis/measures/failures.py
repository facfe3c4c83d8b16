"""What went wrong within a run's iterations: exceptions, failed requests and failed checks."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from analysis.measures.thresholds import JudgedThreshold
from analysis.readers.generators.report import LoadReport
from analysis.session.manifest.keys import DEFAULT_MAX_FAILED

MOST = 0.5
"""Past half, failing is what the run did, and its times are those of failures."""
ALL_FAILED = 0.99  # setup may have made a few good requests


class Failures(NamedTuple):
    """How many of one kind failed. `metric` is the generator's rate of them, if it has one."""

    kind: Literal["iterations", "requests", "checks"]
    failed: float | None
    total: float | None
    share: float
    metric: str = ""


def failures_in(report: LoadReport | None) -> Iterator[Failures]:
    """Each kind that has any, causes before their effects: a request that failed also fails its checks."""
    if not report:
        return
    requests, checks = report.requests, report.checked
    if requests.failed_share:
        yield Failures("requests", requests.failed, requests.total, requests.failed_share, report.failures_metric)
    if report.threw and report.completed:
        threw = min(report.threw, report.completed)
        yield Failures("iterations", threw, report.completed, threw / report.completed)
    if checks.failed_share:
        yield Failures("checks", checks.failed, checks.total, checks.failed_share, report.checks_metric)


def deciding(thresholds: Sequence[JudgedThreshold], metric: str) -> JudgedThreshold | None:
    """The threshold that decides on this whole metric: one that failed, else one that is unknown, else any."""
    own = [threshold for threshold in thresholds if threshold.metric == metric]
    return min(own, key=lambda threshold: (False, None, True).index(threshold.passed), default=None)


def breakdown(report: LoadReport | None, thresholds: Sequence[JudgedThreshold], allowed: float) -> Failures | None:
    """The first kind of which most failed, and more than `allowed`, unless a threshold on it says that is well."""
    for failures in failures_in(report):
        threshold = deciding(thresholds, failures.metric)
        if failures.share > max(MOST, allowed) and not (threshold and threshold.passed):
            return failures
    return None


def is_over_default_limit(failed_share: float | None) -> bool:
    """Whether more are known to have failed than load tests commonly allow."""
    return failed_share is not None and failed_share > DEFAULT_MAX_FAILED
