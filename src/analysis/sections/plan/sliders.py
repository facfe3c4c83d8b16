"""`PoolModel` and `vus_needed` in Vega's expressions. A browser test holds the two together."""

from itertools import pairwise
from json import dumps
from math import ceil, isfinite

from analysis.answers.bottleneck.pool_model import PoolModel
from analysis.answers.plan.figures import VU_MARGIN, VU_STEP
from analysis.answers.plan.plan import Plan
from analysis.drawing.plot import Controls, Slider
from analysis.formulas.little import ROUNDING
from analysis.phrases import number
from analysis.sections.bottleneck.names import limit_told


def controls(plan: Plan, model: PoolModel, pool_size: int, largest: int) -> Controls:
    """With no rate planned, its slider starts at what the pool would carry at the stated utilisation."""
    rate_per_s = plan.rate_per_s or max(1, round(plan.utilisation * model.max_orders_per_s(pool_size)))
    step = 1 if rate_per_s >= 10 else 0.1
    rate = Slider("rate_set", f"Target rate ({plan.unit.plural}/s)", rate_per_s, step, ceil(3 * rate_per_s), step)
    busy = Slider("busy_set", "Pool busy at most (%)", 100 * plan.utilisation, 1, 100)
    spare = f"max(0, pool_size - {model.background.connections}) * 1000"
    formulas = {
        "rate": rate.exact,
        "busy": f"({busy.exact}) / 100",
        "most": f"{spare} / ({_cost_ms(model, 0, largest)})",
        "most_high": f"{spare} / ({_cost_ms(model, 1, largest)})",
        "most_low": f"{spare} / ({_cost_ms(model, 2, largest)})",
        "boundary": f"pool_size * 1000 / (rate * {model.acquisitions_per_order} + {model.background.per_s})",
        "needed": _size_needed(model),
    }
    vus = "'.'"
    # For a saturated system they depend on the forecast, which these sliders do not have.
    if plan.iteration_p95_s and not (plan.system and plan.system.found.saturated):
        steps = f"rate * {plan.iteration_p95_s * VU_MARGIN / VU_STEP}"
        formulas["vus"] = f"max(1, ceil({steps} - {ROUNDING})) * {VU_STEP}"
        vus = "', and ' + format(vus, ',') + ' VUs.'"
    readout = [
        f"'By itself, a pool of ' + pool_size + ' carries at most ' + format(most, ',.3r') + ' {plan.unit.plural}/s ('"
        " + format(most_low, ',.3r') + ' to ' + format(most_high, ',.3r') + ').'",
        "'It meets demand up to a hold time of ' + format(boundary, ',.1f') + ' ms.'",
        f"format(rate, ',.4~r') + ' {plan.unit.plural}/s need '"
        " + (needed > 0 ? 'a pool of ' + needed : 'shorter holds')"
        f" + ' at ' + format(busy, '.0%') + ' busy' + {vus}",
    ]
    if plan.system and isfinite(most_per_s := plan.system.most_per_s):
        capped = f"No pool carries that rate: it is {limit_told(plan.system.most_by)}, near {number(most_per_s, 2)}/s."
        readout[-1] = f"rate > {most_per_s} ? {dumps(capped)} : {readout[-1]}"
    return Controls([Slider("pool_size", "Pool size", pool_size, 1, largest), rate, busy], formulas, readout)


def _cost_ms(model: PoolModel, part: int, largest: int) -> str:
    """One part of `cost_at(pool_size)`, which is straight between the measured sizes and beyond them."""
    sizes = sorted({1, largest, *model.sizes})
    pieces = []
    for lower, upper in pairwise(sizes):
        start_ms, end_ms = model.cost_at(lower)[part], model.cost_at(upper)[part]
        slope_ms = (end_ms - start_ms) / (upper - lower)
        pieces.append(f"pool_size <= {upper} ? {start_ms} + {slope_ms} * (pool_size - {lower})")
    return " : ".join([*pieces, str(model.cost_at(largest)[part])])


def _size_needed(model: PoolModel) -> str:
    """`size_needed`, with 0 for None."""
    pieces = []
    for start, end, base_ms, slope_ms in model.stretches:
        gain = f"(busy - rate * {slope_ms / 1000})"
        in_use = f"(rate * {base_ms / 1000} + {model.background.connections})"
        size = f"max(1, {start}, ceil({in_use} / {gain} - {ROUNDING}))"
        fits = f" && {size} <= {end}" if isfinite(end) else ""
        pieces.append(f"{gain} > 0{fits} ? {size}")
    return " : ".join([*pieces, "0"])
