"""The terms that a write-up defines, each before the first passage that needs it."""

from collections.abc import Iterator

from analysis.measures.runs import Measurements
from analysis.noun import ITERATION
from analysis.phrases import percent, sentence
from analysis.session.model import counts_requests

BY_CHAPTER = {
    "requests": "The median and p95 are the times within which half and 95% of the requests were answered.",
    "load": "The load window is a run's time under load, without its setup and teardown.",
    "capacity": "A load holds when it stays within the objective, a set of limits on latency and failures.",
    "warmup": (
        "A system is warm once its caches and compiled code let it carry the load. The popular change rule takes it "
        "as warm once a run completes about as much as the one before."
    ),
    "bottleneck": "The bottleneck is the resource that limits throughput. Others may fill up only by waiting for it.",
    "pool": (
        "An acquisition borrows one of the pool's N connections, and hold time W is how long it keeps it on average. "
        "So the pool's capacity is N/W acquisitions a second. Demand is what the planned load needs: common demand "
        "counts alike for all runs, and own demand by each run's acquisitions. The boundary is the hold time at which "
        "capacity equals demand."
    ),
}


def of_runs(measured: Measurements) -> Iterator[str]:
    """The unit of load, and what makes a run valid."""
    runs, unit = measured.runs, measured.unit
    if not counts_requests(run.evidence for run in runs):
        accepted = "" if unit == ITERATION else " that the system accepted"
        yield f"{sentence(unit.one)} is one pass through the test script{accepted}."
    if any(not run.evidence.is_closed and run.load.dropped is not None for run in runs):
        allowed = percent(measured.session.manifest.rules.max_dropped)
        yield (
            "A pass that is due is dropped when none of the load generator's virtual users (VUs) is free to start it. "
            f"A run is valid if it dropped at most {allowed} and met no fault, such as a restart."
        )
    else:
        yield "A run is valid if it ran to its end and met no fault, such as a restart."
    yield "A valid run passes if it also kept within its limits on failures and latency."
    if any(run.load.role != "measured" for run in runs):
        yield "Only measured runs decide the verdict."
