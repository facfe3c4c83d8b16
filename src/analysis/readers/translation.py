"""Whole readings in our vocabulary. A series that many scrapes repeat is looked up once."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Column, Layout, Reading, Sample
from analysis.readers.vocabulary import translate


class _Rule(NamedTuple):
    """Our name for a series. With no `factor`, what becomes of a value depends on the value."""

    metric: str
    labels: Mapping[str, str]
    factor: float | None


def translated(reading: Reading) -> Reading:
    """The reading under our names, units and labels."""
    columns = tuple(_column(column, reading.format) for column in reading.columns)
    return replace(reading, samples=tuple(_samples(reading)), columns=columns, layout=None)


def _samples(reading: Reading) -> Iterator[Sample]:
    if not reading.layout:
        yield from (translate(sample, reading.format) for sample in reading.samples)
        return
    for sample, (metric, labels, factor) in zip(reading.samples, _rules(reading.layout), strict=True):
        if factor is None or not isinstance(sample.value, float):
            yield translate(sample, reading.format)
        elif metric == sample.metric and labels is sample.labels and factor == 1:
            yield sample
        else:
            yield Sample(metric, "value", labels, sample.time, sample.value * factor)


def _column(column: Column, file_format: str) -> Column:
    (metric, labels, factor), values = _rule(column.metric, column.labels, file_format), column.values
    if factor is None:
        samples = (Sample(column.metric, "value", column.labels, None, value) for value in values)
        values = tuple(finite(translate(sample, file_format).value) for sample in samples)
    elif factor != 1:
        values = tuple(value and value * factor for value in values)
    return Column(metric, labels, column.times_s, values, column.kind)


@lru_cache(256)
def _rules(layout: Layout) -> list[_Rule]:
    return [_rule(metric, tags, layout.format) for metric, tags in zip(layout.metrics, layout.labels, strict=True)]


def _rule(metric: str, labels: Mapping[str, str], file_format: str) -> _Rule:
    one, minus_one = (translate(Sample(metric, "value", labels, None, value), file_format) for value in (1.0, -1.0))
    factor = finite(one.value)
    return _Rule(one.metric, one.labels, factor if factor and minus_one.value == -factor else None)
