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
    Facts,
    Generator,
    Mark,
    joint,
    joint_plan,
    merged_metrics,
    plain_ending,
    stated_marks,
)
from analysis.readers.generators.report import (
    Advice,
    Closed,
    Endpoint,
    Latency,
    LoadReport,
    Metrics,
    Open,
    RequestError,
    Requests,
    Times,
    Users,
)
from analysis.readers.generators.stats import Stats, percentile_stat, samples_of
from analysis.readers.output import Output
from analysis.readers.parsing.names import endpoint_name, without_ids
from analysis.readers.parsing.table import Sheet
from analysis.readers.sample import RUN_FACTS, Labels, Reading, Sample, Tick

REQUESTS, TIME, FAILURES, USERS = "requests", "response_time", "failures", "users"
"""A counter, a trend in milliseconds, a rate and a gauge. An endpoint's carry the tag `name`."""
ERRORS, UNSENT = "errors", "unsent"
"""Counters with the tag `cause`: of the requests that failed, and of the work that never became a request."""
SUCCEEDED = ("ok", "true")

_TIME_LOW, _TIME_HIGH = "response_time_at_least", "response_time_at_most"
_STATS = ("avg", "med", "p(95)", "p(99)", "p(90)", "min", "max")
_MEASURED = re.compile(r"(?<![\w.:])\d+\.\d+(?= ?(?:m?s|sec(?:ond)?s?)\b)")
"""A time in an error's message, which would make each failure an error of its own."""
_HEADER_WITHIN = 4096
"""Characters: room for a few title lines above the widest header."""
_COUNTS: dict[tuple[str, str], float] = {(REQUESTS, "count"): 0, (FAILURES, "matches"): 0}
PRINTED_TIMES = {(TIME, "avg"): 0.001, (TIME, "max"): 0.001}
"""Marks, since runs often count alike. Text gives a time to four digits or more, where JSON gives all of them."""


def generator(
    name: str, formats: tuple[str, ...], *, percentiles: str = "", omits_timeouts: bool = False, **parts: Any
) -> Generator:
    """A tool whose every summary is a whole run. `parts` are those of `Generator`, and the rest of `LoadReport`.

    Its name stays in its runs' names, since people try several such tools on one service.
    """
    advice = Advice(raw_samples="a tool that saves each request")
    usual: dict[str, Any] = {
        "marks": partial(stated_marks, name, _COUNTS | PRINTED_TIMES),
        "report": partial(report, name, percentiles=percentiles, omits_timeouts=omits_timeouts, advice=advice),
    }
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
    ticks: Iterable[Tick] = (),
    facts: Stats | None = None,
) -> Reading:
    """One output's totals: of all requests, and of each endpoint. Rows that get one name are added up.

    `percentiles_ms` are those of all requests, by percent, whichever the tool gives. `users` is the most at once,
    and `facts` are the stats of `RUN_FACTS`.
    """
    rows = [*([whole._replace(name="")] if whole else []), *by_name(endpoints)]
    timed = percentiles_ms if percentiles_ms and whole and whole.count != 0 else {}
    samples = (
        *(sample for row in rows for sample in _totals(row)),
        *samples_of(TIME, {percentile_stat(percent): time_ms for percent, time_ms in timed.items()}),
        *_by_cause(ERRORS, errors),
        *_by_cause(UNSENT, unsent),
        *samples_of(USERS, {"value": users, "max": users}),
        *samples_of(RUN_FACTS, facts or {}),
    )
    # A percentile may have come both ways.
    once = {(sample.metric, sample.stat, *sample.labels.items()): sample for sample in samples}
    return Reading(file_format, tuple(once.values()), warnings=tuple(warnings), ticks=tuple(ticks))


def trend(metric: str, tags: Mapping[str, str], latency: Latency) -> list[Sample]:
    return samples_of(metric, dict(zip(_STATS, latency, strict=True)), tags)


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


def report(tool: str, execution: Execution, *, percentiles: str = "", **own: Any) -> LoadReport:
    """All that the run's outputs say in these common terms, and the fields of `own`. Drops stay unknown.

    `percentiles` says how the tool's summaries come by theirs, which no longer matters once its log was read.
    """
    metrics, facts, code = merged_metrics(execution), execution.facts, execution.exit_code
    named = LoadReport(tool=tool, unit="request", metrics=metrics, latency_metric=TIME, failures_metric=FAILURES)
    whole = _endpoint(named, ())
    models = {instance.get("arrivals") for instance in facts}
    histories = [reading.ticks for reading in execution.outputs if reading.ticks and len(facts) == 1]
    is_logged = all("points" in instance for instance in facts)  # only raw samples count those
    common = replace(
        named,
        workload=Open() if models == {1} else Closed() if models == {0} else None,
        plan=joint_plan(facts),
        times=_times(facts),
        ending=None if code is None else plain_ending(tool, code),
        completed=whole.count,
        requests=Requests(whole.count, whole.failed, named.stat(FAILURES, "rate")),
        ok_latency=whole.ok_latency,
        latency_bounds=(whole.low, whole.high),
        endpoints=tuple(_endpoint(named, tags) for metric, tags in metrics if metric == REQUESTS and tags),
        errors=_causes(metrics, ERRORS),
        unsent=_causes(metrics, UNSENT),
        history=max(histories, key=lambda ticks: ticks[0].users is not None, default=()),
        percentiles="" if is_logged else percentiles,
        users=Users(named.stat(USERS, "max")),
        instances=int(sum(instance.get("instances", 1) for instance in facts)),
        cut_short=any(instance.get("cut_short") for instance in facts),
    )
    return replace(common, **own)


def marks(tool: str, output: Reading) -> dict[str, Mark]:
    """The figures on which a tool's outputs of one run agree exactly: requests, failures and the longest time."""
    return stated_marks(tool, _COUNTS | {(TIME, "max"): 0}, output)


def _totals(endpoint: Endpoint) -> Iterator[Sample]:
    """Where no request was made, there is no time."""
    tags = {"name": endpoint.name} if endpoint.name else {}
    count, failed = endpoint.count, endpoint.failed
    yield from samples_of(REQUESTS, {"count": count}, tags)
    share = failed / count if failed is not None and count else None
    yield from samples_of(FAILURES, {"matches": failed, "total": count, "rate": share}, tags)
    if count != 0:
        yield from trend(TIME, tags, endpoint.latency)
        yield from trend(_TIME_LOW, tags, endpoint.low)
        yield from trend(_TIME_HIGH, tags, endpoint.high)
    if count != failed:
        yield from trend(TIME, dict([*tags.items(), SUCCEEDED]), endpoint.ok_latency)


def _by_cause(metric: str, errors: Iterable[RequestError]) -> Iterator[Sample]:
    counts: Counter[tuple[str, str]] = Counter()
    for endpoint, cause, count, _ in errors:
        counts[endpoint_name(endpoint or ""), _MEASURED.sub("{n}", without_ids(cause))] += int(count)
    for (name, cause), count in counts.items():
        yield from samples_of(metric, {"count": count}, {"cause": cause} | ({"name": name} if name else {}))


def _endpoint(named: LoadReport, tags: Labels) -> Endpoint:
    counts = named.stat(REQUESTS, "count", tags), named.stat(FAILURES, "matches", tags)
    times = named.latency_of(TIME, tags), named.latency_of(TIME, (*tags, SUCCEEDED))
    bounds = named.latency_of(_TIME_LOW, tags), named.latency_of(_TIME_HIGH, tags)
    return Endpoint(dict(tags).get("name", ""), *counts, *times, *bounds)


def _causes(metrics: Metrics, wanted: str) -> tuple[RequestError, ...]:
    found = ((dict(tags), stats) for (metric, tags), stats in metrics.items() if metric == wanted and tags)
    errors = (RequestError(tags.get("name"), tags["cause"], stats["count"]) for tags, stats in found)
    return tuple(sorted(errors, key=lambda error: -error.count))


def _times(instances: Sequence[Facts]) -> Times:
    if not all(facts.get("duration_ms") for facts in instances):
        return Times(has_setup=False)
    if (start_s := joint(instances, "started_s", min)) is None:
        return Times(max(facts["duration_ms"] for facts in instances) / 1000, has_setup=False)
    end_s = max(facts["started_s"] + facts["duration_ms"] / 1000 for facts in instances)
    return Times(end_s - start_s, start_s, end_s, (start_s, end_s), has_setup=False)
