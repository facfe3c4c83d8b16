"""perfscale's text summary, which resembles k6's old one, and its JSON export."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from analysis.readers.documents import Document, mapping, objects
from analysis.readers.generators.generator import Generator
from analysis.readers.generators.k6 import console as k6_console
from analysis.readers.generators.k6 import generator as k6
from analysis.readers.generators.k6.rows import Stats, parse_row
from analysis.readers.generators.k6.summary import run_facts
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.clock import parse_time
from analysis.readers.sample import Reading, Sample, Threshold
from analysis.units import parse_seconds

FORMAT = "perfscale"

_SIGN = re.compile(
    r"^ *(?:\[\w+\] )?(?:\w+\.*: (?:\d+ [\d.]+/s$|avg=\S+ p\(50\)=)|vus\.+: \d+ min=|\[stats\] ts=\d)",
    re.MULTILINE,
)
_ROW = re.compile(r"(?:\[\w+\] )?([A-Za-z_]\w*)\.*: +((?:\d|avg=).*)")
_STAT_NAMES = {
    "avg": "avg",
    "min": "min",
    "med": "med",
    "max": "max",
    "p90": "p(90)",
    "p95": "p(95)",
    "p99": "p(99)",
}


def read_text(output: Output) -> list[Reading]:
    text = output.text
    if not any(word in text for word in ("/s", "p(50)=", "[stats]")) or not _SIGN.search(text):
        return []
    if k6_console.is_k6(text):
        return []
    metrics: dict[str, Stats] = {}
    for row in filter(None, map(_ROW.fullmatch, output.lines)):
        with suppress(ValueError):
            stats = parse_row(row[2])
            if metrics.setdefault(row[1], stats) != stats:
                return [Reading(FORMAT, problem="holds several runs; save each in its own file")]
    try:
        gates = [mapping(json.loads(line[11:])) for line in output.lines if line.startswith("thresholds: {")]
    except (ValueError, RecursionError):
        return cut_short(FORMAT, "its thresholds are not whole; save all that perfscale prints")
    last = _ROW.fullmatch(output.lines[-1])
    ends_well = last[1] in metrics if last else " " in output.lines[-1]
    if not metrics or (output.open_ended and not ends_well):
        return cut_short(FORMAT, "its summary is missing or stops early; save all that perfscale prints")
    counters = [stats for stats in metrics.values() if stats.get("count") and stats.get("rate")]
    fastest = max(counters, key=lambda stats: stats["rate"], default=None)
    facts = run_facts(duration_ms=fastest["count"] / fastest["rate"] * 1000 if fastest else None)
    doubt = output.doubt_last_value(last[1]) if last else ()
    return [_reading([*_samples(metrics), *facts], gates, doubt)]


def read_export(document: Document) -> list[Reading]:
    about, summary = mapping(document.get("meta")), mapping(document.get("summary"))
    if "perfscale_version" not in about:
        return []
    values = {
        "http_req_duration": {ours: summary.get(f"{theirs}_ms") for theirs, ours in _STAT_NAMES.items()},
        "http_reqs": {"count": summary.get("total_requests"), "rate": summary.get("requests_per_sec")},
        "http_req_failed": {"rate": summary.get("error_rate")},
    }
    metrics = {
        name: {stat: number for stat, value in stats.items() if (number := finite(value)) is not None}
        for name, stats in values.items()
    }
    ended_s = duration_ms = None
    with suppress(ValueError):
        ended_s, _ = parse_time(str(about.get("timestamp")), None)
    with suppress(ValueError):
        duration_ms = finite(parse_seconds(str(about.get("duration"))) * 1000)
    facts = run_facts(duration_ms=duration_ms, ended_s=ended_s, version=str(about["perfscale_version"]))
    warnings = () if summary else ("This export has no figures, as after a pub/sub run. Save the printed summary too.",)
    return [_reading([*_samples(metrics), *facts], [mapping(document.get("thresholds"))], warnings)]


def _samples(metrics: dict[str, Stats]) -> Iterator[Sample]:
    for name, stats in metrics.items():
        median = {"med": stats["p(50)"]} if "p(50)" in stats else {}
        yield from (Sample(name, stat, {}, None, value) for stat, value in (stats | median).items())


def _reading(samples: list[Sample], gates: list[Document], warnings: tuple[str, ...]) -> Reading:
    """perfscale names only the thresholds that were broken, and fails the run only at status `fail`."""
    thresholds = []
    for gate in gates:
        broken = [
            Threshold(str(violation.get("metric")), str(violation.get("expr")), False)
            for violation in objects(gate.get("violations"))
        ]
        if gate.get("status") in ("pass", "fail"):
            thresholds += broken or [Threshold("thresholds", "", gate["status"] == "pass")]
        else:
            warnings += tuple(
                f"perfscale noted, without failing the run: {t.expression} does not hold for {t.metric}."
                for t in broken
            )
    return Reading(FORMAT, tuple(samples), tuple(thresholds), warnings=warnings)


PERFSCALE = Generator(
    name="perfscale",
    formats=(FORMAT,),
    noise_words=("perfscale",),
    marks=k6.marks,
    report=partial(k6.report, tool="perfscale"),
    log_readers=(read_text,),
    document_readers=(read_export,),
    traces={FORMAT: r'"perfscale_version"'},
)
