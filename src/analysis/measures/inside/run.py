"""One run second by second, from its raw samples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import ceil
from statistics import median
from typing import Literal, NamedTuple

from analysis.formulas.steady import FEWEST_POINTS, TOLERANCE, Kind, SteadyState, steady_state
from analysis.measures.growth import series_for
from analysis.measures.inside.estimates import Estimates, estimates_from
from analysis.measures.inside.knee import Knee
from analysis.measures.inside.timeline import Moment, Timeline, stretches
from analysis.measures.load import RunLoad
from analysis.session.evidence.pools import its_pool
from analysis.session.manifest.expression import split_metric
from analysis.session.model import Run, Series
from analysis.store.raw.aggregates import Aggregates, Counts, Part, aggregates
from analysis.store.raw.views import raw_format_of

BUCKETS_S = (1.0, 0.5, 0.25, 0.1)
_ENOUGH_BUCKETS = 60
_SAMPLES_PER_BUCKET = 5
_MOST_MOMENTS = 20_000
_LONGEST_TAIL_S = 600
_STALL_FACTOR = 5

NoTimeline = Literal["instances_missing", "no_load"]


class Stall(NamedTuple):
    """A stretch in which latency leapt, or nothing finished although iterations kept coming."""

    from_s: float
    to_s: float
    slowest_ms: float


class Companion(NamedTuple):
    """A series from the system under test, on the run's clock."""

    metric: str
    points: tuple[tuple[float, float], ...]
    database: str
    """What the run's database is called."""


@dataclass(frozen=True)
class RunInside:
    id: str
    load: RunLoad
    latency_metric: str
    load_s: float
    whole_seconds: bool
    timeline: Timeline
    companions: tuple[Companion, ...]
    parts: tuple[Part, ...]
    bucket_s: float
    medians_ms: Mapping[float, tuple[float | None, ...]]
    """Over the load window, for `bucket_s` and each coarser bucket."""
    steady: SteadyState
    whole: Estimates | None
    steady_part: Estimates | None
    knee: Knee | None
    """None unless the load ramps."""
    stalls: tuple[Stall, ...]
    sources: tuple[str, ...]

    @property
    def steady_from_s(self) -> float | None:
        return None if self.steady.start is None else self.steady.start * self.bucket_s

    @property
    def creep(self) -> float | None:
        """The change in median latency from the steady part's first third to its last, if past the tolerance."""
        known = [ms for ms in self.medians_ms[self.bucket_s][self.steady.start :] if ms]
        if self.steady.start is None or len(known) < FEWEST_POINTS:
            return None
        first, _, last = stretches(known, 3)
        change = median(last) / median(first) - 1
        return change if abs(change) > TOLERANCE else None

    @property
    def needed_s(self) -> int:
        """How long this load must last for its steady state to be judged."""
        medians_ms = self.medians_ms[self.bucket_s]
        filled_share = sum(value is not None for value in medians_ms) / max(1, len(medians_ms))
        return ceil(FEWEST_POINTS * self.bucket_s / (filled_share or 1))

    @property
    def course(self) -> Kind | Literal["ramp"]:
        return "ramp" if self.knee else self.steady.kind

    @property
    def first_drop_s(self) -> float | None:
        return next((moment.at_s for moment in self.timeline.moments if moment.dropped), None)


def look_inside(run: Run, load: RunLoad, knee: Knee | None) -> RunInside | NoTimeline:
    """The run's timeline and steady state, or why its samples give none."""
    parts = run.raw
    if run.report and len(parts) < run.report.instances:
        return "instances_missing"
    if not run.window or run.window.basis != "samples" or run.window.start_s is None:
        return "no_load"
    start_s, load_s = run.window.start_s, run.window.length_s
    stats = {(sample.metric, sample.stat) for part in parts for sample in part.summary.samples}
    generator = raw_format_of(parts)
    trends = (run.latency_metric, generator.request_metric, generator.iteration_metric)
    latency_metric = next(
        (metric for metric in trends if (split_metric(metric)[0], "med") in stats), run.latency_metric
    )
    by_tag = generator.request_metric if (generator.request_metric, "med") in stats else latency_metric
    whole_seconds = any(part.fact("whole_seconds") for part in parts)
    step_s = ceil(load_s / _MOST_MOMENTS)
    with aggregates(parts, start_s, run.accepted_metric, split_metric(latency_metric)) as query:
        counts = query.counts(step_s, whole_seconds=whole_seconds)
        # A summary may count what the samples lack, and a trend's values are no count.
        counted = any(metric == run.accepted_metric for metric, _ in stats) and not (
            {(run.accepted_metric, "med"), (run.accepted_metric, "count")} <= stats
        )
        accepted = load.accepted == 0 or (load.accepted is not None and counted)
        known = {"accepted": accepted, "failed": query.has_outcomes()}
        timeline = _timeline(query, counts, step_s, load_s, known)
        during = timeline.until(load_s)
        bucket_s = step_s if whole_seconds or step_s > 1 else _bucket_s(during, load_s)
        medians_ms = {
            size_s: _medians_ms(query, size_s, load_s)
            for size_s in {bucket_s, *(size_s for size_s in BUCKETS_S if size_s > bucket_s)}
        }
        # Under a ramp, latency has no level to settle at.
        steady = steady_state(() if knee else medians_ms[bucket_s])
        whole = estimates_from(query, timeline, 0, load_s, whole_seconds=whole_seconds)
        if whole and knee:
            whole = whole.without_intervals()  # its batches differ by design
        steady_part = whole if steady.start == 0 else None
        if steady.start:
            steady_part = estimates_from(query, timeline, steady.start * bucket_s, load_s, whole_seconds=whole_seconds)
        breakdown = tuple(query.parts(split_metric(by_tag)))
    return RunInside(
        id=run.id,
        load=load,
        latency_metric=latency_metric,
        load_s=load_s,
        whole_seconds=whole_seconds,
        timeline=timeline,
        companions=tuple(_companions(run, start_s, timeline.end_s)),
        parts=breakdown,
        bucket_s=bucket_s,
        medians_ms=medians_ms,
        steady=steady,
        whole=whole,
        steady_part=steady_part,
        knee=knee,
        stalls=() if knee else tuple(_stalls(during, step_s)),
        sources=run.report.sources if run.report else (),
    )


def _timeline(
    query: Aggregates, counts: Mapping[int, Counts], step_s: int, load_s: float, known: Mapping[str, bool]
) -> Timeline:
    """The moments from the start of the load until its last iteration finished."""
    latency = query.latency(step_s)
    busy = [*latency, *(step for step, count in counts.items() if count.accepted or count.failed)]
    steps = max([ceil(load_s / step_s), *(n + 1 for n in busy if n * step_s < load_s + _LONGEST_TAIL_S)])
    moments = []
    for step in range(steps):
        count = counts.get(step, Counts())
        moments.append(
            Moment(
                at_s=step * step_s,
                offered=float(count.started + count.dropped) / step_s,
                accepted=count.accepted / step_s if known["accepted"] else None,
                dropped=count.dropped / step_s,
                failed=float(count.failed) / step_s if known["failed"] else None,
                vus=count.vus,
                vus_max=count.vus_max,
                latency=latency.get(step),
            )
        )
    edges_ms, cells = query.histograms(step_s)
    bands = range(len(edges_ms) - 1)
    histograms = tuple(tuple(cells.get((step, band), 0) for band in bands) for step in range(steps))
    return Timeline(step_s, tuple(moments), tuple(edges_ms), histograms)


def _bucket_s(during: Sequence[Moment], load_s: float) -> float:
    """A second, or for a short run the finer bucket that makes enough of them and still holds five samples."""
    samples_per_s = sum(moment.latency.samples for moment in during if moment.latency) / load_s
    allowed = [size_s for size_s in BUCKETS_S if size_s == 1 or samples_per_s * size_s >= _SAMPLES_PER_BUCKET]
    return next((size_s for size_s in allowed if load_s / size_s >= _ENOUGH_BUCKETS), allowed[-1])


def _medians_ms(query: Aggregates, bucket_s: float, load_s: float) -> tuple[float | None, ...]:
    """Each bucket's median. None for as long as a slow request takes at the start, when only fast ones finish."""
    found, count = query.latency(bucket_s), round(load_s / bucket_s)
    slow_s = median(latency.p95_ms for latency in found.values()) / 1000 if found else 0
    first = min(round(slow_s / bucket_s), count // 4)
    return tuple(found[n].median_ms if n in found and n >= first else None for n in range(count))


def _stalls(during: Sequence[Moment], step_s: int) -> Iterator[Stall]:
    """Short stretches at five times the usual p95, or silent, with ordinary seconds on both sides."""
    seen = [moment.latency for moment in during if moment.latency]
    if not seen or median(moment.latency.samples if moment.latency else 0 for moment in during) < 5:
        return
    usual_ms = median(latency.p95_ms for latency in seen)

    def stalled(moment: Moment) -> bool:
        # Held-up requests finish among fresh ones, so the median may not notice them.
        latency = moment.latency
        return (
            not latency or (latency.p95_ms if latency.samples >= 40 else latency.median_ms) > _STALL_FACTOR * usual_ms
        )

    spells = [(is_stall, list(group)) for is_stall, group in groupby(during, stalled)]
    for (is_stall, moments), (_, after) in pairwise(spells[1:]):
        slowest_ms = max(moment.latency.max_ms for moment in (*moments, after[0]) if moment.latency) if is_stall else 0
        if slowest_ms > _STALL_FACTOR * usual_ms:
            yield Stall(moments[0].at_s, moments[-1].at_s + step_s, slowest_ms)


def _companions(run: Run, start_s: float, end_s: float) -> Iterator[Companion]:
    found = {metric: series_for(run, metric, its_pool(run)) for metric in ("pool.size", "pool.active", "pool.pending")}
    found["db.threads_running"] = series_for(run, run.engine.metric("db.threads_running"))
    for metric in ("queue.backlog", "queue.lag"):
        found[metric] = series_for(run, metric)
    for metric, series in found.items():
        points = _added(series, start_s, start_s + end_s)
        if len(points) > 1:
            yield Companion(metric, tuple((time_s - start_s, value) for time_s, value in points), run.engine.name)


def _added(series: Sequence[Series], start_s: float, end_s: float) -> list[tuple[float, float]]:
    """Replicas or partitions added up, each at its latest value, from when all have reported."""
    at: defaultdict[float, dict[int, float]] = defaultdict(dict)
    for number, one in enumerate(series):
        for time_s, value in one.between(start_s - (one.step_s or 0), end_s):
            at[time_s][number] = value
    latest: dict[int, float] = {}
    points = []
    for time_s in sorted(at):
        latest |= at[time_s]
        if len(latest) == len(series) and time_s >= start_s:
            points.append((time_s, sum(latest.values())))
    return points
