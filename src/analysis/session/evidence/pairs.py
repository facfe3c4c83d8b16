"""Pairing a run's opening and closing readings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from posixpath import commonpath

from analysis.gap import Gap
from analysis.grouping import grouped
from analysis.phrases import listed
from analysis.readers.databases.engines import ENGINES
from analysis.readers.metrics.pools import ASKED_FORMATS, in_own_names
from analysis.readers.metrics.prometheus_text import FORMATS as SCRAPE_FORMATS
from analysis.readers.sample import Labels, Phase, Reading
from analysis.readers.topics import PAIRED, Family
from analysis.readers.vocabulary import topic_of
from analysis.session import names
from analysis.session.evidence.pools import PoolKey, pool_key
from analysis.session.folder import File
from analysis.session.model import ORIGIN, ReadingPair, Snapshot
from analysis.session.notes import Notes

_UPTIMES = ("process.uptime_s", *(engine.metric("db.uptime_s") for engine in ENGINES))


@dataclass(eq=False)
class _Part:
    """What one output holds of one family."""

    file: File
    origin: str
    phase: Phase | None
    time_s: float | None
    values: dict[str, dict[Labels, float | None]] = field(default_factory=dict)
    repeats: bool = False
    """It gives two values for one of the pool's counters."""

    def only(self, *metrics: str) -> float | None:
        found = [value for metric in metrics for value in self.values.get(metric, {}).values()]
        return found[0] if len(found) == 1 else None

    @property
    def pool_metrics(self) -> list[str]:
        return [metric for metric in self.values if metric.startswith("pool.")]

    def pool_key(self, labels: Labels) -> PoolKey:
        return pool_key((*labels, (ORIGIN, self.origin)))


def is_snapshot(reading: Reading) -> bool:
    """Whether it shows one moment, rather than a series."""
    if not reading.family:
        return any(sample.time is None and _family(sample.metric) for sample in reading.samples)
    timed = [(sample.metric, *sample.labels.items()) for sample in reading.samples if sample.time is not None]
    return len(timed) == len(set(timed))


def pair_readings(run_id: str, files: Sequence[File], notes: Notes) -> dict[Family, ReadingPair]:
    """Before and after are told by heading or name, else by order within a file, else by uptime."""
    parts: dict[Family, list[_Part]] = defaultdict(list)
    top = commonpath([file.name.rpartition("/")[0] for file in files] or [""])
    named = {file: names.phase_and_origin(file.name.removeprefix(f"{top}/"), run_id) for file in files}
    for file, (phase, origin) in named.items():
        for reading in filter(is_snapshot, file.readings):
            for family, part in _split(reading, file, origin, reading.phase or phase).items():
                parts[family].append(part)
    _drop_second_sources(parts["scrape"])
    damaged = _damaged(named, parts)
    for part in parts["scrape"]:
        if not part.phase and not part.time_s and part.values.keys() == {"pool.size"}:
            part.phase = "after"  # the size is asked for once
    pairs = {}
    for family in dict.fromkeys([*parts, *damaged]):
        if family == "lag" and len(parts[family]) == 1:
            parts[family][0].phase = parts[family][0].phase or "after"
        if not any(part.phase for part in parts[family]):
            _tell_apart(run_id, parts[family], damaged[family], notes)
        before, after = ([part for part in parts[family] if part.phase == phase] for phase in ("before", "after"))
        if len(before) == len(after) == 1 and not damaged[family]:
            after[0].origin = before[0].origin
        if repeated := _repeating(before) or _repeating(after):
            source = repeated.file.name
            reason = f"{source} is not the only reading of its pool at that moment, and no label tells them apart"
            message = f"In run {run_id}, {reason}. Save each replica in its own file, such as app-1-before.prom."
            notes.doubt("ambiguous_pairing", message, run_id, (source,))
            damaged[family][repeated.origin] = Gap("void", reason, (source,))
        pairs[family] = ReadingPair(_snapshot(before), _snapshot(after), damaged[family])
    return pairs


@cache
def _family(metric: str) -> Family | None:
    topic = topic_of(metric)
    return topic.family if topic else None


def _split(reading: Reading, file: File, origin: str, phase: Phase | None) -> dict[Family, _Part]:
    parts: dict[Family, _Part] = {}
    for metric, _, labels, time_s, value in reading.samples:
        family = _family(metric) or reading.family
        if family and not isinstance(value, str):
            if family not in parts:
                parts[family] = _Part(file, origin, phase, reading.time or time_s)
            series = parts[family].values.setdefault(metric, {})
            key = _in_order(*labels.items())
            if key in series and metric == "pool.hold_count":
                parts[family].repeats = True
            series[key] = value
    return parts


@lru_cache(2**16)
def _in_order(*labels: tuple[str, str]) -> Labels:
    """One tuple for all the scrapes that repeat these labels."""
    return tuple(sorted(labels))


def _drop_second_sources(parts: Sequence[_Part]) -> None:
    """Replicas are exported alike, so a pool in two kinds of source is one pool.

    A scrape outranks an API's reply, and the names of the pool's own library outrank OpenTelemetry's.
    """
    if any(part.file.format in SCRAPE_FORMATS and part.phase and part.pool_metrics for part in parts):
        for part in (part for part in parts if part.file.format in ASKED_FORMATS):
            for metric in part.pool_metrics:
                del part.values[metric]
    preferred = {file for file in {part.file for part in parts} if in_own_names(file.content.readings)}
    sides = (part for part in parts if part.file in preferred and part.phase)
    timed = {part.pool_key(labels) for part in sides for labels in part.values.get("pool.hold_count", ())}
    for part in (part for part in parts if part.file not in preferred):
        for metric in part.pool_metrics:
            series = part.values[metric].items()
            part.values[metric] = {labels: value for labels, value in series if part.pool_key(labels) not in timed}


def _repeating(side: Sequence[_Part]) -> _Part | None:
    """A part whose pool counters would overwrite others."""
    seen: set[tuple[str, Labels]] = set()
    for part in side:
        own = {(part.origin, labels) for labels in part.values.get("pool.hold_count", ())}
        if part.repeats or own & seen:
            return part
        seen |= own
    return None


def _damaged(
    named: dict[File, tuple[Phase | None, str]], parts: dict[Family, list[_Part]]
) -> dict[Family, dict[str, Gap]]:
    """A file that cannot be read shows its family by what its reader says, else by its partner or by its name."""
    damaged: dict[Family, dict[str, Gap]] = defaultdict(dict)
    for file, (phase, origin) in named.items():
        broken = [reading for reading in file.content.readings if reading.problem and reading.phase]
        if not (broken or (phase and not file.readings)):
            continue
        by_reader = {reading.family for reading in broken or file.content.readings} - {None}
        by_partner = {family for family, known in parts.items() if any(part.origin == origin for part in known)}
        words = set(names.words(file.name.rpartition("/")[2]))
        by_name = {topic.family for topic in PAIRED if words.intersection(topic.words)}
        for family in filter(None, by_reader or by_partner or by_name):
            damaged[family][origin] = Gap("unreadable", file.complaint, (file.name,))
    return damaged


def _tell_apart(run_id: str, parts: list[_Part], damaged: dict[str, Gap], notes: Notes) -> None:
    by_source = grouped((part.file.name, part) for part in parts)
    if repeated := [own for own in by_source.values() if len(own) > 1]:
        # Timed snapshots are a series, and are cut to the run by the clock.
        for own in repeated:
            if own[0].time_s is None and own[0].only(*_UPTIMES) is not None:
                own[0].phase, own[-1].phase = "before", "after"
        return
    if len(parts) < 2 or all(part.time_s for part in parts):
        return
    uptimes_s = [uptime_s for part in parts if (uptime_s := part.only(*_UPTIMES)) is not None]
    one_process = len({part.only("process.start_s") for part in parts}) == 1
    if one_process and len(set(uptimes_s)) == len(parts) == 2:
        first, last = parts if uptimes_s[0] < uptimes_s[1] else reversed(parts)
        first.phase, last.phase = "before", "after"
        notes.guess(f"By their uptimes, {first.file.name} was taken before run {run_id} and {last.file.name} after it.")
    elif any(part.values.keys() & {"pool.hold_count", "disk.path_bytes", *_UPTIMES} for part in parts):
        reason = f"nothing says which of {listed(by_source)} came before the load and which after"
        damaged[parts[0].origin] = Gap("void", reason, tuple(by_source))
        message = f"In run {run_id}, {reason}. Put `before` and `after` in their names."
        notes.doubt("ambiguous_pairing", message, run_id, tuple(by_source))


def _snapshot(parts: Sequence[_Part]) -> Snapshot | None:
    if not parts:
        return None
    values: dict[str, dict[Labels, float | None]] = defaultdict(dict)
    for part in parts:
        origin = ((ORIGIN, part.origin),)
        for metric, series in part.values.items():
            for labels, value in series.items():
                values[metric][labels + origin] = value
    time_s = next((part.time_s for part in parts if part.time_s is not None), None)
    return Snapshot(dict(values), time_s, tuple(dict.fromkeys(part.file.name for part in parts)))
