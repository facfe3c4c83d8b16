"""The session on one clock: runs, drains, silent gaps, faults and recorded events."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from analysis.measures.faults import Fault
from analysis.measures.runs import Measurements
from analysis.session.model import Session


class Span(NamedTuple):
    """A stretch of time that belongs to a run. A gap belongs to the run before it."""

    kind: Literal["setup", "load", "drain", "gap"]
    run: str
    start_s: float
    end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


class Mark(NamedTuple):
    kind: Literal["restart", "disk_full", "fault", "deviation"]
    time_s: float
    label: str


def spans_of(measured: Measurements) -> Iterator[Span]:
    """Each timed run's stretches. A gap is one that neither a run nor a drain explains, and outlasts `max_drain`."""
    for row, following in zip_longest(measured.runs, measured.session.runs[1:]):
        run = row.evidence
        if not run.load_span_s:
            continue
        start_s, end_s = run.load_span_s
        if run.started_s is not None and run.started_s < start_s:
            yield Span("setup", run.id, run.started_s, start_s)
        yield Span("load", run.id, start_s, end_s)
        quiet_s = max([end_s, *((drain.load_ended_s or end_s) + drain.took_s for drain in row.queues.drains)])
        if quiet_s > (run.ended_s or end_s):
            yield Span("drain", run.id, end_s, quiet_s)
        next_s = following.started_s if following and run.next_is_adjacent else None
        if next_s is not None and next_s - quiet_s > measured.session.manifest.rules.max_drain_s:
            yield Span("gap", run.id, quiet_s, next_s)


def marks_of(session: Session, faults: Sequence[Fault]) -> Iterator[Mark]:
    """Faults and deviations. One that names only its run stands at the start of that run's load."""
    starts_s = {run.id: run.load_span_s[0] for run in session.runs if run.load_span_s}
    for fault in faults:
        if time_s := fault.latest_s or starts_s.get(fault.run or ""):
            yield Mark(fault.kind, time_s, fault.what if fault.earliest_s == fault.latest_s else fault.description)
    for event in session.events:
        if event.kind == "deviation" and (time_s := event.time_s or starts_s.get(event.run or "")):
            yield Mark("deviation", time_s, event.note or "a deviation")
