"""One side of a comparison: a session or a group of its runs, whole or cut down to one load."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from analysis.answers.compare.measures import ACCEPTED_COUNT, POOL_SIZE, REFUSED, Measure
from analysis.answers.compare.runs import ComparedRun, compared_runs
from analysis.measures.asked import Asked
from analysis.measures.records import Record, records_of
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.workload import Workload
from analysis.noun import ITERATION, Noun
from analysis.readers.generators.report import LoadReport
from analysis.tables.figures import FigureRow


class Load(NamedTuple):
    """Looping users, or else what was offered a second. `variant` is a script or settings, where a side has several."""

    amount: float | None = None
    is_users: bool = False
    variant: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Side:
    label: str
    session: str
    group: str | None = None
    digest: str = ""
    evidence: frozenset[str]
    """The digests of the session's files, which a copy shares whatever its settings."""
    result_files: frozenset[str] = frozenset()
    """Of the runs that have one each. Where there are more, any other may stand in for one that is lost."""
    other_files: frozenset[str] = frozenset()
    """The session's files that were of no use."""
    unit: Noun = ITERATION
    max_rejected: float
    runs: Sequence[ComparedRun]
    load: Load = field(default_factory=Load)
    """The one that it was cut down to."""
    records: Sequence[Record] = ()
    """What a history keeps of its runs."""

    def with_each(self, changed: Callable[[ComparedRun], ComparedRun]) -> "Side":
        """With each run that is used changed."""
        return replace(self, runs=[run if run.left_out else changed(run) for run in self.runs])

    @cached_property
    def used(self) -> list[ComparedRun]:
        """Invalid runs are among them, or a slowdown would hide the runs that show it."""
        return [run for run in self.runs if not run.left_out]

    def distinct(self, name: str) -> list[Any]:
        """The known values that the used runs have in the field of this name."""
        return [value for value in dict.fromkeys(getattr(run, name) for run in self.used) if value is not None]

    @cached_property
    def tried(self) -> Sequence[ComparedRun]:
        """The group's runs, else the measured ones, else all: those of which the valid ones are a share."""
        return self.runs if self.group else [run for run in self.runs if run.is_measured] or self.runs

    @property
    def valid_runs(self) -> int:
        return sum(run.verdict == "valid" for run in self.tried)

    @property
    def unjudged_runs(self) -> int:
        return sum(run.verdict == "unknown" for run in self.tried)

    @property
    def valid_share(self) -> float | None:
        return self.valid_runs / len(self.tried) if self.unjudged_runs < len(self.tried) else None

    @property
    def never_delivered(self) -> bool:
        """No run was valid, and neither missing evidence nor the environment accounts for that."""
        return {run.verdict for run in self.tried if run.left_out != "fault"} == {"invalid"}

    @property
    def report(self) -> LoadReport | None:
        """That of one run, by which another side's script is told from this one's."""
        return next((run.report for run in (*self.used, *self.runs) if run.report), None)

    @cached_property
    def asked(self) -> Asked:
        """What its fullest run asked for."""
        return max((run.asked for run in self.runs), key=lambda asked: (not asked.has_failed, len(asked.counts)))

    @cached_property
    def rates(self) -> list[Workload]:
        return rates_of(self.used)

    @property
    def rates_per_s(self) -> list[float]:
        """Those of `rates` that are known to have been set."""
        return [workload.rate_per_s for workload in self.rates if workload.rate_per_s]

    @property
    def pool_sizes(self) -> list[int]:
        return sorted({int(size) for size in self.values(POOL_SIZE) if size})

    @property
    def length_s(self) -> float | None:
        """The mean time that the figures of a run cover."""
        return fmean(lengths_s) if (lengths_s := [run.length_s for run in self.used if run.length_s]) else None

    @property
    def rejected_share(self) -> float | None:
        return self.mean(REFUSED)

    def rows(self, measure: Measure) -> list[FigureRow]:
        return [row for run in self.used if (row := run.figures.get((measure.column, measure.subject)))]

    def values(self, measure: Measure) -> list[float]:
        return [value for run in self.used if (value := run.value(measure)) is not None]

    def mean(self, measure: Measure) -> float | None:
        return fmean(values) if (values := self.values(measure)) else None

    def grain(self, measure: Measure) -> float:
        """What one more event would add to the value, or 0 where the value counts no events."""
        if measure.is_counter:
            grains = [1000 / accepted for accepted in self.values(ACCEPTED_COUNT) if accepted]
        else:
            grains = [1 / row.events for row in self.rows(measure) if row.events and measure.kind == "share"]
        return fmean(grains) if grains else 0


def rates_of(runs: Iterable[ComparedRun]) -> list[Workload]:
    """A workload for each rate that was offered, the lightest first."""
    rates: list[Workload] = []
    for rate in sorted((run.rate for run in runs if run.rate), key=lambda rate: rate.amount or 0):
        if not (rates and rates[-1].same_load(rate)):
            rates.append(rate)
    return rates


def side_of(
    measured: Measurements,
    label: str,
    group: str | None = None,
    members: Sequence[MeasuredRun] = (),
    gate: str | None = None,
    folders: str = "",
) -> Side:
    """The session, or the `members` of its `group`. `compared_runs` explains the rest."""
    session, members = measured.session, members or measured.runs
    reports = filter(None, (run.evidence.report for run in members))
    return Side(
        label=label,
        session=session.name,
        group=group,
        digest=session.digest,
        evidence=frozenset(source.digest for source in session.sources if source.use == "used"),
        result_files=frozenset(report.sources[0] for report in reports if len(report.sources) == 1),
        other_files=frozenset(source.path for source in session.sources if source.use != "used"),
        unit=measured.unit,
        max_rejected=session.manifest.rules.max_rejected,
        runs=compared_runs(measured, members, gate, folders or session.name),
        records=records_of(measured, members),
    )
