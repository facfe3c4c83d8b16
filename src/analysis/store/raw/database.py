"""DuckDB over converted files."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection as Connection

THREADS = min(4, os.cpu_count() or 1)
"""Memory grows with threads, and past four the reading thread is the limit."""

_TAG_SETS = """
    CREATE TABLE tag_sets AS
    SELECT instance, tag_set, tags['scenario'] AS scenario, tags['group'] AS "group", tags['name'] AS name,
        tags['status'] AS status, tags,
        CASE WHEN tags['scenario'] IS NULL
            THEN nullif(regexp_extract(tags['group'], '^::(setup|teardown)(::|$)', 1), '') END AS stage
    FROM (
        SELECT instance, (generate_subscripts(sets, 1) - 1)::INTEGER AS tag_set, unnest(sets) AS tags
        FROM (SELECT instance, json_transform(decode(value), '["MAP(VARCHAR, VARCHAR)"]') AS sets FROM ({}))
    )"""
_SAMPLES = """
    CREATE VIEW samples AS
    SELECT metric, time_us / 1e6 AS time_s, value, scenario, "group", name, status, stage, instance, tags
    FROM points JOIN tag_sets USING (instance, tag_set)"""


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
    return connection


def over(parquets: Sequence[Path]) -> "Connection":
    """A database with the view `samples`, which joins the files' `points` to their `tag_sets`."""
    for parquet in parquets:
        if not parquet.is_file():
            raise InputError(f"{parquet} is gone. Open the session again, and it will be rebuilt.")
    # DuckDB reads every path as a pattern.
    files = list(enumerate((literal(re.sub(r"[*?[]", r"[\g<0>]", str(path))) for path in parquets), 1))
    points = (f"SELECT {n} AS instance, * FROM read_parquet({file}, hive_partitioning = false)" for n, file in files)
    sets = (
        f"SELECT {n} AS instance, value FROM parquet_kv_metadata({file}) WHERE key = 'tag_sets'" for n, file in files
    )
    connection = engine()
    connection.execute(f"CREATE VIEW points AS {' UNION ALL '.join(points)}")
    connection.execute(_TAG_SETS.format(" UNION ALL ".join(sets)))
    connection.execute(_SAMPLES)
    return connection


def literal(text: str) -> str:
    """Text as an SQL string. Views take no parameters, and binding one makes DuckDB import pandas."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def matching(metric: str, tags: Mapping[str, str]) -> str:
    """A condition on `samples`. An empty value matches an absent tag, as it does for the root group."""
    wanted = (f"coalesce(tags[{literal(key)}], '') = {literal(value)}" for key, value in tags.items())
    return " AND ".join([f"metric = {literal(metric)}", *wanted])


def row(connection: "Connection", query: str) -> tuple[Any, ...]:
    """The answer of a query that always has one row."""
    return connection.execute(query).fetchall()[0]


def transform(table: "pa.Table", query: str) -> "pa.Table":
    """Run a query on an Arrow table, which it knows as `lines`, in the calling thread."""
    import pyarrow as pa

    with _parser().cursor() as cursor:
        # As a bare stream, because for a table DuckDB imports pyarrow.dataset and with it pandas.
        lines = cursor.from_arrow(table.__arrow_c_stream__())
        return pa.RecordBatchReader.from_stream(lines.query("lines", query)).read_all()


@cache
def _parser() -> "Connection":
    """Starting a database takes longer than parsing a block."""
    connection = engine(threads=1)
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    return connection
