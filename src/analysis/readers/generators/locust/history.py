"""Locust's history: its running totals, written every second from the start of the process, test or no test."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import median_low
from typing import NamedTuple

from analysis.phrases import counted
from analysis.readers.generators import tally
from analysis.readers.generators.locust.naming import ALL, names_in
from analysis.readers.generators.report import Endpoint, Latency
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import parse_count
from analysis.readers.parsing.table import Sheet, column_key
from analysis.readers.sample import Reading, Tick

FORMAT = "locust-history"
COLUMNS = ("Timestamp", "User Count", "Name", "Total Request Count", "Total Failure Count")

_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?) ?%")
_REPORT_INTERVAL_S = 3
"""How often a worker sends its counts to the master."""
_MIN_UNMOVED_SHARE = 0.25
"""Of a master's rows, two in three repeat the one before, or one in three if its workers report out of step."""
_MOST_ROWS = 15_000
"""A third of these is still more than a course has steps."""


class _Row(NamedTuple):
    tick: Tick
    latency: Latency
    """Of all requests so far."""
    endpoints: Sequence[Endpoint]
    """Their totals so far. Their own rows give only recent percentiles, so those stay unknown."""


def is_history(opening: str) -> bool:
    return tally.has_columns(Output(opening), COLUMNS)


def read(table: Sheet) -> list[Reading]:
    """One reading for each test. With endpoints' rows, percentiles are recent ones, and without, running ones."""
    is_full = any(name != ALL for name in names_in(table, "Type"))
    rows = list(_rows(table, is_full))
    if not rows:
        return cut_short(FORMAT, f"it has no row {ALL}")
    ticks = [row.tick for row in rows]
    # Starting a test clears the totals. So does a reset, but its users carry on.
    starts = [at for at in _falls(ticks) if 0 in (ticks[at - 1].users, ticks[at].users)]
    spans = list(pairwise([0, *starts, len(rows)]))
    tests = [(first, end) for first, end in spans if ticks[end - 1].requests or _has_users(ticks[first:end])]
    return [_test(rows, first, end) for first, end in tests or spans[-1:]]


def _has_users(ticks: Sequence[Tick]) -> bool:
    return any(tick.users for tick in ticks)


def _falls(ticks: Sequence[Tick]) -> list[int]:
    return [at for at in range(1, len(ticks)) if ticks[at].requests < ticks[at - 1].requests]


def _test(rows: Sequence[_Row], first: int, end: int) -> Reading:
    """The test in these rows, from its last reset on, as Locust's own totals are."""
    ticks = [row.tick for row in rows[:end]]
    resets = [at for at in _falls(ticks) if at > first]
    load = _spread_between_reports(_under_load(ticks, max([first, *resets])))
    whole = Endpoint("", ticks[-1].requests, ticks[-1].failed, rows[end - 1].latency)
    users = max(tick.users or 0 for tick in load) or None
    facts = {"started_s": load[0].time_s, "duration_ms": (load[-1].time_s - load[0].time_s) * 1000}
    warnings = []
    if failed := sum(ticks[at - 1].failed for at in resets):
        warnings.append(
            f"Locust's statistics were reset during the test, after {counted(failed, 'request')} had failed. "
            "Only what followed is counted."
        )
    endpoints = rows[end - 1].endpoints
    return tally.reading(FORMAT, whole, endpoints, users=users, ticks=load, facts=facts, warnings=warnings)


def _under_load(ticks: Sequence[Tick], first: int) -> list[Tick]:
    """The ticks from `first` on, less the idle ones at both ends. The load began and ended between two of them."""
    busy = (at for at in range(first, len(ticks)) if ticks[at].users or ticks[at].requests)
    start, end = next(busy, first), len(ticks) - 1
    while end > start and ticks[end - 1].users == 0 and ticks[end - 1].requests == ticks[end].requests:
        end -= 1
    load = list(ticks[start : end + 1])
    if end > start and load[-1].users == 0:
        load[-1] = load[-1]._replace(time_s=_halfway_s(load[-2], load[-1]), users=load[-2].users)
    if start:
        # With no idle row but the first, the test began with the process.
        start_s = ticks[0].time_s if start == 1 and not first else _halfway_s(ticks[start - 1], ticks[start])
        load.insert(0, Tick(start_s, load[0].users, 0, 0, 0))
    return load


def _halfway_s(earlier: Tick, later: Tick) -> float:
    return (earlier.time_s + later.time_s) / 2


def _spread_between_reports(ticks: Sequence[Tick]) -> list[Tick]:
    """A master's totals move only when workers report. Each report is shared among the ticks that it covers.

    Totals of 0, 0, 0 and 30 become 0, 10, 20 and 30. A longer standstill is a real one, and is kept.
    """
    moves = [at for at in range(1, len(ticks)) if ticks[at].requests > ticks[at - 1].requests]
    # A row's time is known only to the second.
    reports = [
        (before, at)
        for before, at in pairwise([0, *moves])
        if ticks[at].time_s - ticks[before].time_s < _REPORT_INTERVAL_S + 1.5
    ]
    spread = list(ticks)
    if sum(at - before - 1 for before, at in reports) < _MIN_UNMOVED_SHARE * len(ticks):
        return spread
    for before, at in reversed(reports):
        # A report shows in the next row, up to a second late. It came a whole interval before the following one.
        came_s = spread[at].time_s - _REPORT_INTERVAL_S
        if before and ticks[before - 1].time_s <= came_s < ticks[before].time_s:
            spread[before] = ticks[before]._replace(time_s=came_s)
        spread[before + 1 : at] = _shared_by_users(spread[before : at + 1])
    return spread


def _shared_by_users(ticks: Sequence[Tick]) -> Iterator[Tick]:
    """The inner ticks, with the requests between the outer two shared out by the time that users spent."""
    opening, closing = ticks[0], ticks[-1]
    user_seconds = list(accumulate((to.users or 1) * (to.time_s - since.time_s) for since, to in pairwise(ticks)))
    sent = closing.requests - opening.requests
    for tick, spent_s in zip(ticks[1:-1], user_seconds, strict=False):
        share = round(sent * spent_s / (user_seconds[-1] or 1)) / sent
        took_ms = None
        if opening.took_ms is not None and closing.took_ms is not None:
            took_ms = opening.took_ms + share * (closing.took_ms - opening.took_ms)
        yield tick._replace(
            requests=opening.requests + round(share * sent),
            failed=opening.failed + round(share * (closing.failed - opening.failed)),
            took_ms=took_ms,
            recent_ms=tick.recent_ms or closing.recent_ms,
        )


def _rows(table: Sheet, is_full: bool) -> Iterator[_Row]:
    percentiles = {
        float(found[1].replace(",", ".")): table.counts(name)
        for name in table.header
        if (found := _PERCENT.fullmatch(name))
    }
    means_ms, medians_ms, least_ms, most_ms = (
        tally.numbers(table, f"Total {stat} Response Time") for stat in ("Average", "Median", "Min", "Max")
    )
    users, requests, failed = map(table.counts, ("User Count", "Total Request Count", "Total Failure Count"))
    names = names_in(table, "Type")
    columns = zip(names, table.times("Timestamp", None), requests, failed, strict=True)
    totals = [
        (at, stamp_s, count, failures)
        for at, (name, stamp_s, count, failures) in enumerate(columns)
        if name == ALL and stamp_s is not None and count is not None and failures is not None
    ]

    def latency(at: int, running_ms: Mapping[float, float]) -> Latency:
        return Latency.of(means_ms[at], {**running_ms, 0: least_ms[at], 50: medians_ms[at], 100: most_ms[at]})

    first = 0
    for (at, _, count, failures), time_s in zip(totals, _unrounded([total[1] for total in totals]), strict=True):
        # Each second's endpoints stand above its total.
        own = {names[row]: row for row in range(first, at) if requests[row] and names[row] != ALL}
        first = at + 1
        # A 0 stands for a window that Locust could not fill yet.
        times_ms = {percent: ms for percent, column in percentiles.items() if (ms := column[at])}
        mean_ms = means_ms[at]
        took_ms = None if mean_ms is None else mean_ms * count
        yield _Row(
            Tick(time_s, users[at], count, failures, took_ms, times_ms if is_full else None),
            latency(at, {} if is_full else times_ms),
            [Endpoint(name, requests[row], failed[row], latency(row, {})) for name, row in own.items()],
        )


def _unrounded(stamps_s: Sequence[float]) -> Iterator[float]:
    """The times at which rows with these whole seconds were written.

    Rows come a little more than a step apart, so now and then a second is skipped although no time was lost. Before
    a skip the fraction was nearly 1 and after it nearly 0: 10, 11, 13, 14 were written at 11, 12, 13 and 14.
    """
    steps_s = [later - earlier for earlier, later in pairwise(stamps_s)]
    usual_s = median_low(steps_s) if steps_s else 1
    skips = [at + 1 for at, step_s in enumerate(steps_s) if usual_s < step_s <= usual_s + 1]
    for first, end in pairwise([0, *skips, len(stamps_s)]):
        ends = [0.0] if first > 0 else []
        if end < len(stamps_s):
            ends.append(1.0)
        ends = ends or [0.5]
        for at in range(first, end):
            along = (at - first) / (end - first - 1) if end - first > 1 else 0.5
            yield stamps_s[at] + ends[0] + (ends[-1] - ends[0]) * along


class _Line(NamedTuple):
    text: str
    is_idle: bool
    requests: float
    endpoints: Sequence[str]
    """The lines above it."""

    @property
    def with_endpoints(self) -> str:
        return "\n".join([*self.endpoints, self.text])


def abridged(lines: Iterable[str]) -> str:
    """A history of any length as one that fits in memory. Running totals lose nothing but detail when rows go.

    It keeps the header, evenly spaced rows of the totals, and the endpoints' rows wherever a test may end.
    """
    lines = iter(lines)
    header = next((line for line in lines if is_history(line)), "")
    separator = max(",;\t|", key=header.count)
    titles = [column_key(title) for title in _cells(header.rstrip().rstrip(separator), separator)]

    def totals() -> Iterator[_Line]:
        endpoints: list[str] = []
        for line in lines:
            if ALL not in line:
                endpoints.append(line)
                continue
            row = dict(zip(titles, _cells(line, separator), strict=False))
            requests = parse_count(row.get("totalrequestcount", ""))
            if len(row) < len(set(titles)):
                continue  # cut short
            if row.get("name") == ALL and row.get("type", "") in ("", "None"):
                yield _Line(line, parse_count(row.get("usercount", "")) == 0, requests or 0, endpoints)
                endpoints = []
            elif requests is not None:
                endpoints.append(line)

    kept = "\n".join(_thinned(totals())).split("\n")
    width = len(set(titles))
    return "".join(f"{line}\n" for line in (header, *kept) if len(_cells(line, separator)) >= width)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _thinned(totals: Iterable[_Line]) -> list[str]:
    """Every line under load, or of many every third, ninth and so on, and both lines around a start, stop or reset."""
    edges: dict[int, str] = {}
    spaced: dict[int, str] = {}
    stride, at, before = 1, 0, None
    for at, line in enumerate(totals):
        if before is None:
            edges[at] = line.text
        elif _is_edge(before, line):
            edges |= {at - 1: before.with_endpoints, at: line.text}
        elif at % stride == 0 and (not line.is_idle or line.requests > before.requests):
            spaced[at] = line.text
        if len(spaced) > _MOST_ROWS:
            stride *= _REPORT_INTERVAL_S  # so that as many reports fall between any two lines
            spaced = {number: text for number, text in spaced.items() if number % stride == 0}
        before = line
    last = {at: before.with_endpoints} if before else {}
    return [text for _, text in sorted((spaced | edges | last).items())]


def _is_edge(before: _Line, line: _Line) -> bool:
    return line.is_idle != before.is_idle or line.requests < before.requests
