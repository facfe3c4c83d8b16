"""DuckDB, set up to keep to itself."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection as Connection

THREADS = min(4, os.cpu_count() or 1)
"""Memory grows with threads, and past four the reading thread is the limit."""
_STARTING = Lock()
RowsByRun = defaultdict[int, list[tuple[Any, ...]]]
_Item = TypeVar("_Item")
_Done = TypeVar("_Done")


def engine(threads: int = THREADS) -> "Connection":
    """An empty database that fetches no extension and writes no file."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
            "temp_directory": "",
            "threads": threads,
        }
    )
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, where it has no bar anyway
        connection.execute("SET enable_progress_bar = false")
    return connection.execute("SET GLOBAL TimeZone = 'UTC'")


@contextmanager
def small_database() -> Iterator["Connection"]:
    """An empty database for little data, worked on in the calling thread. It is gone afterwards."""
    name = f"scratch_{uuid4().hex}"
    with _shared_cursor() as cursor:
        try:
            yield cursor.execute(f"ATTACH ':memory:' AS {name}; USE {name}")
        finally:
            cursor.execute(f"USE memory; DETACH DATABASE IF EXISTS {name}")


def _shared_cursor() -> "Connection":
    """Starting an engine takes longer than querying a small file, and on so few rows more threads only cost time."""
    with _STARTING:
        return _engine_of(os.getpid()).cursor()


@cache
def _engine_of(_process_id: int) -> "Connection":
    """A forked process would wait for ever on its parent's."""
    return engine(threads=1)


def side_by_side(work: Callable[[_Item], _Done], items: Iterable[_Item]) -> list[_Done]:
    """`work` on each, in order. DuckDB, Arrow and gzip let go of Python's lock, so small files can share the cores."""
    with ThreadPoolExecutor(THREADS) as pool:
        done = pool.map(work, items)
        _shared_cursor().close()  # the engine starts meanwhile, and not when the work first needs it
        return list(done)


def literal(text: str) -> str:
    """Text as an SQL string. Views take no parameters."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def matching(metric: str, tags: Mapping[str, str]) -> str:
    """A condition on `samples`. An empty value matches an absent tag, as it does for the root group."""
    wanted = (f"coalesce(tags[{literal(key)}], '') = {literal(value)}" for key, value in tags.items())
    return " AND ".join([f"metric = {literal(metric)}", *wanted])


def total(value: str) -> str:
    """SQL for a sum that is the same in whatever order threads add it up: whole parts and trillionths add exactly."""
    return f"(sum(floor({value})) + sum(((({value}) - floor({value})) * 1e12)::BIGINT) / 1e12)"


def mean(value: str) -> str:
    """SQL for a mean that, unlike `avg`, has the same last digits every time."""
    return f"({total(value)} / count({value}))"


def row(connection: "Connection", query: str) -> tuple[Any, ...]:
    """The answer of a query that always has one row."""
    return connection.execute(query).fetchall()[0]


def rows_by_run(connection: "Connection", query: str) -> RowsByRun:
    """The rows of a query whose first column is `run_of(instance)`, without that column."""
    found = defaultdict(list)
    for whole in connection.execute(query).fetchall():
        found[whole[0]].append(whole[1:])
    return found


def each_by_run(connection: "Connection", queries: Sequence[str]) -> dict[str, RowsByRun]:
    """By query, its `rows_by_run`. Those that create a table go first, and the rest run side by side."""
    (database,) = row(connection, "SELECT current_database()")

    def answer(query: str) -> tuple[str, RowsByRun]:
        with connection.cursor() as cursor:
            return query, rows_by_run(cursor.execute(f"USE {database}"), query)

    found = dict(answer(query) for query in queries if query.startswith("CREATE"))
    return found | dict(side_by_side(answer, [query for query in queries if query not in found]))


def select(table: "pa.Table", query: str) -> "pa.Table":
    """The answer of a query on an Arrow table, which it knows as `rows`, worked out in the calling thread."""
    with _shared_cursor() as cursor:
        # As a bare stream, because for a table DuckDB imports pandas, which takes longer than a small file.
        return cursor.register("rows", table.__arrow_c_stream__()).sql(query).to_arrow_table()
