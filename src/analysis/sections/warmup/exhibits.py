"""The warm-up chapter's chart and table."""

from collections.abc import Iterator
from functools import partial

from analysis.answers.warmup import RunWarmth, WarmupResult
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Table, decimals
from analysis.phrases import number, percent
from analysis.sections.run_marks import RUN, by_verdict, measure, stretches, tip
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(charts=("warmup",), tables=("warmup",), quoted=Named(charts=("warmup",)))

_signed = partial(percent, signed=True)
_SMALL_PX = 90
_FEWEST_SHOWN, _WARM_SHOWN = 20, 6


def present(warmup: WarmupResult, words: Words) -> Exhibits:
    """When was the system warm? To try another change rule, set `rules.warmup_change`."""
    alt = f"Accepted {warmup.unit.plural} by run, above measures that no set rate can cap. {words.answer}"
    columns = [
        RUN,
        measure("state", "State"),
        measure("accepted", "Accepted"),
        measure("change", "Change", _signed),
        measure("hold_ms", "Hold time (ms)", decimals(2)),
        measure("latency_median_ms", "Median latency (ms)"),
    ]
    # The runs after the system first became warm are in the chart, and in the table of all runs.
    last = max((at for at, run in enumerate(warmup.runs) if run.role == "warmup"), default=len(warmup.runs))
    table = Table.of("warmup", "The way to warm", warmup.runs[: last + 2], columns)
    return Exhibits([Plot("warmup", words.title, alt, list(_panels(warmup)))], [table])


def _panels(warmup: WarmupResult) -> Iterator[Panel]:
    # In a long session, the warm-up would be a sliver beside the runs that follow it.
    warming = [at for at, run in enumerate(warmup.runs) if run.role == "warmup" or not run.warm]
    counted = next(at for at, run in enumerate(warmup.runs) if run.accepted is not None)
    shown = warmup.runs[: max(_FEWEST_SHOWN, max([counted, *warming]) + _WARM_SHOWN)]
    runs, ids = list(enumerate(shown)), [run.id for run in shown]
    x = Axis("" if shown == warmup.runs else f"The first {len(shown)} of {len(warmup.runs)} runs", ids)
    cold: list[Band | Rule] = [
        band for state in ("cold", "probably cold") for band in stretches((r.state == state for _, r in runs), state)
    ]
    accepted = [Datum(at, run.accepted, tip=_tip(run)) for at, run in runs if run.accepted is not None]
    plans = [Datum(at, run.planned, tip=_tip(run)) for at, run in runs if run.planned]
    marks = [*cold, Marks("bars", accepted, "main", "accepted")]
    marks += [Marks("ticks", plans, "ink", "planned")] if plans else []
    if warmup.ready_after:
        marks.append(
            Rule("x", ids.index(warmup.ready_after) + 0.5, "ready: delivered the load" if plans else "ready", "valid")
        )
    highest = max(datum.y for datum in (*accepted, *plans)) or 1
    yield Panel(x, Axis(f"Accepted {warmup.unit.plural}", limits=(0, highest * 1.2)), marks, 160)

    changes = [
        Datum(at, run.change * 100, label=_signed(run.change), tip=_tip(run))
        for at, run in runs
        if run.change is not None
    ]
    if changes:
        stop, limit = warmup.change_rule_after, warmup.change_limit * 100
        rule = f"{percent(warmup.change_limit)} rule"
        marks = [
            Band("y", -limit, limit, f"within {percent(warmup.change_limit)}", "warning"),
            Marks("points", changes, "second"),
        ]
        marks.append(
            Rule("x", ids.index(stop) + 0.5, f"{rule} stops here", "warning")
            if stop
            else Rule("y", limit, f"{rule} never fires", "warning")
        )
        low, high = min(-limit, *(each.y for each in changes)), max(limit, *(each.y for each in changes))
        room = 0.4 * (high - low) or 1
        yield Panel(x, Axis("Change in accepted (%)", limits=(low - room / 2, high + room)), marks, _SMALL_PX)

    for key, title in (("hold_ms", "Hold time (ms)"), ("latency_median_ms", "Median latency (ms)")):
        points = [
            (run, Datum(at, value, label=number(value), tip=_tip(run)))
            for at, run in runs
            if (value := getattr(run, key)) is not None
        ]
        if points:
            limits = (0, max(point.y for _, point in points) * 1.35 or 1)
            yield Panel(x, Axis(title, limits=limits), [*cold, *by_verdict(points)], _SMALL_PX)


def _tip(run: RunWarmth) -> dict[str, str]:
    change = None if run.change is None else _signed(run.change)
    figures = {"State": run.state, "Accepted": run.accepted, "Planned": run.planned, "Change": change}
    return tip(run, figures | {"Hold time (ms)": run.hold_ms, "Median latency (ms)": run.latency_median_ms})
