"""One run on one time axis: load, latency, VUs, and what the system reported meanwhile."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from analysis.drawing.plot import Axis, Band, Datum, Kind, Marks, Panel, Plot, Rule
from analysis.drawing.theme import HEAT, Tone
from analysis.measures.inside.run import RunInside
from analysis.measures.inside.timeline import Moment, Timeline, peaks
from analysis.phrases import duration, number, percent
from analysis.sections.inside.course import describe, headline, seconds

_BAND_PX = 20
_HEAT = tuple(zip((0.5, 0.25, 0.05, 0), ("share over 50%", "25–50%", "5–25%", "under 5%"), HEAT, strict=True))
"""The least share of a moment's requests, its name in the legend, and its opacity."""
_OTHERS = {
    "pool.pending": "Threads waiting for a connection",
    "db.threads_running": "{database} threads running",
    "queue.backlog": "Backlog",
    "queue.lag": "Consumer lag",
}


def timeline_plot(run: RunInside, name: str, most_moments: int) -> Plot:
    line = run.timeline.shortened(most_moments)
    shortened = f" (worst of each {duration(line.step_s)})" if line.step_s > run.timeline.step_s else ""
    x = Axis(f"Seconds of load{shortened}", limits=(0, line.end_s))
    # The stack is taller than a screen, so the axis is labelled halfway down as well.
    upper = Axis(limits=x.limits) if line.edges_ms else x
    panels = [_load(run, line, upper), _latency(run, line, upper), _heat(line, x), _vus(line, x)]
    panels += _system(run, x, most_moments)
    alt = f"Load, latency and VUs of run {run.id} over {duration(run.load_s)}. {describe(run)}"
    return Plot(name, headline(run), alt, [panel for panel in panels if panel])


def _series(
    line: Timeline,
    value: Callable[[Moment], float | None],
    kind: Kind,
    tone: Tone,
    name: str = "",
    tip: Callable[[Moment], dict[str, float | None]] | None = None,
) -> Marks:
    """A value of each moment that has one, at the moment's middle."""

    def worded(moment: Moment) -> dict[str, str]:
        figures = {label: number(figure) for label, figure in tip(moment).items() if figure is not None} if tip else {}
        return {"Seconds": _span(moment.at_s, moment.at_s + line.step_s)} | figures if tip else {}

    known = [(moment, y) for moment in line.moments if (y := value(moment)) is not None]
    return Marks(kind, [Datum(m.at_s + line.step_s / 2, round(y, 3), tip=worded(m)) for m, y in known], tone, name)


def _span(from_s: float, to_s: float) -> str:
    return f"{number(from_s)}–{number(to_s)}"


def _tail(run: RunInside, line: Timeline, name: str = "") -> list[Band]:
    return [Band("x", run.load_s, line.end_s, name)] if line.end_s > run.load_s else []


def _load(run: RunInside, line: Timeline, x: Axis) -> Panel:
    def tip(moment: Moment) -> dict[str, float | None]:
        return {
            f"{name.capitalize()}/s": getattr(moment, name) for name in ("offered", "accepted", "dropped", "failed")
        }

    def loaded(value: Callable[[Moment], float | None]) -> Callable[[Moment], float | None]:
        return lambda moment: value(moment) if moment.at_s < run.load_s else None

    marks = [
        _series(line, lambda m: m.accepted, "line", "valid"),
        _series(line, lambda m: m.accepted, "points", "valid", "accepted", tip),
        _series(
            line,
            loaded(lambda m: m.offered),
            "dashed",
            "ink",
            "started" if run.load.workload.model == "closed" else "offered",
        ),
        _series(line, lambda m: m.dropped or None, "points", "invalid", "dropped", tip),
        _series(line, lambda m: m.failed or None, "points", "warning", "failed requests", tip),
    ]
    return Panel(x, Axis("Iterations per second"), [*_tail(run, line, "after the load"), *marks], 140)


def _latency(run: RunInside, line: Timeline, x: Axis) -> Panel | None:
    def tip(moment: Moment) -> dict[str, float | None]:
        return dict(
            zip(("Samples", "Median (ms)", "p95 (ms)", "p99 (ms)", "Slowest (ms)"), moment.latency or (), strict=True)
        )

    if not run.whole:
        return None
    marks: list[Marks | Rule | Band] = [
        *_tail(run, line),
        _series(line, lambda m: m.latency and m.latency.p99_ms, "dashed", "muted", "p99"),
        _series(line, lambda m: m.latency and m.latency.p95_ms, "dashed", "second", "p95"),
        _series(line, lambda m: m.latency and m.latency.median_ms, "line", "main"),
        _series(line, lambda m: m.latency and m.latency.median_ms, "points", "main", "median", tip),
    ]
    if run.steady_from_s:
        marks.append(Rule("x", run.steady_from_s, f"steady from {seconds(run.steady_from_s)}"))
    # On a straight scale, one stall would press the rest of the run flat.
    spiky = max(m.latency.p99_ms for m in line.moments if m.latency) > 10 * run.whole.median_ms.value
    title = f"{run.latency_metric} (ms)" + (" (square-root scale)" if spiky else "")
    return Panel(x, Axis(title, scale="sqrt" if spiky else "linear"), marks, 150)


def _heat(line: Timeline, x: Axis) -> Panel | None:
    """A row for each latency band, the slowest on top. Neighbouring cells of one shade are drawn as one."""
    bands = list(zip(line.edges_ms, line.edges_ms[1:], strict=False))
    if not bands:
        return None
    totals = [sum(histogram) for histogram in line.histograms]
    cells: list[list[Datum]] = [[] for _ in _HEAT]
    for band, (low_ms, high_ms) in enumerate(bands):
        counts = [histogram[band] for histogram in line.histograms]
        shades = [
            next((n for n, (least, *_) in enumerate(_HEAT) if count > least * total), None)
            for count, total in zip(counts, totals, strict=True)
        ]
        for shade, group in groupby(range(len(shades)), shades.__getitem__):
            steps = list(group)
            if shade is not None:
                part = slice(steps[0], steps[-1] + 1)
                from_s, to_s, count = part.start * line.step_s, part.stop * line.step_s, sum(counts[part])
                tip = {
                    "Seconds": _span(from_s, to_s),
                    "Latency (ms)": f"{low_ms if band else 0:,g}–{high_ms:,g}",
                    "Samples": f"{count:,} ({percent(count / sum(totals[part]))})",
                }
                cells[shade].append(Datum(to_s, len(bands) - 1 - band, from_s, tip=tip))
    marks = [
        Marks("cells", data, "main", name, shade=shade) for data, (_, name, shade) in zip(cells, _HEAT, strict=True)
    ]
    y = Axis("Share of requests by latency (ms)", names=[f"< {high_ms:,g}" for _, high_ms in reversed(bands)])
    return Panel(x, y, marks, max(60, _BAND_PX * len(bands)))


def _vus(line: Timeline, x: Axis) -> Panel | None:
    used = _series(line, lambda m: m.vus, "points", "ink", tip=lambda m: {"In use": m.vus, "Allocated": m.vus_max})
    if not used.data:
        return None
    limit = _series(line, lambda m: m.vus_max, "dashed", "muted")
    return Panel(
        x, Axis("VUs in use (allocated dashed)"), [limit, _series(line, lambda m: m.vus, "line", "ink"), used], 70
    )


def _system(run: RunInside, x: Axis, most: int) -> Iterator[Panel]:
    found = {companion.metric: peaks(companion.points, most // 2) for companion in run.companions}

    def drawn(metric: str, label: str, tone: Tone, kind: Kind = "line") -> Sequence[Marks]:
        points = [(round(at_s, 2), value) for at_s, value in found.get(metric, ())]
        tipped = [Datum(at_s, y, tip={"Second": number(at_s), label: number(y)}) for at_s, y in points]
        return Marks(kind, [Datum(*point) for point in points], tone), Marks("points", tipped, tone)

    if "pool.active" in found:
        size = [Datum(round(at_s, 2), value) for at_s, value in found.get("pool.size", ())]
        title = "Connections in use" + (" (size dashed)" if size else "")
        yield Panel(x, Axis(title), [Marks("dashed", size, "muted"), *drawn("pool.active", "In use", "ink")], 60)
    for metric, _, database in run.companions:
        if title := _OTHERS.get(metric, "").format(database=database):
            yield Panel(x, Axis(title), drawn(metric, title, "ink"), 50)
