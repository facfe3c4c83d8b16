"""Gatling's simulation.log: its requests, its users second by second, and whether they arrived or looped."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice

from analysis.readers.generators import request_log, tally
from analysis.readers.generators.gatling import records
from analysis.readers.generators.request_log import Point
from analysis.readers.raw.blocks import plain
from analysis.readers.raw.format import FileFacts, Parsed

TEXT, BINARY = "gatling-text-log", "gatling-binary-log"

_TEXT = re.compile(rb"\s*(?:ASSERTION\t.*\s*)*(?:[^\t\n]*\t[^\t\n]*\t)?RUN\t.*\d{13}\t")
_BINARY = re.compile(rb"\0\0\0\0[\x03-\x40]\d+\.\d+")
"""A run record, which starts with Gatling's version."""
_AT_ONCE = 100_000
"""Records in memory at a time."""
_TOGETHER = 0.8
"""Of users who stay, this share is at work at once. Fewer may have arrived at a rate and piled up in a queue."""
_MOST_SECONDS = 200_000
"""Past two days, users are counted less often, so that one wrong stamp cannot fill the memory."""
_REPLACED_WITHIN_MS, _BY_CHANCE_MS = 2, 37
"""A closed model replaces a user at once. A delay that divides no usual period shows how often chance does so."""


def log_format(head: bytes) -> str | None:
    """The format of a simulation.log that starts so. Its version does not tell."""
    return BINARY if _BINARY.match(head) else TEXT if _TEXT.match(plain(head)) else None


def _read(blocks: Iterator[bytes], file_facts: FileFacts) -> Iterator[Parsed]:
    found = (records.in_binary if file_facts.format == BINARY else records.in_text)(blocks, file_facts)
    starts_ms, ends_ms, runs_ms = array("q"), array("q"), []
    last_ms = requests = 0
    while some := list(islice(found, _AT_ONCE)):
        points: list[Point] = []
        for point in filter(None, some):
            metric, time_ms = point[0], int(point[1])
            if metric in (records.USER_STARTS, records.USER_ENDS):
                (starts_ms if metric == records.USER_STARTS else ends_ms).append(time_ms)
            elif metric != records.RUN_STARTS:
                points.append(point)
                if metric == tally.TIME:
                    last_ms, requests = max(last_ms, time_ms), requests + 1
            elif last_ms and time_ms > last_ms:  # logs of injectors that ran together are often joined too
                runs_ms.append(time_ms)
        yield request_log.parsed(points, some.count(None))
    file_facts.breaks_us = [start_ms * 1000 for start_ms in runs_ms]
    if starts_ms and last_ms:
        users = list(_users(sorted(starts_ms), sorted(ends_ms), last_ms, requests, file_facts))
        yield request_log.parsed(users)._replace(is_derived=True)


def _users(
    starts_ms: list[int], ends_ms: list[int], last_ms: int, requests: int, file_facts: FileFacts
) -> Iterable[Point]:
    """Each second's usual number of active users. `file_facts` learns whether they arrived at a rate.

    Users who stay, or who each start as another ends, are a closed model. Where they start so thick that any would
    follow an end by chance, the model stays unknown.
    """
    import numpy as np

    starts, ends = np.array(starts_ms), np.array(ends_ms, dtype=np.int64)
    step_ms = 1000 * (1 + max(0, last_ms - starts_ms[0]) // 1000 // _MOST_SECONDS)
    seconds_ms = np.arange(starts_ms[0], max(last_ms, starts_ms[0] + 1), step_ms)
    moments_ms = np.minimum(seconds_ms[:, None] + np.arange(100, 1000, 200), last_ms - 1)
    active = np.median(starts.searchsorted(moments_ms, "right") - ends.searchsorted(moments_ms, "right"), axis=1)

    most = max(1, (np.arange(1, len(starts) + 1) - ends.searchsorted(starts, "right")).max())

    def replacing(delay_ms: int) -> float:
        """The share of those after the first wave who started that long after another ended."""
        later = starts[min(most, len(starts) - 1) :] - delay_ms
        upper, lower = (ends.searchsorted(later + way * _REPLACED_WITHIN_MS) for way in (1, -1))
        return float(np.mean(upper > lower))

    replaced, by_chance = replacing(0), replacing(_BY_CHANCE_MS)
    # Users who come one after another, each to send one request, are together only because they queue.
    are_queueing = requests <= len(starts) and starts_ms[-1] - starts_ms[0] > step_ms
    if (most >= _TOGETHER * len(starts) and not are_queueing) or replaced > 0.9 > 2 * by_chance:
        file_facts.stats["arrivals"] = 0
    elif replaced < 0.9:
        file_facts.stats["arrivals"] = 1
    return ((tally.USERS, int(at_ms), users, "") for at_ms, users in zip(moments_ms[:, 2], active, strict=True))


SAMPLES = request_log.raw_format(log_format, _read)
