"""Did one run carry its load, and did it pass?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.measures import load_causes as causes
from analysis.measures.counts import IterationCounts, count_iterations
from analysis.measures.failures import breakdown
from analysis.measures.faults import Fault
from analysis.measures.latency_limit import judge_latency
from analysis.measures.rejections import ROUNDING, judge_rejections
from analysis.measures.thresholds import JudgedThreshold, judge_thresholds
from analysis.noun import ITERATION, Noun
from analysis.session.manifest.expression import Expression
from analysis.session.manifest.keys import Manifest, Role, Rules
from analysis.session.model import Run, Session, tool_in

RunVerdict = Literal["valid", "invalid", "unknown"]


class AppliedRule(NamedTuple):
    """One rule applied to one run. `held` is None when the evidence cannot tell."""

    name: str
    held: bool | None
    cause: causes.Cause


@dataclass(frozen=True)
class RunLoad(IterationCounts):
    """A run's counts with its verdict."""

    id: str
    role: Role
    group: str | None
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
    def cause(self) -> causes.Cause:
        """What decided its verdict."""
        return self.delivery.cause

    @property
    def stopped_short(self) -> bool:
        """Whether it is invalid for a load that never finished, rather than for drops or a fault."""
        return self.verdict == "invalid" and not isinstance(self.cause, causes.Dropped | causes.Faulted)

    @property
    def delivered(self) -> bool:
        """Valid and within `max_rejected`, whatever its thresholds say."""
        return bool(self.delivery.held and self.rejections.held)


def judge_runs(session: Session, faults: Sequence[Fault]) -> tuple[RunLoad, ...]:
    """Planned = rate × duration, else iterations + dropped. Valid means dropped ≤ `max_dropped` of planned.

    170 a second for 60 s plans 10,200 iterations, so at 1% a run may drop 102 and not 103. A run with no
    plan, as of looping users, is valid if it ran to its end.
    """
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
    verdict, cause = _validity(run, counts, touching, rules)
    rejections = (False, broken) if broken else judge_rejections(run, counts, thresholds, manifest)
    applied = (
        AppliedRule("max_dropped", {"valid": True, "invalid": False}.get(verdict), cause),
        AppliedRule("max_rejected", *rejections),
        *_by_objective(run, manifest),
        *(AppliedRule(str(threshold), threshold.passed, threshold) for threshold in thresholds),
        *_by_exit_code(run, thresholds),
    )
    passed: bool | None = False if (verdict == "invalid" or broken) and not touching else None
    said_once = [rule for rule in applied if not isinstance(rule.cause, causes.LeftToThreshold)]
    failed, unknown = (tuple(rule for rule in said_once if rule.held is state) for state in (False, None))
    if verdict == "valid":
        passed = False if failed else None if unknown else True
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
        verdict=verdict,
        objections=(failed or unknown) if verdict == "valid" else applied[1:2] if broken and not touching else (),
        passed=passed,
        rules=applied,
        thresholds=thresholds,
        faults=tuple(touching),
        deviations=deviations,
    )


def _first_run_after(time_s: float | None, runs: Sequence[Run]) -> str | None:
    """A deviation touches the run that it happened in, or else the next."""
    return next((run.id for run in runs if time_s is not None and (run.ended_s or time_s - 1) >= time_s), None)


def _validity(
    run: Run, counts: IterationCounts, faults: Sequence[Fault], rules: Rules
) -> tuple[RunVerdict, causes.Cause]:
    if faults and faults[0].place(run) == "inside":
        return "invalid", causes.Faulted(faults[0], surely_inside=True)
    allowed = rules.max_dropped + ROUNDING
    delivery = _delivery(run, counts, allowed)
    if isinstance(delivery, causes.Unfinished) or (isinstance(delivery, causes.Dropped) and delivery.share > allowed):
        return "invalid", delivery
    if stop := _stopped_early(run, allowed):
        return "invalid", stop
    if not isinstance(delivery, causes.Ran):
        return "unknown", delivery
    if faults:
        return "unknown", causes.Faulted(faults[0], surely_inside=False)
    if run.report and run.report.cut_short and not run.rate_per_s:
        return "unknown", "samples_cut_short"
    return "valid", delivery


def _delivery(run: Run, counts: IterationCounts, allowed: float) -> causes.Ran | causes.Unfinished | causes.Unjudged:
    """What the counts alone say of the planned load."""
    planned, dropped = counts.planned, counts.dropped
    unsent = sum(error.count for error in run.report.unsent) if run.report else 0
    if run.report and unsent <= (run.report.requests.failed or 0):
        unsent = 0  # a failed reply stops the steps after it, and it is the failures that tell
    if unsent and counts.iterations is not None and (short := unsent / (counts.iterations + unsent)) > allowed:
        return causes.Unfinished(short, counts.iterations + unsent)
    if planned is None and counts.iterations is not None and (run.report or dropped is not None):
        # Looping users leave iterations unstarted only when a set number of them outlasts its time limit.
        if dropped and (short := dropped / (counts.iterations + dropped)) > allowed:
            return causes.Unfinished(short, counts.iterations + dropped)
        unit = Noun(run.report.unit) if run.report else ITERATION
        users = counts.workload.users if run.is_closed else None
        return causes.Finished(counts.iterations, unit, users) if counts.iterations else "no_iteration"
    if planned and run.report and run.report.completed is not None and dropped is None:
        short = 1 - run.report.completed / planned
        return causes.Unfinished(short, planned) if short > allowed else causes.Completed(run.report.completed, planned)
    if not planned or dropped is None:
        return "no_iteration" if planned == 0 else counts.gaps["*"]
    drops = causes.Dropped(dropped, planned, dropped / planned)
    if drops.share > allowed:
        return drops
    if counts.short_share is not None:
        return causes.Unfinished(counts.short_share, planned) if counts.short_share > allowed else drops
    # With no count of iterations, enough accepted ones prove that the load ran. Too few prove nothing.
    enough = counts.accepted is not None and counts.accepted + dropped >= planned * (1 - allowed)
    return drops if enough else counts.gaps["*"]


def _stopped_early(run: Run, allowed: float) -> causes.StoppedShort | None:
    if run.stopped_short:
        return "interrupted"
    if run.rate_per_s and run.duration_s and run.report and run.report.completed is not None:
        return None  # the counts have told
    if run.ending and run.ending.state == "aborted":
        return causes.Aborted(run.ending)
    may_end_early = run.load_s or (run.report and run.report.plan.by_count)
    if run.duration_s and run.window and run.window.length_s < run.duration_s * (1 - allowed) and not may_end_early:
        return causes.EndedEarly(tool_in([run]), run.window.length_s, run.duration_s)
    return None


def _by_objective(run: Run, manifest: Manifest) -> Iterator[AppliedRule]:
    for percentile, limit_ms in manifest.objective.latency_ms.items():
        observed_ms, met = judge_latency(run, Expression(f"p({percentile:g})", "<", limit_ms))
        yield AppliedRule(
            f"p{percentile:g} < {limit_ms:g} ms", met, causes.JudgedObjective(percentile, limit_ms, observed_ms, met)
        )


def _by_exit_code(run: Run, thresholds: Sequence[JudgedThreshold]) -> list[AppliedRule]:
    """Some summaries leave out thresholds. The exit code still tells."""
    told = any(threshold.passed is False for threshold in thresholds)
    ending = run.ending
    if ending and (ending.state == "marked_failed" or (ending.state == "thresholds_failed" and not told)):
        return [AppliedRule(f"{ending.tool} exit code", False, ending)]
    return []
