"""One run on one time axis: its latency, its load, and what the system reported meanwhile."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import pandas as pd

from analysis.answers.timeline import TimelineFigures
from analysis.drawing.plot import Axis, Band, Datum, Kind, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.drawing.theme import Tone
from analysis.errors import InputError
from analysis.measures.timeline import Part, Timeline
from analysis.phrases import clock, duration, listed, number
from analysis.sections.timeline.words import between, describe, seconds
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("timeline",), tables=("timeline-steady",))

_MOST_POINTS = 300
"""More would be closer together than a page can show."""
_SPIKY = 10
"""Past this many times the usual p95, a straight scale would press the rest of the run flat."""
_MOST_PIECES = 12
"""Each piece of a line, and each band, is a layer of the chart, and many layers draw slowly."""
_COUNTS = ["requests", "iterations", "failed", "dropped"]
_SMALL_PX = 60


def present(figures: TimelineFigures, words: Words, *, run: str | None = None) -> Exhibits:
    """What happened during a run. The most telling one is charted, and `what_if(run="c7")` charts any other."""
    by_id = {timeline.id: timeline for timeline in figures.runs}
    if run is not None and run not in by_id:
        raise InputError(f"Run {run!r} has no timeline. Choose {listed(by_id, 20, 'or')}.")
    timeline = figures.most_telling if run is None else by_id[run]
    title, answer = describe(timeline)
    points = _shortened(figures.aligned(timeline), timeline.course.load_s)
    x = _seconds(timeline, points)
    latency = _latency(timeline, points, x)
    panels = [latency, *_load(timeline, points, x), *_system(timeline, points, x)]
    return Exhibits(
        plots=[Plot("timeline", title, f"Latency and load over time. {answer}", panels)],
        tables=[_steady(figures)],
        what_if="" if run is None else f"{title}. {answer}",
        proof=Plot("timeline-proof", title, f"Latency over time. {answer}", [replace(latency, height_px=140)]),
    )


def _shortened(aligned: pd.DataFrame, load_s: float) -> pd.DataFrame:
    """Counts as rates, in at most `_MOST_POINTS` rows. Each is the worst of its seconds, so that a spike survives."""
    frame = aligned.drop(columns=["run", "time"])
    frame[_COUNTS] = frame[_COUNTS].div(frame["length_s"], axis=0)
    # What finishes after the load is a remainder, and no fall in throughput.
    frame.loc[frame["elapsed_s"] + frame["length_s"] > load_s + 0.01, ["requests", "iterations", "dropped"]] = None
    worst = dict.fromkeys(frame, "max") | {
        "elapsed_s": "min",
        "length_s": "sum",
        "requests": "min",
        "iterations": "min",
    }
    return frame.groupby(frame.index // ceil(len(frame) / _MOST_POINTS)).agg(worst)


def _seconds(timeline: Timeline, points: pd.DataFrame) -> Axis:
    course, point_s = timeline.course, int(points["length_s"].iloc[0])
    grain = ""
    if point_s > 1:
        grain = f" (worst of each {duration(point_s)})" if point_s > course.step_s else f" (by {duration(point_s)})"
    return Axis(f"Seconds from {clock(course.start_s)}{grain}", limits=(0, course.steps[-1].to_s))


def _line(points: pd.DataFrame, column: str, name: str, tone: Tone = "muted", kind: Kind = "line") -> list[Marks]:
    """A column at the middle of each point, in one piece for each stretch in which it is known."""
    if column not in points:
        return []
    middles_s = points["elapsed_s"] + points["length_s"] / 2
    values = points[column].round(3)
    pieces = []
    for _, piece in values.dropna().groupby(values.isna().cumsum()):
        data = [
            Datum(at_s, value, tip={"Second": number(at_s), name or "Value": number(value)})
            for at_s, value in zip(middles_s[piece.index].tolist(), piece.tolist(), strict=True)
        ]
        pieces.append(data)
    # A lone value makes no line. Where most are lone, as in a sparse run, dots serve them all.
    if len(pieces) > _MOST_PIECES:
        return [Marks("points", [datum for data in pieces for datum in data], tone, name)]
    return [Marks(kind if len(data) > 1 else "points", data, tone, name) for data in pieces]


def _latency(timeline: Timeline, points: pd.DataFrame, x: Axis) -> Panel:
    marks: list[Marks | Rule | Band] = [
        Band("x", stall.from_s, stall.to_s, "stall", "warning")
        for stall in sorted(timeline.stalls, key=lambda stall: -stall.slowest_ms)[:_MOST_PIECES]
    ]
    if timeline.run.requests.sampled:
        # The colour goes to the line that the title speaks of.
        other, claimed = ("median", "p95") if timeline.ramp or timeline.stalls else ("p95", "median")
        marks += [*_line(points, f"{other}_ms", other), *_line(points, f"{claimed}_ms", claimed, "main")]
    else:
        # Running totals give each second's own mean, and percentiles only of the last several seconds.
        marks += [*_line(points, "p95_ms", "recent p95"), *_line(points, "mean_ms", "mean", "main")]
    if timeline.steady_part and (from_s := timeline.steady_part.from_s):
        marks.append(Rule("x", from_s, f"steady from {seconds(from_s)}"))
    if points["p95_ms"].max() > _SPIKY * points["p95_ms"].median():
        return Panel(x, Axis("Latency (ms, square-root scale)", scale="sqrt"), marks, 150)
    return Panel(x, Axis("Latency (ms)"), marks, 150)


def _load(timeline: Timeline, points: pd.DataFrame, x: Axis) -> Iterator[Panel]:
    # A test of another protocol than HTTP may count no request.
    counted = "requests" if timeline.run.requests.count else "iterations"
    marks = _line(points, counted, "", "ink")
    if points["failed"].any():
        marks += _line(points, "failed", "failed", "invalid")
    yield Panel(x, Axis(f"{counted.capitalize()} per second"), marks, 80)
    if points["dropped"].any():
        yield Panel(x, Axis("Load dropped per second"), _line(points, "dropped", "", "warning"), _SMALL_PX)
    if timeline.run.workload.model != "open" and points["users"].nunique() > 1:
        yield Panel(x, Axis("Users"), _line(points, "users", ""), _SMALL_PX)


def _system(timeline: Timeline, points: pd.DataFrame, x: Axis) -> Iterator[Panel]:
    """The pool, and each other gauge that moved."""
    size = _line(points, "pool.size", "pool size", kind="dashed")
    if used := _line(points, "pool.active", "in use", "ink") + _line(points, "pool.pending", "waiting", "second"):
        yield Panel(x, Axis("Connections"), size + used, 80)
    titles = {
        "db.threads_running": f"{timeline.run.evidence.engine.name} threads running",
        "queue.backlog": "Backlog",
        "queue.lag": "Consumer lag",
    }
    for gauge, title in titles.items():
        if gauge in points and points[gauge].round(3).nunique() > 1:
            yield Panel(x, Axis(title), _line(points, gauge, ""), _SMALL_PX)


def _steady(figures: TimelineFigures) -> Table:
    Row = tuple[Timeline, str, Part]
    rows: list[Row] = []
    for timeline in figures.runs:
        if timeline.whole:
            rows.append((timeline, "whole run", timeline.whole))
        if (part := timeline.steady_part) and part.from_s:
            rows.append((timeline, f"steady, from {seconds(part.from_s)}", part))

    def interval(ends: tuple[float, float] | None) -> str | None:
        return between(ends) if ends else None

    columns: list[Column[Row]] = [
        Column("run", "Run", lambda row: row[0].id),
        Column("kind", "Latency", lambda row: row[0].steady.kind if row[0].steady else "load changes"),
        Column("part", "Part", lambda row: row[1]),
        Column("median_ms", "Median (ms)", lambda row: row[2].median_ms.value),
        Column("median_ms_interval", "95% interval", lambda row: interval(row[2].median_ms.interval)),
        Column("p95_ms", "p95 (ms)", lambda row: row[2].p95_ms.value),
        Column("p95_ms_interval", "95% interval", lambda row: interval(row[2].p95_ms.interval)),
    ]
    return Table.of("timeline-steady", "The steady part beside the whole run", rows, columns)
