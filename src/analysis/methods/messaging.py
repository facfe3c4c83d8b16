"""Messages published against messages received, from perfscale or a k6 script's own metrics."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis.methods.finding import Finding
from analysis.phrases import number, percent
from analysis.session.model import K6Result, Run

_PUBLISHED = re.compile(r"(?i)published|produced|sent|writer(?=_message_count)")
_RECEIVED = ("received", "consumed", "delivered", "reader")
_LATENCY = re.compile(r"(?i)e2e|end_?to_?end|latency|round_?trip")
_FAILURES = re.compile(r"(?i)fail|error")


@dataclass(frozen=True)
class Exchange:
    """One pair of counters in one run. Fan-out can make `received` the larger."""

    run: str
    name: str
    published: float
    received: float | None
    latency_median_ms: float | None
    latency_p95_ms: float | None
    failed_share: float | None

    @property
    def summary(self) -> str:
        received = "an unknown number" if self.received is None else number(self.received)
        latency = f", with a p95 of {number(self.latency_p95_ms)} ms end to end" if self.latency_p95_ms else ""
        failed = "" if self.failed_share is None else f" and {percent(self.failed_share)} failures"
        return f"run {self.run} published {number(self.published)} messages and received {received}{latency}{failed}"


def exchanges_in(run: Run) -> Iterator[Exchange]:
    """A counter named for publishing, with its twin named for receiving and the metrics that share its first word."""
    k6 = run.k6
    if not k6:
        return
    metrics = [metric for metric, tags in k6.stats if not tags and not metric.startswith(("data_", "http_"))]
    for metric in metrics:
        published = k6.stat(metric, "count")
        if published is None or not _PUBLISHED.search(metric) or k6.stat(metric, "max") is not None or "byte" in metric:
            continue
        twins = (k6.stat(_PUBLISHED.sub(word, metric), "count") for word in _RECEIVED)
        kin = [other for other in metrics if other.split("_")[0] == metric.split("_")[0]]
        trend = _first(k6, [*kin, *metrics], _LATENCY, "max")
        rate = _first(k6, kin, _FAILURES, "rate", without="count")
        yield Exchange(
            run=run.id,
            name=metric,
            published=published,
            received=next((count for count in twins if count is not None), None),
            latency_median_ms=k6.stat(trend, "med") or k6.stat(trend, "p(50)"),
            latency_p95_ms=k6.stat(trend, "p(95)") or None,
            failed_share=k6.stat(rate, "rate"),
        )


def _first(k6: K6Result, metrics: Sequence[str], name: re.Pattern[str], stat: str, without: str = "") -> str:
    fitting = (
        one for one in metrics if name.search(one) and k6.stat(one, stat) is not None and k6.stat(one, without) is None
    )
    return next(fitting, "")


def about_exchanges(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    """An exchange that receives nothing adds no failure sample, so only the counts show what was lost."""
    for one in exchanges:
        if one.received is None:
            message = (
                f"Run {one.run} published {number(one.published)} messages ({one.name}), and nothing says how many "
                "arrived. Count them in a consumer."
            )
            yield Finding("messages_unconfirmed", "info", message, one.run)
        elif one.received < one.published:
            hidden = " The failure rate of 0% does not count timeouts." if one.failed_share == 0 else ""
            message = (
                f"Run {one.run} received {number(one.received)} of the {number(one.published)} messages that it "
                f"published ({percent(1 - one.received / one.published)} short).{hidden} Check whether they were lost "
                "or still in flight."
            )
            yield Finding("messages_missing", "warning", message, one.run)
