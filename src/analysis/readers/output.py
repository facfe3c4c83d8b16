"""What a format's reader is handed: one tool's output, split from the rest of its file at headings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property, wraps
from itertools import chain
from typing import TypeVar

from analysis.readers.parsing import limits
from analysis.readers.parsing.clock import DATE_AND_TIME, find_time, without_times
from analysis.readers.parsing.rows import is_inside_a_row
from analysis.readers.sample import Phase, Reading, Sample
from analysis.readers.topics import Topic

_Input = TypeVar("_Input")
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_Reader = Callable[[_Input], list[Reading]]

_HEADING = re.compile(
    r"^(?:(#++)(?![ \t]*(?:HELP|TYPE|UNIT|EOF)\b)|(TS) (?=\d{9})|"
    r"(={2,}+>?|-{3,}+)(?!BEGIN |END )(?=[ \t]*[^\W_])|"
    # What `date` prints in a loop, unless it is all that the file holds.
    rf"(?=(?:{DATE_AND_TIME})[ \t\r]*$)(?:(?!\A)|(?=.*\n\s*\S)))(.*)\n?",
    re.MULTILINE,
)
# Most lines are ruled out at a glance.
_MAY_PRECEDE_HEADING = re.compile(r"\n(?=#(?! HELP | TYPE )|TS |==|---|\d{4}[-/]|[MTWFS][a-z]{2}[, ])")
_BEFORE = re.compile(r"(?<![a-z])(?:before|pre)(?![a-z])", re.IGNORECASE)
_AFTER = re.compile(r"(?<![a-z])(?:after|post)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Output:
    text: str
    zone: tzinfo | None = None
    heading: str = ""
    phase: Phase | None = None
    time: float | None = None
    zoneless: bool = False
    first_line: int = 1

    @cached_property
    def lines(self) -> list[str]:
        """The lines that hold anything, without the space around them."""
        return [line for line in map(str.strip, self.text.split("\n")) if line]

    @cached_property
    def subject(self) -> str:
        """What the heading says besides a phase and a time."""
        return " ".join(_AFTER.sub("", _BEFORE.sub("", without_times(self.heading))).split()).strip(" :,()@-")

    @property
    def open_ended(self) -> bool:
        """The last line has no line end. Either an editor saved it so, or the file was cut there."""
        return bool(self.text) and not self.text[-1].isspace()

    def doubt_last_value(self, name: str) -> tuple[str, ...]:
        """A warning, if the output ends in a number that could have lost digits."""
        if not self.open_ended or not re.search(r"(\d\.?|\d/[\dA-F]+)$", self.text[-12:]):
            return ()
        return (f"The file stops right after the value of {name}, with no line end. Check that it is whole.",)


def split_at_headings(whole: Output, more: Iterable[str] = ()) -> Iterator[Output]:
    """Each heading's output. One that names no phase or time takes them from the heading it stands under.

    `more` continues the text, in blocks of whole lines. Raises ValueError past a limit.
    """
    line = 1
    current = above = replace(whole, text="")
    above_marker = ""
    for text, match in _cut_at_headings(chain([whole.text], more)):
        yield replace(current, text=text, first_line=line)
        if not match:
            return
        line += text.count("\n") + 1
        marker, heading = match[1] or match[2] or match[3] or "date", match[4][:300].strip(" \t#=<-")
        phase, found = _phase(heading), find_time(heading, whole.zone)
        # `status before` speaks for its own output only, a bare `before` for all that follows.
        if marker == above_marker and (phase or found or above.subject):
            above, above_marker = replace(whole, text=""), ""
        current = replace(above, heading=heading, phase=phase or above.phase)
        if found:
            current = replace(current, time=found[0], zoneless=found[1])
        elif phase and above.phase not in (None, phase):
            current = replace(current, time=None, zoneless=False)
        if (phase or found) and not above_marker:
            above, above_marker = current, marker


def _cut_at_headings(blocks: Iterable[str]) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each stretch of text, with the heading that ends it."""
    text, position = "", 0
    for block in blocks:
        limits.check((len(text) - position) / 2**20, limits.FILE_BYTES // 2**20, "MiB under one heading")
        text, position = text[position:] + block, 0
        for start in chain([0], (found.end() for found in _MAY_PRECEDE_HEADING.finditer(text))):
            if (match := _HEADING.match(text, start)) and not is_inside_a_row(text, position, match):
                yield text[position:start], match
                position = match.end()
    yield text[position:], None


def _phase(heading: str) -> Phase | None:
    before, after = _BEFORE.search(heading), _AFTER.search(heading)
    if bool(before) == bool(after):
        return None
    return "before" if before else "after"


def about(topic: Topic) -> Callable[[_Reader[_Input]], _Reader[_Input]]:
    """A decorator by which a reader says what its readings are about, damaged ones included."""

    def decorate(read: _Reader[_Input]) -> _Reader[_Input]:
        return wraps(read)(lambda source: [replace(reading, topic=topic) for reading in read(source)])

    return decorate


def sample(metric: str, value: float | str | None, time: float | None = None, **labels: str) -> Sample:
    """A plain value, as every tool but k6 gives them."""
    return Sample(metric, "value", labels, time, float(value) if isinstance(value, int) else value)


def cut_short(file_format: str, detail: str) -> list[Reading]:
    return [Reading(file_format, problem=f"is cut short: {detail}")]


def snapshots(rows: Iterable[tuple[_Key, _Value]]) -> list[dict[_Key, _Value]]:
    """The lists that a loop appended to one another: a key that comes round again starts the next."""
    found: list[dict[_Key, _Value]] = []
    for key, value in rows:
        if not found or key in found[-1]:
            found.append({})
        found[-1][key] = value
    return found


def series_key(metric: str, labels: Mapping[str, str]) -> tuple[str, frozenset[tuple[str, str]]]:
    return metric, frozenset(labels.items())
