"""A column's numbers, with the unit that its cells or its header state."""

import re
from typing import NamedTuple

from analysis.readers.parsing.cells import is_blank, parse_number
from analysis.readers.parsing.table import Sheet, Unclear
from analysis.units import parse_bytes, parse_seconds

_UNIT = r"%|[kmgt]i?b|[kmg]i|b|bytes|[nuµm]s|s|secs?|seconds|pct|perc|percent|share|ratio|cores|millicores|mcores"
_IN_A_CELL = re.compile(rf"(.*?\d) ?({_UNIT})(?: ?/ ?\d.*)?", re.IGNORECASE)
_IN_A_HEADER = re.compile(rf"(?i)(?<!per)(?:(?<![a-z/])|(?-i:(?<=[a-z])(?=[A-Z]))|(?=%))({_UNIT})[)\]]?$|^(%)")
_PERCENT = ("%", "pct", "perc", "percent")
_MAX_UNCLEAR_SHARE = 0.2
"""A sampler writes `error` or `inf` now and then. Those cells are unknown, and do not make the column text."""


class Unit(NamedTuple):
    """`MiB` is 1,048,576 `bytes`, and `%` is 0.01 of a `share`."""

    base: str
    factor: float


class Measured(NamedTuple):
    values: list[float | None]
    unit: Unit | None
    in_header: bool
    """Whether the header tells the unit of these values. Cells may differ in theirs, so they come in the base unit."""


def unit_in(header: str) -> tuple[str, Unit] | None:
    """The unit of `RAM (kB)`, `heap_mb` or `%CPU`, as written and as understood. A rate, such as `req/s`, has none."""
    if re.search(r"(?i)per[ _]s\w*$", header) or not (found := _IN_A_HEADER.search(header)):
        return None
    written = found[1] or found[2]
    return written, _unit(written)


def measured(table: Sheet, name: str) -> Measured | None:
    """None for a column that holds text. Of `417MiB / 8GiB`, the first is read."""
    cells = table.texts(name)
    filled = [cell for cell in cells if not is_blank(cell)]
    try:
        if not filled or not _IN_A_CELL.fullmatch(filled[0][:60]):
            stated = unit_in(f"({table.unit(name)})") or unit_in(name)
            unclear: Unclear = {}
            values = table.numbers(name, unclear)
            is_numeric = filled and len(unclear) <= _MAX_UNCLEAR_SHARE * len(filled)
            return Measured(values, stated and stated[1], in_header=True) if is_numeric else None
        parts = {cell: found for cell in filled if (found := _IN_A_CELL.fullmatch(cell[:60]))}
        units = {cell: _unit(found[2]) for cell, found in parts.items()}
        bases = {unit.base for unit in units.values()}
        if len(bases) > 1 or len(parts) < len(set(filled)):
            return None
        mark = table.decimal_mark([found[1] for found in parts.values()])
        numbers = {cell: (parse_number(found[1], mark) or 0) * units[cell].factor for cell, found in parts.items()}
    except ValueError:
        return None
    return Measured([numbers.get(cell) for cell in cells], Unit(bases.pop(), 1), in_header=False)


def _unit(written: str) -> Unit:
    word = written.lower()
    if word in (*_PERCENT, "share", "ratio"):
        return Unit("share", 0.01 if word in _PERCENT else 1)
    if word.endswith("cores"):
        return Unit("cores", 1 if word == "cores" else 0.001)
    if word.endswith(("b", "i", "bytes")):
        return Unit("bytes", parse_bytes(f"1{word}"))
    return Unit("s", parse_seconds(f"1{word}"))
