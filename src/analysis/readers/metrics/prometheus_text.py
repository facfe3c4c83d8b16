"""A scrape: Prometheus or OpenMetrics text, whole or grepped, with or without instance columns."""

import csv
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from analysis.readers.output import Output, about, cut_short, series_key, snapshots
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import SCRAPE
from analysis.readers.vocabulary import known_as

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+|(?i:nan|inf(?:inity)?))"
_LINE = re.compile(
    r"((?:[^\s{}]+\t){0,6}?)([a-zA-Z_:][\w:.]*+)[ \t]*+"
    r'(?:\{((?:[^"}]|"(?:[^"\\]|\\.)*+")*+)\})?[ \t]*+(?<=[ \t}])'
    rf"({_NUMBER})(?:[ \t]+(\d{{9,13}}(?:\.\d+)?))?(?:[ \t]+#.*)?"
)
# prometheus_client's parser gives the same labels, but importing it loads a web server.
_QUOTED = r'(?:[^"\\]|\\.)*+'
_LABEL = re.compile(rf'([a-zA-Z_:][a-zA-Z0-9_:]*+|"{_QUOTED}")\s*+=\s*+"({_QUOTED})"')
_LABELS = re.compile(rf"\s*+,?(?:\s*+{_LABEL.pattern}\s*+(?:,|$))*+\s*+")
_ESCAPE = re.compile(r'\\([\\n"])')
_DECLARATION = re.compile(r'^# (?:HELP|TYPE) "?\w', re.MULTILINE)
FORMATS = ("hikari-prometheus", "prometheus-text")
COUNTER = ("_total", "_count", "_sum", "_bucket")


@about(SCRAPE)
def read(output: Output) -> list[Reading]:
    lines = [_name_first(_unquoted(line)) for line in output.lines if not line.startswith(("#", '"#'))]
    declared = bool(_DECLARATION.search(output.text))
    if not declared and not _looks_like_series(lines[:50]):
        return []
    matches = [_LINE.fullmatch(line) for line in lines]
    found = [match for match in matches if match]
    name = format_of({match[2] for match in found})
    if not found or (output.open_ended and _stops_early(_name_first(_unquoted(output.lines[-1])), found)):
        return cut_short(name, "it stops in the middle of the metrics; save the scrape again")
    if len(found) < len(lines) / 2 and not declared:
        return []
    # A shell's noise may stand around a scrape. A broken series inside it would pass for an absent one.
    broken = (line for line, m in zip(lines, matches, strict=True) if not m and _meant_as_series(line))
    if line := next(broken, None):
        number = output.first_line + output.text.count("\n", 0, output.text.find(line))
        return [Reading(name, problem=f"is damaged: line {number} is not a metric and its value")]
    try:
        scrapes = snapshots(((series_key(s.metric, s.labels), s.time), s) for s in map(_sample, found))
    except ValueError:
        return [Reading(name, problem="is damaged: a metric's labels cannot be read; save the scrape again")]
    last = found[-1]
    harmless = last[2].endswith("_created") or (last[4].endswith(".0") and not _matters(last[2]))
    doubt = output.doubt_last_value(last[2]) if matches[-1] and not harmless else ()
    return [
        Reading(name, tuple(scrape.values()), warnings=doubt if scrape is scrapes[-1] else ()) for scrape in scrapes
    ]


def format_of(metrics: Iterable[str]) -> str:
    has_hikari = any(metric.startswith(("hikaricp_", "hikaricp.")) for metric in metrics)
    return "hikari-prometheus" if has_hikari else "prometheus-text"


def split_series(text: str) -> tuple[str, str]:
    """The metric and the labels' text of what stands before a value. Raises ValueError if it is anything more."""
    match = _LINE.fullmatch(f"{_name_first(text)} 0")
    if not match or match[1] or match.start(4) != match.end() - 1:
        raise ValueError(text)
    return match[2], match[3] or ""


@lru_cache(maxsize=8192)
def parse_labels(text: str) -> Mapping[str, str]:
    """What stands between a series' braces. Raises ValueError."""
    if not _LABELS.fullmatch(text):
        raise ValueError("not a list of labels")
    pairs = _LABEL.findall(text)
    labels = {_unescaped(name.strip('"')): _unescaped(value) for name, value in pairs}
    if len(labels) < len(pairs):
        raise ValueError("a label is given twice")
    return labels


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], text) if "\\" in text else text


def _unquoted(line: str) -> str:
    """A spreadsheet wraps a cell that holds quotes in more of them."""
    if not line.endswith('"'):
        return line
    return "\t".join(next(csv.reader([line[:100_000]], delimiter="\t"))) if '""' in line else line


def _name_first(line: str) -> str:
    """The line with its name before the braces. Prometheus 3 quotes a dotted name inside them."""
    return re.sub(r'^\{"([\w:.]+)"\s*,?\s*', r"\1{", line) if line.startswith("{") else line


def _looks_like_series(lines: list[str]) -> bool:
    """Without declarations, a bare `name 1` could be anything."""
    matches = filter(None, map(_LINE.fullmatch, lines))
    return any(m[3] or (not m[1] and _matters(m[2])) for m in matches)


def _matters(metric: str) -> bool:
    """Whether any figure could be worked out from it."""
    return metric.endswith(COUNTER) or metric.startswith("mysql_global_") or bool(known_as(metric))


def _meant_as_series(line: str) -> bool:
    return bool(re.match(r"(?:\S+\t){0,6}[a-z_:]\w*\{|[a-z]+_\w+(?:\s+\S+)?$|curl: \(\d+\)", line))


def _stops_early(last_line: str, found: list[re.Match[str]]) -> bool:
    """With no final line end: is something missing that the exporter would have written next?"""
    if not _LINE.fullmatch(last_line):
        return last_line != "# EOF" and not re.search(r"[$>%]$", last_line)
    names = {match[2] for match in found}
    last = found[-1][2]
    stem, _, suffix = last.rpartition("_")
    following = {"bucket": "count", "count": "sum", "sum": "max"}.get(suffix)
    siblings = (name.removesuffix(suffix) for name in names if name.endswith(f"seconds_{suffix}"))
    if following and f"{stem}_{following}" not in names and any(s + following in names for s in siblings):
        return True
    # Micrometer writes the usage timer last of Hikari's metrics.
    return (
        last.startswith("hikaricp_connections")
        and "hikaricp_connections_acquire_seconds_count" in names
        and "hikaricp_connections_usage_seconds_sum" not in names
    )


def _sample(line: re.Match[str]) -> Sample:
    columns, metric, label_text, value, stamp = line.groups("")
    labels = parse_labels(label_text)
    if columns:
        labels = {**labels, "instance": "/".join(columns.split())}
    # Prometheus stamps are in milliseconds, OpenMetrics' in seconds.
    time = float(stamp) / (1000 if float(stamp) > 1e11 else 1) if stamp else None
    return Sample(metric, "value", labels, time, finite(value))
