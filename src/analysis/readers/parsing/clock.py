"""Times as tools print them and people type them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from analysis.readers.parsing.redact import quoted

_UNIX = re.compile(r"\d{9,19}(?:[.,]\d+)?|\d\.\d{9,}[eE]\+?\d\d?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([/.-])(\d\d?)\2\d\d(?:\d\d)?(?!\d)")
DATE_AND_TIME = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z| ?[+-]\d\d:?\d\d\b| UTC| GMT)?"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d\d?|\d\d? \w{3})(?: \d{4})? +\d\d:\d\d:\d\d"
    r"(?: [AP]M)?(?: [A-Z]{3,4}| [+-]\d{4})?(?: \d{4})?"
)
_STAMP = re.compile(DATE_AND_TIME + r"|(?<![\w.-])1\d{9}(?:\d{3})?(?:\.\d+)?(?![\w-])")
# Abbreviations that mean one thing. Any other, such as CST or IST, leaves the time without a zone.
_OFFSET_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "KST": 9, "JST": 9},
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


def parse_time(text: str, zone: tzinfo | None, day_first: bool | None = None) -> tuple[float, bool]:
    """Unix seconds, and whether UTC had to be assumed because neither the text nor `zone` names a zone.

    Raises ValueError for what is not a date, and for `01/02/2024` unless `day_first` settles it.
    """
    typed = " ".join(text.split())
    try:
        if _UNIX.fullmatch(typed):
            return _unix_seconds(float(typed.replace(",", "."))), False
        moment = _moment(typed, day_first)
        return moment.replace(tzinfo=moment.tzinfo or zone or UTC).timestamp(), not (moment.tzinfo or zone)
    except _AmbiguousDateError:
        raise ValueError(
            f"{quoted(typed)} could have the day or the month first; write the date like 2024-02-01"
        ) from None
    except (ValueError, ArithmeticError, OSError):
        raise ValueError(
            f"{quoted(typed)} is not a date and time; write it like 2024-02-01T18:30:00Z or as Unix seconds"
        ) from None


def find_time(line: str, zone: tzinfo | None) -> tuple[float, bool] | None:
    """The first time in a heading or log line, preferring one that names its zone."""
    found = []
    for stamp in _STAMP.findall(line[:200]):
        with suppress(ValueError):
            found.append(parse_time(stamp, zone))
    return min(found, key=lambda time: time[1], default=None)


def since_midnight_s(time_of_day: str, latest_s: float) -> float:
    """`1:30:00 PM` in seconds from the first midnight of a log, whose time before this one was `latest_s`."""
    hours, minutes, seconds = map(float, time_of_day.rstrip(" AMP").split(":"))
    if time_of_day.endswith("M"):
        hours = hours % 12 + (12 if time_of_day.endswith("PM") else 0)
    time_s = 3600 * hours + 60 * minutes + seconds
    return time_s + 86_400 * max(0, round((latest_s - time_s) / 86_400))


def without_times(line: str) -> str:
    return _STAMP.sub("", line)


def puts_day_first(text: str) -> bool | None:
    """What a date such as `25/10/2026` shows of its writer's habit, if anything."""
    match = _DAY_AND_MONTH.search(text)
    if not match:
        return None
    if int(match[3]) > 12:
        return False
    return True if int(match[1]) > 12 or match[2] == "." else None


class _AmbiguousDateError(Exception):
    pass


def _unix_seconds(number: float) -> float:
    for per_second in (1, 1e3, 1e6, 1e9):
        if 9e8 <= number / per_second < 5e9:
            return number / per_second
    raise ValueError


def _moment(typed: str, day_first: bool | None) -> datetime:
    if len(typed) > 80 or (re.fullmatch(r"[\d.,]*(?:[eE]\+?\d+)?", typed) and typed.count(".") < 2):
        raise ValueError
    with suppress(ValueError):
        return datetime.fromisoformat(typed)
    from dateutil import parser

    if match := _DAY_AND_MONTH.search(typed):
        shown = puts_day_first(typed)
        day_first = day_first if shown is None else shown
        if day_first is None and int(match[1]) != int(match[3]):
            raise _AmbiguousDateError
    # dateutil reads GMT+9 the POSIX way, as nine hours behind.
    typed = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$", "", typed)
    # It also fills what is missing from a default, so a whole date comes out the same under two.
    first, second = (
        parser.parse(typed, default=datetime(n, n, n), dayfirst=bool(match and day_first), tzinfos=_zone)
        for n in (1, 3)
    )
    if first != second:
        raise ValueError
    return datetime.combine(first.date(), first.timetz())


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    return timezone(timedelta(hours=_OFFSET_HOURS[name])) if name in _OFFSET_HOURS else None
