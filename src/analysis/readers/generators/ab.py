"""ApacheBench as a load generator.

Its "Failed requests" leaves out bad statuses, and counts every reply whose length is not that of the first. So a page
that holds the time fails there, and a server that always answers 500 does not.
"""

import re

from analysis.phrases import counted
from analysis.readers.generators import statuses, tally
from analysis.readers.generators.pasted import Pasted, reports, up_to
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading

TEXT = "ab-text"

_BANNER = "This is ApacheBench"
_FIRST_LINE = f"{up_to('Concurrency Level:', f'{_BANNER}|Server Software:|Document Path:', _BANNER)}|{_BANNER}"
_TOTAL = re.compile(r"Total: +(\d+) +(\d+) +[\d.]+ +(\d+) +(\d+)")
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
    percentiles_ms = {float(percent): float(time_ms) for percent, time_ms in _PERCENTILE.findall(printed.text)}
    whole = Endpoint("", count, min(count, bad + broken), _latency(printed, percentiles_ms))
    return tally.reading(
        TEXT,
        whole,
        _endpoints(printed, whole),
        percentiles_ms=percentiles_ms,
        errors=statuses.failures({}, {"a status other than 2xx": bad, "a broken connection": broken}),
        users=printed.number("Concurrency Level:"),
        warnings=warnings,
        facts={"duration_ms": tally.duration_ms(count, per_s), "arrivals": 0},
    )


def _endpoints(printed: Pasted, whole: Endpoint) -> list[Endpoint]:
    """It prints no method, but a request with a body is not the GET of the same path."""
    body = " with a body" if printed.number("Total (?:body sent|POSTed|PUT):") else ""
    return [own._replace(name=own.name + body) for own in tally.only_endpoint(whole, _url(printed))]


def _latency(printed: Pasted, percentiles_ms: dict[float, float]) -> Latency:
    """Its "Time per request" is connections ÷ rate. That is the finer figure, unless connections stood idle."""
    found = _TOTAL.search(printed.text)
    min_ms, mean_ms, median_ms, max_ms = map(finite, found.groups()) if found else (None,) * 4
    cycle_ms = printed.number("Time per request:")
    if mean_ms is None or (cycle_ms and abs(cycle_ms - mean_ms) <= 0.5):
        mean_ms = cycle_ms
    p95_ms, p99_ms, p90_ms = map(percentiles_ms.get, (95, 99, 90))
    return Latency(mean_ms, percentiles_ms.get(50, median_ms), p95_ms, p99_ms, p90_ms, min_ms, max_ms)


AB = tally.generator("ab", (TEXT,), percentiles="in whole milliseconds", log_readers=(read,))
