"""A comparison's charts and tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.answers.compare.changes import Change, ChangeVerdict
from analysis.answers.compare.figures import Comparison, EndpointChange
from analysis.answers.compare.measures import Measure
from analysis.answers.compare.sides import Side
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.drawing.theme import HEAT, Tone
from analysis.formulas.change import CONFIDENCE, Interval, Spread
from analysis.measures.load import RunVerdict
from analysis.phrases import listed, number, percent, sentence
from analysis.sections.compare.names import load_name, name_of, unit_of
from analysis.sections.compare.words import (
    between,
    endpoints_title,
    figure,
    left_out,
    movement,
    reason,
    signed,
    used,
    where,
    why,
)
from analysis.sections.run_marks import by_verdict, tip
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("changes", "endpoints", "runs"), tables=("sides", "loads", "changes", "endpoints", "counters"))

TONES: dict[ChangeVerdict, Tone] = {
    "better": "valid",
    "worse": "invalid",
    "no material change": "main",
    "cannot tell": "unknown",
}
_INTERVAL = f"{percent(CONFIDENCE)} interval"
_DECIDERS = {"rejections": "the rejected load decides it", "valid_runs": "the valid runs decide it"}
_MOST_COUNTERS = 8
_MOST_ENDPOINTS = 12
_TOP = 1.5
"""Latency under saturation grows many times over, which would flatten every other change."""


class _Run(NamedTuple):
    id: str
    verdict: RunVerdict


def present(comparison: Comparison, words: Words) -> Exhibits:
    plots = [*_changes_plot(comparison, words), *_endpoints_plot(comparison), *_runs_plot(comparison)]
    counters = [change for change in comparison.changes if change.measure.is_counter]
    tables = [
        _sides_table(comparison.sides),
        _loads_table(comparison),
        _changes_table("changes", comparison, _worth_a_row(comparison)),
        _endpoints_table(comparison),
        _changes_table("counters", comparison, counters),
    ]
    return Exhibits(plots, tables)


def heading(measure: Measure, side: Side) -> str:
    name = name_of(measure) if measure.is_counter else sentence(name_of(measure))
    return name if measure.kind == "share" else f"{name} ({unit_of(measure, side.unit)})"


def _worth_a_row(comparison: Comparison) -> list[Change]:
    """The measures that a side has, and of the counters those that clearly moved. The worse lead, then the guards."""
    known = [change for change in comparison.changes if change.before or change.after]
    known.sort(key=lambda change: (change.verdict != "worse", change not in comparison.guards))
    moved = [change for change in known if change.measure.is_counter and change.shift.move in ("up", "down")]
    return [
        change
        for change in known
        if not change.measure.is_counter or change is comparison.gate or change in moved[:_MOST_COUNTERS]
    ]


def _mean(spread: Spread | None) -> float | None:
    return spread.mean if spread else None


def _rounded(value: float) -> str:
    return number(round(value, 6))


def _interval(change: Change) -> str | None:
    if ends := change.shift.difference_interval:
        return f"{ends[0]:+.3g} to {ends[1]:+.3g}, from zero"
    return between(change.shift.interval) if change.shift.interval else None


def _sides_table(sides: Sequence[Side]) -> Table:
    columns: list[Column[Side]] = [
        Column("side", "Side", lambda side: side.label),
        Column("valid_runs", "Valid runs", lambda side: f"{side.valid_runs} of {len(side.tried)}"),
        Column("rates_per_s", "Rate (/s)", lambda side: listed(map(number, side.rates_per_s)) or None),
        Column("pool_sizes", "Pool", lambda side: listed(map(number, side.pool_sizes)) or None),
        Column("used", "Runs used", used),
        Column("left_out", "Left out", left_out),
    ]
    return Table.of("sides", "The sides, baseline first", sides, columns)


def _loads_table(comparison: Comparison) -> Table:
    columns: list[Column[Comparison]] = [
        Column("load", "Load", lambda load: load_name(load.load)),
        Column("verdict", "Verdict", lambda load: load.verdict, tone=lambda load: TONES[load.verdict]),
        Column("measure", "Measure", lambda load: heading(load.gate.measure, load.baseline)),
        Column("baseline", "Baseline", lambda load: _figure_of(load.gate, load.gate.before)),
        Column("candidate", "Candidate", lambda load: _figure_of(load.gate, load.gate.after)),
        Column("change", "Change", lambda load: load.gate.shift.change, signed),
        Column("reason", "Why", lambda load: _DECIDERS.get(load.decided_by, "")),
    ]
    return Table.of("loads", "Load for load", comparison.loads if len(comparison.loads) > 1 else (), columns)


def _figure_of(change: Change, spread: Spread | None) -> str | None:
    return figure(change.measure, spread.mean) if spread else None


def _changes_table(name: str, comparison: Comparison, changes: Sequence[Change]) -> Table:
    def label(one: Change) -> str:
        return heading(one.measure, comparison.baseline) + ", the gate" * (one is comparison.gate)

    # The verdict comes second, so that a phone shows it without scrolling.
    columns: list[Column[Change]] = [
        Column("measure", "Measure", label),
        Column("verdict", "Verdict", lambda one: one.verdict, tone=lambda one: TONES[one.verdict]),
        Column("baseline", "Baseline", lambda one: _mean(one.before), _rounded),
        Column("candidate", "Candidate", lambda one: _mean(one.after), _rounded),
        Column("change", "Change", lambda one: one.shift.change, signed),
        Column("interval", _INTERVAL, _interval),
        Column("reason", "Why", reason),
    ]
    title = f"{sentence(name)} from {comparison.baseline.label} to {comparison.candidate.label}{where(comparison)}"
    table = Table.of(name, title, changes, columns)
    rows = (
        tuple(
            cell._replace(shown=figure(one.measure, cell.value))
            if key in ("baseline", "candidate") and isinstance(cell.value, float)
            else cell
            for key, cell in zip(table.keys, row, strict=True)
        )
        for one, row in zip(changes, table.rows, strict=True)
    )
    return replace(table, rows=tuple(rows))


def _endpoints_table(comparison: Comparison) -> Table:
    columns: list[Column[EndpointChange]] = [
        Column("name", "Endpoint", lambda one: one.name),
        Column("verdict", "Verdict", lambda one: one.verdict, tone=lambda one: TONES[one.verdict]),
        Column("baseline_p95_ms", "p95 before (ms)", lambda one: _mean(one.p95.before), _rounded),
        Column("candidate_p95_ms", "p95 after (ms)", lambda one: _mean(one.p95.after), _rounded),
        Column("change", "Change", lambda one: one.p95.shift.change, signed),
        Column("baseline_failed_share", "Failed before", lambda one: _mean(one.failed.before), percent),
        Column("candidate_failed_share", "Failed after", lambda one: _mean(one.failed.after), percent),
        Column("reason", "Why", why),
    ]
    title = f"Endpoints from {comparison.baseline.label} to {comparison.candidate.label}{where(comparison)}"
    return Table.of("endpoints", title, comparison.endpoints, columns)


def _reach(change: Change) -> Interval | None:
    """What a change is held against: its interval, or with one run, the noise around no change."""
    factor = change.bound.factor
    is_bounded = change.has_one_run and change.cause in ("one_run", "lone_runs", "beyond_bound")
    return (1 / factor - 1, factor - 1) if is_bounded and change.shift.change is not None else change.shift.interval


def _changes_plot(comparison: Comparison, words: Words) -> Iterator[Plot]:
    shown = [(one, reach) for one in comparison.changes if not one.measure.is_counter and (reach := _reach(one))]
    if not shown:
        return
    limit, has_spread = comparison.smallest_change * 100, any(one.shift.interval for one, _ in shown)
    marks: list[Marks | Rule | Band] = [Band("x", -limit, limit, "too small to matter")] if has_spread else []
    marks.append(Rule("x", 0, tone="muted"))
    points: dict[ChangeVerdict, list[Datum]] = {verdict: [] for verdict in TONES}
    noise = []
    for at, (change, (low, high)) in enumerate(shown):
        share = change.shift.change or 0
        about = {"Change": sentence(movement(change)), "Verdict": change.verdict}
        start, end = (min(one, _TOP) * 100 for one in (low, high))
        points[change.verdict].append(Datum(min(share, _TOP) * 100, at, label=signed(share), tip=about))
        if change.shift.interval:
            marks.append(Marks("line", [Datum(start, at), Datum(end, at)], TONES[change.verdict]))
        else:
            noise.append(Datum(end, at, start))
    marks += [Marks("cells", noise, "muted", "noise between two runs", shade=HEAT[-1])] if noise else []
    marks += [Marks("points", data, TONES[verdict], verdict) for verdict, data in points.items() if data]
    cut = f", cut at {signed(_TOP)}" * any(max(one.shift.change or 0, *reach) > _TOP for one, reach in shown)
    names = [sentence(name_of(one.measure)) for one, _ in shown]
    panel = Panel(
        Axis("Change (%)" + f", with its {_INTERVAL}" * has_spread + cut), Axis(names=names), marks, _height_px(names)
    )
    title = f"{sentence(comparison.verdict)}: {words.title}{where(comparison)}"
    yield Plot("changes", title, f"The change in each measure. {words.answer}", [panel])


def _endpoints_plot(comparison: Comparison) -> Iterator[Plot]:
    """Each endpoint's p95 on both sides. Failures that decided a verdict get an axis of their own."""
    shown = [endpoint for endpoint in comparison.endpoints if endpoint.p95.before and endpoint.p95.after]
    shown = shown[:_MOST_ENDPOINTS]
    if len(shown) < 2:
        return
    panels = [
        _before_and_after({endpoint.name: endpoint.p95 for endpoint in shown}, Axis("p95 latency (ms)", scale="sqrt"))
    ]
    if failing := {endpoint.name: endpoint.failed for endpoint in shown if endpoint.decider is endpoint.failed}:
        panels.append(_before_and_after(failing, Axis("Failed (%)")))
    title = endpoints_title(comparison)
    yield Plot("endpoints", title, f"Each endpoint on both sides. {title}.", panels)


def _before_and_after(changes: Mapping[str, Change], axis: Axis) -> Panel:
    """One measure of some endpoints. Each mark has the verdict on that measure, whatever became of the others."""
    lines, starts = [], []
    ends: dict[ChangeVerdict, list[Datum]] = {verdict: [] for verdict in TONES}
    for at, (name, change) in enumerate(changes.items()):
        if not (change.before and change.after):
            continue
        is_share = change.measure.kind == "share"
        scale = 100 if is_share else 1
        label = percent(change.after.mean) if is_share else signed(change.shift.change or 0)
        about = {"Endpoint": name, "Change": sentence(movement(change)), "Verdict": change.verdict}
        start, end = (Datum(scale * side.mean, at, tip=about) for side in (change.before, change.after))
        lines.append(Marks("line", [start, end], "muted"))
        starts.append(start)
        ends[change.verdict].append(replace(end, label=label))
    marks = [*lines, Marks("points", starts, "muted", "before", hollow=True)]
    marks += [Marks("points", data, TONES[verdict], verdict) for verdict, data in ends.items() if data]
    return Panel(axis, Axis(names=list(changes)), marks, _height_px(list(changes)))


def _height_px(names: Sequence[str]) -> int:
    return 40 + 34 * len(names)


def _runs_plot(comparison: Comparison) -> Iterator[Plot]:
    """The gate's measure in every run that was used, beside each side's mean."""
    measure = comparison.gate.measure
    name, scale = heading(measure, comparison.baseline), 1
    if measure.kind == "share":
        name, scale = f"{name} (%)", 100
    points, means, spans = [], [], []
    for at, side in enumerate(comparison.shown):
        runs = [(_Run(run, side.runs["verdict"][run]), value * scale) for run, value in side.by_run(measure).items()]
        for order, (run, value) in enumerate(runs):
            beside = 0.08 + 0.26 * (order + 0.5) / len(runs)
            points.append((run, Datum(at + beside, value, tip=tip(run, {"Side": side.label, name: value}))))
    for at, (mean, ends) in comparison.gate_means.items():
        about = {"Side": comparison.shown[at].label, "Mean": figure(measure, mean)}
        means.append(Datum(at, mean * scale, tip=about))
        spans += [Datum(at, ends[1] * scale, ends[0] * scale, tip=about)] if ends else []
    if len(points) > 2:  # two points say no more than the headline
        marks = [
            Marks("spans", spans, "ink"),
            Marks("points", means, "ink", f"mean, {_INTERVAL}"),
            *by_verdict(points),
        ]
        panel = Panel(Axis(names=[side.label for side in comparison.shown]), Axis(name), marks)
        title = sentence(movement(comparison.gate)) + where(comparison)
        alt = f"{name} in each run, by side. {title}."
        yield Plot("runs", title, alt, [panel])
