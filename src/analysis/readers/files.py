"""From a path to its readings: limits, gzip, the digest, and what is not evidence at all."""

import csv
import gzip
import os
import re
import stat
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from hashlib import file_digest, sha256
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path

from analysis.phrases import counted
from analysis.progress import progress
from analysis.readers.formats import read_text
from analysis.readers.generators.generator import LongTable, requests_in
from analysis.readers.generators.registry import GENERATORS, raw_format_named
from analysis.readers.lookalikes import looks_like
from analysis.readers.metrics.packing import Packer, starts_like_a_scrape
from analysis.readers.output import Output
from analysis.readers.parsing import limits, spreadsheet
from analysis.readers.parsing.table import Sheet
from analysis.readers.parsing.table_search import Row, table_in_rows, table_in_text
from analysis.readers.parsing.text import decode
from analysis.readers.raw.format import HEAD_BYTES
from analysis.readers.sample import FileReading, Reading
from analysis.readers.secrets import without_secrets
from analysis.readers.series import table_reading

UNKNOWN_FORMAT = "is in no format that Loadbook reads"
_BLOCK_BYTES = 2**20
_PROGRESS_FROM_BYTES = 200 * 2**20
_NOTE = re.compile(r"readme(?:\.txt)?|.*\.(?:md|rst)", re.IGNORECASE)
# Scripts and settings often quote a tool's output without being it.
_NOT_EVIDENCE = re.compile(
    r"(?:readme|licen[sc]e|makefile|dockerfile)(?:\.\w+)?"
    r"|(?!stats\.js$).*\.(?:ipynb|ya?ml|toml|ini|cnf|env|py|sh|bash|ps1|bat|m?js|ts|java|go|sql|svg|css|xml)"
    r"|.*\.(?:lock|[jt]sx|cjs|exs?|rb|rs|php|lua|kts?|scala|c|h|cpp|cs|tf|hcl|conf)|[jt]sconfig.*\.json",
    re.IGNORECASE,
)
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


def read_file(path: Path, zone: tzinfo | None = None, packer: Packer | None = None) -> FileReading:
    """Recognise a file by its content and read it. `zone` is for times that name none. Never raises.

    With a `packer`, scrapes come packed, and a log of them may be far longer than any other file.
    """
    try:
        return without_secrets(_read_file(path, zone, packer))
    except OSError as error:
        return FileReading("unreadable", "", reason=f"cannot be opened: {error.strerror or error}")


def read_table(path: Path, wanted: Collection[str]) -> Sheet:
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
        tables = filter(None, (table_in_rows(rows, wanted, "") for rows in spreadsheet.sheets_in(data)))
        table = max(tables, key=lambda table: sum(map(table.has, wanted)), default=None)
    elif _is_binary(data[:HEAD_BYTES]):
        raise ValueError("is not a table that can be read; save it as CSV or xlsx")
    else:
        table = table_in_text(decode(data), wanted)
    if table is None:
        raise ValueError("has no header row with rows below it; save it as CSV, TSV or xlsx with both")
    return table


def is_note(name: str) -> bool:
    """Whether a file is prose, in which only a load generator's whole report is evidence."""
    return bool(_NOTE.fullmatch(name))


def _pasted_results(path: Path, zone: tzinfo | None) -> tuple[Reading, ...]:
    """A report that was quoted in part is no damaged file. It is passed over, and told of only beside whole ones."""
    readers = [read for generator in GENERATORS if generator.appends for read in generator.log_readers]
    try:
        output = Output(decode(_unpacked(path)), zone)
        found = [reading for read in readers for reading in read(output)]
        whole = [reading for reading in found if requests_in(reading)]
        if whole and (incomplete := sum(bool(reading.problem) for reading in found)):
            warning = f"{counted(incomplete, 'incomplete report')} in the same note gave no run"
            whole[0] = replace(whole[0], warnings=(*whole[0].warnings, warning))
        others = [reading for generator in GENERATORS for read in generator.note_readers for reading in read(output)]
        return (*whole, *others)
    except (ValueError, ArithmeticError, LookupError, csv.Error):
        return ()


def _read_file(path: Path, zone: tzinfo | None, packer: Packer | None) -> FileReading:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        return FileReading("unknown", "", reason="is not a regular file")
    head = b""
    with suppress(ValueError), _open(path) as stream:  # damage is reported when the whole file is read
        head = stream.read(HEAD_BYTES)
    if raw_format := raw_format_named(head):
        return FileReading("bulk", "", (Reading(raw_format),))
    digest = sha256(b"%d %b" % (status.st_size, head)).hexdigest()
    is_text, is_workbook = not _is_binary(head), spreadsheet.is_workbook(head)
    if not (is_text or is_workbook):
        return FileReading("unknown", digest, reason=looks_like(head) or "is not text")
    of_scrapes = bool(packer) and is_text and starts_like_a_scrape(head.decode(errors="ignore"))
    long_table = _long_table(head)
    if status.st_size <= (limits.SCRAPE_LOG_BYTES if of_scrapes or long_table else limits.FILE_BYTES):
        with path.open("rb") as stored:
            digest = file_digest(stored, "sha256").hexdigest()
    if is_note(path.name) and (pasted := _pasted_results(path, zone)):
        return FileReading("read", digest, pasted)
    if is_note(path.name) or _NOT_EVIDENCE.fullmatch(path.name):
        return FileReading("unknown", digest, reason="is a note, a script or a settings file")
    try:
        if long_table:
            lines = (line for block in _blocks(path) for line in decode(block).split("\n"))
            readings = tuple(read_text(Output(long_table.abridged(lines), zone)))
        else:
            readings = tuple(_scrapes(path, zone, packer) if of_scrapes else _readings(_unpacked(path), zone, packer))
    except limits.LimitError as error:
        stray = not is_workbook and not _starts_like_evidence(head)
        return FileReading("unknown" if stray else "unreadable", digest, reason=str(error))
    except ValueError as error:
        return FileReading("unreadable", digest, reason=str(error))
    except (ArithmeticError, LookupError, csv.Error) as error:
        # One odd file must not cost the whole report.
        return FileReading("unreadable", digest, reason=f"made a reader fail ({type(error).__name__})")
    if not readings:
        return FileReading("unknown", digest, reason=looks_like(head) or UNKNOWN_FORMAT)
    if all(reading.problem for reading in readings):
        return FileReading("unreadable", digest, readings, readings[0].problem or "")
    return FileReading("read", digest, readings)


def _long_table(head: bytes) -> LongTable | None:
    tables = (generator.long_table for generator in GENERATORS if generator.long_table)
    opening = head.decode("utf-8-sig", errors="ignore").replace("\r", "\n")
    return next((table for table in tables if table.starts_so(opening)), None)


def _readings(data: bytes, zone: tzinfo | None, packer: Packer | None) -> list[Reading]:
    if spreadsheet.is_workbook(data):
        return [reading for rows in spreadsheet.sheets_in(data) for reading in _in_sheet(rows, zone)]
    text = decode(data)
    if not text.strip():
        raise ValueError("is empty")
    limits.check(text.count("\n"), limits.LINES, "lines")
    return read_text(Output(text, zone), packer)


def _in_sheet(rows: list[Row], zone: tzinfo | None) -> list[Reading]:
    """A load generator's table that was saved as a workbook, or else any table."""
    output = Output(spreadsheet.as_csv(rows), zone)
    if results := [reading for generator in GENERATORS for read in generator.log_readers for reading in read(output)]:
        return results
    return [table_reading(table, zone)] if (table := table_in_rows(rows, (), "")) else []


def _scrapes(path: Path, zone: tzinfo | None, packer: Packer | None) -> list[Reading]:
    blocks = map(decode, _blocks(path))
    first, second = next(blocks, ""), next(blocks, "")
    return read_text(Output(first, zone), packer, chain([second], blocks) if second else ())


def _blocks(path: Path) -> Iterator[bytes]:
    """The file unpacked, some whole lines at a time."""
    size_bytes = path.stat().st_size
    limits.check(size_bytes / 2**30, limits.SCRAPE_LOG_BYTES // 2**30, "GiB")
    with _open(path) as stream, ExitStack() as stack:
        advance = None
        while block := stream.read(_BLOCK_BYTES) + stream.readline(limits.FILE_BYTES):
            limits.check(stream.tell() / 2**30, limits.SCRAPE_LOG_BYTES // 2**30, "GiB")
            if stream.tell() > _PROGRESS_FROM_BYTES:
                advance = advance or stack.enter_context(progress())
                advance(os.lseek(stream.fileno(), 0, os.SEEK_CUR) / size_bytes, f"Reading {path.name}")
            yield block


def _starts_like_evidence(head: bytes) -> bool:
    try:
        return bool(read_text(Output(head.decode(errors="ignore"))))
    except ValueError:
        return True


@contextmanager
def _open(path: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes, unpacked if it is gzipped. Reading a damaged one raises ValueError."""
    with path.open("rb") as stream:
        try:
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise ValueError("is a gzip file that is cut short or damaged; copy it again") from None


def _unpacked(path: Path) -> bytes:
    with _open(path) as stream:
        data = b"".join(islice(iter(partial(stream.read, 2**20), b""), limits.FILE_BYTES // 2**20 + 1))
    limits.check(len(data) / 2**20, limits.FILE_BYTES // 2**20, "MiB")
    return data


def _is_binary(head: bytes) -> bool:
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return b"\0\0\0\0" in head or controls > len(head) / 50 or head.startswith((b"%PDF", b"PAR1"))
