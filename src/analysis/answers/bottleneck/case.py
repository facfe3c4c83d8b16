"""A step that broke beside a lighter one, and what grew between them. None is unmeasured, and never zero."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from analysis.formulas.slowdown import MATERIAL
from analysis.measures.resources.resource import IN_DATABASE, Name, Resource
from analysis.measures.resources.usage import Usage

MOST = 0.5
"""A part that explains half of a time leaves no other that explains more."""
QUEUEING = 0.75
"""From here on, a standing queue is the resource's own and no passing burst."""
_LIGHTER = 0.8
"""A step that used this much less of a resource had room in it."""
_STANDING_QUEUE = 1
"""Requests that wait on average, so that one nearly always does."""


@dataclass(frozen=True)
class Case:
    """A step that broke, with what it can be held against."""

    heavy: Usage
    light: Usage | None
    whole: Usage
    """Where the database was measured: the step, or the run of which it is a stage."""
    dropped: bool
    slow: bool
    """It dropped load or missed a limit on latency. Otherwise only failures broke it."""
    sent_all: bool = False
    """Its generator counted no drop, so if it fell behind, it was not for want of users."""

    @property
    def resources(self) -> dict[Name, Resource]:
        """All that were measured under the heavy load."""
        return {**self.whole.resources, **self.heavy.resources}

    def where(self, name: Name) -> Usage:
        """Where a resource is measured under the heavy load."""
        return self.whole if name in IN_DATABASE else self.heavy

    def ms(self, name: Name) -> float | None:
        return self.where(name).ms(name)

    def extra_ms(self, name: Name) -> float | None:
        """How much longer than under light load an iteration spent in it, at least."""
        before_ms = self.light.ms(name) if self.light else None
        if before_ms is None and name in IN_DATABASE:
            # Any wait for a lock is queueing. Another part cannot have been longer than the whole hold.
            before_ms = 0 if name == "database_locks" else self.light.hold_ms if self.light else None
        return extra(self.ms(name), before_ms)

    def factor(self, name: Name) -> float | None:
        now_ms, extra_ms = self.ms(name), self.extra_ms(name)
        return None if now_ms is None or extra_ms is None else factor(now_ms, now_ms - extra_ms)

    def is_rough(self, name: Name) -> bool:
        if name in IN_DATABASE:
            return self.whole.resources[name].rough
        return any(step.resources[name].rough for step in (self.heavy, self.light) if step and name in step.resources)

    def was_free(self, name: Name) -> bool:
        """Whether the lighter step used clearly less of it."""
        if not self.light:
            return False
        before, now = self.light.utilisation(name), self.heavy.utilisation(name)
        if before is None:  # its size showed only once it was full
            before, now = self.light.in_use(name), self.heavy.in_use(name)
        return now is not None and reaches(_LIGHTER * now, before)

    def is_queued_for(self, name: Name) -> bool:
        """A size that was inferred from a queue counts only if that queue grew: a slow network makes one too."""
        if not is_queued_for(self.heavy, name):
            return False
        outside_ms = self.growth_ms(lambda step: step.outside_ms)
        return not self.heavy.resources[name].is_inferred or reaches(outside_ms, self.material_ms)

    def growth_ms(self, time_ms: Callable[[Usage], float | None]) -> float | None:
        """How much a time grew. With no lighter step, all of it is to be explained."""
        return extra(time_ms(self.heavy), time_ms(self.light)) if self.light else time_ms(self.heavy)

    @property
    def material_ms(self) -> float:
        """The least growth that matters."""
        usual_ms = (self.light or self.heavy).service_ms
        return MATERIAL * usual_ms if usual_ms else 0

    @property
    def rest_grew_ms(self) -> float | None:
        """How much longer the service took outside its timers: 0 if not enough to matter.

        It is unknown without the service's own timer, since any cause lengthens the wait for a thread.
        """
        if not (self.light and self.light.server_ms and self.heavy.server_ms):
            return None
        rest_ms = self.growth_ms(lambda step: step.rest_ms)
        return rest_ms if reaches(rest_ms, self.material_ms) else 0

    @property
    def database_extras_ms(self) -> dict[Name, float]:
        """The parts of the database that grew."""
        return {name: ms for name in IN_DATABASE if (ms := self.extra_ms(name)) and ms > 0}

    @property
    def hold_before_ms(self) -> float | None:
        """The lighter step's hold. Samples of a quiet pool miss much, so from them it is the most it can be."""
        if not self.light or self.light.most_hold_ms is None or self.heavy.hold_ms is None:
            return self.light.hold_ms if self.light else None
        return max(0, min(self.light.most_hold_ms, self.heavy.hold_ms - sum(self.database_extras_ms.values())))


def reaches(value: float | None, threshold: float | None) -> bool:
    """Whether it is known to be at least that. What was not measured reaches nothing, and clears nothing either."""
    return value is not None and threshold is not None and value >= threshold


def has_queue(usage: Usage, name: Name) -> bool:
    return name in usage.resources and reaches(usage.resources[name].waiting, _STANDING_QUEUE)


def is_queued_for(usage: Usage, name: Name) -> bool:
    """Whether it was full, or nearly so with a standing queue."""
    return usage.is_full(name) or (has_queue(usage, name) and reaches(usage.utilisation(name), QUEUEING))


def is_most(part_ms: float | None, whole_ms: float | None) -> bool:
    return whole_ms is not None and whole_ms > 0 and reaches(part_ms, MOST * whole_ms)


def extra(now_ms: float | None, before_ms: float | None) -> float | None:
    return None if now_ms is None or before_ms is None else now_ms - before_ms


def factor(now_ms: float | None, before_ms: float | None) -> float | None:
    if now_ms is None or before_ms is None:
        return None
    return now_ms / before_ms if before_ms > 0 else inf if now_ms > 0 else 1
