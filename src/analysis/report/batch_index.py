"""A batch's index page: each session's verdict, and the sessions' trends."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from analysis.answers.history.figures import History, history_of
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.theme import Tone
from analysis.errors import InputError
from analysis.formulas.dated_names import FEWEST_NIGHTS, by_name
from analysis.measures.stacking import stacked
from analysis.phrases import counted, listed, number, percent, span
from analysis.report.batch import Entry
from analysis.report.batch_stamp import Summary, fingerprint
from analysis.report.folder import kept_notices
from analysis.report.shelf import INDEX_FOLDER, PAGE, index_home, ledger_of, page_of
from analysis.resources import REPORT_MARKER
from analysis.sections.history import words as history_words
from analysis.sections.history.exhibits import present
from analysis.sections.history.saved import read_saved
from analysis.store.atomic import locked, replacing

_ENTRIES = "entries.json"
VERDICTS: Mapping[str, tuple[str, Tone]] = {
    "pass": ("pass", "valid"),
    "fail": ("fail", "invalid"),
    "unknown": ("cannot tell", "unknown"),
    "ladder": ("ladder", "main"),
}


def write_index(entries: Sequence[Entry], out: Path) -> Path:
    """Add these sessions to `out/index.html`, and return its path.

    `out` may lie inside a session, so it is marked as no evidence. That marker is a folder, and `publish` writes only
    where a file marks. Where `out` holds more than reports, it is not ours to mark, and the page goes a level down.
    """
    with locked(out):
        home = index_home(out) or (out if _holds_only_reports(out) else out / INDEX_FOLDER)
        latest = {entry.name: entry for entry in (*_still_there(_listed_in(home) or (), out), *entries)}
        entries = _in_order(list(latest.values()))
        rows = [(entry.name, entry.summary, entry.failures, entry.session) for entry in entries]
        pages = {entry.name: page_of(out / entry.name).name for entry in entries}
        (home / REPORT_MARKER).mkdir(parents=True, exist_ok=True)
        with replacing(home / REPORT_MARKER / _ENTRIES) as partial:
            partial.write_text(json.dumps(rows), encoding="utf-8")
        ledger, inputs = ledger_of(home), fingerprint([rows, pages])
        if ledger.made_from() != inputs:
            ledger.write({PAGE: _page(entries, _history(entries, out), "" if home == out else "../", pages)}, inputs)
        return ledger.path_of(PAGE)


def follow(entry: Entry, out: Path) -> list[str]:
    """Bring the index, if there is one, up to date with this report. Returns what the user should be told."""
    if not (home := index_home(out)):
        return []
    if _listed_in(home) is None:
        return [f"{page_of(home)} may be out of date. Report on the whole batch again."]
    return notices_about(write_index([entry], out))


def notices_about(page: Path) -> list[str]:
    return [] if page.name == PAGE else kept_notices({str(page.with_name(PAGE)): str(page)})


def tally(entries: Sequence[Entry]) -> str:
    """`4 sessions: 2 passed, 1 failed and 1 got no report.`"""
    counts = Counter(entry.summary and entry.summary.outcome for entry in entries)
    outcomes = {
        "pass": "passed",
        "fail": "failed",
        "ladder": "measured a capacity",
        "unknown": "could not be judged",
        None: "got no report",
    }
    parts = (f"{counts[verdict]} {outcome}" for verdict, outcome in outcomes.items() if counts[verdict])
    return f"{counted(len(entries), 'session')}: {listed(parts)}."


def _listed_in(home: Path) -> list[Entry] | None:
    """The index's sessions. None if its list is missing or damaged."""
    try:
        rows = json.loads((home / REPORT_MARKER / _ENTRIES).read_bytes())
        return [
            Entry(name, summary and Summary(*summary), tuple(failures), session="".join(session))
            for name, summary, failures, *session in rows
        ]
    except (OSError, ValueError, TypeError):
        return None


def _still_there(entries: Iterable[Entry], out: Path) -> Iterator[Entry]:
    """A session stays listed while its report is there. One that got none stays while its own folder is."""
    for entry in entries:
        has_report = (out / entry.name / REPORT_MARKER).is_file()
        if has_report or (not entry.summary and entry.session and (out / entry.session).is_dir()):
            yield entry


def _holds_only_reports(out: Path) -> bool:
    """A README may say what the folder is for, as in a clone. It is never evidence."""
    others = (path for path in out.iterdir() if not path.name.startswith(".") and path.name != "README.md")
    return all((path / REPORT_MARKER).is_file() for path in others)


def _in_order(entries: Sequence[Entry]) -> list[Entry]:
    """By the clock where every session has one, else by dates or builds in names. Those with no report come last."""
    starts_s = {entry.name: entry.summary.started_s for entry in entries if entry.summary}
    by_clock = all(starts_s.values())
    entries = by_name(entries, lambda entry: entry.name)
    return sorted(entries, key=lambda entry: (not entry.summary, by_clock * (starts_s.get(entry.name) or 0)))


def _history(entries: Sequence[Entry], out: Path) -> History:
    """From the reports' own results. One that was since deleted or damaged is left out."""
    sources = []
    for entry in entries:
        with suppress(InputError):
            sources += [read_saved(out / entry.name / "result.json")] if entry.summary else []
    return history_of(stacked(sources)) if len(sources) >= FEWEST_NIGHTS else History()


def _page(entries: Sequence[Entry], history: History, up: str, pages: Mapping[str, str]) -> bytes:
    from analysis.report.imports import import_jsonschema

    import_jsonschema()
    from analysis.drawing.interactive import chart, portable
    from analysis.report import cells, page

    summaries = {entry.name: entry.summary for entry in entries if entry.summary}
    panels = list(_panels(summaries)) if len(summaries) > 1 else []
    alt = "Each session's highest p95, highest share of failed requests and mean hold time."
    plot = Plot("trends", "From session to session", alt, panels)
    words = history_words.tell(history) if history.is_long_enough else None
    if words and (proof := present(history, words).proof):
        plot = replace(proof, name="trends")
    return page.render(
        "batch.html",
        entries=entries,
        tally=tally(entries),
        history=words and words.told,
        up=up,
        pages=pages,
        verdicts=VERDICTS,
        spec=portable(chart(plot).to_dict()) if panels else None,
        span=span,
        percent=percent,
        day=lambda time_s: datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%d %H:%M"),
        without_paths=cells.without_paths,
        version=version("loadbook"),
    ).encode()


def _panels(summaries: Mapping[str, Summary]) -> Iterator[Panel]:
    figures: dict[str, list[float | None]] = {
        "Highest p95 (ms)": [max(summary.p95s_ms, default=None) for summary in summaries.values()],
        "Most failed (%)": [
            100 * max(summary.failed_shares) if summary.failed_shares else None for summary in summaries.values()
        ],
        "Hold time (ms)": [summary.hold_ms for summary in summaries.values()],
    }
    for title, values in figures.items():
        points = [
            (summary.outcome, Datum(at, value, tip={"Session": name, title: number(value)}))
            for at, ((name, summary), value) in enumerate(zip(summaries.items(), values, strict=True))
            if value is not None
        ]
        marks: list[Marks] = []
        for verdict, (word, tone) in VERDICTS.items():
            marks += [Marks("points", own, tone, word)] if (own := [p for v, p in points if v == verdict]) else []
        if points:
            yield Panel(Axis(names=list(summaries)), Axis(title), marks, 130)
