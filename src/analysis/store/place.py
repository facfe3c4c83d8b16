"""Where a session's derived data goes."""

import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

DERIVED = Path("data", "derived")


def conversions_folder(name: str) -> Path:
    """The session's derived folder. A verdict needs the converted samples, so a read-only place must not stop it."""
    wanted = DERIVED / name
    nearest = next(folder for folder in (wanted, *wanted.parents) if folder.exists())
    return wanted if nearest.is_dir() and os.access(nearest, os.W_OK) else Path(_until_exit().name)


@cache
def _until_exit() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="loadbook-")
