"""The forecast in sentences."""

from collections.abc import Iterator

from analysis.answers.bottleneck.forecast import Doubt
from analysis.answers.plan.plan import Plan
from analysis.phrases import counted, listed, number, span
from analysis.sections.bottleneck.names import limit_told, step_named

_DOUBTS: dict[Doubt, str] = {
    "untested": "No run reached the system's limit, so one that has yet to show may come first",
    "unmeasured": "A resource that was not measured may be the next limit",
    "unconfirmed": "The bottleneck is unconfirmed, so any gain is for an experiment to show",
    "database_works": "Most of each hold is the database's own work, and it may have no room for more",
    "second_queue": "A second queue had begun to form, and its limit is a rough estimate",
}


def forecast_told(plan: Plan) -> str:
    """What the system would carry, and what would limit it. Empty without a forecast."""
    if not (forecast := plan.forecast):
        return ""
    sizes = [f"a pool of {plan.pool_size:,}"] if plan.pool_size and plan.system and plan.system.hold_s else []
    sizes += [counted(plan.threads, "request thread")] if plan.threads else []
    sizes += [counted(plan.users, "user")] if plan.users else []
    opening = f"With {listed(sizes)}, the system" if sizes else "The system"
    rate = f"{number(forecast.per_s)} {plan.unit.plural}/s"
    spread = f" ({span((forecast.low_per_s, forecast.high_per_s))})" if forecast.low_per_s < forecast.high_per_s else ""
    mean = f", at a mean of {number(forecast.mean_ms)} ms a request" if forecast.mean_ms is not None else ""
    if forecast.limited_by == "none":
        keeps_up = "may just keep up with" if forecast.low_per_s < forecast.per_s else "should keep up with"
        return f"{opening} {'should complete about' if plan.users else keeps_up} {rate}{spread}{mean}."
    return f"{opening} should carry about {rate}{spread}{mean}, {limit_told(forecast.limited_by)}."


def forecast_notes(plan: Plan) -> Iterator[str]:
    """Why the forecast may not come true, or why there is none."""
    system = plan.system
    if not (system and plan.forecast):
        if plan.threads or plan.users:
            needs = "the think time" if system and plan.users else "the service's metrics from a past session"
            yield f"Throughput cannot be forecast: it needs {needs}."
        return
    if system.doubt == "untested" and plan.forecast.low_per_s < plan.forecast.per_s:
        yield f"{_DOUBTS[system.doubt]}."
    elif system.doubt and plan.enlarges:
        yield f"{_DOUBTS[system.doubt]}: the range reaches down to no gain."
    if plan.most_vus:
        yield f"The system cannot carry that rate, so more than the past {plan.most_vus:,} users would only queue."


def forecast_assumptions(plan: Plan) -> Iterator[str]:
    if not (plan.forecast and (system := plan.system)):
        return
    times = [f"holds a connection for {number(1000 * system.hold_s)} ms"] if system.hold_s and not system.pool else []
    times += [f"spends {number(1000 * system.other_s)} ms in the service without a connection"]
    times += [f"thinks for {number(1000 * system.think_s)} ms"] if plan.users and system.think_s else []
    yield (
        f"The forecast rests on {step_named(system.basis)}. Queueing aside, {plan.unit.one} {listed(times)}. A limit "
        "that no run came near, such as a downstream service's, is not in it."
    )
