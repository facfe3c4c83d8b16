"""What one run's users saw: throughput, latency and failures, in all and by endpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from analysis.measures.running_totals import course_from
from analysis.readers.generators import statuses
from analysis.readers.generators.report import Endpoint, Latency, LoadReport, RequestError
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.sample import Check, Labels
from analysis.session.manifest.expression import split_metric
from analysis.session.model import Run
from analysis.store.raw.course import Course
from analysis.store.raw.requests import SampledRequests, Trend, sample_together, sampled_requests, shares_by, timed_by

_BEYOND_THE_P95 = 0.05
"""Where more than this share timed out, the p95 of all requests is one of them."""
_NEARLY_ALL = 0.9
"""Of a run's failures. The rest may follow from the same shortage, as timeouts do."""


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Some requests, counted and timed. None is unknown."""

    name: str = ""
    count: float | None = None
    failed: float | None = None
    failed_share: float | None = None
    per_s: float | None = None
    """Over the load window, or where that is unknown, the generator's whole time."""
    time_share: float | None = None
    """Of the time of all the run's requests."""
    latency: Latency = field(default_factory=Latency)
    ok_latency: Latency = field(default_factory=Latency)
    """Of those that succeeded. Failures are often quick, and flatter `latency`."""
    low: Latency = field(default_factory=Latency)
    high: Latency = field(default_factory=Latency)
    """Where rows of a summary were added up, the bounds on each percentile that `latency` then lacks."""

    def bounds_ms(self, percentile: str = "p95") -> tuple[float, float] | None:
        """The least and the most that `median`, `p90`, `p95` or `p99` can be. They are equal where it is known."""
        known, low, high = (getattr(times, f"{percentile}_ms") for times in (self.latency, self.low, self.high))
        if known is not None:
            return known, known
        return None if low is None or high is None else (low, high)

    @property
    def typical_ms(self) -> float | None:
        """The median, or the mean where the tool gives no median or rounds it to nothing."""
        return self.median_ms or self.mean_ms

    @property
    def mean_ms(self) -> float | None:
        return self.latency.mean_ms

    @property
    def median_ms(self) -> float | None:
        return self.latency.median_ms

    @property
    def p95_ms(self) -> float | None:
        return self.latency.p95_ms

    @property
    def p95_low_ms(self) -> float | None:
        return self.low.p95_ms

    @property
    def p95_high_ms(self) -> float | None:
        return self.high.p95_ms

    @property
    def p99_ms(self) -> float | None:
        return self.latency.p99_ms

    @property
    def ok_median_ms(self) -> float | None:
        return self.ok_latency.median_ms

    @property
    def ok_p95_ms(self) -> float | None:
        return self.ok_latency.p95_ms


@dataclass(frozen=True, kw_only=True)
class RunRequests(Figures):
    """All of a run's requests."""

    basis: Literal["samples", "summary"] | None = None
    """Where the totals come from. Only raw samples leave out setup and teardown."""
    endpoints: tuple[Figures, ...] = ()
    """Those that took the most time first."""
    scenarios: tuple[Figures, ...] = ()
    groups: tuple[Figures, ...] = ()
    errors: tuple[RequestError, ...] = ()
    """The commonest first."""
    checks: tuple[Check, ...] = ()
    parts: Mapping[str, Latency] = field(default_factory=dict)
    sampled: SampledRequests | None = field(default=None, repr=False)
    history: Course | None = field(default=None, repr=False)
    omits_timeouts: bool = False

    @property
    def hides_its_tail(self) -> bool:
        """Whether so many requests timed out, and are in none of its times, that the true p95 is among them."""
        return self.omits_timeouts and bool(self.count and self.timeouts > _BEYOND_THE_P95 * self.count)

    @property
    def timeouts(self) -> float:
        return statuses.total(error for error in self.errors if statuses.is_a_timeout(error.cause))

    @property
    def out_of_sockets(self) -> list[RequestError]:
        """The errors of the generator's own machine, if those are nearly all of the failures."""
        own = [error for error in self.errors if statuses.is_the_generators_own(error.cause)]
        return own if self.failed and statuses.total(own) >= _NEARLY_ALL * self.failed else []

    @property
    def outside(self) -> float | None:
        """How many requests setup and teardown made."""
        return self.sampled.outside if self.sampled else None

    @property
    def course(self) -> Course | None:
        """The run second by second, if its files tell. `course.between(10, 40).latency.p95_ms` is a stage's p95."""
        return self.sampled.course if self.sampled else self.history


class Tally(NamedTuple):
    """A rate's samples in the step that begins at `from_s`."""

    from_s: float
    matches: float
    total: float


def measure_requests(run: Run) -> RunRequests:
    """From raw samples where the run has them, and else from its summary.

    Samples that stop before the summary's count still give the detail, and the summary gives the totals.
    """
    report = run.report
    if not report:
        return RunRequests()
    sampled = _sampled(run)
    timed = sampled if sampled and sampled.whole.count else None
    is_whole = timed is not None and _are_all(timed, report)
    # A generator may leave out a counter that never counted, and then not one byte sent says that it is zero.
    sent_nothing = report.requests.total is None and report.sent_bytes == 0
    total, failed = (0, 0) if sent_nothing else (report.requests.total, report.requests.failed)
    stated = Endpoint("", total, failed, report.latency, report.ok_latency, *report.latency_bounds)
    whole = timed.whole if timed and is_whole else stated
    length_s = run.window.length_s if run.window else None
    totals = vars(_figures(whole, whole, length_s))
    if totals["failed_share"] is None and whole.count != 0:
        totals["failed_share"] = report.requests.failed_share

    def ranked(parts: Sequence[Endpoint]) -> tuple[Figures, ...]:
        found = (
            _figures(part, timed.whole if timed else whole, length_s if is_whole or not timed else None)
            for part in parts
        )
        return tuple(
            sorted(found, key=lambda endpoint: (endpoint.time_share or 0, endpoint.bounds_ms() or ()), reverse=True)
        )

    return RunRequests(
        **totals,
        basis="samples" if is_whole else "summary",
        endpoints=ranked(timed.endpoints if timed else report.endpoints),
        scenarios=ranked(timed.scenarios if timed else ()),
        groups=ranked(timed.groups if timed else ()),
        errors=timed.errors if timed else tuple(sorted(report.errors, key=lambda error: -error.count)),
        checks=_checks(report, sampled if is_whole or not report.checks else None),
        parts=timed.parts if timed and is_whole else report.request_parts,
        sampled=sampled,
        history=_history(run),
        omits_timeouts=report.omits_timeouts,
    )


def latency_of(run: Run, name: str | None = None) -> Latency:
    """The times in a trend or a sub-metric, such as `http_req_duration{name:pay}`; by default the run's `load.latency`.

    Setup and teardown are left out where raw samples tell them apart.
    """
    metric, tags = split_metric(name or run.latency_metric)
    stated = run.report.latency_of(metric, tags) if run.report else Latency()
    if stated != Latency() and not any(part.fact("setup_points") for part in run.raw):
        return stated
    sampled = _sampled(run)
    timed = _timed(run, sampled, name) if sampled and run.report and _are_all(sampled, run.report) else None
    return timed[0] if timed else stated


def course_of(run: Run, name: str | None = None) -> Course | None:
    """The run's course, with the times of a trend or a sub-metric as its latency; by default of `load.latency`."""
    if run.report and run.report.history and (name or run.latency_metric) == run.report.latency_metric:
        return _history(run)
    sampled = _sampled(run)
    timed = _timed(run, sampled, name) if sampled else None
    return timed[1] if timed else None


def shares_of(run: Run, name: str) -> list[Tally] | None:
    """A rate, such as `checks` or `http_req_failed{name:pay}`, step by step. None unless raw samples have it."""
    metric, tags = split_metric(name)
    if not ((sampled := _sampled(run)) and _is_sampled(run, metric, tags, "matches")):
        return None
    return [Tally(*row) for row in shares_by(run.raw, sampled.course, metric, dict(tags))]


def prepare_requests(runs: Sequence[Run]) -> None:
    """Query small runs' samples together, which is many times quicker than `measure_requests` is for each."""
    spans_s = ((run, _sampled_span_s(run)) for run in runs if len(run.raw) == 1)
    sample_together(
        (run.raw[0], span_s[0], span_s[1] - span_s[0], _sampled_trend(run)) for run, span_s in spans_s if span_s
    )


def _sampled_trend(run: Run, name: str | None = None) -> Trend | None:
    """The trend so named, by default `load.latency`, if raw samples have it and it is not the requests' own time."""
    metric, tags = split_metric(name or run.latency_metric)
    is_sampled = not _is_requests_time(run, name) and _is_sampled(run, metric, tags, "med")
    return (metric, dict(tags)) if is_sampled else None


def _is_requests_time(run: Run, name: str | None) -> bool:
    return run.report is not None and split_metric(name or run.latency_metric) == (run.report.latency_metric, ())


def _history(run: Run) -> Course | None:
    """Ticks that count from 0 have no clock of their own, and take the run's if it has one."""
    ticks = run.report.history if run.report else ()
    if ticks and not ticks[0].time_s and run.load_span_s:
        ticks = tuple(tick._replace(time_s=tick.time_s + run.load_span_s[0]) for tick in ticks)
    return course_from(ticks)


def _sampled(run: Run) -> SampledRequests | None:
    span_s = _sampled_span_s(run)
    return sampled_requests(run.raw, span_s[0], span_s[1] - span_s[0]) if span_s else None


def _sampled_span_s(run: Run) -> tuple[float, float] | None:
    """None unless every instance of the generator saved its samples."""
    is_whole = run.report and len(run.raw) == run.report.instances
    return run.load_span_s if is_whole and run.window and run.window.basis == "samples" else None


def _are_all(sampled: SampledRequests, report: LoadReport) -> bool:
    total, count = report.requests.total, sampled.whole.count
    return total is None or count is None or count + sampled.outside >= total


def _timed(run: Run, sampled: SampledRequests, name: str | None) -> tuple[Latency, Course] | None:
    if _is_requests_time(run, name):
        return sampled.whole.latency, sampled.course
    trend = _sampled_trend(run, name)
    return timed_by(run.raw, sampled.course, *trend) if trend else None


def _is_sampled(run: Run, metric: str, tags: Labels, stat: str) -> bool:
    """Whether the raw samples kept those tags, and have the metric as a kind that has this statistic."""
    is_kept = all(
        endpoint_name(value) == value and key not in part.hidden_tags for key, value in tags for part in run.raw
    )
    return is_kept and any(
        (sample.metric, sample.stat) == (metric, stat) for part in run.raw for sample in part.summary.samples
    )


def _figures(part: Endpoint, whole: Endpoint, length_s: float | None) -> Figures:
    part_ms, whole_ms = (
        None
        if endpoint.count is None or endpoint.latency.mean_ms is None
        else endpoint.count * endpoint.latency.mean_ms
        for endpoint in (part, whole)
    )
    return Figures(
        name=part.name,
        count=part.count,
        failed=part.failed,
        failed_share=part.failed / part.count if part.failed is not None and part.count else None,
        per_s=part.count / length_s if part.count is not None and length_s else None,
        time_share=min(1, part_ms / whole_ms) if part_ms is not None and whole_ms else None,
        latency=part.latency,
        ok_latency=part.latency if part.failed == 0 else part.ok_latency,
        low=part.low,
        high=part.high,
    )


def _checks(report: LoadReport, sampled: SampledRequests | None) -> tuple[Check, ...]:
    if sampled and sampled.checks:
        return sampled.checks
    return report.checks
