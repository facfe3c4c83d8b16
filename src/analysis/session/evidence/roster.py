"""The list of runs, each with its files and its table row: the manifest's list if it has one, else what was found."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from analysis.errors import InputError
from analysis.phrases import listed
from analysis.session import names
from analysis.session.discovery.grouping import Discovery
from analysis.session.discovery.owners import FoundRun
from analysis.session.evidence.tables import Row, Tables
from analysis.session.evidence.unmapped import no_run_found
from analysis.session.folder import File, matching
from analysis.session.manifest.keys import Manifest, Role, RunEntry
from analysis.session.notes import Notes


class Member(NamedTuple):
    """A run before its evidence is gathered. What its names suggest gives way to anything stated."""

    entry: RunEntry
    row: Row
    files: Sequence[File] = ()
    path: str = ""
    named_role: Role = "measured"
    named_group: str | None = None


def members_of(
    manifest: Manifest, folder: Path, files: Sequence[File], discovery: Discovery, tables: Tables, notes: Notes
) -> list[Member]:
    """Raises InputError if there is no run, or if the manifest lists one of which there is nothing."""
    found = {run.id for run in discovery.runs}
    other_rows = [run_id for run_id in tables.rows if run_id not in found]
    # Beside a generator's results, a row with no counts of its own is more likely a misspelt name than another run.
    strays = [run_id for run_id in other_rows if found and not tables.rows[run_id].has_counts]
    if manifest.runs:
        members = _listed(manifest.runs, folder, files, discovery.runs, tables)
        claimed = {file.name for member in members for file in member.files}
        notes.doubts += [doubt for doubt in discovery.notes.doubts if claimed.isdisjoint(doubt.sources)]
        _doubt_rows([run_id for run_id in strays if all(run_id != entry.id for entry in manifest.runs)], tables, notes)
        return members
    typed = [run_id for run_id in other_rows if run_id not in strays]
    members = _discovered(discovery.runs, tables) + [
        Member(RunEntry.model_construct(id=run_id), tables.row(run_id), named_role=role)
        for run_id, role in zip(typed, names.roles([*typed, *found]), strict=False)
    ]
    if not members:
        raise no_run_found(folder, files, [doubt.message for doubt in notes.doubts])
    _doubt_rows(strays, tables, notes)
    notes.guesses += discovery.notes.guesses
    notes.doubts += discovery.notes.doubts
    if found:
        notes.guess("Runs, and roles that no file states, come from the names of files and folders.")
    if tables.files and not manifest.tables:
        notes.guess(f"{listed(tables.sources)}: rows were matched to runs by name.")
    return members


def _doubt_rows(strays: Sequence[str], tables: Tables, notes: Notes) -> None:
    if strays:
        message = f"The table rows {listed(strays)} match no run, and are not used. Name the runs under `runs`."
        notes.doubt("ambiguous_pairing", message, sources=tables.sources)


def _discovered(runs: Sequence[FoundRun], tables: Tables) -> list[Member]:
    members = [
        Member(
            RunEntry.model_construct(id=run.id),
            tables.row(run.id),
            _by_name(run.files),
            run.path,
            role,
            names.group(run.id),
        )
        for run, role in zip(runs, names.roles([run.path for run in runs]), strict=True)
    ]
    return sorted(members, key=_order)


def _order(member: Member) -> tuple[bool, list[tuple[int, str]]]:
    """Warm-ups first, and then in natural order of names, where a space puts `before` ahead of `after`."""
    name = re.sub(r"(?i)(?<![a-z])(?:before|baseline)(?![a-z])", r" \g<0>", member.entry.id)
    return member.named_role != "warmup", names.natural(name)


def _listed(
    entries: Sequence[RunEntry], folder: Path, files: Sequence[File], found: Sequence[FoundRun], tables: Tables
) -> list[Member]:
    """Each listed run gets the files that it names, and the unclaimed ones that discovery puts with them."""
    claims = {
        entry.id: {file for pattern in entry.files for file in matching(pattern, folder, files, f"run {entry.id!r}")}
        for entry in entries
    }
    _refuse_shared_results(claims)
    claimed = set().union(*claims.values())
    found_with = {file: run for run in found for file in run.files}
    by_file = {names.bare(run.files[0].name): run for run in found if not run.path}
    by_time = {last: run for run in found if names.is_clock(last := run.id.rpartition("/")[2])}
    by_id = by_time | by_file | {run.id: run for run in found}
    twins: dict[str, set[FoundRun]] = {
        run_id: {found_with[file] for file in own if file.is_result and file in found_with}
        or ({by_id[run_id]} if run_id in by_id else set())
        for run_id, own in claims.items()
    }
    wanted = Counter(run for runs in twins.values() for run in runs)
    members = []
    for entry in entries:
        own = claims[entry.id]
        formats = {file.format for file in own if file.is_result}
        neighbours = [file for run in twins[entry.id] if wanted[run] == 1 for file in run.files]
        extra = [file for file in neighbours if file not in claimed and file.format not in formats]
        if not (own or extra or entry.id in tables.rows):
            raise InputError(f"Nothing in {folder} belongs to the manifest's run {entry.id!r}. Give it `files`.")
        path = min((run.path for run in twins[entry.id]), default="")
        members.append(Member(entry, tables.row(entry.id), _by_name([*own, *extra]), path))
    return members


def _by_name(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: file.name)


def _refuse_shared_results(claims: dict[str, set[File]]) -> None:
    owners: dict[File, str] = {}
    for run_id, files in claims.items():
        for file in _by_name(file for file in files if file.is_result):
            if owners.setdefault(file, run_id) != run_id:
                raise InputError(
                    f"The manifest gives {file.name} to both {owners[file]!r} and {run_id!r}, so its load would "
                    "count twice. Narrow one run's `files`."
                )
