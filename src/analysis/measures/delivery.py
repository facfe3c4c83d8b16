"""Whether one run carried its load."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from analysis.gap import Gap
from analysis.measures.counts import IterationCounts
from analysis.measures.faults import Fault
from analysis.noun import ITERATION, Noun
from analysis.phrases import counted, duration, number, percent
from analysis.session.model import Run, tool_in

Outcome = Literal["carried", "dropped", "stopped short", "disturbed", "unjudged"]


class Delivery(NamedTuple):
    """What became of the load, and why. A clause on what the run itself did has no subject: `dropped nothing`."""

    outcome: Outcome
    cause: str | Gap


_NOTHING_COMPLETED = Delivery("unjudged", "it completed nothing")


def judge_delivery(run: Run, counts: IterationCounts, faults: Sequence[Fault], allowed: float) -> Delivery:
    """A run carries its load if it runs to its end, meets no fault and drops at most the share `allowed` of its plan.

    170 a second for 60 s plans 10,200 iterations, so at 1% a run may drop 102 and not 103.
    """
    if faults and faults[0].place(run) == "inside":
        return Delivery("disturbed", f"{faults[0].description}, during the load")
    by_counts = _by_counts(run, counts, allowed)
    if by_counts.outcome in ("dropped", "stopped short"):
        return by_counts
    if how := _ended_early(run, allowed):
        return _stopped_short(how)
    if by_counts.outcome == "carried" and faults:
        return Delivery("unjudged", f"{faults[0].description}, which may have been during the load")
    if by_counts.outcome == "carried" and run.report and run.report.cut_short and not run.rate_per_s:
        return Delivery("unjudged", "its raw samples are cut short, and no plan says how many there should be")
    return by_counts


def _by_counts(run: Run, counts: IterationCounts, allowed: float) -> Delivery:
    """What the counts alone say of the load."""
    report, planned, iterations, dropped = run.report, counts.planned, counts.iterations, counts.dropped
    unsent = sum(error.count for error in report.unsent) if report else 0
    if report and unsent <= (report.requests.failed or 0):
        unsent = 0  # a failed reply stops the steps after it, and it is the failures that tell
    if unsent and iterations is not None and (share := unsent / (iterations + unsent)) > allowed:
        return _stopped_short(f"{percent(share)} of its requests could not be sent")
    if planned is None and iterations is not None and (report or dropped is not None):
        # Looping users leave iterations unstarted only when a set number of them outlasts its time limit.
        return _unfinished(dropped or 0, iterations + (dropped or 0), allowed) or _finished(run, counts)
    if planned and report and report.completed is not None and dropped is None:
        # The generator counts no drops, so only the plan shows that the load ran.
        completed = Delivery("carried", f"completed {number(report.completed)} of the {number(planned)} planned")
        return _unfinished(planned - report.completed, planned, allowed) or completed
    uncounted = Delivery("unjudged", counts.gaps["*"])
    if not planned or dropped is None:
        return _NOTHING_COMPLETED if planned == 0 else uncounted
    drops = f"{number(dropped)} of {number(planned)} ({percent(dropped / planned)})" if dropped else "nothing"
    if dropped / planned > allowed:
        return Delivery("dropped", f"dropped {drops}")
    carried = Delivery("carried", f"dropped {drops}")
    if iterations is not None:
        return _unfinished(planned - iterations - dropped, planned, allowed) or carried
    # With no count of iterations, enough accepted ones prove that the load ran. Too few prove nothing.
    is_proven = counts.accepted is not None and counts.accepted + dropped >= planned * (1 - allowed)
    return carried if is_proven else uncounted


def _finished(run: Run, counts: IterationCounts) -> Delivery:
    """A run with no plan to fall short of, as of looping users."""
    if not counts.iterations:
        return _NOTHING_COMPLETED
    completed = f"completed {counted(counts.iterations, Noun(run.report.unit) if run.report else ITERATION)}"
    if run.is_closed and counts.workload.users:
        completed += f" with up to {counted(counts.workload.users, 'looping user')}"
    return Delivery("carried", completed)


def _unfinished(lacking: float, planned: float, allowed: float) -> Delivery | None:
    if not lacking or lacking / planned <= allowed:
        return None
    return _stopped_short(f"{percent(lacking / planned)} of the {number(planned)} planned never finished")


def _stopped_short(how: str) -> Delivery:
    return Delivery("stopped short", f"stopped short: {how}")


def _ended_early(run: Run, allowed: float) -> str | None:
    if run.stopped_short:
        return "it was interrupted"
    if run.rate_per_s and run.duration_s and run.report and run.report.completed is not None:
        return None  # the counts have told
    if run.ending and run.ending.state == "aborted":
        return f"{run.ending.tool} exited with {run.ending.code} ({run.ending.reason})"
    may_end_early = run.load_s or (run.report and run.report.plan.by_count)
    if run.duration_s and run.window and run.window.length_s < run.duration_s * (1 - allowed) and not may_end_early:
        return f"{tool_in([run])} ran for {duration(run.window.length_s)} of {duration(run.duration_s)}"
    return None
