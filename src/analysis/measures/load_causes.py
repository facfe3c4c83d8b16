"""Why a rule on a run's load held, broke or cannot be judged. `sections/load/reasons.py` words each one."""

from typing import Literal, NamedTuple

from analysis.gap import Gap
from analysis.measures.failures import Failures
from analysis.measures.faults import Fault
from analysis.measures.thresholds import JudgedThreshold
from analysis.noun import Noun
from analysis.readers.generators.report import Ending


class Faulted(NamedTuple):
    fault: Fault
    surely_inside: bool


class Dropped(NamedTuple):
    iterations: float
    planned: float
    share: float


class Completed(NamedTuple):
    """The generator counts no drops, so only the plan shows that the load ran."""

    iterations: float
    planned: float


class Finished(NamedTuple):
    """It ran to its end, with no plan to fall short of. `users` is set for looping users."""

    count: float  # type: ignore[assignment]
    unit: Noun
    users: float | None


class Unfinished(NamedTuple):
    share: float
    planned: float


class Aborted(NamedTuple):
    ending: Ending


class EndedEarly(NamedTuple):
    tool: str
    ran_s: float
    planned_s: float


class Rejected(NamedTuple):
    share: float
    guessed_counter: str = ""


class CheckFailed(NamedTuple):
    """One check that failed most times."""

    name: str
    failed: float
    total: float


class Uncorroborated(NamedTuple):
    """A counter that was only guessed falls short of the iterations, and no failure bears that out."""

    metric: str
    share: float


class JudgedObjective(NamedTuple):
    """One of the manifest's limits on latency."""

    percentile: float
    limit_ms: float
    observed_ms: float | None
    met: bool | None


class Overcounted(NamedTuple):
    """The counter of what was accepted exceeds the iterations."""

    metric: str


class NeverCounted(NamedTuple):
    """The run lacks a counter that was only guessed to tell what was accepted."""

    metric: str


class Unreadable(NamedTuple):
    metric: str


class LeftToThreshold(NamedTuple):
    """More failed or were rejected than the rules allow, but a threshold on that very figure decides."""

    threshold: JudgedThreshold
    share: float


StoppedShort = Unfinished | Aborted | EndedEarly | Literal["interrupted"]
Unjudged = Gap | Literal["no_iteration", "samples_cut_short"]
Doubt = Uncorroborated | Overcounted | NeverCounted | Unreadable
Rejection = Rejected | Failures | CheckFailed | LeftToThreshold | Doubt
Ran = Dropped | Completed | Finished
Cause = Faulted | Ran | StoppedShort | Unjudged | Rejection | JudgedThreshold | JudgedObjective | Ending
