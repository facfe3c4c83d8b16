"""`pidstat`, `sar` and `mpstat`: a banner, then tables whose rows start with the time of day.

jc does not fit: it has no `sar`, and refuses `pidstat` in its usual layout, in other locales and with some options.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC
from pathlib import PurePosixPath
from typing import NamedTuple

from analysis.readers.output import Output, cut_short, sample
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.clock import parse_time, since_midnight_s
from analysis.readers.sample import Clock, Reading, Sample

_BANNER = re.compile(r"Linux \S+ \((?P<host>[^)]*)\)\s+(?P<date>.*?)\s+_\w+_\s+\((?P<cores>\d+) CPU\)")
_STAMP = re.compile(
    r"#\s+Time\s|(?P<unix>\d{10})\s|(?:# )?(?P<hour>\d\d?)[:.時时시] ?(?P<minute>\d\d)[:.分분] ?(?P<second>\d\d)[秒초]?"
    r"(?:\s(?P<half>[AaPp])\.? ?[Mm]\.?)?\s"
)
_PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d[/.]\d\d[/.]\d\d(?:\d\d)?")
_INTERPRETER = re.compile(r"java|node|bun|deno|ruby|php|dotnet|python[\d.]*")
_PROGRAM = re.compile(r"[\w./-]+\.(?:jar|[cm]?js|ts|py|rb|php|dll)|/[\w./-]+/bin/[\w-]+")

# Theirs: (ours, factor). Any other column keeps its name.
_OF_A_PROCESS = {
    "%CPU": ("process.cpu_cores", 0.01),
    "%wait": ("process.cpu_wait_cores", 0.01),
    "RSS": ("process.rss_bytes", 1024),
}
_OF_A_HOST = {
    "%steal": ("host.steal_share", 0.01),
    "%iowait": ("host.iowait_share", 0.01),
    "%memused": ("host.memory_share", 0.01),
    "kbmemused": ("host.rss_bytes", 1024),
    "runq-sz": ("host.run_queue", 1),
}
_NO_MEASURES = {"UID", "USER", "PID", "TGID", "TID", "CPU", "Command", "prio", "policy"}
_DEVICES = ("CPU", "IFACE", "DEV", "FILESYSTEM", "INTR", "TTY")
_SIZE_SUFFIXES = "kMGT"


class _Row(NamedTuple):
    time_s: float
    cells: Mapping[str, str]


def read(output: Output) -> list[Reading]:
    head = [line.strip() for line in output.text[:2000].split("\n") if line.strip()][:3]
    banner = next(filter(None, map(_BANNER.match, head)), None)
    if not banner and not any(_STAMP.match(line) and {"PID", "Command"} <= set(line.split()) for line in head):
        return []
    lines = output.lines[:-1] if output.open_ended else output.lines
    rows = list(_rows(lines))
    of_processes = any("Command" in line.split() for line in head)
    name = "pidstat" if of_processes else "sar"
    # With no interval, the one report is the mean since the machine started.
    if len({row.time_s for row in rows}) < 2:
        return cut_short(name, f"it has fewer than two samples; give it an interval, as in `{name} 1`")
    host = {"host": banner["host"]} if banner else {}
    samples = list(_of_processes(rows, host) if of_processes else _of_host(rows, host))
    if banner:
        times_s = sorted({row.time_s for row in rows})
        samples += [sample("host.cores", int(banner["cores"]), time_s, **host) for time_s in times_s]
    clock: Clock = "local" if banner and _midnight_s(banner["date"]) else "time of day"
    is_unix = any(stamp and stamp["unix"] for stamp in map(_STAMP.match, lines[:5]))
    return [Reading(name, tuple(samples), clock="exact" if is_unix else clock)]


def _rows(lines: list[str]) -> Iterator[_Row]:
    """Each sample under its header. The averages at the end have no time, and are left out."""
    header: tuple[str, ...] = ()
    midnight_s = 0.0
    latest_s: dict[tuple[str, ...], float] = {}  # by header, since `sar -A` goes through the day once for each
    for line in lines:
        if banner := _BANNER.match(line):
            midnight_s = _midnight_s(banner["date"]) or 0
        if not (stamp := _STAMP.match(line)):
            continue
        rest = line[stamp.end() :]
        if not any(_number(cell) is not None for cell in rest.split()):
            header = tuple(rest.split())
        elif header and len(cells := rest.split(None, len(header) - 1)) == len(header):
            latest_s[header] = time_s = _time_s(stamp, midnight_s, latest_s.get(header, 0))
            yield _Row(time_s, dict(zip(header, cells, strict=True)))


def _midnight_s(date: str) -> float | None:
    """None for a date that could have the day or the month first, or is in a locale's own words."""
    try:
        return parse_time(f"{date} 00:00", UTC)[0] if _PLAIN_DATE.fullmatch(date) else None
    except ValueError:
        return None


def _time_s(stamp: re.Match[str], midnight_s: float, latest_s: float) -> float:
    if not stamp["hour"]:
        return float(stamp["unix"] or latest_s)
    half = f"{stamp['half'].upper()}M" if stamp["half"] else ""
    return midnight_s + since_midnight_s(
        ":".join(stamp.group("hour", "minute", "second")) + half, latest_s - midnight_s
    )


def _number(cell: str) -> float | None:
    """With either decimal mark. `--human` adds a percent sign, and writes kibibytes as `1.5M`."""
    text = cell.replace(",", ".").removesuffix("%")
    if text[-1:] and text[-1] in _SIZE_SUFFIXES and (size := finite(text[:-1])) is not None:
        return size * 1024.0 ** _SIZE_SUFFIXES.index(text[-1])
    return finite(text)


def _of_processes(rows: list[_Row], host: Mapping[str, str]) -> Iterator[Sample]:
    """Added up by command, since workers and a database's sessions come and go."""
    found: dict[tuple[str, str], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for time_s, cells in rows:
        if cells.get("TID", "-") not in ("-", "0") or "Command" not in cells:
            continue  # a thread, which its process's row includes
        name = process_name(cells["Command"])
        for column, cell in cells.items():
            # pidstat writes -1 for what it may not read.
            if column not in _NO_MEASURES and (value := _number(cell)) is not None and value >= 0:
                found[name, column][time_s].append(value)
    every_s = sorted({row.time_s for row in rows})
    for (name, column), by_time in found.items():
        metric, factor = _OF_A_PROCESS.get(column, (column, 1))
        labels = {"process": name, **host}
        if metric == column and not any(map(any, by_time.values())):
            continue
        # pidstat lists only the processes that ran, so one that is missing used no CPU. Its memory is unknown.
        times_s = every_s if metric.endswith("_cores") else list(by_time)
        yield from (Sample(metric, "value", labels, at_s, factor * sum(by_time[at_s])) for at_s in times_s)
        if column == "%CPU" and any(len(values) > 1 for values in by_time.values()):
            for at_s in times_s:
                yield Sample("process.busiest_cores", "value", labels, at_s, factor * max(by_time[at_s], default=0))


def process_name(command: str) -> str:
    """`/usr/bin/java -Xmx1g -jar shop.jar` is `java shop.jar`. No other argument is kept: it may be a secret."""
    first, *arguments = command.split()
    name = (PurePosixPath(first).name if first.startswith(("/", ".")) else first).removesuffix(":")
    if not _INTERPRETER.fullmatch(name):
        return name
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if before == "-m" or (_PROGRAM.fullmatch(argument) and before not in ("-cp", "-classpath")):
            return f"{name} {PurePosixPath(argument).name}"
    return name


def _of_host(rows: list[_Row], host: Mapping[str, str]) -> Iterator[Sample]:
    for time_s, cells in rows:
        device = {key.lower(): cells[key] for key in _DEVICES if key in cells}
        # Some locales translate `all`, and none a core's number.
        if not device.get("cpu", "0").isdecimal():
            del device["cpu"]
        labels = {**host, **device}
        values = {key: value for key in cells if key not in _DEVICES and (value := _number(cells[key])) is not None}
        if "%idle" in values and not device:
            unused = values["%idle"] + values.get("%iowait", 0) + values.get("%steal", 0)
            yield Sample("host.cpu_share", "value", labels, time_s, max(0.0, 1 - unused / 100))
        for column, value in values.items():
            metric, factor = (column, 1) if device else _OF_A_HOST.get(column, (column, 1))
            yield Sample(metric, "value", labels, time_s, factor * value)
