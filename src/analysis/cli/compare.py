"""`loadbook compare`: better or worse, as a gate."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.cli.options import AsJson, ManifestFile, Settings
from analysis.cli.terminal import COULD_NOT_TELL, FAILED, PASSED, say, say_json, warn, wrapped
from analysis.errors import InputError
from analysis.store.atomic import check_writable

if TYPE_CHECKING:
    from analysis.drawing.table import Table
    from analysis.workbook.compare import ComparisonView

_EXIT_CODES = {"better": PASSED, "no material change": PASSED, "worse": FAILED, "cannot tell": COULD_NOT_TELL}
_MOST_ROWS = 30

Sides = Annotated[
    list[str],
    typer.Argument(
        metavar="SESSION...",
        help="Folders or result files, oldest first. SESSION:GROUP takes one group of a session's runs.",
    ),
]
Groups = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="NAME",
        help="A group, a role, or runs between commas. Repeat it to compare within one session.",
    ),
]


def compare(
    sessions: Sides,
    groups: Groups = None,
    gate: Annotated[
        str | None,
        typer.Option(
            metavar="MEASURE",
            help="One measure or sub-metric that alone decides. Default: failures, latency, throughput and hold time.",
        ),
    ] = None,
    smallest_change: Annotated[str, typer.Option(metavar="SHARE", help="The smallest change that matters.")] = "10%",
    as_json: AsJson = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    out: Annotated[Path | None, typer.Option(help="Also write a report, in a folder under this one.")] = None,
    manifest: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Compare the last session with the first, or with their history. Exits 1 if it is worse, and 3 if unsure."""
    if as_json and markdown:
        raise InputError("Choose --json or --markdown. With --out, the report's folder holds both.")
    if out:
        check_writable(out)
    from analysis.workbook.compare import OneSideError, compare_sessions

    try:
        view = compare_sessions(
            *sessions, groups=groups, gate=gate, smallest_change=smallest_change, manifest=manifest, settings=settings
        )
    except OneSideError as error:
        raise InputError(error.message("--group BASELINE --group CANDIDATE")) from None
    if as_json:
        say_json(view.document)
    else:
        say(view.markdown() if markdown else "\n".join(_lines(view)))
    if out:
        from analysis.progress import progress
        from analysis.report.compare import build_comparison
        from analysis.report.notebooks import parameters

        if len(sessions) == 1:
            groups = [side.group or "" for side in view.comparison.sides]
        asked = {"baseline": sessions[:-1], "groups": groups, "gate": gate, "smallest_change": smallest_change}
        with progress() as advance:
            page, failures = build_comparison(
                view, parameters(Path(sessions[-1]), manifest, settings or ()) | asked, out, advance
            )
        for failure in failures:
            warn(f"loadbook: {failure}")
        warn(f"The report is {page}")
    raise typer.Exit(_EXIT_CODES[view.verdict])


def _lines(view: "ComparisonView") -> Iterator[str]:
    from analysis.sections.compare.words import left_out, used

    yield from (wrapped("", view.answer, 0), "")
    for table in map(view.table, ("loads", "changes", "endpoints")):
        yield from (*_aligned(table), "") if table.rows else ()
    yield from (wrapped("warning", finding.message) for finding in view.words.findings)
    for side in view.comparison.sides:
        rest = f" Left out: {omitted}." if (omitted := left_out(side)) else ""
        yield wrapped("runs", f"{side.label}: {used(side)}.{rest}")
    yield from (wrapped("note", note) for note in view.words.notes)


def _aligned(table: "Table") -> Iterator[str]:
    """Verdicts stand last. Reasons are long, so they stand under the table as numbered notes."""
    filled = [at for at in range(len(table.keys)) if any(row[at].value is not None for row in table.rows)]
    order = sorted(filled, key=lambda at: {"verdict": 1, "reason": 2}.get(table.keys[at], 0))
    rows = [[table.headings[at] for at in order], *([row[at].shown for at in order] for row in table.rows[:_MOST_ROWS])]
    reasons: list[str] = []
    if table.keys[-1] == "reason":
        reasons = list(dict.fromkeys(row[-1] for row in rows[1:] if row[-1]))
        rows = [
            [*row[:-2], row[-2] + (f" [{reasons.index(row[-1]) + 1}]" if row[-1] in reasons else "")] for row in rows
        ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *figures, last in rows:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last]).rstrip()
    if len(table.rows) > _MOST_ROWS:
        yield f"and {len(table.rows) - _MOST_ROWS} more, which --json lists"
    yield from (wrapped(f"[{number}]", reason, 4) for number, reason in enumerate(reasons, 1))
