"""k6's NDJSON output.

Two thirds of a line are tags that its neighbours repeat. So lines in k6's own layout are first cut into
name, time, value and tags, and each different name and tag set is parsed once. DuckDB's JSON reader takes
every other line: declarations, the layout of older k6 versions, reformatted files and damage.
"""

import json
import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.store.raw.database import engine, transform
from analysis.store.raw.points import Coded, Parsed, Points, coded, metric_name, slices, to_arrow, to_numpy
from analysis.store.raw.record import Declaration
from analysis.store.raw.tags import Tags, clean, cleaned, is_private

# {"metric":"vus","type":"Point","data":{"time":"2026-01-01T00:00:00.1Z","value":1,"tags":{}}}
# |-- head ------------------------------------||-- time ------------||-- joint -||| tail --|
_HEAD = re.compile(r'\{"metric":"([^"\\]*)","type":"Point","data":\{"time":"')
_BEFORE_TIME, _JOINT = ',"data":{"time":"', '","value":'
_ANY_LAYOUT = """
    SELECT coalesce(point.metric, '') AS metric, coalesce(epoch_us(point.data.time), 0) AS time_us,
        coalesce(point.data.value, 'NaN') AS value,
        ',"tags":' || coalesce(point.data.tags, 'null') || '}}' AS tail,
        CASE WHEN point.type = 'Metric' THEN line END AS declaration
    FROM (
        SELECT line, json_transform(CASE WHEN json_valid(line) THEN line END, '{
            "type": "VARCHAR", "metric": "VARCHAR",
            "data": {"time": "TIMESTAMPTZ", "value": "DOUBLE", "tags": "JSON"}}') AS point
        FROM lines WHERE regexp_matches(line, '\\S')
    )"""


def parse(block: bytes) -> Parsed:
    """A block of whole lines."""
    if b"\n\n\n" in block[:4096] or len(block) < 3:
        block = re.sub(rb"\n+", b"\n", block)
    data = np.frombuffer(block, np.uint8)
    starts = np.concatenate([[0], np.flatnonzero(data == ord("\n")) + 1])
    usual, left = _cut(block, starts, np.flatnonzero(data == ord(",")))
    if not len(left):
        return Parsed(len(starts) - 1, usual)
    others = _any_layout(slices(block, starts).take(to_arrow(left)))
    return Parsed(len(starts) - 1 - len(left) + others.lines, usual + others.points, others.declared)


def _cut(
    block: bytes, starts: NDArray[np.int64], commas: NDArray[np.int64]
) -> tuple[tuple[Points, ...], NDArray[np.int64]]:
    """The points in k6's own layout, and the numbers of the other lines."""
    first = np.searchsorted(commas, starts)
    every_line = np.arange(len(starts) - 1)
    lines = np.flatnonzero(np.diff(first) >= 4)
    second, third, fourth = (commas[first[lines] + n] for n in (1, 2, 3))
    cuts = [starts[lines], second + len(_BEFORE_TIME), third - 1, third - 1 + len(_JOINT), fourth]
    cuts.append(starts[lines + 1])
    in_order = (cuts[1] < cuts[2]) & (cuts[3] < cuts[4])
    if not in_order.any():
        return (), every_line
    pieces = slices(block, np.column_stack(cuts)[in_order].ravel()).view(pa.binary())
    heads = np.arange(in_order.sum()) * len(cuts)

    def piece(n: int) -> pa.Array:
        return pieces.take(to_arrow(heads + n))

    codes, names = coded(piece(0), _name_in_head)
    joint_codes, joints = coded(piece(2), lambda joint: joint == _JOINT.encode())
    fits = np.array([name is not None for name in names])[codes] & np.array(joints)[joint_codes]
    heads = heads[fits]
    try:
        time_ns = piece(1).view(pa.string()).cast(pa.timestamp("ns", "UTC"))
        values = piece(3).view(pa.string()).cast(pa.float64())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return (), every_line
    points = Points(
        (codes[fits], names),
        to_numpy(time_ns, np.int64) // 1000,
        to_numpy(values, np.float64),
        _tags(piece(4)),
    )
    return (points,), np.delete(every_line, lines[in_order][fits])


def _name_in_head(head: bytes) -> str | None:
    match = _HEAD.fullmatch(head.decode(errors="replace"))
    return metric_name(match[1]) if match else None


def _any_layout(lines: pa.Array) -> Parsed:
    with engine(threads=1) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        table = transform(connection, pa.Table.from_arrays([lines], ["line"]), _ANY_LAYOUT)
    if not len(table):
        return Parsed(0)
    metric, time_us, value, tail, declaration = (column.combine_chunks() for column in table.columns)
    declarations = [found for line in declaration.drop_null().to_pylist() if (found := _declaration(line))]
    points = Points(
        coded(metric, metric_name), to_numpy(time_us, np.int64), to_numpy(value, np.float64), _tags(tail)
    )
    return Parsed(len(table) - len(declarations), (points,), dict(declarations))


def _declaration(line: str) -> tuple[str, Declaration] | None:
    try:
        data = json.loads(line)["data"]
        name, kind = metric_name(data["name"]), data["type"]
        submetrics = [dict(submetric["tags"]) for submetric in data.get("submetrics") or ()]
        safe = [
            tags for tags in submetrics if all(clean(v) == v and not is_private(k) for k, v in tags.items())
        ]
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        return None
    if name is None or kind not in ("counter", "gauge", "rate", "trend"):
        return None
    return name, Declaration(kind, tuple(safe))


def _tags(tails: pa.Array) -> Coded[Tags]:
    return coded(tails.view(pa.binary()), _tags_in_tail)


@lru_cache(maxsize=1024)
def _tags_in_tail(tail: bytes) -> Tags | None:
    try:
        return cleaned(json.loads('{"data":{"value":0' + tail.decode())["data"].get("tags") or {})
    except (ValueError, AttributeError, RecursionError):
        return None
