"""MySQL's facts.

Its status and variables become `mysql.status.<name>` and `mysql.variable.<name>`, in lower case and with ON and OFF
as 1 and 0, whether the client or mysqld_exporter gave them.
"""

import re
from collections.abc import Mapping

from analysis.readers.databases.engine import Engine, Retention, Terms, Variables, Wait, WriteLog
from analysis.readers.databases.mysql import digests, status, threads
from analysis.readers.databases.statements import CALLS, TIME_MS
from analysis.readers.parsing.sql import without_literals
from analysis.readers.sample import Renaming

_FORMATS = {"mysql-status": "mysql.status.", "mysql-variables": "mysql.variable."}
# mysqld_exporter folds these prefixes into a label. Theirs: (MySQL's prefix, the label)
_FOLDED = {
    "commands_total": ("com_", "command"),
    "handlers_total": ("handler_", "handler"),
    "innodb_row_ops_total": ("innodb_rows_", "operation"),
    "connection_errors_total": ("connection_errors_", "error"),
    "buffer_pool_pages": ("innodb_buffer_pool_pages_", "state"),
    "buffer_pool_page_changes_total": ("innodb_buffer_pool_pages_", "operation"),
    "performance_schema_lost_total": ("performance_schema_", "instrumentation"),
}
_PULLED = (
    "uptime", "questions", "threads_running", "threads_connected", "innodb_row_lock_waits",
    "innodb_row_lock_time", "innodb_data_fsyncs", "innodb_os_log_fsyncs", "innodb_os_log_written",
    "innodb_log_waits", "innodb_buffer_pool_wait_free", "innodb_buffer_pool_reads",
    "innodb_buffer_pool_read_requests", "binlog_cache_use",
    'commands_total{command=~"commit|rollback|select|insert|update|delete|stmt_execute"}',
)  # fmt: skip
# Theirs: (ours, factor to our unit)
_DIGESTS = {
    "mysql_perf_schema_events_statements_total": (CALLS, 1),
    "mysql_perf_schema_events_statements_seconds_total": (TIME_MS, 1000),
}
_DAY_S = 86400


def _rename(metric: str, labels: Mapping[str, str], file_format: str) -> Renaming | None:
    if file_format in _FORMATS:
        return Renaming(_FORMATS[file_format] + metric.lower(), labels)
    kept = dict(labels)
    if metric in _DIGESTS:
        ours, factor = _DIGESTS[metric]
        kept["text"] = without_literals(kept.pop("digest_text", ""), quoted_names=False)
        return Renaming(ours, kept, factor)
    prefix, label = _FOLDED.get(metric.partition("mysql_global_status_")[2], ("", ""))
    return Renaming(f"mysql.status.{prefix}{kept.pop(label)}", kept) if label in labels else None


def _wait_of(state: str) -> Wait:
    """A wait for a row lock reads as executing."""
    if re.search(r"(?i)\block\b|^locked|table flush", state):
        return "lock"
    return "commit" if re.search(r"(?i)commit|query end|semi-sync", state) else "executing"


def _retention(variables: Variables) -> Retention:
    numbers = {name: value for name, value in variables.items() if isinstance(value, float)}
    expiry_s = numbers.get("binlog_expire_logs_seconds")
    if numbers.get("binlog_expire_logs_auto_purge") == 0:
        expiry_s = 0.0
    elif "expire_logs_days" in numbers and not expiry_s:
        expiry_s = numbers["expire_logs_days"] * _DAY_S
    # SHOW VARIABLES LIKE '%binlog%' gives the other settings without log_bin.
    on = bool(variables["log_bin"]) if "log_bin" in variables else None
    return Retention(on, expiry_s, numbers.get("max_binlog_size"))


MYSQL = Engine(
    key="mysql",
    name="MySQL",
    readers=(digests.read, threads.read, status.read_binary_logs, status.read),
    names={
        "db.commits": "mysql.status.com_commit",
        "db.logged_commits": "mysql.status.binlog_cache_use",
        "db.statements": "mysql.status.questions",
        "db.prepared_statements": "mysql.status.com_stmt_execute",
        "db.deletes": "mysql.status.com_delete",
        "db.fsyncs": "mysql.status.innodb_data_fsyncs",
        "db.lock_waits": "mysql.status.innodb_row_lock_waits",
        "db.lock_wait_ms": "mysql.status.innodb_row_lock_time",
        "db.buffer_pool_waits": "mysql.status.innodb_buffer_pool_wait_free",
        "db.log_waits": "mysql.status.innodb_log_waits",
        "db.uptime_s": "mysql.status.uptime",
        "db.log_bytes": "mysql.binlog_bytes",
        "db.log_file_bytes": "mysql.binlog_file_bytes",
        "db.threads_running": "mysql.status.threads_running",
        "db.threads": "mysql.threads",
        "db.threads_seen": "mysql.threads_seen",
    },
    volume=r"(?i)mysql|maria|percona",
    wait_of=_wait_of,
    timer_range_ms=2**64 / digests.PICOSECONDS_PER_MS,
    rename=_rename,
    exporter_prefixes={"mysql_global_status_": "mysql.status.", "mysql_global_variables_": "mysql.variable."},
    exported=(*(f"mysql_global_status_{name}" for name in _PULLED), *_DIGESTS),
    write_log=WriteLog(
        name="binary log",
        short_name="binlog",
        listing="SHOW BINARY LOGS",
        switch="`log_bin`",
        purge="PURGE BINARY LOGS",
        settings=("log_bin", "max_binlog_size", "binlog_expire_logs_seconds", "expire_logs_days"),
        retention=_retention,
        file_name=re.compile(r"(binlog|-bin)\.\d{6,}$"),
    ),
    terms=Terms(
        status="SHOW GLOBAL STATUS",
        thread_list="SHOW PROCESSLIST",
        statement_list="events_statements_summary_by_digest",
        list_whole="Save the whole list, and have the driver send statements as text (useServerPrepStmts=false).",
        uptime="Uptime",
        reset="FLUSH STATUS",
        storage="InnoDB",
        buffer_pool="innodb_buffer_pool_size",
        log_buffer="innodb_log_buffer_size",
        lock_tables="performance_schema's lock tables",
    ),
)
