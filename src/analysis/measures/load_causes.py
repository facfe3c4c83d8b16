"""Why a rule on a run's load held, broke or cannot be judged.

A cause that is only ever quoted is a clause, as the reason of a `Gap` is. Those that are reasoned about are records.
"""

from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.failures import Failures
from analysis.measures.thresholds import JudgedThreshold


class Rejected(NamedTuple):
    share: float
    guessed_counter: str = ""


class CheckFailed(NamedTuple):
    """One check that failed most times."""

    name: str
    failed: float
    total: float


class LeftToThreshold(NamedTuple):
    """More failed or were rejected than the rules allow, but a threshold on that very figure decides."""

    threshold: JudgedThreshold
    share: float


Cause = str | Gap | Rejected | Failures | CheckFailed | LeftToThreshold | JudgedThreshold
