"""The queues chapter's chart and tables."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil

from analysis.answers.queues import QueuesResult
from analysis.drawing.plot import Axis, Datum, Kind, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, Value
from analysis.drawing.theme import Tone
from analysis.measures.drain import Drain, Point
from analysis.phrases import duration, number, percent
from analysis.sections.run_marks import measure
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("queues",), tables=("queues", "queues-messages"))

_LOOKS: tuple[tuple[Kind, Tone], ...] = (
    ("line", "main"),
    ("dashed", "second"),
    ("dashed", "warning"),
    ("dashed", "ink"),
    ("line", "muted"),
)
_MOST_POINTS = 120
_MINUTES_FROM_S = 900


def present(queues: QueuesResult, words: Words) -> Exhibits:
    """Did the queues drain, and the messages arrive? Its tables are "queues" and "queues-messages"."""
    panels, left_out, looks = [], 0, cycle(_LOOKS)
    for kind, title in (("backlog", "Backlog"), ("lag", "Consumer lag")):
        own = [drain for drain in queues.drains if drain.kind == kind and drain.peak and len(drain.points) > 1]
        slowest = sorted(own, key=lambda drain: -drain.took_s)[: len(_LOOKS)]
        left_out += len(own) - len(slowest)
        if slowest:
            drawn = [(drain, *next(looks)) for drain in own if drain in slowest]
            panels.append(_panel(drawn, f"{title} (messages)", queues.max_drain_s))
    caption = f"The slowest are drawn; the table has {left_out} more." if left_out else ""
    alt = f"Each queue's depth over time, from the end of its run's load. {words.answer}"
    plots = [Plot("queues", words.title, alt, panels, caption)] if panels else []
    return Exhibits(plots, [_drains(queues), _exchanges(queues)])


def _panel(drawn: Sequence[tuple[Drain, Kind, Tone]], title: str, max_drain_s: float) -> Panel:
    longest_s = max(drain.took_s for drain, *_ in drawn)
    unit, per_s = ("Minutes", 60) if longest_s > _MINUTES_FROM_S else ("Seconds", 1)
    marks: list[Marks | Rule] = []
    for drain, kind, tone in drawn:
        zero_s = drain.points[0][0] if drain.load_ended_s is None else drain.load_ended_s
        # A session-wide export stays at zero until the next run, which may be hours.
        until_s = zero_s + max(1.2 * longest_s, drain.settled_s or 1, 1)
        points = _thinned([point for point in drain.points if point[0] <= until_s] or drain.points)
        name = drain.run if drain.kind == "backlog" else f"{drain.run}, {drain.queue}"
        marks.append(Marks(kind, [Datum((time_s - zero_s) / per_s, depth) for time_s, depth in points], tone, name))
    settled = [
        Datum(drain.settled_s / per_s, 0, tip={"Run": drain.run, "Settled after": duration(drain.settled_s)})
        for drain, *_ in drawn
        if drain.settled_s is not None
    ]
    marks.append(Marks("points", settled, "ink", "settled at zero"))
    if longest_s > max_drain_s / 2:
        marks.append(Rule("x", max_drain_s / per_s, "max_drain", "invalid"))
    untimed = [drain.load_ended_s is None for drain, *_ in drawn]
    start = "the load, or the first sample" if any(untimed) else "the load ended"
    if all(untimed):
        start = "the first sample"
    return Panel(Axis(f"{unit} after {start}"), Axis(title), marks, 160)


def _thinned(points: Sequence[Point]) -> list[Point]:
    """The lowest and highest of each stretch, so that a peak or a rebound is never lost."""
    step = ceil(2 * len(points) / _MOST_POINTS)
    stretches = [points[start : start + step] for start in range(0, len(points), step)]
    extremes = {pick(stretch, key=lambda point: point[1]) for stretch in stretches for pick in (min, max)}
    return sorted({points[0], points[-1], *extremes})


def _drains(queues: QueuesResult) -> Table:
    def ending(drain: Drain) -> Value:
        if drain.unfinished:
            return f"no record of a lasting zero; last seen at {number(drain.last)}"
        return "stayed at zero" if drain.confirmed else "zero in the last sample only"

    columns = [
        measure("run", "Run"),
        measure("queue", "Queue"),
        measure("peak", "Peak"),
        measure("drain_per_s", "Drained (/s)"),
        measure("first_zero_s", "First zero (s)"),
        measure("settled_s", "Settled (s)"),
        Column("ending", "In the end", ending),
    ]
    return Table.of("queues", "Drains, timed from the end of the load", queues.drains, columns)


def _exchanges(queues: QueuesResult) -> Table:
    columns = [
        measure("run", "Run"),
        measure("name", "Counter"),
        measure("published", "Published"),
        measure("received", "Received"),
        measure("latency_median_ms", "Median end to end (ms)"),
        measure("latency_p95_ms", "p95 (ms)"),
        measure("failed_share", "Failures", percent),
    ]
    return Table.of("queues-messages", "Messages published against received", queues.exchanges, columns)
