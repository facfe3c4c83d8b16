"""The table `runs`."""

from datetime import datetime
from typing import NamedTuple


class RunRow(NamedTuple):
    """A row for each run, in the order in which they ran: what it was. Each of its figures is one more column."""

    run: str
    session: str
    started: datetime | None
    script: str
    """The id of the session's first run of the same script."""
    role: str
    group: str | None
    verdict: str
    passed: bool | None
    warmth: str
    warm: bool
    faulted: bool
    """A fault of the environment fell, or may have fallen, inside its load."""
    sound: bool
    """It speaks for the system: it was warm, and met no such fault."""
    configuration: str
    """Equal for the runs of one script with one level of each setting. No others may be pooled."""
    load: float | None
    """Its looping users, or else the iterations that it offered a second."""
    repeat_set: int
    """Equal for the runs of one configuration at one load. Group by it before taking runs for repeats."""
