"""The few numbers that stand beside the verdict: what users saw at one load of one script."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from analysis.answers import requests
from analysis.answers.capacity import figures as capacity
from analysis.measures.requests import RunRequests
from analysis.measures.runs import Measurements
from analysis.measures.steps import Step
from analysis.phrases import percent, runs_named, sentence, span
from analysis.sections.capacity.limits import load_named


class KeyFigure(NamedTuple):
    label: str
    value: str
    unit: str
    is_bad: bool = False
    """It shows what went wrong, and so has the colour."""


class KeyFigures(NamedTuple):
    about: str
    """The runs or the load that they describe."""
    figures: tuple[KeyFigure, ...]


def key_figures(measured: Measurements) -> KeyFigures | None:
    """For a ladder, those of the heaviest load that held. Otherwise those of the worst run and its repeats.

    Several runs give a range, since percentiles cannot be averaged. None if no request was measured.
    """
    ladder, seen = capacity.figures(measured), requests.figures(measured)
    if ladder.is_ladder and (level := ladder.highest or ladder.breaking):
        about = f"At {load_named(ladder, level.load)}, {'the most that held' if level.holds else 'which broke'}"
        figures = tuple(_figures(level.steps, [step.requests_per_s for step in level.steps]))
    elif seen.judged:
        repeats = [run for run in seen.judged if run.workload.same_load(seen.worst.workload)]
        comparable = {step.run for step in ladder.steps}
        runs = [run for run in repeats if run.id in comparable] or repeats
        about = sentence(runs_named(run.id for run in runs)) + ", lowest to highest" * (len(runs) > 1)
        figures = tuple(_figures([run.requests for run in runs], [run.requests.per_s for run in runs]))
    else:
        return None
    return KeyFigures(about, figures) if figures else None


def _figures(seen: Sequence[Step | RunRequests], rates_per_s: Sequence[float | None]) -> Iterator[KeyFigure]:
    """Those that every one of them has: a range over some would pass for a range over all."""
    rows: list[tuple[str, Sequence[float | None], Callable[[list[float]], str], str]] = [
        ("Throughput", rates_per_s, span, "requests/s"),
        ("Median", [one.latency.median_ms for one in seen], span, "ms"),
        ("p95", [one.latency.p95_ms for one in seen], span, "ms"),
        ("p99", [one.latency.p99_ms for one in seen], span, "ms"),
        ("Failed", [one.failed_share for one in seen], _shares, ""),
    ]
    for label, values, show, unit in rows:
        if None not in values:
            yield KeyFigure(label, show([value for value in values if value is not None]), unit)


def _shares(shares: list[float]) -> str:
    low, high = percent(min(shares)), percent(max(shares))
    return high if low == high else f"{low.removesuffix('%')}–{high}"
