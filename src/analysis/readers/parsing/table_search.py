"""Finding the table among a sheet's titles, comments, empty rows and totals."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from analysis.readers.parsing import limits
from analysis.readers.parsing.cells import is_blank, is_number
from analysis.readers.parsing.table import Sheet, column_key

Row = tuple[int, list[str]]
"""A line number and its cells."""

_HEADER_WITHIN_ROWS = 50
_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|average|avg|mean|median|합계|평균):?", re.I)
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|.{0,25}?\b\d\d?:\d\d\b")
_UNIT = re.compile(r"[(\[]?(?:[nµum]?s|sec|min|[kmgt]?i?b|bytes|%|count|\w{0,8}/s(?:ec)?)[)\]]?", re.IGNORECASE)
_RULE = re.compile(r"[-=:+| ]*---[-=:+| ]*")


def table_in_text(
    text: str, wanted: Collection[str] = (), first_line: int = 1, any_label: bool = False
) -> Sheet | None:
    """The table in CSV-like text, whatever its separator. ValueError if it is one, but damaged.

    With `any_label`, a row that has all its cells is data even if it starts like a comment or a total.
    """
    text = unicodedata.normalize("NFC", text)
    opening = text[: csv.field_size_limit() - 1]
    candidates = []
    for separator in "\t;,| ":
        if separator not in opening and separator != ",":
            continue
        head = list(islice(_rows(opening, separator, first_line, any_label), 2 * _HEADER_WITHIN_ROWS))
        if found := _header(head, wanted):
            (hits, width, _), index = found
            body = head[index + 1 :]
            even = sum(_width(cells) <= len(head[index][1]) <= len(cells) + 1 for _, cells in body) / len(body)
            # A run with nothing but blanks beside its name says nothing either way.
            filled = [cells for _, cells in body if len(cells) == 1 or not all(map(is_blank, cells[1:]))]
            numeric = sum(any(map(_is_value, cells)) for cells in filled) / (len(filled) or 1)
            # Prose and logs have spaces and commas too.
            aligned = even == numeric == 1 and index == 0 and len(body) > 1
            if hits or (aligned if separator == " " else even > 0.6 and numeric > 0.5):
                candidates.append(((hits, separator != " ", even, width), separator))
    if not candidates:
        return None
    separator = max(candidates, key=lambda candidate: candidate[0])[1]
    limits.check(text.count(separator) if separator != " " else len(text) // 8, limits.CELLS, "cells")
    rows = list(_rows(text, separator, first_line, any_label))
    table = table_in_rows(rows, wanted, separator, any_label)
    return table if table is None or text[-1].isspace() else _check_ending(table, rows)


def table_in_rows(rows: list[Row], wanted: Collection[str], separator: str, any_label: bool = False) -> Sheet | None:
    found = _header(rows[: 2 * _HEADER_WITHIN_ROWS], wanted)
    if not found:
        return None
    titles = rows[found[1]][1]
    body = [(line, cells) for line, cells in rows[found[1] + 1 :] if _is_data(cells, titles, any_label)]
    units = body.pop(0)[1] if body and _gives_units(body[0][1]) else []
    limits.check(len(body) * len(titles), limits.CELLS, "cells")
    for line, cells in body:
        if separator and _width(cells) > len(titles):
            raise ValueError(
                f"is uneven: line {line} has {_width(cells)} cells under a header of {len(titles)}; "
                "put quotes around any value that holds the separator"
            )
    named = [index for index, title in enumerate(titles) if title]
    cells_by_row = tuple(tuple(cells[i] if i < len(cells) else "" for i in named) for _, cells in body)
    header = tuple(" ".join(titles[index].split()) for index in named)
    named_units = tuple(units[i] if i < len(units) else "" for i in named) if units else ()
    return Sheet(header, cells_by_row, tuple(line for line, _ in body), separator, units=named_units) if body else None


def _rows(text: str, separator: str, first_line: int, keeps_comments: bool) -> Iterator[Row]:
    lines = ("\n" if not keeps_comments and _is_comment(line) else line for line in io.StringIO(text))
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num + first_line - 1, stripped
    except csv.Error:
        raise ValueError(f"is damaged: line {reader.line_num} has an unclosed quote or an overlong cell") from None


def _is_comment(line: str) -> bool:
    numbering = line[1:2] in (",", ";", "\t")
    return (line.startswith(("#", "//", "sep=")) and not numbering) or bool(_RULE.fullmatch(line[:300].strip()))


def _header(rows: list[Row], wanted: Collection[str]) -> tuple[tuple[int, int, bool], int] | None:
    """The score and index of the row with most wanted names, then most names, then values right below."""
    keys = set(map(column_key, wanted))
    best = None
    for index, (_, cells) in enumerate(rows[:-1][:_HEADER_WITHIN_ROWS]):
        names = [cell for cell in cells if cell]
        hits = len(keys.intersection(map(column_key, names)))
        if not hits and (len(names) < 2 or any(map(_is_value, names))):
            continue
        score = (hits, sum(not is_blank(name) for name in names), any(map(_is_value, rows[index + 1][1])))
        if best is None or score > best[0]:
            best = score, index
    return best


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_DATE.match(cell))


def _is_data(cells: list[str], titles: list[str], any_label: bool) -> bool:
    filled = [cell for cell in cells if cell]
    if any_label and (_is_comment(filled[0]) or _TOTAL.fullmatch(filled[0])):
        return len(filled) >= sum(map(bool, titles)) and any(map(_is_value, filled))
    note = len(filled) == 1 and " " in filled[0] and not _is_value(filled[0])
    return not (note or cells == titles or _TOTAL.fullmatch(filled[0]) or all(map(is_blank, filled)))


def _gives_units(cells: list[str]) -> bool:
    return any(map(_UNIT.fullmatch, cells[1:])) and not any(map(_is_value, cells))


def _width(cells: list[str]) -> int:
    return max(index for index, cell in enumerate(cells) if cell) + 1


def _check_ending(table: Sheet, rows: list[Row]) -> Sheet:
    """Many editors write no final line end, so only a last row unlike the others is doubted."""
    line, cells = rows[-1]
    if line != table.lines[-1]:
        return table
    data_lines = set(table.lines[:-1])
    if len(cells) < min((len(other) for number, other in rows if number in data_lines), default=0):
        raise ValueError(f"is cut short: line {line} has too few cells; complete the row or remove it")
    last, others = table.rows[-1][-1], [row[-1] for row in table.rows[-6:-1] if is_number(row[-1])]
    if last != "0" and is_number(last) and all(len(last) < len(other) for other in others):
        doubt = f"The file stops right after a value on line {line}, with no line end. Check that it is whole."
        return replace(table, warnings=(doubt,))
    return table
