"""How often `steady_state` is right on series whose truth is known: `python bench/steady_simulation.py`.

Prints the table in docs/timeline.md. The tests run the same simulation with fewer series.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from analysis.formulas.steady import steady_state

LENGTHS = (60, 300, 3000)
AUTOCORRELATIONS = (0.0, 0.25, 0.5)
NOISE = 0.05
CHANGE = 0.3


class Shape(NamedTuple):
    kind: str
    level: Callable[[np.ndarray, float], np.ndarray]
    """Of the share of the length gone by, and the share at which the change ends."""
    spikes: bool = False


def _step(time, end):
    return 1 + CHANGE * (time < end)


def _ramp(time, end):
    return 1 + CHANGE * np.maximum(0, 1 - time / end)


def _decay(time, end):
    return 1 + CHANGE * np.exp(-2 * time / end)


SHAPES = {
    "Flat": Shape("flat", lambda time, _: np.ones_like(time)),
    "Flat, with spikes": Shape("flat", lambda time, _: np.ones_like(time), spikes=True),
    "Warm-up, step": Shape("warmup", _step),
    "Warm-up, step, with spikes": Shape("warmup", _step, spikes=True),
    "Warm-up, ramp": Shape("warmup", _ramp),
    "Warm-up, decay": Shape("warmup", _decay),
    "Slowdown, step": Shape("slowdown", lambda time, end: 1 / _step(time, end)),
    "Slowdown, ramp": Shape("slowdown", lambda time, end: 1 / _ramp(time, end)),
    "Drift to the end": Shape("no steady state", lambda time, _: 1 + CHANGE * time),
}


class Score(NamedTuple):
    """Shares of the series."""

    right_kind: float
    placed: float
    rule_right_kind: float
    rule_placed: float


def series(shape: Shape, length: int, autocorrelation: float, count: int) -> Iterator[tuple[np.ndarray, int]]:
    """Each with the index at which its change ends, between 10% and 50% of the length."""
    chance = np.random.default_rng([length, round(autocorrelation * 100)])
    for _ in range(count):
        end = int(chance.integers(length // 10, length // 2 + 1))
        shocks = chance.normal(0, NOISE * np.sqrt(1 - autocorrelation**2), length + 20)
        values = 100 * shape.level(np.arange(length) / length, end / length)
        values *= 1 + lfilter([1], [1, -autocorrelation], shocks)[20:]
        if shape.spikes:
            values[chance.choice(length, length // 30, replace=False)] *= chance.uniform(2, 10)
        yield values, end


def change_rule(values: np.ndarray, windows: int = 10) -> tuple[str, int | None]:
    """The popular rule: steady from the first window whose mean is within 5% of the one before."""
    means = [window.mean() for window in np.array_split(values, windows)]
    for number, (before, after) in enumerate(pairwise(means)):
        if abs(after / before - 1) <= 0.05:
            kind = "flat" if not number else "warmup" if before < means[0] else "slowdown"
            return kind, number * len(values) // windows
    return "no steady state", None


def score(shape: Shape, length: int, autocorrelation: float, count: int) -> Score:
    marks = []
    for values, end in series(shape, length, autocorrelation, count):
        ours = steady_state(values)
        marks.append([])
        for kind, start in ((ours.kind, ours.start), change_rule(values)):
            marks[-1] += [kind == shape.kind, start is not None and abs(start - end) <= 0.05 * length]
    return Score(*np.mean(marks, axis=0))


def main(count: int = 400) -> None:
    print("| Series | " + " | ".join(f"{length:,} points" for length in LENGTHS) + " |")
    print("|---|" + "--:|" * len(LENGTHS))
    for name, shape in SHAPES.items():
        scores = [score(shape, *case, count) for case in product(LENGTHS, AUTOCORRELATIONS)]
        worst = np.reshape(scores, (len(LENGTHS), len(AUTOCORRELATIONS), -1)).min(axis=1)
        rows = {name: worst[:, ::2]} | ({"… placed within 5%": worst[:, 1::2]} if "step" in name else {})
        for label, cells in rows.items():
            print(
                f"| {label} | " + " | ".join(f"{ours:.1%} ({rule:.0%})" for ours, rule in cells) + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
