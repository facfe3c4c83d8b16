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

from analysis.store.raw.database import transform
from analysis.store.raw.points import (
    Parsed,
    Points,
    coded,
    coded_tags,
    metric_name,
    slices,
    to_arrow,
    to_numpy,
)
from analysis.store.raw.record import Declaration
from analysis.store.raw.tags import Tags, clean, cleaned, is_private

# {"metric":"vus","type":"Point","data":{"time":"2026-01-01T00:00:00.1Z","value":1,"tags":{}}}
# |-- head ------------------------------------||-- time ------------||-- joint -||| tail --|
_HEAD = re.compile(r'\{"metric":"([^"\\]*)","type":"Point","data":\{"time":"')
_BEFORE_TIME, _JOINT = ',"data":{"time":"', b'","value":'
_BYTES = pa.binary()
_ANY_LAYOUT = """
    SELECT coalesce(if(point.type = 'Point', point.metric, NULL), '') AS metric,
        coalesce(epoch_us(point.data.time), 0) AS time_us,
        coalesce(point.data.value, 'NaN') AS value,
        ',"tags":' || coalesce(point.data.tags, 'null') || '}}' AS tail,
        CASE WHEN point.type = 'Metric' THEN line END AS declaration
    FROM (
        SELECT line, json_transform(CASE WHEN json_valid(line) THEN line END, '{
            "type": "VARCHAR", "metric": "VARCHAR",
            "data": {"time": "TIMESTAMPTZ", "value": "DOUBLE", "tags": "JSON"}}') AS point
        FROM lines WHERE starts_with(line, '{') OR regexp_matches(line, '\\S')
    )"""


def parse(block: bytes) -> Parsed:
    """A block of whole lines."""
    data = np.frombuffer(block, np.uint8)
    found = data == ord("\n")
    starts = np.concatenate([[0], np.flatnonzero(found) + 1])
    if b'{"metric":"' not in block[: 2**16]:
        return _any_layout(slices(block, starts))
    usual, left = _cut(block, starts, np.flatnonzero(np.equal(data, ord(","), out=found)))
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
    time, joint = second + len(_BEFORE_TIME), third - 1
    cuts = np.stack([starts[lines], time, joint, joint + len(_JOINT), fourth, starts[lines + 1]])
    fits = (cuts[1] < cuts[2]) & (cuts[3] < cuts[4])
    if not fits.all():
        lines, cuts = lines[fits], cuts[:, fits]
    if not len(lines):
        return (), every_line
    codes, names = coded(_between(block, cuts[0], cuts[1]), _name_in_head)
    eight_bytes = np.ndarray(len(block) - 7, np.uint64, block, strides=(1,))
    joined = eight_bytes[cuts[2]] == np.frombuffer(_JOINT[:8], np.uint64)
    joined &= eight_bytes[cuts[3] - 8] == np.frombuffer(_JOINT[-8:], np.uint64)
    codes = codes[::2]
    fits = np.array([name is not None for name in names])[codes] & joined
    if not fits.all():
        lines, cuts, codes = lines[fits], cuts[:, fits], codes[fits]
    if not len(lines):
        return (), every_line
    try:
        times = _between(block, cuts[1], cuts[2], pa.string()).dictionary_encode()
        times_ns = times.dictionary.cast(pa.timestamp("ns", "UTC"))
        values = _between(block, cuts[3], cuts[4], pa.string()).cast(pa.float64())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return (), every_line
    tag_codes, tags = coded_tags(_between(block, cuts[4], cuts[5], pa.string()), _tags_in_tail)
    time_us = (to_numpy(times_ns, np.int64) // 1000)[to_numpy(times.indices, np.int32)[::2]]
    points = Points((codes, names), time_us, to_numpy(values, np.float64)[::2], (tag_codes[::2], tags))
    return (points,), np.delete(every_line, lines)


def _between(block: bytes, starts: NDArray[np.int64], ends: NDArray[np.int64], kind: pa.DataType = _BYTES) -> pa.Array:
    """The pieces at even positions, with the gaps between them as nulls, which saves copying them out."""
    offsets = np.empty(2 * len(starts), np.int32)
    offsets[::2], offsets[1::2] = starts, ends
    every_other = b"\x55" * (len(starts) // 4 + 1)
    buffers = [pa.py_buffer(part) for part in (every_other, offsets, block)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers, len(starts) - 1)


def _name_in_head(head: bytes) -> str | None:
    match = _HEAD.fullmatch(head.decode(errors="replace"))
    return metric_name(match[1]) if match else None


def _any_layout(lines: pa.Array) -> Parsed:
    table = transform(pa.Table.from_arrays([lines], ["line"]), _ANY_LAYOUT)
    if not len(table):
        return Parsed(0)
    metric, time_us, value, tail, declaration = (column.combine_chunks() for column in table.columns)
    declarations = [found for line in declaration.drop_null().to_pylist() if (found := _declaration(line))]
    points = Points(
        coded(metric, metric_name),
        to_numpy(time_us, np.int64),
        to_numpy(value, np.float64),
        coded_tags(tail, _tags_in_tail),
    )
    return Parsed(len(table) - len(declarations), (points,), dict(declarations))


def _declaration(line: str) -> tuple[str, Declaration] | None:
    try:
        data = json.loads(line)["data"]
        name, kind = metric_name(data["name"]), data["type"]
        submetrics = [dict(submetric["tags"]) for submetric in data.get("submetrics") or ()]
        safe = [tags for tags in submetrics if all(clean(v) == v and not is_private(k) for k, v in tags.items())]
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        return None
    if name is None or kind not in ("counter", "gauge", "rate", "trend"):
        return None
    return name, Declaration(kind, tuple(safe))


@lru_cache(maxsize=1024)
def _tags_in_tail(tail: str) -> Tags | None:
    try:
        return cleaned(json.loads('{"data":{"value":0' + tail)["data"].get("tags") or {})
    except (ValueError, AttributeError, RecursionError):
        return None
