"""perfscale's text summary, which resembles k6's old one, and its JSON export."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from analysis.readers.documents import Document, mapping, objects
from analysis.readers.generators.generator import Generator
from analysis.readers.generators.k6 import console as k6_console
from analysis.readers.generators.k6 import generator as k6
from analysis.readers.generators.k6.rows import parse_row
from analysis.readers.generators.k6.summary import run_facts, stat_name
from analysis.readers.generators.stats import Stats, samples_of
from analysis.readers.generators.statuses import counts_in
from analysis.readers.generators.tally import unix_s
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading, Sample, Threshold
from analysis.units import parse_seconds

FORMAT = "perfscale"

_SIGN = re.compile(
    r"^ *(?:\[\w+\] )?(?:\w+\.*: (?:\d+ [\d.]+/s$|avg=\S+ p\(50\)=)|vus\.+: \d+ min=|\[stats\] ts=\d)",
    re.MULTILINE,
)
_ROW = re.compile(r"(?:\[\w+\] )?([A-Za-z_]\w*)\.*: +((?:\d|avg=).*)")
_EXPORTED_TIMES = ("avg", "min", "med", "max", "p90", "p95", "p99")


def read_text(output: Output) -> list[Reading]:
    text = output.text
    if not any(word in text for word in ("/s", "p(50)=", "[stats]")) or not _SIGN.search(text):
        return []
    if k6_console.is_k6(text):
        return []
    metrics: dict[str, dict[str, float]] = {}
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
    return [_reading(metrics, facts, gates, doubt)]


def read_export(document: Document) -> list[Reading]:
    about, summary = mapping(document.get("meta")), mapping(document.get("summary"))
    if "perfscale_version" not in about:
        return []
    figures = counts_in(summary)
    metrics = {
        "http_req_duration": {stat_name(key): figures.get(f"{key}_ms") for key in _EXPORTED_TIMES},
        "http_reqs": {"count": figures.get("total_requests"), "rate": figures.get("requests_per_sec")},
        "http_req_failed": {"rate": figures.get("error_rate")},
    }
    ended_s, duration_ms = unix_s(about.get("timestamp")), None
    with suppress(ValueError):
        duration_ms = finite(parse_seconds(str(about.get("duration"))) * 1000)
    facts = run_facts(duration_ms=duration_ms, ended_s=ended_s, version=str(about["perfscale_version"]))
    warnings = () if summary else ("This export has no figures, as after a pub/sub run. Save the printed summary too.",)
    return [_reading(metrics, facts, [mapping(document.get("thresholds"))], warnings)]


def _reading(
    metrics: Mapping[str, Stats], facts: list[Sample], gates: list[Document], warnings: tuple[str, ...]
) -> Reading:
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
    samples = (
        sample
        for name, stats in metrics.items()
        for sample in samples_of(name, {**stats, "med": stats.get("p(50)", stats.get("med"))})
    )
    return Reading(FORMAT, (*samples, *facts), tuple(thresholds), warnings=warnings)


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
