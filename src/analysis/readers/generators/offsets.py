"""The CSV of hey and of oha: a row for each reply, timed from the start of the run, with no clock.

The store needs a clock, so these rows give exact totals and a history of each second. Neither tool writes a row for a
request that got no reply.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from analysis.formulas.histogram import percentiles
from analysis.phrases import counted
from analysis.readers.generators import statuses, tally
from analysis.readers.generators.report import Endpoint, RequestError
from analysis.readers.generators.stats import exact_latency
from analysis.readers.output import Output
from analysis.readers.parsing.table_search import table_in_text
from analysis.readers.sample import Reading, Tick

_PERCENTS = (0, 10, 25, 50, 75, 90, 95, 99, 100)
_ROUNDING_S = 0.0001
"""hey rounds both times to this, so a request may seem to start before the last one on its connection ended."""
_LEAST_BUSY_SHARE = 0.75
"""Looping connections are in some row nearly all the time."""
_MOST_TICKS = 3600


class _Reply(NamedTuple):
    start_s: float
    took_s: float
    status: str

    @property
    def end_s(self) -> float:
        return self.start_s + self.took_s


def read(file_format: str, columns: tuple[str, str, str], output: Output) -> list[Reading]:
    """`columns` are the titles of each reply's start, its time and its status. Times are in seconds."""
    if not tally.has_columns(output, columns):
        return []
    table = table_in_text(output.text, columns)
    rows = list(zip(*map(table.numbers, columns), strict=True)) if table else []
    if output.open_ended and len(rows) > 1 and _is_cut(output.lines):
        rows[-1] = (None, None, None)
    replies = [
        _Reply(at_s, took_s, f"{code:.0f}")
        for at_s, took_s, code in rows
        if code and at_s is not None and took_s is not None
    ]
    if not replies:
        return [Reading(file_format, problem="has no row, as when no request got a reply; save the summary instead")]
    first_s = min(reply.start_s for reply in replies)
    replies = [reply._replace(start_s=reply.start_s - first_s) for reply in replies]
    duration_s, connections = max(reply.end_s for reply in replies), _most_at_once(replies)
    is_looping = sum(reply.took_s for reply in replies) >= _LEAST_BUSY_SHARE * connections * duration_s
    warnings = []
    if damaged := len(rows) - len(replies):
        warnings.append(f"{counted(damaged, 'damaged row')} could not be read.")
    if not is_looping:
        warnings.append(
            "Its connections were often in no row. Either a rate was set, or some requests got no reply, which this "
            "CSV leaves out. The tool's summary counts those."
        )
    good = [reply for reply in replies if statuses.succeeded(reply.status)]
    bad = Counter(reply.status for reply in replies if not statuses.succeeded(reply.status))
    users = connections if is_looping else None
    reading = tally.reading(
        file_format,
        Endpoint("", len(replies), bad.total(), exact_latency(_times_ms(replies)), exact_latency(_times_ms(good))),
        errors=(RequestError(None, status, count) for status, count in bad.items()),
        users=users,
        warnings=warnings,
        ticks=_ticks(replies, duration_s, users),
        facts={"duration_ms": duration_s * 1000, "arrivals": 0 if is_looping else None},
    )
    return [reading]


def _is_cut(lines: Sequence[str]) -> bool:
    """Whether the last cell has lost digits, by the row above it."""
    above, last = (line.rpartition(",")[2].rpartition(".")[2] for line in lines[-2:])
    return len(last) < len(above)


def _most_at_once(replies: Sequence[_Reply]) -> int:
    changes = [(reply.start_s, 1) for reply in replies]
    changes += [(reply.end_s - min(2 * _ROUNDING_S, reply.took_s), -1) for reply in replies]
    return max(1, *accumulate(change for _, change in sorted(changes)))


def _times_ms(replies: Sequence[_Reply]) -> Counter[float]:
    return Counter(round(reply.took_s * 1000, 6) for reply in replies)


def _ticks(replies: Sequence[_Reply], duration_s: float, users: int | None) -> Iterator[Tick]:
    step_s = ceil(duration_s / _MOST_TICKS) or 1
    by_step: dict[int, list[_Reply]] = defaultdict(list)
    for reply in replies:
        by_step[int(reply.end_s // step_s)].append(reply)
    yield (totals := Tick(0, users, 0, 0, 0))
    for step in range(int(duration_s // step_s) + 1):
        ended = by_step[step]
        recent_ms = zip(_PERCENTS, percentiles(_times_ms(ended), _PERCENTS), strict=False)
        totals = Tick(
            min(duration_s, (step + 1) * step_s),
            users,
            totals.requests + len(ended),
            totals.failed + sum(not statuses.succeeded(reply.status) for reply in ended),
            (totals.took_ms or 0) + sum(reply.took_s for reply in ended) * 1000,
            {percent: time_ms for percent, time_ms in recent_ms if time_ms > 0},
        )
        yield totals
