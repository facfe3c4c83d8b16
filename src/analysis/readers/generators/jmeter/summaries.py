"""JMeter's own totals: the dashboard's statistics.json and the summariser."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from analysis.readers.documents import Document, mapping
from analysis.readers.generators import tally
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.console import without_prefixes
from analysis.readers.sample import Reading
from analysis.readers.system.perfmon import is_perfmon
from analysis.units import parse_seconds

CSV, XML = "jmeter-csv", "jmeter-xml"
STATISTICS, AGGREGATE, SUMMARISER = "jmeter-statistics", "jmeter-aggregate", "jmeter-summariser"

_LINE = re.compile(
    r"^(?P<logger>.*Summariser: )?(?P<name>.{1,200}?) (?P<sign>[+=]) +(?P<count>\d+) in +(?P<took>[\d:.,]+s?) = +"
    r"(?P<rate>[\d.,*]+)/s Avg: +(?P<mean>\d+) Min: +(?P<min>-?\d+) Max: +(?P<max>-?\d+) Err: +(?P<failed>\d+) \("
    r"[^)]*\)(?: Active: (?P<users>\d+) Started: (?P<started>\d+))?",
    re.MULTILINE,
)
_FIGURES = ("count", "failed", "mean", "min", "max")
_STEADY_SHARE = 0.75
"""The load is one number of users if that many lines show it, which leaves a quarter of the run for ramps."""


def read_statistics(document: Document) -> list[Reading]:
    rows = [row for row in map(mapping, document.values()) if {"transaction", "sampleCount"} <= row.keys()]
    if not rows:
        return []
    total = next((row for row in rows if row["transaction"] == "Total"), None)
    if total is None:
        return cut_short(STATISTICS, "it has no Total; make the dashboard again")

    def endpoint(row: Document) -> Endpoint:
        times_ms = (
            finite(row.get(f"{key}ResTime")) for key in ("mean", "median", "pct2", "pct3", "pct1", "min", "max")
        )
        counts = finite(row["sampleCount"]), finite(row.get("errorCount"))
        return Endpoint(str(row["transaction"]), *counts, Latency(*times_ms))

    endpoints = [endpoint(row) for row in rows if row is not total]
    return [summary_reading(STATISTICS, endpoint(total), endpoints, finite(total.get("throughput")))]


def read_stray_log(output: Output) -> list[Reading]:
    """A JTL that the store could not take, such as one in a workbook."""
    if not tally.has_columns(output, ("timeStamp", "elapsed", "label", "success")) or is_perfmon(output.text):
        return []
    return [Reading(CSV, problem="is a JTL that is not plain CSV; use the file that JMeter wrote, or save it as CSV")]


def read_summariser(output: Output) -> list[Reading]:
    """One reading for each run in the log. Other summarisers than the first only repeat its samples."""
    if "/s Avg:" not in output.text:
        return []
    texts = without_prefixes(output.text).split("\n")
    lines = [line for text in texts if "/s Avg:" in text and (line := _LINE.match(text.strip()[:2000]))]
    # Where the log goes to the console too, each line is there twice.
    lines = [line for line in lines if not line["logger"]] or lines
    name = next((line["name"] for line in lines if line["name"] == "summary"), lines[0]["name"] if lines else "")
    return list(map(_summarised, _runs([line for line in lines if line["name"] == name])))


def summary_reading(file_format: str, whole: Endpoint, endpoints: Sequence[Endpoint], per_s: float | None) -> Reading:
    rows = sum(filter(None, (endpoint.count for endpoint in endpoints)))
    longest_ms = max(filter(None, (endpoint.latency.max_ms for endpoint in endpoints)), default=None)
    facts = {"duration_ms": tally.duration_ms(whole.count, per_s), "rows": rows, "longest_row_ms": longest_ms}
    doubt = (
        "Some of its rows are transactions, which repeat their requests, and nothing says which. "
        "Keep the JTL to have each request counted once."
    )
    warnings = (doubt,) if whole.count is not None and rows > whole.count else ()
    return tally.reading(file_format, whole, endpoints, facts=facts, warnings=warnings)


def _runs(lines: Sequence[re.Match[str]]) -> list[list[re.Match[str]]]:
    """A run's first interval has no total after it, so a `+` that is followed by another starts a run."""
    runs = [[line] for line in lines[:1]]
    for line, following in zip_longest(lines[1:], lines[2:]):
        before = runs[-1][-1]
        if line["sign"] == "+":
            starts = following and (following["sign"] == "+" or following["count"] == line["count"])
        else:
            starts = not _repeats(line, before)  # a run that is shorter than an interval
        if starts and before["sign"] == "=":
            runs.append([])
        runs[-1].append(line)
    return runs


def _repeats(total: re.Match[str], before: re.Match[str]) -> bool:
    """Whether a total says what the line before it did. Only the end of a test prints one with nothing new."""
    return total["sign"] == "=" and all(total[key] == before[key] for key in _FIGURES)


def _summarised(lines: Sequence[re.Match[str]]) -> Reading:
    last = next((line for line in reversed(lines) if line["sign"] == "="), lines[-1])
    count, failed, mean_ms, min_ms, max_ms = (float(last[key]) for key in _FIGURES)
    active = [float(line["users"]) for line in lines if line["users"]]
    is_cut = bool(active) and active[-1] > 0 and not (len(lines) > 1 and _repeats(lines[-1], lines[-2]))
    during = [users for users in active if users]
    is_steady = bool(during) and during.count(max(during)) >= _STEADY_SHARE * len(during[1:])
    users = max(during) if is_steady else None
    facts = {"duration_ms": _took_s(last, count) * 1000, "cut_short": is_cut}
    whole = Endpoint("", count, failed, Latency(mean_ms, min_ms=min_ms, max_ms=max_ms))
    doubt = "It stops while threads are still active, so the run may have gone on. Its last total was read."
    return tally.reading(SUMMARISER, whole, users=users, facts=facts, warnings=[doubt] if is_cut else [])


def _took_s(line: re.Match[str], count: float) -> float:
    """By the rate where that has more digits: 1,000 at 32.7 a second took 30.6 s, and the line says 31."""
    took = line["took"].replace(",", ".")
    parts = reversed(took.split(":"))
    stated_s = parse_seconds(took) if took.endswith("s") else sum(float(part) * 60**n for n, part in enumerate(parts))
    per_s = finite(line["rate"].replace(",", "."))
    return count / per_s if per_s and per_s * 10 > stated_s else stated_s
