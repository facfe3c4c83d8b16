"""One side of a comparison: a session's tables `runs` and `figures`, cut down to the runs that count."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from analysis.answers.compare.measures import ACCEPTED_COUNT, POOL_SIZE, REFUSED, Measure, of_counter, of_trend
from analysis.formulas.path_columns import numbers_in
from analysis.measures.alike import with_named_load
from analysis.measures.records import Record, records_of
from analysis.measures.requests import course_of, latency_of
from analysis.measures.runs import Configuration, Factor, MeasuredRun, Measurements
from analysis.measures.scripts import Asked, asked_in
from analysis.measures.steps import steps_of
from analysis.measures.tabulation import figures_table, runs_table
from analysis.measures.workload import Workload
from analysis.noun import ITERATION, Noun
from analysis.readers.generators.report import LoadReport
from analysis.store.raw.course import Course
from analysis.tables.figures import FigureRow
from analysis.tables.frames import frame_of


class Span(NamedTuple):
    """A part of a run's course, counted from the start of its load."""

    from_s: float
    length_s: float


class Conditions(NamedTuple):
    """The columns that a comparison adds to `runs`, to pair like with like. Each is missing where it is unknown."""

    used: bool = True
    """It was warm, and met no fault of the environment."""
    level: int = 0
    """Equal for a session's runs of one script at one load."""
    settings: Configuration = Configuration()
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
    stages: Sequence[tuple[float, Span]] = ()
    """Each one's load and place, if it had several."""
    report: LoadReport | None = None
    asked: Asked = Asked()
    latency_metric: str | None = None
    accepted_metric: str | None = None
    hold_bias_ms: float = 0
    counters: frozenset[Measure] = frozenset()
    lost_counters: Collection[str] | None = None
    """Where it has good scrapes, the metrics that they could not give."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Side:
    """A session, or a group of its runs."""

    label: str
    session: str
    group: str | None = None
    digest: str = ""
    evidence: frozenset[str]
    """The digests of the session's files, which a copy shares whatever its settings."""
    result_files: frozenset[str] = frozenset()
    """Those that hold its runs' results."""
    other_files: frozenset[str] = frozenset()
    """The session's files that were of no use."""
    unit: Noun = ITERATION
    max_rejected: float
    runs: pd.DataFrame
    """Its rows of `runs` by id, with their `Conditions`."""
    figures: pd.DataFrame
    """The rows of `figures` that are of a whole run that is used, and known or bounded."""
    records: Sequence[Record] = ()
    """What a history keeps of its runs."""

    def only(self, runs: Sequence[str]) -> "Side":
        return replace(self, runs=self.runs.loc[list(runs)], figures=self.figures[self.figures["run"].isin(runs)])

    def assign(self, **columns: Any) -> "Side":
        return replace(self, runs=self.runs.assign(**columns))

    def column(self, name: str) -> dict[str, Any]:
        """The known values of a column of `runs`, by used run."""
        return self._columns[name]

    @cached_property
    def used(self) -> list[str]:
        return list(self.column("used"))

    @cached_property
    def tried(self) -> pd.DataFrame:
        """The group's runs, else the measured ones, else all: those of which the valid ones are a share."""
        measured = self.runs[self.runs["role"] == "measured"]
        return self.runs if self.group or measured.empty else measured

    @cached_property
    def valid_runs(self) -> int:
        return int(self.tried["verdict"].eq("valid").sum())

    @property
    def unjudged_runs(self) -> int:
        return int(self.tried["verdict"].eq("unknown").sum())

    @property
    def valid_share(self) -> float | None:
        return self.valid_runs / len(self.tried) if self.unjudged_runs < len(self.tried) else None

    @cached_property
    def never_delivered(self) -> bool:
        """No run was valid, and neither missing evidence nor the environment accounts for that."""
        return set(self.tried["verdict"][~self.tried["faulted"]]) == {"invalid"}

    @property
    def left_out(self) -> dict[str, str]:
        """The runs that are not used, each with the cause: `fault`, or its warmth."""
        causes = self.runs["warmth"].mask(self.runs["faulted"], "fault").drop(self.used)
        return dict(zip(causes.index, causes, strict=True))

    @property
    def report(self) -> LoadReport | None:
        """That of one run, by which another side's script is told from this one's."""
        return next(iter([*self.column("report").values(), *self.runs["report"].dropna()]), None)

    @cached_property
    def asked(self) -> Asked:
        """What its fullest run asked for."""
        every: list[Asked] = list(self.runs["asked"])
        return max(every, key=lambda own: (not own.has_failed, len(own.counts)))

    @cached_property
    def rates(self) -> list[Workload]:
        """A workload for each rate that was offered, the lightest first."""
        rates: list[Workload] = []
        for rate in sorted(self.column("rate").values(), key=lambda rate: rate.amount or 0):
            if not (rates and rates[-1].same_load(rate)):
                rates.append(rate)
        return rates

    @property
    def rates_per_s(self) -> list[float]:
        """Those of `rates` that are known to have been set."""
        return [workload.rate_per_s for workload in self.rates if workload.rate_per_s]

    @property
    def pool_sizes(self) -> list[int]:
        return sorted({int(size) for size in self.values(POOL_SIZE) if size})

    @cached_property
    def length_s(self) -> float | None:
        """The mean time that the figures of a run cover."""
        return fmean(lengths_s) if (lengths_s := list(self.column("length_s").values())) else None

    @property
    def rejected_share(self) -> float | None:
        return self.mean(REFUSED)

    def rows(self, measure: Measure) -> list[FigureRow]:
        return self._rows.get((measure.column, measure.subject), [])

    def by_run(self, measure: Measure) -> dict[str, float]:
        """Each known value. A counter that a run's good scrapes lack never counted, so it is 0."""
        known = {row.run: row.value for row in self.rows(measure) if row.value is not None}
        if measure.is_counter:
            metric = measure.key.partition("{")[0]
            return {run: 0.0 for run, lost in self.column("lost_counters").items() if metric not in lost} | known
        return known

    def values(self, measure: Measure) -> list[float]:
        return list(self.by_run(measure).values())

    def mean(self, measure: Measure) -> float | None:
        return fmean(values) if (values := self.values(measure)) else None

    def grain(self, measure: Measure) -> float:
        """What one more event would add to the value, or 0 where the value counts no events."""
        if measure.is_counter:
            grains = [1000 / accepted for accepted in self.values(ACCEPTED_COUNT) if accepted]
        else:
            grains = [1 / row.events for row in self.rows(measure) if row.events and measure.kind == "share"]
        return fmean(grains) if grains else 0

    def at_bound(self, end: str) -> "Side":
        """As if each p95 of which only bounds are known were at its `low` or its `high` one."""
        p95s = self.figures[self.figures["measure"] == "requests_p95_ms"]
        return replace(self, figures=self.figures.assign(value=self.figures["value"].fillna(p95s[end])))

    # A comparison asks about each of thousands of endpoints many times, so both tables are indexed once.

    @cached_property
    def _columns(self) -> dict[str, dict[str, Any]]:
        cells = self.runs.to_numpy(object, na_value=None)  # type: ignore[arg-type]
        rows = {run: dict(zip(self.runs, row, strict=True)) for run, row in zip(self.runs.index, cells, strict=True)}
        used = {run: row for run, row in rows.items() if row["used"]}
        return {str(name): {run: row[name] for run, row in used.items() if row[name] is not None} for name in self.runs}

    @cached_property
    def _rows(self) -> dict[tuple[str, str | None], list[FigureRow]]:
        rows = defaultdict(list)
        for row in map(FigureRow._make, self.figures.to_numpy(object, na_value=None)):  # type: ignore[arg-type]
            rows[row.measure, row.subject].append(row)
        return rows


def side_of(
    measured: Measurements,
    label: str,
    group: str | None = None,
    members: Sequence[MeasuredRun] = (),
    gate: str | None = None,
    folders: str = "",
) -> Side:
    """The session, or the `members` of its `group`. Invalid runs count, or a slowdown would hide the runs that show it.

    If `gate` names a trend or a sub-metric, that is measured too. `folders` ends the session's path.
    """
    session, members = measured.session, members or measured.runs
    ids = [run.id for run in members]
    conditions = pd.DataFrame([_conditions(run, measured, folders or session.name) for run in members], index=ids)
    return Side(
        label=label,
        session=session.name,
        group=group,
        digest=session.digest,
        evidence=frozenset(source.digest for source in session.sources if source.use == "used"),
        result_files=_result_files(members),
        other_files=frozenset(source.path for source in session.sources if source.use != "used"),
        unit=measured.unit,
        max_rejected=session.manifest.rules.max_rejected,
        runs=runs_table(measured).set_index("run").loc[ids].join(conditions),
        figures=_figures(measured, [run for run in members if run.sound], gate),
        records=records_of(measured, members),
    )


def _result_files(runs: Sequence[MeasuredRun]) -> frozenset[str]:
    """Of the runs that have one each. Where there are more, any other may stand in for one that is lost."""
    reports = (run.evidence.report for run in runs)
    return frozenset(report.sources[0] for report in reports if report and len(report.sources) == 1)


def _conditions(run: MeasuredRun, measured: Measurements, folders: str) -> Conditions:
    """The names of the `folders` that hold the session give a load that its files do not, as `mvc1000users` does."""
    evidence, report = run.evidence, run.evidence.report
    named = numbers_in(f"{folders}/{evidence.path or run.id}")
    factors = [Factor(name, "load", {run.id: number}) for name, number in reversed(named)]
    workload = with_named_load(run, factors, has_settings=True).workload
    loops = workload.model == "closed" and not evidence.rate_per_s
    users = _users(workload, report, loops)
    course = course_of(evidence) if run.requests.course else None
    stages = [
        (step.load, Span(step.stretch.from_s, step.stretch.length_s))
        for step in steps_of(run)
        if course and step.stretch and step.kind == "stage"
    ]
    # Scrapes that were cut down to the pool show no counter in any run, which does not make each one zero.
    is_scraped = run.counters.services and run.load.accepted and any(own.counters.counts for own in measured.runs)
    return Conditions(
        used=run.sound,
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


def _figures(measured: Measurements, used: Sequence[MeasuredRun], gate: str | None) -> pd.DataFrame:
    figures = figures_table(measured)
    if gate:
        figures = pd.concat([figures, frame_of(FigureRow, _of_gate(used, gate))], ignore_index=True)
    is_wanted = figures["run"].isin([run.id for run in used]) & figures["step"].isna()
    # The successes are those among the requests, so they cannot stand in for a latency of the script's own.
    own_latency = [run.id for run in used if not run.evidence.times_requests]
    is_beside = figures["run"].isin(own_latency) & figures["measure"].str.startswith("requests_ok_")
    return figures[is_wanted & ~is_beside & (figures["value"].ge(0) | figures["low"].notna())]


def _of_gate(runs: Sequence[MeasuredRun], gate: str) -> Iterator[FigureRow]:
    metric = of_trend(gate).subject
    for run in runs:
        latency = latency_of(run.evidence, metric)
        yield FigureRow(run.id, None, metric, "trend_median_ms", latency.median_ms)
        yield FigureRow(run.id, None, metric, "trend_p95_ms", latency.p95_ms)
