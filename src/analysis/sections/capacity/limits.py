"""The objective's limits, and how a step broke them, as parts of a sentence."""

from analysis.answers.capacity.figures import Capacity
from analysis.answers.capacity.levels import JudgedStep
from analysis.answers.capacity.objective import Limit, Outcome
from analysis.measures.failures import is_over_default_limit
from analysis.phrases import as_set, counted, listed, number, percent
from analysis.sections.thresholds import sign_of, statistic_of


def load_named(capacity: Capacity, load: float) -> str:
    """`45 users`, or `29.6 iterations/s`."""
    return counted(load, "user") if capacity.unit == "users" else f"{number(load)} {capacity.counted}/s"


def limit_named(limit: Limit) -> str:
    """`p95 < 500 ms`, or `failures ≤ 1%`."""
    if limit.on in ("throughput", "completed"):
        return "throughput following the load"
    if is_over_default_limit(limit.background):
        return f"no more failures than the {percent(limit.background)} that fail at any load"
    bound = limit.test.limit
    as_given = f"{as_set(bound)} ms" if limit.on == "latency" else f"{as_set(100 * bound)}%"
    return f"{subject(limit)} {sign_of(limit.test)} {percent(bound) if limit.background else as_given}"


def subject(limit: Limit) -> str:
    """`p95`, `failures`, or `p95 of order_ms`."""
    if limit.on != "latency":
        return limit.metric or {"failed": "failures", "dropped": "drops"}.get(limit.on, "throughput")
    stat = statistic_of(limit.test)
    return f"{stat} of {limit.metric}" if limit.metric else stat


def why_broken(step: JudgedStep) -> str:
    """`p95 was 606 ms and 12.4% of requests failed`, or nothing of a step that did not break."""
    breaches = [breach for breach in step.breaches if not breach.limit.metric] or step.breaches
    if step.rejected and not breaches:
        return "too much of the work went wrong"
    return listed(dict.fromkeys(map(_breach, breaches)), 3)


def why_unjudged(step: JudgedStep) -> str:
    if step.stretch and not (step.requests_per_s or step.iterations_per_s):
        return "nothing finished at that load, as when a system hangs"
    if step.is_ramp:
        return "the run only ramped up to it, and its summary mixes in every load on the way"
    if any(outcome.limit.on == "throughput" and outcome.met is None for outcome in step.outcomes):
        return "throughput did not follow the users, yet latency does not explain that"
    if strays := [outcome for outcome in step.outcomes if outcome.met is None and outcome.observed is not None]:
        return f"{_breach(strays[0])}, but one or two misses are too few to tell by"
    if unknown := [subject(outcome.limit) for outcome in step.outcomes if outcome.met is None]:
        return f"the files do not give its {listed(unknown, 3)}"
    if step.in_doubt:
        return "too much of the run's work went wrong, and the files do not say at which load"
    return "it has nothing to be judged by" if not step.outcomes else "the run is not known to have finished"


def _breach(outcome: Outcome) -> str:
    limit = outcome.limit
    if outcome.observed is None:
        return f"{limit_named(limit)} was not met"
    amount = f"{number(outcome.observed)} ms" if limit.on == "latency" else percent(outcome.observed)
    told = {
        "failed": f"{amount} of requests failed",
        "dropped": f"{amount} of the load was dropped",
        "throughput": f"throughput stopped following the users (each got {amount} as much done)",
        "completed": f"the system fell behind, and finished only {amount} of what arrived",
        "rate": f"the rate of {limit.metric} was {amount}",
    }
    return told.get(limit.on, f"{subject(limit)} was {amount}")
