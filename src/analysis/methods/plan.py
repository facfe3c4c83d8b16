"""Sizing the next session: pool, VUs, disk, time and cost, from a past session or from figures alone."""

from dataclasses import dataclass, replace
from math import ceil
from statistics import median_high
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from analysis.errors import InputError
from analysis.methods import plan_words
from analysis.methods.assessment import Assessment
from analysis.methods.disk import bytes_needed, runs_that_fit
from analysis.methods.finding import Chapter
from analysis.methods.pool import boundary_hold_ms
from analysis.methods.pool_model import PoolModel, fit_pool, stated_pool
from analysis.methods.run_pool import TARGET_UTILISATION
from analysis.phrases import counted, duration, number, size
from analysis.session.settings import Bytes, Positive, Rules, Seconds, Share

VU_MARGIN = 1.5
VU_STEP = 50
_DEFAULT_RUNS = 5

PLAN_KEYS = (
    "rate_per_s", "duration_s", "pool_size", "runs", "max_orders_per_s", "max_orders_per_s_range", "boundary_hold_ms",
    "pool_size_needed", "vus", "setup_s", "disk_needed_bytes", "disk_needed_bytes_range", "runs_that_fit",
    "fills_in_run_number", "session_s", "cost", "answer", "assumptions", "checklist",
)  # fmt: skip


class Wishes(BaseModel):
    """What the next session should be. Whatever is left out comes from the past one."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    rate: Positive | None = None
    duration: Seconds | None = None
    pool_size: Annotated[int, Field(gt=0, lt=10**6)] | None = None
    runs: Annotated[int, Field(gt=0, lt=10**6)] | None = None
    volume: Bytes | None = None
    utilisation: Annotated[Share, Field(gt=0)] = TARGET_UTILISATION
    price_per_hour: Positive | None = None
    hold_ms: Positive | None = None
    acquisitions_per_order: Positive | None = None
    bytes_per_order: Bytes | None = None
    iteration_p95: Seconds | None = None


@dataclass(frozen=True, kw_only=True)
class Plan(Chapter):
    rate_per_s: float | None
    duration_s: float | None
    pool_size: int | None
    runs: int
    """Planned runs, warm-ups included."""
    retries: int
    utilisation: float
    model: PoolModel | None
    max_orders_per_s: float | None
    max_orders_per_s_range: tuple[float, float] | None
    boundary_hold_ms: float | None
    pool_size_needed: int | None
    vus: int | None
    setup_s: float | None
    volume_bytes: float | None
    disk_needed_bytes: float | None
    disk_needed_bytes_range: tuple[float, float] | None
    runs_that_fit: float | None
    """Counted from before the past session's first run."""
    fills_in_run_number: int | None
    """If the past session went on, counting from its last reading."""
    session_s: float | None
    cost: float | None
    assumptions: tuple[str, ...]
    checklist: tuple[str, ...] = ()


def vus_needed(rate_per_s: float, iteration_p95_s: float) -> int:
    """Little's law with a margin, rounded up to 50: 170 a second at 1.639 s gives 418, so 450."""
    return max(1, ceil(round(rate_per_s * iteration_p95_s * VU_MARGIN / VU_STEP, 9))) * VU_STEP


def make_plan(past: Assessment | None, **wanted: object) -> Plan:
    """`wanted` takes the fields of `Wishes`, as numbers or as typed (`60s`, `10Gi`, `80%`)."""
    wishes = _checked(wanted)
    assumptions: list[str] = []
    loads = [load for load in past.load.runs if load.role != "warmup"] or past.load.runs if past else []
    rate = wishes.rate or (past and past.pool.rate_per_s) or _typical([load.planned_per_s for load in loads])
    duration_s = wishes.duration or _typical([run.load_s for run in past.session.runs] if past else [])
    pool_size = wishes.pool_size or (past and (past.pool.size or past.pool.runs[-1].size)) or None
    runs = wishes.runs or (len(past.session.runs) if past else _DEFAULT_RUNS)
    retries = (past.session.manifest.rules if past else Rules.model_validate({})).max_retries

    if wishes.hold_ms:
        model: PoolModel | None = stated_pool(wishes.hold_ms, wishes.acquisitions_per_order, past)
    else:
        model = fit_pool(past, wishes.acquisitions_per_order) if past else None
    assumptions += model.assumptions(pool_size) if model else []
    vus = _vus(past, rate, wishes.iteration_p95, assumptions)
    setup_s = _setup_s(past, vus, assumptions)

    cost_bytes = wishes.bytes_per_order or (past.disk.bytes_per_order if past else None)
    cost_range = past.disk.bytes_per_order_range if past and not wishes.bytes_per_order else None
    fixed_bytes = (past.disk.fixed_bytes if past else None) or 0
    volume_bytes = wishes.volume or (past.disk.usable_bytes if past else None)
    orders = (
        rate * duration_s if rate and duration_s else past.disk.orders_per_run if past and not wishes.rate else None
    )

    def needed(bytes_per_order: float) -> float:
        return bytes_needed(fixed_bytes, bytes_per_order, orders or 0, runs + retries)

    if cost_bytes and orders:
        assumptions.append(
            (
                f"Disk is for {counted(runs, 'run')} and {counted(retries, 'retry', 'retries')} of {number(orders)} "
                f"orders at {number(cost_bytes)} bytes each, with nothing purged, "
            )
            + (
                f"on top of the {size(fixed_bytes)} in use before the first run."
                if fixed_bytes
                else "and leaves out what MySQL uses before the first run."
            )
        )
    session_s = _session_s(past, duration_s, setup_s, runs + retries, assumptions)
    as_before = not (wishes.rate or wishes.duration or wishes.volume or wishes.bytes_per_order)
    plan = Plan(
        known=bool(model or vus or (cost_bytes and orders)),
        title="",
        answer="",
        rate_per_s=rate,
        duration_s=duration_s,
        pool_size=pool_size,
        runs=runs,
        retries=retries,
        utilisation=wishes.utilisation,
        model=model,
        max_orders_per_s=model.max_orders_per_s(pool_size) if model and pool_size else None,
        max_orders_per_s_range=model.max_orders_per_s_range(pool_size) if model and pool_size else None,
        boundary_hold_ms=boundary_hold_ms(pool_size, model.demand_per_s(rate))
        if model and pool_size and rate
        else None,
        pool_size_needed=model.size_needed(rate, wishes.utilisation) if model and rate else None,
        vus=vus,
        setup_s=setup_s,
        volume_bytes=volume_bytes,
        disk_needed_bytes=needed(cost_bytes) if cost_bytes and orders else None,
        disk_needed_bytes_range=(needed(cost_range[0]), needed(cost_range[1])) if cost_range and orders else None,
        runs_that_fit=runs_that_fit(volume_bytes, fixed_bytes, cost_bytes, orders)
        if volume_bytes and cost_bytes and orders
        else None,
        fills_in_run_number=past.disk.fills_in_run_number if past and as_before else None,
        session_s=session_s,
        cost=wishes.price_per_hour * session_s / 3600 if wishes.price_per_hour and session_s else None,
        assumptions=tuple(assumptions),
    )
    title, answer = plan_words.answer(plan)
    return replace(
        plan,
        title=title,
        answer=answer,
        notes=tuple(plan_words.notes(plan)),
        checklist=tuple(plan_words.checklist(plan, past)),
    )


def _checked(wanted: dict[str, object]) -> Wishes:
    try:
        return Wishes.model_validate({name: value for name, value in wanted.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ").replace("Input ", "it ")
        if problem["type"] == "extra_forbidden":
            cause = f"unknown. Supported: {', '.join(Wishes.model_fields)}"
        raise InputError(f"The plan's {str(problem['loc'][0]).replace('_', '-')}: {cause}.") from None


def _typical(values: list[float | None]) -> float | None:
    known = [value for value in values if value]
    return median_high(known) if known else None


def _vus(past: Assessment | None, rate: float | None, p95_s: float | None, assumptions: list[str]) -> int | None:
    """From the slowest valid warm run: an invalid one's iterations were stretched by its queue."""
    origin = "as given"
    if past and not p95_s:
        timed = [
            (load.verdict == "valid", load.id in past.warmup.warm, p95_ms / 1000, run.id)
            for run, load in zip(past.session.runs, past.load.runs, strict=True)
            if run.k6 and not load.faults and (p95_ms := run.k6.stat("iteration_duration", "p(95)"))
        ]
        if timed:
            valid, _, p95_s, run_id = max(timed)
            origin = f"from run {run_id}, the slowest " + (
                "valid one" if valid else "one; none was valid, so it includes queueing"
            )
    if not (rate and p95_s):
        return None
    assumptions.append(
        f"VUs = rate × p95 iteration time × {VU_MARGIN}, rounded up to {VU_STEP}, with {number(p95_s, 4)} s {origin}."
    )
    return vus_needed(rate, p95_s)


def _setup_s(past: Assessment | None, vus: int | None, assumptions: list[str]) -> float | None:
    seen = [
        (max(0.0, run.k6.facts["duration_ms"] / 1000 - run.load_s), limit)
        for run in (past.session.runs if past else ())
        if run.k6 and run.load_s and "duration_ms" in run.k6.facts and (limit := run.k6.stat("vus_max", "max"))
    ]
    if not (seen and vus):
        return None
    spent_s, limit = median_high(seen)
    scaled = ", and is assumed to grow in step with the VUs, as logging each one in does" if vus > limit else ""
    assumptions.append(
        f"k6's time outside the load, {duration(spent_s)} with {number(limit)} VUs, is taken as setup{scaled}."
    )
    return spent_s * max(1, vus / limit)


def _session_s(
    past: Assessment | None, duration_s: float | None, setup_s: float | None, runs: int, assumptions: list[str]
) -> float | None:
    if not duration_s:
        return None
    pauses_s: list[float | None] = [
        run.quiet_until_s - run.ended_s
        for run in (past.session.runs[:-1] if past else ())
        if run.ended_s and run.quiet_until_s < 1e18
    ]
    pause_s = _typical(pauses_s)
    between = (
        f"and the {duration(pause_s)} that typically passed between runs"
        if pause_s
        else "but no time to drain or to start the system"
    )
    assumptions.append(
        f"Session length counts {counted(runs, 'run')}, each with its {'setup and ' if setup_s else ''}load, {between}."
    )
    return runs * (duration_s + (setup_s or 0) + (pause_s or 0))
