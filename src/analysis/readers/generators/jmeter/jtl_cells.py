"""A JTL's cells, from CSV or XML, cut down to what is needed. No message or URL is kept: they may hold a reply."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.readers.generators.jmeter.jtl_threads import BARE, EMPTY, MARKED, UNMARKED, UNTOLD, Flags, Numbers

_KEPT = (
    {"success": pa.bool_()}
    | dict.fromkeys(("timestamp", "elapsed", "idletime", "depth", "samplecount"), pa.int64())
    | dict.fromkeys(("allthreads", "sentbytes", "bytes"), pa.int64())
    | dict.fromkeys(("label", "threadname", "hostname", "responsecode"), pa.string())
)
CELLS = pa.schema(_KEPT | dict.fromkeys(("responsemessage", "datatype", "url"), pa.string()))
"""Under JMeter's names for them. What the file does not save is null."""
ROWS = pa.schema(_KEPT | {"mark": pa.int64(), "embedded_code": pa.string()})
"""With what the messages said: whether it is a transaction, and how an embedded resource failed."""

_MARKER = "Number of samples in transaction"
_EMBEDDED = r"^Embedded resource download error:.*? code:(?P<code>\d{3}|Non HTTP response code: [\w.]+)"


class Rows(NamedTuple):
    """A part of a file: its sound rows as `ROWS`, and how many others it has."""

    table: pa.Table
    damaged: int


def rows_of(cells: pa.Table, damaged: int) -> Rows:
    """From `CELLS`. What a monitor such as PerfMon wrote among them is left out: no thread took its readings."""
    unowned = flags(pc.equal(cells["threadname"], "")) & flags(pc.equal(cells["allthreads"], 0))
    if (is_reading := unowned & flags(pc.equal(cells["responsecode"], "")) & flags(cells["success"])).any():
        cells = cells.filter(~is_reading)
    messages = pc.if_else(cells["success"], None, cells["responsemessage"])
    embedded_code = pc.struct_field(pc.extract_regex(messages, _EMBEDDED), "code")
    return Rows(pa.table([*cells.select(list(_KEPT)).columns, _marks(cells), embedded_code], schema=ROWS), damaged)


def _marks(cells: pa.Table) -> Numbers:
    """A transaction's message says what it is. One that was cut off has none, and like all, no data type or URL."""
    message, data_type, url, ok = cells["responsemessage"], cells["datatype"], cells["url"], flags(cells["success"])
    has_reply = flags(pc.not_equal(message, "")) | flags(pc.not_equal(data_type, "")) | flags(pc.not_equal(url, "null"))
    first_that_holds = [
        (ok & flags(pc.starts_with(message, f"{_MARKER} : 0,")), EMPTY),
        (flags(pc.starts_with(message, _MARKER)), MARKED),
        (has_reply, UNMARKED),
        (flags(pc.is_null(data_type)) & flags(pc.is_null(url)), UNTOLD),
        (ok & flags(pc.is_valid(message)) & flags(pc.is_valid(data_type)) & flags(pc.is_valid(url)), EMPTY),
    ]
    return np.select([holds for holds, _ in first_that_holds], [mark for _, mark in first_that_holds], BARE)


def numbers(column: pa.ChunkedArray | pa.Array) -> Numbers:
    """With 0 for null."""
    return np.asarray(column.fill_null(0), np.int64)


def flags(column: pa.ChunkedArray | pa.Array) -> Flags:
    """With false for null."""
    return np.asarray(column.fill_null(False), np.bool_)
