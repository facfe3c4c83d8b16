"""The summary that hey prints, and that oha took over from it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from math import ceil, floor, isclose, log10
from typing import NamedTuple

from analysis.readers.generators import statuses, tally
from analysis.readers.generators.pasted import TIME, Pasted, milliseconds, option, reports, url_in
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.sample import Reading

OF_REPLIES = "of the requests that got a reply, so a timeout is in none of them"

_PERCENTILE = re.compile(rf"([\d.]+)%%? in ({TIME})")
_STATUS = re.compile(r"\[(\d{3})\]\s+(\d+) responses")
_ERRORS = re.compile(r"Error distribution:.*\n((?:.*\[\d+\]\s.*\n?)*)")
_ERROR = re.compile(r"\[(\d+)\]\s+(.*)")
_ADDRESSES = re.compile(r'^\w+ "?https?://\S+ |(?:dial|read|write) tcp \S+ ')
_ROUNDING = 0.001
"""The two rates agree to this share unless a line was lost, and a set rate is met as closely."""
_LEAST_BUSY = 0.5
"""Even one looping connection waits for a reply most of the time."""
_IDLE_SHARE = 0.02
"""What looping connections lose between requests, and at the run's ends."""


class Summary(NamedTuple):
    duration_ms: float | None
    latency: Latency
    percentiles_ms: Mapping[float, float | None]
    statuses: Mapping[str, float]
    errors: Mapping[str, float]

    @property
    def count(self) -> float:  # type: ignore[override]
        return sum(self.statuses.values()) + sum(self.errors.values())


def summaries(text: str) -> Iterator[Pasted]:
    return reports(text, r"Summary:\s*\n(?=.*(?:Total|Success rate):\s+(?:\d|NaN))") if "Summary:" in text else iter(())


def titled(printed: Pasted, reading: Reading) -> Reading:
    """Neither tool prints its URL."""
    return printed.titled(reading, url_in(printed.command("(?:hey|oha)")))


def is_from_oha(printed: Pasted) -> bool:
    return "Success rate:" in printed.text[:200]


def parse(printed: Pasted) -> Summary:
    errors: Counter[str] = Counter()
    listed = _ERRORS.search(printed.text)
    for count, message in _ERROR.findall(listed[1] if listed else ""):
        errors[cause_of(message)] += int(count)
    # The first of each, since oha may repeat them for successes and for failures.
    percentiles_ms = {float(at): milliseconds(time) for at, time in reversed(_PERCENTILE.findall(printed.text))}
    percentiles_ms.pop(0, None)  # hey's way to say that it had too few replies
    mean_ms, min_ms, max_ms = map(printed.time_ms, ("Average:", "Fastest:", "Slowest:"))
    return Summary(
        printed.time_ms("Total:"),
        Latency(mean_ms, min_ms=min_ms, max_ms=max_ms),
        percentiles_ms,
        {status: int(count) for status, count in _STATUS.findall(printed.text)},
        errors,
    )


def cause_of(message: str) -> str:
    """A Go error without the URL and the ports, which differ from one request to the next."""
    return _ADDRESSES.sub("", message.strip())


def requests_sent(printed: Pasted, summary: Summary) -> float:
    """By the rate, which counts every request."""
    return (printed.number("Requests/sec:") or 0) * (summary.duration_ms or 0) / 1000


def is_whole(printed: Pasted, summary: Summary) -> bool:
    """Whether its closing lists account for the requests that its first lines speak of."""
    if not (summary.count and summary.duration_ms):
        return False
    last_digit = 0.1 / summary.duration_ms
    return isclose(summary.count, requests_sent(printed, summary), rel_tol=_ROUNDING + last_digit)


def reading(file_format: str, summary: Summary, command: str = "", rate_per_s: float | None = None) -> Reading:
    """Neither tool prints its load, so only a command above the summary can give that."""
    failures = statuses.failures(summary.statuses, summary.errors)
    was_answered = bool(summary.statuses)
    is_looping = not (option(command, "-q") if command else _is_paced(summary))
    whole = Endpoint("", summary.count, statuses.total(failures), summary.latency if was_answered else Latency())
    return tally.reading(
        file_format,
        whole,
        tally.only_endpoint(whole, url_in(command)),
        percentiles_ms=summary.percentiles_ms if was_answered else None,
        errors=failures,
        users=option(command, "-c"),
        facts={
            "duration_ms": summary.duration_ms,
            "arrivals": 0 if is_looping else None,
            **tally.set_rate(rate_per_s, summary.count, summary.duration_ms),
        },
    )


def _is_paced(summary: Summary) -> bool:
    """Whether `-q` may have set the rate, which is then the load and no result.

    By Little's law, rate × mean time is the number of busy connections. If they loop, it is just under a whole number.
    """
    if summary.errors or not (summary.count and summary.duration_ms and summary.latency.mean_ms):
        return False
    per_s = summary.count / summary.duration_ms * 1000
    busy = per_s * summary.latency.mean_ms / 1000
    step_per_s = 10 ** floor(log10(per_s)) / 2  # 100, 150, 200 and so on
    is_round = isclose(per_s, round(per_s / step_per_s) * step_per_s, rel_tol=_ROUNDING)
    return busy < _LEAST_BUSY or (is_round and busy < ceil(busy) * (1 - _IDLE_SHARE))
