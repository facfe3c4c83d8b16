"""What a history keeps of a run. It is read alike from a measured run and from any release's `result.json`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from math import isfinite
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict

from analysis.measures.resources.usage import resources_of
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.workload import Workload
from analysis.session.evidence.scripts import Traits, are_alike, traits_of

Figure = float | None
Measure = Literal[
    "latency_p95_ms", "latency_median_ms", "failed_share", "requests_per_s", "latency_p99_ms", "hold_ms",
    "cpu_ms_per_iteration", "bytes_per_order",
]  # fmt: skip
"""The one that people quote first comes first."""

_LEAST_FAILED_SHARE, _FEWEST_FAILURES = 0.002, 4
"""A few failures come and go by chance."""
_CLOCK_TICKS = 1.5
"""A log that counts whole seconds, or a tool that counts whole milliseconds, is off by up to one."""
_BROKEN_SHARE = 0.5
"""When most requests fail, the times are those of the failures."""


class Key(NamedTuple):
    measure: Measure
    endpoint: str | None = None


class Reading(NamedTuple):
    value: float
    grain: float = 0
    """A smaller difference may come from the way in which it was counted."""


class _Part(BaseModel):
    model_config = ConfigDict(from_attributes=True, defer_build=True)


class _Workload(_Part):
    tool: str | None = None
    model: Literal["open", "closed"] | None = None
    users: Figure = None
    rate_per_s: Figure = None
    estimated: bool = False


class _Load(_Part):
    planned: Figure = None
    iterations: Figure = None
    dropped: Figure = None
    accepted_per_s: Figure = None
    window_s: Figure = None
    latency_median_ms: Figure = None
    latency_p95_ms: Figure = None


class _Endpoint(_Part):
    name: str = ""
    count: Figure = None
    failed: Figure = None
    median_ms: Figure = None
    p95_ms: Figure = None


class _Requests(_Endpoint):
    failed_share: Figure = None
    per_s: Figure = None
    p99_ms: Figure = None


class _Pool(_Part):
    hold_ms: Figure = None


class _Disk(_Part):
    bytes_per_order: Figure = None


class _Resource(_Part):
    resource: str
    ms_per_iteration: Figure = None


class _Threshold(_Part):
    metric: str
    expression: str
    passed: bool | None


class Record(_Part):
    """Its keys are those of a run in `result.json`. What an earlier release did not write is unknown."""

    id: str
    role: str
    verdict: str
    passed: bool | None
    warm: bool
    load: _Load
    started: AwareDatetime | None = None
    commit: str | None = None
    script: Traits | None = None
    configuration: str | None = None
    workload: _Workload | None = None
    requests: _Requests | None = None
    endpoints: tuple[_Endpoint, ...] = ()
    pool: _Pool
    disk: _Disk
    resources: tuple[_Resource, ...] = ()
    thresholds: tuple[_Threshold, ...] = ()
    name: str = ""
    """Its path, in which a date or a build's number may stand."""
    saved_in: str = ""
    """Runs that were given in different files or folders are never of one night."""

    @property
    def is_sound(self) -> bool:
        """Whether its figures speak for the system."""
        failed_share = self.requests.failed_share if self.requests else None
        return self.verdict == "valid" and self.warm and (failed_share or 0) <= _BROKEN_SHARE

    def readings(self) -> dict[Key, Reading]:
        return {
            key: Reading(value, grain)
            for key, value, grain in self._figures()
            if value is not None and isfinite(value) and value >= 0
        }

    def is_like(self, other: "Record") -> bool:
        """Whether nothing shows another script or another load."""
        ours, theirs = ({endpoint.name for endpoint in side.endpoints} for side in (self, other))
        if not are_alike(self.script, other.script) or (ours and theirs and not ours & theirs):
            return False
        first, second = self._offered(), other._offered()
        if first.tool and second.tool and first.tool != second.tool:
            return False
        # Users who may have looped get less done on a slower system, which is no other load.
        may_loop = not (first.model and second.model) and first.users and first.users == second.users
        return bool(may_loop) or first.same_load(second) or not (first.amount and second.amount)

    def _offered(self) -> Workload:
        load = self.load
        offered = load.planned or (load.iterations and load.iterations + (load.dropped or 0))
        per_s = offered / load.window_s if offered and load.window_s else None
        return Workload(**dict(self.workload or _Workload()), script="", offered=offered, offered_per_s=per_s)

    def _figures(self) -> Iterator[tuple[Key, Figure, float]]:
        load, requests = self.load, self.requests or _Requests()
        # Where a script times its own steps, those are what its owner watches.
        yield _timed(Key("latency_p95_ms"), load.latency_p95_ms or requests.p95_ms)
        yield _timed(Key("latency_median_ms"), load.latency_median_ms or requests.median_ms)
        yield _timed(Key("latency_p99_ms"), requests.p99_ms)
        yield Key("failed_share"), requests.failed_share, _failure_grain(requests.count)
        if per_s := requests.per_s:
            yield Key("requests_per_s"), per_s, per_s * _CLOCK_TICKS / load.window_s if load.window_s else 0
        yield Key("hold_ms"), self.pool.hold_ms, 0
        cpu_ms = (resource.ms_per_iteration for resource in self.resources if resource.resource == "service_cpu")
        yield Key("cpu_ms_per_iteration"), next(cpu_ms, None), 0
        yield Key("bytes_per_order"), self.disk.bytes_per_order, 0
        for endpoint in self.endpoints if len(self.endpoints) > 1 else ():
            yield _timed(Key("latency_p95_ms", endpoint.name), endpoint.p95_ms)
            yield _timed(Key("latency_median_ms", endpoint.name), endpoint.median_ms)
            if endpoint.count and endpoint.failed is not None:
                yield (
                    Key("failed_share", endpoint.name),
                    endpoint.failed / endpoint.count,
                    _failure_grain(endpoint.count),
                )


def records_of(measured: Measurements, runs: Sequence[MeasuredRun] = ()) -> list[Record]:
    return [
        Record.model_validate(
            {
                **{key: getattr(run.load, key) for key in ("id", "role", "verdict", "passed", "thresholds")},
                **{key: getattr(run, key) for key in ("warm", "load", "workload", "requests", "pool", "disk")},
                **identity_of(run),
                "configuration": str(run.configuration),
                "endpoints": run.requests.endpoints,
                "resources": resources_of(run, measured.faults),
                "name": run.evidence.path or run.id,
            }
        )
        for run in runs or measured.runs
    ]


def identity_of(run: MeasuredRun) -> dict[str, object]:
    """When it started, and what it tested with what."""
    evidence = run.evidence
    started = datetime.fromtimestamp(evidence.started_s, UTC).isoformat() if evidence.started_s else None
    return {"started": started, "commit": evidence.commit, "script": traits_of(evidence.report)}


def _timed(key: Key, time_ms: Figure) -> tuple[Key, Figure, float]:
    return key, time_ms, _CLOCK_TICKS if time_ms is not None and time_ms.is_integer() else 0


def _failure_grain(count: Figure) -> float:
    return max(_LEAST_FAILED_SHARE, _FEWEST_FAILURES / count if count else 0)
