"""The chapter on raw samples: a timeline for each run, knees, and the runs end to end."""

import re
from collections.abc import Callable, Sequence

from analysis.answers.inside import MOST_CHARTED, EndToEnd, InsideFigures
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.errors import InputError
from analysis.measures.inside.estimates import Estimate, Estimates
from analysis.measures.inside.knee import Knee
from analysis.measures.inside.run import RunInside
from analysis.measures.inside.timeline import peaks
from analysis.phrases import listed, number
from analysis.sections.inside.course import between, describe, headline, seconds
from analysis.sections.inside.timeline_plot import timeline_plot
from analysis.sections.inside.words import end_to_end_headline
from analysis.sections.words import Exhibits, Names, Words
from analysis.store.raw.aggregates import Part

NAMES = Names(
    charts=("inside-run-*", "inside-knee-*", "inside-end-to-end"), tables=("inside-steady", "inside-breakdown")
)

TIMELINE = "inside-run-"
_MOMENTS_IN_ALL, _MOST_MOMENTS = 1000, 600
_MOST_BOUNDARIES = 30


def present(figures: InsideFigures, words: Words, *, run: str | None = None) -> Exhibits:
    """Inside the runs. The six with most to show are charted; `what_if(run="c7")` charts any other."""
    charted = figures.most_telling(MOST_CHARTED) if run is None else [r for r in figures.runs if r.id == run]
    if not charted:
        raise InputError(f"Run {run!r} has no timeline. Choose {listed((r.id for r in figures.runs), 20, 'or')}.")
    names = _file_names([one.id for one in figures.runs])
    moments = min(_MOST_MOMENTS, _MOMENTS_IN_ALL // len(charted))
    plots = []
    for one in charted:
        plots.append(timeline_plot(one, f"{TIMELINE}{names[one.id]}", moments))
        if one.knee and one.knee.levels:
            plots.append(_knee(one, one.knee, f"inside-knee-{names[one.id]}"))
    if figures.end_to_end and run is None:
        plots.append(_end_to_end(figures.end_to_end))
    tables = [_steady(figures.runs if run is None else charted), _breakdown(charted)]
    return Exhibits(plots, tables, "" if run is None else describe(charted[0]))


def _file_names(ids: Sequence[str]) -> dict[str, str]:
    """Safe in a path, and distinct even where letter case is ignored."""
    names = [re.sub(r"\W+", "-", run).strip("-").lower()[:40] for run in ids]
    distinct = len(set(names)) == len(names) and all(names)
    return {run: name if distinct else f"{n}-{name}" for n, (run, name) in enumerate(zip(ids, names, strict=True), 1)}


def _knee(run: RunInside, knee: Knee, name: str) -> Plot:
    def levels(holds: bool | None) -> list[Datum]:
        own = (level for level in knee.levels if level.holds is holds)
        return [Datum(load, ms, tip={knee.unit: number(load), "p95 (ms)": number(ms)}) for load, ms, _ in own]

    marks: list[Marks | Rule | Band] = [
        Marks("points", levels(True), "valid", "held"),
        Marks("points", levels(False), "invalid", "broke"),
        Marks("points", levels(None), "unknown", "not judged"),
    ]
    if knee.held and knee.broke:
        marks.insert(0, Band("x", knee.held, knee.broke, "range of the knee"))
    if knee.predicted_per_s and knee.unit != "users":
        marks.append(Rule("x", knee.predicted_per_s, f"N/W allows {number(knee.predicted_per_s)}/s", "second"))
    panel = Panel(Axis(f"Load ({knee.unit})"), Axis(f"p95 of {run.latency_metric} (ms)"), marks, 260)
    return Plot(name, headline(run), f"Latency against load. {describe(run)}", [panel])


def _end_to_end(across: EndToEnd) -> Plot:
    known = [((n + 0.5) * across.bucket_s, ms) for n, ms in enumerate(across.medians_ms) if ms is not None]
    points, end_s = peaks(known, _MOST_MOMENTS), len(across.medians_ms) * across.bucket_s
    starts_s = [start * across.bucket_s for start in across.starts]

    def tip(at_s: float, median_ms: float) -> dict[str, str]:
        run, start_s = [pair for pair in zip(across.runs, starts_s, strict=True) if pair[1] <= at_s][-1]
        return {"Run": run, "Second": number(at_s - start_s), "Median (ms)": number(median_ms)}

    marks: list[Marks | Rule | Band] = []
    if across.steady.start is not None:
        marks.append(Band("x", across.steady.start * across.bucket_s, end_s, "steady part", "valid"))
    if len(across.runs) <= _MOST_BOUNDARIES:
        marks += [Rule("x", start_s, run, "muted") for run, start_s in zip(across.runs, starts_s, strict=True)]
    data = [Datum(at_s, round(median_ms, 3), tip=tip(at_s, median_ms)) for at_s, median_ms in points]
    marks.append(Marks("points", data, "main", f"median of {seconds(across.bucket_s)}"))
    x = Axis("Seconds of load, without the pauses between runs", limits=(0, end_s))
    title = f"End to end, {end_to_end_headline(across)}"
    alt = f"Median latency of {listed(across.runs)}, laid end to end. {across.steady.reason}"
    return Plot("inside-end-to-end", title, alt, [Panel(x, Axis("Latency (ms)"), marks)])


def _steady(runs: Sequence[RunInside]) -> Table:
    Row = tuple[RunInside, str, Estimates]
    rows: list[Row] = []
    for run in runs:
        rows += [(run, "whole run", run.whole)] if run.whole else []
        if run.steady_part and run.steady_part is not run.whole:
            rows.append((run, f"steady, from {seconds(run.steady_part.from_s)}", run.steady_part))

    def figure(key: str, heading: str) -> list[Column[Row]]:
        def of(show: Callable[[Estimate], float | str | None]) -> Callable[[Row], float | str | None]:
            return lambda row: show(found) if (found := getattr(row[2], key)) else None

        interval = of(lambda found: found.interval and between(found.interval))
        return [
            Column(key, heading, of(lambda found: found.value)),
            Column(f"{key}_interval", "95% interval", interval),
        ]

    columns: list[Column[Row]] = [
        Column("run", "Run", lambda row: row[0].id),
        Column("kind", "Latency", lambda row: "load ramps" if row[0].knee else row[0].steady.kind),
        Column("part", "Part", lambda row: row[1]),
        *figure("median_ms", "Median (ms)"),
        *figure("p95_ms", "p95 (ms)"),
        *figure("accepted_per_s", "Accepted/s"),
    ]
    return Table.of("inside-steady", "The steady part beside the whole run", rows, columns)


def _breakdown(runs: Sequence[RunInside]) -> Table:
    columns: list[Column[tuple[str, Part]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("by", "By", lambda row: row[1].dimension),
        Column("value", "Value", lambda row: "all others" if row[1].value is None else row[1].value),
        Column("requests", "Requests", lambda row: row[1].latency.samples),
        Column("failed", "Failed", lambda row: row[1].failed),
        Column("median_ms", "Median (ms)", lambda row: row[1].latency.median_ms),
        Column("p95_ms", "p95 (ms)", lambda row: row[1].latency.p95_ms),
        Column("p99_ms", "p99 (ms)", lambda row: row[1].latency.p99_ms),
    ]
    rows = [(run.id, part) for run in runs for part in run.parts]
    return Table.of("inside-breakdown", "Requests by scenario, name and status", rows, columns)
