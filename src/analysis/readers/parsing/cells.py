"""Numbers as spreadsheets write them, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable
from math import isfinite
from typing import Any

from analysis.readers.parsing.redact import quoted

_BLANKS = {"", "-", "--", "–", "—", "n/a", "na", "#n/a", "n.a.", "nan", "null", "none", "undefined", "?"}
_GROUP_SPACE = re.compile(r"(?<=\d)[ \u00a0\u202f\u2009'’_](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def is_number(cell: str) -> bool:
    digits = _digits(cell)
    return any(pattern.fullmatch(digits) for pattern in _WRITTEN_WITH.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove, if they prove one and only one."""
    proven = set()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(_digits(cell))]
            proven.update(marks if len(marks) == 1 else [])
    return proven.pop() if len(proven) == 1 else None


def parse_number(cell: str, mark: str | None) -> float | None:
    """None for a blank or a dash. `mark` settles `1,234` and `1.234`; without it they raise ValueError."""
    if cell.isdecimal():
        return finite(cell)
    if is_blank(cell):
        return None
    digits = _digits(cell)
    if not _EITHER_WAY.fullmatch(digits):
        mark = next((mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)), "")
    if mark is None:
        whole, part = re.split("[.,]", digits)
        raise ValueError(
            f"{quoted(cell)} could be {whole}{part} or a little over {whole}; write {whole}{part} or {whole}.{part}0"
        )
    number = finite(digits.replace("," if mark == "." else ".", "").replace(",", ".")) if mark else None
    if number is None:
        raise ValueError(f"{quoted(cell)} is not a number; write it like 1234.5, or leave the cell empty")
    return number / 100 if cell.endswith("%") else number


def parse_count(cell: str) -> float | None:
    """A whole number, in which a mark before three digits separates thousands. None if it is not one."""
    if cell.isdecimal():
        return finite(cell)
    try:
        number = parse_number(cell, counting_mark([cell]))
    except ValueError:
        return None
    return number if number is not None and number.is_integer() else None


def counting_mark(cells: list[str]) -> str:
    """The decimal mark under which these cells are whole numbers."""
    return decimal_mark(cells) or ("," if any("." in cell for cell in cells) else ".")


def _digits(cell: str) -> str:
    return _GROUP_SPACE.sub("", unicodedata.normalize("NFKC", cell[:100]).replace("−", "-").removesuffix("%").strip())


def finite(value: Any) -> float | None:
    """The number in a JSON value or a word. NaN, infinity and anything else are unknown."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if isfinite(number) and not isinstance(value, bool) else None
