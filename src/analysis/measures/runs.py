"""Every run with its figures: all that the chapters reason from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from itertools import chain
from typing import Any, TypeVar

from analysis.measures.agreement.law import Check, Figures
from analysis.measures.agreement.laws import agreed, screened
from analysis.measures.counters import RunCounters, born_in_export, measure_counters
from analysis.measures.database import RunDatabase, measure_database
from analysis.measures.disk import RunDisk, measure_growth
from analysis.measures.drain import Sampled, queues_of
from analysis.measures.faults import Fault, find_faults
from analysis.measures.gauges import RunSaturation, measure_gauges
from analysis.measures.load import RunLoad, judge_runs
from analysis.measures.pool import RunPool, measure_pool
from analysis.measures.queues import RunDrain, slowest_drain
from analysis.measures.requests import RunRequests, measure_requests
from analysis.measures.volume import Volume, read_volume
from analysis.measures.warmth import Warmth, warmth_of_runs
from analysis.measures.workload import Workload
from analysis.noun import Noun
from analysis.session.model import Run, Session

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class MeasuredRun:
    """One run's evidence, and what each measure made of it."""

    evidence: Run
    load: RunLoad
    pool: RunPool
    warmth: Warmth
    disk: RunDisk
    database: RunDatabase
    counters: RunCounters
    saturation: RunSaturation
    queues: Sampled
    drain: RunDrain
    requests: RunRequests

    @property
    def id(self) -> str:
        return self.evidence.id

    @property
    def workload(self) -> Workload:
        return self.load.workload

    @property
    def script(self) -> str:
        """Equal for the runs of one script, and only those may be pooled."""
        return self.evidence.script

    @property
    def warm(self) -> bool:
        return self.warmth in ("warm", "taken as warm")

    @property
    def sound(self) -> bool:
        """Whether it speaks for the system: it was warm, and met no fault of the environment."""
        return self.warm and not self.load.faults


@dataclass(frozen=True, eq=False)
class Measurements:
    """A session's runs, in the order in which they ran, and what was measured of the session as a whole."""

    session: Session
    faults: tuple[Fault, ...]
    volume: Volume
    runs: tuple[MeasuredRun, ...]
    checks: tuple[Check, ...]
    """Every law of agreement, applied to every run."""
    worked_out: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def unit(self) -> Noun:
        """The word for one unit of load: `order`, `iteration`, `request`, or the manifest's."""
        return self.session.unit


def measure(session: Session) -> Measurements:
    """Every run's figures."""
    session, screenings = screened(session)
    volume = read_volume(session)
    faults, dismissed = find_faults(session, volume)
    loads = judge_runs(session, faults)
    cases = (
        Figures(session, run, load, *measure_pool(run, load, faults, {}), disk, volume, dismissed)
        for run, load, disk in zip(session.runs, loads, measure_growth(session, loads, volume, faults), strict=True)
    )
    pools, disks, checks = zip(*(agreed(case, faults, screenings) for case in cases), strict=True)
    warmths = warmth_of_runs(session, loads, pools, faults)
    born = set(born_in_export(session))
    runs = []
    for run, load, pool, warmth, disk in zip(session.runs, loads, pools, warmths, disks, strict=True):
        requests = measure_requests(run)
        database, counters = measure_database(run, load, faults, requests), measure_counters(run, load, faults, born)
        saturation, queues = measure_gauges(session, run, pool, faults), queues_of(run)
        drain = slowest_drain(run, queues)
        runs.append(MeasuredRun(run, load, pool, warmth, disk, database, counters, saturation, queues, drain, requests))
    return Measurements(session, faults, volume, tuple(runs), tuple(chain(*checks)))


def once(work_out: Callable[[Measurements], _Result]) -> Callable[[Measurements], _Result]:
    """`work_out`, with its result kept on the measurements, so that chapters may build on each other's figures."""
    key = f"{work_out.__module__}.{work_out.__name__}"

    @wraps(work_out)
    def remembered(measured: Measurements) -> _Result:
        if key not in measured.worked_out:
            measured.worked_out[key] = work_out(measured)
        result: _Result = measured.worked_out[key]
        return result

    return remembered
