"""The application's own counters, per 1,000 orders and by group of runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from analysis.methods.differences import difference, from_one_source, series_growth, sides
from analysis.methods.faults import Fault, void_by_restart
from analysis.methods.finding import Chapter, Finding, about
from analysis.methods.run_load import RunLoad
from analysis.phrases import clock, listed, number, runs_named
from analysis.session.model import INSTANCE_LABELS, Gap, Labels, Run, Series, Session

COLLECT = "Save the service's metrics before and after each run"

_PLATFORM = re.compile(r"(jvm|process|system|go|promhttp|python|mysql|node|container|kube|tomcat|executor|hikaricp)_")
_TROUBLE = re.compile(r"(?i)fail|error|conflict|retr(y|ies)|dead|dl[qt]|timeout|reject|lock|recover|rollback")

Key = tuple[str, Labels]


@dataclass(frozen=True)
class Count:
    """One counter's growth, summed over instances."""

    metric: str
    labels: Mapping[str, str]
    delta: float
    per_thousand_orders: float | None

    @property
    def name(self) -> str:
        tags = ", ".join(
            f"{label}={value}" for label, value in self.labels.items() if label not in ("application", "job")
        )
        return f"{self.metric}{{{tags}}}" if tags else self.metric

    @property
    def is_trouble(self) -> bool:
        return bool(_TROUBLE.search(self.name))


@dataclass(frozen=True)
class RunCounters:
    id: str
    counts: tuple[Count, ...]
    gap: Gap | None
    """Why some or all of its counters are unknown."""


@dataclass(frozen=True)
class GroupCounters:
    """The runs of one group whose counters are all known. Warm-ups, and runs with no group, go by role."""

    group: str
    runs: tuple[str, ...]
    accepted: float
    counts: tuple[Count, ...]


@dataclass(frozen=True, kw_only=True)
class CountersResult(Chapter):
    runs: tuple[RunCounters, ...]
    groups: tuple[GroupCounters, ...]


def assess_counters(session: Session, loads: Sequence[RunLoad], faults: Sequence[Fault]) -> CountersResult:
    """Per 1,000 orders = 1,000 × Σ growth ÷ Σ accepted: 89 failures in 10,194 orders is 8.73."""
    first_s: dict[str, float] = {}
    for series in session.series:
        first_s[series.source] = min(first_s.get(series.source, series.times_s[0]), series.times_s[0])
    born = {one for one in session.series if _is_counter(one.metric) and one.times_s[0] > first_s[one.source]}
    rows = [_measure(run, load, faults, born) for run, load in zip(session.runs, loads, strict=True)]
    groups = _by_group(rows, loads)
    ranked = sorted(
        ((count, group) for group in groups for count in group.counts if count.delta),
        key=lambda pair: (not pair[0].is_trouble, -(pair[0].per_thousand_orders or 0)),
    )
    title, answer = "No application counter", f"No application counter could be differenced. {COLLECT}."
    if ranked and ranked[0][0].is_trouble:
        worst = ranked[0][0]
        rates = listed(f"{number(_rate_in(group, worst))} in {group.group}" for group in groups)
        title = f"{worst.metric} led the counters of trouble"
        answer = f"The most frequent trouble was {worst.name}: per 1,000 orders, {rates}."
    elif groups and any(group.counts for group in groups):
        title, answer = (
            "No counter of trouble grew",
            "No counter that is named for failures, retries or conflicts grew.",
        )
    unknown = [row.id for row in rows if row.gap]
    return CountersResult(
        known=any(group.counts for group in groups),
        title=title,
        answer=answer,
        notes=(f"Counters are unknown or partly so in {runs_named(unknown)}, which the groups leave out.",)
        if unknown and groups
        else (),
        findings=(*_about_gaps(rows), *_about_increase([one for one in session.series if one in born])),
        runs=tuple(rows),
        groups=groups,
    )


def _is_counter(metric: str) -> bool:
    return metric.endswith("_total") and not _PLATFORM.match(metric) and "(" not in metric


def _across_instances(labels: Labels) -> Labels:
    return tuple(pair for pair in labels if pair[0] not in INSTANCE_LABELS)


def _measure(run: Run, load: RunLoad, faults: Sequence[Fault], born: set[Series]) -> RunCounters:
    scrapes = run.bracket("scrape")
    pair = void_by_restart(run, "scrape", faults) or sides(scrapes, "scrape")
    totals: dict[Key, float] = defaultdict(float)
    gap = pair if isinstance(pair, Gap) else next(iter(scrapes.damaged.values()), None)
    if not isinstance(pair, Gap):
        for metric in filter(_is_counter, dict.fromkeys([*pair[0].values, *pair[1].values])):
            growth = difference(scrapes, metric, "scrape")
            if isinstance(growth, Gap):
                gap = gap or growth._replace(reason=f"for {metric}, {growth.reason}")
                continue
            for labels, amount in growth.items():
                totals[metric, _across_instances(labels)] += amount
        if gap and gap.state == "void" and not all("process.start_s" in side.values for side in pair):
            totals.clear()  # it may have been a restart, which hides behind the counters that did grow
    elif pair.state == "absent":
        found = _from_series(run, born)
        totals, gap = (
            (totals, found)
            if isinstance(found, Gap)
            else (found, None if found else pair._replace(reason=f"{pair.reason}. {COLLECT}"))
        )
    return RunCounters(run.id, _counts(totals, load.accepted), gap)


def _from_series(run: Run, born: set[Series]) -> dict[Key, float] | Gap:
    totals: dict[Key, float] = defaultdict(float)
    for metric in dict.fromkeys(series.metric for series in run.series if _is_counter(series.metric)):
        for series in from_one_source(run.series_of(metric), run):
            growth = series_growth(series, run, born_at_zero=series in born)
            if isinstance(growth, Gap):
                return growth
            if not growth.whole:
                return Gap("void", f"{series.source} covers only part of the run", (series.source,))
            totals[metric, _across_instances(series.labels)] += growth.amount
    return totals


def _counts(totals: Mapping[Key, float], accepted: float | None) -> tuple[Count, ...]:
    return tuple(
        Count(metric, dict(labels), delta, 1000 * delta / accepted if accepted else None)
        for (metric, labels), delta in sorted(totals.items())
    )


def _by_group(rows: Sequence[RunCounters], loads: Sequence[RunLoad]) -> tuple[GroupCounters, ...]:
    members: dict[str, list[tuple[RunCounters, float]]] = defaultdict(list)
    for row, load in zip(rows, loads, strict=True):
        if not row.gap and load.accepted:
            members["warm-up" if load.role == "warmup" else load.group or load.role].append((row, load.accepted))
    groups = []
    for name, runs in members.items():
        totals: dict[Key, float] = defaultdict(float)
        for count in (count for row, _ in runs for count in row.counts):
            totals[count.metric, tuple(count.labels.items())] += count.delta
        accepted = sum(accepted for _, accepted in runs)
        groups.append(GroupCounters(name, tuple(row.id for row, _ in runs), accepted, _counts(totals, accepted)))
    return tuple(groups)


def _rate_in(group: GroupCounters, wanted: Count) -> float:
    """A counter that a group's good scrapes lack never counted."""
    return sum(
        count.per_thousand_orders or 0
        for count in group.counts
        if (count.metric, count.labels) == (wanted.metric, wanted.labels)
    )


def _about_gaps(rows: Sequence[RunCounters]) -> Iterator[Finding]:
    for row in rows:
        if row.gap and row.gap.reason.startswith("for "):
            message = f"In run {row.id}, {row.gap.reason}, so it is left out. Check for a restart or a rescheduled pod."
            yield Finding("counter_void", "warning", message, row.id, row.gap.sources)


def _about_increase(born: Sequence[Series]) -> Iterator[Finding]:
    """Prometheus' increase() starts from a series' first sample, and so loses whatever that sample had counted."""
    if missed := [(one, first) for one in born if (first := one.values[0])]:
        one, first = max(missed, key=lambda pair: pair[1])
        others = f" across {len(missed)} such series" if len(missed) > 1 else ""
        message = (
            f"{one.metric} first appears at {number(first)}, at {clock(one.times_s[0])}. increase() would miss "
            f"{number(sum(first for _, first in missed))} of the count{others}; raw differences, as used here, do not. "
            "Register counters at zero when the service starts."
        )
        yield about([], "increase_would_miss", "info", message, (one.source for one, _ in missed))
