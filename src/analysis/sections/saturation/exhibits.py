"""The pool's gauges and the CPU and memory of each process, container and host."""

from collections.abc import Sequence
from typing import Any

from analysis.answers.saturation import Consumer, SaturationResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.hosts import Host
from analysis.phrases import listed, number, percent, size
from analysis.sections.run_marks import RUN, measure, tip
from analysis.sections.words import Exhibits, Names, Words
from analysis.tables.frames import rows_of

NAMES = Names(
    charts=("saturation", "saturation-cost"),
    tables=("saturation", "saturation-cpu", "saturation-hosts", "saturation-cost"),
)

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
_COSTS: list[Column[Any]] = [
    measure("configuration", "Configuration"),
    Column("runs", "Runs", lambda cost: listed(cost.runs, 2)),
    measure("requests_per_s", "Requests/s", decimals(1)),
    measure("cores", "Cores used", decimals(2)),
    measure("ms_per_request", "CPU per request (ms)", decimals(2)),
    measure("database_ms_per_request", "In the database (ms)", decimals(2)),
    measure("peak_memory_bytes", "Peak memory", size),
]


def present(saturation: SaturationResult, words: Words) -> Exhibits:
    """Was the pool or a CPU at its limit? And what did a request cost?"""
    gauges = [
        RUN,
        measure("waiting_threads", "Waiting, mean", decimals(1)),
        measure("pending_max", "Longest queue seen"),
        measure("active_mean", "In use, mean", decimals(1)),
        measure("full_share", "Samples with all in use", percent),
        measure("gauge_samples", "Samples"),
    ]
    gauged = [run for run in saturation.runs if run.gauge_samples]
    tables = [Table.of("saturation", "The pool's gauges during the load", gauged, gauges)]
    consumers = saturation.consumers
    # The bottleneck's table has a lone container's CPU already.
    if (
        words.findings
        or len(consumers) > len(saturation.runs)
        or not gauged
        or any(row.cpu.sources for row in consumers)
    ):
        tables.append(Table.of("saturation-cpu", "CPU and memory by run", consumers, _CONSUMERS))
    hosts = [(run.id, host) for run in saturation.runs for host in run.hosts]
    tables.append(Table.of("saturation-hosts", "The host during the load", hosts, _HOSTS))
    plots = [plot] if (plot := _plot(saturation, words)) else []
    shown, on_request = (plots, []) if words.findings else ([], plots)
    if len(saturation.heaviest_costs) > 1:
        tables.append(Table.of("saturation-cost", "What a request cost the service", rows_of(saturation.costs), _COSTS))
        shown = [*shown, _cost_plot(rows_of(saturation.heaviest_costs))]
    return Exhibits(shown, tables, on_request=on_request)


def _cost_plot(costs: Sequence[Any]) -> Plot:
    ranked = sorted(costs, key=lambda cost: cost.ms_per_request)
    least, most = ranked[0], ranked[-1]
    title = (
        f"A request cost {number(least.ms_per_request, 2)} ms of CPU with {least.configuration}, "
        f"and {number(most.ms_per_request, 2)} ms with {most.configuration}"
    )
    dots = [Datum(cost.ms_per_request, at, label=number(cost.ms_per_request, 2)) for at, cost in enumerate(ranked)]
    axes = Axis("The service's CPU per request (ms)"), Axis(names=[cost.configuration for cost in ranked])
    panel = Panel(*axes, [Marks("points", dots)], max(90, 24 * len(ranked)))
    return Plot("saturation-cost", title, "Each configuration at the heaviest load that it was given.", [panel])


def _plot(saturation: SaturationResult, words: Words) -> Plot | None:
    """The measure that the title is about, by run."""
    runs = saturation.runs
    if cpu := saturation.cpu_at_limit or saturation.used_share:
        title = "Periods throttled (%)" if cpu is saturation.throttled_share else "Busiest CPU (% of its limit)"
        values = {run_id: 100 * share for run_id, share in cpu.highest_by_run.items()}
    if not cpu or (saturation.queued_threads and not saturation.cpu_at_limit):
        title = "Requests waiting for a connection (mean)"
        values = {run.id: run.waiting_threads for run in runs if run.waiting_threads is not None}
    bars = [
        Datum(at, values[run.id], tip=tip(run, {title: values[run.id]}))
        for at, run in enumerate(runs)
        if run.id in values
    ]
    panel = Panel(Axis(names=[run.id for run in runs]), Axis(title), [Marks("points", bars)], 130)
    return Plot("saturation", words.title, f"{title}, by run. {words.answer}", [panel]) if bars else None
