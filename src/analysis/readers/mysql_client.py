"""Result sets as the mysql client prints them: in batch, boxed or vertical form."""

import re
from typing import NamedTuple

from analysis.readers.output import Output

_ROW_MARK = re.compile(r"\*{3,} (\d+)\. row \*{3,}")
_FIELD = re.compile(r"(\w[\w()*]*):(?: (.*))?")
_NOISE = re.compile(
    r"mysql(?:admin)?: \[|Warning: Using a password|\d+ rows? in set|Empty set|(?:mysql|MariaDB \[.*\])>|[$+] "
    r"|Defaulted container|(?i:show (?:global|session|full|status|variables|binary|master|processlist))|-{5,}$"
)


class ResultSet(NamedTuple):
    """`rows` starts with the header, if there was one. `whole` is False where the form shows a cut."""

    rows: list[list[str]]
    whole: bool = True


def result_sets(output: Output) -> list[ResultSet]:
    if any(map(_ROW_MARK.fullmatch, output.lines[:20])):
        return _vertical(output.lines)
    if any(line.startswith("+--") for line in output.lines[:20]):
        return _boxed(output.lines)
    lines = [line for line in output.lines if not _NOISE.match(line)]
    separator = next((mark for mark in "\t;," if sum(mark in line for line in lines) > len(lines) / 2), None)
    if separator is None:
        return [ResultSet([line.split(None, 1) for line in lines])]
    rows = [line.split(separator) for line in lines]
    if '"' in output.text or " \t" in output.text or "\t " in output.text or separator != "\t":
        rows = [[cell.strip(' "') for cell in row] for row in rows]
    return [ResultSet(rows)]


def _boxed(lines: list[str]) -> list[ResultSet]:
    sets: list[ResultSet] = []
    rows: list[list[str]] = []
    previous = ""
    for line in lines:
        if (line.startswith("+--") and previous.startswith("+--")) or _NOISE.match(line):
            sets += [ResultSet(rows)] if rows else []
            rows = []
        elif line.startswith("|"):
            rows.append([cell.strip() for cell in re.split(r"(?<= )\|(?= |$)", line[1:].removesuffix("|"))])
        previous = line
    closed = len(rows) > 1 and _last_of_box(lines).startswith("+--")
    return sets + ([ResultSet(rows, closed)] if rows else [])


def _last_of_box(lines: list[str]) -> str:
    return next(line for line in reversed(lines) if line.startswith(("+-", "|")))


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
