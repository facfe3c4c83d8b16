"""What a k6 summary says of requests: its sub-metrics stand for endpoints, and for statuses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from analysis.readers.generators.endpoints import by_name
from analysis.readers.generators.report import Endpoint, Latency, LoadReport, RequestError
from analysis.readers.sample import Labels

PARTS = {
    "http_req_blocked": "blocked",
    "http_req_connecting": "connecting",
    "http_req_tls_handshaking": "tls",
    "http_req_sending": "sending",
    "http_req_waiting": "waiting",
    "http_req_receiving": "receiving",
}
_SUCCEEDED = ("expected_response", "true")
_NAMING = frozenset({"name", "url", "endpoint"})
_OF_THE_SCRIPT = frozenset({"scenario", "group"})
_OF_THE_REPLY = frozenset({"status", "expected_response", "error", "error_code", "proto", "tls_version"})
_HOST = re.compile(r"^\w+://[^/]*/?")


def with_requests(report: LoadReport) -> LoadReport:
    """The report, with all that its metrics tell about its requests."""
    parts = {part: report.latency_of(metric) for metric, part in PARTS.items()}
    return replace(
        report,
        endpoints=tuple(by_name(_endpoints(report))),
        errors=_errors(report),
        ok_latency=report.latency_of("http_req_duration", (_SUCCEEDED,)),
        request_parts={part: latency for part, latency in parts.items() if latency != Latency()},
        byte_metrics=("data_sent", "data_received"),
        sent_bytes=report.stat("data_sent", "count"),
    )


def _endpoints(report: LoadReport) -> Iterator[Endpoint]:
    """Sub-metrics with different tags may share requests, so take one set of tags: that most like a name."""
    families: defaultdict[frozenset[str], dict[Labels, None]] = defaultdict(dict)
    for metric, tags in report.metrics:
        own = tuple(tag for tag in tags if tag != _SUCCEEDED)
        keys = frozenset(key for key, _ in own)
        if metric in ("http_req_duration", "http_req_failed", "http_reqs") and keys and not keys & _OF_THE_REPLY:
            families[keys][own] = None

    def likeness(keys: frozenset[str]) -> tuple[bool, bool, int, list[str]]:
        return bool(keys & _NAMING), not keys <= _OF_THE_SCRIPT, len(families[keys]), sorted(keys)

    for tags in families[max(families, key=likeness)] if families else ():
        ok_latency = report.latency_of("http_req_duration", tuple(sorted((*tags, _SUCCEEDED))))
        failed = report.stat("http_req_failed", "matches", tags)
        yield Endpoint(
            _name(tags), _count(report, tags), failed, report.latency_of("http_req_duration", tags), ok_latency
        )


def _name(tags: Labels) -> str:
    words = (f"{key} {value.strip(':')}" if key in _OF_THE_SCRIPT else _HOST.sub("/", value) for key, value in tags)
    return " ".join(words)


def _count(report: LoadReport, tags: Labels) -> float | None:
    if ("http_req_duration", tags) in report.unsampled:
        return 0
    places = (("http_reqs", "count"), ("http_req_duration", "count"), ("http_req_failed", "total"))
    return next((count for place in places if (count := report.stat(*place, tags)) is not None), None)


def _errors(report: LoadReport) -> tuple[RequestError, ...]:
    """By status, unless they outnumber the failures, as they do where the script expects some of those statuses."""
    counted = {tags for _, tags in report.metrics if [key for key, _ in tags] == ["status"]}
    errors = tuple(
        RequestError(None, "no reply" if status == "0" else status, count)
        for tags in sorted(counted)
        if re.fullmatch(r"0|[45]\d\d", status := tags[0][1]) and (count := _count(report, tags))
    )
    failed = report.requests.failed
    return errors if failed and sum(error.count for error in errors) <= failed else ()
