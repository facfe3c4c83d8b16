"""What `locust --json` prints: each endpoint's counts and rounded times, with no total and no percentiles."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from analysis.readers import documents
from analysis.readers.documents import Document, mapping
from analysis.readers.generators import tally
from analysis.readers.generators.locust.naming import plain_name
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.generators.stats import total
from analysis.readers.output import Output
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.console import without_prefixes
from analysis.readers.sample import Reading, Tick

FORMAT = "locust-json"

_TOTALS = ("num_requests", "num_failures", "total_response_time")
_START = re.compile(r'^ *\[\s{0,99}\{\s{0,99}"', re.MULTILINE)


def read(output: Output) -> list[Reading]:
    if '"num_none_requests"' not in output.text:
        return []
    text = without_prefixes(output.text)
    if not (start := _START.search(text)):
        return []
    entries, damaged = documents.parse(Output(text[start.start() :]), {FORMAT: "num_none_requests"})
    if damaged or not entries:
        return damaged
    named = (
        _endpoint([entry])._replace(name=plain_name(f"{entry.get('method')} {entry.get('name')}")) for entry in entries
    )
    start_s = min(_numbers(entries, "start_time"), default=None)
    whole = _endpoint(entries)
    if start_s and whole.latency.mean_ms:
        start_s -= whole.latency.mean_ms / 1000  # an entry starts when its first request ends
    end_s = max(_numbers(entries, "last_request_timestamp"), default=None)
    facts = {"started_s": start_s, "duration_ms": (end_s - start_s) * 1000 if start_s and end_s else None}
    ticks = _ticks(entries, start_s, end_s) if start_s and end_s else ()
    return [tally.reading(FORMAT, whole, named, ticks=ticks, facts=facts)]


def _endpoint(entries: Sequence[Document]) -> Endpoint:
    counted = _added(entries, "response_times")
    times_ms = sorted(counted)
    seen = list(accumulate(counted[ms] for ms in times_ms))
    requests, failed, took_ms = (total(finite(entry.get(key)) for entry in entries) for key in _TOTALS)
    if not (seen and seen[-1]):
        return Endpoint("", requests, failed)
    # Locust's own rule: the rounded time of rank floor(p × n) + 1.
    by_percent: dict[float, float | None] = {
        percent: times_ms[bisect_right(seen, int(seen[-1] * (percent / 100)))] for percent in (50, 90, 95, 99)
    }
    by_percent[0] = min(_numbers(entries, "min_response_time"), default=None)
    by_percent[100] = max(_numbers(entries, "max_response_time"), default=None)
    mean_ms = None if took_ms is None else took_ms / seen[-1]
    return Endpoint("", requests, failed, Latency.of(mean_ms, by_percent))


def _ticks(entries: Sequence[Document], start_s: float, end_s: float) -> Iterator[Tick]:
    sent, failing = _added(entries, "num_reqs_per_sec"), _added(entries, "num_fail_per_sec")
    tick = Tick(start_s, None, 0, 0)
    yield tick
    for second in sorted(sent):
        if second > tick.time_s:
            yield tick._replace(time_s=second)
        tick = Tick(min(second + 1, end_s), None, tick.requests + sent[second], tick.failed + failing[second])
        yield tick


def _numbers(entries: Sequence[Document], key: str) -> list[float]:
    return [number for entry in entries if (number := finite(entry.get(key))) is not None]


def _added(entries: Sequence[Document], key: str) -> Counter[float]:
    counts: Counter[float] = Counter()
    for entry in entries:
        for text, count in mapping(entry.get(key)).items():
            if (number := finite(text)) is not None and (times := finite(count)) and times > 0:
                counts[number] += int(times)
    return counts
