"""What the tools that count requests, and know no iterations, have in common.

A tool's module gives `reading` the totals that it printed, and takes the rest from `report` and `marks`. The totals are
kept under the metric names below, by which thresholds and `load.latency` refer to them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from analysis.readers.generators.endpoints import by_name
from analysis.readers.generators.generator import (
    Execution,
    Generator,
    Mark,
    merged_metrics,
    metrics_of,
    percentile_stat,
    plain_ending,
)
from analysis.readers.generators.pasted import url_name
from analysis.readers.generators.report import (
    Advice,
    Closed,
    Endpoint,
    Latency,
    LoadReport,
    Metrics,
    Open,
    Plan,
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
"""Characters: room for a few title lines above the widest header."""
_LOST_AT_THE_ENDS = 0.05
"""Of a short run at a set rate: connections open one by one, and the last requests are cut off."""
_PRINTED_TIME = 0.001
"""Text gives a time to four digits or more, where JSON gives all of them."""


def generator(name: str, formats: tuple[str, ...], *, percentiles: str = "", **parts: Any) -> Generator:
    """A tool whose every summary is a whole run. `parts` are those of `Generator`, and `percentiles` of `LoadReport`.

    Its name stays in its runs' names, since people try several such tools on one service.
    """

    def plain_report(execution: Execution) -> LoadReport:
        advice = Advice(raw_samples="a tool that saves each request")
        histories = [output.ticks for outputs in execution.instances for output in outputs]
        history = histories[0] if len(histories) == 1 else ()
        return replace(report(name, execution), percentiles=percentiles, advice=advice, history=history)

    usual: dict[str, Any] = {"report": plain_report, "marks": partial(printed_marks, name)}
    return Generator(name=name, formats=formats, noise_words=(), appends=True, **(usual | parts))


def reading(
    file_format: str,
    whole: Endpoint | None = None,
    endpoints: Iterable[Endpoint] = (),
    *,
    percentiles_ms: Mapping[float, float | None] | None = None,
    errors: Iterable[RequestError] = (),
    unsent: Iterable[RequestError] = (),
    users: float | None = None,
    warnings: Iterable[str] = (),
    facts: Mapping[str, float | None] | None = None,
) -> Reading:
    """One output's totals: of all requests, and of each endpoint. Rows that get one name are added up.

    `percentiles_ms` are those of all requests, by percent, whichever the tool gives. `users` is the most at once,
    and `facts` are the stats of `RUN_FACTS`.
    """
    rows = [*([whole._replace(name="")] if whole else []), *by_name(endpoints)]
    timed = percentiles_ms if percentiles_ms and whole and whole.count != 0 else {}
    samples = (
        *(sample for row in rows for sample in _totals(row)),
        *_samples(TIME, {}, **{percentile_stat(percent): time_ms for percent, time_ms in timed.items()}),
        *_by_cause(ERRORS, errors),
        *_by_cause(UNSENT, unsent),
        *_samples(USERS, {}, value=users, max=users),
        *_samples(RUN_FACTS, {}, **(facts or {})),
    )
    return Reading(file_format, samples, warnings=tuple(warnings))


def trend(metric: str, tags: Mapping[str, str], latency: Latency) -> Iterator[Sample]:
    return _samples(metric, tags, **dict(zip(_STATS, latency, strict=True)))


def duration_ms(count: float | None, per_s: float | None) -> float | None:
    """The time that a tool divided its count by."""
    return count / per_s * 1000 if count and per_s else None


def unix_s(stamp: object) -> float | None:
    """An ISO 8601 time with its zone."""
    try:
        moment = datetime.fromisoformat(str(stamp))
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo and moment.year > 1970 else None


def only_endpoint(whole: Endpoint, url: str) -> list[Endpoint]:
    """The endpoints of a tool that was given one URL."""
    return [whole._replace(name=url_name(url))] if url else []


def set_rate(rate_per_s: float | None, count: float, duration_ms: float | None) -> dict[str, float]:
    """The facts of a run whose command set a rate. Only one that fell clearly behind is held to a planned count."""
    if not (rate_per_s and duration_ms):
        return {}
    facts = {"arrivals": 1, "planned_rate_per_s": rate_per_s}
    fell_behind = count < (1 - _LOST_AT_THE_ENDS) * rate_per_s * duration_ms / 1000
    return facts | {"planned_duration_s": duration_ms / 1000} if fell_behind else facts


def plain(head: bytes) -> bytes:
    """A file's first bytes as ASCII would have them, whether it is UTF-8 or UTF-16."""
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")


def has_columns(output: Output, names: Sequence[str]) -> bool:
    """Whether one of its first lines has these columns, whatever separates them."""
    head = output.text[:_HEADER_WITHIN]
    if names[0].split()[0].lower() not in head.lower():  # far quicker than the pattern, and it tells most files apart
        return False
    cells = [
        rf"(?=.*(?<![^,;\t\"\n|]) ?{'[ _]'.join(map(re.escape, name.split()))} ?(?![^,;\t\"\n|]))" for name in names
    ]
    return bool(re.search(f"(?im)^{''.join(cells)}", head))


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
    code, models = execution.exit_code, {facts.get("arrivals") for facts in each}
    return replace(
        named,
        workload=Open() if models == {1} else Closed() if models == {0} else None,
        plan=_plan(each),
        times=_times(each),
        ending=None if code is None else plain_ending(tool, code),
        completed=whole.count,
        requests=Requests(whole.count, whole.failed, named.stat(FAILURES, "rate")),
        ok_latency=whole.ok_latency,
        latency_bounds=(whole.low, whole.high),
        endpoints=tuple(_endpoint(named, tags) for tags in names),
        errors=_causes(metrics, ERRORS),
        unsent=_causes(metrics, UNSENT),
        users=Users(named.stat(USERS, "max")),
        instances=int(sum(facts.get("instances", 1) for facts in each)),
        cut_short=any(facts.get("cut_short") for facts in each),
    )


def marks(tool: str, output: Reading) -> dict[str, Mark]:
    """The figures on which a tool's outputs of one run agree exactly: requests, failures and the longest time."""
    metrics = metrics_of(output)
    return {
        f"{tool}'s {metric}": Mark(value)
        for metric, stat in ((REQUESTS, "count"), (FAILURES, "matches"), (TIME, "max"))
        if (value := metrics.get((metric, ()), {}).get(stat)) is not None
    }


def printed_marks(tool: str, output: Reading) -> dict[str, Mark]:
    """The same for a tool whose text rounds its times. Its runs often count alike, so the mean is a mark too."""
    times = metrics_of(output).get((TIME, ()), {})
    counts = {name: mark for name, mark in marks(tool, output).items() if not name.endswith(TIME)}
    return counts | {f"{tool}'s {stat}": Mark(times[stat], _PRINTED_TIME) for stat in ("avg", "max") if stat in times}


def fact(output: Reading, stat: str) -> float | None:
    return _facts([output]).get(stat)


def _totals(endpoint: Endpoint) -> Iterator[Sample]:
    """Where no request was made, there is no time."""
    tags = {"name": endpoint.name} if endpoint.name else {}
    count, failed = endpoint.count, endpoint.failed
    yield from _samples(REQUESTS, tags, count=count)
    share = failed / count if failed is not None and count else None
    yield from _samples(FAILURES, tags, matches=failed, total=count, rate=share)
    if count != 0:
        yield from trend(TIME, tags, endpoint.latency)
        yield from trend(_TIME_LOW, tags, endpoint.low)
        yield from trend(_TIME_HIGH, tags, endpoint.high)
    if count != failed:
        yield from trend(TIME, dict([*tags.items(), SUCCEEDED]), endpoint.ok_latency)


def _by_cause(metric: str, errors: Iterable[RequestError]) -> Iterator[Sample]:
    counts: Counter[tuple[str, str]] = Counter()
    for endpoint, cause, count, _ in errors:
        counts[endpoint_name(endpoint or ""), without_ids(cause)] += int(count)
    for (name, cause), count in counts.items():
        yield from _samples(metric, {"cause": cause} | ({"name": name} if name else {}), count=count)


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
    own = (sample for output in reversed(outputs) for sample in output.samples if sample.metric == RUN_FACTS)
    return {sample.stat: sample.value for sample in own if isinstance(sample.value, float)}


def _plan(instances: Sequence[Mapping[str, float]]) -> Plan:
    """Instances' rates add up, if they all ran for the same time."""
    durations_s = {facts.get("planned_duration_s") for facts in instances}
    if len(durations_s) != 1:
        return Plan()
    rates_per_s = [facts.get("planned_rate_per_s", 0) for facts in instances]
    return Plan(sum(rates_per_s) if all(rates_per_s) else None, durations_s.pop())


def _times(instances: Sequence[Mapping[str, float]]) -> Times:
    if not all(facts.get("duration_ms") for facts in instances):
        return Times(has_setup=False)
    if not all("started_s" in facts for facts in instances):
        return Times(max(facts["duration_ms"] for facts in instances) / 1000, has_setup=False)
    start_s = min(facts["started_s"] for facts in instances)
    end_s = max(facts["started_s"] + facts["duration_ms"] / 1000 for facts in instances)
    return Times(end_s - start_s, start_s, end_s, (start_s, end_s), has_setup=False)
