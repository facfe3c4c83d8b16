"""wrk and wrk2 as load generators. They print the same report, but wrk's connections loop and wrk2 keeps a set rate."""

import re
from math import isclose

from analysis.phrases import counted
from analysis.readers.generators import tally
from analysis.readers.generators.pasted import TIME, Pasted, milliseconds, option, reports, up_to
from analysis.readers.generators.stats import Stats
from analysis.readers.generators.statuses import Totals
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading

TEXT, AT_A_RATE = "wrk-text", "wrk2-text"

_BANNER = r"Running \S+ test @ .*\n\s*.{0,99}?\d threads and"
_OPENING = rf"{_BANNER}|(?<!\d)\d+ threads and"
_FIRST_LINE = rf"{up_to('Thread Stats +Avg', _OPENING, 'Running |threads and')}|{_BANNER}"
_UNABLE = re.compile(r"(?m)^unable to (?:connect to|resolve) \S+:\w+ ")
_PERCENTILE = re.compile(rf"(?<![\d.])(\d{{1,3}}(?:\.\d+)?)% +({TIME})\s*$", re.MULTILINE)
_SOCKET_ERRORS = re.compile(r"Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)")
_ONE_FOR_EACH_REPLY = 0.05
"""Errors that keep step with the replies come from a server that closes each connection. Reconnecting adds a few."""


def read(output: Output) -> list[Reading]:
    if "Thread Stats" not in output.text and " threads and " not in output.text:
        is_refused = _UNABLE.search(output.text[:1000])
        return [Reading(TEXT, problem="says that wrk could not connect, so nothing was measured")] if is_refused else []
    return [printed.titled(_reading(printed), _url(printed)) for printed in reports(output.text, _FIRST_LINE)]


def _url(printed: Pasted) -> str:
    return printed.find(r" test @ (\S+)") or ""


def _reading(printed: Pasted) -> Reading:
    rate_per_s = option(printed.command("wrk2?"), "-R|--rate")
    has_rate = bool(rate_per_s or printed.find("(Thread calibration|HdrHistogram)"))
    file_format = AT_A_RATE if has_rate else TEXT
    replies, per_s = finite(printed.find(r"(\d+) requests in ")), printed.number("Requests/sec:")
    if replies is None or per_s is None:
        return cut_short(file_format, "it has no line Requests/sec; save all that wrk prints")[0]
    found = _SOCKET_ERRORS.search(printed.text)
    unopened, unread, unwritten, late = map(int, found.groups()) if found else (0, 0, 0, 0)
    warnings = []
    if unread and isclose(unread, replies, rel_tol=_ONE_FOR_EACH_REPLY):
        warnings.append(
            "wrk had a read error for each reply, as when a server closes every connection. They are no failures."
        )
        unread = 0
    if late and has_rate:
        warnings.append(
            f"wrk2's {counted(late, 'timeout')} count waiting connections, so they are not among the failures."
        )
    bad = printed.number("Non-2xx or 3xx responses:") or 0
    totals = Totals(
        statuses={"2xx": replies - bad, "a status of 400 or more": bad},
        errors={"read error": unread, "write error": unwritten},
        # wrk counts a late reply among its requests, and leaves it out of its times.
        spoiled={"a reply after the timeout": 0 if has_rate else late},
        unsent={"a connection could not be opened": unopened},
        times_ms=_times_ms(printed),
        duration_ms=tally.duration_ms(replies, per_s) or printed.time_ms("requests in"),
        url=_url(printed),
        connections=finite(printed.find(r"threads and (\d+) connections")),
        rate_per_s=rate_per_s,
    )
    return totals.reading(file_format, arrivals=has_rate, warnings=warnings)


def _times_ms(printed: Pasted) -> Stats:
    """Only wrk2's spectrum has p95. Its uncorrected times, which leave out the wait to be sent, are not used."""
    cells = (printed.find(r"Latency +([\d-].*)") or "").split()
    if len(cells) < 3 or not milliseconds(cells[2]):
        return {}  # with no reply in time, it prints zeros
    corrected = printed._replace(text=printed.text.partition("Uncorrected Latency")[0])
    times = {"mean": cells[0], "max": cells[2]} | dict(_PERCENTILE.findall(corrected.text))
    p95_ms = finite(corrected.find(r"(?<![\d.])([\d.]+) +0\.950000 "))
    return {"95": p95_ms} | {name: milliseconds(time) for name, time in times.items()}


WRK = tally.generator(
    "wrk",
    (TEXT,),
    percentiles="without the replies that came after its timeout, and with the requests that a stall held back",
    omits_timeouts=True,
    log_readers=(read,),
)
WRK2 = tally.generator("wrk2", (AT_A_RATE,), percentiles="timed from when each request was due to be sent")
