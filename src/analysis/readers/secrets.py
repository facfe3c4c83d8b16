"""The one gate between readers and the rest: `read_file` passes all that they found through it.

A reader therefore takes text as the file has it. Raw samples have their own gate, `raw.tags.cleaned`.
"""

import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import isfinite, nan

from analysis.printable import printable
from analysis.readers.generators.registry import GENERATORS
from analysis.readers.metrics.prometheus_text import COUNTER
from analysis.readers.parsing.credentials import HIDDEN, is_a_secrets_name, names_a_secret, without_known_keys
from analysis.readers.parsing.names import without_ids
from analysis.readers.parsing.redact import redact, redact_prose, redact_selector
from analysis.readers.parsing.sql import without_literals
from analysis.readers.sample import FileReading, Labels, Layout, Packed, Reading, Sample, SeriesName, Threshold
from analysis.readers.topics import STATEMENTS

_Value = float | str | None
_Name = tuple[str, Labels]
_LabelRule = Callable[[str, str], str]

_OF_GENERATORS = frozenset(name for generator in GENERATORS for name in generator.formats)
# These look like tokens, but they are what tells one container, volume or statement from the next.
_MACHINE_ID = re.compile(
    r"(?:[\w./@-]+:(?://)?)?[0-9a-f-]+|/(?:kubepods|docker/|\w+\.slice/|var/|sys/|mnt/|dev/(?:mapper|disk)/|run/\w+/)\S*"
)
_JOINT: dict[str, Callable[[list[float]], float]] = {"count": sum, "matches": sum, "total": sum, "min": min, "max": max}


def without_secrets(found: FileReading) -> FileReading:
    return replace(found, readings=tuple(map(safe_reading, found.readings)), reason=redact(found.reason))


def safe_reading(reading: Reading) -> Reading:
    """A `table` is left as it is, to be parsed. Its cells are shown only by `inspect` and `quoted`, which redact."""
    rule = _tag if reading.format in _OF_GENERATORS else _statement if reading.topic is STATEMENTS else _label
    return replace(
        reading,
        samples=_samples(reading.samples, rule),
        printed=_samples(reading.printed, rule),
        packed=reading.packed and _packed(reading.packed),
        thresholds=tuple(map(_threshold, reading.thresholds)),
        checks=tuple(check._replace(name=without_ids(check.name)) for check in reading.checks),
        events=tuple(event._replace(note=redact(event.note)) for event in reading.events),
        warnings=tuple(map(redact, reading.warnings)),
        problem=reading.problem and redact(reading.problem),
    )


def _threshold(threshold: Threshold) -> Threshold:
    return threshold._replace(metric=redact_selector(threshold.metric), expression=redact(threshold.expression))


def _tag(key: str, text: str) -> str:
    return HIDDEN if is_a_secrets_name(key) else redact(text)


def _statement(_key: str, text: str) -> str:
    return without_known_keys(without_literals(printable(text)))


def _label(key: str, text: str) -> str:
    return "" if names_a_secret(key) else _setting(text)


def _setting(text: str) -> str:
    return printable(text) if _MACHINE_ID.fullmatch(text) else redact(text)


@lru_cache(maxsize=16384)
def _name(name: _Name, rule: _LabelRule) -> SeriesName:
    metric, labels = name
    return SeriesName(redact(metric), tuple((redact(key), rule(key, text)) for key, text in labels))


def _samples(samples: tuple[Sample, ...], rule: _LabelRule) -> tuple[Sample, ...]:
    """Each series' name is looked at once, however many points it has."""
    if any(isinstance(sample.value, str) for sample in samples):
        samples = tuple(map(_with_safe_text, samples))
    series = {(sample.metric, id(sample.labels)): sample.labels for sample in samples}
    given = {key: (key[0], tuple(labels.items())) for key, labels in series.items()}
    safe = {name: _name(name, rule) for name in given.values()}
    if list(safe) == list(safe.values()):
        return samples
    labels = {name: dict(name.labels) for name in safe.values()}
    twins: dict[tuple[SeriesName, str, float | None], dict[_Name, _Value]] = {}
    for sample in samples:
        name = given[sample.metric, id(sample.labels)]
        twins.setdefault((safe[name], sample.stat, sample.time), {})[name] = sample.value
    return tuple(
        Sample(name.metric, stat, labels[name], time, _joint(name.metric, stat, list(values.values()), rule))
        for (name, stat, time), values in twins.items()
    )


def _with_safe_text(sample: Sample) -> Sample:
    if not isinstance(sample.value, str):
        return sample
    # A run's group is matched with the manifest's, which is prose.
    return sample._replace(value=(redact_prose if sample.metric.startswith("run.") else _setting)(sample.value))


def _packed(packed: Packed) -> Packed:
    layout, twins = _layout(packed.layout)
    if not twins:
        return packed._replace(layout=layout)
    joint = (
        _joint(name.metric, "value", [packed.values[place] for place in places], _label)
        for name, places in zip(layout.names, twins, strict=True)
    )
    values = array("d", (value if isinstance(value, float) else nan for value in joint))
    return Packed(layout, values, packed.seen - len(packed.values) + len(values))


@lru_cache(maxsize=256)
def _layout(layout: Layout) -> tuple[Layout, list[list[int]]]:
    """Scrapes share their layout, so this costs nothing a scrape. With it, each series' places, if some became one."""
    places: dict[SeriesName, list[int]] = {}
    for place, name in enumerate(layout.names):
        places.setdefault(_name(name, _label), []).append(place)
    if tuple(places) == layout.names:
        return layout, []
    return replace(layout, names=tuple(places)), list(places.values()) if len(places) < len(layout.names) else []


def _joint(metric: str, stat: str, values: Sequence[_Value], rule: _LabelRule) -> _Value:
    """Of series that differed only in a secret. Counts add up; a gauge or a percentile is no longer known."""
    if len(values) == 1:
        return values[0]
    numbers = [value for value in values if isinstance(value, float) and isfinite(value)]
    combine = sum if rule is _statement or (stat == "value" and metric.endswith(COUNTER)) else _JOINT.get(stat)
    return combine(numbers) if combine and len(numbers) == len(values) else None
