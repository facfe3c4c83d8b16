"""Telling apart sessions whose folders have the same name."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path


def session_name(folder: Path) -> str:
    """The folder's name as text, although an archive from Windows may have left bytes that are none."""
    return _as_text(folder.resolve().name) or "session"


def distinct_names(folders: Iterable[Path], reserved: Collection[str] = ()) -> dict[Path, str]:
    """By resolved path. `mon/results` and `fri/results` become `mon-results` and `fri-results`, in any order."""
    paths = sorted({folder.resolve() for folder in folders})
    uses = Counter(_folded(tail) for path in paths for tail in _tails(path))
    taken = {_folded(name) for name in reserved}
    names = {}
    # Those that have no namesake come first, so that they keep their own name.
    for path in sorted(paths, key=lambda path: uses[_folded(path.name)] > 1):
        tail = next((tail for tail in _tails(path) if uses[_folded(tail)] == 1), session_name(path))
        name = _as_text(tail.replace("/", "-"))
        numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
        names[path] = next(each for each in numbered if _folded(each) not in taken)
        taken.add(_folded(names[path]))
    return names


def _tails(path: Path) -> list[str]:
    """`results`, `mon/results` and so on, short of the root."""
    return ["/".join(path.parts[-depth:]) for depth in range(1, len(path.parts))]


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _folded(name: str) -> str:
    """Some file systems take these for one name."""
    return unicodedata.normalize("NFC", name).casefold()
