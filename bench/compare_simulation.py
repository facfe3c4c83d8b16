"""How often `compare` gives each verdict when the truth is known: `python bench/compare_simulation.py`.

Prints the table in docs/comparing.md. The tests run the same simulation with fewer trials.
"""

from collections import Counter
from collections.abc import Mapping

from numpy.random import default_rng

from analysis.answers.compare.figures import compare
from analysis.answers.compare.measures import FAILED, HOLD, MEDIAN, P95, THROUGHPUT, Measure
from analysis.answers.compare.runs import ComparedRun, keyed
from analysis.answers.compare.sides import Side
from analysis.readers.metrics.pools import HIKARI
from analysis.tables.figures import FigureRow

REQUESTS = 5000
USUAL = {HOLD: 25, MEDIAN: 60, P95: 150, THROUGHPUT: 100, FAILED: 0.0}
NOISE = {HOLD: 0.05, MEDIAN: 0.05, P95: 0.15, THROUGHPUT: 0.05}
"""Log-normal, and independent from measure to measure, which gives luck the most chances."""
VERDICTS = ("worse", "cannot tell", "no material change", "better")
SLOWER = {HOLD: 1.2, MEDIAN: 1.2, P95: 1.2, THROUGHPUT: 1 / 1.2}
CASES = (
    *(("None", {}, runs, 1) for runs in (1, 4, 8)),
    *(("None, thrice the noise", {}, runs, 3) for runs in (1, 4)),
    *(("All 20% slower", SLOWER, runs, 1) for runs in (1, 4)),
    ("Hold time +20%", {HOLD: 1.2}, 4, 1),
    ("p95 +50%", {P95: 1.5}, 4, 1),
    ("All twice as slow", {HOLD: 2, MEDIAN: 2, P95: 2, THROUGHPUT: 0.5}, 1, 1),
    ("p95 ninefold", {P95: 9}, 1, 1),
    ("2% fail", {FAILED: 0.02}, 1, 1),
)


def shares(changed: Mapping[Measure, float], runs: int, trials: int, noisier: float = 1) -> dict[str, float]:
    """Each verdict's share. `changed` holds the candidate's factors, and its share of failures."""
    random = default_rng(1)

    def run(name: str, changed: Mapping[Measure, float]) -> ComparedRun:
        values = {
            measure: USUAL[measure] * changed.get(measure, 1) * random.lognormal(0, noise * noisier)
            for measure, noise in NOISE.items()
        }
        values[FAILED] = random.binomial(REQUESTS, changed.get(FAILED, USUAL[FAILED])) / REQUESTS
        figures = keyed(
            FigureRow(name, None, None, measure.column, value, events=REQUESTS) for measure, value in values.items()
        )
        looping = {"loops": True, "users": 10, "hold_bias_ms": HIKARI.hold_bias_ms}
        return ComparedRun(id=name, script="m0", verdict="valid", figures=figures, **looping)

    def side(name: str, changed: Mapping[Measure, float]) -> Side:
        repeats = [run(f"m{number}", changed) for number in range(runs)]
        return Side(label=name, session=name, evidence=frozenset({name}), max_rejected=0.05, runs=repeats)

    verdicts = Counter(compare([side("old", {}), side("new", changed)]).verdict for _ in range(trials))
    return {verdict: verdicts[verdict] / trials for verdict in VERDICTS}


if __name__ == "__main__":
    print(f"| True change | Runs a side | {' | '.join(map(str.capitalize, VERDICTS))} |\n|---|--:|--:|--:|--:|--:|")
    for name, changed, runs, noisier in CASES:
        found = " | ".join(f"{share:.1%}" for share in shares(changed, runs, 1000, noisier).values())
        print(f"| {name} | {runs} | {found} |", flush=True)
