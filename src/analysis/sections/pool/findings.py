"""What went wrong at the pool, or with the evidence for it. Whether to enlarge it is the bottleneck's to say."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from analysis.answers.pool.figures import PoolResult
from analysis.finding import Finding, Severity, about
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
    baseline = pool.baseline_per_order
    if baseline and (measured := pool.troubles.per_order_against_baseline):
        fact = (
            f"`pool.acquisitions_per_order` is {number(baseline)}, but the runs measured {span(measured)}. Demand "
            "rests on the first."
        )
        yield Finding("baseline_disagrees", "warning", fact, todo="Correct it, or leave it out.")
    elif moved := pool.sensitivity:
        outcome = "have met demand" if moved.would_meet else "have fallen short of demand"
        lost = pool.separates["common_demand"] and not moved.separates
        fact = (
            f"The answer on the pool rests on a setting: `pool.acquisitions_per_order` is {baseline:g}. At the "
            f"{number(moved.measured)} that the runs measured, {runs_named(moved.runs)} would "
            f"{outcome}{', and demand would no longer tell which runs broke' if lost else ''}."
        )
        yield Finding("rests_on_setting", "info", fact, todo="Name that setting where you quote the answer.")
    if (size := pool.troubles.unseen_size) and (sizes := pool.measured_sizes):
        fact = f"`pool.size` is {size}, but the evidence says {listed(map(number, sizes))}, which is used."
        todo = "To try another size, use `loadbook plan --pool-size`."
        yield Finding("pool_size_disagrees", "warning", fact, todo=todo)


def _about_evidence(pool: PoolResult) -> Iterator[Finding]:
    absent: dict[Gap, list[str]] = defaultdict(list)
    from_series = {}
    for run in pool.troubles.runs:
        row, gap = run.pool, run.pool.gaps["*"]
        if row.hold_ms is None and gap.state == "absent":
            absent[gap._replace(sources=())].append(row.id)
        elif row.hold_ms is None:
            # A fault, or a law that the evidence breaks, has a finding of its own. A fault's also says what to do.
            is_faults = gap.state == "void" and run.load.faults
            severity: Severity = "info" if is_faults or gap in pool.troubles.breaches else "warning"
            fact, todo = f"Run {row.id} has no hold time: {gap.reason}.", "" if is_faults else remedy(gap)
            yield Finding(f"hold_time_{gap.state}", severity, fact, row.id, gap.sources, todo)
        elif row.scrape_gap and row.scrape_gap.state != "absent":
            fact = (
                f"The scrapes of run {row.id} give no hold time: {row.scrape_gap.reason}. "
                f"Its {number(row.hold_ms)} ms comes from {listed(row.sources)} instead, and is approximate."
            )
            yield Finding("hold_time_stand_in", "info", fact, row.id, (*row.scrape_gap.sources, *row.sources))
        elif row.scrape_gap and row.hold_source == "series":
            from_series[row.id] = row.sources
    for gap, ids in absent.items() if pool.compared else ():
        yield about(ids, "hold_time_absent", "warning", f"Hold time is unknown for {runs_named(ids)}: {gap.reason}.")
    if ids := list(from_series):
        fact = f"Hold time for {runs_named(ids)} comes from a Prometheus series, and is approximate."
        yield about(ids, "hold_time_stand_in", "info", fact, chain(*from_series.values()), f"{collect(pool.kind)}.")
    if coarse := pool.troubles.coarse:
        first, ids = coarse[0], [step.run.id for step in coarse]
        fact = (
            f"The series' step of {duration(first.step_s)} is too coarse for a load of {duration(first.load_s)}, so "
            f"the pool figures of {listed(ids)} are rough."
        )
        todo = f"Export again with a step of {duration(first.needed_s)} or less."
        yield about(ids, "step_too_coarse", "warning", fact, first.run.sources, todo=todo)
