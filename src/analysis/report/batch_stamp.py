"""What a report was made from, so that an unchanged one need not be made again."""

import json
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from statistics import fmean
from typing import Any, NamedTuple

from analysis.answers.compare.measures import FAILED, HOLD, MEDIAN, P95, Measure
from analysis.answers.compare.sides import side_of
from analysis.report.notebooks import Notebook
from analysis.sections import summary
from analysis.sections.assessment import Assessment
from analysis.sections.result_json import result_document


class Summary(NamedTuple):
    """A session's line in an index. The figures are of the runs that `compare` would use.

    An index stores these as lists, so a new field goes last and has a default.
    """

    title: str
    verdict: str
    headline: str
    marginal: bool
    started_s: float | None
    valid_runs: int
    measured_runs: int
    rates_per_s: list[float]
    pool_sizes: list[int]
    hold_ms: float | None
    latency_median_ms: float | None
    capacity: str = ""
    """What a ladder leads with."""
    reason: str = ""
    """The title and the lead of its report."""
    p95s_ms: Sequence[float] = ()
    failed_shares: Sequence[float] = ()

    @property
    def outcome(self) -> str:
        """A ladder that passed has only measured a capacity. One that did not shows the verdict that `check` gives."""
        return "ladder" if self.capacity and self.verdict == "pass" else self.verdict

    @property
    def in_brief(self) -> str:
        """`pass`, `Holds 30 users` or `fail: holds 30 users`."""
        if self.outcome == "ladder":
            return self.capacity
        word = "cannot tell" if self.verdict == "unknown" else self.verdict
        return f"{word}: {self.capacity.lower()}" if self.capacity else word


def summary_of(assessment: Assessment) -> Summary:
    session, side = assessment.session, side_of(assessment.measured, "")

    def mean(measure: Measure) -> float | None:
        return fmean(values) if (values := side.values(measure)) else None

    started_s = min((run.started_s for run in session.runs if run.started_s and not session.zoneless), default=None)
    opening = summary.summary_of(assessment)
    return Summary(
        title=session.title,
        verdict=assessment.verdict,
        headline=assessment.headline,
        marginal=assessment.marginal,
        started_s=started_s,
        valid_runs=side.valid_runs,
        measured_runs=len(side.tried),
        rates_per_s=side.rates_per_s,
        pool_sizes=side.pool_sizes,
        hold_ms=mean(HOLD),
        latency_median_ms=mean(MEDIAN),
        capacity="" if assessment.banner.is_verdict else assessment.banner.opening,
        reason=f"{opening.title}. {opening.lead}".strip(),
        p95s_ms=list(side.values(P95)),
        failed_shares=list(side.values(FAILED)),
    )


def inputs_of(assessment: Assessment, notebooks: Sequence[Notebook]) -> str:
    """A fingerprint of the content alone. The result lists the unused files, which the digest leaves out."""
    contents = [(notebook.name, notebook.own, sha256(notebook.path.read_bytes()).hexdigest()) for notebook in notebooks]
    return fingerprint([result_document(assessment), assessment.session.settings, contents])


def fingerprint(inputs: Any) -> str:
    return sha256(json.dumps([version("loadbook"), inputs], sort_keys=True).encode()).hexdigest()
