"""The formats, in the order in which they are tried. A new one is a module and a row here.

Load generators bring their own, which are tried first: see `generators/registry.py`.

A reader returns nothing for what is not its format, and a reading with a `problem` for what is damaged.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from typing import TypeVar

from analysis.readers import documents, series
from analysis.readers.databases import engines
from analysis.readers.documents import Document
from analysis.readers.generators.registry import GENERATORS
from analysis.readers.metrics import actuator, prometheus_api, prometheus_text
from analysis.readers.metrics.packing import Packer, packed_together
from analysis.readers.metrics.unpacking import with_samples
from analysis.readers.output import Output, series_key, split_at_headings
from analysis.readers.parsing import limits
from analysis.readers.sample import Reading
from analysis.readers.system import cgroup, containers, disk, gc_log, harness, kafka, logs, perfmon, sysstat, vmstat

SAMPLERS: list[Callable[[Output], list[Reading]]] = [sysstat.read, vmstat.read, containers.read]
"""Known by a file's first lines, and read whole: what looks like a heading in them is part of the format."""

LOGS: list[Callable[[Output], list[Reading]]] = [
    logs.read_hikari,
    logs.read_mysql_errors,
    gc_log.read,
]
"""Looked for in the whole file, since anything may stand between their lines."""

DOCUMENTS: list[Callable[[Document], list[Reading]]] = [
    prometheus_api.read_reply,
    prometheus_api.read_panel,
    actuator.read,
    harness.read_document,
]
"""JSON."""

OUTPUTS: list[Callable[[Output], list[Reading]]] = [
    perfmon.read,
    harness.read_failure,
    disk.read_df,
    kafka.read,
    cgroup.read,
    engines.read,
    harness.read_times,
    harness.read_timestamp,
    harness.read_restarts,
    prometheus_text.read,
    disk.read_du,
    harness.read_missing_program,
]
"""Looked for under each heading. What none of them knows may still be a table."""

_DOCUMENT_START = re.compile(r"\s*(?:<!doctype|<html|<\?xml|\{\s*\n)", re.IGNORECASE)
_SCRAPES = prometheus_text.FORMATS
_Found = list[tuple[Output, list[Reading]]]
_Input = TypeVar("_Input", Output, Document)


def read_text(whole: Output, packer: Packer | None = None, more: Iterable[str] = ()) -> list[Reading]:
    """Every output in a file's text, which `more` continues. A `packer` packs its scrapes. ValueError past a limit."""
    if not more and (sampled := _first(SAMPLERS, whole)):
        return sampled
    parts = list(_parts(whole, packer, more))
    if more or any(scrape for _, scrape in parts):
        whole = replace(whole, text="".join(part.text for part, _ in parts))
    logged = _logs_in(whole) if whole.text else []
    found = [
        (part, [scrape] if scrape else _read_output(part))
        for part, scrape in parts
        if (scrape or part.lines) and (part.heading or not logged)
    ]
    if not logged:
        tables = [[] if readings else _tables_under(part) for part, readings in found]
        if not any(readings for _, readings in found) and not (len(parts) > 1 and all(tables)):
            # Its headings were only comments.
            return series.read(whole)
        found = [(part, readings or table) for (part, readings), table in zip(found, tables, strict=True)]
    if packer:
        found = [(part, list(map(packer.pack, readings))) for part, readings in found]
    apart = _replicas_apart(found, packer)
    return logged + _joined([_under_heading(reading, part) for part, readings in apart for reading in readings])


def _parts(whole: Output, packer: Packer | None, more: Iterable[str]) -> Iterator[tuple[Output, Reading | None]]:
    """What stands under each heading. A plain scrape is read at once, and its text is let go."""
    scrapes = values = others = characters = lines = 0
    for part in split_at_headings(whole, more):
        if packer and (scrape := packer.read(part.text)) and scrape.packed:
            scrapes, values = scrapes + 1, values + len(scrape.packed.values)
            limits.check(scrapes, limits.SCRAPES, "scrapes")
            limits.check(values, limits.SCRAPED_VALUES, limits.SCRAPED_UNIT)
            yield replace(part, text=""), scrape
        else:
            others, characters, lines = others + 1, characters + len(part.text), lines + part.text.count("\n")
            limits.check(others, limits.HEADINGS, "headings")
            limits.check(characters / 2**20, limits.FILE_BYTES // 2**20, "MiB")
            limits.check(lines, limits.LINES, "lines")
            yield part, None


def _logs_in(output: Output) -> list[Reading]:
    if _DOCUMENT_START.match(output.text):  # a notebook or a page may quote a log without being one
        return []
    readers = [*(read for generator in GENERATORS for read in generator.log_readers), *LOGS]
    return [reading for read in readers for reading in read(output)]


def _tables_under(part: Output) -> list[Reading]:
    return series.read(part) if part.phase or part.time else []


def _read_output(output: Output) -> list[Reading]:
    traces = {name: trace for generator in GENERATORS for name, trace in generator.traces.items()}
    parsed, damaged = documents.parse(output, traces)
    if not parsed and not damaged:
        return _first(OUTPUTS, output)
    readers = [*(read for generator in GENERATORS for read in generator.document_readers), *DOCUMENTS]
    # A log of JSON lines is long, and its first lines show that it is not ours.
    readings = [reading for document in parsed[:20] for reading in _first(readers, document)]
    if readings:
        readings += [reading for document in parsed[20:] for reading in _first(readers, document)]
    return readings + damaged if readings or not parsed else []


def _first(readers: Iterable[Callable[[_Input], list[Reading]]], source: _Input) -> list[Reading]:
    return next(filter(None, (read(source) for read in readers)), [])


def _under_heading(reading: Reading, output: Output) -> Reading:
    if output.time is None:
        return replace(reading, phase=output.phase) if output.phase else reading
    return replace(
        reading,
        samples=tuple(s._replace(time=output.time) if s.time is None else s for s in reading.samples),
        phase=output.phase,
        time=output.time,
        zoneless=reading.zoneless or output.zoneless,
    )


def _replicas_apart(found: _Found, packer: Packer | None) -> _Found:
    """Where scrapes of one moment repeat a series under different headings, those name the instances."""
    placed = [
        (part, readings)
        for part, readings in found
        if (part.phase or part.time) and not re.fullmatch(r"(?i)(?:(?:sample|snapshot|scrape)\W*)?\d*", part.subject)
    ]
    moments: dict[object, list[tuple[str, Reading]]] = defaultdict(list)
    for part, readings in placed:
        moments[part.phase, part.time] += [
            (part.subject, reading) for reading in readings if reading.format in _SCRAPES
        ]
    if not any(map(_repeat_a_series, moments.values())):
        return found

    def labelled(reading: Reading, instance: str) -> Reading:
        if packer and reading.packed:
            return replace(reading, packed=packer.of_instance(reading.packed, instance))
        samples = (s._replace(labels={"instance": instance, **s.labels}) for s in reading.samples)
        return replace(reading, samples=tuple(samples)) if reading.format in _SCRAPES else reading

    return [(part, [labelled(r, part.subject) for r in readings]) for part, readings in found]


def _repeat_a_series(scrapes: list[tuple[str, Reading]]) -> bool:
    subjects: dict[object, str] = {}
    return len(scrapes) > 1 and any(
        subjects.setdefault(key, subject) != subject for subject, reading in scrapes for key in _keys(reading)
    )


def _keys(reading: Reading) -> Set[object]:
    if reading.packed:
        return reading.packed.layout.keys
    return {series_key(sample.metric, sample.labels) for sample in reading.samples}


def _joined(readings: list[Reading]) -> list[Reading]:
    """Comments may part one scrape, and banners one list of consumer groups. Put the parts together again."""
    groups: list[list[Reading]] = []
    seen: set[object] = set()
    for reading in readings:
        if groups and _family(reading) and _family(reading) == _family(groups[-1][-1]):
            seen |= _keys(groups[-1][-1])
            if (keys := _keys(reading)) and seen.isdisjoint(keys):
                groups[-1].append(reading)
                continue
        groups.append([reading])
        seen = set()
    return [group[0] if len(group) == 1 else _as_one(group) for group in groups]


def _as_one(group: list[Reading]) -> Reading:
    joined = min(group, key=lambda reading: reading.format == "prometheus-text")
    joined = replace(joined, warnings=tuple(warning for reading in group for warning in reading.warnings))
    if len(packs := [reading.packed for reading in group if reading.packed]) == len(group):
        return replace(joined, packed=packed_together(joined.format, packs))
    return replace(joined, samples=tuple(s for part in group for s in with_samples(part).samples), packed=None)


def _family(reading: Reading) -> object:
    kind = "prometheus-text" if reading.format in _SCRAPES else reading.format
    if reading.problem or kind not in ("prometheus-text", "kafka-consumer-groups"):
        return None
    return kind, reading.phase, reading.time
