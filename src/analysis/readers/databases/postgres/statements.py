"""pg_stat_statements."""

from analysis.readers.databases.postgres.psql import ResultSet, result_sets
from analysis.readers.databases.statements import Totals, statements_reading
from analysis.readers.output import Output, about, cut_short
from analysis.readers.parsing.sql import without_literals
from analysis.readers.sample import Reading
from analysis.readers.topics import STATEMENTS

FORMAT = "postgres-statements"
_TOTALS = ("total_exec_time", "total_time", "total_exec_time_ms", "total_time_ms", "total_exec_ms", "total_ms")
"""The column's own names, and what people call it once they have rounded it."""
_MEANS = ("mean_exec_time", "mean_time")
_MASKED = "<insufficient privilege>"


@about(STATEMENTS)
def read(output: Output) -> list[Reading]:
    results = result_sets(output, (*_TOTALS, *_MEANS))
    return [
        _reading(result, output)
        for result in results
        if {"query", "calls"} <= set(result.columns) and not {*_TOTALS, *_MEANS}.isdisjoint(result.columns)
    ]


def _reading(result: ResultSet, output: Output) -> Reading:
    if not result.whole:
        return cut_short(FORMAT, "a statement's row stops in the middle; save the list with psql --csv")[0]
    total = next((name for name in _TOTALS if name in result.columns), None)
    if total is None:
        return Reading(FORMAT, problem="has mean times, which cannot be subtracted; save total_exec_time too")
    rows = [
        Totals(without_literals(record["query"]), calls, time_ms)
        for record, calls, time_ms in zip(result.records, result.numbers("calls"), result.numbers(total), strict=True)
        # A statement inside a function is part of its caller's time.
        if record.get("toplevel", "t").lower() not in ("f", "false")
    ]
    warnings = output.doubt_last_value("a statement") if result.columns[-1] in ("calls", total) else ()
    if any(row.text == _MASKED for row in rows):
        warnings += ("Other users' statements are masked. Save them as a member of pg_read_all_stats.",)
    return statements_reading(FORMAT, rows, warnings)
