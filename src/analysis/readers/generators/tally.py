"""What the tools that count requests, and know no iterations, have in common: their metrics and their report."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.readers.generators.endpoints import by_name
from analysis.readers.generators.generator import Execution, merged_metrics, plain_ending
from analysis.readers.generators.report import (
    Endpoint,
    Latency,
    LoadReport,
    Metrics,
    RequestError,
    Requests,
    Times,
    Users,
)
from analysis.readers.output import Output
from analysis.readers.parsing.names import endpoint_name, without_ids
from analysis.readers.parsing.table import Sheet
from analysis.readers.sample import RUN_FACTS, Labels, Reading, Sample

REQUESTS, TIME, FAILURES, USERS = "requests", "response_time", "failures", "users"
"""A counter, a trend in milliseconds, a rate and a gauge. An endpoint's carry the tag `name`."""
ERRORS, UNSENT = "errors", "unsent"
"""Counters with the tag `cause`: of the requests that failed, and of the work that never became a request."""
SUCCEEDED = ("ok", "true")

_TIME_LOW, _TIME_HIGH = "response_time_at_least", "response_time_at_most"
_STATS = ("avg", "med", "p(95)", "p(99)", "p(90)", "min", "max")
_HEADER_WITHIN = 4096


def tally(one: Endpoint) -> Iterator[Sample]:
    """The samples of an endpoint, or if it has no name, of all requests. No request has no time."""
    tags = {"name": one.name} if one.name else {}
    yield from _samples(REQUESTS, tags, count=one.count)
    share = one.failed / one.count if one.failed is not None and one.count else None
    yield from _samples(FAILURES, tags, matches=one.failed, total=one.count, rate=share)
    if one.count != 0:
        yield from trend(TIME, tags, one.latency)
        yield from trend(_TIME_LOW, tags, one.low)
        yield from trend(_TIME_HIGH, tags, one.high)
    if one.count != one.failed:
        yield from trend(TIME, dict([*tags.items(), SUCCEEDED]), one.ok_latency)


def trend(metric: str, tags: Mapping[str, str], latency: Latency) -> Iterator[Sample]:
    return _samples(metric, tags, **dict(zip(_STATS, latency, strict=True)))


def tallies(whole: Endpoint, endpoints: Iterable[Endpoint]) -> Iterator[Sample]:
    """The samples of all requests and of each endpoint. Rows that get one name are added up."""
    yield from tally(whole._replace(name=""))
    for endpoint in by_name(endpoints):
        yield from tally(endpoint)


def causes(metric: str, found: Iterable[RequestError]) -> Iterator[Sample]:
    """The samples of `ERRORS` or `UNSENT`."""
    counts: Counter[tuple[str, str]] = Counter()
    for endpoint, cause, count, _ in found:
        counts[endpoint_name(endpoint or ""), without_ids(cause)] += int(count)
    for (name, cause), count in counts.items():
        yield from _samples(metric, {"cause": cause} | ({"name": name} if name else {}), count=count)


def facts(*, users: float | None = None, **of_the_run: float | None) -> Iterator[Sample]:
    """The most users at once, and stats of `RUN_FACTS`."""
    yield from _samples(USERS, {}, value=users, max=users)
    yield from _samples(RUN_FACTS, {}, **of_the_run)


def duration_ms(count: float | None, per_s: float | None) -> float | None:
    """The time that a tool divided its count by."""
    return count / per_s * 1000 if count and per_s else None


def plain(head: bytes) -> bytes:
    """A file's first bytes as ASCII would have them, whether it is UTF-8 or UTF-16."""
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")


def has_columns(output: Output, names: Sequence[str]) -> bool:
    """Whether one of its first lines has these columns, whatever separates them."""
    cells = [
        rf"(?=.*(?<![^,;\t\"\n|]) ?{'[ _]'.join(map(re.escape, name.split()))} ?(?![^,;\t\"\n|]))" for name in names
    ]
    return bool(re.search(f"(?im)^{''.join(cells)}", output.text[:_HEADER_WITHIN]))


def numbers(table: Sheet, name: str) -> list[float | None]:
    """A column that the file may lack."""
    return table.numbers(name) if table.has(name) else [None] * len(table.rows)


def report(tool: str, execution: Execution) -> LoadReport:
    """All that the run's outputs say in these common terms. Drops stay unknown."""
    metrics = merged_metrics(execution)
    named = LoadReport(tool=tool, unit="request", metrics=metrics, latency_metric=TIME, failures_metric=FAILURES)
    whole = _endpoint(named, ())
    names = dict.fromkeys(tags for metric, tags in metrics if metric == REQUESTS and tags)
    each = [_facts(outputs) for outputs in execution.instances]
    code = execution.exit_code
    return replace(
        named,
        times=_times(each),
        ending=None if code is None else plain_ending(tool, code),
        completed=whole.count,
        requests=Requests(whole.count, whole.failed, named.stat(FAILURES, "rate")),
        ok_latency=whole.ok_latency,
        endpoints=tuple(_endpoint(named, tags) for tags in names),
        errors=_causes(metrics, ERRORS),
        unsent=_causes(metrics, UNSENT),
        users=Users(named.stat(USERS, "max")),
        cut_short=any(one.get("cut_short") for one in each),
    )


def fact(reading: Reading, stat: str) -> float | None:
    return _facts([reading]).get(stat)


def _samples(metric: str, tags: Mapping[str, str], **stats: float | None) -> Iterator[Sample]:
    return (Sample(metric, stat, tags, None, float(value)) for stat, value in stats.items() if value is not None)


def _endpoint(named: LoadReport, tags: Labels) -> Endpoint:
    counts = named.stat(REQUESTS, "count", tags), named.stat(FAILURES, "matches", tags)
    times = named.latency_of(TIME, tags), named.latency_of(TIME, (*tags, SUCCEEDED))
    bounds = named.latency_of(_TIME_LOW, tags), named.latency_of(_TIME_HIGH, tags)
    return Endpoint(dict(tags).get("name", ""), *counts, *times, *bounds)


def _causes(metrics: Metrics, wanted: str) -> tuple[RequestError, ...]:
    found = ((dict(tags), stats) for (metric, tags), stats in metrics.items() if metric == wanted and tags)
    errors = (RequestError(tags.get("name"), tags["cause"], stats["count"]) for tags, stats in found)
    return tuple(sorted(errors, key=lambda error: -error.count))


def _facts(outputs: Sequence[Reading]) -> dict[str, float]:
    """Each from the most exact output that has it."""
    own = (sample for reading in reversed(outputs) for sample in reading.samples if sample.metric == RUN_FACTS)
    return {sample.stat: sample.value for sample in own if isinstance(sample.value, float)}


def _times(instances: Sequence[Mapping[str, float]]) -> Times:
    if not all(one.get("duration_ms") for one in instances):
        return Times(has_setup=False)
    if not all("started_s" in one for one in instances):
        return Times(max(one["duration_ms"] for one in instances) / 1000, has_setup=False)
    start_s = min(one["started_s"] for one in instances)
    end_s = max(one["started_s"] + one["duration_ms"] / 1000 for one in instances)
    return Times(end_s - start_s, start_s, end_s, (start_s, end_s), has_setup=False)
