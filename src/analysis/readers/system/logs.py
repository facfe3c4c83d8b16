"""HikariCP's log and MySQL's error log. Only figures and times are taken, never a line's text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from analysis.readers.output import Output, about, sample
from analysis.readers.parsing.clock import find_time
from analysis.readers.sample import Event, Reading, Sample
from analysis.readers.topics import DATABASE

_HIKARI = re.compile(r"(?:DEBUG|INFO|WARN) .{0,200}?Hikari\w+\b.{0,200}? - |stats \(total=|Connection is not avail")
_POOL = r"([\w.-]{1,99}+) [-–] "
_STATS = re.compile(_POOL + r"[A-Za-z ,]{0,60}?stats \((total=[^)]{0,99})\)")
_TIMEOUT = re.compile(_POOL + r"Connection is not available, request timed out after (\d{1,9})ms(.{0,99})")
_CONFIGURED = re.compile(_POOL + r"configuration:")
_MAXIMUM = re.compile(r"maximumPoolSize\.{2,}(\d{1,9})$")
_HIKARI_WORDS = ("Hikari", "stats (total=", "Connection is not available")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d")
_GAUGES = {"total": "pool.total", "active": "pool.active", "waiting": "pool.pending"}

_MYSQL_LEVELS = ("[ERROR]", "[Warning]", "[Note]", "[System]")
_MYSQL_LINE = re.compile(
    r"\d:\d\d\S{0,20} +(?:\d+ |0x\w+ )?\[(?:ERROR|Warning|Note|System)\] "
    r"(?:\[MY-\d+\]|InnoDB:|Disk is full|\S{0,99}(?:mysqld|mariadbd))"
)
_TABLE_FULL = re.compile(r"The table .{1,300} is full")
_DISK_FULL = re.compile(
    rf"Disk (?:is )?full|(?:errno|Errcode|error number):? 28\b|{_TABLE_FULL.pattern}|No space left",
    re.IGNORECASE,
)


class _Timeout(NamedTuple):
    pool: str
    waited_ms: int
    time: float | None


def read_hikari(output: Output) -> list[Reading]:
    if not any(word in output.text for word in _HIKARI_WORDS) or not _HIKARI.search(output.text):
        return []
    samples: list[Sample] = []
    timeouts: list[_Timeout] = []
    pool, zoneless = "", False
    for line, stamped_line in _hikari_lines(output):
        time, unzoned = find_time(stamped_line, output.zone) or (None, False)
        zoneless |= unzoned
        if match := _STATS.search(line):
            samples += _gauges(match[1], match[2], time)
        elif match := _CONFIGURED.search(line):
            pool = match[1]
        elif (match := _MAXIMUM.search(line)) and pool and not output.text.endswith(line):
            samples.append(sample("pool.size", float(match[1]), time, pool=pool))
        elif match := _TIMEOUT.search(line):
            timeout = _Timeout(match[1], int(match[2]), time)
            if line == stamped_line or not (timeouts and _is_repeat(timeout, timeouts[-1], line)):
                timeouts.append(timeout)
                samples += _gauges(match[1], match[3].partition(")")[0] if ")" in match[3] else "", time)
    if not samples and not timeouts and not any(find_time(line, None) for line in output.lines[:50]):
        return []
    events = tuple(
        Event("pool_timeout", time, f"A request gave up after {waited_ms:,} ms of waiting for pool {pool}.")
        for pool, waited_ms, time in timeouts
    )
    return [Reading("hikari-log", tuple(samples), events=events, zoneless=zoneless)]


@about(DATABASE)
def read_mysql_errors(output: Output) -> list[Reading]:
    if not any(level in output.text for level in _MYSQL_LEVELS) or not _MYSQL_LINE.search(output.text):
        return []
    full = [line for line in output.lines if "] " in line and _DISK_FULL.search(line)]
    times = {line: found for line in full if (found := find_time(line.partition("[")[0], output.zone))}
    # A full disk is reported many times a second. A table may be full on a disk that is not.
    events: dict[tuple[str, int], Event] = {}
    for line, (time, _) in sorted(times.items(), key=lambda timed: timed[1]):
        event = Event("disk_full", time, "MySQL reported that its disk was full.")
        if _TABLE_FULL.search(line):
            event = Event("table_full", time, "MySQL reported that a table was full.")
        events.setdefault((event.kind, int(time)), event)
    warnings = ("The log says that the disk was full, but not when.",) if full and not times else ()
    zoneless = any(unzoned for _, unzoned in times.values())
    return [Reading("mysql-error-log", events=tuple(events.values()), warnings=warnings, zoneless=zoneless)]


def _hikari_lines(output: Output) -> Iterator[tuple[str, str]]:
    """Each line of interest, with the latest line that showed a time of day."""
    stamped_line = ""
    for line in output.lines:
        if _TIME_OF_DAY.search(line, 0, 120):
            stamped_line = line
        if any(word in line for word in ("stats (", "not available", "configuration:", "maximumPoolSize")):
            yield line, stamped_line


def _is_repeat(timeout: _Timeout, previous: _Timeout, line: str) -> bool:
    """A stack trace tells of an exception again, on lines that have no time of their own."""
    if timeout.time is None or previous.time is None:
        return line.startswith("Caused by")
    return timeout[:2] == previous[:2] and timeout.time - previous.time < 1


def _gauges(pool: str, stats: str, time: float | None) -> Iterator[Sample]:
    """Since 6.0 the total reads `now/most`."""
    for key, now, most in re.findall(r"(\w+)=(\d+)(?:/(\d+))?", stats):
        if key in _GAUGES:
            yield sample(_GAUGES[key], float(now), time, pool=pool)
        if key == "total" and most:
            yield sample("pool.size", float(most), time, pool=pool)
