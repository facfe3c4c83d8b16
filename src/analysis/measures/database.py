"""What the database did in one run, and where its threads waited."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.database_time import DatabaseTime, Sessions, sampled_sessions, split_time
from analysis.measures.differences import sides, values_of
from analysis.measures.faults import Fault, void_by_restart
from analysis.measures.growth import Counters, Growth, growth
from analysis.measures.load import RunLoad, RunVerdict
from analysis.measures.requests import RunRequests
from analysis.measures.statements import Statement, measure_statements
from analysis.readers.databases.engine import Engine, Neutral, Wait
from analysis.readers.sample import Labels
from analysis.session.model import Run, instance_of

WAITS: tuple[Wait, ...] = ("commit", "lock", "executing")
_COUNTERS: tuple[Neutral, ...] = (
    "db.commits", "db.statements", "db.fsyncs", "db.lock_waits", "db.lock_wait_ms", "db.buffer_pool_waits",
    "db.log_waits", "db.uptime_s", "db.logged_commits", "db.active_ms", "db.idle_in_transaction_ms", "db.reset_s",
    "db.prepared_statements",
)  # fmt: skip
_COUNTED_BY: Mapping[str, Neutral] = {
    "row_lock_waits": "db.lock_waits",
    "row_lock_wait_ms": "db.lock_wait_ms",
    "buffer_pool_waits": "db.buffer_pool_waits",
}


@dataclass(frozen=True)
class RunDatabase:
    """Rates divide by `interval_s`, the time between the two readings, which is longer than the load."""

    id: str
    verdict: RunVerdict
    engine: str | None
    """The engine's key. None where the run has no evidence of a database."""
    interval_s: float | None
    commits_per_s: float | None
    commits_per_order: float | None
    statements_per_s: float | None
    statements_per_order: float | None
    fsyncs_per_s: float | None
    fsyncs_per_order: float | None
    row_lock_waits: float | None
    row_lock_wait_ms: float | None
    """The mean of one wait."""
    buffer_pool_waits: float | None
    log_waits: float | None
    states: Mapping[str, Mapping[str, int]] | None
    """Threads seen at work, summed over the process lists, by schema and state."""
    waits: Mapping[Wait, int] | None
    """The same threads by what they waited for, where the lists say."""
    time: DatabaseTime
    statements: tuple[Statement, ...] | None
    """The costliest first."""
    statements_lack: str
    """Why they are not all there, as a clause, or nothing."""
    waited_s: float | None
    """From the run's end to its closing reading."""
    may_lag: bool
    """Its closing reading came so soon after the load that the counters may lack the last of it."""
    sources: tuple[str, ...]
    gaps: Mapping[str, Gap] = field(repr=False)

    @property
    def measured(self) -> bool:
        return bool(self.sources) or self.states is not None or self.statements is not None


class _Work(NamedTuple):
    """The growth of one server's status counters."""

    grown: Mapping[Neutral, float]
    interval_s: float | None = None
    sources: tuple[str, ...] = ()


def measure_database(run: Run, load: RunLoad, faults: Sequence[Fault], requests: RunRequests) -> RunDatabase:
    """The run's rates and waits, from its two status readings or else from a series."""
    engine, terms = run.engine, run.engine.terms
    found = void_by_restart(run, "status", faults) or _busiest_server(run, faults)
    grown, interval_s, sources = _Work({}) if isinstance(found, Gap) else found
    lock_waits = grown.get("db.lock_waits")
    request_ms = requests.count * requests.mean_ms if requests.count and requests.mean_ms else None
    sessions, listed = sampled_sessions(run), measure_statements(run, faults, grown, request_ms)
    statements, lack = (None, "") if isinstance(listed, Gap) else listed
    if lack and not statements:
        statements, listed = None, Gap("absent", lack, run.pair("statements").sources)
    states, all_statements = _at_work(engine, sessions), None if lack else statements
    is_blind = any(engine.blind_state in seen for seen in (states or {}).values())
    closing = run.pair("status").after
    waited_s = closing.time_s - run.ended_s if closing and closing.time_s and run.ended_s else None
    if all_statements and "db.statements" not in grown:
        grown = {**grown, "db.statements": sum(statement.calls for statement in all_statements)}

    def per(counter: Neutral, divisor: float | None) -> float | None:
        return grown[counter] / divisor if counter in grown and divisor else None

    lacking = Gap("absent", f"it needs that status counter, {terms.uptime} and a count of what was accepted", sources)
    gaps = {
        "*": found if isinstance(found, Gap) else lacking,
        "states": Gap("absent", f"there is no {terms.thread_sample}. Save {terms.thread_list} during the load"),
    }
    for name, counter in _COUNTED_BY.items():
        if engine.lacks(counter):
            gaps[name] = Gap("absent", f"{engine.name} does not count it")
    if isinstance(listed, Gap):
        gaps["statements"] = listed
        if engine.lacks("db.statements"):
            gaps["statements_per_s"] = gaps["statements_per_order"] = listed
    if lock_waits == 0:
        gaps["row_lock_wait_ms"] = Gap("absent", "there were no waits to average", sources)
    shown = gaps["*"].sources or run.pair("status").sources or run.pair("statements").sources or sessions or statements
    return RunDatabase(
        id=run.id,
        verdict=load.verdict,
        engine=engine.key if shown else None,
        interval_s=interval_s,
        commits_per_s=per("db.commits", interval_s),
        commits_per_order=per("db.commits", load.accepted),
        statements_per_s=per("db.statements", interval_s),
        statements_per_order=per("db.statements", load.accepted),
        fsyncs_per_s=per("db.fsyncs", interval_s),
        fsyncs_per_order=per("db.fsyncs", load.accepted),
        row_lock_waits=lock_waits,
        row_lock_wait_ms=per("db.lock_wait_ms", lock_waits),
        buffer_pool_waits=grown.get("db.buffer_pool_waits"),
        log_waits=grown.get("db.log_waits"),
        states=states,
        waits=None if states is None or is_blind else threads_by_wait(engine, states.values()),
        time=split_time(run, grown, all_statements),
        statements=statements,
        statements_lack=lack,
        waited_s=waited_s,
        may_lag=bool(sources and engine.lag_s and waited_s is not None and waited_s < engine.lag_s),
        sources=sources,
        gaps=gaps,
    )


def _at_work(engine: Engine, sessions: Sessions | None) -> dict[str, dict[str, int]] | None:
    if sessions is None:
        return None
    return {
        schema: {state: count for state, count in seen.most_common() if state != engine.idle_state}
        for schema, seen in sorted(sessions.states.items())
    }


def threads_by_wait(engine: Engine, schemas: Iterable[Mapping[str, int]]) -> dict[Wait, int]:
    waits = dict.fromkeys(WAITS, 0)
    for states in schemas:
        for state, threads in states.items():
            waits[engine.wait_of(state)] += threads
    return waits


def _busiest_server(run: Run, faults: Sequence[Fault]) -> _Work | Gap:
    """The work of the server under test. It may be read twice, by a client and an exporter, and may have replicas."""
    terms, pair = run.engine.terms, run.pair("status")
    servers = set(pair.before.instances & pair.after.instances if pair.before and pair.after else ())
    servers |= {instance_of(series.labels) for name in _COUNTERS for series in run.series_of(run.engine.metric(name))}
    # Only counters of one server and one span of time can be divided by each other.
    alike: dict[tuple[Labels, float | None], dict[Neutral, Growth]] = defaultdict(dict)
    for server, counter in product(sorted(servers), _COUNTERS):
        found = _growth_of(run, faults, server, counter)
        if isinstance(found, Growth) and counter == "db.reset_s":
            if found.total(run.engine.metric(counter)):
                return Gap("void", f"the counters were reset during the run, as by {terms.reset}", found.sources)
        elif isinstance(found, Growth) and found.whole:
            alike[server, found.interval_s][counter] = found
        elif isinstance(found, Gap) and found.state == "void" and found.sources == pair.sources:
            return Gap("void", f"a status counter fell, as after {terms.reset} or a restart", pair.sources)
    if works := [_work(counters) for counters in alike.values() if counters.keys() != {"db.uptime_s"}]:
        return max(works, key=lambda work: (work.sources == pair.sources, *_activity(work.grown)))
    gap = sides(pair, terms.status)
    if pair.damaged or not isinstance(gap, Gap):
        gap = next(iter(pair.damaged.values()), Gap("absent", "the status readings have none of the counters"))
    return Gap("absent", f"{gap.reason}. {run.engine.collect}") if gap.state == "absent" else gap


def _growth_of(run: Run, faults: Sequence[Fault], server: Labels, counter: Neutral) -> Growth | Gap:
    metric = run.engine.metric(counter)
    opening = values_of(run.pair("status").before, metric)

    def left_out(found: Growth) -> Gap | None:
        """A database has its counters from the start, so one that the opening reading lacks was not zero."""
        lacking = found.basis == "readings" and not found.amounts[metric].keys() <= opening.keys()
        return Gap("absent", "the opening reading lacks it") if lacking else None

    wanted = Counters([metric], family="status", keep=lambda labels: instance_of(labels) == server)
    return growth(run, faults, wanted, left_out)


def _work(counters: Mapping[Neutral, Growth]) -> _Work:
    # Two scrape jobs may export one server's counter, so its series are not added up.
    grown = {
        counter: max(amount for series in found.amounts.values() for amount in series.values())
        for counter, found in counters.items()
    }
    if "db.commits" in grown and grown.get("db.logged_commits", 0) > 2 * grown["db.commits"]:
        # Most statements committed by themselves, which only the write log counts.
        grown["db.commits"] = grown["db.logged_commits"]
    first = next(iter(counters.values()))
    uptime_s = grown.get("db.uptime_s") if first.basis == "readings" else None
    sources = (source for found in counters.values() for source in found.sources)
    return _Work(grown, uptime_s or first.interval_s, tuple(dict.fromkeys(sources)))


def _activity(grown: Mapping[Neutral, float]) -> tuple[float, int, float]:
    return grown.get("db.commits", 0), len(grown), grown.get("db.statements", 0)
