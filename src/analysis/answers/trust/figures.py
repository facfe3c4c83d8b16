"""Can the measurement be believed? The environment, the load generator, the procedure and the exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.figures import figures as bottleneck_figures
from analysis.answers.capacity import figures as capacity
from analysis.answers.load import figures as load
from analysis.answers.load.users import Growth
from analysis.answers.trust.exports import RateWindow, Stale, stale_series, too_long_rate_window
from analysis.answers.trust.timeline import Mark, Span, marks_of, spans_of
from analysis.measures.agreement.law import Check
from analysis.measures.alike import repeats
from analysis.measures.faults import Fault
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.readers.generators.report import Closed, Ending, LoadReport
from analysis.session.model import Session, tool_in

_QUEUED = 2
"""Requests that take twice as long as in any run that kept up spend most of their time in a queue."""

Place = Literal["inside", "maybe", "no_clock"]


class Disrupted(NamedTuple):
    """A run whose load a fault touched, or may have."""

    run: str
    faults: tuple[Fault, ...]
    place: Place


class OutOfUsers(NamedTuple):
    """Runs that dropped load with every user busy, and what kept them busy, if the evidence shows it."""

    users_by_run: Mapping[str, float]
    held_up_by: Literal["generator", "system"] | None


class LawTally(NamedTuple):
    """The runs in which a law of agreement held, was broken, and could not be checked."""

    statement: str
    needs: str
    held: Sequence[str]
    broken: Sequence[str]
    untested: Sequence[str]


@dataclass(frozen=True)
class TrustResult:
    """Where the runs have no clock there are no `spans`, and no `length_s`. The rest needs none."""

    session: Session
    tool: str
    runs: tuple[MeasuredRun, ...]
    spans: tuple[Span, ...]
    marks: tuple[Mark, ...]
    length_s: float | None
    faults: tuple[Fault, ...]
    disrupted: tuple[Disrupted, ...]
    faults_between: tuple[Fault, ...]
    """Outside every load window. A full disk is left to the disk chapter."""
    out_of_users: OutOfUsers | None
    late_users: tuple[Growth, ...]
    """Runs that fell short while the generator added users, unless more would only have queued."""
    bad_endings: Mapping[Ending, Sequence[str]]
    """With their runs, as are `empty_thresholds`."""
    empty_thresholds: Mapping[str, Sequence[str]]
    excess_warmups: int | None
    """How many warm-up runs there were, if the rules allow fewer."""
    excess_retries: Sequence[str]
    """The runs that were retried more often than the rules allow. A ladder is meant to break, so it has none."""
    rate_window: RateWindow | None
    stale: tuple[Stale, ...]
    checks: tuple[Check, ...]
    laws: tuple[LawTally, ...]


@once
def figures(measured: Measurements) -> TrustResult:
    """What casts doubt on the session. Faults of the environment are kept apart from failures of the system."""
    session, runs, faults = measured.session, measured.runs, measured.faults
    rules, spans = session.manifest.rules, tuple(spans_of(measured))
    disrupted = tuple(Disrupted(run.id, run.load.faults, _place(run)) for run in runs if run.load.faults)
    warmups = sum(run.load.role == "warmup" for run in runs)
    bottleneck, growths = bottleneck_figures(measured), load.figures(measured).growths
    short = {run.id for run in runs if run.load.verdict == "invalid"}
    return TrustResult(
        session=session,
        tool=tool_in(session.runs),
        runs=runs,
        spans=spans,
        marks=tuple(sorted(marks_of(session, faults), key=lambda mark: mark.time_s)),
        length_s=max(span.end_s for span in spans) - min(span.start_s for span in spans) if spans else None,
        faults=faults,
        disrupted=disrupted,
        faults_between=tuple(
            fault
            for fault in faults
            if fault.kind != "disk_full" and not any(fault.run == run or fault in own for run, own, _ in disrupted)
        ),
        out_of_users=_out_of_users(runs, bottleneck),
        late_users=() if bottleneck.saturated else tuple(grown for grown in growths if grown.run in short),
        bad_endings=_bad_endings(runs),
        empty_thresholds=_empty_thresholds(runs),
        excess_warmups=warmups if warmups > rules.max_warmups else None,
        excess_retries=() if capacity.figures(measured).is_ladder else _retried(runs, rules.max_retries),
        rate_window=too_long_rate_window(session),
        stale=stale_series(session, faults),
        checks=measured.checks,
        laws=_tallies(measured.checks),
    )


def _tallies(checks: Sequence[Check]) -> tuple[LawTally, ...]:
    def runs(code: str, outcome: str) -> list[str]:
        return [check.run for check in checks if check.law.code == code and check.outcome == outcome]

    return tuple(
        LawTally(law.statement, law.needs, *(runs(law.code, outcome) for outcome in ("held", "broken", "untested")))
        for law in dict.fromkeys(check.law for check in checks)
    )


def _place(run: MeasuredRun) -> Place:
    if run.load.faults[0].place(run.evidence) == "inside":
        return "inside"
    return "maybe" if run.evidence.load_span_s else "no_clock"


def _users_exhausted(report: LoadReport | None) -> float | None:
    """The number of users, if all were in use at once. A closed workload always uses them all."""
    if not report or isinstance(report.workload, Closed):
        return None
    (peak, allocated), most = report.users, report.plan.max_users
    return peak if peak and allocated and peak >= max(allocated, most or allocated) else None


def _out_of_users(runs: Sequence[MeasuredRun], found: Bottleneck) -> OutOfUsers | None:
    """The runs in which nothing explains it, if there are any: those cast doubt on the generator."""
    spent = {run: users for run in runs if run.load.dropped and (users := _users_exhausted(run.evidence.report))}
    unexplained = {run.id: users for run, users in spent.items() if not _was_held_up(run, runs)}
    if unexplained and not found.saturated:
        return OutOfUsers(unexplained, "generator" if found.resource == "load_generator" and found.confirmed else None)
    return OutOfUsers({run.id: users for run, users in spent.items()}, "system") if spent else None


def _was_held_up(run: MeasuredRun, runs: Sequence[MeasuredRun]) -> bool:
    """Whether its users waited for the system: for a full pool, a fault, or far longer than in a run that kept up."""
    kept_up = (other for other in runs if other.load.delivered and other.workload.script == run.workload.script)
    usual_ms = max(filter(None, (other.requests.latency.mean_ms for other in kept_up)), default=None)
    mean_ms = run.requests.latency.mean_ms
    return bool(run.pool.saturated or run.load.faults or (usual_ms and mean_ms and mean_ms > _QUEUED * usual_ms))


def _bad_endings(runs: Sequence[MeasuredRun]) -> dict[Ending, list[str]]:
    """Each exit code but zero. Thresholds that a fault crossed are no news."""
    endings: dict[Ending, list[str]] = {}
    for run in runs:
        ending = run.evidence.ending
        if ending and ending.code and not (ending.state == "thresholds_failed" and run.load.faults):
            endings.setdefault(ending, []).append(run.id)
    return endings


def _empty_thresholds(runs: Sequence[MeasuredRun]) -> dict[str, list[str]]:
    empty: dict[str, list[str]] = {}
    for run in runs:
        for threshold in (judged for judged in run.load.thresholds if judged.cause == "no_samples"):
            empty.setdefault(str(threshold), []).append(run.id)
    return empty


def _retried(runs: Sequence[MeasuredRun], allowed: int) -> list[str]:
    """The runs that fell short before a repeat held. Repeats that all fell short flatter nothing."""
    retried = []
    for tries in repeats(run for run in runs if run.load.role == "measured"):
        short = [run.id for run in tries if run.load.verdict == "invalid"]
        if len(short) > allowed and tries[-1].load.verdict == "valid":
            retried += short
    return retried
