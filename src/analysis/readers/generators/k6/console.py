"""What k6 prints: the banner, the progress lines and the summary, in the layouts before and since 1.0."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from analysis.phrases import listed
from analysis.readers.documents import mapping
from analysis.readers.generators.k6 import summary as k6_summary
from analysis.readers.generators.k6.rows import Stats, parse_amount, parse_row
from analysis.readers.generators.k6.summary import run_facts, split_name, stat_name
from analysis.readers.generators.pasted import reports
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.console import without_prefixes
from analysis.readers.sample import Check, Reading, Sample, Threshold
from analysis.units import parse_seconds

FORMAT = "k6-console"

_SIGNS = (
    "data_received..",
    "data_sent..",
    "vus_max..",
    "max duration (incl. graceful stop)",
    "TOTAL RESULTS",
)
_MARK = r"(?:\?|[^\0-\x7f]){1,4}"  # a tick or a block, or what a shell made of it
_ROW = re.compile(rf"(?:({_MARK})\s*)?" r"(\{ .* \}|[^\s.][^\s{]*?)\.{2,}:\s*(.*)")
_THRESHOLD = re.compile(r"([^\s']{1,4}) ?'(.*)'(?: ([\w().]+)=(.*))?")
_PASSED_CHECK = re.compile(r"✓ (?!.*\.\.: )(.+)")
# A check's counts are told by their shape, because a code page may have mangled the arrow and the ticks.
_CHECK_COUNTS = re.compile(r"\S{1,3}\s+\d+% \S{1,3} \S{1,3} (\d{1,15}) / \S{1,3} (\d{1,15})")
_PROGRESS = re.compile(r"running \(([\ddhms.]{1,20})\), \d+/\d+ VUs, (\d{1,12}) complete and (\d{1,12}) interrupted")
_SCENARIO_ENDED = re.compile(rf"[\w-]+ +(?!↓){_MARK} ?\[")
_EXCEPTION = re.compile(r'\bsource(?:=|": ?")stacktrace\b')
_SCRIPT = re.compile(r"script: (?:.*[/\\])?([\w. -]+\.[cm]?[jt]s)")
_BLOCK = re.compile(rf"(?:\S{{1,3}} |{_MARK} ?)?(THRESHOLDS|TOTAL RESULTS|SCENARIO|GROUP)(?::.*)?")
_SCENARIO = re.compile(r"\* ([\w-]+): (.*)")
_EXECUTORS = {
    "constant-arrival-rate": r"(?P<rate>[\d.]+) iterations/s for (?P<time>\S+)",
    "ramping-arrival-rate": r"Up to [\d.]+ iterations/s for (?P<time>\S+)",
    "constant-vus": r"(?P<vus>\d+) looping VUs for (?P<time>\S+)",
    "ramping-vus": r"Up to (?P<vus>\d+) looping VUs for (?P<time>\S+)",
    "shared-iterations": r"\d+ iterations shared among (?P<vus>\d+) VUs",
    "per-vu-iterations": r"\d+ iterations for each of (?P<vus>\d+) VUs",
}
_LOGGED_JSON = re.compile(r'(?:msg=(?="\{)|^(?:INFO\[\d+\] )?(?=\{))', re.MULTILINE)
_TITLE, _BANNER = r"#{1,6} | *<summary>", r" *execution: "
_NEXT_SUMMARY = (
    rf"^ *data_sent\.\..*\n(?:(?!{_TITLE}|{_BANNER}).*\n){{0,99}}?(?P<next>) *█ (?:THRESHOLDS|TOTAL RESULTS)"
)
_OPENING = rf"\A|^(?:{_TITLE}).*\n(?P<below>)|^(?={_BANNER})|{_NEXT_SUMMARY}"
_SEVERAL = "holds the summaries of several k6 runs; save each run in its own file"
_TOTALS = "TOTAL RESULTS"
_COUNTS = ("iterations", "dropped_iterations")
_TICKS = {"✓": True, "✗": False}


def is_k6(text: str) -> bool:
    return any(sign in text for sign in _SIGNS) or "█ THRESHOLDS" in text


def read(output: Output) -> list[Reading]:
    if not (is_k6(output.text) or "source=console" in output.text):
        return []
    output = replace(output, text=without_prefixes(output.text))
    logged = _logged_summary(output.text)
    if not is_k6(output.text):
        return logged
    lines = [line for line in output.lines if len(line) < 2000]
    try:
        metrics = _metrics(lines)
        facts = [*_scenarios(lines), *_ending(lines, metrics), *_about_script(lines, output.text)]
    except ValueError as error:
        return [Reading(FORMAT, problem=str(error))]
    if logged and not metrics:
        return [replace(logged[0], samples=(*facts, *logged[0].samples))]
    if not metrics and _has_ended(lines):
        return [Reading(FORMAT, tuple(facts))]  # handleSummary() took the summary's place
    if not _is_whole(lines, metrics):
        return cut_short(FORMAT, "k6's summary is missing or stops early; save all that k6 prints")
    thresholds = list(_thresholds(lines, metrics))
    samples = [
        Sample(metric, stat, tags, None, value)
        for name, stats in metrics.items()
        for metric, tags in [split_name(name)]
        for stat, value in (stats.items() or [("value", None)])
    ]
    last = _ROW.fullmatch(lines[-1])
    doubt = output.doubt_last_value(last[2]) if last and last[2] != "vus_max" else ()
    if unreadable := [name for name, stats in metrics.items() if not stats]:
        doubt += (f"No value of {listed(unreadable)} can be read. Save k6's summary with --summary-export.",)
    if "data_sent" not in metrics:
        doubt += ("Part of k6's summary is missing, and some metrics with it. Save all that k6 prints.",)
    checks = tuple(_checks(_block(lines, _TOTALS)))
    return [Reading(FORMAT, (*samples, *facts), tuple(thresholds), warnings=doubt, checks=checks), *logged]


def read_pasted(output: Output) -> list[Reading]:
    """The whole summaries in a note. Each heading, banner and further summary opens another run."""
    if not is_k6(output.text):
        return []
    return [
        printed.titled(reading)
        for printed in reports(output.text, _OPENING)
        for reading in read(replace(output, text=printed.text))[:1]
        if not reading.problem and any(sample.metric == "iterations" for sample in reading.samples)
    ]


def _logged_summary(text: str) -> list[Reading]:
    """The data that `handleSummary` logged or printed, in place of k6's own summary or beside it."""
    if "root_group" not in text:
        return []
    found: list[Reading] = []
    for start in _LOGGED_JSON.finditer(text):
        with suppress(ValueError, RecursionError):
            value = json.JSONDecoder(strict=False).raw_decode(text, start.end())[0]
            found += k6_summary.read(mapping(json.loads(value) if isinstance(value, str) else value))
    if any(reading != found[0] for reading in found):
        return [Reading(FORMAT, problem=_SEVERAL)]
    return found[:1]


def _block(lines: list[str], title: str) -> Iterator[str]:
    """The lines under a title. The old layout has none, and is all totals."""
    current = _TOTALS
    for line in lines:
        if found := _BLOCK.fullmatch(line):
            current = found[1]
        elif current == title:
            yield line


def _rows(lines: list[str]) -> Iterator[tuple[str | None, str, str]]:
    """The tick, full name and values of each row of the totals. Scenarios and groups only repeat them."""
    parent = ""
    for line in _block(lines, _TOTALS):
        if "..:" in line and (row := _ROW.fullmatch(line)):
            tick, name, values = row.groups()
            parent = parent if name.startswith("{") else name
            yield tick, parent + ("{" + name[2:-2] + "}" if name.startswith("{") else ""), values


def _checks(totals: Iterator[str]) -> Iterator[Check]:
    """k6 prints counts only under a check that failed."""
    for line, below in pairwise([*totals, ""]):
        if counts := _CHECK_COUNTS.fullmatch(below):
            yield Check(line.partition(" ")[2], float(counts[1]), float(counts[2]))
        elif passed := _PASSED_CHECK.fullmatch(line):
            yield Check(passed[1], None, 0)


def _metrics(lines: list[str]) -> dict[str, Stats]:
    metrics: dict[str, Stats] = {}
    for _, name, values in _rows(lines):
        try:
            stats = parse_row(values)
        except ValueError:
            if not re.search(r"\d|^$", values):
                continue
            stats = {}
        # A run's counts decide its verdict, and a damaged last line shows that the rest is lost.
        if not stats and (name in _COUNTS or lines[-1].endswith(values)):
            raise ValueError(f"is cut short or damaged in the row of {name}; save all that k6 prints")
        if metrics.setdefault(name, stats) != stats:
            raise ValueError(_SEVERAL)
    return metrics


def _has_ended(lines: list[str]) -> bool:
    """Whether the last progress line has no user at work, and every scenario under it is ticked off."""
    last = max((at for at, line in enumerate(lines) if _PROGRESS.match(line)), default=None)
    scenarios = [] if last is None else [line for line in lines[last + 1 :] if re.search(r"\[ *[\d=>-]+%? *\]", line)]
    return bool(scenarios) and all(map(_SCENARIO_ENDED.match, scenarios))


def _about_script(lines: list[str], text: str) -> list[Sample]:
    """Its file, and its exceptions: k6 logs each one, counts the iteration as complete, and exits with 0."""
    script = next(filter(None, map(_SCRIPT.fullmatch, lines)), None)
    return run_facts(script=script[1] if script else None, threw=len(_EXCEPTION.findall(text)) or None)


def _is_whole(lines: list[str], metrics: dict[str, Stats]) -> bool:
    """k6 leaves out a metric with no samples, so absence means zero only if the summary is whole."""
    if "vus_max" in metrics:
        return "data_sent" in metrics or "EXECUTION" in lines
    if any(line.endswith(_TOTALS) for line in lines):
        return "data_sent" in metrics
    # A run of under a second has no VU gauges.
    counter = metrics.get("iterations", {})
    return counter.get("count", 1) < counter.get("rate", 0) * 1.1


def _thresholds(lines: list[str], metrics: dict[str, Stats]) -> Iterator[Threshold]:
    """Also adds to `metrics` the statistics that only a threshold shows."""
    for tick, name, _ in _rows(lines):
        if tick:
            yield Threshold(name, "", _TICKS.get(tick))
    name = ""
    for line in _block(lines, "THRESHOLDS"):
        if match := _THRESHOLD.fullmatch(line):
            yield Threshold(name, match[2], _TICKS.get(match[1]))
            with suppress(ValueError):
                value = parse_amount((match[4] or "").removesuffix("/s"))
                metrics.setdefault(name, {}).setdefault(stat_name(match[3]), value)
        elif re.fullmatch(r"[\w.-]+(?:\{.*\})?", line):
            name = line


def _scenarios(lines: list[str]) -> Iterator[Sample]:
    for name, plan in {match[1]: match[2] for match in map(_SCENARIO.fullmatch, lines) if match}.items():
        for executor, pattern in _EXECUTORS.items():
            if match := re.match(pattern, plan):
                found = match.groupdict()
                most = re.search(r"maxVUs: (?:(\d+)-)?(\d+)[,)]", plan)
                facts = run_facts(
                    start_offset_s=_option_s(plan, "startTime"),
                    grace_s=_option_s(plan, "gracefulStop"),
                    planned_rate_per_s=parse_amount(found["rate"]) if "rate" in found else None,
                    planned_duration_s=parse_seconds(found["time"]) if "time" in found else None,
                    max_vus=float(vus) if (vus := most[2] if most else found.get("vus")) else None,
                    first_vus=float(most[1] or most[2]) if most else None,
                )
                yield from (fact._replace(labels={"scenario": name, "executor": executor}) for fact in facts)


def _option_s(plan: str, name: str) -> float | None:
    found = re.search(rf"{name}: ([\w.]+)[,)]", plan)
    return parse_seconds(found[1]) if found else None


def _ending(lines: list[str], metrics: dict[str, Stats]) -> list[Sample]:
    """A counter's rate gives the run time to more digits than the progress line does."""
    counter = metrics.get("iterations") or metrics.get("http_reqs") or {}
    duration_s = counter["count"] / counter["rate"] if counter.get("count") and counter.get("rate") else None
    last = next(filter(None, map(_PROGRESS.match, reversed(lines))), None)
    elapsed_s = parse_seconds(last[1]) if last else None
    final = last and re.search(r", 0+/", last[0]) and abs((elapsed_s or 0) - (duration_s or elapsed_s or 0)) < 1
    if final:
        duration_s = duration_s or elapsed_s
    return run_facts(
        duration_ms=duration_s and duration_s * 1000,
        interrupted=float(last[3]) if last and final else None,
        completed=float(last[2]) if last and final and not metrics else None,
    )
