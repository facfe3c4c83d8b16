"""How a load generator's raw samples are parsed, and what they mean. The store converts and queries them by this."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from analysis.readers.sample import Sample

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection as Connection

HEAD_BYTES = 8192
"""How much of a file tells its format."""


@dataclass(frozen=True)
class Declaration:
    """What an NDJSON file says about a metric. CSV says nothing."""

    kind: str
    submetrics: tuple[Mapping[str, str], ...] = ()
    thresholds: tuple[str, ...] = ()
    """The script's, on the whole metric. Those on a sub-metric are not in the file."""


class Parsed(NamedTuple):
    rows: "pa.Table"
    """`metric`, `time_us`, `value` and the text of the `tags`. What could not be read is null."""
    points_due: int
    """How many points the block would give if nothing in it were damaged."""
    read_tags: Callable[[str], Mapping[str, object]]
    declared: Mapping[str, Declaration] = {}
    is_derived: bool = False
    """Its points were worked out from others, and stand for no line."""
    is_unfinished: bool = False
    """It is of a last line with no line end, so any damage is a cut."""


@dataclass
class FileFacts:
    """What is known of the whole file. Its reader adds to it as it goes."""

    format: str
    cut_short: bool = False
    stats: dict[str, float] = field(default_factory=dict)
    """Those of `RUN_FACTS`."""
    warnings: list[str] = field(default_factory=list)
    breaks_us: list[int] = field(default_factory=list)


Reader = Callable[[Iterator[bytes], FileFacts], Iterator[Parsed]]
"""It takes a file's blocks of whole lines in order, and then any last line that has no line end."""


@dataclass(frozen=True)
class RawFormat:
    """All that the store knows of one load generator's raw samples."""

    named: Callable[[bytes], str | None]
    """From a file's first bytes, the name of its format if it holds these samples."""
    read: Reader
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
    on_undeclared: str = ""
    """Advice for a file that does not say what kind a metric is."""
    whole_ms: bool = False
    """It logs only requests, timed to whole milliseconds, each with its outcome."""
    summary: Callable[["Connection"], Mapping[int, Iterable[Sample]]] | None = None
    """Its own way to a summary of each run that has requests, in place of one statistic for each metric."""
