"""A run as steps: stretches of steady load, each with what users saw in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf, isclose
from statistics import median
from typing import Literal, TypeVar

from analysis.formulas.stages import Stage, stages
from analysis.measures.requests import course_of, latency_of
from analysis.measures.runs import MeasuredRun
from analysis.readers.generators.report import Closed, Latency
from analysis.store.raw.course import Course, Stretch

Kind = Literal["run", "stage", "slice"]

_ARRIVAL_JITTER = 2
_SAME_LOAD = 0.03
"""A measured rate wavers by a few percent, and planned steps lie further apart."""
_SETTLING_SHARE, _MOST_SETTLING_S = 0.3, 60
"""The start of a stage is left out while queues adjust, and most of the stage is kept."""
_SHORTEST_SLICE_S, _MOST_SLICES, _SLICE_REQUESTS = 3, 20, 100
"""A slice of a ramp needs about a hundred requests for a p95, and twenty slices draw a curve."""
_NEARLY_ALL = 0.85
_MOSTLY_AT_THE_PEAK = 0.65
"""Of the peak, a straight ramp keeps half the users busy. Equal times up, at the peak and down keep two thirds."""
_FEWEST_ARRIVALS_PER_S = 3
"""Below this, one arrival more or less in a second looks like another stage."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """A whole run, a stage within one, or a slice of a ramp. Latency is that of `load.latency`; None is unknown."""

    of: MeasuredRun = field(repr=False)
    kind: Kind
    load: float
    """Looping users, or iterations offered a second."""
    iterations_per_s: float | None
    requests_per_s: float | None
    latency: Latency
    failed_share: float | None
    dropped_share: float | None
    """None for looping users, who drop nothing."""
    stretch: Stretch | None = field(default=None, repr=False)
    """None for a whole run."""
    leads_in: bool = False
    """It is a slice of a ramp that is shorter than the stage that it leads to."""

    @property
    def run(self) -> str:
        return self.of.id

    @property
    def span_s(self) -> tuple[float, float] | None:
        """In Unix seconds, if the run has a clock."""
        course = self.of.requests.course
        if self.stretch and course:
            return course.start_s + self.stretch.from_s, course.start_s + self.stretch.to_s
        return self.of.evidence.load_span_s

    @property
    def mean_ms(self) -> float | None:
        return self.latency.mean_ms

    @property
    def p95_ms(self) -> float | None:
        return self.latency.p95_ms

    @property
    def concurrency(self) -> float | None:
        """The users, or for arrivals the mean number of iterations under way, by Little's law."""
        if self.of.workload.model == "closed":
            return self.load
        report = self.of.evidence.report
        took_ms = self.stretch.iteration_ms if self.stretch else report.iteration_time.mean_ms if report else None
        return self.iterations_per_s * took_ms / 1000 if self.iterations_per_s and took_ms else None

    @property
    def averaged(self) -> bool:
        """Whether it is a whole run whose users were often fewer than `load`, which flatters its figures."""
        return self._has_fewer_users_than(_NEARLY_ALL)

    @property
    def is_ramp(self) -> bool:
        """Whether it is a whole run that passed through many loads, so that its figures are those of none."""
        report, workload = self.of.evidence.report, self.of.evidence.workload
        is_level = (isinstance(workload, Closed) and workload.steady) or bool(report and report.plan.by_count)
        return not is_level and self._has_fewer_users_than(_MOSTLY_AT_THE_PEAK)

    def _has_fewer_users_than(self, share: float) -> bool:
        report = self.of.evidence.report
        if self.stretch or not report or self.of.workload.model != "closed":
            return False
        return report.busy_users is not None and report.busy_users < share * self.load

    def same_load(self, other: "Step") -> bool:
        if not (self.stretch or other.stretch):
            return self.of.workload.same_load(other.of.workload)
        return isclose(self.load, other.load, rel_tol=_SAME_LOAD)


_Step = TypeVar("_Step", bound=Step)


def by_load(steps: Iterable[_Step]) -> list[list[_Step]]:
    """The steps of each load together, lightest first."""
    levels: list[list[_Step]] = []
    for step in sorted(steps, key=lambda step: step.load):
        if levels and step.same_load(levels[-1][0]):
            levels[-1].append(step)
        else:
            levels.append([step])
    return levels


def steps_of(run: MeasuredRun) -> list[Step]:
    """The run's steps, or none if its load is unknown. Only a run with a course can be more than one step.

    Where a course does not show which workload it had, its load is the rate at which iterations were seen to start.
    """
    workload, course = run.workload, course_of(run.evidence) or run.requests.course
    is_set = bool(run.evidence.rate_per_s) and not run.evidence.ramps
    parts = _parts(run, course) if course and not is_set else []
    if parts:
        return parts
    is_level = parts is None
    load = (
        workload.users if workload.model == "closed" else workload.rate_per_s or (is_level and workload.offered_per_s)
    )
    is_one_shot = run.load.iterations == 1 and workload.model != "closed"  # one arrival has no rate
    if not load or is_one_shot or (run.evidence.ramps and not is_level):
        return []
    return [whole_run(run, load)]


def whole_run(run: MeasuredRun, load: float) -> Step:
    """All of the run as one step."""
    return Step(
        of=run,
        kind="run",
        load=load,
        iterations_per_s=throughput_of(run),
        requests_per_s=run.requests.per_s,
        latency=latency_of(run.evidence),
        failed_share=run.requests.failed_share,
        dropped_share=None if run.workload.model == "closed" else run.load.dropped_share,
    )


def throughput_of(run: MeasuredRun) -> float | None:
    """Iterations a second. An overloaded run finishes its queue after the load, which takes about one iteration."""
    counts, report = run.load, run.evidence.report
    if counts.iterations is None or not counts.window_s:
        return None
    took_ms = report.iteration_time.mean_ms if report else None
    queued = took_ms and counts.verdict == "invalid" and counts.dropped and run.evidence.load_s
    return counts.iterations / (counts.window_s + (took_ms / 1000 if took_ms and queued else 0))


def _parts(run: MeasuredRun, course: Course) -> list[Step] | None:
    """The run's stages and slices, or None if its load stood level throughout."""
    closed = run.workload.model == "closed"
    during = [step for step in course.steps if step.to_s <= course.load_s + 0.01]
    if closed:
        during += _stalled(course, len(during))
    users = _filled([step.users for step in during])
    if not run.workload.model and len(crowd := set(users[1:-1])) == 1 and min(crowd) > 1:
        return None  # a fixed crowd starts more as the system gets faster, which is no ramp
    loads = users if closed else [step.offered_per_s for step in during]
    if not loads or (not closed and max(loads) < _FEWEST_ARRIVALS_PER_S):
        return []
    inner = loads[1:-1] or loads
    found = stages(loads, 0 if closed else _ARRIVAL_JITTER)
    if closed:
        found = [_as_counted(stage, during) for stage in found]
    steps = [_step(run, course, loads, *part) for part in _cut(found, course)]
    timed = [step for step in steps if step.load and step.mean_ms is not None]
    # A heavier stage in which nothing finished was still tried.
    heaviest = max((step.load for step in timed), default=inf)
    steps = timed + [step for step in steps if step.kind == "stage" and step.load > heaviest]
    usual = sum(load >= _NEARLY_ALL * max((step.load for step in steps), default=0) for load in inner)
    return None if steps and usual >= 0.95 * len(inner) else steps


def _as_counted(stage: Stage, during: Sequence[Stretch]) -> Stage:
    """It takes two counts of users to show that they stood level. A pause in a climb is filled in from one."""
    counts = sum(step.users is not None for step in during[stage.start : stage.end])
    return stage._replace(level=stage.level and counts > 1)


def _stalled(course: Course, loaded: int) -> Sequence[Stretch]:
    """The rest of the top stage, if most of it came after the last start: users who hang start nothing."""
    users = _filled([step.users for step in course.steps])
    most = max(users, default=0)
    at_top = [at for at, count in enumerate(users) if count == most]
    return course.steps[loaded : at_top[-1] + 1] if at_top and at_top[0] and median(at_top) >= loaded else ()


def _cut(found: Sequence[Stage], course: Course) -> Iterator[tuple[Stage, bool]]:
    """Each level stage less its start, in which queues are still filling, and each climb in slices."""
    requests = sum(step.requests or step.iterations for step in course.steps) / len(course.steps)
    for stage, following in zip(found, [*found[1:], None], strict=False):
        if stage.level:
            settling = min(int(_SETTLING_SHARE * stage.length), _MOST_SETTLING_S // course.step_s)
            yield stage._replace(start=stage.start + settling), False
        elif requests:
            enough = min(_SLICE_REQUESTS / requests, stage.length / 4)
            length = max(_SHORTEST_SLICE_S / course.step_s, stage.length / _MOST_SLICES, enough, 1)
            leads_in = bool(following and following.level and following.length >= stage.length)
            yield from ((part, leads_in) for part in stage.slices(length))


def _step(run: MeasuredRun, course: Course, loads: Sequence[float], stage: Stage, leads_in: bool) -> Step:
    stretch = course.between(stage.start * course.step_s, stage.end * course.step_s)
    closed = run.workload.model == "closed"
    offered = stretch.started + stretch.dropped
    return Step(
        of=run,
        kind="stage" if stage.level else "slice",
        load=round(median(loads[stage.start : stage.end])) if closed else round(stretch.offered_per_s, 1),
        iterations_per_s=stretch.iterations_per_s,
        requests_per_s=stretch.per_s if stretch.requests else None,
        latency=stretch.latency,
        failed_share=stretch.failed_share,
        dropped_share=stretch.dropped / offered if offered and not closed and run.load.dropped is not None else None,
        stretch=stretch,
        leads_in=leads_in,
    )


def _filled(users: Sequence[float | None]) -> list[float]:
    """With each missing count as the one before it, since tools count users only now and then. Empty if all are."""
    last = next((count for count in users if count is not None), None)
    return [] if last is None else [(last := last if count is None else count) for count in users]
