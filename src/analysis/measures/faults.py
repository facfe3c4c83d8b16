"""Faults of the environment (restarts, a full disk, what the manifest records), and the runs that they touch."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, permutations
from typing import Literal

from analysis.gap import Gap
from analysis.measures.differences import values_of
from analysis.measures.volume import Volume, df_bytes
from analysis.phrases import clock
from analysis.readers.databases.engine import Engine, Neutral
from analysis.readers.sample import Labels
from analysis.readers.topics import Family
from analysis.session.evidence.pools import pool_key
from analysis.session.model import Run, Series, Session, Snapshot, instance_of, pod_of, process_of

SLACK_S = 10
"""Readings this close to the load are taken to enclose it and nothing else."""
FULL = 0.999
"""A volume refuses writes a few blocks before its last byte."""
_START_JITTER_S = 2
"""An uptime and the clock that dates it are each good to a second."""
_ROLLOUT_S = 330
"""Prometheus keeps a stale series for five minutes, and one scrape may be added to that."""
_ROOMY = 0.8
"""A volume that no reading shows fuller than this did not fill between them."""
_DATABASE_CLOCKS: tuple[Neutral, ...] = ("db.start_s", "db.uptime_s")


@dataclass(frozen=True)
class Fault:
    """Something that happened between `earliest_s` and `latest_s`, or at an unknown time in `run`."""

    kind: Literal["restart", "disk_full", "fault"]
    what: str
    earliest_s: float | None = None
    latest_s: float | None = None
    run: str | None = None
    sources: tuple[str, ...] = ()
    voids: Family | None = None
    """The run's readings that it came between."""
    precedes: str | None = None
    """The run that it came just before, where no clock says more."""

    @property
    def description(self) -> str:
        if self.earliest_s is None or self.latest_s is None:
            return self.what
        if self.earliest_s == self.latest_s:
            return f"{self.what} at {clock(self.earliest_s)}"
        return f"{self.what} between {clock(self.earliest_s).removesuffix(' UTC')} and {clock(self.latest_s)}"

    def place(self, run: Run) -> Literal["before", "inside", "maybe", "after"] | None:
        """Where it falls against a run's load window. None when it is another run's and has no time."""
        if self.earliest_s is None or self.latest_s is None:
            return "inside" if self.run == run.id else "before" if self.precedes == run.id else None
        if not run.load_span_s:
            return "inside" if self.run == run.id else None if self.run else "maybe"
        start_s, end_s = run.load_span_s
        if self.latest_s < start_s or self.earliest_s > end_s:
            return "before" if self.latest_s < start_s else "after"
        beyond_s = max(0, start_s - self.earliest_s) + max(0, self.latest_s - end_s)
        return "inside" if beyond_s <= (SLACK_S if self.run == run.id else 0) else "maybe"


def find_faults(session: Session, volume: Volume) -> tuple[tuple[Fault, ...], tuple[Fault, ...]]:
    """Every fault once, from its most exact witness, and those dismissed because they do not show in the system."""
    is_bystander = _bystanders(session)
    dismissed = [
        replace(fault, what=f"the pod {pod_of(series.labels)} restarted")
        for series in filter(is_bystander, session.series)
        for fault in _restarts_on(series, session)
    ]
    dismissed += _logged(session, "table_full") if _has_room(volume) else []
    seen = [
        *(fault for run in session.runs for fault in _restarts_in(run, session.zoneless)),
        *_recorded(session),
        *(fault for series in session.series if not is_bystander(series) for fault in _restarts_on(series, session)),
        *_replaced(session),
        *(fault for pair in pairwise(session.runs) for fault in _restarts_between(*pair, session.zoneless)),
        *_disk_full(session, volume),
    ]
    kept: list[Fault] = []
    for fault in sorted(seen, key=lambda fault: (not fault.voids, _span_s(fault))):
        if fault.voids or not any(_is_same(known, fault) for known in kept):
            kept.append(fault)
    return tuple(sorted(kept, key=lambda fault: fault.earliest_s or 0)), tuple(dismissed)


def void_by_restart(run: Run, family: Family, faults: Sequence[Fault]) -> Gap | None:
    """Nothing bridges a restart. One that only a restart count shows spares processes that kept their start time."""
    for fault in faults:
        if fault.kind != "restart":
            continue
        between_readings = fault.run == run.id and fault.voids in (family, "restarts")
        in_load = not fault.voids and fault.place(run) == "inside"
        if (between_readings or in_load) and (fault.voids == family or not _kept_running(run, family)):
            return Gap("void", f"{fault.description}, which resets the counters", fault.sources)
    return None


def _kept_running(run: Run, family: Family) -> bool:
    pair, clocks = run.pair(family), ("process.start_s", *map(run.engine.metric, _DATABASE_CLOCKS))
    return any(values_of(pair.before, metric) and values_of(pair.after, metric) for metric in clocks)


def _span_s(fault: Fault) -> float:
    return (fault.latest_s or 0) - (fault.earliest_s or 0)


def _is_same(exact: Fault, vague: Fault) -> bool:
    if exact.kind != vague.kind or exact.kind == "fault":
        return False
    if exact.earliest_s is None or vague.earliest_s is None or vague.latest_s is None:
        return exact.run is not None and exact.run == vague.run
    return vague.earliest_s - _START_JITTER_S <= exact.earliest_s <= vague.latest_s + _START_JITTER_S


def _recorded(session: Session) -> Iterator[Fault]:
    for event in session.events:
        if event.kind == "fault" or event.kind == "restart":
            what = f"the manifest records a {event.kind}" + (f" ({event.note.rstrip('.')})" if event.note else "")
            yield Fault(event.kind, what, event.time_s, event.time_s, event.run, (event.source,))


def _restarts_in(run: Run, zoneless: bool) -> Iterator[Fault]:
    for family, what in _who_restarted(run.engine).items():
        pair = run.pair(family)
        before, after = pair.before, pair.after
        restarted, at_s = _restarted(before, after, run.engine, run.window.length_s if run.window else 0)
        if not (before and after and restarted):
            continue
        if family == "scrape" and not any(metric.startswith("process.") for metric in after.values):
            what = f"the counters fell, so {what} (or its scrapes are swapped)"
        if at_s is not None and not zoneless and at_s >= (run.started_s or at_s) - 3600:
            yield Fault("restart", what, at_s, at_s, run.id, pair.sources, family)
        else:
            yield Fault("restart", what, before.time_s, after.time_s, run.id, pair.sources, family)


def _who_restarted(engine: Engine) -> dict[Family, str]:
    return {
        "scrape": "the service restarted",
        "status": f"{engine.name} restarted",
        "restarts": "a pod restarted or was replaced",
    }


def _restarts_between(earlier: Run, later: Run, zoneless: bool) -> Iterator[Fault]:
    for family, what in _who_restarted(later.engine).items():
        last = earlier.pair(family).after or earlier.pair(family).before
        first = later.pair(family).before
        restarted, at_s = _restarted(last, first, later.engine, 0)
        if not (last and first and restarted):
            continue
        sources = last.sources + first.sources
        if earlier.ended_s is None or later.started_s is None:
            yield Fault("restart", f"{what} before {later.id}", sources=sources, precedes=later.id)
        elif at_s is not None and not zoneless and at_s < later.started_s:
            yield Fault("restart", what, at_s, at_s, None, sources)
        else:
            yield Fault("restart", what, earlier.ended_s + 1e-3, later.started_s - 1e-3, None, sources)


def _restarted(
    before: Snapshot | None, after: Snapshot | None, engine: Engine, elapsed_s: float
) -> tuple[bool, float | None]:
    """Whether a process restarted between two readings, and when if its start time tells."""

    def pairs(metric: str) -> list[tuple[float, float]]:
        old, new = values_of(before, metric), values_of(after, metric)
        return [(old[labels], new[labels]) for labels in old.keys() & new.keys()]

    if starts_s := pairs(engine.metric("db.start_s")) or pairs("process.start_s"):
        new_s = [new for old, new in starts_s if new - old > _START_JITTER_S]
        uptime_s = min((old for old, _ in pairs("process.uptime_s")), default=0)
        taken_s = max(old for old, _ in starts_s) + uptime_s
        changed = any(abs(new - old) > _START_JITTER_S for old, new in starts_s)
        return changed, min(new_s) if new_s and min(new_s) >= taken_s - _START_JITTER_S else None
    if uptimes_s := pairs("process.uptime_s") + pairs(engine.metric("db.uptime_s")):
        # A restart can hide behind larger values: then the new uptime is shorter than the load alone.
        return any(new < old or old < new < elapsed_s - SLACK_S for old, new in uptimes_s), None
    pods = [{dict(labels).get("pod") for labels in values_of(side, "process.restarts")} for side in (before, after)]
    counted = any(new != old for old, new in pairs("process.restarts")) or bool(pods[0] - pods[1] and pods[1] - pods[0])
    return counted or any(new < old for old, new in pairs("pool.hold_count")), None


def _restarts_on(series: Series, session: Session) -> Iterator[Fault]:
    (start, uptime), who = map(session.engine.metric, _DATABASE_CLOCKS), _who_restarted(session.engine)
    if series.metric not in ("process.start_s", "process.restarts", start, uptime, "pool.hold_count"):
        return
    if series.metric == "process.start_s" and not _serves_the_load(series.labels, session):
        return
    if series.metric == "pool.hold_count" and all(pool_key(series.labels) not in run.pool_keys for run in session.runs):
        return
    what = who["status" if series.metric in (start, uptime) else "scrape"]
    for (old_s, old), (new_s, new) in pairwise(series.between(series.times_s[0], series.times_s[-1])):
        if series.metric in ("process.start_s", start):
            if new - old > _START_JITTER_S and not session.zoneless:
                yield Fault("restart", what, new, new, None, (series.source,))
        elif series.metric == "process.restarts":
            if new > old:
                yield Fault("restart", who["restarts"], old_s, new_s, None, (series.source,))
        elif new < old:
            # A point repeats a scrape that may be a step old.
            yield Fault("restart", what, old_s - (series.step_s or 0), new_s, None, (series.source,))


def _serves_the_load(labels: Labels, session: Session) -> bool:
    """Exporters have start times too. Where some instances have a pool, only those count."""
    pooled = {instance_of(series.labels) for series in session.series if series.metric.startswith("pool.")} - {()}
    return not pooled or instance_of(labels) in pooled


def _bystanders(session: Session) -> Callable[[Series], bool]:
    """The test for a restart count of a pod that is not the database's, nor like one that reports a pool."""
    pooled = {_deployment(series.labels) for series in session.series if series.metric.startswith("pool.")} - {""}

    def is_bystander(series: Series) -> bool:
        if series.metric != "process.restarts" or not (pooled and (name := _deployment(series.labels))):
            return False
        return name not in pooled and not re.search(rf"(?i){session.engine.volume}|\bdb\b|database", name)

    return is_bystander


def _deployment(labels: Labels) -> str:
    """`shop-6d9f7c5b8-abcde` and `shop-0` are both pods of `shop`."""
    return re.sub(r"-([0-9a-z]{6,10}-[0-9a-z]{5}|\d+)$", "", pod_of(labels))


def _replaced(session: Session) -> Iterator[Fault]:
    """A pool's series that ends about when another begins: a new pod is a new series, and no second replica."""
    keys = {key for run in session.runs for key in run.pool_keys}
    pools = [
        series for series in session.series if series.metric.startswith("pool.") and pool_key(series.labels) in keys
    ]
    for old, new in permutations((series for series in pools if series.step_s and process_of(series.labels)), 2):
        if (old.metric, old.source) != (new.metric, new.source) or not (step_s := old.step_s):
            continue
        left_s, came_s = old.times_s[-1], new.times_s[0]
        follows = old.times_s[0] + step_s < came_s and left_s + step_s < new.times_s[-1]
        if follows and abs(came_s - left_s) <= _ROLLOUT_S:
            at_s = min(left_s, came_s - step_s)
            what = f"{process_of(old.labels)} was replaced by {process_of(new.labels)}"
            yield Fault("restart", f"the instance {what}", at_s, at_s + step_s, None, (old.source,))


def _has_room(volume: Volume) -> bool:
    """Whether every reading, closing ones included, is well short of the volume's size."""
    used = [value for use in volume.use.values() for value in use.readings_bytes]
    closed = any(use.after_bytes is not None for use in volume.use.values())
    return bool(volume.usable_bytes and closed and max(used) < _ROOMY * volume.usable_bytes)


def _logged(session: Session, kind: Literal["disk_full", "table_full"]) -> list[Fault]:
    what = "the disk was full" if kind == "disk_full" else "a table was full"
    logged = sorted((e.time_s, e.source) for e in session.events if e.kind == kind and e.time_s is not None)
    return [Fault("disk_full", what, at_s, at_s, None, (source,)) for at_s, source in logged]


def _disk_full(session: Session, volume: Volume) -> Iterator[Fault]:
    """From the error log, else from a series that levels off at the usable size, else from df."""
    moments = _logged(session, "disk_full") or ([] if _has_room(volume) else _logged(session, "table_full"))
    if volume.usable_bytes and not moments:
        moments = [moment for series in volume.series for moment in _full_on(series, volume.usable_bytes)]
    shown = list(_full_in_df(session.runs, volume))
    # A moment could be in any run that has no clock. df says in which.
    if not moments or (shown and not any(run.load_span_s for run in session.runs)):
        yield from shown
        return
    yield moments[0]
    for run in (run for run in session.runs if run.load_span_s and moments[0].place(run) != "inside"):
        yield from [moment for moment in moments[1:] if moment.place(run) == "inside"][:1]


def _full_on(series: Series, usable_bytes: float) -> Iterator[Fault]:
    """Each point at which it is full and stays so. It may have filled at any time since a point at which it was not."""
    points = series.between(series.times_s[0], series.times_s[-1])
    is_full = [FULL <= value / usable_bytes <= 2 - FULL for _, value in points]
    for at, (time_s, _) in enumerate(points):
        if all(is_full[at : at + 2]):
            earliest_s = points[at - 1][0] if at and not is_full[at - 1] else time_s
            yield Fault("disk_full", "the disk was full", earliest_s, time_s, None, (series.source,))


def _full_in_df(runs: Sequence[Run], volume: Volume) -> Iterator[Fault]:
    what = "the closing df shows the disk full"
    for run in runs:
        df = run.pair("df")
        if df.after and df_bytes(df.after, "disk.available_bytes", volume.name) == 0:
            yield Fault("disk_full", what, df.before.time_s if df.before else None, df.after.time_s, run.id, df.sources)
