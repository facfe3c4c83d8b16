"""The table `figures`."""

from typing import Literal, NamedTuple

State = Literal["known", "bounded", "absent", "unreadable", "void"]


class FigureRow(NamedTuple):
    """A row for each measure of each run. An unknown value is missing, and its `state` and `reason` say why."""

    run: str
    step: int | None
    """The stage or slice of a run that had several, counted from 1. It is missing for the whole run."""
    subject: str | None
    """The endpoint, counter or statement. It is missing for the run as a whole."""
    measure: str
    value: float | None
    low: float | None = None
    high: float | None = None
    """The least and the most that a `bounded` value can be."""
    events: float | None = None
    """How many requests, checks or accepted iterations the value rests on, where that is known."""
    state: State = "known"
    reason: str | None = None
    source: str | None = None
    """The files that it comes from, between commas."""
