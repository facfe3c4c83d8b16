"""A plan in sentences, and the checklist for the day before the session."""

from collections.abc import Iterator
from math import ceil
from typing import TYPE_CHECKING

from analysis.methods.assessment import Assessment
from analysis.methods.database import binlog_expiry_s
from analysis.phrases import counted, duration, listed, number, percent, runs_named, sentence, size, span
from analysis.session.settings import Rules

if TYPE_CHECKING:
    from analysis.methods.plan import Plan

SETUP_TIMEOUT_S = 60
"""k6's default `setupTimeout`."""
_ROUNDED_TO_S = 30


def answer(plan: "Plan") -> tuple[str, str]:
    """The figure's title, and what the next session needs in a sentence."""
    needs = [
        *(
            [f"a pool of {plan.pool_size_needed} to stay {percent(plan.utilisation)} busy or less"]
            if plan.pool_size_needed
            else []
        ),
        *([f"{plan.vus:,} VUs"] if plan.vus else []),
        *(
            [
                (
                    f"{size(plan.disk_needed_bytes)} of disk for {counted(plan.runs, 'run')} and "
                    f"{counted(plan.retries, 'retry', 'retries')}"
                )
            ]
            if plan.disk_needed_bytes
            else []
        ),
    ]
    title = (
        f"A pool of {plan.pool_size} carries at most {number(plan.max_orders_per_s)} orders/s"
        if plan.max_orders_per_s
        else "The next session"
    )
    if needs:
        load = f"At {number(plan.rate_per_s)} orders/s, the" if plan.rate_per_s else "The"
        return title, f"{load} next session needs {listed(needs)}."
    if plan.max_orders_per_s:
        return title, f"{title}. Give a rate to size the rest."
    return title, (
        "There is too little to size the next session. Give its rate and duration, with a hold time, a p95 iteration "
        "time or bytes per order, or a past session that measured them."
    )


def notes(plan: "Plan") -> Iterator[str]:
    """Each figure with its range, and what is unknown."""
    if plan.max_orders_per_s and plan.max_orders_per_s_range:
        yield _about_pool(plan, plan.max_orders_per_s, plan.max_orders_per_s_range)
    elif plan.known:
        yield "The most orders a second is unknown: it needs a pool size, a hold time and the acquisitions per order."
    if plan.boundary_hold_ms:
        yield f"That pool meets demand while the mean hold time stays under {number(plan.boundary_hold_ms)} ms."
    if plan.model and plan.rate_per_s and not plan.pool_size_needed:
        yield "No pool is large enough: at the sizes measured, hold time rose as fast as the pool grew."
    if plan.setup_s is not None:
        over = plan.setup_s > SETUP_TIMEOUT_S
        outcome = (
            f"past k6's {SETUP_TIMEOUT_S} s timeout, so set `setupTimeout`"
            if over
            else f"within k6's {SETUP_TIMEOUT_S} s timeout"
        )
        yield f"With {plan.vus} VUs, setup would take about {duration(plan.setup_s)}: {outcome}."
    if plan.disk_needed_bytes_range:
        low, high = map(size, plan.disk_needed_bytes_range)
        yield f"If every run cost as little or as much as the extremes seen, the disk needed would be {low} to {high}."
    elif plan.known and not plan.disk_needed_bytes:
        yield "The disk needed is unknown: it needs the bytes per order, the rate and the duration."
    if plan.runs_that_fit is not None and plan.volume_bytes:
        enough = "enough" if plan.runs_that_fit >= plan.runs + plan.retries else "too few"
        yield (
            f"A volume of {size(plan.volume_bytes)} holds {number(plan.runs_that_fit, 2)} such runs, which is {enough}."
        )
    if plan.fills_in_run_number:
        yield f"Had the past session gone on, its volume would have filled in run {plan.fills_in_run_number}."
    if plan.session_s:
        yield f"The session takes about {duration(plan.session_s)}" + (
            f" and costs {plan.cost:,.2f}." if plan.cost else "."
        )


def _about_pool(plan: "Plan", most: float, bounds: tuple[float, float]) -> str:
    carries = f"a pool of {plan.pool_size} carries at most {number(most)} orders/s (range {span(bounds)})"
    if not plan.rate_per_s:
        return f"{sentence(carries)}."
    verdict = (
        "enough across the whole range" if bounds[0] >= plan.rate_per_s
        else "too little" if bounds[1] < plan.rate_per_s
        else "marginal"
    )  # fmt: skip
    return f"{sentence(carries)}: {verdict} for {number(plan.rate_per_s)} orders/s."


def checklist(plan: "Plan", past: Assessment | None) -> Iterator[str]:
    """What loses sessions, with this one's numbers in it."""
    rules = past.session.manifest.rules if past else Rules.model_validate({})
    unmeasured = [run.id for run in past.pool.runs if run.hold_source != "scrapes"] if past else []
    lacked = f" Last time they gave no hold time for {runs_named(unmeasured, 4)}." if unmeasured else ""
    yield (
        "Metrics: scrape once before any load, and find hikaricp_connections_usage_seconds_count and _max in "
        f"it.{lacked}"
    )
    load_s = plan.duration_s or 60
    yield (
        f"Rate window: Grafana's is max(interval + scrape, 4 × scrape). To fit a load of {duration(load_s)}, scrape "
        f"every {duration(min(15, load_s / 4))} or faster."
    )
    restarts = sum(fault.kind == "restart" for fault in past.faults) if past else 0
    seen = f" Last time there {'was' if restarts == 1 else 'were'} {counted(restarts, 'restart')}." if restarts else ""
    yield (
        "Probes: Kubernetes' defaults restart a slow JVM in about 30 s. Let liveness fail for longer than the load, "
        f"{duration(load_s)}.{seen}"
    )
    expiry_s = binlog_expiry_s(past.database.variables) if past else None
    kept = (
        "are kept for 30 days by default"
        if expiry_s is None
        else f"are kept for {duration(expiry_s)}"
        if expiry_s
        else "never expire"
    )
    share = f", and were {percent(past.disk.binlog_share)} of the growth" if past and past.disk.binlog_share else ""
    room = f" Have {size(plan.disk_needed_bytes)} usable." if plan.disk_needed_bytes else ""
    yield f"Binary logs: they {kept}{share}. Purge them between runs or budget for them; DELETE adds to them.{room}"
    k6_s = ceil(2 * (load_s + (plan.setup_s or SETUP_TIMEOUT_S)) / _ROUNDED_TO_S) * _ROUNDED_TO_S
    setup = (
        f" Set `setupTimeout` to {ceil(2 * (plan.setup_s or 0))} s."
        if (plan.setup_s or 0) > SETUP_TIMEOUT_S / 2
        else ""
    )
    yield (
        f"Timeouts: stop k6 after {duration(k6_s)}, any query or scrape after 10 s, and a drain after "
        f"{duration(rules.max_drain_s)}.{setup}"
    )
    warmups = [run.id for run in past.warmup.runs if run.role == "warmup"] if past else []
    took = (
        f" Last time it took {warmups.index(past.warmup.ready_after) + 1}." if past and past.warmup.ready_after else ""
    )
    yield (
        f"Warm-up: repeat until a run is valid, at most {counted(rules.max_warmups, 'time')}, rather than until "
        f"throughput stops changing.{took}"
    )
    yield (
        "Before teardown: export raw Hikari, MySQL, volume, restart and lag series (`loadbook pull`) and MySQL's "
        "error log, then run `loadbook check` and read what is missing."
    )
