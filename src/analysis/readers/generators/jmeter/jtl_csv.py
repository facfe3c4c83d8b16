"""A JTL as CSV, whatever its separator and columns, with or without a header."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import pyarrow as pa

from analysis.readers.generators.jmeter.jtl_cells import Rows, rows_of
from analysis.readers.generators.jmeter.jtl_head import BARE_ROW, HEADER
from analysis.readers.raw.blocks import LONGEST_LINE_BYTES, in_parallel
from analysis.readers.raw.cells import each_row_on_one_line, read_cells
from analysis.readers.raw.database import select
from analysis.readers.raw.format import FileFacts

_FIRST = ["timestamp", "elapsed", "label", "responsecode", "responsemessage", "threadname", "datatype", "success"]
_DEFAULTS = {
    10: "bytes latency",
    12: "bytes grpthreads allthreads latency",
    14: "failuremessage bytes grpthreads allthreads latency idletime",
    16: "failuremessage bytes sentbytes grpthreads allthreads latency idletime connect",
    17: "failuremessage bytes sentbytes grpthreads allthreads url latency idletime connect",
}
"""By the number of columns, those that follow `_FIRST` in each version's default."""
_NUMBERS = ("timestamp", "elapsed", "idletime", "bytes", "sentbytes", "allthreads", "samplecount")
_TEXTS = ("label", "responsecode", "responsemessage", "threadname", "datatype", "success", "url", "hostname")
_ROW_START_WITHIN_BYTES = (2**11, 2**16)
"""Of a block's end: as a rule, and at most."""
_FIRST_ROWS_BYTES, _OPENING_BYTES = 2**12, 2**18

# A spreadsheet may group digits or add decimals. Its 1.55E+12 has lost the time.
_WHOLE = r"""TRY_CAST(regexp_replace(regexp_extract(trim({0}), '^(\d{{1,3}}(?:\D\d{{3}})+|\d+)(?:[.,]0+)?$', 1),
    '\D', '', 'g') AS BIGINT)"""
_DATED = "epoch_ms(TRY_CAST(replace(replace(timestamp, '/', '-'), ',', '.') AS TIMESTAMPTZ))"
_TIDIED = """
    SELECT * FROM (
        SELECT * REPLACE ({}, CASE
            WHEN lower(trim(success)) IN ('true', 'wahr', 'vrai', 'verdadero', 'verdadeiro', 'vero') THEN true
            WHEN lower(trim(success)) IN ('false', 'falsch', 'faux', 'falso') THEN false END AS success) FROM rows
    ) WHERE timestamp IS NOT NULL AND elapsed IS NOT NULL AND success IS NOT NULL"""


def rows_in(text: Iterator[bytes], file_facts: FileFacts) -> Iterator[Rows]:
    """Raises ValueError for a file whose times or counts cannot be trusted."""
    first = next(text)
    if header := HEADER.search(first, endpos=2**16):
        separator, first = header[1].decode(), first[header.end() :]
        names = [re.sub(r"[\W_]", "", name).lower() for name in _cells(header[0], separator)]
    else:
        separator = (BARE_ROW.match(first) or [b"", b","])[1].decode()
        names = _default_names(_cells(first.lstrip(), separator))
    parser = _settled(_Parser(separator, tuple(names)), first[: first.rfind(b"\n", 0, _OPENING_BYTES) + 1], file_facts)
    return in_parallel(parser.rows, parser.whole_rows(chain([first], text), file_facts))


@dataclass(frozen=True)
class _Parser:
    separator: str
    names: tuple[str, ...]
    is_dated: bool = False

    @cached_property
    def _row_start(self) -> bytes:
        cell = rf'(?:"[^"\n]*"|[^{self.separator}"\n]*)[{self.separator}]'
        stamp = rf' ?"?(?:\d[\d.,/ :TZ+-]{{9,}}|0)"?[{self.separator}]'
        return f"(?:{cell}){{{self.names.index('timestamp')}}}{stamp}".encode()

    def whole_rows(self, text: Iterator[bytes], file_facts: FileFacts) -> Iterator[bytes]:
        """The text cut where a row starts, since a cell may hold line breaks."""
        starts, held = re.compile(b"\n" + self._row_start), b""
        for lines in text:
            if not lines.endswith(b"\n") and not self._is_a_row(lines):
                file_facts.cut_short = True
                break
            held += lines
            tails = (starts.finditer(held, max(0, len(held) - size_bytes)) for size_bytes in _ROW_START_WITHIN_BYTES)
            found = next(filter(None, ([row.start() + 1 for row in tail] for tail in tails)), [])
            if found or len(held) > 2 * LONGEST_LINE_BYTES:
                cut = found[-1] if found else len(held)
                yield held[:cut]
                held = held[cut:]
        yield held if held.endswith(b"\n") else held + b"\n"

    def rows(self, text: bytes) -> Rows:
        cells, damaged = self._read(text)
        return rows_of(cells.append_column("depth", pa.nulls(len(cells), pa.int64())), damaged)

    def first_stamp(self, text: bytes) -> str:
        """Nearly every file has one in its first rows, which spares mending the rest."""
        for opening in (text[: text.rfind(b"\n", 0, _FIRST_ROWS_BYTES) + 1], text):
            stamps = map(str.strip, self._cells(self._mended(opening), {})[0]["timestamp"].to_pylist())
            if stamp := next((stamp for stamp in stamps if stamp not in ("", "0")), ""):
                return stamp
        return ""

    def _read(self, text: bytes) -> tuple[pa.Table, int]:
        """As JMeter wrote it if that works, and else with all that an editor or a crash may have done to it."""
        with suppress(pa.ArrowInvalid):
            cells, _ = self._cells(text, dict.fromkeys(_NUMBERS, pa.int64()) | {"success": pa.bool_()})
            is_blank = any(cells[name].null_count for name in ("timestamp", "elapsed", "success"))
            if len(cells) == text.count(b"\n") and not is_blank:
                return cells, 0
        texts, damaged = self._cells(self._mended(text), {})
        numbers = {name: _WHOLE.format(name) for name in _NUMBERS} | ({"timestamp": _DATED} if self.is_dated else {})
        cells = select(texts, _TIDIED.format(", ".join(f"{sql} AS {name}" for name, sql in numbers.items())))
        return cells, damaged + len(texts) - len(cells)

    def _cells(self, text: bytes, typed: Mapping[str, pa.DataType]) -> tuple[pa.Table, int]:
        return read_cells(
            text, self.separator, self.names, dict.fromkeys((*_NUMBERS, *_TEXTS), pa.string()) | dict(typed)
        )

    def _mended(self, text: bytes) -> bytes:
        """Each row on one line, without empty rows or further headers."""
        text = re.sub(rb"(?m)^[\s,;|\"]*\n", b"", HEADER.sub(b"", text) if b"lapsed" in text else text)
        return each_row_on_one_line(text, self._row_start)

    def _is_a_row(self, line: bytes) -> bool:
        """Whether a last line with no line end has all its cells, as when an editor saved the file."""
        return not line.strip() or len(_cells(line, self.separator)) >= len(self.names)


def _settled(parser: _Parser, opening: bytes, file_facts: FileFacts) -> _Parser:
    """The parser, with what the first rows show of the form of the times."""
    if "timestamp" not in parser.names or len(set(parser.names)) < len(parser.names):
        raise ValueError("has no column timeStamp, or a column twice; save it with JMeter's default columns")
    stamp = parser.first_stamp(opening)
    if re.search(r"\d[eE]\+?\d", stamp):
        raise ValueError("has times that a spreadsheet has rounded, such as 1.55E+12; use the file that JMeter wrote")
    if ":" in stamp:
        if not re.match(r"\d{4}[-/]", stamp):
            raise ValueError("has dates that do not start with the year; save it with timestamp_format=ms")
        parser = replace(parser, is_dated=True)
        file_facts.stats["zoneless"] = not re.search(r"(Z|:\d\d(\.\d+)? ?[+-]\d\d:?\d*)$", stamp)
    return parser


def _cells(lines: bytes, separator: str) -> list[str]:
    return next(csv.reader(lines[: 2**16].decode(errors="replace").splitlines(), delimiter=separator), [])


def _default_names(cells: list[str]) -> list[str]:
    """Past `success`, only a version's default columns can be told without a header."""
    outcomes = [n for n, cell in enumerate(cells) if cell.lower() in ("true", "false")]
    if not {6, 7} & set(outcomes):
        raise ValueError("has no header, and not JMeter's usual columns; save it with print_field_names=true")
    known = _FIRST + _DEFAULTS.get(len(cells), "").split() if 7 in outcomes else [*_FIRST[:6], "success"]
    return known + [f"column{n}" for n in range(len(known), len(cells))]
