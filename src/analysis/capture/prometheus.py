"""Asking Prometheus for the samples that it scraped.

An instant query of a range selector, `metric[600s]`, gives those samples with their own times. `query_range`
would give evaluations instead, which repeat a dead target's last value for up to five minutes.
"""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any

from analysis.capture.credentials import hide, hide_in_json
from analysis.capture.steps import StepError
from analysis.capture.web import Endpoint
from analysis.readers.metrics.prometheus_api import classic
from analysis.readers.parsing.sql import without_literals
from analysis.readers.sample import Labels

Span = tuple[float, float]

_CHUNK_S = 10_000
"""Under 11,000 points a series, even at one scrape a second."""
_SMALLEST_CHUNK_S = 60
_RETRY_AFTER_S = (0.5, 1, 2)
_TRANSIENT = (408, 429, 500, 502, 503, 504)


class UnreachableError(StepError):
    """No other query would fare better."""


@dataclass
class Matrix:
    """Series by their labels, each a value by time. A sample that arrives twice counts once."""

    series: dict[Labels, dict[float, str]] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def add(self, reply: Any) -> bool:
        """Take in a reply of the API, and say whether it had any sample."""
        self.warnings |= dict.fromkeys(hide(str(text)) for text in reply.get("warnings") or ())
        result: list[Any] = [
            part for series in reply["data"]["result"] or () for part in classic(series) if part.get("values")
        ]
        for series in result:
            labels = hide_in_json(series["metric"])
            if labels.get("__name__", "").startswith("pg_") and "query" in labels:
                labels["query"] = without_literals(labels["query"])
            self.series.setdefault(tuple(sorted(labels.items())), {}).update(series["values"])
        return bool(result)

    def reply(self, query: str) -> dict[str, Any]:
        """In the shape of the API's reply, with the query added."""
        result = [
            {"metric": dict(labels), "values": sorted(values.items())} for labels, values in sorted(self.series.items())
        ]
        warnings = {"warnings": list(self.warnings)} if self.warnings else {}
        return {"query": query, "status": "success", **warnings, "data": {"resultType": "matrix", "result": result}}


def fetch(server: Endpoint, selector: str, spans: Iterable[Span], into: Matrix) -> bool:
    """Add the selector's samples to `into`, and say whether it had any. Raises StepError."""
    found = False
    for start_s, end_s in spans:
        for first_s in range(floor(start_s), ceil(end_s), _CHUNK_S):
            found |= _fetch_chunk(server, selector, first_s, min(first_s + _CHUNK_S, ceil(end_s)), into)
    return found


def _fetch_chunk(server: Endpoint, selector: str, start_s: int, end_s: int, into: Matrix) -> bool:
    # Prometheus 3 leaves out a sample on the range's left edge, so neighbouring ranges overlap.
    status, text = _get_patiently(server, {"query": f"{selector}[{end_s - start_s + 1}s]", "time": str(end_s)})
    try:
        reply = json.loads(text)
        if reply["status"] == "success":
            return into.add(reply)
        error = str(reply["error"])
    except (ValueError, LookupError, TypeError, AttributeError):
        not_api = "the reply is not from Prometheus' API. Give its base URL, such as http://HOST:9090"
        raise UnreachableError(not_api if status in (200, 404) else server.refusal(status)) from None
    if status in (401, 403):
        raise UnreachableError(server.refusal(status))
    if status in _TRANSIENT and "timed out" not in error:
        raise UnreachableError(error)
    if "too many samples" not in error or end_s - start_s <= _SMALLEST_CHUNK_S:
        raise StepError(error)
    middle_s = (start_s + end_s) // 2
    in_first_half = _fetch_chunk(server, selector, start_s, middle_s, into)
    return _fetch_chunk(server, selector, middle_s, end_s, into) or in_first_half


def _get_patiently(server: Endpoint, params: dict[str, str]) -> tuple[int, str]:
    for pause_s in _RETRY_AFTER_S:
        with suppress(StepError):
            status, text = server.get("/api/v1/query", params)
            if status not in _TRANSIENT:
                return status, text
        time.sleep(pause_s)
    try:
        return server.get("/api/v1/query", params)
    except StepError as error:
        raise UnreachableError(str(error)) from None
