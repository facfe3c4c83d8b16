"""Artillery as a load generator: the JSON of `artillery run --output`, with its periods, and its summary.

It fails a user only on an error, so a 502 passes there. Here a request fails on a bad status too.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from math import ceil, floor

from analysis.readers.documents import Document, mapping, objects
from analysis.readers.generators import tally
from analysis.readers.generators.pasted import Pasted, reports
from analysis.readers.generators.report import Endpoint
from analysis.readers.generators.stats import latency_in, percentiles_in
from analysis.readers.generators.statuses import OF_REPLIES, Totals, counts_in, succeeded, total
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.clock import since_midnight_s
from analysis.readers.sample import Reading, Tick

JSON, TEXT = "artillery-json", "artillery-text"

_SUMMARY = "Summary report @"
_FIRST_PHASE = re.compile(r"(?=Phase started: .*index: 0\b|Started phase 0\b)")
_PERIOD = re.compile(r"Metrics for period to: (\d\d:\d\d:\d\d)\S* \(width: (\d+(?:\.\d+)?)s\)")
_SENT = re.compile(r"http\.requests: \.* ?(\d{1,15})")
_PERIOD_S = 10
_BY_ENDPOINT = "plugins.metrics-by-endpoint."
_TIMES = ("mean", "median", "p95", "p99", "p90", "min", "max")
"""The rows of a timer that it prints."""
_ROW = re.compile(r"((?:errors|plugins)\..*?|\S+): \.* ?(\d[\d.]*)(?:/sec)?$|(plugins\..*|\S+):$")
"""A counter or a statistic, or the name above a timer's statistics."""


class _Period:
    """The counters and times of one period, or of the whole run."""

    def __init__(self, document: Document, length_ms: float | None = None) -> None:
        self.counters = counts_in(_renamed(document.get("counters")))
        self.summaries = _renamed(document.get("summaries"))
        self.first_ms, self.last_ms = finite(document.get("firstMetricAt")), finite(document.get("lastMetricAt"))
        self.length_ms = self.last_ms - self.first_ms if self.first_ms and self.last_ms else length_ms
        self.errors = self.under("errors.")

    def under(self, prefix: str) -> dict[str, float]:
        return {name.removeprefix(prefix): count for name, count in self.counters.items() if name.startswith(prefix)}

    def totals(self, unanswered: Collection[str]) -> Totals:
        """`unanswered` are the errors that stand for a request."""
        unsent = {cause: count for cause, count in self.errors.items() if cause not in unanswered}
        times_ms = counts_in(self.summaries.get("http.response_time"))
        duration_ms = tally.duration_ms(self.counters.get("http.requests"), self.counters.get("http.request_rate"))
        return Totals(
            statuses=self.under("http.codes."),
            errors={cause: count for cause, count in self.errors.items() if cause in unanswered},
            unsent=unsent | {"a user was skipped at maxVusers": self.counters.get("vusers.skipped", 0)},
            times_ms={name.replace("p999", "p99.9"): time_ms for name, time_ms in times_ms.items()},
            duration_ms=duration_ms if self.length_ms is None else self.length_ms,
            started_s=self.first_ms and self.first_ms / 1000,
        )


def read_json(document: Document) -> list[Reading]:
    aggregate = mapping(document.get("aggregate"))
    if "scenariosCreated" in aggregate and "summaries" not in aggregate:
        return [_of_version_1(JSON, aggregate)]
    run = _Period(aggregate)
    if not run.under("vusers."):
        return []
    return [_reading(JSON, run, list(map(_Period, objects(document.get("intermediate")))))]


def read_text(output: Output) -> list[Reading]:
    if _SUMMARY not in output.text:
        return []
    # Each test's console begins with its first phase, after the summary of the test before.
    consoles = (_FIRST_PHASE.split(text)[-1] for text in output.text.split(_SUMMARY))
    summaries = zip(reports(output.text, _SUMMARY), consoles, strict=False)
    if "vusers." in output.text:
        return [printed.titled(_printed(printed, before)) for printed, before in summaries]
    return [
        printed.titled(_of_version_1(TEXT, _printed_by_version_1(printed, before)))
        for printed, before in summaries
        if "Scenarios launched:" in printed.text
    ]


def _length_ms(console: str, requests: float | None) -> float | None:
    """By the periods that it printed, if they are all there. The summary's rate is their plain mean.

    Periods end on the clock's tens of seconds, so only the first and the last are filled in part.
    """
    periods = _PERIOD.findall(console)
    if len(periods) < 2 or sum(map(int, _SENT.findall(console))) != requests:
        return None
    (first_end, first_width_s), *_, (last_end, last_width_s) = periods
    first_end_s = since_midnight_s(first_end, 0)
    between_s = since_midnight_s(last_end, first_end_s) - _PERIOD_S - first_end_s
    return 1000 * (float(first_width_s) + between_s + float(last_width_s))


def _printed(printed: Pasted, console: str) -> Reading:
    counters: dict[str, str] = {}
    summaries: dict[str, dict[str, str]] = {}
    timer: dict[str, str] = {}
    for line in printed.text.partition("Metrics for period")[0].split("\n"):
        if row := _ROW.search(line[:500].rstrip()):
            if row[3]:
                timer = summaries.setdefault(row[3], {})
            else:
                (timer if row[1] in _TIMES else counters).setdefault(row[1], row[2])
    if "vusers.created" not in counters:
        return cut_short(TEXT, "its summary stops early; save the file of `artillery run --output`")[0]
    length_ms = _length_ms(console, finite(counters.get("http.requests")))
    return _reading(TEXT, _Period({"counters": counters, "summaries": summaries}, length_ms))


def _reading(file_format: str, run: _Period, periods: Sequence[_Period] = ()) -> Reading:
    if "http.requests" not in run.counters:
        return Reading(file_format, problem="is from a test that made no HTTP request, and only those are read")
    unanswered = _unanswered(run)
    endpoints, ticks = _endpoints(run, unanswered), _ticks(periods, unanswered)
    return run.totals(unanswered).reading(file_format, endpoints, arrivals=True, ticks=ticks)


def _renamed(metrics: object) -> Document:
    """The first previews of version 2 said `engine.http.requests` and `core.vusers.created`."""
    return {re.sub(r"^(?:engine|core)\.", "", name): value for name, value in mapping(metrics).items()}


def _unanswered(run: _Period) -> Collection[str]:
    """The errors that stand for a request with no reply. Others, such as a failed capture, follow a reply."""
    missing = run.counters["http.requests"] - sum(run.under("http.codes.").values())
    if sum(run.errors.values()) <= missing:
        return run.errors
    # Node names the errors of a connection in capitals, as ECONNRESET.
    return [cause for cause in run.errors if missing > 0 and cause.isupper()]


def _endpoints(run: _Period, unanswered: Collection[str]) -> Iterator[Endpoint]:
    counts: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for key, count in run.under(_BY_ENDPOINT).items():
        name, is_reply, outcome = key.rpartition(".codes.")
        if not is_reply:
            name, _, outcome = key.rpartition(".errors.")
        if is_reply or outcome in unanswered:
            counts[name] += int(count)
            failed[name] += 0 if is_reply and succeeded(outcome) else int(count)
    for name, count in counts.items():
        times = counts_in(run.summaries.get(f"{_BY_ENDPOINT}response_time.{name}"))
        yield Endpoint(name, count, failed[name], latency_in(times))


def _ticks(periods: Sequence[_Period], unanswered: Collection[str]) -> Iterator[Tick]:
    """The totals at both ends of each period, on whole seconds, so that each second gets one period's percentiles."""
    totals = Tick(0, None, 0, 0, 0, started=0)
    for period in sorted(periods, key=lambda period: period.first_ms or 0):
        if not (period.first_ms and period.last_ms):
            continue
        own = period.totals(unanswered)
        recent_ms = {percent: time_ms for percent, time_ms in percentiles_in(own.times_ms).items() if time_ms}
        opening = totals._replace(time_s=max(totals.time_s, floor(period.first_ms / 1000)), recent_ms=recent_ms)
        totals = opening._replace(
            time_s=max(opening.time_s, ceil(period.last_ms / 1000)),
            requests=totals.requests + own.count,
            failed=totals.failed + total(own.failures),
            took_ms=(totals.took_ms or 0) + own.count * (own.times_ms.get("mean") or 0),
            started=(totals.started or 0) + period.counters.get("http.requests", 0),
        )
        is_timed = "mean" in own.times_ms
        yield from (tick if is_timed else tick._replace(took_ms=None) for tick in (opening, totals))


def _printed_by_version_1(printed: Pasted, console: str) -> Document:
    """Its summary, in the shape of its JSON. A test of one phase launched its users in that phase's time."""

    summary = printed._replace(text=printed.text.partition("\nReport @")[0])

    def under(heading: str) -> dict[str, str]:
        rows = summary.find(rf"(?:{heading}):\s*\n((?: +\w+: +[\d.]+ *\n?)+)")
        return dict(re.findall(r"(\w+): +([\d.]+)", rows or ""))

    codes, errors = under("Codes"), under("Errors")
    sent = sum(counts_in(codes).values()) + sum(count for cause, count in counts_in(errors).items() if cause.isupper())
    users = summary.number("Scenarios launched:")
    phases_s = re.findall(r"Started phase .*duration: ([1-9]\d*)s", console)
    return {
        "scenariosCreated": users,
        "phases": [{"arrivalRate": users / int(phases_s[0])}] if users and len(phases_s) == 1 else [],
        "codes": codes,
        "errors": errors,
        "latency": under(r"Response time \(msec\)|Request latency"),
        "rps": {"count": sent, "mean": summary.number("(?:Mean response/sec|RPS sent):")},
    }


def _of_version_1(file_format: str, aggregate: Document) -> Reading:
    """It has no mean time, and gives its length only as a rate."""
    codes, errors, times_ms, rate = (counts_in(aggregate.get(key)) for key in ("codes", "errors", "latency", "rps"))
    totals = Totals(
        statuses=codes,
        errors={cause: count for cause, count in errors.items() if cause.isupper()},
        unsent={cause: count for cause, count in errors.items() if not cause.isupper()},
        times_ms=times_ms,
        duration_ms=tally.duration_ms(rate.get("count"), rate.get("mean")),
    )
    return totals.reading(
        file_format, arrivals=True, facts={"planned_rate_per_s": _offered_per_s(aggregate, rate.get("count"))}
    )


def _offered_per_s(aggregate: Document, requests: float | None) -> float | None:
    """The rate of a test that kept to one. Its own mean falls as the last requests queue, which hides an overload."""
    rates = {
        finite(phase.get(key, phase.get("arrivalRate")))
        for phase in objects(aggregate.get("phases"))
        for key in ("arrivalRate", "rampTo")
    }
    users = finite(aggregate.get("scenariosCreated"))
    if len(rates) != 1 or not ((users_per_s := rates.pop()) and users and requests):
        return None
    return users_per_s * requests / users


ARTILLERY = tally.generator(
    "Artillery",
    (JSON, TEXT),
    percentiles=f"up to 1% off, and {OF_REPLIES}",
    omits_timeouts=True,
    log_readers=(read_text,),
    document_readers=(read_json,),
    traces={JSON: r'"aggregate"\s*:.{0,2000}"(?:vusers\.created|scenariosCreated)'},
)
