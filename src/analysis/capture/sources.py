"""From the `capture:` settings to the steps of a run, each with the file that it fills."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from analysis.capture import disk
from analysis.capture.processes import output_of
from analysis.capture.service import Replica
from analysis.capture.steps import Step, StepError
from analysis.errors import InputError
from analysis.readers.databases.postgres.engine import POSTGRES
from analysis.session.manifest.capture import CaptureSection

# Walking a directory or starting kubectl costs far more than a scrape.
_SLOW_STEPS_EVERY = 5
_EITHER = (
    ("disk", "disk_command"),
    ("backlog_metric", "backlog_command"),
    ("postgres", "mysql"),
    ("postgres", "mysql_option_file"),
)


@dataclass(frozen=True)
class Probe:
    """One reading. `{phase}` in its file's name is `before` or `after`."""

    what: str
    file: str
    step: Step
    needs: str = ""
    """What a healthy source may lack for this reading. It is then left out, and stops no run."""
    grows_after_load: bool = False
    lag_s: float = 0
    """How long after the load it may still lack some of the load's work."""


@dataclass(frozen=True)
class Watch:
    """A reading repeated during the run: a row under `column` each time, or else a section."""

    probe: Probe
    every_s: float
    column: str | None = None
    check: Step | None = None
    """Stands in for the step in the preflight."""
    columns: str | None = None
    """The header of a step that gives whole rows. Each gets its time in front."""


@dataclass
class Sources:
    """Everything that is read for a run."""

    scrapes: list[Probe] = field(default_factory=list)
    database: list[Probe] = field(default_factory=list)
    disk: Probe | None = None
    during_load: list[Watch] = field(default_factory=list)
    disk_use: Watch | None = None
    backlog: Watch | None = None
    sizes_database: bool = False
    """The database's own readings give its size."""

    @property
    def probes(self) -> list[Probe]:
        return [*self.scrapes, *self.database, *filter(None, [self.disk])]

    @property
    def watches(self) -> list[Watch]:
        return [*self.during_load, *filter(None, [self.disk_use, self.backlog])]


def sources_of(capture: CaptureSection, volume: str | None = None) -> Sources:
    """Nothing is contacted yet. `volume` picks a line when the disk command prints several."""
    for first, other in _EITHER:
        if getattr(capture, first) and getattr(capture, other):
            raise InputError(f"Both {first} and {other} are set. Keep one.")
    if capture.backlog_metric and not capture.metrics:
        raise InputError("The backlog metric is read from the service's metrics. Give --metrics URL too.")
    if len(set(capture.metrics)) < len(capture.metrics):
        raise InputError("A metrics URL is given twice, which would double the pool. Give each replica's own.")
    sources = Sources()
    replicas = [Replica(url, capture.step_timeout_s, capture.interval_s / 2) for url in capture.metrics]
    for number, replica in enumerate(replicas, start=1):
        stem = f"app-{number}" if len(replicas) > 1 else "app"
        sources.scrapes.append(Probe(f"Metrics at {replica.shown}", stem + "-{phase}.prom", replica.scrape))
        gauges = Probe(
            f"Gauges at {replica.shown}", f"{stem}-gauges.prom", replica.samples, "metrics that can be sampled"
        )
        sources.during_load.append(Watch(gauges, capture.interval_s))
    if capture.processes:
        _add_processes(sources, capture)
    if lister := capture.containers:
        containers = Probe("Containers command", "containers.txt", lambda: output_of(lister, capture.step_timeout_s))
        sources.during_load.append(Watch(containers, capture.interval_s * _SLOW_STEPS_EVERY))
    if capture.mysql or capture.mysql_option_file:
        _add_mysql(sources, capture)
    if capture.postgres:
        _add_postgres(sources, capture.postgres, capture)
    if capture.disk or capture.disk_command:
        _add_disk(sources, capture, volume)
    if metric := capture.backlog_metric:
        # Replicas that share one queue each report all of it, so they are not added.
        largest = _as_text(lambda: max(replica.total(metric) for replica in replicas))
        sources.backlog = Watch(Probe(f"Backlog in {metric}", "backlog.tsv", largest), capture.interval_s, "backlog")
    if command := capture.backlog_command:
        printed = _as_text(lambda: _one_number(output_of(command, capture.step_timeout_s)))
        every_s = capture.interval_s * _SLOW_STEPS_EVERY
        sources.backlog = Watch(Probe("Backlog command", "backlog.tsv", printed), every_s, "backlog")
    return sources


def _add_processes(sources: Sources, capture: CaptureSection) -> None:
    from analysis.capture import host

    for probe, columns in (
        (Probe("Processes", "processes.tsv", host.Processes().rows), host.PROCESS_COLUMNS),
        (Probe("This machine", "host.tsv", host.Machine().row), host.HOST_COLUMNS),
    ):
        sources.during_load.append(Watch(probe, capture.interval_s, check=str, columns=columns))


def _add_mysql(sources: Sources, capture: CaptureSection) -> None:
    from analysis.capture.mysql import MySql

    server = MySql(capture.mysql, capture.mysql_option_file, capture.step_timeout_s)
    sources.database = [
        Probe(f"MySQL status at {server.shown}", "mysql-status-{phase}.tsv", server.status),
        Probe("MySQL variables", "mysql-variables.tsv", server.variables),
        Probe(
            "MySQL binary logs",
            "binlogs-{phase}.tsv",
            server.binary_logs,
            needs="binary logging and the REPLICATION CLIENT privilege",
            grows_after_load=True,
        ),
        Probe("MySQL statements", "mysql-digests-{phase}.tsv", server.statements, "SELECT on performance_schema"),
    ]
    threads = Probe("MySQL process list", "processlist.txt", server.threads, needs="the PROCESS privilege")
    sources.during_load.append(Watch(threads, capture.interval_s, check=server.sees_all_threads))


def _add_postgres(sources: Sources, url: str, capture: CaptureSection) -> None:
    from analysis.capture.postgres import Postgres

    server, role = Postgres(url, capture.step_timeout_s), "the role pg_read_all_stats"
    sources.database = [
        Probe(f"PostgreSQL at {server.shown}", "pg-database-{phase}.csv", server.status, lag_s=POSTGRES.lag_s + 1),
        Probe(
            "PostgreSQL statements",
            "pg-statements-{phase}.csv",
            server.statements,
            needs=f"the extension pg_stat_statements and {role}",
        ),
    ]
    sessions = Probe("PostgreSQL sessions", "pg-activity.txt", server.sessions, needs=role)
    sources.during_load.append(Watch(sessions, capture.interval_s, check=server.sees_all_sessions))
    sources.sizes_database = True


def _add_disk(sources: Sources, capture: CaptureSection, volume: str | None) -> None:
    def read() -> str:
        if capture.disk:
            return disk.of_directory(Path(capture.disk).expanduser())
        printed = output_of(capture.disk_command or "", capture.step_timeout_s)
        disk.space_in(printed, volume)
        return printed

    what = f"Disk use of {capture.disk}" if capture.disk else "Disk command"
    sources.disk = Probe(what, "disk-{phase}.txt", read, grows_after_load=True)
    used = _as_text(lambda: disk.space_in(read(), volume).used_bytes)
    sources.disk_use = Watch(Probe(what, "disk.tsv", used), capture.interval_s * _SLOW_STEPS_EVERY, "used_bytes")


def _as_text(measure: Callable[[], float]) -> Step:
    return lambda: f"{measure():.15g}"


def _one_number(printed: str) -> float:
    """A number alone, or under the one line of header that database clients print."""
    *header, last = printed.strip().splitlines()
    number = r"\s*(?:\(integer\) )?(\d+(?:\.\d+)?)\s*"
    if (match := re.fullmatch(number, last)) and len(header) < 2 and not re.fullmatch(number, "".join(header)):
        return float(match[1])
    raise StepError("the command must print one number, and printed something else")
