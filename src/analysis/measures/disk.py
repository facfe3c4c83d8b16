"""What each run added to the volume."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose

from analysis.gap import Gap
from analysis.measures.differences import sides, values_of
from analysis.measures.faults import FULL, Fault
from analysis.measures.load import RunLoad, RunVerdict
from analysis.measures.volume import Use, Volume, missing_reading
from analysis.readers.databases.engine import Engine
from analysis.session.model import Run, Session, Snapshot

_OTHER_LOAD = 0.25
"""Of a run's orders, more than its queues would still be counting after its closing scrape."""
_OTHER_ACQUISITIONS = 0.9
"""Draining queues borrow connections too, so of those it takes about a whole run's worth."""
_SAME_COUNT = 0.01  # setup may add a few orders of its own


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


def measure_growth(
    session: Session, loads: Sequence[RunLoad], volume: Volume, faults: Sequence[Fault]
) -> list[RunDisk]:
    """A row for each run. Readings that pass the usable size show a filling that nothing else recorded."""
    runs = session.runs
    openings = [use.before_bytes for run in runs if (use := volume.use[run.id]).before_bytes is not None]
    # An order guessed from names is trusted only if the readings rise in that order.
    in_order = session.order_is_known or openings == sorted(openings)
    full = _runs_that_filled(session, faults)
    rows: list[RunDisk] = []
    for run, load, following in zip(runs, loads, [*runs[1:], None], strict=True):
        if not (following and in_order and run.next_is_adjacent) or _other_load_between(run, following, load.accepted):
            following = None
        use = volume.use[run.id]
        ends = [use.after_bytes, volume.use[following.id].before_bytes if following else None]
        end = max((value for value in ends if value is not None), default=None)
        usable, start = volume.usable_bytes, use.before_bytes
        crossed = bool(usable and start is not None and end is not None and start < usable * FULL <= end)
        rows.append(_row(run, load, use, end, following, run.id in full or (crossed and not full)))
    return rows


def _other_load_between(run: Run, following: Run, accepted: float | None) -> bool:
    """A run that was not kept shows in a counter that follows the orders: it grew between the two runs as well."""
    steps = list(_counter_steps(run, following))
    by_orders = [pause for _, own, pause in steps if accepted and isclose(own, accepted, rel_tol=_SAME_COUNT)]
    if by_orders and accepted:
        return min(by_orders) > _OTHER_LOAD * accepted
    return any(metric == "pool.hold_count" and pause > _OTHER_ACQUISITIONS * own > 0 for metric, own, pause in steps)


def _counter_steps(run: Run, following: Run) -> Iterator[tuple[str, float, float]]:
    """Each counter, its growth in the run, and its growth in the pause after it."""
    for family in ("scrape", "status"):
        own, opening = run.pair(family), following.pair(family).before
        for metric in own.after.values if own.before and own.after and opening else ():
            if metric.endswith("_total") or metric in ("pool.hold_count", run.engine.metric("db.commits")):
                before, after, later = (
                    sum(values_of(side, metric).values()) for side in (own.before, own.after, opening)
                )
                yield metric, after - before, later - after


def _runs_that_filled(session: Session, faults: Sequence[Fault]) -> set[str]:
    """A run lasts until the next one starts, since its queues keep writing. The last lasts for `max_drain`."""
    drain_s = session.manifest.rules.max_drain_s
    fills = [fault for fault in faults if fault.kind == "disk_full"]
    filled = {fault.run for fault in fills if fault.run}
    for run in session.runs:
        if run.started_s is not None:
            until_s = run.quiet_until_s
            if run is session.runs[-1]:
                until_s = min(until_s, (run.ended_s or run.started_s) + drain_s)
            if any(fault.latest_s is not None and run.started_s <= fault.latest_s < until_s for fault in fills):
                filled.add(run.id)
    return filled


def _row(run: Run, load: RunLoad, use: Use, end: float | None, following: Run | None, filled: bool) -> RunDisk:
    growth = end - use.before_bytes if end is not None and use.before_bytes is not None else None
    gaps = {"*": missing_reading(run)}
    if growth is not None:
        gaps["bytes_per_order"] = (
            Gap("void", "the volume filled, so its growth was cut off") if filled
            else Gap("void", "use did not grow, which says nothing of what was written") if growth <= 0
            else Gap("absent", "nothing is known to have been accepted")
        )  # fmt: skip
    binlogs = run.pair("binlogs")
    own = sides(binlogs, f"listing of {run.engine.write_log.listing}")
    written = own if isinstance(own, Gap) else _log_written(run.engine, *own)
    if isinstance(written, Gap):
        gaps["binlog_bytes"] = written
    last = binlogs.after if end == use.after_bytes else following and following.pair("binlogs").before
    stays = not run.engine.write_log.recycled
    in_span = _log_written(run.engine, binlogs.before, last) if stays and binlogs.before and last else None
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


def _log_written(engine: Engine, before: Snapshot, after: Snapshot) -> float | Gap:
    """The bytes added to the write log. Subtracted file by file, because a purge makes totals misleading."""
    sources, log = before.sources + after.sources, engine.write_log
    for metric in (engine.metric("db.log_file_bytes"), engine.metric("db.log_bytes")):
        old, new = (
            {dict(labels).get("file", ""): size for labels, size in values_of(side, metric).items()}
            for side in (before, after)
        )
        if old and new:
            if max(old) not in new or any(size < old.get(name, 0) for name, size in new.items()):
                return Gap("void", f"the {log.name} in use was purged or reset between the listings", sources)
            return sum(size - old.get(name, 0) for name, size in new.items())
    return Gap("absent", f"a listing of {log.listing} has no files", sources)
