"""How often `change_points` is right on histories whose truth is known: `python bench/history_simulation.py`.

Prints the table in docs/history.md. With `--otava`, Apache Otava judges the same histories at its defaults. Install
`apache-otava` for that in an environment of its own. The method was tuned on seeds below 2,000.
"""

import argparse
from collections.abc import Callable, Iterable
from time import process_time
from typing import NamedTuple

import numpy as np

from analysis import change_points

WITHIN_NIGHTS = 2
SHORTEST_LEVEL = 5


class Score(NamedTuple):
    found: float
    """Of the steps."""
    true: float
    """Of the alarms."""
    quiet_alarmed: float
    cpu_s: float


def history(seed: int) -> tuple[list[float], list[int]]:
    """15 to 250 nights, and their steps. An even seed has none."""
    random = np.random.default_rng(seed)
    nights = round(np.exp(random.uniform(np.log(15), np.log(250))))
    noise, memory = random.uniform(0.01, 0.04), random.choice([0, 0, 0.3, 0.5])
    logs = random.normal(0, noise, nights)
    for night in range(1, nights):
        logs[night] = memory * logs[night - 1] + np.sqrt(1 - memory**2) * logs[night]
    odd = random.random(nights) < random.uniform(0, 0.06)
    logs[odd] += np.log1p(random.uniform(0.1, 0.8, odd.sum())) * random.choice([1, 1, 1, -0.5], odd.sum())
    steps: list[int] = []
    for night in random.integers(SHORTEST_LEVEL, nights - SHORTEST_LEVEL + 1, seed % 2 * random.integers(1, 4)):
        if all(abs(night - step) >= SHORTEST_LEVEL for step in steps):
            steps.append(int(night))
            logs[night:] += np.log1p(max(0.06, 3 * noise) * random.uniform(1, 2.5)) * random.choice([1, 1, -1])
    return list(200 * np.exp(logs)), sorted(steps)


def score(search: Callable[[list[float]], list[int]], seeds: Iterable[int]) -> Score:
    found = planted = raised = quiet = quiet_alarmed = 0
    cpu_s = 0.0
    for values, steps in map(history, seeds):
        started_s = process_time()
        alarms = search(values)
        cpu_s += process_time() - started_s
        found += sum(any(abs(alarm - step) <= WITHIN_NIGHTS for alarm in alarms) for step in steps)
        planted, raised = planted + len(steps), raised + len(alarms)
        quiet, quiet_alarmed = quiet + (not steps), quiet_alarmed + bool(alarms and not steps)
    return Score(found / planted, found / raised, quiet_alarmed / quiet, cpu_s)


def otava(values: list[float]) -> list[int]:
    from otava.series import Metric, Series

    series = Series("nightly", None, list(range(len(values))), {"p95": Metric(-1, 1.0)}, {"p95": values}, {})
    return [group.index for group in series.analyze().change_points_by_time]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--otava", action="store_true")
    asked = parser.parse_args()
    print("| | Steps found | Alarms that were true | Quiet histories alarmed | CPU time |\n|---|---|---|---|---|")
    for name, search in {"Loadbook": change_points, **({"Apache Otava": otava} if asked.otava else {})}.items():
        search(history(1)[0])  # so that imports are not timed
        own = score(search, range(asked.first_seed, asked.first_seed + asked.histories))
        print(f"| {name} | {own.found:.1%} | {own.true:.1%} | {own.quiet_alarmed:.1%} | {own.cpu_s:.1f} s |")
