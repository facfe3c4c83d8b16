"""Capacity in sentences, and a ladder's headline."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.answers.capacity.figures import Capacity
from analysis.answers.capacity.ladder import Omission
from analysis.answers.capacity.levels import BEHIND, Level
from analysis.finding import Finding
from analysis.formulas.slowdown import GROWN
from analysis.phrases import listed, number, percent, percent_span, runs_named
from analysis.sections.capacity.findings import findings
from analysis.sections.capacity.limits import limit_named, load_named, why_broken, why_unjudged
from analysis.sections.labels import of_baseline
from analysis.sections.words import Words

_OMITTED: dict[Omission, str] = {
    "warmup": "warm-up",
    "control": "control",
    "fault": "a fault of the environment",
    "cold": "not yet warm",
    "outage": "nothing worked, although a heavier load did",
    "no_load": "no known steady load",
    "other_script": "another script",
}


def tell(capacity: Capacity) -> Words:
    """The answer, notes and findings. One load is no answer, unless the objective asks about a load."""
    found = tuple(findings(capacity))
    if not capacity.answers:
        return _unknown(capacity, found)
    return Words(
        known=True,
        title=of_baseline(capacity.configuration, " ".join(headline_parts(capacity)).removesuffix(".")),
        answer=" ".join(_answer(capacity)),
        todo=_next_load(capacity),
        notes=tuple(_notes(capacity)),
        findings=found,
    )


def headline_parts(capacity: Capacity) -> tuple[str, str]:
    """`Holds 45 users` and `within p95 < 500 ms; breaks at 80.`"""
    held, broke, tries = capacity.held, capacity.broke, _tries(capacity.breaking)
    if held is None:
        if shares := capacity.failing_at_any_load:
            return "Capacity unknown", f"since {percent_span(shares)} of requests failed at every load tried."
        if broke is None:
            return "Capacity unknown", "since no step could be judged."
        if capacity.only_stopped_scaling:
            return _scaling(capacity, capacity.levels[0], broke)
        lightest = "the lightest load that could be judged" if len(capacity.levels) > 1 else "the only load tried"
        return f"Breaks at {load_named(capacity, broke)}", f"already{tries}, {lightest}."
    if capacity.is_saturated_throughout:
        return f"Saturated at {load_named(capacity, held)}", "already: more users added no throughput."
    if broke is not None and capacity.highest and capacity.only_stopped_scaling:
        return _scaling(capacity, capacity.highest, broke)
    within = _within(capacity)
    if broke is not None:
        return f"Holds {load_named(capacity, held)}", f"{within}; breaks at {number(broke)}{tries}."
    rest = "it was given no heavier load" if capacity.configuration.settings else "no heavier load was tried"
    if capacity.above:
        only = "only the load generator broke at" if capacity.above[0].starved else "nothing can be told of"
        rest = f"{only} {number(capacity.above[0].load)}"
    return f"Holds at least {load_named(capacity, held)}", f"{within}; {rest}."


def _scaling(capacity: Capacity, lighter: Level, broke: float) -> tuple[str, str]:
    """Nothing failed and no limit was missed, so `breaks` would say too much. The lightest load follows no other."""
    why = f"throughput stops following the load{_tries(capacity.breaking)}."
    if lighter is not capacity.levels[0]:
        return f"Scales to {load_named(capacity, lighter.load)}", f"but not to {number(broke)}, where {why}"
    between = f"from {number(lighter.load)} to {load_named(capacity, broke)}"
    before_per_s, after_per_s = lighter.iterations_per_s, capacity.breaking and capacity.breaking.iterations_per_s
    if before_per_s and after_per_s and after_per_s >= GROWN * before_per_s:
        return f"Scales only in part {between}", f"with {number(after_per_s / before_per_s, 2)} times the throughput."
    return f"Does not scale {between}", f"since {why}"


def _tries(level: Level | None) -> str:
    """A load that broke in only some runs is no clean break, and whoever quotes it should know."""
    broken, tried = ({step.run for step in steps} for steps in ((level.broken, level.steps) if level else ((), ())))
    return f" in {len(broken)} of {len(tried)} runs" if broken < tried else ""


def verdict_parts(capacity: Capacity) -> tuple[str, str]:
    """The verdict on `objective.load` in a word or two, and its grounds."""
    required = load_named(capacity, capacity.required) if capacity.required else "a load"
    if not capacity.levels:
        return "Cannot tell", f"the objective asks for {required}, and no measured run has a known steady load."
    opening, asked = {
        "pass": ("Pass", f"The objective asks for {required}."),
        "fail": ("Fail", f"The objective of {required} did not hold."),
    }.get(capacity.verdict or "", ("Cannot tell", f"Run a step at the objective's {required}."))
    found = " ".join(headline_parts(capacity))
    return opening, f"{found[0].lower()}{found[1:]} {asked}"


def _within(capacity: Capacity) -> str:
    """The limit that set the capacity, or the first if none did."""
    if not (limit := capacity.binding):
        return "as planned"
    if limit.on != "latency":
        return f"with {limit_named(limit)}"
    return f"within {limit_named(limit)}"


def _answer(capacity: Capacity) -> Iterator[str]:
    """What happened at the load that ended the ladder, and where throughput levels off."""
    if last := capacity.breaking or next(iter(capacity.above), None):
        yield _fate(capacity, last)
    elif capacity.highest and (p95_ms := capacity.highest.sound[-1].p95_ms) is not None:
        yield f"At that load, p95 was {number(p95_ms)} ms."
    else:
        yield "Every limit was met at that load."
    if (alone := capacity.by_latency_alone) and (limit := capacity.judged_by.own("latency")):
        yield f"By {limit_named(limit)} alone, {load_named(capacity, alone)} held."
    elif (ceiling := capacity.ceiling_per_s) and not (last and last.delivered_per_s == ceiling):
        yield f"Throughput levels off near {number(ceiling)} {capacity.counted}/s."
    elif capacity.falls_past_its_peak and capacity.peak_per_s:
        yield f"Throughput peaked at {number(capacity.peak_per_s)} {capacity.counted}/s, and fell under more load."
    if capacity.highest and not capacity.highest.steady:
        yield "The load that held was only passed on a ramp, and queues take time to build."


def _fate(capacity: Capacity, level: Level) -> str:
    load = load_named(capacity, level.load)
    if level.holds is None:
        return f"{load} cannot be judged: {why_unjudged(level.steps[-1])}."
    step = level.broken[-1]
    if level.starved and step.of.requests.out_of_sockets:
        return f"At {load}, {why_broken(step)} for want of sockets: the load generator broke, not the system."
    if level.starved:
        return f"At {load}, {why_broken(step)} while latency hardly moved: the load generator broke, not the system."
    if (delivered := level.delivered_per_s) is None:
        which = f" in run {step.run}" if len({own.run for own in level.steps}) > 1 else ""
        return f"At {load}{which}, {why_broken(step)}."
    others = tuple(breach for breach in step.breaches if breach.limit.on not in BEHIND)
    also = f", and {why_broken(replace(step, outcomes=others))}" if others else ""
    return f"At {number(level.load)}/s the service fell behind: it delivered {number(delivered)}/s{also}."


def _next_load(capacity: Capacity) -> str:
    if capacity.is_saturated_throughout:
        return "Try fewer users, to find where the waiting begins."
    if capacity.held is not None and capacity.broke is not None:
        return (
            f"To narrow it down, try a load between {number(capacity.held)} and {load_named(capacity, capacity.broke)}."
        )
    if capacity.failing_at_any_load:
        return "Mend what fails at every load, and run again."
    if capacity.broke is not None:
        return "Try lighter loads, to find one that holds."
    return "" if capacity.above else "Try heavier loads, to find where it breaks."


def _unknown(capacity: Capacity, found: tuple[Finding, ...]) -> Words:
    """An ordinary test has one load, so nothing is missing from it."""
    missing = ""
    if not capacity.levels:
        answer = "No measured run has a known steady load."
        todo = "Keep each run's console output, or its raw samples if it ramps."
    elif all(step.is_ramp for step in capacity.steps):
        peak = load_named(capacity, capacity.levels[-1].load)
        answer = f"The load ramped up to {peak}, and a summary mixes every load on the way."
        todo, missing = "Keep the raw samples, to see where it breaks.", "raw samples of the ramp"
    else:
        answer = f"This was a test of one load, {load_named(capacity, capacity.levels[-1].load)}."
        todo = "To find its capacity, run the same script at several loads."
    return Words(known=False, title="Capacity is unknown", answer=answer, todo=todo, missing=missing, findings=found)


def _notes(capacity: Capacity) -> Iterator[str]:
    objective = capacity.judged_by
    limits = listed(map(limit_named, objective.limits))
    yield {
        "manifest": f"The objective was set as {limits}.",
        "script": f"The objective comes from the thresholds: {limits}.",
        "default": f"No `objective` was set, so latency has no limit. Steps are judged by {limits or 'nothing'}.",
    }[objective.source]
    if objective.background_share:
        yield f"{percent(objective.background_share)} of requests fail at any load, and the limit lies on top of that."
    if objective.left_out:
        yield f"Only a whole run can be judged by {listed(map(limit_named, objective.left_out), 3)}, so no step is."
    if capacity.breaking and capacity.above[0] is not capacity.breaking:
        yield _fate(capacity, capacity.above[0])
    # The title says which configuration this is, and the others have their own capacities.
    if left_out := {cause: ids for cause, ids in capacity.left_out.items() if cause != "other_setting"}:
        told = "; ".join(f"{runs_named(ids, 4)} ({_OMITTED[cause]})" for cause, ids in left_out.items())
        yield f"Left out: {told}."
