"""A statement's text may span lines of a database client's output, and any of them may look like a heading."""

import re

_HEADER_WITHIN = 4000
_CSV_HEADER = re.compile(r'^(?:"?\w+"?[,;])*"?query"?(?:[,;]"?\w+"?)*\r?$', re.MULTILINE | re.IGNORECASE)
# Unaligned, as by psql -A, and boxed, as by mysql -t. In neither is the statement the last column.
_BARRED_HEADER = re.compile(r"^(?:\w+\|)*query(?:\|\w+)+\r?$|^\|.* QUERY_SAMPLE_TEXT +\|.*\w.*$", re.MULTILINE)
_ROW_END = re.compile(r"(?:\|[\w.:+-]+(?: [\w.:+-]+)?| \||--\+|\(\d+ \w+\)|in set.*|^Time: .*)$")


def is_inside_a_row(text: str, start: int, line: re.Match[str]) -> bool:
    """Whether the line falls in an unfinished row of a list of statements that begins at `start`."""
    until = min(line.start(), start + _HEADER_WITHIN)
    header = _CSV_HEADER.search(text, start, until) or _BARRED_HEADER.search(text, start, until)
    if not header or header[0] in text[line.end() : line.end() + _HEADER_WITHIN].split("\n", 2)[:2]:
        return False  # where the header comes again, the list above was cut short
    if header.re is _CSV_HEADER:
        return text.count('"', header.end(), line.start()) % 2 == 1
    last_line = text[max(header.end(), line.start() - _HEADER_WITHIN) : line.start()].rstrip().rpartition("\n")[2]
    return bool(last_line) and not _ROW_END.search(last_line)
