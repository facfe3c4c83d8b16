"""Scrapes saved one to a file, and named by their time, read as the log that they would make together."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from analysis.readers.generators.registry import generator_of
from analysis.readers.metrics.unpacking import LOG_FROM_SCRAPES
from analysis.readers.parsing.clock import parse_time
from analysis.readers.sample import FileReading, Reading
from analysis.session import names

_STAMP = re.compile(
    r"(?<!\d)(?:(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_. T]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(\.\d+)?(Z|\+\d\d:?\d\d)?"
    r"|(1\d{9}(?:\d{3}){0,3}(?:\.\d+)?))(?!\d)"
)


def as_logs(contents: Mapping[Path, FileReading], zone: tzinfo | None) -> dict[Path, FileReading]:
    """The first of `app-1700000000.prom`, `app-1700000005.prom` and so on gets them all, and the rest point to it."""
    # A stamp that a result bears too is the name of a run.
    of_runs = {
        stamp[0]
        for path, content in contents.items()
        if any(map(generator_of, content.readings)) and (stamp := _STAMP.search(path.name))
    }
    logs: dict[Path, dict[Path, Reading]] = defaultdict(dict)
    stamps: dict[Path, set[str]] = defaultdict(set)
    for path, content in contents.items():
        stamp = _STAMP.search(path.name)
        if stamp and _is_one_scrape(path, content) and (timed := _at(content.readings[0], stamp, zone)):
            pattern = path.with_name(path.name.replace(stamp[0], "*"))
            logs[pattern][path] = timed
            stamps[pattern].add(stamp[0])
    joined = dict(contents)
    for pattern, scrapes in logs.items():
        if len(scrapes) >= LOG_FROM_SCRAPES and len(stamps[pattern] - of_runs) > len(scrapes) / 2:
            first, *later = sorted(scrapes, key=lambda path: scrapes[path].time or 0)
            joined[first] = replace(contents[first], readings=tuple(scrapes[path] for path in (first, *later)))
            joined |= {path: replace(contents[path], readings=(), joined_to=first) for path in later}
    return joined


def _is_one_scrape(path: Path, content: FileReading) -> bool:
    if len(content.readings) != 1 or names.phase(path.name):
        return False
    return bool(content.readings[0].packed) and not content.readings[0].phase


def _at(scrape: Reading, stamp: re.Match[str], zone: tzinfo | None) -> Reading | None:
    """The scrape at the time of its name, unless a heading gave it one. None if the digits are no time."""
    if scrape.time:
        return scrape
    *date, fraction, offset, unix = stamp.groups("")
    try:
        time_s, zoneless = parse_time(unix or "{}-{}-{}T{}:{}:{}".format(*date) + fraction + offset, zone)
    except ValueError:
        return None
    return replace(scrape, time=time_s, zoneless=zoneless)
