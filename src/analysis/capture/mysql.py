"""MySQL's status, variables, binary logs, statements and threads, written as `mysql --batch` writes them."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pymysql

from analysis.capture.credentials import secret
from analysis.capture.steps import StepError, too_slow
from analysis.errors import InputError
from analysis.readers.parsing.credentials import names_a_secret

_ADDRESS = re.compile(r"(?:mysql://)?(?:(?P<user>[^:]+)@)?(?P<host>\[[\da-f:]+\]|[\w.-]+)(?::(?P<port>\d+))?/?")
_OPTION = re.compile(r"""\s*([\w-]+)\s*=\s*(?:"(.*)"|'(.*)'|([^#]*?))\s*(?:#.*)?""")
_LOGIN_OPTIONS = ("host", "port", "user", "password", "socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_mode")
_MAY_HOLD_A_SECRET = re.compile(r"pwd|^init_|^wsrep_provider_options")
_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\0": r"\0"})
_THREADS = """
    SELECT db AS db, command AS command, state AS state, COUNT(*) AS count
    FROM information_schema.processlist WHERE user NOT IN ('system user', 'event_scheduler')
    GROUP BY db, command, state ORDER BY db, command, state"""
_DIGESTS = """
    SELECT SCHEMA_NAME, COUNT_STAR, SUM_TIMER_WAIT, DIGEST_TEXT
    FROM performance_schema.events_statements_summary_by_digest"""


class MySql:
    """One server. A query that hangs, as some do on a full disk, holds up no other."""

    def __init__(self, address: str | None, option_file: str | None, timeout_s: float) -> None:
        from_file = _client_options(Path(option_file).expanduser()) if option_file else {}
        login = {"password": secret(os.environ.get("MYSQL_PWD", "")), **from_file, **_parse(address)}
        if address or login.get("host", "localhost") != "localhost":
            login.pop("socket", None)
        if not login.get("port", "0").isdecimal():
            raise InputError(f"The port in {option_file} is not a number. Correct it.")
        host, port = login.get("host", "localhost"), int(login.get("port", 3306))
        self.shown = login.get("socket") or f"{host}:{port}"
        self._timeout_s = timeout_s
        self._idle: list[Any] = []
        self._connect_options = {
            "host": host,
            "port": port,
            "unix_socket": login.get("socket"),
            "user": login.get("user"),
            "password": secret(login["password"]).encode(),
            **_tls_options(login),
            **dict.fromkeys(["connect_timeout", "read_timeout", "write_timeout"], timeout_s),
        }

    def status(self) -> str:
        return self._table("SHOW GLOBAL STATUS")

    def variables(self) -> str:
        rows = (line.partition("\t") for line in self._table("SHOW GLOBAL VARIABLES").splitlines(keepends=True))
        return "".join(
            "".join(row) for row in rows if not (names_a_secret(row[0]) or _MAY_HOLD_A_SECRET.search(row[0]))
        )

    def binary_logs(self) -> str:
        return self._table("SHOW BINARY LOGS")

    def statements(self) -> str:
        """Totals by digest, which hold no literal. The table is empty where performance_schema is off."""
        self._table("SHOW GLOBAL VARIABLES LIKE 'performance_schema'")  # so that one that is on has a row
        if (table := self._table(_DIGESTS)).count("\n") < 2:
            raise StepError("the digest table is empty")
        return table

    def threads(self) -> str:
        """Threads, grouped by the server, so that no SQL text ever leaves it."""
        return self._table(_THREADS)

    def sees_all_threads(self) -> str:
        """Fails without the PROCESS privilege. The process list does not: it shows an idle server."""
        return self._table("SELECT name FROM information_schema.innodb_metrics LIMIT 1")

    def _table(self, query: str) -> str:
        try:
            return self._ask(query)
        except pymysql.MySQLError as error:
            message = str(error.args[-1]) if error.args else type(error).__name__
            raise StepError(too_slow(self._timeout_s) if "timed out" in message else message) from None

    def _ask(self, query: str) -> str:
        # A connection that sat idle may have been dropped, which says nothing about the server now.
        with suppress(IndexError, pymysql.OperationalError, pymysql.InterfaceError):
            return self._ask_on(self._idle.pop(), query)
        return self._ask_on(pymysql.connect(**self._connect_options, autocommit=None), query)

    def _ask_on(self, connection: Any, query: str) -> str:
        try:
            with connection.cursor() as cursor:
                cursor.execute(query)
                rows = [[column[0] for column in cursor.description], *cursor.fetchall()]
        finally:
            if connection.open:
                self._idle.append(connection)
        return "".join("\t".join(map(_cell, row)) + "\n" for row in rows)


def _cell(value: object) -> str:
    return "NULL" if value is None else str(value).translate(_ESCAPES)


def _parse(address: str | None) -> dict[str, str]:
    if not address:
        return {}
    if not (match := _ADDRESS.fullmatch(address.strip())):
        raise InputError(
            "Write MySQL's address as [USER@]HOST[:PORT]. Its password goes in MYSQL_PWD or an option file, "
            "because everyone on this machine can read a command line."
        )
    return {key: value.strip("[]") for key, value in match.groupdict().items() if value}


def _client_options(path: Path) -> dict[str, str]:
    """The login in the groups that the mysql client reads. configparser refuses `!include` and repeats."""
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read the MySQL option file {path}: {error.strerror}. Check the path.") from None
    options, group = {}, ""
    for line in lines:
        if heading := re.match(r"\s*\[(.*?)\]", line):
            group = heading[1].strip().lower()
        elif group in ("client", "mysql") and (option := _OPTION.fullmatch(line)):
            value = option[2] or option[3] or option[4] or ""
            options[option[1].lower().replace("-", "_")] = re.sub(r"""\\([\\"'])""", r"\1", value)
    if login := {name: options[name] for name in _LOGIN_OPTIONS if name in options}:
        return login
    raise InputError(f"{path} has no login. Put user= and password= under a line that reads [client].")


def _tls_options(login: dict[str, str]) -> dict[str, object]:
    """As in the mysql client: TLS where offered, verified only if an authority is named."""
    mode = login.get("ssl_mode", "").upper()
    if mode == "DISABLED":
        return {"ssl_disabled": True}
    files = {name: login[f"ssl_{name}"] for name in ("ca", "cert", "key") if f"ssl_{name}" in login}
    if mode.startswith("VERIFY") and "ca" not in files:
        raise InputError(f"The MySQL option file has ssl-mode={mode} but no ssl-ca. Add it.")
    if files or mode == "REQUIRED":
        return {"ssl": {**files, "check_hostname": mode == "VERIFY_IDENTITY"}}
    return {}
