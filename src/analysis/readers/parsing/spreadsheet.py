"""xlsx workbooks: the rows of each sheet, as text."""

import csv
import io
import warnings
from collections.abc import Iterable
from datetime import date

from analysis.readers.parsing import limits
from analysis.readers.parsing.table_search import Row


def is_workbook(data: bytes) -> bool:
    head = data[:8192]
    return head.startswith(b"PK\x03\x04") and any(
        part in head for part in (b"xl/", b"[Content_Types].xml", b"docProps/")
    )


def as_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(cells for _, cells in rows)
    return text.getvalue()


def sheets_in(data: bytes) -> list[list[Row]]:
    """Each sheet's rows. Raises ValueError for a workbook that is damaged or past a limit."""
    try:
        return _sheets(data)
    except limits.LimitError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise ValueError("is a workbook that is cut short or damaged; save it again") from error


def _sheets(data: bytes) -> list[list[Row]]:
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(data)) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            return []
        unpacked_mib = sum(member.file_size for member in archive.infolist()) / 2**20
        limits.check(unpacked_mib, limits.WORKBOOK_BYTES // 2**20, "MiB of sheets")
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()
        return [_rows(sheet.values) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _rows(values: Iterable[tuple[object, ...]]) -> list[Row]:
    rows, cell_count = [], 0
    for line, row in enumerate(values, 1):
        cell_count += len(row) + 1
        limits.check(cell_count, limits.CELLS, "cells")
        cells = list(map(_text, row))
        if any(cells) and not cells[0].startswith("# "):
            rows.append((line, cells))
    return rows


def _text(value: object) -> str:
    if isinstance(value, float):
        # A fourth decimal keeps 1.234 from looking like a thousand and more.
        text = repr(value).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value).strip()
