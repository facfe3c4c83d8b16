"""What the database did in each run, and where its threads waited."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from analysis.answers.database.binlogs import KeptLog, kept_log
from analysis.measures.database import RunDatabase, threads_by_wait
from analysis.measures.runs import Measurements, once
from analysis.measures.statements import Statement
from analysis.measures.tabulation import runs_table
from analysis.noun import Noun
from analysis.readers.databases.engine import Engine, Wait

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


class Waits(NamedTuple):
    """The threads that were seen at work, by what they waited for."""

    seen: Counter[Wait]
    busiest_schema: tuple[str, Counter[Wait]] | None
    """Where there were several."""

    @property
    def commonest(self) -> Wait:
        return self.seen.most_common(1)[0][0]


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
    waits: Waits | None
    hidden_locks: HiddenLocks | None
    costliest: Costliest | None
    held_up_by_locks: tuple[str, ...]
    waited_s: list[float]
    """How long the closing readings that came late did so, which thins out the rates."""
    recycled_bytes_per_order: list[float]
    """What each run wrote to a write log that takes no lasting room."""
    kept_log: KeptLog | None


@once
def figures(measured: Measurements) -> DatabaseResult:
    """By difference: commits from 1,000 to 4,000 while the uptime goes from 100 s to 120 s are 150 a second."""
    engine, known = measured.session.engine, [run for run in measured.runs if run.database.measured]
    runs = [run for run in known if run.sound] or known
    rows, speaking = tuple(run.database for run in measured.runs), [run.database for run in runs]
    table = runs_table(measured).loc[[run.id for run in runs]]
    log_bytes = table["binlog_bytes"] / table["accepted"].where(table["accepted"] > 0)
    return DatabaseResult(
        unit=measured.unit,
        engine=engine,
        runs=rows,
        speaking=speaking,
        work=_work(table),
        waits=_waits(engine, speaking),
        hidden_locks=max(_hidden_locks(engine, speaking), key=lambda locks: locks.share, default=None),
        costliest=_costliest(speaking, {run.id: run.load.accepted for run in runs}),
        held_up_by_locks=tuple(row.id for row in rows if row.waits and _is_held_up_by_locks(row.waits)),
        waited_s=[
            row.waited_s
            for row in speaking
            if row.waited_s and row.interval_s and row.waited_s > NOTABLE_SHARE * row.interval_s
        ],
        recycled_bytes_per_order=log_bytes.dropna().tolist() if engine.write_log.recycled else [],
        kept_log=kept_log(measured),
    )


def _work(runs: pd.DataFrame) -> Work | None:
    """A count of commits may leave out statements that commit by themselves, so with none, statements say more."""
    for kind in ("commits", "statements"):
        per_s, per_order = (runs[f"database_{kind}_per_{unit}"].dropna().tolist() for unit in ("s", "order"))
        if any(per_s) or any(per_order):
            return Work(kind, per_s if any(per_s) else [], per_order)
    return None


def _waits(engine: Engine, rows: Sequence[RunDatabase]) -> Waits | None:
    if not (seen := sum((Counter(row.waits) for row in rows if row.waits), Counter[Wait]())):
        return None
    schemas: dict[str, Counter[Wait]] = defaultdict(Counter)
    for schema, states in (item for row in rows for item in (row.states or {}).items()):
        schemas[schema].update(threads_by_wait(engine, [states]))
    name = max(schemas, key=lambda schema: schemas[schema].total())
    return Waits(seen, (name, schemas[name]) if name and len(schemas) > 1 else None)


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


def _is_held_up_by_locks(waits: Mapping[Wait, int]) -> bool:
    return waits["lock"] > max(_FEW_THREADS, NOTABLE_SHARE * sum(waits.values()))
