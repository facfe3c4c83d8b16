"""Gatling's own totals: its report's stats.json or stats.js, and its console's closing summary in either layout."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from analysis.readers.documents import Document, mapping
from analysis.readers.generators import tally
from analysis.readers.generators.pasted import reports
from analysis.readers.generators.report import Endpoint, RequestError
from analysis.readers.generators.stats import latency_in
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite, parse_count
from analysis.readers.parsing.console import without_prefixes
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.sample import Reading

STATS, GLOBAL_STATS, CONSOLE = "gatling-stats", "gatling-global-stats", "gatling-console"
SCRIPT = "gatling-stats-js"

_TIMES = {"mean": "meanResponseTime", "min": "minResponseTime", "max": "maxResponseTime"}
_TIMES |= {"50": "percentiles1", "95": "percentiles3", "99": "percentiles4"}
_WITH_P75 = _TIMES | {"90": "percentiles2"}
"""`Latency` has no p75, so it travels in the place of p90. Added-up rows go without: it would skew their bounds."""
_SCRIPT_OPENING = "var stats ="
_BARE_KEY = re.compile(r"(?m)^([ \t]*)(\w+):")
_PERCENTILE = re.compile(r"(\d+(?:[.,]\d+)?)(?:st|nd|rd|th) percentile")
_PRINTED_TIMES = ("mean", "50th", "95th", "99th", "90th", "min", "max")
_SUMMARY = r"^(?=.{0,99}?request count +[|\d])"
"""Its first row. People often paste the block without the rules around it."""
_OWN_TITLE = re.compile(r"(?m)^(?!.*---- Errors).*---- \w.*|^(?=---- Errors)")
"""The titles of its blocks, which would pass for the user's headings."""
_ROW = re.compile(r"(?:> |^ *(?=[a-z]))(\D.{0,60}?) +\|? *([\d.,-]+) +(?:\(OK=|\| *)([\d.,-]+) +(?:KO=|\| *)([\d.,-]+)")
_ERROR = re.compile(r"> (.+?) ([\d,]+) \( ?[\d.,]+%\)$")
_UNSENT = re.compile(r"Failed to (?:build request|execute)|No attribute named|' failed to|[Ff]eeder")
_STATUS = re.compile(r"status\.find.*found (\d{3})\b")
_FOUND = re.compile(r"(?<=\), )(?:but actually )?found (?!nothing).*", re.DOTALL)


def cause_of(message: str) -> str:
    """The status that a check did not expect, or else the message without what the reply held."""
    status = _STATUS.match(message)
    return status[1] if status else _FOUND.sub("found something else", message).strip()


def read_stats(document: Document) -> list[Reading]:
    total = mapping(document.get("stats")) or document
    if "numberOfRequests" not in total:
        return []
    whole, requests = _endpoint("", total, _WITH_P75), list(_requests(document))
    added_up = {name for name, count in Counter(endpoint_name(name) for name, _ in requests).items() if count > 1}
    rows = (_endpoint(name, own, _TIMES if endpoint_name(name) in added_up else _WITH_P75) for name, own in requests)
    per_s = finite(mapping(total.get("meanNumberOfRequestsPerSecond")).get("total"))
    file_format = GLOBAL_STATS if total is document else STATS
    facts = {"duration_ms": tally.duration_ms(whole.count, per_s)}
    reading = tally.reading(file_format, whole, rows, facts=facts)
    samples = (
        sample._replace(stat="p(75)")
        if sample.stat == "p(90)" and sample.labels.get("name") not in added_up
        else sample
        for sample in reading.samples
    )
    return [replace(reading, samples=tuple(samples))]


def read_script(output: Output) -> list[Reading]:
    """`js/stats.js`, which is all that later versions keep of stats.json. It is that, with a few keys unquoted."""
    if not output.text.lstrip().startswith(_SCRIPT_OPENING):
        return []
    literal = output.text.partition(_SCRIPT_OPENING)[2].partition("\nfunction ")[0]
    try:
        document = mapping(json.loads(_BARE_KEY.sub(r'\1"\2":', literal), strict=False))
    except (ValueError, RecursionError):
        return cut_short(SCRIPT, "its statistics stop early; copy Gatling's report again")
    return [replace(reading, format=SCRIPT) for reading in read_stats(document)]


def read_console(output: Output) -> list[Reading]:
    """One reading for each closing summary."""
    is_titled = "-- Global Information -" in output.text
    if not (is_titled or ("request count " in output.text and "mean response time " in output.text)):
        return []
    summaries = list(reports(_OWN_TITLE.sub(">", without_prefixes(output.text)), _SUMMARY))
    if is_titled and not summaries:
        return _printed("")
    return [printed.titled(own) for printed in summaries for own in _printed(printed.text.partition("=====")[0])]


def _requests(group: Document, above: tuple[str, ...] = ()) -> Iterator[tuple[str, Document]]:
    for node in map(mapping, mapping(group.get("contents")).values()):
        path = (*above, str(node.get("name")))
        if node.get("type") == "GROUP":
            yield from _requests(node, path)
        else:
            yield " / ".join(path), mapping(node.get("stats"))


def _endpoint(name: str, stats: Document, keys: Mapping[str, str]) -> Endpoint:
    def figure(key: str, column: str) -> float | None:
        return finite(mapping(stats.get(key)).get(column))

    times = (latency_in({stat: figure(key, column) for stat, key in keys.items()}) for column in ("total", "ok"))
    return Endpoint(name, figure("numberOfRequests", "total"), figure("numberOfRequests", "ko"), *times)


def _printed(text: str) -> list[Reading]:
    table, _, errors = text.partition("---- Errors")
    rows = {row[1]: row.groups()[1:] for line in table.split("\n") if (row := _ROW.search(line[:500]))}
    counts, rates = _row(rows, "request count"), _row(rows, "requests/sec") or _row(rows, "throughput")
    if not (counts and rates):
        return cut_short(CONSOLE, "its closing summary stops early; save all that Gatling prints")
    count, _, failed = map(parse_count, counts)
    printed = {word: cells for word in _PRINTED_TIMES if (cells := _row(rows, word))}
    times = (latency_in({word: parse_count(cells[column]) for word, cells in printed.items()}) for column in (0, 1))
    found = list(_errors(errors))
    # Requests that could not be built are listed among the errors, but not counted as failed.
    is_more = sum(error.count for error in found) > (failed or 0)
    unsent = [error for error in found if is_more and _UNSENT.search(error.cause)]
    reading = tally.reading(
        CONSOLE,
        Endpoint("", count, failed, *times),
        errors=(error for error in found if error not in unsent),
        unsent=unsent,
        facts={"duration_ms": tally.duration_ms(count, _rate(rates[0]))},
    )
    percents = tuple(float(percent.replace(",", ".")) for percent in _PERCENTILE.findall(table))
    return [replace(reading, percents=percents)]


def _row(rows: Mapping[str, tuple[str, ...]], words: str) -> tuple[str, ...]:
    """The first, so `mean` is the response time and not the throughput."""
    return next((cells for name, cells in rows.items() if f" {words} " in f" {name} "), ())


def _rate(cell: str) -> float | None:
    """The table groups thousands with commas, and the older layout groups nothing."""
    return finite(cell.replace(",", "" if "." in cell or re.search(r",\d{3}$", cell) else "."))


def _errors(text: str) -> Iterator[RequestError]:
    for line in text.split("\n"):
        if (row := _ERROR.search(" ".join(line[:2000].split()))) and (count := parse_count(row[2])):
            yield RequestError(None, cause_of(row[1]), count)
