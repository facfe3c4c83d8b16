"""One side of a comparison: which runs of a session count, and what each of them measured."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal, NamedTuple

from analysis.answers.compare import measures as m
from analysis.answers.compare.measures import Measure
from analysis.errors import InputError
from analysis.measures.counters import CounterGrowth, RunCounters
from analysis.measures.counts import refused_share
from analysis.measures.load import RunLoad, RunVerdict
from analysis.measures.requests import latency_of
from analysis.measures.runs import MeasuredRun, Measurements, Warmth
from analysis.measures.workload import Workload
from analysis.noun import ITERATION, Noun
from analysis.phrases import listed
from analysis.readers.generators.report import LoadReport, Requests
from analysis.readers.metrics.pools import PoolKind
from analysis.session.model import Run

LeftOut = Literal["fault"] | Warmth


@dataclass(frozen=True)
class UsedRun:
    """A warm run that met no fault of the environment. `values` holds only what is known."""

    id: str
    verdict: RunVerdict
    workload: Workload
    pool_size: int | None
    pool_kind: PoolKind
    accepted: float | None
    values: Mapping[Measure, float]
    counters: RunCounters | None
    """None where it has no accepted orders, or no run of its session shows a counter."""
    counts: Mapping[Measure, float] = field(default_factory=dict)
    """How many requests or checks a value rests on, where that is known."""
    medians: Mapping[Measure, float] = field(default_factory=dict)
    """For each p95, the median of the same times."""
    loops: bool = False
    """Whether its users are known to have looped."""
    users: float | None = None
    """How many looped, or may have: all were at work, and nothing shows a set rate. 0 where none is on record."""
    bounds: Mapping[Measure, tuple[float, float]] = field(default_factory=dict)
    """The least and the most that a value can be, where only that is known."""

    def value(self, measure: Measure) -> float | None:
        """The run's figure, or None if unknown. A counter that its good scrapes lack never counted, so it is 0."""
        if measure in self.values or not (measure.is_counter and self.counters and self.counters.services):
            return self.values.get(measure)
        return None if measure.key.partition("{")[0] in self.counters.lost else 0.0

    def grain(self, measure: Measure) -> float:
        """What one more event would add to the value, or 0 where the value counts no events."""
        if measure.is_counter:
            return 1000 / self.accepted if self.accepted else 0
        return 1 / self.counts[measure] if measure.kind == "share" and measure in self.counts else 0


@dataclass(frozen=True)
class Side:
    """A session, or a group of its runs."""

    label: str
    session: str
    group: str | None
    digest: str
    evidence: frozenset[str]
    """The digests of the session's files, which a copy shares whatever its settings."""
    tried: tuple[RunLoad, ...]
    """The group's runs, else the measured ones, else all: those of which the valid ones are a share."""
    used: tuple[UsedRun, ...]
    left_out: Mapping[str, LeftOut]
    """The other runs, each with the cause."""
    latency_metrics: frozenset[str]
    accepted_metrics: frozenset[str]
    rejected_share: float | None
    """The mean of the used runs that show it."""
    max_rejected: float
    includes_setup: frozenset[bool] = frozenset()
    """Whether throughput divides by the load generator's whole run, for want of the load's duration."""
    unit: Noun = ITERATION
    scripts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The used runs of each script."""
    report: LoadReport | None = None
    """That of one used run, by which another side's script is told from this one's."""

    @property
    def valid_runs(self) -> int:
        return sum(run.verdict == "valid" for run in self.tried)

    @property
    def unjudged_runs(self) -> int:
        return sum(run.verdict == "unknown" for run in self.tried)

    @property
    def valid_share(self) -> float | None:
        return self.valid_runs / len(self.tried) if self.unjudged_runs < len(self.tried) else None

    @property
    def never_delivered(self) -> bool:
        """No run was valid, and neither missing evidence nor the environment accounts for that."""
        return {run.verdict for run in self.tried if not run.faults} == {"invalid"}

    @property
    def pool_sizes(self) -> list[int]:
        return sorted({run.pool_size for run in self.used if run.pool_size})

    @property
    def rates(self) -> list[Workload]:
        """A workload for each rate offered, lightest first. Runs that may have looped offer none."""
        offered = [run.workload for run in self.used if run.users is None]
        rates: list[Workload] = []
        for one in sorted(offered, key=lambda one: one.rate_per_s or one.offered_per_s or 0):
            if (one.rate_per_s or one.offered) and not (rates and rates[-1].same_load(one)):
                rates.append(one)
        return rates

    @property
    def rates_per_s(self) -> list[float]:
        """Those of `rates` that are known to have been set."""
        return [one.rate_per_s for one in self.rates if one.rate_per_s]

    @property
    def users(self) -> frozenset[float]:
        return frozenset(run.users for run in self.used if run.users is not None)

    @property
    def loops(self) -> bool:
        return any(run.loops for run in self.used)

    @property
    def mixes_rates(self) -> bool:
        return len(self.rates) > 1

    @property
    def mixes_pool_sizes(self) -> bool:
        return len(self.pool_sizes) > 1

    @property
    def counts_orders(self) -> bool:
        return any(run.accepted is not None for run in self.used)

    def rejects_more_than(self, other: "Side") -> bool:
        """Whether its rejected share is higher by over `max_rejected`. A failure is quick, so it looks fast."""
        return (self.rejected_share or 0) - (other.rejected_share or 0) > self.max_rejected

    def at_bound(self, measure: Measure, end: int) -> "Side":
        """The side as if each run that knows only bounds on the measure had the lower (0) or the upper (1)."""
        used = (
            replace(run, values={**run.values, measure: run.bounds[measure][end]}) if measure in run.bounds else run
            for run in self.used
        )
        return replace(self, used=tuple(used))

    def values(self, measure: Measure) -> list[float]:
        return [value for run in self.used if (value := run.value(measure)) is not None]

    def grain(self, measure: Measure) -> float:
        grains = [grain for run in self.used if (grain := run.grain(measure))]
        return fmean(grains) if grains else 0

    def shares_runs_with(self, other: "Side") -> list[str]:
        theirs = {run.id for run in other.used} if self.evidence == other.evidence else set()
        return [run.id for run in self.used if run.id in theirs]


def side_of(measured: Measurements, label: str, group: str | None = None, gate: str | None = None) -> Side:
    """The session or its group as a side. Invalid runs count, or a slowdown would hide the runs that show it.

    If `gate` names a trend or a sub-metric, that is measured too.
    """
    session, members = measured.session, _members(measured, group)
    used = [run for run in members if run.sound]
    runs = [run.evidence for run in used]
    # A session that never got past its warm-ups has still tried the load.
    tried = [run for run in members if group or run.load.role == "measured"] or members
    has_counters = any(run.counters.counts for run in measured.runs)
    refused = [max(0, share) for run in used if (share := refused_share(run.evidence, run.load)) is not None]
    scripts = defaultdict(list)
    for run in used:
        scripts[run.script].append(run.id)
    return Side(
        label=label,
        session=session.name,
        group=group,
        digest=session.digest,
        evidence=frozenset(source.digest for source in session.sources if source.use == "used"),
        tried=tuple(run.load for run in tried),
        used=tuple(_used_run(run, gate, has_counters=has_counters) for run in used),
        left_out={run.id: "fault" if run.load.faults else run.warmth for run in members if not run.sound},
        latency_metrics=frozenset(run.latency_metric for run in runs if run.report),
        accepted_metrics=frozenset(run.accepted_metric for run in runs if run.report),
        rejected_share=fmean(refused) if refused else None,
        max_rejected=session.manifest.rules.max_rejected,
        includes_setup=frozenset(not run.load_s for run in runs if run.window),
        unit=measured.unit,
        scripts=dict(scripts),
        report=next((run.report for run in runs if run.report), None),
    )


def _loops(run: Run) -> bool:
    return run.is_closed and not run.rate_per_s


def _users(run: Run) -> float | None:
    users = run.report.users if run.report else None
    if _loops(run):
        return (run.report.plan.max_users or run.report.users.allocated or 0) if run.report else 0
    return users.peak if users and not run.workload and users.peak and users.peak == users.allocated else None


def _members(measured: Measurements, group: str | None) -> Sequence[MeasuredRun]:
    """The runs that `group` names. Each of its names, between commas, is a group, else a role, else a run."""
    runs = measured.runs
    if not group:
        return runs

    def called(name: str) -> list[MeasuredRun]:
        found = (
            [run for run in runs if spelt(getattr(run.evidence, key) or "") == spelt(name.strip())]
            for spelt in (str, str.casefold)
            for key in ("group", "role", "id")
        )
        return next(filter(None, found), []) if name.strip() else []

    names = [group] if called(group) else group.split(",")
    if unknown := [name for name in names if not called(name)]:
        choices = dict.fromkeys(name for run in measured.session.runs for name in (run.group, run.role) if name)
        raise InputError(
            f"The session {measured.session.name} has no group, role or run called {unknown[0].strip()!r}. Choose "
            f"{listed(choices, 12, 'or')}, or runs between commas from {listed((run.id for run in runs), 20)}. "
            "Groups are set under `runs` in the manifest."
        )
    return sorted({run for name in names for run in called(name)}, key=runs.index)


def _used_run(run: MeasuredRun, gate: str | None, *, has_counters: bool) -> UsedRun:
    load, pool, counters = run.load, run.pool, run.counters
    figures = vars(load) | vars(pool) | vars(run.disk)
    requests = dict(_of_requests(run, gate))
    values = {measure: figures.get(measure.key) for measure in m.MEASURES}
    values |= {measure: one.value for measure, one in requests.items()}
    if counters.services:  # otherwise a replica's scrape is lost, and the counts are only a part
        values |= _counters(counters.counts)
    return UsedRun(
        id=load.id,
        verdict=load.verdict,
        workload=replace(run.workload, script=""),  # a script's name holds only within its session
        pool_size=pool.size,
        pool_kind=pool.kind,
        accepted=load.accepted,
        values={measure: value for measure, value in values.items() if value is not None and value >= 0},
        counters=counters if has_counters and load.accepted else None,
        counts={measure: one.events for measure, one in requests.items() if one.events},
        medians={measure: one.median_ms for measure, one in requests.items() if one.median_ms is not None},
        bounds={measure: one.bounds for measure, one in requests.items() if one.bounds and one.value is None},
        loops=_loops(run.evidence),
        users=_users(run.evidence),
    )


class _Figure(NamedTuple):
    value: float | None
    events: float | None = None
    median_ms: float | None = None
    bounds: tuple[float, float] | None = None


def _of_requests(run: MeasuredRun, gate: str | None) -> Iterator[tuple[Measure, _Figure]]:
    load, requests, report = run.load, run.requests, run.evidence.report
    checked = report.checked if report else Requests()
    yield m.THROUGHPUT, _Figure(requests.per_s)
    yield m.FAILED, _Figure(requests.failed_share, requests.count)
    yield m.FAILED_CHECKS, _Figure(checked.failed_share, checked.total)
    times_requests = report and run.evidence.latency_metric == report.latency_metric
    timed = requests.count if times_requests else None
    yield m.MEDIAN, _Figure(load.latency_median_ms, timed)
    yield m.P95, _Figure(load.latency_p95_ms, timed, load.latency_median_ms)
    if times_requests:
        successes = None if timed is None or requests.failed is None else timed - requests.failed
        yield m.OK_MEDIAN, _Figure(requests.ok_median_ms, successes)
        yield m.OK_P95, _Figure(requests.ok_p95_ms, successes, requests.ok_median_ms)
    for endpoint in requests.endpoints:
        p95, failed = m.of_endpoint(endpoint.name)
        yield p95, _Figure(endpoint.p95_ms, endpoint.count, endpoint.median_ms, endpoint.bounds_ms())
        yield failed, _Figure(endpoint.failed_share, endpoint.count)
    if gate:
        measure, metric = m.of_trend(gate)
        latency = latency_of(run.evidence, metric)
        is_p95 = measure.bound == m.P95.bound
        yield measure, _Figure(latency.p95_ms, None, latency.median_ms) if is_p95 else _Figure(latency.median_ms)


def _counters(counts: Sequence[CounterGrowth]) -> dict[Measure, float]:
    """Each counter per 1,000 orders, summed over services, whose names may change from one session to the next."""
    totals: dict[Measure, float] = defaultdict(float)
    for count in counts:
        if count.per_thousand_orders is not None:
            measure = Measure(
                count.name, count.name, "per 1,000 {many}", "down" if count.is_trouble else None, "counter"
            )
            totals[measure] += count.per_thousand_orders
    return totals
