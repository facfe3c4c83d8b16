"""How much the application's own counters grew in one run."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from analysis.gap import Gap
from analysis.measures.differences import across_instances, changed_instances, void_by_change
from analysis.measures.faults import Fault
from analysis.measures.growth import Counters, Growth, growth
from analysis.measures.load import RunLoad
from analysis.phrases import listed
from analysis.readers.platforms import PLATFORM_METRIC
from analysis.readers.sample import Labels
from analysis.session.evidence.pools import pool_key
from analysis.session.model import Run, Series, Session, instance_of, service_of

COLLECT = "Save the service's metrics before and after each run"
_TROUBLE = re.compile(r"(?i)fail|error|conflict|retr(y|ie[sd])|dead|dl[qt]|time(d_?)?out|reject|recover|rollback")
_LOCK_TROUBLE = re.compile(r"(?i)(?<![bc])lock.*(wait|conten|busy|denied)|optimistic_?lock")
_ALL_WELL = re.compile(r"(?i)success(ful)?(_without_retry)?|succeeded|ok|no_?(error|retry)")
Key = tuple[str, Labels]


@dataclass(frozen=True, eq=False)
class CounterGrowth:
    """One counter's growth, summed over instances."""

    metric: str
    labels: Mapping[str, str]
    delta: float
    per_thousand_orders: float | None

    @cached_property
    def key(self) -> Key:
        return self.metric, tuple(self.labels.items())

    @property
    def name(self) -> str:
        tags = ", ".join(f"{label}={value}" for label, value in self._tags)
        return f"{self.metric}{{{tags}}}" if tags else self.metric

    @cached_property
    def service(self) -> str:
        return service_of(self.key[1])

    @property
    def _tags(self) -> Labels:
        """Its labels, less those that only say whose it is."""
        return tuple((label, value) for label, value in self.labels.items() if label != "job" and value != self.service)

    @cached_property
    def is_trouble(self) -> bool:
        """By its name or its labels' values, unless one says that all went well, as `result="success"` does."""
        values = [value for _, value in self._tags]
        if any(map(_ALL_WELL.fullmatch, values)):
            return False
        words = " ".join([self.metric, *values])
        return bool(_TROUBLE.search(words) or _LOCK_TROUBLE.search(words))


@dataclass(frozen=True)
class RunCounters:
    id: str
    counts: tuple[CounterGrowth, ...]
    gap: Gap | None
    """Why some or all of its counters are unknown."""
    lost: tuple[str, ...] = ()
    """Counters that could not be differenced, although both scrapes were read."""
    services: frozenset[str] = frozenset()
    """Those whose other counters are known, so that one which is not among `counts` never counted."""

    @cached_property
    def _deltas(self) -> dict[Key, float]:
        return {count.key: count.delta for count in self.counts}

    def growth_of(self, counter: CounterGrowth) -> float | None:
        """A counter that good scrapes of its service lack never counted. Of another service, it is unknown."""
        scraped = counter.service in self.services or (bool(self.services) and not counter.service)
        return self._deltas.get(counter.key, 0.0) if scraped and counter.metric not in self.lost else None


def _is_counter(metric: str) -> bool:
    return metric.endswith("_total") and not PLATFORM_METRIC.match(metric) and "(" not in metric


def born_in_export(session: Session) -> list[Series]:
    """Counters that had no series until their first count.

    Their instance was answering before they appeared, or they appear at 1 during the session. Any other late start
    may be a target that was down, with all its past in the first sample.
    """
    answering_s: dict[tuple[str, Labels], float] = defaultdict(lambda: inf)
    for series in session.series:
        instance = series.source, instance_of(series.labels)
        if series.metric != "process.up":
            answering_s[instance] = min(answering_s[instance], series.times_s[0])
    began_s = min((run.started_s for run in session.runs if run.started_s is not None), default=inf)

    def is_born(series: Series) -> bool:
        first_s = series.times_s[0]
        seen_before = answering_s[series.source, instance_of(series.labels)] < first_s
        return seen_before or (series.values[0] == 1 and first_s > began_s)

    return [series for series in session.series if _is_counter(series.metric) and is_born(series)]


def measure_counters(run: Run, load: RunLoad, faults: Sequence[Fault], born: set[Series]) -> RunCounters:
    """The growth of each of the application's counters. `born` are the series that began at their first count."""
    scrapes = run.pair("scrape")
    scraped = [metric for side in (scrapes.before, scrapes.after) if side for metric in side.values]
    metrics = dict.fromkeys(filter(_is_counter, [*scraped, *(series.metric for series in run.series)]))
    found = growth(run, faults, Counters(optional=list(metrics), born_at_zero=born), _covers_a_part)
    if isinstance(found, Growth) and found.basis == "series":
        counts = _counts(found.amounts, load.accepted)
        return RunCounters(run.id, counts, None, services=frozenset(counter.service for counter in counts))
    if isinstance(found, Gap) and found.state != "absent":
        return RunCounters(run.id, (), found)
    if isinstance(found, Gap) and not (scrapes.before and scrapes.after):
        return RunCounters(run.id, (), Gap("absent", f"{found.reason}. {COLLECT}"))
    return _from_scrapes(run, load, found if isinstance(found, Growth) else Growth({}))


def _covers_a_part(found: Growth) -> Gap | None:
    """Why an export cannot stand in. It holds only the counters asked for, so it cannot replace a lost scrape."""
    if found.passed_over and found.passed_over.state != "absent":
        return found.passed_over
    if found.whole and (found.basis == "readings" or not found.lost):
        return None
    partial = Gap("void", f"{listed(found.sources)} covers only part of the run", found.sources)
    return next(iter(found.lost.values()), partial)


def _from_scrapes(run: Run, load: RunLoad, found: Growth) -> RunCounters:
    scrapes = run.pair("scrape")
    both = [side for side in (scrapes.before, scrapes.after) if side]
    scraped = {labels for side in both for series in side.values.values() for labels in series}
    changed = changed_instances((both[0], both[1]))
    # A pod that left took its counts with it, even of counters that it had not shown yet.
    unsettled = {pool_key(labels)[0] for labels in scraped if instance_of(labels) in changed}
    lost = dict(found.lost)
    for metric, amounts in found.amounts.items() if unsettled else ():
        if any(pool_key(labels)[0] in unsettled for labels in amounts):
            lost[metric] = void_by_change(changed, scrapes)
    kept = {metric: amounts for metric, amounts in found.amounts.items() if metric not in lost}
    services = {service_of(labels) for labels in scraped if not unsettled or pool_key(labels)[0] not in unsettled}
    if any(gap.state == "void" for gap in lost.values()) and not all("process.start_s" in side.values for side in both):
        kept, services = {}, set()  # it may have been a restart, which hides behind the counters that did grow
    counts = _counts(kept, load.accepted)
    if scrapes.damaged:
        return RunCounters(run.id, counts, next(iter(scrapes.damaged.values())))
    return RunCounters(run.id, counts, next(iter(lost.values()), None), tuple(lost), frozenset(services))


def _counts(amounts: Mapping[str, Mapping[Labels, float]], accepted: float | None) -> tuple[CounterGrowth, ...]:
    totals: dict[Key, float] = defaultdict(float)
    for metric, own in amounts.items():
        for labels, amount in own.items():
            totals[metric, across_instances(labels)] += amount
    return tuple(
        CounterGrowth(metric, dict(labels), delta, 1000 * delta / accepted if accepted else None)
        for (metric, labels), delta in sorted(totals.items())
    )
