"""The load chapter's findings."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.advised import Advised, Restated
from analysis.answers.load.doubts import Disagreement, Doubts
from analysis.answers.load.figures import LoadResult
from analysis.finding import Finding, about
from analysis.measures.failures import Failures
from analysis.measures.load import RunLoad
from analysis.measures.load_causes import CheckFailed, LeftToThreshold, Rejected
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
    span,
)
from analysis.sections.load.reasons import objected, reason, worded


def findings(load: LoadResult) -> Iterator[Finding]:
    """About the verdicts, then about the plan and the evidence that they rest on."""
    yield from _about_verdicts(load)
    yield from _about_users(load)
    yield from _about_plans(load.doubts, load.tool)
    yield from _about_evidence(load.doubts, load.tool)


def about_table(one: Disagreement) -> Finding:
    """That a table's figure gave way to raw evidence."""
    message = Advised(
        f"For {one.name} of run {one.run}, {one.stated.source} says {number(one.stated.value)} and the raw evidence "
        f"gives {number(one.measured)}, which is used.",
        "Correct the table.",
    )
    return Finding("table_disagrees", "warning", message, one.run, (one.stated.source,))


def _about_verdicts(load: LoadResult) -> Iterator[Finding]:
    undecided: dict[str, list[str]] = defaultdict(list)
    for run in load.runs:
        if run.objections and run.passed is False:
            told = Restated if len(load.runs) == 1 and run.verdict != "invalid" else Advised
            message = told(f"Run {run.id} did not pass: {objected(run.objections)}.", _what_next(run))
            yield Finding("run_failed", "error" if run.role == "measured" else "info", message, run.id)
        elif run.passed is None and not run.faults:
            undecided[objected(run.objections) if run.objections else reason(run)].append(run.id)
    for why, ids in undecided.items():
        yield about(ids, "run_undecided", "warning", f"{sentence(runs_named(ids))} cannot count as passed: {why}.")
    yield from _about_deciding_thresholds(load)
    if short := [run for run in load.runs if run.stopped_short]:
        plan = "`load.rate` and `load.duration` are" if any(run.planned for run in short) else "`load.duration` is"
        message = Advised(
            f"{sentence(listed((f'run {run.id} {worded(run.cause)}' for run in short), 3))}.",
            f"Check that {plan} what the script ran, and why {load.tool} ended.",
        )
        yield about([run.id for run in short], "stopped_short", "warning", message)
    if load.mixed:
        valid, invalid = ([run.id for run in load.mixed if run.verdict == each] for each in ("valid", "invalid"))
        message = Advised(
            f"The same load gave valid runs ({listed(valid)}) and invalid ones ({listed(invalid)}), so the result is "
            "marginal.",
            "Quote the result with both counts, and say what differed between the runs, if anything did.",
        )
        yield Finding("marginal", "warning", message)


def _what_next(run: RunLoad) -> str:
    match run.objections[0].cause:
        case Failures(kind="iterations"):
            return "Its log has the exceptions: mend the script or what it expects, and run it again."
        case Failures(kind="checks") | CheckFailed():
            return "The replies are not what the script expects, so their latency and throughput may mean little."
        case Failures() | Rejected() if run.accepted == 0:
            return "Nothing was accepted: check that the service was up, the address and the login."
        case Failures(metric=metric):
            expected = f" If those replies are expected, a threshold on {metric} decides instead." if metric else ""
            return f"Failures are often quick, so do not quote its latency or throughput.{expected}"
        case Rejected(guessed_counter=counter) if counter:
            return f"That rests on a guess that {counter} counts them: set `load.accepted` to iterations if not."
        case _:
            return "The load was delivered, so look for the cause in the system." if run.planned else ""


def _about_deciding_thresholds(load: LoadResult) -> Iterator[Finding]:
    shares: dict[str, dict[str, float]] = defaultdict(dict)
    for run in load.runs:
        if run.passed and isinstance(left := run.rejections.cause, LeftToThreshold):
            shares[str(left.threshold)][run.id] = left.share
    for threshold, by_run in shares.items():
        message = (
            f"In {runs_named(by_run)}, {percent_span(by_run.values())} did not succeed. That passes because the "
            f"threshold {threshold} holds, and a threshold on the same figure outranks the default limit."
        )
        yield about(list(by_run), "threshold_decides", "info", message)


def _about_users(load: LoadResult) -> Iterator[Finding]:
    for loop in (loop for loop in load.loops if not loop.adds_up):
        seen = (
            f"Run {loop.run} had {counted(loop.users, 'looping user')}, but {number(loop.per_s)} iterations/s of "
            f"{number(loop.iteration_ms)} ms each keep {number(loop.busy_users)} busy."
        )
        message = (
            f"{seen} Some iterations never finished, or the generator lost time between them."
            if loop.busy_users < loop.users
            else Advised(seen, "Check that its files are of one run, and that none counts twice.")
        )
        yield Finding("users_do_not_add_up", "warning", message, loop.run)
    invalid = {run.id for run in load.runs if run.verdict == "invalid"}
    for steady in (True, False):
        if grown := [one for one in load.growths if one.steady is steady and one.run in invalid]:
            ids = [one.run for one in grown]
            whose = (
                "Iterations kept their pace, so the drops are the generator's doing"
                if steady
                else "Some iterations were slow too, so the system may have had a part"
            )
            message = Advised(
                f"In {runs_named(ids)}, {load.tool} dropped {span(one.dropped for one in grown)} iterations while it "
                f"grew from {span(one.first_users for one in grown)} to {span(one.users for one in grown)} users. "
                f"{whose}.",
                f"Raise {grown[0].option} above {number(max(one.users for one in grown))}, and run it again.",
            )
            yield about(ids, "too_few_preallocated", "warning", message)


def _about_plans(doubts: Doubts, tool: str) -> Iterator[Finding]:
    if whole_s := doubts.whole_run_s:
        message = Advised(
            f"The load's duration is unknown for {runs_named(whole_s)}, so rates divide by {tool}'s whole run "
            f"({'up to ' if len(whole_s) > 1 else ''}{duration(max(whole_s.values()))}), which includes setup, and so "
            "may be too low.",
            "Set `load.duration`.",
        )
        yield about(list(whole_s), "window_includes_setup", "warning", message)
    if ids := doubts.faster_than_planned:
        message = Advised(
            f"{tool} ended sooner than `load.duration` in {runs_named(ids)}, yet with all the planned iterations. "
            "The rate was higher than `load.rate`, so demand is understated.",
            "Correct both.",
        )
        yield about(ids, "plan_disagrees", "warning", message)
    if ids := doubts.unknown_workload:
        message = Advised(
            f"Nothing shows whether {runs_named(ids)} had a set rate or looping users, so no plan or demand is stated.",
            f"Save what {tool} prints beside its result, or for a set rate give `load.rate` and `load.duration`.",
        )
        yield about(ids, "no_planned_rate", "info", message)
    if excess := doubts.excess_share:
        message = Advised(
            f"{tool} offered {runs_named(excess)} up to {percent(max(excess.values()))} more iterations than rate × "
            "duration, so demand is understated.",
            "Check `load.rate` and `load.duration`.",
        )
        yield about(list(excess), "more_than_planned", "warning", message)


def _about_evidence(doubts: Doubts, tool: str) -> Iterator[Finding]:
    if ids := doubts.thresholds_unrecorded:
        message = Advised(
            f"The {tool} output of {runs_named(ids)} does not record the script's own thresholds, so they are not "
            "part of the verdict.",
            "Repeat them under `thresholds` in the manifest.",
        )
        yield about(ids, "thresholds_not_recorded", "warning", message)
    if metric := doubts.unknown_latency:
        advice = f"The nearest is {metric.nearest}" if metric.nearest else "Correct it, or leave it out"
        message = Advised(
            f"`load.latency` is {metric.name}, which no {tool} result has, so latency is unknown.", f"{advice}."
        )
        yield Finding("latency_not_found", "warning", message)
    if short := doubts.short_runs:
        message = Advised(
            f"{sentence(runs_named(short))} lasted only {duration_span([one.length_s for one in short.values()])} "
            f"against the usual {duration_span([one.usual_s for one in short.values()])}, and no plan says whether "
            "that was meant.",
            f"If {tool} stopped early it should not count: set `load.duration`.",
        )
        yield about(list(short), "smaller_than_the_rest", "warning", message)
    if ids := doubts.sent_nothing:
        message = Advised(
            f"{tool} saw no data sent in {runs_named(ids)}, so the verdict may say nothing about the system.",
            "Look for exceptions in its log, and check that the script reaches its requests.",
        )
        yield about(ids, "nothing_sent", "warning", message)
    yield from map(about_table, doubts.tables)
