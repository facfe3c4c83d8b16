"""How many runs a volume holds."""

from math import floor


def runs_that_fit(usable_bytes: float, used_bytes: float, bytes_per_order: float, orders_per_run: float) -> float:
    """1,000 MB with 200 MB in use holds 8 runs of 10,000 orders at 10 kB each."""
    return max(0.0, usable_bytes - used_bytes) / (bytes_per_order * orders_per_run)


def run_that_fills(runs_done: int, runs_left: float) -> int:
    """With room for 3.5 more runs after run 2, it fills in run 6. With none, it did in the last."""
    return runs_done + (floor(runs_left) + 1 if runs_left else 0)


def bytes_needed(used_bytes: float, bytes_per_order: float, orders_per_run: float, runs: float) -> float:
    """The inverse of `runs_that_fit`."""
    return used_bytes + bytes_per_order * orders_per_run * runs
