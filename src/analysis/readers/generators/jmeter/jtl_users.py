"""How many users a JTL shows, and whether they looped or arrived. A row counts only its own injector's threads."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from os.path import commonprefix
from typing import NamedTuple

_ADDRESS = re.compile(r"[\w.-]+:\d+-|\d+\.\d+\.\d+\.\d+-")
_MAX_DISORDER_SHARE, _FEW_ROWS = 0.02, 2
"""A clock that is set back, or the seam between two joined files, puts only a few rows out of order."""
_MAX_THREADS_PER_USER, _MAX_WAVES = 2, 10
"""Looping users mostly stay to the end, though a plan may send them in several waves."""
_REPLACES_THREADS = "-ThreadStarter "
"""In the names of plug-ins' thread groups, which may start a thread either on time or as another ends."""


class Threads(NamedTuple):
    """What a part of the file shows of its threads."""

    most: list[tuple[int, int, str, str, int]]
    """The second, the lap within this part, the host, the thread group, and the most threads on its injector."""
    laps: int
    """How often the threads went back in time, as they do where another injector's file was appended."""
    started: dict[str, int]
    """By thread group, the highest number of a thread."""
    requests: int
    repeats: int
    """The requests that their thread had sent before."""
    doubled: int
    """Those that it was still sending."""


class Census:
    """Adds up the parts of a file, in order."""

    def __init__(self) -> None:
        self._most: Counter[tuple[int, int, str, str]] = Counter()
        self._started: Counter[str] = Counter()
        self._laps = self._requests = self._repeats = self._doubled = 0

    def add(self, threads: Threads) -> None:
        for second, lap, host, group, most in threads.most:
            key = second, self._laps + lap, host, group
            self._most[key] = max(most, self._most[key])
        self._started |= Counter(threads.started)
        self._laps += threads.laps
        self._requests += threads.requests
        self._repeats += threads.repeats
        self._doubled += threads.doubled

    @property
    def is_muddled(self) -> bool:
        """Whether injectors with the same thread names are mixed beyond telling apart."""
        return bool(self._most) and self._doubled + self._laps > _FEW_ROWS + _MAX_DISORDER_SHARE * self._requests

    def users(self) -> Counter[int]:
        """By Unix second, over all injectors."""
        injectors = _injectors(self._started)
        by_injector: Counter[tuple[int, int, str, str]] = Counter()
        for (second, lap, host, group), most in self._most.items():
            key = second, lap, host, injectors.get(group, "")
            by_injector[key] = max(most, by_injector[key])
        users: Counter[int] = Counter()
        for (second, *_), most in by_injector.items():
            users[second] += most
        return users

    def arrivals(self, most_users: int) -> bool | None:
        """Whether each arrival had a thread of its own, which ran the script once. None if the file cannot tell."""
        started, loops = self._started.total(), 2 * self._repeats >= self._requests
        if started <= _MAX_THREADS_PER_USER * max(1, most_users):
            return False
        if loops:
            return None if most_users and started > _MAX_WAVES * most_users else False
        if not most_users or any(_REPLACES_THREADS in group for group in self._started):
            return None
        return True


def _injectors(groups: Collection[str]) -> dict[str, str]:
    """By thread group, what a remote injector put before its name.

    One JMeter gives each group its own number, so `a-Shop 1` and `b-Shop 1` ran on two.
    """
    alike = defaultdict(list)
    for group in groups:
        alike[group.rpartition("-")[2]].append(group)
    prefixes = {found[0] for group in groups if (found := _ADDRESS.match(group))}
    for ending, same in alike.items():
        if len(same) > 1 and re.search(r" \d+$", ending):
            common = commonprefix([f"-{group}"[::-1] for group in same])[::-1]  # noqa: RUF071 (names, not paths)
            prefixes |= {group.removesuffix(common.partition("-")[2]) for group in same}
    return {group: max(filter(group.startswith, prefixes), key=len, default="") for group in groups}
