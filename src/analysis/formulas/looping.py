"""What a change of the system can do for a fixed number of looping users, and what it cannot."""

from typing import NamedTuple

_SLACK = 1.25
"""A ramp, or the wait for the last replies, may take this much off a whole run's throughput."""
_TIMEOUT_MS = 60_000
"""Each failure may have kept its user waiting this long, and some tools leave that out of their mean."""
_ROUNDED_MS = 1
"""Some tools cut a mean to whole milliseconds."""


class Pace(NamedTuple):
    requests_per_s: float | None
    mean_ms: float | None
    failed_share: float | None


def shows_other_users(one: Pace, other: Pace) -> bool:
    """Whether two runs cannot have had the same users.

    N users who wait R and think Z send N ÷ (R + Z) a second, so throughput rises at most as far as R falls. Going from
    100/s at 100 ms to 200/s at 50 ms may be a fix. Going to 200/s at 100 ms takes more users, or shorter pauses.
    """
    slow, quick = sorted((one, other), key=lambda pace: pace.requests_per_s or 0)
    if not (slow.requests_per_s and quick.requests_per_s and slow.mean_ms and quick.mean_ms):
        return False
    longest_ms = slow.mean_ms + _ROUNDED_MS + (slow.failed_share * _TIMEOUT_MS if slow.failed_share else 0)
    return quick.requests_per_s / slow.requests_per_s > _SLACK * max(1, longest_ms / quick.mean_ms)
