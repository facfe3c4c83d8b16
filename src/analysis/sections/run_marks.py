"""What charts of runs share: verdicts as points, tooltips, and cells that say why they are unknown."""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any, Protocol

from analysis.drawing.plot import Band, Datum, Marks
from analysis.drawing.table import Column, Value
from analysis.drawing.theme import Tone
from analysis.measures.load import RunVerdict
from analysis.phrases import number

VERDICTS: tuple[RunVerdict, ...] = ("valid", "invalid", "unknown")
OUTCOMES = {"valid": "carried its load", "invalid": "fell short", "unknown": "not judged"}


class RunRow(Protocol):
    """Any method's row for a run."""

    @property
    def id(self) -> str: ...
    @property
    def verdict(self) -> RunVerdict: ...


RUN: Column[Any] = Column("run", "Run", lambda run: run.id)
VERDICT: Column[Any] = Column("verdict", "Verdict", lambda run: run.verdict, tone=lambda run: run.verdict)


def measure(key: str, heading: str, show: Callable[[Any], str] = number) -> Column[Any]:
    """A column of the attribute `key`, for rows that keep the reasons for unknown ones in `gaps`."""
    return Column(key, heading, lambda run: value_or_gap(run, key), show)


def value_or_gap(run: Any, key: str) -> Value:
    value: Value = getattr(run, key)
    gaps = getattr(run, "gaps", {})
    return gaps.get(key, gaps.get("*")) if value is None else value


def tip(run: RunRow, figures: Mapping[str, float | str | None]) -> dict[str, str]:
    """A run's tooltip. Unknown figures are left out."""
    known = {name: value for name, value in figures.items() if value is not None}
    shown = {name: value if isinstance(value, str) else number(value, 4) for name, value in known.items()}
    return {"Run": run.id, "Load": OUTCOMES[run.verdict], **shown}


def by_verdict(
    points: Iterable[tuple[RunRow, Datum]], *, hollow: bool = False, live: Mapping[str, str] = {}
) -> list[Marks]:
    """Runs as points, each in its verdict's shape and colour."""
    pairs = list(points)
    return [
        Marks("points", data, verdict, "" if hollow else OUTCOMES[verdict], hollow, live)
        for verdict in VERDICTS
        if (data := [datum for run, datum in pairs if run.verdict == verdict])
    ]


def stretches(marked: Iterable[bool], name: str, tone: Tone = "muted") -> list[Band]:
    """A band behind each stretch of marked runs."""
    groups = ([*group] for is_marked, group in groupby(enumerate(marked), lambda each: each[1]) if is_marked)
    return [Band("x", group[0][0] - 0.5, group[-1][0] + 0.5, name, tone) for group in groups]
