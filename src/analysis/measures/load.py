"""Did one run carry its load, and did it pass?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.measures.counts import IterationCounts, count_iterations
from analysis.measures.delivery import Outcome, judge_delivery
from analysis.measures.failures import breakdown
from analysis.measures.faults import Fault
from analysis.measures.latency_limit import judge_latency
from analysis.measures.load_causes import Cause, LeftToThreshold
from analysis.measures.rejections import ROUNDING, judge_rejections
from analysis.measures.thresholds import JudgedThreshold, judge_thresholds
from analysis.phrases import number
from analysis.session.manifest.expression import Expression
from analysis.session.manifest.keys import Manifest, Role
from analysis.session.model import Run, Session

RunVerdict = Literal["valid", "invalid", "unknown"]
_VERDICTS: dict[bool | None, RunVerdict] = {True: "valid", False: "invalid", None: "unknown"}


class AppliedRule(NamedTuple):
    """One rule applied to one run. `held` is None when the evidence cannot tell."""

    name: str
    held: bool | None
    cause: Cause


@dataclass(frozen=True)
class RunLoad(IterationCounts):
    """A run's counts with its verdict."""

    id: str
    role: Role
    group: str | None
    outcome: Outcome
    verdict: RunVerdict
    passed: bool | None
    """False for an invalid run, unless the environment was at fault. None when the evidence cannot tell."""
    objections: tuple[AppliedRule, ...]
    """The rules that keep a valid run from passing: those that broke, or else those that are unknown.

    Any other run has one only if most of it failed.
    """
    rules: tuple[AppliedRule, ...]
    """Whether it delivered the load, then whether its rejections, the objective and each threshold hold."""
    thresholds: tuple[JudgedThreshold, ...]
    faults: tuple[Fault, ...]
    """Faults of the environment that fell, or may have fallen, inside its load window."""
    deviations: tuple[str, ...]

    @property
    def delivery(self) -> AppliedRule:
        return self.rules[0]

    @property
    def rejections(self) -> AppliedRule:
        return self.rules[1]

    @property
    def cause(self) -> Cause:
        """What decided its verdict."""
        return self.delivery.cause

    @property
    def stopped_short(self) -> bool:
        return self.outcome == "stopped short"

    @property
    def delivered(self) -> bool:
        """Valid and within `max_rejected`, whatever its thresholds say."""
        return bool(self.delivery.held and self.rejections.held)


def judge_runs(session: Session, faults: Sequence[Fault]) -> tuple[RunLoad, ...]:
    """A run is valid if it carried its load, and then passes if every other rule holds too."""
    counters: dict[str, set[str]] = defaultdict(set)
    for run in session.runs:
        counters[run.script].update(run.report.counters if run.report else ())
    return tuple(_judge(run, session, faults, counters[run.script]) for run in session.runs)


def _judge(run: Run, session: Session, faults: Sequence[Fault], counters: set[str]) -> RunLoad:
    manifest, rules = session.manifest, session.manifest.rules
    thresholds = judge_thresholds(run, manifest.thresholds, counters, faults)
    broken = breakdown(run.report, thresholds, max(rules.max_rejected, manifest.max_failed))
    counts = count_iterations(run, counters, broken)
    touching = [fault for fault in faults if fault.place(run) == "inside"]
    touching = touching or [fault for fault in faults if fault.place(run) == "maybe"]
    outcome, cause = judge_delivery(run, counts, touching, rules.max_dropped + ROUNDING)
    carried = None if outcome == "unjudged" else outcome == "carried"
    rejections = (False, broken) if broken else judge_rejections(run, counts, thresholds, manifest)
    applied = (
        AppliedRule("max_dropped", carried, cause),
        AppliedRule("max_rejected", *rejections),
        *_by_objective(run, manifest),
        *(AppliedRule(str(threshold), threshold.passed, threshold) for threshold in thresholds),
        *_by_exit_code(run, thresholds),
    )
    if carried:
        objections = _objections(applied)
        passed = objections[0].held if objections else True
    else:
        objections = applied[1:2] if broken and not touching else ()
        passed = False if (carried is False or broken) and not touching else None
    deviations = tuple(
        event.note or "A deviation was recorded."
        for event in session.events
        if event.kind == "deviation" and run.id == (event.run or _first_run_after(event.time_s, session.runs))
    )
    return RunLoad(
        **vars(counts),
        id=run.id,
        role=run.role,
        group=run.group,
        outcome=outcome,
        verdict=_VERDICTS[carried],
        objections=objections,
        passed=passed,
        rules=applied,
        thresholds=thresholds,
        faults=tuple(touching),
        deviations=deviations,
    )


def _first_run_after(time_s: float | None, runs: Sequence[Run]) -> str | None:
    """A deviation touches the run that it happened in, or else the next."""
    return next((run.id for run in runs if time_s is not None and run.ended_s and run.ended_s >= time_s), None)


def _objections(rules: Sequence[AppliedRule]) -> tuple[AppliedRule, ...]:
    """A rule that is left to a threshold would only repeat it."""
    said_once = [rule for rule in rules if not isinstance(rule.cause, LeftToThreshold)]
    broke, unknown = (tuple(rule for rule in said_once if rule.held is state) for state in (False, None))
    return broke or unknown


def _by_objective(run: Run, manifest: Manifest) -> Iterator[AppliedRule]:
    for percentile, limit_ms in manifest.objective.latency_ms.items():
        observed_ms, met = judge_latency(run, Expression(f"p({percentile:g})", "<", limit_ms))
        outcome = {True: "was met", False: "was missed", None: "cannot be judged from these files"}[met]
        measured = "" if observed_ms is None else f" at {number(observed_ms)} ms"
        cause = f"the objective p{percentile:g} < {number(limit_ms)} ms {outcome}{measured}"
        yield AppliedRule(f"p{percentile:g} < {limit_ms:g} ms", met, cause)


def _by_exit_code(run: Run, thresholds: Sequence[JudgedThreshold]) -> Iterator[AppliedRule]:
    """Some summaries leave out thresholds. The exit code still tells."""
    told, ending = any(threshold.passed is False for threshold in thresholds), run.ending
    if ending and (ending.state == "marked_failed" or (ending.state == "thresholds_failed" and not told)):
        yield AppliedRule(f"{ending.tool} exit code", False, f"{ending.tool} says that {ending.reason}")
