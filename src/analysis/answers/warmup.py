"""When was the system warm?"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from analysis.measures.rejections import ROUNDING
from analysis.measures.runs import Measurements, once
from analysis.measures.tabulation import runs_table
from analysis.measures.warmth import follow_restarts, ready_after
from analysis.noun import Noun
from analysis.tables.frames import known

Timing = Literal["never", "early", "same", "late"]
_COLUMNS = ["role", "verdict", "warmth", "warm", "repeat_set", "planned", "accepted", "hold_ms", "latency_median_ms"]


class Move(NamedTuple):
    old_ms: float
    new_ms: float


class AfterReady(NamedTuple):
    """From the ready run to the next. Hold time and latency have no cap, so they show what a count cannot."""

    run: str
    hold: Move | None
    latency: Move | None
    improving: bool


@dataclass(frozen=True, eq=False)
class WarmupResult:
    unit: Noun
    runs: pd.DataFrame
    """Part of the table `runs`."""
    warmups: pd.DataFrame
    """Its warm-up runs, with the `change` in the accepted count since the one before, if that had the same load."""
    ready_after: str | None
    after_ready: AfterReady | None
    change_limit: float
    change_rule_after: str | None
    still_warming: Move | None
    """The first and last hold time, where no run was valid or a warm-up, and each was faster than the one before."""

    @property
    def change_rule_timing(self) -> Timing:
        """When the change rule fired, against when the system was ready."""
        fired, ready, order = self.change_rule_after, self.ready_after, list(self.warmups.index)
        if fired is None:
            return "never"
        if ready is None or order.index(fired) < order.index(ready):
            return "early"
        return "same" if fired == ready else "late"

    @property
    def stuck_share(self) -> float | None:
        """Of the plan, what was accepted in the run at which the change rule fired, if that run was invalid."""
        runs, fired = self.warmups, self.change_rule_after
        if fired is None or runs["verdict"][fired] != "invalid" or not runs["planned"][fired] > 0:
            return None
        return known(runs["accepted"][fired] / runs["planned"][fired])

    @property
    def planned(self) -> bool:
        """Whether the warm-ups had a set load. Without one, ending well shows little of how warm the system is."""
        return bool((self.warmups["planned"].gt(0) | self.warmups["verdict"].ne("valid")).all())


@once
def figures(measured: Measurements) -> WarmupResult:
    """Each run's warmth. The system is ready after the first warm-up run that is valid and within `max_rejected`.

    The popular rule stops when accepted orders change by at most 5%. It errs both ways: 9,284 then all 10,201 is
    +9.9% although the target is reached, and 5,000 then 5,100 of 10,200 looks converged.
    """
    limit, runs = measured.session.manifest.rules.warmup_change, runs_table(measured)[_COLUMNS]
    warmups = runs[runs["role"] == "warmup"]
    before = warmups["accepted"].shift().where(warmups["repeat_set"].diff() == 0)
    change = warmups["accepted"] / before.where(before > 0) - 1
    ready = ready_after([run.load for run in measured.runs])
    is_settled = not warmups.empty or runs["verdict"].eq("valid").any()
    return WarmupResult(
        unit=measured.unit,
        runs=runs,
        warmups=warmups.assign(change=change),
        ready_after=ready,
        after_ready=_after_ready(runs, ready, limit) if ready else None,
        change_limit=limit,
        change_rule_after=next(iter(change.index[change.abs() <= limit + ROUNDING]), None),
        still_warming=None if is_settled else _steady_fall(runs, measured, limit),
    )


def _after_ready(runs: pd.DataFrame, ready: str, limit: float) -> AfterReady | None:
    both = runs.loc[ready:].head(2)
    if len(both) < 2 or not both["warm"].iloc[1] or both["repeat_set"].nunique() > 1:
        return None
    hold, latency = (Move(*both[key]) if both[key].gt(0).all() else None for key in ("hold_ms", "latency_median_ms"))
    falls = [move.new_ms < move.old_ms * (1 - limit) for move in (hold, latency) if move]
    return AfterReady(both.index[1], hold, latency, any(falls)) if falls else None


def _steady_fall(runs: pd.DataFrame, measured: Measurements, limit: float) -> Move | None:
    """Over the repeats of the first run. A restart begins the warm-up afresh, so they end there."""
    restarted = pd.Series(follow_restarts(measured.session, measured.faults), runs.index).cummax()
    holds_ms = runs["hold_ms"][~restarted & runs["repeat_set"].eq(runs["repeat_set"].iloc[0]) & runs["hold_ms"].gt(0)]
    fell = (holds_ms < holds_ms.shift() * (1 - limit)).iloc[1:]
    return Move(holds_ms.iloc[0], holds_ms.iloc[-1]) if len(fell) and fell.all() else None
