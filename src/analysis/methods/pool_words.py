"""What the pool's figures say, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import TYPE_CHECKING

from analysis.methods.counts import is_ramping
from analysis.methods.finding import Finding, about
from analysis.methods.load import disagreements
from analysis.methods.pool_usage import Stuck, resized
from analysis.methods.run_load import RunLoad
from analysis.methods.run_pool import COLLECT, TARGET_UTILISATION, TRUNCATION_MS, RunPool
from analysis.methods.separation import Separation, odds_by_luck
from analysis.phrases import counted, duration, listed, number, percent, runs_named, sentence, span
from analysis.session.model import Gap, Session

if TYPE_CHECKING:
    from analysis.methods.pool import PoolResult

MIN_STEPS = 4
"""A series with fewer steps in the load window blurs the run with its surroundings."""

_UNSTICK = "Look for a database that stopped answering, a lock or a leak"
_NAMES = {"hold_ms": "hold time", "own_demand": "each run's own demand", "common_demand": "common demand"}


def answer(pool: "PoolResult", warm: set[str], proven: bool) -> tuple[str, str]:
    """The figure's title, and the answer. `proven` is whether a warm-up run showed the system warm."""
    title, text = _about_the_compared(pool, warm, proven)
    rooms = {
        run.id: run.capacity_per_s / run.demand_per_s - 1
        for run in pool.runs
        if run.id in warm and run.size == pool.size and run not in pool.compared
        if run.capacity_per_s and run.demand_per_s
    }
    if not (rooms and pool.rate_per_s):
        return title, text
    rate, tightest = f"{number(pool.rate_per_s)} orders/s", min(rooms, key=rooms.__getitem__)
    least = percent(rooms[tightest], signed=True)
    return (
        f"{title}, at {rate}",
        f"{text} That is at {rate}; at other rates the least headroom was {least}, in {tightest}.",
    )


def _about_the_compared(pool: "PoolResult", warm: set[str], proven: bool) -> tuple[str, str]:
    if not pool.compared:
        lost = next((run.gaps["*"] for run in pool.runs if run.gaps["*"].state != "absent"), None)
        cause = f"no run has a usable hold time ({lost.reason})" if lost else "hold time was never measured"
        advice = _UNSTICK if isinstance(lost, Stuck) else _remedy(lost) if lost and lost.state == "void" else COLLECT
        return "Hold time is unknown", f"The pool's capacity is unknown, because {cause}. {advice}."
    holds_ms = [run.hold_ms or 0 for run in pool.compared]
    held = f"connections were held {span(holds_ms)} ms"
    capacities = [run.capacity_per_s for run in pool.compared if run.capacity_per_s]
    if not capacities:
        advice = "Set `pool.size` to get the capacity" if not pool.size else "That is below what Hikari can resolve"
        return held.capitalize(), f"{held.capitalize()}. {advice}."
    allows = f"the pool of {pool.size} allowed {span(capacities)} acquisitions/s"
    if not (pool.common_demand_per_s and pool.boundary_hold_ms):
        need = "`pool.acquisitions_per_order`" if pool.rate_per_s else "`load.rate` and `load.duration`"
        return (
            allows.capitalize(),
            f"{held.capitalize()}, so {allows}; set {need} to compare that with demand.",
        )
    demand = f"the demand of {number(pool.common_demand_per_s)} acquisitions/s"
    boundary = f"{number(pool.boundary_hold_ms)} ms"
    short = [run.id for run in pool.compared if (run.capacity_per_s or 0) < pool.common_demand_per_s]
    kind = ("warm run" if proven else "run") if all(run.id in warm for run in pool.compared) else "cold or faulty run"
    every = {1: f"the one {kind}", 2: f"both {kind}s"}.get(len(pool.compared), f"all {len(pool.compared)} {kind}s")
    every += " compared" if len(warm) > len(pool.compared) else ""
    if not short and (queued := [run.id for run in pool.compared if run.verdict == "invalid" and run.saturated]):
        return (
            f"The pool of {pool.size} met demand on average, and still ran out",
            f"On average the pool of {pool.size} met {demand} ({held}, and the boundary is {boundary}), yet it ran "
            f"out in the invalid {runs_named(queued)}: do not quote its headroom.",
        )
    if not short:
        spare = percent(min(capacities) / pool.common_demand_per_s - 1)
        return (
            f"The pool of {pool.size} met demand, with {spare} to spare",
            f"The pool of {pool.size} met {demand} in {every}, with {spare} or more to spare: {held}, and the "
            f"boundary is {boundary}.",
        )
    if len(short) == len(pool.compared):
        return (
            f"The pool of {pool.size} could not meet demand",
            f"The pool of {pool.size} fell short of {demand} in {every}: {held}, and the boundary is {boundary}.",
        )
    exactly = ", exactly the invalid ones" if len(short) > 1 else ", the one that was invalid"
    return (
        f"The pool of {pool.size} fell short when hold time passed {boundary}",
        f"The pool of {pool.size} met {demand} in {len(pool.compared) - len(short)} of "
        f"{counted(len(pool.compared), kind)}, and fell short where hold time passed {boundary}: in {listed(short)}"
        f"{exactly if pool.separates['common_demand'] else ''}.",
    )


def notes(pool: "PoolResult") -> Iterator[str]:
    """How far the comparison of valid and invalid runs can be trusted."""
    tried = [one for one in pool.separations if one.separates is not None]
    valid, invalid = (sum(run.verdict == verdict for run in pool.compared) for verdict in ("valid", "invalid"))
    holds = pool.separations[0]
    if holds.valid_range and holds.invalid_range:
        yield (
            f"Hold time {'separates' if holds.separates else 'does not separate'} the runs: {span(holds.valid_range)} "
            f"ms in the {valid} valid, and {span(holds.invalid_range)} ms in the {invalid} invalid."
        )
    if holds.separates and pool.separates["common_demand"]:
        yield (
            "Common demand separates them too, but it is worked out from hold time: the two are one piece of evidence."
        )
    if failed := [one for one in tried[1:] if not one.separates]:
        yield f"These do not separate them: {listed(map(_with_exceptions, failed), 12)}."
    for one in (one for one in tried[1:] if one.separates and one.direction and one.valid_range and one.invalid_range):
        reading = (
            "which may be an effect of less work done, rather than a cause"
            if one.direction == "lower"
            else "so it may be a cause or a companion of the same trouble"
        )
        yield (
            f"Another measure separates them: {_name(one)} is {one.direction} in the invalid runs "
            f"({span(one.invalid_range or ())} against {span(one.valid_range or ())}), {reading}."
        )
    if any(one.separates for one in tried):
        ways, orders = odds_by_luck(valid, invalid)
        odds = f"{ways} times in {orders:,}" if orders < 10**6 else "less than twice in a million"
        yield (
            f"This is a correlation over {valid + invalid} runs. A measure would separate them by luck {odds}, and "
            f"{len(tried)} were tried. To settle it, repeat the load with a larger pool and nothing else changed."
        )
    if pool.just_met:
        yield (
            "Hikari cuts each hold to whole milliseconds. The missing half millisecond would put "
            f"{listed(pool.just_met)} past the boundary and change that answer, so treat the pool there as just "
            "at its limit."
        )
    elif pool.boundary_hold_ms:
        yield from _near_miss(pool, pool.boundary_hold_ms)
    if others := [run for run in pool.runs if run.size != pool.size and run.capacity_per_s and run.demand_per_s]:
        sizes = (f"{run.id} (pool {run.size}) allowed {number(run.capacity_per_s or 0)}/s" for run in others)
        yield f"At other sizes, {listed(sizes, 4)}."


def _near_miss(pool: "PoolResult", boundary_ms: float) -> Iterator[str]:
    """Invalid runs just past the boundary stay past it, since true holds are longer than recorded ones."""
    spare_ms = [boundary_ms - (run.hold_ms or 0) for run in pool.compared if (run.hold_ms or 0) <= boundary_ms]
    if spare_ms and min(spare_ms) < 4 * TRUNCATION_MS:
        yield "Hikari cuts each hold to whole milliseconds. The missing half millisecond would not change the answer."


def _name(separation: Separation) -> str:
    return _NAMES.get(separation.measure, separation.measure)


def _with_exceptions(separation: Separation) -> str:
    return _name(separation) + (f" (wrong for {listed(separation.exceptions, 3)})" if separation.exceptions else "")


def findings(pool: "PoolResult", session: Session, loads: Sequence[RunLoad], warm: set[str]) -> Iterator[Finding]:
    """Load dropped at a saturated pool comes first: that is the system's doing, even in a pass."""
    rows = list(zip(session.runs, loads, pool.runs, strict=True))
    over = session.manifest.rules.max_dropped
    dropping = [row for _, load, row in rows if row.id in warm and not load.faults and (load.dropped_share or 0) > over]
    if starved := [row for row in dropping if row.saturated]:
        steady = all(run.rate_per_s and not is_ramping(run) for run, _, row in rows if row in starved)
        yield _saturated(starved, [load for _, load, row in rows if row in starved], steady=steady)
    if ramps := [row.id for run, _, row in rows if row.demand_per_s and is_ramping(run)]:
        message = (
            f"The rate ramped in {runs_named(ramps)}, so demand and headroom are for its mean, not its peak. Compare "
            "the peak with the most orders a second that `loadbook plan` gives."
        )
        yield about(ramps, "demand_is_a_mean", "warning", message)
    if idle := [row for row in dropping if not row.saturated and row.utilisation is not None]:
        message = (
            f"{sentence(runs_named(row.id for row in idle))} dropped load while the pool was "
            f"{span([100 * (row.utilisation or 0) for row in idle], 2)}% busy with no queue, so a larger pool is "
            "unlikely to help. Look at the load generator's VUs and at CPU."
        )
        yield about([row.id for row in idle], "dropped_with_pool_free", "warning", message)
    if timed_out := [row for row in pool.runs if row.timeouts]:
        counts = listed(f"{number(row.timeouts or 0)} in {row.id}" for row in timed_out)
        stuck = all(row.stuck for row in timed_out)
        advice = "Find what held the connections" if stuck else "Shorten the holds or enlarge the pool"
        message = f"Requests gave up waiting for a connection: {counts}. {advice}."
        yield about([row.id for row in timed_out], "pool_timeouts", "warning", message)
    if near := pool.just_met:
        message = (
            f"{sentence(runs_named(near))} met demand by less than the half millisecond that Hikari cuts from each "
            "hold. Do not quote that headroom as spare capacity."
        )
        yield about(near, "truncation_matters", "info", message)
    yield from _about_evidence(pool, session, {load.id for load in loads if load.faults})
    for run, _, row in rows:
        if row.capacity_per_s and (sizes := resized(run)):
            message = (
                f"The pool went from {number(sizes[0])} to {number(sizes[1])} connections between the scrapes of run "
                f"{run.id}. Its capacity is for {number(sizes[1])}: if the change came during the load, repeat the run."
            )
            yield Finding("pool_resized", "warning", message, run.id, row.sources)
        if row.hold_source != "table":
            # A table's rates are often over another window than the scrapes'.
            yield from disagreements(run, row, ("hold_ms", "pool_size", "acquisitions_per_order"), 0.02)


def _saturated(rows: Sequence[RunPool], loads: Sequence[RunLoad], *, steady: bool) -> Finding:
    """`steady` is whether the rate is known to have been constant."""
    dropped = span([100 * (load.dropped_share or 0) for load in loads], 2)
    busy = [(row.demand_per_s or 0) * ((row.hold_ms or 0) + TRUNCATION_MS) / 1000 for row in rows if row.hold_ms]
    advice = "Measure hold time, to learn what size would do."
    needed = ceil(max(busy, default=0) / TARGET_UTILISATION)
    if all(row.stuck for row in rows):
        advice = f"Connections were stuck, so a larger pool is unlikely to help. {_UNSTICK}."
    elif 0 < needed <= max(row.size or 0 for row in rows):
        advice = (
            "The mean hold time does not explain it, so look for a stall or a burst rather than enlarging the pool."
            if steady
            else "The pool can carry the mean rate: size it for the peak if the rate ramped, or else look for a stall."
        )
    elif needed:
        when = " in the slowest of them" if len(busy) > 1 else ""
        advice = (
            f"Shorten the holds, or try a pool of {needed}, which would be "
            f"{percent(TARGET_UTILISATION)} busy if hold time stays as it was{when}."
        )
    message = (
        f"{sentence(runs_named(row.id for row in rows))} dropped {dropped}% of the load with the pool "
        f"saturated. That is the system's doing, not the test's. {advice}"
    )
    return about(
        [row.id for row in rows],
        "pool_saturated",
        "error",
        message,
        (name for row in rows for name in row.sources),
    )


def _remedy(gap: Gap) -> str:
    if isinstance(gap, Stuck):
        return "Repeat the run once you know what held them"
    if gap.state == "void":
        return "Check the files; if they are right, repeat the run"
    return "Correct the file if you can, and next time check each one as you save it"


def _about_evidence(pool: "PoolResult", session: Session, faulted: set[str]) -> Iterator[Finding]:
    absent: dict[Gap, list[str]] = defaultdict(list)
    for row in pool.runs:
        gap = row.gaps["*"] if row.hold_ms is None else row.scrape_gap
        if not gap or (gap.state == "absent" and (row.hold_ms is not None or not pool.known)):
            continue
        if gap.state == "absent":
            absent[gap._replace(sources=())].append(row.id)
        elif row.hold_ms is None and gap.state == "void" and row.id in faulted:
            # The fault has a finding of its own, which says what to do.
            yield Finding(
                "hold_time_void", "info", f"Run {row.id} has no hold time: {gap.reason}.", row.id, gap.sources
            )
        elif row.hold_ms is None:
            message = f"Run {row.id} has no hold time: {gap.reason}. {_remedy(gap)}."
            yield Finding(f"hold_time_{gap.state}", "warning", message, row.id, gap.sources)
        else:
            message = (
                f"The scrapes of run {row.id} give no hold time: {gap.reason}. "
                f"Its {number(row.hold_ms)} ms comes from {listed(row.sources)} instead; quote it as approximate."
            )
            yield Finding("hold_time_stand_in", "info", message, row.id, (*gap.sources, *row.sources))
    for gap, ids in absent.items():
        yield about(ids, "hold_time_absent", "warning", f"Hold time is unknown for {runs_named(ids)}: {gap.reason}.")
    if from_series := [
        row for row in pool.runs if row.hold_source == "series" and row.scrape_gap and row.scrape_gap.state == "absent"
    ]:
        ids = [row.id for row in from_series]
        message = f"Hold time for {runs_named(ids)} comes from a Prometheus series, and is approximate. {COLLECT}."
        yield about(ids, "hold_time_stand_in", "info", message, (name for row in from_series for name in row.sources))
    if ids := [row.id for row in pool.runs if row.overreaches]:
        message = (
            f"The scrapes of {runs_named(ids)} hold more connection time than the load had, so they span other work "
            "too: the hold time is a blend, and demand is unknown. Scrape right before and after k6, and check "
            "`load.duration`."
        )
        yield about(ids, "scrapes_span_more", "warning", message)
    windows_s = {run.id: run.window.length_s for run in session.runs if run.window}
    if coarse := [row for row in pool.runs if row.step_s and row.step_s * MIN_STEPS > windows_s.get(row.id, 0) * 1.02]:
        message = (
            f"The series' step of {duration(coarse[0].step_s or 0)} is too coarse for a load of "
            f"{duration(windows_s[coarse[0].id])}, so the pool figures of {listed(row.id for row in coarse)} are "
            f"rough. Export again with a step of {duration(windows_s[coarse[0].id] / MIN_STEPS)} or less."
        )
        yield about([row.id for row in coarse], "step_too_coarse", "warning", message, coarse[0].sources)
