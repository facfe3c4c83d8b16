"""Whether each step, and each load, held within the objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from statistics import median

from analysis.answers.capacity.objective import Limit, Objective, Outcome
from analysis.formulas.slowdown import keeps_no_users_waiting
from analysis.measures.failures import Failures, is_over_default_limit
from analysis.measures.load_causes import CheckFailed, LeftToThreshold
from analysis.measures.steps import Step, by_load
from analysis.readers.sample import Check

BEHIND = ("dropped", "completed")
"""The limits that a step breaks by not keeping up with a set rate."""


@dataclass(frozen=True, kw_only=True)
class JudgedStep(Step):
    outcomes: tuple[Outcome, ...]
    fails_as_ever: bool = False
    """Its run went wrong no more than the runs at every other load, so that load is not the cause."""

    @property
    def breaches(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.met is False]

    @property
    def rejected(self) -> bool:
        """Whether it is a run that rejected too much of its work, whatever became of its requests."""
        return not self.stretch and self.of.load.rejections.held is False and not self.fails_as_ever

    @property
    def in_doubt(self) -> bool:
        """Whether it is part of a run that rejected too much, which no failed requests place in time."""
        is_left = isinstance(self.of.load.rejections.cause, LeftToThreshold)
        is_placed = self.fails_as_ever or is_left or is_over_default_limit(self.of.requests.failed_share)
        return bool(self.stretch) and self.of.load.rejections.held is False and not is_placed

    def observed(self, limit: Limit) -> float | None:
        return next((outcome.observed for outcome in self.outcomes if outcome.limit == limit), None)

    @cached_property
    def holds(self) -> bool | None:
        """None when nothing broke, yet a limit cannot be judged or the run did not finish or only ramped."""
        if self.breaches or self.rejected:
            return False
        finished = not self.in_doubt if self.stretch else self.of.load.verdict == "valid" and not self.is_ramp
        return (finished and bool(self.outcomes) and all(outcome.met for outcome in self.outcomes)) or None

    @property
    def failing(self) -> bool:
        """Whether too many requests failed for its throughput to count. Failures are quick."""
        met = [outcome.met for outcome in self.outcomes if outcome.limit.on == "failed"]
        return self.rejected or (False in met if met else is_over_default_limit(self.failed_share))


@dataclass(frozen=True)
class Level:
    """The steps of one load. It holds only if none of them broke."""

    steps: tuple[JudgedStep, ...]
    starved: bool = False
    """Only the generator broke: it ran out of sockets, or dropped iterations while latency stayed as it was."""

    @property
    def load(self) -> float:
        """An overloaded run's slow ending lowers its estimated rate, so the highest is the truest."""
        return max(step.load for step in self.steps)

    @property
    def broken(self) -> list[JudgedStep]:
        return [step for step in self.steps if step.holds is False]

    @property
    def sound(self) -> list[JudgedStep]:
        return [step for step in self.steps if step.holds]

    @cached_property
    def holds(self) -> bool | None:
        return False if self.broken else bool(self.sound) or None

    @property
    def steady(self) -> bool:
        return any(step.kind != "slice" for step in self.steps)

    @property
    def iterations_per_s(self) -> float | None:
        known = [step.iterations_per_s for step in self.steps if step.iterations_per_s is not None]
        return median(known) if known else None

    @property
    def fell_behind(self) -> bool:
        return any(breach.limit.on in BEHIND for step in self.steps for breach in step.breaches)

    @property
    def delivered_per_s(self) -> float | None:
        """Its throughput, if every try broke and that fell short of a set rate."""
        return self.iterations_per_s if self.fell_behind and not self.sound else None


def levels_of(steps: Sequence[Step], objective: Objective) -> tuple[Level, ...]:
    """The steps, which are given lightest first, judged and grouped by load."""
    judged = [
        JudgedStep(**vars(step), outcomes=outcomes, fails_as_ever=_fails_as_ever(step, steps, objective))
        for step, outcomes in zip(steps, objective.outcomes(steps), strict=True)
    ]
    levels: list[Level] = []
    for alike in by_load(judged):
        levels.append(Level(tuple(alike), _is_out_of_sockets(alike) or _is_starved(alike, levels)))
    return tuple(levels)


def _fails_as_ever(step: Step, steps: Sequence[Step], objective: Objective) -> bool:
    """Whether what failed its run fails at every load. The limit on failed requests then judges it alone."""
    cause = step.of.load.rejections.cause
    is_of_checks = isinstance(cause, CheckFailed) or (isinstance(cause, Failures) and cause.kind == "checks")
    if is_of_checks and _fails_only_hopeless_checks(step, steps):
        return len(by_load(steps)) > 1
    if isinstance(cause, CheckFailed):
        causes = [other.of.load.rejections.cause for other in steps]
        is_everywhere = all(isinstance(other, CheckFailed) and other.name == cause.name for other in causes)
        return is_everywhere and len(by_load(steps)) > 1
    return objective.background_share > 0 and isinstance(cause, Failures) and cause.kind == "requests"


def _fails_only_hopeless_checks(step: Step, steps: Sequence[Step]) -> bool:
    """Whether each check that it failed never passed under any load, as one for a field that no reply has."""

    def checks(of: Step) -> Sequence[Check]:
        return of.of.evidence.report.checks if of.of.evidence.report else ()

    failed = {check.name for check in checks(step) if check.failed}
    hopeless = ({check.name for check in checks(other) if check.failed and check.passed == 0} for other in steps)
    return bool(failed) and all(failed <= names for names in hopeless)


def _is_out_of_sockets(steps: Sequence[JudgedStep]) -> bool:
    broken = [step for step in steps if step.holds is False]
    return bool(broken) and all(step.failing and step.of.requests.out_of_sockets for step in broken)


def _is_starved(steps: Sequence[JudgedStep], lighter: Sequence[Level]) -> bool:
    broken = [step for step in steps if step.holds is False]
    before = next((level.sound for level in lighter if level.holds), [])
    usual = max((step for step in before if step.mean_ms), key=attrgetter("mean_ms"), default=None)
    if not (broken and usual and usual.mean_ms):
        return False
    # An iteration's time for each of its requests, as the latency is.
    round_ms = 1000 * usual.concurrency / usual.requests_per_s if usual.concurrency and usual.requests_per_s else None
    return all(
        {outcome.limit.on for outcome in step.breaches} == {"dropped"}
        and not step.failing
        and bool(step.mean_ms and keeps_no_users_waiting(step.mean_ms, usual.mean_ms, round_ms))
        for step in broken
    )
