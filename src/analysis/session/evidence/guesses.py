"""What the manifest leaves open and the files can suggest. Every guess is written down."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isclose

from analysis.noun import Noun
from analysis.phrases import listed, number, runs_named
from analysis.readers.generators.report import LoadReport
from analysis.session import names
from analysis.session.manifest.keys import Manifest
from analysis.session.model import Run, tool_in
from analysis.session.notes import Notes

_GOOD = re.compile(r"accept|succe|^ok$|created|complete|(?<!re)placed|confirmed|committed")
_BAD = re.compile(
    r"fail|err|reject|drop|timeout|retr|conflict|denied|refused|incomplete|misplaced|^(not?|non|un.*|[45]\d\d|[45]xx)$"
)
_EXPLAINED_SHARE = 0.5
"""Failures that come to half of a shortfall are no coincidence."""
_NEARLY_ALL = 0.95
"""A counter of every iteration's success is this near the iterations in a run that goes well."""


def names_a_failure(metric: str) -> bool:
    """Whether it is named like `orders_failed`, and so has no samples in a run that goes well."""
    return any(map(_BAD.search, names.words(metric)))


def is_borne_out(report: LoadReport, counter: str) -> bool:
    """Whether failures explain why a counter of successes is short of the iterations.

    Failed checks do not, since a script often counts whatever one of its checks found.
    """
    counted = sum(count for metric, count in report.counters.items() if names_a_failure(metric))
    return not report.completed or _explains((report.requests.failed, report.threw, counted), report, counter)


def _explains(failures: Iterable[float | None], report: LoadReport, counter: str) -> bool:
    short = report.completed - report.counters.get(counter, 0) if report.completed else 0
    return any(failed >= _EXPLAINED_SHARE * short for failed in failures if failed)


def _counts_a_branch(counter: str, reports: Sequence[LoadReport]) -> bool:
    """Whether it is well short of the iterations in every run, although the tool saw nothing fail to match.

    Where checks failed to match, only a script that has thresholds has said what else decides.
    """
    return all(
        report.completed
        and report.requests.failed is not None
        and 0 < report.counters.get(counter, 0) < _NEARLY_ALL * report.completed
        and not is_borne_out(report, counter)
        and (report.thresholds or not _explains([report.checked.failed], report, counter))
        and not any(threshold.metric == counter for threshold in report.thresholds)
        for report in reports
    )


def guess_accepted(runs: Sequence[Run], notes: Notes) -> list[Run]:
    """The runs, each with its counter of accepted iterations: the manifest's, or else one guessed for its script."""
    open_to_guess = [run for run in runs if not run.accepted_metric]
    counters = {
        script: _success_counter([run.report for run in open_to_guess if run.script == script and run.report], notes)
        for script in dict.fromkeys(run.script for run in open_to_guess)
    }

    def guessed(run: Run) -> Run:
        metric = "iterations" if run.report and _shows_no_counter(run.report) else counters[run.script]
        return replace(run, accepted_metric=metric, accepted_is_guessed=True)

    typed = [run for run in open_to_guess if not run.report and "iterations" in run.cells]
    uncounted = [run for run in typed if counters[run.script] == "iterations"]
    if ids := [run.id for run in uncounted if "accepted" not in (*run.cells, *run.cell_gaps)]:
        notes.guess(f"Every iteration of {runs_named(ids)} was taken as accepted. Add an `accepted` column if not.")
    return [run if run.accepted_metric else guessed(run) for run in runs]


def _shows_no_counter(report: LoadReport) -> bool:
    """With no metric of its own and no failure, nothing says that its script has the others' counter."""
    return not report.script_metrics and report.requests.failed_share == 0 and not report.checked.failed_share


def _success_counter(results: Sequence[LoadReport], notes: Notes) -> str:
    """The one counter that is named for success and never exceeds the iterations, else the iterations."""
    counters = sorted({metric for result in results for metric in result.counters})
    fitting = [
        metric
        for metric in counters
        if any(map(_GOOD.search, names.words(metric)))
        and not names_a_failure(metric)
        and all(report.counters.get(metric, 0) <= (report.completed or 0) for report in results)
        and not _counts_a_branch(metric, results)
    ]
    fitting = [metric for metric in fitting if "accept" in metric.lower()] or fitting
    if len(fitting) == 1:
        notes.guess(
            f"The {results[0].tool} counter {fitting[0]} was taken to count the iterations that were accepted. "
            "Set `load.accepted` if not."
        )
        return fitting[0]
    if offered := fitting or counters:
        notes.guess(
            f"No counter was taken to count the iterations that were accepted. Set `load.accepted` to "
            f"{listed(offered, last='or')} if {'it' if len(offered) == 1 else 'one of them'} does."
        )
    return "iterations"


def guess_unit(runs: Sequence[Run], manifest: Manifest) -> Noun:
    """`load.unit`; else `order` if the session counts orders; else what its generator counts."""
    reports = [run.report for run in runs if run.report]
    all_count_orders = all({"order", "orders"} & set(names.words(run.accepted_metric)) for run in runs if run.report)
    of_orders = (reports and all_count_orders) or manifest.pool.acquisitions_per_order
    units = {report.unit for report in reports}
    return Noun(manifest.load.unit or ("order" if of_orders else units.pop() if len(units) == 1 else "iteration"))


def guess_plan(runs: Sequence[Run], notes: Notes) -> list[Run]:
    """A banner's plan also serves the runs without one that were offered just as many iterations."""
    banners = [run.report.plan for run in runs if run.report]
    plans = {(plan.rate_per_s, plan.duration_s) for plan in banners if plan.rate_per_s is not None}
    rate_per_s, duration_s = plans.pop() if len(plans) == 1 else (0, None)
    if not duration_s:
        return list(runs)

    def fits(run: Run) -> bool:
        if not run.report or run.is_closed or (run.rate_per_s and run.duration_s):
            return False
        offered = sum(filter(None, (run.report.completed, run.report.dropped)))
        agrees = run.rate_per_s in (None, rate_per_s) and run.duration_s in (None, duration_s)
        long_enough = (run.report.times.duration_s or 0) >= 0.99 * duration_s
        return agrees and long_enough and isclose(offered, rate_per_s * duration_s, rel_tol=0.01)

    if borrowers := [run.id for run in runs if fits(run)]:
        notes.guess(
            f"The plan in {tool_in(runs)}'s banner, {number(rate_per_s)} iterations/s for {number(duration_s)} s, was "
            f"also taken for {listed(borrowers)}, whose counts fit it. Set `load.rate` and `load.duration` if not."
        )
    return [replace(run, rate_per_s=rate_per_s, duration_s=duration_s) if fits(run) else run for run in runs]
