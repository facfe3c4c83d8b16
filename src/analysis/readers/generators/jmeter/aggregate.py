"""JMeter's Aggregate and Summary Reports. It translates their titles and their total's label, but not their layout."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isclose

from analysis.readers.generators import tally
from analysis.readers.generators.jmeter.summaries import AGGREGATE, summary_reading
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.table import Sheet
from analysis.readers.parsing.table_search import table_in_text
from analysis.readers.sample import Reading

_COLUMNS = ("Label", "# Samples", "Average", "Error %", "Throughput")
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?)[ _]?%|% ?(\d+(?:[.,]\d+)?)")
_BANDWIDTH = re.compile(r"(?i)k[bo] ?/|кб/|aggregate_report_bandwidth")
_HEADER_WITHIN = 4096
_MEAN_TOLERANCE = 0.01
"""Besides the millisecond that each mean loses when it is cut to a whole number."""


def read(output: Output) -> list[Reading]:
    english = {} if tally.has_columns(output, _COLUMNS) else _english_titles(output.text[:_HEADER_WITHIN])
    if english is None:
        return []
    try:
        table = table_in_text(output.text, english or _COLUMNS, any_label=True)
        if not table:
            return cut_short(AGGREGATE, "it has only a header")
        table = replace(table, header=tuple(english.get(title, title) for title in table.header))
        percentiles = {percent: title for title in table.header if (percent := _percent(title))}
        rows, rates_per_s = list(_rows(table, percentiles)), table.numbers("Throughput")
    except ValueError as error:
        return [Reading(AGGREGATE, problem=str(error))]
    total_at = _total_at(rows)
    if total_at is None:
        return cut_short(AGGREGATE, "no row is the TOTAL of the others; save the table again")
    reading = summary_reading(AGGREGATE, rows.pop(total_at), rows, rates_per_s[total_at])
    return [replace(reading, percents=tuple(percentiles))]


def _english_titles(opening: str) -> dict[str, str] | None:
    """By the titles of a report in another language, the English ones. None if no line is such a header."""
    with_a_share = (line for line in opening.split("\n") if "%" in line)  # far quicker than the pattern
    for line in filter(_BANDWIDTH.search, with_a_share):
        separator = max(",;\t", key=line.count)
        titles = [" ".join(title.split()) for title in next(csv.reader([line], delimiter=separator))]
        lines = [title for title in titles if _percent(title)]
        times = ["Median", *lines, "Min", "Max"] if lines else ["Min", "Max", "Std. Dev."]
        layout = ["Label", "# Samples", "Average", *times, "Error %", "Throughput"]
        if len(titles) > len(layout) and "%" in titles[len(layout) - 2] and _BANDWIDTH.search(titles[len(layout)]):
            return dict(zip(titles, layout, strict=False))
    return None


def _percent(title: str) -> float | None:
    found = _PERCENT.search(title)
    return float((found[1] or found[2]).replace(",", ".")) if found else None


def _rows(table: Sheet, percentiles: Mapping[float, str]) -> Iterator[Endpoint]:
    def whole_numbers(title: str | None) -> list[float | None]:
        return table.counts(title) if title and table.has(title) else [None] * len(table.rows)

    times = map(whole_numbers, ("Average", "Median", *map(percentiles.get, (95, 99, 90)), "Min", "Max"))
    columns = table.texts("Label"), table.counts("# Samples"), table.numbers("Error %"), map(Latency, *times)
    for label, count, share, latency in zip(*columns, strict=True):
        failed = None if count is None or share is None or share > 1 else round(count * share)
        yield Endpoint(label, count, failed, latency)


def _total_at(rows: Sequence[Endpoint]) -> int | None:
    """The row that is the sum of the others, in requests and in their time. JMeter puts it last."""
    counts = [row.count or 0 for row in rows]
    times_ms = [count * (row.latency.mean_ms or 0) for count, row in zip(counts, rows, strict=True)]
    at = max(reversed(range(len(rows))), key=counts.__getitem__)
    has_their_time = isclose(times_ms[at], sum(times_ms) - times_ms[at], rel_tol=_MEAN_TOLERANCE, abs_tol=counts[at])
    is_sum = counts[at] == sum(counts) - counts[at] and has_their_time
    # Someone may have filtered the other rows.
    return at if is_sum or rows[at].name == "TOTAL" else None
