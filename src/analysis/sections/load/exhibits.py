"""The load chapter's chart and table."""

from collections.abc import Iterator

from analysis.answers.load.figures import LoadResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.load import RunLoad
from analysis.phrases import percent
from analysis.sections.load.reasons import reason
from analysis.sections.run_marks import RUN, VERDICT, VERDICTS, by_verdict, measure, stretches, tip
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("load",), tables=("load",))

_SHARE_TICKS = ((0, 0.1, 0.5, 1, 2, 5), (0, 1, 5, 10, 20), (0, 5, 20, 50, 100))


def present(load: LoadResult, words: Words) -> Exhibits:
    """Which runs carried their load? To try another budget for a set rate, set `rules.max_dropped`."""
    plans = any(run.planned for run in load.runs)
    against = " against the plan, and the share dropped against the budget," if plans else ""
    alt = f"Accepted {load.unit.plural}{against} by run. {words.answer}"
    loops = any(run.workload.model == "closed" for run in load.runs)
    columns = [
        RUN,
        VERDICT,
        measure("passed", "Passed"),
        *([Column[RunLoad]("users", "Users", lambda run: run.workload.users)] if loops else []),
        *([measure("planned", "Planned")] if plans else []),
        measure("iterations", "Requests" if load.unit == "request" else "Iterations"),
        measure("accepted_per_s", "Accepted (/s)", decimals(1)),
        measure("latency_median_ms", "Median latency (ms)"),
        Column("reason", "Why", reason),
    ]
    table = Table.of("load", "The reason for each verdict", load.runs, columns)
    plots = [Plot("load", words.title, alt, panels)] if (panels := list(_panels(load))) else []
    # One bar says no more than its figure.
    return Exhibits(plots, [table]) if len(load.runs) > 1 else Exhibits([], [table], on_request=plots)


def _panels(load: LoadResult) -> Iterator[Panel]:
    runs = list(enumerate(load.runs))
    x = Axis(names=[run.id for run in load.runs])
    warmups = stretches((run.role == "warmup" for run in load.runs), "warm-up")
    accepted = [(run, Datum(at, run.accepted, tip=_tip(run))) for at, run in runs if run.accepted is not None]
    if accepted:
        bars = [Marks("bars", [bar for run, bar in accepted if run.verdict == each], each) for each in VERDICTS]
        plans = [Datum(at, run.planned, tip=_tip(run)) for at, run in runs if run.planned]
        marks = [*bars, *([Marks("ticks", plans, "ink", "planned")] if plans else []), *by_verdict(accepted)]
        yield Panel(x, Axis(f"Accepted {load.unit.plural}"), [*warmups, *marks], 180)
    dropped = [
        (run, Datum(at, share * 100, label=percent(share) if share else "", tip=_tip(run)))
        for at, run in runs
        if (share := run.dropped_share) is not None
    ]
    if dropped:
        highest = max(load.max_dropped * 100, *(point.y for _, point in dropped))
        ticks = _SHARE_TICKS[(highest > 3) + (highest > 15)]
        y = Axis("Dropped (% of planned, root scale)", scale="sqrt", ticks=[t for t in ticks if t <= highest * 1.5])
        budget = Rule("y", load.max_dropped * 100, f"budget {percent(load.max_dropped)}")
        yield Panel(x, y, [*warmups, budget, *by_verdict(dropped)], 140)


def _tip(run: RunLoad) -> dict[str, str]:
    dropped = run.dropped if run.planned else None
    return tip(run, {"Planned": run.planned, "Accepted": run.accepted, "Dropped": dropped, "Why": reason(run)})
