"""One run on one time axis: its latency, its load, and what the system reported meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import pandas as pd

from analysis.answers.timeline.episodes import Disturbed
from analysis.answers.timeline.figures import TimelineFigures, seconds_of
from analysis.drawing.plot import Axis, Band, Datum, Kind, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.drawing.theme import Tone
from analysis.errors import InputError
from analysis.measures.episodes import Episode
from analysis.measures.run_series import Moved, RunSeries, Track
from analysis.measures.timeline import Part, Timeline
from analysis.phrases import clock, duration, listed, number
from analysis.sections.timeline import episodes
from analysis.sections.timeline.series_list import MOST_POINTS, extremes, titled
from analysis.sections.timeline.words import between, describe, seconds
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("timeline",), tables=("timeline-steady", "timeline-episodes", "timeline-moved"))

_MOST_SERIES = 8
"""Each is a panel, and more would part the first from the time axis."""
_MOST_PIECES = 12
"""Each piece of a line, and each band, is a layer of the chart, and many layers draw slowly."""
_COUNTS = ["requests", "iterations", "failed", "dropped"]
_SMALL_PX = 60


def present(
    figures: TimelineFigures, words: Words, *, run: str | None = None, series: tuple[str, ...] = ()
) -> Exhibits:
    """What happened during a run. The most telling one is charted, and `what_if(run="c7")` charts any other.

    `series` are names, or parts of names, to draw under the latency in place of those that moved with an episode.
    """
    timeline = timeline_called(figures, run)
    disturbed = figures.disturbed.get(timeline.id)
    title, answer = (episodes.claim(disturbed), episodes.support(disturbed)) if disturbed else describe(timeline)
    watched = figures.series(timeline)
    tracks = _matching(watched, series) if series else _leading(timeline)
    points = _shortened(seconds_of(timeline), timeline.course.load_s)
    x = _seconds(timeline, points)
    latency = _latency(timeline, points, x)
    chosen = [_series(track, watched, points, x) for track in tracks]
    panels = [latency, *chosen, *_load(timeline, points, x), *_system(timeline, points, x)]
    proof = [replace(latency, height_px=110 if chosen else 140), *chosen[:1]]
    return Exhibits(
        plots=[Plot("timeline", title, f"Latency and load over time. {answer}", _shaded(panels, timeline))],
        tables=[_steady(figures), *_episodes(figures)],
        what_if=f"{title}. {answer}" if run is not None or series else "",
        proof=Plot("timeline-proof", title, f"Latency over time. {answer}", _shaded(proof, timeline)),
    )


def timeline_called(figures: TimelineFigures, run: str | None) -> Timeline:
    """That run's, or the most telling one."""
    by_id = {timeline.id: timeline for timeline in figures.runs}
    if not by_id:
        raise InputError("No run has a timeline. Have the load generator save every request, and keep that file.")
    if run is not None and run not in by_id:
        raise InputError(f"Run {run!r} has no timeline. Choose {listed(by_id, 20, 'or')}.")
    return figures.most_telling if run is None else by_id[run]


def _matching(watched: RunSeries, wanted: Sequence[str]) -> list[Track]:
    """For each text, the series of that name, or else those whose names hold all of its words."""
    found: list[Track] = []
    for text in wanted:
        named = [track for track in watched.tracks if text in (track.name, track.label, track.series.metric)]
        named = named or [t for t in watched.tracks if all(word in t.name.lower() for word in text.lower().split())]
        if not named:
            raise InputError(f"No series of this run is called {text!r}. `book.catalogue` lists every series.")
        if len(named) > _MOST_SERIES:
            names = listed((track.label for track in named), _MOST_SERIES)
            raise InputError(f"{text!r} matches {len(named)} series: {names}. Give more of the name.")
        found += named
    return list({track.name: track for track in found}.values())


def _leading(timeline: Timeline) -> list[Track]:
    """The series that the worst episode's sentence names, and the first of each other episode."""
    worst_first = sorted(timeline.episodes, key=lambda episode: episode.gravity, reverse=True)
    moved = [m for at, episode in enumerate(worst_first) for m in episode.leads[: 1 if at else episodes.MOST_NAMED]]
    return list({m.series: m.track for m in moved}.values())[:_MOST_SERIES]


def _shortened(by_second: pd.DataFrame, load_s: float) -> pd.DataFrame:
    """Counts as rates, in at most `MOST_POINTS` rows. Each is the worst of its seconds, so that a spike survives."""
    frame = by_second.drop(columns=["run", "time"])
    frame[_COUNTS] = frame[_COUNTS].div(frame["length_s"], axis=0)
    # What finishes after the load is a remainder, and no fall in throughput.
    frame.loc[frame["elapsed_s"] + frame["length_s"] > load_s + 0.01, ["requests", "iterations", "dropped"]] = None
    exceptions = {"elapsed_s": "min", "length_s": "sum", "requests": "min", "iterations": "min"}
    return frame.groupby(frame.index // ceil(len(frame) / MOST_POINTS)).agg(dict.fromkeys(frame, "max") | exceptions)


def _shaded(panels: Sequence[Panel], timeline: Timeline) -> list[Panel]:
    """With the gravest episodes behind each panel's lines. The first panel names them."""
    shown = sorted(timeline.episodes, key=lambda episode: episode.gravity, reverse=True)[:_MOST_PIECES]

    def bands(name: str) -> list[Band]:
        return [Band("x", episode.from_s, episode.to_s, name, "warning") for episode in shown]

    return [replace(panel, marks=[*bands("" if at else "episode"), *panel.marks]) for at, panel in enumerate(panels)]


def _series(track: Track, watched: RunSeries, points: pd.DataFrame, x: Axis) -> Panel:
    values = watched.values[watched.tracks.index(track)]
    points = points.assign(value=extremes(values, ceil(len(values) / MOST_POINTS)))
    return Panel(x, Axis(titled(track, track.label)), _line(points, "value", "", "second"), _SMALL_PX)


def _seconds(timeline: Timeline, points: pd.DataFrame) -> Axis:
    course, point_s = timeline.course, int(points["length_s"].iloc[0])
    grain = ""
    if point_s > 1:
        grain = f" (worst of each {duration(point_s)})" if point_s > course.step_s else f" (by {duration(point_s)})"
    start = clock(course.start_s) if course.start_s else "the start"
    return Axis(f"Seconds from {start}{grain}", limits=(0, course.steps[-1].to_s))


def _line(points: pd.DataFrame, column: str, name: str, tone: Tone = "muted", kind: Kind = "line") -> list[Marks]:
    """A column at the middle of each point, in one piece for each stretch in which it is known."""
    if column not in points:
        return []
    middles_s = points["elapsed_s"] + points["length_s"] / 2
    values = points[column].map(lambda value: float(f"{value:.6g}"))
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
    marks: list[Marks | Rule | Band] = []
    if timeline.run.requests.sampled:
        # The colour goes to the line that the title speaks of.
        other, claimed = ("median", "p95") if timeline.ramp or timeline.episodes else ("p95", "median")
        marks += [*_line(points, f"{other}_ms", other), *_line(points, f"{claimed}_ms", claimed, "main")]
    else:
        # Running totals give each second's own mean, and percentiles only of the last several seconds.
        marks += [*_line(points, "p95_ms", "recent p95"), *_line(points, "mean_ms", "mean", "main")]
    if timeline.steady_part and not timeline.episodes and (from_s := timeline.steady_part.from_s):
        marks.append(Rule("x", from_s, f"steady from {seconds(from_s)}"))
    # A straight scale would press the rest of the run flat.
    if any(episode.is_slow for episode in timeline.episodes):
        return Panel(x, Axis("Latency (ms, log scale)", scale="log"), marks, 150)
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


def _episodes(figures: TimelineFigures) -> Iterator[Table]:
    """Each episode in a sentence, and then the ranking behind each sentence."""
    Told = tuple[Disturbed, Episode]
    told = [(own, episode) for own in figures.disturbed.values() for episode in own.episodes]
    if not told:
        return
    columns: list[Column[Told]] = [
        Column("run", "Run", lambda row: row[0].run.id),
        Column("from_s", "From (s)", lambda row: row[1].from_s),
        Column("to_s", "To (s)", lambda row: row[1].to_s),
        Column("told", "What happened", lambda row: f"{episodes.felt(row[1])} {episodes.company(row[1], row[0])}"),
    ]
    yield Table.of("timeline-episodes", "Episodes", told, columns)
    ranked = [(own.run.id, episode, moved) for own, episode in told for moved in episode.moved]
    ranking: list[Column[tuple[str, Episode, Moved]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("from_s", "From (s)", lambda row: row[1].from_s),
        Column("series", "Series", lambda row: row[2].series),
        Column("score", "Score", lambda row: row[2].score, "{:.2f}".format),
        Column("usual", "Usually", lambda row: row[2].usual),
        Column("during", "Then", lambda row: row[2].during),
        Column("is_symptom", "Restates it", lambda row: row[2].is_symptom),
        Column("copies", "Near-copies", lambda row: len(row[2].copies)),
    ]
    yield Table.of("timeline-moved", "What moved with each episode, with counters as rates", ranked, ranking)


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
