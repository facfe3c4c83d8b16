"""The way to warm, as a chart and a table."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from analysis.answers.warmup import WarmupResult
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.drawing.theme import Tone
from analysis.phrases import number, percent
from analysis.sections.run_marks import RUN, measure, tip
from analysis.sections.words import Exhibits, Named, Names, Words
from analysis.tables.frames import rows_of

NAMES = Names(charts=("warmup",), tables=("warmup",), quoted=Named(charts=("warmup",)))

_signed = partial(percent, signed=True)
_BARS: tuple[tuple[bool, Tone, str], ...] = ((False, "main", "cold"), (True, "muted", "warm"))
_ROOM_FOR_LABELS = 1.45
_SMALL_PX = 90
_FEWEST_SHOWN, _WARM_SHOWN = 20, 6


def present(warmup: WarmupResult, words: Words) -> Exhibits:
    """When was the system warm? To try another change rule, set `rules.warmup_change`."""
    runs = rows_of(warmup.runs.join(warmup.warmups["change"]))
    alt = f"Accepted {warmup.unit.plural} by run, above measures that no set rate can cap. {words.answer}"
    columns = [
        RUN,
        Column("state", "State", lambda run: run.warmth),
        measure("accepted", "Accepted"),
        measure("change", "Change", _signed),
        measure("hold_ms", "Hold time (ms)", decimals(2)),
        measure("latency_median_ms", "Median latency (ms)"),
    ]
    # The runs after the system first became warm are in the chart, and in the table of all runs.
    last = max((at for at, run in enumerate(runs) if run.role == "warmup"), default=len(runs))
    table = Table.of("warmup", "The way to warm", runs[: last + 2], columns)
    return Exhibits([Plot("warmup", words.title, alt, list(_panels(warmup, runs)))], [table])


def _panels(warmup: WarmupResult, runs: list[Any]) -> Iterator[Panel]:
    # In a long session, the warm-up would be a sliver beside the runs that follow it.
    warming = [at for at, run in enumerate(runs) if run.role == "warmup" or not run.warm]
    counted = next(at for at, run in enumerate(runs) if run.accepted is not None)
    shown = runs[: max(_FEWEST_SHOWN, max([counted, *warming]) + _WARM_SHOWN)]
    placed, ids = list(enumerate(shown)), [run.id for run in shown]
    x = Axis("" if shown == runs else f"The first {len(shown)} of {len(runs)} runs", ids)
    marks: list[Marks | Rule] = []
    for is_warm, tone, name in _BARS:
        own = [(at, run) for at, run in placed if run.warm is is_warm]
        bars = [Datum(at, run.accepted, tip=_tip(run)) for at, run in own if run.accepted is not None]
        marks.append(Marks("bars", bars, tone, name))
    plans = [Datum(at, run.planned, label=_change(run), tip=_tip(run)) for at, run in placed if run.planned]
    marks.append(Marks("ticks", plans, "ink", "planned, and the change in accepted"))
    if warmup.ready_after:
        marks.append(Rule("x", ids.index(warmup.ready_after) + 0.5, "ready", "valid"))
    if (stop := warmup.change_rule_after) and stop != warmup.ready_after:
        marks.append(Rule("x", ids.index(stop) + 0.5, f"the {percent(warmup.change_limit)} rule stops here", "warning"))
    highest = max(filter(None, (count for run in shown for count in (run.accepted, run.planned))), default=1)
    yield Panel(x, Axis(f"Accepted {warmup.unit.plural}", limits=(0, _ROOM_FOR_LABELS * highest)), marks, 190)
    for key, title in (("hold_ms", "Hold time (ms)"), ("latency_median_ms", "Median latency (ms)")):
        times = [(at, run, getattr(run, key)) for at, run in placed]
        if points := [Datum(at, ms, label=number(ms), tip=_tip(run)) for at, run, ms in times if ms is not None]:
            limits = (0, max(point.y for point in points) * _ROOM_FOR_LABELS or 1)
            yield Panel(x, Axis(title, limits=limits), [Marks("points", points, "muted")], _SMALL_PX)


def _change(run: Any) -> str:
    return "" if run.change is None else _signed(run.change)


def _tip(run: Any) -> dict[str, str]:
    figures = {"State": run.warmth, "Accepted": run.accepted, "Planned": run.planned, "Change": _change(run) or None}
    return tip(run, figures | {"Hold time (ms)": run.hold_ms, "Median latency (ms)": run.latency_median_ms})
