"""What the database did in each run, and where its threads waited."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from analysis.answers.database.binlogs import KeptLog, kept_log, retention_of
from analysis.measures.database import RunDatabase, threads_by_wait
from analysis.measures.runs import Measurements, once
from analysis.measures.statements import Statement
from analysis.measures.tabulation import runs_table
from analysis.noun import Noun
from analysis.readers.databases.engine import Engine, Retention, Wait

NOTABLE_SHARE = 0.2
"""A fifth is more than runs differ by, and more than sampling gets wrong."""
_FEW_THREADS = 4
"""So many can be caught behind one slow statement by chance."""
_MIN_SIGHTINGS = 20
"""A share that rests on fewer is off by over a fifth."""


class Work(NamedTuple):
    """Each run's known rates of one kind of work. `per_s` is empty where no run has one above zero."""

    kind: Literal["commits", "statements"]
    per_s: list[float]
    per_order: list[float]


class CommonestWait(NamedTuple):
    """`seen` of `threads` at work had this wait. Of several schemas, `schema` has the busiest and the same counts."""

    wait: Wait
    seen: int
    threads: int
    schema: tuple[str, int, int] | None


class RoomWaits(NamedTuple):
    """How often the server waited for room in one of its buffers."""

    kind: Literal["buffer_pool_waits", "log_waits"]
    times: float
    runs: list[RunDatabase]


class Costliest(NamedTuple):
    """The statements of the run that spent the most time in them. `lighter` has the first where it ran least often."""

    run: str
    statements: tuple[Statement, ...]
    share: float
    ms_per_order: float | None
    """Of them all together."""
    lighter: tuple[str, Statement] | None


class HiddenLocks(NamedTuple):
    """The share of a run's time in the database that threads listed as executing spent waiting for row locks."""

    run: str
    share: float


@dataclass(frozen=True, kw_only=True)
class DatabaseResult:
    unit: Noun
    engine: Engine
    runs: tuple[RunDatabase, ...]
    speaking: Sequence[RunDatabase]
    """The runs that the answer is about: the sound ones with evidence, or else all with evidence."""
    work: Work | None
    waits: Counter[Wait]
    """The threads seen at work in those runs."""
    commonest_wait: CommonestWait | None
    hidden_locks: HiddenLocks | None
    costliest: Costliest | None
    room_waits: tuple[RoomWaits, ...]
    held_up_by_locks: tuple[str, ...]
    read_early: tuple[str, ...]
    """Runs whose closing reading may lack the last of the load."""
    waited_s: list[float]
    """How long the closing readings that came late did so, which thins out the rates."""
    recycled_bytes_per_order: list[float]
    """What each run wrote to a write log that takes no lasting room."""
    retention: Retention
    kept_log: KeptLog | None


@once
def figures(measured: Measurements) -> DatabaseResult:
    """By difference: commits from 1,000 to 4,000 while the uptime goes from 100 s to 120 s are 150 a second."""
    engine = measured.session.engine
    rows = tuple(run.database for run in measured.runs)
    known = [row for row in rows if row.measured]
    sound = [run.database for run in measured.runs if run.sound and run.database.measured]
    speaking = sound or known
    table = runs_table(measured).loc[[row.id for row in speaking]]
    log_bytes = table["binlog_bytes"] / table["accepted"].where(table["accepted"] > 0)
    retention = retention_of(measured.session)
    return DatabaseResult(
        unit=measured.unit,
        engine=engine,
        runs=rows,
        speaking=speaking,
        waits=_summed_waits(speaking),
        work=_work(table),
        commonest_wait=_commonest_wait(engine, speaking),
        hidden_locks=max(_hidden_locks(engine, speaking), key=lambda locks: locks.share, default=None),
        costliest=_costliest(speaking, {run.id: run.load.accepted for run in measured.runs}),
        room_waits=tuple(_room_waits(rows)),
        held_up_by_locks=tuple(row.id for row in rows if row.waits and _is_held_up_by_locks(row.waits)),
        read_early=tuple(row.id for row in speaking if row.may_lag),
        waited_s=[
            row.waited_s
            for row in speaking
            if row.waited_s and row.interval_s and row.waited_s > NOTABLE_SHARE * row.interval_s
        ],
        recycled_bytes_per_order=log_bytes.dropna().tolist() if engine.write_log.recycled else [],
        retention=retention,
        kept_log=kept_log(measured, retention),
    )


def _summed_waits(rows: Iterable[RunDatabase]) -> Counter[Wait]:
    return sum((Counter(row.waits) for row in rows if row.waits), Counter[Wait]())


def _work(runs: pd.DataFrame) -> Work | None:
    """A count of commits may leave out statements that commit by themselves, so with none, statements say more."""
    for kind in ("commits", "statements"):
        per_s, per_order = (runs[f"database_{kind}_per_{unit}"].dropna().tolist() for unit in ("s", "order"))
        if any(per_s) or any(per_order):
            return Work(kind, per_s if any(per_s) else [], per_order)
    return None


def _commonest_wait(engine: Engine, rows: Sequence[RunDatabase]) -> CommonestWait | None:
    waits = _summed_waits(rows)
    if not waits:
        return None
    wait, seen = waits.most_common(1)[0]
    schemas: dict[str, Counter[Wait]] = defaultdict(Counter)
    for schema, states in (item for row in rows for item in (row.states or {}).items()):
        schemas[schema].update(threads_by_wait(engine, [states]))
    name, busiest = max(schemas.items(), key=lambda item: item[1].total())
    in_schema = (name, busiest[wait], busiest.total()) if name and len(schemas) > 1 else None
    return CommonestWait(wait, seen, waits.total(), in_schema)


def _hidden_locks(engine: Engine, rows: Sequence[RunDatabase]) -> Iterator[HiddenLocks]:
    for row in rows:
        running_ms, locks_ms, commits_ms, _, sampled, sighting_ms = row.time
        if not locks_ms or running_ms is None or "locks_ms" in sampled or "db.lock_wait_ms" not in engine.names:
            continue
        is_coarse = bool(sampled and sighting_ms and locks_ms < _MIN_SIGHTINGS * sighting_ms)
        share = locks_ms / sum(ms for ms in (locks_ms, running_ms, commits_ms) if ms is not None)
        if share > 0.5 and not is_coarse:
            yield HiddenLocks(row.id, share)


def _costliest(rows: Sequence[RunDatabase], accepted: Mapping[str, float | None]) -> Costliest | None:
    listed = {row.id: row.statements for row in rows if row.statements and row.statements[0].time_share}
    if not listed:
        return None
    total_ms, run = max((sum(statement.time_ms for statement in own), name) for name, own in listed.items())
    top, orders = listed[run][0], accepted[run]
    same = [(name, statement) for name, own in listed.items() for statement in own if statement.text == top.text]
    lighter = [each for each in same if each[1].calls < (1 - NOTABLE_SHARE) * top.calls]
    lightest = min(lighter, key=lambda each: each[1].calls, default=None)
    return Costliest(run, listed[run], top.time_ms / total_ms, total_ms / orders if orders else None, lightest)


def _room_waits(rows: Sequence[RunDatabase]) -> Iterator[RoomWaits]:
    for kind in ("buffer_pool_waits", "log_waits"):
        if waited := [row for row in rows if getattr(row, kind)]:
            yield RoomWaits(kind, sum(getattr(row, kind) for row in waited), waited)


def _is_held_up_by_locks(waits: Mapping[Wait, int]) -> bool:
    return waits["lock"] > max(_FEW_THREADS, NOTABLE_SHARE * sum(waits.values()))
