"""A comparison's charts and tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from analysis.answers.compare.changes import Change, ChangeVerdict
from analysis.answers.compare.figures import Comparison, EndpointChange
from analysis.answers.compare.measures import P95, Measure
from analysis.answers.compare.sides import Side
from analysis.answers.compare.verdict import AtLoad
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.drawing.theme import HEAT, Tone
from analysis.formulas.change import CONFIDENCE, Interval, Spread
from analysis.phrases import listed, number, percent, sentence
from analysis.sections.compare.changes import movement, reason, why
from analysis.sections.compare.names import between, figure, load_name, name_of, signed, unit_of
from analysis.sections.compare.words import endpoints_that_got, left_out, used, where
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


def present(comparison: Comparison, words: Words) -> Exhibits:
    plots = [*_changes_plot(comparison, words), *_endpoints_plot(comparison), *_runs_plot(comparison)]
    counters = [change for change in comparison.decider.changes if change.measure.is_counter]
    tables = [
        _sides_table(comparison.sides),
        _loads_table(comparison),
        _changes_table("changes", comparison, _worth_a_row(comparison.decider)),
        _endpoints_table(comparison),
        _changes_table("counters", comparison, counters),
    ]
    return Exhibits(plots, tables)


def _heading(measure: Measure, side: Side) -> str:
    name = name_of(measure) if measure.is_counter else sentence(name_of(measure))
    return name if measure.kind == "share" else f"{name} ({unit_of(measure, side.unit)})"


def _worth_a_row(at: AtLoad) -> list[Change]:
    """The measures that a side has, and of the counters those that clearly moved. The worse lead, then the guards."""
    known = [change for change in at.changes if change.before or change.after]
    known.sort(key=lambda change: (change.verdict != "worse", change.measure not in at.guarding))
    moved = [change for change in known if change.measure.is_counter and change.shift.move in ("up", "down")]
    shown = [at.gate, *moved[:_MOST_COUNTERS]]
    return [change for change in known if not change.measure.is_counter or change in shown]


def _from_to(comparison: Comparison) -> str:
    return f"from {comparison.pair.baseline.label} to {comparison.pair.candidate.label}{where(comparison)}"


def _mean(spread: Spread | None) -> float | None:
    return spread.mean if spread else None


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
    columns: list[Column[AtLoad]] = [
        Column("load", "Load", lambda at: load_name(at.pair.load)),
        Column("verdict", "Verdict", lambda at: at.verdict, tone=lambda at: TONES[at.verdict]),
        Column("measure", "Measure", lambda at: _heading(at.gate.measure, at.pair.baseline)),
        Column("baseline", "Baseline", lambda at: _figure_of(at.gate, at.gate.before)),
        Column("candidate", "Candidate", lambda at: _figure_of(at.gate, at.gate.after)),
        Column("change", "Change", lambda at: at.gate.shift.change, signed),
        Column("reason", "Why", lambda at: _DECIDERS.get(at.decided_by, "")),
    ]
    return Table.of("loads", "Load for load", comparison.loads if len(comparison.loads) > 1 else (), columns)


def _figure_of(change: Change, spread: Spread | None) -> str | None:
    return figure(change.measure, spread.mean) if spread else None


def _changes_table(name: str, comparison: Comparison, changes: Sequence[Change]) -> Table:
    def label(change: Change) -> str:
        heading = _heading(change.measure, change.pair.baseline)
        return f"{heading}, the gate" if change is comparison.decider.gate else heading

    def row(change: Change) -> Table:
        # The verdict comes second, so that a phone shows it without scrolling.
        columns: list[Column[Change]] = [
            Column("measure", "Measure", label),
            Column("verdict", "Verdict", lambda change: change.verdict, tone=lambda change: TONES[change.verdict]),
            Column("baseline", "Baseline", lambda change: _mean(change.before), partial(figure, change.measure)),
            Column("candidate", "Candidate", lambda change: _mean(change.after), partial(figure, change.measure)),
            Column("change", "Change", lambda change: change.shift.change, signed),
            Column("interval", _INTERVAL, _interval),
            Column("reason", "Why", reason),
        ]
        return Table.of(name, f"{sentence(name)} {_from_to(comparison)}", [change], columns)

    # Each row writes its figures in its own measure's way.
    return replace(row(comparison.decider.gate), rows=tuple(row(change).rows[0] for change in changes))


def _endpoints_table(comparison: Comparison) -> Table:
    columns: list[Column[EndpointChange]] = [
        Column("name", "Endpoint", lambda row: row.name),
        Column("verdict", "Verdict", lambda row: row.decider.verdict, tone=lambda row: TONES[row.decider.verdict]),
        Column("baseline_p95_ms", "p95 before (ms)", lambda row: _mean(row.p95.before), partial(figure, P95)),
        Column("candidate_p95_ms", "p95 after (ms)", lambda row: _mean(row.p95.after), partial(figure, P95)),
        Column("change", "Change", lambda row: row.p95.shift.change, signed),
        Column("baseline_failed_share", "Failed before", lambda row: _mean(row.failed.before), percent),
        Column("candidate_failed_share", "Failed after", lambda row: _mean(row.failed.after), percent),
        Column("reason", "Why", why),
    ]
    return Table.of("endpoints", f"Endpoints {_from_to(comparison)}", comparison.endpoints, columns)


def _reach(change: Change) -> Interval | None:
    """What a change is held against: its interval, or with one run, the noise around no change."""
    factor = change.bound.factor
    is_bounded = change.has_one_run and change.cause in ("one_run", "beyond_bound")
    return (1 / factor - 1, factor - 1) if is_bounded and change.shift.change is not None else change.shift.interval


def _changes_plot(comparison: Comparison, words: Words) -> Iterator[Plot]:
    changes = [change for change in comparison.decider.changes if not change.measure.is_counter]
    shown = [(change, reach) for change in changes if (reach := _reach(change))]
    if not shown:
        return
    limit, has_spread = comparison.pair.smallest_change * 100, any(change.shift.interval for change, _ in shown)
    marks: list[Marks | Rule | Band] = [Band("x", -limit, limit, "too small to matter")] if has_spread else []
    marks.append(Rule("x", 0, tone="muted"))
    points: dict[ChangeVerdict, list[Datum]] = {verdict: [] for verdict in TONES}
    noise = []
    for at, (change, (low, high)) in enumerate(shown):
        share = change.shift.change or 0
        about = {"Change": sentence(movement(change)), "Verdict": change.verdict}
        start, end = min(low, _TOP) * 100, min(high, _TOP) * 100
        points[change.verdict].append(Datum(min(share, _TOP) * 100, at, label=signed(share), tip=about))
        if change.shift.interval:
            marks.append(Marks("line", [Datum(start, at), Datum(end, at)], TONES[change.verdict]))
        else:
            noise.append(Datum(end, at, start))
    marks += [Marks("cells", noise, "muted", "noise between two runs", shade=HEAT[-1])] if noise else []
    marks += [Marks("points", data, TONES[verdict], verdict) for verdict, data in points.items() if data]
    x_title = f"Change (%), with its {_INTERVAL}" if has_spread else "Change (%)"
    if any(max(change.shift.change or 0, *reach) > _TOP for change, reach in shown):
        x_title += f", cut at {signed(_TOP)}"
    names = [sentence(name_of(change.measure)) for change, _ in shown]
    panel = Panel(Axis(x_title), Axis(names=names), marks, _height_px(names))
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
    moves = [endpoints_that_got("worse", comparison), endpoints_that_got("better", comparison)]
    title = "; ".join(filter(None, moves)) or "No endpoint clearly changed"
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
    """The gate's measure in every run that was used. Every side is shown where there is only one load."""
    gate = comparison.decider.gate
    sides = comparison.pair.sides if where(comparison) or len(comparison.sides) == 2 else comparison.sides
    name, scale = _heading(gate.measure, sides[0]), 1
    if gate.measure.kind == "share":
        name, scale = f"{name} (%)", 100
    points = []
    for at, side in enumerate(sides):
        values = {run: value for run in side.used if (value := run.value(gate.measure)) is not None}
        for order, (run, value) in enumerate(values.items()):
            beside = 0.3 * ((order + 0.5) / len(values) - 0.5)
            about = tip(run, {"Side": side.label, name: scale * value})
            points.append((run, Datum(at + beside, scale * value, tip=about)))
    if len(points) > 2:  # two points say no more than the headline
        panel = Panel(Axis(names=[side.label for side in sides]), Axis(name), list(by_verdict(points)))
        title = sentence(movement(gate)) + where(comparison)
        yield Plot("runs", title, f"{name} in each run, by side. {title}.", [panel])
