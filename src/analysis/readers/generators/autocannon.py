"""autocannon as a load generator: its JSON and its tables. It gives p90 and p97.5, and no p95.

Its closing line counts the requests that it sent, and so those that were still open. Ours counts those that ended.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from analysis.phrases import counted
from analysis.readers.documents import Document, mapping
from analysis.readers.generators import hey_summary, statuses, tally
from analysis.readers.generators.generator import Mark
from analysis.readers.generators.pasted import Pasted, option, reports, up_to
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading

JSON, TEXT = "autocannon-json", "autocannon-text"

_FIRST_LINE = up_to(r"Stat +[│|] 2\.5%", r"Running .{1,40} @ ", "Running ")
_PAIR = re.compile(r"[│|] ([\d.]+) +[│|] ([\d.]+) +[│|] *$", re.MULTILINE)
"""A row of the table of statuses, or of the table of percentiles."""
_NOTABLE_SHARE = 0.01
"""As many failures would fail a run."""
_LEAST_BUSY_SHARE = 0.5
"""Looping connections wait for a reply nearly all the time. Below this, a set rate held them back."""


class _Result(NamedTuple):
    url: str
    connections: float | None
    duration_s: float | None
    statuses: Mapping[str, float]
    errors: float
    timeouts: float
    """Of the errors."""
    mismatches: float
    times: Mapping[str, float]
    """Under the keys of its JSON, such as `p97_5`."""
    sent: float
    """At the least, where it is rounded."""
    started_s: float | None = None
    rate_per_s: float | None = None


def read_json(document: Document) -> list[Reading]:
    if not {"latency", "requests", "non2xx"} <= document.keys():
        return []
    totals = statuses.counts_in(document)
    by_class = {name: totals.get(name, 0) for name in ("1xx", "2xx", "3xx", "4xx", "5xx")}
    by_code = mapping(document.get("statusCodeStats"))
    result = _Result(
        str(document.get("url") or ""),
        totals.get("connections"),
        totals.get("duration"),
        {code: finite(mapping(stats).get("count")) or 0 for code, stats in by_code.items()} or by_class,
        errors=totals.get("errors", 0),
        timeouts=totals.get("timeouts", 0),
        mismatches=totals.get("mismatches", 0),
        times=statuses.counts_in(document["latency"]),
        sent=statuses.counts_in(document["requests"]).get("sent", 0) / (totals.get("pipelining") or 1),
        started_s=tally.unix_s(document.get("start")),
    )
    return [_reading(JSON, result)]


def read_text(output: Output) -> list[Reading]:
    if "Req/Sec" not in output.text and "97.5%" not in output.text:
        return []
    return [
        printed.titled(_printed(printed), printed.find(r" @ (\S+)") or "")
        for printed in reports(output.text, _FIRST_LINE)
    ]


def _printed(printed: Pasted) -> Reading:
    def row(name: str) -> list[float]:
        cells = printed.find(rf"[│|] {name} +([│|].*)") or ""
        return [float(cell.replace(",", "")) for cell in re.findall(r"\d[\d,]*(?:\.\d+)?", cells)]

    def rounded(words: str) -> float:
        """It prints 1,400 as 1k."""
        return float((printed.find(rf"(?<![\d.])(\d+k?) {words}") or "0").replace("k", "e3"))

    times, rates, duration_s = row("Latency"), row("Req/Sec"), finite(printed.find(r" requests in ([\d.]+)s"))
    if len(times) != 7 or len(rates) != 7 or not duration_s:
        return cut_short(TEXT, "its tables or its closing line are missing; save both stdout and stderr")[0]
    pairs = _PAIR.findall(printed.text)
    by_code = {code: float(count) for code, count in pairs if re.fullmatch(r"\d{3}", code)}
    if not by_code and (others := rounded("non 2xx")):
        by_code = {"2xx": rounded("2xx responses"), "a status other than 2xx": others}
    replies = round(rates[4] * (printed.number("# of samples:") or int(duration_s)))
    sent = rounded("requests in")
    result = _Result(
        printed.find(r" @ (\S+)") or "",
        finite(printed.find(r"(?<![\d.])(\d+) connections")),
        duration_s,
        by_code or {"2xx": replies},
        rounded(r"errors \("),
        rounded(r"timeouts\)"),
        rounded("requests with mismatched"),
        {f"p{at.replace('.', '_')}": float(time_ms) for at, time_ms in pairs if at not in by_code}
        | dict(zip(("p2_5", "p50", "p97_5", "p99", "average", "stddev", "max"), times, strict=True)),
        sent=(sent if sent < 1000 else sent - 500) / (finite(printed.find(r"with (\d+) pipelining")) or 1),
        rate_per_s=option(printed.command("autocannon"), "-R|--overallRate"),
    )
    return _reading(TEXT, result)


def _reading(file_format: str, result: _Result) -> Reading:
    errors = {
        "timeout": result.timeouts,
        "connection error": max(0, result.errors - result.timeouts),
        "an unexpected body": result.mismatches,
    }
    failures = statuses.failures(result.statuses, errors)
    replies = sum(result.statuses.values())
    times = result.times if replies else {}
    latency = Latency(*map(times.get, ("average", "p50", "p95", "p99", "p90", "min", "max")))
    count, duration_ms = replies + result.errors, result.duration_s and result.duration_s * 1000
    whole = Endpoint("", count, min(count, statuses.total(failures)), latency)
    percents = {name: finite(name[1:].replace("_", ".")) for name in times if name.startswith("p")}
    is_looping = not (result.rate_per_s or _is_paced(result))
    return tally.reading(
        file_format,
        whole,
        tally.only_endpoint(whole, result.url),
        percentiles_ms={percent: times[name] for name, percent in percents.items() if percent and percent < 100},
        errors=failures,
        users=result.connections,
        warnings=_on_lost_requests(result, count) if is_looping else (),
        facts={
            "duration_ms": duration_ms,
            "started_s": result.started_s,
            "arrivals": 0 if is_looping else None,
            **tally.set_rate(result.rate_per_s, count, duration_ms),
        },
    )


def _on_lost_requests(result: _Result, ended: float) -> list[str]:
    """It counts no error when a server closes the connection in place of a reply."""
    lost = result.sent - ended - (result.connections or 0)
    if not result.connections or lost <= _NOTABLE_SHARE * ended:
        return []
    return [
        f"autocannon sent at least {counted(lost, 'more request')} than it has replies or errors for, which are not "
        "counted here. Check whether the server closed connections without replying."
    ]


def _is_paced(result: _Result) -> bool:
    """By Little's law, with a millisecond more on each time, since it rounds them down."""
    if result.errors or not (result.connections and result.duration_s):
        return False
    busy = sum(result.statuses.values()) / result.duration_s * (result.times.get("average", 0) + 1) / 1000
    return 0 < busy < _LEAST_BUSY_SHARE * result.connections


def marks(reading: Reading) -> dict[str, Mark]:
    """The tables round their counts, but give the times and the duration as the JSON does."""
    figures = tally.printed_marks("autocannon", reading)
    times = {name: mark for name, mark in figures.items() if mark.tolerance}
    return times | {"autocannon's duration": Mark(tally.fact(reading, "duration_ms") or 0)}


AUTOCANNON = tally.generator(
    "autocannon",
    (JSON, TEXT),
    percentiles=f"in whole milliseconds, and {hey_summary.OF_REPLIES}",
    marks=marks,
    log_readers=(read_text,),
    document_readers=(read_json,),
    traces={JSON: r'"connections"\s*:.{0,200}"pipelining"\s*:.{0,600}"non2xx"'},
)
