"""Result sets as psql prints them: aligned, expanded, unaligned or as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from analysis.readers.output import Output
from analysis.readers.parsing.cells import decimal_mark, parse_number

Record = dict[str, str]

_RECORD = re.compile(r"^[ \t+|]*-\[ RECORD (\d+) \].*\n?", re.MULTILINE)
_RULE = re.compile(r"[ \t]*[-+]{3,}[ \t]*")
_FOOTER = re.compile(r"\((\d+) \w+\)")
_NOISE = re.compile(r"[\w-]*[=(-][*!]?[#>] |Time: \d|Timing is |Expanded display|Output format|Pager usage")
_BOX = str.maketrans("│─┼├┤┌┐└┘┬┴↵", "|-++++++++++")
_NOT_AS_PSQL = re.compile(r"-?[\d.]+,[\d.,]+|-?\d+(?:\.\d{3}){2,}")
_NAME = re.compile(r"[a-z_?][\w? ]*")


class ResultSet(NamedTuple):
    """Rows by their columns' names in lower case. `whole` is False where the form shows a cut."""

    columns: list[str]
    records: list[Record]
    whole: bool = True

    def numbers(self, column: str) -> list[float | None]:
        """The column's values. An empty cell, or one that is no number, is None."""
        cells = [record.get(column, "") for record in self.records]
        # psql prints points. A spreadsheet's decimal commas show somewhere among the other cells.
        marked = any(_NOT_AS_PSQL.fullmatch(cell) for row in self.records[:100] for cell in row.values())
        marked |= any(map(_NOT_AS_PSQL.fullmatch, cells))
        mark = decimal_mark(cell for row in self.records for cell in row.values()) if marked else None
        return [_number(cell, mark or ".") for cell in cells]


def result_sets(output: Output, signs: Iterable[str]) -> list[ResultSet]:
    """Every result set, if the output's start names one of the columns `signs`."""
    known = set(signs)
    start = output.text[:6000].lower().replace(" ", "_")
    if not any(sign in start for sign in known):
        return []
    text = output.text.translate(_BOX) if "─" in output.text else output.text
    if _RECORD.search(text):
        return _expanded(text)
    lines = text.split("\n")
    # Further down, a row of dashes may be a comment in a statement.
    named_at = next(
        at for at, line in enumerate(lines) if any(sign in line.lower().replace(" ", "_") for sign in known)
    )
    if any(map(_RULE.fullmatch, lines[: min(30, named_at + 2)])):
        return list(_aligned(lines))
    return _separated(lines, known)


def _number(cell: str, mark: str) -> float | None:
    try:
        return parse_number(cell, mark)
    except ValueError:
        return None


def _expanded(text: str) -> list[ResultSet]:
    groups: list[list[Record]] = []
    _, *parts = _RECORD.split(text)
    for number, body in zip(parts[::2], parts[1::2], strict=True):
        if number == "1" or not groups:
            groups.append([])
        record: Record = {}
        groups[-1].append(record)
        name = ""
        for line in body.split("\n"):
            left, bar, value = re.sub(r"^\| (.*)\|$", r"\1", line).partition("|")
            if bar and not _NOISE.match(line):
                name = left.strip().lower() or name
                record[name] = f"{record.get(name, '')}\n{value.strip().removesuffix('+')}".strip()
    return [
        ResultSet(list(records[0]), records, bool(records[0]) and records[0].keys() <= records[-1].keys())
        for records in groups
    ]


def _aligned(lines: list[str]) -> Iterator[ResultSet]:
    rules = [at for at, line in enumerate(lines) if at and _RULE.fullmatch(line) and _underlines_a_header(lines, at)]
    for at, following in pairwise([*rules, len(lines) + 1]):
        columns = _header(lines[at - 1].split("|"))
        records: list[Record] = []
        continued, whole = False, True
        for line in lines[at + 1 : following - 1]:
            if footer := _FOOTER.fullmatch(line.strip()):
                whole &= int(footer[1]) == len(records)
                break
            if not line.strip() or _RULE.fullmatch(line) or _NOISE.match(line):
                continue
            cells = _cells(line, lines[at - 1].lstrip().startswith("|"), columns)
            whole &= len(cells) == len(columns)
            if not continued:
                records.append({})
            # A `+` at a cell's edge says that its text goes on in the next line.
            continued = any(cell.endswith("+") for cell in cells)
            for name, cell in zip(columns, cells, strict=False):
                records[-1][name] = f"{records[-1].get(name, '')}\n{cell.removesuffix('+').strip()}".strip()
        yield ResultSet(columns, records, whole)


def _underlines_a_header(lines: list[str], at: int) -> bool:
    """A box's last row may hold only words too, but nothing of the box follows its rule."""
    above, below = lines[at - 1].lstrip(), "".join(lines[at + 1 : at + 2]).lstrip()
    return bool(_header(above.split("|"))) and (not above.startswith("|") or below.startswith(("|", "+")))


def _cells(line: str, boxed: bool, columns: list[str]) -> list[str]:
    line = line.strip()[1:].removesuffix("|") if boxed else line.rstrip()
    return _with_query_whole(line.split("|"), columns, "|")


def _with_query_whole(cells: list[str], columns: list[str], separator: str) -> list[str]:
    """Only a statement holds the separator, so any surplus cells are its own."""
    if (surplus := len(cells) - len(columns)) > 0 and "query" in columns:
        at = columns.index("query")
        cells[at : at + surplus + 1] = [separator.join(cells[at : at + surplus + 1])]
    return cells


def _header(cells: list[str]) -> list[str]:
    """The columns' names, or nothing if these cells are not names."""
    names = [name for cell in cells if (name := cell.strip().strip('"').lower())]
    return [name.replace(" ", "_") for name in names] if all(map(_NAME.fullmatch, names)) else []


def _unaligned(lines: list[str], known: set[str]) -> Iterator[list[str]]:
    """Nothing is quoted, so a row with a statement goes on until a line ends in the cells that follow the statement."""
    columns: list[str] = []
    pending = ""
    for line in lines:
        cells = line.split("|")
        if not pending and known.intersection(names := _header(cells)):
            columns = names
        elif "query" in columns[:-1] and (pending or not (_FOOTER.fullmatch(line) or _NOISE.match(line))):
            following = len(columns) - 1 - columns.index("query")
            if len(cells) <= following or any(cell != cell.lstrip() for cell in cells[-following:]):
                pending += f"{line}\n" if pending or line.strip() else ""
                continue
        yield (pending + line).split("|")
        pending = ""
    yield pending.split("|")[: len(columns) - 1]


def _separated(lines: list[str], known: set[str]) -> list[ResultSet]:
    """CSV, or unaligned. Each header that names a `known` column starts a result set."""
    marks = [max(",;\t|", key=line.count) for line in lines[:10]]
    start = next((at for at, mark in enumerate(marks) if known.intersection(_header(lines[at].split(mark)))), None)
    if start is None:
        return []
    separator, body = marks[start], lines[start:]
    rows: Iterable[list[str]] = csv.reader(io.StringIO("\n".join(body)), delimiter=separator, skipinitialspace=True)
    if separator == "|":
        rows = _unaligned(body, known)
    sets: list[ResultSet] = []
    for row in rows:
        if not any(map(str.strip, row)) or _FOOTER.fullmatch(row[0]) or _NOISE.match(row[0]) or row[0] == "Total":
            continue
        if known.intersection(names := _header(row)):
            sets.append(ResultSet(names, []))
        elif sets:
            columns = sets[-1].columns
            cells = _with_query_whole(row, columns, "|") if separator == "|" else row
            sets[-1].records.append(dict(zip(columns, map(str.strip, cells), strict=False)))
    return [
        result._replace(whole=all(len(row) == len(set(result.columns)) for row in result.records)) for result in sets
    ]
