"""What a change of the system can do for a fixed number of looping users, and what it cannot."""

from typing import NamedTuple

_SLACK = 1.25
"""A ramp, or the wait for the last replies, may take this much off a whole run's throughput."""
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
    (rate_per_s, mean_ms, failed), (other_per_s, other_ms, other_failed) = one, other
    if failed or other_failed:
        return False  # a timeout keeps its user waiting, and some tools leave it out of their mean
    if not (rate_per_s and other_per_s and mean_ms and other_ms):
        return False
    (low_per_s, low_ms), (high_per_s, high_ms) = sorted([(rate_per_s, mean_ms), (other_per_s, other_ms)])
    return high_per_s / low_per_s > _SLACK * max(1, (low_ms + _ROUNDED_MS) / high_ms)
