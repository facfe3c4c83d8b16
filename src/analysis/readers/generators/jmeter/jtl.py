"""JMeter's JTL: its points, its users second by second, and where one run ends and the next begins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from analysis.phrases import counted
from analysis.readers.generators import request_log, tally
from analysis.readers.generators.jmeter.jtl_head import log_format
from analysis.readers.generators.jmeter.jtl_users import Census
from analysis.readers.generators.jmeter.summaries import CSV, XML
from analysis.readers.generators.request_log import RECEIVED, SENT, Point
from analysis.readers.raw.format import HEAD_BYTES, FileFacts, Parsed, Stream

if TYPE_CHECKING:
    from analysis.readers.generators.jmeter.jtl_cells import Rows

_SHORTEST_BREAK_MS, _SURE_BREAK_MS = 2000, 60_000
"""JMeter needs about two seconds to start again, and scripts seldom pause all their threads for a minute."""
_SHORTEST_RUN_S = 10
"""Silences that come closer together than this are pacing, since nobody runs a shorter test."""
_NEARBY_S = 120
"""How far from a silence to look for the full number of threads: past a usual ramp."""
_ALIKE = 4
"""Silences within this factor of each other can come from one random timer."""
_LONGEST_CODE = 20
"""A longer code is a script's own text, which may hold a reply."""


@dataclass
class _Second:
    """The requests that ended in it."""

    first_ms: float = float("inf")
    last_ms: int = 0
    users: int = 0
    threads_left: int | None = None
    traffic: defaultdict[str, float] = field(default_factory=partial(defaultdict, float))


def _layout(first: bytes) -> Stream | None:
    file_format = log_format(first[:HEAD_BYTES])
    if file_format == XML:
        from analysis.readers.generators.jmeter.jtl_xml import rows_in
    elif file_format == CSV:
        from analysis.readers.generators.jmeter.jtl_csv import rows_in
    else:
        return None
    return Stream(file_format, lambda text, file_facts: _points(rows_in(text, file_facts), file_facts), _tags)


def _tags(text: str) -> dict[str, str]:
    tags = dict(request_log.read_tags(text))
    tags["name"] = tags.get("name", "").strip()
    code, part_code = tags.pop("status", ""), tags.pop("cause", "")
    if code.startswith("Non HTTP"):
        return tags | {"status": "0", "error": _exception(code)}
    status = code if code.isdecimal() and len(code) == 3 else ""
    if tags.get("ok") == "false" and not status.startswith(("3", "4", "5")):
        if part_code == request_log.TRANSACTION:
            tags["error"] = "a step of the transaction failed"
        elif part_code:
            cause = f"HTTP {part_code}" if part_code.isdecimal() else _exception(part_code)
            tags["error"] = f"{cause} on an embedded resource"
        elif code and not status and len(code) < _LONGEST_CODE:
            tags["error"] = f"code {code}"
        else:
            tags["error"] = "an assertion failed"
    return tags | {"status": status}


def _exception(code: str) -> str:
    """`Non HTTP response code: java.net.SocketException` gives the name of the class."""
    return code.rpartition(" ")[2].rpartition(".")[2]


def _points(parts: Iterable["Rows"], file_facts: FileFacts) -> Iterator[Parsed]:
    from analysis.readers.generators.jmeter.jtl_rows import blocks_of

    by_number: defaultdict[int, _Second] = defaultdict(_Second)
    census, counts = Census(), Counter[str]()
    for block in blocks_of(parts):
        yield block.points
        census.add(block.threads)
        counts.update(block.counts)
        for number, first_ms, last_ms, left, sent, received in block.seconds:
            second = by_number[number]
            if last_ms >= second.last_ms:
                second.last_ms, second.threads_left = last_ms, left
            second.first_ms = min(second.first_ms, first_ms)
            for metric, size_bytes in ((SENT, sent), (RECEIVED, received)):
                if size_bytes is not None:
                    second.traffic[metric] += size_bytes
    for number, users in census.users().items():
        by_number[number].users = users
    seconds = [by_number[number] for number in sorted(by_number)]
    points: list[Point] = [
        (name, second.last_ms, size, "") for second in seconds for name, size in second.traffic.items()
    ]
    if census.is_muddled:
        file_facts.warnings.append(
            "Its threads' names repeat, as when injectors' files are merged, so the number of users is unknown. "
            "Keep each injector's file apart."
        )
    else:
        points += [(tally.USERS, second.last_ms, second.users, "") for second in seconds if second.users]
    yield request_log.parsed(points)._replace(is_derived=True)
    file_facts.warnings += _doubts(counts)
    if (arrivals := census.arrivals(max((second.users for second in seconds), default=0))) is not None:
        file_facts.stats["arrivals"] = arrivals
    file_facts.breaks_us = [(seconds[n - 1].last_ms + 1) * 1000 for n in _breaks(seconds)]


def _doubts(counts: Counter[str]) -> Iterator[str]:
    """Where requests are not what is counted, or do not show all that failed."""
    if counts["transactions counted"]:
        yield "It holds transactions without their requests, so each is counted as one request."
    if failed := counts["sub-results failed alone"]:
        yield (
            f"{counted(failed, 'sub-result')}, such as embedded resources, failed within requests that JMeter counts "
            "as successful."
        )
    if (failed := counts["transactions failed"]) and not counts["requests failed"]:
        yield f"{counted(failed, 'transaction')} failed although no request did. Look at the transactions' assertions."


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


SAMPLES = request_log.raw_format(log_format, _layout)
