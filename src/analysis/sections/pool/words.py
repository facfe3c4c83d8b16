"""What the pool's figures say, in sentences."""

from collections.abc import Iterator

from analysis.advised import Advised, Aside, advised
from analysis.answers.pool.figures import Margin, PoolResult
from analysis.answers.pool.what_if import Scenario
from analysis.formulas.separation import Separation
from analysis.measures.pool import collect
from analysis.measures.pool_usage import Stuck
from analysis.phrases import counted, listed, number, percent, percent_span, runs_named, span
from analysis.sections.bottleneck.advice import UNSTICK, against_a_larger_pool
from analysis.sections.bottleneck.names import limit_told
from analysis.sections.pool.findings import findings, remedy
from analysis.sections.words import Words

UNMEASURED = "was not measured: this assumes the same hold time."
WITH_BIAS = "With the half millisecond that Hikari cuts off"
_NAMES = {"hold_ms": "hold time", "own_demand": "each run's own demand", "common_demand": "common demand"}
_RUNS_BY_WARMTH = {"proven": "warm run", "taken": "run", "stand-ins": "cold or faulty run"}


def tell(pool: PoolResult) -> Words:
    """The answer, notes and findings."""
    title, answer = _about_the_compared(pool)
    answer, more = advised(answer), []
    if pool.tightest_other_rate and pool.rate_per_s:
        (tightest, least), rate = pool.tightest_other_rate, f"{number(pool.rate_per_s)} {pool.unit.plural}/s"
        title += f", at {rate}"
        more += [
            f"That is at {rate}; at other rates the least headroom was {percent(least, signed=True)}, in {tightest}."
        ]
    if "pool" in pool.bottleneck.victims and pool.compared:
        more += [f"{against_a_larger_pool(pool.bottleneck)}."]
    answer = Advised(" ".join([answer.fact, *more]), answer.todo)
    notes, found = tuple(_notes(pool)), tuple(findings(pool))
    return Words(known=bool(pool.compared), title=title, answer=answer, notes=notes, findings=found)


def tell_what_if(scenario: Scenario) -> Words:
    """The title and the answer under the reader's assumptions."""
    if scenario.is_out_of_reach:
        title = f"A pool of {scenario.size} would not carry {number(scenario.rate_per_s)} {scenario.pool.unit.plural}/s"
        return Words(known=True, title=title, answer=f"{title}: {capped(scenario)}.")
    count, headrooms = len(scenario.runs), scenario.headrooms().values()
    title = (
        f"At {number(scenario.rate_per_s)} {scenario.pool.unit.plural}/s, a pool of {scenario.size} would meet demand "
        f"in {scenario.met()} of {counted(count, 'run')}"
    )
    ends = " to ".join(dict.fromkeys(percent(end(headrooms), signed=True) for end in (min, max)))
    against = f"{number(scenario.demand_per_s)} acquisitions/s; the boundary is {number(scenario.boundary_ms)} ms"
    answer = f"{title}, with headroom of {ends} against "
    answer += "each run's own demand." if scenario.demand == "own" else f"{against}."
    if scenario.pool.kind.hold_bias_ms:
        least = percent(min(scenario.headrooms(unbiased=True).values()), signed=True)
        answer += f" {WITH_BIAS}, it is {scenario.met(unbiased=True)} of {count}, and {least} at worst."
    answer = f"{answer} {assumption(scenario)}".strip()
    against = against_a_larger_pool(scenario.pool.bottleneck) * (scenario.size > (scenario.pool.size or 0))
    return Words(known=True, title=title, answer=f"{answer} {against}." if against else answer)


def capped(scenario: Scenario) -> str:
    """What limits the system whatever its pool, as a clause. Empty where nothing else is known to."""
    if not (ceiling := scenario.ceiling):
        return ""
    verb = "is" if scenario.pool.bottleneck.confirmed else "seems to be"
    return f"throughput {verb} {limit_told(ceiling.limited_by)}, at about {number(ceiling.per_s, 2)} a second"


def assumption(scenario: Scenario) -> str:
    """What a pool size other than the one compared takes for granted."""
    if scenario.is_out_of_reach:
        return f"Whatever the pool, {capped(scenario)}."
    if scenario.size == scenario.pool.size:
        return ""
    if scenario.size in scenario.pool.measured_sizes:
        return f"This assumes the same hold time as with the pool of {scenario.pool.size}."
    return f"A pool of {scenario.size} {UNMEASURED}"


def _about_the_compared(pool: PoolResult) -> tuple[str, str]:
    """The figure's title, and the answer."""
    if not pool.compared:
        lost = next((run.gaps["*"] for run in pool.runs if run.gaps["*"].state != "absent"), None)
        cause = f"no run has a usable hold time ({lost.reason})" if lost else "hold time was never measured"
        advice = collect(pool.kind)
        if lost and lost.state == "void":
            advice = UNSTICK if isinstance(lost, Stuck) else remedy(lost)
        return "Hold time is unknown", Advised(f"The pool's capacity is unknown, because {cause}.", f"{advice}.")
    held = f"connections were held {span(list(pool.holds_ms.values()))} ms"
    if pool.margin:
        return _against_demand(pool, pool.margin, held)
    capacities = [run.capacity_per_s for run in pool.compared if run.capacity_per_s]
    if not capacities:
        unresolved = f"That is below what {pool.kind.name} can resolve"
        advice = unresolved if pool.size else "Set `pool.size` to get the capacity"
        return held.capitalize(), f"{held.capitalize()}. {advice}."
    allows = f"the pool of {pool.size} allowed {span(capacities)} acquisitions/s"
    if pool.loops:
        used = [run.utilisation for run in pool.compared if run.utilisation]
        busy = f", and looping users kept it {percent_span(used)} busy" if used else ""
        return allows.capitalize(), f"{held.capitalize()}, so {allows}{busy}."
    need = "`pool.acquisitions_per_order`" if pool.rate_per_s else "`load.rate` and `load.duration`"
    return allows.capitalize(), Advised(
        f"{held.capitalize()}, so {allows}.", f"Set {need} to compare that with demand."
    )


def _against_demand(pool: PoolResult, margin: Margin, held: str) -> tuple[str, str]:
    demand, boundary = f"the demand of {number(margin.demand_per_s)} acquisitions/s", f"{number(margin.boundary_ms)} ms"
    short, kind = margin.short, _RUNS_BY_WARMTH[pool.warmth]
    every = {1: f"the one {kind}", 2: f"both {kind}s"}.get(len(pool.compared), f"all {len(pool.compared)} {kind}s")
    every += " compared" if pool.sound_runs > len(pool.compared) else ""
    if not short and margin.ran_out:
        return (
            f"The pool of {pool.size} met demand on average, and still ran out",
            f"On average the pool of {pool.size} met {demand} ({held}, and the boundary is {boundary}), yet it ran "
            f"out in the invalid {runs_named(margin.ran_out)}: do not quote its headroom.",
        )
    if not short:
        spare = percent(margin.least_headroom)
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


def _notes(pool: PoolResult) -> Iterator[str]:
    """N/W in figures, and how far the comparison of valid and invalid runs can be trusted."""
    yield from _worked_out(pool)
    tried = [one for one in pool.separations if one.separates is not None]
    valid, invalid = pool.valid_runs, pool.invalid_runs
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
        yield f"These do not separate the valid from the invalid: {listed(map(_with_exceptions, failed), 12)}."
    for one in tried[1:]:
        if one.separates and one.direction and one.valid_range and one.invalid_range:
            reading = (
                "which may be an effect of less work done, rather than a cause"
                if one.direction == "lower"
                else "so it may be a cause or a companion of the same trouble"
            )
            yield (
                f"Another measure separates them: {_name(one)} is {one.direction} in the invalid runs "
                f"({span(one.invalid_range)} against {span(one.valid_range)}), {reading}."
            )
    if any(one.separates for one in tried):
        ways, orders = pool.odds_by_luck
        is_open = not against_a_larger_pool(pool.bottleneck)
        is_suspected = pool.bottleneck.resource == "pool" and not pool.bottleneck.confirmed
        settle = "To settle it, repeat the load with a larger pool and nothing else changed." * is_open
        odds = f"{ways} times in {orders:,}" if orders < 10**6 else "less than twice in a million"
        luck = f"A measure would separate them by luck {odds}, and {len(tried)} were tried."
        correlation = f"This is a correlation over {valid + invalid} runs. {luck}"
        # A pool that is only suspected has the same experiment as its bottleneck's advice.
        yield from (correlation, Aside(settle)) if is_suspected else [Advised(correlation, settle)]
    if pool.margin and pool.margin.near_boundary:
        effect = "would not change the answer"
        if near := pool.margin.just_met:
            effect = f"would put {listed(near)} past the boundary and change that answer, so treat the pool there as "
            effect += "just at its limit"
        yield f"Hikari cuts each hold to whole milliseconds. The missing half millisecond {effect}."
    if sizes := [
        f"{run.id} (pool {run.size}) allowed {number(run.capacity_per_s)}/s"
        for run in pool.runs
        if run.size != pool.size and run.capacity_per_s and run.demand_per_s
    ]:
        yield f"At other sizes, {listed(sizes, 4)}."


def _worked_out(pool: PoolResult) -> Iterator[str]:
    if pool.margin and (capacities := [run.capacity_per_s for run in pool.compared if run.capacity_per_s]):
        told = f"Capacity N/W = {pool.size} ÷ {span(pool.holds_ms.values())} ms = {span(capacities)} acquisitions/s"
        if pool.rate_per_s and pool.baseline_per_order:
            told += f", and demand = {number(pool.rate_per_s)} {pool.unit.plural}/s × {number(pool.baseline_per_order)}"
        yield f"{told}."
    if waits_ms := [run.acquire_ms for run in pool.compared if run.acquire_ms is not None]:
        yield f"Each acquisition waited {span(waits_ms)} ms on average for a connection."


def _name(separation: Separation) -> str:
    return _NAMES.get(separation.measure, separation.measure)


def _with_exceptions(separation: Separation) -> str:
    if separation.valid_range and separation.invalid_range:
        return f"{_name(separation)} ({span(separation.valid_range)} against {span(separation.invalid_range)})"
    return _name(separation) + (f" (wrong for {listed(separation.exceptions, 3)})" if separation.exceptions else "")
