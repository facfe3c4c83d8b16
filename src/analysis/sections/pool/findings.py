"""What went wrong at the pool, or with the evidence for it. Whether to enlarge it is the bottleneck's to say."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.answers.pool.figures import PoolResult
from analysis.finding import Finding, about
from analysis.gap import Gap
from analysis.measures.pool import collect
from analysis.measures.pool_usage import Stuck
from analysis.phrases import duration, listed, number, percent_span, runs_named, sentence, span
from analysis.sections.load.findings import about_table


def findings(pool: PoolResult) -> Iterator[Finding]:
    """The pool's findings, with load dropped at a saturated pool first."""
    troubles = pool.troubles
    if starved := troubles.starved:
        dropped = f"dropped {percent_span(starved.values())} of the load with the pool saturated"
        sources = (source for run in pool.runs if run.id in starved for source in run.sources)
        yield about(list(starved), "pool_saturated", "error", f"{sentence(runs_named(starved))} {dropped}.", sources)
    if ramps := troubles.ramped:
        fact = f"The rate ramped in {runs_named(ramps)}, so demand is for its mean, not its peak."
        todo = f"Compare the peak with the most {pool.unit.plural} a second that `loadbook plan` gives."
        yield about(ramps, "demand_is_a_mean", "warning", fact, todo=todo)
    if idle := troubles.dropped_with_pool_free:
        busy = percent_span(idle.values())
        fact = f"{sentence(runs_named(idle))} dropped load while the pool was {busy} busy with no queue."
        yield about(list(idle), "dropped_with_pool_free", "warning", fact)
    if timeouts := {run.id: run.timeouts for run in pool.runs if run.timeouts}:
        counts = listed(f"{number(count)} in {run_id}" for run_id, count in timeouts.items())
        yield about(list(timeouts), "pool_timeouts", "warning", f"Requests gave up waiting for a connection: {counts}.")
    if pool.margin and (near := pool.margin.just_met):
        fact = (
            f"{sentence(runs_named(near))} met demand by less than the half millisecond that {pool.kind.name} cuts "
            "from each hold, so the pool was just at its limit there."
        )
        yield about(near, "truncation_matters", "info", fact)
    yield from _about_the_manifest(pool)
    yield from _about_evidence(pool)
    for run in troubles.runs:
        if sizes := troubles.resized.get(run.id):
            fact = (
                f"The pool went from {number(sizes[0])} to {number(sizes[1])} connections between the scrapes of run "
                f"{run.id}. Its capacity is for {number(sizes[1])}."
            )
            todo = "If the change came during the load, repeat the run."
            yield Finding("pool_resized", "warning", fact, run.id, run.pool.sources, todo=todo)
        yield from map(about_table, troubles.tables.get(run.id, ()))


def remedy(gap: Gap) -> str:
    """What to do about a hold time that is void or unreadable."""
    if isinstance(gap, Stuck):
        return "Find what held the connections, such as a stalled database, a lock or a leak, and repeat the run."
    if gap.state == "void":
        return "Check the files; if they are right, repeat the run."
    return "Correct the file if you can, and next time check each one as you save it."


def _about_the_manifest(pool: PoolResult) -> Iterator[Finding]:
    """What was stated for the pool, where no run bears it out."""
    if (baseline := pool.baseline_per_order) and (measured := pool.troubles.per_order_against_baseline):
        fact = (
            f"`pool.acquisitions_per_order` is {number(baseline)}, but the runs measured {span(measured)}. Demand "
            "rests on the first."
        )
        todo = "Correct it, or leave it out."
        yield Finding("baseline_disagrees", "warning", fact, todo=todo)
    elif moved := pool.sensitivity:
        outcome = "have met demand" if moved.would_meet else "have fallen short of demand"
        runs = runs_named(moved.would_meet or moved.would_fall_short)
        lost = pool.separates["common_demand"] and not moved.separates
        fact = (
            f"The answer on the pool rests on a setting: `pool.acquisitions_per_order` is {moved.stated:g}. At the "
            f"{number(moved.measured)} that the runs measured, {runs} would "
            f"{outcome}{', and demand would no longer tell which runs broke' if lost else ''}."
        )
        todo = "Name that setting where you quote the answer."
        yield Finding("rests_on_setting", "info", fact, todo=todo)
    if (size := pool.troubles.unseen_size) and (sizes := pool.measured_sizes):
        fact = f"`pool.size` is {size}, but the evidence says {listed(map(number, sizes))}, which is used."
        todo = "To try another size, use `loadbook plan --pool-size`."
        yield Finding("pool_size_disagrees", "warning", fact, todo=todo)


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
            fact = f"Run {row.id} has no hold time: {gap.reason}."
            todo = remedy(gap)
            is_told = gap in pool.troubles.breaches  # by the finding of the law that it breaks
            yield Finding(
                f"hold_time_{gap.state}", "info" if is_told else "warning", fact, row.id, gap.sources, todo=todo
            )
        else:
            fact = (
                f"The scrapes of run {row.id} give no hold time: {gap.reason}. "
                f"Its {number(row.hold_ms)} ms comes from {listed(row.sources)} instead, and is approximate."
            )
            yield Finding("hold_time_stand_in", "info", fact, row.id, (*gap.sources, *row.sources))
    for gap, ids in absent.items():
        yield about(ids, "hold_time_absent", "warning", f"Hold time is unknown for {runs_named(ids)}: {gap.reason}.")
    if from_series := [
        row for row in pool.runs if row.hold_source == "series" and row.scrape_gap and row.scrape_gap.state == "absent"
    ]:
        ids = [row.id for row in from_series]
        fact = f"Hold time for {runs_named(ids)} comes from a Prometheus series, and is approximate."
        todo = f"{collect(pool.kind)}."
        yield about(
            ids, "hold_time_stand_in", "info", fact, (name for row in from_series for name in row.sources), todo=todo
        )
    if coarse := pool.troubles.coarse:
        first, ids = coarse[0], [step.run.id for step in coarse]
        fact = (
            f"The series' step of {duration(first.step_s)} is too coarse for a load of {duration(first.load_s)}, so "
            f"the pool figures of {listed(ids)} are rough."
        )
        todo = f"Export again with a step of {duration(first.needed_s)} or less."
        yield about(ids, "step_too_coarse", "warning", fact, first.run.sources, todo=todo)
