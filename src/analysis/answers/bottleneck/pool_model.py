"""How many orders a second a pool of any size can carry.

Most orders per second = (N − connections held by background work) ÷ connection time per order. An order that
borrows twice for 25 ms (which Hikari records as 24.5) holds 50 ms: ten connections carry 200 a second.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from analysis.formulas.little import busy_connections, capacity_per_s, demand_per_s, size_needed
from analysis.measures.runs import MeasuredRun

UNKNOWN_SIZE = 0


class Background(NamedTuple):
    """Acquisitions that go on without any load: pollers, health checks."""

    per_s: float = 0
    connections: float = 0
    source: Literal["pause", "rates"] | None = None
    """None where it could not be told from the orders' work."""


class Cost(NamedTuple):
    """Connection time per order at one pool size, in ms, with the timer's bias put back."""

    typical_ms: float
    low_ms: float
    high_ms: float


class PoolModel(NamedTuple):
    costs: Mapping[int, Cost]
    """By measured pool size, or under `UNKNOWN_SIZE`."""
    acquisitions_per_order: float
    """Without background acquisitions, where those could be told apart."""
    biased: bool
    """The pool's timer cuts something from each hold."""
    background: Background = Background()
    stated_hold_ms: float | None = None
    runs: Sequence[MeasuredRun] = ()
    """What it rests on: a hold time as given, or these runs."""
    by_highest_rate: bool = False
    """Only the busiest of them give the typical cost."""

    @property
    def repeated(self) -> bool:
        """Whether some size was run more than once, so that the range covers how runs differ."""
        return len(self.runs) > len(self.costs)

    @property
    def sizes(self) -> list[int]:
        """The measured ones, from the smallest."""
        return sorted(filter(None, self.costs))

    def cost_at(self, size: float) -> Cost:
        """The cost on straight lines between measured sizes. Past the largest it goes on rising, but never falls."""
        sizes = sorted(self.costs)
        if len(sizes) == 1 or size <= sizes[0]:
            return self.costs[sizes[0]]
        lower, upper = next((pair for pair in pairwise(sizes) if size <= pair[1]), sizes[-2:])
        share = (size - lower) / (upper - lower)
        line = Cost(*(a + share * (b - a) for a, b in zip(self.costs[lower], self.costs[upper], strict=True)))
        if size <= upper:
            return line
        last = self.costs[upper]
        typical_ms = max(line.typical_ms, last.typical_ms)
        return Cost(typical_ms, last.low_ms, last.high_ms * typical_ms / last.typical_ms)

    def max_orders_per_s(self, size: float) -> float:
        return self._orders_per_s(size, self.cost_at(size).typical_ms)

    def max_orders_per_s_range(self, size: float) -> tuple[float, float]:
        cost = self.cost_at(size)
        return self._orders_per_s(size, cost.high_ms), self._orders_per_s(size, cost.low_ms)

    def demand_per_s(self, rate_per_s: float) -> float:
        return demand_per_s(rate_per_s, self.acquisitions_per_order) + self.background.per_s

    def size_needed(self, rate_per_s: float, utilisation: float) -> int | None:
        """The smallest N with rate × cost(N) + background ≤ utilisation × N. None if cost rises faster than N.

        160 orders/s at 50 ms keep 8 connections busy, which is 80% of 10.
        """

        def busy(size: int) -> float:
            return busy_connections(rate_per_s, self.cost_at(size).typical_ms) + self.background.connections

        largest = max(self.costs)
        for size in range(1, largest + 1):
            if size_needed(busy(size), utilisation) <= size:
                return size
        # Past the largest measured size, the cost is a straight line.
        slope = busy(largest + 1) - busy(largest)
        return size_needed(busy(largest) - slope * largest, utilisation - slope) if slope < utilisation else None

    def size_to_try(self, planned: int | None) -> int | None:
        """A size that would test whether hold time is constant. None if several were measured already."""
        if len(self.sizes) > 1:
            return None
        return planned if planned and self.sizes and planned not in self.sizes else 2 * (planned or 10)

    def is_outside(self, size: int | None) -> bool:
        """Whether it lies beyond the measured sizes."""
        return bool(size and self.sizes and not self.sizes[0] <= size <= self.sizes[-1])

    def _orders_per_s(self, size: float, cost_ms: float) -> float:
        return capacity_per_s(max(0.0, size - self.background.connections), cost_ms)
