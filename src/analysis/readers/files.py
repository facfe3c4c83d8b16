"""From a path to its readings: limits, gzip, the digest, and what is not evidence at all."""

import gzip
import re
import stat
import zlib
from collections.abc import Collection
from datetime import tzinfo
from hashlib import sha256
from pathlib import Path
from typing import IO, cast

from analysis.phrases import size
from analysis.readers import limits, spreadsheet
from analysis.readers.formats import read_text
from analysis.readers.output import Output
from analysis.readers.sample import FileReading, Reading
from analysis.readers.series import table_reading
from analysis.readers.table import Table
from analysis.readers.table_search import table_in_text
from analysis.readers.text import decode

_HEAD_BYTES = 8192
# Notes, scripts and settings often quote a tool's output without being it.
_NOT_EVIDENCE = re.compile(
    r"(?:readme|licen[sc]e|makefile|dockerfile)(?:\.\w+)?"
    r"|.*\.(?:md|rst|ipynb|ya?ml|toml|ini|cnf|env|py|sh|bash|ps1|bat|m?js|ts|java|go|sql|svg|css|xml)",
    re.IGNORECASE,
)
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_UNPACKING_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)


def read_file(path: Path, zone: tzinfo | None = None) -> FileReading:
    """Recognise a file by its content and read it. `zone` is for times that name none. Never raises."""
    try:
        return _read_file(path, zone)
    except OSError as error:
        return FileReading("unreadable", "", reason=f"cannot be opened: {error.strerror or error}")


def read_table(path: Path, wanted: Collection[str]) -> Table:
    """A file that is declared to be a table. The header is the row that has most of the `wanted` names.

    Raises ValueError, whose text continues a sentence that starts with the file's name.
    """
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError("is not a regular file")
        data = _unpacked(path)
    except OSError as error:
        raise ValueError(f"cannot be opened: {error.strerror or error}") from None
    if not data.strip():
        raise ValueError("is empty")
    if spreadsheet.is_workbook(data):
        tables = spreadsheet.tables_in_workbook(data, wanted)
        table = max(tables, key=lambda table: sum(map(table.has, wanted)), default=None)
    elif _is_binary(data[:_HEAD_BYTES]):
        raise ValueError("is not a table that can be read; save it as CSV or xlsx")
    else:
        table = table_in_text(decode(data), wanted)
    if table is None:
        raise ValueError("has no header row with rows below it; save it as CSV, TSV or xlsx with both")
    return table


def _read_file(path: Path, zone: tzinfo | None) -> FileReading:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        return FileReading("unknown", "", reason="is not a regular file")
    try:
        with _open(path) as stream:
            head = stream.read(_HEAD_BYTES)
    except _UNPACKING_ERRORS:
        head = b""
    if raw_format := _raw_k6_format(head):
        return FileReading("bulk", "", (Reading(raw_format),))
    binary = _is_binary(head) and not spreadsheet.is_workbook(head)
    if binary or status.st_size > limits.FILE_BYTES:
        digest = sha256(b"%d %b" % (status.st_size, head)).hexdigest()
        if binary:
            return FileReading("unknown", digest, reason="is not text")
        return FileReading("unreadable", digest, reason=_too_large())
    digest = sha256(path.read_bytes()).hexdigest()
    if _NOT_EVIDENCE.fullmatch(path.name):
        return FileReading("unknown", digest, reason="is a note, a script or a settings file")
    try:
        readings = tuple(_readings(_unpacked(path), zone))
    except ValueError as error:
        return FileReading("unreadable", digest, reason=str(error))
    if not readings:
        return FileReading("unknown", digest, reason="is in no format that Loadbook reads")
    if all(reading.problem for reading in readings):
        return FileReading("unreadable", digest, readings, readings[0].problem or "")
    return FileReading("read", digest, readings)


def _readings(data: bytes, zone: tzinfo | None) -> list[Reading]:
    if spreadsheet.is_workbook(data):
        return [table_reading(table, zone) for table in spreadsheet.tables_in_workbook(data, ())]
    text = decode(data)
    if not text.strip():
        raise ValueError("is empty")
    if text.count("\n") > limits.LINES:
        raise ValueError(f"has more than the limit of {limits.LINES:,} lines; keep the part around the test")
    return read_text(Output(text, zone))


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        packed = stream.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def _unpacked(path: Path) -> bytes:
    chunks = []
    try:
        with _open(path) as stream:
            while chunk := stream.read(2**20):
                chunks.append(chunk)
                if len(chunks) * 2**20 > limits.FILE_BYTES:
                    raise ValueError(_too_large())
    except _UNPACKING_ERRORS:
        raise ValueError("is a gzip file that is cut short or damaged; copy it again") from None
    return b"".join(chunks)


def _too_large() -> str:
    return f"holds more than the limit of {size(limits.FILE_BYTES)}; keep the part around the test"


def _is_binary(head: bytes) -> bool:
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return b"\0\0\0\0" in head or controls > len(head) / 50 or head.startswith((b"%PDF", b"PAR1"))


def _raw_k6_format(head: bytes) -> str | None:
    first = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").partition(b"\n")[0]
    if re.match(rb'"?metric_name"?[,;\t]"?timestamp"?[,;\t]"?metric_value', first):
        return "k6-csv"
    if first.startswith(b"{") and re.search(rb'"type": ?"(?:Metric|Point)"', first) and b'"data"' in first:
        return "k6-ndjson"
    return None
