"""One process's two exporters are one source. Where both report a thing, one is heard and the other left out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from analysis.readers.sample import Column, Labels, Reading, Sample
from analysis.readers.vocabulary import VOCABULARY, known_as, translate
from analysis.session.model import instance_of, service_of

_SCOPE = "otel_scope_name"
# Each HTTP library has a scope of its own, and times other requests.
_SCOPES_ADD_UP = ("server.", "client.")


class _Subject(NamedTuple):
    """What a series tells about."""

    metric: str
    service: str
    instance: Labels
    pool: str


class _Exporter(NamedTuple):
    preference: int
    """The place of its name in the vocabulary."""
    scope: str


def from_one_exporter(reading: Reading) -> Reading:
    """The reading, still in its exporters' names, without the series that repeat what another exporter says."""
    series: tuple[Sample | Column, ...] = (*reading.samples, *reading.columns)
    if not _has_rivals(frozenset((part.metric, part.labels.get(_SCOPE, "")) for part in series)):
        return reading
    moments: dict[_Subject, dict[_Exporter, set[float]]] = defaultdict(lambda: defaultdict(set))
    for part in series:
        if told := _told(part.metric, tuple(part.labels.items())):
            subject, exporter = told
            moments[subject][exporter].update(part.times_s if isinstance(part, Column) else [part.time or 0])
    echoes = {(subject, exporter) for subject, exporters in moments.items() for exporter in _echoes(exporters)}

    def is_heard(part: Sample | Column) -> bool:
        return _told(part.metric, tuple(part.labels.items())) not in echoes

    samples, columns = tuple(filter(is_heard, reading.samples)), tuple(filter(is_heard, reading.columns))
    return replace(reading, samples=samples, columns=columns, layout=None) if echoes else reading


def _echoes(moments: Mapping[_Exporter, set[float]]) -> Iterable[_Exporter]:
    """All but the exporter with the most points. One that reports at another time repeats nothing."""
    best, *others = sorted(moments, key=lambda exporter: (-len(moments[exporter]), exporter))
    from_s, until_s = min(moments[best]), max(moments[best])
    return (other for other in others if min(moments[other]) <= until_s and max(moments[other]) >= from_s)


@lru_cache(256)
def _has_rivals(names: frozenset[tuple[str, str]]) -> bool:
    """Whether any metric of ours comes under two names or scopes. Most readings are spared the rest."""
    ours = [known_as(_spelling(metric)) for metric, _ in names if known_as(_spelling(metric))]
    return len(set(ours)) < len(ours)


@lru_cache(2**14)
def _told(metric: str, labels: Labels) -> tuple[_Subject, _Exporter] | None:
    ours = translate(Sample(metric, "value", dict(labels), None, 1.0), "")
    spellings = list(VOCABULARY.get(ours.metric, ()))
    if _spelling(metric) not in spellings:
        return None
    scope = "" if ours.metric.startswith(_SCOPES_ADD_UP) else ours.labels.get(_SCOPE, "")
    pool = ours.labels.get("pool", "") if ours.metric.startswith("pool.") else ""
    subject = _Subject(ours.metric, service_of(labels), instance_of(tuple(sorted(labels))), pool)
    return subject, _Exporter(spellings.index(_spelling(metric)), scope)


def _spelling(metric: str) -> str:
    """The name as the vocabulary lists it."""
    name = metric.replace(".", "_")
    return name + "{used}" if known_as(name + "{used}") else name
