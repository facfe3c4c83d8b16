"""A workbook's folder, and the one small file in it that names its session. Notebooks are never rewritten."""

import json
import os
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from analysis.errors import InputError
from analysis.resources import EXAMPLE_SESSION, WORKBOOK_MARKER
from analysis.store.atomic import replacing
from analysis.workbook.parameters import Settings, assignments, cells_run, papermill_gave

_FORMAT = 2


class Address(NamedTuple):
    """What says which session is meant, and how to read it."""

    folder: Path
    manifest_file: Path | None = None
    settings: tuple[str, ...] = ()

    def resolved(self) -> "Address":
        return Address(self.folder.resolve(), self.manifest_file and self.manifest_file.resolve(), self.settings)


class Pointer(NamedTuple):
    """What a workbook's file says. `made_for` is the session's full path at the time that the folder was made."""

    address: Address
    made_for: str


def point(folder: Path, address: Address) -> None:
    """Have the folder's notebooks read this session. Hold `locked` around it."""
    before = pointer_of(folder)
    named = {
        "format": _FORMAT,
        "session": path_from(folder, address.folder),
        "manifest": address.manifest_file and path_from(folder, address.manifest_file),
        "settings": address.settings,
        "made_for": before.made_for if before else str(address.folder.resolve()),
    }
    with replacing(folder / WORKBOOK_MARKER) as partial:
        partial.write_text(json.dumps(named, indent=1) + "\n", encoding="utf-8")


def pointer_of(folder: Path) -> Pointer | None:
    """None for a folder that is no workbook's, or whose file is damaged."""
    folder = folder.resolve()
    try:
        named = json.loads((folder / WORKBOOK_MARKER).read_bytes())
        made_for = named.get("made_for") or named["session"]
        if "format" not in named:
            # An earlier version typed the manifest and settings into each notebook, and knew only the full path.
            places = [Path(made_for), *_after_a_move(Path(made_for), folder.parents[1])]
            return Pointer(Address(_first_existing(places)), made_for)
        session = _first_existing([folder / named["session"], Path(made_for)])
        manifest_file = folder / named["manifest"] if named["manifest"] else None
        return Pointer(Address(session, manifest_file, assignments(named["settings"])).resolved(), made_for)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def path_from(start: Path, target: Path) -> str:
    """A path that still holds when a folder above both is moved. Across drives it is the full one."""
    start, target = start.resolve(), target.resolve()
    return Path(os.path.relpath(target, start) if start.anchor == target.anchor else target).as_posix()


def workbook_session() -> Path | None:
    """The session of the workbook's folder that this runs in, if it runs in one."""
    pointer = _pointer_here()
    return pointer.address.folder if pointer else None


def located(given: object) -> Path:
    """A path as typed. In a workbook's folder, one that is not there is from where `loadbook lab` was started."""
    # papermill turns a folder called 2026 into a number.
    path = Path(given if isinstance(given, PathLike) else str(given)).expanduser()
    if not (folder := _workbook_folder()):
        return path
    if (pointer := pointer_of(folder)) and str(given) == pointer.made_for and not _papermill_gave_session():
        return pointer.address.folder
    from_project = folder.parent.parent / path
    return from_project if not path.exists() and from_project.exists() else path


def address_of(session: object, manifest: object, settings: Settings) -> Address:
    """What a notebook's parameters mean. The workbook's file fills in what they leave open about its session."""
    folder = (workbook_session() or EXAMPLE_SESSION) if session is None else located(session)
    typed = Address(folder, located(manifest) if manifest else None, assignments(settings))
    pointer = pointer_of(here) if (here := _workbook_folder()) else None
    if not pointer or _papermill_gave_session() or folder.resolve() != pointer.address.folder:
        return typed
    inherited = [setting for setting in pointer.address.settings if setting not in typed.settings]
    return Address(folder, typed.manifest_file or pointer.address.manifest_file, (*inherited, *typed.settings))


def _papermill_gave_session() -> bool:
    return "session" in papermill_gave(cells_run() or ())


def _workbook_folder() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if os.path.lexists(folder / WORKBOOK_MARKER)), None)


def _pointer_here() -> Pointer | None:
    if not (folder := _workbook_folder()):
        return None
    if not (pointer := pointer_of(folder)):
        raise InputError(
            f"{folder / WORKBOOK_MARKER} should name this workbook's session, but cannot be read. "
            "Set `session` in the notebook's first cell."
        )
    return pointer


def _after_a_move(session: Path, project: Path) -> Iterator[Path]:
    """Where a session that lay inside the project would be, now that the project has another path."""
    return (project.joinpath(*session.parts[start:]) for start in range(1, len(session.parts)))


def _first_existing(places: Sequence[Path]) -> Path:
    return next((place for place in places if place.exists()), places[0]).resolve()
