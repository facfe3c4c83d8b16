"""The runs compared, under a pool size and a demand that the reader chooses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from analysis.answers.bottleneck.forecast import Forecast, System, system_of
from analysis.answers.pool.figures import PoolResult
from analysis.formulas.little import boundary_hold_ms, capacity_per_s, demand_per_s, headroom
from analysis.measures.pool import RunPool

Demand = Literal["common", "own"]


@dataclass(frozen=True)
class Scenario:
    pool: PoolResult
    size: int
    rate_per_s: float
    per_order: float
    demand: Demand

    @cached_property
    def _system(self) -> System | None:
        return system_of(self.pool.bottleneck, None)

    @cached_property
    def ceiling(self) -> Forecast | None:
        """What the rest of the system allows, however large the pool. It is the forecast that `plan` gives."""
        return self._system.forecast(None, self._system.threads) if self._system else None

    @property
    def is_out_of_reach(self) -> bool:
        """Whether no pool would carry the rate."""
        return self.ceiling is not None and self.ceiling.per_s < self.rate_per_s

    @property
    def own_hold_share(self) -> float:
        return self._system.own_hold_share if self._system else 1

    def capacity_per_s(self, hold_ms: float, per_order: float) -> float:
        """N/W for a run that held for so long, until the rest of the system caps it and the holds only lengthen."""
        capacity = capacity_per_s(self.size, hold_ms * self.own_hold_share)
        if not (self.ceiling and self.pool.size):
            return capacity
        measured = capacity_per_s(self.pool.size, hold_ms)
        return min(capacity, max(measured, self.ceiling.per_s * per_order if self.own_hold_share == 1 else 0))

    @property
    def runs(self) -> list[RunPool]:
        return [run for run in self.pool.compared if run.hold_ms]

    @property
    def demand_per_s(self) -> float:
        return demand_per_s(self.rate_per_s, self.per_order)

    @property
    def boundary_ms(self) -> float:
        return boundary_hold_ms(self.size, self.demand_per_s)

    @property
    def has_own_demand(self) -> bool:
        return all(run.acquisitions_per_order for run in self.runs)

    def own_per_order(self, run: RunPool) -> float:
        """The run's acquisitions per order; the baseline if it has none."""
        return run.acquisitions_per_order or self.per_order

    def own_demand_per_s(self, run: RunPool) -> float:
        return demand_per_s(self.rate_per_s, self.own_per_order(run))

    def hold_ms(self, run: RunPool, *, unbiased: bool = False) -> float:
        """As recorded or, if `unbiased`, with what its timer cuts off put back."""
        return self.pool.holds_ms[run.id] + (run.kind.hold_bias_ms if unbiased else 0)

    def headrooms(self, *, unbiased: bool = False) -> dict[str, float]:
        """By run."""
        return {
            run.id: headroom(
                self.capacity_per_s(self.hold_ms(run, unbiased=unbiased), self.own_per_order(run)),
                self.own_demand_per_s(run) if self.demand == "own" else self.demand_per_s,
            )
            for run in self.runs
        }

    def met(self, *, unbiased: bool = False) -> int:
        """In how many runs the pool meets demand."""
        return sum(spare >= 0 for spare in self.headrooms(unbiased=unbiased).values())
