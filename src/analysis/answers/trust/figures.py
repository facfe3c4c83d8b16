"""Can the measurement be believed? The environment, the load generator, the procedure and the exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.figures import figures as bottleneck_figures
from analysis.answers.pool import figures as pool
from analysis.answers.pool.figures import Sensitivity
from analysis.answers.trust.exports import RateWindow, Stale, stale_series, too_long_rate_window
from analysis.answers.trust.timeline import Mark, Span, marks_of, spans_of
from analysis.measures.agreement.law import Check
from analysis.measures.alike import repeats
from analysis.measures.faults import Fault
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.readers.generators.report import Closed, Ending, LoadReport
from analysis.session.model import Session, tool_in

Place = Literal["inside", "maybe", "no_clock"]


class Disrupted(NamedTuple):
    """A run whose load a fault touched, or may have."""

    run: str
    faults: tuple[Fault, ...]
    place: Place


class OutOfUsers(NamedTuple):
    """Runs that dropped iterations with every VU in use, and what kept the VUs busy, if the evidence shows it."""

    users_by_run: Mapping[str, float]
    held_up_by: Literal["generator", "system", "pool", "pool_or_fault"] | None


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
    bad_endings: Mapping[Ending, Sequence[str]]
    """With their runs, as are `empty_thresholds`."""
    empty_thresholds: Mapping[str, Sequence[str]]
    excess_warmups: int | None
    """How many warm-up runs there were, if the rules allow fewer."""
    excess_retries: tuple[Sequence[str], ...]
    """For each group that was retried more often than the rules allow, the runs that were."""
    rate_window: RateWindow | None
    stale: tuple[Stale, ...]
    checks: tuple[Check, ...]
    laws: tuple[LawTally, ...]
    sensitivity: Sensitivity | None


@once
def figures(measured: Measurements) -> TrustResult:
    """What casts doubt on the session. Faults of the environment are kept apart from failures of the system."""
    session, runs, faults = measured.session, measured.runs, measured.faults
    rules, spans = session.manifest.rules, tuple(spans_of(measured))
    disrupted = tuple(Disrupted(run.id, run.load.faults, _place(run)) for run in runs if run.load.faults)
    warmups = sum(run.load.role == "warmup" for run in runs)
    return TrustResult(
        session=session,
        tool=tool_in(session.runs),
        runs=runs,
        spans=spans,
        marks=tuple(sorted(marks_of(session, faults), key=lambda mark: mark.time_s)),
        length_s=max(one.end_s for one in spans) - min(one.start_s for one in spans) if spans else None,
        faults=faults,
        disrupted=disrupted,
        faults_between=tuple(
            fault
            for fault in faults
            if fault.kind != "disk_full" and not any(fault.run == one.run or fault in one.faults for one in disrupted)
        ),
        out_of_users=_out_of_users(runs, bottleneck_figures(measured)),
        bad_endings=_bad_endings(runs),
        empty_thresholds=_empty_thresholds(runs),
        excess_warmups=warmups if warmups > rules.max_warmups else None,
        excess_retries=tuple(ids for ids in _retried(runs) if len(ids) > rules.max_retries),
        rate_window=too_long_rate_window(session),
        stale=stale_series(session, faults),
        checks=measured.checks,
        laws=_tallies(measured.checks),
        sensitivity=pool.figures(measured).sensitivity,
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
    """The number of VUs, if all were in use at once. A closed workload always uses them all."""
    if not report or isinstance(report.workload, Closed):
        return None
    (peak, allocated), most = report.users, report.plan.max_users
    return peak if peak and allocated and peak >= max(allocated, most or allocated) else None


def _out_of_users(runs: Sequence[MeasuredRun], found: Bottleneck) -> OutOfUsers | None:
    """The runs in which nothing explains it, if there are any: those cast doubt on the generator."""
    spent = {run: users for run in runs if run.load.dropped and (users := _users_exhausted(run.evidence.report))}
    starved = {run.id: users for run, users in spent.items() if not (run.pool.saturated or run.load.faults)}
    if starved and not found.saturated:
        return OutOfUsers(starved, "generator" if found.resource == "load_generator" and found.confirmed else None)
    queueing = {run.id: users for run, users in spent.items()}
    if starved or found.victims:
        return OutOfUsers(queueing, "system") if spent else None
    return OutOfUsers(queueing, "pool_or_fault" if any(run.load.faults for run in spent) else "pool") if spent else None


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
        for threshold in (one for one in run.load.thresholds if one.cause == "no_samples"):
            empty.setdefault(str(threshold), []).append(run.id)
    return empty


def _retried(runs: Sequence[MeasuredRun]) -> list[list[str]]:
    """For each set of measured repeats, the invalid runs that another followed."""
    measured = (run for run in runs if run.load.role == "measured")
    retried = ([run.id for run in own[:-1] if run.load.verdict == "invalid"] for own in repeats(measured))
    return [ids for ids in retried if ids]
