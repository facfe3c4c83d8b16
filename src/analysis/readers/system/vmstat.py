"""`vmstat` with an interval. Only `-t` gives its rows a time."""

import re
from collections.abc import Iterator, Mapping

from analysis.readers.output import Output, cut_short, sample
from analysis.readers.parsing.clock import find_time, without_times
from analysis.readers.sample import Clock, Reading, Sample

_HEADER = re.compile(r"^.{0,40}?\b(r +b +swpd .* id(?: +(?:wa|st|gu))*) *(\S*)[ \r]*$", re.MULTILINE)
_SHARES = {"st": "host.steal_share", "wa": "host.iowait_share"}


def read(output: Output) -> list[Reading]:
    header = _HEADER.search("\n".join(output.text[:2000].strip().split("\n")[:3]))
    if not header:
        return []
    names, zone_name = header[1].split(), header[2]
    lines = output.lines[:-1] if output.open_ended else output.lines
    rows = [
        (line, dict(zip(names, map(float, cells), strict=True)))
        for line in lines
        if len(cells := without_times(line).split()) == len(names) and all(map(str.isdecimal, cells))
    ]
    # The first row is the mean since the machine started.
    if not (rows := rows[1:]):
        return cut_short("vmstat", "it has only the means since the machine started; run `vmstat -t 1`")
    stamps = [find_time(f"{line[-60:]} {zone_name}", None) or find_time(line, None) for line, _ in rows]
    times = [stamp for stamp in stamps if stamp]
    clock: Clock = "none" if len(times) < len(rows) else "local" if times[0][1] else "exact"
    times_s = range(len(rows)) if clock == "none" else [time_s for time_s, _ in times]
    samples = (found for time_s, (_, row) in zip(times_s, rows, strict=True) for found in _samples(row, time_s))
    return [Reading("vmstat", tuple(samples), clock=clock)]


def _samples(row: Mapping[str, float], time_s: float) -> Iterator[Sample]:
    yield sample("host.cpu_share", max(0, 100 - row["id"] - row.get("wa", 0) - row.get("st", 0)) / 100, time_s)
    yield sample("host.run_queue", row["r"], time_s)
    for name, value in row.items():
        if name in _SHARES:
            yield sample(_SHARES[name], value / 100, time_s)
        elif name not in ("r", "id"):
            yield sample(f"vmstat {name}", value, time_s)
