"""What the database's figures say, in sentences."""

import re
from collections.abc import Iterator

from analysis.answers.database.binlogs import KeptLog
from analysis.answers.database.figures import NOTABLE_SHARE, Costliest, DatabaseResult
from analysis.finding import Finding, about
from analysis.measures.statements import Statement
from analysis.noun import Noun
from analysis.phrases import counted, duration, duration_span, number, percent, runs_named, sentence, size, span
from analysis.readers.databases.engine import Wait, WriteLog
from analysis.sections.words import Words

DOING: dict[Wait, str] = {"commit": "waiting for commit", "lock": "waiting for a lock", "executing": "executing"}


def tell(database: DatabaseResult) -> Words:
    """The database's rate of work, its commonest wait and its costliest statement."""
    engine, findings = database.engine, tuple(_findings(database))
    work, sentences = _work(database), [*_waits(database)]
    if database.costliest:
        sentences.append(_costliest(database.costliest, database.unit))
    if not (work or sentences):
        answer = "was not measured" if not database.speaking else "cannot be told from these readings"
        return Words(
            known=bool(database.speaking),
            title="The database's work is unknown",
            answer=f"The database's work {answer}.",
            todo=f"{engine.collect}.",
            missing="the database's statistics",
            findings=findings,
        )
    runs = f"The figures are those of {runs_named((run.id for run in database.speaking), 4)}."
    return Words(
        known=True,
        title=work or f"Where {engine.name} spent its time",
        answer=" ".join(sentences) or runs,
        notes=(*([runs] if sentences else []), *_notes(database)),
        findings=findings,
    )


def kept_for(expiry_s: float) -> str:
    return f"are kept for {duration(expiry_s)}" if expiry_s else "never expire"


def sql(statement: Statement, longest: int) -> str:
    """Its text without the quotes and spaces that a digest adds, and with its middle cut if it is longer than this."""
    text = statement.text.replace("`", "").replace(" ,", ",").replace(" . ", ".").replace("( ", "(").replace(" )", ")")
    # A long list of columns says less than the table after it.
    if len(text) > longest:
        text = re.sub(r"(?i)^(select) .{20,}? (from )", r"\1 … \2", text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def nickname(statement: Statement) -> str:
    """Its first word and first table, as in `SELECT reviews`, for where the text has no room."""
    text = sql(statement, 2000).replace('"', "")
    table = re.search(r"(?i)\b(?:from|into|^update) (?:\w+\.)?(\w+)", text)
    return f"{text.split()[0].upper()} {table[1]}" if table else sql(statement, 22)


def _costliest(costliest: Costliest, unit: Noun) -> str:
    run, (top, *_), share, ms_per_order, lighter = costliest
    whole = f"the {number(ms_per_order)} ms that {unit.one} spent in statements" if ms_per_order else "statement time"
    against = f", against {number(lighter[1].mean_ms)} ms in run {lighter[0]}" if lighter else ""
    return (
        f"In run {run}, “{sql(top, 100)}” took {percent(share)} of {whole}: "
        f"{counted(top.calls, 'call')} of {number(top.mean_ms)} ms on average{against}."
    )


def _work(database: DatabaseResult) -> str:
    if not (work := database.work):
        return ""
    did = f"{database.engine.name} {'made' if work.kind == 'commits' else 'ran'}"
    if work.per_s:
        return f"{did} {span(work.per_s)} {work.kind} a second"
    return f"{did} {span(work.per_order, 2)} {work.kind} for each {database.unit}"


def _waits(database: DatabaseResult) -> Iterator[str]:
    terms = database.engine.terms
    if locks := database.hidden_locks:
        yield f"Waits for row locks were {percent(locks.share)} of the database's time in run {locks.run}."
    elif waits := database.waits:
        wait, detail = waits.commonest, ""
        if waits.busiest_schema:
            name, own = waits.busiest_schema
            detail = f" ({own[wait]} of {own.total()} in the {terms.schema} {name})"
        were = f"{waits.seen[wait]} {'was' if waits.seen[wait] == 1 else 'were'} {DOING[wait]}"
        yield f"Of {counted(waits.seen.total(), terms.thread)} seen at work, {were}{detail}."


def _notes(database: DatabaseResult) -> Iterator[str]:
    engine = database.engine
    if database.waits and database.waits.commonest == "commit":
        yield "Commit waits dominate healthy runs too, so by themselves they explain nothing."
    if written := database.recycled_bytes_per_order:
        yield (
            f"The server wrote {span(written)} bytes of {engine.write_log.short_name} for each {database.unit}, "
            "over all its databases."
        )
    if engine.terms.commits and database.work and database.work.kind == "commits":
        yield engine.terms.commits
    if read_early := [run.id for run in database.speaking if run.may_lag]:
        yield (
            f"Commits may be too few in {runs_named(read_early)}: {engine.terms.status} can lag by "
            f"{duration(engine.lag_s)}, and was read sooner than that after the load."
        )
    if database.waited_s and database.work and database.work.per_s:
        yield (
            f"The closing readings came {duration_span(list(map(round, database.waited_s)))} after the load, so the "
            f"rates a second are below the load's own. Figures for each {database.unit} are not."
        )


def _findings(database: DatabaseResult) -> Iterator[Finding]:
    engine, terms = database.engine, database.engine.terms
    for kind, what, setting in (
        ("buffer_pool_waits", "a free page in the buffer pool", terms.buffer_pool),
        ("log_waits", "room in the log buffer", terms.log_buffer),
    ):
        if times := {run.id: getattr(run, kind) for run in database.runs if getattr(run, kind)}:
            fact = f"{terms.storage} waited {counted(sum(times.values()), 'time')} for {what} in {runs_named(times)}."
            sources = (source for run in database.runs if run.id in times for source in run.sources)
            yield about(list(times), kind, "warning", fact, sources, f"Try a larger {setting}.")
    if locked := database.held_up_by_locks:
        threads = f"{percent(NOTABLE_SHARE)} of the {terms.thread}s seen in {runs_named(locked)}"
        todo = f"Find what holds it, in {terms.lock_tables}."
        yield about(locked, "lock_waits", "warning", f"Over {threads} were waiting for a lock.", todo=todo)
    for run in database.runs:
        if (gap := run.gaps["*"]).state == "void":
            void = f"{engine.name}'s counters are void in run {run.id}: {gap.reason}."
            yield Finding("status_void", "info", void, run.id, gap.sources, "Repeat the run if you need them.")
    for run in database.runs:
        if (lost := run.gaps.get("statements")) and lost.state == "void" != run.gaps["*"].state:
            void = f"The statements' times are void in run {run.id}: {lost.reason}."
            yield Finding("statements_void", "info", void, run.id, lost.sources)
        if run.statements_lack:
            fact = f"The time that run {run.id} spent in statements is unknown: {run.statements_lack}."
            yield Finding("statements_unknown", "warning", fact, run.id, todo=terms.list_whole)
    if database.kept_log:
        yield _about_the_log(engine.write_log, database.kept_log)


def _about_the_log(log: WriteLog, kept: KeptLog) -> Finding:
    state = "are on" if kept.surely_on else f"may be on ({log.switch} was not saved)"
    if kept.expiry_s is not None:
        outcome = "some may be purged" if kept.purged else "none is purged"
        state += f" and {kept_for(kept.expiry_s)}; {outcome} within a session"
    rotation = ""
    if kept.rotation_bytes:
        rotated = "so they rotated" if kept.written_bytes >= kept.rotation_bytes else "too little to fill one"
        against = f", and this session wrote {size(kept.written_bytes)}, {rotated}" if kept.written_bytes else ""
        if kept.never_rotates:
            against = ", which is more than the volume holds, so no file is ever closed"
        rotation = f" They rotate at {size(kept.rotation_bytes)}{against}."
    seen = f" (this session ran {number(kept.deletes_between_runs)})" if kept.deletes_between_runs else ""
    fact = (
        f"{sentence(log.name)}s {state}.{rotation} A DELETE between runs writes more of them and frees nothing{seen}."
    )
    todo = f"Use TRUNCATE and {log.purge}, or budget for them."
    return about([], "binlogs_kept", "warning" if kept.filled_the_disk else "info", fact, kept.sources, todo=todo)
