"""The database's chart and tables."""

from collections.abc import Sequence

from analysis.answers.database.figures import Costliest, DatabaseResult
from analysis.drawing.layouts import Bar, named_bars
from analysis.drawing.plot import Axis, Plot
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
    shown, bars = costliest.statements[:_MOST_BARS], list[Bar]()
    for statement in shown:
        if (share := statement.time_share) is not None:
            tip = {"Statement": sql(statement, 300), "Calls": number(statement.calls)}
            tip["Mean (ms)"] = number(statement.mean_ms)
            bars.append(Bar(nickname(statement), 100 * share, percent(share), None, "muted" if bars else "main", tip))
    panel = named_bars(Axis("Share of statement time, lock waits included (%)", limits=(0, 115)), bars)
    title = f"Run {costliest.run}: “{nickname(shown[0])}” took {percent(costliest.share)} of statement time"
    return Plot("database", title, f"{title}: {sql(shown[0], 100)}.", [panel], sql(shown[0], 160))


def _waits(database: DatabaseResult, words: Words) -> Plot | None:
    # Threads that wait for a row lock would be drawn as executing.
    if not (waits := database.waits) or database.hidden_locks:
        return None
    bars = [
        Bar(wait, waits.seen[wait], number(waits.seen[wait]), tone="main" if wait == waits.commonest else "muted")
        for wait in DOING
    ]
    threads = f"{database.engine.terms.thread}s"
    title = f"{database.engine.name}'s {threads} were most often seen {DOING[waits.commonest]}"
    panel = named_bars(Axis(f"{sentence(threads)} seen at work"), bars)
    return Plot("database", title, f"{title}. {words.answer}", [panel])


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
