"""What a comparison keeps of each run, so that it can pair like with like once the session is put away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from analysis.formulas.path_columns import numbers_in
from analysis.measures.alike import with_named_load
from analysis.measures.requests import course_of
from analysis.measures.runs import Configuration, Factor, MeasuredRun, Measurements
from analysis.measures.steps import steps_of
from analysis.measures.workload import Workload
from analysis.readers.generators.report import LoadReport
from analysis.store.raw.course import Course


class Span(NamedTuple):
    """A run's course from `from_s` of its load on."""

    course: Course
    from_s: float
    length_s: float


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One run: its load, and how long it lasted."""

    configuration: Configuration
    level: int
    """Equal for a session's runs of one script at one load."""
    load_names: frozenset[object]
    """What its path calls its load, such as `heavy`."""
    workload: Workload
    loops: bool
    users: float | None
    """How many looped, or may have. It is 0 where the number is not on record."""
    length_s: float | None
    span: Span | None
    """All of its load, if the files show the course."""
    stages: Sequence[tuple[float, Span]]
    """Each one's load and place, if it had several."""
    accepts_iterations: bool
    """No counter of the script's own says what was accepted."""
    report: LoadReport | None

    @property
    def load(self) -> float | None:
        return self.workload.amount if self.users is None else self.users or None


def trial_of(run: MeasuredRun, measured: Measurements, folders: str) -> Trial:
    """The names of the `folders` that hold the session give a load that its files do not, as `mvc1000users` does."""
    named = numbers_in(f"{folders}/{run.evidence.path or run.id}")
    factors = [Factor(name, "load", {run.id: number}) for name, number in reversed(named)]
    workload, evidence = with_named_load(run, factors, has_settings=True).workload, run.evidence
    loops = workload.model == "closed" and not evidence.rate_per_s
    course = course_of(evidence) if run.requests.course else None
    stages = [
        (step.load, Span(course, step.stretch.from_s, step.stretch.length_s))
        for step in steps_of(run)
        if course and step.stretch and step.kind == "stage"
    ]
    return Trial(
        configuration=run.configuration,
        level=run.load_level,
        load_names=frozenset(factor.levels.get(run.id) for factor in measured.factors if factor.role == "load"),
        workload=replace(workload, script=""),  # a script's name holds only within its session
        loops=loops,
        users=_looping_users(run, workload) if loops else _busy_users(run, workload),
        length_s=run.load.window_s,
        span=Span(course, 0, course.load_s) if course else None,
        stages=stages if len(stages) > 1 else (),
        accepts_iterations=evidence.accepted_metric == "iterations",
        report=evidence.report,
    )


def _looping_users(run: MeasuredRun, workload: Workload) -> float:
    report = run.evidence.report
    return (report and (report.plan.max_users or report.users.allocated)) or workload.users or 0


def _busy_users(run: MeasuredRun, workload: Workload) -> float | None:
    """How many may have looped: all were at work, and nothing shows a set rate."""
    users = run.evidence.report.users if run.evidence.report else None
    return users.peak if users and not workload.model and users.peak and users.peak == users.allocated else None
