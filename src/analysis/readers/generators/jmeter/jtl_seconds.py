"""A JTL second by second: its users, whether they looped or arrived, and where one run ends and the next begins."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from analysis.grouping import grouped
from analysis.readers.generators import request_log, tally
from analysis.readers.raw.format import FileFacts, Parsed

_ADDRESS = re.compile(r"[\w.-]+:\d+-|\d+\.\d+\.\d+\.\d+-")
_MAX_DISORDER_SHARE, _FEW_ROWS = 0.02, 2
"""A clock that is set back, or the seam between two joined files, puts only a few rows out of order."""
_MAX_THREADS_PER_USER, _MAX_WAVES = 2, 10
"""Looping users mostly stay to the end, though a plan may send them in several waves."""
_REPLACES_THREADS = "-ThreadStarter "
"""In the names of plug-ins' thread groups, which may start a thread either on time or as another ends."""
_SHORTEST_BREAK_MS, _SURE_BREAK_MS = 2000, 60_000
"""JMeter needs about two seconds to start again, and scripts seldom pause all their threads for a minute."""
_SHORTEST_RUN_S = 10
"""Silences that come closer together than this are pacing, since nobody runs a shorter test."""
_NEARBY_S = 120
"""How far from a silence to look for the full number of threads: past a usual ramp."""
_ALIKE = 4
"""Silences within this factor of each other can come from one random timer."""


@dataclass
class _Second:
    """The requests that ended in it."""

    first_ms: float = float("inf")
    last_ms: int = 0
    threads_left: int | None = None
    threads: dict[tuple[int, str, str], int] = field(default_factory=dict)
    """By lap, host and thread group, the most threads that a row counted. It counts only its own injector's."""
    users: int = 0
    traffic: dict[str, float] = field(default_factory=dict)


class Census:
    """Adds up the parts of a file, in order."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        """Of the `requests`, of those that `jtl_threads.laps_of` counts, and of rows that may need a warning."""
        self._seconds: defaultdict[int, _Second] = defaultdict(_Second)
        self._started: Counter[str] = Counter()
        """By thread group, the highest number of a thread."""

    def add(self, totals: Iterable[tuple[Any, ...]], threads: Iterable[str], counts: Mapping[str, int]) -> None:
        """A part's totals by the second, the names of its threads, and its counts of rows."""
        for number, lap, host, group, most, first_ms, last_ms, left, sent, received in totals:
            second = self._seconds[number]
            if most:
                key = self.counts["laps"] + lap, host or "", group
                second.threads[key] = max(most, second.threads.get(key, 0))
            if last_ms >= second.last_ms:
                second.last_ms, second.threads_left = last_ms, left
            second.first_ms = min(second.first_ms, first_ms)
            for metric, size_bytes in ((request_log.SENT, sent), (request_log.RECEIVED, received)):
                if size_bytes is not None:
                    second.traffic[metric] = second.traffic.get(metric, 0) + size_bytes
        for name in threads:
            group, _, number = name.rpartition("-")  # JMeter numbers a group's threads as it starts them: `Shop 1-20`
            if number.isdecimal() and len(number) < 10:
                self._started[group] = max(int(number), self._started[group])
        self.counts.update(counts)

    def points(self, file_facts: FileFacts) -> Parsed:
        """Each second's traffic and users. `file_facts` learns the workload model, and where runs begin."""
        seconds, injectors = [self._seconds[number] for number in sorted(self._seconds)], _injectors(self._started)
        for second in seconds:
            by_injector: Counter[tuple[int, str, str]] = Counter()
            for (lap, host, group), most in second.threads.items():
                key = lap, host, injectors.get(group, "")
                by_injector[key] = max(most, by_injector[key])
            second.users = by_injector.total()
        most_users = max((second.users for second in seconds), default=0)
        points = [(name, second.last_ms, size, "") for second in seconds for name, size in second.traffic.items()]
        out_of_order = self.counts["doubled"] + self.counts["laps"]
        if most_users and out_of_order > _FEW_ROWS + _MAX_DISORDER_SHARE * self.counts["requests"]:
            file_facts.warnings.append(
                "Its threads' names repeat, as when injectors' files are merged, so the number of users is unknown. "
                "Keep each injector's file apart."
            )
        else:
            points += [(tally.USERS, second.last_ms, second.users, "") for second in seconds if second.users]
        if (arrivals := self._arrivals(most_users)) is not None:
            file_facts.stats["arrivals"] = arrivals
        file_facts.breaks_us = [(seconds[n - 1].last_ms + 1) * 1000 for n in _breaks(seconds)]
        return request_log.parsed(points)._replace(is_derived=True)

    def _arrivals(self, most_users: int) -> bool | None:
        """Whether each arrival had a thread of its own, which ran the script once. None if the file cannot tell."""
        started, loops = self._started.total(), 2 * self.counts["repeats"] >= self.counts["requests"]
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
    alike = grouped((group.rpartition("-")[2], group) for group in groups)
    prefixes = {found[0] for group in groups if (found := _ADDRESS.match(group))}
    for ending, same in alike.items():
        if len(same) > 1 and re.search(r" \d+$", ending):
            common = commonprefix([f"-{group}"[::-1] for group in same])[::-1]  # noqa: RUF071 (names, not paths)
            prefixes |= {group.removesuffix(common.partition("-")[2]) for group in same}
    return {group: max(filter(group.startswith, prefixes), key=len, default="") for group in groups}


def _breaks(seconds: Sequence[_Second]) -> Iterator[int]:
    """The positions at which another run begins. JMeter appends to a file, and marks nothing.

    No request is under way between runs, as one is during a stall. A short silence is a break if the threads wound
    down before it and came back after it, and a long one in any case, unless others like it show a script's pacing.
    """
    silences_ms, begun_ms = {}, float("inf")
    for n in reversed(range(1, len(seconds))):
        begun_ms = min(begun_ms, seconds[n].first_ms)
        if (silence_ms := begun_ms - seconds[n - 1].last_ms) >= _SHORTEST_BREAK_MS / 2:
            silences_ms[n] = silence_ms
    places = [0, *sorted(silences_ms), len(seconds)]
    for start, at, end in zip(places, places[1:], places[2:], strict=False):
        is_pacing = any(
            1 / _ALIKE < silences_ms.get(other, 0) / silences_ms[at] < _ALIKE and abs(other - at) < _SHORTEST_RUN_S
            for other in (start, end)
        )
        left = seconds[at - 1].threads_left
        sides = (seconds[max(0, at - _NEARBY_S) : at], seconds[at : at + _NEARBY_S])
        wound_down = left and all(2 * left <= max(second.users for second in side) for side in sides)
        if not is_pacing and silences_ms[at] >= (_SHORTEST_BREAK_MS if wound_down else _SURE_BREAK_MS):
            yield at
