"""What does an order cost on disk, and how many runs fit?"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor
from statistics import median_high
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from analysis.formulas.episodes import Flags
from analysis.formulas.room import run_that_fills, runs_that_fit
from analysis.gap import Gap
from analysis.measures.disk import RunDisk
from analysis.measures.faults import Fault
from analysis.measures.runs import Measurements, once
from analysis.measures.tabulation import runs_table
from analysis.measures.volume import Volume
from analysis.measures.write_log import LogFiles, log_files
from analysis.noun import Noun
from analysis.readers.databases.engine import Engine
from analysis.tables.frames import known

MANY_RUNS = 1000
"""No cost per order is known well enough to count further than this run by run."""

_FEW_RUNS_LEFT = 2
_LIKELY_BYTES = (100, 500_000)
"""An order's rows and log entries take more than the first, and few store more than the second."""
_FIGURES = ["accepted", "growth_bytes", "disk_late_bytes", "binlog_growth_bytes", "bytes_per_order"]


class Filling(NamedTuple):
    """The fault that shows a full disk, and where it falls against the load of the run that filled it."""

    fault: Fault
    place: Literal["inside", "before", "after", "maybe", "no_run"]


@dataclass(frozen=True, kw_only=True)
class DiskResult:
    unit: Noun
    engine: Engine
    volume: Volume
    runs: tuple[RunDisk, ...]
    known: bool
    """Whether any run's growth is."""
    bytes_per_order: float | None
    bytes_per_order_range: tuple[float, float] | None
    """The cheapest and the dearest run."""
    bytes_per_order_until_full: float | None
    """A lower bound, since writes stopped when the volume filled."""
    binlog_share: float | None
    closed_runs: int
    """How many have a cost and a closing reading."""
    late_share: float | None
    """The part of their growth that came after that reading."""
    log_files: LogFiles | None
    fixed_bytes: float | None
    """Use before the first run."""
    usable_bytes: float | None
    orders_per_run: float | None
    orders_that_fit: float | None
    runs_that_fit: float | None
    runs_that_fit_range: tuple[float, float] | None
    used_at_end_bytes: float | None
    """The last reading, plus the cost of the orders accepted since."""
    filled_in_run: str | None
    fills_in_run_number: int | None
    """Forecast: the session's first run is 1."""
    fills_in_run_range: tuple[int, int] | None
    filling: Filling | None

    @property
    def bytes_per_run(self) -> float | None:
        return self.bytes_per_order * self.orders_per_run if self.bytes_per_order and self.orders_per_run else None

    @property
    def cost_gap(self) -> Gap | None:
        """Why an order's cost is unknown, if there is more to say than that nothing was measured."""
        gaps = (run.gaps.get("bytes_per_order", run.gaps["*"]) for run in self.runs if not run.bytes_per_order)
        return next((gap for gap in gaps if gap.state != "absent" or self.known), None)

    @property
    def flat_runs(self) -> list[RunDisk]:
        """The runs in which orders were accepted and use did not grow."""
        written = [run for run in self.runs if run.accepted and not run.filled]
        return [run for run in written if run.growth_bytes is not None and run.growth_bytes <= 0]

    @property
    def fills_in_sight(self) -> bool:
        return bool(self.fills_in_run_number and self.fills_in_run_number <= MANY_RUNS)

    @property
    def nearly_full(self) -> bool:
        return bool(self.fills_in_run_number and self.fills_in_run_number - len(self.runs) <= _FEW_RUNS_LEFT)

    @property
    def opened_above_usable(self) -> list[RunDisk]:
        """The runs that began with more in use than the volume is said to hold."""
        usable = self.usable_bytes
        return [run for run in self.runs if usable and run.before_bytes and run.before_bytes > usable]

    @property
    def unit_is_unlikely(self) -> bool:
        """du states no unit, and the cost suggests that it was not KiB."""
        cost, (least, most) = self.bytes_per_order, _LIKELY_BYTES
        return bool(self.volume.basis == "du" and cost and not least < cost < most)


@once
def figures(measured: Measurements) -> DiskResult:
    """Bytes per order = Σ growth ÷ Σ accepted, without a run in which the volume filled or use shrank."""
    runs, volume, rows = runs_table(measured), measured.volume, [run.disk for run in measured.runs]
    counted = _counted(runs[_FIGURES], np.array([row.filled for row in rows]))
    cost, costs = _ratio(counted, "growth_bytes", "accepted"), counted["bytes_per_order"].dropna()
    cost_range = (float(costs.min()), float(costs.max())) if len(costs) > 1 else None
    closed = runs[_FIGURES].dropna(subset=["bytes_per_order", "disk_late_bytes"])

    usable, fixed, per_run = volume.usable_bytes, rows[0].before_bytes, _orders_per_run(runs)
    filled = next((row.id for row in rows if row.filled), None)
    room = max(0.0, usable - fixed) if usable and fixed is not None else None
    accepted_until_full = known(runs["accepted"].loc[:filled].sum(skipna=False)) if filled else None
    # At the mean cost, then at the dearest and the cheapest.
    outlook = [price for price in (cost, *reversed(cost_range or ())) if price]
    fit = [
        runs_that_fit(usable, fixed, price, per_run) for price in outlook if usable and per_run and fixed is not None
    ]
    fills_in = [
        run_that_fills(len(rows), runs_that_fit(usable, used, price, per_run))
        for price in outlook
        if usable and per_run and filled is None and (used := _used_at_end(rows, price)) is not None
    ]
    return DiskResult(
        unit=measured.unit,
        engine=measured.session.engine,
        volume=volume,
        known=any(row.growth_bytes is not None for row in rows),
        runs=tuple(rows),
        bytes_per_order=cost,
        bytes_per_order_range=cost_range,
        bytes_per_order_until_full=room / accepted_until_full if room and accepted_until_full else None,
        binlog_share=_ratio(counted, "binlog_growth_bytes", "growth_bytes"),
        closed_runs=len(closed),
        late_share=_ratio(closed, "disk_late_bytes", "growth_bytes"),
        log_files=log_files(measured.session),
        fixed_bytes=fixed,
        usable_bytes=usable,
        orders_per_run=per_run,
        orders_that_fit=float(floor(room / cost)) if room is not None and cost else None,
        runs_that_fit=fit[0] if fit else None,
        runs_that_fit_range=(fit[1], fit[2]) if fit[1:] else None,
        used_at_end_bytes=_used_at_end(rows, cost) if cost else None,
        filled_in_run=filled,
        fills_in_run_number=fills_in[0] if fills_in else None,
        fills_in_run_range=(fills_in[1], fills_in[2]) if fills_in[1:] else None,
        filling=_filling(measured),
    )


def _filling(measured: Measurements) -> Filling | None:
    fault = next((fault for fault in measured.faults if fault.kind == "disk_full"), None)
    if not fault:
        return None
    filled = next((run.evidence for run in measured.runs if run.disk.filled), None)
    places = {fault.place(run.evidence) for run in measured.runs}
    if "inside" in places or (not filled and "maybe" in places):
        return Filling(fault, "inside")
    return Filling(fault, (fault.place(filled) or "maybe") if filled else "no_run")


def _counted(runs: pd.DataFrame, filled: Flags) -> pd.DataFrame:
    """A flat run's writes show in a later reading, if one grew. Where most are flat, the readings are too coarse."""
    grew = runs["bytes_per_order"].notna()
    flat = runs["growth_bytes"].eq(0) & runs["accepted"].gt(0) & ~filled
    if not grew.any() or flat.sum() > grew.sum():
        return runs.head(0)
    return runs[grew | flat].loc[: runs["bytes_per_order"].last_valid_index()]


def _ratio(runs: pd.DataFrame, part: str, whole: str) -> float | None:
    """Σ part ÷ Σ whole, over the runs that know the part."""
    total = runs[whole][runs[part].notna()].sum()
    return float(runs[part].sum() / total) if total else None


def _orders_per_run(runs: pd.DataFrame) -> float | None:
    """The usual size of a run that is no warm-up, or failing those, of any."""
    sizes = runs["planned"].where(runs["planned"] > 0, runs["iterations"])
    usual = sizes[sizes.gt(0) & runs["role"].ne("warmup")].tolist() or sizes[sizes > 0].tolist()
    return median_high(usual) if usual else None


def _used_at_end(rows: Sequence[RunDisk], bytes_per_order: float) -> float | None:
    orders_since = 0.0
    for row in reversed(rows):
        if row.after_bytes is not None:
            return row.after_bytes + orders_since * bytes_per_order
        if row.accepted is None:
            return None
        orders_since += row.accepted
        if row.before_bytes is not None:
            return row.before_bytes + orders_since * bytes_per_order
    return None


def rounded_down(runs: float) -> float:
    """Runs as they may be quoted: 5.66 may read as 5.7, but 5.97 must not read as 6.0, nor 454.7 as 455."""
    if runs > MANY_RUNS:
        return floor(runs / MANY_RUNS) * MANY_RUNS
    return floor(runs) if runs >= 10 else min(runs, floor(runs) + 0.9)
