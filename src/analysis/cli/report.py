"""`loadbook report`."""

from pathlib import Path
from typing import Annotated

import typer

from analysis.cli.options import ManifestFile, OutFolder, SessionFolder, Settings
from analysis.cli.terminal import FAILED, say, warn
from analysis.progress import progress
from analysis.report import Request, build_report

Notebooks = Annotated[
    list[Path] | None,
    typer.Option(
        "--notebook",
        help="Add your own notebook, or a folder of them. One named like a chapter takes its place.",
    ),
]


def report(
    session: SessionFolder,
    manifest: ManifestFile = None,
    settings: Settings = None,
    out: OutFolder = Path("reports"),
    notebooks: Notebooks = None,
) -> None:
    """Run the notebooks on a session, write its report and print the page's path."""
    write_report(Request(session, manifest, tuple(settings or ()), out, notebooks=tuple(notebooks or ())))


def write_report(request: Request) -> None:
    """Build one report with progress. The exit code says whether it is whole, not what its verdict is."""
    with progress() as advance:
        outcome = build_report(request, advance)
    warn(outcome.headline)
    for failure in outcome.failures:
        warn(f"loadbook: {failure}")
    say(str(outcome.page))
    if outcome.failures:
        raise typer.Exit(FAILED)
