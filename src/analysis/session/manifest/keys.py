"""The keys of `session.yml`. Names here carry units; their aliases are what users type."""

import re
from collections.abc import Callable
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from analysis.readers.metrics.conventions import Quantity
from analysis.readers.parsing.redact import redact_prose, redact_selector
from analysis.readers.system.programs import ProcessRole
from analysis.session.manifest.capture import CaptureSection
from analysis.session.manifest.expression import parse_expression
from analysis.session.manifest.section import ONE_OR_MORE, ManifestSection, lower_keys
from analysis.units import parse_bytes, parse_seconds, parse_share

FORMAT = 1
Role = Literal["warmup", "measured", "control"]
Column = Literal[
    "run", "role", "group", "iterations", "dropped", "accepted", "pool_size", "hold_ms", "acquire_ms",
    "acquisitions_per_s", "acquisitions_per_order", "waiting_threads", "disk_before_bytes", "disk_after_bytes",
    "time", "disk_used_bytes", "backlog",
]  # fmt: skip


def _typed(parse: Callable[[str], float]) -> BeforeValidator:
    def read(value: object) -> float:
        text = str(value)
        if re.search(r"[1-9]\d*,\d{3}(?!\d)", text):
            raise ValueError(f"the comma in {text!r} could be decimal or mark thousands; write it without one")
        return parse(text.replace(",", "."))

    return BeforeValidator(read, json_schema_input_type=float | str)


def _number(text: str) -> float:
    try:
        return float(text.removesuffix("/s"))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None


def _latency(text: str) -> float:
    if re.fullmatch(r"[\d.\s]+", text):
        raise ValueError(f"{text!r} could be seconds or milliseconds; write it with its unit, like 500ms")
    return parse_seconds(text)


def _word(value: object) -> object:
    return re.sub(r"[\s_-]", "", value).lower() if isinstance(value, str) else value


def _threshold(text: str) -> str:
    parse_expression(text)
    return text


def _unit(text: str) -> str:
    for parse in (parse_bytes, parse_seconds):
        try:
            parse(f"1{text}")
        except ValueError:
            continue
        return text
    raise ValueError(f"{text!r} is not a unit of size or time, such as MiB, kB, ms or s")


def _noun(text: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w -]{0,29}", text.strip()):
        raise ValueError(f"{text!r} is not a short word; write it in the singular, like booking or page view")
    return text.strip()


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; write it like UTC or Asia/Seoul") from None
    return name


def _without_secrets(thresholds: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    kept: dict[str, tuple[str, ...]] = {}
    for name, expressions in thresholds.items():
        kept[redact_selector(name)] = (*kept.get(redact_selector(name), ()), *expressions)
    return kept


Expressions = Annotated[tuple[Annotated[str, AfterValidator(_threshold)], ...], ONE_OR_MORE]
Prose = Annotated[str, AfterValidator(redact_prose)]
Positive = Annotated[float, Field(gt=0, lt=1e15), _typed(_number)]
Seconds = Annotated[float, Field(gt=0, lt=1e15), _typed(parse_seconds)]
LatencyLimit = Annotated[float, Field(gt=0, lt=1e15), _typed(_latency)]
Bytes = Annotated[float, Field(gt=0, lt=1e21), _typed(parse_bytes)]
Share = Annotated[float, _typed(parse_share)]
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], ONE_OR_MORE]


class LoadSection(ManifestSection):
    rate_per_s: Positive | None = Field(None, alias="rate", description="Planned requests or iterations per second.")
    duration_s: Seconds | None = Field(None, alias="duration", description="How long the load lasts: 60s.")
    accepted: Name | None = Field(None, description="The script's counter of accepted iterations.")
    latency: Name | None = Field(None, description="The timing to report. Default: that of all requests.")


class SessionLoad(LoadSection):
    unit: Annotated[str, AfterValidator(_noun)] | None = Field(None, description="The word for one iteration: booking.")


DEFAULT_MAX_FAILED = 0.01
"""The limit that load tests most often set for themselves."""


class ObjectiveSection(ManifestSection):
    """What a load must keep within to hold. Default: the script's thresholds on latency and failures."""

    p50_s: LatencyLimit | None = Field(None, alias="p50")
    p75_s: LatencyLimit | None = Field(None, alias="p75")
    p90_s: LatencyLimit | None = Field(None, alias="p90")
    p95_s: LatencyLimit | None = Field(None, alias="p95", description="The limit on this percentile: 500ms.")
    p99_s: LatencyLimit | None = Field(None, alias="p99")
    p999_s: LatencyLimit | None = Field(None, alias="p999", description="The limit on the 99.9th percentile.")
    failed: Share | None = Field(None, description="The share of requests that may fail. Default: 1%.")
    load: Positive | None = Field(None, description="The users, or iterations per second, that must hold for a pass.")

    @property
    def latency_ms(self) -> dict[float, float]:
        """The limits that are set, by percentile."""
        limits_s = {50: self.p50_s, 75: self.p75_s, 90: self.p90_s, 95: self.p95_s, 99: self.p99_s, 99.9: self.p999_s}
        return {percentile: round(1000 * limit_s, 6) for percentile, limit_s in limits_s.items() if limit_s}


FactorRole = Literal["setting", "load", "repeat", "time"]


class ExperimentSection(ManifestSection):
    """What differs between the runs. Default: what their paths and their evidence show."""

    pattern: Name | None = Field(None, description="A run's path with each factor in braces: {server}/{users}u.")
    factors: dict[str, Annotated[FactorRole, BeforeValidator(_word)]] = Field({}, description="Each factor's role.")
    baseline: dict[str, Name] = Field({}, description="The baseline's level of each setting.")
    conditions: list[Name] | None = Field(None, description="Settings that are no choice. Default: by their names.")


class HistorySection(ManifestSection):
    accept: Names = Field((), description="Regressions that are meant, each by its commit, run or date.")


class PoolSection(ManifestSection):
    name: Name | None = Field(None, description="When scrapes hold several pools. Default: the busiest.")
    size: int | None = Field(None, gt=0, lt=10**6, description="Used where the evidence has no size.")
    acquisitions_per_order: Positive | None = Field(None, description="The baseline of common demand.")


class DiskSection(ManifestSection):
    usable_bytes: Bytes | None = Field(None, alias="usable", description="Default: Used + Available from df.")
    path: Name | None = Field(None, description="The mount point or du path, when the files list several.")


class QueuesSection(ManifestSection):
    backlog: Names = Field((), description="Prometheus gauges that count a backlog.")
    timers_s: dict[str, Seconds] = Field({}, alias="timers", description="Timers that a drain must not outlast.")


class Rules(ManifestSection):
    max_dropped: Share = Field(0.01, description="Of the planned iterations, for a run to be valid.")
    max_rejected: Share = Field(0.05, description="Of the iterations, for a valid run to pass.")
    warmup_change: Share = Field(0.05, description="The change in the accepted count that looks converged.")
    max_warmups: int = Field(4, ge=0, description="Warm-up runs allowed.")
    max_retries: int = Field(2, ge=0, description="Repeats of invalid runs allowed.")
    min_valid_runs: int = Field(1, ge=1, description="Valid measured runs needed for a pass.")
    max_drain_s: Seconds = Field(900.0, alias="max_drain", description="The longest a backlog may take to clear.")


class RunEntry(ManifestSection):
    id: Name
    role: Annotated[Role, BeforeValidator(_word)] | None = Field(None, description="Default: measured.")
    group: Annotated[Name, AfterValidator(redact_prose)] | None = None
    factors: dict[str, Annotated[Name, AfterValidator(redact_prose)]] = Field({}, description="Its level of each.")
    commit: Annotated[Name, AfterValidator(redact_prose)] | None = Field(None, description="Its commit or build.")
    files: Names = Field((), description="Files, folders or patterns, relative to the session folder.")
    start: Name | None = Field(None, description="When the generator started: ISO 8601 or Unix seconds.")
    end: Name | None = Field(None, description="When the generator ended.")
    load: LoadSection = LoadSection.model_construct()
    pool: PoolSection = PoolSection.model_construct()


class ColumnEntry(ManifestSection):
    column: Names = Field(min_length=1, description="Its header. Several are summed.")
    unit: Annotated[str, AfterValidator(_unit)] | None = Field(None, description="Such as MiB or s.")


def _as_column(value: object) -> object:
    return value if isinstance(value, dict) else {"column": value}


_HeaderOrEntry = Annotated[ColumnEntry, BeforeValidator(_as_column, str | list[str] | ColumnEntry)]


class TableEntry(ManifestSection):
    file: Name = Field(description="A file or a pattern.")
    columns: Annotated[dict[Column, _HeaderOrEntry], BeforeValidator(lower_keys)] = Field(
        {}, description="Our name for a column, and its header. Default: headers of those names."
    )
    extra: Names = Field((), description="Columns to carry along and test as rival explanations.")


class EventEntry(ManifestSection):
    at: Name | None = Field(None, description="When it happened.")
    run: Name | None = Field(None, description="The run that it touched.")
    kind: Annotated[Literal["deviation", "fault", "restart"], BeforeValidator(_word)] = "deviation"
    note: Prose = ""

    @model_validator(mode="after")
    def _fault_is_placed(self) -> Self:
        if self.kind != "deviation" and not (self.at or self.run):
            raise ValueError(f"a {self.kind} needs `at` or `run`")
        return self


class Manifest(ManifestSection):
    """What the files cannot say about a session. Every key is optional."""

    format: int = Field(FORMAT, ge=1)
    title: Prose | None = None
    timezone: Annotated[str, AfterValidator(_zone)] | None = Field(None, description="For times that name none.")
    load: SessionLoad = SessionLoad.model_construct()
    pool: PoolSection = PoolSection.model_construct()
    objective: ObjectiveSection = ObjectiveSection.model_construct()
    experiment: ExperimentSection = ExperimentSection.model_construct()
    processes: dict[str, Annotated[ProcessRole, BeforeValidator(_word)]] = Field(
        {}, description="Whose each process or container is, by its name or a pattern. Default: by well-known names."
    )
    history: HistorySection = HistorySection.model_construct()
    disk: DiskSection = DiskSection.model_construct()
    queues: QueuesSection = QueuesSection.model_construct()
    metrics: dict[str, Quantity] = Field({}, description="What each of the service's own metrics is, by its name.")
    rules: Rules = Rules.model_construct()
    thresholds: Annotated[dict[str, Expressions], AfterValidator(_without_secrets)] = Field({})
    runs: tuple[RunEntry, ...] = Field((), description="If present, the whole list of runs.")
    tables: tuple[TableEntry, ...] = ()
    events: tuple[EventEntry, ...] = ()
    capture: CaptureSection = CaptureSection.model_construct()

    @model_validator(mode="after")
    def _ids_are_distinct(self) -> Self:
        ids = [run.id for run in self.runs]
        if repeated := next((name for name in ids if ids.count(name) > 1), None):
            raise ValueError(f"two runs have the id {repeated!r}; give each its own")
        return self

    @property
    def max_failed(self) -> float:
        """The one limit on failed requests, for runs and for steps alike."""
        if self.objective.failed is not None:
            return self.objective.failed
        return self.rules.max_rejected if "max_rejected" in self.rules.model_fields_set else DEFAULT_MAX_FAILED

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None
