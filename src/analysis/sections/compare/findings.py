"""What should make a reader doubt a comparison. Each warning is a code, a fact and what to do about it."""

from collections.abc import Callable, Iterable, Iterator

from analysis.answers.compare.figures import Comparison
from analysis.answers.compare.measures import HOLD, MEDIAN, P95
from analysis.answers.compare.pairs import Pair
from analysis.answers.compare.sides import Side
from analysis.finding import Finding
from analysis.phrases import duration, listed, number, percent, runs_named, sentence
from analysis.sections.compare.changes import movement
from analysis.sections.compare.names import load_name, name_of
from analysis.session.evidence.scripts import same_script

_NOT_REPEATS = "Such runs are not repeats. Name like runs as SESSION:GROUP or SESSION:RUN,RUN."
_TODO = {
    "same_runs": "Check the paths.",
    "shared_runs": "Choose sides that share no run.",
    "mixed_scripts": _NOT_REPEATS,
    "mixed_rates": _NOT_REPEATS,
    "mixed_pool_sizes": _NOT_REPEATS,
    "mixed_settings": _NOT_REPEATS,
    "scripts_differ": "Unless that is the change under test, run one script on both.",
    "lengths_differ": "The files do not show their course, so failures that length may explain decide nothing.",
    "ended_early": "Check whether it died, and repeat it: the rest of the run was not seen.",
    "rate_differs": "Load alone moves latency: repeat at one rate before you blame the change.",
    "vus_differ": "Repeat them under one load, and save the generator's console.",
    "pool_size_differs": "That alone moves capacity, and often hold time: unless it is the change under test, repeat "
    "at one size.",
    "accepted_differs": "Throughput may differ for that reason alone. Set `load.accepted`.",
    "no_usable_run": "Warm up until a run is valid, at a lower rate if need be.",
    "gate_fallback": "To have it guard the verdict, save the pool's metrics before and after each run.",
    "gate_unmeasured": "Save it on both sides, or choose as the gate a measure that both have.",
    "no_valid_run": "Try a lower rate.",
    "baseline_rejects": "Failures are quick and flatter its times, so choose a baseline that accepted its load.",
    "fewer_valid_runs": "The gate does not count that: `loadbook check` says why the others were not.",
    "endpoint_worse": "Endpoints do not decide the verdict: make its sub-metric the gate if it should.",
    "may_be_worse": "More runs would tell.",
}


def findings(comparison: Comparison) -> tuple[Finding, ...]:
    facts = (*_about_the_runs(comparison), *_about_the_evidence(comparison), *_about_other_measures(comparison))
    return tuple(Finding(code, "warning", fact, todo=_TODO.get(code, "")) for code, fact in facts)


def rejections(more: Side, fewer: Side) -> str:
    ours, theirs = ("" if side.rejected_share is None else percent(side.rejected_share) for side in (more, fewer))
    return f"{more.label} rejected {ours} of its load" + (f", against {theirs} in {fewer.label}" if theirs else "")


def _about_the_runs(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """The ways in which the sides differ by more than the change under test."""
    pair = comparison.pair
    if pair.same_runs:
        yield "same_runs", "Both sides are the same recordings, so this says nothing about a change."
    elif pair.shared_runs:
        yield "shared_runs", f"Both sides hold {runs_named(pair.shared_runs)}."
    if mixed := _each(pair, _distinct("script"), fewest=2):
        yield "mixed_scripts", f"Scripts are mixed within a side ({mixed})."
    elif not same_script(pair.baseline.report, pair.candidate.report):
        yield "scripts_differ", "By their metrics, checks, thresholds or file names, the sides ran different scripts."
    if pair.is_matched and comparison.unmatched:
        alone = _each(pair, lambda side: map(load_name, comparison.unmatched_in(side)))
        yield "no_counterpart", f"These loads have no counterpart, and were left out: {alone}."
    if uneven := next((at.pair for at in comparison.loads if at.pair.lengths_differ), None):
        lengths = _each(uneven, lambda side: [round(side.length_s)] if side.length_s else [])
        yield "lengths_differ", f"At {load_name(uneven.load)} the runs differ in seconds ({lengths})."
    if early := next((at.pair for at in (*comparison.loads, comparison.decider) if at.pair.ended_early), None):
        usual, short = (duration(round(length_s or 0)) for length_s in early.uneven_s)
        yield (
            "ended_early",
            f"At {load_name(early.load)}, {early.candidate.label} ran for only {short}, against {usual}.",
        )
    if not pair.same_rates:
        rates = [rate for side in pair.sides for rate in side.rates]
        is_stated = all(rate.rate_per_s and not rate.estimated for rate in rates)
        which = "planned rate" if is_stated else "rate, going by their counts"
        fact = f"The sides differ in {which} (per second: {_each(pair, _rates) or 'unknown'})."
        if not any(rate.model for rate in rates):
            fact += " If users looped, the rate is a result: put their number in the names, as in `100users`."
        yield "rate_differs", fact
    if pair.shows_other_users:
        yield "vus_differ", "Throughput moved more than latency can explain, so the sides' looping users differ."
    elif not pair.same_users:
        users = _each(pair, lambda side: [count or "some" for count in _distinct("users")(side)] or ["none on record"])
        yield "vus_differ", f"The runs differ in looping users ({users})."
    before, after = (side.pool_sizes for side in pair.sides)
    if before and after and before != after:
        yield "pool_size_differs", f"The sides differ in pool size ({_each(pair, lambda side: side.pool_sizes)})."
    if mixed := _each(pair, _rates, fewest=2):
        yield "mixed_rates", f"Rates are mixed within a side ({mixed})."
    if mixed := _each(pair, lambda side: side.pool_sizes, fewest=2):
        yield "mixed_pool_sizes", f"Pool sizes are mixed within a side ({mixed})."
    elif mixed := _each(pair, lambda side: map(str, side.distinct("settings")), fewest=2):
        yield "mixed_settings", f"Settings are mixed within a side ({mixed})."
    if pair.differs_in("accepted_metric"):
        counters = _each(pair, _distinct("accepted_metric"))
        yield "accepted_differs", f"The sides count what was accepted differently ({counters})."


def _about_the_evidence(comparison: Comparison) -> Iterator[tuple[str, str]]:
    pair, gate = comparison.pair, comparison.decider.gate
    baseline, candidate = pair.sides
    if empty := [side.label for side in pair.sides if not side.used]:
        yield "no_usable_run", f"No run of {listed(empty, last='or')} was both warm and free of faults."
    has_holds = any(side.values(HOLD) for side in pair.sides)
    if has_holds and pair.is_matched and not comparison.named_gate and HOLD not in comparison.decider.guarding:
        yield "gate_fallback", "Hold time cannot be compared, so the verdict rests on the rest."
    if not empty and not (gate.before and gate.after):
        which = " Latency is that of the trend named by `load.latency`." if gate.measure in (MEDIAN, P95) else ""
        yield "gate_unmeasured", f"A side lacks the gate's measure, {name_of(gate.measure)}.{which}"
    if baseline.never_delivered and candidate.never_delivered:
        yield "no_valid_run", "Neither side has a valid run, so this compares two overloaded systems."
    if pair.rejects_more(baseline):
        yield "baseline_rejects", f"The baseline {rejections(baseline, candidate)}."
    if baseline.valid_share and candidate.valid_share and candidate.valid_share < baseline.valid_share:
        yield "fewer_valid_runs", f"A smaller share of the runs was valid in {candidate.label}."


def _about_other_measures(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """What got worse, beside what decided."""
    at = comparison.decider
    if comparison.verdict == "worse" or at.verdict == "worse":
        guards = listed(name_of(guard.measure) for guard in at.guards if guard.verdict == "worse")
        if guards and at.main.verdict != "worse":
            yield "also_worse", f"It got worse in {guards}, which {name_of(at.main.measure)} alone would not show."
        return
    if slower := [endpoint for endpoint in comparison.endpoints if endpoint.decider.verdict == "worse"]:
        moves = listed((f"“{endpoint.name}” ({movement(endpoint.decider, briefly=True)})" for endpoint in slower), 4)
        yield "endpoint_worse", f"It got worse at {moves}."
    if worse := listed(name_of(change.measure) for change in at.changes if change.verdict == "worse"):
        advice = "That does not decide the verdict; look at it before you accept the change."
        yield "also_worse", f"It got worse in {worse}. {advice}"
    leaning = listed(movement(guard, briefly=True) for guard in at.guards if guard.leans_worse)
    if leaning and comparison.verdict == "better":
        yield "may_be_worse", f"{sentence(leaning)}, which may be noise."


def _each(pair: Pair, values_of: Callable[[Side], Iterable[float | str]], fewest: int = 1) -> str:
    """`10 in a; 5 and 20 in b`, for the sides that have so many values."""
    told = []
    for side in pair.sides:
        values = [value if isinstance(value, str) else number(value) for value in values_of(side)]
        if len(values) >= fewest:
            told.append(f"{listed(values)} in {side.label}")
    return "; ".join(told)


def _distinct(field: str) -> Callable[[Side], list[float | str]]:
    return lambda side: sorted(side.distinct(field))


def _rates(side: Side) -> list[float]:
    return [rate.amount for rate in side.rates if rate.amount]
