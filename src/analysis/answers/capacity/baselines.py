"""What a ladder's own lighter steps lead one to expect, for judging it where nobody set a limit."""

from collections.abc import Sequence
from statistics import fmean, median

from analysis.formulas.slowdown import GROWN, STEADY
from analysis.measures.steps import Step, by_load
from analysis.session.manifest.keys import DEFAULT_MAX_FAILED

FOLLOWS = 1 / STEADY
"""Throughput follows the users while each completes this share of what each did under lighter load."""
KEEPS_UP = 0.95
"""Of the arrivals in a stage or a slice. A little less is lost at its two ends."""
_QUEUED_SHARE = 0.25
"""Of the time that arrivals lasted. The median request waits so long where half as much again arrives as is served."""
_MOST_BACKGROUND = 0.25
"""Where more than this fails at every load, nobody would say that any load held."""
_RAMP_PARTS = 3
"""A slice has too few requests to show a small share of failures, so a ramp is taken in thirds."""


def background_failures(steps: Sequence[Step]) -> float:
    """The share of requests that fail at any load, or 0 unless two loads show it and it is small."""
    counted = [step for step in steps if step.failed_share is not None]
    slices = [step for step in counted if step.kind == "slice" and not step.leads_in]
    size = max(1, len(slices) // _RAMP_PARTS)
    parts = by_load(step for step in counted if step.kind != "slice")
    parts += [slices[first : first + size] for first in range(0, len(slices) - size + 1, size)]
    shares = [fmean(step.failed_share for step in part if step.failed_share is not None) for part in parts]
    lowest, next_lowest = sorted(shares)[:2] if len(shares) > 1 else (0, 0)
    # A share that only ever grows with the load may be the load's doing from the lightest on.
    return lowest if next_lowest <= STEADY * lowest + DEFAULT_MAX_FAILED and lowest <= _MOST_BACKGROUND else 0.0


def followed_share(step: Step, steps: Sequence[Step]) -> tuple[float | None, bool | None]:
    """What each looping user completed, as a share of the usual under lighter load, and whether that is enough.

    Ten users complete 10 a second and forty complete 20: each gets half as much done. Only a longer wait puts that
    down to the system, since users who join late or a busy generator lower throughput too.
    """
    usual: list[Step] = []
    for lighter in steps:
        is_lighter = lighter.load < step.load and not lighter.same_load(step)
        if is_lighter and _per_user(lighter) and (not usual or _is_usual(lighter, usual)):
            usual.append(lighter)
    if not usual:
        return None, True
    if not _per_user(step):
        return None, None
    # Each may follow the ones before it while all drift down together, so the lighter half is the yardstick.
    usual = usual[: (len(usual) + 1) // 2]
    measured = _measured(step, usual)
    if measured >= FOLLOWS:
        return measured, True
    return measured, False if _waited(step, usual) else step.averaged or None


def _is_usual(step: Step, usual: Sequence[Step]) -> bool:
    """A ramp's first slice is swollen by each new user's first request, so those after it need only not have waited."""
    return _measured(step, usual) >= FOLLOWS or (step.kind == "slice" and not _waited(step, usual))


def _waited(step: Step, usual: Sequence[Step]) -> bool:
    """Whether longer waits explain half of what each user lost, as they may where they are unknown."""
    by_waiting = _by_waiting(step, usual)
    return by_waiting is None or by_waiting <= (1 + _measured(step, usual)) / 2


def completed_share(step: Step, steps: Sequence[Step]) -> tuple[float | None, bool]:
    """Of the arrivals in part of a run, the share that finished in it, and whether the system kept up.

    A generator with users to spare drops nothing, and the load that is not carried queues instead. In a ramp, some of
    the work is always under way, so only a slowdown shows that it is a queue.
    """
    if not step.stretch:
        return _carried_share(step, steps)
    if not step.stretch.started:
        return None, True
    share = step.stretch.iterations / step.stretch.started
    lighter_ms = [other.mean_ms for other in steps if other.load < step.load and other.mean_ms]
    has_slowed = bool(lighter_ms and step.mean_ms and step.mean_ms >= GROWN * min(lighter_ms))
    return share, share >= KEEPS_UP or not has_slowed


def _carried_share(step: Step, steps: Sequence[Step]) -> tuple[float | None, bool]:
    """The same of a whole run. One timeout at its end lowers its throughput too, but only a queue slows the median."""
    if not (step.iterations_per_s and step.of.evidence.rate_per_s):
        return None, True
    share, median_ms = step.iterations_per_s / step.load, step.latency.median_ms
    lighter_ms = [other.latency.median_ms for other in steps if other.load < step.load and other.latency.median_ms]
    has_slowed = bool(lighter_ms and median_ms and median_ms >= GROWN * min(lighter_ms))
    return share, share >= KEEPS_UP or not (has_slowed or _queued_by_itself(step))


def _queued_by_itself(step: Step) -> bool:
    """Whether the median request waited far longer than the quickest, and for much of the time that arrivals lasted."""
    latency, count = step.latency, step.of.requests.count
    if not (latency.median_ms and latency.min_ms and count):
        return False
    return latency.median_ms >= max(GROWN * latency.min_ms, _QUEUED_SHARE * 1000 * count / step.load)


def _per_user(step: Step) -> float | None:
    """Requests a second. A summary's mean number of users stands in for its peak, where it is known."""
    report = step.of.evidence.report
    users = report.busy_users if report and step.averaged else step.load
    rate_per_s = step.requests_per_s or step.iterations_per_s
    return rate_per_s / users if rate_per_s and users else None


def _usual_per_user(usual: Sequence[Step]) -> float:
    return median(filter(None, map(_per_user, usual)))


def _measured(step: Step, usual: Sequence[Step]) -> float:
    per_user = _per_user(step)
    return per_user / _usual_per_user(usual) if per_user else 0.0


def _by_waiting(step: Step, usual: Sequence[Step]) -> float | None:
    """The share that the growth of latency alone would leave, by Little's law."""
    before_ms = [lighter.mean_ms for lighter in usual if lighter.mean_ms is not None]
    if step.mean_ms is None or not before_ms or not step.requests_per_s:
        return None
    round_ms = 1000 / _usual_per_user(usual)
    return round_ms / (round_ms + max(0, step.mean_ms - median(before_ms)))
