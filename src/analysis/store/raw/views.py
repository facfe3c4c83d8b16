"""Converted files as SQL views that read the same whichever load generator wrote them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from analysis.errors import InputError
from analysis.readers.generators.registry import generator_of
from analysis.readers.raw.database import engine, literal, small_database
from analysis.readers.raw.format import RawFormat
from analysis.store.raw.record import RawSamples

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_BATCH_BYTES, _BATCH_FILES = 2 * 2**20, 100
"""Of Parquet: a few hundred thousand points, which take longer to query than a query takes to plan."""

_TAG_SETS = r"""
    CREATE TABLE tag_sets AS
    SELECT instance, tag_set, tags['scenario'] AS scenario, tags['group'] AS "group", tags['name'] AS name,
        tags['status'] AS status, tags, tags['ok'] = 'true' AS succeeded, tags['error'] AS error_text,
        if(scenario IS NULL, nullif(regexp_extract("group", '^::(setup|teardown)(::|$)', 1), ''), NULL) AS stage,
        regexp_replace(coalesce(name, tags['url']), '^\w+://[^/]*/?', concat(tags['method'] || ' ', '/')) AS endpoint
    FROM (
        SELECT instance, (generate_subscripts(sets, 1) - 1)::INTEGER AS tag_set, unnest(sets) AS tags
        FROM (SELECT instance, json_transform(decode(value), '["MAP(VARCHAR, VARCHAR)"]') AS sets FROM ({}))
    )"""


def raw_format_of(parts: Sequence[RawSamples]) -> RawFormat:
    """What these samples mean, by the generator that wrote them."""
    generator = generator_of(parts[0].summary)
    if not (generator and generator.raw):
        raise InputError(f"{parts[0].parquet} is of no known load generator. Delete it, and it will be rebuilt.")
    return generator.raw


@contextmanager
def over(parts: Sequence[RawSamples], zero_s: float = 0, *, alone: bool = False) -> Iterator["Connection"]:
    """A database with `samples` and the generator's views. `elapsed_s` counts from `zero_s`, in Unix seconds.

    `run_of(instance)` is 1, so that a query can be written once for this and for `over_each`. A user's query may change
    the engine's settings, so it runs `alone`.
    """
    is_small = sum(map(_size_bytes, parts)) <= _BATCH_BYTES
    with small_database() if is_small and not alone else engine() as connection:
        yield _with_views(connection, parts, "VIEW", "1", str(round(zero_s * 1e6)))


@contextmanager
def over_each(runs: Sequence[RawSamples], zeros_s: Sequence[float]) -> Iterator["Connection"]:
    """The same for a batch of runs of one generator and one file each, which `run_of(instance)` numbers from 1."""
    zeros_us = [round(zero_s * 1e6) for zero_s in zeros_s]
    with small_database() as connection:
        yield _with_views(connection, runs, "TABLE", "instance", f"{zeros_us}[instance]")


def batches(runs: Iterable[RawSamples]) -> Iterator[list[RawSamples]]:
    """The small files among these, in batches of one generator that fit in memory."""
    by_format: dict[int, list[RawSamples]] = {}
    for run in runs:
        by_format.setdefault(id(raw_format_of([run])), []).append(run)
    for alike in by_format.values():
        batch: list[RawSamples] = []
        held_bytes = 0
        for run in alike:
            if (size_bytes := _size_bytes(run)) > _BATCH_BYTES:
                continue
            if held_bytes + size_bytes > _BATCH_BYTES or len(batch) == _BATCH_FILES:
                yield batch
                batch, held_bytes = [], 0
            batch.append(run)
            held_bytes += size_bytes
        yield from [batch] if batch else []


def _size_bytes(part: RawSamples) -> int:
    if not part.parquet.is_file():
        raise InputError(f"{part.parquet} is gone. Open the session again, and it will be rebuilt.")
    return part.parquet.stat().st_size


def _with_views(
    connection: "Connection", parts: Sequence[RawSamples], points_as: str, run: str, zero_us: str
) -> "Connection":
    # DuckDB reads every path as a pattern.
    files = [literal(re.sub(r"[*?[]", r"[\g<0>]", str(part.parquet))) for part in parts]
    read = "read_parquet([{}], hive_partitioning = false)".format
    points = [f"SELECT {n} AS instance, {_own(parts[n - 1], read(file))}" for n, file in enumerate(files, 1)]
    if points_as == "TABLE" and not any(part.span_us or part.shift_us for part in parts):
        points = [f"SELECT file_index::INTEGER + 1 AS instance, * FROM {read(', '.join(files))}"]
    sets = [
        f"SELECT {n} AS instance, value FROM parquet_kv_metadata({file}) WHERE key = 'tag_sets'"
        for n, file in enumerate(files, 1)
    ]
    connection.execute(f"""
        CREATE MACRO run_of(instance) AS {run};
        CREATE {points_as} points AS {" UNION ALL ".join(points)};
        {_TAG_SETS.format(" UNION ALL ".join(sets))};
        CREATE VIEW tagged AS
        SELECT *, make_timestamptz(time_us) AS time, time_us / 1e6 AS time_s,
            (time_us - {zero_us}) / 1e6 AS elapsed_s
        FROM points JOIN tag_sets USING (instance, tag_set);
        CREATE VIEW samples AS
        SELECT metric, time, time_s, elapsed_s, value, scenario, "group", name, status, stage, instance, tags
        FROM tagged""")
    for view, rest in raw_format_of(parts).views.items():
        connection.execute(f"CREATE VIEW {view} AS SELECT time, time_s, elapsed_s, scenario, stage, instance, {rest}")
    return connection


def _own(part: RawSamples, source: str) -> str:
    """Columns and source of the part's points, on the right clock."""
    columns = f"* REPLACE (time_us + {part.shift_us} AS time_us)" if part.shift_us else "*"
    first_us, end_us = part.span_us or (None, None)
    within = f" AS stored WHERE stored.time_us >= {first_us} AND stored.time_us < {end_us}" if part.span_us else ""
    return f"{columns} FROM {source}{within}"
