"""When was the system warm?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from analysis.measures.load import RunVerdict
from analysis.measures.runs import MeasuredRun, Measurements, Warmth, once
from analysis.measures.warmth import follow_restarts, ready_after
from analysis.noun import Noun
from analysis.session.manifest.keys import Role

Timing = Literal["never", "early", "same", "late"]


@dataclass(frozen=True)
class RunWarmth:
    id: str
    role: Role
    verdict: RunVerdict
    state: Warmth
    warm: bool
    planned: float | None
    accepted: float | None
    change: float | None
    """In the accepted count since the warm-up run before, if that had the same load. Warm-up runs only."""
    hold_ms: float | None
    latency_median_ms: float | None


class Move(NamedTuple):
    old_ms: float
    new_ms: float


class AfterReady(NamedTuple):
    """From the ready run to the next. Hold time and latency have no cap, so they show what a count cannot."""

    run: str
    hold: Move | None
    latency: Move | None
    improving: bool


@dataclass(frozen=True)
class WarmupResult:
    unit: Noun
    runs: tuple[RunWarmth, ...]
    warmups: tuple[RunWarmth, ...]
    ready_after: str | None
    after_ready: AfterReady | None
    change_limit: float
    change_rule_after: str | None
    change_rule_timing: Timing
    """When the change rule fired, against when the system was ready."""
    stuck_share: float | None
    """Of the plan, what was accepted in the run at which the change rule fired, if that run was invalid."""
    still_warming: Move | None
    """The first and last hold time, where no run was valid or a warm-up, and each was faster than the one before."""

    @property
    def planned(self) -> bool:
        """Whether the warm-ups had a set load. Without one, ending well shows little of how warm the system is."""
        return all(run.planned or run.verdict != "valid" for run in self.warmups)

    @property
    def warm(self) -> set[str]:
        return {run.id for run in self.runs if run.warm}


@once
def figures(measured: Measurements) -> WarmupResult:
    """Each run's warmth. The system is ready after the first warm-up run that is valid and within `max_rejected`.

    The popular rule stops when accepted orders change by at most 5%. It errs both ways: 9,284 then all 10,201 is
    +9.9% although the target is reached, and 5,000 then 5,100 of 10,200 looks converged.
    """
    limit = measured.session.manifest.rules.warmup_change
    loads = [run.load for run in measured.runs]
    changes = {
        later.id: later.load.accepted / earlier.load.accepted - 1
        for earlier, later in pairwise(run for run in measured.runs if run.load.role == "warmup")
        if earlier.load.accepted and later.load.accepted is not None and later.repeats(earlier)
    }
    runs = tuple(_row(run, changes.get(run.id)) for run in measured.runs)
    warmups = tuple(run for run in runs if run.role == "warmup")
    ready = ready_after(loads)
    fired = next((run for run in warmups if run.change is not None and abs(run.change) <= limit + 1e-9), None)
    # A restart begins the warm-up afresh.
    restarted = list(follow_restarts(measured.session, measured.faults))
    unbroken = measured.runs[: restarted.index(True)] if any(restarted) else measured.runs
    is_settled = bool(warmups) or any(run.verdict == "valid" for run in runs)
    return WarmupResult(
        unit=measured.unit,
        runs=runs,
        warmups=warmups,
        ready_after=ready,
        after_ready=_after_ready(measured.runs, ready, limit),
        change_limit=limit,
        change_rule_after=fired.id if fired else None,
        change_rule_timing=_timing([run.id for run in warmups], fired.id, ready) if fired else "never",
        stuck_share=_accepted_share(fired) if fired and fired.verdict == "invalid" else None,
        still_warming=None if is_settled else _steady_fall(unbroken, limit),
    )


def _row(run: MeasuredRun, change: float | None) -> RunWarmth:
    load = run.load
    return RunWarmth(
        run.id, load.role, load.verdict, run.warmth, run.warm, load.planned, load.accepted,
        change, run.pool.hold_ms, load.latency_median_ms,
    )  # fmt: skip


def _timing(order: Sequence[str], fired: str, ready: str | None) -> Timing:
    if ready is None or order.index(fired) < order.index(ready):
        return "early"
    return "same" if fired == ready else "late"


def _accepted_share(run: RunWarmth) -> float | None:
    return run.accepted / run.planned if run.accepted is not None and run.planned else None


def _fell(old_ms: float, new_ms: float, limit: float) -> bool:
    return new_ms < old_ms * (1 - limit)


def _after_ready(runs: Sequence[MeasuredRun], ready: str | None, limit: float) -> AfterReady | None:
    for old, new in pairwise(runs):
        if old.id == ready and new.warm and new.repeats(old):
            pairs = (old.pool.hold_ms, new.pool.hold_ms), (old.load.latency_median_ms, new.load.latency_median_ms)
            hold, latency = (Move(old_ms, new_ms) if old_ms and new_ms else None for old_ms, new_ms in pairs)
            if known := [move for move in (hold, latency) if move]:
                return AfterReady(new.id, hold, latency, any(_fell(*move, limit) for move in known))
    return None


def _steady_fall(runs: Sequence[MeasuredRun], limit: float) -> Move | None:
    holds_ms = [run.pool.hold_ms for run in runs if run.pool.hold_ms and run.repeats(runs[0])]
    falling = len(holds_ms) > 1 and all(_fell(*step, limit) for step in pairwise(holds_ms))
    return Move(holds_ms[0], holds_ms[-1]) if falling else None
