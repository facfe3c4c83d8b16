"""A plan in sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from analysis.answers.disk.figures import MANY_RUNS
from analysis.answers.plan.plan import Plan
from analysis.phrases import duration, listed, number, percent, size, span
from analysis.sections.disk.words import runs_held
from analysis.sections.plan.assumptions import assumptions, runs_and_retries
from analysis.sections.plan.checklist import checklist
from analysis.sections.plan.forecast_words import forecast_assumptions, forecast_notes, forecast_told
from analysis.sections.words import Words


@dataclass(frozen=True, kw_only=True)
class PlanWords(Words):
    assumptions: tuple[str, ...]
    steps: Mapping[str, str]
    """What to do before the session, by subject."""

    @property
    def checklist(self) -> tuple[str, ...]:
        return tuple(f"{subject}: {step}" for subject, step in self.steps.items())


def tell(plan: Plan) -> PlanWords:
    """The answer, notes, assumptions and checklist."""
    title, answer = _answer(plan)
    if forecast := forecast_told(plan):
        answer = f"{forecast} {answer}" if _needs(plan) or _no_pool_will_do(plan) else forecast
    notes, assumed = (*forecast_notes(plan), *_notes(plan)), (*assumptions(plan), *forecast_assumptions(plan))
    return PlanWords(
        known=plan.known, title=title, answer=answer, notes=notes, assumptions=assumed, steps=checklist(plan)
    )


def _needs(plan: Plan) -> list[str]:
    needs = []
    if plan.threads_needed:
        needs.append(f"{plan.threads_needed:,} request threads")
    # Beside another limit, a need that the pool already meets would read as advice to shrink it.
    if plan.pool_size_needed and not (plan.threads_needed and plan.pool_fit == "enough"):
        least = "at least " * (plan.pool_size_needed < (plan.pool_size or 0))
        needs.append(f"a pool of {least}{plan.pool_size_needed:,} to stay {percent(plan.utilisation)} busy or less")
    if plan.vus and not plan.most_vus:  # no number of VUs makes a saturated system carry the rate
        needs.append(f"{plan.vus:,} VUs")
    if plan.disk_needed_bytes:
        needs.append(f"{size(plan.disk_needed_bytes)} of disk for {runs_and_retries(plan)}")
    return needs


def _answer(plan: Plan) -> tuple[str, str]:
    """The figure's title, and what the next session needs in a sentence."""
    title = f"The most {plan.unit.plural} a second that each pool size carries"
    if plan.max_orders_per_s is not None:
        title = f"A pool of {plan.pool_size} carries at most {number(plan.max_orders_per_s)} {plan.unit.plural}/s"
    if needs := _needs(plan):
        opening = f"At {number(plan.rate_per_s)} {plan.unit.plural}/s, the" if plan.rate_per_s else "The"
        hopeless = " No pool size carries that rate with room to spare." if _no_pool_will_do(plan) else ""
        return title, f"{opening} next session needs {listed(needs)}.{hopeless}"
    if plan.rate_per_s and _no_pool_will_do(plan):
        return title, f"No pool size carries {number(plan.rate_per_s)} {plan.unit.plural}/s with room to spare."
    if plan.model:
        return title, f"{title}. Give a rate to size the rest." if plan.pool_size else "Give a rate or a pool size."
    if plan.boundary_hold_ms:
        return title, f"A pool of {plan.pool_size} needs a mean hold time under {number(plan.boundary_hold_ms)} ms."
    load = "" if plan.rate_per_s and plan.duration_s else "--rate and --duration, with "
    return title, (
        f"There is too little to size the pool, the VUs or the disk. Give {load}--hold-ms and "
        "--acquisitions-per-order, --iteration-p95 or --bytes-per-order, or a past session that measured them."
    )


def _no_pool_will_do(plan: Plan) -> bool:
    return bool(plan.model and plan.rate_per_s and not (plan.pool_size_needed or plan.pool_is_moot))


def _notes(plan: Plan) -> Iterator[str]:
    """Each figure with its range, and what is unknown."""
    if plan.known:
        yield from () if plan.pool_is_moot else _about_pool(plan)
        yield from () if plan.users else _about_vus(plan)
        yield from _about_disk(plan)
    if plan.session_s:
        cost = f" and costs {plan.cost:,.2f}" if plan.cost else ""
        yield f"The session takes about {duration(plan.session_s)}{cost}."


def _about_pool(plan: Plan) -> Iterator[str]:
    rate, bounds = plan.rate_per_s, plan.max_orders_per_s_range
    if plan.max_orders_per_s is None or bounds is None:
        needs = "a pool size" if plan.model else f"a hold time and the acquisitions per {plan.unit}"
        if plan.boundary_hold_ms:
            needs = "a hold time"
        yield f"The most {plan.unit.plural} a second is unknown: it needs {needs}."
    else:
        verdict = f", which is {plan.pool_fit} for {number(rate)}" if rate else ""
        spread, doubt = f" (range {span(bounds)})", " Runs differ by more than that range, so leave room."
        if bounds[0] == bounds[1]:
            spread, doubt = "", " Runs differ, so leave room."
        most = f"at most {number(plan.max_orders_per_s)} {plan.unit.plural}/s{spread}"
        doubt = "" if plan.model and plan.model.repeated else doubt
        yield f"A pool of {plan.pool_size} carries {most}{verdict}.{doubt}"
    if busy := plan.slowest_utilisation:
        yield (
            f"The pool of {plan.pool_size_needed:,} is sized for a typical run. In one as slow as the slowest "
            f"seen, it would be {'saturated' if busy == 1 else f'{busy:.0%} busy'}."
        )
    if plan.boundary_hold_ms and plan.recorded_boundary_ms is not None:
        true, recorded = number(plan.boundary_hold_ms), number(plan.recorded_boundary_ms)
        cut = f", which Hikari would report as {recorded} ms" if recorded != true else ""
        yield f"The pool meets demand while the mean hold time stays under {true} ms{cut}."
    if _no_pool_will_do(plan):
        yield "No pool is large enough if hold time goes on rising with size as measured. Shorten the holds instead."


def _about_vus(plan: Plan) -> Iterator[str]:
    if not plan.vus:
        needs = "the p95 iteration time" if plan.rate_per_s else "the rate and the p95 iteration time"
        yield f"The VUs needed are unknown: they need {needs}."
    elif (limit := plan.hindsight.setup_limit) and (each_ms := plan.limits.setup_ms_per_vu):
        timeout, each = f"{limit.tool}'s {limit.default_s:g} s timeout", f"{number(each_ms, 2)} ms"
        if plan.setup_s is None:
            yield f"A setup that prepares each of the {plan.vus:,} VUs in turn has {each} for each within {timeout}."
        else:
            outcome = f"past {timeout}, so set `{limit.option}`" if plan.setup_times_out else f"within {timeout}"
            yield f"With {plan.vus:,} VUs, setup would take about {duration(plan.setup_s)}: {outcome}."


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
