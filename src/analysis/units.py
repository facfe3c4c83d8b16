"""Sizes, durations and shares as people type them. Each parser raises ValueError with an example."""

import re

_NUMBER = r"\d+(?:\.\d+)?"
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmgtp])(i?))?(?:b|bytes?)?", re.IGNORECASE)
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([a-zµμ]+)\s*")
_UNIT_S = {
    **dict.fromkeys(["ns"], 1e-9),
    **dict.fromkeys(["us", "µs", "μs"], 1e-6),
    **dict.fromkeys(["ms"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}


def parse_bytes(text: str) -> float:
    """`1Gi` and `1GiB` are 2³⁰ bytes, as in Kubernetes; `1G` and `1GB` are 10⁹."""
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a size; write it like 957MiB, 1Gi or 1GB")
    number, prefix, binary = match.groups()
    power = "kmgtp".index(prefix.lower()) + 1 if prefix else 0
    return float(number) * float(1024 if binary else 1000) ** power


def parse_seconds(text: str) -> float:
    """A duration in k6's spelling, such as `1m30s` or `250ms`. A bare number is seconds."""
    typed = text.strip().lower()
    if re.fullmatch(_NUMBER, typed):
        return float(typed)
    parts = _DURATION_PART.findall(typed)
    if not parts or _DURATION_PART.sub("", typed) or any(unit not in _UNIT_S for _, unit in parts):
        raise ValueError(f"{text!r} is not a duration; write it like 60s, 1m30s or 2h")
    return sum(float(number) * _UNIT_S[unit] for number, unit in parts)


def parse_share(text: str) -> float:
    """`1%` or `0.01`. A bare 1 or more is refused, because it could mean 1% or 100%."""
    match = re.fullmatch(rf"({_NUMBER})\s*(%?)", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a share; write it like 1% or 0.01")
    number = float(match[1])
    if match[2] and number <= 100:
        return number / 100
    if not match[2] and number < 1:
        return number
    raise ValueError(f"{text!r} is not clearly a share; write a percentage up to 100%, like 5%")
