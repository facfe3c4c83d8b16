"""The records of a simulation.log, as text (Gatling 2.0 to 3.12) and in the private binary form that followed."""

import re
from collections.abc import Iterator
from functools import lru_cache

from analysis.readers.generators import request_log, tally
from analysis.readers.generators.gatling.summaries import cause_of
from analysis.readers.generators.request_log import Point, tags_text
from analysis.readers.raw.format import FileFacts

Record = Point | None
"""None is a damaged one."""
RUN_STARTS, USER_STARTS, USER_ENDS = "RUN", "START", "END"
"""In the place of a metric, for the records that mark a moment and measure nothing."""

_KNOWN_BINARY = ((3, 12), (3, 15))
"""The first and last versions whose layout was seen. A later one is read if all its records fit."""
_LONGEST_STRING = 2**24
_OUTCOMES = {"OK": True, "KO": False}


def in_text(text: Iterator[bytes], file_facts: FileFacts) -> Iterator[Record]:
    """Each run's first record gives the layout of the rest."""
    version = (3, 4)
    for lines in text:
        for line in filter(str.strip, lines.decode().split("\n")):
            cells = line.rstrip("\r").split("\t")
            try:
                if cells[0] == "RUN" or (cells[2:3] == ["RUN"] and cells[0] not in ("REQUEST", "ASSERTION")):
                    version = _version(cells)
                    yield RUN_STARTS, _time_ms(re.findall(r"\t(\d{13})\t", line)[0]), 0, ""
                elif cells[0] != "ASSERTION":
                    yield _from_cells(*(cells if version >= (3, 4) else _modernised(cells, version)))
            except (ValueError, LookupError):
                if lines.endswith(b"\n"):
                    yield None
                else:
                    file_facts.cut_short = True


def _version(run: list[str]) -> tuple[int, int]:
    """It comes last, after a description that may look like one. All of Gatling 2 says 2.0, but 2.2 moved `RUN`."""
    major, minor = map(int, re.findall(r"\d+", "\t".join(run).rstrip().rpartition("\t")[2])[:2])
    return (2, 2) if major == 2 and run[0] == "RUN" else (major, minor)


def _modernised(cells: list[str], version: tuple[int, int]) -> list[str]:
    """A record as Gatling writes it since 3.4: its kind first, and no scenario or user's id beside a request."""
    if version < (2, 2):
        scenario, user, kind, *rest = cells
        # It also timed the last byte sent and the first received, and counted a group's requests.
        unused = {"REQUEST": slice(3, 5), "GROUP": slice(4, 6)}
        del rest[unused.get(kind, slice(0))]
        cells = [kind, scenario, user, *rest]
    match cells:
        case ["USER", scenario, _, event, started, ended, *_]:
            return ["USER", scenario, event, started if event == USER_STARTS else ended]
        case ["GROUP", message, time] if version < (3, 0):  # an error, under the wrong name
            return ["ERROR", message, time]
        case ["REQUEST" | "GROUP" as kind, *rest]:
            return [kind, *rest[2 if version < (3, 0) else 1 :]]
    return cells


def _from_cells(kind: str, *cells: str) -> Record:
    groups = tuple(cells[0].split(",")) if cells[0].strip() else ()
    match kind:
        case "REQUEST" if (start_ms := _time_ms(cells[2])) <= (end_ms := _time_ms(cells[3])):
            return _request(groups, cells[1], start_ms, end_ms, _OUTCOMES[cells[4].strip()], "".join(cells[5:6]))
        case "GROUP":
            return _group(groups, _time_ms(cells[2]), int(cells[3]), _OUTCOMES[cells[4].strip()])
        case "USER" if cells[1] in (USER_STARTS, USER_ENDS):
            return cells[1], _time_ms(cells[2]), 0, ""
        case "ERROR":
            return _unsent(cells[0], _time_ms(cells[1]))
    raise ValueError(kind)


def _time_ms(cell: str | int) -> int:
    if not 1e12 < int(cell) < 7e12:
        raise ValueError(cell)
    return int(cell)


def _request(groups: tuple[str, ...], name: str, start_ms: int, end_ms: int, ok: bool, message: str) -> Record:
    return (tally.TIME, end_ms, end_ms - start_ms, _tags(groups, name, ok, message)) if start_ms <= end_ms else None


def _group(groups: tuple[str, ...], end_ms: int, took_ms: int, ok: bool) -> Point:
    """Its time is the sum of its requests' times."""
    return request_log.TRANSACTION, end_ms, took_ms, _tags((), " / ".join(groups), ok, "")


def _unsent(message: str, time_ms: int) -> Point:
    return tally.UNSENT, time_ms, 1, tags_text(cause=cause_of(message) or "no message")


@lru_cache(maxsize=4096)
def _tags(groups: tuple[str, ...], name: str, ok: bool, message: str) -> str:
    cause = "" if ok else cause_of(message)
    outcome = {"status" if cause.isdecimal() else "error": cause}
    return tags_text(name=" / ".join((*groups, name)), group="::".join(groups), ok=str(ok).lower(), **outcome)


def in_binary(data: Iterator[bytes], file_facts: FileFacts) -> Iterator[Record]:
    """Up to the last whole record. Raises ValueError, naming the version, at one that fits no known layout."""
    log = _Binary(data)
    try:
        yield log.run()
        while not log.has_ended():
            yield log.record()
    except (EOFError, ValueError, LookupError) as error:
        # In a layout that has changed, a length that is none runs past the end just as a cut record does.
        is_known = _KNOWN_BINARY[0] <= tuple(map(int, re.findall(r"\d{1,9}", log.version)[:2])) <= _KNOWN_BINARY[1]
        if not (is_known and isinstance(error, EOFError)):
            version = re.sub(r"[^\w.-]", "", log.version)[:20]
            raise ValueError(
                f"is a binary log of Gatling {version} that is damaged, or in a layout that Loadbook does not know; "
                "save Gatling's console output instead"
            ) from None
        file_facts.cut_short = True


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

    def run(self) -> Point:
        self._take(1)
        self.version = self._string()
        self._string()
        self._start_ms = _time_ms(int.from_bytes(self._take(8)))
        self._string()
        self._scenarios = len([self._string() for _ in range(self._length())])
        for _ in range(self._length()):
            self._take(self._length())
        return RUN_STARTS, self._start_ms, 0, ""

    def record(self) -> Record:
        match self._take(1)[0]:
            case 1:
                groups, name = self._groups(), self._cached()
                return _request(groups, name, self._time(), self._time(), self._flag(), self._cached())
            case 2 if self._length() < self._scenarios:
                return USER_STARTS if self._flag() else USER_ENDS, self._time(), 0, ""
            case 3:
                groups, _ = self._groups(), self._time()
                return _group(groups, self._time(), self._int(), self._flag())
            case 4:
                return _unsent(self._cached(), self._time())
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
