"""An iteration's time in parts that do not overlap, outermost first."""

from typing import Literal

from analysis.measures.resources.resource import IN_DATABASE, Name
from analysis.measures.resources.usage import Usage

Part = Name | Literal["outside", "acquire", "hold", "rest"]
IN_HOLD: tuple[Part, ...] = (*IN_DATABASE, "hold")


def split_ms(usage: Usage, *, opens_hold: bool = True) -> dict[Part, float]:
    """The parts that were measured. They add up to the time that the client saw, where the timers agree.

    An opened `hold` is what the database's own figures leave of it. A call made during a hold counts as a call.
    """
    opened = IN_DATABASE if opens_hold else ()
    in_database: dict[Part, float] = {name: ms for name in opened if (ms := usage.ms(name)) is not None}
    hold_ms, seen_ms = usage.hold_ms, sum(in_database.values())
    # Sampled parts may come to more than the hold that they are part of.
    scale = min(1, hold_ms / seen_ms) if hold_ms is not None and seen_ms else 1
    rest_ms, calls_ms = usage.rest_ms, usage.ms("dependency")
    overlap_ms = min(max(0.0, -rest_ms), calls_ms) if rest_ms and calls_ms else 0
    parts: dict[Part, float | None] = {
        "outside": usage.outside_ms,
        "acquire": usage.acquire_ms,
        **{name: ms * scale for name, ms in in_database.items()},
        "hold": None if hold_ms is None else hold_ms - seen_ms * scale - overlap_ms,
        "dependency": calls_ms,
        "rest": rest_ms,
    }
    return {part: max(0.0, ms) for part, ms in parts.items() if ms is not None}
