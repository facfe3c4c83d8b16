"""pg_stat_activity, whole or already grouped with a count. Statements are looked at but never kept."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from analysis.readers.databases.postgres.psql import Record, ResultSet, result_sets
from analysis.readers.databases.statements import is_commit, is_observer
from analysis.readers.output import Output, about, cut_short, sample
from analysis.readers.parsing.clock import find_time
from analysis.readers.sample import Reading
from analysis.readers.topics import THREADS

FORMAT = "postgres-activity"
IDLE_IN_TRANSACTION = "idle in transaction"
WAIT_UNKNOWN = "active, wait not saved"

_SIGNS = {"wait_event_type", "wait_event", "backend_type", "datname", "query_start", "xact_start", "usename"}
_WATCH_TITLE = re.compile(r"^(.*\(every [\d.,]+s\))[ \t\r]*$", re.MULTILINE)
_CLOCK_COLUMN = re.compile(r"now|ts|time|sampled?(?:_\w+)?|\w*timestamp|(?:snapshot|captured|collected|taken)_\w+")
_ONE_MOMENT_S = 0.05
"""clock_timestamp() moves on from row to row of one list."""


@about(THREADS)
def read(output: Output) -> list[Reading]:
    lists = [
        (result, watched_s)
        for text, watched_s in _watched(output)
        for result in result_sets(replace(output, text=text), _SIGNS)
        if "state" in result.columns and not _SIGNS.isdisjoint(result.columns)
    ]
    if not all(result.whole for result, _ in lists):
        return cut_short(FORMAT, "the list of sessions stops in the middle of a row; save it with psql --csv")
    return [
        _reading(moment, time_s or watched_s)
        for result, watched_s in lists
        for moment, time_s in _moments(result, output)
    ]


def _watched(output: Output) -> Iterator[tuple[str, float | None]]:
    """The text under each title of psql's `\\watch`, with the time in it."""
    first, *rest = _WATCH_TITLE.split(output.text) if "(every " in output.text else [output.text]
    yield first, None
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        found = find_time(title.strip(), output.zone)
        yield text.lstrip("\r\n"), found[0] if found else None


def _moments(result: ResultSet, output: Output) -> list[tuple[ResultSet, float | None]]:
    """Lists that were appended to one table, told apart by a column with the time."""
    column = next(filter(_CLOCK_COLUMN.fullmatch, result.columns), "")
    # PostgreSQL writes a whole hour's offset as +09.
    stamps = {
        cell: find_time(re.sub(r"(:[\d.]+[+-]\d\d)$", r"\1:00", cell), output.zone)
        for cell in {record.get(column, "") for record in result.records}
    }
    moments: list[tuple[ResultSet, float | None]] = []
    latest_s = 0.0
    for record in result.records:
        if not (stamp := stamps[record.get(column, "")]):
            return [(result, None)]
        if abs(stamp[0] - latest_s) > _ONE_MOMENT_S:
            moments.append((result._replace(records=[]), latest_s := stamp[0]))
        moments[-1][0].records.append(record)
    return moments or [(result, None)]


def state_of(session: Mapping[str, str]) -> str | None:
    """What a client's session is doing, as its wait where it has one. None if it is idle or the server's own."""
    state = session.get("state", "").lower()
    if session.get("backend_type", "client backend") != "client backend":
        return None
    if state.startswith(IDLE_IN_TRANSACTION):
        return IDLE_IN_TRANSACTION
    if state != "active" or is_observer(session.get("query", "")):
        return None
    if "wait_event_type" not in session and "wait_event" not in session:
        return WAIT_UNKNOWN
    wait = ": ".join(filter(None, (session.get("wait_event_type"), session.get("wait_event"))))
    return wait or ("committing" if is_commit(session.get("query", "")) else "active")


def _reading(result: ResultSet, time_s: float | None) -> Reading:
    counts = result.numbers("count") if "count" in result.columns else [1.0] * len(result.records)
    if None in counts:
        return cut_short(FORMAT, "a state has no count; save the list of sessions again")[0]
    sessions: Counter[tuple[str, str, str]] = Counter()
    for record, count in zip(result.records, counts, strict=True):
        if count and (state := state_of(record)):
            sessions[record.get("datname", ""), state, record.get("application_name", "")] += round(count)
    if any(map(_is_masked, result.records)):
        problem = "hides what other users' sessions do; save it as a member of pg_read_all_stats"
        return Reading(FORMAT, problem=problem)
    samples = [
        sample("postgres.sessions", count, time_s, db=db, state=state, **({"application_name": name} if name else {}))
        for (db, state, name), count in sessions.items()
    ]
    # So that a list with nobody at work still shows.
    return Reading(FORMAT, (*samples, sample("postgres.sessions_seen", sum(filter(None, counts)), time_s)))


def _is_masked(session: Record) -> bool:
    return bool(session.get("datname")) and session.get("query") == "<insufficient privilege>"
