"""Converted files as SQL views that read the same whichever load generator wrote them."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from analysis.errors import InputError
from analysis.readers.generators.registry import generator_of
from analysis.readers.raw.database import engine, literal
from analysis.readers.raw.format import RawFormat
from analysis.store.raw.record import RawSamples

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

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


def over(parts: Sequence[RawSamples], zero_s: float = 0) -> "Connection":
    """A database with `samples` and the generator's views. `elapsed_s` counts from `zero_s`, in Unix seconds."""
    points, sets = [], []
    for n, part in enumerate(parts, 1):
        if not part.parquet.is_file():
            raise InputError(f"{part.parquet} is gone. Open the session again, and it will be rebuilt.")
        file = literal(re.sub(r"[*?[]", r"[\g<0>]", str(part.parquet)))  # DuckDB reads every path as a pattern
        points.append(f"SELECT {n} AS instance, {_own(part, f'read_parquet({file}, hive_partitioning = false)')}")
        sets.append(f"SELECT {n} AS instance, value FROM parquet_kv_metadata({file}) WHERE key = 'tag_sets'")
    connection = engine()
    connection.execute(f"""
        CREATE VIEW points AS {" UNION ALL ".join(points)};
        {_TAG_SETS.format(" UNION ALL ".join(sets))};
        CREATE VIEW tagged AS
        SELECT *, make_timestamptz(time_us) AS time, time_us / 1e6 AS time_s,
            (time_us - {round(zero_s * 1e6)}) / 1e6 AS elapsed_s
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
