"""Whole readings in our vocabulary. A series that many readings repeat is looked up once."""

from dataclasses import replace
from functools import lru_cache

from analysis.readers.sample import Column, Labels, Layout, Reading, Renaming
from analysis.readers.vocabulary import in_our_unit, renamed, renaming


def translated(reading: Reading) -> Reading:
    """The reading under our names, units and labels."""
    if reading.layout:
        renamings = _of_layout(reading.layout)
    else:
        renamings = [_of_series(s.metric, tuple(s.labels.items()), reading.format) for s in reading.samples]
    columns = tuple(_column(column, reading.format) for column in reading.columns)
    return replace(reading, samples=tuple(map(renamed, reading.samples, renamings)), columns=columns, layout=None)


def _column(column: Column, file_format: str) -> Column:
    if not (ours := renaming(column.metric, column.labels, file_format)):
        return column
    return column._replace(metric=ours.metric, labels=ours.labels, values=in_our_unit(column.values, ours))


@lru_cache(256)
def _of_layout(layout: Layout) -> list[Renaming | None]:
    return [_of_series(metric, labels, layout.format) for metric, labels in layout.names]


@lru_cache(2**14)
def _of_series(metric: str, labels: Labels, file_format: str) -> Renaming | None:
    return renaming(metric, dict(labels), file_format)
