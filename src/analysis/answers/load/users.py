"""What a run's users did: whether looping ones add up, and whether a set rate started with too few."""

from typing import NamedTuple

from analysis.measures.failures import is_over_default_limit
from analysis.measures.runs import MeasuredRun
from analysis.readers.generators.report import Closed

_FEWEST_BUSY, _MOST_BUSY = 0.8, 1.1
"""Starting and stopping idle some users, so the law holds only this closely."""
_STEADY_TAIL = 2
"""A p95 within twice the median shows that no queue had formed."""


class Loop(NamedTuple):
    """Little's law for looping users: 3 users who each take 400 ms an iteration complete 7.5 a second."""

    run: str
    users: float
    per_s: float
    iteration_ms: float
    busy_users: float
    """Throughput × (response + think time)."""
    adds_up: bool
    """False only where the law is broken: users who come and go leave fewer busy than their peak."""


class Growth(NamedTuple):
    """A set rate whose drops came while the generator was adding users."""

    run: str
    dropped: float
    first_users: float
    users: float
    steady: bool
    """Its iterations kept their pace, so the system had no part in it."""
    option: str


def loop_of(run: MeasuredRun) -> Loop | None:
    """The law's terms, for looping users whose iterations were timed."""
    report, workload, load = run.evidence.report, run.evidence.workload, run.load
    if not (report and isinstance(workload, Closed) and load.iterations and load.window_s):
        return None
    users, iteration_ms = run.workload.users, report.iteration_time.mean_ms
    if not (users and iteration_ms):
        return None
    per_s = load.iterations / load.window_s
    busy = per_s * iteration_ms / 1000
    too_few = workload.steady and bool(run.evidence.load_s) and busy < _FEWEST_BUSY * users
    # The last iterations end after the load window, so only the whole run can show too many.
    too_many = bool(report.busy_users and report.busy_users > _MOST_BUSY * max(users, report.users.allocated or users))
    return Loop(run.id, users, per_s, iteration_ms, busy, not (too_few or too_many))


def growth_of(run: MeasuredRun) -> Growth | None:
    """Each user that is added on the way costs a dropped iteration, however quick the system is."""
    report, dropped = run.evidence.report, run.load.dropped
    if not (report and dropped and run.evidence.is_open and (users := report.users.allocated)) or run.load.faults:
        return None
    first, most, times = report.plan.first_users, report.plan.max_users, report.iteration_time
    is_tight = bool(times.p95_ms and times.median_ms and times.p95_ms <= _STEADY_TAIL * times.median_ms)
    # A timeout cuts every slow request to one length, which is tight too.
    is_failing = is_over_default_limit(report.requests.failed_share)
    if first is None or most is None or first >= users or (users >= most and dropped > users - first):
        return None
    return Growth(run.id, dropped, first, users, is_tight and not is_failing, report.advice.first_users)
