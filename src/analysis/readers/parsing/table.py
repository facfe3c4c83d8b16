"""A table whose cells stay text until someone asks for a column as numbers or times."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import TypeVar

from analysis.phrases import listed
from analysis.readers.parsing.cells import counting_mark, decimal_mark, is_blank, parse_number
from analysis.readers.parsing.clock import parse_time, puts_day_first
from analysis.readers.parsing.redact import quoted, redact

_Value = TypeVar("_Value")
Unclear = dict[int, str]
"""Why a cell could not be read, by its line."""


def column_key(name: str) -> str:
    """`Hold ms`, `hold-ms` and `hold_ms` are one name."""
    return re.sub(r"[\s_()\[\]-]+", "", name.casefold())


@dataclass(frozen=True)
class Sheet:
    """Asking for a column raises ValueError, naming line, value and fix, if a cell is unclear.

    Given `unclear`, it notes that message there instead, and the cell is None.
    """

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    lines: tuple[int, ...]
    """Each row's line in the file."""
    separator: str = ","
    """Empty for a workbook."""
    warnings: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    """From a row of units under the header."""
    mark: str | None = None
    """The decimal mark, where the format fixes it."""

    def unit(self, name: str) -> str:
        """The column's unit in that row, or nothing."""
        return self.units[self._index(name)].strip("()[]") if self.units else ""

    def has(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.header)

    def texts(self, name: str) -> list[str]:
        index = self._index(name)
        return [row[index] for row in self.rows]

    def numbers(self, name: str, unclear: Unclear | None = None) -> list[float | None]:
        """A blank, a dash and n/a are None. A cell may repeat the unit that ends its column's name."""
        unit = re.findall(r"[^\W_]+", name)[-1:]
        suffix = re.compile(rf"(?<=\d) ?{re.escape(''.join(unit))}$", re.IGNORECASE)
        mark = self.decimal_mark([suffix.sub("", cell) for cell in self.texts(name)])
        return self.parsed(name, lambda cell: parse_number(suffix.sub("", cell), mark), unclear)

    def counts(self, name: str, unclear: Unclear | None = None) -> list[float | None]:
        """Numbers of things, among which `1,234` and `1.234` are both over a thousand."""
        mark = counting_mark(self.texts(name))

        def count(cell: str) -> float | None:
            if cell.endswith("%"):
                raise ValueError(f"{quoted(cell)} is a share; write the count")
            return parse_number(cell, mark)

        return self.parsed(name, count, unclear)

    def times(self, name: str, zone: tzinfo | None) -> list[float | None]:
        """Unix seconds."""
        return [time and time[0] for time in self._times(name, zone)]

    def zoneless(self, name: str) -> bool:
        """Whether any of the column's times names no zone."""
        return any(time and time[1] for time in self._times(name, None))

    def parsed(self, name: str, parse: Callable[[str], _Value], unclear: Unclear | None = None) -> list[_Value | None]:
        values: list[_Value | None] = []
        for line, cell in zip(self.lines, self.texts(name), strict=True):
            try:
                values.append(parse(cell))
            except ValueError as error:
                message = f"line {line}, column {redact(name)}: {error}"
                if unclear is None:
                    raise ValueError(f"has an unclear cell at {message}") from None
                unclear[line] = message
                values.append(None)
        return values

    def decimal_mark(self, cells: list[str]) -> str | None:
        """What the column proves, else what the table does. None leaves `1,234` and `1.234` open."""
        proven = self.mark or decimal_mark(cells) or self._proven_mark
        # Tools print `1.234` with a point, but then give every value its decimals.
        doubtful = self.separator == ";" or any("," in cell or cell.isdecimal() for cell in cells)
        return proven or (None if doubtful else ".")

    @cached_property
    def _proven_mark(self) -> str | None:
        return decimal_mark(cell for row in self.rows for cell in row)

    def _times(self, name: str, zone: tzinfo | None) -> list[tuple[float, bool] | None]:
        habits = set(map(puts_day_first, self.texts(name))) - {None}
        day_first = habits.pop() if len(habits) == 1 else None
        return self.parsed(name, lambda cell: None if is_blank(cell) else parse_time(cell, zone, day_first))

    def _index(self, name: str) -> int:
        found = [i for i, title in enumerate(self.header) if title == name]
        found = found or [i for i, title in enumerate(self.header) if column_key(title) == column_key(name)]
        if not found:
            raise ValueError(f"has no column {name}; its columns are {listed(map(redact, self.header), most=20)}")
        if any(row[other] != row[found[0]] for other in found[1:] for row in self.rows):
            raise ValueError(f"has {len(found)} columns named {name}; rename all but one")
        return found[0]
