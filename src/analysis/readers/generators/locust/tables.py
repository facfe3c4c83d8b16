"""The files of `locust --csv`: the statistics, their history, the failures and the exceptions."""

import re
from collections.abc import Callable

from analysis.readers.generators import tally
from analysis.readers.generators.locust import history
from analysis.readers.generators.locust.naming import ALL, names_in
from analysis.readers.generators.report import Endpoint, Latency, RequestError
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.table import Sheet
from analysis.readers.parsing.table_search import table_in_text
from analysis.readers.sample import Reading

STATS, FAILURES, EXCEPTIONS = "locust-stats", "locust-failures", "locust-exceptions"
_STATUS = re.compile(r"\b([45]\d\d) (?:Client|Server) Error|BadStatusCode.*code=(\d{3})")


def read(output: Output) -> list[Reading]:
    for name, (columns, read_table) in _TABLES.items():
        if tally.has_columns(output, columns):
            try:
                text = history.abridged(output.text.split("\n")) if name == history.FORMAT else output.text
                if table := table_in_text(text, columns, any_label=True):
                    return read_table(table)
            except ValueError as error:
                return [Reading(name, problem=str(error))]
            # Locust writes the header whether or not anything went wrong.
            return [Reading(name)] if name in (FAILURES, EXCEPTIONS) else cut_short(name, "it has only a header")
    return []


def cause_of(error: str) -> str:
    """The status, where Locust's message only repeats it, and else the message without objects' addresses."""
    status = _STATUS.search(error)
    return status[1] or status[2] if status else re.sub(r" at 0x[0-9a-fA-F]+", "", error)


def _stats(table: Sheet) -> list[Reading]:
    times = (
        tally.numbers(table, name)
        for name in ("Average Response Time", "Median Response Time", "95%", "99%", "90%", "Min Response Time")
    )
    latencies = map(Latency, *times, tally.numbers(table, "Max Response Time"))
    names = names_in(table, "Type")
    rows = list(map(Endpoint, names, table.counts("Request Count"), table.counts("Failure Count"), latencies))
    if ALL not in names:
        return cut_short(STATS, f"it has no row {ALL}; copy it again once Locust has ended")
    at = names.index(ALL)
    whole = rows.pop(at)
    facts = {"duration_ms": tally.duration_ms(whole.count, tally.numbers(table, "Requests/s")[at])}
    return [tally.reading(STATS, whole, rows, facts=facts)]


def _failures(table: Sheet) -> list[Reading]:
    rows = zip(names_in(table, "Method"), table.texts("Error"), table.counts("Occurrences"), strict=True)
    errors = [RequestError(name, cause_of(error), count) for name, error, count in rows if count]
    return [tally.reading(FAILURES, errors=errors)]


def _exceptions(table: Sheet) -> list[Reading]:
    rows = zip(table.texts("Message"), table.counts("Count"), strict=True)
    thrown = [RequestError(None, f"a task threw {cause_of(message)}", count) for message, count in rows if count]
    return [tally.reading(EXCEPTIONS, unsent=thrown)]


_TABLES: dict[str, tuple[tuple[str, ...], Callable[[Sheet], list[Reading]]]] = {
    history.FORMAT: (history.COLUMNS, history.read),
    STATS: (("Name", "Request Count", "Failure Count", "Average Response Time"), _stats),
    FAILURES: (("Method", "Name", "Error", "Occurrences"), _failures),
    EXCEPTIONS: (("Count", "Message", "Traceback", "Nodes"), _exceptions),
}
