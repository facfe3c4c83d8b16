"""Throughput, latency and failures against load, the scalability law, and the table of steps."""

from collections.abc import Callable, Iterator

from analysis.answers.capacity.figures import Capacity, JudgedStep
from analysis.drawing.plot import Axis, Band, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.drawing.theme import Tone
from analysis.formulas.scalability import Scalability
from analysis.phrases import number, percent, sentence
from analysis.sections.capacity.limits import limit_named, subject, why_broken, why_unjudged
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("capacity", "capacity-scalability"),
    tables=("capacity",),
    quoted=Named(charts=("capacity",), tables=("capacity",)),
)

_STATES: dict[bool | None, tuple[str, Tone]] = {
    True: ("held", "valid"),
    False: ("broke", "invalid"),
    None: ("not judged", "unknown"),
}
_PAST_THE_DATA = 1.1
_CURVE_POINTS = 60
_CLOSE = 0.05


def present(capacity: Capacity, words: Words) -> Exhibits:
    """How much load holds, and where does it break? To try another limit, set `objective.p95` or `objective.failed`."""
    alt = f"Throughput, latency and failures against load. {words.answer}"
    panels = list(_panels(capacity)) if len(capacity.levels) > 1 else []
    plots = [Plot("capacity", words.title, alt, panels)] if panels else []
    if law := capacity.law:
        title = "Users" if capacity.unit == "users" else f"{sentence(capacity.counted)} under way at once"
        plots.append(_scalability(law, title, f"{capacity.counted}/s"))
    columns: list[Column[JudgedStep]] = [
        Column("load", _load_title(capacity), lambda step: step.load),
        Column("run", "Run", lambda step: step.run),
        *([Column("part", "Part", _part)] if any(step.stretch for step in capacity.steps) else []),
        Column("iterations_per_s", _rate_title(capacity), lambda step: step.iterations_per_s, decimals(1)),
        Column("mean_ms", "Mean (ms)", lambda step: step.mean_ms),
        Column("p95_ms", "p95 (ms)", lambda step: step.p95_ms),
        Column("failed_share", "Failed", lambda step: step.failed_share, percent),
        Column("outcome", "Outcome", lambda step: _STATES[step.holds][0], tone=lambda step: _STATES[step.holds][1]),
        Column("why", "Why", lambda step: why_unjudged(step) if step.holds is None else why_broken(step)),
    ]
    return Exhibits(plots, [Table.of("capacity", "The steps, lightest first", capacity.steps, columns)])


def _load_title(capacity: Capacity) -> str:
    return "Users" if capacity.unit == "users" else f"Offered ({capacity.counted}/s)"


def _rate_title(capacity: Capacity) -> str:
    return f"{sentence(capacity.counted)}/s"


def _part(step: JudgedStep) -> str:
    return f"{number(step.stretch.from_s)}–{number(step.stretch.to_s)} s" if step.stretch else "all"


def _panels(capacity: Capacity) -> Iterator[Panel]:
    steps, objective = capacity.steps, capacity.judged_by
    x = Axis(_load_title(capacity), limits=(0, 1.05 * max(steps[-1].load, capacity.required or 0)))
    behind: list[Marks | Rule | Band] = []
    if capacity.held is not None and capacity.broke is not None:
        behind.append(Band("x", capacity.held, capacity.broke, "capacity lies here"))

    def panel(
        title: str, value: Callable[[JudgedStep], float | None], height_px: int, *more: Marks | Rule
    ) -> list[Panel]:
        points = [
            (step, Datum(step.load, y, tip=_tip(capacity, step))) for step in steps if (y := value(step)) is not None
        ]
        line = Marks("line", [point for _, point in points], "muted")
        states = [
            Marks("points", [point for step, point in points if step.holds is holds], tone, name)
            for holds, (name, tone) in _STATES.items()
        ]
        return [Panel(x, Axis(title), [*behind, *more, line, *states], height_px)] if points else []

    asked = [Rule("x", capacity.required, "must hold", "second")] if capacity.required else []
    yield from panel(f"Throughput ({capacity.counted}/s)", lambda step: step.iterations_per_s, 150, *asked)
    limit = objective.own("latency")
    if limit and any(step.observed(limit) is not None for step in steps):
        rule = Rule("y", limit.test.limit, limit_named(limit))
        yield from panel(f"Latency, {subject(limit)} (ms)", lambda step: step.observed(limit), 150, rule)
    else:
        yield from panel("Latency, p95 (ms)", lambda step: step.p95_ms, 150)
    for on, title in (("failed", "Failed (%)"), ("dropped", "Dropped (%)")):
        if any(getattr(step, f"{on}_share") for step in steps):
            allowed = [Rule("y", 100 * one.test.limit, limit_named(one))] if (one := objective.own(on)) else []
            yield from panel(title, _as_percent(f"{on}_share"), 90, *allowed)


def _as_percent(key: str) -> Callable[[JudgedStep], float | None]:
    return lambda step: None if (share := getattr(step, key)) is None else 100 * share


def _tip(capacity: Capacity, step: JudgedStep) -> dict[str, str]:
    figures = {_load_title(capacity): step.load, _rate_title(capacity): step.iterations_per_s, "p95 (ms)": step.p95_ms}
    known = {name: number(value) for name, value in figures.items() if value is not None}
    return {"Run": f"{step.run}, {_part(step)}", **known, "Outcome": why_broken(step) or _STATES[step.holds][0]}


def _scalability(law: Scalability, title: str, rate: str) -> Plot:
    first, last = law.points[0][0], _PAST_THE_DATA * law.points[-1][0]
    along = (first + (last - first) * n / _CURVE_POINTS for n in range(_CURVE_POINTS + 1))
    measured = [Datum(n, x, tip={title: number(n), sentence(rate): number(x)}) for n, x in law.points]
    marks: list[Marks | Rule] = [
        Marks("dashed", [Datum(n, law.throughput(n)) for n in along], "second", "Universal Scalability Law"),
        Marks("points", measured, "main", "measured"),
    ]
    finding = "Throughput was not seen to peak"
    if law.worst_miss > _CLOSE:
        finding = "The scalability law fits these steps poorly"
    elif peak := law.peak:
        finding = f"Throughput peaks near {number(peak[1])} {rate}, at a concurrency of {number(peak[0], 2)}"
        marks.append(Rule("x", peak[0], "peak"))
    caption = (
        f"Contention {law.alpha:.3g}, coherency {law.beta:.3g}, and {number(law.gamma)} {rate} for one alone. "
        f"The curve misses by up to {percent(law.worst_miss)}."
    )
    panel = Panel(Axis(title), Axis(f"Throughput ({rate})"), marks)
    return Plot(
        "capacity-scalability", finding, f"Throughput against concurrency. {finding}. {caption}", [panel], caption
    )
