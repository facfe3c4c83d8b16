"""Every run with its figures: all that the chapters reason from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar

from analysis.measures.agreement.law import Check
from analysis.measures.counters import RunCounters
from analysis.measures.database import RunDatabase
from analysis.measures.disk import RunDisk
from analysis.measures.drain import Sampled
from analysis.measures.faults import Fault
from analysis.measures.gauges import RunSaturation
from analysis.measures.load import RunLoad
from analysis.measures.pool import RunPool
from analysis.measures.queues import RunDrain
from analysis.measures.requests import RunRequests
from analysis.measures.volume import Volume
from analysis.measures.workload import Workload
from analysis.noun import Noun
from analysis.session.model import Run, Session

_Result = TypeVar("_Result")
Warmth = Literal["cold", "probably cold", "taken as warm", "warm"]
Level = str | float


class Configuration(NamedTuple):
    """One script with one level of each setting. Only what differs within the session is named."""

    settings: tuple[tuple[str, Level | None], ...] = ()

    def __str__(self) -> str:
        return " ".join(f"{name}={level}" for name, level in self.settings if level is not None) or "default"


@dataclass(frozen=True, eq=False)
class MeasuredRun:
    """One run's evidence, and what each measure made of it."""

    evidence: Run
    load: RunLoad
    pool: RunPool
    disk: RunDisk
    database: RunDatabase
    counters: RunCounters
    saturation: RunSaturation
    queues: Sampled
    drain: RunDrain
    requests: RunRequests
    configuration: Configuration = field(default_factory=Configuration)
    load_level: int = 0
    """Equal for the runs of one script at one load. `measures.alike` sets both."""
    warmth: Warmth = "taken as warm"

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

    def repeats(self, other: "MeasuredRun") -> bool:
        """Whether both put one load on one configuration, so that their figures may be pooled."""
        return (self.configuration, self.load_level) == (other.configuration, other.load_level)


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
