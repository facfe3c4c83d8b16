"""One run's endpoints and latency as charts."""

from collections.abc import Sequence

from analysis.answers.requests import RequestsFigures, apdex, bars, costliest, curve, slowest
from analysis.drawing.layouts import Bar, named_bars
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.theme import Tone
from analysis.errors import InputError
from analysis.measures.runs import MeasuredRun
from analysis.phrases import listed, number, percent, span
from analysis.sections.experiment.claims import latency_named
from analysis.sections.requests.tables import tables
from analysis.sections.requests.words import describe, headline, named, range_across_tests
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("requests-endpoints", "requests-distribution", "requests-proof"),
    tables=(
        "requests",
        "requests-by-endpoint",
        "requests-errors",
        "requests-checks",
        "requests-thresholds",
        "requests-by-scenario",
        "requests-metrics",
    ),
    quoted=Named(charts=("requests-endpoints",), tables=("requests-by-endpoint", "requests-errors")),
)

_MOST_BARS = 8
"""More would not fit beside another chart on the first screen. The table has the rest."""


def present(figures: RequestsFigures, words: Words, *, run: str | None = None) -> Exhibits:
    """What users saw. The run that fared worst is charted; `what_if(run="c7")` charts any other."""
    ids = [measured.id for measured in figures.runs]
    if run is not None and run not in ids:
        raise InputError(f"Run {run!r} has no results of its load generator. Choose {listed(ids, 20, 'or')}.")
    figures = figures if run is None else figures.of_run(run)
    focus, histogram = figures.focus, _histogram(figures.focus)
    # A summary's few percentiles say no more than the table does.
    percentiles = None if histogram else _percentiles(focus, "requests-distribution")
    return Exhibits(
        plots=[plot for plot in (_shares_of_time(focus), histogram) if plot],
        tables=tables(figures),
        what_if="" if run is None else f"{headline(focus)}. {describe(focus)}",
        proof=_tests(figures) or _tails(figures) or _percentiles(focus, "requests-proof"),
        on_request=[percentiles] if percentiles else [],
    )


def _strips(title: str, rows: Sequence[tuple[str, float, str]], marked: str, tone: Tone = "main") -> Panel:
    """A bar for each name, value and label. All but the marked one are grey."""
    bars = [
        Bar(name, value, label, None, tone if name == marked else "muted", {name: label}) for name, value, label in rows
    ]
    return named_bars(Axis(title), bars)


def _tests(figures: RequestsFigures) -> Plot | None:
    """The latency of the tests that stand side by side, the worst first."""
    runs, statistic = figures.side_by_side[:_MOST_BARS], figures.shared_statistic
    if figures.chosen or not (runs and statistic):
        return None
    rows = []
    for run in runs:
        time_ms, share = getattr(run.requests, statistic), run.requests.failed_share
        rows.append((run.id, time_ms, f"{number(time_ms)} ms{f', {percent(share)} failed' if share else ''}"))
    title = f"{latency_named(statistic)} latency of each test"
    tone: Tone = "invalid" if runs[0].load.passed is False else "main"
    panel = _strips(f"{latency_named(statistic)} (ms)", rows, runs[0].id, tone)
    return Plot("requests-proof", title, f"{title}. {range_across_tests(figures)}.", [panel])


def _tails(figures: RequestsFigures) -> Plot | None:
    """The endpoints' p95, slowest first. One that fails is marked, or else the slowest."""
    run = figures.focus
    tails_ms = {endpoint.name: bounds for endpoint in run.requests.endpoints if (bounds := endpoint.bounds_ms())}
    if len(tails_ms) < 2 or not (marked := slowest(run.requests)):
        return None
    labels = {name: f"{span(bounds_ms)} ms" for name, bounds_ms in tails_ms.items()}
    title = f"{named(marked.name)} is the slowest endpoint"
    failing = next((found for found in figures.failing if found.run is run and found.endpoint.name in tails_ms), None)
    if failing:
        marked, title = failing.endpoint, f"{named(failing.endpoint.name)} fails {percent(failing.share)} of the time"
        labels[marked.name] = f"{percent(failing.share)} failed"
    ranked = sorted(tails_ms, key=lambda name: -max(tails_ms[name]))
    shown = [name for at, name in enumerate(ranked) if at < _MOST_BARS or name == marked.name]
    rows = [(name, max(tails_ms[name]), labels[name]) for name in shown]
    panel = _strips(f"p95 in run {run.id} (ms)", rows, marked.name, "invalid" if failing else "main")
    return Plot("requests-proof", title, f"Each endpoint's p95. {title}.", [panel])


def _shares_of_time(run: MeasuredRun) -> Plot | None:
    if not (first := costliest(run.requests)):
        return None
    rows = [
        (endpoint.name, 100 * endpoint.time_share, percent(endpoint.time_share))
        for endpoint in run.requests.endpoints[:_MOST_BARS]
        if endpoint.time_share is not None
    ]
    title = f"{named(first.name)} takes the most time"
    panel = _strips(f"Share of all request time in run {run.id} (%)", rows, first.name)
    return Plot("requests-endpoints", title, f"Each endpoint's share of all request time. {title}.", [panel])


def _percentiles(run: MeasuredRun, name: str) -> Plot | None:
    points_ms = curve(run.requests.latency)
    if "p95" not in points_ms or len(points_ms) < 2:
        return None
    rows = [(key, ms, f"{number(ms)} ms") for key, ms in points_ms.items()]
    title = f"95% of requests took at most {number(points_ms['p95'])} ms"
    panel = _strips(f"Latency in run {run.id} (ms)", rows, "p95")
    return Plot(name, title, f"The percentiles of latency. {title}.", [panel])


def _histogram(run: MeasuredRun) -> Plot | None:
    sampled = run.requests.sampled
    if not sampled or len(found := bars(sampled)) < 2:
        return None
    succeeded, failed = [], []
    for at, bar in enumerate(found):
        tip = {"Latency (ms)": span(bar[:2]), "Succeeded": number(bar.succeeded), "Failed": number(bar.failed)}
        if bar.succeeded:
            succeeded.append(Datum(at, bar.succeeded, tip=tip))
        if bar.failed:
            failed.append(Datum(at, bar.succeeded + bar.failed, bar.succeeded, tip=tip))
    x = Axis("Latency up to (ms, logarithmic)", [number(bar.to_ms) for bar in found])
    marks = [Marks("bars", succeeded, "muted"), Marks("bars", failed, "invalid", "failed")]
    title = f"In run {run.id}, requests took {span([found[0].from_ms, found[-1].to_ms], 2)} ms"
    caption = "" if (score := apdex(sampled)) is None else f"Apdex {score:.3f}, at 500 and 1,500 ms."
    panel = Panel(x, Axis("Requests"), marks, 160)
    return Plot("requests-distribution", title, f"The distribution of latency. {title}.", [panel], caption)
