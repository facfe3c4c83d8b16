"""The time zone of a clock that names none, or that names the wrong one, as `date +%FT%TZ` does without `-u`.

Nothing in such a file gives it away. Another clock does: the two differ by just what a time zone's offset can be.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from analysis.session.model import Span

_OFFSETS_H = (*range(-12, 0), *range(1, 15), -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)
_OFFSETS_S = tuple(3600 * hours for hours in _OFFSETS_H)
_NEAR_S = 300
"""How long before or after a run its sampling may begin."""
_DAY_S = 86_400
WRONG_Z_ADVICE = "Write times with `date -u`. For these, remove the Z and set `timezone` in the manifest."


def offset_between_s(local_s: float, true_s: float) -> float | None:
    """The offset of a zone, which may be UTC, under which the two times are near."""
    return _offset_into_s(local_s, (true_s, true_s), (0, *_OFFSETS_S))


def offset_to_meet_s(
    local_s: Span, runs_s: Sequence[Span], zone: tzinfo | None = None, *, is_dated: bool = True
) -> float | None:
    """The one offset under which a recording meets a run. Times of day are also offset by their midnight."""
    start_s, _ = min(runs_s)
    stated = datetime.fromtimestamp(start_s, zone).utcoffset() if zone else None
    zones_s = (0, *_OFFSETS_S) if stated is None else [stated.total_seconds()]
    midnights_s = [0] if is_dated else [(start_s // _DAY_S + days) * _DAY_S for days in (-1, 0, 1)]
    possible_s = {zone_s - midnight_s for zone_s in zones_s for midnight_s in midnights_s}
    meeting_s = [offset_s for offset_s in possible_s if meets(local_s, runs_s, offset_s)]
    if len(meeting_s) == 1:
        return meeting_s[0]
    # A long recording meets the load in several zones, but was begun with it in only one.
    return _offset_into_s(local_s[0], (start_s, start_s), meeting_s)


def wrong_offset_s(stated_s: Span, runs_s: Sequence[Span]) -> float | None:
    """The offset that would make a recording begin with the first run, unless it makes sense where it is."""
    (first_s, last_s), first_run_s, end_s = stated_s, min(runs_s), max(end_s for _, end_s in runs_s)
    if any(_is_near(first_s, run_s) for run_s in runs_s) or (first_s < first_run_s[0] and last_s >= end_s):
        return None
    offset_s = offset_between_s(first_s, first_run_s[0]) or _offset_into_s(first_s, first_run_s, _OFFSETS_S)
    if offset_s is None or not meets(stated_s, runs_s):
        return offset_s
    # It does meet some run, so both of its ends must speak for the move. Sampling may go on through a drain.
    return offset_s if _is_near(last_s - offset_s, (end_s, end_s + 2 * _NEAR_S)) else None


def meets(local_s: Span, runs_s: Iterable[Span], offset_s: float = 0) -> bool:
    first_s, last_s = local_s
    return any(first_s - offset_s <= end_s and last_s - offset_s >= start_s for start_s, end_s in runs_s)


def apart(offset_s: float) -> str:
    """`9 h ahead of`."""
    return f"{abs(offset_s) / 3600:g} h {'ahead of' if offset_s > 0 else 'behind'}"


def _offset_into_s(local_s: float, span_s: Span, offsets_s: Iterable[float]) -> float | None:
    return next((offset_s for offset_s in offsets_s if _is_near(local_s - offset_s, span_s)), None)


def _is_near(time_s: float, span_s: Span) -> bool:
    return span_s[0] - _NEAR_S <= time_s <= span_s[1] + _NEAR_S
