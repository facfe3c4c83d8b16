"""Why a run got its verdict, in a few words."""

import re
from collections.abc import Iterable

from analysis.gap import Gap
from analysis.measures import load_causes as causes
from analysis.measures.failures import Failures
from analysis.measures.load import AppliedRule, RunLoad
from analysis.measures.thresholds import JudgedThreshold
from analysis.phrases import counted, duration, listed, number, percent
from analysis.readers.generators.report import Ending

_TIMED = re.compile(r"^\w*_duration(\{|$)")
"""A load generator keeps a metric of this name in milliseconds."""
_PLAIN = {
    "interrupted": "stopped short: it was interrupted",
    "no_iteration": "it completed nothing",
    "samples_cut_short": "its raw samples are cut short, and no plan says how many there should be",
}


def reason(load: RunLoad) -> str:
    """What decided its verdict and, for a valid run, what keeps it from passing."""
    joint = "but" if load.verdict == "valid" else "and"
    return f"{worded(load.cause)}, {joint} {objected(load.objections)}" if load.objections else worded(load.cause)


def clause(load: RunLoad) -> str:
    """Its reason, with a subject where it lacks one: `it dropped nothing`."""
    return f"it {reason(load)}" if load.stopped_short or isinstance(load.cause, causes.Ran) else reason(load)


def objected(rules: Iterable[AppliedRule]) -> str:
    """The first few of these rules' causes."""
    return listed((worded(rule.cause) for rule in rules), 3)


def worded(cause: causes.Cause) -> str:
    """One cause as a clause. What the run itself did has no subject: `dropped nothing`."""
    match cause:
        case causes.Faulted(fault, surely_inside):
            return f"{fault.description}, {'' if surely_inside else 'which may have been '}during the load"
        case causes.Dropped(count, planned, share):
            return f"dropped {number(count)} of {number(planned)} ({percent(share)})" if count else "dropped nothing"
        case causes.Completed(count, planned):
            return f"completed {number(count)} of the {number(planned)} planned"
        case causes.Finished(count, unit, users):
            return f"completed {counted(count, unit)}" + (
                f" with up to {counted(users, 'looping user')}" if users else ""
            )
        case causes.Unfinished(share, planned):
            return f"stopped short: {percent(share)} of the {number(planned)} planned never finished"
        case causes.Aborted(ending):
            return f"stopped short: {ending.tool} exited with {ending.code} ({ending.reason})"
        case causes.EndedEarly(tool, ran_s, planned_s):
            return f"stopped short: {tool} ran for {duration(ran_s)} of {duration(planned_s)}"
        case causes.Rejected(share):
            return f"{percent(share)} of its work was rejected"
        case causes.CheckFailed(name, failed, total):
            return f"the check “{name}” failed {number(failed)} of {counted(total, 'time')}"
        case causes.Uncorroborated(metric, share):
            return (
                f"{metric}, which was only guessed to count what was accepted, is {percent(share)} short of the "
                "iterations, and no failure explains that; set `load.accepted`"
            )
        case causes.JudgedObjective(percentile, limit_ms, observed_ms, met):
            outcome = {True: "was met", False: "was missed", None: "cannot be judged from these files"}[met]
            measured = "" if observed_ms is None else f" at {number(observed_ms)} ms"
            return f"the objective p{percentile:g} < {number(limit_ms)} ms {outcome}{measured}"
        case Failures():
            return _failed(cause)
        case causes.NeverCounted(metric):
            return f"it lacks {metric}, which was only guessed to count what was accepted; set `load.accepted`"
        case causes.Unreadable(metric):
            return f"its {metric} cannot be read"
        case causes.LeftToThreshold(threshold):
            return worded(threshold)
        case causes.Overcounted(metric):
            return f"{metric} counts more than the iterations, so rejections are unknown"
        case JudgedThreshold(passed=None):
            return f"the threshold {cause} is unknown ({cause.reason})"
        case JudgedThreshold(passed=passed, value=value):
            in_ms = " ms" if _TIMED.search(cause.metric) and not cause.expression.startswith("count") else ""
            measured = "" if value is None else f" at {number(value)}{in_ms}"
            return f"the threshold {cause} {'held' if passed else 'failed'}{measured}"
        case Ending():
            return f"{cause.tool} says that {cause.reason}"
        case Gap():
            return cause.reason
        case _:
            return _PLAIN[cause]


def _failed(failures: Failures) -> str:
    kind, failed, total, share, _ = failures
    if failed is None or total is None:
        return f"{percent(share)} of its {kind} failed"
    if total == 1:
        return f"its one {kind.removesuffix('s')} failed"
    if kind == "checks":
        return f"{'only ' if failed < total else ''}{number(total - failed)} of {number(total)} checks passed"
    return f"{number(failed)} of {number(total)} {kind} {'threw an exception' if kind == 'iterations' else 'failed'}"
