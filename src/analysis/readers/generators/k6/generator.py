"""k6 as a load generator: its metric names, executors, exit codes and conventions end here."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.readers.generators.generator import (
    Execution,
    Facts,
    Generator,
    Mark,
    facts_of,
    joint,
    joint_plan,
    merged_metrics,
    plain_ending,
    stated_marks,
)
from analysis.readers.generators.k6 import console, raw, summary
from analysis.readers.generators.k6.requests import with_requests
from analysis.readers.generators.report import (
    Advice,
    Closed,
    Ending,
    LoadReport,
    MetricKey,
    Open,
    OwnThreshold,
    Plan,
    Requests,
    SetupLimit,
    Times,
    Users,
)
from analysis.readers.generators.stats import total
from analysis.readers.sample import RUN_FACTS, Check, Reading

_NO_THRESHOLDS = ("k6-machine-readable", raw.NDJSON, raw.CSV)
_BUILT_IN = re.compile(
    r"(http|ws|grpc|browser|data|checks)_.*|(dropped_)?iterations|(iteration|group)_duration|vus(_max)?|checks"
)
_OFTEN_ZERO = ("http_req_blocked", "http_req_connecting", "http_req_tls_handshaking")
_CONSOLE_PRECISION = 0.011  # the console cuts 1.009 s to 1s
_RATE_ROUNDING = 0.005
_MINUTE_MS = 60_000
_MARKS = {
    ("iterations", "count"): 0,
    ("http_reqs", "count"): 0,
    ("iteration_duration", "avg"): _CONSOLE_PRECISION,
    ("iteration_duration", "med"): _CONSOLE_PRECISION,
    ("http_req_duration", "avg"): _CONSOLE_PRECISION,
    ("http_req_duration", "max"): _CONSOLE_PRECISION,
}
_ENDINGS = (
    Ending("k6", "aborted", 97, "the cloud run failed"),
    Ending("k6", "aborted", 98, "the cloud run's progress was lost"),
    Ending("k6", "thresholds_failed", 99, "thresholds were crossed"),
    Ending("k6", "aborted", 100, "setup timed out"),
    Ending("k6", "finished", 101, "teardown timed out"),
    Ending("k6", "aborted", 102, "it timed out"),
    Ending("k6", "aborted", 103, "it was stopped through its REST API"),
    Ending("k6", "aborted", 104, "its configuration is invalid"),
    Ending("k6", "aborted", 105, "it was stopped by a signal"),
    Ending("k6", "aborted", 106, "its REST server could not start"),
    Ending("k6", "aborted", 107, "the script threw an exception"),
    Ending("k6", "aborted", 108, "the script called test.abort"),
    Ending("k6", "aborted", 109, "it crashed"),
    Ending("k6", "marked_failed", 110, "the script marked the test as failed"),
)
SETUP_LIMIT = SetupLimit("k6", 60, "setupTimeout")


def report(execution: Execution, tool: str = "k6") -> LoadReport:
    """The report of k6, or of a tool that keeps k6's names and conventions."""
    metrics, facts, readings = merged_metrics(execution), execution.facts, execution.outputs
    executors = {s.labels["executor"] for r in readings for s in r.samples if s.metric == RUN_FACTS and s.labels}
    unsampled = frozenset(key for key, stats in metrics.items() if _is_unsampled(key[0], stats))
    named = LoadReport(tool=tool, setup_limit=SETUP_LIMIT, metrics=metrics, unsampled=unsampled)
    completed, dropped = named.stat("iterations", "count"), named.stat("dropped_iterations", "count")
    # k6 leaves out a counter that never counted, so where one of the two counted, the other's absence is zero.
    completed, dropped = (completed or 0.0, dropped or 0.0) if completed is not None or dropped else (None, None)
    omits_thresholds = all(reading.format in _NO_THRESHOLDS for reading in readings)
    plan = joint_plan([scenario for outputs in execution.instances for scenario in _scenarios(outputs)])
    plan = plan._replace(
        rate_per_s=_unrounded_rate(plan, total([completed, dropped])),
        by_count=any(executor.endswith("iterations") for executor in executors),
    )
    scripts = (str(s.value) for r in readings for s in r.samples if (s.metric, s.stat) == (RUN_FACTS, "script"))
    unread = {s.metric for r in readings for s in r.samples if s.value is None and (s.metric, ()) not in metrics}
    whole = replace(
        named,
        workload=_workload(executors),
        script_file=next(scripts, ""),
        plan=plan,
        times=_times(facts),
        ending=None if execution.exit_code is None else _ending(execution.exit_code)._replace(tool=tool),
        completed=completed,
        dropped=dropped,
        interrupted=_trouble(facts, "interrupted"),
        threw=_trouble(facts, "threw"),
        checked=_checked(named),
        requests=Requests(
            named.stat("http_reqs", "count"),
            named.stat("http_req_failed", "matches"),
            named.stat("http_req_failed", "rate"),
        ),
        users=Users(named.stat("vus", "max"), named.stat("vus_max", "max")),
        iteration_time=named.latency_of("iteration_duration"),
        thresholds=tuple(_thresholds(execution, unsampled)),
        checks=tuple(_checks(execution)),
        omits_thresholds=omits_thresholds,
        cut_short=omits_thresholds and bool(_trouble(facts, "cut_short")),  # a summary has the whole counts
        latency_metric="http_req_duration",
        drops_metric="dropped_iterations",
        checks_metric="checks",
        unreadable=frozenset("checks" if metric == "checks_succeeded" else metric for metric in unread),
        failures_metric="http_req_failed",
        script_metrics=frozenset(metric for metric, _ in metrics if not _BUILT_IN.fullmatch(metric)),
        advice=Advice("add it to summaryTrendStats", "their raw samples (--out json)", "`preAllocatedVUs`"),
    )
    return with_requests(whole)


def _unrounded_rate(plan: Plan, offered: float | None) -> float | None:
    """The banner has two decimals, so 10 a minute reads 0.17/s. Within that rounding, the count knows better."""
    rate_per_s, duration_s = plan.rate_per_s, plan.duration_s
    if not (rate_per_s and rate_per_s % 1 and duration_s and offered) or abs(offered - rate_per_s * duration_s) < 0.01:
        return rate_per_s
    if abs(offered - rate_per_s * duration_s - 1) < 0.01:
        return rate_per_s  # k6 often starts one more, at the very end
    return min(max(offered / duration_s, rate_per_s - _RATE_ROUNDING), rate_per_s + _RATE_ROUNDING)


def _checked(named: LoadReport) -> Requests:
    """`checks` counts those that passed. Since 1.0 the console calls it `checks_succeeded`."""
    for metric in ("checks", "checks_succeeded"):
        passed, made, share = (named.stat(metric, stat) for stat in ("matches", "total", "rate"))
        if made and passed is not None:
            return Requests(made, made - passed, 1 - passed / made)
        if made is None and share is not None:
            return Requests(failed_share=1 - share)
    return Requests()


def _ending(exit_code: int) -> Ending:
    return next((ending for ending in _ENDINGS if ending.code == exit_code), plain_ending("k6", exit_code))


def marks(reading: Reading) -> dict[str, Mark]:
    """The counts, and the times as far as the console prints them. One with no summary counts its iterations."""
    completed = facts_of(reading).get("completed")
    counted = {} if completed is None else {"k6 iterations count": Mark(completed)}
    stated = stated_marks("k6", _MARKS, reading)
    # From a minute on, the console cuts a time to whole seconds.
    in_minutes = {name: mark for name, mark in stated.items() if mark.tolerance and mark.value >= _MINUTE_MS}
    return stated | {name: mark._replace(tolerance=1000 / _MINUTE_MS) for name, mark in in_minutes.items()} or counted


def _checks(execution: Execution) -> Iterator[Check]:
    """Those of one name add up, over groups and instances."""
    by_name: dict[str, list[Check]] = defaultdict(list)
    for outputs in execution.instances:
        for check in next((reading.checks for reading in outputs if reading.checks), ()):
            by_name[check.name].append(check)
    for name, same in by_name.items():
        yield Check(name, total(check.passed for check in same), total(check.failed for check in same))


def _thresholds(execution: Execution, unsampled: Collection[MetricKey]) -> Iterator[OwnThreshold]:
    """One has passed when it passed on every instance, and its metric had samples."""
    outcomes: dict[tuple[str, str], set[bool | None]] = defaultdict(set)
    for outputs in execution.instances:
        for threshold in next((reading.thresholds for reading in outputs if reading.thresholds), ()):
            outcomes[threshold.metric, threshold.expression].add(threshold.passed)
    for (name, expression), seen in sorted(outcomes.items()):
        metric, tags = summary.split_name(name)
        if False not in seen and (None in seen or (metric, tuple(sorted(tags.items()))) in unsampled):
            yield OwnThreshold(name, expression, None, "not_recorded" if None in seen else "no_samples")
        else:
            yield OwnThreshold(name, expression, False not in seen)


def _is_unsampled(metric: str, stats: Mapping[str, float]) -> bool:
    """k6 writes an empty trend as all zeros, and an empty rate with a total of none."""
    if "total" in stats or "count" in stats:
        return stats.get("total") == 0 or (stats.get("count") == 0 and "max" in stats)
    is_trend = bool(stats) and stats.keys().isdisjoint(("value", "rate"))
    return is_trend and not any(stats.values()) and metric not in _OFTEN_ZERO


def _workload(executors: set[str]) -> Open | Closed | None:
    if any("arrival" in executor for executor in executors):
        return Open(ramps="ramping-arrival-rate" in executors)
    return Closed(steady=executors == {"constant-vus"}) if executors else None


def _times(instances: Sequence[Facts]) -> Times:
    started_s, load_started_s = (joint(instances, stat, min) for stat in ("started_s", "load_started_s"))
    ended_s, load_ended_s, took_ms = (
        joint(instances, stat, max) for stat in ("ended_s", "load_ended_s", "duration_ms")
    )
    span_s = None if load_started_s is None or load_ended_s is None else (load_started_s, load_ended_s)
    return Times(took_ms / 1000 if took_ms else None, started_s, ended_s, span_s)


def _scenarios(outputs: Sequence[Reading]) -> list[Facts]:
    """Those that an instance's banner lists, or else one of which nothing is known.

    Scenarios of unlike lengths are a load that changes on purpose, which no one rate describes.
    """
    names = dict.fromkeys(
        s.labels["scenario"] for r in outputs for s in r.samples if s.metric == RUN_FACTS and s.labels
    )
    scenarios = [facts_of(*outputs, scenario=name) for name in names]
    return scenarios if len({scenario.get("planned_duration_s") for scenario in scenarios}) == 1 else [{}]


def _trouble(instances: Sequence[Facts], stat: str) -> float | None:
    """Of all instances. One that had none of it does not mention it."""
    return joint([facts for facts in instances if stat in facts], stat, sum)


K6 = Generator(
    name="k6",
    formats=("k6-handle-summary", "k6-summary-export", "k6-machine-readable", raw.NDJSON, raw.CSV, console.FORMAT),
    noise_words=("k6",),
    save_result="Run k6 with --summary-export",
    marks=marks,
    report=report,
    log_readers=(console.read,),
    note_readers=(console.read_pasted,),
    document_readers=(summary.read,),
    traces={
        "k6-machine-readable": r'"k6_?[vV]ersion"|"execution":\s*"',
        "k6-handle-summary": r'"contains":|"groups":\s*\[|"isStd\w+TTY"|"summaryTrendStats"|"testRunDurationMs"',
        "k6-summary-export": r'"root_group"|"metrics":\s*\{|"setup_data"',
    },
    raw=raw.SAMPLES,
)
