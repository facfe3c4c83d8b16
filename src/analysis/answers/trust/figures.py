"""Can the measurement be believed? The environment, the load generator, the procedure and the exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.answers.bottleneck import figures as bottleneck
from analysis.answers.capacity import figures as capacity
from analysis.answers.load.doubts import disagreeing_counts
from analysis.answers.load.users import Growth, growth_of
from analysis.answers.pool import figures as pool
from analysis.answers.trust.timeline import Mark, Span, marks_of, spans_of
from analysis.grouping import grouped
from analysis.measures.alike import repeats
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.readers.generators.report import Closed, LoadReport

_QUEUED = 2
"""Requests that take twice as long as in any run that kept up spend most of their time in a queue."""


class OutOfUsers(NamedTuple):
    """Runs that dropped load with every user busy, and what kept them busy, if the evidence shows it."""

    users_by_run: Mapping[str, float]
    held_up_by: Literal["generator", "system"] | None


class LawTally(NamedTuple):
    """The runs in which a law of agreement held, was broken, and could not be checked."""

    statement: str
    needs: str
    held: Sequence[str] = ()
    broken: Sequence[str] = ()
    untested: Sequence[str] = ()


@dataclass(frozen=True)
class TrustResult:
    """Where the runs have no clock there are no `spans`, and no `length_s`. The rest needs none."""

    measured: Measurements
    spans: tuple[Span, ...]
    marks: tuple[Mark, ...]
    length_s: float | None
    out_of_users: OutOfUsers | None
    late_users: Sequence[Growth]
    """Runs that fell short while the generator added users, unless more would only have queued."""
    excess_retries: Sequence[str]
    """The runs that were retried more often than the rules allow. A ladder is meant to break, so it has none."""
    laws: Sequence[LawTally]
    has_overruled_source: bool
    """A table gave way to raw readings, or du to df. The topic whose figure it is gives the case."""

    @property
    def silent_gaps(self) -> list[Span]:
        return [span for span in self.spans if span.kind == "gap"]


@once
def figures(measured: Measurements) -> TrustResult:
    """What casts doubt on the session. Faults of the environment are kept apart from failures of the system."""
    spans, found = tuple(spans_of(measured)), bottleneck.figures(measured)
    growths = (growth_of(run) for run in measured.runs if run.load.verdict == "invalid")
    retried = _retried(measured)
    return TrustResult(
        measured=measured,
        spans=spans,
        marks=tuple(sorted(marks_of(measured.session, measured.faults), key=lambda mark: mark.time_s)),
        length_s=max(span.end_s for span in spans) - min(span.start_s for span in spans) if spans else None,
        out_of_users=_out_of_users(measured.runs, found),
        late_users=[] if found.saturated else list(filter(None, growths)),
        excess_retries=[] if retried and capacity.figures(measured).is_ladder else retried,
        laws=[
            LawTally(law.statement, law.needs, **grouped((check.outcome, check.run) for check in checks))
            for law, checks in grouped((check.law, check) for check in measured.checks).items()
        ],
        has_overruled_source=_has_overruled_source(measured),
    )


def _has_overruled_source(measured: Measurements) -> bool:
    volume, of_the_pool = measured.volume, any(pool.figures(measured).troubles.tables.values())
    return bool(of_the_pool or disagreeing_counts(measured) or volume.against_table or volume.against_du)


def _users_exhausted(report: LoadReport | None) -> float | None:
    """The number of users, if all were in use at once. A closed workload always uses them all."""
    if not report or isinstance(report.workload, Closed):
        return None
    (peak, allocated), most = report.users, report.plan.max_users
    return peak if peak and allocated and peak >= max(allocated, most or allocated) else None


def _out_of_users(runs: Sequence[MeasuredRun], found: bottleneck.Bottleneck) -> OutOfUsers | None:
    """The runs in which nothing explains it, if there are any: those cast doubt on the generator."""
    spent = {run: users for run in runs if run.load.dropped and (users := _users_exhausted(run.evidence.report))}
    unexplained = {run.id: users for run, users in spent.items() if not _was_held_up(run, runs)}
    if unexplained and not found.saturated:
        return OutOfUsers(unexplained, "generator" if found.resource == "load_generator" and found.confirmed else None)
    return OutOfUsers({run.id: users for run, users in spent.items()}, "system") if spent else None


def _was_held_up(run: MeasuredRun, runs: Sequence[MeasuredRun]) -> bool:
    """Whether its users waited for the system: for a full pool, a fault, or far longer than where it kept up."""
    kept_up_ms = (other.requests.mean_ms for other in runs if other.script == run.script and other.load.delivered)
    usual_ms = max(filter(None, kept_up_ms), default=None)
    is_slow = usual_ms and run.requests.mean_ms and run.requests.mean_ms > _QUEUED * usual_ms
    return bool(run.pool.saturated or run.load.faults or is_slow)


def _retried(measured: Measurements) -> list[str]:
    """The runs that fell short, too often, before a repeat held. Repeats that all fell short flatter nothing."""
    retried = set()
    for tries in repeats(run for run in measured.runs if run.load.role == "measured"):
        short = [run for run in tries if run.load.verdict == "invalid"]
        if len(short) > measured.session.manifest.rules.max_retries and tries[-1].load.verdict == "valid":
            retried.update(short)
    return [run.id for run in measured.runs if run in retried]
