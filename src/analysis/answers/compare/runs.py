"""What a comparison keeps of a run: its figures, and enough of its load and script to pair like with like."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from analysis.answers.compare.measures import ENDPOINT_P95, Measure, of_counter, of_trend
from analysis.formulas.path_columns import numbers_in
from analysis.measures.alike import with_named_load
from analysis.measures.asked import Asked, asked_in
from analysis.measures.load import RunVerdict
from analysis.measures.requests import course_of, latency_of
from analysis.measures.runs import Configuration, Factor, MeasuredRun, Measurements, Warmth
from analysis.measures.steps import steps_of
from analysis.measures.tabulation import figures_table
from analysis.measures.workload import Workload
from analysis.readers.generators.report import LoadReport
from analysis.store.raw.course import Course, Stretch
from analysis.tables.figures import FigureRow

Figures = Mapping[tuple[str, str | None], FigureRow]
"""By measure and subject."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparedRun:
    """None is unknown. It holds no series, so that many sessions take little more memory than one."""

    id: str
    script: str
    verdict: RunVerdict
    figures: Figures
    """Those that are known or bounded."""
    is_measured: bool = True
    left_out: Warmth | Literal["fault"] | None = None
    """Why it is not used, unless it was warm and met no fault of the environment."""
    level: int = 0
    """Equal for a session's runs of one script at one load."""
    settings: Configuration = field(default_factory=Configuration)
    load_names: frozenset[object] = frozenset()
    """What its path calls its load, such as `heavy`."""
    loops: bool = False
    users: float | None = None
    """How many looped, or may have. It is 0 where they looped and their number is not on record."""
    rate: Workload | None = None
    """What it offered, unless its users may have looped."""
    offered: float | None = None
    length_s: float | None = None
    includes_setup: bool | None = None
    """Its throughput divides by the load generator's whole run, for want of the load's duration."""
    course: Course | None = None
    stretch: Stretch = field(default_factory=lambda: Stretch(0, 0))
    """The part of its course that is compared: all of its load, or one stage."""
    stages: Sequence[tuple[float, Stretch]] = ()
    """Each one's load and place, if it had several."""
    report: LoadReport | None = None
    asked: Asked = field(default_factory=Asked)
    latency_metric: str | None = None
    accepted_metric: str | None = None
    hold_bias_ms: float = 0
    counters: frozenset[Measure] = frozenset()
    lost_counters: Collection[str] | None = None
    """Where it has good scrapes, the metrics that they could not give."""

    def value(self, measure: Measure) -> float | None:
        """A counter that the run's good scrapes lack never counted, so it is 0."""
        if row := self.figures.get((measure.column, measure.subject)):
            return row.value
        is_watched = measure.is_counter and self.lost_counters is not None
        return 0.0 if is_watched and measure.key.partition("{")[0] not in (self.lost_counters or ()) else None

    def at_bound(self, end: str) -> "ComparedRun":
        """As if each p95 of which only bounds are known were at its `low` or its `high` one."""
        bounded = [row for row in self.figures.values() if row.value is None and row.measure == ENDPOINT_P95.column]
        return replace(
            self, figures={**self.figures, **keyed(row._replace(value=getattr(row, end)) for row in bounded)}
        )


def keyed(rows: Iterable[FigureRow]) -> Figures:
    """Those that are known or bounded. A negative value is a miscount, and no figure."""
    usable = (row for row in rows if row.low is not None or (row.value is not None and row.value >= 0))
    return {(row.measure, row.subject): row for row in usable}


def compared_runs(
    measured: Measurements, members: Sequence[MeasuredRun], gate: str | None, folders: str
) -> list[ComparedRun]:
    """If `gate` names a trend or a sub-metric, that is measured too. `folders` ends the session's path."""
    table = figures_table(measured)
    of_whole_runs = table[table["step"].isna() & table["state"].isin(["known", "bounded"])]
    rows = defaultdict(list)
    for row in map(FigureRow._make, of_whole_runs.to_numpy(object, na_value=None)):  # type: ignore[arg-type]
        rows[row.run].append(row)
    return [_compared(run, measured, _figures(run, rows[run.id], gate), folders) for run in members]


def _figures(run: MeasuredRun, rows: list[FigureRow], gate: str | None) -> Figures:
    if not run.evidence.times_requests:
        # The successes are those among the requests, so they cannot stand in for a latency of the script's own.
        rows = [row for row in rows if not row.measure.startswith("requests_ok_")]
    if gate and run.sound:
        metric = of_trend(gate).subject
        latency = latency_of(run.evidence, metric)
        times_ms = {"trend_median_ms": latency.median_ms, "trend_p95_ms": latency.p95_ms}
        rows = [*rows, *(FigureRow(run.id, None, metric, name, ms) for name, ms in times_ms.items())]
    return keyed(rows)


def _compared(run: MeasuredRun, measured: Measurements, figures: Figures, folders: str) -> ComparedRun:
    """The names of the `folders` that hold the session give a load that its files do not, as `mvc1000users` does."""
    evidence, report = run.evidence, run.evidence.report
    named = numbers_in(f"{folders}/{evidence.path or run.id}")
    factors = [Factor(name, "load", {run.id: number}) for name, number in reversed(named)]
    workload = with_named_load(run, factors, has_settings=True).workload
    loops = workload.model == "closed" and not evidence.rate_per_s
    users = _users(workload, report, loops)
    course = course_of(evidence) if run.requests.course else None
    stages = [(step.load, step.stretch) for step in steps_of(run) if course and step.stretch and step.kind == "stage"]
    # Scrapes that were cut down to the pool show no counter in any run, which does not make each one zero.
    is_scraped = run.counters.services and run.load.accepted and any(own.counters.counts for own in measured.runs)
    unsound: Warmth | Literal["fault"] = "fault" if run.load.faults else run.warmth
    return ComparedRun(
        id=run.id,
        script=run.script,
        verdict=run.load.verdict,
        figures=figures,
        is_measured=run.load.role == "measured",
        left_out=None if run.sound else unsound,
        level=run.load_level,
        settings=Configuration(settings=run.configuration.settings),
        load_names=frozenset(factor.levels.get(run.id) for factor in measured.factors if factor.role == "load"),
        loops=loops,
        users=users,
        # A script's name holds only within its session.
        rate=replace(workload, script="") if users is None and (workload.rate_per_s or workload.offered) else None,
        offered=workload.offered,
        length_s=run.load.window_s or None,
        includes_setup=not evidence.load_s if evidence.window else None,
        course=course,
        stretch=Stretch(0, course.load_s if course else 0),
        stages=stages if len(stages) > 1 else (),
        report=report,
        asked=asked_in(evidence, run.requests),
        latency_metric=evidence.latency_metric if report else None,
        accepted_metric=evidence.accepted_metric if report else None,
        hold_bias_ms=run.pool.kind.hold_bias_ms,
        counters=frozenset(map(of_counter, run.counters.counts if is_scraped else ())),
        lost_counters=run.counters.lost if is_scraped else None,
    )


def _users(workload: Workload, report: LoadReport | None, loops: bool) -> float | None:
    if loops:
        return (report and (report.plan.max_users or report.users.allocated)) or workload.users or 0
    # They may have looped if all were at work, and nothing shows a set rate.
    if report and not workload.model and report.users.peak and report.users.peak == report.users.allocated:
        return report.users.peak
    return None
