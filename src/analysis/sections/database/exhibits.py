"""The database's chart and tables."""

from collections.abc import Sequence

from analysis.answers.database.figures import Costliest, DatabaseResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.database import RunDatabase
from analysis.measures.statements import Statement
from analysis.phrases import number, percent, sentence
from analysis.sections.database.words import DOING, nickname, sql
from analysis.sections.run_marks import RUN, VERDICT, measure
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("database",), tables=("database", "database-statements"))

_MOST_BARS, _MOST_ROWS = 6, 10


def present(database: DatabaseResult, words: Words) -> Exhibits:
    """What did the database do, and where did its time go? Its tables are "database" and "database-statements"."""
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
    work = Table.of("database", f"{database.engine.name}'s work between its two readings", counted, columns)
    plot = _costliest(database.costliest) if database.costliest else _waits(database, words)
    return Exhibits([plot] if plot else [], [work, _statements(database.runs)])


def _costliest(costliest: Costliest) -> Plot:
    shown = costliest.statements[:_MOST_BARS]
    marks = []
    for row, statement in enumerate(shown):
        if (share := statement.time_share) is not None:
            tip = {"Statement": sql(statement, 300), "Calls": number(statement.calls)}
            strip = Datum(100 * share, row, label=percent(share), tip=tip | {"Mean (ms)": number(statement.mean_ms)})
            marks.append(Marks("strips", [strip], "muted" if row else "main"))
    x = Axis("Share of statement time, lock waits included (%)", limits=(0, 115))
    panel = Panel(x, Axis(names=[nickname(statement) for statement in shown]), marks, 26 * len(shown) + 10)
    title = f"Run {costliest.run}: “{nickname(shown[0])}” took {percent(costliest.share)} of statement time"
    return Plot("database", title, f"{title}: {sql(shown[0], 100)}.", [panel], sql(shown[0], 160))


def _waits(database: DatabaseResult, words: Words) -> Plot | None:
    # Threads that wait for a row lock would be drawn as executing.
    if not (top := database.commonest_wait) or database.hidden_locks:
        return None
    marks = []
    for row, wait in enumerate(DOING):
        seen = database.waits[wait]
        marks.append(Marks("strips", [Datum(seen, row, label=number(seen))], "main" if wait == top.wait else "muted"))
    threads = f"{database.engine.terms.thread}s"
    x = Axis(f"{sentence(threads)} seen at work", limits=(0, 1.15 * top.seen))
    title = f"{database.engine.name}'s {threads} were most often seen {DOING[top.wait]}"
    return Plot("database", title, f"{title}. {words.answer}", [Panel(x, Axis(names=list(DOING)), marks, 90)])


def _statements(runs: Sequence[RunDatabase]) -> Table:
    rows = [(run.id, statement) for run in runs for statement in (run.statements or ())[:_MOST_ROWS]]
    columns: list[Column[tuple[str, Statement]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("text", "Statement", lambda row: sql(row[1], 300)),
        Column("calls", "Calls", lambda row: row[1].calls),
        Column("mean_ms", "Mean (ms)", lambda row: row[1].mean_ms, decimals(2)),
        Column("time_share", "Share of time", lambda row: row[1].time_share, "{:.1%}".format),
    ]
    return Table.of("database-statements", "Each run's costliest statements", rows, columns)
