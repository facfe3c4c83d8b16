"""Whether the system was warm in each run."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Literal

from analysis.measures.faults import Fault
from analysis.measures.load import RunLoad
from analysis.measures.pool import RunPool
from analysis.session.model import Session

Warmth = Literal["cold", "probably cold", "taken as warm", "warm"]


def ready_after(loads: Sequence[RunLoad]) -> str | None:
    """The first warm-up run that is valid and within `max_rejected`."""
    return next((load.id for load in loads if load.role == "warmup" and load.delivered), None)


def warmth_of_runs(
    session: Session,
    loads: Sequence[RunLoad],
    pools: Sequence[RunPool],
    faults: Sequence[Fault],
) -> Iterator[Warmth]:
    """Each run's state: warm from the ready run on, and again after a restart once it is valid.

    An overloaded run after a restart is a result. It was cold only if a warmer run at that load did better.
    """
    ready = ready_after(loads)
    restarted = list(follow_restarts(session, faults))
    suspects = set() if ready else _probably_cold(loads, pools)
    warm: Warmth = "warm" if ready else "taken as warm"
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
            earlier = [at for at in range(position if ready else 0) if _same_size(pools[at], pools[position])]
            is_cold = load.faults or any(_did_better(loads[at], load) for at in (*earlier, *since))
            yield "cold" if is_cold else "taken as warm"


def follow_restarts(session: Session, faults: Sequence[Fault]) -> Iterator[bool]:
    """For each run, whether it is the first since a restart."""
    pending = [fault for fault in faults if fault.kind == "restart"]
    for position, run in enumerate(session.runs):
        places = {fault: fault.place(run) for fault in pending}
        pending = [fault for fault, place in places.items() if place in ("after", None)]
        # A restart before the first run is only the system starting.
        yield any(place in ("inside", "maybe") or (place == "before" and position > 0) for place in places.values())


def _same_size(pool: RunPool, other: RunPool) -> bool:
    return len({pool.size, other.size} - {None}) < 2


def _did_better(warmer: RunLoad, run: RunLoad) -> bool:
    return warmer.verdict == "valid" and warmer.workload.at_least(run.workload)


def _probably_cold(loads: Sequence[RunLoad], pools: Sequence[RunPool]) -> set[str]:
    """The invalid runs before the first valid one, for as long as latency (or else hold time) keeps falling."""
    own = [(load, pool) for load, pool in zip(loads, pools, strict=True) if load.role != "warmup"]
    leading = len(list(takewhile(lambda pair: pair[0].verdict == "invalid", own)))
    if not any(load.verdict == "valid" for load, _ in own):
        return set()
    own = own[: leading + 1]
    if not all(own[0][0].workload.same_load(load.workload) for load, _ in own):
        return set()  # a lighter load is quicker however warm the system is
    for times_ms in ([load.latency_median_ms for load, _ in own], [pool.hold_ms for _, pool in own]):
        if all(times_ms):
            falling = takewhile(lambda pair: (pair[1] or 0) < (pair[0] or 0), pairwise(times_ms))
            return {load.id for load, _ in own[: len(list(falling))]}
    return set()
