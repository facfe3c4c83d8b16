"""Which steps stand on one ladder: those of one script, on one warm system."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

from analysis.measures.runs import MeasuredRun
from analysis.measures.steps import Step, steps_of

Omission = Literal["warmup", "control", "fault", "cold", "no_load", "other_script", "other_setting"]
_Step = TypeVar("_Step", bound=Step)


def ladder(runs: Sequence[MeasuredRun]) -> tuple[list[Step], dict[Omission, list[str]]]:
    """The steps, lightest first, and by cause the runs that give none.

    Of several scripts or settings, the one with the most loads is taken, and of equals the one with the most steps.
    """
    left_out: dict[Omission, list[str]] = defaultdict(list)
    steps: list[Step] = []
    for run in runs:
        role = run.load.role
        if role == "measured" and not run.load.faults and run.workload.model and (own := steps_of(run)):
            steps += own
        else:
            left_out[role if role != "measured" else "fault" if run.load.faults else "no_load"].append(run.id)

    def keep(kept: list[Step], cause: Omission) -> list[Step]:
        remaining = {step.run for step in kept}
        left_out[cause] += dict.fromkeys(step.run for step in steps if step.run not in remaining)
        return kept

    steps = keep(_longest(_split(steps, lambda run: (run.script, run.workload.model))), "other_script")
    sizes = _split(steps, lambda run: run.pool.size)
    if len(sizes.keys() - {None}) > 1:
        steps = keep(_longest(sizes), "other_setting")
    # `vus10-r1` and `vus20-r1` are steps of one ladder; `before-r1` and `after-r1` at one load are two systems.
    groups = _split(steps, lambda run: run.load.group)
    named = [own for name, own in groups.items() if name]
    if sum(len(by_load(own)) for own in named) > len(by_load(step for own in named for step in own)):
        stems = _split(steps, _stem)
        steps = keep(_longest(stems if len(stems) > 1 else groups), "other_setting")
    # `before-10`, `before-20`, `after-10` and `after-20` are two ladders.
    stems = _split(steps, _stem)
    if sum(len(by_load(own)) > 1 for own in stems.values()) > 1:
        steps = keep(_longest(stems), "other_setting")
    carried = [step for step in steps if step.of.warm and step.of.load.verdict == "valid"]
    retried = [
        step
        for step in steps
        if not step.of.warm and any(warm.load > step.load or warm.same_load(step) for warm in carried)
    ]
    steps = keep([step for step in steps if not any(step is cold for cold in retried)], "cold")
    # The ramps up to several steady loads add nothing to them.
    if len(by_load(step for step in steps if step.kind != "slice")) > 1:
        steps = [step for step in steps if not step.leads_in]
    return sorted(steps, key=lambda step: step.load), {cause: ids for cause, ids in left_out.items() if ids}


def by_load(steps: Iterable[_Step]) -> list[list[_Step]]:
    """The steps of each load together, lightest first."""
    levels: list[list[_Step]] = []
    for step in sorted(steps, key=lambda step: step.load):
        if levels and step.same_load(levels[-1][0]):
            levels[-1].append(step)
        else:
            levels.append([step])
    return levels


def _stem(run: MeasuredRun) -> str:
    return re.sub(r"\d+", "", run.load.group or run.id)


def _split(steps: Iterable[Step], key: Callable[[MeasuredRun], Hashable]) -> dict[Hashable, list[Step]]:
    parts: dict[Hashable, list[Step]] = defaultdict(list)
    for step in steps:
        parts[key(step.of)].append(step)
    return parts


def _longest(parts: dict[Hashable, list[Step]]) -> list[Step]:
    """A tie goes to the later part, which is the system as it now stands."""
    return max(reversed(parts.values()), key=lambda own: (len(by_load(own)), len(own)), default=[])
