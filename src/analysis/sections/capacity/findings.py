"""What should make a reader doubt a capacity, and drift."""

from collections.abc import Iterator

from analysis.advised import Advised, Aside
from analysis.answers.capacity.figures import Capacity
from analysis.finding import Finding, about
from analysis.measures.drift import Drift
from analysis.phrases import duration, listed, number, percent, runs_named
from analysis.sections.capacity.limits import load_named, why_broken


def findings(capacity: Capacity) -> Iterator[Finding]:
    """Drift, then what stands against the capacity."""
    yield from map(_about_drift, capacity.drifts)
    if capacity.answers:
        yield from _doubts(capacity)
    if capacity.is_ladder and not capacity.required:
        message = Aside(
            "The exit code follows the verdicts of the runs, and not the capacity. "
            "Set `objective.load` to the load that must hold, and that decides it."
        )
        yield Finding("no_required_load", "info", message)


def _about_drift(drift: Drift) -> Finding:
    times = f"{listed(map(number, drift.times_ms[-8:]), 8)} ms"
    if drift.length_s:
        when = f"in each sixth of {duration(round(drift.length_s))}"
        seen = f"Run {drift.runs[0]} slowed under steady load: {when}, its {drift.stat} was {times}."
        causes = "a queue, a heap or a table that grows, and run for longer"
    else:
        seen = f"Later runs are slower at the same load: in {runs_named(drift.runs[-8:], 8)}, {drift.stat} was {times}."
        causes = "a heap or a table that grows, or a change between the runs, and repeat the last after a restart"
    return about(drift.runs, "drift", "warning", Advised(f"{seen} The figures may not last.", f"Look for {causes}."))


def _doubts(capacity: Capacity) -> Iterator[Finding]:
    highest, breaking = capacity.highest, capacity.breaking
    if breaking and breaking.sound:
        held, broke = (dict.fromkeys(step.run for step in steps) for steps in (breaking.sound, breaking.broken))
        message = Advised(
            f"{load_named(capacity, breaking.load)} held in {runs_named(held)} and broke in {runs_named(broke)}, so "
            "it does not count as held.",
            "Repeat it, and say what differed, if anything did.",
        )
        yield Finding("steps_disagree", "warning", message)
    if highest and (lapses := capacity.lapses):
        loads = listed((number(level.load) for level in lapses), 5)
        message = Advised(
            f"Although {load_named(capacity, highest.load)} held, the objective was missed at {loads}; at the last of "
            f"those, {why_broken(lapses[-1].broken[-1])}. Something other than load is at work, such as a cold start "
            "or scattered errors.",
            "Repeat those loads before quoting the capacity.",
        )
        yield Finding("lighter_step_broke", "warning", message)
    if highest and (failing := [step for step in highest.sound if step.failing and step.failed_share]):
        message = Advised(
            f"{load_named(capacity, highest.load)} held although {percent(failing[-1].failed_share or 0)} of requests "
            "failed, because the objective has no limit on failures.",
            "Set `objective.failed`.",
        )
        yield Finding("held_with_failures", "warning", message)
    mixed = [step for step in capacity.steps if step.averaged and step.holds is not False]
    if ids := [step.run for step in mixed if not highest or step.load >= highest.load]:
        message = Advised(
            f"For part of {runs_named(ids)}, fewer than {load_named(capacity, mixed[-1].load)} were at work, and a "
            "summary mixes that part in. Latency at the peak may be worse.",
            "Keep raw samples to judge it alone.",
        )
        yield about(ids, "peak_not_isolated", "warning", message)
    if breaking and (ids := list(dict.fromkeys(step.run for step in breaking.broken if step.of.warmth == "cold"))):
        message = Advised(f"The system was cold in {runs_named(ids)}, which broke.", "Warm it up and repeat that load.")
        yield about(ids, "broke_cold", "warning", message)
