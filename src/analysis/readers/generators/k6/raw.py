"""k6's raw output: its NDJSON and CSV, the names of its metrics, and what it means by them."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from analysis.readers.generators.k6.requests import PARTS
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.raw.blocks import each_block, plain
from analysis.readers.raw.database import row, select
from analysis.readers.raw.format import Declaration, FileFacts, Parsed, RawFormat
from analysis.readers.raw.tags import CELL_BREAK, MANY, is_private

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

NDJSON, CSV = "k6-ndjson", "k6-csv"

_BUILT_IN = {
    "counter": r"http_reqs|(dropped_)?iterations|data_(sent|received)|ws_(sessions|msgs_\w+)|grpc_streams\w*",
    "gauge": r"vus|vus_max",
    "rate": r"checks|(browser_)?http_req_failed",
    "trend": r"(browser_)?http_req_\w+|(iteration|group|grpc_req|ws_session)_duration|ws_(connecting|ping)",
}
_ERROR = f"coalesce(nullif(tags['error'], '{MANY}'), 'error ' || tags['error_code']) AS error"
_PART = " ".join(f"WHEN '{metric}' THEN '{part}'" for metric, part in PARTS.items())
# A request's outcome is a sample of its own. Requests with the same tags share it, or else it is unknown.
_VIEWS = {
    "requests": """value AS latency_ms, name, endpoint, status, ok,
        coalesce(tags['error'], tags['error_code']) AS error, "group"
        FROM tagged LEFT JOIN (
            SELECT instance, tag_set, if(min(value) = max(value), max(value) = 0, NULL) AS ok
            FROM points WHERE metric = 'http_req_failed' GROUP BY ALL
        ) USING (instance, tag_set) WHERE metric = 'http_req_duration'""",
    "outcomes": f"""value = 0 AS ok, name, endpoint, status, {_ERROR}, "group"
        FROM tagged WHERE metric = 'http_req_failed'""",
    "parts": f"CASE metric {_PART} END AS part, value AS took_ms, endpoint FROM tagged WHERE metric IN {tuple(PARTS)}",
    "checks": "tags['check'] AS name, value <> 0 AS ok FROM tagged WHERE metric = 'checks'",
    "iterations": "value AS took_ms FROM tagged WHERE metric = 'iteration_duration'",
    "drops": "value AS dropped FROM tagged WHERE metric = 'dropped_iterations'",
    "users": """if(metric = 'vus', value, NULL) AS active, if(metric = 'vus_max', value, NULL) AS allocated
        FROM tagged WHERE metric IN ('vus', 'vus_max')""",
    "traffic": """if(metric = 'data_sent', value, NULL) AS sent_bytes,
        if(metric = 'data_received', value, NULL) AS received_bytes
        FROM tagged WHERE metric IN ('data_sent', 'data_received')""",
}

# Blank lines are left out. The tests of length and brace spare most lines a slow pattern or a slow failure.
_FROM_NDJSON = r"""
    SELECT if(point.type = 'Point', point.metric, NULL) AS metric, epoch_us(point.data.time) AS time_us,
        point.data.value, coalesce(point.data.tags, '{}')::VARCHAR AS tags,
        if(point.type = 'Metric', line, NULL) AS declaration
    FROM (
        SELECT line, try(json_transform(if(contains(line, '{'), line, NULL), '{"type": "VARCHAR", "metric": "VARCHAR",
            "data": {"time": "TIMESTAMPTZ", "value": "DOUBLE", "tags": "JSON"}}')) AS point
        FROM rows WHERE strlen(line) > 80 OR regexp_matches(line, '\S')
    )"""
# Unix time in any of k6's four units, told apart by size, or RFC 3339. A spreadsheet's 1.7E+12 is neither.
# Empty rows are left out, and so is the header again where files were joined.
_FROM_CSV = rf"""
    SELECT metric, TRY_CAST(replace(value, ',', '.') AS DOUBLE) AS value, CASE
        WHEN unix >= 1e17 THEN unix // 1000 WHEN unix >= 1e14 THEN unix WHEN unix >= 1e11 THEN unix * 1000
        WHEN unix >= 0 THEN unix * 1000000
        WHEN regexp_matches(time, '(Z|[+-]\d\d:\d\d)$') THEN epoch_us(TRY_CAST(time AS TIMESTAMPTZ))
    END AS time_us, concat_ws('{CELL_BREAK}', {{tags}}) AS tags
    FROM (SELECT *, if(contains(time, '.') OR contains(time, '+'), NULL, TRY_CAST(time AS BIGINT)) AS unix FROM rows)
    WHERE lower(metric) NOT IN ('', 'metric_name') OR lower(time) NOT IN ('', 'timestamp')"""
_HEADER = re.compile(rb'(?im)^[ \t]*("?metric_name"?([,;\t])"?timestamp"?\2"?metric_value\b.*)\n?')
_EXPRESSION = re.compile(r" *[a-z]{1,5}(?:\([\d.]{1,8}\))? *[<>=!]{1,3} *-?[\d.]{1,15} *")
_HEADER_WITHIN_BYTES = 2**12
_TITLES = re.compile(rb"(?:(?:.*[,;\t])?\n)*")
"""A spreadsheet pads a title above the header with empty cells. A note or a script that quotes the header does not."""
_ROW_START = rb'"?[\w.-]+"?[,;\t]"?(?:\d{4}|timestamp)'


def _format_of(head: bytes) -> str | None:
    text = plain(head).lstrip()
    first = text.partition(b"\n")[0]
    if first.startswith(b"{") and re.search(rb'"type": ?"(?:Metric|Point)"', first) and b'"data"' in first:
        return NDJSON
    header = _HEADER.search(text, endpos=_HEADER_WITHIN_BYTES)
    return CSV if header and _TITLES.fullmatch(text, endpos=header.start()) else None


def _read(blocks: Iterator[bytes], _: FileFacts) -> Iterator[Parsed]:
    first = next(blocks)
    if not (header := _HEADER.search(first, endpos=_HEADER_WITHIN_BYTES)):
        return each_block(_parse_ndjson, chain([first], blocks))
    separator = header[2].decode()
    tags = [name.strip().strip('"').lower() for name in header[1].decode().split(separator)][3:]
    return each_block(partial(_parse_csv, separator, tags), chain([first[header.end() :]], blocks))


def _parse_ndjson(block: bytes) -> Parsed:
    import pyarrow as pa
    import pyarrow.compute as pc

    text = pa.Array.from_buffers(pa.binary(len(block)), 1, [None, pa.py_buffer(block)]).cast(pa.binary())
    lines = pc.split_pattern(text, "\n").values.view(pa.string())
    rows = select(pa.Table.from_arrays([lines], ["line"]), _FROM_NDJSON)
    declared = [found for line in rows["declaration"].drop_null().to_pylist() if (found := _declaration(line))]
    return Parsed(rows, len(rows) - len(declared), json.loads, dict(declared))


def _declaration(line: str) -> tuple[str, Declaration] | None:
    try:
        data = json.loads(line)["data"]
        name, kind = data["name"], data["type"]
        submetrics = [dict(submetric["tags"]) for submetric in data.get("submetrics") or ()]
        safe = [
            tags for tags in submetrics if all(endpoint_name(v) == v and not is_private(k) for k, v in tags.items())
        ]
        thresholds = tuple(text for text in data.get("thresholds") or () if _EXPRESSION.fullmatch(str(text)))
        is_named = isinstance(name, str) and kind in _BUILT_IN
        return (name, Declaration(kind, tuple(safe), thresholds)) if is_named else None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        return None


def _parse_csv(separator: str, tags: list[str], block: bytes) -> Parsed:
    from analysis.readers.raw.cells import each_row_on_one_line, read_cells

    numbered = [f"tag{n}" for n in range(len(tags))]
    names = ["metric", "time", "value", *numbered]
    block = each_row_on_one_line(block, _ROW_START) if b'"' in block else block
    cells, misshapen = read_cells(block, separator, names, dict.fromkeys(names, "string"))
    rows = select(cells, _FROM_CSV.format(tags=", ".join([*numbered, "''"])))
    return Parsed(rows, len(rows) + misshapen, partial(_csv_tags, tags))


def _csv_tags(columns: list[str], cells: str) -> Mapping[str, str]:
    tags = dict(zip(columns, cells.split(CELL_BREAK), strict=False))
    tags.pop("metadata", None)
    if "expected_response" in tags:
        tags["expected_response"] = tags["expected_response"].lower()  # a spreadsheet saves TRUE
    for pair in filter(None, tags.pop("extra_tags", "").split("&")):
        key, equals, value = pair.partition("=")
        if equals:
            tags.setdefault(key, value)
        if "?" in value:
            break  # k6 does not escape &, so the pairs that follow may be the rest of a query string
    return tags


def _interrupted(connection: "Connection") -> int | None:
    """Planned iterations that k6 cut off as their scenario ended, or None where the samples cannot tell.

    k6 writes `data_sent` once for every iteration that it began, and `iterations` only for those that finished.
    """
    connection.execute("""
        CREATE TABLE scenarios AS
        SELECT instance, scenario, count_if(metric = 'data_sent') - count_if(metric = 'iterations') AS surplus,
            max(time_us) FILTER (metric = 'iterations') AS last_us
        FROM tagged WHERE metric IN ('data_sent', 'iterations') AND scenario IS NOT NULL GROUP BY ALL""")
    fewest, surplus = row(connection, "SELECT min(surplus), sum(surplus) FROM scenarios")
    if fewest is None or fewest < 0:
        return None
    if not surplus:
        return 0
    late = "tagged JOIN scenarios USING (instance, scenario) WHERE metric = 'data_sent' AND time_us > last_us"
    (at_the_end,) = row(connection, f"SELECT count(*) FROM {late}")
    # Where all VUs were busy and nothing was dropped, they were looping, and no planned load was lost.
    (looping,) = row(connection, "SELECT max(active) >= max(allocated) AND NOT EXISTS (FROM drops) FROM users")
    return int(surplus) if at_the_end == surplus and not looping else None


SAMPLES = RawFormat(
    named=_format_of,
    read=_read,
    views=_VIEWS,
    kinds=_BUILT_IN,
    request_metric="http_req_duration",
    iteration_metric="iteration_duration",
    user_metrics=("vus", "vus_max"),
    by_scenario=("iterations", "dropped_iterations"),
    submetrics={"http_req_duration": ({"expected_response": "true"},)},
    interrupted=_interrupted,
    on_undeclared="If it is a counter, save k6's summary too, or use --out json.",
)
