"""Warnings that the sides differ in more than the change under test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from analysis.answers.compare.changes import differ, lengths_differ, same_rates, same_runs, same_users
from analysis.answers.compare.figures import Comparison
from analysis.answers.compare.sides import Side
from analysis.phrases import listed, number, runs_named
from analysis.sections.compare.names import load_name


def unfairness(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """Each warning's code and message."""
    sides = comparison.shown
    if same_runs(comparison.baseline, comparison.candidate):
        yield "same_runs", "Both sides are the same recordings, so this says nothing about a change. Check the paths."
    elif shared := comparison.baseline.shares_runs_with(comparison.candidate):
        yield "shared_runs", f"Both sides hold {runs_named(shared)}. Choose sides that share no run."
    for side in (side for side in sides if len(side.scripts) > 1):
        scripts = "; ".join(runs_named(runs, 4) for runs in side.scripts)
        advice = "Their means would mean nothing. Compare each script's runs, named as SESSION:RUN,RUN."
        yield "mixed_scripts", f"The runs of {side.label} are of {len(side.scripts)} scripts ({scripts}). {advice}"
    if comparison.scripts_differ:
        advice = "Unless that is the change under test, run one script on both."
        yield (
            "scripts_differ",
            f"By their metrics, checks, thresholds or file names, the sides ran different scripts. {advice}",
        )
    rates, sizes = _each((s, _rates(s)) for s in sides), _each((s, s.pool_sizes) for s in sides)
    if comparison.load and comparison.unmatched:
        ends = comparison.baseline, comparison.candidate
        alone = _each((side, map(load_name, comparison.unmatched_in(side))) for side in ends)
        yield "no_counterpart", f"These loads have no counterpart, and were left out: {alone}."
    if uneven := [load for load in comparison.loads if lengths_differ(load.baseline, load.candidate)]:
        lengths = _each((side, [round(side.length_s or 0)]) for side in (uneven[0].baseline, uneven[0].candidate))
        advice = "The files do not show their course, so failures that length may explain decide nothing."
        yield "lengths_differ", f"At {load_name(uneven[0].load)} the runs differ in seconds ({lengths}). {advice}"
    if not same_rates(*sides):
        advice = "Load alone moves latency: repeat at one rate before you blame the change."
        is_stated = all(one.rate_per_s and not one.estimated for side in sides for one in side.rates)
        if not any(rate.model for side in sides for rate in side.rates):
            advice += " If users looped, the rate is a result: put their number in the names, as in `100users`."
        which = "planned rate" if is_stated else "rate, going by their counts"
        yield "rate_differs", f"The sides differ in {which} (per second: {rates or 'unknown'}). {advice}"
    if not same_users(*sides):
        users = _each((side, sorted(side.users) or ["none on record"]) for side in sides if side.used)
        advice = "Repeat them under one load, and save the generator's console."
        yield "vus_differ", f"The runs differ in looping users ({users}). {advice}"
    if differ(side.pool_sizes for side in sides):
        advice = (
            "That alone moves capacity, and often hold time: unless it is the change under test, repeat at one size."
        )
        yield "pool_size_differs", f"The sides differ in pool size ({sizes}). {advice}"
    advice = "Such runs are not repeats, and widen the intervals. Name like runs as SESSION:GROUP or SESSION:RUN,RUN."
    if mixed := _each((side, _rates(side)) for side in sides if len(side.rates) > 1):
        yield "mixed_rates", f"Rates are mixed within a side ({mixed}). {advice}"
    if mixed := _each((side, side.pool_sizes) for side in sides if len(side.pool_sizes) > 1):
        yield "mixed_pool_sizes", f"Pool sizes are mixed within a side ({mixed}). {advice}"
    elif mixed := _each((side, side.configurations) for side in sides if len(side.configurations) > len(side.scripts)):
        yield "mixed_settings", f"Settings are mixed within a side ({mixed}). {advice}"
    if differ(side.accepted_metrics for side in sides):
        counters = _each((side, sorted(side.accepted_metrics)) for side in sides)
        advice = f"Throughput and figures per {sides[0].unit} may differ for that reason alone. Set `load.accepted`."
        yield "accepted_differs", f"The sides count what was accepted differently ({counters}). {advice}"


def _each(values_by_side: Iterable[tuple[Side, Iterable[float | str]]]) -> str:
    """`10 in a; 5 and 20 in b`."""
    labels = defaultdict(list)
    for side, values in values_by_side:
        if shown := listed(value if isinstance(value, str) else number(value) for value in values):
            labels[shown].append(side.label)
    return "; ".join(f"{shown} in {listed(dict.fromkeys(where), 4)}" for shown, where in labels.items())


def _rates(side: Side) -> list[float]:
    return [rate for one in side.rates if (rate := one.rate_per_s or one.offered_per_s)]
