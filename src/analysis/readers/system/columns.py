"""A harness's own table, with a row for each moment: every column of numbers is a series."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import accumulate
from typing import NamedTuple

from analysis.readers.parsing.clock import since_midnight_s
from analysis.readers.parsing.credentials import names_a_secret
from analysis.readers.parsing.table import Sheet
from analysis.readers.parsing.table_units import Measured, measured, unit_in
from analysis.readers.sample import Clock, Sample

_CLOCK_NAME = re.compile(
    r"(?:(?:unix|epoch|elapsed|rel|relative|wall) )?(?:time|time ?stamp|date ?time|date|epoch|unix|ts|t|elapsed|offset"
    r"|seconds?|secs?)(?: (?:utc|iso|local|unix|epoch|elapsed|s|ms|secs?|seconds))?"
)
_ROUNDED = re.compile(r"\d[.,]\d{1,8}[eE]\+?\d\d")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d:\d\d(?:\.\d+)?(?: ?[AP]M)?")
_LONGEST_TEST_S = 30 * 86_400
_MOST_SUBJECTS = 500
"""A column with more different texts than this holds remarks or ids, and does not name what was sampled."""
_SUBJECTS = {
    "container": ("container", "container name", "pod", "service"),
    "process": ("process", "process name", "command", "cmd", "comm", "name", "pid"),
    "host": ("host", "hostname", "node", "machine"),
}
_MEMORY = {"mem", "memory", "ram", "rss"}
_OF_THE_HOST = {"host", "system", "machine"}
_SAYS_NOTHING = {"usage", "used", "use", "util", "utilization", "utilisation", "process", "proc", "avg", "resident"}
_NOT_USE = {
    "limit", "limits", "quota", "request", "requests", "count", "num", "max", "min", "peak", "idle", "user", "usr",
    "sys", "iowait", "wait", "throttled", "throttling", "load", "pressure", "target", "threshold", "free", "available",
    "avail", "capacity", "cache", "cached", "buffers", "swap", "heap", "virtual", "vms", "shared", "gpu", "nice",
}  # fmt: skip


class _Times(NamedTuple):
    column: str
    clock: Clock
    times_s: Sequence[float | None]


def is_a_clock(header: str) -> bool:
    return bool(_CLOCK_NAME.fullmatch(" ".join(words_of(header))))


def series_in_columns(table: Sheet, zone: tzinfo | None, taken: Collection[str]) -> tuple[list[Sample], Clock]:
    """The samples of all columns but those `taken`. With no clock, only a table of CPU or memory gives any."""
    if table.has("run") or len(set(table.header)) < len(table.header):
        return [], "exact"
    times = next(filter(None, (_times(table, name, zone) for name in table.header if is_a_clock(name))), None)
    if not times and not any({"cpu", *_MEMORY}.intersection(words_of(name)) for name in table.header):
        return [], "exact"
    names = [name for name in table.header if not names_a_secret(name) and name != (times and times.column)]
    columns = {name: column for name in names if name.lower() != "pid" and (column := measured(table, name))}
    subjects = _subjects(table, [name for name in names if name not in columns and not is_a_clock(name)])
    # With no clock, rows that name no process or container may as well be runs.
    if not times and any(key not in _SUBJECTS for key in subjects[0]):
        return [], "exact"
    times = times or _Times("", "none", range(len(table.rows)))
    moments = {(time_s, id(labels)) for time_s, labels in zip(times.times_s, subjects, strict=True)}
    if len(moments) < len(table.rows) / 2:
        return [], "exact"  # a log of events, such as requests
    samples = [
        found
        for name, column in columns.items()
        if name not in taken
        for found in _samples(name, column, times.times_s, subjects)
    ]
    return samples, times.clock


def words_of(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])(?!B\b)", " ", header).lower())


def _times(table: Sheet, name: str, zone: tzinfo | None) -> _Times | None:
    cells = table.texts(name)
    if all(map(_ROUNDED.fullmatch, cells)):
        return _Times(name, "rounded", range(len(cells)))
    if all(map(_TIME_OF_DAY.fullmatch, cells)):
        times_s = list(accumulate(cells, lambda latest_s, cell: since_midnight_s(cell, latest_s), initial=0.0))
        return _Times(name, "time of day", times_s[1:])
    try:
        if not any(re.search(r"\d:\d|\d{9}", cell) for cell in cells[:5]):
            return _elapsed(table, name)
        return _Times(name, "local" if zone is None and table.zoneless(name) else "exact", table.times(name, zone))
    except ValueError:
        return None


def _elapsed(table: Sheet, name: str) -> _Times | None:
    """Seconds since the start, which only grow. A column of durations does not."""
    column = measured(table, name)
    if not column or (column.unit and column.unit.base != "s"):
        return None
    times_s = [value and value * (column.unit.factor if column.unit else 1) for value in column.values]
    known_s = [time_s for time_s in times_s if time_s is not None]
    grows = known_s == sorted(known_s) and known_s[0] < known_s[-1] < _LONGEST_TEST_S
    return _Times(name, "elapsed", times_s) if grows else None


def _subjects(table: Sheet, texts: Sequence[str]) -> list[Mapping[str, str]]:
    """Each row's labels: the texts that recur, under our names for a container, a process and a host."""
    keys: dict[str, str] = {}
    for name in sorted(texts, key=lambda name: name.lower() == "pid"):
        key = next((key for key, names in _SUBJECTS.items() if " ".join(words_of(name)) in names), name)
        key = name if key in keys else key
        most = _MOST_SUBJECTS if key in _SUBJECTS or key.lower() == "pid" else min(_MOST_SUBJECTS, len(table.rows) / 2)
        cells = set(table.texts(name))
        if len(cells) <= most and all(cells):
            keys[key] = name
    rows = list(zip(*map(table.texts, keys.values()), strict=True)) or [()] * len(table.rows)
    labels = {row: dict(zip(keys, row, strict=True)) for row in rows}
    return [labels[row] for row in rows]


def _samples(
    name: str, column: Measured, times_s: Sequence[float | None], subjects: Sequence[Mapping[str, str]]
) -> Iterator[Sample]:
    usage = _usage(name, column, subjects[0].keys())
    own_name = name if column.in_header or not column.unit else f"{name} ({column.unit.base})"
    metric, named, factor = usage or (own_name, {}, 1)
    points: dict[tuple[tuple[str, str], ...], dict[float, float | None]] = defaultdict(dict)
    for time_s, labels, value in zip(times_s, subjects, column.values, strict=True):
        if time_s is not None:
            points[tuple(labels.items())][time_s] = value and value * factor
    every_s = Counter(time_s for by_time in points.values() for time_s in by_time).keys()
    # Where all were sampled together, a process that is missing did not run.
    were_idle = metric.endswith("_cores") and len(every_s) == max(map(len, points.values()), default=0)
    for key, by_time in points.items():
        labels = {**named, **dict(key)}
        for time_s in every_s if were_idle and metric.startswith("process.") else by_time:
            yield Sample(metric, "value", labels, time_s, by_time.get(time_s, 0.0))


def _usage(name: str, column: Measured, labels: Collection[str]) -> tuple[str, dict[str, str], float] | None:
    """Our metric, labels and factor for a column of CPU or memory in use. `app_cpu_pct` is the CPU of `app`."""
    written = unit_in(name)
    words = words_of("".join(name.rsplit(written[0], 1)) if written else name)
    if _NOT_USE.intersection(words) or not {"cpu", *_MEMORY}.intersection(words):
        return None
    others = [word for word in words if word not in {"cpu", "steal", "busiest", *_MEMORY, *_SAYS_NOTHING}]
    kind = next((kind for kind in _SUBJECTS if kind in labels), "table")
    if _OF_THE_HOST.intersection(others) and kind in ("table", "host"):
        kind, others = "host", [word for word in others if word not in _OF_THE_HOST]
    highest = max(filter(None, column.values), default=0)
    base, factor = column.unit or ("share" if "cpu" in words and highest <= 1 else "", 1)
    if "cpu" not in words:
        quantity = {"bytes": "rss_bytes", "share": "memory_share" if kind == "host" else None}.get(base)
        quantity = None if "total" in words else quantity
    elif "steal" in words:
        quantity = "steal_share" if (kind, base) == ("host", "share") else None
    elif "busiest" in words:
        quantity = "busiest_cores" if (kind, base) == ("process", "cores") else None
    else:
        # A process's 100% is one core, and a machine's is all of them. Only the first can be passed.
        per_core = kind in ("process", "container") or highest * factor > 1.05 or "process" in words
        quantity = {"cores": "cpu_cores", "share": "cpu_cores" if per_core else "cpu_share"}.get(base)
    if not quantity or (others and kind != "table"):
        return None
    return f"{kind}.{quantity}", {"column": name, **({"table": " ".join(others)} if others else {})}, factor
