"""What happened during the runs whose files time them second by second?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from analysis.measures import time_tables
from analysis.measures.growth import series_for
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.timeline import Timeline, timeline_of
from analysis.session.evidence.pools import its_pool
from analysis.session.model import Run, Series, Session
from analysis.tables.clock import on_one_clock

GAUGES = ("pool.size", "pool.active", "pool.pending", "db.threads_running", "queue.backlog", "queue.lag")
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
    session: Session
    runs: tuple[Timeline, ...]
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
        """A ramp, else trouble in a measured run, else any trouble. Among equals, the slowest."""
        return max(self.runs, key=_interest)

    def aligned(self, timeline: Timeline) -> pd.DataFrame:
        """The run's seconds, with a column for each of `GAUGES` that it has. Replicas and partitions are added up."""
        run, names = timeline.run.evidence, time_tables.named_series(self.session)
        gauges = {gauge: replicas for gauge in GAUGES if (replicas := _replicas(run, gauge))}
        chosen = {series: names[series] for replicas in gauges.values() for series in replicas}
        seconds: pd.DataFrame = time_tables.seconds({run.id: timeline.course}).to_pandas()
        catalogue = time_tables.catalogue(chosen).to_pandas()
        joined = on_one_clock(seconds, time_tables.series(chosen).read_pandas(), catalogue)
        for gauge, replicas in gauges.items():
            columns = [names[series] for series in replicas]
            seconds[gauge] = joined.reindex(columns=columns).sum(axis=1, skipna=False)
        return seconds


@once
def figures(measured: Measurements) -> TimelineFigures:
    """Each run's median latency over time, judged by `steady_state`."""
    found = {run.id: timeline_of(run) for run in measured.runs}
    timelines = tuple(filter(None, found.values()))
    skipped = [run for run in measured.runs if run.evidence.raw and not found[run.id]]
    judged = [timeline for timeline in timelines if timeline.run.load.role == "measured"]
    omissions = _omissions(timelines, min(_OMITTED_SHARE, measured.session.manifest.rules.max_dropped))
    return TimelineFigures(
        session=measured.session,
        runs=timelines,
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
    """A long stall is a level of its own, but a longer run is no cure for it."""
    kind = timeline.steady and timeline.steady.kind
    return kind == "slowdown" or (kind == "no steady state" and not timeline.stalls)


def _interest(timeline: Timeline) -> tuple[float, ...]:
    load = timeline.run.load
    changed = timeline.steady is not None and timeline.steady.kind not in ("flat", "unknown")
    troubled = bool(timeline.stalls) or load.verdict == "invalid" or changed
    measured, p95_ms = load.role == "measured", timeline.run.requests.p95_ms
    return bool(timeline.ramp), troubled and measured, troubled, measured, bool(timeline.stalls), p95_ms or 0
