"""The JVM's unified log (`-Xlog:gc`, Java 9 and later): each pause, and the heap that it left."""

import re
from collections.abc import Iterator

from analysis.readers.output import Output, sample
from analysis.readers.parsing.clock import parse_time
from analysis.readers.sample import Reading, Sample

FORMAT = "jvm-gc-log"

_SIGN = re.compile(
    r"\] ?(?:GC\(\d+\) |Allocation Stall \(|Using (?:G1|Serial|Parallel|Shenandoah|The Z|Concurrent Mark))"
)
_COLLECTOR = re.compile(r"\] ?Using (?:The )?(G1|Serial|Parallel|Shenandoah|Z|Concurrent Mark Sweep)\b")
_DECORATIONS = r"^[ \t]*(?P<decorations>(?:\[[^]\n]{1,80}\]){1,12}) ?"
_DURATION = r" (?P<ms>\d+(?:[.,]\d+)?)ms[ \t]*$"
# A pause's opening line has no duration, and a concurrent phase is not called a pause.
_PAUSE = re.compile(
    _DECORATIONS + r"GC\(\d+\) (?:[YyO]: )?Pause (?P<kind>\w+)[^\n]{0,200}?"
    r"(?: \d+[BKMG]->(?P<after>\d+[BKMG])\((?P<size>\d+[BKMG])\))?" + _DURATION,
    re.MULTILINE,
)
# When ZGC falls behind, it stops each thread that asks for memory.
_STALL = re.compile(_DECORATIONS + r"(?:Allocation|Relocation) Stall \([^\n]{0,200}\)" + _DURATION, re.MULTILINE)
# As Java 17 and Java 11 put it, under -Xlog:gc*.
_MAX_HEAP = re.compile(r"\] ?(?:(?:Heap )?Max Capacity: |Heap address: \w+, size: )(\d+ ?[BKMG])")
_UPTIME = re.compile(r"\[(\d+[.,]\d+)s *\]")
_CLOCK = re.compile(r"\[(\d{4}-\d\d-\d\dT[^]]+)\]|\[(1\d{12})ms\]")
_NO_CLOCK = (
    "Its lines have no date, so its pauses cannot be matched to runs. Log with -Xlog:gc:file=gc.log:time,uptime."
)


def read(output: Output) -> list[Reading]:
    """A point at the end of each pause, by its `kind`, and of each stall. The heap's size is what is committed."""
    if not any(word in output.text for word in ("GC(", "Using ", " Stall (")) or not _SIGN.search(output.text):
        return []
    limit = _MAX_HEAP.search(output.text)
    max_bytes = _bytes(limit[1]) if limit else None
    samples = [point for pause in _PAUSE.finditer(output.text) for point in _pause(pause, max_bytes, output)]
    # A series keeps the last of the points that share a millisecond, and that should be the longest stall.
    stalls = sorted(_STALL.finditer(output.text), key=lambda stall: _number(stall["ms"]))
    samples += [sample("gc.stall_ms", _number(stall["ms"]), _time_s(stall, output)) for stall in stalls]
    warnings = (_NO_CLOCK,) if any(point.time is None for point in samples) else ()
    if collector := _COLLECTOR.search(output.text):
        samples.append(sample("gc.collector", collector[1]))
    if not samples:
        return [Reading(FORMAT, problem="holds no finished pause; log with -Xlog:gc:file=gc.log:time,uptime")]
    return [Reading(FORMAT, tuple(samples), warnings=warnings)]


def _pause(pause: re.Match[str], max_bytes: float | None, output: Output) -> Iterator[Sample]:
    time_s, kind = _time_s(pause, output), pause["kind"].lower()
    yield sample("gc.pause_ms", _number(pause["ms"]), time_s, kind=kind)
    if uptime := _UPTIME.search(pause["decorations"]):
        yield sample("gc.uptime_s", _number(uptime[1]), time_s)
    if pause["after"]:
        yield sample("gc.heap_after_bytes", _bytes(pause["after"]), time_s, kind=kind)
        yield sample("gc.heap_size_bytes", _bytes(pause["size"]), time_s, kind=kind)
        if max_bytes:
            yield sample("gc.heap_max_bytes", max_bytes, time_s)


def _time_s(line: re.Match[str], output: Output) -> float | None:
    clock = _CLOCK.search(line["decorations"])
    return parse_time(clock[1] or clock[2], output.zone)[0] if clock else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _bytes(size: str) -> float:
    return float(size[:-1]) * 1024.0 ** "BKMG".index(size[-1])
