"""The disk's use after a number of runs, on a volume that the reader chooses."""

from typing import NamedTuple

from analysis.answers.disk.figures import DiskResult
from analysis.formulas.room import bytes_needed, runs_that_fit

_RUNS_AHEAD, _FARTHEST_FILL_RUNS = 5, 25


class Reach(NamedTuple):
    """Use that starts at `from_bytes` and grows at the cheapest, the mean and the dearest cost of an order."""

    from_bytes: float
    low_bytes: float
    mean_bytes: float
    high_bytes: float
    runs_that_fit: float | None


class Forecast(NamedTuple):
    """`runs` more runs on a volume: in a fresh session, and on from the last reading."""

    volume_bytes: float | None
    runs: int
    bytes_per_run: list[float]
    """At the three costs."""
    fresh: Reach | None
    onward: Reach

    @property
    def overflows(self) -> bool:
        """Whether the runs pass the volume, on from the last reading."""
        return self.volume_bytes is not None and self.onward.mean_bytes > self.volume_bytes


def forecast_use(disk: DiskResult, volume_bytes: float | None, runs: int | None) -> Forecast | None:
    """Unless `runs` is given, it looks five runs ahead, or as far as the run that fills the volume if that is near."""
    cost, orders = disk.bytes_per_order, disk.orders_per_run
    if not (cost and orders and disk.used_at_end_bytes is not None):
        return None
    low, high = disk.bytes_per_order_range or (cost, cost)
    until_full = disk.fills_in_run_number and disk.fills_in_run_number - len(disk.runs)
    ahead = runs or (until_full if until_full and _RUNS_AHEAD < until_full <= _FARTHEST_FILL_RUNS else _RUNS_AHEAD)
    volume = volume_bytes or disk.usable_bytes

    def reach(from_bytes: float) -> Reach:
        least, mean, most = (bytes_needed(from_bytes, price, orders, ahead) for price in (low, cost, high))
        return Reach(from_bytes, least, mean, most, runs_that_fit(volume, from_bytes, cost, orders) if volume else None)

    fresh = None if disk.fixed_bytes is None else reach(disk.fixed_bytes)
    return Forecast(
        volume, ahead, [price * orders for price in (low, cost, high)], fresh, reach(disk.used_at_end_bytes)
    )
