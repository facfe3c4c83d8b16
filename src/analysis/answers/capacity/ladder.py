"""Which steps stand on one ladder: those of one configuration, once it was warm."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from analysis.measures.failures import ALL_FAILED, MOST
from analysis.measures.runs import Configuration, MeasuredRun
from analysis.measures.steps import Step, by_load, steps_of

Omission = Literal["warmup", "control", "fault", "cold", "outage", "no_load", "other_script", "other_setting"]


def ladder(runs: Sequence[MeasuredRun], configuration: Configuration) -> tuple[list[Step], dict[Omission, list[str]]]:
    """The configuration's steps, lightest first, and by cause the runs that give none."""
    left_out: dict[Omission, list[str]] = defaultdict(list)
    steps: list[Step] = []
    for run in runs:
        role = run.load.role
        if role == "measured" and run.configuration != configuration:
            left_out["other_setting" if run.script == configuration.script else "other_script"].append(run.id)
        elif role == "measured" and not run.load.faults and run.workload.model and (own := steps_of(run)):
            steps += own
        else:
            left_out[role if role != "measured" else "fault" if run.load.faults else "no_load"].append(run.id)

    def keep(kept: list[Step], cause: Omission) -> list[Step]:
        remaining = {step.run for step in kept}
        left_out[cause] += dict.fromkeys(step.run for step in steps if step.run not in remaining)
        return kept

    by_model = [[step for step in steps if step.of.workload.model == model] for model in ("closed", "open")]
    steps = keep(max(by_model, key=lambda own: len(by_load(own))), "other_script")
    carried = [step for step in steps if step.of.warm and step.of.load.verdict == "valid"]
    retried = [
        step
        for step in steps
        if not step.of.warm and any(warm.load > step.load or warm.same_load(step) for warm in carried)
    ]
    steps = keep([step for step in steps if not any(step is cold for cold in retried)], "cold")
    steps = keep([step for step in steps if not _is_an_outage(step, steps)], "outage")
    # The ramps up to several steady loads add nothing to them.
    if len(by_load(step for step in steps if step.kind != "slice")) > 1:
        steps = [step for step in steps if not step.leads_in]
    return sorted(steps, key=lambda step: step.load), {cause: ids for cause, ids in left_out.items() if ids}


def _is_an_outage(step: Step, steps: Sequence[Step]) -> bool:
    """Whether nothing worked in a whole run although most did under a heavier load, so that load was not the cause."""
    if step.stretch or step.failed_share is None or step.failed_share < ALL_FAILED:
        return False
    heavier = (other for other in steps if other.load > step.load and not other.same_load(step))
    return any(other.failed_share is not None and other.failed_share < MOST for other in heavier)
