"""A database's running totals for each statement, with every literal taken out of its text."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from analysis.readers.output import sample
from analysis.readers.sample import Reading

CALLS, TIME_MS = "db.statement_calls", "db.statement_ms"
"""Both have the label `text`."""

_OBSERVER = re.compile(
    r"\b(?:pg_stat\w+|pg_settings|pg_locks|pg_database_size|pg_current_wal\w+|performance_schema|processlist"
    r"|events_statements_\w+|innodb_metrics)\b|^show (?:global|binary|master)\b"
    # One that was cut before it names its view.
    r"|^(?!.*\bfrom\b).*\b(?:wait_event\w*|backend_type|datname|usename)\b",
    re.IGNORECASE | re.DOTALL,
)
_COMMIT = re.compile(r"(?:commit|end)\b", re.IGNORECASE)


class Totals(NamedTuple):
    """One row of the database's list. None is a cell that is no number."""

    text: str
    calls: float | None
    time_ms: float | None


def is_observer(sql: str) -> bool:
    """Whether it reads the database's statistics, and so is no part of the load."""
    return bool(_OBSERVER.search(sql))


def is_commit(sql: str) -> bool:
    return bool(_COMMIT.match(sql))


def statements_reading(file_format: str, rows: Iterable[Totals], warnings: tuple[str, ...] = ()) -> Reading:
    """Rows with one text, such as those of two users, are added up."""
    calls: Counter[str] = Counter()
    times_ms: dict[str, float] = {}
    for text, count, time_ms in rows:
        if count is None or time_ms is None:
            problem = "is cut short or damaged: a statement has no count or no time; save the list again"
            return Reading(file_format, problem=problem)
        calls[text] += round(count)
        times_ms[text] = times_ms.get(text, 0.0) + time_ms
    samples = [
        # So that a list that was just reset still shows.
        sample("db.statements_listed", len(calls)),
        *(sample(CALLS, count, text=text) for text, count in calls.items()),
        *(sample(TIME_MS, time_ms, text=text) for text, time_ms in times_ms.items()),
    ]
    return Reading(file_format, tuple(samples), warnings=warnings)
