"""What should make a reader doubt a capacity, and drift."""

from collections.abc import Iterator

from analysis.answers.capacity.figures import Capacity
from analysis.finding import Finding, about
from analysis.measures.drift import Drift
from analysis.phrases import duration, listed, number, percent, runs_named
from analysis.sections.alike_findings import as_one
from analysis.sections.capacity.limits import load_named, why_broken


def findings(capacity: Capacity) -> Iterator[Finding]:
    """Drift, then what stands against the capacity."""
    yield from as_one(map(_about_drift, capacity.drifts))
    if capacity.answers:
        yield from _doubts(capacity)
    if capacity.is_ladder and not capacity.required:
        fact = "The exit code follows the runs' verdicts, since no `objective.load` says which load must hold."
        yield Finding("no_required_load", "info", fact)


def _about_drift(drift: Drift) -> Finding:
    times = f"{listed(map(number, drift.times_ms[-8:]), 8)} ms"
    if drift.length_s:
        when = f"in each sixth of {duration(round(drift.length_s))}"
        fact = f"Run {drift.runs[0]} slowed under steady load: {when}, its {drift.stat} was {times}."
        todo = "Look for a queue, a heap or a table that grows, and run for longer."
    else:
        fact = f"Later runs are slower at the same load: in {runs_named(drift.runs[-8:], 8)}, {drift.stat} was {times}."
        todo = "Look for a heap or a table that grows, and repeat the last run after a restart."
    return about(drift.runs, "drift", "warning", fact, todo=todo)


def _doubts(capacity: Capacity) -> Iterator[Finding]:
    highest, breaking = capacity.highest, capacity.breaking
    if breaking and breaking.sound:
        held, broke = (dict.fromkeys(step.run for step in steps) for steps in (breaking.sound, breaking.broken))
        load = load_named(capacity, breaking.load)
        fact = f"{load} held in {runs_named(held)} and broke in {runs_named(broke)}, so it does not count as held."
        yield Finding("steps_disagree", "warning", fact, todo=f"Repeat {load}, and note what differs between runs.")
    if highest and (lapses := capacity.lapses):
        fact = (
            f"Although {load_named(capacity, highest.load)} held, the objective was missed at "
            f"{listed((number(level.load) for level in lapses), 5)}; at the last of those, "
            f"{why_broken(lapses[-1].broken[-1])}."
        )
        todo = "Repeat the lighter loads that broke, and look for a cold start, stray errors or a change to the system."
        yield Finding("lighter_step_broke", "warning", fact, todo=todo)
    if highest and (shares := [step.failed_share for step in highest.sound if step.failing and step.failed_share]):
        fact = (
            f"{load_named(capacity, highest.load)} held although {percent(shares[-1])} of requests failed, because "
            "the objective has no limit on failures."
        )
        yield Finding("held_with_failures", "warning", fact, todo="Set `objective.failed`.")
    mixed = [step for step in capacity.steps if step.averaged and step.holds is not False]
    if ids := [step.run for step in mixed if not highest or step.load >= highest.load]:
        fact = (
            f"For part of {runs_named(ids)} the load was below its peak, and a summary mixes that part in. Latency at "
            "the peak may be worse."
        )
        yield about(ids, "peak_not_isolated", "warning", fact, todo="Keep raw samples to judge the peak alone.")
    if breaking and (ids := list(dict.fromkeys(step.run for step in breaking.broken if step.of.warmth == "cold"))):
        fact = f"The system was cold in {runs_named(ids)}, which broke."
        yield about(ids, "broke_cold", "warning", fact, todo="Warm the system up, and repeat the load that broke.")
