"""The counters chapter's chart and table."""

from analysis.answers.counters import CountersResult
from analysis.drawing.labels import shortened
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table
from analysis.measures.counters import CounterGrowth
from analysis.phrases import counted, listed, number
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=("counters",), tables=("counters",))

_MOST_CHARTED, _MOST_LISTED = 3, 25
_ROW_PX = 30


def present(counters: CountersResult, words: Words) -> Exhibits:
    """How often did the application meet trouble? `book.result` has every counter of every run."""
    groups, units = counters.groups, counters.unit.plural
    trouble = [count for count in counters.ranked if count.is_trouble][:_MOST_CHARTED]
    plots = []
    # One group gives one number for each counter, which the table shows better.
    if trouble and len(groups) > 1:
        _, highest = counters.worst_by_group[0]
        x = Axis(f"Per 1,000 accepted {units}", limits=(0, 1.2 * highest))
        panels = [_panel(count, counters, x) for count in trouble]
        alt = f"Counters of trouble per 1,000 {units}, with each group of runs beside the others. {words.answer}"
        plots.append(Plot("counters", words.title, alt, panels))
    shown = counters.ranked[:_MOST_LISTED]
    columns: list[Column[CounterGrowth]] = [Column("counter", "Counter", lambda count: count.name)]
    if len({count.service for count in shown}) > 1:
        columns.append(Column("service", "Service", lambda count: count.service))
    columns += [_column(group, counters) for group in groups]
    which = f"The first {_MOST_LISTED} counters" if len(counters.ranked) > _MOST_LISTED else "Counters"
    return Exhibits(plots, [Table.of("counters", f"{which} that grew, per 1,000 accepted {units}", shown, columns)])


def _column(group: str, counters: CountersResult) -> Column[CounterGrowth]:
    heading = f"{group} ({counted(len(counters.groups[group]), 'run')})"
    return Column(group, heading, lambda count: counters.rates[count].get(group))


def _panel(count: CounterGrowth, counters: CountersResult, x: Axis) -> Panel:
    strips: dict[bool, list[Datum]] = {False: [], True: []}
    groups, ends = counters.groups, []
    for at, (group, runs) in enumerate(groups.items()):
        if (rate := counters.rates[count].get(group)) is not None:
            tip = {"Counter": count.name, "Runs": listed(run.id for run in runs), x.title: number(rate)}
            strips[all(run.load.role == "control" for run in runs)].append(Datum(rate, at, tip=tip))
            ends.append(Datum(rate, at, label=number(rate), tip=tip))
    marks = [
        Marks("strips", strips[False], "main"),
        Marks("strips", strips[True], "second", "control"),
        Marks("points", ends, "ink"),  # so that zero shows, and differs from unknown
    ]
    return Panel(x, Axis(shortened(count.name, 76), list(groups)), marks, _ROW_PX * len(groups) + 20)
