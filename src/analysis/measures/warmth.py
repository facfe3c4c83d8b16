"""Whether the system was warm in each run."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from analysis.measures.faults import Fault
from analysis.measures.load import RunLoad
from analysis.measures.runs import MeasuredRun, Warmth
from analysis.session.model import Session


def ready_after(loads: Sequence[RunLoad]) -> str | None:
    """The first warm-up run that is valid and within `max_rejected`."""
    return next((load.id for load in loads if load.role == "warmup" and load.delivered), None)


def warmth_of_runs(session: Session, runs: Sequence[MeasuredRun], faults: Sequence[Fault]) -> Iterator[Warmth]:
    """Each run's state: warm from the ready run on, and again after a restart once it is valid.

    An overloaded run after a restart is a result. It was cold only if a warmer run at that load did better.
    """
    loads = [run.load for run in runs]
    ready = ready_after(loads)
    restarted = list(follow_restarts(session, faults))
    suspects = set() if ready else _probably_cold(runs)
    warm: Warmth = "warm" if ready else "taken as warm"
    # It is ready from the first valid run on, and proven while a valid run has followed the latest restart.
    is_ready, is_proven = not ready, True
    for position, load in enumerate(loads):
        is_valid = load.delivered if load.role == "warmup" else load.verdict == "valid"
        is_ready = is_ready or is_valid
        is_proven = is_valid or (is_proven and not restarted[position])
        since = takewhile(lambda later: not restarted[later], range(position + 1, len(loads)))
        if not is_ready or (load.role == "warmup" and not (ready and is_proven)):
            yield "cold"
        elif is_proven:
            yield "probably cold" if load.id in suspects else warm
        else:
            # With no warm-up run, a restart may as well have brought another setting, which explains earlier runs.
            others = (runs[at] for at in (*range(position if ready else 0), *since))
            is_cold = load.faults or any(_did_better(other, runs[position]) for other in others)
            yield "cold" if is_cold else "taken as warm"


def follow_restarts(session: Session, faults: Sequence[Fault]) -> Iterator[bool]:
    """For each run, whether it is the first since a restart."""
    pending = [fault for fault in faults if fault.kind == "restart"]
    for position, run in enumerate(session.runs):
        places = {fault: fault.place(run) for fault in pending}
        pending = [fault for fault, place in places.items() if place in ("after", None)]
        # A restart before the first run is only the system starting.
        yield any(place in ("inside", "maybe") or (place == "before" and position > 0) for place in places.values())


def _did_better(warmer: MeasuredRun, run: MeasuredRun) -> bool:
    is_alike = warmer.configuration == run.configuration
    return is_alike and warmer.load.verdict == "valid" and warmer.workload.at_least(run.workload)


def _probably_cold(runs: Sequence[MeasuredRun]) -> set[str]:
    """The invalid runs before the first valid one, for as long as latency (or else hold time) keeps falling."""
    runs = [run for run in runs if run.load.role != "warmup"]
    if not any(run.load.verdict == "valid" for run in runs):
        return set()
    leading = len(list(takewhile(lambda run: run.load.verdict == "invalid", runs)))
    runs = runs[: leading + 1]
    if not all(run.repeats(runs[0]) for run in runs):
        return set()  # a lighter load or a better setting is quicker however warm the system is
    for times_ms in ([run.load.latency_median_ms for run in runs], [run.pool.hold_ms for run in runs]):
        if all(times_ms):
            falling = takewhile(lambda pair: pair[1] < pair[0], pairwise(filter(None, times_ms)))
            return {run.id for run in runs[: len(list(falling))]}
    return set()
