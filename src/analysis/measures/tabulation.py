"""A session's measurements as the tables `runs` and `figures`. Each is built once and shared, so copy it to edit it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

import pandas as pd

from analysis.gap import Gap
from analysis.measures.alike import repeats
from analysis.measures.counts import refused_share
from analysis.measures.cpu_cost import cost_of, ms_per_request
from analysis.measures.requests import Figures
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.measures.steps import steps_of
from analysis.session.model import Session
from analysis.tables.figures import FigureRow
from analysis.tables.frames import frame_of
from analysis.tables.runs import RunRow

# A measure is named like its key in `result.json`, after its section's name where the key alone would not say.
_LOAD = "planned iterations dropped accepted accepted_per_s planned_per_s window_s"
_REQUESTS = "count failed failed_share per_s mean_ms median_ms p95_ms p99_ms ok_median_ms ok_p95_ms"
_POOL = (
    "hold_ms capacity_per_s acquisitions_per_s acquisitions_per_order demand_per_s utilisation acquire_ms "
    "waiting_threads timeouts"
)
_DISK = "growth_bytes binlog_bytes binlog_growth_bytes bytes_per_order"
_DATABASE = (
    "interval_s commits_per_s commits_per_order statements_per_s statements_per_order fsyncs_per_s fsyncs_per_order "
    "row_lock_waits row_lock_wait_ms buffer_pool_waits log_waits"
)
_DATABASE_TIME = "statements_ms locks_ms commits_ms idle_in_transaction_ms"
_DRAIN = "peak drain_per_s first_zero_s settled_s"
_GAUGES = "gauge_samples active_mean full_share pending_mean pending_max"
_NOT_GIVEN = Gap("absent", "the run's files do not give it")


@once
def runs_table(measured: Measurements) -> pd.DataFrame:
    """A row for each run, with a column for each measure of the whole run. Its index holds the runs' ids too."""
    repeat_sets = {run: number for number, alike in enumerate(repeats(measured.runs)) for run in alike}
    described = frame_of(RunRow, (_described(run, repeat_sets[run], measured.session) for run in measured.runs))
    values = [{row.measure: row.value for row in _of_the_whole(run)} for run in measured.runs]
    return pd.concat([described, pd.DataFrame(values, dtype=float)], axis=1).set_axis([run.id for run in measured.runs])


@once
def figures_table(measured: Measurements) -> pd.DataFrame:
    parts = (_of_the_whole, _of_statements, _of_cpus, _of_endpoints, _of_counters, _of_steps)
    return frame_of(FigureRow, (row for run in measured.runs for part in parts for row in part(run)))


def time_of(time_s: float | None, session: Session) -> datetime | None:
    """In UTC, or with no zone where the session's clock names none."""
    if time_s is None:
        return None
    return datetime.fromtimestamp(time_s, UTC).replace(tzinfo=None if session.zoneless else UTC)


def _described(run: MeasuredRun, repeat_set: int, session: Session) -> RunRow:
    return RunRow(
        run=run.id,
        session=session.name,
        started=time_of(run.evidence.started_s, session),
        script=run.script,
        role=run.load.role,
        group=run.load.group,
        verdict=run.load.verdict,
        passed=run.load.passed,
        warmth=run.warmth,
        warm=run.warm,
        faulted=bool(run.load.faults),
        sound=run.sound,
        configuration=str(run.configuration),
        load=run.workload.amount,
        repeat_set=repeat_set,
    )


def _of_the_whole(run: MeasuredRun) -> list[FigureRow]:
    return [*_of_load(run), *_of_system(run)]


def _of_load(run: MeasuredRun) -> Iterator[FigureRow]:
    report, load = run.evidence.report, run.load
    sources = report.sources if report else ()
    yield from _read(run, run.workload, "users rate_per_s", sources, "workload_")
    yield from _read(run, load, _LOAD, sources)
    timed = run.requests.count if run.evidence.times_requests else None
    yield from (row._replace(events=timed) for row in _read(run, load, "latency_median_ms latency_p95_ms", sources))
    yield from _of_requests(run, run.requests, None)
    refused = refused_share(run.evidence, load)
    yield _figure(run, "refused_share", None if refused is None else max(0, refused), sources)
    failed_checks = _figure(run, "checks_failed_share", report.checked.failed_share if report else None, sources)
    yield failed_checks._replace(events=report.checked.total if report else None)


def _of_system(run: MeasuredRun) -> Iterator[FigureRow]:
    database = run.database
    yield from _read(run, run.pool, "size", run.pool.sources, "pool_")
    yield from _read(run, run.pool, _POOL, run.pool.sources)
    yield from _read(run, run.disk, _DISK, run.disk.sources)
    yield from _read(run, run.disk, "before_bytes after_bytes late_bytes", run.disk.sources, "disk_")
    yield from _read(run, database, _DATABASE, database.sources, "database_")
    yield from _read(run, database.time, _DATABASE_TIME, (), "database_")
    yield from _read(run, run.drain, _DRAIN, (), "drain_")
    yield from _read(run, run.saturation, _GAUGES, (), "gauges_")
    for name, cell in run.evidence.extra.items():
        yield _figure(run, f"extra_{name}", cell.value, [cell.source])
    cost = cost_of(run)
    yield from _read(run, cost, "ms_per_request database_ms_per_request", (), "cpu_")
    yield from _read(run, cost, "cores peak_memory_bytes", (), "service_")


def _of_statements(run: MeasuredRun) -> Iterator[FigureRow]:
    for statement in run.database.statements or ():
        rows = _read(run, statement, "calls time_ms time_share", run.evidence.pair("statements").sources, "statement_")
        yield from (row._replace(subject=statement.text) for row in rows)


def _of_cpus(run: MeasuredRun) -> Iterator[FigureRow]:
    """Each process, container and host as a subject."""
    for cpu in run.saturation.cpu:
        rows = [
            *_read(run, cpu, "used_cores peak_cores used_share peak_memory_bytes", cpu.sources, "cpu_"),
            _figure(run, "cpu_ms_per_request", ms_per_request(cpu, run), cpu.sources),
        ]
        yield from (row._replace(subject=cpu.target) for row in rows)
    for host in run.saturation.hosts:
        rows = list(_read(run, host, "used_share peak_share steal_share", host.sources, "host_"))
        yield from (row._replace(subject=host.name or "host") for row in rows)


def _of_endpoints(run: MeasuredRun) -> Iterator[FigureRow]:
    for endpoint in run.requests.endpoints:
        yield from _of_requests(run, endpoint, endpoint.name)


def _of_requests(run: MeasuredRun, requests: Figures, subject: str | None) -> Iterator[FigureRow]:
    count, failed, report = requests.count, requests.failed, run.evidence.report
    successes = None if count is None or failed is None else count - failed
    bounds = {f"requests_{stat}_ms": requests.bounds_ms(stat) for stat in ("median", "p95", "p99")}
    for row in _read(run, requests, _REQUESTS, report.sources if report else (), "requests_"):
        if row.value is None and (ends := bounds.get(row.measure)):
            row = row._replace(low=ends[0], high=ends[1], state="bounded", reason="rows of a summary were added up")
        yield row._replace(subject=subject, events=successes if row.measure.startswith("requests_ok_") else count)


def _of_counters(run: MeasuredRun) -> Iterator[FigureRow]:
    """Summed over services, whose names may change from one session to the next."""
    if not run.counters.services:
        return  # a replica's scrape is lost, so the counts are only a part
    totals: dict[str, float] = defaultdict(float)
    for count in run.counters.counts:
        if count.per_thousand_orders is not None:
            totals[count.name] += count.per_thousand_orders
    for name, total in totals.items():
        yield FigureRow(run.id, None, name, "counter_per_thousand", total, events=run.load.accepted)


def _of_steps(run: MeasuredRun) -> Iterator[FigureRow]:
    sources = run.evidence.report.sources if run.evidence.report else ()
    for number, step in enumerate((step for step in steps_of(run) if step.kind != "run"), 1):
        rows = [
            *_read(run, step, "load iterations_per_s requests_per_s dropped_share", sources),
            *_read(run, step, "failed_share", sources, "requests_"),
            *_read(run, step.latency, "mean_ms median_ms p95_ms p99_ms", sources, "latency_"),
        ]
        yield from (row._replace(step=number) for row in rows)


def _read(run: MeasuredRun, record: object, keys: str, sources: Iterable[str], prefix: str = "") -> Iterator[FigureRow]:
    """The record's attributes of these names. Its `gaps` hold a reason for single ones, and under `*` for the rest."""
    gaps: Mapping[str, Gap] = getattr(record, "gaps", {})
    for key in keys.split():
        yield _figure(run, prefix + key, getattr(record, key), sources, gaps.get(key, gaps.get("*", _NOT_GIVEN)))


def _figure(
    run: MeasuredRun, measure: str, value: float | None, sources: Iterable[str], gap: Gap = _NOT_GIVEN
) -> FigureRow:
    if value is None:
        source = ", ".join(gap.sources) or None
        return FigureRow(run.id, None, None, measure, None, state=gap.state, reason=gap.reason, source=source)
    return FigureRow(run.id, None, None, measure, value, source=", ".join(sources) or None)
