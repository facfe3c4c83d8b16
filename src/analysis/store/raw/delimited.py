"""k6's CSV output, as k6 wrote it or as a spreadsheet saved it."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analysis.store.raw.database import transform
from analysis.store.raw.points import Parsed, Points, coded, coded_tags, metric_name, strings, to_numpy
from analysis.store.raw.tags import Tags, cleaned

_HEADER = re.compile(rb'^"?metric_name"?([,;\t])"?timestamp"?\1"?metric_value\b.*\n', re.I | re.M)
_ROW_START = re.compile(rb'"?\w+"?[,;\t]"?\d{4}')
_BETWEEN_TAGS = "\x1f"
# Unix time in any of k6's four units, told apart by size, or RFC 3339. A spreadsheet's 1.7E+12 is neither.
_CASTS = r"""
    SELECT coalesce(TRY_CAST(replace(value, ',', '.') AS DOUBLE), 'NaN') AS value, coalesce(CASE
        WHEN unix >= 1e17 THEN unix // 1000 WHEN unix >= 1e14 THEN unix WHEN unix >= 1e11 THEN unix * 1000
        WHEN unix >= 0 THEN unix * 1000000
        WHEN regexp_matches(time, '(Z|[+-]\d\d:\d\d)$') THEN epoch_us(TRY_CAST(time AS TIMESTAMPTZ))
    END, 0) AS time_us
    FROM (SELECT *, CASE WHEN NOT contains(time, '.') AND NOT contains(time, '+')
        THEN TRY_CAST(time AS BIGINT) END AS unix FROM lines)"""


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: tuple[str, ...]

    def parse(self, block: bytes) -> Parsed:
        """A block of whole lines."""
        misshapen: list[bool] = []

        def count(row: pyarrow.csv.InvalidRow) -> str:
            misshapen.append(bool(row.text.strip(" \t,;")))
            return "skip"

        if not block.strip():
            return Parsed(0)
        block = _one_row_a_line(block) if b'"' in block else block
        names = [str(n) for n in range(len(self.columns))]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(delimiter=self.separator, invalid_row_handler=count),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        # Empty rows, and the header again where files were joined.
        no_data = pc.and_(_is_in(table[0], "", self.columns[0]), _is_in(table[1], "", self.columns[1]))
        table = table.filter(pc.invert(no_data))
        return Parsed(len(table) + sum(misshapen), (self._points(table),) if len(table) else ())

    def _points(self, table: pa.Table) -> Points:
        metric, time, value, *tags = (column.combine_chunks() for column in table.columns)
        cast = transform(pa.Table.from_arrays([time, value], ["time", "value"]), _CASTS)
        joined = pc.binary_join_element_wise(*(tags or [metric]), strings([_BETWEEN_TAGS])[0])
        return Points(
            coded(metric, metric_name),
            to_numpy(cast["time_us"].combine_chunks(), np.int64),
            to_numpy(cast["value"].combine_chunks(), np.float64),
            coded_tags(joined, lambda cells: _tags(self.columns[3:], cells)),
        )


def split_header(block: bytes) -> tuple[Layout, bytes] | None:
    """The layout that the first block's header gives, and the rows below it."""
    header = _HEADER.search(block, endpos=2**16)
    if not header:
        return None
    separator = header[1].decode()
    columns = tuple(name.strip().strip('"').lower() for name in header[0].decode().split(separator))
    return Layout(separator, columns), block[header.end() :]


def _one_row_a_line(block: bytes) -> bytes:
    """Join a cell that runs over lines, and keep a stray quote from swallowing the rows after it."""
    rows: list[list[bytes]] = []
    open_rows: set[int] = set()
    for line in block.split(b"\n"):
        if len(rows) - 1 in open_rows and not _ROW_START.match(line):
            rows[-1].append(line)
        else:
            rows.append([line])
        if line.count(b'"') % 2:
            open_rows ^= {len(rows) - 1}
    return b"\n".join(b"damaged" if n in open_rows else b" ".join(row) for n, row in enumerate(rows)) + b"\n"


def _is_in(column: pa.ChunkedArray, *texts: str) -> pa.ChunkedArray:
    return pc.is_in(column, value_set=strings(list(texts)))


@lru_cache(maxsize=1024)
def _tags(columns: tuple[str, ...], cells: str) -> Tags:
    tags = dict(zip(columns, cells.split(_BETWEEN_TAGS), strict=False))
    tags.pop("metadata", None)
    for pair in filter(None, tags.pop("extra_tags", "").split("&")):
        key, equals, value = pair.partition("=")
        if equals:
            tags.setdefault(key, value)
        if "?" in value:
            break  # k6 does not escape &, so the pairs that follow may be the rest of a query string
    return cleaned(tags)
