"""PostgreSQL's counters, statements and sessions in one database, written as `psql --csv` writes them."""

import csv
import io
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from analysis.capture.credentials import secret
from analysis.capture.steps import StepError
from analysis.errors import InputError
from analysis.readers.parsing.sql import without_literals

_OUR_NAME = "loadbook"
_STATUS = """
    SELECT *, now(), pg_postmaster_start_time(), pg_database_size(datid),
        CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() END AS pg_current_wal_insert_lsn
    FROM pg_stat_database WHERE datname = current_database()"""
_STATEMENTS = """
    SELECT * FROM pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"""
_STATEMENT_COLUMNS = ("toplevel", "queryid", "calls", "total_exec_time", "total_time", "rows", "query")
_SESSIONS = f"""
    SELECT datname, state, wait_event_type, wait_event, count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND application_name <> '{_OUR_NAME}'
    GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"""
_VERSION = "SELECT setting FROM pg_settings WHERE name = 'server_version_num'"
_HAS_WAL_VIEW = 140000
_Rows = list[Sequence[Any]]


class Postgres:
    """One database on one connection, so that watching it takes a single slot of `max_connections`."""

    def __init__(self, url: str, timeout_s: float) -> None:
        secret(os.environ.get("PGPASSWORD", ""))
        self._login: dict[str, Any] = _parse(url) | {"application_name": _OUR_NAME, "connect_timeout": ceil(timeout_s)}
        host = self._login.get("host") or os.environ.get("PGHOST", "localhost")
        port = self._login.get("port") or os.environ.get("PGPORT", 5432)
        self.shown = f"{host}:{port}/{self._login['dbname']}"
        self._idle: list[psycopg.Connection[Any]] = []
        self._turn, self._timeout_s = threading.Lock(), timeout_s

    def status(self) -> str:
        text = _as_csv(self._rows(_STATUS))
        if int(self._rows(_VERSION)[1][0]) >= _HAS_WAL_VIEW:
            text += _as_csv(self._rows("SELECT * FROM pg_stat_wal"))
        return text

    def statements(self) -> str:
        """Without literals: PostgreSQL keeps those of a statement such as ALTER ROLE."""
        self.sees_all_sessions()
        header, *rows = self._rows(_STATEMENTS)
        places = [header.index(name) for name in _STATEMENT_COLUMNS if name in header]
        *figures, text = places
        kept = ([*(row[at] for at in figures), without_literals(row[text] or "")] for row in rows)
        return _as_csv([[header[at] for at in places], *kept])

    def sessions(self) -> str:
        """Sessions, grouped by the server, so that no SQL text ever leaves it."""
        return _as_csv(self._rows(_SESSIONS))

    def sees_all_sessions(self) -> str:
        """Fails without the role. The views do not: they mask other users' rows, and show an idle server."""
        if not self._rows("SELECT pg_has_role('pg_read_all_stats', 'usage') AS pg_stat_visible")[1][0]:
            raise StepError("this user cannot see other users' work")
        return "yes"

    def _rows(self, query: str) -> _Rows:
        """The header, and the rows below it."""
        # A query that hangs must not hold up the rest, which then open a connection of their own.
        has_turn = self._turn.acquire(timeout=self._timeout_s / 2)
        try:
            # A connection that sat idle may have been dropped, which says nothing about the server now.
            with suppress(IndexError, psycopg.OperationalError):
                return self._ask_on(self._idle.pop(), query)
            # Within a transaction, PostgreSQL would show the same statistics each time.
            return self._ask_on(psycopg.connect(**self._login, autocommit=True, prepare_threshold=None), query)
        except psycopg.Error as error:
            raise StepError(error.diag.message_primary or str(error).partition("\n")[0]) from None
        finally:
            if has_turn:
                self._turn.release()

    def _ask_on(self, connection: psycopg.Connection[Any], query: str) -> _Rows:
        try:
            cursor = connection.execute(query)
            return [[column.name for column in cursor.description or ()], *cursor.fetchall()]
        finally:
            if not connection.closed:
                self._idle.append(connection)


def _as_csv(rows: _Rows) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _parse(url: str) -> dict[str, Any]:
    url = url.strip().removeprefix("jdbc:")
    login: dict[str, Any] = {}
    # libpq's complaint would repeat the URL, and any password in it.
    with suppress(psycopg.Error, ValueError):
        login = conninfo_to_dict(url if "://" in url else f"postgresql://{url}")
    if not login.get("dbname") or "@" in login["dbname"] or not login.keys().isdisjoint({"password", "sslpassword"}):
        raise InputError(
            "Write PostgreSQL's address as postgresql://[USER@]HOST[:PORT]/DATABASE. Its password goes in PGPASSWORD "
            "or ~/.pgpass, because everyone on this machine can read a command line."
        )
    return login
