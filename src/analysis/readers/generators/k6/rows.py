"""The value part of a row in k6's text summary, which perfscale imitates."""

import re
from contextlib import suppress

from analysis.readers.generators.k6.summary import stat_name
from analysis.readers.parsing.cells import finite
from analysis.units import parse_bytes, parse_seconds

Stats = dict[str, float]

_AMOUNT = r"-?\d[^\s=/]*(?: [kMGT]?B)?"
_RATE = re.compile(r"(\d+(?:\.\d+)?)%(?:\s+(\d+) out of (\d+)|\s+[^\d\s]+ ?(\d+)\s+[^\d\s]+ ?(\d+))?")
_COUNTER = re.compile(rf"({_AMOUNT})\s+({_AMOUNT})/s")
_GAUGE = re.compile(rf"({_AMOUNT})\s+min=({_AMOUNT})\s+max=({_AMOUNT})")
_TREND_STAT = re.compile(rf"(avg|min|med|max|count|p\(?[\d.]+\)?)=({_AMOUNT}|\S+)\s*")


def parse_row(text: str) -> Stats:
    """A counter, gauge, rate or trend under k6's names for its statistics. Raises ValueError.

    A trend's statistic that cannot be read is left out.
    """
    if re.search(r"\d{25}", text):
        raise ValueError(text)
    if rate := _RATE.fullmatch(text):
        if not (rate[2] or rate[4]):
            return {"rate": float(rate[1]) / 100}
        matches = float(rate[2] or rate[4])
        total = float(rate[3]) if rate[3] else matches + float(rate[5])
        share = matches / total if total else 0.0
        if abs(share * 100 - float(rate[1])) > 0.011:
            raise ValueError(text)
        return {"matches": matches, "total": total, "rate": share}
    if counter := _COUNTER.fullmatch(text):
        return {"count": parse_amount(counter[1]), "rate": parse_amount(counter[2])}
    if gauge := _GAUGE.fullmatch(text):
        value, low, high = map(parse_amount, gauge.groups())
        if high < value:
            raise ValueError(text)
        return {"value": value, "min": low, "max": high}
    if not text or _TREND_STAT.sub("", text):
        raise ValueError(text)
    stats = {}
    for stat, amount in _TREND_STAT.findall(text):
        with suppress(ValueError):
            stats[stat_name(stat)] = parse_amount(amount)
    return stats


def parse_amount(text: str) -> float:
    """A plain number, a share, bytes in powers of 1000, or a duration, which comes out in milliseconds."""
    if (number := finite(text.removesuffix("%"))) is not None:
        return number / 100 if text.endswith("%") else number
    if text.endswith("B"):
        return float(round(parse_bytes(text)))
    if not text.endswith("s"):
        raise ValueError(text)
    # Only the micro sign is not ASCII, so whatever a shell made of it stands for it.
    seconds = parse_seconds(re.sub(r"(?:\?|[^\0-\x7f])+", "µ", text.removeprefix("-")))
    return round(seconds * (-1000 if text.startswith("-") else 1000), 9)
