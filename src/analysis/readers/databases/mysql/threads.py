"""Process lists, whole or already grouped by schema and state. Statements are looked at but never kept."""

import re
from collections import Counter
from itertools import groupby

from analysis.readers.databases.mysql.client import ResultSet, result_sets
from analysis.readers.output import Output, about, cut_short, sample, snapshots
from analysis.readers.parsing.cells import parse_count
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import THREADS

FORMAT = "mysql-processlist"

_COLUMNS = ["id", "user", "host", "db", "command", "time", "state", "info"]
_SIGNS = ("command", "state", "\tsleep\t", "\tquery\t", "waiting for ", "waiting on ", "executing", "1. row")
_AT_WORK = {"query", "execute", "prepare", "fetch", "killed"}
_SERVER_USERS = {"system user", "event_scheduler"}
_SAMPLING = re.compile(r"\s*(?:show|select)\b.{0,2000}?\bprocesslist\b", re.IGNORECASE)
_IDLE_STATE = re.compile(
    r"|null|sleep|suspending|waiting on empty queue|waiting for next activation|.*has (?:sent|read) all .*"
    r"|waiting for (?:master|source) to send event|waiting for an event from coordinator"
    r"|innodb (?:purge|shutdown).*"
)
_SAMPLING_STATES = ("executing", "filling schema table", "sending data", "init", "starting")

_Threads = Counter[tuple[str, str]]


@about(THREADS)
def read(output: Output) -> list[Reading]:
    announced = "processlist" in output.heading.lower().replace(" ", "")
    opening = output.text[:2000].lower()
    if not announced and (opening.startswith("variable_name") or not any(sign in opening for sign in _SIGNS)):
        return []
    readings = []
    for result in result_sets(output):
        rows = [row for row in result.rows if row]
        if rows:
            result = result._replace(rows=rows)
            readings += _full_lists(result, output) or _grouped_list(result, output, announced)
    return readings


def _full_lists(result: ResultSet, output: Output) -> list[Reading]:
    rows = result.rows
    start = next((i for i, row in enumerate(rows[:5]) if {"id", "user"} <= set(_names(row))), None)
    if start is not None:
        header, rows = _names(rows[start]), rows[start + 1 :]
        if "host" not in header and "command" not in header:
            return []
    elif len(rows[0]) > 5 and rows[0][0].isdecimal() and rows[0][5].isdecimal() and rows[0][4][:1].isalpha():
        header = _COLUMNS
    else:
        return []
    # Without Info, the sampling query cannot be told from work, but a narrower SELECT is still usable.
    stump = output.open_ended and (not rows or len(rows[-1]) < len(header) or header == _COLUMNS[:7])
    if not result.whole or stump or not rows or not {"command", "state"} <= set(header):
        return cut_short(FORMAT, "the process list stops in the middle; save it again")
    readings = []
    # The header may come again above each list.
    for _, listed in groupby(rows, key=lambda row: _names(row) == header):
        threads = (dict(zip(header, row, strict=False)) for row in listed)
        by_id = (
            (thread["id"], thread) for thread in threads if parse_count(thread.get("id", "")) and "command" in thread
        )
        readings += [_snapshot(list(found.values())) for found in snapshots(by_id)]
    return readings


def _snapshot(threads: list[dict[str, str]]) -> Reading:
    working = Counter(
        (_null_as_empty(thread.get("db", "")), _null_as_empty(thread.get("state", "")))
        for thread in threads
        if thread["command"].lower() in _AT_WORK
        and thread.get("user") not in _SERVER_USERS
        and not _SAMPLING.match(thread.get("info", ""))
    )
    return Reading(FORMAT, _samples(working, len(threads), Counter(thread["command"] for thread in threads)))


def _grouped_list(result: ResultSet, output: Output, announced: bool) -> list[Reading]:
    """`db, state, count`, which is also the order assumed where there is no header."""
    rows, names = result.rows, _names(result.rows[0])
    if "state" in names and len(names) <= 4 and ("db" in names or announced):
        header, rows = [name if name in ("db", "state", "command") else "count" for name in names], rows[1:]
    elif announced or any(re.match(r"(?i)waiting (?:for|on) |executing$", row[-2:][0]) for row in rows):
        header = ["db", "state", "count"]
    else:
        return []
    groups = [dict(zip(reversed(header), reversed(row), strict=False)) for row in rows]
    counted = [bool(re.fullmatch(r"\d{1,9}", group.get("count", ""))) and len(group) > 1 for group in groups]
    if not any(counted) or not all(counted[:-1]) or max(map(len, rows)) > len(header):
        return []
    if not counted[-1] or not result.whole:
        return cut_short(FORMAT, "a state has no count; save the process list again")
    working: _Threads = Counter()
    for group in groups:
        state = group.get("state", "")
        if not _IDLE_STATE.fullmatch(state.lower()) and group.get("command", "query").lower() in _AT_WORK:
            working[_null_as_empty(group.get("db", "")), state] += int(group["count"])
    # The query that took the sample sees itself, outside any schema.
    own = [key for state in _SAMPLING_STATES for key in working if (key[0], key[1].lower()) == ("", state)]
    samples = _samples(working - Counter(own[:1]), sum(int(group["count"]) for group in groups), Counter())
    return [Reading(FORMAT, samples, warnings=output.doubt_last_value("a state"))]


def _samples(working: _Threads, seen: int, commands: Counter[str]) -> tuple[Sample, ...]:
    return (
        *(sample("mysql.threads", count, db=db, state=state) for (db, state), count in working.items()),
        *(sample("mysql.threads_by_command", count, command=name) for name, count in commands.items()),
        # So that a list with nobody at work still shows.
        sample("mysql.threads_seen", seen),
    )


def _names(row: list[str]) -> list[str]:
    return [cell.lower().removeprefix("processlist_") for cell in row]


def _null_as_empty(cell: str) -> str:
    return "" if cell == "NULL" else cell
