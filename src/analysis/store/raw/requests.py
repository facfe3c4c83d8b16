"""What a run's raw samples say of its requests. It is asked of the neutral views once, and kept."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import Any, NamedTuple

import pyarrow as pa

from analysis.formulas.histogram import GROWTH, SHORTEST_MS, Histogram
from analysis.readers.generators.endpoints import UNNAMED
from analysis.readers.generators.report import PERCENTS, Endpoint, Latency, RequestError
from analysis.readers.raw.database import matching, mean, total
from analysis.readers.raw.tags import MANY
from analysis.readers.sample import Check
from analysis.store.raw.cache import answer_together, answers
from analysis.store.raw.course import Course, Stretch
from analysis.store.raw.load_window import took_s
from analysis.store.raw.record import RawSamples
from analysis.store.raw.views import over, raw_format_of

BANDS_MS = (100, 250, 500, 800, 1200, 1500, 3000)
"""Round times, and those at which JMeter's Apdex and Gatling's ranges change."""
_MOST_STEPS = 3600
_LONGEST_TAIL_S = 600
_SHARES = [percent / 100 for percent in PERCENTS]
_MOST_ERRORS = 1000

Trend = tuple[str, Mapping[str, str]]
"""A metric of times, and the tags that choose among its samples."""
Rows = list[list[Any]]


class Cut(NamedTuple):
    """A run from `from_s` of its load on, in steps of `step_s`, or by default in one piece."""

    from_s: float = 0
    step_s: float = 1e9

    def step(self, seconds: str = "elapsed_s") -> str:
        """SQL for the number of the step. Every figure over time is bucketed by this."""
        return f"floor(greatest(0, {seconds} - {self.from_s} + 1e-6) / {self.step_s})::BIGINT"


@dataclass(frozen=True)
class SampledRequests:
    """The load's requests, without those of setup and teardown, which `outside` counts."""

    whole: Endpoint
    outside: float
    endpoints: tuple[Endpoint, ...]
    scenarios: tuple[Endpoint, ...]
    groups: tuple[Endpoint, ...]
    errors: tuple[RequestError, ...]
    checks: tuple[Check, ...]
    parts: Mapping[str, Latency]
    histograms: Mapping[bool | None, Histogram]
    """By whether the requests succeeded."""
    bands: Mapping[int, float]
    """Requests that did not fail, by how many of `BANDS_MS` they reached."""
    course: Course


def sampled_requests(parts: Sequence[RawSamples], start_s: float, load_s: float) -> SampledRequests:
    """`start_s` is when the load started, in Unix seconds."""
    key, kept = (start_s, load_s, *(part.digest for part in parts)), parts[0].worked_out
    if key not in kept:
        kept[key] = _requests(parts, start_s, load_s)
    found: SampledRequests = kept[key]
    return found


def _requests(parts: Sequence[RawSamples], start_s: float, load_s: float) -> SampledRequests:
    found = _of_one_run(answers(parts, start_s, "requests", _queries(parts, load_s)))
    failed = {(kind, name): count for kind, name, count in found["failed"]}
    by_kind: defaultdict[str, list[Endpoint]] = defaultdict(list)
    for kind, name, count, times, ok_times in found["timed"]:
        by_kind[kind].append(Endpoint(name, count, failed.get((kind, name)), Latency(*times), Latency(*ok_times)))
    histograms: defaultdict[bool | None, dict[int, int]] = defaultdict(dict)
    for ok, number, count in found["histograms"]:
        histograms[ok][number] = count
    return SampledRequests(
        whole=by_kind["whole"][0] if by_kind["whole"] else Endpoint("", 0, failed.get(("whole", ""))),
        outside=sum(count for (count,) in found["outside"]),
        endpoints=tuple(by_kind["endpoint"]),
        scenarios=tuple(scenario for scenario in by_kind["scenario"] if scenario.name),
        groups=tuple(group for group in by_kind["group"] if group.name),
        errors=tuple(RequestError(*row) for row in found["errors"]),
        checks=tuple(Check(*row) for row in found["checks"]),
        parts={part: Latency(*times) for part, times in found["parts"]},
        histograms=dict(histograms),
        bands=dict(map(tuple, found["bands"])),
        course=_course(start_s, load_s, found),
    )


def sample_together(runs: Iterable[tuple[RawSamples, float, float, Trend | None]]) -> None:
    """Ask at once what `sampled_requests` would of each run, and `timed_by` where it is timed by another trend.

    A run is given as its one file, `start_s`, `load_s` and that trend.
    """
    alike = defaultdict(list)
    for raw, start_s, load_s, trend in runs:
        topics = {"requests": _queries([raw], load_s)}
        if trend:
            topics[matching(*trend)] = _trend_queries(*trend, _step_s(load_s))
        alike[json.dumps(topics)].append((raw, start_s))
    for asked, own in alike.items():
        answer_together(own, json.loads(asked))


def _step_s(load_s: float) -> int:
    return max(1, ceil(load_s / _MOST_STEPS))


def _queries(parts: Sequence[RawSamples], load_s: float) -> dict[str, str]:
    """Each has the run as its first column."""
    queries = _totals() | _by_step(Cut(0, _step_s(load_s)), any(part.fact("whole_seconds") for part in parts))
    return {"counted": _COUNTED} | queries | _from_counts() if raw_format_of(parts).whole_ms else queries


def _of_one_run(found: Mapping[str, Rows]) -> dict[str, Rows]:
    return {name: [row[1:] for row in rows] for name, rows in found.items()}


def timed_by(
    parts: Sequence[RawSamples], course: Course, metric: str, tags: Mapping[str, str]
) -> tuple[Latency, Course]:
    """The load's times in any trend or sub-metric, and the course with those in place of the requests' times."""
    queries = _trend_queries(metric, tags, course.step_s)
    found = _of_one_run(answers(parts, course.start_s, matching(metric, tags), queries))
    times = _times_by_step(found)
    steps = (
        replace(step, **times.get(n, {"latency": Latency(), "histogram": {}})) for n, step in enumerate(course.steps)
    )
    return Latency(*found["whole"][0][0]) if found["whole"] else Latency(), replace(course, steps=tuple(steps))


def _trend_queries(metric: str, tags: Mapping[str, str], step_s: int) -> dict[str, str]:
    source = _timed_samples(metric, tags)
    return {"whole": f"SELECT {_RUN}, {_times()} FROM {source} GROUP BY 1", **_timings(Cut(0, step_s), source)}


def timed_in(
    parts: Sequence[RawSamples], start_s: float, metric: str, tags: Mapping[str, str], cuts: Sequence[Cut]
) -> list[Mapping[int, Stretch]]:
    """For each cut, the steps that have samples of a trend, by their number, with exact percentiles."""
    is_request = (metric, tags) == (raw_format_of(parts).request_metric, {})
    source = _REQUESTS if is_request else _timed_samples(metric, tags)
    queries = {"timed": f"CREATE TABLE timed AS SELECT elapsed_s, latency_ms FROM {source}"} | {
        str(cut): f"SELECT {cut.step()}, count(*), {_times()} FROM timed WHERE elapsed_s >= {cut.from_s} GROUP BY 1"
        for cut in cuts
    }
    found = answers(parts, start_s, f"{matching(metric, tags)} from {cuts[0].from_s}", queries)

    def stretch(cut: Cut, step: int, count: int, times: list[float]) -> Stretch:
        from_s = cut.from_s + step * cut.step_s
        return Stretch(from_s, from_s + cut.step_s, requests=count, latency=Latency(*times))

    return [{row[0]: stretch(cut, *row) for row in sorted(found[str(cut)])} for cut in cuts]


def by_endpoint(parts: Sequence[RawSamples], course: Course) -> pa.Table:
    """Each endpoint in each step of the course: its requests, its failures and the histogram of its times."""
    keys = f"{Cut(0, course.step_s).step()} * {course.step_s} AS second, {_ENDPOINT} AS endpoint"
    failed = "coalesce(failed, 0)" if course.steps[0].failed is not None else "NULL"
    query = f"""
        WITH bins AS (SELECT {keys}, {_BIN} AS bin, count(*) AS n FROM {_REQUESTS} GROUP BY ALL),
            failures AS (SELECT {keys}, count(*) AS failed FROM {_OUTCOMES} AND NOT ok GROUP BY ALL),
            timed AS (SELECT second, endpoint, sum(n) AS n, list_zip(list(bin), list(n)) AS bins FROM bins GROUP BY ALL)
        SELECT second, endpoint, coalesce(n, 0)::DOUBLE AS count, {failed}::DOUBLE AS failed,
            [pow({GROWTH}, bin[1] + 0.5) FOR bin IN list_sort(bins)] AS latency_ms,
            [bin[2] FOR bin IN list_sort(bins)] AS latency_count
        FROM timed FULL JOIN failures USING (second, endpoint) ORDER BY second, endpoint"""
    with over(parts, course.start_s) as connection:
        return connection.sql(query).to_arrow_table()


def _timed_samples(metric: str, tags: Mapping[str, str]) -> str:
    return f"(SELECT *, value AS latency_ms FROM samples WHERE {matching(metric, tags)}) WHERE stage IS NULL"


def shares_by(parts: Sequence[RawSamples], course: Course, metric: str, tags: Mapping[str, str]) -> Rows:
    """For each step with samples of a rate: when it began, how many were true, and of how many."""
    step, wanted = Cut(0, course.step_s).step(), matching(metric, tags)
    query = f"""SELECT {step} * {course.step_s}, count_if(value <> 0), count(*) FROM samples
        WHERE {wanted} AND stage IS NULL GROUP BY 1 ORDER BY 1"""
    return answers(parts, course.start_s, f"share of {wanted}", {"steps": query})["steps"]


def _times(value: str = "latency_ms") -> str:
    """SQL for a list of the fields of `Latency`."""
    return f"list_prepend({mean(value)}, quantile_cont({value}, {_SHARES}))"


_BIN = f"floor(ln(greatest(latency_ms, {SHORTEST_MS})) / ln({GROWTH}))::INTEGER"
_RUN = "run_of(instance) AS run"
_ENDPOINT = f"coalesce(endpoint, '{UNNAMED}')"
_REQUESTS, _OUTCOMES = "requests WHERE stage IS NULL", "outcomes WHERE stage IS NULL"


_BAND = " + ".join(f"(latency_ms >= {edge})::INTEGER" for edge in BANDS_MS)
_COUNTED = f"""CREATE TABLE counted AS
    SELECT instance, endpoint, scenario, "group", ok, latency_ms, count(*) AS n FROM {_REQUESTS} GROUP BY ALL"""


def _by_each_kind(figures: str, source: str, and_by: str = "()") -> str:
    return f"""
        SELECT run, CASE grouping(named, scenario, "group") WHEN 3 THEN 'endpoint' WHEN 5 THEN 'scenario'
            WHEN 6 THEN 'group' ELSE 'whole' END AS kind, coalesce(named, scenario, "group", '') AS title, {figures}
        FROM (SELECT *, {_RUN}, {_ENDPOINT} AS named FROM {source})
        GROUP BY run, {and_by}, GROUPING SETS ((), named, scenario, "group") ORDER BY 1, 2, 3"""


def _from_counts() -> dict[str, str]:
    """The same totals from a count of each time. Of whole milliseconds there are few, and nothing need be sorted."""

    def times(n: str) -> str:
        def at(share: float) -> str:
            rank = f"greatest(all_{n} - 1, 0) * {share}"
            low, high = (f"min(latency_ms) FILTER (seen_{n} > {way}({rank}))" for way in ("floor", "ceil"))
            return f"{low} + ({high} - {low}) * (max({rank}) % 1)"

        return f"[sum({n} * latency_ms) / nullif(sum({n}), 0), {', '.join(map(at, _SHARES))}]"

    ranks = ", ".join(
        f"sum({n}) OVER (own ORDER BY latency_ms) AS seen_{n}, sum({n}) OVER own AS all_{n}" for n in ("n", "good")
    )
    each = _by_each_kind("latency_ms, sum(n) AS n, sum(if(ok, n, 0)) AS good", "counted", "latency_ms")
    return {
        "timed": f"""SELECT run, kind, title, sum(n), {times("n")}, {times("good")}
            FROM (SELECT *, {ranks} FROM ({each}) WINDOW own AS (PARTITION BY run, kind, title))
            GROUP BY 1, 2, 3 ORDER BY 1, 2, 3""",
        "failed": _by_each_kind("sum(if(ok, 0, n))", "counted"),
        "histograms": f"SELECT {_RUN}, ok, {_BIN}, sum(n) FROM counted GROUP BY ALL ORDER BY ALL",
        "bands": f"SELECT {_RUN}, {_BAND}, sum(n) FROM counted WHERE ok GROUP BY ALL ORDER BY ALL",
    }


def _totals() -> dict[str, str]:
    # A status says more than the generator's message about it, unless there was no reply or the reply looked fine.
    cause = f"""CASE WHEN status SIMILAR TO '[345]\\d\\d' THEN status
        ELSE coalesce(nullif(error, '{MANY}'), nullif(nullif(status, '0'), '{MANY}'), 'no reply') END"""
    return {
        "timed": _by_each_kind(f"count(*), {_times()}, {_times('if(ok, latency_ms, NULL)')}", _REQUESTS),
        "failed": _by_each_kind("count_if(NOT ok)", _OUTCOMES),
        "outside": f"SELECT {_RUN}, count(*) FROM requests WHERE stage IS NOT NULL GROUP BY 1",
        "errors": f"""SELECT {_RUN}, {_ENDPOINT} AS named, {cause} AS why, count(*) AS n, greatest(0, min(elapsed_s))
            FROM {_OUTCOMES} AND NOT ok GROUP BY 1, 2, 3
            QUALIFY row_number() OVER (PARTITION BY run ORDER BY n DESC, named, why) <= {_MOST_ERRORS}
            ORDER BY 4 DESC, 2, 3""",
        "checks": f"""SELECT {_RUN}, name, count_if(ok), count_if(NOT ok),
                min(elapsed_s) FILTER (NOT ok AND stage IS NULL)
            FROM checks WHERE name IS NOT NULL GROUP BY 1, 2 ORDER BY min(elapsed_s), 2""",
        "parts": f"SELECT {_RUN}, part, {_times('took_ms')} FROM parts WHERE stage IS NULL GROUP BY 1, 2 ORDER BY 2",
        "histograms": f"SELECT {_RUN}, ok, {_BIN}, count(*) FROM {_REQUESTS} GROUP BY ALL ORDER BY ALL",
        "bands": f"SELECT {_RUN}, {_BAND}, count(*) FROM {_REQUESTS} AND ok IS NOT false GROUP BY ALL ORDER BY ALL",
    }


def _timings(cut: Cut, source: str) -> dict[str, str]:
    return {
        "times": f"SELECT {_RUN}, {cut.step()}, {_times()} FROM {source} GROUP BY 1, 2",
        "bins": f"""SELECT run, step, list(bin), list(count) FROM (
            SELECT {_RUN}, {cut.step()} AS step, {_BIN} AS bin, count(*) AS count FROM {source} GROUP BY ALL
        ) GROUP BY 1, 2""",
    }


def _by_step(cut: Cut, whole_seconds: bool) -> dict[str, str]:
    def each(figure: str, view: str, step: str = cut.step()) -> str:
        return f"SELECT {_RUN}, {step}, {figure} FROM {view} WHERE stage IS NULL GROUP BY 1, 2"

    return _timings(cut, _REQUESTS) | {
        "users": f"""SELECT {_RUN}, step, {total("active")} FROM (
            SELECT instance, {cut.step()} AS step, avg(active) AS active
            FROM users WHERE elapsed_s >= 0 GROUP BY step, instance) GROUP BY 1, 2""",
        "started": each("count(*)", "iterations", cut.step(f"elapsed_s - {took_s(whole_seconds)}")),
        "finished": each(f"count(*), {mean('took_ms')}", "iterations"),
        "dropped": each("sum(dropped)", "drops"),
        "failed_by_step": each("count_if(NOT ok)", "outcomes"),
        "traffic": each("sum(sent_bytes), sum(received_bytes)", "traffic"),
    }


def _times_by_step(found: Mapping[str, Rows]) -> dict[int, dict[str, Any]]:
    histograms = {step: dict(sorted(zip(numbers, counts, strict=True))) for step, numbers, counts in found["bins"]}
    return {step: {"latency": Latency(*times), "histogram": histograms[step]} for step, times in found["times"]}


_STEP_FIELDS = {
    "users": ("users",),
    "started": ("started",),
    "finished": ("iterations", "iteration_ms"),
    "dropped": ("dropped",),
    "failed_by_step": ("failed",),
    "traffic": ("sent_bytes", "received_bytes"),
}


def _course(start_s: float, load_s: float, found: Mapping[str, Rows]) -> Course:
    size_s = _step_s(load_s)
    # What the samples record at all is zero in a step that has none of it.
    quiet = {name: 0 for query in ("failed_by_step", "traffic") if found[query] for name in _STEP_FIELDS[query]}
    fields: defaultdict[int, dict[str, Any]] = defaultdict(lambda: dict(quiet))
    for step, times in _times_by_step(found).items():
        fields[step] |= times | {"requests": sum(times["histogram"].values())}
    for query, names in _STEP_FIELDS.items():
        for step, *values in found[query]:
            fields[step] |= zip(names, values, strict=True)
    # Users who join a hung system finish nothing, so only their number shows that the load went on.
    most = max((users for step, users in found["users"] if (step + 1) * size_s <= load_s), default=inf)
    active = found["times"] + found["finished"] + [row for row in found["users"] if row[1] > most]
    busy = [step + 1 for step, *_ in active if step * size_s < load_s + _LONGEST_TAIL_S]
    count = max([1, ceil(load_s / size_s), *busy])
    steps = tuple(Stretch(n * size_s, (n + 1) * size_s, **fields[n]) for n in range(count))
    return Course(start_s, load_s, size_s, steps)
