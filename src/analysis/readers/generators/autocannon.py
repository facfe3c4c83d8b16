"""autocannon as a load generator: its JSON and its tables. It gives p90 and p97.5, and no p95.

Its closing line counts the requests that it sent, and so those that were still open. Ours counts those that ended.
"""

import re
from functools import partial

from analysis.phrases import counted
from analysis.readers.documents import Document, mapping
from analysis.readers.generators import tally
from analysis.readers.generators.generator import stated_marks
from analysis.readers.generators.pasted import Pasted, option, reports, up_to
from analysis.readers.generators.statuses import OF_REPLIES, Totals, counts_in
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import RUN_FACTS, Reading

JSON, TEXT = "autocannon-json", "autocannon-text"

_FIRST_LINE = up_to(r"Stat +[│|] 2\.5%", r"Running .{1,40} @ ", "Running ")
_PAIR = re.compile(r"[│|] ([\d.]+) +[│|] ([\d.]+) +[│|] *$", re.MULTILINE)
"""A row of the table of statuses, or of the table of percentiles."""
_LATENCY_COLUMNS = ("2.5", "50", "97.5", "99", "mean", "stddev", "max")
_MISMATCH = "an unexpected body"
_NOTABLE_SHARE = 0.01
"""As many failures would fail a run."""
_LEAST_BUSY_SHARE = 0.5
"""Looping connections wait for a reply nearly all the time. Below this, a set rate held them back."""


def read_json(document: Document) -> list[Reading]:
    if not {"latency", "requests", "non2xx"} <= document.keys():
        return []
    figures, times_ms = counts_in(document), counts_in(document["latency"])
    by_class = {name: figures.get(name, 0) for name in ("1xx", "2xx", "3xx", "4xx", "5xx")}
    by_code = mapping(document.get("statusCodeStats"))
    totals = Totals(
        statuses={code: counts_in(stats).get("count", 0) for code, stats in by_code.items()} or by_class,
        errors=_errors(figures.get("errors", 0), figures.get("timeouts", 0)),
        spoiled={_MISMATCH: figures.get("mismatches", 0)},
        times_ms=times_ms | {"mean": times_ms.get("average")},
        duration_ms=figures["duration"] * 1000 if "duration" in figures else None,
        started_s=tally.unix_s(document.get("start")),
        url=str(document.get("url") or ""),
        connections=figures.get("connections"),
    )
    return [_reading(JSON, totals, counts_in(document["requests"]).get("sent", 0) / (figures.get("pipelining") or 1))]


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
    totals = Totals(
        statuses=by_code or {"2xx": replies},
        errors=_errors(rounded(r"errors \("), rounded(r"timeouts\)")),
        spoiled={_MISMATCH: rounded("requests with mismatched")},
        times_ms={percent: float(time_ms) for percent, time_ms in pairs}
        | dict(zip(_LATENCY_COLUMNS, times, strict=True)),
        duration_ms=duration_s * 1000,
        url=printed.find(r" @ (\S+)") or "",
        connections=finite(printed.find(r"(?<![\d.])(\d+) connections")),
        rate_per_s=option(printed.command("autocannon"), "-R|--overallRate"),
    )
    sent = rounded("requests in")
    least_sent = sent if sent < 1000 else sent - 500
    return _reading(TEXT, totals, least_sent / (finite(printed.find(r"with (\d+) pipelining")) or 1))


def _errors(errors: float, timeouts: float) -> dict[str, float]:
    """Its errors include its timeouts."""
    return {"timeout": timeouts, "connection error": max(0, errors - timeouts)}


def _reading(file_format: str, totals: Totals, sent: float) -> Reading:
    if totals.rate_per_s or _seems_paced(totals):
        return totals.reading(file_format, arrivals=None)
    # It counts no error when a server closes the connection in place of a reply.
    lost = sent - totals.count - totals.connections if totals.connections else 0
    warning = (
        f"autocannon sent at least {counted(lost, 'more request')} than it has replies or errors for, which are not "
        "counted here. Check whether the server closed connections without replying."
    )
    return totals.reading(
        file_format, arrivals=False, warnings=[warning] if lost > _NOTABLE_SHARE * totals.count else []
    )


def _seems_paced(totals: Totals) -> bool:
    """By Little's law, with a millisecond more on each time, since it rounds them down."""
    if any(totals.errors.values()) or not (totals.connections and totals.duration_ms):
        return False
    busy = totals.replies / totals.duration_ms * ((totals.times_ms["mean"] or 0) + 1)
    return 0 < busy < _LEAST_BUSY_SHARE * totals.connections


AUTOCANNON = tally.generator(
    "autocannon",
    (JSON, TEXT),
    percentiles=f"in whole milliseconds, and {OF_REPLIES}",
    omits_timeouts=True,
    # The tables round their counts, but give the times and the duration as the JSON does.
    marks=partial(stated_marks, "autocannon", tally.PRINTED_TIMES | {(RUN_FACTS, "duration_ms"): 0}),
    log_readers=(read_text,),
    document_readers=(read_json,),
    traces={JSON: r'"connections"\s*:.{0,200}"pipelining"\s*:.{0,600}"non2xx"'},
)
