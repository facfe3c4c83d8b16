"""One side of a comparison: a session's tables, cut down to the runs that count."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

import pandas as pd

from analysis.answers.compare.measures import ACCEPTED_COUNT, POOL_SIZE, REFUSED, Measure, of_counter, of_trend
from analysis.answers.compare.trials import Trial, trial_of
from analysis.measures.records import Record, records_of
from analysis.measures.requests import latency_of
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.tabulation import figures_table, runs_table
from analysis.measures.workload import Workload
from analysis.noun import ITERATION, Noun
from analysis.readers.generators.report import LoadReport
from analysis.readers.metrics.pools import PoolKind
from analysis.tables.figures import FigureRow
from analysis.tables.frames import frame_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Side:
    """A session, or a group of its runs. Every field after `runs` is of the used runs alone."""

    label: str
    session: str
    group: str | None = None
    digest: str = ""
    evidence: frozenset[str]
    """The digests of the session's files, which a copy shares whatever its settings."""
    unit: Noun = ITERATION
    max_rejected: float
    runs: pd.DataFrame
    """Its rows of `runs`, by id."""
    used: Sequence[str]
    """The warm runs that met no fault of the environment."""
    figures: pd.DataFrame
    """The rows of `figures` that are of a whole run, and known or bounded."""
    rates: Sequence[Workload] = ()
    """A workload for each rate offered, lightest first. Runs that may have looped offer none."""
    users: frozenset[float] = frozenset()
    """How many looped in each run, or may have. It is 0 where the number is not on record."""
    loops: bool = False
    pool_kinds: Mapping[str, PoolKind] = field(default_factory=dict)
    counters: frozenset[Measure] = frozenset()
    lost_counters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each run with good scrapes, the metrics that they could not give."""
    latency_metrics: frozenset[str] = frozenset()
    accepted_metrics: frozenset[str] = frozenset()
    includes_setup: frozenset[bool] = frozenset()
    """Whether throughput divides by the load generator's whole run, for want of the load's duration."""
    report: LoadReport | None = None
    """That of one run, by which another side's script is told from this one's."""
    records: Sequence[Record] = ()
    """What a history keeps of each of its runs, used or not."""
    trials: Mapping[str, Trial] = field(default_factory=dict)
    """For every run, used or not."""
    cut_to_s: float | None = None
    """The figures are of this many seconds of each run, and not of the whole."""
    are_steady: bool = False
    """The runs' courses show that their length makes no difference."""
    loads_compared: int = 1
    """How many loads share the risk of a false alarm, this one included."""

    def only(self, runs: Sequence[str], *, with_unsound: bool = False) -> "Side":
        """The side cut down to these runs, of which `with_unsound` uses even the cold and the faulted."""
        used = [run for run in runs if with_unsound or run in self.used]
        trials = [self.trials[run] for run in used]
        return replace(
            self,
            runs=self.runs.loc[list(runs)],
            used=used,
            figures=self.figures[self.figures["run"].isin(used)],
            rates=_rates([trial.workload for trial in trials if trial.users is None]),
            users=frozenset(trial.users for trial in trials if trial.users is not None),
            loops=any(trial.loops for trial in trials),
            lost_counters={run: lost for run, lost in self.lost_counters.items() if run in used},
            report=next((trial.report for trial in trials if trial.report), self.report),
            trials={run: self.trials[run] for run in runs},
        )

    @property
    def configurations(self) -> list[str]:
        return list(dict.fromkeys(str(trial.configuration) for run, trial in self.trials.items() if run in self.used))

    @property
    def load_names(self) -> set[frozenset[object]]:
        return {trial.load_names for trial in self.trials.values()}

    @cached_property
    def length_s(self) -> float | None:
        """The mean time that the figures of a run cover."""
        lengths_s = [trial.length_s for run, trial in self.trials.items() if run in self.used and trial.length_s]
        return self.cut_to_s or (fmean(lengths_s) if lengths_s else None)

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
        causes = self.runs["warmth"].mask(self.runs["faulted"], "fault").drop(list(self.used))
        return dict(zip(causes.index, causes, strict=True))

    @cached_property
    def scripts(self) -> list[list[str]]:
        """The used runs of each script."""
        return [list(ids) for ids in self.runs.loc[list(self.used)].groupby("script", sort=False).groups.values()]

    @property
    def pool_sizes(self) -> list[int]:
        return sorted({int(size) for size in self.values(POOL_SIZE) if size})

    @property
    def rates_per_s(self) -> list[float]:
        """Those of `rates` that are known to have been set."""
        return [workload.rate_per_s for workload in self.rates if workload.rate_per_s]

    @property
    def rejected_share(self) -> float | None:
        return fmean(shares) if (shares := self.values(REFUSED)) else None

    def rejects_more_than(self, other: "Side") -> bool:
        """Whether its rejected share is higher by over `max_rejected`. A failure is quick, so it looks fast."""
        return (self.rejected_share or 0) - (other.rejected_share or 0) > self.max_rejected

    def shares_runs_with(self, other: "Side") -> list[str]:
        return [run for run in self.used if run in other.used] if self.evidence == other.evidence else []

    def rows(self, measure: Measure) -> list[FigureRow]:
        return self._rows.get((measure.column, measure.subject), [])

    def by_run(self, measure: Measure) -> dict[str, float]:
        """Each known value. A counter that a run's good scrapes lack never counted, so it is 0."""
        known = {row.run: row.value for row in self.rows(measure) if row.value is not None}
        if measure.is_counter:
            metric = measure.key.partition("{")[0]
            return {run: 0.0 for run, lost in self.lost_counters.items() if metric not in lost} | known
        return known

    def values(self, measure: Measure) -> list[float]:
        return list(self.by_run(measure).values())

    def grain(self, measure: Measure) -> float:
        """What one more event would add to the value, or 0 where the value counts no events."""
        if measure.is_counter:
            grains = [1000 / accepted for accepted in self.values(ACCEPTED_COUNT) if accepted]
        else:
            grains = [1 / row.events for row in self.rows(measure) if row.events and measure.kind == "share"]
        return fmean(grains) if grains else 0

    @cached_property
    def extremes(self) -> list["Side"]:
        """The side as if each p95 of which only bounds are known were at the lower, and then at the upper."""
        p95s = self.figures[self.figures["measure"] == "requests_p95_ms"]
        filled = (self.figures["value"].fillna(p95s[end]) for end in ("low", "high"))
        return [replace(self, figures=self.figures.assign(value=values)) for values in filled]

    @cached_property
    def _rows(self) -> dict[tuple[str, str | None], list[FigureRow]]:
        """An index, since a comparison asks for each of thousands of endpoints many times."""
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
    used = [run for run in members if run.sound]
    reported = [run.evidence for run in used if run.evidence.report]
    scraped = [run for run in used if run.counters.services and run.load.accepted]
    has_counters = any(run.counters.counts for run in measured.runs)
    side = Side(
        label=label,
        session=session.name,
        group=group,
        digest=session.digest,
        evidence=frozenset(source.digest for source in session.sources if source.use == "used"),
        unit=measured.unit,
        max_rejected=session.manifest.rules.max_rejected,
        runs=runs_table(measured).set_index("run").loc[[run.id for run in members]],
        used=[run.id for run in used],
        figures=_figures(measured, used, gate),
        pool_kinds={run.id: run.pool.kind for run in used},
        counters=frozenset(of_counter(count) for run in scraped for count in run.counters.counts),
        lost_counters={run.id: run.counters.lost for run in scraped if has_counters},
        latency_metrics=frozenset(run.latency_metric for run in reported),
        accepted_metrics=frozenset(run.accepted_metric for run in reported),
        includes_setup=frozenset(not run.evidence.load_s for run in used if run.evidence.window),
        records=records_of(measured, members),
        trials={run.id: trial_of(run, measured, folders or session.name) for run in members},
    )
    return side.only(list(side.trials))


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


def _rates(offered: Sequence[Workload]) -> list[Workload]:
    rates: list[Workload] = []
    for workload in sorted(offered, key=lambda workload: workload.rate_per_s or workload.offered_per_s or 0):
        if (workload.rate_per_s or workload.offered) and not (rates and rates[-1].same_load(workload)):
            rates.append(workload)
    return rates
