"""Packed scrapes as samples or, where a file logs many over time, as one column for each series."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from math import isfinite

from analysis.readers.sample import Column, Kind, Layout, Packed, Reading, Sample, SeriesName

LOG_FROM_SCRAPES = 3


def unpacked(readings: Sequence[Reading]) -> tuple[Reading, ...]:
    """The readings with their samples. A log keeps its first and last scrapes, and the first has the `columns`."""
    log = {
        index: (reading.time, reading.packed)
        for index, reading in enumerate(readings)
        if reading.packed and reading.time and not reading.phase
    }
    kept = dict(enumerate(readings))
    if len(log) >= LOG_FROM_SCRAPES and not any(reading.samples for reading in readings):
        first, *between, _ = log
        zoneless = any(reading.zoneless for reading in readings)
        kept[first] = replace(readings[first], columns=tuple(_columns(log.values())), zoneless=zoneless)
        for index in between:
            if not readings[index].warnings:
                del kept[index]
    return tuple(map(with_samples, kept.values()))


def with_samples(reading: Reading) -> Reading:
    """One reading, unpacked if it is packed."""
    if not reading.packed:
        return reading
    layout, values, _ = reading.packed
    fields = zip(layout.metrics, repeat("value"), layout.labels, repeat(reading.time), _known(values), strict=False)
    return replace(reading, samples=tuple(map(tuple.__new__, repeat(Sample), fields)), packed=None, layout=layout)


def _columns(log: Iterable[tuple[float, Packed]]) -> Iterator[Column]:
    # The scrapes of one layout are the rows of a table, and a series is a column of one or more such tables.
    times_s: dict[Layout, list[float]] = defaultdict(list)
    tables: dict[Layout, array[float]] = defaultdict(lambda: array("d"))
    for time_s, packed in log:
        times_s[packed.layout].append(time_s)
        tables[packed.layout].extend(packed.values)
    places: dict[SeriesName, dict[Layout, int]] = defaultdict(dict)
    for layout in tables:
        for place, (metric, labels) in enumerate(layout.names):
            places[SeriesName(metric, tuple(sorted(labels)))][layout] = place
    types = {family: declared for layout in tables for family, declared in layout.types.items()}
    clocks: dict[tuple[Layout, ...], tuple[tuple[float, ...], list[int]]] = {}
    for name, own in places.items():
        if (layouts := tuple(own)) not in clocks:
            clocks[layouts] = _in_order(chain.from_iterable(times_s[layout] for layout in own))
        clock_s, rows = clocks[layouts]
        values = list(chain.from_iterable(tables[layout][place :: len(layout.names)] for layout, place in own.items()))
        ordered = array("d", map(values.__getitem__, rows))
        yield Column(name.metric, dict(name.labels), clock_s, _known(ordered), _declared_kind(name.metric, types))


def _declared_kind(metric: str, types: Mapping[str, str]) -> Kind | None:
    if declared := types.get(metric):
        return "counter" if declared == "counter" else "gauge"  # a summary's own series are its quantiles
    family, _, ending = metric.rpartition("_")
    if family not in types or ending not in ("bucket", "sum", "count", "total"):
        return None
    return "histogram" if ending == "bucket" else "counter"


def _in_order(times_s: Iterable[float]) -> tuple[tuple[float, ...], list[int]]:
    """The distinct times in order, and the last row of each."""
    rows = {time_s: row for row, time_s in enumerate(times_s)}
    clock_s = tuple(sorted(rows))
    return clock_s, [rows[time_s] for time_s in clock_s]


def _known(values: Sequence[float]) -> Sequence[float | None]:
    return values if isfinite(sum(values)) else [value if isfinite(value) else None for value in values]
