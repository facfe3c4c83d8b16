"""A plan in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

from analysis.answers.bottleneck.forecast import Doubt
from analysis.answers.disk.figures import MANY_RUNS
from analysis.answers.plan.plan import Plan
from analysis.phrases import counted, duration, listed, number, percent, size, span
from analysis.sections.bottleneck.names import limit_told
from analysis.sections.disk.words import runs_held
from analysis.sections.plan.assumptions import assumptions, runs_and_retries
from analysis.sections.plan.checklist import checklist
from analysis.sections.words import Words

_DOUBTS: dict[Doubt, str] = {
    "untested": "No run reached the system's limit, so one that has yet to show may come first",
    "unmeasured": "A resource that was not measured may be the next limit",
    "unconfirmed": "The bottleneck is unconfirmed, so any gain is for an experiment to show",
    "database_works": "Most of each hold is the database's own work, and it may have no room for more",
    "second_queue": "A second queue had begun to form, and its limit is a rough estimate",
}


@dataclass(frozen=True, kw_only=True)
class PlanWords(Words):
    """The notes are the details, the assumptions and the checklist together."""

    details: tuple[str, ...]
    assumptions: tuple[str, ...]
    checklist: tuple[str, ...]


def tell(plan: Plan) -> PlanWords:
    """What the next test needs as the title, and what the planned sizes would carry as the answer."""
    details = (*_doubts(plan), *_details(plan))
    assumed = tuple(assumptions(plan))
    steps = tuple(f"{subject}: {step}" for subject, step in checklist(plan).items())
    sentences = [_forecast(plan) or _pool_alone(plan)]
    if plan.model and plan.rate_per_s and not (plan.pool_size_needed or plan.pool_is_moot):
        sentences.append("No pool size carries that rate with room to spare.")
    if plan.disk_needed_bytes:
        sentences.append(f"Allow {size(plan.disk_needed_bytes)} of disk for {runs_and_retries(plan)}.")
    load = "" if plan.rate_per_s and plan.duration_s else "--rate and --duration, with "
    figures = "--hold-ms and --acquisitions-per-order, --iteration-p95 or --bytes-per-order"
    return PlanWords(
        known=plan.known,
        title=_title(plan),
        answer=" ".join(filter(None, sentences)) or "There is too little to size the pool or the disk.",
        todo="" if plan.known else f"Give {load}{figures}, or a past session that measured them.",
        notes=(*details, *assumed, *steps),
        details=details,
        assumptions=assumed,
        checklist=steps,
    )


def _title(plan: Plan) -> str:
    if not plan.rate_per_s:
        return "What the next test can expect" if plan.known else "The next test cannot be sized"
    rate, needs = f"{number(plan.rate_per_s)} {plan.unit.plural}/s", []
    if plan.threads_needed:
        needs.append(f"{plan.threads_needed:,} request threads")
    # Beside another limit, a need that the pool already meets would read as advice to shrink it.
    if plan.pool_size_needed and not (plan.threads_needed and plan.pool_fit == "enough"):
        is_met = plan.pool_size is not None and plan.pool_size_needed < plan.pool_size
        needs.append(f"a pool of {'at least ' if is_met else ''}{plan.pool_size_needed:,}")
    if plan.vus and not plan.most_vus:  # no number of users makes a saturated system carry the rate
        needs.append(f"{plan.vus:,} users")
    if needs:
        return f"A {'typical run' if plan.slowest_utilisation else 'test'} at {rate} needs {listed(needs)}"
    if plan.system and plan.system.found.confirmed and plan.out_of_reach:
        return f"No pool size would carry {rate}"
    return f"What a test at {rate} can expect" if plan.known else f"A test at {rate} cannot be sized"


def _forecast(plan: Plan) -> str:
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


def _doubts(plan: Plan) -> Iterator[str]:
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


def _pool_alone(plan: Plan) -> str:
    """Empty where nothing is known of the pool."""
    if plan.max_orders_per_s is None or plan.max_orders_per_s_range is None:
        if plan.boundary_hold_ms:
            return f"A pool of {plan.pool_size} needs a mean hold time under {number(plan.boundary_hold_ms)} ms."
        return "Give a pool size to learn what it carries." if plan.model else ""
    low, high = plan.max_orders_per_s_range
    spread = f" (range {span((low, high))})" if low < high else ""
    verdict = f", which is {plan.pool_fit} for {number(plan.rate_per_s)}" if plan.rate_per_s else ""
    most = f"{number(plan.max_orders_per_s)} {plan.unit.plural}/s"
    return f"By itself, a pool of {plan.pool_size} carries at most {most}{spread}{verdict}."


def _details(plan: Plan) -> Iterator[str]:
    """Each figure with its range, and what is unknown."""
    if plan.known:
        yield from () if plan.pool_is_moot or (plan.pool_size_needed and not plan.model) else _about_pool(plan)
        yield from () if plan.users else _about_vus(plan)
        yield from _about_disk(plan)
    if plan.session_s:
        cost = f" and costs {plan.cost:,.2f}" if plan.cost else ""
        yield f"The session takes about {duration(plan.session_s)}{cost}."


def _about_pool(plan: Plan) -> Iterator[str]:
    if not plan.model:
        needs = "a hold time" if plan.boundary_hold_ms else f"a hold time and the acquisitions per {plan.unit}"
        yield f"The most {plan.unit.plural} a second is unknown: it needs {needs}."
        return
    if plan.forecast:
        yield _pool_alone(plan)
    if plan.pool_size_needed:
        sized = f"A pool of {plan.pool_size_needed:,} stays {percent(plan.utilisation)} busy or less in a typical run."
        if busy := plan.slowest_utilisation:
            sized += f" In one as slow as the slowest seen, it would be {percent(round(busy, 2))} busy."
        yield sized
    if plan.boundary_hold_ms and plan.recorded_boundary_ms is not None:
        true, recorded = number(plan.boundary_hold_ms), number(plan.recorded_boundary_ms)
        cut = f", which {plan.hindsight.pool_kind.name} would report as {recorded} ms" if recorded != true else ""
        yield f"The pool meets demand while the mean hold time stays under {true} ms{cut}."


def _about_vus(plan: Plan) -> Iterator[str]:
    if not plan.vus:
        lacking = "" if plan.rate_per_s else "the rate and "
        yield f"The users needed are unknown: they need {lacking}the p95 time of {plan.unit.one}."
    elif (limit := plan.hindsight.setup_limit) and (each_ms := plan.limits.setup_ms_per_vu):
        timeout, each = f"{limit.tool}'s {limit.default_s:g} s timeout", f"{number(each_ms, 2)} ms"
        if plan.setup_s is None:
            yield f"A setup that prepares each of the {plan.vus:,} users in turn has {each} for each within {timeout}."
        else:
            outcome = f"past {timeout}, so set `{limit.option}`" if plan.setup_times_out else f"within {timeout}"
            yield f"With {plan.vus:,} users, setup would take about {duration(plan.setup_s)}: {outcome}."


def _about_disk(plan: Plan) -> Iterator[str]:
    if not plan.disk_needed_bytes:
        load = "" if plan.rate_per_s and plan.duration_s else ", the rate and the duration"
        yield f"The disk needed is unknown: it needs the bytes per {plan.unit}{load}."
    low, high = map(size, plan.disk_needed_bytes_range or (0, 0))
    if low != high:
        yield f"The disk needed ranges from {low} to {high}, were every run like the cheapest or the dearest one seen."
    if plan.runs_that_fit is not None and plan.volume_bytes:
        enough = "enough" if plan.volume_suffices else "too few"
        held = runs_held(plan.runs_that_fit)
        yield f"A volume of {size(plan.volume_bytes)} holds {held} such runs, which is {enough}."
    if plan.fills_in_run_number and plan.fills_in_run_number <= MANY_RUNS:
        yield f"Had the past session gone on like this, that volume would be full by run {plan.fills_in_run_number:,}."
