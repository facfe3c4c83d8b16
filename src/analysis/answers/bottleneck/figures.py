"""What limits the system: the cause, the victims that only look full, and the limit that comes next."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

from analysis.answers.bottleneck.case import Case, is_queued_for, reaches
from analysis.answers.bottleneck.diagnosis import Cause, Ground, diagnose
from analysis.answers.bottleneck.rivals import AS_QUICK, is_cleared, is_victim, limits_per_s
from analysis.answers.bottleneck.trials import Larger, Trial, larger_sizes, trials_of
from analysis.answers.capacity import figures as capacity
from analysis.formulas.little import busy_connections, size_needed
from analysis.measures.pool import TARGET_UTILISATION
from analysis.measures.resources.heap import HeapGrowth, heap_growth
from analysis.measures.resources.resource import ENLARGEABLE, IN_DATABASE, UNCOUNTED, Name, Resource
from analysis.measures.resources.usage import Usage, usage_of
from analysis.measures.runs import Configuration, Measurements, once
from analysis.noun import Noun
from analysis.session.model import counts_requests, tool_in

_INSIDE_HOLD: tuple[Name, ...] = (*IN_DATABASE, "service_cpu", "gc")
_EVERYTHING: tuple[Name, ...] = (*ENLARGEABLE, "dependency", *_INSIDE_HOLD)
_WHERE_MEASURED: tuple[Name, ...] = ("event_loop", "host_cpu")
_ROOMY = 0.7
"""Below this share of use, queueing adds little to a time."""
_LESS_DONE = 0.98
"""A step loses a percent or two of its throughput at its ends."""
_NEAR = 2
"""A limit within twice the first one spoils the usual remedy, which is to double it."""


class Point(NamedTuple):
    """A step on the ladder, or a run whose load is unknown."""

    usage: Usage
    holds: bool | None
    dropped: bool
    slow: bool
    failing: bool


@dataclass(frozen=True, kw_only=True)
class Bottleneck:
    """Rates are iterations a second."""

    resource: Name
    confirmed: bool = False
    ground: Ground
    case: Case | None = field(default=None, repr=False)
    """The step that was diagnosed or, where all held, the heaviest."""
    basis: Usage | None = field(default=None, repr=False)
    """The step that limits and forecasts rest on. Failures are quick, so it has few where that is possible."""
    limits_per_s: Mapping[Name, float] = field(default_factory=dict)
    """What each resource would allow if nothing else were in the way."""
    victims: tuple[Name, ...] = ()
    ruled_out: tuple[Name, ...] = ()
    not_ruled_out: tuple[Name, ...] = ()
    points: tuple[Point, ...] = field(default=(), repr=False)
    """The lightest first."""
    heaps: tuple[HeapGrowth, ...] = ()
    configuration: Configuration
    trials: tuple[Trial, ...] = ()
    """What other sizes of its pool or threads gave."""
    larger: tuple[Larger, ...] = ()
    unit: Noun
    tool: str

    @property
    def run(self) -> str | None:
        return self.case.heavy.of.id if self.case and self.resource != "none" else None

    @property
    def limit_per_s(self) -> float | None:
        if self.resource == "load_generator" and self.case:
            return self.case.heavy.per_s
        return self.limits_per_s.get(self.resource)

    @property
    def collapsed(self) -> bool:
        """Whether the overloaded system got less done than under a lighter load, so that its limit is no ceiling."""
        held = [point.usage.per_s for point in self.points if point.holds and point not in self.peers]
        rates_per_s = (self.limit_per_s, self.case.heavy.per_s if self.case else None)
        return all(per_s and per_s < _LESS_DONE * max(filter(None, held), default=0) for per_s in rates_per_s)

    @property
    def next(self) -> Name | None:
        """The other resource with the lowest limit. None if a victim's limit is unknown, since it may be lower."""
        others = [name for name in self.limits_per_s if name != self.resource]
        is_settled = (self.confirmed or self.ground == "full") and set(self.victims) <= set(others)
        return min(others, key=lambda name: self.limits_per_s[name], default=None) if is_settled else None

    @property
    def next_limit_per_s(self) -> float | None:
        return self.limits_per_s[self.next] if self.next else None

    @property
    def second_queue(self) -> Name | None:
        """A resource behind a full pool or full threads that has begun to queue too, and may cap any gain."""
        limit, next_limit = self.limit_per_s, self.next_limit_per_s
        is_near = bool(limit and next_limit and next_limit < _NEAR * limit)
        return self.next if self.resource in ENLARGEABLE and self.next in UNCOUNTED and is_near else None

    @property
    def saturated(self) -> bool:
        """Whether the system itself is known to have been at a limit, so that more users would only queue."""
        case = self.case
        if not case or self.resource in ("load_generator", "none") or self.ground == "no_slowdown":
            return False
        is_full = any(is_queued_for(case.heavy, name) for name in ENLARGEABLE)
        return self.confirmed or is_full or bool(self.victims or case.light)

    @property
    def waits_for_rows(self) -> bool:
        """Whether the cause is locks, and the database counted most of that wait as for rows."""
        if not (self.case and self.resource == "database_locks"):
            return False
        database = self.case.whole.of.database
        waits, mean_ms, locks_ms = database.row_lock_waits, database.row_lock_wait_ms, database.time.locks_ms
        return bool(waits and mean_ms and locks_ms and 2 * waits * mean_ms >= locks_ms)

    @property
    def sampled_pool(self) -> Resource | None:
        """A pool that times no holds, where it is the limit. Its gauge then gives them, by Little's law."""
        if not self.basis or self.basis.of.pool.hold_ms is not None or self.resource != "pool":
            return None
        row = self.basis.resources.get("pool")
        return row if row and row.limit_per_s and not row.rough else None

    def sampled_size_needed(self, per_s: float | None, utilisation: float) -> int | None:
        """The size of that pool for a rate of iterations."""
        hold_ms = self.sampled_pool.ms_per_iteration if self.sampled_pool else None
        return size_needed(busy_connections(per_s, hold_ms), utilisation) if per_s and hold_ms else None

    @property
    def pool_size_needed(self) -> int | None:
        """For the diagnosed run's demand at the target utilisation, if its hold time stays as it was."""
        if not self.case or self.case.heavy.is_stage:
            return None
        pool = self.case.heavy.of.pool
        if not (pool.demand_per_s and pool.hold_ms):
            return self.sampled_size_needed(self.case.heavy.of.load.planned_per_s, TARGET_UTILISATION)
        busy = busy_connections(pool.demand_per_s, pool.hold_ms + pool.kind.hold_bias_ms)
        return size_needed(busy, TARGET_UTILISATION)

    @property
    def peers(self) -> list[Point]:
        """The points at the load that was diagnosed."""
        step = self.case.heavy.step if self.case else None
        return [point for point in self.points if step and point.usage.step and point.usage.step.same_load(step)]

    @property
    def largest_in_database(self) -> tuple[Usage, Name, float] | None:
        """The part of the database that took most of a hold at that load, with where and its share."""
        shares = [
            (point.usage, name, min(1, ms / point.usage.hold_ms))
            for point in self.peers
            for name in IN_DATABASE
            if (ms := point.usage.ms(name)) and point.usage.hold_ms and 2 * ms >= point.usage.hold_ms
        ]
        return max(shares, key=lambda share: share[2], default=None)


@once
def figures(measured: Measurements) -> Bottleneck:
    """The baseline's, with the heaps that grew in any run."""
    heaps = tuple(filter(None, (heap_growth(run) for run in measured.runs if run.load.role != "warmup")))
    return replace(bottleneck_of(measured, measured.baseline), heaps=heaps)


def bottleneck_of(measured: Measurements, configuration: Configuration) -> Bottleneck:
    """The lightest broken step whose cause is confirmed, else the lightest with a cause, else the lightest."""
    points = tuple(_points(measured, configuration))
    is_top_unjudged = any(level.steady for level in capacity.by_configuration(measured)[configuration].above)
    found = Bottleneck(
        resource="unknown",
        ground="unjudged",
        points=points,
        configuration=configuration,
        unit=Noun("request") if counts_requests(run.evidence for run in measured.runs) else measured.unit,
        tool=tool_in(measured.session.runs),
    )
    if cases := [_case(point, points, measured) for point in points if point.holds is False]:
        diagnosed = [(diagnose(case), case) for case in cases]
        cause, case = min(diagnosed, key=lambda pair: _doubt(*pair))
        found = replace(found, trials=trials_of(measured, configuration), larger=larger_sizes(measured, configuration))
        cause = _in_the_light_of(found.trials, cause, configuration)
    elif (held := [point for point in points if point.holds]) and not is_top_unjudged:
        cause, case = Cause("none", True, "held"), _case(held[-1], points, measured)
    else:
        return found
    basis = _basis(cause, case, points)
    found = replace(found, **cause._asdict(), case=case, basis=basis, limits_per_s=limits_per_s(cause, case, basis))
    if cause.resource == "none":
        return found
    # Not every service has an event loop or shares its host, so these count only where they were measured.
    optional = tuple(name for name in _WHERE_MEASURED if name in case.heavy.resources)
    cleared = [
        name
        for name in (*_EVERYTHING, *optional)
        if name not in (cause.resource, found.second_queue) and is_cleared(case, name)
    ]
    tried_in_vain = {trial.resource for trial in found.trials if not trial.followed}
    cleared += [name for name in ENLARGEABLE if name in tried_in_vain and name not in cleared]
    victims = [name for name in ENLARGEABLE if is_victim(cause, case, name)]
    suspects = _INSIDE_HOLD if cause.resource == "pool" or cause.ground == "hold_grew" else _EVERYTHING
    others = () if cause.confirmed else (*suspects, *optional)
    return replace(
        found,
        victims=tuple(victims),
        ruled_out=tuple(cleared),
        not_ruled_out=tuple(name for name in others if name not in (cause.resource, *cleared, *victims)),
    )


def _in_the_light_of(trials: Sequence[Trial], cause: Cause, configuration: Configuration) -> Cause:
    """A changed setting outweighs what the metrics suggest.

    That a smaller size was the limit shows only that this one may be, so it confirms no more than a suspicion.
    """
    sizes = {level for _, level in configuration.settings}
    for trial in trials:
        is_named = cause.resource == trial.resource
        if trial.followed and (is_named or trial.smaller in sizes):
            return Cause(trial.resource, True, cause.ground if is_named and cause.confirmed else "trial")
        if not trial.followed and is_named:
            return Cause("unknown", False, "trial")
    return cause


def _doubt(cause: Cause, case: Case) -> tuple[bool, ...]:
    """A generator that ran short at one load does not hide what the system did at another."""
    is_systems = cause.resource not in ("load_generator", "unknown")
    return not (cause.confirmed and is_systems), not is_systems, not cause.confirmed, not case.heavy.resources


def _points(measured: Measurements, configuration: Configuration) -> Iterator[Point]:
    steps = capacity.by_configuration(measured)[configuration].steps
    for step in steps:
        if usage := usage_of(step.of, measured.faults, step):
            breached = {outcome.limit.on for outcome in step.breaches}
            dropped, slow = bool(breached & {"dropped", "completed"}), bool(breached - {"failed"})
            yield Point(usage, step.holds, dropped, slow, step.failing)
    own = [run for run in measured.runs if run.configuration == configuration and run.load.role == "measured"]
    for run in () if steps else own:
        if not run.load.faults and (usage := usage_of(run, measured.faults)):
            dropped = run.load.verdict == "invalid" and bool(run.load.dropped)
            yield Point(usage, run.load.passed, dropped, slow=True, failing=False)


def _case(point: Point, points: Sequence[Point], measured: Measurements) -> Case:
    heavy = point.usage
    whole = usage_of(heavy.of, measured.faults) if heavy.is_stage else heavy
    return Case(heavy, _lighter(point, points), whole or heavy, point.dropped, point.slow, not heavy.of.load.dropped)


def _lighter(point: Point, points: Sequence[Point]) -> Usage | None:
    """The quickest of the lighter steps that kept up. Of several as quick, the one with the most to average over."""
    step = point.usage.step
    lighter = [
        other.usage
        for other in points
        if step and other.usage.step and other.usage.step.load < step.load and not other.usage.step.same_load(step)
        if not (other.dropped or other.failing)
    ]
    lighter = [usage for usage in lighter if usage.resources] or lighter
    quickest = min(lighter, key=lambda usage: usage.client_ms or inf, default=None)
    as_quick = [
        usage
        for usage in lighter
        if quickest and usage.client_ms and reaches(quickest.client_ms, usage.client_ms / AS_QUICK)
        if not any(reaches(row.utilisation, _ROOMY) for row in usage.resources.values() if row.resource != "host_cpu")
    ]
    return max(as_quick, key=lambda usage: usage.per_s, default=quickest)


def _basis(cause: Cause, case: Case, points: Sequence[Point]) -> Usage:
    if not any(point.failing and point.usage is case.heavy for point in points):
        return case.heavy
    full = [point.usage for point in points if not point.failing and point.usage.is_full(cause.resource)]
    return full[-1] if full else case.heavy
