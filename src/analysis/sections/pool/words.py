"""What the pool's figures say, in sentences."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.answers.pool.figures import Margin, PoolResult
from analysis.answers.pool.what_if import Scenario
from analysis.formulas.separation import Separation
from analysis.measures.pool import collect
from analysis.phrases import counted, listed, number, percent, percent_span, runs_named, sentence, span
from analysis.sections.bottleneck.names import limit_told
from analysis.sections.pool.findings import findings, remedy
from analysis.sections.words import Words

UNMEASURED = "was not measured: this assumes the same hold time."
WITH_BIAS = "With the half millisecond that the pool's timer cuts off"
_MEASURES = {"hold_ms": "hold time", "own_demand": "each run's own demand", "common_demand": "common demand"}
_RUNS_BY_WARMTH = {"proven": "warm run", "taken": "run", "stand-ins": "cold or faulty run"}


def tell(pool: PoolResult) -> Words:
    """N/W against demand, as far as each is known."""
    if not pool.compared:
        return replace(_without_hold_time(pool), findings=tuple(findings(pool)))
    words = _against_demand(pool, pool.margin) if pool.margin else _without_demand(pool)
    return replace(words, notes=tuple(_notes(pool)), findings=tuple(findings(pool)))


def room(headroom: float) -> str:
    """`80% busy` for a headroom of a quarter, and `20% short` for one of minus a fifth."""
    return f"{percent(1 / (1 + headroom))} busy" if headroom >= 0 else f"{percent(-headroom)} short"


def tell_what_if(scenario: Scenario) -> Words:
    """The title and the answer under the reader's assumptions. The answer stands alone."""
    rate = f"{number(scenario.rate_per_s)} {scenario.pool.unit.plural}/s"
    if scenario.is_out_of_reach:
        title = f"A pool of {scenario.size} would not carry {rate}"
        return Words(known=True, title=title, answer=f"{title}: {capped(scenario)}.")
    runs = counted(len(scenario.runs), "run")
    title = f"At {rate}, a pool of {scenario.size} would meet demand in {scenario.met()} of {runs}"
    sentences = [f"{title}, and be {room(min(scenario.headrooms().values()))} at worst."]
    if scenario.demand == "common":
        demand, boundary = number(scenario.demand_per_s), number(scenario.boundary_ms)
        sentences.append(f"Demand is {demand} acquisitions/s, and the boundary is {boundary} ms.")
    if scenario.met(unbiased=True) < scenario.met():
        sentences.append(f"{WITH_BIAS}, it is {scenario.met(unbiased=True)} of {runs}.")
    return Words(known=True, title=title, answer=" ".join([*sentences, assumption(scenario)]).strip())


def capped(scenario: Scenario) -> str:
    """What limits the system whatever its pool, as a clause. Empty where nothing else is known to."""
    if not (ceiling := scenario.ceiling):
        return ""
    verb = "would be" if scenario.pool.bottleneck.confirmed else "may be"
    return f"throughput {verb} {limit_told(ceiling.limited_by)}, at about {number(ceiling.per_s, 2)} a second"


def assumption(scenario: Scenario) -> str:
    """What a pool size other than the one compared takes for granted."""
    if scenario.is_out_of_reach:
        return f"However large the pool, {capped(scenario)}."
    if scenario.size == scenario.pool.size:
        return ""
    if scenario.size in scenario.pool.measured_sizes:
        return f"This assumes the same hold time as with the pool of {scenario.pool.size}."
    return f"A pool of {scenario.size} {UNMEASURED}"


def _without_hold_time(pool: PoolResult) -> Words:
    sampled = pool.bottleneck.sampled_pool
    if sampled and sampled.servers and sampled.limit_per_s and sampled.ms_per_iteration:
        unit = pool.bottleneck.unit
        rate = f"{number(sampled.limit_per_s, 2)} {unit.plural}/s"
        return Words(
            known=True,
            title=f"The pool of {number(sampled.servers)} can carry about {rate}",
            answer=(
                f"It times no holds. By its connections in use, {unit.one} held one for "
                f"{number(sampled.ms_per_iteration)} ms in all."
            ),
        )
    lost = next((run.gaps["*"] for run in pool.runs if run.gaps["*"].state != "absent"), None)
    cause = f"no run has a usable hold time ({lost.reason})" if lost else "hold time was never measured"
    return Words(
        known=False,
        title="Hold time is unknown",
        answer=f"The pool's capacity is unknown, because {cause}.",
        todo=remedy(lost) if lost and lost.state == "void" else f"{collect(pool.kind)}.",
        missing="the pool's hold time",
    )


def _without_demand(pool: PoolResult) -> Words:
    held = f"Connections were held {span(pool.holds_ms.values())} ms"
    if not pool.capacities_per_s:
        if pool.size:
            return Words(known=True, title=held, answer=f"That is below what {pool.kind.name} can resolve.")
        todo = "Set `pool.size` to get the capacity."
        return Words(known=True, title=held, answer="The pool's size is unknown.", todo=todo)
    title = f"The pool of {pool.size} allowed {span(pool.capacities_per_s)} acquisitions/s"
    if pool.loops:
        if pool.busy_shares:
            held += f", and over a whole run, looping users kept the pool {percent_span(pool.busy_shares)} busy"
        return Words(known=True, title=title, answer=f"{held}.")
    need = "`pool.acquisitions_per_order`" if pool.rate_per_s else "`load.rate` and `load.duration`"
    return Words(known=True, title=title, answer=f"{held}.", todo=f"Set {need} to compare the capacity with demand.")


def _against_demand(pool: PoolResult, margin: Margin) -> Words:
    name, boundary = f"The pool of {pool.size}", f"{number(margin.boundary_ms)} ms"
    rate = f" at {number(pool.rate_per_s)} {pool.unit.plural}/s" if pool.rate_per_s else ""
    working = (
        f"Its capacity N/W was {pool.size} ÷ {span(pool.holds_ms.values())} ms = {span(pool.capacities_per_s)} "
        f"acquisitions/s, against a demand of {number(margin.demand_per_s)}{rate}."
    )
    reading = f"That demand needs holds under {boundary}."
    todo = ""
    if not margin.short and margin.ran_out:
        title = f"{name} met demand on average, and still ran out"
        reading = f"The mean hides a stall or a peak in {runs_named(margin.ran_out)}, so that is no spare capacity."
        todo = "Look for a stall or a peak in the load, such as the top of a ramp."
    elif not margin.short:
        title = f"{name} met demand"
        if pool.busy_shares:
            title += f", and was {percent_span(pool.busy_shares)} busy"
    elif len(margin.short) < len(pool.compared):
        title = f"{name} fell short when hold time exceeded {boundary}"
        others = f"the other {_RUNS_BY_WARMTH[pool.warmth]}{'s' if len(pool.compared) - len(margin.short) > 1 else ''}"
        reading = f"It fell short in {runs_named(margin.short)}, and met demand in {others}"
        reading += ", which kept up." if pool.separates["common_demand"] else "."
    elif "pool" in pool.bottleneck.victims:
        title = f"{name} fell short of demand, as a victim"
        reading = "Its holds were stretched by the bottleneck, and would grow with its size."
        if not pool.bottleneck.confirmed:
            title, reading = f"{name} fell short of demand, perhaps as a victim", "Something stretched its holds."
    else:
        title = f"{name} could not meet demand"
    if pool.warmth == "stand-ins":
        working = f"No run was warm and free of faults. {working}"
    return Words(known=True, title=title, answer=f"{working} {reading}", todo=todo)


def _notes(pool: PoolResult) -> Iterator[str]:
    if pool.margin and pool.baseline_per_order:
        each = f"{sentence(pool.unit.one)} borrows a connection {counted(pool.baseline_per_order, 'time')}"
        yield f"{each}. The figures are those of {runs_named(pool.holds_ms)}."
    if waits_ms := [run.acquire_ms for run in pool.compared if run.acquire_ms is not None]:
        yield f"Each acquisition waited {span(waits_ms)} ms on average for a connection."
    if pool.tightest_other_rate:
        run_id, headroom = pool.tightest_other_rate
        yield f"At other rates the pool was {room(headroom)} at worst, in run {run_id}."
    yield from _separations(pool)


def _separations(pool: PoolResult) -> Iterator[str]:
    """Which measures tell the runs that kept up from those that broke, and how easily that happens by luck."""
    tried = [measure for measure in pool.separations if measure.separates is not None]
    if failed := [_with_figures(measure) for measure in tried if not measure.separates]:
        yield f"These do not separate the runs that kept up from those that broke: {listed(failed, 12)}."
    if separating := [_with_figures(measure) for measure in tried if measure.separates]:
        ways, orders = pool.odds_by_luck
        odds = f"{ways} times in {orders:,}" if orders < 10**6 else "less than twice in a million"
        yield f"These separate the runs that kept up from those that broke: {listed(separating, 12)}."
        yield (
            f"This is a correlation over {pool.valid_runs + pool.invalid_runs} runs. A measure would separate them by "
            f"luck {odds}, and {len(tried)} were tried. Demand is held against N/W, so it and hold time are one piece "
            "of evidence."
        )


def _with_figures(separation: Separation) -> str:
    name = _MEASURES.get(separation.measure, separation.measure)
    if separation.valid_range and separation.invalid_range:
        unit = " ms" if separation.measure == "hold_ms" else ""
        return f"{name} ({span(separation.valid_range)} against {span(separation.invalid_range)}{unit})"
    return f"{name} (wrong for {listed(separation.exceptions, 3)})" if separation.exceptions else name
