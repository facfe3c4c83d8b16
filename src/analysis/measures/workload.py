"""The load that a run was offered: a set rate, or a number of looping users."""

from dataclasses import dataclass
from math import isclose
from typing import Literal

from analysis.session.model import Run

_SAME_RATE, _SAME_ESTIMATE = 0.01, 0.03
"""A stated rate differs from its like only by rounding. One worked out from counts also varies with the run's end."""
_SLOW_ENDING = 0.35  # what an overloaded run's last iterations may add to its length


@dataclass(frozen=True)
class Workload:
    """What is unknown is None. Only an open run has a rate, and a ramp's is its mean."""

    tool: str | None
    model: Literal["open", "closed"] | None
    users: float | None
    """At the peak."""
    rate_per_s: float | None
    estimated: bool
    """The rate, or that the users looped, was worked out from the counts: no banner or manifest states it."""
    script: str
    offered: float | None
    """The iterations that finished or were dropped."""
    offered_per_s: float | None

    @property
    def amount(self) -> float | None:
        """Its looping users, or else the iterations that it offered a second."""
        return self.users if self.model == "closed" else self.rate_per_s or self.offered_per_s

    def same_load(self, other: "Workload") -> bool:
        """Whether both are of one script, and nothing shows another rate or number of users."""
        if self.script != other.script or {self.model, other.model} == {"open", "closed"}:
            return False
        if "closed" in (self.model, other.model):
            return _near(self.users, other.users, _SAME_ESTIMATE)
        rates = [side.rate_per_s or side.offered_per_s for side in (self, other)]
        if all(side.rate_per_s and not side.estimated for side in (self, other)):
            return _near(rates[0], rates[1], _SAME_RATE)
        as_many = _near(self.offered, other.offered, _SAME_RATE)
        return _near(rates[0], rates[1], _SLOW_ENDING if as_many else _SAME_ESTIMATE) if all(rates) else as_many

    def at_least(self, other: "Workload") -> bool:
        """Whether it is the other's load, or a heavier one of the same script."""
        ours, theirs = (side.users if side.model == "closed" else side.rate_per_s for side in (self, other))
        is_comparable = (self.script, self.model) == (other.script, other.model)
        return self.same_load(other) or bool(is_comparable and ours and theirs and ours > theirs)


def workload_of(run: Run, offered: float | None) -> Workload:
    """The run's workload. With no stated rate, an open run's is (iterations + dropped) ÷ its duration."""
    report = run.report
    offered_per_s = offered / run.window.length_s if offered and run.window else None
    rate_per_s = (run.rate_per_s or offered_per_s) if run.is_open else None
    users = report.users.peak if report else None
    if report and run.is_closed:
        users = users or report.plan.max_users  # a run of under a second has no sample of its users
    return Workload(
        tool=report.tool if report else None,
        model="open" if run.is_open else "closed" if run.is_closed else None,
        users=users or None,
        rate_per_s=rate_per_s,
        estimated=not run.rate_per_s and bool(rate_per_s or run.inferred_workload),
        script=run.script,
        offered=offered,
        offered_per_s=offered_per_s,
    )


def _near(one: float | None, other: float | None, tolerance: float) -> bool:
    return one is None or other is None or isclose(one, other, rel_tol=tolerance)
