"""The database chapter's charts and tables."""

from collections.abc import Iterator, Sequence

from analysis.answers.database.figures import Costliest, DatabaseResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.drawing.theme import Tone
from analysis.measures.database import RunDatabase
from analysis.measures.statements import Statement
from analysis.phrases import number, percent, sentence
from analysis.readers.databases.engine import Terms
from analysis.sections.database.words import DOING, costliest_title, nickname, sql
from analysis.sections.run_marks import RUN, VERDICT, by_verdict, measure, tip
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(
    charts=("database", "database-statements"), tables=("database", "database-statements", "database-threads")
)

_TONES: dict[str, Tone] = {"commit": "main", "lock": "warning", "executing": "muted"}
_MOST_BARS, _MOST_ROWS = 6, 10


def present(database: DatabaseResult, words: Words) -> Exhibits:
    """What did the database do, and where did its threads wait?

    Its charts are "database" and "database-statements", and its tables those and "database-threads".
    """
    runs, name = [run for run in database.runs if run.measured], database.engine.name
    columns = [
        RUN,
        VERDICT,
        measure("interval_s", "Interval (s)"),
        measure("commits_per_s", "Commits (/s)", decimals(1)),
        measure("commits_per_order", f"Commits per {database.unit}", decimals(2)),
        measure("statements_per_order", f"Statements per {database.unit}", decimals(2)),
        measure("fsyncs_per_order", f"Fsyncs per {database.unit}", decimals(2)),
        measure("row_lock_waits", "Row-lock waits"),
        measure("row_lock_wait_ms", "Mean lock wait (ms)", decimals(2)),
        measure("buffer_pool_waits", "Buffer-pool waits"),
        measure("log_waits", "Log waits"),
    ]
    counted = [run for run in database.runs if run.sources or run.gaps["*"].state != "absent"]
    work = Table.of("database", f"{name}'s work between its two readings", counted, columns)
    terms = database.engine.terms
    # Threads that wait for a row lock would be drawn as executing.
    seen = "" if database.hidden_locks else f"{sentence(terms.thread)}s seen at work"
    panels = list(_panels(runs, seen) if len(runs) > 1 else _lone_run(runs[0], seen))
    alt = f"{name}'s rate of work, and where its {terms.thread}s were seen waiting. {words.answer}"
    plots = [Plot("database", words.title, alt, panels)] if panels else []
    if database.costliest:
        plots.append(_costliest(database.costliest))
    return Exhibits(plots, [work, _threads(runs, terms), _statements(runs)])


def _costliest(costliest: Costliest) -> Plot:
    shown = costliest.statements[:_MOST_BARS]
    strips = [
        Datum(
            100 * one.time_share,
            at,
            label=percent(one.time_share) if one.time_share >= 0.05 else "",
            tip={"Statement": sql(one, 300), "Calls": number(one.calls), "Mean (ms)": number(one.mean_ms)},
        )
        for at, one in enumerate(shown)
        if one.time_share is not None
    ]
    x = Axis("Share of statement time, lock waits included (%)", limits=(0, 115))
    y = Axis(names=[nickname(one) for one in shown])
    title = costliest_title(costliest)
    panel = Panel(x, y, [Marks("strips", strips)], 26 * len(shown) + 10)
    return Plot("database-statements", title, f"{title}: {sql(shown[0], 100)}.", [panel], sql(shown[0], 160))


def _statements(runs: Sequence[RunDatabase]) -> Table:
    rows = [(run.id, one) for run in runs for one in (run.statements or ())[:_MOST_ROWS]]
    columns: list[Column[tuple[str, Statement]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("text", "Statement", lambda row: sql(row[1], 300)),
        Column("calls", "Calls", lambda row: row[1].calls),
        Column("mean_ms", "Mean (ms)", lambda row: row[1].mean_ms, decimals(2)),
        Column("time_share", "Share of time", lambda row: row[1].time_share, "{:.1%}".format),
    ]
    return Table.of("database-statements", "Each run's costliest statements", rows, columns)


def _panels(runs: Sequence[RunDatabase], seen: str) -> Iterator[Panel]:
    x = Axis(names=[run.id for run in runs])
    noun = "commits" if any(run.commits_per_s for run in runs) else "statements"
    rates = [
        (run, Datum(at, per_s, tip=tip(run, {f"{noun.capitalize()} a second": per_s, "Interval (s)": run.interval_s})))
        for at, run in enumerate(runs)
        if (per_s := getattr(run, f"{noun}_per_s")) is not None
    ]
    if rates:
        yield Panel(x, Axis(f"{noun.capitalize()} a second"), by_verdict(rates), 130)
    if seen and any(sum(run.waits.values()) for run in runs if run.waits):
        yield Panel(x, Axis(seen), list(_stacked(runs)), 150)


def _stacked(runs: Sequence[RunDatabase]) -> Iterator[Marks]:
    below = [0] * len(runs)
    for wait, doing in DOING.items():
        bars = []
        for at, run in enumerate(runs):
            if run.waits and (seen := run.waits[wait]):
                bars.append(Datum(at, below[at] + seen, below[at], tip=tip(run, {doing.capitalize(): seen})))
                below[at] += seen
        yield Marks("bars", bars, _TONES[wait], doing)


def _lone_run(run: RunDatabase, seen: str) -> Iterator[Panel]:
    """One run's rate is a number, not a chart."""
    if seen and run.waits and any(run.waits.values()):
        strips = [
            Marks("strips", [Datum(run.waits[wait], at, tip=tip(run, {doing: run.waits[wait]}))], _TONES[wait])
            for at, (wait, doing) in enumerate(DOING.items())
        ]
        yield Panel(Axis(f"{seen} in run {run.id}"), Axis(names=list(DOING)), strips, 90)


def _threads(runs: Sequence[RunDatabase], terms: Terms) -> Table:
    plural = f"{sentence(terms.thread)}s"
    rows = [
        (run.id, schema or "(none)", state or "(none)", threads)
        for run in runs
        for schema, states in (run.states or {}).items()
        for state, threads in states.items()
    ]
    columns: list[Column[tuple[str, str, str, int]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("schema", sentence(terms.schema), lambda row: row[1]),
        Column("state", "State", lambda row: row[2]),
        Column("threads", f"{plural} seen", lambda row: row[3]),
    ]
    return Table.of("database-threads", f"{plural} at work, summed over each run's samples", rows, columns)
