"""Replacing a file so that readers see the old one or the new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from analysis.errors import InputError

_PARTIAL = ".partial"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, wait for other writers, and clear what a killed one left."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for leftover in folder.glob(f".*{_PARTIAL}"):
                leftover.unlink()
            yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. What was there is unchanged. "
            "Free some space, or run from a folder that you can write to."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes `path`'s place if the block succeeds. Hold `locked` around it."""
    partial = path.with_name(f".{path.name}{_PARTIAL}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
