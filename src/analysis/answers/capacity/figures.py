"""How much load holds within the objective, and where it breaks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from statistics import median
from typing import Literal

from analysis.answers.capacity.baselines import FOLLOWS
from analysis.answers.capacity.ladder import Omission, ladder
from analysis.answers.capacity.levels import JudgedStep, Level, levels_of
from analysis.answers.capacity.objective import MOSTLY_FAILED, Limit, Objective, objective_of
from analysis.answers.load.figures import Verdict
from analysis.formulas.noise import SAME_THROUGHPUT
from analysis.formulas.scalability import Scalability, fit_scalability
from analysis.measures.drift import Drift, drifts
from analysis.measures.runs import Configuration, Measurements, once
from analysis.measures.steps import Step, whole_run
from analysis.session.manifest.keys import Manifest
from analysis.session.model import counts_requests

_AS_STATED = 0.03
"""A load that was estimated may be this far from the one that was meant."""
_SAME_SHARE = 0.9
"""An overloaded system fails far more of twice the load, so shares this close have another cause."""
_STILL_CLIMBING = 0.5
"""Throughput that gains half of what its load did has yet to level off."""


@dataclass(frozen=True, kw_only=True)
class Capacity:
    unit: Literal["users", "iterations/s"] | None
    judged_by: Objective
    levels: tuple[Level, ...]
    """The lightest first."""
    required: float | None
    """`objective.load`."""
    left_out: dict[Omission, list[str]] = field(default_factory=dict)
    configuration: Configuration = field(default_factory=Configuration)
    drifts: tuple[Drift, ...] = ()

    @property
    def steps(self) -> list[JudgedStep]:
        """The lightest first."""
        return [step for level in self.levels for step in level.steps]

    @property
    def counted(self) -> str:
        """What its throughput counts. Some tools know no iteration."""
        return "requests" if counts_requests(step.of.evidence for step in self.steps) else "iterations"

    @property
    def objective(self) -> list[str]:
        """The limits, each spelled as a threshold."""
        return [str(limit) for limit in self.judged_by.limits]

    @cached_property
    def highest(self) -> Level | None:
        """The highest load that held."""
        return next((level for level in reversed(self.levels) if level.holds), None)

    @property
    def above(self) -> tuple[Level, ...]:
        return self.levels[self.levels.index(self.highest) + 1 :] if self.highest else self.levels

    @cached_property
    def breaking(self) -> Level | None:
        """The next load at which the system broke."""
        return next((level for level in self.above if level.holds is False and not level.starved), None)

    @property
    def held(self) -> float | None:
        return self.highest.load if self.highest else None

    @property
    def broke(self) -> float | None:
        """Unknown where every load failed alike, since load is then not what broke it."""
        return self.breaking.load if self.breaking and not self.failing_at_any_load else None

    @cached_property
    def _missed(self) -> set[Limit]:
        """The limits that the breaking load missed."""
        broken = self.breaking.broken if self.breaking else []
        return {outcome.limit for step in broken for outcome in step.breaches}

    @property
    def binding(self) -> Limit | None:
        """The first limit that the breaking load missed, or else the first of all."""
        return min(self.judged_by.limits, key=lambda limit: limit not in self._missed, default=None)

    @property
    def only_stopped_scaling(self) -> bool:
        """Whether all that broke the next load was that each user got less done."""
        is_rejecting = self.breaking and any(step.rejected for step in self.breaking.broken)
        return {limit.on for limit in self._missed} == {"throughput"} and not is_rejecting

    @property
    def is_saturated_throughout(self) -> bool:
        """Whether the lightest load held only for want of a lighter one, and the next load did just as much."""
        lightest, following = self.highest, self.breaking
        if not (lightest and following and self.binding and self.binding.on == "throughput"):
            return False
        per_s, next_per_s = lightest.iterations_per_s, following.iterations_per_s
        is_flat = bool(per_s and next_per_s and FOLLOWS * per_s <= next_per_s <= (1 + SAME_THROUGHPUT) * per_s)
        # By Little's law. Users who mostly pause are not waiting for the system.
        step = lightest.steps[0]
        if step.requests_per_s is None or step.mean_ms is None:
            return False
        waiting = step.requests_per_s * step.mean_ms / 1000
        return lightest is self.levels[0] and lightest.load > 1 and is_flat and 2 * waiting > lightest.load

    @property
    def lapses(self) -> list[Level]:
        """The loads that broke although a heavier one held."""
        below = self.levels[: len(self.levels) - len(self.above)]
        return [level for level in below if level.holds is False]

    @property
    def failing_at_any_load(self) -> list[float]:
        """Each step's share of failures, if they all broke and far more load made no more fail."""
        shares = [step.failed_share for step in self.steps if step.failing and step.failed_share]
        is_spread = self.is_ladder and self.levels[-1].load >= 2 * self.levels[0].load
        is_alike = is_spread and len(shares) == len(self.steps) and min(shares) > _SAME_SHARE * max(shares)
        return shares if is_alike and not self.held else []

    @property
    def by_latency_alone(self) -> float | None:
        """The highest load within the limit on latency, where something else broke a lighter one."""
        limit = self.judged_by.own("latency")

        def is_quick(step: JudgedStep) -> bool:
            breached = {breach.limit.on for breach in step.breaches if not breach.limit.metric}
            is_timed = bool(limit and step.observed(limit))
            mostly_ok = step.failed_share is not None and MOSTLY_FAILED.test.holds_for(step.failed_share)
            return is_timed and mostly_ok and breached <= {"failed"}

        loads = [level.load for level in takewhile(lambda level: all(map(is_quick, level.steps)), self.above)]
        return loads[-1] if loads and self.breaking and loads[-1] > self.breaking.load else None

    @property
    def peak_per_s(self) -> float | None:
        """The highest throughput of any step that did not fail too many requests."""
        return max(
            (step.iterations_per_s for step in self.steps if step.iterations_per_s and not step.failing), default=None
        )

    @property
    def falls_past_its_peak(self) -> bool:
        """Whether the heaviest load that did not fail got clearly less done than a lighter one."""
        rates = [level.iterations_per_s for level in self._working if level.iterations_per_s]
        return bool(rates) and rates[-1] < FOLLOWS * max(rates)

    @property
    def _working(self) -> list[Level]:
        """The loads whose throughput is the system's own."""
        return [level for level in self.levels if not all(step.failing for step in level.steps) and not level.starved]

    @property
    def ceiling_per_s(self) -> float | None:
        """Where throughput levels off, if more load was seen to add little to it."""
        sound = self._working
        points = [(level.load, level.iterations_per_s) for level in sound if level.iterations_per_s]
        if len(points) < 2:
            return None
        top_load, top_per_s = points[-1]
        if self.falls_past_its_peak:
            return None
        load, per_s = next((point for point in reversed(points) if point[0] <= FOLLOWS * top_load), points[0])
        is_flat = top_per_s / per_s - 1 < _STILL_CLIMBING * (top_load / load - 1) and top_per_s * FOLLOWS < per_s
        if not (sound[-1].fell_behind or (is_flat and load <= FOLLOWS * top_load)):
            return None
        peak = max(sound, key=lambda level: level.iterations_per_s or 0)
        if peak.steady:
            return self.peak_per_s
        # Of many short slices, the highest is a lucky one.
        return median(per_s for load, per_s in points if load >= peak.load)

    @property
    def is_ladder(self) -> bool:
        """Whether the session set out to try several loads. One load, reached by a short ramp, is an ordinary test."""
        tried = [level for level in self.levels if not all(step.leads_in for step in level.steps)]
        return len(tried) > 1

    @property
    def answers(self) -> bool:
        """Whether it adds to the runs' verdicts. A lone load does not, unless its ramp shows where it broke."""
        is_bracketed = self.held is not None and self.broke is not None
        return self.is_ladder or is_bracketed or bool(self.required and self.levels)

    @property
    def verdict(self) -> Verdict | None:
        """Whether `objective.load` held. It cannot be told for a load between the two that bracket capacity."""
        if not (required := self.required):
            return None

        def is_required(level: Level) -> bool:
            is_exact = all(step.kind == "run" and not step.of.workload.estimated for step in level.steps)
            slack = 0 if is_exact or self.unit == "users" else _AS_STATED
            return abs(level.load - required) <= slack * required

        tried = [level for level in self.levels if is_required(level)]
        if any(level.holds is False and not level.starved for level in tried):
            return "fail"
        if any(level.holds for level in tried) or (self.held and self.held >= required):
            return "pass"
        return "fail" if self.breaking and self.breaking.load <= required else "unknown"

    @cached_property
    def law(self) -> Scalability | None:
        """Fitted on first use, because it needs SciPy."""
        usable = [level for level in self.levels if not level.starved]
        points = [
            [
                (step.concurrency, step.iterations_per_s)
                for step in level.steps
                if step.concurrency and step.iterations_per_s and not step.failing
            ]
            for level in usable
        ]
        return fit_scalability([(median(n for n, _ in own), median(x for _, x in own)) for own in points if own])


@once
def figures(measured: Measurements) -> Capacity:
    """The highest load that held and the next that broke, over the steps of the baseline."""
    return replace(by_configuration(measured)[measured.baseline], drifts=drifts(measured))


@once
def by_configuration(measured: Measurements) -> dict[Configuration, Capacity]:
    """The capacity of each configuration that has a measured run."""
    configurations = [run.configuration for run in measured.runs if run.load.role == "measured"] or [measured.baseline]
    return {configuration: _capacity_in(measured, configuration) for configuration in dict.fromkeys(configurations)}


def _capacity_in(measured: Measurements, configuration: Configuration) -> Capacity:
    steps, left_out = ladder(measured.runs, configuration)
    capacity = capacity_of(steps, measured.session.manifest)
    if not capacity.is_ladder:
        # A test of one load has one verdict, the run's. A part of the run does not overrule it.
        heaviest = {step.of: step for step in capacity.steps if step.stretch}
        overruled = {step.of for step in capacity.steps if step.stretch and step.holds is False and step.of.load.passed}
        overruled |= {run for run, step in heaviest.items() if step.holds and run.load.passed is False}
        steps = [step for step in steps if step.of not in overruled]
        steps += [whole_run(run, step.load) for run, step in heaviest.items() if run in overruled]
        if overruled:
            capacity = capacity_of(sorted(steps, key=lambda step: step.load), measured.session.manifest)
    return replace(capacity, left_out=left_out, configuration=configuration)


def capacity_of(steps: Sequence[Step], manifest: Manifest) -> Capacity:
    """The capacity that these steps show. They are given lightest first."""
    objective = objective_of(manifest, steps)
    return Capacity(
        unit=None if not steps else "users" if steps[0].of.workload.model == "closed" else "iterations/s",
        judged_by=objective,
        levels=levels_of(steps, objective),
        required=manifest.objective.load,
    )
