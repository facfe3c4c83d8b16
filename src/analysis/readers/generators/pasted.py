"""Reports as people keep them: several to a file, among headings, prose and the commands that made them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from analysis.readers.parsing.cells import finite

TIME = r"(?:\d[\d.]{0,20} ?(?:[nuµμm]s|secs?|min|hr|[smh])(?![a-z]))+"
"""A pattern for `1.5ms`, `0.25 secs` and `1m30s`."""

_UNITS_MS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1, "s": 1e3, "m": 6e4, "h": 3.6e6}
_UNITS_MS |= {"sec": 1e3, "secs": 1e3, "min": 6e4, "hr": 3.6e6}
_PREAMBLE_CHARACTERS = 2000
"""Room for a heading, a few sentences and a command."""


class Pasted(NamedTuple):
    """One report, from its first line to the next report, and what stands above it."""

    above: str
    text: str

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
    """The text, cut wherever the pattern for a report's first line is found."""
    starts = [found.start() for found in re.finditer(first_line, text, re.MULTILINE)]
    for previous, start, end in zip([0, *starts], starts, [*starts[1:], len(text)], strict=False):
        yield Pasted(text[max(previous, start - _PREAMBLE_CHARACTERS) : start], text[start:end])


def option(command: str, flag: str) -> float | None:
    """The number that a command gives to a flag such as `-c`."""
    found = re.search(rf"(?<!\S)(?:{flag})[ =]?(\d[\d.]*)(?!\S)", command)
    return finite(found[1]) if found else None


def milliseconds(text: str | None) -> float | None:
    """`1m30s` is 90,000."""
    if not (text and re.fullmatch(TIME, text := text.strip())):
        return None
    parts = [(finite(amount), _UNITS_MS[unit]) for amount, unit in re.findall(r"([\d.]+) ?([^\d.]+)", text)]
    if any(amount is None for amount, _ in parts):
        return None
    return round(sum((amount or 0) * unit_ms for amount, unit_ms in parts), 6)
