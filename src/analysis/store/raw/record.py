"""What is known about one converted file, and about the load generator that wrote it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from analysis.errors import InputError
from analysis.readers.sample import K6_RUN, Reading, Sample

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection as Connection

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Declaration:
    """What an NDJSON file says about a metric. CSV says nothing."""

    kind: str
    submetrics: tuple[Mapping[str, str], ...] = ()


@dataclass(frozen=True)
class RawSamples:
    """The raw samples of one k6 instance."""

    digest: str
    """SHA-256 of the file as it is stored."""
    parquet: Path
    summary: Reading
    """What k6's own summary would hold, and under `K6_RUN` the clock times and the file's condition."""
    declared: Mapping[str, Declaration] = field(default_factory=dict)
    hidden_tags: tuple[str, ...] = ()
    """Tags whose values were left out, for being too many or for naming a secret."""
    breaks_us: tuple[int, ...] = ()
    """The times at which another run begins, in a file that holds several."""
    span_us: tuple[int, int] | None = None
    """The part of the file that this record stands for, if not all."""
    shift_us: int = 0
    """What its times lack of being UTC."""

    def fact(self, stat: str) -> float | None:
        """One of the summary's `K6_RUN` stats."""
        found = (sample.value for sample in self.summary.samples if (sample.metric, sample.stat) == (K6_RUN, stat))
        return next((value for value in found if isinstance(value, float)), None)


class Parsed(NamedTuple):
    rows: "pa.Table"
    """`metric`, `time_us`, `value` and the text of the `tags`. What could not be read is null."""
    points_due: int
    """How many points the block would give if nothing in it were damaged."""
    declared: Mapping[str, Declaration]
    is_derived: bool = False
    """Its points were worked out from others, and stand for no line."""


class Layout(NamedTuple):
    format: str
    parse: Callable[[bytes], Parsed]
    read_tags: Callable[[str], Mapping[str, object]]
    header_bytes: int = 0


@dataclass
class Told:
    """What a reader of a `Stream` learns of the whole file as it goes."""

    cut_short: bool = False
    facts: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    breaks_us: list[int] = field(default_factory=list)


class Stream(NamedTuple):
    """A file whose lines do not stand alone. `read` takes its blocks in order, the last perhaps with no line end."""

    format: str
    tool: str
    read: Callable[[Iterator[bytes], Told], Iterator[Parsed]]
    read_tags: Callable[[str], Mapping[str, object]]


LayoutOf = Callable[[bytes], Layout | Stream | None]


@dataclass(frozen=True)
class Generator:
    """All that the store knows of one load generator."""

    formats: tuple[str, ...]
    layout: LayoutOf
    """How to read a file that starts with this block, or None if another generator wrote it."""
    views: Mapping[str, str]
    """For each view of docs/raw-samples.md, its own columns and the rest of a query on `tagged`."""
    kinds: Mapping[str, str]
    """For counter, gauge, rate and trend, a pattern for the names of its own metrics."""
    request_metric: str
    user_metrics: tuple[str, ...] = ()
    """Gauges that add up over instances."""
    by_scenario: tuple[str, ...] = ()
    submetrics: Mapping[str, tuple[Mapping[str, str], ...]] = field(default_factory=dict)
    """Those that its summary shows unasked."""
    interrupted: Callable[["Connection"], int | None] = lambda _: None
    iteration_metric: str = ""
    """What it calls the time of a whole iteration, if it records one."""
    whole_ms: bool = False
    """It logs only requests, timed to whole milliseconds, each with its outcome."""
    summary: Callable[["Connection"], Iterable[Sample]] | None = None
    """Its own way to a summary, in place of one statistic for each metric."""


def refuse_newer(version: object, path: Path) -> None:
    """Overwriting a later Loadbook's work would make the two convert the same file in turns."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer Loadbook (format {version}; this one reads {FORMAT_VERSION}). "
            f"Upgrade Loadbook, or delete {path.parent}, which is rebuilt from the session's files."
        )
