"""A block of a large CSV file as cells."""

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
from pyarrow import csv


def read_cells(text: bytes, separator: str, names: Sequence[str], types: Mapping[str, object]) -> tuple[pa.Table, int]:
    """The columns of `types`, null where `names` lacks one, and how many rows had another number of cells."""
    misshapen: list[bool] = []

    def skip(row: csv.InvalidRow) -> str:
        misshapen.append(bool(row.text.strip(" \t,;")))
        return "skip"

    cells = csv.read_csv(
        pa.py_buffer(text or b"\n"),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(delimiter=separator, invalid_row_handler=skip),
        csv.ConvertOptions(
            column_types=types, include_columns=list(types), include_missing_columns=True, check_utf8=False
        ),
    )
    return cells, sum(misshapen)


def each_row_on_one_line(text: bytes, row_start: bytes) -> bytes:
    """A row with an open quote runs until a line starts like `row_start`. A stray one costs its row, and no other."""
    opened = re.compile(rb'(?m)^[^"\n]*+(?:"[^"\n]*+"[^"\n]*+)*+"[^"\n]*+$(?:\n(?!%b).+)*' % row_start)
    return opened.sub(lambda row: b"damaged" if row[0].count(b'"') % 2 else re.sub(rb"\r?\n", b" ", row[0]), text)
