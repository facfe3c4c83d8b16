"""The records that every reader yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from analysis.readers.topics import Family, Topic

if TYPE_CHECKING:
    from analysis.readers.parsing.table import Sheet

Phase = Literal["before", "after"]
Kind = Literal["counter", "gauge", "histogram"]
"""`histogram` is one bucket's running count. The `_sum` and `_count` beside it are counters."""
Clock = Literal["exact", "local", "time of day", "elapsed", "rounded", "none"]
"""What a sampler's times are: Unix seconds; a wall clock read as if UTC; seconds from a midnight; or from the start.

Where they were `rounded` away, or there are `none`, samples are just numbered."""

RUN_FACTS = "run_facts"
"""The metric that carries facts about a whole run of a load generator. Its stats, each only where the file tells:

- `duration_ms` (setup included), `started_s` and `ended_s` (Unix).
- `load_started_s` and `load_ended_s`, from raw samples.
- `arrivals`: 1 where work started at a set rate, and 0 where users looped.
- `planned_rate_per_s` and `planned_duration_s`: what the tool was asked to do.
- `instances`: how many generators it adds up, if several.
- `cut_short`: 1 where the output stops before the run did.

A tool may add its own, for its own report to read.
"""


class Sample(NamedTuple):
    """One value, under the name its file gave it.

    `stat` is a summary's statistic (`count`, `p(95)`, `matches`), and `value` for everything else. `time` is in Unix
    seconds. `value` is None where the file holds a dash or NaN, and text only for settings and versions.
    """

    metric: str
    stat: str
    labels: Mapping[str, str]
    time: float | None
    value: float | str | None


class Renaming(NamedTuple):
    """Our name and labels for a series, and the factor to our unit."""

    metric: str
    labels: Mapping[str, str]
    factor: float = 1


class Threshold(NamedTuple):
    """A threshold as the load tool judged it. `metric` keeps its `{tag:value}` part."""

    metric: str
    expression: str
    passed: bool | None


class Check(NamedTuple):
    """How often one of the script's checks passed and failed. A console does not count those that always passed."""

    name: str
    passed: float | None
    failed: float | None
    first_failed_s: float | None = None
    """From the start of the load."""


class Event(NamedTuple):
    """Something that a log says happened. `note` is our wording, never the log's own text."""

    kind: Literal["disk_full", "table_full", "pool_timeout"]
    time: float | None
    note: str


class Tick(NamedTuple):
    """A load generator's running totals at one moment, in Unix seconds."""

    time_s: float
    users: float | None
    requests: float
    failed: float
    took_ms: float | None = None
    """All of those requests together."""
    recent_ms: Mapping[float, float] | None = None
    """By percentile, the times of the last few seconds."""
    started: float | None = None
    """The requests that were sent, where the tool counts those apart from the ones that ended."""


class SeriesName(NamedTuple):
    metric: str
    labels: tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class Layout:
    """The series of a scrape, in order. Scrapes that have the same ones share it."""

    format: str
    names: tuple[SeriesName, ...]
    types: Mapping[str, str] = field(default_factory=dict)
    """What the scrape's TYPE lines say of each family."""

    @cached_property
    def keys(self) -> frozenset[object]:
        return frozenset((metric, frozenset(labels)) for metric, labels in self.names)

    @cached_property
    def metrics(self) -> list[str]:
        return [name.metric for name in self.names]

    @cached_property
    def labels(self) -> list[Mapping[str, str]]:
        return [dict(name.labels) for name in self.names]


class Packed(NamedTuple):
    """A scrape's samples at eight bytes each. `seen` counts those that were not kept too."""

    layout: Layout
    values: Sequence[float]
    seen: int


class Column(NamedTuple):
    """One series of a log of scrapes, in clock order."""

    metric: str
    labels: Mapping[str, str]
    times_s: tuple[float, ...]
    values: Sequence[float | None]
    kind: Kind | None = None
    """As the scrape declares it."""


@dataclass(frozen=True)
class Reading:
    """One output of one tool. A file holds several when a script gathered them under headings."""

    format: str
    samples: tuple[Sample, ...] = ()
    thresholds: tuple[Threshold, ...] = ()
    events: tuple[Event, ...] = ()
    warnings: tuple[str, ...] = ()
    phase: Phase | None = None
    """From the heading above this output. File names are the session's business."""
    time: float | None = None
    """From the heading above this output."""
    zoneless: bool = False
    """Its times name no zone and none was given, so they were read as if they were UTC."""
    clock: Clock = "exact"
    """Any other is set on its run's clock by the session."""
    problem: str | None = None
    """Set when the format was recognised but the output is cut short or damaged. It then has no samples.

    Like every reason that a reader gives, it continues a sentence that starts with the file's name."""
    table: "Sheet | None" = None
    printed: tuple[Sample, ...] = ()
    """The values as the file shows them, where `samples` had to be worked out from differences."""
    topic: Topic | None = None
    """What it is about. A table or an export may be about anything, and leaves that to its metrics."""
    checks: tuple[Check, ...] = ()
    ticks: tuple[Tick, ...] = ()
    percents: tuple[float, ...] = ()
    """The percentiles that its load generator was set to report, in order, where it names them."""
    headings: tuple[str, ...] = field(default=(), compare=False)
    target: tuple[str, ...] = field(default=(), compare=False)
    """What a load generator's report stands under, and the parts of its URL. They name the runs that share a file."""
    packed: Packed | None = None
    """In place of `samples`, where the caller gave a packer. A session's readings are unpacked again."""
    layout: Layout | None = field(default=None, compare=False)
    """Once unpacked: the series that `samples` are of."""
    columns: tuple[Column, ...] = ()
    """On the first scrape of a log: every series in full. The scrapes between it and the last are then left out."""

    @property
    def family(self) -> Family | None:
        """The before-and-after pair that it joins, if it shows one moment."""
        return self.topic.family if self.topic else None


@dataclass(frozen=True)
class FileReading:
    """What became of one file.

    - `read`: `readings` holds its outputs.
    - `bulk`: raw samples, which only the store reads. `readings` holds just the format; `digest` is empty.
    - `unreadable`: empty, damaged or past a limit. `reason` says which, and `readings` may name the format.
    - `unknown`: no reader knows it.
    """

    state: Literal["read", "bulk", "unreadable", "unknown"]
    digest: str
    readings: tuple[Reading, ...] = ()
    reason: str = ""
    joined_to: Path | None = None
    """For a scrape that is named by its time: the first of its kind, which holds them all."""


Labels = tuple[tuple[str, str], ...]
