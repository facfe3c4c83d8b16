"""The list of runs with their files: the manifest's if it has one, else what discovery found."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from analysis.errors import InputError
from analysis.session import names
from analysis.session.discovery.grouping import Discovery
from analysis.session.discovery.owners import FoundRun
from analysis.session.folder import File, matching
from analysis.session.manifest.keys import Role, RunEntry


class Member(NamedTuple):
    """A run before its evidence is gathered. What its names suggest gives way to anything stated."""

    entry: RunEntry
    files: tuple[File, ...] = ()
    named_role: Role = "measured"
    named_group: str | None = None
    path: str = ""


def discovered_runs(discovery: Discovery) -> list[Member]:
    """In natural name order, warm-ups first, and `before` ahead of `after`."""
    roles = names.roles([run.path for run in discovery.runs])
    members = [
        Member(entry_for(run.id), _by_name(run.files), role, names.group(run.id), run.path)
        for run, role in zip(discovery.runs, roles, strict=True)
    ]
    return sorted(members, key=lambda member: (member.named_role != "warmup", names.natural(_before_first(member))))


def listed_runs(entries: Sequence[RunEntry], folder: Path, files: Sequence[File], discovery: Discovery) -> list[Member]:
    """Each listed run gets the files that it names, and the unclaimed ones that discovery puts with them."""
    claims = {
        entry.id: {file for pattern in entry.files for file in matching(pattern, folder, files, f"run {entry.id!r}")}
        for entry in entries
    }
    _refuse_shared_results(claims)
    claimed = set().union(*claims.values())
    found_with = {file: run for run in discovery.runs for file in run.files}
    by_file = {names.bare(run.files[0].name): run for run in discovery.runs if not run.path}
    by_time = {last: run for run in discovery.runs if names.is_clock(last := run.id.rpartition("/")[2])}
    by_id = by_time | by_file | {run.id: run for run in discovery.runs}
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
        path = min((run.path for run in twins[entry.id]), default="")
        members.append(Member(entry, _by_name([*own, *extra]), path=path))
    return members


def entry_for(run_id: str) -> RunEntry:
    """The entry of a run that the manifest does not list."""
    return RunEntry.model_validate({"id": run_id})


def _before_first(member: Member) -> str:
    return re.sub(r"(?i)(?<![a-z])(?:before|baseline)(?![a-z])", r" \g<0>", member.entry.id)


def _by_name(files: Sequence[File]) -> tuple[File, ...]:
    return tuple(sorted(files, key=lambda file: file.name))


def _refuse_shared_results(claims: dict[str, set[File]]) -> None:
    owners: dict[File, str] = {}
    for run_id, files in claims.items():
        for file in _by_name([file for file in files if file.is_result]):
            if owners.setdefault(file, run_id) != run_id:
                raise InputError(
                    f"The manifest gives {file.name} to both {owners[file]!r} and {run_id!r}, so its load would "
                    "count twice. Narrow one run's `files`."
                )
