"""What MySQL did in each run, where its threads waited, and what its settings mean for the disk."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from analysis.methods.differences import from_one_source, series_growth, sides, values_of
from analysis.methods.disk import DiskResult
from analysis.methods.faults import Fault, void_by_restart
from analysis.methods.finding import Chapter, Finding, about
from analysis.methods.run_load import RunLoad, RunVerdict
from analysis.phrases import counted, duration, listed, number, percent, runs_named, size, span
from analysis.session.model import Gap, Labels, Run, Session, Snapshot

WAITS = ("commit", "lock", "executing")
COLLECT = "Save SHOW GLOBAL STATUS before and after each run, and SHOW PROCESSLIST a few times during it"

_STATUS = "mysql.status."
_COUNTERS = (
    "com_commit", "questions", "innodb_data_fsyncs", "innodb_row_lock_waits", "innodb_row_lock_time",
    "innodb_buffer_pool_wait_free", "innodb_log_waits",
)  # fmt: skip
_NOTABLE_SHARE = 0.2


@dataclass(frozen=True)
class RunDatabase:
    """Rates divide by `interval_s`, the time between the two readings, which is longer than the load."""

    id: str
    verdict: RunVerdict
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
    waits: Mapping[str, int] | None
    """The same threads by what they waited for: one of `WAITS`."""
    sources: tuple[str, ...]
    gaps: Mapping[str, Gap] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class DatabaseResult(Chapter):
    runs: tuple[RunDatabase, ...]
    variables: Mapping[str, float | str | None]


def assess_database(
    session: Session, loads: Sequence[RunLoad], disk: DiskResult, faults: Sequence[Fault], warm: set[str]
) -> DatabaseResult:
    """By difference: Com_commit from 1,000 to 4,000 while Uptime goes from 100 to 120 is 150 commits a second."""
    rows = [_measure(run, load, faults) for run, load in zip(session.runs, loads, strict=True)]
    variables = {
        sample.metric.removeprefix("mysql.variable."): sample.value
        for _, sample in session.loose
        if sample.metric.startswith("mysql.variable.")
    }
    sound = [row for row, load in zip(rows, loads, strict=True) if row.id in warm and not load.faults]
    shown = [row for row in sound if row.sources or row.waits] or rows
    title, answer = _answer(shown)
    return DatabaseResult(
        known=any(row.sources or row.waits is not None for row in rows),
        title=title,
        answer=answer,
        notes=tuple(_valid_against_invalid(sound)),
        findings=(*_about_waits(rows), *_about_binlogs(session, variables, disk)),
        runs=tuple(rows),
        variables=variables,
    )


def wait_of(state: str) -> str:
    """What a thread in this process-list state is waiting for."""
    if re.search(r"(?i)commit|query end|semi-sync", state):
        return "commit"
    return "lock" if re.search(r"(?i)\block\b|^locked", state) else "executing"


def _measure(run: Run, load: RunLoad, faults: Sequence[Fault]) -> RunDatabase:
    found = void_by_restart(run, "status", faults) or _from_readings(run)
    if isinstance(found, Gap) and found.state == "absent":
        found = _from_series(run) or Gap("absent", f"{found.reason}. {COLLECT}")
    growth, interval_s, sources = ({}, None, ()) if isinstance(found, Gap) else found

    def per(counter: str, divisor: float | None) -> float | None:
        return growth[counter] / divisor if counter in growth and divisor else None

    gaps = {"*": found if isinstance(found, Gap) else Gap("absent", "the status readings lack it, or Uptime", sources)}
    gaps["states"] = Gap("absent", "there is no process list. Save SHOW PROCESSLIST a few times during the load")
    if growth.get("innodb_row_lock_waits") == 0:
        gaps["row_lock_wait_ms"] = Gap("void", "there were no waits to average", sources)
    states: dict[str, Counter[str]] = defaultdict(Counter)
    waits = dict.fromkeys(WAITS, 0)
    for sample in run.threads:
        if sample.metric == "mysql.threads" and isinstance(sample.value, float):
            states[sample.labels.get("db", "")][sample.labels.get("state", "")] += round(sample.value)
            waits[wait_of(sample.labels.get("state", ""))] += round(sample.value) if sample.labels.get("db") else 0
    return RunDatabase(
        id=run.id,
        verdict=load.verdict,
        interval_s=interval_s,
        commits_per_s=per("com_commit", interval_s),
        commits_per_order=per("com_commit", load.accepted),
        statements_per_s=per("questions", interval_s),
        statements_per_order=per("questions", load.accepted),
        fsyncs_per_s=per("innodb_data_fsyncs", interval_s),
        fsyncs_per_order=per("innodb_data_fsyncs", load.accepted),
        row_lock_waits=growth.get("innodb_row_lock_waits"),
        row_lock_wait_ms=per("innodb_row_lock_time", growth.get("innodb_row_lock_waits")),
        buffer_pool_waits=growth.get("innodb_buffer_pool_wait_free"),
        log_waits=growth.get("innodb_log_waits"),
        states={schema: dict(seen.most_common()) for schema, seen in sorted(states.items())} if run.threads else None,
        waits=waits if run.threads else None,
        sources=sources,
        gaps=gaps,
    )


_Growth = tuple[dict[str, float], float | None, tuple[str, ...]]


def _from_readings(run: Run) -> _Growth | Gap:
    bracket = run.bracket("status")
    pair = sides(bracket, "SHOW GLOBAL STATUS")
    if isinstance(pair, Gap):
        return pair
    by_server: dict[Labels, dict[str, float]] = defaultdict(dict)
    for counter in (*_COUNTERS, "uptime"):
        for server, amount in _growth(*pair, counter).items():
            by_server[server][counter] = amount
    # One server may be read twice, by the client and by its exporter; a replica is not the one under test.
    growth = max(by_server.values(), key=lambda one: (one.get("com_commit", 0), len(one)), default={})
    if not growth:
        return Gap("absent", "the status readings have none of the counters", bracket.sources)
    if min(growth.values()) < 0:
        return Gap("void", "a status counter fell, as after FLUSH STATUS or a restart", bracket.sources)
    before_s, after_s = (side.time_s for side in pair)
    by_clock_s = after_s - before_s if before_s is not None and after_s is not None else None
    return growth, growth.get("uptime") or by_clock_s or None, bracket.sources


def _growth(before: Snapshot, after: Snapshot, counter: str) -> dict[Labels, float]:
    old, new = values_of(before, _STATUS + counter), values_of(after, _STATUS + counter)
    return {server: new[server] - old[server] for server in old.keys() & new.keys()}


def _from_series(run: Run) -> _Growth | None:
    found = {
        counter: (growth, series.source)
        for counter in _COUNTERS
        for series in from_one_source(run.series_of(_STATUS + counter), run)[:1]
        if not isinstance(growth := series_growth(series, run), Gap) and growth.whole
    }
    if not found:
        return None
    first, source = next(iter(found.values()))
    alike = {counter: growth.amount for counter, (growth, _) in found.items() if growth.interval_s == first.interval_s}
    return alike, first.interval_s, (source,)


def _answer(rows: Sequence[RunDatabase]) -> tuple[str, str]:
    parts = []
    if commits := [row for row in rows if row.commits_per_s is not None]:
        each = [row.commits_per_order for row in commits if row.commits_per_order is not None]
        per_order = f", {span(each, 2)} for each order" if each else ""
        parts.append(f"MySQL made {span(row.commits_per_s or 0 for row in commits)} commits a second{per_order}")
    elif statements := [row.statements_per_s for row in rows if row.statements_per_s is not None]:
        parts.append(f"MySQL ran {span(statements)} statements a second")
    waits = _summed_waits(rows)
    if waits.total():
        wait, seen = waits.most_common(1)[0]
        doing = {"commit": "waiting for commit", "lock": "waiting for a lock", "executing": "executing"}[wait]
        parts.append(f"{seen} of {counted(waits.total(), 'thread')} seen at work in a schema were {doing}")
    if not parts:
        return "MySQL's work is unknown", f"MySQL's work was not measured. {COLLECT}."
    measured = [row.id for row in rows if row.sources or row.waits]
    return parts[0].split(", ")[0], f"In {runs_named(measured, 4)}, {'; '.join(parts)}."


def _summed_waits(rows: Sequence[RunDatabase]) -> Counter[str]:
    return sum((Counter(row.waits) for row in rows if row.waits), Counter[str]())


def _valid_against_invalid(rows: Sequence[RunDatabase]) -> Iterator[str]:
    """Commit waits dominate healthy runs too, so only a difference between the two says anything."""
    valid, invalid = ([row for row in rows if row.verdict == verdict] for verdict in ("valid", "invalid"))
    ours, theirs = _summed_waits(valid), _summed_waits(invalid)
    if ours.total() and theirs.total():
        shares = listed(f"{wait} {ours[wait]} against {theirs[wait]}" for wait in WAITS if ours[wait] or theirs[wait])
        apart = max(abs(ours[wait] / ours.total() - theirs[wait] / theirs.total()) for wait in WAITS)
        reading = (
            "That is too few to compare" if min(ours.total(), theirs.total()) < 20
            else "The mix differs, which is worth following up" if apart > _NOTABLE_SHARE
            else "The mix is alike, so it does not explain the invalid runs"
        )  # fmt: skip
        yield f"Threads seen in valid against invalid warm runs: {shares}. {reading}."
    elif ours.total() or theirs.total():
        yield (
            f"No {'invalid' if ours.total() else 'valid'} warm run shows a thread at work, so these waits explain no "
            "verdict: commit waits dominate healthy runs too. Sample the process list in every run."
        )
    for name, label in (("statements_per_order", "statements"), ("fsyncs_per_order", "fsyncs")):
        good, bad = ([value for row in side if (value := getattr(row, name)) is not None] for side in (valid, invalid))
        if good and bad:
            yield (
                f"An order took {number(fmean(good))} {label} in valid warm runs, and {number(fmean(bad))} in invalid "
                "ones."
            )
    if locked := [row for row in rows if row.row_lock_waits and row.row_lock_wait_ms is not None]:
        yield (
            f"In {runs_named(row.id for row in locked)}, {span(row.row_lock_waits or 0 for row in locked)} statements "
            f"waited for a row lock, {span(row.row_lock_wait_ms or 0 for row in locked)} ms on average."
        )


def _about_waits(rows: Sequence[RunDatabase]) -> Iterator[Finding]:
    for name, what, setting in (
        ("buffer_pool_waits", "a free page in the buffer pool", "innodb_buffer_pool_size"),
        ("log_waits", "room in the log buffer", "innodb_log_buffer_size"),
    ):
        if waited := [row for row in rows if getattr(row, name)]:
            ids, times = (
                [row.id for row in waited],
                counted(sum(getattr(row, name) for row in waited), "time"),
            )
            message = f"InnoDB waited {times} for {what} in {runs_named(ids)}. Try a larger {setting}."
            yield about(ids, name, "warning", message, (source for row in waited for source in row.sources))
    if locked := [
        row.id for row in rows if row.waits and row.waits["lock"] > max(4, _NOTABLE_SHARE * sum(row.waits.values()))
    ]:
        message = (
            f"Over {percent(_NOTABLE_SHARE)} of the threads seen in {runs_named(locked)} were waiting for a lock. "
            "Find what holds it, in performance_schema's lock tables, before enlarging the pool."
        )
        yield about(locked, "lock_waits", "warning", message)
    if void := [row for row in rows if not row.sources and row.gaps["*"].state == "void"]:
        ids = [row.id for row in void]
        message = f"MySQL's counters are void in {runs_named(ids)}: {void[0].gaps['*'].reason}."
        yield about(ids, "status_void", "info", message, void[0].gaps["*"].sources)


def binlog_expiry_s(variables: Mapping[str, float | str | None]) -> float | None:
    """How long binary logs are kept. Zero means for ever."""
    seconds, days = (variables.get(name) for name in ("binlog_expire_logs_seconds", "expire_logs_days"))
    if variables.get("binlog_expire_logs_auto_purge") == 0:
        return 0.0
    if isinstance(days, float) and not seconds:
        return days * 86400
    return seconds if isinstance(seconds, float) else None


def _about_binlogs(
    session: Session, variables: Mapping[str, float | str | None], disk: DiskResult
) -> Iterator[Finding]:
    if not variables.get("log_bin"):
        return
    expiry_s, limit = binlog_expiry_s(variables), variables.get("max_binlog_size")
    first_s, last_s = session.runs[0].started_s, session.runs[-1].ended_s
    length_s = last_s - first_s if first_s is not None and last_s is not None else 86400
    expires = expiry_s is not None and 0 < expiry_s < length_s
    facts = ["Binary logs are on"]
    if expiry_s is not None:
        kept = f"are kept for {duration(expiry_s)}" if expiry_s else "never expire"
        facts.append(f"{kept}, so {'some may be' if expires else 'none is'} purged within a session")
    rotation = ""
    if isinstance(limit, float):
        written = sum(run.binlog_growth_bytes or run.binlog_bytes or 0 for run in disk.runs)
        outcome = (
            ", more than the volume holds, so they never will" if disk.usable_bytes and limit > disk.usable_bytes
            else f", and this session wrote {size(written)}" if written
            else ""
        )  # fmt: skip
        rotation = f" They rotate at {size(limit)}{outcome}."
    message = (
        f"{' and '.join(facts)}.{rotation} A DELETE between runs writes more of them and frees "
        f"nothing{_deletes(session)}. Use TRUNCATE and PURGE BINARY LOGS, or budget for them."
    )
    sources = dict.fromkeys(source for source, sample in session.loose if sample.metric == "mysql.variable.log_bin")
    yield Finding(
        "binlogs_kept",
        "warning" if disk.filled_in_run and not expires else "info",
        message,
        None,
        tuple(sources),
    )


def _deletes(session: Session) -> str:
    between = [
        (earlier.bracket("status").after, later.bracket("status").before) for earlier, later in pairwise(session.runs)
    ]
    deletes = sum(max([0, *_growth(last, first, "com_delete").values()]) for last, first in between if last and first)
    return f" (this session ran {number(deletes)})" if deletes else ""
