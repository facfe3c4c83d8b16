"""What happened during the runs whose files time them second by second?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import pandas as pd

from analysis.answers.timeline.episodes import Disturbed, disturbed_runs, watched_in
from analysis.measures import time_tables
from analysis.measures.growth import series_for
from analysis.measures.run_series import RunSeries, run_series
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.timeline import Timeline, timeline_of
from analysis.session.evidence.pools import its_pool
from analysis.session.model import Run, Series

_GAUGES = ("pool.size", "pool.active", "pool.pending", "db.threads_running", "queue.backlog", "queue.lag")
"""What a run's timeline shows of the system."""
_SETTLING_SHARE = 0.1
"""A shorter warm-up hardly moves a run's median."""
_OMITTED_SHARE = 0.01
"""With less of the load dropped, a p95 still speaks for 94% of it."""


class CoordinatedOmission(NamedTuple):
    """A run that dropped the load which would have met the system at its slowest."""

    timeline: Timeline
    dropped_share: float
    p95_ms: float

    @property
    def vouched_share(self) -> float:
        """The share of the planned load that is known to have been faster than the p95."""
        return 0.95 * (1 - self.dropped_share)


@dataclass(frozen=True)
class TimelineFigures:
    measured: Measurements
    runs: tuple[Timeline, ...]
    disturbed: Mapping[str, Disturbed]
    """The runs that had episodes, the gravest first."""
    partly_sampled: tuple[str, ...]
    """Runs of which some instances of the generator saved no raw samples."""
    untimed: tuple[str, ...]
    """Runs whose raw samples hold no load, or too little to time."""
    omissions: tuple[CoordinatedOmission, ...]
    """Those that dropped most come first."""
    settled_late: tuple[Timeline, ...]
    unsettled: tuple[Timeline, ...]

    @property
    def most_telling(self) -> Timeline:
        """The gravest episode, else a ramp, else trouble in a measured run, else any. Among equals, the slowest."""
        by_id = {timeline.id: timeline for timeline in self.runs}
        return next((by_id[run] for run in self.disturbed if run in by_id), None) or max(self.runs, key=_interest)

    def series(self, timeline: Timeline) -> RunSeries:
        return watched_in(self.measured, timeline.run, timeline.course)


def seconds_of(timeline: Timeline) -> pd.DataFrame:
    """The run's rows of `seconds`, with a column for each of `_GAUGES` that adds up its replicas."""
    seconds: pd.DataFrame = time_tables.seconds({timeline.id: timeline.course}).to_pandas()
    for gauge in _GAUGES:
        if replicas := {own: str(at) for at, own in enumerate(_replicas(timeline.run.evidence, gauge))}:
            watched = run_series(replicas, timeline.course)
            seconds[gauge] = watched.values.sum(axis=0) if len(watched.tracks) == len(replicas) else nan
    return seconds


@once
def figures(measured: Measurements) -> TimelineFigures:
    """Each run's median latency over time, judged by `steady_state`."""
    disturbed = disturbed_runs(measured)
    found = {
        run.id: timeline_of(run, disturbed[run.id].episodes if run.id in disturbed else ()) for run in measured.runs
    }
    timelines = tuple(filter(None, found.values()))
    skipped = [run for run in measured.runs if run.evidence.raw and not found[run.id]]
    # An episode blurs the figures of the steady part, and is the greater news.
    judged = [timeline for timeline in timelines if timeline.run.load.role == "measured" and not timeline.episodes]
    omissions = _omissions(timelines, min(_OMITTED_SHARE, measured.session.manifest.rules.max_dropped))
    return TimelineFigures(
        measured=measured,
        runs=timelines,
        disturbed=disturbed,
        partly_sampled=tuple(run.id for run in skipped if _is_partly_sampled(run)),
        untimed=tuple(run.id for run in skipped if not _is_partly_sampled(run)),
        omissions=tuple(sorted(omissions, key=lambda omission: -omission.dropped_share)),
        settled_late=tuple(filter(_settled_late, judged)),
        unsettled=tuple(filter(_is_unsettled, judged)),
    )


def _replicas(run: Run, gauge: str) -> list[Series]:
    metric = run.engine.metric("db.threads_running") if gauge == "db.threads_running" else gauge
    return series_for(run, metric, its_pool(run) if gauge.startswith("pool.") else None)


def _is_partly_sampled(run: MeasuredRun) -> bool:
    report = run.evidence.report
    return report is not None and len(run.evidence.raw) < report.instances


def _omissions(timelines: Sequence[Timeline], allowed_share: float) -> Iterator[CoordinatedOmission]:
    for timeline in timelines:
        share = timeline.run.load.dropped_share
        if timeline.whole and share and share > allowed_share:
            yield CoordinatedOmission(timeline, share, timeline.whole.p95_ms.value)


def _settled_late(timeline: Timeline) -> bool:
    steady, part = timeline.steady, timeline.steady_part
    return bool(steady and part and steady.kind == "warmup" and part.from_s > _SETTLING_SHARE * timeline.course.load_s)


def _is_unsettled(timeline: Timeline) -> bool:
    return timeline.steady is not None and timeline.steady.kind in ("slowdown", "no steady state")


def _interest(timeline: Timeline) -> tuple[float, ...]:
    load = timeline.run.load
    changed = timeline.steady is not None and timeline.steady.kind not in ("flat", "unknown")
    troubled = load.verdict == "invalid" or changed
    measured, p95_ms = load.role == "measured", timeline.run.requests.p95_ms
    return bool(timeline.ramp), troubled and measured, troubled, measured, p95_ms or 0
