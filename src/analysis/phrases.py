"""Numbers and lists as they are written in sentences, so that every page spells them alike."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from math import floor, log10

from analysis.noun import Noun

_SECONDS_BELOW = 600
_LONGEST_LIST = 36
"""Characters. Of more runs than can be named anyway, longer examples would swamp the sentence."""


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with thousands separated: 28.9, 357, 13,512."""
    if value == round(value):
        return f"{value:,.0f}"
    return f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"


def as_set(value: float) -> str:
    """A limit, with all the digits that the user gave it: 1.25, 1,500."""
    return f"{value:,.10g}"


def counted(count: float, noun: str, plural: str = "") -> str:
    """`1 run`, `3 runs`."""
    return f"{number(count)} {noun if count == 1 else plural or Noun(noun).plural}"


def percent(share: float, *, signed: bool = False) -> str:
    """One decimal, except that a share which is not zero never reads as 0%."""
    decimals = 1 if share == 0 else max(1, -floor(log10(abs(share) * 100)))
    return f"{share * 100:{'+' if signed else ''},.{decimals}f}".removesuffix(".0") + "%"


def size(size_bytes: float) -> str:
    """Binary units, as df and Kubernetes use them: 7.94 KiB, 957 MiB."""
    value = float(size_bytes)
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if abs(value) < 1024:
            return f"{number(value)} {unit}"
        value /= 1024
    return f"{number(value)} TiB"


def duration(seconds: float) -> str:
    """Seconds up to ten minutes, then minutes, hours and days."""
    for unit, unit_s, below_s in (("s", 1, _SECONDS_BELOW), ("min", 60, 7200), ("h", 3600, 172800)):
        if abs(seconds) < below_s:
            return f"{number(round(seconds / unit_s, 3))} {unit}"
    return f"{number(seconds / 86400)} days"


def duration_span(times_s: Collection[float]) -> str:
    """`242–243 s`, or `20 s to 61.8 min`."""
    if max(times_s) < _SECONDS_BELOW:
        return f"{span(times_s)} s"
    return " to ".join(dict.fromkeys(map(duration, (min(times_s), max(times_s)))))


def clock(time_s: float) -> str:
    """`19:08:29 UTC`."""
    return datetime.fromtimestamp(time_s, UTC).strftime("%H:%M:%S UTC")


def listed(names: Iterable[str], most: int = 6, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more` past `most` names."""
    shown = list(names)
    if len(shown) > most:
        shown = [*shown[: most - 1], f"{len(shown) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def span(values: Iterable[float], digits: int = 3) -> str:
    """The lowest and highest, as `26.4–28.7`, or one number when they read the same."""
    ordered = sorted(values)
    low, high = (number(value, digits) for value in (ordered[0], ordered[-1]))
    return high if float(low.replace(",", "")) == float(high.replace(",", "")) else f"{low}–{high}"


def percent_span(shares: Iterable[float]) -> str:
    """`75–92%`."""
    return f"{span((100 * share for share in shares), 2)}%"


def runs_named(ids: Iterable[str], most: int = 6) -> str:
    """`run m1` or `runs m1 and m2`: an id alone, such as `restart`, may read as an ordinary word."""
    shown = list(ids)
    while 2 < most < len(shown) and sum(map(len, shown[: most - 1])) > _LONGEST_LIST:
        most -= 1
    return f"{'run' if len(shown) == 1 else 'runs'} {listed(shown, most)}"


def sentence(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]
