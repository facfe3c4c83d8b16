"""Putting a finished report in the place of the last one, so that a reader finds one or the other, whole."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from analysis.errors import InputError
from analysis.resources import REPORT_MARKER
from analysis.store.atomic import locked

_NEW, _OLD = ".loadbook-new", ".loadbook-old"


def check_replaceable(folder: Path) -> None:
    """Only a report, or nothing, may be replaced."""
    if folder.is_symlink() or (
        folder.exists() and not (folder.is_dir() and ((folder / REPORT_MARKER).is_file() or not any(folder.iterdir())))
    ):
        raise InputError(
            f"{folder} exists and is not a Loadbook report, so it was left alone. Move it, or choose another --out."
        )


def publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, by relative path, beside `folder` and swap them in."""
    new, old = (folder.with_name(f".{folder.name}{suffix}") for suffix in (_NEW, _OLD))
    with locked(folder.parent):
        _recover(folder.parent)
        check_replaceable(folder)
        try:
            for relative, content in {
                REPORT_MARKER: b"Loadbook replaces this folder as a whole.\n",
                **files,
            }.items():
                _write(new / relative, content)
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            _recover(folder.parent)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _recover(parent: Path) -> None:
    """Undo an unfinished swap. Under the lock, whatever is still here belongs to no living run."""
    for old in parent.glob(f".*{_OLD}"):
        folder = old.with_name(old.name[1:].removesuffix(_OLD))
        if folder.exists():
            shutil.rmtree(old)
        else:
            old.rename(folder)
    for new in parent.glob(f".*{_NEW}"):
        shutil.rmtree(new)
