"""What the database's figures say, in sentences."""

import re
from collections import Counter
from collections.abc import Iterator

from analysis.advised import Advised
from analysis.answers.database.binlogs import KeptLog
from analysis.answers.database.figures import NOTABLE_SHARE, Costliest, DatabaseResult
from analysis.finding import Finding, about
from analysis.measures.statements import Statement
from analysis.noun import Noun
from analysis.phrases import counted, duration, duration_span, listed, number, percent, runs_named, sentence, size, span
from analysis.readers.databases.engine import Retention, Wait, WriteLog
from analysis.sections.words import Words

DOING: dict[Wait, str] = {"commit": "waiting for commit", "lock": "waiting for a lock", "executing": "executing"}
_MIX = {
    "too_few": "That is too few to compare: sample the {} more often",
    "differs": "The mix differs: look first at the wait that grew in the invalid runs",
    "alike": "The mix is alike, so it does not explain the invalid runs",
}


def tell(database: DatabaseResult) -> Words:
    """The answer, notes and findings."""
    title, answer = _answer(database)
    return Words(
        known=bool(database.speaking),
        title=f"{title} in the warm runs" if database.only_warm else title,
        answer=answer,
        notes=tuple(_notes(database)),
        findings=tuple(_findings(database)),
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


def costliest_title(costliest: Costliest) -> str:
    return (
        f"Run {costliest.run}: “{nickname(costliest.statements[0])}” took {percent(costliest.share)} of statement time"
    )


def _costliest(costliest: Costliest, unit: Noun) -> str:
    run, (top, *_), share, ms_per_order, lighter = costliest
    whole = f"the {number(ms_per_order)} ms that {unit.one} spent in statements" if ms_per_order else "statement time"
    against = f", against {number(lighter[1].mean_ms)} ms in run {lighter[0]}" if lighter else ""
    return (
        f"In run {run}, “{sql(top, 100)}” took {percent(share)} of {whole}: "
        f"{counted(top.calls, 'call')} of {number(top.mean_ms)} ms on average{against}."
    )


def _answer(database: DatabaseResult) -> tuple[str, str]:
    name, collect, runs = database.engine.name, database.engine.collect, database.speaking
    if not runs:
        return "The database's work is unknown", Advised("The database's work was not measured.", f"{collect}.")
    named = runs_named((run.id for run in runs), 4)
    told, costliest = list(_claims(database)), database.costliest
    if costliest and not told:
        return costliest_title(costliest), _costliest(costliest, database.unit)
    if not told:
        return f"{name}'s work by run", Advised(
            f"The readings of {named} give no rate of commits or statements.", f"{collect}."
        )
    headline, _ = told[0 if len(runs) > 1 else -1]  # of one run, only the waits are drawn
    answer = f"In {named}, {'; '.join(claim + detail for claim, detail in told)}."
    return sentence(headline), f"{answer} {_costliest(costliest, database.unit)}" if costliest else answer


def _claims(database: DatabaseResult) -> Iterator[tuple[str, str]]:
    """The work and the commonest wait, each as a claim and a detail that a title leaves out."""
    if work := database.work:
        did = f"{database.engine.name} {'made' if work.kind == 'commits' else 'ran'}"
        if work.per_s:
            detail = f", {span(work.per_order, 2)} for each {database.unit}" if work.per_order else ""
            yield f"{did} {span(work.per_s)} {work.kind} a second", detail
        else:
            yield f"{did} {span(work.per_order, 2)} {work.kind} for each {database.unit}", ""
    terms = database.engine.terms
    if locks := database.hidden_locks:
        yield f"waits for row locks were {percent(locks.share)} of the database's time in run {locks.run}", ""
    elif top := database.commonest_wait:
        detail = " ({2} of {3} in the {0} {1})".format(terms.schema, *top.schema) if top.schema else ""
        were = "was" if top.seen == 1 else "were"
        yield f"{top.seen} of {counted(top.threads, terms.thread)} seen at work {were} {DOING[top.wait]}", detail
    elif any(run.waits for run in database.speaking):
        yield f"no {terms.thread_sample} shows a {terms.thread} at work", ""


def _notes(database: DatabaseResult) -> Iterator[str]:
    mix, engine, thread = database.wait_mix, database.engine, database.engine.terms.thread
    if database.hidden_locks:
        yield f"{engine.name} lists a {thread} that waits for a row lock as executing."
    elif mix and mix.outcome == "one_sided":
        yield (
            f"No {'invalid' if mix.valid else 'valid'} warm run has {thread}s at work on record, so these waits "
            "explain no verdict: commit waits dominate healthy runs too."
        )
    elif mix:
        outcome = _MIX[mix.outcome].format(engine.terms.thread_sample)
        valid_mix, invalid_mix = _mix(mix.valid, thread), _mix(mix.invalid, thread)
        yield f"Valid warm runs show {valid_mix}, and invalid ones {invalid_mix}. {outcome}."
    for kind, (valid, invalid) in database.per_order.items():
        one = sentence(database.unit.one)
        yield f"{one} took {number(valid)} {kind} in valid warm runs, and {number(invalid)} in invalid ones."
    if database.row_locks:
        times, means_ms = zip(*database.row_locks.values(), strict=True)
        yield (
            f"In {runs_named(database.row_locks)}, statements waited {span(times)} times for a row lock, "
            f"{span(means_ms)} ms on average."
        )
    if written := database.recycled_bytes_per_order:
        yield (
            f"The server wrote {span(written)} bytes of {engine.write_log.short_name} for each {database.unit}, "
            "over all its databases."
        )
    yield from _about_the_counters(database)


def _about_the_counters(database: DatabaseResult) -> Iterator[str]:
    engine = database.engine
    if engine.terms.commits and database.work and database.work.kind == "commits":
        yield engine.terms.commits
    if database.read_early:
        yield (
            f"Commits may be too few in {runs_named(database.read_early)}: {engine.terms.status} can lag by "
            f"{duration(engine.lag_s)}, and was read sooner than that after the load."
        )
    if database.waited_s and database.work and database.work.per_s:
        yield (
            f"The closing readings came {duration_span(list(map(round, database.waited_s)))} after the load, so the "
            f"rates a second are below the load's own. Figures for each {database.unit} are not."
        )


def _mix(waits: Counter[Wait], thread: str) -> str:
    doings = listed(f"{waits[wait]:,} {doing}" for wait, doing in DOING.items() if waits[wait])
    return f"{counted(waits.total(), thread)} ({doings})"


def _findings(database: DatabaseResult) -> Iterator[Finding]:
    engine, terms = database.engine, database.engine.terms
    for kind, times, runs in database.room_waits:
        what, setting = {
            "buffer_pool_waits": ("a free page in the buffer pool", terms.buffer_pool),
            "log_waits": ("room in the log buffer", terms.log_buffer),
        }[kind]
        ids, waited = [run.id for run in runs], f"{terms.storage} waited {counted(times, 'time')}"
        message = Advised(f"{waited} for {what} in {runs_named(ids)}.", f"Try a larger {setting}.")
        yield about(ids, kind, "warning", message, (source for run in runs for source in run.sources))
    if locked := database.held_up_by_locks:
        message = Advised(
            f"Over {percent(NOTABLE_SHARE)} of the {terms.thread}s seen in {runs_named(locked)} were waiting for a "
            "lock.",
            f"Find what holds it, in {terms.lock_tables}, before enlarging the pool.",
        )
        yield about(locked, "lock_waits", "warning", message)
    for run in database.runs:
        if (gap := run.gaps["*"]).state == "void":
            void = f"{engine.name}'s counters are void in run {run.id}: {gap.reason}."
            yield Finding("status_void", "info", Advised(void, "Repeat the run if you need them."), run.id, gap.sources)
    for run in database.runs:
        if (lost := run.gaps.get("statements")) and lost.state == "void" != run.gaps["*"].state:
            void = f"The statements' times are void in run {run.id}: {lost.reason}."
            yield Finding("statements_void", "info", void, run.id, lost.sources)
        if run.statements_lack:
            message = Advised(
                f"The time that run {run.id} spent in statements is unknown: {run.statements_lack}.", terms.list_whole
            )
            yield Finding("statements_unknown", "warning", message, run.id)
    if database.kept_log:
        yield _about_the_log(engine.write_log, database.retention, database.kept_log)


def _about_the_log(log: WriteLog, retention: Retention, kept: KeptLog) -> Finding:
    state = "are on" if kept.surely_on else f"may be on ({log.switch} was not saved)"
    if retention.expiry_s is not None:
        outcome = "some may be purged" if kept.purged else "none is purged"
        state += f" and {kept_for(retention.expiry_s)}; {outcome} within a session"
    rotation = ""
    if retention.rotation_bytes:
        rotated = "so they rotated" if kept.rotated else "too little to fill one"
        against = f", and this session wrote {size(kept.written_bytes)}, {rotated}" if kept.written_bytes else ""
        if kept.never_rotates:
            against = ", which is more than the volume holds, so no file is ever closed"
        rotation = f" They rotate at {size(retention.rotation_bytes)}{against}."
    seen = f" (this session ran {number(kept.deletes_between_runs)})" if kept.deletes_between_runs else ""
    message = Advised(
        f"{sentence(log.name)}s {state}.{rotation} A DELETE between runs writes more of them and frees nothing{seen}.",
        f"Use TRUNCATE and {log.purge}, or budget for them.",
    )
    return about([], "binlogs_kept", "warning" if kept.filled_the_disk else "info", message, kept.sources)
