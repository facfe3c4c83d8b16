"""What a plan's figures rest on, in sentences."""

from collections.abc import Iterator

from analysis.answers.bottleneck.forecast import System
from analysis.answers.bottleneck.pool_model import PoolModel
from analysis.answers.plan.figures import VU_MARGIN, VU_STEP
from analysis.answers.plan.plan import Plan
from analysis.noun import Noun
from analysis.phrases import counted, duration, listed, number, runs_named, sentence, size
from analysis.sections.bottleneck.names import step_named

_BACKGROUND = {
    "pause": "measured between runs",
    "rates": "fitted across rates, and taken to hold as long as any other",
}


def runs_and_retries(plan: Plan) -> str:
    return f"{counted(plan.runs, 'run')} and {counted(plan.retries, 'retry', 'retries')}"


def assumptions(plan: Plan) -> Iterator[str]:
    """Those of the pool, the users, the setup, the disk, the length and the forecast, as far as each is known."""
    unit = plan.unit
    if (model := plan.model) and not plan.pool_is_moot:
        yield from [_stated(model, model.stated_hold_ms, unit)] if model.stated_hold_ms else _fitted(model, unit)
        yield _about_sizes(model, plan.pool_size, unit)
    if plan.stated_per_order:
        borrows = counted(plan.stated_per_order, "time")
        yield f"{sentence(unit.one)} borrows {borrows}, as given, and nothing else does."
    if plan.iteration_p95_s:
        origin = "as given"
        if run := plan.timed_run:
            which = "the slowest that kept up" if run.valid else "which may include queueing"
            origin = f"from run {run.id}, {which}"
        formula = f"Users = rate × the p95 time of {unit.one} × {VU_MARGIN}, rounded up to {VU_STEP}"
        yield f"{formula}, with {plan.iteration_p95_s:.4g} s {origin}."
    if setup := plan.setup_basis:
        then = f" with {number(setup.vus)} users" if setup.vus else ""
        scaled = ", and is assumed to grow in step with the users, as logging each one in does" if setup.scaled else ""
        outside = f"{plan.hindsight.tool}'s time outside the load"
        yield f"{outside}, {duration(setup.spent_s)}{then}, is taken as setup{scaled}."
    if disk := plan.disk_basis:
        start = f"and leaves out what {plan.hindsight.engine.name} uses before the first run"
        if disk.fixed_bytes:
            start = f"on top of the {size(disk.fixed_bytes)} in use before the first run"
        yield (
            f"Disk is for {runs_and_retries(plan)} of {number(disk.orders_per_run)} {unit.plural} at "
            f"{number(disk.bytes_per_order)} bytes each, with nothing purged, {start}."
        )
    if plan.session_s:
        between = "but no time to drain or to start the system"
        if plan.pause_s:
            between = f"and the {duration(plan.pause_s)} that typically passed between runs"
        parts = "setup and load" if plan.setup_s else "load"
        yield f"Session length counts {counted(plan.runs_with_retries, 'run')}, each with its {parts}, {between}."
    if plan.forecast and plan.system:
        yield _about_the_forecast(plan, plan.system)


def _about_the_forecast(plan: Plan, system: System) -> str:
    times = [f"holds a connection for {number(1000 * system.hold_s)} ms"] if system.hold_s and not system.pool else []
    times += [f"spends {number(1000 * system.other_s)} ms in the service without a connection"]
    times += [f"thinks for {number(1000 * system.think_s)} ms"] if plan.users and system.think_s else []
    return (
        f"The forecast rests on {step_named(system.basis)}. Queueing aside, {plan.unit.one} {listed(times)}. A limit "
        "that no run came near, such as a downstream service's, is not in it."
    )


def _stated(model: PoolModel, hold_ms: float, unit: Noun) -> str:
    rest = ". That says nothing of the spread between runs."
    if model.biased:
        rest = ", plus the half millisecond that a timer may cut off. The range is that alone: runs differ by more."
    borrows = counted(model.acquisitions_per_order, "time")
    return f"{sentence(unit.one)} borrows {borrows} for {number(hold_ms)} ms, as given{rest}"


def _fitted(model: PoolModel, unit: Noun) -> Iterator[str]:
    rest = ". The range covers the fastest and slowest run" if model.repeated else ". No size was run twice"
    if model.biased:
        spread = "the fastest and slowest run, and that truncation" if model.repeated else "that truncation alone"
        rest = f", with the half millisecond that the timer cuts from each hold put back. The range covers {spread}"
    cold = "" if all(run.sound for run in model.runs) else " None was warm and free of faults, so measure again."
    yield f"Pool figures rest on {runs_named(run.id for run in model.runs)}{rest}.{cold}"
    background, each = model.background, number(model.acquisitions_per_order)
    if not background.source:
        charged = f"Every acquisition is charged to the {unit.plural}, at {each} each"
        yield f"{charged}: these runs cannot tell background work apart."
    elif not background.per_s:
        yield f"The pool lent nothing between runs, so every acquisition is {unit.one}'s, at {each} each."
    else:
        yield (
            f"Background work takes {number(background.per_s, 2)} acquisitions a second "
            f"({_BACKGROUND[background.source]}), and is kept apart from the {each} that {unit.one} makes."
        )
    if model.by_highest_rate:
        yield "Hold time grows with load, so the runs at the highest rate give the figure; all give its range."


def _about_sizes(model: PoolModel, pool_size: int | None, unit: Noun) -> str:
    if trial := model.size_to_try(pool_size):
        return (
            f"Connection time per {unit} is {number(model.cost_at(0).typical_ms)} ms. Hold time is assumed constant, "
            "the same at every pool size, which fails once the database is the bottleneck. "
            f"One warm run at the same rate with a pool of {trial} would test it."
        )
    costs = listed(f"{number(model.costs[measured].typical_ms)} ms at {measured}" for measured in model.sizes)
    beyond = f" A pool of {pool_size} is outside them: run it once." if model.is_outside(pool_size) else ""
    return f"Connection time per {unit} follows the measured pool sizes: {costs}.{beyond}"
