"""Replacing a file so that readers see the old one or the new one, never a part."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import InputError

# Both have our name in them, since a lock is emptied and a leftover is deleted.
_LOCK, _PARTIAL = ".loadbook.lock", ".loadbook.partial"


def check_writable(folder: Path) -> None:
    """Raise InputError now, and not after the work, if nothing could be saved in `folder`. Makes nothing."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose a folder that you can write to."
        ) from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, wait for other writers, and clear what a killed one left."""
    from filelock import FileLock  # slow to import, and most commands write nothing

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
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
