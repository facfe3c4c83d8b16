"""Messages published against messages received, from perfscale or a k6 script's own metrics."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from analysis.methods.finding import Finding
from analysis.phrases import number, percent
from analysis.session.model import K6Result, Run

_BUILT_IN = ("data_", "http_", "ws_", "grpc_", "browser_")
_PUBLISHED = re.compile(r"(?i)(?<![a-z])(published|produced|sent|writer(?=_message_count))(?![a-z])")
_RECEIVED = ("received", "consumed", "delivered", "reader")
_OF_MESSAGES = re.compile(r"(?i)publish|produce|deliver|consum|msg|message|e2e|end_?to_?end")
_LATENCY = re.compile(r"(?i)latency|round_?trip|e2e|end_?to_?end")
_END_TO_END = re.compile(r"(?i)e2e|end_?to_?end")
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
    def lost_share(self) -> float | None:
        return None if self.received is None or not self.published else max(0, 1 - self.received / self.published)

    @property
    def summary(self) -> str:
        received = "an unknown number" if self.received is None else number(self.received)
        details = [
            *([] if self.latency_p95_ms is None else [f"a p95 of {number(self.latency_p95_ms)} ms end to end"]),
            *([] if self.failed_share is None else [f"{percent(self.failed_share)} failures"]),
        ]
        detail = f", with {' and '.join(details)}" if details else ""
        return f"run {self.run} published {number(self.published)} messages and received {received}{detail}"


def exchanges_in(runs: Sequence[Run]) -> Iterator[Exchange]:
    """Each counter named for publishing, with its twin named for receiving and the metrics named like them."""
    results = {run.id: run.k6 for run in runs if run.k6}
    counters = {metric for k6 in results.values() for metric in _own_metrics(k6) if _is_counter(k6, metric)}
    for run, k6 in results.items():
        for metric in _own_metrics(k6):
            if _is_counter(k6, metric) and _counts_published(metric, counters):
                yield _exchange(run, k6, metric, counters)


def _own_metrics(k6: K6Result) -> list[str]:
    return [metric for metric, tags in k6.stats if not tags and not metric.startswith(_BUILT_IN)]


def _is_counter(k6: K6Result, metric: str) -> bool:
    return k6.stat(metric, "count") is not None and k6.stat(metric, "max") is None


def _twin(metric: str, counters: Collection[str]) -> str | None:
    return next((twin for word in _RECEIVED if (twin := _PUBLISHED.sub(word, metric)) in counters), None)


def _counts_published(metric: str, counters: Collection[str]) -> bool:
    """`emails_sent` is no exchange, unless something counts them as received."""
    if not _PUBLISHED.search(metric) or _FAILURES.search(metric) or "byte" in metric:
        return False
    return bool(_OF_MESSAGES.search(metric) or _twin(metric, counters))


def _exchange(run: str, k6: K6Result, metric: str, counters: Collection[str]) -> Exchange:
    own = _own_metrics(k6)
    alone = sum(_is_counter(k6, other) and _counts_published(other, counters) for other in own) == 1
    kin = [other for other in own if other.split("_")[0] == metric.split("_")[0]]
    kin += [other for other in own if alone and _OF_MESSAGES.search(other)]
    # An empty trend is all zeros, and an empty rate has no total.
    trends = [other for other in kin if _LATENCY.search(other) and k6.stat(other, "max")]
    trend = max(trends, key=lambda name: bool(_END_TO_END.search(name)), default="")
    rates = (other for other in kin if _FAILURES.search(other) and k6.stat(other, "count") is None)
    rate = next((other for other in rates if k6.stat(other, "total") != 0), "")
    twin = _twin(metric, counters)
    return Exchange(
        run=run,
        name=metric,
        published=k6.stat(metric, "count") or 0.0,
        received=k6.stat(twin, "count") if twin else None,
        latency_median_ms=k6.stat(trend, "med") or k6.stat(trend, "p(50)"),
        latency_p95_ms=k6.stat(trend, "p(95)"),
        failed_share=k6.stat(rate, "rate"),
    )


def about_exchanges(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    """An exchange that receives nothing adds no failure sample, so only the counts show what was lost."""
    for one in exchanges:
        if one.received is None:
            message = (
                f"Run {one.run} published {number(one.published)} messages ({one.name}), and no counter says that any "
                "arrived: either none did, or nothing listened. Count them in a consumer."
            )
            yield Finding("messages_unconfirmed", "info", message, one.run)
        elif one.lost_share:
            hidden = " The failure rate of 0% does not count timeouts." if one.failed_share == 0 else ""
            message = (
                f"Run {one.run} received {number(one.received)} of the {number(one.published)} messages that it "
                f"published ({percent(one.lost_share)} short).{hidden} Check whether they were lost or still in flight."
            )
            yield Finding("messages_missing", "warning", message, one.run)
