"""A run's folder. At any moment, what is in it is whole and readable."""

import re
from datetime import UTC, datetime
from pathlib import Path

from analysis.errors import InputError
from analysis.store.atomic import replacing


def stamp(time_s: float) -> str:
    """`2026-10-25T19:00:08.629Z`."""
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def is_taken(session: Path, run_id: str) -> bool:
    """Whether the session has a folder of that name, or a file with that stem, in any letter case."""
    stem = re.compile(rf"{re.escape(run_id)}(?:$|[._-])", re.IGNORECASE)
    return any(
        path.name.lower() == run_id.lower() if path.is_dir() else stem.match(path.name) and _has_content(path)
        for path in session.glob("*")
    )


def _has_content(path: Path) -> bool:
    """`loadbook record … > m1.log` makes an empty file before we start."""
    return path.is_file() and path.stat().st_size > 0


def check_id(session: Path, run_id: str) -> None:
    """Refuse an id that cannot name a folder, or that names an existing run."""
    if not re.fullmatch(r"\w[\w .+=@-]{0,79}(?<![ .])", run_id):
        raise InputError(f"{run_id!r} cannot name a run's folder. Use letters, digits and dashes, as in m1.")
    if is_taken(session, run_id):
        raise InputError(f"{session} already has a run {run_id}, which is never overwritten. Use another --id.")


class RunFolder:
    """A new folder. A write that fails is noted in `lost`, so that it cannot leave the load running."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lost: dict[str, str] = {}
        try:
            path.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"Cannot create {path}: {error.strerror}. Use another folder or --id.") from None

    def save(self, name: str, text: str) -> None:
        """Write a whole file, or leave it as it was."""
        try:
            with replacing(self.path / name) as partial:
                partial.write_bytes(text.encode())
        except OSError as error:
            self.lost[name] = error.strerror or str(error)

    def append(self, name: str, text: str) -> None:
        """Add a whole record, or none of it: half a number would read as another number."""
        record = text.encode()
        try:
            with (self.path / name).open("ab", buffering=0) as file:
                size = file.tell()
                if file.write(record) != len(record):
                    file.truncate(size)
                    self.lost[name] = "there is no room for more"
        except OSError as error:
            self.lost[name] = error.strerror or str(error)
