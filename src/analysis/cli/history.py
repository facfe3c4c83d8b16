"""`loadbook history`: what changed from night to night, as a gate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.cli.check import EXIT_CODES
from analysis.cli.options import AsJson, ManifestFile, Settings
from analysis.cli.terminal import say, say_json, warn, wrapped
from analysis.errors import InputError
from analysis.phrases import counted

if TYPE_CHECKING:
    from analysis.answers.history.figures import History
    from analysis.sections.words import Words

_MOST_ROWS = 10


def history(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Saved result.json files, folders of them, or folders of runs."),
    ],
    as_json: AsJson = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    junit: Annotated[Path | None, typer.Option(help="Also write a JUnit XML file.")] = None,
    manifest: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Say what changed from night to night. Exits 1 while a regression stands, 3 if it cannot tell, and otherwise 0."""
    if as_json and markdown:
        raise InputError("Choose --json or --markdown.")
    from analysis.sections.headline import history_headline
    from analysis.sections.history.keys import history_object
    from analysis.sections.history.saved import read_history
    from analysis.sections.history.words import grounds, tell
    from analysis.sections.result_keys import FORMAT

    found, skipped = read_history(paths, manifest, settings or ())
    for reason in skipped:
        warn(f"loadbook: skipped {reason}")
    if junit:
        from analysis.cli.junit import write_history_junit

        write_history_junit(found, "history", junit)
    headline, words = str(history_headline(found)), tell(found)
    if as_json:
        told = {"verdict": found.verdict, "headline": headline}
        say_json({"format": FORMAT, **told, "history": history_object(found), "skipped": skipped})
    elif markdown:
        say("\n\n".join(_markdown(found, headline, grounds(found), words, skipped)))
    else:
        say("\n".join(_lines(headline, grounds(found), words)))
    raise typer.Exit(EXIT_CODES[found.verdict])


def _lines(headline: str, grounds: str, words: "Words") -> Iterator[str]:
    yield from (wrapped("", text, 0) for text in (headline, words.answer, grounds))
    yield from (wrapped("note", note) for note in words.notes)
    yield from (wrapped(finding.severity, finding.message) for finding in words.findings)
    if words.todo:
        yield wrapped("Next", words.todo)


def _markdown(found: "History", headline: str, grounds: str, words: "Words", skipped: Sequence[str]) -> Iterator[str]:
    from analysis.drawing.text import markdown
    from analysis.sections.history.exhibits import changes_table

    yield f"### {markdown(headline)}"
    yield markdown(" ".join([words.answer, grounds, *words.notes]))
    if (table := changes_table(found)).rows:
        yield replace(table, rows=table.rows[:_MOST_ROWS]).markdown().strip()
    if rest := table.rows[_MOST_ROWS:]:
        yield markdown(f"`--json` lists {counted(len(rest), 'more row')}.")
    if skipped:
        yield f"{counted(len(skipped), 'result')} could not be read. The job's log names each."
    yield from (markdown(finding.message) for finding in words.findings)
    if words.todo:
        yield markdown(words.todo)
