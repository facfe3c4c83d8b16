"""A session's packed scrapes, kept so that they are parsed once.

One file holds a line of JSON and then every value. It serves while the readers' code and the caller's `settings` are
as they were, and each of its entries while the scrape's file keeps its path, size, inode and times.
"""

import json
import sys
import time
import zlib
from array import array
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from analysis import readers
from analysis.errors import InputError
from analysis.readers.sample import FileReading, Layout, Packed, Reading, SeriesName
from analysis.readers.topics import SCRAPE
from analysis.store.atomic import locked, replacing

Stamp = tuple[str, int, int, int, int]
_FIELDS = ("format", "warnings", "phase", "time", "zoneless", "problem")


def stamp_of(path: Path) -> Stamp | None:
    """What changes whenever the file does. None while a second write could fall in the same tick of its clock."""
    with suppress(OSError):
        status = path.stat()
        tick_s = 0.02 if status.st_ctime_ns % 10**9 else 2.0
        if all(abs(time.time() - then_s) > tick_s for then_s in (status.st_ctime, status.st_mtime)):
            # Some file systems number no inodes, and every run has a file of this name.
            return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return None


def can_be_kept(content: FileReading) -> bool:
    """Whether it holds scrapes, and besides them only outputs that failed."""
    return any(reading.packed for reading in content.readings) and all(
        (reading.packed or reading.problem) and reading.topic in (SCRAPE, None) and not reading.table
        for reading in content.readings
    )


class ScrapeStore:
    """The kept scrapes of the session in `folder`."""

    def __init__(self, derived: Path, folder: Path, settings: object) -> None:
        # Named after the whole path, because sessions in different places may share a name.
        self._path = derived / "scrapes" / f"{sha256(bytes(folder.resolve())).hexdigest()[:20]}.bin"
        self._settings = settings

    def load(self) -> dict[Stamp, FileReading]:
        """What was saved, unless it is missing, damaged or outdated."""
        try:
            checksum, _, content = self._path.read_bytes().partition(b"\n")
        except OSError:
            return {}
        if checksum != self._checksum(content):
            return {}
        index, _, body = content.partition(b"\n")
        names, described, files = json.loads(index)
        names = [SeriesName(metric, tuple(map(tuple, labels))) for metric, labels in names]
        layouts = [
            Layout(file_format, tuple(names[number] for number in own), types) for file_format, own, types in described
        ]
        values, position, kept = array("d", body), 0, {}
        for stamp, digest, outputs in files:
            readings = []
            for *fields, is_scrape, number, seen in outputs:
                packed = None
                if number is not None:
                    start, position = position, position + len(layouts[number].names)
                    packed = Packed(layouts[number], values[start:position], seen)
                told: dict[str, Any] = dict(zip(_FIELDS, fields, strict=True))
                told["warnings"] = tuple(told["warnings"])
                readings.append(Reading(**told, topic=SCRAPE if is_scrape else None, packed=packed))
            kept[tuple(stamp)] = FileReading("read", digest, tuple(readings))
        return kept

    def save(self, contents: Mapping[Stamp, FileReading]) -> None:
        """Replace what was saved. Failing to costs only time."""
        layouts: dict[Layout, int] = {}
        names: dict[SeriesName, int] = {}
        values = array("d")

        def described(reading: Reading) -> list[object]:
            fields = [*(getattr(reading, name) for name in _FIELDS), reading.topic is SCRAPE]
            if not reading.packed:
                return [*fields, None, None]
            values.extend(reading.packed.values)
            return [*fields, layouts.setdefault(reading.packed.layout, len(layouts)), reading.packed.seen]

        files = [[stamp, content.digest, list(map(described, content.readings))] for stamp, content in contents.items()]
        numbered = [
            [layout.format, [names.setdefault(name, len(names)) for name in layout.names], layout.types]
            for layout in layouts
        ]
        content = json.dumps([list(names), numbered, files]).encode() + b"\n" + values.tobytes()
        with suppress(InputError), locked(self._path.parent), replacing(self._path) as partial:
            partial.write_bytes(self._checksum(content) + b"\n" + content)

    def _checksum(self, content: bytes) -> bytes:
        code = [path.read_bytes() for path in (Path(__file__), *sorted(Path(readers.__file__).parent.rglob("*.py")))]
        about = json.dumps([self._settings, sys.byteorder, zlib.crc32(content)]).encode()
        return sha256(b"".join([*code, about])).hexdigest().encode()
