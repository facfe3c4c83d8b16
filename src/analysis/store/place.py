"""Where a session's derived data goes, and where what lasts only as long as a command does."""

import atexit
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

DERIVED = Path("data", "derived")
_PREFIX, _LOCK, _HELD = "loadbook-", ".lock", ".held"


def conversions_folder(name: str) -> Path:
    """The session's derived folder. A verdict needs the converted samples, so a read-only place must not stop it."""
    wanted = DERIVED / name
    nearest = next(folder for folder in (wanted, *wanted.parents) if folder.exists())
    return wanted if nearest.is_dir() and os.access(nearest, os.W_OK) else _until_exit()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. Those of killed runs, whose locks nobody holds, are cleared."""
    from filelock import FileLock

    with TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, _LOCK)):
        folder = Path(name)
        # Marked only once locked, so that no other run takes a new folder for an abandoned one.
        (folder / _HELD).touch()
        for other in folder.parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if other != folder and not other.is_symlink() and (other / _HELD).exists():
                    with FileLock(other / _LOCK, blocking=False):
                        pass
                    shutil.rmtree(other)
        yield folder


@cache
def _until_exit() -> Path:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_folder())
