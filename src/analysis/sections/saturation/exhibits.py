"""The pool's gauges and each container's CPU."""

from analysis.answers.saturation import SaturationResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.cpu import Cpu
from analysis.phrases import percent
from analysis.sections.run_marks import RUN, measure, tip
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("saturation",), tables=("saturation", "saturation-cpu"))


def present(saturation: SaturationResult, words: Words) -> Exhibits:
    """Was the pool or a CPU at its limit? Its tables are "saturation" and "saturation-cpu"."""
    gauges = [
        RUN,
        measure("waiting_threads", "Waiting, mean", decimals(1)),
        measure("pending_max", "Longest queue seen"),
        measure("active_mean", "In use, mean", decimals(1)),
        measure("full_share", "Samples with all in use", percent),
        measure("gauge_samples", "Samples"),
    ]
    usage: list[Column[tuple[str, Cpu]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("target", "Container", lambda row: row[1].target),
        Column("used_cores", "Cores used", lambda row: row[1].used_cores, decimals(2)),
        Column("limit_cores", "Limit", lambda row: row[1].limit_cores),
        Column("used_share", "Of its limit", lambda row: row[1].used_share, percent),
        Column("throttled_share", "Periods throttled", lambda row: row[1].throttled_share, percent),
    ]
    gauged = [run for run in saturation.runs if run.gauge_samples]
    cpus = [(run.id, cpu) for run in saturation.runs for cpu in run.cpu]
    tables = [Table.of("saturation", "The pool's gauges during the load", gauged, gauges)]
    # The bottleneck's table has the service's CPU already.
    if words.findings or len(cpus) > len(saturation.runs) or not gauged:
        tables.append(Table.of("saturation-cpu", "CPU by run", cpus, usage))
    plots = [plot] if (plot := _plot(saturation, words)) else []
    return Exhibits(plots, tables) if words.findings else Exhibits([], tables, on_request=plots)


def _plot(saturation: SaturationResult, words: Words) -> Plot | None:
    """The measure that the title is about, by run."""
    runs = saturation.runs
    if cpu := saturation.cpu_at_limit or saturation.used_share:
        title = "Periods throttled (%)" if cpu is saturation.throttled_share else "Busiest CPU (% of its limit)"
        values = {run_id: 100 * reading.value for run_id, reading in cpu.highest_by_run.items()}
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
