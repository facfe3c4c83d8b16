"""The capacity chapter in sentences, and a ladder's headline."""

from collections.abc import Iterator

from analysis.advised import Advised
from analysis.answers.capacity.figures import Capacity, Level
from analysis.answers.capacity.ladder import Omission
from analysis.phrases import listed, number, percent, runs_named
from analysis.sections.capacity.findings import findings
from analysis.sections.capacity.limits import limit_named, load_named, why_broken, why_unjudged
from analysis.sections.words import Words

_OMITTED: dict[Omission, str] = {
    "warmup": "warm-up",
    "control": "control",
    "fault": "a fault of the environment",
    "cold": "not yet warm",
    "no_load": "no known steady load",
    "other_script": "another script",
    "other_setting": "another group or pool size",
}


def tell(capacity: Capacity) -> Words:
    """The answer, notes and findings. One load is no answer, unless the objective asks about a load."""
    found = tuple(findings(capacity))
    if not capacity.answers:
        return Words(known=False, title="Capacity is unknown", answer=_to_collect(capacity), findings=found)
    return Words(
        known=True,
        title=" ".join(headline_parts(capacity)).removesuffix("."),
        answer=" ".join(_answer(capacity)),
        notes=tuple(_notes(capacity)),
        findings=found,
    )


def headline_parts(capacity: Capacity) -> tuple[str, str]:
    """`Holds 45 users` and `within p95 < 500 ms; breaks at 80.`"""
    held, broke = capacity.held, capacity.broke
    if held is None and broke is None:
        return "Capacity unknown", "since no step could be judged."
    if held is None:
        lightest = "the lightest load that could be judged" if len(capacity.levels) > 1 else "the only load tried"
        return f"Breaks at {load_named(capacity, broke or 0)}", f"already, {lightest}."
    within = _within(capacity)
    if broke is not None:
        return f"Holds {load_named(capacity, held)}", f"{within}; breaks at {number(broke)}."
    rest = "no heavier load was tried"
    if capacity.above:
        only = "only the load generator broke at" if capacity.above[0].starved else "nothing can be told of"
        rest = f"{only} {number(capacity.above[0].load)}"
    return f"Holds at least {load_named(capacity, held)}", f"{within}; {rest}."


def verdict_parts(capacity: Capacity) -> tuple[str, str]:
    """The verdict on `objective.load` in a word or two, and its grounds."""
    required = load_named(capacity, capacity.required or 0)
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
    if highest := capacity.highest:
        step = highest.sound[-1]
        figures = [f"throughput was {number(rate)} {capacity.counted}/s"] if (rate := highest.iterations_per_s) else []
        figures = figures if capacity.unit == "users" else []
        figures += [f"p95 was {number(step.p95_ms)} ms"] if step.p95_ms is not None else []
        yield f"{load_named(capacity, highest.load)} held{': ' * bool(figures)}{listed(figures)}."
    for level in capacity.above:
        if level is capacity.breaking or level is capacity.above[0]:
            yield _fate(capacity, level)
    if not capacity.above:
        yield "No heavier load was tried, so capacity is at least that."
    if capacity.ceiling_per_s:
        yield f"Throughput levels off near {number(capacity.ceiling_per_s)} {capacity.counted}/s."
    if (alone := capacity.by_latency_alone) and (limit := capacity.judged_by.own("latency")):
        yield f"By {limit_named(limit)} alone, {load_named(capacity, alone)} held."


def _fate(capacity: Capacity, level: Level) -> str:
    load = load_named(capacity, level.load)
    if level.holds is None:
        return f"{load} cannot be judged: {why_unjudged(level.steps[-1])}."
    why = why_broken(level.broken[-1])
    if level.starved:
        return f"At {load}, {why} while latency hardly moved: the load generator broke, not the system."
    some = f" in {len(level.broken)} of {len(level.steps)} tries" * bool(level.sound)
    return f"{load} broke{some}: {why}."


def _to_collect(capacity: Capacity) -> str:
    if capacity.levels:
        only = load_named(capacity, capacity.levels[-1].load)
        if all(step.is_ramp for step in capacity.steps):
            return Advised(
                f"The load ramped up to {only}, and a summary mixes every load on the way.",
                "Keep the raw samples, to see where it breaks.",
            )
        return Advised(
            f"Only one load was tried, {only}.", "Run the same script at several loads, or in stages with raw samples."
        )
    return Advised(
        "No measured run has a known steady load.", "Keep each run's console output, or its raw samples if it ramps."
    )


def _notes(capacity: Capacity) -> Iterator[str]:
    objective, steps = capacity.judged_by, capacity.steps
    limits = listed(map(limit_named, objective.limits))
    yield {
        "manifest": f"The objective was set as {limits}.",
        "script": f"The objective comes from the thresholds: {limits}.",
        "default": Advised(
            f"No objective was set, so latency has no limit. Steps are judged by {limits or 'nothing'}.",
            "Give your own limits under `objective` in the manifest.",
        ),
    }[objective.source]
    if objective.background_share:
        yield f"{percent(objective.background_share)} of requests fail at any load, and the limit lies on top of that."
    if objective.left_out:
        yield f"Only a whole run can be judged by {listed(map(limit_named, objective.left_out), 3)}, so no step is."
    if capacity.held is not None and capacity.broke is not None:
        between = f"{number(capacity.held)} and {load_named(capacity, capacity.broke)}"
        yield Advised(
            f"Capacity lies between {between}.", "Add a step between the load that held and the one that broke."
        )
    if capacity.peak_per_s and not capacity.ceiling_per_s:
        quick = ", leaving out steps that failed too many requests" * any(step.failing for step in steps)
        yield f"The highest throughput was {number(capacity.peak_per_s)} {capacity.counted}/s{quick}."
    if capacity.highest and not capacity.highest.steady:
        yield Advised("This is read from a ramp, and queues take time to build.", "Confirm it by holding that load.")
    if any(step.kind == "stage" for step in steps):
        yield "Each stage's figures leave out its first 30%, up to a minute, in which queues are still filling."
    if capacity.unit != "users" and any(step.kind == "run" and step.of.workload.estimated for step in steps):
        yield "No file states the rates, so each is estimated as (iterations + dropped) ÷ the run's duration."
    if left_out := capacity.left_out:
        told = "; ".join(f"{runs_named(ids, 4)} ({_OMITTED[cause]})" for cause, ids in left_out.items())
        yield f"Left out: {told}."
