"""Each container's CPU use and throttling in one run, from cAdvisor, `process_cpu_usage` or `cpu.stat`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.differences import series_growth, values_of
from analysis.measures.faults import Fault
from analysis.measures.growth import Counters, growth, series_for
from analysis.readers.sample import Labels
from analysis.readers.system.programs import ProcessRole
from analysis.readers.system.usage import SubjectKind
from analysis.session.model import ORIGIN, Run, Series

_COUNTERS = ("cpu.used_s", "cpu.periods", "cpu.throttled_periods")
_LIMITS = ("cpu.quota_us", "cpu.period_us", "cpu.limit_cores")
_DEFAULT_PERIOD_US = 100_000
"""The Linux scheduler's period for a CPU quota."""
_GENERIC_WORD = re.compile(r"cpu|stat|max|cgroup|txt|")


@dataclass(frozen=True)
class Cpu:
    """One container or process in one run.

    Use = Δseconds ÷ Δtime, against quota ÷ period. 15 s of CPU in 10 s is 1.5 cores, or 75% of a limit of two.
    """

    target: str
    used_cores: float | None
    limit_cores: float | None
    used_share: float | None
    """Of its limit."""
    throttled_share: float | None
    """Of the scheduler's periods."""
    in_load: bool
    """False for a mean between readings that lie outside the load, which therefore runs low."""
    kind: SubjectKind = "container"
    role: ProcessRole | None = None
    """None where neither its name nor the manifest says whose it is."""
    peak_cores: float | None = None
    busiest_cores: float | None = None
    """The mean of the busiest single process of this command. One that can use only one core is full at 1."""
    waiting_cores: float | None = None
    """The time for which it was ready to run and had no core, per second."""
    peak_memory_bytes: float | None = None
    """Resident. What the processes of one command share is counted for each of them."""
    sources: tuple[str, ...] = ()


class _Target(NamedTuple):
    pod: str
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class _Figure(NamedTuple):
    """A counter's growth per second, or a gauge's mean."""

    metric: str
    labels: Labels
    value: float
    in_load: bool = False


_Facts = dict[_Target | None, dict[str, float]]


def cpu_in(run: Run, faults: Sequence[Fault], only_limit_cores: float | None) -> Iterator[Cpu]:
    """Each container's figures. A rate within the load outranks the growth around it.

    `only_limit_cores` is the session's one `cpu.max`, which fits a lone container.
    """
    interval_s = _between_readings_s(run)
    read = _from_readings(run, faults, interval_s or 1)
    figures = list(_from_series(run))
    charted = _by_target(figures)
    inside, outside = (
        {_target(figure.labels) for figure in figures if figure.metric not in _LIMITS and figure.in_load is state}
        for state in (True, False)
    )
    facts = {target: read.get(target, {}) | charted.get(target, {}) for target in read | charted}
    active = {target: known for target, known in facts.items() if target and known.keys() - set(_LIMITS)}
    for target, known in active.items():
        if not target.name and any(other.pod == target.pod and other.name for other in active):
            continue  # the sum over a pod whose containers are there too
        in_load = target in inside and target not in outside
        limit = _limit_cores(known)
        if len(active) == 1 and not any(metric in known for metric in _LIMITS):
            limit = only_limit_cores
        cores = known.get("cpu.used_s") if interval_s or "cpu.used_s" in charted.get(target, {}) else None
        used = cores / limit if cores is not None and limit else known.get("cpu.used_share")
        periods, throttled_periods = known.get("cpu.periods"), known.get("cpu.throttled_periods")
        throttled = throttled_periods / periods if periods and throttled_periods is not None else None
        if (cores, used, throttled) != (None, None, None):
            yield Cpu(str(target), cores, limit, used, throttled, in_load)


def _target(labels: Labels) -> _Target | None:
    """The container. None for cAdvisor's sandbox containers and its sums over a machine."""
    known = defaultdict(str, labels)
    pod, container = known["pod"] or known["pod_name"], known["container"] or known["container_name"]
    if container == "POD" or (pod and not container and (known["image"] or known["name"])):
        return None
    if pod or container or known["name"]:
        return _Target(pod, container or known["name"])
    if known["id"]:
        return None
    file = "-".join(word for word in known[ORIGIN].split("-") if not _GENERIC_WORD.fullmatch(word))
    return _Target("", known["instance"] or known["application"] or file or "the container")


def _limit_cores(known: Mapping[str, float]) -> float | None:
    quota_us, period_us = known.get("cpu.quota_us", 0), known.get("cpu.period_us") or _DEFAULT_PERIOD_US
    return known.get("cpu.limit_cores") or (quota_us / period_us if quota_us > 0 else None)


def _between_readings_s(run: Run) -> float | None:
    """The time between the readings: by their own clock, else the whole run, since they span its setup too."""
    scrapes = run.pair("scrape")
    stamped = [side.time_s if side else None for side in (scrapes.before, scrapes.after)]
    for start_s, end_s in (stamped, (run.started_s, run.ended_s)):
        if start_s is not None and end_s is not None and end_s > start_s:
            return end_s - start_s
    return run.report.times.duration_s if run.report else None


def _from_readings(run: Run, faults: Sequence[Fault], interval_s: float) -> _Facts:
    scrapes, grown = run.pair("scrape"), growth(run, faults, Counters(optional=_COUNTERS))
    found = [
        _Figure(metric, labels, amount / interval_s)
        for metric, amounts in ({} if isinstance(grown, Gap) else grown.amounts).items()
        for labels, amount in amounts.items()
        # A container that the opening reading lacks may have been running for any length of time.
        if labels in values_of(scrapes.before, metric)
    ]
    for metric in _LIMITS:
        limits = {**values_of(scrapes.before, metric), **values_of(scrapes.after, metric)}
        found += [_Figure(metric, labels, value) for labels, value in limits.items()]
    return _by_target(found)


def _from_series(run: Run) -> Iterator[_Figure]:
    if not run.load_span_s:
        return
    start_s, end_s = run.load_span_s
    for metric in (*_COUNTERS, "cpu.used_share", *_LIMITS):
        for series in series_for(run, metric):
            if metric in _COUNTERS:
                yield from _per_s(series, run, start_s, end_s)
                continue
            margin_s = (series.step_s or 0) if metric in _LIMITS else 0
            # The JVM gives a negative use where it has none, and the kernel a quota of -1 for no limit.
            values = [value for _, value in series.between(start_s - margin_s, end_s + margin_s)]
            if known := [value for value in values if value >= 0 or metric in _LIMITS]:
                yield _Figure(metric, series.labels, fmean(known), in_load=True)


def _by_target(figures: Iterable[_Figure]) -> _Facts:
    """The figures by container. Old cAdvisors' series for each core add up; two exports of one container do not."""
    cores: dict[tuple[_Target | None, str], dict[str, float]] = defaultdict(dict)
    for metric, labels, value, _ in figures:
        own, core = cores[_target(labels), metric], dict(labels).get("cpu", "total")
        own[core] = max(value, own.get(core, value))
    facts: _Facts = defaultdict(dict)
    for (target, metric), own in cores.items():
        facts[target][metric] = own.get("total", sum(own.values()))
    return facts


def _per_s(series: Series, run: Run, start_s: float, end_s: float) -> Iterator[_Figure]:
    """The growth per second between the points inside the load or, where there are too few, those around it."""
    inside = series.between(start_s, end_s)
    if series.metric == "cpu.used_s" and any(later[1] == earlier[1] for earlier, later in pairwise(inside)):
        series = _without_repeats(series)
        inside = series.between(start_s, end_s)
    if any(later[1] < earlier[1] for earlier, later in pairwise(inside)):
        return
    if len(inside) > 1:
        (first_s, first), (last_s, last) = inside[0], inside[-1]
        yield _Figure(series.metric, series.labels, (last - first) / (last_s - first_s), in_load=True)
    elif not isinstance(around := series_growth(series, run), Gap) and around.whole:
        yield _Figure(series.metric, series.labels, around.amount / around.interval_s)


def _without_repeats(series: Series) -> Series:
    """Each scrape's first point. An export with a step finer than the scrapes repeats each one."""
    points = series.between(series.times_s[0], series.times_s[-1])
    times_s, values = zip(*points[:1], *(new for old, new in pairwise(points) if new[1] != old[1]), strict=True)
    return replace(series, times_s=times_s, values=values)
