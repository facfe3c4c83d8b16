"""pg_stat_activity, whole or already grouped with a count. Statements are looked at but never kept."""

from collections import Counter
from collections.abc import Mapping

from analysis.readers.databases.postgres.psql import Record, ResultSet, result_sets
from analysis.readers.databases.statements import is_commit, is_observer
from analysis.readers.output import Output, about, cut_short, sample
from analysis.readers.sample import Reading
from analysis.readers.topics import THREADS

FORMAT = "postgres-activity"
IDLE_IN_TRANSACTION = "idle in transaction"
WAIT_UNKNOWN = "active, wait not saved"

_SIGNS = {"wait_event_type", "wait_event", "backend_type", "datname", "query_start", "xact_start", "usename"}


@about(THREADS)
def read(output: Output) -> list[Reading]:
    results = result_sets(output, _SIGNS)
    lists = [result for result in results if "state" in result.columns and not _SIGNS.isdisjoint(result.columns)]
    if not all(result.whole for result in lists):
        return cut_short(FORMAT, "the list of sessions stops in the middle of a row; save it with psql --csv")
    return [_reading(result) for result in lists]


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


def _reading(result: ResultSet) -> Reading:
    counts = result.numbers("count") if "count" in result.columns else [1.0] * len(result.records)
    if None in counts:
        return cut_short(FORMAT, "a state has no count; save the list of sessions again")[0]
    sessions: Counter[tuple[str, str]] = Counter()
    for record, count in zip(result.records, counts, strict=True):
        if count and (state := state_of(record)):
            sessions[record.get("datname", ""), state] += round(count)
    if any(map(_is_masked, result.records)):
        problem = "hides what other users' sessions do; save it as a member of pg_read_all_stats"
        return Reading(FORMAT, problem=problem)
    samples = [sample("postgres.sessions", count, db=db, state=state) for (db, state), count in sessions.items()]
    # So that a list with nobody at work still shows.
    return Reading(FORMAT, (*samples, sample("postgres.sessions_seen", sum(filter(None, counts)))))


def _is_masked(session: Record) -> bool:
    return bool(session.get("datname")) and session.get("query") == "<insufficient privilege>"
