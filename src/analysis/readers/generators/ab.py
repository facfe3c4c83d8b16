"""ApacheBench as a load generator.

Its "Failed requests" leaves out bad statuses, and counts every reply whose length is not that of the first. So a page
that holds the time fails there, and a server that always answers 500 does not.
"""

import re

from analysis.phrases import counted
from analysis.readers.generators import tally
from analysis.readers.generators.pasted import Pasted, reports, up_to, url_name
from analysis.readers.generators.stats import Stats
from analysis.readers.generators.statuses import Totals
from analysis.readers.output import Output, cut_short
from analysis.readers.sample import Reading

TEXT = "ab-text"

_BANNER = "This is ApacheBench"
_FIRST_LINE = f"{up_to('Concurrency Level:', f'{_BANNER}|Server Software:|Document Path:', _BANNER)}|{_BANNER}"
_TOTAL = re.compile(r"Total: +(?P<min>\d+) +(?P<mean>\d+) +[\d.]+ +(?P<p50>\d+) +(?P<max>\d+)")
_PERCENTILE = re.compile(r"(?<![\d.])(\d\d)% +(\d+)\s*$", re.MULTILINE)


def read(output: Output) -> list[Reading]:
    if _BANNER not in output.text and "Time taken for tests:" not in output.text:
        return []
    return [printed.titled(_reading(printed), _url(printed)) for printed in reports(output.text, _FIRST_LINE)]


def _url(printed: Pasted) -> str:
    host, port, path = (printed.find(rf"{label}: +(\S+)") for label in ("Hostname", "Server Port", "Document Path"))
    return f"http://{host}:{port}{path}" if host and port and path else path or ""


def _reading(printed: Pasted) -> Reading:
    count, per_s = printed.number("Complete requests:"), printed.number("Requests per second:")
    if count is None and printed.find(r"(apr_\w+|Test aborted)"):
        return Reading(TEXT, problem="is from a test that ab gave up after a socket error; run it with -r to carry on")
    if count is None or not printed.find(r"(Requests per second: +[\d.]+ )"):
        return cut_short(TEXT, "it has no line Requests per second; save all that ab prints")[0]
    bad, unlike = printed.number("Non-2xx responses:") or 0, printed.number(", Length:") or 0
    # One broken connection is counted under several of these.
    broken = max(printed.number(label) or 0 for label in (r"\(Connect:", ", Receive:", ", Exceptions:"))
    length, received = printed.number("Document Length:"), printed.number("HTML transferred:")
    if length and received == (count - unlike) * length:
        broken = max(broken, unlike - bad)  # the replies of another length were empty
    warnings = []
    if (unexplained := unlike - bad - broken) > 0:
        warnings.append(
            f"ab failed {counted(unexplained, 'more request')} only for a length unlike the first reply's, which is "
            "not counted here. If the page never varies, those replies were cut off."
        )
    totals = Totals(
        statuses={"2xx": count - bad, "a status other than 2xx": bad},
        spoiled={"a broken connection": broken},
        times_ms=_times_ms(printed),
        duration_ms=tally.duration_ms(count, per_s),
        connections=printed.number("Concurrency Level:"),
    )
    # It prints no method, but a request with a body is not the GET of the same path.
    body = " with a body" if printed.number("Total (?:body sent|POSTed|PUT):") else ""
    endpoints = [totals.whole._replace(name=url_name(url) + body)] if (url := _url(printed)) else []
    return totals.reading(TEXT, endpoints, arrivals=False, warnings=warnings)


def _times_ms(printed: Pasted) -> Stats:
    """Its "Time per request" is connections ÷ rate. That is the finer mean, unless connections stood idle."""
    row = _TOTAL.search(printed.text)
    cells = (row.groupdict() if row else {}) | dict(_PERCENTILE.findall(printed.text))
    times_ms = {name: float(cell) for name, cell in cells.items()}
    cycle_ms = printed.number("Time per request:")
    is_finer = not row or (cycle_ms and abs(cycle_ms - times_ms["mean"]) <= 0.5)
    return times_ms | {"mean": cycle_ms} if is_finer else times_ms


AB = tally.generator("ab", (TEXT,), percentiles="in whole milliseconds", log_readers=(read,))
