"""A session and its runs, each with the evidence that belongs to it."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING, Literal, NamedTuple

from analysis.gap import Gap
from analysis.noun import ITERATION, Noun
from analysis.readers.databases.engine import Engine
from analysis.readers.databases.engines import UNNAMED_ENGINE
from analysis.readers.generators.registry import UNNAMED_TOOL
from analysis.readers.generators.report import Closed, Ending, LoadReport, Open
from analysis.readers.metrics.pools import UNNAMED_POOL, PoolKind
from analysis.readers.sample import Kind, Labels, Sample
from analysis.readers.system.programs import ProcessRole
from analysis.readers.topics import Family
from analysis.session.manifest.keys import Manifest, Role

if TYPE_CHECKING:
    from analysis.store.raw import RawSamples

ORIGIN = "origin"
_POD_LABELS = ("exported_pod", "k8s_pod_name", "pod", "pod_name", "kubernetes_pod_name")
_BEHIND_A_COLLECTOR = ("service_instance_id", "exported_instance")
INSTANCE_LABELS = frozenset({ORIGIN, "instance", "host", "node", *_POD_LABELS, *_BEHIND_A_COLLECTOR})
_SERVICE_LABELS = ("application", "service_name", "exported_job", "service", "app", "container", "job")

Span = tuple[float, float]
"""A start and an end, in Unix seconds."""


@lru_cache(2**16)
def instance_of(labels: Labels) -> Labels:
    """The labels that name a process."""
    return tuple(pair for pair in labels if pair[0] in INSTANCE_LABELS)


def pod_of(labels: Labels) -> str:
    """The pod's name, or nothing."""
    return _first_label(labels, _POD_LABELS)


def process_of(labels: Labels) -> str:
    """One name for a process, on whichever port and by whichever job it was scraped, or nothing."""
    return _first_label(labels, (*_BEHIND_A_COLLECTOR, *_POD_LABELS, "instance"))


def service_of(labels: Labels) -> str:
    """The service that the labels name, or nothing."""
    return _first_label(labels, _SERVICE_LABELS)


def _first_label(labels: Labels, wanted: Iterable[str]) -> str:
    known = dict(labels)
    return next((known[label] for label in wanted if known.get(label)), "")


class Window(NamedTuple):
    """A run's load window. Its ends are Unix seconds, and unknown for a run with no clock."""

    length_s: float
    start_s: float | None
    end_s: float | None
    basis: Literal["samples", "duration", "whole run"]
    """Measured from raw samples, inferred from the planned duration, or all of the generator's time, setup included."""


@dataclass(frozen=True)
class Snapshot:
    """One side of a before-and-after pair: every series' value at that moment, by metric."""

    values: Mapping[str, Mapping[Labels, float | None]]
    time_s: float | None
    sources: tuple[str, ...]

    @cached_property
    def instances(self) -> frozenset[Labels]:
        """The processes that answered."""
        return frozenset(map(instance_of, {labels for series in self.values.values() for labels in series}))


@dataclass(frozen=True)
class ReadingPair:
    """A run's opening and closing readings of one family. The label `origin` tells its files apart."""

    before: Snapshot | None = None
    after: Snapshot | None = None
    damaged: Mapping[str, Gap] = field(default_factory=dict)
    """By origin: files that should have been part of a side and cannot be used."""

    @property
    def sides(self) -> list[Snapshot]:
        return [side for side in (self.before, self.after) if side]

    @property
    def sources(self) -> tuple[str, ...]:
        parts: list[Snapshot | Gap] = [*self.sides, *self.damaged.values()]
        return tuple(sorted({source for part in parts for source in part.sources}))


@dataclass(frozen=True, eq=False)
class Series:
    """One measure over time, in clock order. A value of None is a sample that failed."""

    metric: str
    labels: Labels
    source: str
    times_s: tuple[float, ...]
    values: Sequence[float | None]
    kind: Kind | None = None
    """Where its file declares it. See `readers.meanings` for what its name says."""

    def between(self, start_s: float, end_s: float) -> list[tuple[float, float]]:
        """The known (time, value) points from `start_s` to `end_s`, both included."""
        part = slice(bisect_left(self.times_s, start_s), bisect_right(self.times_s, end_s))
        points = zip(self.times_s[part], self.values[part], strict=True)
        return [(time_s, value) for time_s, value in points if value is not None]

    @cached_property
    def step_s(self) -> float | None:
        steps_s = [later - earlier for earlier, later in pairwise(self.times_s)]
        return median(steps_s) if steps_s else None


class StatedFigure(NamedTuple):
    """A figure from a per-run table."""

    value: float
    source: str


@dataclass(frozen=True)
class Run:
    """One run of a load generator. Every part of its evidence is optional."""

    id: str
    role: Role = "measured"
    group: str | None = None
    path: str = ""
    """Its folder and the part of its result's name that is its own. The id may be shorter."""
    factors: Mapping[str, float | str] = field(default_factory=dict)
    """Its levels, as the manifest states them."""
    script: str = ""
    """Equal for the runs of one script: the id of the first of them."""
    commit: str | None = None
    """The commit or build that it tested."""
    commit_source: str | None = None
    unit: Noun = ITERATION
    """The session's word for one unit of load."""
    inferred_workload: Open | Closed | None = None
    rate_per_s: float | None = None
    duration_s: float | None = None
    accepted_metric: str = "iterations"
    accepted_is_guessed: bool = False
    latency_metric: str = ""
    pool_name: str | None = None
    pool_keys: frozenset[tuple[str, str]] = frozenset()
    """Its pool as (service, name), in each spelling that the evidence has. See `evidence.pools`."""
    pool_kind: PoolKind = UNNAMED_POOL
    pool_size: int | None = None
    """From the manifest, for evidence that has no size."""
    engine: Engine = UNNAMED_ENGINE
    baseline_per_order: float | None = None
    started_s: float | None = None
    """When the load generator started, setup included."""
    ended_s: float | None = None
    zoneless: bool = False
    """Its times name no zone, and were read as if they were UTC."""
    window: Window | None = None
    quiet_from_s: float = float("-inf")
    """When the load before this run ended."""
    quiet_until_s: float = float("inf")
    """When the run after this one started."""
    next_is_adjacent: bool = True
    """False when a run that the manifest leaves out came between this one and the next."""
    stopped_short: bool = False
    ending: Ending | None = None
    """Its report's, or what its exit code says where it left none."""
    report: LoadReport | None = None
    report_gap: Gap | None = None
    raw: "tuple[RawSamples, ...]" = ()
    """One for each instance of the generator that saved raw samples."""
    pairs: Mapping[Family, ReadingPair] = field(default_factory=dict)
    scraped_series: Mapping[str, Collection[Labels]] = field(default_factory=dict, repr=False)
    """By metric, every series that a scrape of any run of the session shows."""
    series: tuple[Series, ...] = ()
    """Its own series and the session's that reach it, uncut."""
    unplaced: tuple[Series, ...] = ()
    """Those in its own files that cannot be set on its clock. Their times only give their order."""
    process_roles: Mapping[str, ProcessRole] = field(default_factory=dict)
    """From the manifest, by a pattern of the names of processes and containers."""
    understood: tuple[Series, ...] = ()
    """Some of those once more, under our names. See `evidence.meanings`."""
    threads: tuple[Sample, ...] = ()
    cells: Mapping[str, StatedFigure] = field(default_factory=dict)
    cell_gaps: Mapping[str, Gap] = field(default_factory=dict)
    extra: Mapping[str, StatedFigure] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    copies: Mapping[str, str] = field(default_factory=dict)
    """The files left out of `files`, each with the one that it repeats."""

    @property
    def workload(self) -> Open | Closed | None:
        """As its generator says; else open, if it was given a rate; else as its counts suggest."""
        return (self.report and self.report.workload) or (Open() if self.rate_per_s else self.inferred_workload)

    @property
    def is_open(self) -> bool:
        """Whether it is known to have started iterations at a set rate."""
        return isinstance(self.workload, Open)

    @property
    def is_closed(self) -> bool:
        """Whether it is known to have used looping users."""
        return isinstance(self.workload, Closed)

    @property
    def ramps(self) -> bool:
        """Whether its generator says that the rate was ramped."""
        return isinstance(self.workload, Open) and self.workload.ramps

    @property
    def times_requests(self) -> bool:
        """Whether its latency is that of its requests, and not a trend of the script's own."""
        return self.report is not None and self.latency_metric == self.report.latency_metric

    def pair(self, family: Family) -> ReadingPair:
        return self.pairs.get(family) or ReadingPair()

    def cell(self, name: str) -> float | None:
        return self.cells[name].value if name in self.cells else None

    def series_of(self, metric: str) -> list[Series]:
        return [series for series in (*self.series, *self.understood) if series.metric == metric]

    @property
    def load_s(self) -> float | None:
        """The load window's length, unless only the generator's whole run time is known."""
        return self.window.length_s if self.window and self.window.basis != "whole run" else None

    @property
    def load_span_s(self) -> Span | None:
        """When the load started and ended, if the run has a clock."""
        if self.window and self.window.start_s is not None and self.window.end_s is not None:
            return self.window.start_s, self.window.end_s
        return None


def counts_requests(runs: Iterable[Run]) -> bool:
    """Whether their generators know no iteration, so that the unit of load is the request."""
    return {run.report.unit for run in runs if run.report} == {"request"}


def tool_in(runs: Iterable[Run]) -> str:
    """The name of these runs' load generator, for a sentence."""
    return " or ".join(sorted({run.report.tool for run in runs if run.report})) or UNNAMED_TOOL


class SessionEvent(NamedTuple):
    """Something that the manifest or a log says happened."""

    kind: Literal["deviation", "fault", "restart", "disk_full", "table_full", "pool_timeout"]
    time_s: float | None
    run: str | None
    note: str
    source: str


class Source(NamedTuple):
    """One file in the session folder, and what became of it."""

    path: str
    format: str | None
    use: Literal["used", "unused", "unreadable"]
    run: str | None
    note: str
    digest: str


class FileWarning(NamedTuple):
    """Something about the files that the user should settle."""

    code: str
    message: str
    run: str | None = None
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Session:
    """Everything read from one folder. Runs are in the order in which they ran."""

    name: str
    manifest: Manifest
    runs: tuple[Run, ...]
    digest: str = ""
    series: tuple[Series, ...] = ()
    shared_samples: tuple[tuple[str, Sample], ...] = ()
    """With their source: the database's variables, df lines and query windows, which need no run."""
    events: tuple[SessionEvent, ...] = ()
    sources: tuple[Source, ...] = ()
    guesses: tuple[str, ...] = ()
    doubts: tuple[FileWarning, ...] = ()
    order_is_known: bool = True
    zoneless: bool = False
    """The runs' clock names no zone, so it cannot be compared with Unix times."""

    @property
    def title(self) -> str:
        return self.manifest.title or self.name

    @property
    def engine(self) -> Engine:
        """Its database, which all of its runs share."""
        return self.runs[0].engine

    @property
    def unit(self) -> Noun:
        """The word for one unit of its load."""
        return self.runs[0].unit

    @property
    def settings(self) -> dict[str, object]:
        """The manifest as it applies, defaults included. `capture` may hold credentials and is left out."""
        return self.manifest.model_dump(mode="json", by_alias=True, exclude={"capture"}, exclude_none=True)
