"""performance_schema's events_statements_summary_by_digest. Its sample texts, which hold literals, are not read."""

from analysis.readers.databases.mysql.client import result_sets
from analysis.readers.databases.statements import Totals, statements_reading
from analysis.readers.output import Output, about, cut_short
from analysis.readers.parsing.cells import parse_count
from analysis.readers.parsing.sql import without_literals
from analysis.readers.sample import Reading
from analysis.readers.topics import STATEMENTS

FORMAT = "mysql-digests"
_NEEDED = ("digest_text", "count_star", "sum_timer_wait")
PICOSECONDS_PER_MS = 1e9
_OVERFLOW = "(statements that the digest table had no room for)"


@about(STATEMENTS)
def read(output: Output) -> list[Reading]:
    if "digest_text" not in output.text[:20_000].lower().replace(" ", "_"):
        return []
    readings = []
    for rows, whole in result_sets(output):
        names = [[cell.lower().replace(" ", "_") for cell in row] for row in rows[:10]]
        start = next((at for at, row in enumerate(names) if "digest_text" in row), None)
        if start is None:
            continue
        header, body = names[start], [row for row in rows[start + 1 :] if row[:1] != ["Total"]]
        if not set(_NEEDED) <= set(header):
            problem = "lacks COUNT_STAR or SUM_TIMER_WAIT; save them unrounded beside DIGEST_TEXT"
            return [Reading(FORMAT, problem=problem)]
        if not whole or any(len(row) < len(header) for row in body):
            return cut_short(FORMAT, "a statement's row stops in the middle; save the list again")
        totals = (_totals(*(row[header.index(name)] for name in _NEEDED)) for row in body)
        doubts = output.doubt_last_value("a statement") if header[-1] in _NEEDED else ()
        readings.append(statements_reading(FORMAT, totals, doubts))
    return readings


def _totals(text: str, calls: str, time_ps: str) -> Totals:
    shown = _OVERFLOW if text in ("NULL", "") else without_literals(text, quoted_names=False)
    picoseconds = parse_count(time_ps)
    return Totals(shown, parse_count(calls), picoseconds and picoseconds / PICOSECONDS_PER_MS)
