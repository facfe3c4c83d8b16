"""The chapter on requests: the runs side by side, and one of them in detail."""

from collections.abc import Callable, Sequence

from analysis.answers.requests import RequestsFigures, bars, curve, successes_differ
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.theme import Tone
from analysis.errors import InputError
from analysis.measures.requests import Figures
from analysis.measures.runs import MeasuredRun
from analysis.phrases import listed, number, percent, span
from analysis.sections.requests.tables import tables
from analysis.sections.requests.words import costliest, describe, headline
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=(
        "requests-runs",
        "requests-endpoints",
        "requests-distribution",
    ),
    tables=(
        "requests",
        "requests-by-endpoint",
        "requests-errors",
        "requests-checks",
        "requests-thresholds",
        "requests-by-scenario",
        "requests-bands",
        "requests-parts",
        "requests-metrics",
    ),
    quoted=Named(charts=("requests-runs",), tables=("requests-by-endpoint", "requests-errors")),
)

_MOST_ENDPOINTS = 10
_ROW_PX = 26


def present(figures: RequestsFigures, words: Words, *, run: str | None = None) -> Exhibits:
    """What users saw. The run with most to show is charted in detail; `what_if(run="c7")` charts any other."""
    ids = [one.id for one in figures.runs]
    if run is not None and run not in ids:
        raise InputError(f"Run {run!r} has no results of its load generator. Choose {listed(ids, 20, 'or')}.")
    figures = figures if run is None else figures.of_run(run)
    focus = figures.focus
    plots = [_runs(figures.runs) if run is None else None, _endpoints(focus), _distribution(focus)]
    return Exhibits([plot for plot in plots if plot], tables(figures), "" if run is None else describe(focus))


def _tip(name: str, seen: Figures) -> dict[str, str]:
    shown = {
        "Requests": seen.count,
        "Requests/s": seen.per_s,
        "Failed": seen.failed,
        "Median (ms)": seen.median_ms,
        "p95 (ms)": seen.p95_ms,
    }
    return {"Name": name} | {label: number(value) for label, value in shown.items() if value is not None}


def _runs(runs: Sequence[MeasuredRun]) -> Plot | None:
    runs = [run for run in runs if run.requests.count]
    tails_ms = [run.requests.p95_ms for run in runs if run.requests.p95_ms is not None]
    if len(tails_ms) < 2:
        return None

    def each(value: Callable[[Figures], float | None]) -> list[Datum]:
        known = ((n, run, value(run.requests)) for n, run in enumerate(runs))
        return [Datum(n, y, label=number(y), tip=_tip(run.id, run.requests)) for n, run, y in known if y is not None]

    x = Axis("Run", [run.id for run in runs])
    latency = [
        Marks("points", each(lambda seen: seen.median_ms), "main", "median"),
        Marks("points", each(lambda seen: seen.p95_ms), "second", "p95"),
    ]
    panels = [Panel(x, Axis("Latency (ms)"), latency, 160)]
    if len(rates := each(lambda seen: seen.per_s)) > 1:
        panels.insert(0, Panel(x, Axis("Requests per second"), [Marks("bars", rates, "muted")], 110))
    if any(run.requests.failed_share for run in runs):
        failed = each(lambda seen: seen.failed_share and seen.failed_share * 100)
        some, none = [one for one in failed if one.y], [one for one in failed if not one.y]
        marks = [Marks("points", none, "valid"), Marks("points", some, "invalid")]
        panels.append(Panel(x, Axis("Failed (%)"), marks, 70))
    title = f"p95 was {span(tails_ms)} ms across {len(runs)} runs"
    return Plot("requests-runs", title, f"Throughput, latency and failures of each run. {title}.", panels)


def _endpoints(run: MeasuredRun) -> Plot | None:
    shown = [one for one in run.requests.endpoints if one.bounds_ms()][:_MOST_ENDPOINTS]
    if len(shown) < 2:
        return None

    def each(value: Callable[[Figures], float | None], show: Callable[[float], str] = lambda _: "") -> list[Datum]:
        known = ((n, one, value(one)) for n, one in enumerate(shown))
        return [Datum(x, n, label=show(x), tip=_tip(one.name, one)) for n, one, x in known if x is not None]

    y, height_px = Axis(names=[one.name for one in shown]), _ROW_PX * len(shown) + 10
    times = [
        Marks("points", each(lambda one: one.median_ms), "main", "median"),
        Marks("points", each(lambda one: one.p95_ms, number), "second", "p95"),
    ]
    ranges = [
        Datum(ms, n, label=number(ms), tip=_tip(one.name, one))
        for n, one in enumerate(shown)
        if one.p95_ms is None
        for ms in one.bounds_ms() or ()
    ]
    if ranges:
        times.append(Marks("points", ranges, "muted", "bounds on p95"))
    panels = [Panel(Axis("Latency (ms)"), y, times, height_px)]
    shares = each(lambda one: one.time_share and one.time_share * 100, lambda share: percent(share / 100))
    if len(shares) == len(shown):
        x = Axis("Share of all request time (%)", limits=(0, 110), ticks=range(0, 101, 20))
        panels.insert(0, Panel(x, y, [Marks("strips", shares, "muted")], height_px))
    title = f"Run {run.id}: {costliest(run.requests) or 'its endpoints'}"
    return Plot("requests-endpoints", title, f"The endpoints' times. {title}.", panels)


def _distribution(run: MeasuredRun) -> Plot | None:
    seen = run.requests
    points = curve(seen.latency)
    if len(points) < 3:
        return None

    def line(found: dict[str, float], tone: Tone, name: str) -> list[Marks]:
        data = [
            Datum(n, found[key], label=number(found[key]), tip={"Requests": name, f"{key} (ms)": number(found[key])})
            for n, key in enumerate(points)
            if key in found
        ]
        return [Marks("line", [Datum(one.x, one.y) for one in data], tone), Marks("points", data, tone, name)]

    marks = line(points, "ink", "all requests")
    marks += line(curve(seen.ok_latency), "valid", "those that succeeded") if successes_differ(seen) else []
    panels = [Panel(Axis(names=list(points)), Axis("Latency (ms)"), marks, 150)]
    if seen.sampled and len(found := bars(seen.sampled)) > 1:
        stacks: dict[Tone, list[Datum]] = {"main": [], "invalid": []}
        for n, bar in enumerate(found):
            tip = {"Latency (ms)": span(bar[:2]), "Succeeded": number(bar.succeeded), "Failed": number(bar.failed)}
            stacks["main"] += [Datum(n, bar.succeeded, tip=tip)] * bool(bar.succeeded)
            stacks["invalid"] += [Datum(n, bar.succeeded + bar.failed, bar.succeeded, tip=tip)] * bool(bar.failed)
        x = Axis("Latency up to (ms, logarithmic)", [number(bar.to_ms) for bar in found])
        stacked = [Marks("bars", stacks["main"], "main"), Marks("bars", stacks["invalid"], "invalid", "failed")]
        panels.insert(0, Panel(x, Axis("Requests"), stacked, 140))
    title = f"Run {run.id}: requests took {span(points.values())} ms"
    return Plot("requests-distribution", title, f"The distribution of latency. {headline(run)}.", panels)
