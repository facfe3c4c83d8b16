"""The runs compared, under a pool size and a demand that the reader chooses: in Python, and for the sliders."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

from analysis.charts.plot import Controls, Slider, Switch
from analysis.methods.pool import PoolResult, boundary_hold_ms, headroom
from analysis.methods.run_pool import TRUNCATION_MS, RunPool
from analysis.phrases import counted, number, percent

Demand = Literal["common", "own"]
_ASSUMED = "was not measured: this assumes the same hold time."


@dataclass(frozen=True)
class Scenario:
    pool: PoolResult
    size: int
    rate_per_s: float
    per_order: float
    demand: Demand

    @property
    def runs(self) -> Sequence[RunPool]:
        return [run for run in self.pool.compared if run.hold_ms]

    @property
    def demand_per_s(self) -> float:
        return self.rate_per_s * self.per_order

    @property
    def boundary_ms(self) -> float:
        return boundary_hold_ms(self.size, self.demand_per_s)

    @property
    def has_own_demand(self) -> bool:
        return all(run.acquisitions_per_order for run in self.runs)

    def headroom(self, run: RunPool, longer_ms: float = 0) -> float:
        per_order = run.acquisitions_per_order if self.demand == "own" else None
        return headroom(self.size, (run.hold_ms or 0) + longer_ms, self.rate_per_s, per_order or self.per_order)

    def met(self, longer_ms: float = 0) -> int:
        return sum(self.headroom(run, longer_ms) >= 0 for run in self.runs)

    @property
    def title(self) -> str:
        return (
            f"At {number(self.rate_per_s)} orders/s, a pool of {self.size} would meet demand in {self.met()} of "
            f"{counted(len(self.runs), 'run')}"
        )

    @property
    def assumption(self) -> str:
        if self.size == self.pool.size:
            return ""
        if self.size in self.pool.measured_sizes:
            return f"This assumes the same hold time as with the pool of {self.pool.size}."
        return f"A pool of {self.size} {_ASSUMED}"

    @property
    def sentence(self) -> str:
        rooms = sorted(map(self.headroom, self.runs))
        span = " to ".join(dict.fromkeys(percent(room, signed=True) for room in (rooms[0], rooms[-1])))
        against = (
            "each run's own demand"
            if self.demand == "own"
            else f"{number(self.demand_per_s)} acquisitions/s; the boundary is {number(self.boundary_ms)} ms"
        )
        least = percent(min(self.headroom(run, TRUNCATION_MS) for run in self.runs), signed=True)
        return (
            f"{self.title}, with headroom of {span} against {against}. With the half millisecond that Hikari cuts "
            f"off, it is {self.met(TRUNCATION_MS)} of {len(self.runs)}, and {least} at worst. {self.assumption}"
        ).strip()

    def controls(self) -> Controls:
        """The same arithmetic in Vega's expressions. A browser test holds the two together."""
        most = max(30, 3 * self.size, *self.pool.measured_sizes)
        step = 1 if self.rate_per_s >= 10 else 0.1
        rate = Slider("rate_set", "Target rate (orders/s)", self.rate_per_s, step, ceil(3 * self.rate_per_s), step)
        each_order = Slider(
            "per_order_set", "Acquisitions per order", self.per_order, 0.01, ceil(2 * self.per_order), 0.01
        )
        inputs: list[Slider | Switch] = [Slider("pool_size", "Pool size", self.size, 1, most), rate, each_order]
        formulas = {"rate": rate.exact, "per_order": each_order.exact, "own": "false"}
        if self.has_own_demand:
            inputs.append(Switch("demand_of", "Demand", self.demand, {"common": "common", "own": "per run"}))
            formulas["own"] = "demand_of == 'own'"
        formulas |= {"demand": "rate * per_order", "boundary": "pool_size * 1000 / demand"}
        for name, longer_ms in (("rooms", 0), ("true_rooms", TRUNCATION_MS)):
            each = (room((run.hold_ms or 0) + longer_ms, run.acquisitions_per_order or 0) for run in self.runs)
            formulas[name] = f"[{', '.join(each)}]"
            formulas[f"{name}_met"] = " + ".join(f"({name}[{at}] >= 0 ? 1 : 0)" for at in range(len(self.runs)))
        formulas |= {
            "least": "format(extent(rooms)[0], '+,.1%')",
            "greatest": "format(extent(rooms)[1], '+,.1%')",
        }
        count, holds_ms = len(self.runs), sorted((run.hold_ms or 0 for run in self.runs), reverse=True)
        ends_ms = dict.fromkeys((holds_ms[0], holds_ms[-1]))
        capacity = " + '–' + ".join(f"format(pool_size * 1000 / {hold_ms}, ',.0f')" for hold_ms in ends_ms)
        readout = [
            "'Headroom ' + least + (least == greatest ? '' : ' to ' + greatest) + ': a pool of ' + pool_size"
            f" + ' meets demand in ' + rooms_met + ' of {counted(count, 'run')}.'",
            f"'Capacity is ' + {capacity} + ' acquisitions/s against ' + (own ? 'the demand of each run itself.'"
            " : 'a demand of ' + format(demand, ',.0f') + '; the boundary is ' + format(boundary, ',.1f') + ' ms.')",
            f"'With the half millisecond that Hikari cuts off: ' + true_rooms_met + ' of {count}, and '"
            " + format(extent(true_rooms)[0], '+,.1%') + ' at worst.'",
            f"pool_size == {self.pool.size} ? '' : indexof({list(self.pool.measured_sizes)}, pool_size) >= 0"
            f" ? 'This assumes the same hold time as with the pool of {self.pool.size}.'"
            f" : 'A pool of ' + pool_size + ' {_ASSUMED}'",
        ]
        return Controls(inputs, formulas, readout)


def room(hold_ms: float | str, own_per_order: float | str) -> str:
    """`methods.pool.headroom` as an expression."""
    return f"pool_size * 1000 / {hold_ms} / (rate * (own ? {own_per_order} : per_order)) - 1"
