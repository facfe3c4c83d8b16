"""What to do about the pool, and about the evidence for it."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.advised import Advised
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.pool.figures import PoolResult
from analysis.answers.pool.troubles import Starved
from analysis.finding import Finding, about
from analysis.gap import Gap
from analysis.measures.pool import TARGET_UTILISATION, collect
from analysis.measures.pool_usage import Stuck
from analysis.phrases import duration, listed, number, percent, runs_named, sentence, span
from analysis.sections.bottleneck.advice import UNSTICK, about_pool, against_a_larger_pool
from analysis.sections.load.findings import about_table


def findings(pool: PoolResult) -> Iterator[Finding]:
    """The pool's findings, with load dropped at a saturated pool first."""
    troubles = pool.troubles
    if troubles.starved:
        yield _saturated(troubles.starved, pool.bottleneck)
    if ramps := troubles.ramped:
        message: str = Advised(
            f"The rate ramped in {runs_named(ramps)}, so demand and headroom are for its mean, not its peak.",
            f"Compare the peak with the most {pool.unit.plural} a second that `loadbook plan` gives.",
        )
        yield about(ramps, "demand_is_a_mean", "warning", message)
    if idle := troubles.dropped_with_pool_free:
        message = (
            f"{sentence(runs_named(idle))} dropped load while the pool was "
            f"{span([100 * share for share in idle.values()], 2)}% busy with no queue, so a larger pool is "
            "unlikely to help."
        )
        yield about(list(idle), "dropped_with_pool_free", "warning", message)
    if timed_out := [row for row in pool.runs if row.timeouts]:
        counts = listed(f"{number(row.timeouts)} in {row.id}" for row in timed_out if row.timeouts)
        stuck = all(row.stuck for row in timed_out)
        advice = "Find what held the connections" if stuck else about_pool(pool.bottleneck)
        message = Advised(f"Requests gave up waiting for a connection: {counts}.", f"{advice}.")
        yield about([row.id for row in timed_out], "pool_timeouts", "warning", message)
    if pool.margin and (near := pool.margin.just_met):
        message = Advised(
            f"{sentence(runs_named(near))} met demand by less than the half millisecond that Hikari cuts from each "
            "hold.",
            "Do not quote that headroom as spare capacity.",
        )
        yield about(near, "truncation_matters", "info", message)
    yield from _about_the_manifest(pool)
    yield from _about_evidence(pool)
    for run in troubles.runs:
        if sizes := troubles.resized.get(run.id):
            message = Advised(
                f"The pool went from {number(sizes[0])} to {number(sizes[1])} connections between the scrapes of run "
                f"{run.id}. Its capacity is for {number(sizes[1])}.",
                "If the change came during the load, repeat the run.",
            )
            yield Finding("pool_resized", "warning", message, run.id, run.pool.sources)
        yield from map(about_table, troubles.tables.get(run.id, ()))


def remedy(gap: Gap) -> str:
    """What to do about a hold time that is void or unreadable."""
    if isinstance(gap, Stuck):
        return "Repeat the run once you know what held them"
    if gap.state == "void":
        return "Check the files; if they are right, repeat the run"
    return "Correct the file if you can, and next time check each one as you save it"


def _saturated(starved: Starved, found: Bottleneck) -> Finding:
    when = " in the slowest of them" if starved.timed_runs > 1 else ""
    larger = f"a pool of {starved.size_needed}, which would be {percent(TARGET_UTILISATION)} busy"
    larger += f" if hold time stays as it was{when}"
    against = "" if starved.cause == "stuck" else against_a_larger_pool(found)
    advice = {
        "untimed": "Measure hold time, to learn what size would do",
        "no rate": "Set `load.rate` and `load.duration`, to learn what size would do",
        "stuck": f"Connections were stuck, so a larger pool is unlikely to help. {UNSTICK}",
        "stall": "The mean hold time does not explain it, so look for a stall or a burst rather than enlarging "
        "the pool",
        "peak or stall": "The pool can carry the mean rate: size it for the peak if the rate ramped, or else look for "
        "a stall",
        "too small": about_pool(found, larger),
    }
    ids, dropped = [row.id for row in starved.runs], span([100 * share for share in starved.dropped_shares], 2)
    message = Advised(
        f"{sentence(runs_named(ids))} dropped {dropped}% of the load with the pool saturated. That is the system's "
        f"doing, not the test's.{f' {against}.' * bool(against)}",
        "" if against else f"{advice[starved.cause]}.",
    )
    return about(ids, "pool_saturated", "error", message, (name for row in starved.runs for name in row.sources))


def _about_the_manifest(pool: PoolResult) -> Iterator[Finding]:
    """What was stated for the pool, where no run bears it out."""
    if (baseline := pool.baseline_per_order) and (measured := pool.troubles.per_order_against_baseline):
        message = Advised(
            f"`pool.acquisitions_per_order` is {number(baseline)}, but the runs measured {span(measured)}. Demand and "
            "headroom rest on the first.",
            "Correct it, or leave it out.",
        )
        yield Finding("baseline_disagrees", "warning", message)
    elif moved := pool.sensitivity:
        outcome = "have met demand" if moved.would_meet else "have fallen short of demand"
        runs = runs_named(moved.would_meet or moved.would_fall_short)
        lost = pool.separates["common_demand"] and not moved.separates
        message = Advised(
            f"The answer on the pool rests on a setting: `pool.acquisitions_per_order` is {moved.stated:g}. At the "
            f"{number(moved.measured)} that the runs measured, {runs} would "
            f"{outcome}{', and demand would no longer tell the valid runs from the invalid' if lost else ''}.",
            "Name that setting where you quote the answer.",
        )
        yield Finding("rests_on_setting", "info", message)
    if (size := pool.troubles.unseen_size) and (sizes := pool.measured_sizes):
        message = Advised(
            f"`pool.size` is {size}, but the evidence says {listed(map(number, sizes))}, which is used.",
            "To try another size, use `loadbook plan --pool-size`.",
        )
        yield Finding("pool_size_disagrees", "warning", message)


def _about_evidence(pool: PoolResult) -> Iterator[Finding]:
    absent: dict[Gap, list[str]] = defaultdict(list)
    for run in pool.troubles.runs:
        row = run.pool
        gap = row.gaps["*"] if row.hold_ms is None else row.scrape_gap
        if not gap or (gap.state == "absent" and (row.hold_ms is not None or not pool.compared)):
            continue
        if gap.state == "absent":
            absent[gap._replace(sources=())].append(row.id)
        elif row.hold_ms is None and gap.state == "void" and run.load.faults:
            # The fault has a finding of its own, which says what to do.
            yield Finding(
                "hold_time_void", "info", f"Run {row.id} has no hold time: {gap.reason}.", row.id, gap.sources
            )
        elif row.hold_ms is None:
            message: str = Advised(f"Run {row.id} has no hold time: {gap.reason}.", f"{remedy(gap)}.")
            is_told = gap in pool.troubles.breaches  # by the finding of the law that it breaks
            yield Finding(f"hold_time_{gap.state}", "info" if is_told else "warning", message, row.id, gap.sources)
        else:
            message = (
                f"The scrapes of run {row.id} give no hold time: {gap.reason}. "
                f"Its {number(row.hold_ms)} ms comes from {listed(row.sources)} instead, and is approximate."
            )
            yield Finding("hold_time_stand_in", "info", message, row.id, (*gap.sources, *row.sources))
    for gap, ids in absent.items():
        yield about(ids, "hold_time_absent", "warning", f"Hold time is unknown for {runs_named(ids)}: {gap.reason}.")
    if from_series := [
        row for row in pool.runs if row.hold_source == "series" and row.scrape_gap and row.scrape_gap.state == "absent"
    ]:
        ids = [row.id for row in from_series]
        advice = collect(pool.kind)
        message = Advised(
            f"Hold time for {runs_named(ids)} comes from a Prometheus series, and is approximate.", f"{advice}."
        )
        yield about(ids, "hold_time_stand_in", "info", message, (name for row in from_series for name in row.sources))
    if coarse := pool.troubles.coarse:
        first, ids = coarse[0], [step.run.id for step in coarse]
        message = Advised(
            f"The series' step of {duration(first.step_s)} is too coarse for a load of {duration(first.load_s)}, so "
            f"the pool figures of {listed(ids)} are rough.",
            f"Export again with a step of {duration(first.needed_s)} or less.",
        )
        yield about(ids, "step_too_coarse", "warning", message, first.run.sources)
