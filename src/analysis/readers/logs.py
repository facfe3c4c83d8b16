"""HikariCP's log and MySQL's error log. Only figures and times are taken, never a line's text."""

import re
from collections.abc import Iterator

from analysis.readers.clock import find_time
from analysis.readers.output import Output, sample
from analysis.readers.sample import Event, Reading, Sample

_HIKARI = re.compile(
    r"Hikari(?:Pool|Config|DataSource)\b.{0,200}? - |stats \(total=|Connection is not available, "
)
_POOL = r"([^\s:\"]{1,99}) - "
_STATS = re.compile(_POOL + r"[A-Za-z ,]{0,60}?stats \((total=[^)]{0,99})\)")
_TIMEOUT = re.compile(
    _POOL + r"Connection is not available, request timed out after (\d+)ms(?: \((total=[^)]*)\))?"
)
_CONFIGURED = re.compile(_POOL + r"configuration:")
_MAXIMUM = re.compile(r"maximumPoolSize\.{2,}(\d+)\s*$")
_GAUGES = {"total": "pool.total", "active": "pool.active", "waiting": "pool.pending"}

_MYSQL_LINE = re.compile(
    r"\d:\d\d\S* +(?:\d+ |0x\w+ )?\[(?:ERROR|Warning|Note|System)\] (\[MY-\d+\]|InnoDB:|\S*(?:mysqld|mariadbd))"
)
_DISK_FULL = re.compile(
    r"Disk (?:is )?full|(?:errno|Errcode|error number):? 28\b|The table .{1,300} is full|No space left on device",
    re.IGNORECASE,
)


def read_hikari(output: Output) -> list[Reading]:
    words = ("Hikari", "stats (total=", "Connection is not available")
    if not any(word in output.text for word in words) or not _HIKARI.search(output.text):
        return []
    samples: list[Sample] = []
    events: list[Event] = []
    pool, time, zoneless = "", None, False
    last_timeout: tuple[str, str, float | None] | None = None
    for line, stamp in _with_stamps(output):
        if not any(
            word in line for word in ("stats (", "not available", "configuration:", "maximumPoolSize")
        ):
            continue
        found = find_time(stamp, output.zone)
        time, zoneless = found[0] if found else None, zoneless or bool(found and found[1])
        if match := _STATS.search(line):
            samples += _gauges(match[1], match[2], time)
        elif match := _CONFIGURED.search(line):
            pool = match[1]
        elif (
            (match := _MAXIMUM.search(line)) and pool and not (output.open_ended and line is output.lines[-1])
        ):
            samples.append(sample("pool.size", float(match[1]), time, pool=pool))
        elif match := _TIMEOUT.search(line):
            # A stack trace repeats its exception on lines that have no time of their own.
            repeated = line != stamp and last_timeout and last_timeout[:2] == (match[1], match[2])
            if (
                repeated
                and last_timeout
                and (time or 0) - (last_timeout[2] or 0) < 1
                and (time or "Caused" in line)
            ):
                continue
            last_timeout = match[1], match[2], time
            note = f"A request gave up after waiting {int(match[2]):,} ms for a connection from {match[1]}."
            events.append(Event("pool_timeout", time, note))
            samples += _gauges(match[1], match[3] or "", time)
    if not samples and not events and not any(find_time(line, None) for line in output.lines[:50]):
        return []
    return [Reading("hikari-log", tuple(samples), events=tuple(events), zoneless=zoneless)]


def read_mysql_errors(output: Output) -> list[Reading]:
    levels = ("[ERROR]", "[Warning]", "[Note]", "[System]")
    if not any(level in output.text for level in levels):
        return []
    full = [
        line for line in output.lines if any(level in line for level in levels) and _DISK_FULL.search(line)
    ]
    if not _MYSQL_LINE.search(output.text) and not any(
        re.search(r"\d \[(?:ERROR|Warning)\] ", line) for line in full
    ):
        return []
    times = [time for line in full if (time := find_time(line.partition("[")[0], output.zone))]
    # A full disk is reported many times a second.
    moments = {int(time): time for time, _ in sorted(times, reverse=True)}
    events = (
        Event("disk_full", time, "MySQL reported that its disk was full.")
        for time in sorted(moments.values())
    )
    warnings = ("The log says that the disk was full, but not when.",) if full and not times else ()
    zoneless = any(zoneless for _, zoneless in times)
    return [Reading("mysql-error-log", events=tuple(events), warnings=warnings, zoneless=zoneless)]


def _with_stamps(output: Output) -> Iterator[tuple[str, str]]:
    """Each line, with the latest line that showed a time of day."""
    stamp = ""
    for line in output.lines:
        if re.search(r"\d\d:\d\d:\d\d", line[:120]):
            stamp = line
        yield line, stamp


def _gauges(pool: str, stats: str, time: float | None) -> Iterator[Sample]:
    """Since 6.0 the total reads `now/most`."""
    for key, now, most in re.findall(r"(\w+)=(\d+)(?:/(\d+))?", stats):
        if key in _GAUGES:
            yield sample(_GAUGES[key], float(now), time, pool=pool)
        if key == "total" and most:
            yield sample("pool.size", float(most), time, pool=pool)
