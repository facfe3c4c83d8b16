"""Can the measurement be believed? The environment, the load generator, the procedure and the exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.figures import figures as bottleneck_figures
from analysis.answers.capacity import figures as capacity
from analysis.answers.load import figures as load
from analysis.answers.load.users import Growth
from analysis.answers.trust.exports import RateWindow, Stale, stale_series, too_long_rate_window
from analysis.answers.trust.timeline import Mark, Span, marks_of, spans_of
from analysis.measures.agreement.law import Check
from analysis.measures.faults import Fault
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.tabulation import runs_table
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
    may_retry = len(short) > rules.max_retries and not capacity.figures(measured).is_ladder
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
        out_of_users=_out_of_users(measured, bottleneck),
        late_users=() if bottleneck.saturated else tuple(grown for grown in growths if grown.run in short),
        bad_endings=_bad_endings(runs),
        empty_thresholds=_empty_thresholds(runs),
        excess_warmups=warmups if warmups > rules.max_warmups else None,
        excess_retries=_retried(runs_table(measured), rules.max_retries) if may_retry else (),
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


def _out_of_users(measured: Measurements, found: Bottleneck) -> OutOfUsers | None:
    """The runs in which nothing explains it, if there are any: those cast doubt on the generator."""
    dropping = (run for run in measured.runs if run.load.dropped)
    if not (spent := {run.id: users for run in dropping if (users := _users_exhausted(run.evidence.report))}):
        return None
    held_up = _held_up(measured)
    unexplained = {run: users for run, users in spent.items() if not held_up[run]}
    if unexplained and not found.saturated:
        return OutOfUsers(unexplained, "generator" if found.resource == "load_generator" and found.confirmed else None)
    return OutOfUsers(spent, "system")


def _held_up(measured: Measurements) -> "pd.Series[bool]":
    """Whether each run's users waited for the system: for a full pool, a fault, or far longer than where it kept up."""
    runs = runs_table(measured)
    kept_up_ms = runs["requests_mean_ms"].where(np.array([run.load.delivered for run in measured.runs]))
    usual_ms = kept_up_ms.where(kept_up_ms > 0).groupby(runs["script"]).transform("max")
    is_saturated = [run.pool.saturated for run in measured.runs]
    return runs["faulted"] | runs["requests_mean_ms"].gt(_QUEUED * usual_ms) | np.array(is_saturated)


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


def _retried(runs: pd.DataFrame, allowed: int) -> list[str]:
    """The runs that fell short before a repeat held. Repeats that all fell short flatter nothing."""
    verdicts = runs["verdict"][runs["role"] == "measured"]
    fell_short = verdicts == "invalid"
    too_many = fell_short.groupby(runs["repeat_set"]).transform("sum") > allowed
    held_at_last = verdicts.groupby(runs["repeat_set"]).transform("last") == "valid"
    return list(verdicts.index[fell_short & too_many & held_at_last])
