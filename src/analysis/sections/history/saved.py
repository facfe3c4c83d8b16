"""Gathering a history from saved `result.json` files and sessions' folders."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from analysis.answers.history.figures import History, history_of
from analysis.errors import InputError
from analysis.measures.measuring import measure
from analysis.measures.records import Record, records_of
from analysis.measures.stacking import Source, stacked
from analysis.resources import REPORT_MARKER
from analysis.session import read_session
from analysis.session.build import read_file
from analysis.session.manifest.loading import load_manifest

_OUR_KEYS = re.compile(rb'"(?:digest|headline|answers)"\s*:')
_HEAD_BYTES = 4096
_PAPERWORK = (".json", ".md", ".yml", ".yaml")


class _Saved(BaseModel):
    format: Literal[1]
    session: str
    runs: list[Record]


def read_history(
    paths: Sequence[Path], manifest_file: Path | None = None, settings: Sequence[str] = ()
) -> tuple[History, list[str]]:
    """The history, and a sentence about each file that was skipped. Raises InputError if nothing is left."""
    if absent := next((path for path in paths if not path.exists()), None):
        raise InputError(f"{absent} does not exist. Check the path.")
    accepted = accepted_in(paths, manifest_file, settings)
    sources, skipped, given = [], [], set(paths)
    for path in dict.fromkeys(own for named in paths for own in _expanded(named)):
        try:
            is_raw = path.is_dir() or (path in given and not _is_ours(path))
            sources.append(_read_raw(path, manifest_file, settings) if is_raw else read_saved(path))
        except InputError as error:
            skipped.append(str(error))
    history = history_of(stacked(sources), accepted)
    if not history.series:
        raise InputError(" ".join(skipped[:3]) or "These hold no measured run. Give the folders or results of some.")
    return history, skipped


def accepted_in(paths: Sequence[Path], manifest_file: Path | None, settings: Sequence[str]) -> Sequence[str]:
    """The regressions that are accepted by the manifest in the folder that holds all of these."""
    home = Path(os.path.commonpath([path.absolute() for path in paths]))
    return load_manifest(home if home.is_dir() else home.parent, manifest_file, settings).history.accept


def read_saved(path: Path) -> Source:
    try:
        saved = _Saved.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf") if path.is_file() else b"")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        is_newer = problem["loc"] == ("format",) and problem["type"] == "literal_error"
        cause = "is in a format that this Loadbook does not read" if is_newer else "is damaged, or is no result.json"
        raise InputError(f"{path} {cause}. `loadbook check FOLDER --json` writes one.") from None
    return Source(path, saved.session, [run.model_copy(update={"name": run.id}) for run in saved.runs])


def _read_raw(path: Path, manifest_file: Path | None, settings: Sequence[str]) -> Source:
    session = (read_session if path.is_dir() else read_file)(path, manifest_file, settings)
    return Source(path, session.name, records_of(measure(session)))


def _expanded(path: Path) -> list[Path]:
    """The saved results of a folder that holds nothing else. Any other folder is a session, and raw files win."""
    if not path.is_dir():
        return [path]
    files = dict(_walk(path))
    reported, loose = [file for file in files if files[file]], [file for file in files if not files[file]]
    documents = [file for file in loose if file.suffix == ".json"]
    if all(file.suffix in _PAPERWORK for file in loose) and (any(map(_is_ours, documents)) or not documents):
        return [*documents, *reported] or [path]
    return [path]


def _walk(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Its files, each with whether it is a report's result. Nothing else of a report or of an index is given."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if REPORT_MARKER in files:
            folders.clear()
            yield Path(parent, "result.json"), True
        elif not Path(parent, REPORT_MARKER).exists():
            yield from ((Path(parent, name), False) for name in sorted(files) if not name.startswith("."))


def _is_ours(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as opened:
        return bool(_OUR_KEYS.search(opened.read(_HEAD_BYTES)))
