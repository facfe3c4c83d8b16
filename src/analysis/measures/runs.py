"""Every run with its figures: all that the chapters reason from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar

from analysis.formulas.path_columns import Level, spelled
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
from analysis.session.manifest.keys import FactorRole
from analysis.session.model import Run, Session

_Result = TypeVar("_Result")
Warmth = Literal["cold", "probably cold", "taken as warm", "warm"]
_LEAST_SPREAD = 1.02
"""Nobody tries sizes that lie closer together than this."""
_NUMBERED_NAMES = re.compile(r"(?i)v|ver|version|variante?|test|exp|experiment|case|scenario|config|session|option")


class Factor(NamedTuple):
    """Something that differs between runs."""

    name: str
    role: FactorRole
    levels: Mapping[str, Level]
    """By run. A run whose name could not be read has none."""
    resource: str | None = None
    """The resource whose size it is, where it is nothing else."""
    along: tuple[str, ...] = ()
    """Other settings that always changed with it, so that their effects cannot be told apart."""
    is_condition: bool = False
    """It is something that the system meets, such as a delay, and not a choice. Choices are ranked at each level."""

    @property
    def distinct(self) -> list[Level]:
        """Its levels in order, numbers before words."""
        return sorted(set(self.levels.values()), key=lambda level: (isinstance(level, str), level))

    @property
    def is_numeric(self) -> bool:
        """Whether its levels are amounts. The numbers of `variant_1` and `variant_2` are only names, as ports are."""
        amounts = [level for level in self.levels.values() if isinstance(level, float)]
        if _NUMBERED_NAMES.fullmatch(self.name) or len(amounts) < len(self.levels):
            return False
        return len(set(amounts)) < 2 or max(amounts) > _LEAST_SPREAD * min(amounts)


class Configuration(NamedTuple):
    """One script with one level of each setting. As text it is its id, such as `pool=8`."""

    script: str = ""
    settings: tuple[tuple[str, Level | None], ...] = ()
    has_scripts: bool = False
    """The session has other scripts too."""

    @property
    def is_stray(self) -> bool:
        """Whether it lacks a level, as a trial run beside a sweep does."""
        return any(level is None for _, level in self.settings)

    def __str__(self) -> str:
        levels = [
            level if isinstance(level, str) and name.startswith("variant") else f"{name}={spelled(level)}"
            for name, level in self.settings
            if level is not None
        ]
        return " ".join([f"{self.script}:", *levels] if self.has_scripts else levels).removesuffix(":") or "default"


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
    factors: tuple[Factor, ...]
    baseline: Configuration
    """The configuration whose capacity and bottleneck are the session's."""
    worked_out: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def unit(self) -> Noun:
        """The word for one unit of load: `order`, `iteration`, `request`, or the manifest's."""
        return self.session.unit

    def levels_in(self, run: MeasuredRun) -> dict[str, Level]:
        """The run's level of each factor that it has one of."""
        return {factor.name: factor.levels[run.id] for factor in self.factors if run.id in factor.levels}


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
