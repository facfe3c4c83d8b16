"""`loadbook report`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.cli.options import ManifestFile, OutFolder, Settings
from analysis.cli.terminal import BAD_INPUT, FAILED, say, warn
from analysis.errors import InputError
from analysis.phrases import counted, listed
from analysis.progress import progress
from analysis.report import Request
from analysis.resources import REPORT_MARKER

if TYPE_CHECKING:
    from analysis.report.batch import Entry

_MOST_JOBS = 4
"""By default. A container often sees all of its host's cores, and each job takes most of a gigabyte."""

Sessions = Annotated[list[Path], typer.Argument(metavar="SESSION...", help="The sessions' folders.")]
Notebooks = Annotated[
    list[Path] | None,
    typer.Option(
        "--notebook",
        help="Add your own notebook, or a folder of them. One named like a section takes its place.",
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Sessions at a time. Default: one for each core, up to 4.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster instead.")]


def report(
    sessions: Sessions,
    manifest: ManifestFile = None,
    settings: Settings = None,
    out: OutFolder = Path("reports"),
    notebooks: Notebooks = None,
    force: Annotated[bool, typer.Option("--force", help="Write reports again although nothing changed.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each session's report, and print the path of its page or, for several, of their index."""
    request = Request(sessions[0], manifest, tuple(settings or ()), out, notebooks=tuple(notebooks or ()))
    if jobs and scheduler:
        raise InputError("Choose --jobs or --scheduler. On a cluster, its workers set how many sessions run at a time.")
    if len(sessions) == 1 and not scheduler:
        write_report(request, force=force)
    else:
        _write_batch(_without_strays(sessions), request, force, jobs, scheduler)


def write_report(request: Request, *, force: bool = False) -> None:
    """Build one report with progress. The exit code says whether it is whole, not what its verdict is."""
    from analysis.report import batch, batch_index, shelf

    request = replace(request, name=batch.requests_for([request.session], request)[0].name)
    with progress() as advance:
        entry = batch.refresh(request, force=force, advance=advance)
    for notice in (*entry.notices, *batch_index.follow(entry, request.out)):
        warn(notice)
    shelf.link_up(request.out)
    if entry.skipped:
        warn("Skipped, because the session is unchanged since its report. --force writes it again.")
    if entry.summary:
        warn(entry.summary.headline)
    for failure in entry.failures:
        warn(f"loadbook: {failure}")
    say(str(shelf.page_of(request.out / entry.name)))
    if entry.failures:
        raise typer.Exit(FAILED)


def _write_batch(sessions: Sequence[Path], like: Request, force: bool, jobs: int | None, scheduler: str | None) -> None:
    from analysis.report import batch, batch_index, notebooks, shelf
    from analysis.store.atomic import locked

    with locked(like.out):  # what would fail every session is said once, and at once
        notebooks.choose(like.notebooks)
    requests = batch.requests_for(sessions, like)
    done: dict[str | None, Entry] = {}
    workers = batch.cluster(scheduler) if scheduler else batch.ProcessPool(jobs or min(os.cpu_count() or 1, _MOST_JOBS))
    with workers as executor, progress() as advance:
        advance(0, f"Reporting on {counted(len(requests), 'session')}")
        for entry in batch.run_batch(requests, executor, force=force):
            done[entry.name] = entry
            advance(len(done) / len(requests), _state(entry))
    entries = [done[request.name] for request in requests]
    for entry in entries:
        for failure in (*entry.failures, *entry.notices):
            warn(f"loadbook: {entry.name}: {failure}")
    warn(batch_index.tally(entries))
    index = batch_index.write_index(entries, like.out)
    for notice in batch_index.notices_about(index):
        warn(notice)
    say(str(index))
    shelf.link_up(like.out)
    if any(entry.failures for entry in entries):
        raise typer.Exit(BAD_INPUT if any(entry.bad_input for entry in entries) else FAILED)


def _without_strays(paths: Sequence[Path]) -> Sequence[Path]:
    """A pattern such as `results/*` also matches a README, and the reports of last time."""
    strays = [path for path in paths if os.path.isfile(path) or os.path.exists(path / REPORT_MARKER)]  # noqa: PTH110, PTH113
    if len(strays) == len(paths):
        raise InputError(f"None of {listed(map(str, paths), 4)} is a session's folder. Give the folders of evidence.")
    if strays:
        warn(f"Left out, as files or reports rather than sessions: {listed(map(str, strays))}.")
    return [path for path in paths if path not in strays]


def _state(entry: "Entry") -> str:
    if not entry.summary:
        return f"{entry.name}: no report"
    note = " (unchanged, skipped)" if entry.skipped else " (incomplete report)" if entry.failures else ""
    return f"{entry.name}: {entry.summary.in_brief}{note}"
