"""Reports as people keep them: several to a file, among headings, prose and the commands that made them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.credentials import is_a_secrets_name, names_a_secret
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.parsing.redact import ID
from analysis.readers.sample import Reading

TIME = r"(?:\d[\d.]{0,20} ?(?:[nuµμm]s|secs?|min|hr|[smh])(?![a-z]))+"
"""A pattern for `1.5ms`, `0.25 secs` and `1m30s`."""

_UNITS_MS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1, "s": 1e3, "m": 6e4, "h": 3.6e6}
_UNITS_MS |= {"sec": 1e3, "secs": 1e3, "min": 6e4, "hr": 3.6e6}
_PREAMBLE_CHARACTERS = 2000
"""Room for a heading, a few sentences and a command."""
_HEADING = re.compile(
    r"^(?:(#{1,6})(?: (?!of samples)|(?=[^\W\d]\w*$))|[=*-]{2,} ?(?=\w)| *<summary>)"
    r"(?!.* --?[a-zA-Z])(.{1,80}?)(?:</summary>)?[ :=*#-]*$",
    re.MULTILINE,
)
"""Markdown's, a folded block's, or a script's banner. One that has options is a command at root's prompt."""
_SEPARATOR = re.compile(r"(?i)(?:new|next|another)[-_ ](?:test|run|round|benchmark)|done|end|finished")
_LABEL = re.compile(
    r"(?!Error Set|All requests done)([^\W\d][\w .=+/-]{0,50}?|\d[\w.=+/-]{0,30}?(?: [a-z][\w/]*)?)[:. ]*"
)
"""What a script echoes before a test: `Testing express...` or `100 users`, but not `403 Forbidden`."""
_AMOUNT = re.compile(r"\d{1,3}|\d000?|\d{1,3}0{3,4}|" + "|".join(str(2**power) for power in range(10, 24)))
"""An amount of work is small, round or a power of two. Any other number may be an account or a one-time code."""
_AMOUNT_WORD = re.compile(r"(?i)size|count|len(?:gth)?|bits|bytes|limit")
_CODE_WORD = re.compile(
    r"(?i)(?:pin|sms|auth)?code|key|pin|[th]?otp|mfa|cv[cv]|pass|pw|sid|sig|session|nonce|verify|confirm|reset|unlock"
)


class Pasted(NamedTuple):
    """One report, from its first line to the next report, and what stands above it."""

    above: str
    text: str
    headings: tuple[str, ...] = ()
    """Those that it stands under, the outermost first."""

    def titled(self, reading: Reading, url: str = "") -> Reading:
        """The reading with what may tell it from the file's other reports."""
        found = re.match(r"\w+://(?:[^/]*@)?([^/:?#]*)(?::(\d+))?", url)
        host, port = found.groups() if found else ("", "")
        target = (host, f"port{port}" if port else "", url_name(url))
        return replace(reading, headings=self.headings, target=target)

    def find(self, pattern: str) -> str | None:
        found = re.search(pattern, self.text, re.MULTILINE)
        return found[1] if found else None

    def number(self, label: str) -> float | None:
        """The number after a label, which is a pattern."""
        return finite(self.find(rf"{label}\s+(\d[\d.]*)"))

    def time_ms(self, label: str) -> float | None:
        return milliseconds(self.find(rf"{label}\s+({TIME})"))

    def command(self, program: str) -> str:
        """The options in the last command above it that ran the program, as a prompt or `set -x` shows it."""
        commands = re.findall(rf"(?<![\w-]){program} ((?:.* )?-.*)", self.above.replace("\\\n", " "))
        return commands[-1] if commands else ""


def reports(text: str, first_line: str) -> Iterator[Pasted]:
    """The text, cut wherever the pattern for a report's first line is found, or else at the group that it names."""
    starts = [found.start(found.lastgroup or 0) for found in re.finditer(first_line, text, re.MULTILINE)]
    by_depth: dict[int, str] = {}
    for previous, start, end in zip([0, *starts], starts, [*starts[1:], len(text)], strict=False):
        for marks, words in _HEADING.findall(text, previous, start):
            if _SEPARATOR.fullmatch(words):
                continue
            depth = len(marks) or 7
            by_depth = {outer: title for outer, title in by_depth.items() if outer < depth} | {depth: words}
        above = text[max(previous, start - _PREAMBLE_CHARACTERS) : start]
        yield Pasted(above, text[start:end], (*by_depth.values(), *_label(above)))


def up_to(line: str, opening: str, another: str) -> str:
    """A pattern for a line that every report has, from the opening that people may leave out. All are patterns."""
    return rf"(?:(?:{opening}).*\n(?:(?!.*(?:{another})).*\n){{0,99}}?.{{0,99}}?)?{line}"


def path_of(url: str) -> str:
    """A URL without its host and its query, either of which may hold a secret."""
    return re.sub(r"^\w+://[^/?#]*/?", "/", url).partition("?")[0]


def url_name(url: str) -> str:
    """`/fib/{id} (30)`. Where a tool is given one URL, its numbers say what work was asked for, and are no ids.

    A short secret looks like an amount, so no number is kept that follows a secret's name, in the path or as its key.
    """
    name = endpoint_name(path := path_of(url))
    segments = list(takewhile(lambda segment: not _names_a_code(segment), path.split("/")))
    numbers = [
        given
        for given, shown in zip(segments, name.split("/"), strict=False)
        if shown == ID and _AMOUNT.fullmatch(given)
    ]
    for key, value in parse_qsl(url.partition("?")[2]):
        is_word = endpoint_name(f"/{key}") == f"/{key}"  # a key may itself be a token
        if is_word and _AMOUNT.fullmatch(value) and not (names_a_secret(key) or _names_a_code(key)):
            numbers.append(f"{key}={value}")
    return endpoint_name(f"{name} ({', '.join(numbers)})") if numbers else name


def _names_a_code(name: str) -> bool:
    """`api_key` and `reset-password` do, and `key_size` names an amount."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", unquote(name))
    is_amount = bool(words and _AMOUNT_WORD.fullmatch(words[-1]))
    return is_a_secrets_name(name) or (any(map(_CODE_WORD.fullmatch, words)) and not is_amount)


def _label(above: str) -> list[str]:
    worded = (line.strip() for line in above.split("\n")[:-1] if re.search(r"\w", line))
    lines = [line for line in worded if not re.search(r" --?[a-zA-Z]", line)]
    return [found[1]] if lines and (found := _LABEL.fullmatch(lines[-1])) else []


def option(command: str, flag: str) -> float | None:
    """The number that a command gives to a flag such as `-c`."""
    found = re.search(rf"(?<!\S)(?:{flag})[ =]?(\d[\d.]*)(?!\S)", command)
    return finite(found[1]) if found else None


def url_in(command: str) -> str:
    """The one URL that a command was aimed at. One in a header is not."""
    urls = re.findall(r"(?<!: )(?<![^\s'\"])https?://[^\s'\"]+", command)
    return urls[0] if len(urls) == 1 else ""


def milliseconds(text: str | None) -> float | None:
    """`1m30s` is 90,000."""
    if not (text and re.fullmatch(TIME, text := text.strip())):
        return None
    parts = [(finite(amount), _UNITS_MS[unit]) for amount, unit in re.findall(r"([\d.]+) ?([^\d.]+)", text)]
    if any(amount is None for amount, _ in parts):
        return None
    return round(sum((amount or 0) * unit_ms for amount, unit_ms in parts), 6)
