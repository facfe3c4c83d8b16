"""What a load generator said about a run, in terms that are no generator's own. None is always unknown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Self

from analysis.readers.sample import Check, Labels, Tick

MetricKey = tuple[str, Labels]
Metrics = Mapping[MetricKey, Mapping[str, float]]
"""By name and tags, statistics such as `count`, `rate`, `avg`, `med` and `p(95)`."""
PERCENTS = (50, 95, 99, 90, 0, 100)
"""Those that a `Latency` holds after its mean, in order. The minimum is 0, and the maximum 100."""


@dataclass(frozen=True)
class Open:
    """Iterations started at a set rate, whatever became of earlier ones."""

    ramps: bool = False


@dataclass(frozen=True)
class Closed:
    """Looping users, who slow down with the system."""

    steady: bool = False
    """All of them loop from the start to the end."""


class Plan(NamedTuple):
    """What the tool says that it was asked to do, summed over instances."""

    rate_per_s: float | None = None
    duration_s: float | None = None
    max_users: float | None = None
    first_users: float | None = None
    """Those ready at the start of a set rate. The tool adds more, up to `max_users`, as it needs them."""
    grace_s: float | None = None
    """How long after the duration an iteration may go on, before it is interrupted."""
    by_count: bool = False
    """Part of it ends after a number of iterations, and so may end before its time."""


class Times(NamedTuple):
    """The whole run, setup included, and the load within it. Moments are Unix seconds."""

    duration_s: float | None = None
    started_s: float | None = None
    ended_s: float | None = None
    load_span_s: tuple[float, float] | None = None
    has_setup: bool = True
    """False where the tool times nothing but its requests, so that the whole run is the load."""


class SetupLimit(NamedTuple):
    """How long a tool lets a script's setup take by default, and the option that changes it."""

    tool: str
    default_s: float
    option: str


class Requests(NamedTuple):
    total: float | None = None
    failed: float | None = None
    failed_share: float | None = None


class Latency(NamedTuple):
    mean_ms: float | None = None
    median_ms: float | None = None
    p95_ms: float | None = None
    p99_ms: float | None = None
    p90_ms: float | None = None
    min_ms: float | None = None
    max_ms: float | None = None

    @classmethod
    def of(cls, mean_ms: float | None, by_percent: Mapping[float, float | None]) -> Self:
        return cls(mean_ms, *map(by_percent.get, PERCENTS))


class Endpoint(NamedTuple):
    """The requests of one name. `ok_latency` is of those that succeeded."""

    name: str
    count: float | None = None  # type: ignore[assignment]
    failed: float | None = None
    latency: Latency = Latency()
    ok_latency: Latency = Latency()
    low: Latency = Latency()
    high: Latency = Latency()
    """Where rows of a summary were added up, the bounds on each percentile that `latency` then lacks."""


class RequestError(NamedTuple):
    """Requests that failed alike. `cause` is a status or a message, and `first_s` counts from the load's start."""

    endpoint: str | None
    cause: str
    count: float  # type: ignore[assignment]
    first_s: float | None = None


class Users(NamedTuple):
    peak: float | None = None
    allocated: float | None = None


class OwnThreshold(NamedTuple):
    """One of the script's thresholds. `cause` says why `passed` is unknown."""

    metric: str
    expression: str
    passed: bool | None
    cause: Literal["no_samples", "not_recorded"] | None = None


class Ending(NamedTuple):
    """How the tool ended. `code` and `reason` are the tool's own, to be quoted and never branched on."""

    tool: str
    state: Literal["finished", "thresholds_failed", "marked_failed", "aborted"]
    code: int
    reason: str = ""
    """Empty when all went well. A run that finished may have one, as when its teardown failed."""


class Advice(NamedTuple):
    """How to get more from this tool, as parts of a sentence."""

    on_statistic: str = "use one that they have"
    raw_samples: str = "their raw samples"
    first_users: str = "the users that are ready at the start"


@dataclass(frozen=True, kw_only=True)
class LoadReport:
    """One run, with the tool's several outputs and instances merged. A generator fills in what it knows."""

    tool: str
    """For sentences only."""
    unit: Literal["iteration", "request"] = "iteration"
    """What `completed` counts. A tool that has no iterations counts its requests."""
    script_file: str = ""
    workload: Open | Closed | None = None
    plan: Plan = field(default_factory=Plan)
    times: Times = field(default_factory=Times)
    ending: Ending | None = None
    setup_limit: SetupLimit | None = None
    completed: float | None = None
    """Iterations, as are `dropped` and `interrupted`."""
    dropped: float | None = None
    interrupted: float | None = None
    threw: float | None = None
    """Of the completed iterations, those that its log shows ending in an exception."""
    requests: Requests = field(default_factory=Requests)
    checked: Requests = field(default_factory=Requests)
    """All of its checks together."""
    ok_latency: Latency = field(default_factory=Latency)
    """Of the requests that succeeded."""
    latency_bounds: tuple[Latency, Latency] = (Latency(), Latency())
    """The least and the most that each percentile can be, where the summaries of several instances were added up."""
    endpoints: tuple[Endpoint, ...] = ()
    errors: tuple[RequestError, ...] = ()
    unsent: tuple[RequestError, ...] = ()
    """Work that broke inside the generator, and so is in no count of requests or of failures."""
    history: tuple[Tick, ...] = ()
    """From a tool that keeps no raw samples."""
    percentiles: str = ""
    """How the tool came by those of its summary, if not from every request's exact time. Part of a sentence."""
    omits_timeouts: bool = False
    """A request that timed out is in none of its times."""
    checks: tuple[Check, ...] = ()
    request_parts: Mapping[str, Latency] = field(default_factory=dict)
    """The times of `blocked`, `connecting`, `tls`, `sending`, `waiting` and `receiving`."""
    sent_bytes: float | None = None
    users: Users = field(default_factory=Users)
    iteration_time: Latency = field(default_factory=Latency)
    thresholds: tuple[OwnThreshold, ...] = ()
    omits_thresholds: bool = False
    """The script may have thresholds that these outputs do not record."""
    cut_short: bool = False
    """Its counts rest on samples that stop early."""

    metrics: Metrics = field(default_factory=dict)
    """Under the tool's own names. Percentiles of several instances are left out, never averaged."""
    latency_metric: str = ""
    drops_metric: str = ""
    """A tool that has one leaves out this and any other counter that never counted."""
    checks_metric: str = ""
    byte_metrics: tuple[str, ...] = ()
    failures_metric: str = ""
    script_metrics: frozenset[str] = frozenset()
    """Those that the script made, rather than the tool."""
    unsampled: frozenset[MetricKey] = frozenset()
    """Those whose statistics stand for no sample at all."""
    unreadable: frozenset[str] = frozenset()
    """Those that it printed, with no value that could be read."""

    advice: Advice = field(default_factory=Advice)
    instances: int = 1
    sources: tuple[str, ...] = ()

    @cached_property
    def latency(self) -> Latency:
        """Of the tool's requests."""
        return self.latency_of(self.latency_metric)

    @property
    def counters(self) -> dict[str, float]:
        """The script's own counters."""
        return {
            metric: stats["count"]
            for (metric, tags), stats in self.metrics.items()
            if not tags and metric in self.script_metrics and "count" in stats and "max" not in stats
        }

    @property
    def busy_users(self) -> float | None:
        """The mean number of users inside an iteration, by Little's law: throughput × (response + think time)."""
        mean_ms, whole_s = self.iteration_time.mean_ms, self.times.duration_s
        return self.completed / whole_s * mean_ms / 1000 if self.completed and mean_ms and whole_s else None

    def stat(self, metric: str, stat: str, tags: Labels = ()) -> float | None:
        return self.metrics.get((metric, tags), {}).get(stat)

    def latency_of(self, metric: str, tags: Labels = ()) -> Latency:
        """The times in one of `metrics`."""
        stats = {} if (metric, tags) in self.unsampled else self.metrics.get((metric, tags), {})
        median_ms = stats.get("med", stats.get("p(50)"))
        return Latency(stats.get("avg"), median_ms, *map(stats.get, ("p(95)", "p(99)", "p(90)", "min", "max")))

    def never_counted(self, metric: str, known_counters: Collection[str]) -> bool:
        """Whether the absence of this counter means zero. `known_counters` are those that the session's runs have."""
        is_known = metric in known_counters or metric == self.drops_metric
        return is_known and metric not in self.unreadable and bool(self.drops_metric) and self.completed is not None
