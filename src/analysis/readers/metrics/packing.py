"""Reading scrapes quickly. They repeat the same series, so each distinct name is parsed once, and then only looked up.

A scrape that holds anything but comments and `name value` lines is left to `prometheus_text`, which has the last word.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, compress, repeat
from math import nan
from typing import NamedTuple

from analysis.readers.metrics import prometheus_text
from analysis.readers.sample import Layout, Packed, Reading, SeriesName
from analysis.readers.topics import SCRAPE

_SIGN = re.compile(r"^(?:# TYPE |[\w:]++\{)", re.MULTILINE)
_EXEMPLAR = re.compile(r" # \{.*")
_TYPE = re.compile(r"^# TYPE (\w+) (counter|gauge|histogram|summary)$", re.MULTILINE)
_COMMENT = -1


def starts_like_a_scrape(text: str) -> bool:
    return bool(_SIGN.search(text, 0, 4096))


class _Shape(NamedTuple):
    """What follows from the names in a scrape, whatever its values."""

    has_value: list[bool]
    """By line."""
    is_kept: list[bool]
    """By value."""
    layout: Layout


class _Numbering(dict[str, int]):
    """A number for each text that has stood before a value. Raises ValueError for one that names no series."""

    def __init__(self) -> None:
        self.parts: list[tuple[str, str]] = []

    def __missing__(self, text: str) -> int:
        if text.startswith("#"):
            return self.setdefault(text, _COMMENT)
        self.parts.append(prometheus_text.split_series(text))
        return self.setdefault(text, len(self.parts) - 1)


class Packer:
    """Packs the scrapes of one session, with only the metrics that it is to `keep`."""

    def __init__(self, keep: Callable[[str], bool] = lambda _: True) -> None:
        self._keep = lru_cache(None)(keep)
        self._numbers = _Numbering()
        self._shape = lru_cache(256)(self._work_out_shape)
        self._name = lru_cache(None)(self._parse_name)
        self._layouts: dict[tuple[SeriesName, ...], Layout] = {}
        self._text = ""  # the scrape in hand, whose TYPE lines are looked at only if its shape is new
        self._labelled = lru_cache(256)(self._with_instance)

    def read(self, text: str) -> Reading | None:
        """The text as one whole scrape, or None if it is anything more or less."""
        if not (text.endswith("\n") and starts_like_a_scrape(text)):
            return None
        lines = filter(None, (_EXEMPLAR.sub("", text) if " # {" in text else text).split("\n"))
        names, _, words = zip(*map(str.rpartition, lines, repeat(" ")), strict=True)
        self._text = text
        try:
            shape = self._shape(tuple(map(self._numbers.__getitem__, names)))
            values = list(map(float, compress(words, shape.has_value)))
        except ValueError:
            return None
        kept = array("d", compress(values, shape.is_kept))
        return Reading(shape.layout.format, topic=SCRAPE, packed=Packed(shape.layout, kept, len(values)))

    def pack(self, reading: Reading) -> Reading:
        """A scrape without timestamps that was read line by line, packed. Any other reading comes back unchanged."""
        samples = reading.samples
        if reading.format not in prometheus_text.FORMATS or {sample.time for sample in samples} != {None}:
            return reading
        kept = [sample for sample in samples if self._keep(sample.metric)] or samples[:1]
        layout = self._layout(
            reading.format, (SeriesName(sample.metric, tuple(sample.labels.items())) for sample in kept), {}
        )
        values = array("d", (sample.value if isinstance(sample.value, float) else nan for sample in kept))
        return replace(reading, samples=(), packed=Packed(layout, values, len(samples)))

    def of_instance(self, packed: Packed, instance: str) -> Packed:
        """The scrape with an `instance` label on each series that has none."""
        return packed._replace(layout=self._labelled(packed.layout, instance))

    def _with_instance(self, layout: Layout, instance: str) -> Layout:
        names = (SeriesName(metric, (*({"instance": instance} | dict(tags)).items(),)) for metric, tags in layout.names)
        return self._layout(layout.format, names, layout.types)

    def _work_out_shape(self, lines: tuple[int, ...]) -> _Shape:
        numbers = [number for number in lines if number != _COMMENT]
        if not numbers or len(set(numbers)) < len(numbers):
            raise ValueError("not one scrape")
        metrics = [self._numbers.parts[number][0] for number in numbers]
        is_kept = list(map(self._keep, metrics))
        is_kept[0] |= not any(is_kept)  # a scrape with no samples would pass for a lost one
        names = map(self._name, compress(numbers, is_kept))
        layout = self._layout(prometheus_text.format_of(set(metrics)), names, dict(_TYPE.findall(self._text)))
        return _Shape([number != _COMMENT for number in lines], is_kept, layout)

    def _parse_name(self, number: int) -> SeriesName:
        metric, label_text = self._numbers.parts[number]
        return SeriesName(metric, tuple(prometheus_text.parse_labels(label_text).items()))

    def _layout(self, file_format: str, names: Iterable[SeriesName], types: Mapping[str, str]) -> Layout:
        layout = Layout(file_format, tuple(names), types)
        known = self._layouts.setdefault(layout.names, layout)
        return known if known.format == file_format else layout


def packed_together(file_format: str, parts: Sequence[Packed]) -> Packed:
    """Scrapes that share no series, as one."""
    layout = _layouts_together(file_format, tuple(part.layout for part in parts))
    values = array("d", chain.from_iterable(part.values for part in parts))
    return Packed(layout, values, sum(part.seen for part in parts))


@lru_cache(256)
def _layouts_together(file_format: str, layouts: tuple[Layout, ...]) -> Layout:
    types = {family: declared for layout in layouts for family, declared in layout.types.items()}
    return Layout(file_format, tuple(name for layout in layouts for name in layout.names), types)
