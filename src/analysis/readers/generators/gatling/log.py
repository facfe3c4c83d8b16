"""Gatling's simulation.log: its requests, its users second by second, and whether they arrived or looped."""

import re
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from analysis.readers.generators import request_log, tally
from analysis.readers.generators.gatling import records
from analysis.readers.generators.gatling.summaries import cause_of
from analysis.readers.generators.request_log import Point, tags_text
from analysis.readers.raw.format import HEAD_BYTES, FileFacts, Parsed, Stream

TEXT, BINARY = "gatling-text-log", "gatling-binary-log"

_TEXT = re.compile(rb"\s*(?:ASSERTION\t.*\s*)*(?:[^\t\n]*\t[^\t\n]*\t)?RUN\t.*\d{13}\t")
_BINARY = re.compile(rb"\0\0\0\0[\x03-\x40]\d+\.\d+")
"""A run record, which starts with Gatling's version."""
_AT_ONCE = 100_000
"""Records in memory at a time."""
_MOST_SECONDS = 200_000
"""Past two days, users are counted less often, so that one wrong stamp cannot fill the memory."""
_REPLACED_WITHIN_MS, _BY_CHANCE_MS = 2, 37
"""A closed model replaces a user at once. A delay that divides no usual period shows how often chance does so."""


def log_format(head: bytes) -> str | None:
    """The format of a simulation.log that starts so. Its version does not tell."""
    return BINARY if _BINARY.match(head) else TEXT if _TEXT.match(tally.plain(head)) else None


def _layout(first: bytes) -> Stream | None:
    if not (file_format := log_format(first[:HEAD_BYTES])):
        return None
    read = records.in_binary if file_format == BINARY else records.in_text
    return Stream(
        file_format, lambda data, file_facts: _points(read(data, file_facts), file_facts), request_log.read_tags
    )


def _points(found: Iterator[records.Record], file_facts: FileFacts) -> Iterator[Parsed]:
    starts_ms, ends_ms, runs_ms = array("q"), array("q"), []
    last_ms = 0
    while some := list(islice(found, _AT_ONCE)):
        points: list[Point] = []
        for record in some:
            match record:
                case records.Request(groups, name, start_ms, end_ms, ok, message):
                    points.append((tally.TIME, end_ms, end_ms - start_ms, _tags(groups, name, ok, message)))
                    last_ms = max(last_ms, end_ms)
                case records.Group(groups, end_ms, took_ms, ok):
                    points.append((request_log.TRANSACTION, end_ms, took_ms, _tags((), " / ".join(groups), ok, "")))
                case records.Unsent(message, time_ms):
                    points.append((tally.UNSENT, time_ms, 1, tags_text(cause=cause_of(message) or "no message")))
                case records.User(starts, time_ms):
                    (starts_ms if starts else ends_ms).append(time_ms)
                case records.Run(start_ms) if last_ms and start_ms > last_ms:
                    runs_ms.append(start_ms)  # logs of injectors that ran together are often joined too
        yield request_log.parsed(points, some.count(None))
    file_facts.breaks_us = [start_ms * 1000 for start_ms in runs_ms]
    if starts_ms and last_ms:
        users = list(_users(sorted(starts_ms), sorted(ends_ms), last_ms, file_facts))
        yield request_log.parsed(users)._replace(is_derived=True)


@lru_cache(maxsize=4096)
def _tags(groups: tuple[str, ...], name: str, ok: bool, message: str) -> str:
    cause = "" if ok else cause_of(message)
    outcome = {"status" if cause.isdecimal() else "error": cause}
    return tags_text(name=" / ".join((*groups, name)), group="::".join(groups), ok=str(ok).lower(), **outcome)


def _users(starts_ms: list[int], ends_ms: list[int], last_ms: int, file_facts: FileFacts) -> Iterable[Point]:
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

    def replacing(delay_ms: int) -> float:
        upper, lower = (ends.searchsorted(starts - delay_ms + way * _REPLACED_WITHIN_MS) for way in (1, -1))
        return float(np.mean(upper > lower))

    most = max(1, (np.arange(1, len(starts) + 1) - ends.searchsorted(starts, "right")).max())
    replaced, by_chance = replacing(0) + most / len(starts), replacing(_BY_CHANCE_MS)
    if len(starts) <= 2 * most or replaced > 0.9 > 2 * by_chance:
        file_facts.stats["arrivals"] = 0
    elif replaced < 0.9:
        file_facts.stats["arrivals"] = 1
    return ((tally.USERS, int(at_ms), users, "") for at_ms, users in zip(moments_ms[:, 2], active, strict=True))


SAMPLES = request_log.raw_format(log_format, _layout)
