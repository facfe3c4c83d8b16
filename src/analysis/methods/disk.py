"""What does an order cost on disk, and how many runs fit?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor, isclose
from statistics import median_high

from analysis.methods import disk_words
from analysis.methods.differences import sides, values_of
from analysis.methods.faults import FULL, Fault
from analysis.methods.finding import Chapter
from analysis.methods.run_load import RunLoad, RunVerdict
from analysis.methods.volume import Use, Volume, missing_reading
from analysis.session.model import Gap, Run, Session, Snapshot

_OTHER_LOAD = 0.25


@dataclass(frozen=True)
class RunDisk:
    """A run's growth ends at its closing reading or the next run's opening one, whichever is larger."""

    id: str
    verdict: RunVerdict
    accepted: float | None
    before_bytes: float | None
    after_bytes: float | None
    """Where its growth ends."""
    growth_bytes: float | None
    late_bytes: float | None
    """The part of its growth that came after its closing reading."""
    bytes_per_order: float | None
    binlog_bytes: float | None
    """Between its own two listings."""
    binlog_growth_bytes: float | None
    """Over the same span as `growth_bytes`."""
    filled: bool
    sources: tuple[str, ...]
    gaps: Mapping[str, Gap] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class DiskResult(Chapter):
    runs: tuple[RunDisk, ...]
    basis: str | None
    bytes_per_order: float | None
    bytes_per_order_range: tuple[float, float] | None
    """The cheapest and the dearest run."""
    bytes_per_order_until_full: float | None
    """A lower bound, since writes stopped when the volume filled."""
    binlog_share: float | None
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


def runs_that_fit(usable_bytes: float, used_bytes: float, bytes_per_order: float, orders_per_run: float) -> float:
    """1,000 MB with 200 MB in use holds 8 runs of 10,000 orders at 10 kB each."""
    return max(0.0, usable_bytes - used_bytes) / (bytes_per_order * orders_per_run)


def bytes_needed(used_bytes: float, bytes_per_order: float, orders_per_run: float, runs: float) -> float:
    """The inverse of `runs_that_fit`."""
    return used_bytes + bytes_per_order * orders_per_run * runs


def assess_disk(session: Session, loads: Sequence[RunLoad], volume: Volume, faults: Sequence[Fault]) -> DiskResult:
    """Bytes per order = Σ growth ÷ Σ accepted, without a run in which the volume filled or use shrank."""
    fault = next((fault for fault in faults if fault.kind == "disk_full"), None)
    rows = _rows(session, loads, volume, faults)
    counted = _counted(rows)
    costs = [row.bytes_per_order for row in counted if row.bytes_per_order]
    cost = _total(counted, "growth_bytes") / _total(counted, "accepted") if counted else None
    cost_range = (min(costs), max(costs)) if len(costs) > 1 else None
    split = [row for row in counted if row.binlog_growth_bytes is not None]

    usable, fixed = volume.usable_bytes, rows[0].before_bytes
    planned = [load.planned for load in loads if load.planned and load.role != "warmup"]
    planned = planned or [load.planned for load in loads if load.planned]
    per_run = median_high(planned) if planned else None
    filled = next((index for index, row in enumerate(rows) if row.filled), None)
    room = max(0.0, usable - fixed) if usable and fixed is not None else None
    until_full = rows[: filled + 1] if filled is not None else []
    accepted_until_full = _total(until_full, "accepted") if all(row.accepted is not None for row in until_full) else 0

    def fit(bytes_per_order: float) -> float:
        return runs_that_fit(usable or 0, fixed or 0, bytes_per_order, per_run or 1)

    def fills_in(bytes_per_order: float) -> int:
        left = runs_that_fit(usable or 0, _used_at_end(rows, bytes_per_order) or 0, bytes_per_order, per_run or 1)
        return len(rows) + (floor(left) + 1 if left else 0)

    fits = room is not None and per_run is not None
    forecast = bool(usable and per_run and filled is None and cost and _used_at_end(rows, cost) is not None)
    result = DiskResult(
        known=any(row.growth_bytes is not None for row in rows),
        title="",
        answer="",
        runs=tuple(rows),
        basis=volume.basis,
        bytes_per_order=cost,
        bytes_per_order_range=cost_range,
        bytes_per_order_until_full=room / accepted_until_full if room and accepted_until_full else None,
        binlog_share=_total(split, "binlog_growth_bytes") / _total(split, "growth_bytes") if split else None,
        fixed_bytes=fixed,
        usable_bytes=usable,
        orders_per_run=per_run,
        orders_that_fit=float(floor(room / cost)) if room is not None and cost else None,
        runs_that_fit=fit(cost) if fits and cost else None,
        runs_that_fit_range=(fit(cost_range[1]), fit(cost_range[0])) if fits and cost_range else None,
        used_at_end_bytes=_used_at_end(rows, cost) if cost else None,
        filled_in_run=rows[filled].id if filled is not None else None,
        fills_in_run_number=fills_in(cost) if forecast and cost else None,
        fills_in_run_range=(fills_in(cost_range[1]), fills_in(cost_range[0])) if forecast and cost_range else None,
    )
    title, answer = disk_words.answer(result)
    findings = (*disk_words.findings(result, session, fault), *volume.findings)
    return replace(result, title=title, answer=answer, notes=tuple(disk_words.notes(result)), findings=findings)


def _counted(rows: Sequence[RunDisk]) -> list[RunDisk]:
    """A flat run's writes show in a later reading, if one grew. Where most are flat, the readings are too coarse."""
    grown = [row for row in rows if row.bytes_per_order]
    flat = [row for row in rows if row.growth_bytes == 0 and row.accepted and not row.filled]
    if len(flat) > len(grown) or not grown:
        return []
    return [row for row in rows[: rows.index(grown[-1]) + 1] if row in grown or row in flat]


def _other_load_between(run: Run, following: Run, accepted: float | None) -> bool:
    """A run that was not kept shows in a counter that follows the orders: it grew between the two runs as well."""
    verdicts = []
    for family in ("scrape", "status"):
        own, opening = run.bracket(family), following.bracket(family).before
        for metric in own.after.values if own.before and own.after and opening and accepted else ():
            if metric.endswith("_total") or metric in ("pool.hold_count", "mysql.status.com_commit"):
                before, after, later = (
                    sum(values_of(side, metric).values()) for side in (own.before, own.after, opening)
                )
                if accepted and isclose(after - before, accepted, rel_tol=0.01):
                    verdicts.append((1, later - after > _OTHER_LOAD * accepted))
                elif metric == "pool.hold_count" and after > before:
                    verdicts.append((0, later - after > 0.9 * (after - before)))
    surest = [grew for rank, grew in verdicts if rank == max(verdicts)[0]]
    return bool(surest) and all(surest)


def _total(rows: Sequence[RunDisk], name: str) -> float:
    return float(sum(getattr(row, name) for row in rows))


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


def _rows(session: Session, loads: Sequence[RunLoad], volume: Volume, faults: Sequence[Fault]) -> list[RunDisk]:
    runs = session.runs
    openings = [use.before_bytes for run in runs if (use := volume.use[run.id]).before_bytes is not None]
    # An order guessed from names is trusted only if the readings rise in that order.
    in_order = session.order_is_known or openings == sorted(openings)
    full = _runs_that_filled(session, faults)
    rows: list[RunDisk] = []
    for run, load, following in zip(runs, loads, [*runs[1:], None], strict=True):
        if following and not (
            in_order and run.next_is_adjacent and not _other_load_between(run, following, load.accepted)
        ):
            following = None
        use = volume.use[run.id]
        ends = [use.after_bytes, volume.use[following.id].before_bytes if following else None]
        end = max((value for value in ends if value is not None), default=None)
        limit = (volume.usable_bytes or 0) * FULL
        crossed = bool(limit and use.before_bytes is not None and use.before_bytes < limit <= (end or 0))
        rows.append(_row(run, load, use, end, following, run.id in full or (crossed and not full)))
    return rows


def _runs_that_filled(session: Session, faults: Sequence[Fault]) -> set[str]:
    """A run lasts until the next one starts, since its queues keep writing. The last lasts for `max_drain`."""
    drain_s = session.manifest.rules.max_drain_s
    return {
        run.id
        for run in session.runs
        for fault in faults
        if fault.kind == "disk_full"
        if fault.run == run.id
        or (
            None not in (fault.latest_s, run.started_s)
            and (run.started_s or 0) <= (fault.latest_s or 0) < run.quiet_until_s
            and (run is not session.runs[-1] or (fault.latest_s or 0) <= (run.ended_s or 0) + drain_s)
        )
    }


def _row(run: Run, load: RunLoad, use: Use, end: float | None, following: Run | None, filled: bool) -> RunDisk:
    growth = end - use.before_bytes if end is not None and use.before_bytes is not None else None
    gaps = {"*": missing_reading(run)}
    if growth is not None:
        gaps["bytes_per_order"] = (
            Gap("void", "the volume filled, so its growth was cut off") if filled
            else Gap("void", "use did not grow, which says nothing of what was written") if growth <= 0
            else Gap("absent", "it has no accepted orders to divide by")
        )  # fmt: skip
    binlogs = run.bracket("binlogs")
    own = sides(binlogs, "listing of SHOW BINARY LOGS")
    written = own if isinstance(own, Gap) else _binlog_written(*own)
    if isinstance(written, Gap):
        gaps["binlog_bytes"] = written
    last = binlogs.after if end == use.after_bytes else following and following.bracket("binlogs").before
    in_span = _binlog_written(binlogs.before, last) if binlogs.before and last else None
    return RunDisk(
        id=run.id,
        verdict=load.verdict,
        accepted=load.accepted,
        before_bytes=use.before_bytes,
        after_bytes=end,
        growth_bytes=growth,
        late_bytes=end - use.after_bytes if end is not None and use.after_bytes is not None else None,
        bytes_per_order=growth / load.accepted if growth and growth > 0 and load.accepted and not filled else None,
        binlog_bytes=None if isinstance(written, Gap) else written,
        binlog_growth_bytes=None if isinstance(in_span, Gap) else in_span,
        filled=filled,
        sources=use.sources,
        gaps=gaps,
    )


def _binlog_written(before: Snapshot, after: Snapshot) -> float | Gap:
    """Subtracted file by file, because a purge makes totals misleading."""
    sources = before.sources + after.sources
    for metric in ("mysql.binlog_file_bytes", "mysql.binlog_bytes"):
        old, new = (
            {dict(labels).get("file", ""): size for labels, size in values_of(side, metric).items()}
            for side in (before, after)
        )
        if old and new:
            if max(old) not in new or any(size < old.get(name, 0) for name, size in new.items()):
                return Gap("void", "the binary log in use was purged or reset between the listings", sources)
            return sum(size - old.get(name, 0) for name, size in new.items())
    return Gap("absent", "a listing of SHOW BINARY LOGS has no files", sources)
