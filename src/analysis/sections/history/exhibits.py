"""A history's charts and tables."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from analysis.answers.history.figures import History
from analysis.answers.history.series import Change, Move, Series, Track
from analysis.drawing.layouts import small_multiples
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table
from analysis.measures.nights import Night
from analysis.measures.records import Key, Measure
from analysis.phrases import percent
from analysis.sections.history.words import CALLED, amount, commit_of, leading_change, opening, shown
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("history", "history-endpoints", "history-proof"),
    tables=("history", "history-nights"),
    quoted=Named(charts=("history-endpoints",), tables=("history",)),
)

_UNITS: dict[Measure, tuple[str, float]] = {
    "failed_share": ("%", 100),
    "requests_per_s": ("requests/s", 1),
    "bytes_per_order": ("KiB", 1 / 1024),
}
_BAND_DEVIATIONS = 2
"""Nineteen usual nights in twenty fall inside."""
_MOST_ENDPOINTS, _SMALL_PX = 6, 110
_CAPTION = "A point is a night, and the line is its level. A usual night falls in the band 95% of the time."

Drawn = list[Marks | Rule | Band]


def present(history: History, words: Words) -> Exhibits:
    """What changed from night to night, and when? To let a regression pass, name it under `history.accept`."""
    keys = list(dict.fromkeys(key for series in history.series for key in series.tracks))
    whole = [key for key in keys if not key.endpoint]
    tables = [changes_table(history), _nights(history)]
    if not (whole and history.is_ordered):
        return Exhibits(tables=tables)
    change, x = leading_change(history), _nights_axis(history)
    moves = change.measures if change else next(filter(None, (own.unconfirmed for own in history.current)), ())
    main = Key(moves[0].measure, moves[0].endpoint) if moves else whole[0]
    alt = f"{words.title}. {words.answer}"
    panel = Panel(
        x,
        replace(_axis(main.measure), zero=main.measure == "failed_share"),
        _marks(history, main),
        subtitle=main.endpoint or "",
    )
    proof = Plot("history-proof", f"{opening(CALLED[main.measure])}, night by night", alt, [panel], _CAPTION)
    others = [key for key in whole if key != main and any(night.readings.get(key, (0,))[0] for night in history.nights)]
    panels = [Panel(x, _axis(key.measure), _marks(history, key), _SMALL_PX) for key in others]
    plots = [Plot("history", "The other measures, night by night", alt, panels)] if panels else []
    return Exhibits([*plots, *_endpoints(history, x)], tables, proof=proof)


def _endpoints(history: History, x: Axis) -> Iterator[Plot]:
    """Small multiples of the measure that moved on the most endpoints."""
    moves = [move for change in reversed(history.changes) for move in change.measures if move.endpoint]
    if not moves:
        return
    measures = [move.measure for move in moves]
    measure = max(measures, key=measures.count)
    moved = list(dict.fromkeys(move.endpoint or "" for move in moves if move.measure == measure))
    marks = {name: _marks(history, Key(measure, name), as_share=True) for name in moved[:_MOST_ENDPOINTS]}
    y = _axis(measure) if measure == "failed_share" else Axis("% of its first level", zero=False)
    part = f"{_MOST_ENDPOINTS} of the {len(moved)}" if moved[_MOST_ENDPOINTS:] else "the"
    title = f"{opening(CALLED[measure])} of {part} endpoints that moved"
    yield Plot(
        "history-endpoints",
        title,
        f"{title}, night by night.",
        small_multiples(x, y, marks, _SMALL_PX),
        "Outliers are left out.",
    )


def _nights_axis(history: History) -> Axis:
    nights = list({night.sitting: night for night in reversed(history.nights)}.values())[::-1]
    days = [f"{night.day.day} {night.day:%b}" for night in nights if night.day]
    return Axis(names=days if len(set(days)) == len(nights) else [night.run for night in nights])


def _axis(measure: Measure) -> Axis:
    unit = _UNITS.get(measure, ("ms", 1))[0]
    return Axis(f"{opening(CALLED[measure])} ({unit})")


def _marks(history: History, key: Key, *, as_share: bool = False) -> Drawn:
    marks: Drawn = []
    for series in history.series:
        scale = _UNITS.get(key.measure, ("ms", 1))[1]
        if track := series.tracks.get(key):
            if as_share and key.measure != "failed_share":
                scale = 100 / (track.unscaled(track.fit.levels[0]) or 1)
            marks += _levels(series, track, scale)
        if track or not as_share:
            # On a scale that all endpoints share, one outlier would flatten every step.
            marks += (points for points in _points(series, key, scale) if not (as_share and points.name == "outlier"))
        if series.nights[0].sitting and key in series.nights[0].readings:
            marks.append(Rule("x", series.nights[0].sitting - 0.5, "new series", "muted"))
    return marks


def _levels(series: Series, track: Track, scale: float) -> Iterator[Marks | Rule]:
    fit, reach = track.fit, _BAND_DEVIATIONS * track.fit.noise.sd
    sittings = [series.nights[place].sitting for place in track.places]
    steps = [shift.first for shift in fit.shifts if shift.first == shift.last]
    for begin, end in pairwise([0, *steps, len(sittings)]):
        turns = [at for at in range(begin + 1, end - 1) if fit.levels[at - 1] != fit.levels[at + 1]]
        course = [(float(sittings[at]), fit.levels[at]) for at in (begin, *turns, end - 1)]
        course = [(course[0][0] - 0.5, course[0][1]), *course, (course[-1][0] + 0.5, course[-1][1])]
        band = [
            Datum(x, scale * track.unscaled(level + reach), scale * track.unscaled(level - reach))
            for x, level in course
        ]
        yield Marks("area", band, "muted", "usual band")
        yield Marks("line", [Datum(x, scale * track.unscaled(level)) for x, level in course], "ink")
    for change in series.changes:
        for move in (move for move in change.measures if (move.measure, move.endpoint) == track.key):
            label = " at ".join(
                filter(None, [amount(move, signed=True), "" if change.is_creep else commit_of(change.night)])
            )
            yield Rule("x", change.night.sitting - 0.5, label, "invalid" if move.is_worse else "valid")


def _points(series: Series, key: Key, scale: float) -> Iterator[Marks]:
    def datum(night: Night) -> Datum:
        value = night.readings[key].value
        tip = {"Run": night.run, "Commit": commit_of(night), opening(CALLED[key.measure]): shown(key.measure, value)}
        return Datum(night.sitting, scale * value, tip={name: text for name, text in tip.items() if text})

    nights = [night for night in series.nights if key in night.readings]
    doubtful = [night for night in nights if series.unconfirmed and night is series.nights[-1]]
    odd = [night for night in nights if night in series.outliers]
    usual = Marks("points", [datum(night) for night in nights if night not in (*odd, *doubtful)])
    yield usual
    yield replace(usual, data=list(map(datum, odd)), name="outlier", hollow=True)
    yield replace(usual, data=list(map(datum, doubtful)), name="unconfirmed", tone="warning", hollow=True)


def changes_table(history: History) -> Table:
    columns: list[Column[tuple[Change, Move]]] = [
        Column("run", "From run", lambda row: row[0].night.run),
        Column("commit", "Commit", lambda row: commit_of(row[0].night) or None),
        Column("state", "State", lambda row: row[0].state),
        Column("measure", "Measure", lambda row: CALLED[row[1].measure]),
        Column("endpoint", "Endpoint", lambda row: row[1].endpoint or "all"),
        Column("before", "Before", lambda row: shown(row[1].measure, row[1].before)),
        Column("after", "After", lambda row: shown(row[1].measure, row[1].after)),
        Column("change", "Change", lambda row: row[1].change, lambda share: percent(share, signed=True)),
    ]
    rows = [(change, move) for change in reversed(history.changes) for move in change.measures]
    return Table.of("history", "What changed, latest first", rows, columns)


def _nights(history: History) -> Table:
    def column(measure: Measure) -> Column[Night]:
        def value(night: Night) -> float | None:
            return reading.value if (reading := night.readings.get(Key(measure))) else None

        return Column(measure, opening(CALLED[measure]), value, lambda value: shown(measure, value))

    outliers, nights = history.outliers, history.nights
    columns: list[Column[Night]] = [
        Column("run", "Run", lambda night: night.run),
        Column("commit", "Commit", lambda night: commit_of(night) or None),
        Column("state", "State", lambda night: "gap" if night.is_gap else "outlier" if night in outliers else "usual"),
        *(column(measure) for measure in CALLED if any(Key(measure) in night.readings for night in nights)),
    ]
    return Table.of("history-nights", "Every night", nights, columns)
