"""What a run's name says of its place in a history: a date, a build's number or a commit."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import TypeVar

FEWEST_NIGHTS = 6
"""To make a history: four to learn the level and the noise from, and two to confirm a change."""

STAMP = r"20\d\d[-._]?[01]\d[-._]?[0-3]\d(?:[-_ .T]?[0-2]\d(?:[-:._h]?[0-5]\d){1,2}(?:[-._]?\d{3}Z|\d{3}|Z)?)?"
"""A pattern for a date, with any time of day down to the millisecond."""

_Item = TypeVar("_Item")
_DATE = re.compile(
    r"(?<![\d.])(20\d\d)[-._/]?([01]\d)[-._/]?([0-3]\d)"
    r"(?:[-_ .T]?([0-2]\d)[-:._h]?([0-5]\d)(?:[-:._m]?\d{2,5})?)?(?!\d)"
)
_UNIX_TIME = re.compile(r"(?<![^\W_])(1[4-9]\d{8})(?:\d{3})?(?![^\W_])")
_COMMIT = re.compile(r"(?<![^\W_])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}(?![^\W_])")
CLOCK_WORDS = r"builds?|nights?|nightly|days?|weeks?|ci|jobs?|pipelines?|commits?"
_BUILD = re.compile(rf"(?i)(?<![a-z])(?:{CLOCK_WORDS})[-_ #=/]?(\d+)")


def time_in(name: str) -> date | None:
    """A datetime, taken as UTC, if the name has the time of day too."""
    if found := _DATE.search(name):
        year, month, day, *clock = (int(part) for part in found.groups() if part)
        try:
            return datetime(year, month, day, clock[0], clock[1], tzinfo=UTC) if clock else date(year, month, day)
        except ValueError:
            return None
    return datetime.fromtimestamp(int(found[1]), UTC) if (found := _UNIX_TIME.search(name)) else None


def commit_in(name: str) -> str | None:
    return found[0] if (found := _COMMIT.search(name)) else None


def build_in(name: str) -> int | None:
    """99 for `build-99`."""
    return int(found[1]) if (found := _BUILD.search(_DATE.sub(" ", _COMMIT.sub(" ", name)))) else None


def numbers_in(name: str) -> list[int]:
    """As a key, it puts `build-99` before `build-100`. A commit's digits say nothing of the order."""
    return [int(digits) for digits in re.findall(r"\d+", _COMMIT.sub(" ", name))]


def by_name(items: Sequence[_Item], name: Callable[[_Item], str]) -> list[_Item]:
    """In the order of their dates or builds if every name has one, and otherwise as given."""
    if not all(time_in(name(item)) or build_in(name(item)) is not None for item in items):
        return list(items)
    return sorted(items, key=lambda item: (str(time_in(name(item))), numbers_in(name(item))))
