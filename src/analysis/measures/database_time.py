"""Where a run's time in the database went: into statements, lock waits, commits, or an open transaction's pauses."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.measures.differences import watched_span_s
from analysis.measures.growth import series_for
from analysis.measures.statements import Statement
from analysis.readers.databases.engine import Neutral
from analysis.readers.databases.statements import is_commit
from analysis.session.model import Run, Series


class DatabaseTime(NamedTuple):
    """Milliseconds summed over all sessions and the whole run. The parts do not overlap, and None is unmeasured."""

    statements_ms: float | None = None
    """Less the lock waits where those are known. Otherwise it includes them."""
    locks_ms: float | None = None
    commits_ms: float | None = None
    idle_in_transaction_ms: float | None = None
    sampled: frozenset[str] = frozenset()
    """The fields that are estimated from lists of sessions. The others are counted by the database."""
    sighting_ms: float | None = None
    """What one session seen in one list stands for: an estimate is no finer than this, and 0 means less."""


class Sessions(NamedTuple):
    """Sessions seen, summed over `lists` lists, by database and state."""

    lists: int
    states: Mapping[str, Counter[str]]


def _during_load(run: Run) -> Run:
    """The run without the lists of sessions taken before or after its load. A wrong clock leaves none, and then all."""
    start_s, end_s = run.load_span_s or (0, 0)
    inside = tuple(sample for sample in run.threads if sample.time is not None and start_s <= sample.time <= end_s)
    return replace(run, threads=inside) if inside else run


def sampled_sessions(run: Run) -> Sessions | None:
    """From the run's lists of sessions, else from an exporter's counts during the load."""
    metric, states = run.engine.metric("db.threads"), defaultdict[str, Counter[str]](Counter)
    if run.threads:
        for sample in run.threads:
            if sample.metric == metric and isinstance(sample.value, float):
                states[sample.labels.get("db", "")][sample.labels.get("state", "")] += round(sample.value)
        lists = sum(sample.metric == run.engine.metric("db.threads_seen") for sample in run.threads)
        return Sessions(lists, states)
    return _exported_sessions(run, series_for(run, metric))


def _exported_sessions(run: Run, exported: Sequence[Series]) -> Sessions | None:
    """A series exists only while some session has its labels, so every scrape is a list, whichever series it has."""
    engine, states = run.engine, defaultdict[str, Counter[str]](Counter)
    points = {series: series.between(*watched_span_s(run)) for series in exported}
    # Prometheus drops an empty label, so where any series names a wait, one that names none is not waiting.
    names_waits = any(dict(series.labels).get("wait_event") for series in exported)
    for series, own in points.items():
        database, state = dict(series.labels).get("datname", ""), dict(series.labels).get("state", "")
        if seen := round(sum(count for _, count in own)):
            state = "active" if names_waits and state == engine.blind_state else state
            states[database][state] += seen - (len(own) if _counts_the_exporter(run, series, exported) else 0)
    lists = len({time_s for own in points.values() for time_s, _ in own})
    return Sessions(lists, states) if lists else None


def _counts_the_exporter(run: Run, series: Series, exported: Sequence[Series]) -> bool:
    """Older exporters count their own query. It is at work in every scrape, under a user that never waits."""

    def is_executing(other: Series) -> bool:
        state = dict(other.labels).get("state", "")
        return state != run.engine.idle_state and run.engine.wait_of(state) == "executing"

    def client(other: Series) -> tuple[str, str]:
        return dict(other.labels).get("usename", ""), dict(other.labels).get("application_name", "")

    if not (is_executing(series) and all(series.values)):
        return False
    alongside = [other for other in exported if other.source == series.source]
    also_waits = any(client(series)) and any(
        client(other) == client(series) and not is_executing(other) for other in alongside
    )
    return not also_waits and len(series.times_s) >= max(len(other.times_s) for other in alongside)


def split_time(run: Run, grown: Mapping[Neutral, float], statements: Sequence[Statement] | None) -> DatabaseTime:
    """Each part from the database's own timers where it has them, else from the sessions seen.

    By Little's law, 3 sessions in a state on average through a load of 20 s spent 60 s in it.
    """
    sessions = sampled_sessions(_during_load(run))
    engine, seen = run.engine, _seen(run, sessions)
    each_ms = run.window.length_s * 1000 / sessions.lists if run.window and sessions and sessions.lists else None
    by_samples = {state: count * each_ms for state, count in seen.items()} if each_ms else {}
    running_ms, commits_ms = None, None
    if statements is not None:
        running_ms = sum(statement.time_ms for statement in statements if not is_commit(statement.text))
        # A statement that commits by itself has the commit in its own time.
        commits = [statement.time_ms for statement in statements if is_commit(statement.text)]
        commits_ms = sum(commits) if commits and engine.times_commits else None
    counted = {
        "locks_ms": grown.get("db.lock_wait_ms"),
        "commits_ms": commits_ms,
        "idle_in_transaction_ms": grown.get("db.idle_in_transaction_ms"),
    }
    estimated = {
        "locks_ms": by_samples.get("lock"),
        "commits_ms": by_samples.get("commit") if statements is None or not engine.times_commits else None,
        "idle_in_transaction_ms": by_samples.get("idle"),
    }
    if running_ms is not None and estimated["commits_ms"] and grown.get("db.active_ms", 0) > running_ms:
        # A few sightings overshoot easily, and commits fit in the active time that no statement took.
        estimated["commits_ms"] = min(estimated["commits_ms"], grown["db.active_ms"] - running_ms)
    if running_ms is None and "db.active_ms" in grown:
        running_ms = grown["db.active_ms"] - min(grown["db.active_ms"], estimated["commits_ms"] or 0)
    in_statements = seen["executing"] + seen["lock"]
    if running_ms is not None and "lock" in seen and in_statements:
        estimated["locks_ms"] = running_ms * seen["lock"] / in_statements
    parts = {name: estimated[name] if value is None else value for name, value in counted.items()}
    sampled = {name for name, value in parts.items() if value is not None and counted[name] is None}
    if running_ms is None and each_ms:
        running_ms = in_statements * each_ms
        sampled.add("statements_ms")
    if running_ms is not None and (locks_ms := parts["locks_ms"]) is not None:
        running_ms = max(0.0, running_ms - locks_ms)
    return DatabaseTime(running_ms, **parts, sampled=frozenset(sampled), sighting_ms=each_ms)


def _seen(run: Run, sessions: Sessions | None) -> Counter[str]:
    """Sessions by what they waited for. A wait that the lists cannot show is no key."""
    engine = run.engine
    states = [item for own in sessions.states.values() for item in own.items()] if sessions else []
    seen = Counter({"executing": 0, "lock": 0, "commit": 0} | ({"idle": 0} if engine.idle_state else {}))
    for state, count in states:
        seen["idle" if state == engine.idle_state else engine.wait_of(state)] += count
    if any(engine.hides_locks(state) for state, _ in states):
        seen["executing"] += seen.pop("lock")
        if not engine.times_commits:
            seen["executing"] += seen.pop("commit")
    return seen
