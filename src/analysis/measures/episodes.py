"""A run's episodes, from the course that is already at hand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np

from analysis.formulas.episodes import Signals, Span, Values, episodes, is_near
from analysis.formulas.slowdown import STEADY
from analysis.measures.run_series import Moved
from analysis.measures.runs import MeasuredRun
from analysis.store.raw.course import Course, Stretch, joined

_SLOW_REQUESTS = 3
"""A second's tail is its p95, or a lower percentile if fewer than this many requests would lie beyond that."""
_LEVEL_SHARE, _LEVEL_BAND, _LEVEL_SCATTERS = 0.8, 0.1, 3
"""A run has one load if it spends four fifths of its time within a tenth of its top, or within arrivals' scatter."""


class Rise(NamedTuple):
    """The statistic that shows an episode's latency best."""

    statistic: str
    usual_ms: float
    during_ms: float


@dataclass(frozen=True)
class Episode:
    """A stretch in which latency or errors left their usual band. Times count from the start of the load."""

    from_s: float
    to_s: float
    during: Stretch
    usual: Stretch
    """The rest of the run at that load."""
    is_slow: bool
    is_failing: bool
    frozen_s: float
    """The longest time for which requests were under way and none finished."""
    has_ended: bool
    moved: tuple[Moved, ...] = ()
    """The best first, and those that only restate the symptom last."""

    @property
    def p95_ms(self) -> float | None:
        return self.during.latency.p95_ms

    @property
    def usual_p95_ms(self) -> float | None:
        return self.usual.latency.p95_ms

    @property
    def failed_share(self) -> float | None:
        return self.during.failed_share

    @property
    def usual_failed_share(self) -> float | None:
        return self.usual.failed_share

    @property
    def rise(self) -> Rise | None:
        """The p95 if it doubled. A slow endpoint can hide an episode from it, and a few frozen users can too."""
        return next((rise for rise in self._rises if rise.during_ms >= 2 * rise.usual_ms), None)

    @property
    def is_as_usual(self) -> bool:
        """Whether its requests, taken together, were no slower. A mix of quick and slow ones scatters seconds."""
        return bool(self._rises) and all(rise.during_ms <= STEADY * rise.usual_ms for rise in self._rises)

    @property
    def _rises(self) -> list[Rise]:
        usual, during = self.usual.latency, self.during.latency
        pairs = {
            "p95": (usual.p95_ms, during.p95_ms),
            "the median": (usual.median_ms, during.median_ms),
            "the mean": (usual.mean_ms, during.mean_ms),
        }
        return [Rise(name, before, then) for name, (before, then) in pairs.items() if before and then]

    @property
    def is_freeze(self) -> bool:
        """Nothing finished for a third of it or more. The rest is the time that the queue took to build and clear."""
        return 3 * self.frozen_s >= self.to_s - self.from_s

    @property
    def leads(self) -> list[Moved]:
        """What moved with it, and does not just restate it."""
        return [moved for moved in self.moved if not moved.is_symptom]

    @property
    def gravity(self) -> tuple[float, float]:
        """For ordering: failures first, and then the time for which latency was how high."""
        length_s = self.to_s - self.from_s
        failing_s = (self.failed_share or 0) * length_s if self.is_failing else 0
        return failing_s + self.frozen_s, length_s * (self.p95_ms or 0)


def signals_of(run: MeasuredRun, course: Course) -> Signals:
    """The load window's steps as arrays."""
    steps = [step for step in course.steps if step.to_s <= course.load_s + 0.01] or course.steps
    done = _values(step.requests or step.iterations for step in steps)
    if any(step.latency.max_ms is not None for step in steps):
        percent = max(50, 100 * (1 - _SLOW_REQUESTS / max(1, median(done))))
        typical_ms = _values(step.latency.median_ms for step in steps)
        tail_ms = _values(step.latency.p95_ms if percent >= 95 else step.percentile_ms(percent) for step in steps)
        longest_ms = _values(step.latency.max_ms for step in steps)
    else:
        # Running totals give each second's own mean. By Little's law, it tells how long each user waited.
        typical_ms = tail_ms = _values(step.latency.mean_ms or step.iteration_ms for step in steps)
        longest_ms = typical_ms * done / np.fmax(1, _values(step.users for step in steps))
    failed, dropped = _values(step.failed for step in steps), _values(step.dropped for step in steps)
    return Signals(course.step_s, _load(run, steps), done, failed, dropped, typical_ms, tail_ms, longest_ms)


def episodes_in(course: Course, signals: Signals) -> tuple[Episode, ...]:
    """In the order in which they happened."""
    spans = episodes(signals)
    calm = np.ones(len(signals.load), bool)
    for span in spans:
        calm[span.start : span.end] = False

    @cache
    def usual_at(load: float) -> Stretch:
        steps = [course.steps[at] for at in np.flatnonzero(calm & is_near(signals.load, load))]
        return joined(steps) if steps else Stretch(0, 0)

    def episode(span: Span) -> Episode:
        during = joined(course.steps[span.start : span.end])
        return Episode(
            from_s=during.from_s,
            to_s=during.to_s,
            during=during,
            usual=usual_at(float(np.median(signals.load[span.start : span.end]))),
            is_slow=span.is_slow,
            is_failing=span.is_failing,
            frozen_s=span.silent_steps * course.step_s,
            has_ended=span.end < len(calm),
        )

    return tuple(own for own in map(episode, spans) if own.is_failing or own.frozen_s or not own.is_as_usual)


def _load(run: MeasuredRun, steps: Sequence[Stretch]) -> Values:
    """Looping users, or else arrivals with their scatter smoothed. It is constant where the run tried one load."""
    users = _values(step.users for step in steps)
    counted = np.flatnonzero(np.isfinite(users))
    # A fixed crowd starts less as the system gets slower, which is no fall in load.
    is_crowd = not run.workload.model and len(crowd := set(users[counted][1:-1])) == 1 and min(crowd) > 1
    if (run.workload.model == "closed" or is_crowd) and len(counted):
        load, scatter = _values(np.interp(range(len(steps)), counted, users[counted])), 0.0
    else:
        offered = [step.offered_per_s for step in steps]
        load = _values(median(offered[max(0, at - 2) : at + 3]) for at in range(len(offered)))
        scatter = float(np.mean(abs(load - offered)))
    is_set = bool(run.evidence.rate_per_s) and not run.evidence.ramps
    at_top = load >= (1 - _LEVEL_BAND) * load.max() - _LEVEL_SCATTERS * scatter
    return np.ones(len(steps)) if is_set or at_top.mean() >= _LEVEL_SHARE else load


def _values(values: Iterable[float | None]) -> Values:
    return np.array(list(values), float)
