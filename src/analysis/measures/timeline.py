"""How one run's latency went: when it settled, and what it was from then on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from statistics import median
from typing import NamedTuple

from analysis.formulas.batch_means import BATCHES, Estimate, estimate
from analysis.formulas.steady import FEWEST_POINTS, TOLERANCE, SteadyState, steady_state
from analysis.measures.episodes import Episode
from analysis.measures.requests import course_of
from analysis.measures.runs import MeasuredRun
from analysis.measures.steps import Step, steps_of
from analysis.session.manifest.expression import split_metric
from analysis.store.raw.course import Course, Stretch
from analysis.store.raw.requests import Cut, timed_in
from analysis.store.raw.views import raw_format_of

_FINER_BUCKETS_S = (0.5, 0.25, 0.1)
_ENOUGH_BUCKETS = 2 * FEWEST_POINTS
_SAMPLES_PER_BUCKET = 5
"""The median of fewer is mostly noise."""
_MOST_BUCKETS = 20_000
"""It bounds the search for change points, and keeps single seconds for over five hours."""

Stretches = Mapping[int, Stretch]


class Part(NamedTuple):
    """The latency of a run from `from_s` until its end."""

    from_s: float
    median_ms: Estimate
    p95_ms: Estimate


@dataclass(frozen=True)
class Timeline:
    """Running totals give only a course. All that follows it here needs raw samples."""

    run: MeasuredRun
    course: Course
    latency_metric: str
    ramp: tuple[Step, Step] | None
    """The lightest and the heaviest step, where the run tried several loads."""
    episodes: tuple[Episode, ...]
    whole: Part | None = None
    steady: SteadyState | None = None
    """None under a ramp too, where latency has no level to settle at."""
    steady_part: Part | None = None
    bucket_s: float = 1
    medians_ms: tuple[float | None, ...] = ()
    """Of each bucket of the load window, outside the episodes."""

    @property
    def id(self) -> str:
        return self.run.id

    @property
    def creep(self) -> float | None:
        """The change in median latency from the steady part's first third to its last, if past the tolerance."""
        if not self.steady or self.steady.start is None:
            return None
        known = [median_ms for median_ms in self.medians_ms[self.steady.start :] if median_ms]
        if len(known) < FEWEST_POINTS:
            return None
        change = median(known[len(known) * 2 // 3 :]) / median(known[: len(known) // 3]) - 1
        return change if abs(change) > TOLERANCE else None

    @property
    def needed_s(self) -> int:
        """How long this load must last for its steady state to be judged."""
        filled_share = sum(value is not None for value in self.medians_ms) / max(1, len(self.medians_ms))
        return ceil(FEWEST_POINTS * self.bucket_s / (filled_share or 1))


def timeline_of(run: MeasuredRun, episodes: tuple[Episode, ...]) -> Timeline | None:
    """None unless the run's files time its load step by step."""
    evidence, sampled = run.evidence, run.requests.sampled
    if not (evidence.report and run.requests.course):
        return None
    metrics = [evidence.latency_metric, evidence.report.latency_metric]
    if sampled:
        metrics.append(raw_format_of(evidence.raw).iteration_metric)
    for metric in filter(None, metrics):
        course = course_of(evidence, metric)
        if course and any(step.latency.mean_ms is not None for step in course.steps):
            timeline = Timeline(run, course, metric, _ramp(run), episodes)
            return _judged(timeline) if sampled else timeline
    return None


def _ramp(run: MeasuredRun) -> tuple[Step, Step] | None:
    steps = sorted((step for step in steps_of(run) if not step.leads_in), key=lambda step: step.load)
    return (steps[0], steps[-1]) if steps and not steps[0].same_load(steps[-1]) else None


def _judged(timeline: Timeline) -> Timeline:
    raw, course = timeline.run.evidence.raw, timeline.course
    metric, tags = split_metric(timeline.latency_metric)
    whole_seconds = any(part.fact("whole_seconds") for part in raw)

    def part_from(from_s: float, *others: Cut) -> tuple[Part | None, list[Stretches]]:
        """The part, and other cuts of the run from the same pass over its samples."""
        length_s = course.load_s - from_s
        batch_s = ceil(length_s / BATCHES) if whole_seconds else length_s / BATCHES
        cuts = [Cut(from_s), Cut(from_s, batch_s), *others]
        overall, batches, *rest = timed_in(raw, course.start_s, metric, dict(tags), cuts)
        # A ramp's batches differ by design, so they give no interval.
        count = 0 if timeline.ramp else round(length_s / batch_s)
        return _part(overall[0], [batch for n, batch in batches.items() if n < count]) if overall else None, rest

    step_s = ceil(course.load_s / _MOST_BUCKETS)
    bucket_s = step_s if whole_seconds or step_s > 1 else _bucket_s(course)
    if timeline.ramp:
        return replace(timeline, whole=part_from(0)[0])
    whole, (buckets,) = part_from(0, Cut(0, bucket_s))
    calm = {
        n: bucket
        for n, bucket in buckets.items()
        if not any(episode.from_s <= bucket.from_s < episode.to_s for episode in timeline.episodes)
    }
    medians_ms = _medians_ms(calm, bucket_s, course.load_s)
    steady = steady_state(medians_ms)
    steady_part = whole if steady.start == 0 else None
    if steady.start:
        steady_part, _ = part_from(steady.start * bucket_s)
    return replace(
        timeline,
        whole=whole,
        steady=steady,
        steady_part=steady_part,
        bucket_s=bucket_s,
        medians_ms=medians_ms,
    )


def _part(overall: Stretch, batches: Sequence[Stretch]) -> Part:
    def of(key: str) -> Estimate:
        return estimate(getattr(overall.latency, key), [getattr(batch.latency, key) for batch in batches])

    return Part(overall.from_s, of("median_ms"), of("p95_ms"))


def _bucket_s(course: Course) -> float:
    """A second, or for a short run the finer bucket that makes enough of them and still holds enough samples."""
    samples_per_s = sum(course.between(0, int(course.load_s + 0.01)).histogram.values()) / course.load_s
    allowed = [1, *(size_s for size_s in _FINER_BUCKETS_S if samples_per_s * size_s >= _SAMPLES_PER_BUCKET)]
    return next((size_s for size_s in allowed if course.load_s / size_s >= _ENOUGH_BUCKETS), allowed[-1])


def _usual_p95_ms(stretches: Sequence[Stretch]) -> float:
    return median([stretch.latency.p95_ms for stretch in stretches if stretch.latency.p95_ms is not None] or [0])


def _medians_ms(buckets: Stretches, bucket_s: float, load_s: float) -> tuple[float | None, ...]:
    """Each bucket's median. None for as long as a slow request takes at the start, when only fast ones finish."""
    count = round(load_s / bucket_s)
    first = min(round(_usual_p95_ms(list(buckets.values())) / 1000 / bucket_s), count // 4)
    return tuple(buckets[n].latency.median_ms if n in buckets and n >= first else None for n in range(count))
