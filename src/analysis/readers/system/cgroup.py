"""A container's `cpu.stat` (cgroup v1 and v2) and `cpu.max`."""

import re

from analysis.readers.output import Output, about, cut_short, sample
from analysis.readers.sample import Reading
from analysis.readers.topics import SCRAPE

# Theirs: (ours, what to divide by)
_COUNTERS = {
    "usage_usec": ("cpu.used_s", 1e6),
    "nr_periods": ("cpu.periods", 1),
    "nr_throttled": ("cpu.throttled_periods", 1),
    "throttled_usec": ("cpu.throttled_s", 1e6),
    "throttled_time": ("cpu.throttled_s", 1e9),
}
_COUNTER = re.compile(r"([a-z_.]+)\s+(\d{1,20})")
_LIMIT = re.compile(r"(max|\d{4,9}) ([1-9]\d{0,3}000)")


@about(SCRAPE)
def read(output: Output) -> list[Reading]:
    if len(output.lines) > 40:
        return []
    counters = {m[1]: float(m[2]) for m in map(_COUNTER.fullmatch, output.lines) if m}
    limit = next(filter(None, map(_LIMIT.fullmatch, output.lines)), None)
    if not {"usage_usec", "nr_periods"} & counters.keys() and not (limit and len(output.lines) == 1):
        return []
    last = output.lines[-1]
    # The kernel always writes another line after each of these.
    if output.open_ended and (last.startswith(("usage_usec", "nr_periods", "nr_throttled")) or " " not in last):
        return cut_short("cpu-stat", "it stops in the middle of the counters; save cpu.stat again")
    samples = [sample(ours, counters[theirs] / per) for theirs, (ours, per) in _COUNTERS.items() if theirs in counters]
    if limit:
        samples.append(sample("cpu.period_us", float(limit[2])))
    if limit and limit[1] != "max":
        samples.append(sample("cpu.quota_us", float(limit[1])))
        samples.append(sample("cpu.limit_cores", float(limit[1]) / float(limit[2])))
    doubt = output.doubt_last_value(last.split()[0] if counters else "cpu.max")
    return [Reading("cpu-stat", tuple(samples), warnings=doubt)]
