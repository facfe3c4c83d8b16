"""Sizing the next session: pool, VUs, disk, time and cost, from a past session or from figures alone."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, isfinite
from statistics import median_high

from analysis.answers.bottleneck.figures import figures as bottleneck_figures
from analysis.answers.bottleneck.forecast import system_of
from analysis.answers.disk.figures import DiskResult
from analysis.answers.disk.figures import figures as disk_figures
from analysis.answers.plan.inputs import PlanInputs, checked
from analysis.answers.plan.plan import DiskBasis, Plan, SetupBasis, TimedRun
from analysis.answers.plan.pool_fit import fit_pool, stated_pool
from analysis.answers.plan.precautions import hindsight_of
from analysis.answers.pool.figures import figures as pool_figures
from analysis.formulas.little import boundary_hold_ms, demand_per_s
from analysis.formulas.room import bytes_needed, run_that_fills, runs_that_fit
from analysis.measures.runs import Measurements, once
from analysis.session.model import Run

VU_MARGIN = 1.5
"""A spare user costs little, and a run that had too few must be repeated."""
VU_STEP = 50
_DEFAULT_RUNS = 5


def vus_needed(rate_per_s: float, iteration_p95_s: float) -> int:
    """The VUs by Little's law with a margin, rounded up to 50: 170 a second at 1.639 s gives 418, so 450."""
    return max(1, ceil(round(rate_per_s * iteration_p95_s * VU_MARGIN / VU_STEP, 9))) * VU_STEP


@once
def figures(measured: Measurements) -> Plan:
    """The next session, if it is to be like this one."""
    return make_plan(measured)


def make_plan(past: Measurements | None, **wanted: object) -> Plan:
    """The plan. `wanted` takes the fields of `PlanInputs`, as numbers or as typed. Raises InputError."""
    wishes = checked(wanted)
    plan = _outline(past, wishes)
    for step in (_with_pool, _with_vus, _with_setup, _with_disk, _with_length):
        plan = step(plan, past, wishes)
    return plan


def _typical(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return median_high(known) if known else None


def _outline(past: Measurements | None, wishes: PlanInputs) -> Plan:
    """The session to be sized: as wished, else like the past one's measured runs."""
    rate, duration_s, pool_size, threads, users = None, None, None, None, None
    hindsight, model, system = hindsight_of(past), None, None
    if wishes.hold_ms:
        per_order = wishes.acquisitions_per_order or (pool_figures(past).baseline_per_order if past else None)
        model = stated_pool(wishes.hold_ms, per_order, hindsight.pool_kind)
    if past:
        pool, measured = pool_figures(past), [run for run in past.runs if run.load.role != "warmup"] or past.runs
        rate = pool.rate_per_s or _typical(run.load.planned_per_s for run in measured)
        duration_s = _typical(run.evidence.load_s for run in measured)
        pool_size = pool.size or pool.runs[-1].size
        model = model or fit_pool(past, wishes.acquisitions_per_order)
        system = system_of(bottleneck_figures(past), model)
    if system:
        threads, step = system.threads, system.basis.step
        users = round(step.load) if step and step.of.workload.model == "closed" and not wishes.rate else None
        if wishes.users or users:
            rate = None  # looping users take its place, and make no demand of their own
    return Plan(
        rate_per_s=wishes.rate or rate,
        duration_s=wishes.duration or duration_s,
        pool_size=wishes.pool_size or pool_size,
        threads=wishes.threads or threads,
        users=wishes.users or users,
        runs=wishes.runs or (len(past.runs) if past else _DEFAULT_RUNS),
        retries=hindsight.rules.max_retries,
        utilisation=wishes.utilisation,
        hindsight=hindsight,
        model=model,
        system=system,
    )


def _with_pool(plan: Plan, past: Measurements | None, wishes: PlanInputs) -> Plan:
    """What the pool allows by itself and within the system, and the size that the rate needs."""
    model, system, rate, size = plan.model, plan.system, plan.rate_per_s, plan.pool_size
    per_order = wishes.acquisitions_per_order or (past.session.manifest.pool.acquisitions_per_order if past else None)
    demand = needed = None
    if rate and model:
        demand, needed = model.demand_per_s(rate), model.size_needed(rate, plan.utilisation)
    elif rate:
        demand = demand_per_s(rate, per_order) if per_order else None
        needed = system.found.sampled_size_needed(rate, plan.utilisation) if system else None
    is_moot = bool(system and not wishes.hold_ms and ("pool" in system.found.victims or plan.out_of_reach))
    return replace(
        plan,
        stated_per_order=per_order if size and demand and not model else None,
        max_orders_per_s=model.max_orders_per_s(size) if model and size else None,
        max_orders_per_s_range=model.max_orders_per_s_range(size) if model and size else None,
        boundary_hold_ms=boundary_hold_ms(size, demand) if size and demand else None,
        pool_size_needed=None if is_moot else needed,
        pool_is_moot=is_moot,
        forecast=system.forecast(size, plan.threads, rate, plan.users) if system else None,
    )


def _with_vus(plan: Plan, past: Measurements | None, wishes: PlanInputs) -> Plan:
    timed = (
        TimedRun(run.load.verdict == "valid", run.warm, p95_ms / 1000, run.id)
        for run in (past.runs if past and not wishes.iteration_p95 else ())
        if run.evidence.report and not run.load.faults and (p95_ms := run.evidence.report.iteration_time.p95_ms)
    )
    slowest = max(timed, default=None)
    p95_s = slowest.p95_s if slowest else wishes.iteration_p95
    if not (plan.rate_per_s and p95_s):
        return plan
    vus, most = vus_needed(plan.rate_per_s, p95_s), None
    if plan.system and plan.system.found.saturated and plan.falls_short and not wishes.iteration_p95:
        report = plan.system.basis.of.evidence.report
        most = round(users) if report and (users := report.users.allocated or report.users.peak) else None
    return replace(plan, iteration_p95_s=p95_s, timed_run=slowest, vus=min(vus, most or vus), most_vus=most)


def _outside_load_s(run: Run) -> float | None:
    whole_s = run.report.times.duration_s if run.report else None
    if not whole_s and run.started_s is not None and run.ended_s is not None:
        whole_s = run.ended_s - run.started_s
    return max(0.0, whole_s - run.load_s) if whole_s and run.load_s else None


def _with_setup(plan: Plan, past: Measurements | None, _: PlanInputs) -> Plan:
    seen = [
        (spent_s, run.report.users.allocated if run.report else None)
        for run in (past.session.runs if past else ())
        if (spent_s := _outside_load_s(run)) is not None
    ]
    if not seen:
        return plan
    spent_s, vus = sorted(seen, key=lambda setup: setup[0])[len(seen) // 2]  # the high median
    factor = max(1, plan.vus / vus) if plan.vus and vus else 1
    return replace(plan, setup_s=spent_s * factor, setup_basis=SetupBasis(spent_s, vus, factor > 1))


def _with_disk(plan: Plan, past: Measurements | None, wishes: PlanInputs) -> Plan:
    disk = disk_figures(past) if past else None
    cost = wishes.bytes_per_order or (disk.bytes_per_order if disk else None)
    costs = disk.bytes_per_order_range if disk and not wishes.bytes_per_order else None
    seen_bytes = disk.fixed_bytes if disk else None
    fixed_bytes = 0 if seen_bytes is None else seen_bytes  # the assumptions say when it is left out
    volume_bytes = wishes.volume or (disk.usable_bytes if disk else None)
    same_load = not (wishes.rate or wishes.duration)
    orders = disk.orders_per_run if disk and same_load else None
    if plan.rate_per_s and plan.duration_s:
        orders = plan.rate_per_s * plan.duration_s
    if not (cost and orders):
        return replace(plan, volume_bytes=volume_bytes)

    def needed(bytes_per_order: float) -> float:
        return bytes_needed(fixed_bytes, bytes_per_order, orders, plan.runs_with_retries)

    return replace(
        plan,
        disk_basis=DiskBasis(orders, cost, seen_bytes),
        volume_bytes=volume_bytes,
        disk_needed_bytes=needed(cost),
        disk_needed_bytes_range=(needed(costs[0]), needed(costs[1])) if costs else None,
        runs_that_fit=runs_that_fit(volume_bytes, fixed_bytes, cost, orders) if volume_bytes else None,
        fills_in_run_number=_fills_in_run(disk, volume_bytes, cost, orders) if disk and volume_bytes else None,
    )


def _fills_in_run(disk: DiskResult, volume_bytes: float, bytes_per_order: float, orders: float) -> int | None:
    """The run that would fill the volume, counted on from the last reading, since short runs left more room."""
    if disk.used_at_end_bytes is None or disk.filled_in_run:
        return None
    left = runs_that_fit(volume_bytes, disk.used_at_end_bytes, bytes_per_order, orders)
    return run_that_fills(len(disk.runs), left)


def _with_length(plan: Plan, past: Measurements | None, wishes: PlanInputs) -> Plan:
    if not plan.duration_s:
        return plan
    timed = [run for run in (past.session.runs if past else ()) if isfinite(run.quiet_until_s)]
    pause_s = _typical(max(0, run.quiet_until_s - run.ended_s) for run in timed if run.ended_s)
    session_s = plan.runs_with_retries * sum(filter(None, (plan.duration_s, plan.setup_s, pause_s)))
    cost = wishes.price_per_hour * session_s / 3600 if wishes.price_per_hour else None
    return replace(plan, session_s=session_s, cost=cost, pause_s=pause_s)
