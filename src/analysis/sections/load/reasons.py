"""Why a run got its verdict, in a few words."""

from collections.abc import Iterable

from analysis.gap import Gap
from analysis.measures.failures import Failures
from analysis.measures.load import AppliedRule, RunLoad
from analysis.measures.load_causes import Cause, CheckFailed, LeftToThreshold, Rejected
from analysis.measures.thresholds import JudgedThreshold
from analysis.phrases import counted, listed, number, percent
from analysis.sections.thresholds import amount, threshold_named


def reason(load: RunLoad) -> str:
    """What decided its verdict and, for a valid run, what keeps it from passing."""
    joint = "but" if load.verdict == "valid" else "and"
    return f"{worded(load.cause)}, {joint} {objected(load.objections)}" if load.objections else worded(load.cause)


def clause(load: RunLoad) -> str:
    """Its reason, with a subject where it lacks one: `it dropped nothing`."""
    return reason(load) if load.outcome in ("disturbed", "unjudged") else f"it {reason(load)}"


def objected(rules: Iterable[AppliedRule]) -> str:
    """The first few of these rules' causes."""
    return listed((worded(rule.cause) for rule in rules), 3)


def worded(cause: Cause) -> str:
    """One cause as a clause."""
    match cause:
        case Rejected(share):
            return f"{percent(share)} of its work was rejected"
        case CheckFailed(name, failed, total):
            return f"the check “{name}” failed {number(failed)} of {counted(total, 'time')}"
        case Failures():
            return _failed(cause)
        case LeftToThreshold(threshold):
            return worded(threshold)
        case JudgedThreshold(passed=None):
            return f"the threshold {threshold_named(cause)} is unknown ({cause.reason})"
        case JudgedThreshold(passed=passed, value=value):
            measured = "" if value is None else f" at {amount(cause, value)}"
            return f"the threshold {threshold_named(cause)} {'held' if passed else 'failed'}{measured}"
        case Gap():
            return cause.reason
        case _:
            return cause


def _failed(failures: Failures) -> str:
    kind, failed, total, share, _ = failures
    if failed is None or total is None:
        return f"{percent(share)} of its {kind} failed"
    if total == 1:
        return f"its one {kind.removesuffix('s')} failed"
    if kind == "checks":
        return f"{'only ' if failed < total else ''}{number(total - failed)} of {number(total)} checks passed"
    return f"{number(failed)} of {number(total)} {kind} {'threw an exception' if kind == 'iterations' else 'failed'}"
