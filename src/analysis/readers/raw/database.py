"""DuckDB, set up to keep to itself."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any
from uuid import uuid4

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection as Connection

THREADS = min(4, os.cpu_count() or 1)
"""Memory grows with threads, and past four the reading thread is the limit."""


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
    with _shared_engine().cursor() as cursor:
        try:
            yield cursor.execute(f"ATTACH ':memory:' AS {name}; USE {name}")
        finally:
            cursor.execute(f"USE memory; DETACH DATABASE IF EXISTS {name}")


@cache
def _shared_engine() -> "Connection":
    """Starting an engine takes longer than querying a small file, and on so few rows more threads only cost time."""
    return engine(threads=1)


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


def rows_by_run(connection: "Connection", query: str) -> defaultdict[int, list[tuple[Any, ...]]]:
    """The rows of a query whose first column is `run_of(instance)`, without that column."""
    found = defaultdict(list)
    for whole in connection.execute(query).fetchall():
        found[whole[0]].append(whole[1:])
    return found


def select(table: "pa.Table", query: str) -> "pa.Table":
    """The answer of a query on an Arrow table, which it knows as `rows`, worked out in the calling thread."""
    with _shared_engine().cursor() as cursor:
        # As a bare stream, because for a table DuckDB imports pandas, which takes longer than a small file.
        return cursor.register("rows", table.__arrow_c_stream__()).sql(query).to_arrow_table()
