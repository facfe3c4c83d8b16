"""PostgreSQL's facts.

Its counters become `postgres.status.<column>` with the label `datname`, whether psql or postgres_exporter gave them.
"""

import re
from collections.abc import Mapping

from analysis.readers.databases.engine import Engine, Terms, Wait, WriteLog
from analysis.readers.databases.postgres import activity, statements, status
from analysis.readers.databases.statements import CALLS, TIME_MS
from analysis.readers.parsing.sql import without_literals
from analysis.readers.sample import Renaming

# Theirs: (ours, factor to our unit)
_RENAMED = {
    "pg_stat_database_active_time_seconds_total": (status.PREFIX + "active_time", 1000),
    "pg_database_size_bytes": (status.PREFIX + "pg_database_size", 1),
    "pg_postmaster_start_time_seconds": (status.PREFIX + "start_time", 1),
    "pg_stat_statements_calls_total": (CALLS, 1),
    "pg_stat_statements_seconds_total": (TIME_MS, 1000),
}
# From older exporters and people's own queries. They are read, but `pull` does not ask for them.
_UNOFFICIAL = {
    "pg_postmaster_uptime_seconds": (status.PREFIX + "uptime", 1),
    "pg_xlog_position_bytes": (status.WAL_BYTES, 1),
    "pg_stat_wal_wal_bytes": (status.WAL_BYTES, 1),
}


def _rename(metric: str, labels: Mapping[str, str], _format: str) -> Renaming | None:
    if metric == "pg_stat_activity_count":
        # Prometheus drops an empty label. An exporter that gives a backend's type gives its wait too.
        state = activity.state_of({"wait_event": "", **labels} if "backend_type" in labels else labels)
        return Renaming("postgres.sessions", {**labels, "state": state}) if state else None
    if metric == "pg_stat_statements_query_id":
        named = {"queryid": labels.get("queryid", ""), "text": without_literals(labels.get("query", ""))}
        return Renaming("db.statement_text", named)
    ours, factor = _RENAMED.get(metric) or _UNOFFICIAL.get(metric) or (None, 1)
    return Renaming(ours, labels, factor) if ours else None


def _wait_of(state: str) -> Wait:
    if re.fullmatch(r"(?i)(?:\w+: )?(?:wal(?:write|sync)\w*|syncrep|committing)", state):
        return "commit"
    return "lock" if re.fullmatch(r"Lock(?::.*)?|transactionid|tuple|relation|advisory", state) else "executing"


POSTGRES = Engine(
    key="postgres",
    name="PostgreSQL",
    readers=(statements.read, activity.read, status.read),
    names={
        "db.commits": status.PREFIX + "xact_commit",
        "db.fsyncs": status.PREFIX + "wal_sync",
        "db.log_waits": status.PREFIX + "wal_buffers_full",
        "db.active_ms": status.PREFIX + "active_time",
        "db.idle_in_transaction_ms": status.PREFIX + "idle_in_transaction_time",
        "db.uptime_s": status.PREFIX + "uptime",
        "db.start_s": status.PREFIX + "start_time",
        "db.reset_s": status.PREFIX + "stats_reset",
        "db.size_bytes": status.PREFIX + "pg_database_size",
        "db.log_bytes": status.WAL_BYTES,
        "db.threads": "postgres.sessions",
        "db.threads_seen": "postgres.sessions_seen",
    },
    volume=r"(?i)postgres|pg_?data|pgsql",
    wait_of=_wait_of,
    idle_state=activity.IDLE_IN_TRANSACTION,
    blind_state=activity.WAIT_UNKNOWN,
    hides_locks=lambda state: state == activity.WAIT_UNKNOWN,
    times_commits=False,
    lag_s=10,
    rename=_rename,
    exporter_prefixes={"pg_stat_database_": status.PREFIX, "pg_settings_": "postgres.variable."},
    exported=(
        "pg_stat_database_xact_commit",
        "pg_stat_database_stats_reset",
        "pg_stat_database_active_time",
        "pg_stat_database_idle_in_transaction_time",
        "pg_stat_activity_count",
        "pg_stat_statements_query_id",
        *_RENAMED,
    ),
    write_log=WriteLog(name="WAL file", short_name="WAL", listing="pg_current_wal_insert_lsn()", recycled=True),
    terms=Terms(
        status="pg_stat_database",
        thread_list="pg_stat_activity",
        thread="backend",
        thread_sample="list of backends",
        schema="database",
        statement_list="pg_stat_statements",
        uptime="now()",
        reset="pg_stat_reset()",
        storage="PostgreSQL",
        buffer_pool="shared_buffers",
        log_buffer="wal_buffers",
        lock_tables="pg_locks",
        commits="PostgreSQL counts every transaction as a commit, even a lone read.",
    ),
)
