"""The pool's gauges and the CPU and memory of each process, container and host."""

from analysis.answers.saturation import Consumer, SaturationResult
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.hosts import Host
from analysis.phrases import percent, size
from analysis.sections.run_marks import RUN, measure
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=(), tables=("saturation", "saturation-cpu", "saturation-hosts"))

_GAUGES = [
    RUN,
    measure("waiting_threads", "Waiting, mean", decimals(1)),
    measure("pending_max", "Longest queue seen"),
    measure("active_mean", "In use, mean", decimals(1)),
    measure("full_share", "Samples with all in use", percent),
    measure("gauge_samples", "Samples"),
]
_CONSUMERS: list[Column[Consumer]] = [
    Column("run", "Run", lambda row: row.run),
    Column("target", "Process or container", lambda row: row.cpu.target),
    Column("role", "Whose", lambda row: row.cpu.role),
    Column("used_cores", "Cores used", lambda row: row.cpu.used_cores, decimals(2)),
    Column("peak_cores", "Peak", lambda row: row.cpu.peak_cores, decimals(2)),
    Column("ms_per_request", "CPU per request (ms)", lambda row: row.ms_per_request, decimals(2)),
    Column("peak_memory_bytes", "Peak memory", lambda row: row.cpu.peak_memory_bytes, size),
    Column("limit_cores", "Limit", lambda row: row.cpu.limit_cores),
    Column("used_share", "Of its limit", lambda row: row.cpu.used_share, percent),
    Column("throttled_share", "Periods throttled", lambda row: row.cpu.throttled_share, percent),
]
_HOSTS: list[Column[tuple[str, Host]]] = [
    Column("run", "Run", lambda row: row[0]),
    Column("host", "Host", lambda row: row[1].name or None),
    Column("cores", "Cores", lambda row: row[1].cores),
    Column("used_share", "CPU busy", lambda row: row[1].used_share, percent),
    Column("peak_share", "Peak", lambda row: row[1].peak_share, percent),
    Column("steal_share", "Stolen", lambda row: row[1].steal_share, percent),
    Column("peak_memory_share", "Peak memory", lambda row: row[1].peak_memory_share, percent),
]


def present(saturation: SaturationResult, words: Words) -> Exhibits:
    """Was the pool or a CPU at its limit? Its tables are "saturation", "saturation-cpu" and "saturation-hosts"."""
    gauged, consumers = [run for run in saturation.runs if run.gauge_samples], saturation.consumers
    tables = [Table.of("saturation", "The pool's gauges during the load", gauged, _GAUGES)]
    # The bottleneck's table has a lone container's CPU already.
    is_lone_container = len(consumers) <= len(saturation.runs) and not any(row.cpu.sources for row in consumers)
    if words.findings or not (gauged and is_lone_container):
        tables.append(Table.of("saturation-cpu", "CPU and memory by run", consumers, _CONSUMERS))
    hosts = [(run.id, host) for run in saturation.runs for host in run.hosts]
    return Exhibits([], [*tables, Table.of("saturation-hosts", "The host during the load", hosts, _HOSTS)])
