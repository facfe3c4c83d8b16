"""The saturation chapter's chart and tables."""

from collections.abc import Iterator, Sequence

from analysis.answers.saturation import THROTTLED, CpuMeasure, SaturationResult
from analysis.drawing.plot import Axis, Datum, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.cpu import Cpu
from analysis.measures.gauges import RunSaturation
from analysis.phrases import percent
from analysis.sections.run_marks import RUN, VERDICT, by_verdict, measure, tip
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("saturation",), tables=("saturation", "saturation-cpu"))

_HEIGHT_PX = 130


def present(saturation: SaturationResult, words: Words) -> Exhibits:
    """Was the pool or a CPU at its limit? Its tables are "saturation" and "saturation-cpu"."""
    runs = saturation.runs
    panels = [*_pool(runs), *_cpu(saturation)]
    alt = f"By run, what is known of the queue for a connection and of the busiest CPU. {words.answer}"
    columns = [
        RUN,
        VERDICT,
        measure("waiting_threads", "Threads waiting, mean", decimals(1)),
        measure("pending_max", "Longest queue seen"),
        measure("active_mean", "In use, mean", decimals(1)),
        measure("full_share", "Samples with all in use", percent),
        Column("gauge_samples", "Samples", lambda run: run.gauge_samples or None),
    ]
    gauged = [run for run in runs if run.gauge_samples]
    tables = [Table.of("saturation", "The pool's gauges during the load", gauged, columns), _cpu_table(runs)]
    return Exhibits([Plot("saturation", words.title, alt, panels)] if panels else [], tables)


def _by_run(runs: Sequence[RunSaturation]) -> Axis:
    return Axis(names=[run.id for run in runs])


def _pool(runs: Sequence[RunSaturation]) -> Iterator[Panel]:
    """The first of the pool's measures that is known."""
    for name, title in (("waiting_threads", "Threads waiting for a connection"), ("active_mean", "Connections in use")):
        points = [
            (run, Datum(at, value, tip=tip(run, {title: value, "Longest queue seen": run.pending_max})))
            for at, run in enumerate(runs)
            if (value := getattr(run, name)) is not None
        ]
        if points:
            yield Panel(_by_run(runs), Axis(f"{title} (mean)"), by_verdict(points), _HEIGHT_PX)
            return


def _cpu(saturation: SaturationResult) -> Iterator[Panel]:
    def panel(cpu: CpuMeasure, title: str, label: str, factor: int, *rules: Rule) -> Panel:
        points = [
            (run, Datum(at, factor * one.value, tip=tip(run, {"Container": one.target, label: factor * one.value})))
            for at, run in enumerate(saturation.runs)
            if (one := cpu.highest_by_run.get(run.id))
        ]
        return Panel(_by_run(saturation.runs), Axis(title), [*rules, *by_verdict(points)], _HEIGHT_PX)

    if used := saturation.used_share:
        yield panel(used, "Busiest CPU (% of its limit)", "CPU use (%)", 100, Rule("y", 100, "limit"))
    elif cores := saturation.used_cores:
        yield panel(cores, "Busiest CPU (cores)", "Cores", 1)
    if throttled := saturation.throttled_share:
        warning = Rule("y", 100 * THROTTLED, f"warning from {percent(THROTTLED)}", "warning")
        yield panel(throttled, "Most throttled (% of periods)", "Throttled (%)", 100, warning)


def _cpu_table(runs: Sequence[RunSaturation]) -> Table:
    columns: list[Column[tuple[str, Cpu]]] = [
        Column("run", "Run", lambda row: row[0]),
        Column("target", "Container", lambda row: row[1].target),
        Column("used_cores", "Cores used", lambda row: row[1].used_cores, decimals(2)),
        Column("limit_cores", "Limit", lambda row: row[1].limit_cores),
        Column("used_share", "Of its limit", lambda row: row[1].used_share, percent),
        Column("throttled_share", "Periods throttled", lambda row: row[1].throttled_share, percent),
    ]
    return Table.of("saturation-cpu", "CPU by run", [(run.id, cpu) for run in runs for cpu in run.cpu], columns)
