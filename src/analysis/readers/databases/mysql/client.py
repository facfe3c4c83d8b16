"""Result sets as the mysql client prints them: in batch, boxed or vertical form."""

import csv
import re
from itertools import pairwise
from typing import NamedTuple

from analysis.readers.output import Output

_ROW_MARK = re.compile(r"\*{3,} (\d+)\. row \*{3,}")
_FIELD = re.compile(r"(\w[\w()*]*):(?: (.*))?")
_NOISE = re.compile(
    r"mysql(?:admin)?: \[|Warning: Using a password|\d+ rows? in set|Empty set|Defaulted container|-{5,}$"
    r"|(?:mysql|MariaDB \[.*\])>|[$+] "
    r"|(?i:show (?:global|session|full|status|variables|binary|master|process))"
)


class ResultSet(NamedTuple):
    """`rows` starts with the header, if there was one. `whole` is False where the form shows a cut."""

    rows: list[list[str]]
    whole: bool = True


def result_sets(output: Output) -> list[ResultSet]:
    if any(map(_ROW_MARK.fullmatch, output.lines[:20])):
        return _vertical(output.lines)
    if any(line.startswith("+--") for line in output.lines[:20]):
        return _boxed(_with_rows_whole(output.text))
    # Tabs at either end of a line stand for empty cells.
    lines = [
        line.strip(" ") for line in output.text.split("\n") if line.strip() and ("\t" in line or not _NOISE.match(line))
    ]
    separator = next((mark for mark in "\t;," if sum(mark in line for line in lines) > len(lines) / 2), None)
    if separator is None:
        return [ResultSet([line.split(None, 1) for line in lines])]
    if separator == "\t" and not any(mark in output.text for mark in ('"', " \t", "\t ")):
        return [ResultSet([line.split("\t") for line in lines])]
    # It has been through a spreadsheet. Read line by line, so that a stray quote spoils one row only.
    rows = (next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [ResultSet([[cell.strip() for cell in row] for row in rows if any(row)])]


def columns(rows: list[list[str]], *names: str) -> list[list[str]]:
    """Just these columns of the rows below a header that has them all. With no such header, all rows."""
    for start, row in enumerate(rows[:10]):
        header = [cell.lower().replace(" ", "_").replace("variable_value", "value") for cell in row]
        if set(names) <= set(header):
            places = list(map(header.index, names))
            body = (row for row in rows[start + 1 :] if row != rows[start])
            return [[row[place] for place in places if place < len(row)] for row in body]
    return rows


def _with_rows_whole(text: str) -> list[str]:
    """A box's lines, where a row that a statement's line breaks spread over several is one again."""
    lines: list[str] = []
    border = ""
    for line in text.split("\n"):
        row = lines[-1].rstrip() if lines else ""
        is_open = row.startswith("|") and (not row.endswith("|") or row.count("|") < border.count("+"))
        if is_open and not line.lstrip().startswith(("| ", "+--")):
            lines[-1] += " " + line
        elif line.strip():
            lines.append(line.lstrip())
            border = lines[-1] if lines[-1].startswith("+--") else border
    return [line.rstrip() for line in lines]


def _cells(line: str, border: str) -> list[str]:
    """By the border's corners where the row lines up with them, since a statement may hold a bar of its own."""
    corners = [at for at, mark in enumerate(border) if mark == "+"]
    if len(line) == len(border) and all(line[at] == "|" for at in corners):
        return [line[left + 1 : right].strip() for left, right in pairwise(corners)]
    return [cell.strip() for cell in re.split(r"(?<= )\|(?= |$)", line[1:].removesuffix("|"))]


def _boxed(lines: list[str]) -> list[ResultSet]:
    sets: list[ResultSet] = []
    rows: list[list[str]] = []
    previous = border = ""
    for line in lines:
        if (line.startswith("+--") and previous.startswith("+--")) or _NOISE.match(line):
            sets += [ResultSet(rows)] if rows else []
            rows = []
        elif line.startswith("|"):
            rows.append(_cells(line, border))
        previous, border = line, line if line.startswith("+--") else border
    last_of_box = next((line for line in reversed(lines) if line.startswith(("+-", "|"))), "")
    closed = len(rows) > 1 and last_of_box.startswith("+--")
    return sets + ([ResultSet(rows, closed)] if rows else [])


def _vertical(lines: list[str]) -> list[ResultSet]:
    groups: list[list[dict[str, str]]] = []
    for line in lines:
        if mark := line.startswith("***") and _ROW_MARK.fullmatch(line):
            if mark[1] == "1" or not groups:
                groups.append([])
            groups[-1].append({})
        elif groups and (field := _FIELD.fullmatch(line)):
            # A statement's later lines may look like fields, and must not replace the real ones.
            groups[-1][-1].setdefault(field[1], field[2] or "")
    sets = []
    for records in groups:
        header = [key for key in records[0] if all(key in record for record in records[:-1])]
        rows = [[record.get(key, "") for key in header] for record in records]
        sets.append(ResultSet([header, *rows], all(key in records[-1] for key in header)))
    if sets and lines[-1].startswith("*"):
        sets[-1] = sets[-1]._replace(whole=False)
    return sets
