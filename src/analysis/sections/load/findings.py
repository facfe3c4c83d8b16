"""Findings about the runs' verdicts, and about the plan and the evidence that they rest on."""

from collections.abc import Iterator
from difflib import get_close_matches

from analysis.answers.load import doubts
from analysis.answers.load.figures import LoadResult
from analysis.answers.load.users import Loop, loop_of
from analysis.finding import Finding, Severity, about
from analysis.gap import Gap
from analysis.grouping import grouped
from analysis.measures.failures import MOST, Failures, deciding
from analysis.measures.load import RunLoad
from analysis.measures.load_causes import CheckFailed, LeftToThreshold, Rejected
from analysis.measures.runs import Measurements
from analysis.phrases import (
    counted,
    duration,
    duration_span,
    listed,
    number,
    percent,
    percent_span,
    runs_named,
    sentence,
)
from analysis.sections.alike_findings import as_one
from analysis.sections.load.reasons import objected, reason, worded
from analysis.sections.thresholds import threshold_named

_TIMEOUT_MS = 1000
"""A refusal comes at once, and no client gives up sooner than this."""


def findings(load: LoadResult) -> Iterator[Finding]:
    """The gravest first. A lone run's failure is the answer itself."""
    if len(load.runs) > 1 or load.runs[0].verdict == "invalid":
        yield from as_one(_about_failure(run) for run in load.runs if has_failed(run))
    yield from _about_verdicts(load)
    yield from _about_deciding_thresholds(load)
    runs = load.measurements.runs
    yield from as_one(_about_loop(loop) for loop in map(loop_of, runs) if loop and not loop.adds_up)
    yield from _about_plans(load.measurements, load.tool)
    yield from _about_evidence(load.measurements, load.tool)
    yield from as_one(map(about_table, doubts.disagreeing_counts(load.measurements)))


def about_table(cell: doubts.Disagreement) -> Finding:
    """That a table's figure gave way to raw evidence."""
    fact = (
        f"For {cell.name} of run {cell.run}, {cell.stated.source} says {number(cell.stated.value)} and the raw "
        f"evidence gives {number(cell.measured)}, which is used."
    )
    return Finding("table_disagrees", "warning", fact, cell.run, (cell.stated.source,), "Correct the table.")


def has_failed(run: RunLoad) -> bool:
    """Whether it broke a rule other than that of delivering its load."""
    return bool(run.objections) and run.passed is False


def what_next(run: RunLoad) -> str:
    """For a run that failed."""
    match run.objections[0].cause:
        case Failures(kind="iterations"):
            return "Read the exceptions in the run's log, mend the script or what it expects, and run it again."
        case Failures(kind="checks") | CheckFailed():
            return "Find out why the replies are not what the script expects, before you quote their latency."
        case Failures(share=share) if share > MOST and run.latency_median_ms and run.latency_median_ms >= _TIMEOUT_MS:
            return "The failures were slow, as timeouts are. Find what the service waited for, or try a lighter load."
        case Failures() | Rejected() if run.accepted == 0:
            return "Nothing was accepted: check that the service was up, the address and the login."
        case Failures(metric=metric):
            is_open = metric and not deciding(run.thresholds, metric)
            expected = f" If those replies are expected, a threshold on {metric} decides instead." if is_open else ""
            return f"Find the cause of the failures before you quote latency, since they distort it.{expected}"
        case Rejected(guessed_counter=counter) if counter:
            return f"That rests on a guess that {counter} counts them: set `load.accepted` to iterations if not."
        case _:
            return "The load was delivered, so look for the cause in the system." if run.planned else ""


def _about_failure(run: RunLoad) -> Finding:
    fact = f"Run {run.id} did not pass: {objected(run.objections)}."
    return Finding("run_failed", "error" if run.role == "measured" else "info", fact, run.id, todo=what_next(run))


def _about_verdicts(load: LoadResult) -> Iterator[Finding]:
    undecided = (run for run in load.runs if run.passed is None and not run.faults)
    unreadable = {run.id for run in load.runs if isinstance(run.cause, Gap) and run.cause.state == "unreadable"}
    for why, ids in grouped((objected(run.objections) or reason(run), run.id) for run in undecided).items():
        fact = f"{sentence(runs_named(ids))} cannot count as passed: {why}."
        todo = "Replace the result that cannot be read, or repeat its run." if unreadable.intersection(ids) else ""
        yield about(ids, "run_undecided", "warning", fact, todo=todo)
    if short := [run for run in load.runs if run.stopped_short]:
        plan = "`load.rate` and `load.duration` are" if any(run.planned for run in short) else "`load.duration` is"
        fact = f"{sentence(listed((f'run {run.id} {worded(run.cause)}' for run in short), 3))}."
        todo = f"Check that {plan} what the script ran, and why {load.tool} ended."
        yield about([run.id for run in short], "stopped_short", "warning", fact, todo=todo)
    if load.mixed:
        carried, behind = ([run.id for run in load.mixed if run.verdict == each] for each in ("valid", "invalid"))
        fact = f"The result is marginal: one load was carried in {listed(carried)}, but not in {listed(behind)}."
        yield Finding("marginal", "warning", fact, todo="Report every run, and say what differed between them.")


def _about_deciding_thresholds(load: LoadResult) -> Iterator[Finding]:
    causes = {run.id: run.rejections.cause for run in load.runs if run.passed}
    left = {run: cause for run, cause in causes.items() if isinstance(cause, LeftToThreshold)}
    for threshold, ids in grouped((threshold_named(cause.threshold), run) for run, cause in left.items()).items():
        fact = (
            f"In {runs_named(ids)}, {percent_span(left[run].share for run in ids)} did not succeed. That passes "
            f"because the threshold {threshold} holds, which outranks the default limit."
        )
        yield about(ids, "threshold_decides", "info", fact)


def _about_loop(loop: Loop) -> Finding:
    fact = (
        f"Run {loop.run} had {counted(loop.users, 'looping user')}, but {number(loop.per_s)} loops a second of "
        f"{number(loop.iteration_ms)} ms each keep {number(loop.busy_users)} busy."
    )
    todo = "Check that the run's files are of one run, and that none counts twice."
    if loop.busy_users < loop.users:
        todo = "Check whether some loops never finished, or the generator lost time between them."
    return Finding("users_do_not_add_up", "warning", fact, loop.run, todo=todo)


def _about_plans(measured: Measurements, tool: str) -> Iterator[Finding]:
    check_the_plan = "Check `load.rate` and `load.duration`."
    valid = [run for run in measured.runs if run.load.verdict == "valid"]
    untimed = filter(doubts.may_include_setup, measured.session.runs)
    if whole_s := {run.id: run.window.length_s for run in untimed if run.window}:
        fact = (
            f"The load's duration is unknown for {runs_named(whole_s)}, so rates divide by {tool}'s whole run "
            f"({'up to ' if len(whole_s) > 1 else ''}{duration(max(whole_s.values()))}), which includes setup, and so "
            "may be too low."
        )
        # Unless a load or a pool's demand is worked out from the rates, they are only what the generator printed.
        sets_demand = any(run.pool.hold_ms or run.workload.model == "open" for run in measured.runs)
        severity: Severity = "warning" if sets_demand else "info"
        yield about(list(whole_s), "window_includes_setup", severity, fact, todo="Set `load.duration`.")
    if ids := [run.id for run in valid if doubts.ended_sooner(run.evidence)]:
        fact = (
            f"{tool} ended sooner than `load.duration` in {runs_named(ids)}, yet with all the planned load. "
            "The rate was higher than `load.rate`, so demand is understated."
        )
        yield about(ids, "plan_disagrees", "warning", fact, todo=check_the_plan)
    if ids := [run.id for run in valid if run.evidence.report and not run.workload.model]:
        fact = f"Nothing shows whether {runs_named(ids)} had a set rate or looping users, so demand is unknown."
        todo = f"Save what {tool} prints beside its result, or for a set rate give `load.rate` and `load.duration`."
        yield about(ids, "no_planned_rate", "info", fact, todo=todo)
    if excess := {run.id: share for run in measured.runs if (share := doubts.excess_share(run))}:
        fact = (
            f"{tool} offered {runs_named(excess)} up to {percent(max(excess.values()))} more load than rate × "
            "duration, so demand is understated."
        )
        yield about(list(excess), "more_than_planned", "warning", fact, todo=check_the_plan)


def _about_evidence(measured: Measurements, tool: str) -> Iterator[Finding]:
    session = measured.session
    if ids := [run.id for run in session.runs if run.report and run.report.omits_thresholds and not run.ending]:
        fact = (
            f"The {tool} output of {runs_named(ids)} may lack thresholds of the script, which the verdict then omits."
        )
        todo = "Repeat the script's thresholds under `thresholds` in the manifest."
        yield about(ids, "thresholds_not_recorded", "warning", fact, todo=todo)
    if (named := session.manifest.load.latency) and (trends := doubts.trends_instead(session)) is not None:
        fact = f"`load.latency` is {named}, which no {tool} result has, so latency is unknown."
        nearest = get_close_matches(named, trends, n=1, cutoff=0)
        todo = f"The nearest is {nearest[0]}." if nearest else "Correct `load.latency`, or leave it out."
        yield Finding("latency_not_found", "warning", fact, todo=todo)
    if short := doubts.short_runs(measured):
        lengths_s, usual_s = zip(*short.values(), strict=True)
        fact = (
            f"{sentence(runs_named(short))} lasted only {duration_span(lengths_s)} against the usual "
            f"{duration_span(usual_s)}, and no plan says whether that was meant."
        )
        todo = f"Set `load.duration`, so that a run does not count if {tool} stopped early."
        yield about(list(short), "smaller_than_the_rest", "warning", fact, todo=todo)
    unfailed = (run for run in measured.runs if run.load.verdict == "valid" and run.load.passed is not False)
    if ids := [run.id for run in unfailed if doubts.sent_nothing(run.evidence)]:
        fact = f"{tool} saw no data sent in {runs_named(ids)}, so the verdict may say nothing about the system."
        todo = f"Look for exceptions in {tool}'s log, and check that the script reaches its requests."
        yield about(ids, "nothing_sent", "warning", fact, todo=todo)
