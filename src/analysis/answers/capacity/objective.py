"""What a step must keep within to hold, and whether it did."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt
from typing import Literal, NamedTuple

from analysis.answers.capacity.baselines import FOLLOWS, KEEPS_UP, background_failures, completed_share, followed_share
from analysis.measures.failures import MOST
from analysis.measures.latency_limit import judge_latency, percentile_of
from analysis.measures.requests import Tally, course_of, shares_of
from analysis.measures.runs import MeasuredRun
from analysis.measures.steps import Step
from analysis.measures.thresholds import JudgedThreshold
from analysis.session.manifest.expression import Expression, expression_in, split_metric
from analysis.session.manifest.keys import Manifest
from analysis.store.raw.course import Course

_STRAY_MISSES = 2
"""So few misses can fall in any short slice."""
_STANDARD_ERRORS = 3
"""Chance seldom moves a count further than this, even in one of twenty slices."""
_Courses = Callable[[MeasuredRun, str], Course | None]
_Shares = Callable[[MeasuredRun, str], list[Tally] | None]


class Limit(NamedTuple):
    """One part of the objective. A limit on `latency` is in milliseconds, and the others are shares."""

    on: Literal["latency", "failed", "dropped", "rate", "throughput", "completed"]
    """`rate` is any other share that the script has a threshold on, such as that of its checks.

    `throughput` is what each looping user completed, as a share of what each did under lighter load. `completed` is
    the share of arrivals that finished.
    """
    test: Expression
    metric: str = ""
    """The script's name for what is limited, where that is not the step's own latency or failures."""
    background: float = 0
    """The share that fails at any load, which the limit lies on top of."""

    def __str__(self) -> str:
        """`latency p(95)<500`, or `failed rate<=0.01`."""
        return f"{self.metric or self.on} {self.test.stat}{self.test.operator}{self.test.limit:g}"


class Outcome(NamedTuple):
    """One limit in one step. `met` is None when the evidence cannot tell."""

    limit: Limit
    observed: float | None
    met: bool | None


MOSTLY_FAILED = Limit("failed", Expression("rate", "<=", MOST))
"""No objective lets a step hold by failing quickly."""


@dataclass(frozen=True)
class Objective:
    limits: tuple[Limit, ...] = ()
    source: Literal["manifest", "script", "default"] = "default"
    left_out: tuple[Limit, ...] = ()
    """The script's thresholds that only a whole run can be judged by."""
    background_share: float = 0
    """The requests that fail at any load. The default limit on failures lies on top of them."""

    def own(self, on: str) -> Limit | None:
        """The first limit on the steps' own latency, failures, drops or throughput."""
        return next((limit for limit in self.limits if limit.on == on and not limit.metric), None)

    def outcomes(self, steps: Sequence[Step]) -> Iterator[tuple[Outcome, ...]]:
        """For each step, lightest first, how it fared against each limit."""
        courses = cache(lambda run, metric: course_of(run.evidence, metric or None))
        shares = cache(lambda run, metric: shares_of(run.evidence, metric))

        def outcome(step: Step, limit: Limit) -> Outcome:
            if limit.on == "throughput":
                return Outcome(limit, *followed_share(step, steps))
            if limit.on == "completed":
                return Outcome(limit, *completed_share(step, steps))
            found = _outcome(step, limit, courses, shares)
            is_default = limit.on == "failed" and self.source == "default"
            return found._replace(met=True) if is_default and not found.met and self._excuses(step) else found

        for step in steps:
            mostly = step.failed_share is not None and step.failed_share > MOST and not self.own("failed")
            yield tuple(outcome(step, limit) for limit in ([*self.limits, MOSTLY_FAILED] if mostly else self.limits))

    def _excuses(self, step: Step) -> bool:
        """Whether its run was allowed its failures, or they are within chance of those at any load."""
        if step.failed_share is None:
            return False
        if not step.stretch and step.of.load.rejections.held:
            return True
        requests = step.stretch.requests if step.stretch else step.of.requests.count
        usual = self.background_share
        return bool(requests and step.failed_share <= usual + _STANDARD_ERRORS * sqrt(usual * (1 - usual) / requests))


def objective_of(manifest: Manifest, steps: Sequence[Step]) -> Objective:
    """The manifest's limits, else the script's thresholds, else the default. Arrivals add the rule on drops.

    By default 1% of requests may fail beyond those that fail at any load. Latency has no default limit: where it has
    none, throughput must follow the load.
    """
    stated = manifest.objective
    limits = [Limit("latency", Expression(f"p({percent:g})", "<", ms)) for percent, ms in stated.latency_ms.items()]
    if stated.failed is not None:
        limits.append(_share("failed", stated.failed))
    scripted = [] if limits else list(dict.fromkeys(limit for step in steps for limit in _thresholds(step.of)))
    in_parts = any(step.stretch for step in steps)
    left_out = [limit for limit in scripted if in_parts and limit.metric and not _has_course(limit, steps)]
    scripted = [limit for limit in scripted if limit not in left_out]
    source: Literal["manifest", "script", "default"] = "manifest" if limits else "script"
    background = 0.0
    if not limits and all(limit.on == "rate" for limit in scripted):
        source, background = "default", background_failures(steps)
        if any(step.failed_share is not None for step in steps):
            allowed = round(background + manifest.max_failed, 4)
            limits.append(_share("failed", allowed)._replace(background=background))
    limits += sorted(scripted, key=lambda limit: (bool(limit.metric), limit.on != "latency"))
    if not any(limit.on == "latency" for limit in limits) and any(not step.same_load(steps[0]) for step in steps):
        if steps[0].of.workload.model == "closed":
            limits.append(Limit("throughput", Expression("rate", ">=", FOLLOWS)))
        elif in_parts or all(step.dropped_share is None for step in steps):
            limits.append(Limit("completed", Expression("rate", ">=", KEEPS_UP)))
    if any(step.dropped_share is not None for step in steps):
        limits.append(_share("dropped", manifest.rules.max_dropped))
    return Objective(tuple(limits), source, tuple(left_out), background)


def _share(on: Literal["failed", "dropped"], allowed: float) -> Limit:
    return Limit(on, Expression("rate", "<=", allowed))


def _thresholds(run: MeasuredRun) -> dict[Limit, JudgedThreshold]:
    """The thresholds that limit a time or a share. One on a count, or a floor under throughput, is no objective."""
    report, found = run.evidence.report, {}
    for threshold in run.load.thresholds:
        key, test = split_metric(threshold.metric), expression_in(threshold.expression)
        stats = report.metrics.get(key) if report else None
        if not (report and test) or stats is None or threshold.cause == "no_samples":
            continue
        if "med" in stats and test.stat != "count" and test.operator in ("<", "<="):
            is_own = key == split_metric(run.evidence.latency_metric)
            found[Limit("latency", test, "" if is_own else threshold.metric)] = threshold
        elif key == (report.failures_metric, ()) and test.stat == "rate":
            found[Limit("failed", test)] = threshold
        elif test.stat == "rate" and test.limit <= 1 and ("matches" in stats or "count" not in stats):
            found[Limit("rate", test, threshold.metric)] = threshold
    return found


def _has_course(limit: Limit, steps: Sequence[Step]) -> bool:
    runs = {step.of for step in steps if step.stretch}
    over_time = course_of if limit.on == "latency" else shares_of
    return all(over_time(run.evidence, limit.metric) for run in runs)


def _outcome(step: Step, limit: Limit, courses: _Courses, shares: _Shares) -> Outcome:
    observed = {"failed": step.failed_share, "dropped": step.dropped_share}.get(limit.on)
    met = None
    if limit.on == "latency":
        observed, met = _time_ms(step, limit, courses)
    elif (part := step.stretch) and limit.on == "failed" and part.failed is not None and part.requests:
        return _counted(step, limit, part.failed, part.requests)
    elif part and limit.on == "rate" and (tallies := shares(step.of, limit.metric)):
        own = [tally for tally in tallies if part.from_s <= tally.from_s < part.to_s]
        return _counted(step, limit, sum(tally.matches for tally in own), sum(tally.total for tally in own))
    if observed is not None:
        return Outcome(limit, observed, limit.test.holds_for(round(observed, 9)))
    if not step.stretch and (recorded := _thresholds(step.of).get(limit)):
        return Outcome(limit, recorded.value, recorded.passed)
    return Outcome(limit, None, met)


def _counted(step: Step, limit: Limit, matches: float, total: float) -> Outcome:
    """A share in part of a run. One failure in a slice of 40 requests is 2.5%, yet shows nothing of a 1% limit."""
    if not total:
        return Outcome(limit, None, _met_without_samples(step))
    met = limit.test.holds_for(round(matches / total, 9))
    misses = total - matches if limit.test.holds_for(1) else matches
    is_stray = step.kind == "slice" and misses <= _STRAY_MISSES and 0 < limit.test.limit < 1
    return Outcome(limit, matches / total, met or (None if is_stray else False))


def _time_ms(step: Step, limit: Limit, courses: _Courses) -> tuple[float | None, bool | None]:
    if not step.stretch:
        return judge_latency(step.of.evidence, limit.test, limit.metric or None)
    percentile = percentile_of(limit.test.stat)
    if not (course := courses(step.of, limit.metric)):
        return {None: step.mean_ms, 50.0: step.latency.median_ms, 95.0: step.p95_ms}.get(percentile), None
    part = course.between(step.stretch.from_s, step.stretch.to_s)
    if part.latency.mean_ms is None:
        return None, _met_without_samples(step)
    return part.latency.mean_ms if percentile is None else part.percentile_ms(percentile), None


def _met_without_samples(step: Step) -> bool | None:
    """True if whole iterations finished in it, which shows that they make no such request. Otherwise it may hang."""
    return True if step.iterations_per_s else None
