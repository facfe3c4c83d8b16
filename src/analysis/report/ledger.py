"""Loadbook replaces or removes only files that it wrote and that are unchanged. A ledger knows which those are."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import count
from pathlib import Path, PurePosixPath

from analysis.errors import InputError
from analysis.store.atomic import replacing

STAMP = ".loadbook-stamp"
LINKS = re.compile(rb'(?<=<!--links-->)(?:<a href="[^":]*index[^"/]*\.html">[^<]*</a>)*(?=<!--/links-->)')
"""A page's links to its neighbours. They change as those come and go, which is no edit."""


class Ledger:
    """The digest of each file that Loadbook wrote under a folder. Without a readable record, no file is ours.

    A file's `name` is the relative path that it should have. Its `place` differs where the user has a file there.
    """

    def __init__(self, folder: Path, record: str = STAMP) -> None:
        self._folder, self._record = folder, folder / record
        try:
            kept = json.loads(self._record.read_bytes())
            self._digests: dict[str, str] = dict(kept["files"])
            self._earlier_digests: dict[str, str] = dict(kept.get("earlier", {}))
            self._places: dict[str, str] = dict(kept.get("places", {}))
            self._inputs: str | None = kept.get("inputs")
            self.exists = True
        except (OSError, ValueError, LookupError, TypeError):
            self._digests, self._earlier_digests, self._places, self._inputs = {}, {}, {}, None
            self.exists = False

    def path_of(self, name: str) -> Path:
        """Where the latest file of this name went."""
        return self._folder / self._places.get(name, name)

    def owns(self, place: str) -> bool:
        """Whether the file there is as Loadbook wrote it."""
        found = self.digest_at(place)
        return found is not None and found in (self._digests.get(place), self._earlier_digests.get(place))

    def owns_latest(self, name: str) -> bool:
        return self.owns(self._places.get(name, name))

    def digest_at(self, place: str) -> str | None:
        """None for anything but a readable file inside the folder. Loadbook makes no links, so those are the user's."""
        home = self._folder.resolve()
        path = home / place
        try:
            is_plain_file = path.is_file() and path.resolve() == path and path.is_relative_to(home)
            return _digest(place, path.read_bytes()) if is_plain_file else None
        except OSError:
            return None

    def made_from(self, editable: Collection[str] = ()) -> str | None:
        """The inputs of the last write, if its files are all there, and unchanged but for the `editable` ones."""
        editable_places = {self._places.get(name, name) for name in editable}
        intact = all(
            (self._folder / place).is_file() if place in editable_places else self.digest_at(place) == digest
            for place, digest in self._digests.items()
        )
        return self._inputs if intact else None

    def adopt(self, places: Iterable[str]) -> None:
        """Take these files, as they are now, for ours."""
        self._earlier_digests |= {place: digest for place in places if (digest := self.digest_at(place))}
        self._save()

    def place_for(self, name: str, content: bytes) -> str:
        """The name itself, or where the user has something in its way, the first free one like `NAME.new.png`."""
        *folders, file = PurePosixPath(name).parts
        parent = PurePosixPath()
        for folder in folders:
            parent = next(place for place in _alternatives(parent / folder) if _can_hold_files(self._folder / place))
        return next(
            place
            for place in map(str, _alternatives(parent / file))
            if not os.path.lexists(self._folder / place)
            or self.owns(place)
            or self.digest_at(place) == _digest(place, content)
        )

    def write(self, files: Mapping[str, bytes], inputs: str | None = None) -> dict[str, str]:
        """Put these files in place of our earlier ones. Returns the place of each that had to go beside the user's.

        Nothing is touched until all are on the disk. The record knows the old files and the new ones while they
        change places, so whatever a kill leaves is still ours.
        """
        staging = self._record.with_name(f"{self._record.name}.staging")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        try:
            for number, content in enumerate(files.values()):
                _write_through(staging / str(number), content)
            places = {name: self.place_for(name, content) for name, content in files.items()}
            recorded = self._earlier_digests | self._digests
            ours = {place: digest for place in recorded if self.owns(place) and (digest := self.digest_at(place))}
            # An edit that is undone makes the file ours again.
            edited = {place: recorded[place] for place in recorded.keys() - ours if self.digest_at(place)}
            self._digests = {places[name]: _digest(name, content) for name, content in files.items()}
            self._places = {name: place for name, place in places.items() if place != name}
            self._earlier_digests, self._inputs = ours | edited, None
            self._save()
            for place in ours.keys() - self._digests:
                (self._folder / place).unlink()
            for number, place in enumerate(places.values()):
                (self._folder / place).parent.mkdir(parents=True, exist_ok=True)
                (staging / str(number)).replace(self._folder / place)
            self._earlier_digests, self._inputs = edited, inputs
            self._save()
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return self._places

    def _save(self) -> None:
        kept = {
            "inputs": self._inputs,
            "files": self._digests,
            "earlier": self._earlier_digests,
            "places": self._places,
        }
        with replacing(self._record) as partial:
            partial.write_text(json.dumps(kept, indent=1, sort_keys=True), encoding="utf-8")


def write_named(path: Path, content: bytes, option: str) -> None:
    """Write the one file that the user named with `option`. It has a hidden ledger of its own beside it."""
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe or a terminal holds nothing to lose
            path.write_bytes(content)
            return
        target = Path(os.path.realpath(path))
        ledger = Ledger(target.parent, f".{target.name}.loadbook")
        if target.is_file() and not target.stat().st_size:  # nor does an empty file, as `mktemp` makes
            ledger.adopt([target.name])
        if ledger.place_for(target.name, content) != target.name:
            raise InputError(
                f"{path} exists and is not as Loadbook last wrote it, so it was left alone. "
                f"Move it, or choose another {option}."
            )
        ledger.write({target.name: content})
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another {option}.") from error


def _digest(name: str, content: bytes) -> str:
    return sha256(LINKS.sub(b"", content, count=1) if name.endswith(".html") else content).hexdigest()


def _alternatives(path: PurePosixPath) -> Iterator[PurePosixPath]:
    yield path
    yield path.with_stem(f"{path.stem}.new")
    yield from (path.with_stem(f"{path.stem}.new-{number}") for number in count(2))


def _can_hold_files(path: Path) -> bool:
    return not path.is_symlink() and (path.is_dir() or not path.exists())


def _write_through(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
