"""Disk use by run with its forecast and sliders, and the table of growth."""

from dataclasses import replace
from math import ceil
from typing import Annotated

from pydantic import Field

from analysis.answers.disk.figures import DiskResult
from analysis.answers.disk.what_if import Forecast, forecast_use
from analysis.drawing.plot import Axis, Band, Controls, Datum, Marks, Panel, Plot, Rule, Slider
from analysis.drawing.table import Table, decimals
from analysis.measures.disk import RunDisk
from analysis.phrases import number, size
from analysis.sections.disk.words import tell_forecast
from analysis.sections.run_marks import RUN, measure, stretches, tip
from analysis.sections.words import Exhibits, Named, Names, Words
from analysis.session.manifest.keys import Bytes

NAMES = Names(charts=("disk",), tables=("disk",), quoted=Named(charts=("disk",)))

_MOST_RUNS_AHEAD = 50
_MIB, _GIB = 2**20, 2**30


def present(
    disk: DiskResult,
    words: Words,
    *,
    volume: Bytes | None = None,
    runs: Annotated[int, Field(ge=1, le=1000)] | None = None,
) -> Exhibits:
    """What does the load cost on disk, and how many runs fit? `.what_if()` takes:

    volume  the volume's usable size: bytes, or text such as "2Gi" or "500MB"
    runs    full runs planned
    """
    asked = bool(volume or runs)
    forecast = forecast_use(disk, volume, runs)
    title, answer = tell_forecast(forecast, words) if asked else (words.title, words.answer)
    highest = max(filter(None, (volume or disk.usable_bytes, *(run.after_bytes for run in disk.runs))), default=0)
    unit = ("GiB", _GIB) if highest >= 8 * _GIB else ("MiB", _MIB)
    plot = Plot(
        "disk",
        title,
        f"Disk use after each run{', and the forecast with its range' if forecast else ''}. {answer}",
        [_use(disk, forecast, *unit)],
        answer if asked else "",
        _controls(forecast, *unit) if forecast else None,
    )
    columns = [
        RUN,
        measure("before_bytes", "Use before", size),
        measure("growth_bytes", "Growth", size),
        measure("binlog_growth_bytes", f"Of which {disk.engine.write_log.short_name}", size),
        measure("accepted", "Accepted"),
        measure("bytes_per_order", f"Bytes per {disk.unit}", decimals(0)),
    ]
    table = Table.of("disk", "Disk growth by run", disk.runs, columns)
    return Exhibits([plot] if forecast or not asked else [], [table], answer if asked else "")


def _use(disk: DiskResult, forecast: Forecast | None, unit: str, per: int) -> Panel:
    opening, growth = [], []
    for at, run in enumerate(disk.runs):
        if run.before_bytes is not None:
            opening.append(Datum(at, run.before_bytes / per, tip=_tip(run, disk.unit)))
            if run.after_bytes is not None:
                growth.append(replace(opening[-1], y=run.after_bytes / per, start=opening[-1].y))
    marks: list[Marks | Rule | Band] = [
        *stretches((run.filled for run in disk.runs), "the volume filled", "invalid"),
        Marks("bars", opening, "muted", "use before the run"),
        Marks("bars", growth, "main", "growth"),
    ]
    names = [run.id for run in disk.runs]
    volume = ((forecast.volume_bytes if forecast else disk.usable_bytes) or 0) / per
    limit = Rule("y", volume, f"volume {number(volume)} {unit}", "invalid")
    if not forecast:
        return Panel(Axis(names=names), Axis(f"Disk use ({unit})"), [*marks, limit] if volume else marks)

    last = len(names) - 1
    used, low, mean, high = (reach / per for reach in forecast.onward[:4])
    ahead = {"x": f"{last} + datum.ahead * planned_runs"}
    ahead |= {"start": f"{used} + datum.ahead * added[0]", "y": f"{used} + datum.ahead * added[1]"}
    start = Datum(last, used, used, values={"ahead": 0})

    def end(y: float, label: str = "") -> Datum:
        return Datum(last + forecast.runs, y, low, label, {"Runs ahead": str(forecast.runs)}, {"ahead": 1})

    told = f"{{'Runs ahead': planned_runs, 'Forecast ({unit})': format(datum.y, ',.4~r')}}"
    if low < high:
        wide = ahead | {"y": f"{used} + datum.ahead * added[2]", "tip": "null"}
        marks.append(Marks("area", [start, end(high)], "second", "forecast range", live=wide))
    marks += [
        Marks("dashed", [start, end(mean)], "second", "forecast", live=ahead | {"tip": "null"}),
        Marks("points", [end(mean, f"{number(mean)} {unit}")], "second", live=ahead | {"tip": told}),
    ]
    # With no size known, the line waits out of sight until the slider gives it one.
    live = {"at": "volume > 0 ? volume : -1e9", "label": f"'volume ' + format(volume, ',.4~r') + ' {unit}'"}
    top = 1.12 * max(high, volume, *(bar.y for bar in (*opening, *growth)))
    marks.append(replace(limit, live=live) if volume else Rule("y", -top, "volume", "invalid", live))
    names += [f"+{run}" for run in range(1, max(forecast.runs, _MOST_RUNS_AHEAD) + 1)]
    x = Axis(names=names, limits=(-0.6, last + forecast.runs + 0.6), live_high=f"{last} + planned_runs + 0.6")
    y = Axis(f"Disk use ({unit})", limits=(0, top), live_high=f"1.1 * max(volume, {used} + added[2])")
    return Panel(x, y, marks, 280)


def _controls(forecast: Forecast, unit: str, per: int) -> Controls:
    """`bytes_needed` and `runs_that_fit` in Vega's expressions. A browser test holds the two together."""
    volume = forecast.volume_bytes / per if forecast.volume_bytes else 0
    most_runs = max(forecast.runs, _MOST_RUNS_AHEAD)
    per_run = [cost / per for cost in forecast.bytes_per_run]
    largest = max(2 * volume, forecast.onward.from_bytes / per + most_runs * per_run[2])
    slider = Slider("volume_set", f"Volume ({unit})", volume, 0, ceil(largest), 1 if per == _MIB else 0.1)

    def line(opening: str, from_bytes: float) -> str:
        low, mean, high = (f"format({from_bytes / per} + added[{at}], ',.4~r')" for at in range(3))
        bounds = f" + ' (' + {low} + ' to ' + {high} + ')'" if per_run[0] < per_run[2] else ""
        fit = f"format(max(0, volume - {from_bytes / per}) / {per_run[1]}, ',.1f')"
        room = f"volume > {from_bytes / per} ? '; ' + {fit} + ' runs fit.' : '; the volume has no room left.'"
        return f"{opening} + {mean} + ' {unit}'{bounds} + (volume > 0 ? {room} : '.')"

    fresh = forecast.fresh
    return Controls(
        [slider, Slider("planned_runs", "Planned runs", forecast.runs, 1, most_runs)],
        {
            "volume": slider.exact,
            "added": f"[{', '.join(f'planned_runs * {each}' for each in per_run)}]",
            "runs": "planned_runs + (planned_runs == 1 ? ' run' : ' runs')",
        },
        [
            line("'From the last reading, ' + runs + ' would take use to '", forecast.onward.from_bytes),
            *([line("'On an emptied volume, a session of ' + runs + ' needs '", fresh.from_bytes)] if fresh else []),
            "volume > 0 ? '' : 'No volume size is set.'",
        ],
    )


def _tip(run: RunDisk, unit: str) -> dict[str, str]:
    sizes = {"Use before": run.before_bytes, "Growth": run.growth_bytes}
    known = {name: size(value) for name, value in sizes.items() if value is not None}
    return tip(run, known | {f"Bytes per {unit}": run.bytes_per_order and number(run.bytes_per_order)})
