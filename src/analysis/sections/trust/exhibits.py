"""The session as one timeline, and what happened in it."""

from collections.abc import Sequence

from analysis.answers.trust.figures import LawTally, TrustResult
from analysis.answers.trust.timeline import Mark, Span
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table
from analysis.drawing.theme import Tone
from analysis.phrases import clock, duration, listed, sentence
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("trust",), tables=("trust", "trust-agreement"))

_EVENTS: dict[str, tuple[str, Tone]] = {
    "restart": ("restart", "invalid"),
    "disk_full": ("disk full", "invalid"),
    "fault": ("fault", "unknown"),
    "deviation": ("deviation", "warning"),
}
_ROW_PX, _MOST_PX = 20, 420
_MINUTES_FROM_S, _HOURS_FROM_S = 300, 36_000


def present(trust: TrustResult, words: Words) -> Exhibits:
    """Can the measurement be believed? The chart is the session's timeline, and the table its events."""
    alt = f"The session's runs, drains, gaps and events on one clock. {words.answer}"
    columns: list[Column[Mark]] = [
        Column("time", "When", lambda mark: clock(mark.time_s)),
        Column("kind", "Event", lambda mark: _EVENTS[mark.kind][0]),
        Column("note", "What happened", lambda mark: sentence(mark.label)),
    ]
    table = Table.of("trust", "Faults and recorded deviations", trust.marks, columns)
    plots = [Plot("trust", "The session on one clock", alt, [_timeline(trust)])] if trust.spans else []
    tables = [table, _agreement(trust.laws)]
    return Exhibits(plots, tables) if trust.marks or trust.silent_gaps else Exhibits([], tables, on_request=plots)


def _agreement(laws: Sequence[LawTally]) -> Table:
    def outcome(law: LawTally) -> str:
        return "disagrees" if law.broken else "passed" if law.held else "could not run"

    def detail(law: LawTally) -> str:
        told = {"Broken in": law.broken, "Not checked in": law.untested if law.held or law.broken else []}
        return ". ".join(f"{what} {listed(runs, 4)}" for what, runs in told.items() if runs) or (
            "" if law.held else f"Needs {law.needs[0].lower()}{law.needs[1:]}"
        )

    tones = {"disagrees": "warning", "passed": "valid", "could not run": ""}
    columns: list[Column[LawTally]] = [
        Column("check", "Check", lambda law: law.statement),
        Column("outcome", "Outcome", outcome, tone=lambda law: tones[outcome(law)]),
        Column("runs_passed", "Runs passed", lambda law: len(law.held)),
        Column("detail", "Detail", detail),
    ]
    ordered = sorted(laws, key=lambda law: list(tones).index(outcome(law)))
    return Table.of("trust-agreement", "The sources, held against each other", ordered, columns)


def _timeline(trust: TrustResult) -> Panel:
    spans, marks = trust.spans, trust.marks
    rows = {run: at + bool(marks) for at, run in enumerate(dict.fromkeys(span.run for span in spans))}
    first_s, last_s = min(span.start_s for span in spans), max(span.end_s for span in spans)
    length_s = last_s - first_s
    unit, per_s = ("Seconds", 1) if length_s < _MINUTES_FROM_S else ("Minutes", 60)
    if length_s >= _HOURS_FROM_S:
        unit, per_s = "Hours", 3600

    def at(time_s: float) -> float:
        return (time_s - first_s) / per_s

    def strips(*kinds: str) -> list[Datum]:
        chosen = (span for span in spans if span.kind in kinds)
        return [Datum(at(span.end_s), rows[span.run], at(span.start_s), tip=_tip(span)) for span in chosen]

    drawn: list[Marks | Band] = [
        *(Band("x", at(gap.start_s), at(gap.end_s), "silent gap", "warning") for gap in trust.silent_gaps),
        Marks("strips", strips("setup", "drain"), "muted", "setup or drain", hollow=True),
        Marks("strips", strips("load"), "muted", "load"),
    ]
    # An event from another day would squeeze the session into a corner. The table has it.
    near = [mark for mark in marks if first_s - length_s <= mark.time_s <= last_s + length_s]
    for kind, (name, tone) in _EVENTS.items():
        events = [Datum(at(mark.time_s), 0, tip={clock(mark.time_s): mark.label}) for mark in near if mark.kind == kind]
        drawn.append(Marks("points", events, tone, name))
    names = [*(["events"] if marks else []), *rows]
    height_px = min(_MOST_PX, _ROW_PX * len(names) + 20)
    return Panel(Axis(f"{unit} from {clock(first_s)}"), Axis(names=names), drawn, height_px)


def _tip(span: Span) -> dict[str, str]:
    return {"Run": span.run, span.kind.capitalize(): f"{duration(span.length_s)} from {clock(span.start_s)}"}
