"""`docker stats` and `kubectl top`, once or in a loop that prints the time above the rows or in front of each."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from analysis.readers.output import Output, sample
from analysis.readers.parsing.clock import find_time, since_midnight_s, without_times
from analysis.readers.sample import Clock, Reading, Sample
from analysis.readers.system.columns import is_a_clock
from analysis.units import parse_bytes

_SIZE = r"\d+(?:\.\d+)? ?[kKMGT]?i?B"
_PAIR = re.compile(rf"({_SIZE}) ?/ ?({_SIZE})")
_DOCKER_ROW = re.compile(
    r"(?<![\w./-])(?P<name>(?=[\d_.-]*[A-Za-z])\w[\w./-]*)[\"\s,;|]+(?:CPU[:=]? ?)?(?P<percent>\d+(?:\.\d+)?)%"
    rf"(?P<rest>.{{1,20}}?{_PAIR.pattern}.*)"
)
_TOP_ROW = re.compile(
    r"(?:(?<!\S)(?P<pod>[a-z][\w.-]*)\s+)?(?<![\w.-])(?P<name>[a-z][\w.-]*)[\s,]+(?P<millicores>\d+)m[\s,]+"
    r"(?:(?P<cpu>\d+)%\s+)?(?P<memory>\d+[KMG]i)(?:\s+(?P<memory_percent>\d+)%)?$"
)
_TOP_BY_CONTAINER = re.compile(r"\bPOD\s+NAME\s+CPU")
_TIME_OF_DAY = re.compile(r"(?<![\d:])\d\d?:\d\d:\d\d(?: ?[AP]M)?")
_TRAFFIC = ("net_in_bytes_total", "net_out_bytes_total", "block_in_bytes_total", "block_out_bytes_total")
_HEAD_LINES = 6
_LONGEST_LINE = 1000


def read(output: Output) -> list[Reading]:
    opening = output.text[:4000]
    if not any(unit in opening for unit in ("%", "Ki", "Mi", "Gi")):
        return []
    head = islice(filter(str.strip, opening.split("\n")), _HEAD_LINES)
    first = next((line for line in map(_as_a_row, head) if any(_samples(line, by_container=False))), None)
    if first is None:
        return []
    by_container = bool(_TOP_BY_CONTAINER.search(opening))
    stamp: tuple[float, Clock] | None = None
    rows: list[tuple[tuple[float, Clock] | None, list[Sample]]] = []
    for line in map(_as_a_row, output.lines):
        stamp = _stamp(line, stamp) or stamp
        rows.append((stamp, list(_samples(line, by_container))))
    clocks = {stamp[1] if stamp else "none" for stamp, found in rows if found}
    clock = clocks.pop() if len(clocks) == 1 else "none"
    moments = [(stamp, *found[0].labels.values()) for stamp, found in rows if found]
    if len(set(moments)) <= len(moments) / 2:
        clock = "none"  # one time above many samples only says when they began
    if clock == "none" and any(is_a_clock(name) for name in re.split(r"[,;\t]", output.lines[0])):
        return []  # a table with a clock of another kind, such as seconds from the start
    seen: Counter[object] = Counter()
    samples = []
    for stamp, found in rows:
        for own in found:
            seen[key := (own.metric, *own.labels.values())] += 1
            samples.append(own._replace(time=stamp[0] if stamp and clock != "none" else seen[key]))
    return [Reading("docker-stats" if _DOCKER_ROW.search(first) else "kubectl-top", tuple(samples), clock=clock)]


def _as_a_row(line: str) -> str:
    """A line of `--format json` in the order of the table, with any time that the loop added in front."""
    before, brace, rest = line[:_LONGEST_LINE].strip().partition("{")
    if '"CPUPerc"' not in rest:
        return before + brace + rest
    cells = dict(re.findall(r'"(\w+)": ?"?([^",}]*)', rest.replace("\\/", "/")))
    time = next((text for key, text in cells.items() if key.lower() in ("time", "timestamp", "ts", "date")), "")
    figures = (cells.get(key, "") for key in ("CPUPerc", "MemUsage", "NetIO", "BlockIO"))
    return "  ".join([before, time, cells.get("Name") or cells.get("Container", ""), *figures])


def _stamp(line: str, latest: tuple[float, Clock] | None) -> tuple[float, Clock] | None:
    if found := find_time(line, None):
        return found[0], "local" if found[1] else "exact"
    if clock := _TIME_OF_DAY.search(line):
        return since_midnight_s(clock[0], latest[0] if latest else 0), "time of day"
    return None


def _samples(line: str, by_container: bool) -> Iterator[Sample]:
    """Docker's 100% is one core."""
    line = without_times(line)
    if row := _DOCKER_ROW.search(line):
        name = row["name"]
        used, limit, *traffic = (parse_bytes(size) for pair in _PAIR.findall(row["rest"]) for size in pair)
        if not limit:
            return  # a container that is not running
        yield sample("container.cpu_cores", float(row["percent"]) / 100, container=name)
        yield sample("container.rss_bytes", used, container=name)
        yield sample("container.memory_limit_bytes", limit, container=name)
        if len(traffic) == len(_TRAFFIC):
            yield from (sample(*pair, container=name) for pair in zip(_TRAFFIC, traffic, strict=True))
    elif row := _TOP_ROW.search(line):
        kind = "host" if row["cpu"] else "container"
        labels = {kind: f"{row['pod']}/{row['name']}" if by_container else row["name"]}
        yield Sample(f"{kind}.cpu_cores", "value", labels, None, int(row["millicores"]) / 1000)
        yield Sample(f"{kind}.rss_bytes", "value", labels, None, parse_bytes(row["memory"]))
        if row["cpu"] and row["memory_percent"]:
            yield Sample("host.cpu_share", "value", labels, None, int(row["cpu"]) / 100)
            yield Sample("host.memory_share", "value", labels, None, int(row["memory_percent"]) / 100)
