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
    uses = Counter(_folded(path.name) for path in paths)
    taken = {_folded(name) for name in reserved}
    names = {}
    # Those that have no namesake come first, so that they keep their own name.
    for path in sorted(paths, key=lambda path: uses[_folded(path.name)] > 1):
        name = _as_text(_with_parents(path, paths)) if uses[_folded(path.name)] > 1 else session_name(path)
        numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
        names[path] = next(each for each in numbered if _folded(each) not in taken)
        taken.add(_folded(names[path]))
    return names


def _with_parents(path: Path, paths: Collection[Path]) -> str:
    others = [other for other in paths if other != path]
    for depth in range(2, len(path.parts)):
        if all(_tail(other, depth) != _tail(path, depth) for other in others):
            return "-".join(path.parts[-depth:])
    return path.name


def _tail(path: Path, depth: int) -> list[str]:
    return [_folded(part) for part in path.parts[-depth:]]


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _folded(name: str) -> str:
    """Some file systems take these for one name."""
    return unicodedata.normalize("NFC", name).casefold()
