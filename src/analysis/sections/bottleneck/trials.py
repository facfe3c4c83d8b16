"""What other sizes of the pool or the threads showed, and what follows from that."""

from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.trials import Trial
from analysis.phrases import counted, number, sentence


def trials_told(found: Bottleneck) -> list[str]:
    """A sentence for each resource whose size was changed."""
    return [_told(trial, found.unit.plural) for trial in found.trials]


def beyond_what_was_tried(found: Bottleneck) -> str:
    """The remedy where the folder holds runs with more of the cause, which is then no experiment. Else empty."""
    sizes = [larger for larger in found.larger if larger.resource == found.resource]
    if not sizes:
        return ""
    step = found.case.heavy.step if found.case else None
    if enough := next((larger for larger in sizes if step and larger.held and larger.held >= step.load), None):
        return f"Use {_size_named(enough.resource, enough.size)}, which held this load"
    return f"Even {_size_named(found.resource, sizes[-1].size)} did not show that it holds this load, so go beyond that"


def _told(trial: Trial, unit: str) -> str:
    smaller, larger = (_size_named(trial.resource, size) for size in (trial.smaller, trial.larger))
    rates = (
        f"{smaller} carried {number(trial.smaller_per_s)} {unit}/s, and {larger} carried {number(trial.larger_per_s)}"
    )
    if trial.followed:
        return f"Throughput followed the size: under one load, {rates}."
    return f"{sentence(rates)} under the same load, so their size is not the limit."


def _size_named(resource: str, size: float) -> str:
    return f"a pool of {number(size)}" if resource == "pool" else counted(size, "thread")
