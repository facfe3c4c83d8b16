"""The commit or build that a run tested: from the manifest, else a small file beside the run, else its name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from analysis.formulas.dated_names import commit_in
from analysis.readers.parsing.text import decode
from analysis.session.folder import File
from analysis.session.model import Run

_NAME = re.compile(r"(?i)(?<![a-z])(?:build|commit|git|sha|rev|revision|version|meta|metadata)(?:info)?(?![a-z])")
_MOST_BYTES = 8192
_KEY = r"""(?im)(?:^|[{,])\s*(?:export\s+)?["']?"""
_IS = r"""["']?\s*[=:\s]\s*["']?"""
# Only these shapes are taken, so nothing else in such a file, which may hold secrets, reaches any output.
_COMMIT = re.compile(
    rf"{_KEY}(?:(?:git|github|ci|build)[._-]?)?(?:commit(?:[._-]?(?:id|sha|hash))?|sha|rev|revision){_IS}"
    r"([0-9a-f]{7,40})(?!\w)"
)
_ALONE = re.compile(r"(?i)\A\s*([0-9a-f]{7,40}|v?\d[\d.]{0,15})\s*\Z")
_BUILD = re.compile(rf"{_KEY}(?:build(?:[._-]?(?:id|number))?|version){_IS}(v?\d[\w.+-]{{0,39}})")


def with_commits(runs: Sequence[Run], files: Sequence[File]) -> list[Run]:
    """A file speaks for the runs in or under its folder, or of its name where several such files share a folder."""
    notes = {file.name: commit for file in files if (commit := _commit_stated_in(file))}
    by_folder: dict[PurePosixPath, list[str]] = {}
    for name in notes:
        by_folder.setdefault(PurePosixPath(name).parent, []).append(name)

    def placed(run: Run) -> Run:
        folders = PurePosixPath(run.files[0]).parents if run.files else ()
        near = next((by_folder[folder] for folder in folders if folder in by_folder), [])
        named = [name for name in near if re.search(rf"(?<![^\W_]){re.escape(run.id)}(?![^\W_])", name)]
        unnamed = [name for name in near if not re.search(r"\d", PurePosixPath(name).name)]
        if source := max(named or unnamed, key=lambda name: bool(commit_in(notes[name])), default=None):
            return replace(run, commit=notes[source], commit_source=source)
        return replace(run, commit=commit_in(run.path or run.id))

    return [run if run.commit else placed(run) for run in runs]


def _commit_stated_in(file: File) -> str | None:
    if file.is_result or not _NAME.search(file.path.name):
        return None
    try:
        text = decode(file.path.read_bytes()) if file.path.is_file() and file.path.stat().st_size <= _MOST_BYTES else ""
    except (OSError, ValueError):
        return None  # it is then listed among the files that were not used
    found = _COMMIT.search(text) or _ALONE.search(text) or _BUILD.search(text)
    return found[1] if found else None
