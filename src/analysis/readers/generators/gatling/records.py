"""The records of a simulation.log, as text (Gatling 3.0 to 3.12) and in the private binary form that followed."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from analysis.readers.raw.format import FileFacts

_KNOWN_BINARY = ((3, 12), (3, 15))
"""The first and last versions whose layout was seen. A later one is read if all its records fit."""
_LONGEST_STRING = 2**24
_INT, _LONG = struct.Struct(">i"), struct.Struct(">q")


class Run(NamedTuple):
    start_ms: int


class Request(NamedTuple):
    groups: tuple[str, ...]
    name: str
    start_ms: int
    end_ms: int
    ok: bool
    message: str


class Group(NamedTuple):
    groups: tuple[str, ...]
    end_ms: int
    took_ms: int
    """The sum of its requests' times."""
    ok: bool


class User(NamedTuple):
    starts: bool
    time_ms: int


class Unsent(NamedTuple):
    message: str
    time_ms: int


Record = Run | Request | Group | User | Unsent | None
"""None is a damaged one. Times are Unix milliseconds."""


def in_text(text: Iterator[bytes], file_facts: FileFacts) -> Iterator[Record]:
    """Raises ValueError for the layout of Gatling 2."""
    has_ids = False
    for lines in text:
        for line in filter(str.strip, lines.decode().split("\n")):
            kind, *cells = line.rstrip("\r").split("\t")
            if kind == "RUN" or cells[1:2] == ["RUN"]:
                # The version comes last, after a description that may look like one.
                version = re.match(r"(\d+)\.(\d+)", line.rstrip().rpartition("\t")[2])
                if kind != "RUN" or not version or int(version[1]) < 3:
                    raise ValueError("is a log of Gatling 2, whose layout is not read; use its report's js/stats.json")
                has_ids = (int(version[1]), int(version[2])) < (3, 4)
            try:
                if kind != "ASSERTION":
                    yield _from_cells(kind, cells[1:] if has_ids and kind in ("REQUEST", "GROUP") else cells)
            except (ValueError, LookupError):
                if lines.endswith(b"\n"):
                    yield None
                else:
                    file_facts.cut_short = True


def _from_cells(kind: str, cells: list[str]) -> Record:
    def groups() -> tuple[str, ...]:
        return tuple(cells[0].split(",")) if cells[0].strip() else ()

    def time_ms(cell: str) -> int:
        if not 1e12 < int(cell) < 7e12:
            raise ValueError(cell)
        return int(cell)

    outcomes = {"OK": True, "KO": False}
    match kind:
        case "REQUEST" if (start_ms := time_ms(cells[2])) <= (end_ms := time_ms(cells[3])):
            return Request(groups(), cells[1], start_ms, end_ms, outcomes[cells[4].strip()], " ".join(cells[5:]))
        case "GROUP":
            return Group(groups(), time_ms(cells[2]), int(cells[3]), outcomes[cells[4].strip()])
        case "USER":
            return User("START" in cells[1:], time_ms(next(filter(str.strip, reversed(cells)))))
        case "ERROR":
            return Unsent(cells[0], time_ms(cells[1]))
        case "RUN":
            return Run(time_ms(cells[2]))
    raise ValueError(kind)


def in_binary(data: Iterator[bytes], file_facts: FileFacts) -> Iterator[Record]:
    """Up to the last whole record. Raises ValueError, naming the version, at one that fits no known layout."""
    log = _Binary(data)
    try:
        yield log.run()
        while not log.has_ended():
            yield log.record()
    except EOFError:
        # In a layout that has changed, a length that is none runs past the end just as a cut record does.
        file_facts.cut_short = True
        if _KNOWN_BINARY[0] <= tuple(map(int, re.findall(r"\d+", log.version)[:2])) <= _KNOWN_BINARY[1]:
            return
    except (ValueError, LookupError):
        pass
    else:
        return
    version = re.sub(r"[^\w.-]", "", log.version)[:20]
    raise ValueError(
        f"is a binary log of Gatling {version} that is damaged, or in a layout that Loadbook does not know; "
        "save Gatling's console output instead"
    )


class _Binary:
    """Big-endian. Times count from the run's start, and a string that repeats is written as minus its number."""

    def __init__(self, data: Iterator[bytes]) -> None:
        self._data, self._held, self._at = data, b"", 0
        self._strings: dict[int, str] = {}
        self._start_ms = self._scenarios = 0
        self.version = ""

    def has_ended(self) -> bool:
        if self._at == len(self._held):
            self._held, self._at = next(filter(None, self._data), b""), 0
        return not self._held

    def run(self) -> Run:
        self._take(1)
        self.version = self._string()
        self._string()
        (self._start_ms,) = _LONG.unpack(self._take(8))
        self._string()
        self._scenarios = len([self._string() for _ in range(self._length())])
        for _ in range(self._length()):
            self._take(self._length())
        if not 1e12 < self._start_ms < 7e12:
            raise ValueError
        return Run(self._start_ms)

    def record(self) -> Record:
        match self._take(1)[0]:
            case 1:
                one = Request(self._groups(), self._cached(), self._time(), self._time(), self._flag(), self._cached())
                return one if one.start_ms <= one.end_ms else None
            case 2 if self._length() < self._scenarios:
                return User(self._flag(), self._time())
            case 3:
                groups, _ = self._groups(), self._time()
                return Group(groups, self._time(), self._int(), self._flag())
            case 4:
                return Unsent(self._cached(), self._time())
        raise ValueError

    def _take(self, count: int) -> bytes:
        while self._at + count > len(self._held):
            if (more := next(self._data, None)) is None:
                raise EOFError
            self._held, self._at = self._held[self._at :] + more, 0
        self._at += count
        return self._held[self._at - count : self._at]

    def _int(self) -> int:
        return int.from_bytes(self._take(4), signed=True)

    def _length(self) -> int:
        if not 0 <= (length := self._int()) <= _LONGEST_STRING:
            raise ValueError
        return length

    def _flag(self) -> bool:
        return (False, True)[self._take(1)[0]]

    def _time(self) -> int:
        return self._start_ms + self._int()

    def _string(self) -> str:
        data = self._take(self._length())
        return data.decode(("latin-1", "utf-16-le")[self._take(1)[0]], "replace") if data else ""

    def _cached(self) -> str:
        number = self._int()
        if number >= 0:
            self._strings[number] = self._string()
        return self._strings[abs(number)]

    def _groups(self) -> tuple[str, ...]:
        return tuple(self._cached() for _ in range(self._length()))
