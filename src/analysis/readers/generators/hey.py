"""hey as a load generator, and oha, which took over its summary and its CSV, and also writes JSON.

oha's own success rate counts even a 500, and its rate counts the requests that `-z` cut off. Ours do neither.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from math import ceil, floor, isclose, log10

from analysis.readers.documents import Document, mapping
from analysis.readers.generators import offsets, tally
from analysis.readers.generators.pasted import TIME, Pasted, milliseconds, option, reports, url_in
from analysis.readers.generators.statuses import OF_REPLIES, Totals, counts_in, succeeded
from analysis.readers.output import Output, cut_short
from analysis.readers.sample import Reading

HEY_CSV, HEY_TEXT, OHA_CSV, OHA_JSON, OHA_TEXT = "hey-csv", "hey-text", "oha-csv", "oha-json", "oha-text"

_FIRST_LINE = r"Summary:\s*\n(?=.*(?:Total|Success rate):\s+(?:\d|NaN))"
_TIMES = {"mean": "Average", "min": "Fastest", "max": "Slowest"}
_PERCENTILE = re.compile(rf"([\d.]+)%%? in ({TIME})")
_STATUS = re.compile(r"\[(\d{3})\]\s+(\d+) responses")
_ERRORS = re.compile(r"Error distribution:.*\n((?:.*\[\d+\]\s.*\n?)*)")
_ERROR = re.compile(r"\[(\d+)\]\s+(.*)")
_ADDRESSES = re.compile(r'^\w+ "?https?://\S+ |(?:dial|read|write) tcp \S+ ')
_STILL_OPEN = "aborted due to deadline"
_HEYS_USUAL_CONNECTIONS = 50
_HEYS_MOST_KEPT = 1_000_000
"""hey keeps the statuses and times of no more replies than this."""
_ROUNDING = 0.001
"""The two rates agree to this share unless a line was lost, and a set rate is met as closely."""
_LEAST_BUSY = 0.5
"""Even one looping connection waits for a reply most of the time."""
_IDLE_SHARE = 0.02
"""What looping connections lose between requests, and at the run's ends."""


def read_text(output: Output) -> list[Reading]:
    """The summaries of both tools. Neither prints its URL or its load, so only a command above can give those."""
    if "Summary:" not in output.text:
        return []
    found = reports(output.text, _FIRST_LINE)
    return [printed.titled(_printed(printed), url_in(printed.command("(?:hey|oha)"))) for printed in found]


def read_json(document: Document) -> list[Reading]:
    if "requestsPerSec" not in mapping(document.get("summary")) or "statusCodeDistribution" not in document:
        return []
    times_s = counts_in(document["summary"]) | counts_in(document.get("latencyPercentiles"))
    times_ms = {name: time_s * 1000 for name, time_s in times_s.items()}
    totals = Totals(
        statuses=counts_in(document["statusCodeDistribution"]),
        errors=counts_in(document.get("errorDistribution")),
        times_ms=times_ms | {ours: times_ms.get(theirs.lower()) for ours, theirs in _TIMES.items()},
        duration_ms=times_ms.get("total"),
    )
    return [_reading(OHA_JSON, totals)]


def cause_of(message: str) -> str:
    """A Go error without the URL and the ports, which differ from one request to the next."""
    return _ADDRESSES.sub("", message.strip())


def _printed(printed: Pasted) -> Reading:
    tool, file_format = ("oha", OHA_TEXT) if "Success rate:" in printed.text[:200] else ("hey", HEY_TEXT)
    command = printed.command(tool)
    totals = _totals(printed, command)
    if tool == "hey" and totals.rate_per_s:  # its -q is for each connection
        totals = replace(totals, rate_per_s=totals.rate_per_s * (totals.connections or _HEYS_USUAL_CONNECTIONS))
    # The rate counts every request, and the closing lists must account for them, to the duration's last digit.
    sent = (printed.number("Requests/sec:") or 0) * (totals.duration_ms or 0) / 1000
    if (
        totals.count
        and totals.duration_ms
        and isclose(totals.count, sent, rel_tol=_ROUNDING + 0.1 / totals.duration_ms)
    ):
        return _reading(file_format, totals, command)
    if tool != "hey" or totals.replies != _HEYS_MOST_KEPT:
        return cut_short(
            file_format, f"its lists of statuses and errors lack some requests; save all that {tool} prints"
        )[0]
    replies = round(sent - sum(totals.errors.values()))
    warning = (
        f"hey kept only the first million of its {replies:,} replies. The percentiles and the share of bad statuses "
        "are theirs, and its average, which it divides by a million, was corrected."
    )
    return replace(_reading(file_format, _scaled(totals, replies), command), warnings=(warning,))


def _totals(printed: Pasted, command: str) -> Totals:
    errors: Counter[str] = Counter()
    listed = _ERRORS.search(printed.text)
    for count, message in _ERROR.findall(listed[1] if listed else ""):
        errors[cause_of(message)] += int(count)
    # The first of each, since oha may repeat them for successes and for failures.
    percentiles_ms = {percent: milliseconds(time) for percent, time in reversed(_PERCENTILE.findall(printed.text))}
    return Totals(
        statuses={status: int(count) for status, count in _STATUS.findall(printed.text)},
        errors=errors,
        times_ms=percentiles_ms | {ours: printed.time_ms(f"{theirs}:") for ours, theirs in _TIMES.items()},
        duration_ms=printed.time_ms("Total:"),
        url=url_in(command),
        connections=option(command, "-c"),
        rate_per_s=option(command, "-q"),
    )


def _scaled(totals: Totals, replies: int) -> Totals:
    factor, mean_ms = replies / _HEYS_MOST_KEPT, totals.times_ms["mean"]
    bad = {status: round(count * factor) for status, count in totals.statuses.items() if not succeeded(status)}
    times_ms = {**totals.times_ms, "mean": mean_ms and mean_ms / factor}
    return replace(totals, statuses={"2xx": replies - sum(bad.values()), **bad}, times_ms=times_ms)


def _reading(file_format: str, totals: Totals, command: str = "") -> Reading:
    finished = replace(totals, errors={cause: count for cause, count in totals.errors.items() if cause != _STILL_OPEN})
    is_paced = finished.rate_per_s if command else _seems_paced(finished)
    return finished.reading(file_format, arrivals=None if is_paced else False)


def _seems_paced(totals: Totals) -> bool:
    """Whether `-q` may have set the rate, which is then the load and no result.

    By Little's law, rate × mean time is the number of busy connections. If they loop, it is just under a whole number.
    """
    mean_ms = totals.times_ms["mean"]
    if totals.errors or not (totals.count and totals.duration_ms and mean_ms):
        return False
    per_s = totals.count / totals.duration_ms * 1000
    busy = per_s * mean_ms / 1000
    step_per_s = 10 ** floor(log10(per_s)) / 2  # 100, 150, 200 and so on
    is_round = isclose(per_s, round(per_s / step_per_s) * step_per_s, rel_tol=_ROUNDING)
    return busy < _LEAST_BUSY or (is_round and busy < ceil(busy) * (1 - _IDLE_SHARE))


HEY = tally.generator(
    "hey",
    (HEY_CSV, HEY_TEXT),
    percentiles=OF_REPLIES,
    omits_timeouts=True,
    log_readers=(read_text, partial(offsets.read, HEY_CSV, ("offset", "response-time", "status-code"))),
)
OHA = tally.generator(
    "oha",
    (OHA_CSV, OHA_JSON, OHA_TEXT),
    percentiles=OF_REPLIES,
    omits_timeouts=True,
    log_readers=(partial(offsets.read, OHA_CSV, ("request-start", "request-duration", "status")),),
    document_readers=(read_json,),
    traces={OHA_JSON: r'"successRate".{0,400}"requestsPerSec"'},
)
