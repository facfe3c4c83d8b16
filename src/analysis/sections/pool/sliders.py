"""The pool chart's sliders and read-out."""

from json import dumps
from math import ceil

from analysis.answers.pool.what_if import Scenario
from analysis.drawing.plot import Controls, Slider, Switch
from analysis.phrases import counted
from analysis.sections.pool.words import UNMEASURED, WITH_BIAS, capped


def controls(scenario: Scenario) -> Controls:
    """The scenario's arithmetic in Vega's expressions. A browser test holds the two together."""
    runs, unit = scenario.runs, scenario.pool.unit
    most = max(30, 3 * scenario.size, *scenario.pool.measured_sizes)
    step = 1 if scenario.rate_per_s >= 10 else 0.1
    rate = Slider(
        "rate_set", f"Target rate ({unit.plural}/s)", scenario.rate_per_s, step, ceil(3 * scenario.rate_per_s), step
    )
    each_order = Slider(
        "per_order_set", f"Acquisitions per {unit}", scenario.per_order, 0.01, ceil(2 * scenario.per_order), 0.01
    )
    inputs: list[Slider | Switch] = [Slider("pool_size", "Pool size", scenario.size, 1, most), rate, each_order]
    formulas = {"rate": rate.exact, "per_order": each_order.exact, "own": "false"}
    if scenario.has_own_demand:
        inputs.append(Switch("demand_of", "Demand", scenario.demand, {"common": "common", "own": "per run"}))
        formulas["own"] = "demand_of == 'own'"
    formulas |= {"demand": "rate * per_order", "boundary": "pool_size * 1000 / demand"}
    for name, unbiased in (("rooms", False), ("true_rooms", True)):
        each = (
            headroom(scenario, scenario.hold_ms(run, unbiased=unbiased), scenario.own_per_order(run)) for run in runs
        )
        formulas[name] = f"[{', '.join(each)}]"
        formulas[f"{name}_met"] = " + ".join(f"({name}[{at}] >= 0 ? 1 : 0)" for at in range(len(runs)))
    formulas["least"] = "extent(rooms)[0]"
    count, holds_ms = len(runs), sorted(map(scenario.hold_ms, runs), reverse=True)
    ends_ms = dict.fromkeys((holds_ms[0], holds_ms[-1]))
    capacities = " + '–' + ".join(f"format({capacity(scenario, ms, 'per_order')}, ',.0f')" for ms in ends_ms)
    verdict = (
        f"'A pool of ' + pool_size + ' meets demand in ' + rooms_met + ' of {counted(count, 'run')}, and is '"
        " + (least >= 0 ? format(1 / (1 + least), '.1~%') + ' busy' : format(-least, '.1~%') + ' short') + ' at worst.'"
    )
    unbiased_line = f"true_rooms_met < rooms_met ? {dumps(WITH_BIAS)} + ', it is ' + true_rooms_met + '.' : ''"
    assumed = (
        f"pool_size == {scenario.pool.size} ? '' : indexof({list(scenario.pool.measured_sizes)}, pool_size) >= 0"
        f" ? 'This assumes the same hold time as with the pool of {scenario.pool.size}.'"
        f" : 'A pool of ' + pool_size + ' {UNMEASURED}'"
    )
    if ceiling := scenario.ceiling:
        verdict = f"rate > {ceiling.per_s} ? {dumps(f'No pool carries that rate: {capped(scenario)}.')} : {verdict}"
        assumed = f"rate > {ceiling.per_s} ? '' : {assumed}"
    readout = [
        verdict,
        f"'Capacity is ' + {capacities} + ' acquisitions/s against ' + (own ? 'the demand of each run itself.'"
        " : 'a demand of ' + format(demand, ',.0f') + '; the boundary is ' + format(boundary, ',.1f') + ' ms.')",
        *([unbiased_line] if scenario.pool.kind.hold_bias_ms else []),
        assumed,
    ]
    return Controls(inputs, formulas, readout)


def capacity(scenario: Scenario, hold_ms: float, per_order: float | str) -> str:
    """`Scenario.capacity_per_s` as an expression."""
    alone = f"pool_size * 1000 / ({hold_ms} * {scenario.own_hold_share})"
    if not (scenario.ceiling and scenario.pool.size):
        return alone
    most_per_s = scenario.ceiling.per_s if scenario.own_hold_share == 1 else 0
    return f"min({alone}, max({scenario.pool.size * 1000} / {hold_ms}, {most_per_s} * {per_order}))"


def headroom(scenario: Scenario, hold_ms: float, own_per_order: float) -> str:
    """`little.headroom` as an expression."""
    return f"{capacity(scenario, hold_ms, own_per_order)} / (rate * (own ? {own_per_order} : per_order)) - 1"
