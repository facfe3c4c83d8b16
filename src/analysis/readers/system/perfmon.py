"""What JMeter's PerfMon plug-in reads on a host. It is saved as a JTL whose `elapsed` is the value times 1,000."""

import csv
import re
from collections.abc import Iterator, Mapping

from analysis.readers.output import Output, sample
from analysis.readers.parsing.clock import parse_time
from analysis.readers.parsing.table import column_key
from analysis.readers.sample import Reading

FORMAT = "jmeter-perfmon"

_LABEL = re.compile(r"(?P<host>\S+) (?P<metric>(?:CPU|Memory|Swap|Disks I/O|Network I/O|TCP|JMX|EXEC|TAIL)\b.*)")
_SHARES = {"CPU": "host.cpu_share", "Memory": "host.memory_share"}
"""With no parameter these are percentages. Any other reading keeps the unit that the plan gave it."""
_SCALE = 1000
_HEAD_CHARACTERS = 8192
_COLUMNS = {"timestamp": "ts", "elapsed": "t", "label": "lb", "responsecode": "rc", "threadname": "tn"}
_CSV_START = re.compile(r'\s*"?(?:(?=.*time.?stamp)[\w ]+|\d[\d/:. T-]*)"? ?([,;\t|])', re.IGNORECASE)
_USUAL_ORDER: tuple[str, ...] = ("ts", "t", "lb", "rc", "rm", "tn")


def is_perfmon(text: str) -> bool:
    """Whether each of a JTL's first rows is a reading."""
    rows = list(_rows(text[: text.rfind("\n", 0, _HEAD_CHARACTERS) + 1]))
    return bool(rows) and all(map(_label_of_a_reading, rows))


def read(output: Output) -> list[Reading]:
    if not is_perfmon(output.text):
        return []
    samples, zoneless = [], False
    for row in _rows(output.text):
        if label := _label_of_a_reading(row):
            time_s, zoneless = parse_time(row["ts"], output.zone)
            value, host = int(row["t"]) / _SCALE, label["host"]
            if share := _SHARES.get(label["metric"].strip()):
                samples.append(sample(share, value / 100, time_s, host=host))
            else:
                samples.append(sample("perfmon", value, time_s, host=host, reading=label["metric"]))
    return [Reading(FORMAT, tuple(samples), zoneless=zoneless)]


def _label_of_a_reading(row: Mapping[str, str]) -> re.Match[str] | None:
    """No thread takes a reading, and it has no response code."""
    if row.get("tn") or row.get("rc") or not (row.get("ts") and row.get("t", "").removeprefix("-").isdecimal()):
        return None
    return _LABEL.fullmatch(row.get("lb", ""))


def _rows(text: str) -> Iterator[dict[str, str]]:
    """Each row's cells, under the names that XML gives them."""
    if text.lstrip().startswith("<"):
        for attributes in re.findall(r"<(?:sample|httpSample) ([^<>]*)>", text):
            yield dict(re.findall(r'\b(\w+)="([^"]*)"', attributes))
    elif start := _CSV_START.match(text):
        names = _USUAL_ORDER
        for row in csv.reader(text.splitlines(), delimiter=start[1]):
            cells = [cell.strip() for cell in row]
            if "timestamp" in map(column_key, cells):
                names = tuple(_COLUMNS.get(column_key(name), name) for name in cells)
            elif any(cells):
                yield dict(zip(names, cells, strict=False))
