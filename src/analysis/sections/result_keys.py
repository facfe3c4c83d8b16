"""The model of `result.json`, which gives its schema too. Its keys are a contract: add to them, and rename none."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from analysis.finding import Severity

FORMAT: Literal[1] = 1
Figure = float | None
Range = tuple[float, float] | None
Id = Annotated[str, BeforeValidator(str)]
"""A configuration's."""
Sorted = Annotated[list[str], BeforeValidator(sorted)]


class Part(BaseModel):
    """Filled from the attributes of the same names."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


class Workload(Part):
    tool: str | None
    model: Literal["open", "closed"] | None
    users: Figure
    rate_per_s: Figure
    estimated: bool


class Load(Part):
    planned: Figure
    iterations: Figure
    dropped: Figure
    accepted: Figure
    accepted_per_s: Figure
    window_s: Figure
    latency_median_ms: Figure
    latency_p95_ms: Figure


class Pool(Part):
    size: int | None
    hold_ms: Figure
    capacity_per_s: Figure
    acquisitions_per_s: Figure
    acquisitions_per_order: Figure
    demand_per_s: Figure
    utilisation: Figure
    acquire_ms: Figure
    waiting_threads: Figure
    timeouts: Figure
    hold_source: Literal["scrapes", "series", "table"] | None


class Disk(Part):
    growth_bytes: Figure
    binlog_bytes: Figure
    bytes_per_order: Figure


class Statement(Part):
    text: str
    calls: float
    time_ms: float
    time_share: Figure


class DatabaseTime(Part):
    statements_ms: Figure
    locks_ms: Figure
    commits_ms: Figure
    idle_in_transaction_ms: Figure


class Database(Part):
    interval_s: Figure
    commits_per_s: Figure
    commits_per_order: Figure
    statements_per_s: Figure
    statements_per_order: Figure
    fsyncs_per_s: Figure
    fsyncs_per_order: Figure
    row_lock_waits: Figure
    row_lock_wait_ms: Figure
    buffer_pool_waits: Figure
    log_waits: Figure
    states: dict[str, dict[str, int]] | None
    engine: str | None
    time: DatabaseTime
    statements: list[Statement] | None


class Drain(Part):
    peak: Figure
    drain_per_s: Figure
    first_zero_s: Figure
    settled_s: Figure


class Queue(Drain):
    queue: str
    confirmed: bool
    cleared_in_s: Figure


class Lag(Part):
    group: str
    messages: Figure


class Exchange(Part):
    name: str
    published: float
    received: Figure
    latency_median_ms: Figure
    latency_p95_ms: Figure
    failed_share: Figure


class Gauges(Part):
    gauge_samples: int
    active_mean: Figure
    full_share: Figure
    pending_mean: Figure
    pending_max: Figure


class Counter(Part):
    metric: str
    labels: dict[str, str]
    delta: float
    per_thousand_orders: Figure


class Threshold(Part):
    metric: str
    expression: str
    passed: bool | None
    observed: Figure = None


class Requests(Part):
    count: Figure
    failed: Figure
    failed_share: Figure
    per_s: Figure
    mean_ms: Figure
    median_ms: Figure
    p95_ms: Figure
    p99_ms: Figure
    ok_median_ms: Figure
    ok_p95_ms: Figure


class Endpoint(Part):
    name: str
    count: Figure
    failed: Figure
    median_ms: Figure
    p95_ms: Figure
    p99_ms: Figure
    time_share: Figure
    p95_low_ms: Figure = None
    p95_high_ms: Figure = None


class Error(Part):
    endpoint: str | None
    cause: str
    count: float
    first_s: Figure


class Check(Part):
    name: str
    passed: Figure
    failed: Figure


class Cpu(Part):
    target: str
    used_cores: Figure
    limit_cores: Figure
    used_share: Figure
    throttled_share: Figure
    kind: Literal["process", "container", "table", "host"] = "container"
    role: Literal["service", "database", "generator", "other"] | None = None
    peak_cores: Figure = None
    peak_memory_bytes: Figure = None


class Resource(Part):
    resource: str
    servers: Figure
    utilisation: Figure
    waiting: Figure
    ms_per_iteration: Figure
    limit_per_s: Figure


class Finding(Part):
    code: str
    severity: Severity
    message: str
    run: str | None
    sources: list[str]


class Missing(Part):
    field: str
    state: Literal["absent", "unreadable", "void"]
    reason: str


class Moved(Part):
    series: str
    score: float
    usual: float
    during: float
    is_symptom: bool
    copies: list[str]


class Episode(Part):
    from_s: float
    to_s: float
    p95_ms: Figure
    usual_p95_ms: Figure
    failed_share: Figure
    usual_failed_share: Figure
    frozen_s: float
    moved: list[Moved]


class Script(Part):
    """What a run's files show of its script. A history tells one script from another by it."""

    file: str
    limits: Sorted
    omits_limits: bool
    checks: Sorted
    timed: Sorted
    own: Sorted
    tool: str = ""


class Run(Part):
    id: str
    role: Literal["warmup", "measured", "control"]
    group: str | None
    verdict: Literal["valid", "invalid", "unknown"]
    passed: bool | None
    reason: str
    factors: dict[str, float | str] = {}
    configuration: str | None = None
    started: str | None = None
    commit: str | None = None
    script: Script | None = None
    deviations: list[str]
    warm: bool
    workload: Workload
    load: Load
    requests: Requests
    endpoints: list[Endpoint]
    errors: list[Error]
    checks: list[Check]
    pool: Pool
    disk: Disk
    database: Database
    drain: Drain
    gauges: Gauges
    counters: list[Counter]
    thresholds: list[Threshold]
    cpu: list[Cpu]
    resources: list[Resource]
    queues: list[Queue]
    closing_lag: list[Lag]
    messaging: list[Exchange]
    episodes: list[Episode] = []
    missing: list[Missing]


class Step(Part):
    run: str
    load: float
    iterations_per_s: Figure
    mean_ms: Figure
    p95_ms: Figure
    failed_share: Figure
    holds: bool | None


class CapacityAnswer(Part):
    unit: Literal["users", "iterations/s"] | None
    objective: list[str]
    held: Figure
    broke: Figure
    peak_per_s: Figure
    ceiling_per_s: Figure = None
    steps: list[Step]
    configuration: Id | None = None


class BottleneckAnswer(Part):
    resource: Literal[
        "pool", "request_threads", "service_cpu", "gc", "dependency", "database_locks", "database_statements",
        "database_commits", "event_loop", "host_cpu", "load_generator", "none", "unknown",
    ]  # fmt: skip
    confirmed: bool
    run: str | None
    limit_per_s: Figure
    next: str | None
    next_limit_per_s: Figure
    victims: list[str]
    not_ruled_out: list[str]
    evidence: list[str]
    configuration: Id | None = None


class Factor(Part):
    name: str
    role: Literal["setting", "load", "repeat", "time"]
    levels: list[float | str]


class Configuration(Part):
    id: str
    factors: dict[str, float | str]
    runs: list[str]
    capacity: CapacityAnswer
    bottleneck: BottleneckAnswer


class ExperimentAnswer(Part):
    factors: list[Factor]
    configurations: list[Configuration]
    baseline: Id
    best: Id | None
    ties: list[Id]


class Point(Part):
    run: str
    time: str | None
    commit: str | None
    series: int
    gap: bool


class Move(Part):
    measure: str
    endpoint: str | None
    before: float
    after: float
    change: Figure


class Change(Part):
    run: str
    direction: Literal["worse", "better"]
    measures: list[Move]
    kind: Literal["step", "creep"]
    until: str
    state: Literal["standing", "fixed", "accepted", "better"]
    commit_before: str | None
    commit: str | None


class HistoryAnswer(Part):
    points: list[Point]
    changes: list[Change]
    outliers: list[str]
    unconfirmed: list[str]
    runs_needed: int
    verdict: Literal["pass", "fail", "unknown"]


class PoolAnswer(Part):
    size: int | None
    common_demand_per_s: Figure
    boundary_hold_ms: Figure
    separates: dict[str, bool | None]
    hold_gap_ms: Range


class WarmupAnswer(Part):
    ready_after: str | None
    change_rule_after: str | None


class DiskAnswer(Part):
    bytes_per_order: Figure
    bytes_per_order_range: Range
    bytes_per_order_until_full: Figure
    fixed_bytes: Figure
    usable_bytes: Figure
    orders_that_fit: Figure
    runs_that_fit: Figure
    filled_in_run: str | None
    fills_in_run_number: int | None


class Source(Part):
    path: str
    format: str | None
    use: Literal["used", "unused", "unreadable"]
    run: str | None
    note: str


class Result(Part):
    """Loadbook's result.json. Later releases may add keys. An unknown value is null."""

    format: Literal[1]
    session: str
    title: str
    digest: str
    verdict: Literal["pass", "fail", "unknown"]
    headline: str
    answers: dict[str, str]
    runs: list[Run]
    experiment: ExperimentAnswer | None = None
    history: HistoryAnswer | None = None
    capacity: CapacityAnswer
    bottleneck: BottleneckAnswer
    pool: PoolAnswer
    warmup: WarmupAnswer
    disk: DiskAnswer
    findings: list[Finding]
    guesses: list[str]
    sources: list[Source]
