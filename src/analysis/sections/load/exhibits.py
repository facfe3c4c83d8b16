"""Each run's load against its plan, and the reason for each verdict."""

from analysis.answers.load.figures import LoadResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.drawing.theme import Tone
from analysis.measures.load import RunLoad
from analysis.phrases import percent
from analysis.sections.load.reasons import reason
from analysis.sections.run_marks import RUN, VERDICT, measure, stretches, tip
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("load",), tables=("load",))

_FEWEST_CHARTED = 3
"""A sentence tells of one or two runs as well as a chart does."""


def present(load: LoadResult, words: Words) -> Exhibits:
    """Which runs carried their load? To try another budget for a set rate, set `rules.max_dropped`."""
    has_users = any(run.workload.model == "closed" for run in load.runs)
    columns = [
        RUN,
        VERDICT,
        measure("passed", "Passed"),
        *([Column[RunLoad]("users", "Users", lambda run: run.workload.users)] if has_users else []),
        *([measure("planned", "Planned")] if any(run.planned for run in load.runs) else []),
        measure("iterations", "Completed"),
        measure("accepted_per_s", "Accepted (/s)", decimals(1)),
        measure("latency_median_ms", "Median latency (ms)"),
        Column("reason", "Why", reason),
    ]
    tables = [Table.of("load", "The reason for each verdict", load.runs, columns)]
    alt = f"Accepted {load.measurements.unit.plural} by run. {words.answer}"
    plots = [Plot("load", words.title, alt, [panel])] if (panel := _accepted(load)) else []
    if len(load.runs) >= _FEWEST_CHARTED and any(run.verdict == "invalid" for run in load.measured):
        return Exhibits(plots, tables)
    return Exhibits([], tables, on_request=plots)


def _accepted(load: LoadResult) -> Panel | None:
    """Grey bars, but for the measured runs that fell short."""
    bars: dict[Tone, list[Datum]] = {"muted": [], "invalid": []}
    plans = []
    for at, run in enumerate(load.runs):
        told = tip(run, {"Planned": run.planned, "Accepted": run.accepted, "Why": reason(run)})
        if run.accepted is not None:
            is_short = run.verdict == "invalid" and run.role == "measured"
            bars["invalid" if is_short else "muted"].append(Datum(at, run.accepted, tip=told))
        if run.planned:
            label = f"−{percent(run.dropped_share)}" if run.verdict == "invalid" and run.dropped_share else ""
            plans.append(Datum(at, run.planned, label=label, tip=told))
    if not any(bars.values()):
        return None
    marks = [Marks("bars", bars["muted"], "muted"), Marks("bars", bars["invalid"], "invalid", "fell short")]
    marks.append(Marks("ticks", plans, "ink", "planned, and the share dropped"))
    warmups = stretches((run.role == "warmup" for run in load.runs), "warm-up")
    x = Axis(names=[run.id for run in load.runs])
    return Panel(x, Axis(f"Accepted {load.measurements.unit.plural}"), [*warmups, *marks], 180)
